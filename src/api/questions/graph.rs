//! What the questions about the code graph print alike.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::printout::Printout;
use crate::api::words::count;
use crate::query::graph::other_languages::Mention;
use crate::query::{Manner, Page, Symbol, Tests, Window};

/// The most files in other languages that a text lists.
const LISTED_MENTIONS: usize = 10;

/// A page that knows what it leaves out.
#[derive(Serialize, JsonSchema)]
pub struct Counted<T> {
    #[serde(flatten)]
    pub page: Page<T>,
    /// On all pages.
    pub total: usize,
    /// How many more the filter for tests took out.
    pub filtered_out: usize,
}

impl<T> Counted<T> {
    pub fn new(mut all: Vec<T>, window: Window, tests: Tests, is_test: impl Fn(&T) -> bool) -> Self {
        let unfiltered = all.len();
        all.retain(|it| tests.admits(is_test(it)));
        Self { total: all.len(), filtered_out: unfiltered - all.len(), page: window.of(all) }
    }

    pub fn print_omissions(&self, out: &mut Printout) {
        print_omissions(self.page.results.len(), Some(self.total), self.page.next_offset, self.filtered_out, out);
    }
}

pub fn print_omissions(
    shown: usize,
    total: Option<usize>,
    next: Option<usize>,
    filtered_out: usize,
    out: &mut Printout,
) {
    if let Some(offset) = next {
        let total = total.map_or(String::new(), |total| format!(" of {total}"));
        out.note(format!("({shown}{total} are listed; raise the limit, or go on from offset {offset})"));
    }
    if filtered_out > 0 {
        out.note(format!("(the filter for tests left out {filtered_out})"));
    }
}

pub fn heading(symbol: &Symbol) -> String {
    format!("{symbol:#}  {}", symbol.location().unwrap_or_default()).trim_end().into()
}

/// Each in parentheses.
pub fn remarks(manner: &Manner) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(manner.via.as_ref().map(|via| format!("(via {via})")));
    remarks.extend(manner.unresolved.as_ref().map(|reason| format!("({reason})")));
    remarks.extend(manner.assumed.then(|| "(assumed)".into()));
    remarks.extend(manner.implicit.then(|| "(implicit)".into()));
    remarks
}

pub fn print_mentions(mentions: &[Mention], out: &mut Printout) {
    if mentions.is_empty() {
        return;
    }
    out.line(format!("Mentioned in {} in other languages, which are not parsed:", count(mentions.len(), "file")));
    for Mention { path, line, names_type, .. } in mentions.iter().take(LISTED_MENTIONS) {
        out.line(format!("  {path}:{line}{}", if *names_type { "" } else { "  (without its type)" }));
    }
    if mentions.len() > LISTED_MENTIONS {
        out.note(format!("({LISTED_MENTIONS} of those are listed; the JSON has all)"));
    }
}
