//! What git cannot restore is never replaced or dropped unasked: models, tags and filled history.

use std::fs;

use serde_json::Value;

use crate::neurons::{MODELS, workshop};
use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, themed};

const HISTORY: &str = "SELECT count(*) FROM method_history";
const RETRY: [&str; 6] = ["tag", "retry", "C0.sendorder0", "C1.senduser10", "C2.senditem20", "C3.sendpage30"];

fn models(fixture: &Fixture, head: &str) -> Value {
    fixture.json(&["status", "--head", head])["models"].take()
}

fn tagged(fixture: &Fixture, head: &str) -> u64 {
    fixture.json(&["tag", "--head", head])["tags"][0]["methods"].as_u64().unwrap_or(0)
}

fn pack_files(fixture: &Fixture) -> Vec<std::path::PathBuf> {
    let mut files: Vec<_> = fixture.path("pack/objects").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn a_trained_pack_keeps_its_models_whatever_an_index_does() {
    let fixture = Fixture::with(&themed());
    let whole = fixture.file("whole.toml", TINY_MODELS);
    fixture.ok(&["train", "shop", "--pipeline", &whole, "--out", "pack"]);
    let trained = (pack_files(&fixture), fs::read(fixture.path("pack/card.json")).unwrap());
    let partial =
        fixture.file("partial.toml", TINY_MODELS.split("[networks").next().unwrap().to_owned() + "[networks]");
    fixture.update(&["--pipeline", &partial, "--keep-models", "pack"]);
    fixture.commit(SHOP);
    fixture.update(&["--pipeline", &whole, "--keep-models", "pack", "--retrain"]);
    assert_eq!((pack_files(&fixture), fs::read(fixture.path("pack/card.json")).unwrap()), trained);

    let retrained = models(&fixture, "default");
    fs::remove_dir_all(&fixture.index).unwrap();
    fixture.update(&["--pipeline", &whole, "--keep-models", "pack"]);
    assert_eq!(models(&fixture, "default"), retrained);
}

#[test]
fn each_head_keeps_its_own_models_and_gets_them_back() {
    let fixture = Fixture::with(&themed());
    fixture.git(&["branch", "release"]);
    fixture.commit(SHOP);
    let kept = ["--pipeline", &fixture.file("pipeline.toml", TINY_MODELS), "--keep-models", "pack"];
    let release = [&kept[..], &["--head", "release", "--rev", "release"]].concat();
    fixture.update(&kept);
    let default = models(&fixture, "default");
    fixture.update(&[&release[..], &["--retrain"]].concat());
    let both = [default, models(&fixture, "release")];
    assert_ne!(both[0], both[1]);
    for _ in 0..2 {
        fixture.update(&kept);
        fixture.update(&release);
        assert_eq!(["default", "release"].map(|head| models(&fixture, head)), both);
        fs::remove_dir_all(&fixture.index).unwrap();
    }
}

#[test]
fn a_lost_manifest_costs_no_model_tag_or_history() {
    let fixture = workshop();
    fixture.update(&["--tags", "shop/tags"]);
    fixture.ok(&RETRY);
    fixture.ok(&["history", "--fill"]);
    // Training now would give other models.
    fixture.commit(SHOP);
    fixture.update(&[]);
    let state = || (models(&fixture, "default"), tagged(&fixture, "default"), fixture.value(HISTORY));
    let before = state();
    let manifest = fixture.index.join("manifest.json");

    fs::write(&manifest, "{\"format\": 1, \"snap").unwrap();
    fixture.update(&["--rebuild"]);
    assert_eq!(state(), before);
    fs::remove_file(&manifest).unwrap();
    fixture.fails(&["gc", "--all"], 1, &["manifest.json is damaged: it is missing"]);
    fixture.fails(&["index"], 0, &["it is missing", "rebuilt"]);
    assert_eq!(state(), before);
    fixture.verify();

    fs::remove_file(&manifest).unwrap();
    fs::remove_file(fixture.index.join("backup.json")).unwrap();
    fixture.fails(&["index", "shop", "--rebuild"], 1, &["no backup", "--models or --retrain"]);
    fixture.update(&["--rebuild", "--retrain", "--pipeline", "pipeline.toml"]);
}

#[test]
fn naming_another_source_by_mistake_keeps_the_history() {
    let fixture = Fixture::indexed(SHOP);
    fixture.ok(&["history", "--fill"]);
    let filled = fixture.value(HISTORY);
    fixture.git(&["clone", "-q", ".", "../other"]);
    fixture.fails(&["index", "other"], 0, &["shop is no longer a source", "--drop-history shop"]);
    fixture.ok(&["history", "--fill"]);
    fixture.ok(&["gc", "--all"]);
    fixture.update(&[]);
    fixture.ok(&["gc", "--drop-history", "other"]);
    assert_eq!(fixture.value("SELECT repo, count(*) FROM method_history GROUP BY ALL"), format!("shop|{filled}"));
}

#[test]
fn a_tag_outlives_its_examples_or_the_models_stay() {
    let fixture = workshop();
    fixture.ok(&RETRY);
    let labels = fixture.file(
        "labels.csv",
        format!(
            "method\n{}",
            (0..60).map(|n| format!("p{}/C{}.java:{}\n", n / 5 % 2, n / 5, 2 + 4 * (n % 5))).collect::<String>()
        ),
    );
    fixture.ok(&["tag", "hashes", "--labels", &labels]);
    fixture.git(&["rm", "-q", "p0/C0.java"]);
    fixture.commit("");
    fixture.fails(&["index", "--retrain"], 0, &["retry was fitted without 1 of", "hashes was fitted without 5 of"]);
    assert_eq!(fixture.sql("SELECT tag, count(*) FROM tags GROUP BY ALL ORDER BY ALL"), ["hashes|55", "retry|55"]);

    let before = models(&fixture, "default");
    fixture.git(&["rm", "-q", "p1/C1.java"]);
    fixture.commit("");
    fixture.fails(&["index", "--retrain"], 1, &["the models stay", "retry cannot be refitted", "too few examples"]);
    fixture.update(&[]);
    assert_eq!((models(&fixture, "default"), fixture.value("SELECT count(*) FROM tags")), (before, "100".into()));
}

#[test]
fn heads_with_different_models_each_keep_a_fit() {
    let fixture = workshop();
    fixture.git(&["branch", "release"]);
    fixture.ok(&["tag", "ordering", "--calls", "Collections.sort"]);
    fixture.ok(&["index", "--head", "release", "--rev", "release"]);
    fixture.commit(SHOP);
    let counts = || {
        fixture.ok(&["index"]);
        ["default", "release"].map(|head| tagged(&fixture, head))
    };
    fixture.ok(&["index", "--retrain"]);
    assert_eq!(counts(), [60, 60]);
    fixture.ok(&["tag", "ordering", "--refit", "--head", "release"]);
    assert_eq!(counts(), [60, 60]);
    fixture.ok(&["tag", "ordering", "--name", "sort,hash"]);
    assert_eq!(counts(), [120, 120]);

    // Taking other models is no request to drop the tag either.
    let other = fixture.file("other.toml", format!("[training]\nseed = 2\n{MODELS}"));
    fixture.ok(&["train", "shop", "--pipeline", &other, "--out", "pack"]);
    assert_has(&fixture.ok(&["index", "--models", "pack", "--json"]), &["ordering was refitted"]);
    assert_eq!(counts(), [120, 120]);
}
