//! Finishes a member that was cut off just after an expression, so that it parses.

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
    /// Of the current statement.
    first: &'t str,
    open_questions: usize,
    has_new: bool,
    has_colon: bool,
    semicolons: usize,
}

/// What must follow the text to close all that it leaves open.
pub fn closers(member: &str) -> String {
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
                levels.push(Level { opener: text, owner, is_array, is_value, ..Level::default() });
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
            "new" => level.has_new = true,
            _ => {}
        }
        previous = text;
    }

    let mut out = String::new();
    let mut is_in_statement = true;
    for level in levels.iter().rev() {
        if is_in_statement {
            out += &":null".repeat(level.open_questions);
        }
        let semicolon = if is_in_statement && !level.is_array { ";" } else { "" };
        out.extend(match (level.opener, level.owner) {
            ("(", "for") if !level.has_colon => [&";;"[level.semicolons.min(2)..], ");"],
            ("(", "if" | "while" | "for") => [")", ";"],
            ("(", "switch" | "synchronized" | "try" | "catch") => [")", "{}"],
            ("(", _) => [")", ""],
            ("[", _) => ["]", ""],
            ("{", "try") => [semicolon, "}finally{}"],
            ("{", "do") => [semicolon, "}while(true);"],
            ("{", _) => [semicolon, "}"],
            _ => [semicolon, ""],
        });
        is_in_statement =
            if level.opener == "{" { level.is_value } else { !is_control(level.owner) || level.owner == "switch" };
    }
    out
}

impl Level<'_> {
    fn end_statement(&mut self) {
        self.first = "";
        self.open_questions = 0;
        self.has_new = false;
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
            "return switch (a) { default -> ",
            "int[][] a = { { ",
            "a(b -> { if (c) { ",
            "Runnable a = new B(c) { void d() { synchronized (",
        ];
        let mut extractor = crate::java::Extractor::new(encoding_rs::UTF_8, Default::default());
        for member in starts.map(|start| format!("void m() {{ {start}p()")).into_iter().chain(["int a = b(p()".into()])
        {
            let text = format!("class A {{ {member}{} }}", super::closers(&member));
            assert_eq!(
                extractor.extract_text(&Default::default(), &Default::default(), &text, |file| file.problem),
                None,
                "{text}"
            );
        }
    }
}
