//! `grep`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Lane, Question};
use crate::error::Result;
use crate::query::grep::{self, Match, Request};
use crate::query::{Page, Tests};
use crate::search::MAX_QUERY_BYTES;
use crate::search::text::{Options, Pattern};

/// Of a line, for an agent.
const BRIEF_BYTES: usize = 200;
const LISTED_PROBLEMS: usize = 10;

paged! {
    /// List every line of the indexed files that has a text or matches a regular expression.
    pub struct Grep {
        /// A regular expression, in the syntax of ripgrep.
        #[schemars(length(min = 1, max = MAX_QUERY_BYTES))]
        pattern: String,
        /// Take the pattern as plain text.
        #[arg(long, short = 'F')]
        #[serde(default)]
        fixed: bool,
        /// Match letters in any case.
        #[arg(long, short)]
        #[serde(default)]
        ignore_case: bool,
        /// Only files whose path contains this. `*` matches anything.
        #[arg(long, value_name = "TEXT")]
        path: Option<String>,
        /// Only this source.
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
        /// Whether to list test code last, leave it out, or list only it.
        #[arg(long, value_enum)]
        tests: Option<Tests>,
    }
    command prints all
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    #[serde(flatten)]
    page: Page<Match>,
    /// The files that could not be read, and so were not searched.
    problems: Vec<String>,
}

impl Question for Grep {
    type Answer = Matches;
    const NAME: &str = "grep";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<Matches> {
        context.limited("the length of pattern", self.pattern.len(), MAX_QUERY_BYTES)?;
        let pattern = Pattern::new(&self.pattern, Options { is_fixed: self.fixed, ignores_case: self.ignore_case })?;
        let window = context.window(self.offset, self.limit)?;
        if self.repo.is_some() {
            context.snapshot().source(self.repo.as_deref())?;
        }
        let request = Request {
            pattern: &pattern,
            repo: self.repo.as_deref(),
            path: self.path.as_deref(),
            tests: self.tests,
            enough: window.reach(),
            deadline: context.deadline(),
        };
        let index = context.text_index()?;
        let unread = grep::unread(&index, &request).into_iter();
        let problems = unread.map(|(file, problem)| format!("{}: {problem}", file.path)).collect();
        Ok(Matches { page: window.of(grep::matches(&index, &request)?), problems })
    }

    fn print(&self, matches: &Matches, out: &mut Printout) {
        out.page(&matches.page, |out, it| format!("{}:{}:{}", out.path(&it.repo, &it.path), it.line, it.text));
        print_problems(matches, out);
    }

    fn print_briefly(&self, matches: &Matches, out: &mut Printout) {
        out.page(&matches.page, |out, Match { repo, path, line, text, .. }| {
            let text = text.trim();
            format!("{}:{line}: {}", out.path(repo, path), &text[..text.floor_char_boundary(BRIEF_BYTES)])
        });
        print_problems(matches, out);
    }
}

fn print_problems(matches: &Matches, out: &mut Printout) {
    for problem in matches.problems.iter().take(LISTED_PROBLEMS) {
        out.note(format!("note: not searched: {problem}"));
    }
    if matches.problems.len() > LISTED_PROBLEMS {
        out.note(format!("note: and {} more such files", matches.problems.len() - LISTED_PROBLEMS));
    }
}
