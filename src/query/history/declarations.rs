//! The types, fields and methods of one file that differ between two versions.
//!
//! A local or anonymous class counts as part of the member that holds it.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::outline::ImportKind;
use crate::facts::{Key, MethodId, Text, fingerprint, last_segment, qualify};
use crate::java::Extracted;
use crate::java::syntax::{Kind, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DeclarationKind {
    Type,
    Field,
    EnumConstant,
    Method,
    Constructor,
    Block,
}

#[derive(Debug, Clone)]
pub struct Declaration {
    pub kind: DeclarationKind,
    /// The binary name of the type, or of the type that has the member.
    pub type_name: Text,
    pub name: Text,
    /// A field has one if its initialiser calls something.
    pub method_id: Option<MethodId>,
    pub is_static: bool,
    pub is_private: bool,
    pub is_in_interface: bool,
    /// In a change, whether it is on either side.
    pub is_annotated: bool,
    /// Of a type or a field.
    pub start_line: u32,
    /// Of its tokens but its name. A type's members are not included, nor the other fields of one declaration.
    pub nameless_hash: u64,
    /// Of all its tokens and of the imports that they use. A type's members are not included.
    hash: u64,
    /// The same without a body or an initial value.
    header_hash: u64,
    identifiers: FxHashSet<Key>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Difference {
    Added,
    Removed,
    /// Only in its body or its initial value.
    Body,
    Header,
}

#[derive(Debug, Clone)]
pub struct DeclarationChange {
    pub path: Text,
    pub difference: Difference,
    /// As it last was.
    pub declaration: Declaration,
    /// The old one, if both versions have it.
    pub before: Option<Declaration>,
}

/// In the order of the source.
pub fn of_file(file: &Extracted) -> Vec<Declaration> {
    let mut reader = Reader::default();
    for import in &file.outline.imports {
        if matches!(import.kind, ImportKind::Single | ImportKind::Static) {
            reader.single_imports.entry(last_segment(&import.path)).or_default().insert(&import.path);
        } else {
            reader.wide_imports.insert(&import.path);
        }
    }
    for method in &file.methods {
        reader.method_ids.insert(method.syntax.range().start, method.id);
    }
    for (ty, code) in file.outline.types.iter().zip(&file.code.types) {
        reader.lines.insert((&ty.binary_name, None), code.written.start_line);
        for field in &code.fields {
            let name = ty.fields[field.index as usize].name.as_str();
            reader.lines.insert((&ty.binary_name, Some(name)), field.written.start_line);
        }
    }
    for node in file.syntax.into_iter().flat_map(Node::children) {
        if node.kind().is_type_declaration() {
            reader.add_type(node, &qualify(&file.outline.package, name_of(node)));
        }
    }
    reader.declarations
}

#[derive(Default)]
struct Reader<'f> {
    single_imports: FxHashMap<&'f str, BTreeSet<&'f str>>,
    /// Any name of the file may depend on these.
    wide_imports: BTreeSet<&'f str>,
    /// By offset.
    method_ids: FxHashMap<usize, MethodId>,
    /// By type, and for a field its name.
    lines: FxHashMap<(&'f str, Option<&'f str>), u32>,
    declarations: Vec<Declaration>,
}

impl Reader<'_> {
    fn add_type(&mut self, node: Node, type_name: &Text) {
        let header = node.all_children().filter(|part| part.kind() != Kind::TypeBody).flat_map(tokens);
        let hash = fingerprint(&(self.hash(header), &self.wide_imports));
        let declaration = self.describe(DeclarationKind::Type, node, node, type_name);
        self.declarations.push(Declaration {
            hash,
            header_hash: hash,
            identifiers: FxHashSet::default(),
            ..declaration
        });
        if let Some(body) = node.child(Kind::TypeBody) {
            self.add_members(body, node, type_name);
        }
    }

    fn add_members(&mut self, body: Node, owner: Node, type_name: &Text) {
        for member in body.children() {
            let kind = match member.kind() {
                Kind::Field => DeclarationKind::Field,
                Kind::EnumConstant => DeclarationKind::EnumConstant,
                Kind::Method => DeclarationKind::Method,
                Kind::Constructor | Kind::CompactConstructor => DeclarationKind::Constructor,
                Kind::Block | Kind::StaticInitializer => DeclarationKind::Block,
                Kind::TypeBody => {
                    self.add_members(member, owner, type_name);
                    continue;
                }
                kind if kind.is_type_declaration() => {
                    self.add_type(member, &format!("{type_name}${}", name_of(member)).into());
                    continue;
                }
                _ => continue,
            };
            let declaration = self.describe(kind, member, owner, type_name);
            if kind != DeclarationKind::Field {
                self.declarations.push(declaration);
                continue;
            }
            for declarator in member.children_of(Kind::Declarator) {
                let method_id = declaration.method_id.or(self.method_ids.get(&declarator.range().start).copied());
                self.declarations.push(Declaration {
                    name: name_of(declarator).into(),
                    method_id,
                    start_line: self.line_of(type_name, Some(name_of(declarator))),
                    nameless_hash: fingerprint(&(nameless_hash(member), nameless_hash(declarator))),
                    ..declaration.clone()
                });
            }
        }
    }

    fn describe(&self, kind: DeclarationKind, node: Node, owner: Node, type_name: &Text) -> Declaration {
        let modifiers = || node.child(Kind::Modifiers).into_iter().flat_map(Node::all_children);
        let has = |word: &str| modifiers().any(|modifier| modifier.text() == word);
        let is_in_interface = matches!(owner.kind(), Kind::Interface | Kind::AnnotationType);
        let is_implicitly_static = node.kind() == Kind::StaticInitializer
            || kind == DeclarationKind::EnumConstant
            || kind == DeclarationKind::Field && is_in_interface;
        let is_code =
            |part: &Node| matches!(part.kind(), Kind::Block | Kind::Declarator | Kind::Arguments | Kind::TypeBody);
        let own_tokens = || node.all_children().filter(|_| kind != DeclarationKind::Type).flat_map(tokens);
        Declaration {
            kind,
            type_name: type_name.clone(),
            name: name_of(node).into(),
            method_id: self.method_ids.get(&node.range().start).copied(),
            is_static: is_implicitly_static || has("static"),
            is_private: has("private"),
            is_in_interface,
            is_annotated: modifiers().any(|modifier| modifier.kind() == Kind::Annotation && !is_for_compiler(modifier)),
            start_line: self.line_of(type_name, (kind != DeclarationKind::Type).then(|| name_of(node))),
            nameless_hash: nameless_hash(node),
            hash: self.hash(own_tokens()),
            header_hash: self.hash(node.all_children().filter(|part| !is_code(part)).flat_map(tokens)),
            identifiers: own_tokens()
                .filter(|it| it.kind() == Kind::Identifier)
                .map(|it| Key::nickname(it.text()))
                .collect(),
        }
    }

    fn line_of(&self, type_name: &str, field: Option<&str>) -> u32 {
        self.lines.get(&(type_name, field)).copied().unwrap_or_default()
    }

    fn hash<'t>(&self, tokens: impl Iterator<Item = Node<'t>>) -> u64 {
        let with_imports = tokens.map(|token| (token.text(), self.single_imports.get(token.text())));
        fingerprint(&with_imports.collect_vec())
    }
}

fn nameless_hash(node: Node) -> u64 {
    let name = node.child(Kind::Identifier).map(Node::range);
    let is_apart =
        |part: &Node| matches!(part.kind(), Kind::TypeBody | Kind::Block | Kind::Declarator) || part.text() == ",";
    let own = node.all_children().filter(|part| !is_apart(part) && Some(part.range()) != name);
    fingerprint(&own.flat_map(tokens).map(Node::text).collect_vec())
}

/// A string counts whole, since not all of its text is in its parts.
fn tokens(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants().filter(|part| part.is_leaf() && part.kind() != Kind::Comment || part.kind() == Kind::String)
}

fn is_for_compiler(annotation: Node) -> bool {
    ["Override", "SuppressWarnings", "SafeVarargs"].contains(&name_of(annotation))
}

fn name_of(node: Node<'_>) -> &str {
    node.child(Kind::Identifier).map_or("", Node::text)
}

type Identity<'d> = (DeclarationKind, &'d str, &'d str, Option<MethodId>);

fn identity(declaration: &Declaration) -> Identity<'_> {
    let Declaration { kind, type_name, name, method_id, .. } = declaration;
    let is_field = matches!(kind, DeclarationKind::Field | DeclarationKind::EnumConstant);
    (*kind, type_name, name, method_id.filter(|_| !is_field))
}

pub fn compare(path: &Text, old: &[Declaration], new: &[Declaration]) -> Vec<DeclarationChange> {
    let before: FxHashMap<Identity, &Declaration> = old.iter().map(|it| (identity(it), it)).collect();
    let after: FxHashSet<Identity> = new.iter().map(identity).collect();
    let change = |difference, it: &Declaration| DeclarationChange {
        path: path.clone(),
        difference,
        declaration: it.clone(),
        before: None,
    };

    let mut changes = Vec::new();
    let mut removed_names = FxHashSet::default();
    for declaration in old.iter().filter(|it| !after.contains(&identity(it))) {
        changes.push(change(Difference::Removed, declaration));
        removed_names.insert(Key::nickname(&declaration.name));
    }
    let old_order = order_of_initialisers(old, |it| after.contains(it));
    let new_order = order_of_initialisers(new, |it| before.contains_key(it));
    for declaration in new {
        let name = declaration.type_name.as_str();
        let is_reordered = declaration.kind == DeclarationKind::Type && old_order.get(name) != new_order.get(name);
        let difference = match before.get(&identity(declaration)) {
            None => Difference::Added,
            Some(old) if old.header_hash != declaration.header_hash || is_reordered => Difference::Header,
            // A name that stays when its declaration has gone now means something else.
            Some(old) if old.hash != declaration.hash || !declaration.identifiers.is_disjoint(&removed_names) => {
                Difference::Body
            }
            Some(_) => continue,
        };
        let mut change = change(difference, declaration);
        change.before = before.get(&identity(declaration)).map(|&old| old.clone());
        change.declaration.is_annotated |= change.before.as_ref().is_some_and(|old| old.is_annotated);
        changes.push(change);
    }
    changes
}

/// By type. Fields and blocks run in the order that they are written.
fn order_of_initialisers<'d>(
    declarations: &'d [Declaration],
    is_on_both_sides: impl Fn(&Identity<'d>) -> bool,
) -> FxHashMap<&'d str, Vec<Identity<'d>>> {
    use DeclarationKind::{Block, EnumConstant, Field};
    let mut orders = FxHashMap::<_, Vec<_>>::default();
    for declaration in declarations.iter().filter(|it| matches!(it.kind, Field | EnumConstant | Block)) {
        if is_on_both_sides(&identity(declaration)) {
            orders.entry(declaration.type_name.as_str()).or_default().push(identity(declaration));
        }
    }
    orders
}
