//! The papers' embeddings, packs, and a model's life in an index.

use std::fs;

use serde_json::Value;

use crate::support::{Fixture, SHOP, TINY_MODELS, VECTORS, assert_has, commit, git, themed};

/// Every kind that dendra trains, small enough to train at once.
pub const EVERY_KIND: &str = r#"
[training]
min_methods = 4
[embeddings]
dbow = { kind = "paragraph", dimensions = 24, min_count = 1, epochs = 40, words = "subtokens" }
dm = { kind = "paragraph", architecture = "dm", objective = "hierarchical", dimensions = 24, min_count = 1, epochs = 40 }
calls = { kind = "paragraph", sequence = "calls", objective = "hierarchical", dimensions = 8, min_count = 1, epochs = 40 }
ast = { kind = "ast2vec", dimensions = 24, min_count = 1, epochs = 40 }
paths = { kind = "code2vec", dimensions = 8, min_count = 1, epochs = 40 }
[networks]
dense = { kind = "dense", embedding = "ast", epochs = 5, models = 3 }
"#;

fn project(fixture: &Fixture, name: &str, files: &str) {
    git(&fixture.path(""), &["init", "-q", name]);
    commit(&fixture.path(name), files);
}

fn files_of(fixture: &Fixture, table: &str) -> Vec<Value> {
    let manifest: Value = serde_json::from_slice(&fs::read(fixture.index.join("manifest.json")).unwrap()).unwrap();
    manifest["sources"][0]["shards"].as_array().unwrap().iter().map(|shard| shard["tables"][table].clone()).collect()
}

#[test]
fn every_kind_follows_commits_exactly_and_ignores_layout() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(EVERY_KIND);
    let sizes = fixture.sql("SELECT embedding, count(*), max(len(vector)) FROM embeddings GROUP BY ALL ORDER BY ALL");
    assert_eq!(sizes, ["ast|120|24", "calls|120|8", "dbow|120|24", "dm|120|24", "paths|120|24"]);
    let first = fixture.value(VECTORS);
    fixture.update(&["--retrain", "--workers", "3"]);
    assert_eq!(fixture.value(VECTORS), first);

    fixture.commit(&themed().replace("x.", "x /* why */\n."));
    assert_eq!(fixture.update(&[]).unwrap()[2], 0);
    fixture.verify();
    fixture.commit(&(themed().replace("+ 7)", "- 7)") + SHOP));
    fixture.update(&["--workers", "1"]);
    fixture.verify();
}

#[test]
fn similar_finds_a_methods_own_theme_under_any_embedding() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(EVERY_KIND);
    // A sequence here is only a unique name and one call, and most of those are thinned out in training.
    for (embedding, least) in [("dbow", 5), ("dm", 3), ("calls", 0), ("ast", 5), ("paths", 5)] {
        let found = fixture.json(&["similar", "payInvoice6", "--embedding", embedding, "--limit", "5"]);
        let results = found["results"].as_array().unwrap();
        let on_theme = results.iter().filter(|it| it["path"] == "Invoices.java" && it["name"] != "payInvoice6").count();
        assert!(results.len() == 5 && on_theme >= least, "{found}");
        let cosines = format!(
            "WITH v AS (FROM embeddings JOIN methods USING (method_id) WHERE embedding = '{embedding}') SELECT abs({} - \
             max(list_cosine_similarity(a.vector, b.vector))) < 1e-5 FROM v a, v b WHERE a.name = 'payInvoice6' AND b.name <> a.name",
            results[0]["similarity"]
        );
        assert_eq!(fixture.value(&cosines), "true");
    }
    fixture.fails(&["similar", "payInvoice6"], 2, &["several embeddings", "ast, calls"]);
    fixture.fails(&["similar", "payInvoice6", "--embedding", "other"], 2, &["no embedding `other`"]);
}

#[test]
fn a_model_that_comes_or_goes_leaves_the_other_tables_alone() {
    let fixture = Fixture::with(&(themed() + SHOP));
    fixture.update_with(TINY_MODELS);
    let untouched = || ["embeddings/blend", "activations/sparse", "calls"].map(|table| files_of(&fixture, table));
    let before = untouched();
    let methods = fixture.value("SELECT count(*) FROM methods");
    // The new network sorts before the old one, whose histograms therefore move.
    let more = format!(
        "{TINY_MODELS}[embeddings.ast]\nkind = 'ast2vec'\ndimensions = 8\n[networks.direct]\nkind = 'direct'\nembedding = 'ast'"
    );
    let [parsed, resolved, embedded] = fixture.update_with(&more).unwrap();
    // A new embedding reads the syntax of every file.
    assert_eq!((parsed, resolved, embedded.to_string(), untouched()), (8, 0, methods, before.clone()));
    fixture.verify();
    assert_eq!(fixture.update_with(TINY_MODELS), Some([0, 0, 0]));
    assert_eq!((untouched(), fixture.value("SELECT DISTINCT embedding FROM embeddings")), (before, "blend".into()));
    fixture.verify();

    for (pipeline, edit) in [(more.as_str(), "- 7)"), (TINY_MODELS, "* 7)")] {
        fixture.commit(&themed().replace("+ 7)", edit));
        fixture.update_with(pipeline);
        fixture.verify();
    }
}

#[test]
fn a_reader_keeps_the_old_models_through_a_retraining() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let views = fs::read_to_string(fixture.index.join("views.sql")).unwrap();
    let before = fixture.value(VECTORS);
    let drift = || {
        fixture.json(&["status"])["drift"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["has_drifted"] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!(drift(), [false, false]);

    fixture.commit(
        &themed()
            .replace("x.", "while (queue.poll(lock)) sensor.")
            .replace("//- ", "//- new/")
            .replace("Invoice", "Ledger"),
    );
    fixture.update(&[]);
    assert_eq!(drift(), [true, true]);
    assert_has(&fixture.ok(&["status"]), &["blend: unknown terms", "sparse: reconstruction error", "--retrain"]);
    assert_eq!(fixture.json(&["index", "--retrain"])["snapshot"], 3);
    assert_eq!((drift(), crate::support::duckdb(&(views + VECTORS)).concat()), (vec![false, false], before));
}

#[test]
fn a_pack_is_trained_on_distinct_methods_and_measured_on_other_projects() {
    let fixture = Fixture::with(SHOP);
    project(&fixture, "themes", &themed());
    project(&fixture, "copy", &themed());
    let pipeline = fixture.file("pipeline.toml", EVERY_KIND);
    let train = ["train", "themes", "copy", "shop", "--pipeline", &pipeline, "--hold-out", "shop", "--out"];
    let output = fixture.command(&[&train[..], &["pack", "--json"]].concat()).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["training paths: loss"]);
    let card: Value = serde_json::from_str(&crate::support::succeeded(output)).unwrap();
    let [copy, shop, themes] = [0, 1, 2].map(|at| &card["corpus"][at]);
    assert_eq!(copy["methods"].as_u64().unwrap() + themes["methods"].as_u64().unwrap(), 120);
    assert_eq!((&shop["held_out"], &shop["commit"]), (&true.into(), &fixture.git(&["rev-parse", "HEAD"]).into()));
    let model = &card["embeddings"]["dbow"];
    assert!(model["losses"][39].as_f64() < model["losses"][0].as_f64() && model["misfit"] == 0.0);
    assert!(model["held_out_misfit"].as_f64() > Some(0.2));

    fixture.ok(&[&train[..], &["again", "--workers", "1"]].concat());
    assert_eq!(fs::read(fixture.path("again/card.json")).unwrap(), fs::read(fixture.path("pack/card.json")).unwrap());
    fixture.update(&["--pipeline", &pipeline, "--models", "pack"]);
    assert_eq!(fixture.json(&["status"])["models"][0]["trained_on_methods"], 120);
    fixture.verify();
    fixture.fails(&[&train[..], &["shop"]].concat(), 1, &["has other files in it"]);
    fixture.fails(&["train", "shop", "--out", "small"], 1, &["under 200 distinct methods"]);
    fixture.fails(&["train", "shop", "--out", "small", "--hold-out", "other"], 2, &["no source is named `other`"]);
}

#[test]
fn a_bad_pack_is_refused_by_name_and_nothing_is_published() {
    let fixture = Fixture::with(&themed());
    let pipeline = fixture.file("pipeline.toml", TINY_MODELS);
    let card = fixture.json(&["train", "shop", "--pipeline", &pipeline, "--out", "pack"]);
    let index = ["index", "shop", "--pipeline", &pipeline, "--models", "pack"];
    let file = |card: &Value, kind: &str, name: &str| card[kind][name]["object"][0].as_str().unwrap().to_owned();
    let name = file(&card, "embeddings", "blend");
    let text = card.to_string();
    let path = fixture.path("pack/objects").join(&name);
    let bytes = fs::read(fixture.path("pack/objects").join(&name)).unwrap();

    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    fixture.fails(&index, 1, &["cannot load the model `blend`", &name, "checksum"]);
    fs::remove_file(&path).unwrap();
    fixture.fails(&index, 1, &[&name, "missing"]);
    fs::write(&path, bytes).unwrap();
    for (card, phrase) in [
        (text[..text.len() / 2].to_owned(), "card.json"),
        (text.replace(&file(&card, "networks", "sparse"), &name), "cannot load the model `sparse`"),
        (text.replace("\"kind\":\"blend\"", "\"kind\":\"ast2vec\""), "has no model `blend` like the pipeline's"),
        (text.replace(&name, "../card.json"), "outside the pack"),
    ] {
        fixture.file("pack/card.json", card);
        fixture.fails(&index, 1, &[phrase]);
    }
    assert!(!fixture.index.join("manifest.json").exists());
}

#[test]
fn the_papers_pipeline_runs_as_it_ships() {
    let fixture = Fixture::with(&(themed() + &themed().replace("//- ", "//- more/").replace("+ ", "- ")));
    fixture.update(&["--pipeline", "papers"]);
    let sizes = fixture.sql("SELECT embedding, max(len(vector)) FROM embeddings GROUP BY ALL ORDER BY ALL");
    assert_eq!(sizes, ["ast2vec|300", "calls|300", "code2vec|384", "doc2vec|300"]);
    assert_eq!(
        fixture.sql("SELECT count(*) FROM neurons WHERE network = 'ast2vec' GROUP BY layer ORDER BY layer"),
        ["75", "150", "225"]
    );
    fixture.commit(SHOP);
    fixture.update(&[]);
    fixture.verify();
}
