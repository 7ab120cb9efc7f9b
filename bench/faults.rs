//! `kill -9` at random moments.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::harness::{Scratch, measure, mebibytes_in, output, quantile};

const COMMITS: usize = 20;
const SUMMARY: &str = "SELECT (SELECT commit_id FROM snapshot), (SELECT sum(hash(f)::HUGEINT) FROM files f), \
                       (SELECT sum(hash(m)::HUGEINT) FROM methods m), (SELECT sum(hash(c)::HUGEINT) FROM calls c), \
                       (SELECT sum(hash(n)::HUGEINT) FROM call_ngrams n), (SELECT sum(hash(n)::HUGEINT) FROM neurons n)";

pub fn kill_repeatedly(repository: &Path, kills: usize) {
    let scratch = Scratch::clone_of(repository);
    let commits = scratch.java_commits(COMMITS);
    let summary = || output(scratch.duckdb("index").arg(SUMMARY));
    // What each commit's tables look like when nothing goes wrong.
    let mut whole = HashMap::new();
    let mut seconds = Vec::new();
    for commit in &commits {
        scratch.move_head(commit);
        seconds.push(measure(&mut scratch.dendra("index", "index")).wall);
        whole.insert(summary(), commit);
    }

    let mut rng = fastrand::Rng::with_seed(1);
    let window = 2.0 * quantile(seconds, 0.5);
    let mut torn = 0;
    let mut interrupted = 0;
    let mut largest = 0.0f64;
    while interrupted < kills {
        scratch.move_head(&commits[rng.usize(..commits.len())]);
        let mut victim = scratch.dendra("index", "index").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_secs_f64(rng.f64() * window));
        let status = victim.kill().and_then(|()| victim.wait()).unwrap();
        assert!(status.code().is_none_or(|code| code == 0), "a run failed by itself");
        interrupted += usize::from(status.code().is_none());
        torn += usize::from(!whole.contains_key(&summary()));
        largest = largest.max(mebibytes_in(&scratch.path("index")));
    }
    println!(
        "{interrupted} runs were killed; {torn} left tables that were not those of a whole commit. The index reached {largest:.0} MiB."
    );
    measure(&mut scratch.dendra("index", "index"));
    print!("{}", output(&mut scratch.dendra("verify", "index")));
    assert_eq!(torn, 0);
}
