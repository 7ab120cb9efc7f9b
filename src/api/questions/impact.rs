//! `impact`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::describe;
use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, located};
use crate::api::question::{Lane, Question};
use crate::api::words::count;
use crate::error::Result;
use crate::query::{self, TestClass};

/// How many callers the text lists.
const LISTED_CALLERS: usize = 20;

paged! {
    /// List the tests and callers that the changes between two commits reach.
    pub struct Impact {
        /// The old commit: a revision such as `HEAD~3`, or the name of a head.
        #[arg(value_name = "A")]
        from: String,
        /// The new commit.
        #[arg(value_name = "B")]
        to: String,
        /// The source, if the index has several.
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        /// Print only the arguments that make a build tool run those tests.
        #[arg(long, value_enum, conflicts_with = "json")]
        #[serde(skip)]
        format: Option<BuildTool>,
    }
    command prints all
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BuildTool {
    Maven,
    Gradle,
}

/// The changes and the callers come in pages, and the tests are always complete.
#[derive(Serialize, JsonSchema)]
pub struct Reached {
    #[serde(flatten)]
    impact: query::Impact,
    /// On all pages together.
    change_count: usize,
    /// On all pages together.
    caller_count: usize,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<usize>,
}

impl Question for Impact {
    type Answer = Reached;
    const NAME: &str = "impact";
    const LANE: Lane = Lane::Git;

    fn answer(&self, context: &Context) -> Result<Reached> {
        context.check_revision(&self.from)?;
        context.check_revision(&self.to)?;
        let window = context.window(self.offset, self.limit)?;
        let mut impact = context.snapshot().impact(self.repo.as_deref(), &self.from, &self.to)?;
        let change_count = impact.changes.len();
        let caller_count = impact.callers.len();
        let changes = window.of(impact.changes);
        let callers = window.of(impact.callers);
        impact.changes = changes.results;
        impact.callers = callers.results;
        Ok(Reached { impact, change_count, caller_count, next_offset: changes.next_offset.or(callers.next_offset) })
    }

    fn print(&self, reached: &Reached, out: &mut Printout) {
        let tests = &reached.impact.tests;
        match self.format {
            None => print_lists(reached, LISTED_CALLERS, out),
            Some(_) if tests.is_empty() => out.note("No test is reached."),
            Some(BuildTool::Maven) => out.line(maven_arguments(tests)),
            Some(BuildTool::Gradle) => out.line(gradle_arguments(tests)),
        }
        print_caveats(reached, out);
    }

    fn print_briefly(&self, reached: &Reached, out: &mut Printout) {
        print_lists(reached, usize::MAX, out);
        if let Some(offset) = reached.next_offset {
            out.note(format!("(more changes or callers from offset {offset})"));
        }
        print_caveats(reached, out);
    }
}

fn print_lists(reached: &Reached, listed: usize, out: &mut Printout) {
    let query::Impact { changes, callers, tests, .. } = &reached.impact;
    out.line(format!("{} changed:", count(reached.change_count, "method")));
    for change in changes {
        out.line(format!("  {}", describe(change)));
    }
    let cut = if reached.caller_count > listed { "; the nearest follow, and --json has all" } else { "" };
    out.line(format!("{} reached{cut}:", count(reached.caller_count, "caller")));
    for caller in callers.iter().take(listed) {
        out.line(format!("  {}", located(caller)));
    }
    out.line(format!("{} reached:", count(tests.len(), "test class")));
    for test in tests {
        out.line(format!("  {}", test.name));
    }
}

fn print_caveats(reached: &Reached, out: &mut Printout) {
    for caveat in &reached.impact.caveats {
        out.note(format!("note: {caveat}"));
    }
}

fn maven_arguments(tests: &[TestClass]) -> String {
    let names = tests.iter().map(|test| &test.name).unique().join(",");
    format!("-Dtest={names} -Dsurefire.failIfNoSpecifiedTests=false")
}

/// Gradle fails a task whose filter matches nothing, so each module gets its own.
fn gradle_arguments(tests: &[TestClass]) -> String {
    let mut words = Vec::new();
    for tests in tests.chunk_by(|a, b| a.module == b.module) {
        let folders = tests[0].module.split('/').filter(|folder| !folder.is_empty());
        let project = folders.map(|folder| format!(":{folder}")).join("");
        // `$(...)` will split this into words, so a folder's name must stay one plain word.
        let project = project.replace(|c: char| !c.is_alphanumeric() && !":._-".contains(c), "_");
        words.push(format!("{project}:test"));
        words.extend(tests.iter().map(|test| format!("--tests {}", test.name)));
    }
    words.join(" ")
}
