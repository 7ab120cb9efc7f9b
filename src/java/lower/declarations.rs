//! Type declarations: their names, headers and members.

use compact_str::format_compact;

use super::types::{self, Modifiers};
use super::{Lowering, MAX_TYPE_NESTING, OpenType};
use crate::facts::code::{TypeCode, TypeScope, Written};
use crate::facts::outline::{Flags, Import, ImportKind, MemberType, Nesting, TypeDecl, TypeKind};
use crate::facts::{Text, last_segment, qualify};
use crate::java::syntax::{Kind, Node};

/// Where a type is declared.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    TopLevel,
    Member,
    Body,
}

impl<'t> Lowering<'t> {
    pub(super) fn top_level_types(&mut self, root: Node<'t>) {
        if !has_loose_methods(root) {
            self.types_in(root);
            return self.package_info(root);
        }
        // A compact source file (JLS 7.3) is the body of a class named after the file. Methods that a
        // syntax error cut off from their class end up there too.
        let name = self.file.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".java");
        self.out.outline.imports.push(Import { kind: ImportKind::Module, path: "java.base".into() });
        if root.children().any(|node| node.kind().is_type_declaration() && types::declared_name(node) == name) {
            self.types_in(root);
            let decl = self.out.outline.types.iter().position(|decl| decl.name == name);
            self.enclosing.extend(decl.map(|index| OpenType { index, key: name.into() }));
            return self.in_scope(root.range(), TypeScope::Body, |this| this.members(root, root, false));
        }
        let decl = TypeDecl { name: name.into(), flags: Flags::FINAL, ..TypeDecl::default() };
        self.declare(decl, root, Some(root), Place::TopLevel);
    }

    /// As for the compiler, a package's annotations belong to an interface that is not written.
    fn package_info(&mut self, root: Node<'t>) {
        let Some(package) = root.child(Kind::Package).filter(|it| it.child(Kind::Annotation).is_some()) else { return };
        let decl = TypeDecl {
            name: "package-info".into(),
            kind: TypeKind::Interface,
            flags: Flags::IMPLICIT,
            ..TypeDecl::default()
        };
        self.declare(decl, package, None, Place::TopLevel);
    }

    fn types_in(&mut self, parent: Node<'t>) {
        let mut doc = None;
        for node in parent.all_children() {
            match (node.kind(), doc.take()) {
                (Kind::Comment, before) => doc = super::members::javadoc(before, node),
                (Kind::Error, _) => self.types_in(node),
                (kind, doc) if kind.is_type_declaration() => self.documented_type(node, Place::TopLevel, doc),
                _ => {}
            }
        }
    }

    fn documented_type(&mut self, node: Node<'t>, place: Place, doc: Option<super::members::Doc>) {
        let index = self.named_type(node, place);
        self.out.code.types[index as usize].written.doc = doc.map(|doc| doc.text());
    }

    /// Returns the type's index in the outline.
    pub(super) fn named_type(&mut self, node: Node<'t>, place: Place) -> u32 {
        let kind = match node.kind() {
            Kind::Interface => TypeKind::Interface,
            Kind::Enum => TypeKind::Enum,
            Kind::Record => TypeKind::Record,
            Kind::AnnotationType => TypeKind::Annotation,
            _ => TypeKind::Class,
        };
        let modifiers = Modifiers::of(node);
        let mut flags = modifiers.flags();
        if kind != TypeKind::Class {
            flags |= Flags::STATIC;
        }
        if place == Place::Member && self.current_type().kind.is_interface() {
            flags |= Flags::PUBLIC | Flags::STATIC;
        }
        self.out.is_generated |=
            place == Place::TopLevel && modifiers.annotations().any(|(name, _)| last_segment(&name) == "Generated");
        let interfaces = node.child(Kind::Interfaces).and_then(|clause| clause.child(Kind::TypeList));
        let decl = TypeDecl {
            name: types::declared_name(node).into(),
            kind,
            flags,
            type_params: types::type_params(node),
            superclass: node.child(Kind::Superclass).map(types::declared_type),
            interfaces: interfaces.map(types::types_in).unwrap_or_default(),
            components: types::parameters(node).variables.into_iter().map(|component| component.ty).collect(),
            ..TypeDecl::default()
        };
        self.declare(decl, node, node.child(Kind::TypeBody), place)
    }

    /// Its supertype comes from the `new` around it.
    pub(super) fn anonymous_type(&mut self, creation: Node<'t>) -> Option<u32> {
        let body = creation.child(Kind::TypeBody)?;
        Some(self.declare(TypeDecl::default(), creation, Some(body), Place::Body))
    }

    fn declare(&mut self, mut decl: TypeDecl, node: Node<'t>, body: Option<Node<'t>>, place: Place) -> u32 {
        let index = self.out.outline.types.len();
        let key = self.name_type(&mut decl, index, place);
        self.lombok.note_type(index, self.enclosing.last().map(|outer| outer.index), &mut decl, node);
        self.out.outline.types.push(decl);
        let written = self.written(node, node, Modifiers::of(node), None);
        self.out.code.types.push(TypeCode { written, ..TypeCode::default() });
        if self.enclosing.len() >= MAX_TYPE_NESTING {
            self.is_too_deep = true;
            return index as u32;
        }

        self.enclosing.push(OpenType { index, key });
        let lower_body = |this: &mut Self| {
            if let Some(components) = node.child(Kind::Parameters) {
                this.in_scope(components.range(), TypeScope::Body, |this| this.components(node, components));
            }
            if let Some(body) = body {
                this.in_scope(body.range(), TypeScope::Body, |this| this.members(node, body, true));
            }
        };
        // What stands before an anonymous class's body belongs to the code around it.
        if node.kind().is_type_declaration() || node.kind() == Kind::Package {
            self.in_scope(node.range(), TypeScope::Header, lower_body);
        } else {
            lower_body(self);
        }
        if types::parameters(node).is_varargs {
            self.varargs_records.insert(index);
        }
        self.enclosing.pop();
        index as u32
    }

    /// Gives the type its binary name and its place in the enclosing type, and returns its key.
    fn name_type(&mut self, decl: &mut TypeDecl, index: usize, place: Place) -> Text {
        let Some(outer) = self.enclosing.last().filter(|_| place != Place::TopLevel) else {
            decl.binary_name = qualify(&self.out.outline.package, &decl.name);
            return decl.name.clone();
        };
        let name = decl.name.clone();
        let outer_decl = &mut self.out.outline.types[outer.index];
        let outer_name = outer_decl.binary_name.clone();
        if place == Place::Member {
            outer_decl.member_types.push(MemberType { name: name.clone(), index: Some(index as u32) });
            decl.nesting = Nesting::Member(outer.index as u32);
            decl.binary_name = format_compact!("{outer_name}${name}");
            return format_compact!("{}.{name}", outer.key);
        }
        decl.nesting = Nesting::Local;
        let number = self.next_ordinal(format_compact!("{outer_name}$ {name}"));
        decl.binary_name = format_compact!("{outer_name}${number}{name}");
        let within_member = format_compact!("{}${name}", self.member.key);
        format_compact!("{within_member}{}", self.next_ordinal(within_member.clone()))
    }

    /// Lowers the members in `body`, which belongs to the declaration `owner`.
    fn members(&mut self, owner: Node<'t>, body: Node<'t>, with_types: bool) {
        let mut doc = None;
        for node in body.all_children() {
            match node.kind() {
                Kind::Comment => {
                    doc = super::members::javadoc(doc.take(), node);
                    continue;
                }
                Kind::Method | Kind::Constructor | Kind::CompactConstructor => self.method(node, owner, doc.take()),
                Kind::Field | Kind::Local => self.fields(node, doc.take()),
                Kind::EnumConstant => self.enum_constant(node, doc.take()),
                Kind::Block | Kind::StaticInitializer => self.initializer_block(node, doc.take()),
                Kind::TypeBody | Kind::Error => self.members(owner, node, with_types),
                kind if kind.is_type_declaration() && with_types => {
                    self.documented_type(node, Place::Member, doc.take());
                }
                _ => {}
            }
            doc = None;
        }
    }

    pub(super) fn current_type(&mut self) -> &mut TypeDecl {
        let index = self.current_index();
        &mut self.out.outline.types[index]
    }

    pub(super) fn current_index(&self) -> usize {
        self.enclosing.last().expect("members are lowered inside a type").index
    }

    /// `named` is the node that has the name among its children.
    pub(super) fn written(&self, whole: Node, named: Node, modifiers: Modifiers, doc: Option<String>) -> Written {
        let (start_line, end_line) = self.lines(whole);
        let name = self.position(types::name_node(named));
        Written { start_line, end_line, name, modifiers: modifiers.keywords().map(Text::new).collect(), doc }
    }

    pub(super) fn lines(&self, node: Node) -> (u32, u32) {
        let range = node.range();
        (self.source.line(range.start), self.source.line(range.end.saturating_sub(1).max(range.start)))
    }
}

fn has_loose_methods(parent: Node) -> bool {
    parent.children().any(|node| node.kind() == Kind::Method || node.kind() == Kind::Error && has_loose_methods(node))
}
