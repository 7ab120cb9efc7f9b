//! `diff`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question, Reply};
use crate::error::Result;
use crate::facts::last_segment;
use crate::query::{Change, Page, Version};

paged! {
    /// List the methods that were added, removed, changed, moved or renamed between two commits.
    pub struct Diff {
        /// The old commit: a revision such as `HEAD~3`, or the name of a head.
        #[arg(value_name = "A")]
        from: String,
        /// The new commit.
        #[arg(value_name = "B")]
        to: String,
        /// The source, if the index has several.
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
    }
    command prints all
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    #[serde(flatten)]
    page: Page<Change>,
    /// The files that could not be read in full, whose changes may be missing.
    problems: Vec<String>,
}

impl Question for Diff {
    type Answer = Changes;
    const NAME: &str = "diff";
    const LANE: Lane = Lane::Git;

    fn answer(&self, context: &Context) -> Result<Changes> {
        context.check_revision(&self.from)?;
        context.check_revision(&self.to)?;
        let window = context.window(self.offset, self.limit)?;
        let diff = context.snapshot().diff(self.repo.as_deref(), &self.from, &self.to)?;
        Ok(Changes { page: window.of(diff.changes), problems: diff.problems })
    }

    fn print(&self, changes: &Changes, out: &mut Printout) {
        changes.warn(out);
        for change in &changes.page.results {
            out.line(describe(change));
        }
        if changes.page.results.is_empty() {
            out.note("No method differs.");
        }
        out.more(&changes.page);
    }

    fn print_json(&self, reply: &Reply<Changes>, out: &mut Printout) {
        reply.answer.warn(out);
        for change in &reply.answer.page.results {
            out.json(change);
        }
    }
}

impl Changes {
    fn warn(&self, out: &mut Printout) {
        for problem in &self.problems {
            out.note(format!("warning: {problem}"));
        }
    }
}

pub fn describe(change: &Change) -> String {
    let name = |version: &Version| format!("{}#{}", last_segment(&version.type_name), version.signature);
    let latest = change.latest();
    let mut text = format!("{:8} {}  {}:{}", change.change.name(), name(latest), latest.path, latest.start_line);
    if let Some(old) = &change.old
        && old.method_id != latest.method_id
    {
        let place = if old.path == latest.path { String::new() } else { format!(" in {}", old.path) };
        let edited = if change.edited { ", and edited" } else { "" };
        text += &format!("  (was {}{place}{edited})", name(old));
    }
    text
}
