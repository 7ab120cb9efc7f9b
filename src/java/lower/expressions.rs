//! Expressions. Operands are lowered in the order they are written, and so call sites are too.

use super::statements::pattern;
use super::{Lowering, types};
use crate::facts::code::{Call, Expr, Lambda, LambdaBody, New, Operator, Pattern, Reference, SiteKind, Variable};
use crate::facts::outline::{Primitive, TypeRef};
use crate::java::syntax::{Kind, Node};

impl<'t> Lowering<'t> {
    pub(super) fn expr(&mut self, node: Node<'t>) -> Expr {
        // Lowering is recursive, so the arms stay small and leave their locals to the functions they call.
        match node.kind() {
            Kind::Identifier => Expr::Name(node.text().into()),
            Kind::This => Expr::This(None),
            Kind::Super => Expr::Super(None),
            Kind::Null => Expr::Null,
            Kind::True => Expr::True,
            Kind::False => Expr::Literal(Primitive::Boolean),
            Kind::Character => Expr::Literal(Primitive::Char),
            Kind::String => Expr::String,
            Kind::Integer => integer(node.text()),
            Kind::Float if node.text().ends_with(['f', 'F']) => Expr::Literal(Primitive::Float),
            Kind::Float => Expr::Literal(Primitive::Double),
            Kind::ClassLiteral => Expr::ClassLiteral(Box::new(types::declared_type(node))),
            Kind::Parenthesized => self.only_expr(node),
            // What follows the error is a name, but perhaps not of what precedes it.
            Kind::FieldAccess if node.child(Kind::Error).is_some() => self.broken(node),
            Kind::FieldAccess => self.field_access(node),
            Kind::Call | Kind::ConstructorCall => self.call(node),
            Kind::New => self.creation(node),
            Kind::Reference => self.reference(node),
            Kind::Lambda => self.lambda(node),
            Kind::NewArray | Kind::ArrayInitializer => self.array(node),
            Kind::ArrayAccess => self.operands(node).map_or_else(|broken| broken, Expr::Index),
            Kind::Assignment if node.has_token("=") => self.operands(node).map_or_else(|broken| broken, Expr::Assign),
            Kind::Assignment => self.operands(node).map_or_else(|broken| broken, Expr::CompoundAssign),
            Kind::Ternary => {
                self.member.branches += 1;
                self.operands(node).map_or_else(|broken| broken, Expr::Conditional)
            }
            Kind::Cast => Expr::Cast(types::types_in(node), Box::new(self.optional_expr(node.child_after(")")))),
            Kind::Unary | Kind::Update => match (operator(node), self.only_expr(node)) {
                (Operator::Arithmetic, Expr::Int(value)) => Expr::Int(value.wrapping_neg()),
                (operator, operand) => Expr::Unary(operator, Box::new(operand)),
            },
            Kind::Binary => self.binary_chain(node),
            Kind::InstanceOf => self.instance_of(node),
            Kind::Switch => Expr::Switch(self.switch(node, true)),
            kind if kind.is_type() => type_as_expr(types::type_ref(node)),
            _ => self.broken(node),
        }
    }

    pub(super) fn optional_expr(&mut self, node: Option<Node<'t>>) -> Expr {
        node.map_or(Expr::Broken(Vec::new()), |node| self.expr(node))
    }

    /// The one expression among a node's children.
    pub(super) fn only_expr(&mut self, parent: Node<'t>) -> Expr {
        let mut children = parent.children();
        match (children.next(), children.next()) {
            (Some(only), None) => self.expr(only),
            _ => self.broken(parent),
        }
    }

    fn broken(&mut self, node: Node<'t>) -> Expr {
        Expr::Broken(self.exprs(node))
    }

    fn exprs(&mut self, parent: Node<'t>) -> Vec<Expr> {
        parent.children().map(|child| self.expr(child)).collect()
    }

    fn operands<const N: usize>(&mut self, node: Node<'t>) -> Result<Box<[Expr; N]>, Expr> {
        self.exprs(node).try_into().map_err(Expr::Broken)
    }

    pub(super) fn arguments(&mut self, parent: Node<'t>) -> Vec<Expr> {
        parent.child(Kind::Arguments).map(|list| self.exprs(list)).unwrap_or_default()
    }

    /// What stands before a dot: an expression, `super`, or `Type.super`.
    fn receiver(&mut self, parts: impl Iterator<Item = Node<'t>>) -> Option<Expr> {
        parts.filter(|part| part.kind() != Kind::TypeArguments).fold(None, |before, part| {
            Some(match before {
                None => self.expr(part),
                Some(qualifier) if part.kind() == Kind::Super => Expr::Super(Some(Box::new(qualifier))),
                Some(before) => Expr::Broken(vec![before, self.expr(part)]),
            })
        })
    }

    fn field_access(&mut self, node: Node<'t>) -> Expr {
        let count = node.children().count();
        let receiver = self.receiver(node.children().take(count.saturating_sub(1))).map(Box::new);
        match (receiver, node.children().last()) {
            (receiver, Some(last)) if last.kind() == Kind::This => Expr::This(receiver),
            (Some(receiver), Some(last)) => Expr::Field(receiver, last.text().into()),
            _ => Expr::Broken(Vec::new()),
        }
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let head = node.children().take_while(|part| part.kind() != Kind::Arguments).enumerate();
        let name = head.filter(|(_, part)| matches!(part.kind(), Kind::Identifier | Kind::This | Kind::Super)).last();
        let Some((position, name)) = name.filter(|(_, name)| !name.text().is_empty()) else { return self.broken(node) };
        let receiver = self.receiver(node.children().take(position));
        let kind = match name.kind() {
            Kind::This => SiteKind::This,
            Kind::Super => SiteKind::Super,
            _ => SiteKind::Call,
        };
        let site = self.site(kind, name.text(), name);
        Expr::Call(Box::new(Call {
            site,
            receiver,
            type_args: types::type_arguments(node),
            args: self.arguments(node),
        }))
    }

    fn creation(&mut self, node: Node<'t>) -> Expr {
        let Some(type_node) = types::type_child(node) else { return self.broken(node) };
        let outer =
            node.all_children().next().filter(|first| first.kind() != Kind::Token).map(|first| self.expr(first));
        let unparameterised = if type_node.kind() == Kind::GenericType { type_node.children().next() } else { None };
        let name = unparameterised.unwrap_or(type_node);
        let name = name.children_of(Kind::TypeIdentifier).last().unwrap_or(name);
        let site = self.site(SiteKind::New, name.text(), name);
        let diamond = type_node.child(Kind::TypeArguments).is_some_and(|list| list.children().next().is_none());
        let args = self.arguments(node);
        Expr::New(Box::new(New {
            site,
            outer,
            ty: types::type_ref(type_node),
            diamond,
            args,
            body: self.anonymous_type(node),
        }))
    }

    fn reference(&mut self, node: Node<'t>) -> Expr {
        let (Some(first), Some(name)) = (node.children().next(), node.all_children().last()) else {
            return self.broken(node);
        };
        let receiver = self.expr(first);
        let site = self.site(SiteKind::Reference, name.text(), name);
        Expr::Reference(Box::new(Reference { site, receiver, type_args: types::type_arguments(node) }))
    }

    fn lambda(&mut self, node: Node<'t>) -> Expr {
        let untyped = |name: Node| Variable { name: name.text().into(), ty: TypeRef::Inferred };
        let params = match node.children().next() {
            Some(list) if list.kind() == Kind::Parameters => types::parameters(node).variables,
            Some(list) if list.kind() == Kind::InferredParameters => list.children().map(untyped).collect(),
            single => single.map(untyped).into_iter().collect(),
        };
        let body = match node.child_after("->") {
            Some(block) if block.kind() == Kind::Block => LambdaBody::Block(self.block(block)),
            value => {
                let is_statement =
                    |node: Node| matches!(node.kind(), Kind::Call | Kind::New | Kind::Assignment | Kind::Update);
                LambdaBody::Expr(self.optional_expr(value), value.is_some_and(is_statement))
            }
        };
        Expr::Lambda(Box::new(Lambda { params, body }))
    }

    fn array(&mut self, node: Node<'t>) -> Expr {
        let sizes =
            node.children_of(Kind::DimensionSize).map(|size| self.optional_expr(size.children().last())).collect();
        let (ty, initializer) = match node.kind() {
            Kind::NewArray => {
                (types::declared_type(node).array(types::dimensions(node)), node.child(Kind::ArrayInitializer))
            }
            _ => (TypeRef::Inferred, Some(node)),
        };
        let mut elements = initializer.map(|list| self.exprs(list)).unwrap_or_default();
        // Tables of constants are large, and have nothing to resolve.
        elements.retain(|element| !matches!(element, Expr::Int(_) | Expr::Literal(_) | Expr::String | Expr::Null));
        Expr::Array(Box::new((ty, sizes, elements)))
    }

    fn binary_chain(&mut self, mut node: Node<'t>) -> Expr {
        let mut links = Vec::with_capacity(1);
        while let Some(left) = node.children().next().filter(|_| node.kind() == Kind::Binary) {
            links.push(node);
            node = left;
        }
        let first = Box::new(if node.kind() == Kind::Binary { self.broken(node) } else { self.expr(node) });
        let rest = links.into_iter().rev().map(|link| {
            let operator = operator(link);
            self.member.branches += u32::from(matches!(operator, Operator::And | Operator::Or));
            (operator, self.receiver(link.children().skip(1)).unwrap_or(Expr::Broken(Vec::new())))
        });
        Expr::Binary(first, rest.collect())
    }

    fn instance_of(&mut self, node: Node<'t>) -> Expr {
        let value = self.optional_expr(node.children().next());
        let name = node.children().skip(1).find(|part| part.kind() == Kind::Identifier);
        let pattern = match (node.child(Kind::RecordPattern), name) {
            (Some(record), _) => pattern(record),
            (None, Some(name)) => {
                Pattern::Binding(Variable { name: name.text().into(), ty: types::declared_type(node) })
            }
            (None, None) => Pattern::Any,
        };
        Expr::InstanceOf(Box::new((value, pattern)))
    }
}

fn integer(literal: &str) -> Expr {
    if literal.ends_with(['l', 'L']) {
        return Expr::Literal(Primitive::Long);
    }
    let digits = literal.replace('_', "");
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u32::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u32::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u32::from_str_radix(&digits, 8),
        _ => digits.parse(),
    };
    value.map_or(Expr::Literal(Primitive::Int), |value| Expr::Int(value as i32))
}

fn operator(node: Node) -> Operator {
    match node.child(Kind::Token).map_or("", Node::text) {
        "+" => Operator::Plus,
        "-" | "*" | "/" | "%" => Operator::Arithmetic,
        "&" | "|" | "^" | "~" => Operator::Bitwise,
        "<<" | ">>" | ">>>" => Operator::Shift,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "!" => Operator::Not,
        "++" | "--" => Operator::Step,
        _ => Operator::Compare,
    }
}

/// The grammar cannot tell `a.b::c` from `A.B::c`, so a plain dotted name is left for the resolver to classify.
fn type_as_expr(ty: TypeRef) -> Expr {
    match ty {
        TypeRef::Named(segments) if segments.iter().all(|segment| segment.args.is_empty()) => {
            let dotted = segments.into_iter().fold(None, |before, segment| {
                Some(match (before, segment.name.as_str()) {
                    (before, "super") => Expr::Super(before.map(Box::new)),
                    (before, "this") => Expr::This(before.map(Box::new)),
                    (Some(before), _) => Expr::Field(Box::new(before), segment.name),
                    (None, _) => Expr::Name(segment.name),
                })
            });
            dotted.unwrap_or(Expr::Broken(Vec::new()))
        }
        other => Expr::Type(Box::new(other)),
    }
}
