//! `search`.

use std::io::Read;

use itertools::Itertools;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Question, Verb};
use crate::api::words::harmless;
use crate::error::{IoContext, Result};
use crate::query::{Found, Results};
use crate::search::{Condition, Kind, MAX_PASTED_BYTES, Query, Snippet, words};

/// How many lines of each result an agent gets.
const BRIEF_LINES: usize = 4;
const BOLD: &str = "1";
const DIM: &str = "2";
const CYAN: &str = "36";
const HIGHLIGHT: &str = "1;33";

paged! {
    /// Find methods, types, fields and files by a description, a name, a message or a bug report, best first.
    #[command(after_help = "Filters: repo:NAME path:TEXT type:NAME module:NAME kind:method calls:Type.method \
        uses:Type.FIELD implements:Type annotation:NAME tag:NAME neuron:ID_OR_NAME \
        complexity:>10 test:false\nA - before a word, a filter or a phrase excludes it. Quote the query if it has a \"phrase\" \
        or a >, and put -- before one that starts with a -.")]
    pub struct Search {
        /// Words, identifiers, `"exact phrases"`, and filters: `repo:NAME`, `path:TEXT`, `type:NAME`, `kind:method`,
        /// `module:NAME`, `calls:Type.method`, `uses:Type.FIELD`, `implements:Type`, `annotation:NAME`,
        /// `tag:NAME`, `neuron:ID_OR_NAME`, `complexity:>10` and `test:false`.
        /// It may also be a pasted message, stack trace or bug report. A `-` before a word, a filter or a phrase excludes it.
        #[arg(skip)]
        #[schemars(length(max = MAX_PASTED_BYTES))]
        q: String,
        /// Words, identifiers, "exact phrases" and filters; or a message, a stack trace or a bug report. A last `-` reads it from stdin.
        #[arg(required = true)]
        #[serde(skip)]
        query: Vec<String>,
        /// List only files.
        #[arg(long)]
        #[serde(default)]
        files: bool,
    }
    command prints 10
}

impl Question for Search {
    type Answer = Results;
    const NAME: &str = "search";
    const VERBS: &[Verb] = &[Verb::Get, Verb::Post];

    fn answer(&self, context: &Context) -> Result<Self::Answer> {
        let typed = match &self.query[..] {
            [] => self.q.clone(),
            [filters @ .., dash] if dash == "-" => {
                let mut bytes = Vec::new();
                std::io::stdin()
                    .take(4 * MAX_PASTED_BYTES as u64)
                    .read_to_end(&mut bytes)
                    .doing("read", "stdin".as_ref())?;
                // With a line's end, even one line is pasted text.
                let filters = filters.iter().map(|argument| requote(argument) + " ").join("");
                filters + encoding_rs::UTF_8.decode(&bytes).0.trim_end() + "\n"
            }
            [whole] => whole.clone(),
            arguments => arguments.iter().map(|argument| requote(argument)).join(" "),
        };
        // A mistake should not wait for the search index to be made.
        let mut query = Query::parse(&typed)?;
        if self.files {
            query.conditions.retain(|(condition, _)| !matches!(condition, Condition::Kind(_)));
            query.conditions.push((Condition::Kind(Kind::File), true));
        }
        let window = context.window(self.offset, self.limit)?;
        context.service()?.searcher.results(&typed, query, window, context.deadline())
    }

    fn print(&self, Results { page, notes, .. }: &Results, out: &mut Printout) {
        for found in &page.results {
            print_found(found, out);
        }
        if page.results.is_empty() {
            out.note(if self.offset == 0 && self.limit > 0 { "Nothing matches." } else { "No more results." });
        }
        print_notes(notes, out);
    }

    fn print_briefly(&self, Results { page, notes, total }: &Results, out: &mut Printout) {
        if let (Some(total), Some(_)) = (total, page.next_offset) {
            out.note(format!("{total} match some of the query. The best come first."));
        }
        out.page(page, |out, found| {
            let summary = found.summary.as_ref().map_or(String::new(), |summary| format!("\n  /** {summary} */"));
            format!("{}{summary}\n  {}", out.place(&found.method), best_lines(&found.snippet).join("\n  "))
        });
        print_notes(notes, out);
    }
}

fn print_notes(notes: &[String], out: &mut Printout) {
    for note in notes {
        out.note(format!("note: {note}"));
    }
}

/// The shell has taken the quotes from `path:"two words"`.
fn requote(argument: &str) -> String {
    match argument.split_once(':') {
        Some((key, value)) if !key.contains(' ') && value.contains(' ') && !argument.contains('"') => {
            format!("{key}:\"{value}\"")
        }
        _ => argument.into(),
    }
}

fn print_found(found: &Found, out: &mut Printout) {
    let Found { method, why, snippet, .. } = found;
    let mut place = method.location().unwrap_or_default();
    if let Some(repo) = &method.repo
        && out.has_several_sources
    {
        place = format!("{repo}: {place}");
    }
    let title = if method.kind == "file" { method.name.to_string() } else { method.to_string() };
    out.verbatim(format!("{}  {}", out.styled(BOLD, &title), out.styled(CYAN, &place)));
    if !why.is_empty() {
        out.verbatim(out.styled(DIM, &format!("       {}", why.iter().join("; "))));
    }
    if let Some(doc) = &snippet.doc {
        out.verbatim(format!("       /** {} */", highlighted(doc, snippet, out)));
    }
    let margin = snippet.text.lines().filter(|line| !line.trim().is_empty()).map(words::indentation).min().unwrap_or(0);
    for (number, line) in (snippet.line..).zip(snippet.text.lines()) {
        let line = &line[margin.min(words::indentation(line))..];
        out.verbatim(format!("{} {}", out.styled(DIM, &format!("{number:>6}")), highlighted(line, snippet, out)));
    }
    out.line("");
}

fn highlighted(line: &str, snippet: &Snippet, out: &Printout) -> String {
    let is_marked = |part: &&str| snippet.marked.iter().any(|word| word.eq_ignore_ascii_case(part));
    let mut shown = String::new();
    let mut done = 0;
    for identifier in words::identifiers(line) {
        let marked = if is_marked(&identifier) {
            vec![identifier]
        } else {
            words::parts(identifier).filter(is_marked).collect()
        };
        for part in marked {
            let start = part.as_ptr() as usize - line.as_ptr() as usize;
            shown += &harmless(&line[done..start]);
            shown += &out.styled(HIGHLIGHT, part);
            done = start + part.len();
        }
    }
    shown + &harmless(&line[done..])
}

/// Those with most marked words, in their order.
fn best_lines(snippet: &Snippet) -> Vec<&str> {
    let marks = |line: &str| snippet.marked.iter().filter(|word| line.to_lowercase().contains(word.as_str())).count();
    let lines = snippet.text.lines().map(str::trim).filter(|line| line.len() > 1).enumerate();
    let best = lines.k_smallest_by_key(BRIEF_LINES, |&(position, line)| (std::cmp::Reverse(marks(line)), position));
    best.sorted().map(|(_, line)| line).collect()
}
