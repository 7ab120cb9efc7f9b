//! Mutated input is refused or understood, and never makes dendra panic.

#[path = "../bench/fuzz.rs"]
mod fuzz;

use crate::search::LIBRARY;
use crate::support::{Fixture, SHOP, TINY_MODELS};

#[test]
fn a_short_seeded_fuzzing_finds_nothing() {
    let fixture = Fixture::with(&[SHOP, LIBRARY].concat());
    fixture.update_with(TINY_MODELS);
    dendra::runtime::with_pool(1, || {
        let fuzzer = fuzz::Fuzzer::new(&fixture.index);
        for (target, seed) in itertools::iproduct!(fuzz::TARGETS, 0..200) {
            assert_eq!(fuzzer.try_one(target, seed), Ok(()), "{target} {seed}");
        }
    });
}
