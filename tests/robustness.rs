//! Mutated input is refused or understood, and never makes dendra panic.

#[path = "../bench/fuzz/mod.rs"]
mod fuzz;

use crate::search::LIBRARY;
use crate::support::{Fixture, SHOP, TINY_MODELS};

#[test]
fn a_method_may_end_with_the_brace_that_a_repair_adds() {
    let fixture = Fixture::indexed("//- A.java\n}\nvoid m() {");
    assert_eq!(
        fixture.value("SELECT source, problem[:12] FROM methods JOIN files USING (path)"),
        "void m() {|syntax error"
    );
}

#[test]
fn a_manifest_that_overstates_a_files_size_is_damaged() {
    let fixture = Fixture::indexed(SHOP);
    let path = fixture.index.join("manifest.json");
    let mut manifest: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    manifest["tables"]["places"][0][2] = 99_999.into();
    std::fs::write(path, manifest.to_string()).unwrap();
    fixture.fails(&["callers", "Orders.total"], 1, &["is damaged"]);
}

#[test]
fn a_short_seeded_fuzzing_finds_nothing() {
    let fixture = Fixture::with(&[SHOP, LIBRARY].concat());
    fixture.update_with(&format!("{TINY_MODELS}[networks.behaviour]\nkind = 'behaviour'"));
    dendra::runtime::with_pool(1, || {
        let fuzzer = fuzz::Fuzzer::new(&fixture.index);
        for (target, seed) in itertools::iproduct!(fuzz::TARGETS, 0..200) {
            assert_eq!(fuzzer.try_one(target, seed), Ok(()), "{target} {seed}");
        }
    });
}
