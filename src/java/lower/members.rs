//! Methods, constructors, fields and initialisers: their declarations, their code and their rows.

use compact_str::format_compact;
use xxhash_rust::xxh3::xxh3_64;

use super::types::{self, Modifiers};
use super::{Lowering, OpenMember};
use crate::facts::code::{Body, Expr, FieldCode, FieldKind, New, SiteKind, Stmt, TypeCode, TypeScope, Written};
use crate::facts::constant::Formula;
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, TypeKind, TypeRef};
use crate::facts::{MethodId, Text, fingerprint};
use crate::java::syntax::{Kind, Node};
use crate::java::{Method, MethodKind};

/// What a row needs to know before its code is lowered.
struct Header<'t> {
    node: Node<'t>,
    modifiers: Modifiers<'t>,
    kind: MethodKind,
    name: Text,
    signature: Text,
    doc: Option<Doc<'t>>,
    scope: TypeScope,
    /// A field earns a row only when its initialiser calls something.
    needs_calls: bool,
}

impl<'t> Header<'t> {
    fn initializer(node: Node<'t>, modifiers: Modifiers<'t>, name: &str, doc: Option<Doc<'t>>) -> Self {
        let needs_calls = !matches!(node.kind(), Kind::Block | Kind::StaticInitializer);
        Self {
            node,
            modifiers,
            kind: MethodKind::Initializer,
            name: name.into(),
            signature: name.into(),
            doc,
            scope: TypeScope::Body,
            needs_calls,
        }
    }
}

impl<'t> Lowering<'t> {
    pub(super) fn method(&mut self, node: Node<'t>, owner: Node<'t>, doc: Option<Doc<'t>>) {
        let is_constructor = node.kind() != Kind::Method;
        // A compact constructor takes the record's components.
        let with_parameters = if node.kind() == Kind::CompactConstructor { owner } else { node };
        let parameters = types::parameters(with_parameters);
        let modifiers = Modifiers::of(node);
        let name = types::declared_name(node);
        let block = node.child(Kind::Block);
        let header = Header {
            node,
            modifiers,
            kind: if is_constructor { MethodKind::Constructor } else { MethodKind::Method },
            name: name.into(),
            signature: Text::new(name) + &parameters.written,
            doc,
            scope: TypeScope::Method(self.current_type().methods.len() as u32),
            needs_calls: false,
        };
        let (id, statements) = self.member(header, |this| match (block, node.child_after("default")) {
            (Some(block), _) => this.block(block),
            (None, Some(value)) => this.default_value(value),
            (None, None) => Vec::new(),
        });

        let mut flags = modifiers.flags();
        flags.set(Flags::VARARGS, parameters.is_varargs);
        match self.current_type().kind {
            TypeKind::Enum if is_constructor => flags |= Flags::PRIVATE,
            kind if kind.is_interface() => {
                flags.set(Flags::PUBLIC, !flags.contains(Flags::PRIVATE));
                flags.set(Flags::ABSTRACT, block.is_none());
            }
            _ => {}
        }
        let (params, types): (Vec<_>, _) = parameters.variables.into_iter().map(|v| (v.name, v.ty)).unzip();
        let mut decl = MethodDecl {
            name: if is_constructor { CONSTRUCTOR } else { name }.into(),
            flags,
            type_params: types::type_params(node),
            params: types,
            returns: if is_constructor {
                TypeRef::Void
            } else {
                types::declared_type(node).array(types::dimensions(node))
            },
            id,
            field: None,
        };
        let index = self.current_index();
        let named = params.iter().map(|it| it.text.clone()).zip(types::parameter_nodes(with_parameters));
        self.lombok.note_method(index, &mut self.out.outline.types[index], &mut decl, node, named);
        let method = Some(self.current_type().methods.push(decl));
        let position = self.position(types::name_node(node));
        self.current_code().bodies.push(Body { id, position, method, params, statements });
    }

    /// Of an annotation's element. Annotations in it are found with all others.
    fn default_value(&mut self, value: Node<'t>) -> Vec<Stmt> {
        let is_list = value.symbol_name() == "element_value_array_initializer";
        let values = if is_list { value.children().collect() } else { vec![value] };
        values.into_iter().filter(|it| it.kind() != Kind::Annotation).map(|it| Stmt::Expr(self.expr(it))).collect()
    }

    pub(super) fn components(&mut self, record: Node<'t>, list: Node<'t>) {
        let nodes = list.children().filter(|node| matches!(node.kind(), Kind::Parameter | Kind::SpreadParameter));
        for (node, component) in nodes.zip(types::parameters(record).variables) {
            let mut field = FieldDecl::new(&component.name.text, Flags::PRIVATE | Flags::FINAL, component.ty);
            self.note_field(&mut field, node, false);
            let written = self.written(node, node, Modifiers::of(node), None);
            self.push_field(field, node, FieldKind::RecordComponent, written);
        }
    }

    pub(super) fn fields(&mut self, node: Node<'t>, doc: Option<Doc<'t>>) {
        let modifiers = Modifiers::of(node);
        let mut flags = modifiers.flags();
        if self.current_type().kind.is_interface() {
            flags |= Flags::PUBLIC | Flags::STATIC | Flags::FINAL;
        }
        let base = types::declared_type(node);
        let is_alone = node.children_of(Kind::Declarator).nth(1).is_none();
        for declarator in node.children_of(Kind::Declarator) {
            let name = types::declared_name(declarator);
            let mut field = FieldDecl::new(name, flags, base.clone().array(types::dimensions(declarator)));
            let value = declarator.child_after("=");
            let written_type = field.ty.clone();
            let keeps_value = self.note_field(&mut field, node, value.is_some());
            if let Some(value) = value {
                let header =
                    Header::initializer(if is_alone { node } else { declarator }, modifiers, name, doc.clone());
                self.initializer(header, |this| {
                    let value = this.expr(value);
                    if keeps_value && field.flags.contains(Flags::FINAL) && field.ty.may_have_constants() {
                        field.formula = Formula::of(&value, &this.out.code.names).map(Box::new);
                    }
                    vec![Stmt::Initialise(written_type, value)]
                });
            }
            let written = self.written(node, declarator, modifiers, doc.as_ref().map(Doc::text));
            self.push_field(field, declarator, FieldKind::Field, written);
        }
    }

    pub(super) fn enum_constant(&mut self, node: Node<'t>, doc: Option<Doc<'t>>) {
        let Some(name) = node.child(Kind::Identifier) else { return };
        let enum_name = self.current_type().name.clone();
        let ty = TypeRef::simple(&enum_name);
        let field = FieldDecl::new(name.text(), Flags::PUBLIC | Flags::STATIC | Flags::FINAL, ty.clone());
        let written = self.written(node, node, Modifiers::of(node), doc.as_ref().map(Doc::text));
        let header = Header::initializer(node, Modifiers::of(node), name.text(), doc);
        self.push_field(field, node, FieldKind::EnumConstant, written);
        if is_bare_constant(node) {
            return;
        }
        self.initializer(header, |this| {
            let site = this.site(SiteKind::New, &enum_name, name);
            let args = this.arguments(node);
            let new = New { site, outer: None, ty, diamond: false, args, body: this.anonymous_type(node) };
            vec![Stmt::Expr(Expr::New(Box::new(new)))]
        });
    }

    fn note_field(&mut self, field: &mut FieldDecl, node: Node<'t>, has_initialiser: bool) -> bool {
        let index = self.current_index();
        self.lombok.note_field(index, &mut self.out.outline.types[index], field, node, has_initialiser)
    }

    fn push_field(&mut self, field: FieldDecl, node: Node, kind: FieldKind, written: Written) {
        let index = self.current_type().fields.push(field);
        let quoted = crate::java::quoted::in_declaration(node);
        let field = FieldCode { index, kind, written, quoted, is_bare_constant: is_bare_constant(node) };
        self.current_code().fields.push(field);
    }

    pub(super) fn initializer_block(&mut self, node: Node<'t>, doc: Option<Doc<'t>>) {
        let (name, block) = match node.kind() {
            Kind::StaticInitializer => ("<clinit>", node.child(Kind::Block).unwrap_or(node)),
            _ => (CONSTRUCTOR, node),
        };
        self.initializer(Header::initializer(node, Modifiers::of(node), name, doc), |this| this.block(block));
    }

    fn initializer(&mut self, header: Header<'t>, lower: impl FnOnce(&mut Self) -> Vec<Stmt>) {
        let position = self.position(header.node);
        let (id, statements) = self.member(header, lower);
        if !matches!(statements[..], [Stmt::Initialise(_, Expr::Literal(_) | Expr::Null)]) {
            self.current_code().bodies.push(Body { id, position, method: None, params: Vec::new(), statements });
        }
    }

    fn current_code(&mut self) -> &mut TypeCode {
        let open = self.enclosing.last().expect("members are lowered inside a type");
        &mut self.out.code.types[open.index]
    }

    /// Lowers a member's code with that member as the caller, then records its row, if it earns one.
    fn member(
        &mut self,
        header: Header<'t>,
        lower: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> (Option<MethodId>, Vec<Stmt>) {
        let type_key = self.enclosing.last().map_or("", |open| &open.key);
        let mut key = format_compact!("{type_key}#{}", header.signature);
        // Initialiser blocks share a signature, and so do some generic overloads and broken code.
        if let repeat @ 2.. = self.next_ordinal(key.clone()) {
            key = format_compact!("{key}#{repeat}");
        }
        let id = (fingerprint(&(&self.file.repo, &self.file.path, &key)) >> 1) as MethodId;
        let outer = std::mem::replace(&mut self.member, OpenMember { key, id, ..OpenMember::default() });
        let statements = self.in_scope(header.node.range(), header.scope, lower);
        let member = std::mem::replace(&mut self.member, outer);
        if header.needs_calls && !member.has_sites {
            return (None, statements);
        }
        self.push_row(header, member);
        (Some(id), statements)
    }

    fn push_row(&mut self, header: Header<'t>, member: OpenMember) {
        let (start_line, end_line) = self.lines(header.node);
        let is_static_block = header.node.kind() == Kind::StaticInitializer;
        let method = Method {
            id: member.id,
            type_name: self.current_type().binary_name.clone(),
            name: header.name,
            signature: header.signature,
            kind: header.kind,
            modifiers: header.modifiers.keywords().chain(is_static_block.then_some("static")).map(Text::new).collect(),
            annotations: header.modifiers.annotations().map(|(name, _)| name).collect(),
            start_line,
            end_line,
            name_position: self.position(types::name_node(header.node)),
            complexity: member.branches + 1,
            body_hash: body_hash(header.node),
            source: self.source.quote(header.node.range()),
            doc: header.doc.map(|doc| doc.text()),
            call_sequence: member.calls.iter().map(|&site| self.out.code.sites[site as usize].callee.clone()).collect(),
            syntax: header.node,
        };
        self.out.methods.push(method);
    }
}

fn is_bare_constant(node: Node) -> bool {
    node.kind() == Kind::EnumConstant && node.child(Kind::Arguments).is_none() && node.child(Kind::TypeBody).is_none()
}

fn body_hash(member: Node) -> i64 {
    let mut tokens = Vec::with_capacity(member.range().len() * 2);
    for node in member.descendants() {
        tokens.extend(node.symbol_hash().to_le_bytes());
        if node.is_leaf() && node.kind() != Kind::Token || node.kind() == Kind::String {
            tokens.extend(node.text().as_bytes());
        }
    }
    (xxh3_64(&tokens) >> 1) as i64
}

/// A `/** */` comment, or a run of `///` comments (JEP 467).
#[derive(Clone)]
pub struct Doc<'t>(Vec<&'t str>);

/// The documentation in force after one more comment.
pub fn javadoc<'t>(before: Option<Doc<'t>>, comment: Node<'t>) -> Option<Doc<'t>> {
    let text = comment.text();
    if text.starts_with("///") && !text.starts_with("////") {
        let mut lines = before.map(|doc| doc.0).filter(|lines| lines[0].starts_with("///")).unwrap_or_default();
        lines.push(text);
        Some(Doc(lines))
    } else if text.starts_with("/**") && text != "/**/" {
        Some(Doc(vec![text]))
    } else {
        before
    }
}

impl Doc<'_> {
    /// The text without comment markers.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for comment in &self.0 {
            let inner = comment[3..].strip_suffix("*/").filter(|_| comment.starts_with("/**"));
            for line in inner.unwrap_or(&comment[3..]).split('\n') {
                let line = if inner.is_some() { line.trim_start().trim_start_matches('*') } else { line };
                text.extend([line.strip_prefix(' ').unwrap_or(line).trim_end(), "\n"]);
            }
        }
        text.trim().into()
    }
}
