//! Where a file's members and their bodies are, found without parsing, even if its braces do not balance.

use std::ops::Range;

use super::indentation::{body_end, margin_at};
use super::lexer::{Class, token_at};

#[derive(Default)]
pub struct Layout {
    pub members: Vec<Member>,
    classes: Vec<Body>,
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

/// The body of a class. That of an enum's constant, or of an anonymous class in a field, counts too.
struct Body {
    /// With its `{`.
    header: Range<usize>,
    outer: Option<usize>,
    /// For an anonymous class, the member that declares it, and whether that is static.
    declarer: Option<usize>,
    is_static_context: Option<bool>,
    /// An enum's, until its first `;`.
    is_among_constants: bool,
}

impl Layout {
    pub fn of(text: &str) -> Self {
        let (layout, is_balanced) = Self::read(text, false);
        if is_balanced { layout } else { Self::read(text, true).0 }
    }

    fn read(text: &str, trusts_indentation: bool) -> (Self, bool) {
        let mut layout = Self::default();
        let mut at = 0;
        let mut is_balanced = true;
        let mut class = None;
        let mut open = None::<Open>;
        let mut previous = "";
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
            let mut body = None;
            let mut end = token.end();
            match (std::mem::replace(&mut previous, token.text), token.text) {
                (before, "{") if member.parentheses == 0 && layout.opens_class(member, before, class) => {
                    layout.enter(member, token.start, class);
                    class = Some(layout.classes.len() - 1);
                    open = None;
                    continue;
                }
                (_, "{") => {
                    let margin = trusts_indentation.then(|| margin_at(text, member.start));
                    let inside = at..body_end(text, at, margin);
                    is_balanced &= inside.end < text.len();
                    at = inside.end + usize::from(text[inside.end..].starts_with('}'));
                    layout.skeleton.push('}');
                    if member.parentheses > 0 || member.is_field {
                        continue;
                    }
                    body = Some(inside);
                    end = at;
                }
                (_, "}") => {
                    // What was open, such as an enum's last constant, ends before the class does.
                    layout.skeleton.pop();
                    if member.start < token.start {
                        layout.end(member, token.start, None, class);
                    }
                    is_balanced &= class.is_some();
                    class = class.and_then(|class| layout.leave(class));
                    open = None;
                    continue;
                }
                (_, ";") => {
                    if let Some(class) = class {
                        layout.classes[class].is_among_constants = false;
                    }
                }
                (before, word) => {
                    member.note(before, word, || token_at(text, at).is_some_and(|next| next.is_name()));
                    continue;
                }
            }
            layout.end(member, end, body, class);
            open = None;
        }
        open.inspect(|member| layout.end(member, text.len(), None, class));
        is_balanced &= class.is_none();
        while let Some(unclosed) = class {
            class = layout.leave(unclosed);
        }
        (layout, is_balanced)
    }

    fn opens_class(&self, open: &Open, before_brace: &str, class: Option<usize>) -> bool {
        let is_constant = class.is_some_and(|class| self.classes[class].is_among_constants);
        open.declares_class || is_constant || open.is_field && open.is_creation && before_brace == ")"
    }

    /// The skeleton ends with the brace that is at `brace` in the text.
    fn enter(&mut self, open: &Open, brace: usize, outer: Option<usize>) {
        let is_static_context = (!open.declares_class).then_some(open.is_static || !open.is_field);
        // Calls can be written in an anonymous class's arguments, so its header is a member too.
        let declarer = is_static_context.map(|_| self.members.len());
        if declarer.is_some() {
            self.end(open, brace, None, outer);
        }
        let header = open.start..brace + 1;
        self.classes.push(Body { header, outer, declarer, is_static_context, is_among_constants: open.is_enum });
    }

    /// Returns the class around it.
    fn leave(&mut self, class: usize) -> Option<usize> {
        self.skeleton.push('}');
        let Body { outer, declarer, .. } = self.classes[class];
        if let Some(member) = declarer {
            self.members[member].stub.end = self.skeleton.len();
        }
        outer
    }

    fn end(&mut self, open: &Open, end: usize, body: Option<Range<usize>>, class: Option<usize>) {
        let stub = open.stub..self.skeleton.len();
        let outermost = self.bodies_around(class).filter_map(|body| body.is_static_context).last();
        let is_static = outermost.unwrap_or(open.is_static);
        self.members.push(Member { text: open.start..end, body, class, stub, is_static });
    }

    fn bodies_around(&self, class: Option<usize>) -> impl Iterator<Item = &Body> {
        std::iter::successors(class, |&class| self.classes[class].outer).map(|class| &self.classes[class])
    }

    pub fn is_in_anonymous_class(&self, member: &Member) -> bool {
        self.bodies_around(member.class).any(|body| body.is_static_context.is_some())
    }

    /// The header of a class, then those of the classes around it.
    pub fn around(&self, class: Option<usize>) -> impl Iterator<Item = Range<usize>> {
        self.bodies_around(class).map(|body| body.header.clone())
    }
}

/// A member that has not ended yet.
#[derive(Default)]
struct Open {
    start: usize,
    stub: usize,
    parentheses: usize,
    declares_class: bool,
    is_enum: bool,
    /// `new` was seen outside all parentheses, and no `switch` since.
    is_creation: bool,
    is_field: bool,
    is_static: bool,
}

impl Open {
    fn note(&mut self, before: &str, token: &str, precedes_name: impl Fn() -> bool) {
        match token {
            "(" => self.parentheses += 1,
            ")" => self.parentheses = self.parentheses.saturating_sub(1),
            "=" => self.is_field |= self.parentheses == 0,
            "new" | "switch" if self.parentheses == 0 => self.is_creation = token == "new",
            "static" => self.is_static = true,
            "class" | "interface" | "enum" | "record" => {
                self.declares_class |= before != "." && self.parentheses == 0 && precedes_name();
                self.is_enum |= token == "enum";
            }
            _ => {}
        }
    }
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
            "@A({}) class B { int[] c = {};  enum D { E { int f; } } void g(Object record) {} }"
        );
        assert_eq!(members(text), ["int[] c = {1};", "E ", "int f;", "void g(Object record) { \"}\"; {} }"]);
    }

    #[test]
    fn an_unbalanced_body_ends_where_its_indentation_does() {
        let text = "class A {\n  void b() {\n    if (c) {\n  }\n  void d() {\n    e(\n\n  void f() { }\n}";
        assert_eq!(members(text), ["void b() {\n    if (c) {\n  }", "void d() {\n    e(\n\n  ", "void f() { }"]);
    }
}
