//! Where a file's members and their bodies are, found without parsing, even if its braces do not balance.

use std::ops::Range;

use super::lexer::{Class, token_at};

#[derive(Default)]
pub struct Layout {
    pub members: Vec<Member>,
    /// The text of each class's header, with its `{`, and the class around it.
    pub classes: Vec<(Range<usize>, Option<usize>)>,
    /// The file's declarations: its text without comments, and with every body empty.
    pub skeleton: String,
}

/// A method, a field or an initialiser, with whatever is inside it.
pub struct Member {
    pub text: Range<usize>,
    /// What is between the braces that end it.
    pub body: Option<Range<usize>>,
    pub class: Option<usize>,
    /// Its place in the skeleton.
    pub stub: Range<usize>,
    pub is_static: bool,
}

impl Layout {
    pub fn of(text: &str) -> Self {
        let (layout, is_balanced) = Self::read(text, false);
        if is_balanced { layout } else { Self::read(text, true).0 }
    }

    fn read(text: &str, trusts_indentation: bool) -> (Self, bool) {
        let (mut layout, mut at, mut is_balanced) = (Self::default(), 0, true);
        let (mut class, mut open, mut previous) = (None, None::<Open>, "");
        while let Some(token) = token_at(text, at) {
            let is_apart = std::mem::replace(&mut at, token.end()) < token.start;
            if is_apart || token.class == Class::Comment {
                layout.skeleton.push(' ');
            }
            if token.class == Class::Comment {
                continue;
            }
            let member =
                open.get_or_insert(Open { start: token.start, stub: layout.skeleton.len(), ..Open::default() });
            layout.skeleton += token.text;
            let (mut body, mut end) = (None, token.end());
            match (std::mem::replace(&mut previous, token.text), token.text) {
                (_, "{") if member.declares_class && member.parentheses == 0 => {
                    layout.classes.push((member.start..at, class));
                    (class, open) = (Some(layout.classes.len() - 1), None);
                    continue;
                }
                (_, "{") => {
                    let margin = trusts_indentation.then(|| indentation(text, member.start));
                    let inside = at..body_end(text, at, margin);
                    is_balanced &= inside.end < text.len();
                    at = inside.end + usize::from(text[inside.end..].starts_with('}'));
                    layout.skeleton.push('}');
                    if member.parentheses > 0 || member.is_field {
                        continue;
                    }
                    (body, end) = (Some(inside), at);
                }
                (_, "}") => {
                    // What was open, such as an enum's last constant, ends before the class does.
                    layout.skeleton.pop();
                    if member.start < token.start {
                        layout.end(member, token.start, None, class);
                    }
                    is_balanced &= class.is_some();
                    layout.skeleton.extend(class.map(|_| '}'));
                    (class, open) = (class.and_then(|class| layout.classes[class].1), None);
                    continue;
                }
                (_, ";") => {}
                (before, word) => {
                    member.note(before, word, || token_at(text, at).is_some_and(|next| next.is_name()));
                    continue;
                }
            }
            layout.end(member, end, body, class);
            open = None;
        }
        open.inspect(|member| layout.end(member, text.len(), None, class));
        layout.skeleton.extend(layout.around(class).map(|_| '}').collect::<Vec<_>>());
        (layout, is_balanced && class.is_none())
    }

    fn end(&mut self, open: &Open, end: usize, body: Option<Range<usize>>, class: Option<usize>) {
        let stub = open.stub..self.skeleton.len();
        self.members.push(Member { text: open.start..end, body, class, stub, is_static: open.is_static });
    }

    /// The header of a class, then those of the classes around it.
    pub fn around(&self, class: Option<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::successors(class, |&class| self.classes[class].1).map(|class| self.classes[class].0.clone())
    }
}

/// A member that has not ended yet.
#[derive(Default)]
struct Open {
    start: usize,
    stub: usize,
    parentheses: usize,
    declares_class: bool,
    is_field: bool,
    is_static: bool,
}

impl Open {
    fn note(&mut self, before: &str, token: &str, precedes_name: impl Fn() -> bool) {
        match token {
            "(" => self.parentheses += 1,
            ")" => self.parentheses = self.parentheses.saturating_sub(1),
            "=" => self.is_field |= self.parentheses == 0,
            "static" => self.is_static = true,
            "class" | "interface" | "enum" | "record" => {
                self.declares_class |= before != "." && self.parentheses == 0 && precedes_name()
            }
            _ => {}
        }
    }
}

/// The offset of the `}` that closes a body. With a `margin`, a line that is indented no further than that
/// also does, and only such a line: the body ends there, with or without its brace.
fn body_end(text: &str, start: usize, margin: Option<usize>) -> usize {
    let (bytes, mut at, mut depth, mut is_first_line) = (text.as_bytes(), start, 1, true);
    let is_notable =
        |byte: &u8| matches!(byte, b'{' | b'}' | b'"' | b'\'' | b'/') || *byte == b'\n' && margin.is_some();
    while let Some(found) = bytes[at..].iter().position(is_notable).map(|offset| at + offset) {
        at = found + 1;
        match bytes[found] {
            b'{' => depth += 1,
            b'}' if depth == 1 && (margin.is_none() || is_first_line) => return found,
            b'}' => depth -= 1,
            b'\n' => {
                let indent = bytes[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
                if Some(indent) <= margin && bytes.get(at + indent).is_some_and(|byte| !b"\n\r/".contains(byte)) {
                    return at + indent;
                }
                is_first_line = false;
            }
            _ => at = token_at(text, found).map_or(at, |token| token.end()),
        }
    }
    text.len()
}

fn indentation(text: &str, offset: usize) -> usize {
    // Far enough for any real line, and short enough for a file that is all one.
    let near = &text.as_bytes()[offset.saturating_sub(400)..offset];
    near[memchr::memrchr(b'\n', near).map_or(0, |at| at + 1)..].iter().take_while(|byte| b" \t".contains(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(text: &str) -> Vec<&str> {
        Layout::of(text).members.iter().map(|member| &text[member.text.clone()]).collect()
    }

    #[test]
    fn bodies_are_emptied_and_classes_are_entered() {
        let text =
            "@A({1}) class B { int[] c = {1}; /* } */ enum D { E { int f; } } void g(Object record) { \"}\"; {} } }";
        assert_eq!(
            Layout::of(text).skeleton,
            "@A({}) class B { int[] c = {};  enum D { E {} } void g(Object record) {} }"
        );
        assert_eq!(members(text), ["int[] c = {1};", "E { int f; }", "void g(Object record) { \"}\"; {} }"]);
    }

    #[test]
    fn an_unbalanced_body_ends_where_its_indentation_does() {
        let text = "class A {\n  void b() {\n    if (c) {\n  }\n  void d() {\n    e(\n\n  void f() { }\n}";
        assert_eq!(members(text), ["void b() {\n    if (c) {\n  }", "void d() {\n    e(\n\n  ", "void f() { }"]);
    }
}
