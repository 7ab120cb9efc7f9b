//! `status`, and the part of it that a first run prints.

use indicatif::HumanCount;
use itertools::Itertools;

use super::Shared;
use super::output::{self, bytes, count, say, short_commit};
use crate::error::Result;
use crate::query::Status;

const LISTED: usize = 10;

pub fn status(shared: &Shared) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let (status, drift) = (snapshot.status()?, snapshot.drift()?);
    if shared.json {
        let mut report = serde_json::json!(status);
        report["drift"] = serde_json::json!(drift);
        output::json(&report);
        return Ok(());
    }
    field("Snapshot", format!("{}, published {}, {}", status.snapshot, status.indexed_at, bytes(status.bytes)));
    let named: Vec<_> = status.heads.iter().filter_map(|head| head.name()).collect();
    if !named.is_empty() {
        field("Heads", named.join(", "));
    }
    for source in &status.sources {
        let version = match (&source.commit, source.from_disk) {
            (_, true) => "as on disk".into(),
            (Some(commit), _) => format!("{} at {}", source.rev.as_deref().unwrap_or("HEAD"), short_commit(commit)),
            (None, _) => "no commits".into(),
        };
        field("Source", format!("{}: {}, {version}", source.name, source.location));
        source.failure.iter().for_each(|failure| field("", format!("FAILING: {failure}")));
    }
    field(
        "Libraries",
        format!(
            "{}, {}",
            status.jdk.as_ref().map_or("no JDK".into(), |jdk| format!("JDK {jdk}")),
            count(status.jars, "jar")
        ),
    );
    contents(&status, LISTED);
    for (at, it) in drift.iter().enumerate() {
        let percent = |share: f32| output::percent(share.into());
        let held_out = it.held_out.map_or(String::new(), |share| format!(" and {} held out", percent(share)));
        let (measure, now, then) = (it.measure.replace('_', " "), percent(it.now), percent(it.in_training));
        field(
            if at == 0 { "Drift" } else { "" },
            format!("{}: {measure} {now}, against {then} in training{held_out}", it.model),
        );
    }
    if drift.iter().any(|it| it.has_drifted) {
        field("", "The code has moved away from the models. `dendra index --retrain` trains new ones.");
    }
    Ok(())
}

/// Lists at most `listed` of each kind of trouble.
pub fn contents(status: &Status, listed: usize) {
    let tables = [(status.files, "file"), (status.types, "type"), (status.methods, "method"), (status.calls, "call")];
    match status.files {
        0 if status.sources.iter().all(|it| it.commit.is_none() && !it.from_disk) => {
            field("Contents", "nothing, since there are no commits; --worktree indexes uncommitted files")
        }
        0 => field("Contents", "nothing, since there are no Java files"),
        _ => field("Contents", tables.map(|(number, noun)| count(number, noun)).join(", ")),
    }
    let models = status.models.iter().map(|it| format!("{} ({})", it.name, it.fingerprint)).join(", ");
    match status.models.iter().map(|it| it.trained_on_methods).max() {
        Some(0) => field("Models", models),
        Some(methods) => field("Models", format!("{models}, trained on {}", count(methods, "method"))),
        None => field("Models", "none yet: those of the pipeline are trained once there is enough code"),
    }
    if status.calls > 0 {
        resolution(status, listed);
    }
    for source in status.sources.iter().filter(|source| !source.absent_submodules.is_empty()) {
        field(
            "Submodules",
            format!(
                "not indexed in {}: {}; run `git submodule update --init` there",
                source.name,
                source.absent_submodules.join(", ")
            ),
        );
    }
    if status.excluded_files > 0 {
        field("Excluded", format!("{}, by the pipeline", count(status.excluded_files, "file")));
    }
    if !status.problems.is_empty() {
        field("Problems", format!("{} not fully indexed; see `files.problem`", count(status.problems.len(), "file")));
        status.problems.iter().take(listed).for_each(|it| field("", format!("{}: {}", it.path, it.problem)));
    }
    status.library_problems.iter().take(listed).for_each(|problem| field("Unreadable", problem));
}

fn resolution(status: &Status, listed: usize) {
    // Rounded down, so that 100% means all.
    let tenths = 1000 * (status.calls - status.unresolved_calls as u64) / status.calls;
    field(
        "Resolved",
        format!("{}.{}% of the calls; `calls.unresolved` says why others are not", tenths / 10, tenths % 10),
    );
    if !status.missing_packages.is_empty() {
        let packages = status
            .missing_packages
            .iter()
            .take(listed)
            .map(|it| format!("{} ({})", it.package, count(it.calls, "call")));
        field("Missing", packages.collect::<Vec<_>>().join(if listed > 3 { "\n" } else { ", " }));
        let fix = match (&status.jdk, status.absent_dependencies.len()) {
            (None, _) => "No JDK was found: install one, or give --jdk.".into(),
            (_, 0) => "Give their jars with --classpath.".into(),
            (_, absent) => format!(
                "The local caches lack {} of the declared dependencies: build the project once, or give --classpath.",
                HumanCount(absent as u64)
            ),
        };
        field("", fix);
    }
}

fn field(name: &str, value: impl AsRef<str>) {
    say!("{name:11}{}", value.as_ref().replace('\n', "\n           "));
}
