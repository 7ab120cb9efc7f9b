//! Tags: fitting them, and keeping their view current.

use std::fs;

use crate::neurons::{MODELS, workshop};
use crate::support::assert_has;

const TAGGED: &str = "SELECT DISTINCT left(name, 4) FROM tags JOIN methods USING (method_id) WHERE tag = ";
const RETRY: [&str; 5] = ["tag", "retry", "sendorder0", "p1/C1.java:4", "C2.senditem20"];

#[test]
fn a_few_examples_find_the_others_and_the_view_follows_commits() {
    let fixture = workshop();
    let shown = fixture.json(&RETRY);
    assert_eq!((&shown["tag"]["held_out"]["recall"], &shown["count"]), (&1.0.into(), &60.into()), "{shown}");
    assert_eq!(fixture.value(&format!("{TAGGED} 'retry'")), "send");
    assert_eq!(
        shown["tagged"]["packages"][0],
        serde_json::json!({ "repo": "shop", "package": "p0", "tagged": 30, "methods": 120 })
    );
    assert_eq!(shown["tagged"]["repos"][0]["tagged"], 60);

    let corrected = fixture.json(&["tag", "retry", "--not", "C0.order0"])["tag"]["definition"].to_string();
    assert_has(&corrected, &["C0#order0()", "C2#"]);

    let file = fs::read(fixture.index.join("tags/retry.toml")).unwrap();
    fixture.git(&["rm", "-q", "p0/C0.java"]);
    fixture.commit("//- New.java\nclass New { void senduser() { while (true) { try { user.go(1); return; } catch (Exception e) { pause(); } } } }");
    fixture.update(&[]);
    assert_eq!(
        fixture.value("SELECT count(*), count(*) FILTER (path = 'New.java') FROM tags JOIN methods USING (method_id)"),
        "56|1"
    );
    assert_eq!(fs::read(fixture.index.join("tags/retry.toml")).unwrap(), file);
    fixture.verify();

    fixture.ok(&["tag", "retry", "--remove"]);
    assert_eq!(fixture.value("SELECT count(*) FROM tags"), "0");
    fixture.verify();
    fixture.fails(&RETRY[..2], 1, &["no tag `retry`"]);
}

#[test]
fn a_committed_tag_works_with_its_own_models_and_is_refitted_only_when_asked() {
    let mut fixture = workshop();
    fixture.update(&["--tags", "shop/tags"]);
    assert_has(
        &fixture.ok(&["tag", "ordering", "--calls", "Collections.sort"]),
        &["precision 100.0% and recall 100.0%"],
    );
    let first = fixture.index.display().to_string();
    let path = fixture.repo.join("tags/ordering.toml");
    let fitted = fs::read_to_string(&path).unwrap();

    fixture.index = fixture.path("colleague");
    let pipeline = fixture.file("other.toml", format!("tags = 'shop/tags'\n[training]\nseed = 2\n{MODELS}"));
    assert_has(
        &fixture.json(&["index", "shop", "--pipeline", &pipeline])["notes"].to_string(),
        &["ordering has no rows", "--refit"],
    );
    fixture.update(&["--models", &first]);
    assert_eq!(
        (fixture.value(&format!("{TAGGED} 'ordering'")), fs::read_to_string(&path).unwrap()),
        ("sort".into(), fitted.clone())
    );

    assert_eq!(fixture.json(&["index", "--retrain"])["snapshot"], 3);
    assert_eq!(fixture.value(&format!("{TAGGED} 'ordering'")), "sort");
    assert_ne!(fs::read_to_string(&path).unwrap(), fitted);
    fixture.verify();

    fs::write(&path, "\u{FEFF}[definition]\r\nname = ['hash']\r\n").unwrap();
    fixture.ok(&["tag", "ordering", "--refit"]);
    assert_eq!(fixture.value(&format!("{TAGGED} 'ordering'")), "hash");
    assert_has(&fixture.ok(&["tag"]), &["ordering", "60 methods", "name has hash"]);
    fs::write(&path, "[definition]\nname = ['hash']\n[fit]\nbais = 1").unwrap();
    fixture.fails(&["index"], 1, &["ordering.toml, line 4", "bais"]);
}

#[test]
fn a_watcher_takes_up_a_new_tag() {
    let fixture = workshop();
    fixture.commit("//- New.java\nclass New {}");
    let mut watcher = fixture.watch(&[]);
    watcher.next_snapshot();
    fixture.ok(&RETRY);
    watcher.next_snapshot();
    assert_eq!(fixture.value(&format!("{TAGGED} 'retry'")), "send");
}
