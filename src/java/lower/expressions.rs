//! Expressions. Operands are lowered in the order they are written, and so call sites are too.

use super::statements::pattern;
use super::{Lowering, literals, types};
use crate::facts::code::{
    Call, Expr, Lambda, LambdaBody, Link, New, Operator, Pattern, Position, Reference, Role, SiteKind, Variable,
};
use crate::facts::constant::Value;
use crate::facts::outline::TypeRef;
use crate::java::syntax::{Kind, Node};

impl<'t> Lowering<'t> {
    pub(super) fn expr(&mut self, node: Node<'t>) -> Expr {
        // Lowering is recursive, so the arms stay small and leave their locals to the functions they call.
        match node.kind() {
            Kind::Identifier => Expr::Name(self.name(node, Role::Read)),
            Kind::This => Expr::This(None),
            Kind::Super => Expr::Super(None),
            Kind::Null => Expr::Null,
            Kind::True | Kind::False | Kind::Character | Kind::String | Kind::Integer | Kind::Float => {
                Expr::Literal(literals::value(node))
            }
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
            Kind::Assignment => self.assignment(node),
            Kind::Ternary => {
                self.member.branches += 1;
                self.operands(node).map_or_else(|broken| broken, Expr::Conditional)
            }
            Kind::Cast => Expr::Cast(types::types_in(node), Box::new(self.optional_expr(node.child_after(")")))),
            Kind::Unary | Kind::Update => self.unary(node),
            Kind::Binary => self.binary_chain(node),
            Kind::InstanceOf => self.instance_of(node),
            Kind::Switch => Expr::Switch(self.switch(node, true)),
            kind if kind.is_type() => self.type_as_expr(node),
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
            (Some(receiver), Some(last)) => Expr::Field(receiver, self.name(last, Role::Read)),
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
        // The class is a member of the outer instance, and need not be in scope.
        let outer = outer.map(|outer| {
            self.claim(name);
            (outer, self.name(name, Role::New))
        });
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
        let untyped = |name: Node| Variable { name: types::name_at(name), ty: TypeRef::Inferred };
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
        elements.retain(|element| !matches!(element, Expr::Literal(_) | Expr::Null));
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
            self.member.branches += u32::from(operator(link).is_logical());
            let operand = self.receiver(link.children().skip(1)).unwrap_or(Expr::Broken(Vec::new()));
            self.link(link, operand)
        });
        Expr::Binary(first, rest.collect())
    }

    /// Takes the operator from the node's children.
    fn link(&self, node: Node, operand: Expr) -> Link {
        let operator = operator(node);
        let plus = node.child(Kind::Token).filter(|_| operator == Operator::Plus);
        Link { operator, position: plus.map_or(Position::default(), |plus| self.position(plus)), operand }
    }

    fn assignment(&mut self, node: Node<'t>) -> Expr {
        let operands = match self.operands(node) {
            Ok(operands) => operands,
            Err(broken) => return broken,
        };
        self.mark_written(&operands[0]);
        if node.has_token("=") {
            return Expr::Assign(operands);
        }
        let [target, value] = *operands;
        Expr::CompoundAssign(Box::new((target, self.link(node, value))))
    }

    fn unary(&mut self, node: Node<'t>) -> Expr {
        match (operator(node), self.only_expr(node)) {
            (Operator::Minus, Expr::Literal(Value::Int(value))) => Expr::Literal(Value::Int(value.wrapping_neg())),
            (operator, operand) => {
                if operator == Operator::Step {
                    self.mark_written(&operand);
                }
                Expr::Unary(operator, Box::new(operand))
            }
        }
    }

    fn mark_written(&mut self, target: &Expr) {
        if let Expr::Name(name) | Expr::Field(_, name) = target {
            self.out.code.names[*name as usize].role = Role::Write;
        }
    }

    /// The grammar cannot tell `a.b::c` from `A.B::c`, so a plain dotted name is left for the resolver to classify.
    fn type_as_expr(&mut self, node: Node<'t>) -> Expr {
        let ty = types::type_ref(node);
        if !matches!(&ty, TypeRef::Named(segments) if segments.iter().all(|segment| segment.args.is_empty())) {
            return Expr::Type(Box::new(ty));
        }
        let mut dotted = None;
        types::visit_name_parts(node, &mut |part| {
            self.claim(part);
            dotted = Some(match (dotted.take().map(Box::new), part.text()) {
                (before, "super") => Expr::Super(before),
                (before, "this") => Expr::This(before),
                (Some(before), _) => Expr::Field(before, self.name(part, Role::Read)),
                (None, _) => Expr::Name(self.name(part, Role::Read)),
            });
        });
        dotted.unwrap_or(Expr::Broken(Vec::new()))
    }

    fn instance_of(&mut self, node: Node<'t>) -> Expr {
        let value = self.optional_expr(node.children().next());
        let name = node.children().skip(1).find(|part| part.kind() == Kind::Identifier);
        let pattern = match (node.child(Kind::RecordPattern), name) {
            (Some(record), _) => pattern(record),
            (None, Some(name)) => {
                Pattern::Binding(Variable { name: types::name_at(name), ty: types::declared_type(node) })
            }
            (None, None) => Pattern::Any,
        };
        Expr::InstanceOf(Box::new((value, pattern)))
    }
}

/// That of a compound assignment is the one before its `=`.
fn operator(node: Node) -> Operator {
    match node.child(Kind::Token).map_or("", Node::text) {
        "+" | "+=" => Operator::Plus,
        "-" | "-=" => Operator::Minus,
        "*" | "*=" => Operator::Times,
        "/" | "/=" => Operator::Divide,
        "%" | "%=" => Operator::Remainder,
        "&" | "&=" => Operator::BitAnd,
        "|" | "|=" => Operator::BitOr,
        "^" | "^=" => Operator::BitXor,
        "~" => Operator::Complement,
        "<<" | "<<=" => Operator::ShiftLeft,
        ">>" | ">>=" => Operator::ShiftRight,
        ">>>" | ">>>=" => Operator::ShiftRightUnsigned,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "!=" => Operator::NotEqual,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "!" => Operator::Not,
        "++" | "--" => Operator::Step,
        _ => Operator::Equal,
    }
}
