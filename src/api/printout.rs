//! An answer as text, for whichever interface shows it.

use serde::Serialize;

use super::words::harmless;
use crate::query::{Method, Page, Snapshot};

const MAX_EXCERPT_LINES: usize = 8;
/// Of one line.
const MAX_EXCERPT_BYTES: usize = 140;

pub struct Printout {
    pub lines: Vec<Line>,
    pub has_colour: bool,
    /// If so, a path alone does not say where a file is.
    pub has_several_sources: bool,
}

pub enum Line {
    Result(String),
    /// About the results. A terminal gets it on stderr.
    Note(String),
}

impl Printout {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self { lines: Vec::new(), has_colour: false, has_several_sources: snapshot.manifest.sources.len() > 1 }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.verbatim(harmless(text.as_ref()));
    }

    /// For text that is already harmless, such as what [`Self::styled`] gives.
    pub fn verbatim(&mut self, text: String) {
        self.lines.push(Line::Result(text));
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.lines.push(Line::Note(harmless(text.as_ref())));
    }

    pub fn json(&mut self, value: &impl Serialize) {
        self.verbatim(serde_json::to_string(value).expect("answers are plain data"));
    }

    /// `style` is a terminal's code for it, such as 1 for bold.
    pub fn styled(&self, style: &str, text: &str) -> String {
        let text = harmless(text);
        if self.has_colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text }
    }

    /// One entry for each result, and how to get more of them.
    pub fn page<T>(&mut self, page: &Page<T>, describe: impl Fn(&Self, &T) -> String) {
        for result in &page.results {
            self.line(describe(self, result));
        }
        if page.results.is_empty() {
            self.note("Nothing was found.");
        }
        self.more(page);
    }

    pub fn more<T>(&mut self, page: &Page<T>) {
        if let Some(offset) = page.next_offset {
            self.note(format!("(more from offset {offset})"));
        }
    }

    /// Each line of a text, set in from the margin.
    pub fn indented(&mut self, text: &str) {
        for line in text.lines() {
            self.line(format!("    {line}"));
        }
    }

    /// Some lines of a method, with their numbers.
    pub fn excerpt(&mut self, method: &Method, source: &str, lines: &[i32]) {
        let numbered = (method.start_line.unwrap_or_default()..).zip(source.lines());
        let shown: Vec<_> = numbered.filter(|(number, _)| lines.contains(number)).take(MAX_EXCERPT_LINES).collect();
        let margin = shown.iter().map(|(_, line)| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
        for (number, line) in shown {
            let line = line[margin..].trim_end().replace('\t', "    ");
            self.line(format!("{number:>13} | {}", &line[..line.floor_char_boundary(MAX_EXCERPT_BYTES)]));
        }
    }

    pub fn path(&self, repo: &str, path: &str) -> String {
        if self.has_several_sources { format!("{repo}/{path}") } else { path.into() }
    }

    /// A method and its place, in a form that also names it in another question.
    pub fn place(&self, method: &Method) -> String {
        match (method.location(), &method.repo) {
            (Some(location), Some(repo)) if self.has_several_sources => format!("{method} {repo}/{location}"),
            (Some(location), _) => format!("{method} {location}"),
            (None, _) => format!("{method:#}"),
        }
    }
}

/// As in ` lines 12-14, 20`. Empty if there are none.
pub fn line_list(lines: &[i32]) -> String {
    let spell = |run: &[i32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = lines.chunk_by(|a, b| a + 1 == *b).map(spell).collect();
    match lines {
        [] => String::new(),
        [only] => format!(" line {only}"),
        _ => format!(" lines {}", runs.join(", ")),
    }
}

/// A method and its place, as two columns of a terminal's list.
pub fn located(method: &Method) -> String {
    format!("{method}  {}", method.location().unwrap_or_default())
}
