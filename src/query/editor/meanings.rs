//! What each name of a buffer stands for, as the buffer now stands.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::outline::{self, Lines, Outlined, word_from};
use super::workspace::Workspace;
use crate::error::{Error, Result, contain_panic};
use crate::facts::code::{Site, SiteKind};
use crate::facts::outline::ImportKind;
use crate::facts::{Code, FilePath, MethodId, Text};
use crate::java::Extracted;
use crate::java::syntax::{Kind, Node};
use crate::resolve::{self, Resolved, Target, Unit, Variables, simple_name};
use crate::tables::read::{Declaration, Method, Symbol};

pub struct Meanings {
    /// In order. Where a name has two meanings, as that of a class after `new` does, the more exact one comes first.
    pub occurrences: Vec<Occurrence>,
    pub declarations: Vec<Outlined>,
    /// The names of the calls that have no target.
    pub unresolved_calls: Vec<Range<usize>>,
    /// The types of its variables, by the offsets of their declarations.
    pub variable_types: FxHashMap<usize, String>,
}

pub struct Occurrence {
    pub range: Range<usize>,
    pub meaning: Meaning,
    pub is_declaration: bool,
    /// For a call.
    pub caller: Option<MethodId>,
}

#[derive(Clone)]
pub enum Meaning {
    /// A variable or a type parameter, by the offset of its declaration.
    Local(usize),
    /// Only one that is declared right here has its place.
    Symbol(Symbol),
    /// A generated method of this type, which stands for the field of this name.
    Accessor(Text, Text),
}

impl Meanings {
    /// That which the offset is in, or just after.
    pub fn at(&self, offset: usize) -> Option<&Occurrence> {
        self.all_at(offset).first()
    }

    pub fn all_at(&self, offset: usize) -> &[Occurrence] {
        let rest = &self.occurrences[self.occurrences.partition_point(|it| it.range.end < offset)..];
        &rest[..rest.partition_point(|it| it.range.start <= offset)]
    }
}

impl Workspace {
    /// Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub(super) fn read_meanings(&self, file: &FilePath, text: &str) -> Result<Meanings> {
        self.check_size(file, text)?;
        let read = |mut extracted: Extracted| {
            let declarations = outline::declarations(file, text, &extracted);
            let unit = Arc::new(Unit::new(file.clone(), std::mem::take(&mut extracted.outline)));
            let (resolved, variables) =
                self.with_world(&unit, |world| resolve::resolve_buffer(world, &unit, &extracted.code))?;
            let mut reader = Reader { text, lines: Lines::new(text), extracted: &extracted, found: Vec::new() };
            reader.add_declarations(&declarations);
            let unresolved_calls = reader.add_calls(&resolved);
            reader.add_names(&resolved, &variables);
            reader.add_methods_by_name(&resolved);
            reader.add_type_parameters();
            let mut occurrences = reader.found;
            occurrences.sort_by_key(|it| it.range.start);
            let by_offset = |(offset, ty): (u32, String)| (extracted.escapes.written_offset(offset as usize), ty);
            let variable_types = variables.types.into_iter().map(by_offset).collect();
            Ok(Meanings { occurrences, declarations, unresolved_calls, variable_types })
        };
        let dialect = self.dialects().of(file);
        contain_panic(|| self.extractor().extract_text(file, dialect, text, read)).map_err(Error::new)?
    }
}

struct Reader<'r> {
    text: &'r str,
    lines: Lines<'r>,
    extracted: &'r Extracted<'r>,
    found: Vec<Occurrence>,
}

impl<'r> Reader<'r> {
    fn add(&mut self, range: Range<usize>, meaning: Meaning, is_declaration: bool) {
        self.found.push(Occurrence { range, meaning, is_declaration, caller: None });
    }

    /// `offset` is one in the syntax.
    fn word(&self, offset: usize) -> Range<usize> {
        word_from(self.text, self.extracted.escapes.written_offset(offset))
    }

    fn add_declarations(&mut self, declarations: &[Outlined]) {
        for declared in declarations {
            // An anonymous class stands where another name does.
            if self.text[declared.name.clone()] == *declared.symbol.name() {
                self.add(declared.name.clone(), Meaning::Symbol(declared.symbol.clone()), true);
            }
        }
    }

    /// Returns the names of those that are unresolved.
    fn add_calls(&mut self, resolved: &Resolved) -> Vec<Range<usize>> {
        let mut unresolved = Vec::new();
        for (site, call) in self.extracted.code.sites.iter().zip(&resolved.calls) {
            let range = self.lines.word(site.position);
            match call.target.as_ref().map(|target| called(site, target)) {
                Ok(Some(meaning)) => {
                    self.found.push(Occurrence { range, meaning, is_declaration: false, caller: site.caller });
                }
                Err(_) if site.kind == SiteKind::Call => unresolved.push(range),
                _ => {}
            }
        }
        unresolved
    }

    fn add_names(&mut self, resolved: &Resolved, variables: &Variables) {
        for &offset in variables.types.keys() {
            let range = self.word(offset as usize);
            self.add(range.clone(), Meaning::Local(range.start), true);
        }
        for ((name, used), index) in self.extracted.code.names.iter().zip(&resolved.uses).zip(0..) {
            let meaning = match (variables.uses.get(&index), used) {
                (Some(&offset), _) => Meaning::Local(self.word(offset as usize).start),
                (None, Some(resolve::Use { target_type: Some(owner), is_field: true, .. })) => {
                    Meaning::Symbol(Symbol::Field(Declaration::outside(owner, &name.text, "field")))
                }
                (None, Some(resolve::Use { target_type: Some(ty), .. })) => Meaning::Symbol(type_symbol(ty)),
                _ => continue,
            };
            let range = self.lines.word(name.position);
            self.add(range, meaning, false);
        }
    }

    /// A static import and an annotation's argument name a method without calling it.
    fn add_methods_by_name(&mut self, resolved: &Resolved) {
        let Code { names, mentions, .. } = &self.extracted.code;
        let type_at = |name: u32| resolved.uses[name as usize].as_ref()?.target_type.clone();
        let method = |owner, name: &str| {
            Meaning::Symbol(Symbol::Method(Method::outside(owner, name.into(), &[], "method".into())))
        };
        for (_, dotted) in
            mentions.imports.iter().filter(|(kind, dotted)| *kind == ImportKind::Static && dotted.len() > 1)
        {
            let name = &names[dotted.end as usize - 1];
            if let (Some(owner), None) = (type_at(dotted.end - 2), type_at(dotted.end - 1)) {
                let range = self.lines.word(name.position);
                self.add(range, method(owner, &name.text), false);
            }
        }
        let types_by_end: FxHashMap<usize, Text> = self.found.iter().filter_map(type_and_end).collect();
        for annotation in self.nodes().filter(|node| node.kind() == Kind::Annotation) {
            let name_end = annotation.children().next().map(|name| self.word(name.range().end).start);
            let Some(owner) = name_end.and_then(|end| types_by_end.get(&end)) else { continue };
            let arguments = annotation.child(Kind::AnnotationArguments).into_iter().flat_map(Node::children);
            for key in arguments.filter(|it| it.kind() == Kind::AnnotationPair).filter_map(|it| it.children().next()) {
                self.add(self.word(key.range().start), method(owner.clone(), key.text()), false);
            }
        }
    }

    fn add_type_parameters(&mut self) {
        // Each with the end of its scope, and the innermost last.
        let mut in_scope: Vec<(Node, usize)> = Vec::new();
        for node in self.nodes() {
            while in_scope.pop_if(|(_, end)| *end <= node.range().start).is_some() {}
            let parameters = node.child(Kind::TypeParameters).into_iter().flat_map(Node::children);
            in_scope.extend(parameters.filter_map(|it| Some((it.child(Kind::TypeIdentifier)?, node.range().end))));
            if node.kind() == Kind::TypeIdentifier
                && let Some((declared, _)) = in_scope.iter().rfind(|(declared, _)| declared.text() == node.text())
            {
                let meaning = Meaning::Local(self.word(declared.range().start).start);
                self.add(self.word(node.range().start), meaning, declared.range() == node.range());
            }
        }
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'r>> + use<'r> {
        self.extracted.syntax.into_iter().flat_map(Node::descendants)
    }
}

fn type_and_end(occurrence: &Occurrence) -> Option<(usize, Text)> {
    let Meaning::Symbol(Symbol::Type(ty)) = &occurrence.meaning else { return None };
    Some((occurrence.range.end, ty.type_name.clone()))
}

pub(super) fn type_symbol(binary_name: &str) -> Symbol {
    Symbol::Type(Declaration::outside(binary_name, simple_name(binary_name), "type"))
}

fn called(site: &Site, target: &Target) -> Option<Meaning> {
    let Target { type_name, parameters, id, field, file } = target;
    if let Some(field) = field {
        return Some(Meaning::Accessor(type_name.clone(), field.clone()));
    }
    let is_constructor = !matches!(site.kind, SiteKind::Call | SiteKind::Reference) || site.callee == "new";
    // The class itself is what is named where its constructor is not written, or an interface is implemented.
    let is_unwritten = file.is_some() && id.is_none();
    if site.kind == SiteKind::New && (is_unwritten || site.callee != simple_name(type_name)) {
        return None;
    }
    let (name, kind) = if is_constructor { (simple_name(type_name), "constructor") } else { (&*site.callee, "method") };
    let method = Method::outside(type_name.clone(), name.into(), parameters, kind.into());
    Some(Meaning::Symbol(Symbol::Method(Method { method_id: *id, ..method })))
}
