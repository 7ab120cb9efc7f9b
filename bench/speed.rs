//! Full and incremental indexing.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::baseline::parse_and_walk;
use crate::harness::{Cost, Scratch, Watcher, measure, mebibytes_in, output, quantile, report};

/// `between` gets the name of an index of HEAD. With no `runs`, there is one, and none to compare it with.
pub fn index(repository: &Path, runs: usize, commits: usize, between: impl Fn(&Scratch, &str)) {
    let scratch = Scratch::clone_of(repository);
    full_runs(&scratch, runs);
    queries(&scratch);
    for copy in ["watched", "spare"] {
        let _ = std::fs::remove_dir_all(scratch.path(copy));
        output(Command::new("cp").arg("-rl").arg(scratch.path("first")).arg(scratch.path(copy)));
        // A link to the lock would be the same lock.
        std::fs::remove_file(scratch.path(copy).join("dendra.lock")).unwrap();
        std::fs::write(scratch.path(copy).join("dendra.lock"), "").unwrap();
    }
    between(&scratch, "spare");
    one_file_commits(&scratch, commits);
}

/// The runs are interleaved, so that each ratio compares neighbours in time.
fn full_runs(scratch: &Scratch, runs: usize) {
    let from_nothing = |index: &str, args: &[&str]| {
        let _ = std::fs::remove_dir_all(scratch.path(index));
        measure(scratch.dendra("index", index).args(args))
    };
    let mut firsts = Vec::new();
    let mut bares = Vec::new();
    let mut alone = Vec::new();
    let mut trained = Vec::new();
    for _ in 0..runs.max(1) {
        firsts.push(from_nothing("first", &[]));
        bares.push(parse_and_walk(&scratch.repo()));
        if runs > 0 {
            alone.push(from_nothing("spare", &["--workers", "1"]));
            trained.push(from_nothing("spare", &["--retrain"]));
        }
    }
    let status: serde_json::Value =
        serde_json::from_str(&output(scratch.dendra("status", "first").arg("--json"))).unwrap();
    println!(
        "{} files, {} methods, {} calls; {} cores",
        status["files"],
        status["methods"],
        status["calls"],
        dendra::runtime::cores()
    );
    let against_bare =
        |costs: &[Cost]| costs.iter().zip(&bares).map(|(cost, bare)| cost.cpu / bare).collect::<Vec<_>>();
    report("Bare parse and walk", "CPU-s", bares.clone());
    report("Full index", "CPU-s", firsts.iter().map(|it| it.cpu));
    report("  against the bare parse", "times", against_bare(&firsts));
    report("  wall time", "s", firsts.iter().map(|it| it.wall));
    report("  peak memory", "MiB", firsts.iter().map(|it| it.peak_mib));
    report("  size on disk", "MiB", [mebibytes_in(&scratch.path("first"))]);
    if runs > 0 {
        report("  faster than on one worker", "times", alone.iter().zip(&firsts).map(|(one, all)| one.wall / all.wall));
        report("On one worker, against the bare parse", "times", against_bare(&alone));
        report("With --retrain, against the bare parse", "times", against_bare(&trained));
    }
}

fn queries(scratch: &Scratch) {
    let milliseconds = |command: &mut Command| (0..5).map(|_| 1000.0 * measure(command).wall).collect::<Vec<_>>();
    report("Fresh process, no change", "ms", milliseconds(&mut scratch.dendra("index", "first")));
    let most_called = "SELECT path || ':' || start_line FROM methods JOIN (SELECT target_id AS method_id, count(*) AS n FROM calls \
                       GROUP BY ALL) USING (method_id) ORDER BY n DESC, method_id LIMIT 1 OFFSET";
    for (what, rank) in [("the most called method", 0), ("the 1,000th most called", 999)] {
        let method = output(scratch.duckdb("first").arg(format!("{most_called} {rank}")));
        if !method.trim().is_empty() {
            report(
                &format!("`callers` of {what}"),
                "ms",
                milliseconds(scratch.dendra("callers", "first").args([method.trim(), "--all"])),
            );
        }
    }
    let most_used = "SELECT target_type || coalesce('#' || target_field, '') AS symbol FROM uses \
                     WHERE target_type IN (SELECT name FROM types GROUP BY name HAVING count(*) = 1) AND unresolved IS NULL \
                     GROUP BY symbol ORDER BY count(*) DESC, symbol LIMIT 1 OFFSET";
    for (what, rank) in [("the most used symbol", 0), ("the 1,000th most used", 999)] {
        let symbol = output(scratch.duckdb("first").arg(format!("{most_used} {rank}")));
        if !symbol.trim().is_empty() {
            report(
                &format!("`uses` of {what}"),
                "ms",
                milliseconds(scratch.dendra("uses", "first").arg(symbol.trim())),
            );
        }
    }
    let aggregate = "SELECT kind, count(*), avg(complexity), count(DISTINCT type_name) FROM methods GROUP BY ALL";
    report(
        "DuckDB: start, read the views, aggregate all methods",
        "ms",
        milliseconds(scratch.duckdb("first").arg(aggregate)),
    );
}

/// Undoes real one-file commits on top of HEAD, each on the last, so that the edits are those that people make.
pub fn edits(scratch: &Scratch, wanted: usize) -> Vec<String> {
    let repo = git2::Repository::open(scratch.repo()).unwrap();
    let mut head = repo.head().unwrap().peel_to_commit().unwrap();
    let mut edits = Vec::new();
    let author = git2::Signature::now("bench", "bench@example.invalid").unwrap();
    for commit in scratch.java_commits(100 * wanted).iter().rev() {
        let changes =
            scratch.git(&["diff-tree", "-r", "--no-commit-id", "--first-parent", "-m", commit, "--", "*.java"]);
        let [_, _, old, new, "M", path] = changes.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let tree = head.tree().unwrap();
        if tree.get_path(Path::new(path)).is_ok_and(|entry| entry.id().to_string() == new) {
            let tree = git2::build::TreeUpdateBuilder::new()
                .upsert(path, old.parse().unwrap(), git2::FileMode::Blob)
                .unwrap()
                .create_updated(&repo, &tree);
            let id =
                repo.commit(None, &author, &author, "Undo", &repo.find_tree(tree.unwrap()).unwrap(), &[&head]).unwrap();
            head = repo.find_commit(id).unwrap();
            edits.push(id.to_string());
        }
        if edits.len() == wanted {
            break;
        }
    }
    edits
}

fn one_file_commits(scratch: &Scratch, wanted: usize) {
    let start = scratch.git(&["rev-parse", "HEAD"]);
    let edits = edits(scratch, wanted);
    if edits.is_empty() {
        return println!("The history has no one-file commits to time.");
    }
    let summarise = |what: &str, seconds: Vec<f64>| {
        report(what, "ms", seconds.iter().map(|seconds| 1000.0 * seconds));
        report("  90th percentile", "ms", [1000.0 * quantile(seconds, 0.9)]);
    };
    let fresh = edits.iter().map(|commit| {
        scratch.move_head(commit);
        measure(&mut scratch.dendra("index", "first")).wall
    });
    summarise("Fresh process, one-file commit", fresh.collect());

    scratch.move_head(&edits[0]);
    let mut watcher = Watcher::start(&mut scratch.dendra("watch", "watched"));
    watcher.time_commit(scratch, start.trim());
    summarise(
        "`watch`, one-file commit to durable snapshot",
        edits.iter().map(|commit| watcher.time_commit(scratch, commit)).collect(),
    );
}

pub fn beside_javac(root: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let sources = walkdir::WalkDir::new(root).into_iter().flatten().map(|entry| entry.path().display().to_string());
    let sources: Vec<_> = sources
        .filter(|path| path.ends_with(".java") && !path.ends_with("module-info.java"))
        .map(|path| format!("{path:?}"))
        .collect();
    std::fs::write(scratch.path().join("sources"), sources.join("\n")).unwrap();
    // javac may report errors, such as missing jars. It attributes everything all the same.
    let javac = "javac -proc:none -nowarn -encoding UTF-8 -XDshould-stop.ifError=ATTR -XDshould-stop.ifNoError=ATTR @\"$0\"; [ $? -le 1 ]";
    let dendra = |index: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dendra"));
        command.arg("index").arg(root).arg("--index").arg(scratch.path().join(index));
        command
    };
    let round = |round: usize| {
        let theirs =
            measure(Command::new("sh").args(["-c", javac]).arg(scratch.path().join("sources")).stderr(Stdio::null()));
        (theirs.cpu, measure(&mut dendra(&round.to_string())).cpu)
    };
    let rounds: Vec<_> = (0..3).map(round).collect();
    report("javac, parse and attribute", "CPU-s", rounds.iter().map(|round| round.0));
    report("dendra, full index", "CPU-s", rounds.iter().map(|round| round.1));
    report("  faster by", "times", rounds.iter().map(|round| round.0 / round.1));
}
