//! What one text declares, and where.

use std::ops::Range;

use crate::facts::code::{Position, Written};
use crate::facts::outline::Nesting;
use crate::facts::{FilePath, Text};
use crate::java::syntax::{Kind, Node};
use crate::java::{Extracted, MethodKind};
use crate::resolve::simple_name;
use crate::tables::read::{Declaration, Method, Symbol, methods};

#[derive(Clone)]
pub struct Outlined {
    pub symbol: Symbol,
    /// Offsets in the text. An anonymous class has no name, and this is then its `new`.
    pub name: Range<usize>,
    pub whole: Range<usize>,
    pub doc: Option<String>,
    /// It is inside a method.
    pub is_local: bool,
}

/// Turns positions into offsets, which is quickest in rising order.
pub(super) struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
    last: (Position, usize),
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        Self { text, starts, last: Default::default() }
    }

    pub fn word(&mut self, position: Position) -> Range<usize> {
        let (known, mut start) = self.last;
        let mut column = known.col;
        if known.line != position.line || known.col > position.col {
            start = self.starts.get(position.line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len());
            column = 1;
        }
        let passed = self.text[start..].chars().take(position.col.saturating_sub(column) as usize);
        start += passed.map(char::len_utf8).sum::<usize>();
        self.last = (position, start);
        word_from(self.text, start)
    }
}

pub(super) fn word_from(text: &str, start: usize) -> Range<usize> {
    let start = text.floor_char_boundary(start);
    start..start + text[start..].bytes().take_while(|&byte| crate::java::lexer::is_word_byte(byte)).count()
}

/// In the order of the text.
pub(super) fn declarations(file: &FilePath, text: &str, extracted: &Extracted) -> Vec<Outlined> {
    let extents = extents(extracted, text.len());
    let mut lines = Lines::new(text);
    let mut found = Vec::new();
    let mut add = |symbol, position, doc: &Option<String>, is_local| {
        let name = lines.word(position);
        let earlier = &extents[..extents.partition_point(|extent| extent.start <= name.start)];
        let whole = earlier.iter().rfind(|extent| extent.end >= name.end).unwrap_or(&name).clone();
        found.push(Outlined { symbol, name, whole, doc: doc.clone(), is_local });
    };
    for (decl, code) in extracted.outline.types.iter().zip(&extracted.code.types) {
        let declare = |name: &str, kind: &str, written: &Written| Declaration {
            repo: Some(file.repo.clone()),
            path: Some(file.path.clone()),
            start_line: Some(written.start_line as i32),
            ..Declaration::outside(&decl.binary_name, name, kind)
        };
        let ty = declare(simple_name(&decl.binary_name), decl.kind.name(), &code.written);
        add(Symbol::Type(ty), code.written.name, &code.written.doc, decl.nesting == Nesting::Local);
        for field in &code.fields {
            let declared = declare(&decl.fields[field.index as usize].name, field.kind.name(), &field.written);
            add(Symbol::Field(declared), field.written.name, &field.written.doc, false);
        }
    }
    for method in extracted.methods.iter().filter(|method| method.kind != MethodKind::Initializer) {
        let declared = Method {
            method_id: Some(method.id),
            type_name: method.type_name.clone(),
            name: method.name.clone(),
            signature: method.signature.clone(),
            kind: method.kind.name().into(),
            repo: Some(file.repo.clone()),
            path: Some(file.path.clone()),
            start_line: Some(method.start_line as i32),
        };
        add(Symbol::Method(declared), method.name_position, &method.doc, false);
    }
    found.sort_by_key(|it| it.name.start);
    found
}

/// Of the syntax that declares something, in the order in which it starts.
fn extents(extracted: &Extracted, length: usize) -> Vec<Range<usize>> {
    let written = |node: Node| {
        let [start, end] = [node.range().start, node.range().end].map(|at| extracted.escapes.written_offset(at));
        start.min(length)..end.min(length)
    };
    let mut extents = Vec::new();
    for node in extracted.syntax.into_iter().flat_map(Node::descendants) {
        let kind = node.kind();
        let is_member = matches!(
            kind,
            Kind::Field | Kind::EnumConstant | Kind::Method | Kind::Constructor | Kind::CompactConstructor
        );
        if is_member || kind.is_type_declaration() || kind == Kind::New && node.child(Kind::TypeBody).is_some() {
            extents.push(written(node));
        }
        if kind == Kind::Record {
            extents.extend(node.child(Kind::Parameters).into_iter().flat_map(Node::children).map(written));
        }
    }
    extents.sort_by_key(|extent| extent.start);
    extents
}

pub(super) fn find<'o>(all: &'o [Outlined], wanted: &Symbol) -> Option<&'o Outlined> {
    closest(all, |it| &it.symbol, wanted)
}

/// A library's method has no id, and its parameters are erased, so it is the namesake whose parameters are most alike.
pub(super) fn closest<'t, T>(all: &'t [T], symbol_of: impl Fn(&T) -> &Symbol, wanted: &Symbol) -> Option<&'t T> {
    let mut namesakes = all.iter().filter(|it| {
        let symbol = symbol_of(it);
        let is_same_kind = std::mem::discriminant(symbol) == std::mem::discriminant(wanted);
        is_same_kind && symbol.type_name() == wanted.type_name() && symbol.name() == wanted.name()
    });
    let Symbol::Method(wanted) = wanted else { return namesakes.next() };
    namesakes.min_by_key(|it| match symbol_of(it) {
        Symbol::Method(method) if method.method_id == wanted.method_id => 0,
        Symbol::Method(method) => 1 + difference(&method.signature, &wanted.signature),
        _ => usize::MAX,
    })
}

fn difference(written: &Text, erased: &Text) -> usize {
    let [written, erased] =
        [written, erased].map(|it| methods::parameter_names(it.split_once('(').unwrap_or_default().1));
    let mut difference = 1000 * written.len().abs_diff(erased.len());
    for (written, erased) in written.iter().zip(&erased).filter(|(written, erased)| written != erased) {
        let may_be_variable = !written.contains(char::is_lowercase);
        difference += if may_be_variable && written.ends_with("[]") == erased.ends_with("[]") { 1 } else { 10 };
    }
    difference
}
