//! Clusters of single-worker processes on this machine, and what a commit costs in a bucket.

use std::path::Path;
use std::process::Stdio;

use itertools::Itertools;
use serde_json::Value;

use crate::harness::{Cost, Scratch, measure, output, report};

/// Each process's cost, and what process 0 printed.
fn index(scratch: &Scratch, location: &Path, processes: usize, args: &[&str]) -> (Vec<Cost>, Value) {
    let ports = (0..processes).map(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap()).collect_vec();
    let hosts = scratch.path("hosts");
    let printed = scratch.path("printed");
    std::fs::write(&hosts, ports.into_iter().map(|it| it.local_addr().unwrap()).collect_vec().iter().join("\n"))
        .unwrap();
    let member = |process: usize| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "exec \"$@\" >> \"$0\""]).arg(&printed).args([
            env!("CARGO_BIN_EXE_dendra"),
            "index",
            "--json",
        ]);
        shell.arg(scratch.repo()).arg("--index").arg(location).args(args).arg("--hosts").arg(&hosts);
        shell.args(["--process", &process.to_string(), "--workers", "1"]).env("DENDRA_CLUSTER_SECRET", "bench");
        measure(shell.env("XDG_CACHE_HOME", scratch.path(&format!("cache/{process}"))).stderr(Stdio::null()))
    };
    std::fs::write(&printed, "").unwrap();
    let costs = std::thread::scope(|scope| {
        let members = (0..processes).map(|process| scope.spawn(move || member(process))).collect_vec();
        members.into_iter().map(|it| it.join().unwrap()).collect()
    });
    (costs, serde_json::from_slice(&std::fs::read(printed).unwrap()).unwrap_or_default())
}

/// Two processes against one, in interleaved runs.
pub fn speed_up(repository: &Path, runs: usize) {
    let scratch = Scratch::clone_of(repository);
    for (what, args) in [("With the pretrained models", &[][..]), ("With training", &["--retrain"])] {
        let full = |processes| {
            let _ = std::fs::remove_dir_all(scratch.path("index"));
            index(&scratch, &scratch.path("index"), processes, args)
        };
        let rounds = (0..runs).map(|_| (full(1).0[0], full(2))).collect_vec();
        println!("{what}");
        report("  one process", "s", rounds.iter().map(|(one, _)| one.wall));
        report("  two are faster by", "times", rounds.iter().map(|(one, two)| one.wall / two.0[0].wall));
        report(
            "  serial fraction (Karp-Flatt)",
            "",
            rounds.iter().map(|(one, two)| 2.0 * two.0[0].wall / one.wall - 1.0),
        );
        report("  peak memory of one", "MiB", rounds.iter().map(|(one, _)| one.peak_mib));
        for at in 0..2 {
            report(&format!("  of process {at} of two"), "MiB", rounds.iter().map(|(_, two)| two.0[at].peak_mib));
        }
        report(
            "  exchanged",
            "MiB",
            rounds.iter().map(|(_, two)| two.1["bytes_exchanged"].as_f64().unwrap() / 1_048_576.0),
        );
    }
}

/// Indexes the last commits with 1, 2 and 4 processes, on disk and under an empty prefix, and compares the tables.
pub fn agreement(repository: &Path, bucket: &str, commits: usize) {
    let scratch = Scratch::clone_of(repository);
    let commits = scratch.java_commits(commits + 1);
    let places = itertools::iproduct!([scratch.path("index").display().to_string(), bucket.into()], [1, 2, 4]);
    let places = places.map(|(place, processes)| (format!("{place}-{processes}"), processes)).collect_vec();
    let digest = |place: &str| {
        let mut export = std::process::Command::new(env!("CARGO_BIN_EXE_dendra"));
        output(
            export
                .args(["export", "--index", place])
                .arg(scratch.path("export"))
                .env("XDG_CACHE_HOME", scratch.path("cache/reader")),
        );
        let tables = dendra::tables::catalog()
            .views()
            .into_iter()
            .map(|view| view.info())
            .filter(|table| table.name != "snapshot");
        let sums = tables.map(|it| {
            format!(
                "SELECT count(*), sum(hash(t)::HUGEINT) FROM '{}/{}/*.parquet' t;",
                scratch.path("export").display(),
                it.name
            )
        });
        output(scratch.duckdb("index-1").arg(sums.collect::<String>()))
    };
    for (number, commit) in commits.iter().enumerate() {
        scratch.move_head(commit);
        for (place, processes) in &places {
            index(&scratch, place.as_ref(), *processes, &[]);
        }
        if number == 0 || number + 1 == commits.len() {
            assert!(places.iter().map(|(place, _)| digest(place)).all_equal());
            println!("After {number} commits, all {} indexes have the same tables.", places.len());
        }
    }
}

/// One-file commits, each by a job on an empty disk, under an empty prefix.
pub fn bucket_costs(repository: &Path, bucket: &str, commits: usize) {
    let scratch = Scratch::clone_of(repository);
    let run = || {
        let _ = std::fs::remove_dir_all(scratch.path("cache"));
        let mut dendra = std::process::Command::new(env!("CARGO_BIN_EXE_dendra"));
        dendra
            .args(["index", "--json", "--index", bucket])
            .arg(scratch.repo())
            .env("XDG_CACHE_HOME", scratch.path("cache"));
        let started = std::time::Instant::now();
        (serde_json::from_str::<Value>(&output(&mut dendra)).unwrap(), started.elapsed().as_secs_f64())
    };
    let (first, seconds) = run();
    println!("The full index: {seconds:.1} s, {}", first["bucket"]);
    let runs =
        crate::speed::edits(&scratch, commits).iter().map(|commit| (scratch.move_head(commit), run()).1).collect_vec();
    report("A one-file commit", "s", runs.iter().map(|it| it.1));
    for (field, unit, size) in
        [("requests", "", 1.0), ("bytes_down", "MiB", 1_048_576.0), ("bytes_up", "MiB", 1_048_576.0)]
    {
        report(&format!("  {field}"), unit, runs.iter().map(|it| it.0["bucket"][field].as_f64().unwrap() / size));
    }
}
