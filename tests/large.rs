//! What only a large index has, on one with a shard for each file: pages, and what readers keep between questions.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use dendra::index::{Request, Resources};
use dendra::progress::Silent;
use dendra::query::neurons::ranking;
use dendra::query::{Snapshot, Window};
use dendra::store::{Head, Manifest, Object};
use dendra::tables::read::neurons;
use itertools::Itertools;

use crate::support::{Fixture, TINY_MODELS, chain, duckdb, open_indexer};

const FILES: usize = 300;
const ROWS: &str = "SELECT count(*), count(DISTINCT path), (SELECT count(*) FROM embeddings), (SELECT count(*) FROM tags) FROM methods;";

fn update(fixture: &Fixture) {
    let pipeline = Some(fixture.file("pipeline.toml", TINY_MODELS).into());
    let request = Request { sources: vec![fixture.repo.clone()], pipeline, ..Request::default() };
    let resources = Resources { files_per_shard: Some(1), ..Resources::default() };
    open_indexer(&fixture.index, &request, &resources).update(&Head::default(), &Silent).unwrap();
}

fn large() -> Fixture {
    let mut fixture =
        Fixture::with(&(chain(0..FILES, 0) + "//- pom.xml\n<project><artifactId>shop</artifactId></project>"));
    // DuckDB would read these as a glob, and as the end of a string.
    fixture.index = fixture.path("o'clock [1]");
    update(&fixture);
    fixture
}

fn manifest(fixture: &Fixture) -> Manifest {
    Snapshot::open(&fixture.index, &Head::default()).unwrap().manifest
}

fn pages(fixture: &Fixture) -> BTreeSet<String> {
    manifest(fixture).pages.into_iter().map(|page| page.name).collect()
}

fn in_pool(fixture: &Fixture, name: &str) -> PathBuf {
    fixture.index.join("objects").join(name)
}

#[test]
fn a_commit_rewrites_one_page_and_the_views_follow_it() {
    let fixture = large();
    let before = pages(&fixture);
    assert!(before.len() > 3);
    let methods: usize = fixture.value("SELECT count(*) FROM methods").parse().unwrap();
    fixture.commit("//- Z.java\nclass Z { void z() { new F001().give1(); } }");
    assert_eq!(fixture.update(&[]), Some([1, 1, 1]));
    assert_eq!(pages(&fixture).difference(&before).count(), 1);
    for name in ["manifest.json", "views.sql"] {
        assert!(fs::metadata(fixture.index.join(name)).unwrap().len() < 10_000, "{name}");
    }

    fixture.ok(&["gc", "--all"]);
    let expected = [format!("{0}|{1}|{0}|0", methods + 1, FILES + 1)];
    assert_eq!(fixture.sql(ROWS), expected);
    assert_eq!(duckdb(&(fixture.ok(&["views", "--schema", "listed"]) + "USE listed;" + ROWS)), expected);
    assert_eq!(manifest(&fixture).sources[0].build_files.len(), 1);
    fixture.verify();
}

#[test]
fn a_shard_of_long_files_is_cut_when_it_is_new_and_again_only_once_it_has_doubled() {
    let file = |number: usize, kilobytes: usize| {
        let comment = "long text\n".repeat(100 * kilobytes);
        format!("//- F{number}.java\nclass F{number} {{ void run() {{ /* {comment} */ }} }}\n")
    };
    let fixture = Fixture::indexed(&(0..8).map(|number| file(number, 300)).collect::<String>());
    let first_paths = || manifest(&fixture).shards().map(|(_, shard)| shard.first_path.clone()).join(" ");
    assert_eq!(first_paths(), "F0.java F4.java");

    for (kilobytes, expected) in [(600, "F0.java F4.java"), (1600, "F0.java F3.java F4.java")] {
        fixture.commit(&file(0, kilobytes));
        fixture.update(&[]);
        assert_eq!(first_paths(), expected);
    }
    fixture.verify();
}

#[test]
fn a_manifest_of_format_1_gets_pages_with_its_next_snapshot() {
    let fixture = large();
    let rows = fixture.sql(ROWS);
    let mut listed = serde_json::json!(Manifest { format: 1, ..manifest(&fixture) });
    listed.as_object_mut().unwrap().remove("pages");
    for page in pages(&fixture) {
        fs::remove_file(in_pool(&fixture, &page)).unwrap();
    }
    fs::write(fixture.index.join("manifest.json"), listed.to_string()).unwrap();
    assert_eq!(fixture.json(&["status"])["format"], 1);
    assert_eq!(duckdb(&(fixture.ok(&["views"]) + ROWS)), rows);

    fixture.commit("//- Z.java\nclass Z {}");
    assert_eq!(fixture.update(&[]), Some([1, 1, 0]));
    assert!(manifest(&fixture).format == 2 && !pages(&fixture).is_empty());
    assert_eq!(fixture.sql(ROWS), rows);
    fixture.verify();
}

#[test]
fn a_lost_page_or_table_is_noticed_and_restored() {
    let choices: [fn(&Manifest) -> &Object; 2] =
        [|manifest| manifest.files_of("calls").nth(FILES / 2).unwrap(), |manifest| &manifest.pages[1]];
    for choose in choices {
        let fixture = large();
        let rows = fixture.sql(ROWS);
        let before = manifest(&fixture);
        fs::remove_file(in_pool(&fixture, &choose(&before).name)).unwrap();
        fixture.fails(&["index"], 0, &["it is missing; the index was rebuilt"]);
        assert_eq!((fixture.sql(ROWS), manifest(&fixture).models), (rows, before.models));
    }
}

#[test]
fn kept_answers_follow_commits() {
    let fixture = large();
    fixture.ok(&["tag", "giving", "--name", "give1"]);
    let answers = || [fixture.ok(&["status", "--json"]), fixture.ok(&["tag", "giving"])];
    let first = answers();
    for round in 0..3 {
        assert_top_methods_are_those_of_a_scan(&fixture);
        for file in (round..FILES).step_by(7) {
            fixture.git(&["rm", "-q", &format!("F{file:03}.java")]);
        }
        fixture.commit(&format!("//- G{round}.java\nclass G{round} {{ void give1() {{ lost.Type.go(); }} }} }}"));
        fixture.update(&[]);
    }
    let followed = answers();
    assert!(followed[0] != first[0] && followed[1] != first[1]);
    fs::remove_dir_all(fixture.index.join("derived")).unwrap();
    assert_eq!(answers(), followed);
}

fn assert_top_methods_are_those_of_a_scan(fixture: &Fixture) {
    let snapshot = Snapshot::open(&fixture.index, &Head::default()).unwrap();
    let all = neurons::of_network(&snapshot, "sparse").unwrap();
    for limit in [3, 60] {
        let scanned = ranking::scan_for_strongest(&snapshot, &all, |_| limit).unwrap();
        assert!(scanned.iter().any(|firings| firings.len() == limit));
        for (neuron, scanned) in all.iter().zip(scanned).step_by(3) {
            let top = ranking::top_methods(&snapshot, neuron, Window { offset: 0, limit }, &Silent).unwrap();
            let listed = top.results.iter().map(|it| it.method.method_id.unwrap());
            assert!(listed.eq(scanned.iter().map(|it| it.method)), "{neuron:?}");
        }
    }
}
