//! What an unfinished buffer says about the call at its cursor.

use crate::facts::code::SiteKind;
use crate::facts::{FilePath, Text};
use crate::java::{Extracted, Extractor, unify_line_endings};

/// Stands in for the name being typed, so that the buffer parses.
const PLACEHOLDER: &str = "dendra$cursor";

pub struct Buffer<'a> {
    pub file: &'a FilePath,
    pub text: &'a str,
    /// From 1.
    pub line: usize,
    /// From 1, in code points.
    pub col: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Cursor {
    /// The part of the name that is already typed.
    pub prefix: Text,
    /// The enclosing method's name, then the names that it calls before the cursor.
    pub context: Vec<Text>,
    /// The name and calls of each other method in the buffer.
    pub other_sequences: Vec<Vec<Text>>,
}

impl Buffer<'_> {
    /// `None` where no call can be written: outside the text, in a comment or a literal, or between members.
    pub fn cursor(&self, extractor: &mut Extractor) -> Option<Cursor> {
        let text = unify_line_endings(self.text.trim_start_matches('\u{FEFF}'));
        let (before, after) = text.split_at(offset(&text, self.line, self.col)?);
        let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        let (head, tail) = (before.trim_end_matches(is_name), after.trim_start_matches(is_name));
        let is_reference = head.trim_end().ends_with("::");
        let arguments = if is_reference || tail.starts_with('(') { "" } else { "()" };
        // The statement may be unfinished. A semicolon helps only if the rest of it is not there.
        let attempts = ["", ";"].map(|ending| format!("{head}{PLACEHOLDER}{arguments}{ending}{tail}"));
        let mut best = None;
        for patched in attempts {
            let (found, parses) =
                extractor.extract_text(self.file, &patched, |file| (read_cursor(&file), file.problem.is_none()));
            best = if parses { found } else { found.or(best) };
            if parses {
                break;
            }
        }
        best.map(|cursor| Cursor { prefix: before[head.len()..].into(), ..cursor })
    }
}

fn read_cursor(file: &Extracted) -> Option<Cursor> {
    let sites = &file.code.sites;
    let at = sites.iter().position(|site| site.callee == PLACEHOLDER && site.kind != SiteKind::New)?;
    let current = file.methods.iter().find(|method| method.id == sites[at].caller)?;
    let earlier = sites[..at].iter().filter(|site| site.caller == current.id && site.kind == SiteKind::Call);
    // Methods of classes inside the current method are part of its text, which may lie after the cursor.
    let is_inside = |start: usize| current.syntax.range().contains(&start);
    let others = file.methods.iter().filter(|method| !is_inside(method.syntax.range().start));
    Some(Cursor {
        prefix: Text::default(),
        context: [current.name.clone()].into_iter().chain(earlier.map(|site| site.callee.clone())).collect(),
        other_sequences: others
            .map(|method| [std::slice::from_ref(&method.name), &method.call_sequence].concat())
            .collect(),
    })
}

fn offset(text: &str, line: usize, col: usize) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let content = text.split('\n').nth(line - 1)?;
    Some(start + content.char_indices().map(|(at, _)| at).chain([content.len()]).nth(col.checked_sub(1)?)?)
}
