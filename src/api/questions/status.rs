//! `status`, and the part of it that a first run prints.

use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::context::Context;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question, Reply};
use crate::api::words::{bytes, count, percent, short_commit};
use crate::error::Result;
use crate::facts::Text;
use crate::query::neurons::drift;
use crate::query::{self, Drift};

/// How many of each kind of trouble are listed.
const LISTED: usize = 10;

/// Show which repositories and commits are indexed, how much, and what could not be.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {}

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: Arc<query::Status>,
    tags: Vec<String>,
    /// The sources whose revision is now at another commit than the indexed one.
    moved_on: Vec<Text>,
    /// What to do about the missing packages.
    remedy: Option<String>,
    /// It takes too long to measure for a server.
    #[serde(skip)]
    drift: Vec<Drift>,
}

impl Question for Status {
    type Answer = Health;
    const NAME: &str = "status";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<Health> {
        let tags = context.snapshot().manifest.tags.keys().cloned().collect();
        let (status, drift) = match context {
            Context::Server { service, .. } => (service.status()?, Vec::new()),
            Context::Command { snapshot, .. } => (snapshot.status()?.into(), drift::of_models(snapshot)?),
        };
        Ok(Health {
            remedy: remedy(&status),
            moved_on: query::status::moved_on(context.snapshot()),
            status,
            tags,
            drift,
        })
    }

    fn print(&self, health: &Health, out: &mut Printout) {
        print_sources(&health.status, out);
        if !health.moved_on.is_empty() {
            field(out, "Behind", format!("{} moved on; run `dendra index`", health.moved_on.join(", ")));
        }
        print_contents(&health.status, LISTED, out);
        print_drift(&health.drift, out);
    }

    fn print_briefly(&self, health: &Health, out: &mut Printout) {
        let query::Status { sources, methods, files, problems, calls, unresolved_calls, .. } = &*health.status;
        for source in sources {
            out.line(format!("{} at {:.10}", source.name, source.commit.as_deref().unwrap_or("disk")));
        }
        let problems = problems.len();
        out.line(format!(
            "{methods} methods in {files} files, {problems} with problems; {unresolved_calls} of {calls} calls unresolved"
        ));
        for (language, files) in &health.status.other_files {
            out.line(format!("{files} {language} files are not parsed"));
        }
        out.line(format!("tags: [{}]", health.tags.join(", ")));
    }

    fn print_json(&self, reply: &Reply<Health>, out: &mut Printout) {
        let mut report = json!(reply.answer.status);
        report["drift"] = json!(reply.answer.drift);
        out.json(&report);
    }
}

fn print_sources(status: &query::Status, out: &mut Printout) {
    field(out, "Snapshot", format!("{}, published {}, {}", status.snapshot, status.indexed_at, bytes(status.bytes)));
    let named: Vec<_> = status.heads.iter().filter_map(|head| head.name()).collect();
    if !named.is_empty() {
        field(out, "Heads", named.join(", "));
    }
    for source in &status.sources {
        let version = match (&source.commit, source.from_disk) {
            (_, true) => "as on disk".into(),
            (Some(commit), _) => format!("{} at {}", source.rev.as_deref().unwrap_or("HEAD"), short_commit(commit)),
            (None, _) => "no commits".into(),
        };
        field(out, "Source", format!("{}: {}, {version}", source.name, source.location));
        if let Some(failure) = &source.failure {
            field(out, "", format!("FAILING: {failure}"));
        }
    }
    let jdk = status.jdk.as_ref().map_or("no JDK".into(), |jdk| format!("JDK {jdk}"));
    field(out, "Libraries", format!("{jdk}, {}", count(status.jars, "jar")));
}

/// Lists at most `listed` of each kind of trouble.
pub fn print_contents(status: &query::Status, listed: usize, out: &mut Printout) {
    let tables = [(status.files, "file"), (status.types, "type"), (status.methods, "method"), (status.calls, "call")];
    let contents = if status.files > 0 {
        tables.map(|(number, noun)| count(number, noun)).join(", ")
    } else if status.sources.iter().all(|source| source.commit.is_none() && !source.from_disk) {
        "nothing, since there are no commits; --worktree indexes uncommitted files".into()
    } else {
        "nothing, since there are no Java files".into()
    };
    field(out, "Contents", contents);
    if !status.other_files.is_empty() {
        let files = status.other_files.iter().map(|(language, files)| count(*files, &format!("{language} file")));
        field(out, "Not parsed", format!("{}; see `other_files`", itertools::join(files, ", ")));
    }

    let models = status.models.iter().map(|model| format!("{} ({})", model.name, model.fingerprint)).join(", ");
    match status.models.iter().map(|model| model.trained_on_methods).max() {
        Some(0) => field(out, "Models", format!("{models}, pretrained")),
        Some(methods) => field(out, "Models", format!("{models}, trained on {}", count(methods, "method"))),
        None => field(out, "Models", "none yet: those of the pipeline are trained once there is enough code"),
    }
    if status.calls > 0 {
        print_resolution(status, listed, out);
    }
    for source in status.sources.iter().filter(|source| !source.absent_submodules.is_empty()) {
        let absent = source.absent_submodules.join(", ");
        let text = format!("not indexed in {}: {absent}; run `git submodule update --init` there", source.name);
        field(out, "Submodules", text);
    }
    if status.excluded_files > 0 {
        field(out, "Excluded", format!("{}, by the pipeline", count(status.excluded_files, "file")));
    }
    if !status.problems.is_empty() {
        field(
            out,
            "Problems",
            format!("{} not fully indexed; see `files.problem`", count(status.problems.len(), "file")),
        );
    }
    for problem in status.problems.iter().take(listed) {
        field(out, "", format!("{}: {}", problem.path, problem.problem));
    }
    for problem in status.library_problems.iter().take(listed) {
        field(out, "Unreadable", problem);
    }
}

fn print_resolution(status: &query::Status, listed: usize, out: &mut Printout) {
    // Rounded down, so that 100% means all.
    let tenths = 1000 * (status.calls - status.unresolved_calls as u64) / status.calls;
    let share = format!("{}.{}%", tenths / 10, tenths % 10);
    field(out, "Resolved", format!("{share} of the calls; `calls.unresolved` says why others are not"));
    if status.assumed_calls > 0 {
        field(
            out,
            "",
            format!(
                "{} only assumed, since a supertype is missing; see `calls.assumed`",
                count(status.assumed_calls, "target")
            ),
        );
    }
    let Some(remedy) = remedy(status) else { return };
    let packages = status.missing_packages.iter().take(listed);
    let mut packages = packages.map(|missing| format!("{} ({})", missing.package, count(missing.calls, "call")));
    field(out, "Missing", packages.join(if listed > 3 { "\n" } else { ", " }));
    field(out, "", remedy);
}

fn remedy(status: &query::Status) -> Option<String> {
    if status.missing_packages.is_empty() {
        return None;
    }
    Some(match (&status.jdk, status.absent_dependencies.len()) {
        (None, _) => "No JDK was found: install one, or give --jdk.".into(),
        (_, 0) => "Give their jars with --classpath.".into(),
        (_, absent) => format!(
            "The local caches lack {} of the declared dependencies: build the project once, or give --classpath.",
            indicatif::HumanCount(absent as u64)
        ),
    })
}

fn print_drift(drifts: &[Drift], out: &mut Printout) {
    for (position, drift) in drifts.iter().enumerate() {
        let measure = drift.measure.replace('_', " ");
        let now = percent(drift.now.into());
        let then = percent(drift.in_training.into());
        let held_out = drift.held_out.map_or(String::new(), |share| format!(" and {} held out", percent(share.into())));
        let text = format!("{}: {measure} {now}, against {then} in training{held_out}", drift.model);
        field(out, if position == 0 { "Drift" } else { "" }, text);
    }
    if drifts.iter().any(|drift| drift.has_drifted) {
        field(out, "", "This code differs from what the models know. `dendra index --retrain` fits new ones to it.");
    }
}

fn field(out: &mut Printout, name: &str, value: impl AsRef<str>) {
    out.line(format!("{name:11}{}", value.as_ref().replace('\n', "\n           ")));
}
