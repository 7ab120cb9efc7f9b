//! `diff`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question, Reply};
use crate::error::Result;
use crate::facts::last_segment;
use crate::query::history::changes;
use crate::query::history::types_and_fields::{self, Declared, TypeOrFieldChange};
use crate::query::{Change, Page, Version};

paged! {
    /// List the methods, types and fields that were added, removed, changed, moved or renamed between two commits.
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
    page: Page<Entry>,
    /// The files that could not be read in full, whose changes may be missing.
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Entry {
    /// Anything that has a row in `methods`.
    Method(Box<Change>),
    Type(TypeOrFieldChange),
    Field(TypeOrFieldChange),
}

impl Entry {
    fn place(&self) -> (&str, u32) {
        match self {
            Self::Method(change) => (&change.latest().path, change.latest().start_line),
            Self::Type(change) | Self::Field(change) => (&change.latest().path, change.latest().start_line),
        }
    }
}

impl Question for Diff {
    type Answer = Changes;
    const NAME: &str = "diff";
    const LANE: Lane = Lane::Git;

    fn answer(&self, context: &Context) -> Result<Changes> {
        context.check_revisions([Some(&self.from), Some(&self.to)])?;
        let window = context.window(self.offset, self.limit)?;
        let diff =
            changes::between(context.snapshot(), self.repo.as_deref(), &self.from, &self.to, context.deadline())?;
        let others = types_and_fields::of_diff(&context.snapshot().source(self.repo.as_deref())?.name, &diff);
        let others = others.into_iter().map(|it| if it.is_type { Entry::Type(it) } else { Entry::Field(it) });
        let methods = diff.changes.into_iter().map(|change| Entry::Method(change.into()));
        let entries: Vec<Entry> = others.merge_by(methods, |a, b| a.place() <= b.place()).collect();
        Ok(Changes { page: window.of(entries), problems: diff.problems })
    }

    fn print(&self, changes: &Changes, out: &mut Printout) {
        changes.warn(out);
        for entry in &changes.page.results {
            out.line(match entry {
                Entry::Method(change) => describe(change),
                Entry::Type(change) | Entry::Field(change) => describe_other(change),
            });
        }
        if changes.page.results.is_empty() {
            out.note("No declaration differs.");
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
    let text = format!("{:8} {}  {}:{}", change.change.name(), name(latest), latest.path, latest.start_line);
    match change.old.as_ref().filter(|old| old.method_id != latest.method_id) {
        Some(old) => text + &former(&name(old), &old.path, &latest.path, change.edited),
        None => text,
    }
}

fn describe_other(change: &TypeOrFieldChange) -> String {
    let name = |it: &Declared| match last_segment(&it.type_name) {
        owner if change.is_type => owner.to_owned(),
        owner => format!("{owner}#{}", it.name),
    };
    let latest = change.latest();
    let text = format!("{:8} {}  {}:{}", change.change.name(), name(latest), latest.path, latest.start_line);
    match change.old.as_ref().filter(|old| (&old.path, &old.type_name) != (&latest.path, &latest.type_name)) {
        Some(old) => text + &former(&name(old), &old.path, &latest.path, change.edited),
        None => text,
    }
}

fn former(name: &str, old_path: &str, path: &str, is_edited: bool) -> String {
    let place = if old_path == path { String::new() } else { format!(" in {old_path}") };
    format!("  (was {name}{place}{})", if is_edited { ", and edited" } else { "" })
}
