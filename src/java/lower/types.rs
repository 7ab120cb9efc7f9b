//! Types, type parameters, parameters and modifiers.

use super::dotted_name;
use crate::facts::Text;
use crate::facts::code::{Variable, VariableName};
use crate::facts::outline::{Flags, Primitive, Segment, TypeParam, TypeRef};
use crate::java::syntax::{Kind, Node};

/// The JVM's own limit.
const MAX_DIMENSIONS: usize = 255;

pub fn type_ref(node: Node) -> TypeRef {
    match node.kind() {
        Kind::VoidType => TypeRef::Void,
        Kind::PrimitiveType => {
            let primitive = Primitive::ALL.into_iter().find(|primitive| primitive.keyword() == node.text());
            primitive.map_or(TypeRef::Inferred, TypeRef::Primitive)
        }
        Kind::TypeIdentifier if node.text() == "var" => TypeRef::Inferred,
        Kind::TypeIdentifier | Kind::Identifier | Kind::ScopedType | Kind::GenericType => {
            let mut segments = Vec::with_capacity(1);
            push_segments(node, &mut segments);
            if segments.is_empty() { TypeRef::Inferred } else { TypeRef::Named(segments) }
        }
        Kind::ArrayType => declared_type(node).array(dimensions(node)),
        Kind::AnnotatedType => declared_type(node),
        Kind::Wildcard => match node.children().find(|child| child.kind().is_type()).map(type_ref) {
            None => TypeRef::Wildcard,
            Some(bound) if node.child(Kind::Super).is_some() => TypeRef::Super(Box::new(bound)),
            Some(bound) => TypeRef::Extends(Box::new(bound)),
        },
        _ => TypeRef::Inferred,
    }
}

fn push_segments(node: Node, segments: &mut Vec<Segment>) {
    match node.kind() {
        Kind::TypeIdentifier | Kind::Identifier => {
            segments.push(Segment { name: node.text().into(), args: Vec::new() });
        }
        Kind::ScopedType | Kind::GenericType => {
            for child in node.children() {
                push_segments(child, segments);
            }
        }
        Kind::TypeArguments => {
            if let Some(last) = segments.last_mut() {
                last.args = node.children().map(type_ref).collect();
            }
        }
        _ => {}
    }
}

/// Visits the identifiers in a type's name, but not those in its arguments and annotations.
pub fn visit_name_parts<'t>(node: Node<'t>, visit: &mut impl FnMut(Node<'t>)) {
    match node.kind() {
        Kind::TypeIdentifier | Kind::Identifier if !node.text().is_empty() => visit(node),
        Kind::ScopedType | Kind::ScopedIdentifier | Kind::GenericType | Kind::ArrayType | Kind::AnnotatedType => {
            for child in node.children() {
                visit_name_parts(child, visit);
            }
        }
        _ => {}
    }
}

pub fn type_child(parent: Node) -> Option<Node> {
    parent.children().find(|child| child.kind().is_type())
}

/// The first type among a node's children.
pub fn declared_type(parent: Node) -> TypeRef {
    type_child(parent).map(type_ref).unwrap_or_default()
}

/// Every type among a node's children.
pub fn types_in(parent: Node) -> Vec<TypeRef> {
    parent.children().filter(|child| child.kind().is_type()).map(type_ref).collect()
}

pub fn type_arguments(parent: Node) -> Vec<TypeRef> {
    parent.child(Kind::TypeArguments).map(types_in).unwrap_or_default()
}

/// The number of `[]` and `[size]` among a node's children.
pub fn dimensions(parent: Node) -> usize {
    let empty = parent.children_of(Kind::Dimensions).map(|node| node.children_of(Kind::Token).count() / 2);
    (empty.sum::<usize>() + parent.children_of(Kind::DimensionSize).count()).min(MAX_DIMENSIONS)
}

pub fn type_params(parent: Node) -> Vec<TypeParam> {
    let params = parent.child(Kind::TypeParameters).into_iter().flat_map(Node::children);
    params
        .filter_map(|param| {
            let bounds = param.child(Kind::TypeBound).map(types_in).unwrap_or_default();
            Some(TypeParam { name: param.child(Kind::TypeIdentifier)?.text().into(), bounds })
        })
        .collect()
}

pub fn declared_name<'t>(parent: Node<'t>) -> &'t str {
    parent.child(Kind::Identifier).map_or("_", Node::text)
}

/// The name that a declaration declares. Without one, the declaration itself.
pub fn name_node(declaration: Node) -> Node {
    let named = declaration.child(Kind::Declarator).unwrap_or(declaration);
    named.child(Kind::Identifier).filter(|_| declaration.kind() != Kind::New).unwrap_or(declaration)
}

/// That which `parent` declares.
pub fn variable_name(parent: Node) -> VariableName {
    let unnamed = || VariableName { text: "_".into(), offset: parent.range().start as u32 };
    parent.child(Kind::Identifier).map_or_else(unnamed, name_at)
}

pub fn name_at(name: Node) -> VariableName {
    VariableName { text: name.text().into(), offset: name.range().start as u32 }
}

/// A variable whose type and name are both children of `node`.
pub fn variable(node: Node) -> Variable {
    Variable { name: variable_name(node), ty: declared_type(node).array(dimensions(node)) }
}

#[derive(Default)]
pub struct Parameters {
    pub variables: Vec<Variable>,
    pub is_varargs: bool,
    /// The types as written, without annotations or layout: `(Map<K, V>, int...)`.
    pub written: Text,
}

pub fn parameters(parent: Node) -> Parameters {
    let mut list = Parameters { written: "(".into(), ..Parameters::default() };
    for node in parameter_nodes(parent) {
        if !list.variables.is_empty() {
            list.written.push_str(", ");
        }
        let mut parameter = variable(node);
        write_type(&parameter.ty, &mut list.written);
        list.is_varargs = node.kind() == Kind::SpreadParameter;
        if list.is_varargs {
            parameter.name = variable_name(node.child(Kind::Declarator).unwrap_or(node));
            parameter.ty = parameter.ty.array(1);
            list.written.push_str("...");
        }
        list.variables.push(parameter);
    }
    list.written.push(')');
    list
}

pub fn parameter_nodes(parent: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let nodes = parent.child(Kind::Parameters).into_iter().flat_map(Node::children);
    // The grammar reads some receiver parameters as ordinary ones named `this`.
    nodes
        .filter(|node| matches!(node.kind(), Kind::Parameter | Kind::SpreadParameter) && declared_name(*node) != "this")
}

fn write_type(ty: &TypeRef, out: &mut Text) {
    let mut around = |before, inner, after| {
        out.push_str(before);
        write_type(inner, out);
        out.push_str(after);
    };
    match ty {
        TypeRef::Array(element) => around("", element, "[]"),
        TypeRef::Extends(bound) => around("? extends ", bound, ""),
        TypeRef::Super(bound) => around("? super ", bound, ""),
        TypeRef::Inferred | TypeRef::Wildcard => out.push('?'),
        TypeRef::Void => out.push_str("void"),
        TypeRef::Primitive(primitive) => out.push_str(primitive.keyword()),
        TypeRef::Binary(name, _) => out.push_str(name),
        TypeRef::Named(segments) => {
            for (at, segment) in segments.iter().enumerate() {
                out.extend([if at == 0 { "" } else { "." }, &segment.name]);
                for (at, arg) in segment.args.iter().enumerate() {
                    out.push_str(if at == 0 { "<" } else { ", " });
                    write_type(arg, out);
                }
                out.push_str(if segment.args.is_empty() { "" } else { ">" });
            }
        }
    }
}

/// The modifiers and annotations written on a declaration.
#[derive(Clone, Copy)]
pub struct Modifiers<'t>(Option<Node<'t>>);

impl<'t> Modifiers<'t> {
    pub fn of(declaration: Node<'t>) -> Self {
        Self(declaration.child(Kind::Modifiers))
    }

    pub fn keywords(self) -> impl Iterator<Item = &'t str> {
        self.0.into_iter().flat_map(|node| node.children_of(Kind::Modifier)).map(Node::text)
    }

    /// Each annotation's name as written, and its node.
    pub fn annotations(self) -> impl Iterator<Item = (Text, Node<'t>)> {
        let nodes = self.0.into_iter().flat_map(|node| node.children_of(Kind::Annotation));
        nodes.filter_map(|node| Some((dotted_name(node.children().next()?), node)))
    }

    pub fn flags(self) -> Flags {
        let flag = |keyword| match keyword {
            "public" => Flags::PUBLIC,
            "private" => Flags::PRIVATE,
            "protected" => Flags::PROTECTED,
            "static" => Flags::STATIC,
            "final" => Flags::FINAL,
            "abstract" => Flags::ABSTRACT,
            _ => Flags::empty(),
        };
        self.keywords().map(flag).collect()
    }
}
