//! Keeps a syntax error from spreading beyond the member that holds it.
//!
//! After a lost brace or a merge conflict, tree-sitter may read the rest of the file as part of the
//! broken method. Indentation still shows where each member starts, so each is parsed alone and the
//! broken ones are blanked. Blanking keeps every offset.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::indentation::{indentation, lines, members};
use super::syntax::{Budget, Parser};

/// Classes nested deeper than this are not taken apart.
const MAX_NESTING: usize = 8;

/// Blanks the markers of each merge conflict, and every side of it but the first.
pub fn keep_our_side(text: &str) -> Option<String> {
    if !text.contains("\n<<<<<<< ") && !text.starts_with("<<<<<<< ") {
        return None;
    }
    let mut kept = String::from(text);
    let mut in_conflict = false;
    let mut in_theirs = false;
    for line in lines(text, 0..text.len()) {
        let starts = |marker| text[line.clone()].starts_with(marker);
        let opens = starts("<<<<<<< ");
        let closes = in_conflict && starts(">>>>>>> ");
        in_conflict |= opens;
        in_theirs |= in_conflict && (starts("=======") || starts("|||||||"));
        if opens || closes || in_theirs {
            blank(&mut kept, line);
        }
        if closes {
            in_conflict = false;
            in_theirs = false;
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
        for member in members(&self.code, region) {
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
    for found in SKIPPED.find_iter(text) {
        blank(&mut code, found.range());
    }
    code
}

fn blank(text: &mut String, range: Range<usize>) {
    let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    let spaces: String = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}
