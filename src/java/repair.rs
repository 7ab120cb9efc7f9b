//! Keeps a syntax error from spreading beyond the member that holds it.
//!
//! After a lost brace or a merge conflict, tree-sitter may read the rest of the file as part of the
//! broken method. Indentation still shows where each member starts, so each is parsed alone and the
//! broken ones are blanked. Blanking keeps every offset.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::syntax::{Budget, Parser};

/// Classes nested deeper than this are not taken apart.
const MAX_NESTING: usize = 8;

/// Blanks the markers of each merge conflict, and every side of it but the first.
pub fn keep_our_side(text: &str) -> Option<String> {
    if !text.contains("\n<<<<<<< ") && !text.starts_with("<<<<<<< ") {
        return None;
    }
    let (mut kept, mut in_conflict, mut in_theirs) = (String::from(text), false, false);
    for line in lines(text, 0..text.len()) {
        let starts = |marker| text[line.clone()].starts_with(marker);
        let (opens, closes) = (starts("<<<<<<< "), in_conflict && starts(">>>>>>> "));
        in_conflict |= opens;
        in_theirs |= in_conflict && (starts("=======") || starts("|||||||"));
        if opens || closes || in_theirs {
            blank(&mut kept, line);
        }
        if closes {
            (in_conflict, in_theirs) = (false, false);
        }
    }
    Some(kept)
}

/// Empties the methods that do not parse alone, and blanks other members that do not.
pub fn without_broken_members(text: &str, parser: &mut Parser, budget: &Budget) -> String {
    let mut repair = Repair { code: without_comments_and_literals(text), text: text.into(), parser, budget };
    repair.members(0..text.len(), 0);
    repair.text
}

struct Repair<'a> {
    text: String,
    /// The same text without anything that could look like a brace but is not one.
    code: String,
    parser: &'a mut Parser,
    budget: &'a Budget,
}

impl Repair<'_> {
    fn members(&mut self, region: Range<usize>, depth: usize) {
        static TYPE_HEADER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(^|[\s@])(class|interface|enum|record)\s+\w").expect("a valid pattern"));
        for member in split_by_indentation(&self.code, region) {
            let code = &self.code[member.clone()];
            let body = body_brace(code).map(|at| member.start + at + 1);
            let header = &self.code[member.start..body.unwrap_or(member.end)];
            match body {
                Some(body) if TYPE_HEADER.is_match(header) && depth < MAX_NESTING => {
                    let closer = code.trim_end().strip_suffix('}').filter(|rest| self.closes(member.start, rest));
                    self.members(
                        body..closer.map_or(member.end, |rest| member.start + rest.len()).max(body),
                        depth + 1,
                    );
                }
                _ if depth == 0 || self.parses(member.clone(), "") => {}
                Some(body) if body < member.end && self.parses(member.start..body, "}") => {
                    let end = body + self.code[body..member.end].trim_end().len().max(1);
                    blank(&mut self.text, body..end);
                    self.text.replace_range(end - 1..end, "}");
                }
                _ => blank(&mut self.text, member),
            }
        }
    }

    /// Whether a brace that follows `before` is indented like the member that starts at `start`.
    fn closes(&self, start: usize, before: &str) -> bool {
        before.rsplit_once('\n').is_none_or(|(_, last)| last.len() <= indentation(&self.code[start..]))
    }

    fn parses(&mut self, member: Range<usize>, closer: &str) -> bool {
        let member = &self.text[member];
        ["class A {", "enum A {", "@interface A {"].iter().any(|wrapper| {
            let parsed = self.parser.parse(&format!("{wrapper}{member}{closer}\n}}"), self.budget);
            parsed.is_ok_and(|syntax| syntax.first_error.is_none())
        })
    }
}

/// A member starts on each line that is indented no deeper than the first, and does not continue one.
fn split_by_indentation(code: &str, region: Range<usize>) -> Vec<Range<usize>> {
    let (mut members, mut level, mut is_complete) = (Vec::<Range<usize>>::new(), None, true);
    for line in lines(code, region) {
        let text = &code[line.clone()];
        let content = text.trim();
        if content.is_empty() {
            continue;
        }
        let starts_member =
            indentation(text) <= *level.get_or_insert(indentation(text)) && !content.starts_with(['{', '}', ')']);
        match members.last_mut() {
            Some(member) if !(starts_member && is_complete) => member.end = line.start + text.trim_end().len(),
            _ => members.push(line.start..line.start + text.trim_end().len()),
        }
        is_complete = !(starts_member && content.starts_with('@') && !content.ends_with([';', '}']));
    }
    members
}

/// The first brace outside parentheses: one inside belongs to an annotation.
fn body_brace(code: &str) -> Option<usize> {
    let mut depth = 0;
    code.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b'{' && depth <= 0
    })
}

fn without_comments_and_literals(text: &str) -> String {
    static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?s)//[^\n]*|/\*.*?(\*/|\z)|""".*?("""|\z)|"(\\[^\n]|[^"\\\n])*"?|'(\\[^\n]|[^'\\\n])*'?"#;
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut code = String::from(text);
    SKIPPED.find_iter(text).for_each(|found| blank(&mut code, found.range()));
    code
}

fn lines(text: &str, region: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    text[region.clone()].split_inclusive('\n').scan(region.start, |start, line| {
        *start += line.len();
        Some(*start - line.len()..*start)
    })
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn blank(text: &mut String, range: Range<usize>) {
    let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    let spaces: String = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}
