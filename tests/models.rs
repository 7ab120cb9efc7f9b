//! Training once, freezing, and reading the neurons.

use crate::support::{Fixture, SHOP, TINY_MODELS, VECTORS, assert_has, themed};

#[test]
fn alike_methods_are_near_and_share_neurons() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let similarity = "WITH v AS (SELECT path, vector FROM embeddings JOIN methods USING (method_id)), \
                      pairs AS (SELECT a.path = b.path AS alike, list_cosine_similarity(a.vector, b.vector) AS s FROM v a, v b) \
                      SELECT min(s) FILTER (alike) > max(s) FILTER (NOT alike) FROM pairs";
    assert_eq!(fixture.value(similarity), "true");

    let ranking = fixture.json(&["neurons", "--limit", "5"]);
    let best = &ranking["neurons"][0];
    assert_eq!(best["entropy_band"], "middle");
    let shown = fixture.json(&["neurons", "show", &format!("{}:{}", best["layer"], best["neuron"]), "--limit", "3"]);
    let top = fixture.sql(&format!(
        "SELECT method_id FROM activations JOIN methods USING (method_id) WHERE layer = {} AND neuron = {} \
         ORDER BY value DESC, body_hash LIMIT 3",
        best["layer"], best["neuron"]
    ));
    assert_eq!(
        shown["methods"].as_array().unwrap().iter().map(|it| it["method_id"].as_str().unwrap()).collect::<Vec<_>>(),
        top
    );
    assert_has(&fixture.ok(&["neurons", "rank"]), &["entropy", "middle"]);
    fixture.fails(&["neurons", "show", "9999"], 1, &["no neuron `9999`"]);
}

#[test]
fn the_same_sources_give_the_same_models_on_any_number_of_workers() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let first = fixture.value(VECTORS);
    fixture.update(&["--retrain", "--workers", "3"]);
    assert_eq!(fixture.value(VECTORS), first);
}

#[test]
fn the_default_models_come_trained_and_stay_until_retrained() {
    let trained_on = |fixture: &Fixture| {
        let models = fixture.json(&["status"])["models"].clone();
        [0, 2].map(|model| models[model]["trained_on_methods"].as_u64().unwrap())
    };
    let fixture = Fixture::indexed(
        "//- Sums.java\nclass Sums { int sum(int[] all) { return 0; } int total(int[] all) { return sum(all); } void close() {} }",
    );
    assert_eq!(trained_on(&fixture), [0, 0]);
    assert_eq!(fixture.json(&["similar", "Sums.sum"])["results"][0]["name"], "total");

    let named = "SELECT count(name) FROM neurons WHERE network = 'sparse'";
    assert_eq!(fixture.value(named), "0");

    fixture.commit(&(crate::support::chain(0..200, 0) + &crate::support::themed()));
    fixture.update(&[]);
    assert_eq!(trained_on(&fixture), [0, 0]);
    assert_ne!(fixture.value(named), "0");
    fixture.update(&["--retrain"]);
    let retrained = trained_on(&fixture);
    assert!(retrained[0] >= 200 && retrained[1] >= 200);
    assert_eq!(fixture.update(&[]), None);
    fixture.verify();
}

#[test]
fn a_method_shows_the_name_of_a_neuron_only_if_that_is_likely_to_be_true_of_it() {
    let fixture = Fixture::indexed(&(crate::support::chain(0..200, 0) + &crate::support::themed()));
    let shows_name = |condition: &str| {
        let found = fixture.value(&format!(
            "SELECT method_id || ' ' || n.name FROM activations JOIN neurons n USING (network, layer, neuron) \
             JOIN methods m USING (method_id) WHERE network = 'sparse' AND layer = 0 AND {condition}, method_id LIMIT 1"
        ));
        let (method, name) = found.split_once(' ').unwrap();
        fixture.json(&["method", method])["neurons"].as_array().unwrap().iter().any(|neuron| neuron["name"] == name)
    };
    assert!(shows_name("n.name IS NOT NULL ORDER BY value DESC"));
    assert!(!shows_name("NOT contains(lower(m.source), left(n.name, 3)) ORDER BY value"));
}

#[test]
fn a_network_with_other_settings_is_trained_on_the_pretrained_embedding() {
    let fixture = Fixture::with(&crate::support::chain(0..200, 0));
    fixture.update_with("[embeddings.blend]\n[networks.sparse]\nneurons = 24");
    let models = fixture.json(&["status"])["models"].clone();
    assert!(models[0]["trained_on_methods"] == 0 && models[1]["trained_on_methods"] != 0, "{models}");
}

#[test]
fn models_stay_frozen_until_retrained_and_can_be_shared() {
    let mut fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let models = fixture.json(&["status"])["models"].clone();
    fixture.commit(SHOP);
    fixture.update(&[]);
    assert_eq!(fixture.json(&["status"])["models"], models);

    fixture.update_with("[embeddings]");
    fixture.ok(&["gc", "--all"]);
    fixture.update_with(TINY_MODELS);
    assert_eq!(fixture.json(&["status"])["models"], models);

    let first = fixture.index.display().to_string();
    let vectors = fixture.value(VECTORS);
    fixture.index = fixture.path("second");
    fixture.update(&["--pipeline", "pipeline.toml", "--models", &first]);
    assert_eq!(fixture.value(VECTORS), vectors);

    fixture.file("pipeline.toml", TINY_MODELS.replace("neurons = 24", "neurons = 30"));
    fixture.fails(&["index"], 1, &["trained with neurons = 24", "asks for 30", "--retrain"]);
    fixture.update(&["--retrain"]);
    assert_eq!(fixture.value("SELECT count(*) FROM neurons WHERE layer = 0"), "30");
    assert_ne!(fixture.json(&["status"])["models"], models);
    fixture.verify();
    fixture.fails(&["index", "--models", "shop"], 1, &["neither a model pack nor"]);
}

#[test]
fn kept_models_outlive_the_index() {
    let fixture = Fixture::with(&themed());
    let flags = ["--pipeline", &fixture.file("pipeline.toml", TINY_MODELS), "--keep-models", "pack"];
    fixture.update(&flags);
    let models = fixture.json(&["status"])["models"].clone();
    fixture.commit(SHOP);
    for flags in [&flags[..], &[flags[0], flags[1], "--models", "pack"]] {
        std::fs::remove_dir_all(&fixture.index).unwrap();
        fixture.update(flags);
        assert_eq!(fixture.json(&["status"])["models"], models);
    }
    fixture.update(&[&flags[..], &["--retrain"]].concat());
    assert_eq!(fixture.update(&flags), None);
    assert_ne!(fixture.json(&["status"])["models"], models);
    fixture.fails(&["index", "--keep-models", "shop"], 1, &["has other files in it"]);
}

#[test]
fn a_damaged_model_is_never_replaced_unasked() {
    let fixture = Fixture::with(&themed());
    fixture.update_with(TINY_MODELS);
    let pool = std::fs::read_dir(fixture.index.join("objects")).unwrap().map(|entry| entry.unwrap().path());
    for path in pool.filter(|path| path.extension().unwrap() == "safetensors") {
        std::fs::write(path, "cut").unwrap();
    }
    fixture.commit(SHOP);
    fixture.fails(&["index"], 1, &["cannot load the model `blend`", "--retrain"]);
    fixture.update(&["--retrain"]);
    fixture.verify();
}
