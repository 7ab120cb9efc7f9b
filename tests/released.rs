//! What a release wrote must open in every later one. The files in `data/format-1` are never written again.
//!
//! There, `index` and `pack` were made from `shop` with `pipeline.toml`, and `index` has one tag.

use std::process::Command;

use crate::support::{Fixture, assert_has, duckdb, succeeded};

fn released() -> Fixture {
    let fixture = Fixture::empty();
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1/.");
    succeeded(Command::new("cp").args(["-R", data]).arg(fixture.path("")).output().unwrap());
    fixture
}

fn fingerprints(fixture: &Fixture) -> Vec<serde_json::Value> {
    fixture.json(&["status"])["models"].as_array().unwrap().iter().map(|it| it["fingerprint"].clone()).collect()
}

#[test]
fn an_index_of_format_1_answers_and_goes_on_with_its_models_and_tags() {
    let fixture = released();
    let counts = "SELECT count(*), (SELECT count(*) FROM embeddings), (SELECT count(*) FROM tags) FROM methods";
    assert_eq!(duckdb(&(fixture.ok(&["views"]) + counts)), ["32|128|16"]);
    assert_has(&fixture.ok(&["search", "tag:sorting page", "--limit", "1"]), &["sortPage"]);
    assert_has(&fixture.ok(&["callers", "Collections.sort"]), &["Shelf3#sortPage30"]);

    fixture.ok(&["export", "out"]);
    assert_eq!(duckdb(&format!("SELECT count(*) FROM '{}/*.parquet'", fixture.path("out/methods").display())), ["32"]);
    let buffer = serde_json::json!({ "path": "New.java", "line": 1, "col": 36, "text": "class New { void f(Shelf3 s) { s.so } }" });
    assert_has(&fixture.with_input(&["complete", "--batch"], &buffer.to_string()), &["sortPage30"]);
    fixture.fails(&["uses", "Shelf3"], 1, &["no `uses` table yet", "dendra index"]);

    let models = fingerprints(&fixture);
    fixture.commit("//- New.java\nclass New { void sortAll(java.util.List<String> all) { java.util.Collections.sort(all); all.add(\"\"); } }");
    fixture.update(&["--pipeline", "pipeline.toml"]);
    assert_eq!((fixture.value(counts), fingerprints(&fixture)), ("33|132|17".into(), models));
    fixture.verify();
}

#[test]
fn an_index_of_format_1_gains_behaviours_and_keeps_its_own_networks_and_tags() {
    let fixture = released();
    let models = fingerprints(&fixture);
    let tagged = "SELECT method_id FROM tags ORDER BY ALL";
    let before = duckdb(&(fixture.ok(&["views"]) + tagged));
    let pipeline = std::fs::read_to_string(fixture.path("pipeline.toml")).unwrap();
    fixture.commit("");
    fixture.update_with(&format!("{pipeline}\n[networks.behaviour]\nkind = 'behaviour'"));
    let now = fingerprints(&fixture);
    assert!(now.len() == models.len() + 1 && models.iter().all(|model| now.contains(model)));
    assert_eq!(fixture.sql(tagged), before);
    assert_ne!(fixture.value("SELECT count(*) FROM activations WHERE network = 'behaviour'"), "0");
    fixture.verify();
}

#[test]
fn a_pack_of_format_1_gives_the_vectors_that_it_gave() {
    let mut fixture = released();
    let vectors = "SELECT unnest(vector) FROM (FROM embeddings ORDER BY embedding, method_id)";
    let then = duckdb(&(fixture.ok(&["views"]) + vectors));
    fixture.index = fixture.path("new");
    fixture.commit("");
    fixture.update(&["--pipeline", "pipeline.toml", "--models", "pack"]);
    let now = fixture.sql(vectors);
    let number = |text: &String| text.parse::<f32>().unwrap();
    // Another processor may round the last stored bit the other way.
    let is_close = |(then, now): (f32, f32)| (then - now).abs() <= 1e-4 + then.abs() / 100.0;
    assert!(
        now.len() == then.len()
            && now.len() > 1000
            && then.iter().map(number).zip(now.iter().map(number)).all(is_close)
    );
}
