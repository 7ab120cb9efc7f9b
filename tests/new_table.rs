//! A table that is defined here, and nowhere else, gets all that dendra's own tables have.

use std::sync::Arc;

use dendra::cluster::Cluster;
use dendra::dataflow::Tables;
use dendra::error::Result;
use dendra::facts::{Key, Text};
use dendra::index::{Outcome, Request, Resources, assist, verify};
use dendra::progress::Silent;
use dendra::query::Snapshot;
use dendra::store::{Head, Table, TableInfo};
use dendra::tables::CallRow;
use dendra::tables::kinds::{Aggregate, Facts, Registry, Rows};
use dendra::{keyed, table};
use rustc_hash::FxHashMap;

use crate::relay::free_address;
use crate::support::{Fixture, SHOP, TINY_MODELS, chain, duckdb, open_indexer};

table! {
    /// How often each type's methods are called.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct CalledTypeRow in "called_types" {
        key: Key as Delta,
        /// The binary name of the type that declares the target.
        type_name: Text,
        /// The number of calls.
        count: i64,
    }
}

keyed!(CalledTypeRow by (type_name) in groups of 4096);

impl Aggregate for CalledTypeRow {
    const READS: &[&TableInfo] = &[CallRow::INFO];
    type Fact = Text;
    type Count = i64;
    type Counter = FxHashMap<Text, i64>;

    fn count(rows: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()> {
        for call in rows.of::<CallRow>() {
            if let Some(target) = &call.target_type {
                *counter.entry(target.clone()).or_default() += sign;
            }
        }
        Ok(())
    }

    fn rows(type_name: Text, count: i64, rows: &mut Vec<Self>) {
        rows.push(Self { key: Key::of_type(&type_name), type_name, count });
    }
}

fn resources() -> Resources {
    let mut tables = Tables::default();
    tables.aggregate::<CalledTypeRow>();
    Resources { tables: tables.into(), ..Resources::default() }
}

const STORED: &str = "SELECT type_name, count FROM called_types ORDER BY 1";
const EXPECTED: &str = "SELECT target_type, count(*) FROM calls WHERE target_type IS NOT NULL GROUP BY 1 ORDER BY 1";

fn project() -> (Fixture, Request) {
    let fixture = Fixture::with(&(chain(0..200, 0) + SHOP));
    let pipeline = Some(fixture.file("pipeline.toml", TINY_MODELS).into());
    let request = Request { sources: vec![fixture.repo.clone()], pipeline, ..Request::default() };
    (fixture, request)
}

fn update(fixture: &Fixture, request: &Request, resources: &Resources) -> Outcome {
    open_indexer(&fixture.index, request, resources).update(&Head::default(), &Silent).unwrap()
}

/// With two processes' connections, in this one.
fn update_on_cluster(fixture: &Fixture, request: &Request) -> Outcome {
    let hosts = &[free_address(), free_address()];
    let join = |process| {
        let cluster = Cluster::join(hosts, process, 1, "secret").unwrap();
        Resources { workers: 1, cluster: Some(Arc::new(cluster)), ..resources() }
    };
    std::thread::scope(|scope| {
        let assistant = scope.spawn(|| {
            let mut shares = 0;
            assist(&fixture.index, request, &join(1), &Silent, &mut |_| shares += 1).unwrap();
            shares
        });
        let outcome = update(fixture, request, &join(0));
        assert_eq!(assistant.join().unwrap(), 1);
        outcome
    })
}

#[track_caller]
fn assert_is_right(fixture: &Fixture) {
    let rows = fixture.sql(STORED);
    assert!(rows.len() > 100);
    assert_eq!(rows, fixture.sql(EXPECTED));
    let verdict = verify(&fixture.index, &Head::default(), resources(), &Silent).unwrap();
    assert!(verdict.holds(), "{verdict:?}");
}

#[test]
fn it_is_added_to_an_index_follows_commits_and_is_exported() {
    let (fixture, request) = project();
    update(&fixture, &request, &Resources::default());
    let added = update(&fixture, &request, &resources());
    assert_eq!((added.published, added.parsed_files, added.resolved_files), (true, 0, 0));
    assert_is_right(&fixture);

    // The caller of the deleted class is not changed, but its calls are.
    fixture.git(&["rm", "-q", "F008.java"]);
    fixture.commit("//- Z.java\nclass Z { void z() { new F001().give1(); } }");
    assert_eq!(update(&fixture, &request, &resources()).resolved_files, 2);
    assert_is_right(&fixture);

    let snapshot = Snapshot::open(&fixture.index, &Head::default()).unwrap();
    let folder = fixture.path("exported");
    resources().tables.catalog.export(&snapshot.store, &snapshot.manifest, &folder).unwrap();
    let exported = duckdb(&format!("FROM '{}/called_types/*.parquet' ORDER BY 1", folder.display()));
    assert_eq!(exported, fixture.sql(EXPECTED));
}

#[test]
fn a_cluster_adds_it_and_keeps_it_up_to_date() {
    let (fixture, request) = project();
    update(&fixture, &request, &Resources::default());
    assert_eq!(update_on_cluster(&fixture, &request).parsed_files, 0);
    assert_is_right(&fixture);
    fixture.commit(&chain((0..200).step_by(9), 1));
    assert!(update_on_cluster(&fixture, &request).bytes_exchanged > Some(0));
    assert_is_right(&fixture);
}

#[test]
fn verify_finds_wrong_rows_in_it_and_in_the_lookups() {
    let (fixture, request) = project();
    update(&fixture, &request, &resources());
    let path = fixture.index.join("manifest.json");
    let mut manifest: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    manifest["tables"]["called_types"] = serde_json::json!([]);
    manifest["tables"]["lookups"] = serde_json::json!([]);
    manifest["sources"][0]["shards"][0]["tables"].as_object_mut().unwrap().remove("file_lookups");
    std::fs::write(&path, manifest.to_string()).unwrap();
    let verdict = verify(&fixture.index, &Head::default(), resources(), &Silent).unwrap();
    assert_eq!(verdict.different, ["called_types", "file_lookups", "lookups"]);
}

table! {
    /// Its sum has a bug.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct FaultyRow in "faulty" {
        key: Key,
        count: i64,
    }
}

keyed!(FaultyRow by () in groups of 4096);

impl Aggregate for FaultyRow {
    const READS: &[&TableInfo] = &[CallRow::INFO];
    type Fact = Key;
    type Count = i64;
    type Counter = Vec<(Key, i64)>;

    fn count(_: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()> {
        counter.push((Key(1), sign));
        Ok(())
    }

    /// All its facts meet on one worker, which dies and leaves the others waiting.
    fn sum(counts: Facts<'_, Key, i64>) -> Facts<'_, Key, i64> {
        counts.consolidate().map(|_| panic!("a bug"))
    }

    fn rows(key: Key, count: i64, rows: &mut Vec<Self>) {
        rows.push(Self { key, count });
    }
}

#[test]
fn a_panic_in_a_tables_operator_ends_the_run_with_an_error() {
    let (fixture, request) = project();
    let mut tables = Tables::default();
    tables.aggregate::<FaultyRow>();
    let resources = Resources { workers: 3, tables: tables.into(), ..Resources::default() };
    let error = open_indexer(&fixture.index, &request, &resources).update(&Head::default(), &Silent).unwrap_err();
    assert_eq!(error.cause, "internal error (a bug); please report it");
}
