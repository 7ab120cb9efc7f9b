//! `impact`.

use schemars::JsonSchema;
use serde::Serialize;

use super::diff::describe;
use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, located};
use crate::api::question::{Lane, Question};
use crate::api::words::count;
use crate::error::{Error, Result};
use crate::query::impact::{self, Request};
use crate::query::{self, TestClass, Window};

/// How many callers the text lists.
const LISTED_CALLERS: usize = 10;
/// How many tests it explains.
const EXPLAINED_TESTS: usize = 10;

paged! {
    /// List the tests that a change can affect, the likeliest to fail first, and the callers that it reaches.
    pub struct Impact {
        /// The old commit: a revision such as `HEAD~3`, or the name of a head. By default `HEAD`.
        #[arg(value_name = "A")]
        from: Option<String>,
        /// The new commit. By default the work tree.
        #[arg(value_name = "B")]
        to: Option<String>,
        /// The source, if the index has several.
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        /// List only this many tests, as a fast first stage. The others may be affected too.
        #[arg(long = "limit", value_name = "N")]
        #[schemars(range(min = 1))]
        max_tests: Option<usize>,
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

/// The changes and the callers come in pages. The tests are complete unless `max_tests` cuts them.
#[derive(Serialize, JsonSchema)]
pub struct Reached {
    #[serde(flatten)]
    impact: query::Impact,
    /// On all pages together.
    change_count: usize,
    /// How many tests can be affected. If `tests` has fewer, some were left out.
    test_count: usize,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<usize>,
}

impl Question for Impact {
    type Answer = Reached;
    const NAME: &str = "impact";
    const LANE: Lane = Lane::Git;
    const NEEDS_INDEX: bool = false;

    fn answer(&self, context: &Context) -> Result<Reached> {
        context.check_revisions([self.from.as_deref(), self.to.as_deref()])?;
        if self.max_tests == Some(0) {
            return Err(Error::usage("a limit of 0 would run no test").hint("give 1 or more"));
        }
        let window = context.window(self.offset, self.limit)?;
        let callers = if self.format.is_some() { Window { offset: 0, limit: 0 } } else { window };
        let request =
            Request { repo: self.repo.as_deref(), old: self.from.as_deref(), new: self.to.as_deref(), callers };
        let mut impact = impact::of_change(context.snapshot(), &request, context.progress())?;

        let change_count = impact.changes.len();
        let test_count = impact.tests.len();
        impact.changes = window.of(impact.changes).results;
        impact.tests.truncate(self.max_tests.unwrap_or(usize::MAX));
        let end = window.offset.saturating_add(window.limit);
        let next_offset = (end < change_count.max(impact.caller_count)).then_some(end);
        Ok(Reached { impact, change_count, test_count, next_offset })
    }

    fn print(&self, reached: &Reached, out: &mut Printout) {
        match self.format {
            None => print_lists(reached, usize::MAX, out),
            Some(tool) => print_arguments(tool, &reached.impact, out),
        }
        print_notes(reached, out);
    }

    fn print_briefly(&self, reached: &Reached, out: &mut Printout) {
        print_lists(reached, self.max_tests.unwrap_or(self.limit), out);
        if let Some(offset) = reached.next_offset {
            out.note(format!("(more changes or callers from offset {offset})"));
        }
        print_notes(reached, out);
    }
}

fn print_lists(reached: &Reached, listed_tests: usize, out: &mut Printout) {
    let query::Impact { changes, other_changes, callers, caller_count, tests, .. } = &reached.impact;
    if reached.change_count + reached.test_count == 0 && other_changes.is_empty() {
        return out.line("No code has changed, and no test is reached.");
    }
    out.line(format!("{} changed:", count(reached.change_count, "method")));
    for change in changes {
        out.line(format!("  {}", describe(change)));
    }
    if !other_changes.is_empty() {
        let more = if other_changes.len() > LISTED_CALLERS { ", …" } else { "" };
        let listed = other_changes[..other_changes.len().min(LISTED_CALLERS)].join(", ");
        out.line(format!("Types and fields changed: {listed}{more}"));
    }
    let cut = if *caller_count > LISTED_CALLERS { "; the nearest follow, and --json has all" } else { "" };
    out.line(format!("{} reached{cut}:", count(*caller_count, "caller")));
    for caller in callers.iter().take(LISTED_CALLERS) {
        out.line(format!("  {}", located(caller)));
    }
    out.line(format!("{} reached, the likeliest to fail first:", count(reached.test_count, "test class")));
    for (position, TestClass { name, why, .. }) in tests.iter().take(listed_tests).enumerate() {
        out.line(format!("  {name}"));
        if position < EXPLAINED_TESTS {
            out.line(format!("      {}", why.join(" ← ")));
        }
    }
    if tests.len() > listed_tests {
        out.note(format!("({} more; set `max_tests` to list them)", tests.len() - listed_tests));
    }
}

fn print_arguments(tool: BuildTool, impact: &query::Impact, out: &mut Printout) {
    let query::Impact { build, tests, .. } = impact;
    let words = match tool {
        BuildTool::Maven => build.for_maven(tests),
        BuildTool::Gradle => build.for_gradle(tests),
    };
    if !words.is_empty() {
        out.line(words.join(" "));
    }
    match tests.len() - build.own(tests).len() {
        0 if tests.is_empty() => out.note("No test is reached."),
        0 => {}
        others => out.note(format!("note: left out {} of other repositories", count(others, "test class"))),
    }
}

fn print_notes(reached: &Reached, out: &mut Printout) {
    /// A change may touch thousands of resources.
    const LISTED: usize = 10;
    let query::Impact { caveats, tests, .. } = &reached.impact;
    for caveat in caveats.iter().take(LISTED) {
        out.note(format!("note: {caveat}, so every test that can depend on it is selected"));
    }
    if caveats.len() > LISTED {
        out.note(format!("note: and {} more such files", caveats.len() - LISTED));
    }
    if tests.len() < reached.test_count {
        out.note(format!(
            "note: these are the first {} of {}, and the others may be affected too",
            tests.len(),
            reached.test_count
        ));
    }
}
