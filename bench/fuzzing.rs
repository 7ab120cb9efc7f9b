//! Runs the fuzzer for a while, under a cap on each input's time and on memory.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::fuzz::{Fuzzer, TARGETS};

const TIME_CAP: Duration = Duration::from_secs(5);
const MEMORY_CAP_MIB: f64 = 2048.0;

static CURRENT: Mutex<Option<(&str, u64, Instant)>> = Mutex::new(None);

/// A finding is named by its target and its seed, which give the same input again on the same index.
pub fn run(index: &Path, seconds: f64, first_seed: u64) {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_millis(100));
            let peak = crate::harness::peak_mib(std::process::id());
            if let Some((target, seed, started)) = *CURRENT.lock().unwrap()
                && (started.elapsed() > TIME_CAP || peak > MEMORY_CAP_MIB)
            {
                println!("{target} {seed}: over a cap, at {:.1?} and {peak:.0} MiB", started.elapsed());
                std::process::exit(1);
            }
        }
    });
    let fuzzer = Fuzzer::new(index);
    let mut findings = 0;
    for target in TARGETS {
        let started = Instant::now();
        let mut inputs = 0;
        for seed in (first_seed..).take_while(|_| started.elapsed().as_secs_f64() < seconds) {
            *CURRENT.lock().unwrap() = Some((target, seed, Instant::now()));
            if let Err(finding) = fuzzer.try_one(target, seed) {
                println!("{target} {seed}: {finding}");
                findings += 1;
            }
            inputs += 1;
        }
        println!("{target}: {inputs} inputs");
    }
    assert_eq!(findings, 0);
}
