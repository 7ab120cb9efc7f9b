//! A long watch, with a reader beside it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::{Scratch, Watcher, mebibytes_in, output, report};

/// Each count is zero within one snapshot. Across two, a changed file's rows would not match up.
const MIXED_ROWS: &str = "SELECT (SELECT count(*) FROM (SELECT method_id FROM calls WHERE method_id NOTNULL EXCEPT SELECT method_id FROM methods)) \
                               + (SELECT count(*) FROM methods FULL JOIN embeddings USING (method_id) WHERE name IS NULL OR embedding IS NULL) \
                               + abs((SELECT count(*) FROM calls WHERE kind = 'call') - (SELECT sum(count) FROM call_ngrams))";

pub fn replay(repository: &Path, commits: usize) {
    let scratch = Scratch::clone_of(repository);
    let commits = scratch.java_commits(commits + 1);
    scratch.move_head(&commits[0]);
    let mut watcher = Watcher::start(&mut scratch.dendra("watch", "index"));
    let is_done = AtomicBool::new(false);
    let (seconds, (queries, faults)) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| query_until(&scratch, &is_done));
        println!("commits  memory (MiB)  open files  disk (MiB)");
        let step = |(done, commit): (usize, &String)| {
            let seconds = watcher.time_commit(&scratch, commit);
            if done % commits.len().div_ceil(10).max(2).saturating_sub(1) == 0 {
                let (memory, files) = resources(watcher.process.id());
                println!("{done:7}  {memory:12.0}  {files:10}  {:10.0}", mebibytes_in(&scratch.path("index")));
            }
            seconds
        };
        let seconds: Vec<f64> = commits.iter().enumerate().skip(1).map(step).collect();
        is_done.store(true, Ordering::Relaxed);
        (seconds, reader.join().unwrap())
    });
    report("Commit to snapshot, with DuckDB running beside", "ms", seconds.iter().map(|seconds| 1000.0 * seconds));
    println!("DuckDB ran {queries} joins across the views; {faults} failed or mixed snapshots.");
    print!("{}", output(&mut scratch.dendra("verify", "index")));
    assert_eq!(faults, 0);
}

fn query_until(scratch: &Scratch, is_done: &AtomicBool) -> (usize, usize) {
    let query =
        || scratch.duckdb("index").arg(format!("SET threads = 1; {MIXED_ROWS}")).output().expect("DuckDB is installed");
    let answers = std::iter::repeat_with(query).take_while(|_| !is_done.load(Ordering::Relaxed));
    answers.fold((0, 0), |(queries, faults), answer| {
        (queries + 1, faults + usize::from(!answer.status.success() || answer.stdout.trim_ascii() != b"0"))
    })
}

/// Resident memory and open files, on Linux.
fn resources(process: u32) -> (f64, usize) {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let resident =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok());
    (resident.unwrap() / 1024.0, std::fs::read_dir(format!("/proc/{process}/fd")).unwrap().count())
}
