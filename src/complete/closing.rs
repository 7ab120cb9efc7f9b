//! Finishes a member that was cut off just after an expression, so that it parses.

use crate::java::layout::Layout;
use crate::java::lexer::{Token, tokens};

/// An open bracket, or the member itself.
#[derive(Default)]
struct Level<'t> {
    opener: &'t str,
    /// The token before the bracket. For a block after parentheses, the token before those.
    owner: &'t str,
    /// Braces that hold an array's elements, or that end inside an expression.
    is_array: bool,
    is_value: bool,
    is_class: bool,
    /// Of the current statement.
    first: &'t str,
    open_questions: usize,
    has_new: bool,
    has_colon: bool,
    has_arrow: bool,
    declares_class: bool,
    /// Of a switch: whether its cases so far are written with arrows.
    has_rules: bool,
    semicolons: usize,
}

/// What must follow the text to close all that it leaves open. `rest` is what was cut off. Only the later members of
/// the classes that are open are taken from it.
pub fn closers(member: &str, rest: &str) -> String {
    let levels = open_levels(member);
    let mut later_members = later_members(&levels, rest).into_iter();
    let mut out = String::new();
    let mut is_in_statement = true;
    for level in levels.iter().rev() {
        if is_in_statement {
            out += &":null".repeat(level.open_questions);
            if level.first == "case" && !level.has_colon && !level.has_arrow {
                out += if level.has_rules { "->{}" } else { ":" };
                is_in_statement = !level.has_rules;
            }
        }
        let semicolon = if is_in_statement && !level.is_array { ";" } else { "" };
        let later = if level.opener == "{" { later_members.next().unwrap_or_default() } else { String::new() };
        out.extend(match (level.opener, level.owner) {
            ("(", "for") if !level.has_colon => [&";;"[level.semicolons.min(2)..], "", ");"],
            ("(", "if" | "while" | "for") => [")", "", ";"],
            ("(", "switch" | "synchronized" | "try" | "catch") => [")", "", "{}"],
            ("(", _) => [")", "", ""],
            ("[", _) => ["]", "", ""],
            ("{", "try") => [semicolon, "", "}finally{}"],
            ("{", "do") => [semicolon, "", "}while(true);"],
            ("{", _) => [semicolon, &later, "}"],
            _ => [semicolon, "", ""],
        });
        is_in_statement =
            if level.opener == "{" { level.is_value } else { !is_control(level.owner) || level.owner == "switch" };
    }
    out
}

/// For each open brace, the innermost first: if it is a class's, its later members without their bodies.
fn later_members(levels: &[Level], rest: &str) -> Vec<String> {
    let braces: Vec<&Level> = levels.iter().rev().filter(|level| level.opener == "{").collect();
    if !braces.iter().any(|level| level.is_class) {
        return Vec::new();
    }
    let mut ends = Vec::new();
    let mut depth = 0;
    for token in tokens(rest) {
        match token.text {
            "{" => depth += 1,
            "}" if depth > 0 => depth -= 1,
            "}" => ends.push(token.start),
            _ => {}
        }
    }
    // Otherwise there is no telling which brace closes which.
    if ends.len() != braces.len() {
        return Vec::new();
    }
    let mut found = vec![String::new()];
    for (level, ends) in braces[1..].iter().zip(ends.windows(2)) {
        let members = if level.is_class { &rest[ends[0] + 1..ends[1]] } else { "" };
        found.push(Layout::of(members).skeleton);
    }
    found
}

fn open_levels(member: &str) -> Vec<Level<'_>> {
    let mut levels = vec![Level::default()];
    let mut previous = "";
    let mut last_owner = "";
    for Token { text, .. } in tokens(member) {
        let depth = levels.len();
        let level = &mut levels[depth - 1];
        if level.first.is_empty() {
            level.first = text;
        }
        match text {
            "(" | "[" | "{" => {
                let owner = if previous == ")" && text == "{" { last_owner } else { previous };
                let is_array = text == "{" && (matches!(previous, "]" | "=" | "(") || level.is_array);
                let is_rule = matches!(level.first, "case" | "default") && level.owner == "switch";
                let is_value = is_array || previous == "->" && !is_rule || level.has_new && !is_control(owner);
                let is_value = is_value || owner == "switch" && level.first != "switch";
                let is_class =
                    text == "{" && (level.declares_class || level.has_new && previous == ")" && !is_control(owner));
                levels.push(Level { opener: text, owner, is_array, is_value, is_class, ..Level::default() });
            }
            ")" | "]" | "}" if depth > 1 => {
                let closed = levels.pop().unwrap_or_default();
                last_owner = closed.owner;
                if text == "}" && !closed.is_value {
                    levels[depth - 2].end_statement();
                }
            }
            ";" => {
                level.end_statement();
                level.semicolons += 1;
            }
            // A wildcard follows `<` or a comma.
            "?" if !matches!(previous, "<" | ",") => level.open_questions += 1,
            ":" if level.open_questions > 0 => level.open_questions -= 1,
            ":" => level.has_colon = true,
            "->" => {
                level.has_arrow = true;
                level.has_rules |= level.first == "case" && !level.has_colon;
            }
            "case" => {
                level.first = text;
                level.has_colon = false;
            }
            "class" | "enum" | "interface" if previous != "." => level.declares_class = true,
            "new" => level.has_new = true,
            _ => {}
        }
        previous = text;
    }
    levels
}

impl Level<'_> {
    fn end_statement(&mut self) {
        self.first = "";
        self.open_questions = 0;
        self.has_new = false;
        self.has_arrow = false;
        self.declares_class = false;
    }
}

fn is_control(word: &str) -> bool {
    matches!(word, "if" | "while" | "for" | "switch" | "synchronized" | "try" | "catch" | "else" | "do" | "finally")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_unfinished_member_parses_once_closed() {
        let starts = [
            "",
            "if (a && b(c, ",
            "for (int i = ",
            "for (int i = 0; i < ",
            "for (var a : ",
            "List<?> a = b ? ",
            "try (var a = ",
            "try { do { ",
            "try { } catch (E e) { return ",
            "do { } while (",
            "switch (a) { case 1 -> { ",
            "switch (a) { case 1: b = c[",
            "switch (a) { case 1: b(); case ",
            "switch (a) { case 1 -> b(); case ",
            "return switch (a) { default -> ",
            "int[][] a = { { ",
            "a(b -> { if (c) { ",
            "Runnable a = new B(c) { void d() { synchronized (",
        ];
        let mut extractor = crate::java::Extractor::new(encoding_rs::UTF_8, Default::default());
        for member in starts.map(|start| format!("void m() {{ {start}p()")).into_iter().chain(["int a = b(p()".into()])
        {
            let text = format!("class A {{ {member}{} }}", super::closers(&member, ""));
            assert_eq!(
                extractor.extract_text(&Default::default(), &Default::default(), &text, |file| file.problem),
                None,
                "{text}"
            );
        }
    }
}
