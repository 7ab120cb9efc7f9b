//! The types of expressions other than calls (JLS 15).

use super::arguments::Arg;
use super::statements::is_logical;
use super::variables::Qualifier;
use super::{Env, SYNTAX_ERROR, Walk};
use crate::facts::code::{Expr, Link, Operator, Switch};
use crate::facts::constant::Value;
use crate::facts::outline::{Primitive, TypeRef};
use crate::resolve::symbols::{STRING, Ty};

impl<'a> Walk<'_, 'a> {
    /// The type of an expression that has no target.
    pub(super) fn expr(&mut self, expr: &'a Expr, env: Env<'a>) -> Ty<'a> {
        let arg = self.arg(expr, env);
        self.complete(arg, None)
    }

    /// Resolves the calls and names in an expression whose type does not matter.
    pub(super) fn visit(&mut self, expr: &'a Expr, env: Env<'a>) {
        if !matches!(expr, Expr::Literal(_) | Expr::Null) {
            self.expr(expr, env);
        }
    }

    pub(super) fn assign(&mut self, value: &'a Expr, target: Ty<'a>, env: Env<'a>) {
        match value {
            Expr::Literal(_) | Expr::Null => {}
            Expr::Array(parts) if parts.0 == TypeRef::Inferred => self.elements(&parts.2, target, env),
            _ => {
                let arg = self.arg(value, env);
                self.complete(arg, Some(target));
            }
        }
    }

    pub(super) fn arg(&mut self, expr: &'a Expr, env: Env<'a>) -> Arg<'a> {
        match expr {
            Expr::Literal(Value::Int(value)) => Arg::Constant(*value),
            Expr::Call(call) => self.call(call, env),
            Expr::New(new) => self.creation(new, env),
            Expr::Lambda(lambda) => self.lambda(lambda, env),
            Expr::Reference(reference) => self.reference(reference, env),
            Expr::Conditional(parts) => {
                let bindings = self.condition(&parts[0], env);
                let branches = [(&parts[1], bindings.when_true), (&parts[2], bindings.when_false)];
                let values = branches.map(|(value, bound)| self.narrowable(value, self.bind(env, &bound)));
                self.choice(&values)
            }
            Expr::Switch(switch) => self.switch_value(switch, env),
            _ => Arg::Typed(self.standalone(expr, env)),
        }
    }

    fn standalone(&mut self, expr: &'a Expr, env: Env<'a>) -> Ty<'a> {
        let symbols = self.symbols;
        match expr {
            Expr::Null => Ty::Null,
            Expr::Literal(value) => value.primitive().map_or_else(|| symbols.class_named(STRING).raw(), Ty::Prim),
            Expr::Name(_) | Expr::Field(..) | Expr::Super(_) | Expr::Type(_) => match self.qualifier(expr, env) {
                Qualifier::Type(ty) => Ty::Unknown(ty.doubt().unwrap_or(SYNTAX_ERROR)),
                qualifier => self.type_of(qualifier, env),
            },
            Expr::This(named) => {
                let class = named.as_deref().map_or(Some(env.class), |name| self.named_class(name, env));
                class.map_or(Ty::Unknown(SYNTAX_ERROR), |class| symbols.this_type(class))
            }
            Expr::Array(parts) => {
                let ty = symbols.ty(&parts.0, env.scope);
                for size in &parts.1 {
                    self.visit(size, env);
                }
                self.elements(&parts.2, ty, env);
                ty
            }
            Expr::Index(parts) => {
                let array = self.expr(&parts[0], env);
                self.visit(&parts[1], env);
                symbols.capture(self.element_type(array))
            }
            Expr::Cast(written, value) => self.cast(written, value, env),
            Expr::ClassLiteral(written) => symbols.class_object(match symbols.ty(written, env.scope) {
                Ty::Void => symbols.class_named("java.lang.Void").raw(),
                ty => symbols.erasure(symbols.boxed(ty)),
            }),
            Expr::Assign(parts) => {
                let target = self.expr(&parts[0], env);
                self.assign(&parts[1], symbols.uncapture(target), env);
                target
            }
            Expr::CompoundAssign(parts) => {
                let target = self.expr(&parts.0, env);
                self.operate(target, &parts.1, env);
                target
            }
            Expr::Binary(first, rest) if !is_logical(rest) => {
                let first = self.expr(first, env);
                rest.iter().fold(first, |left, link| self.operate(left, link, env))
            }
            Expr::Unary(Operator::Not, _) | Expr::Binary(..) | Expr::InstanceOf(_) => {
                self.condition(expr, env);
                Ty::Prim(Primitive::Boolean)
            }
            Expr::Unary(Operator::Step, operand) => self.expr(operand, env),
            Expr::Unary(_, operand) => {
                let operand = self.expr(operand, env);
                self.promoted(operand, Ty::Prim(Primitive::Int))
            }
            Expr::Broken(inner) => {
                for expr in inner {
                    self.visit(expr, env);
                }
                Ty::Unknown(SYNTAX_ERROR)
            }
            Expr::Call(_)
            | Expr::New(_)
            | Expr::Lambda(_)
            | Expr::Reference(_)
            | Expr::Conditional(_)
            | Expr::Switch(_) => self.expr(expr, env),
        }
    }

    fn elements(&mut self, elements: &'a [Expr], array: Ty<'a>, env: Env<'a>) {
        let element = self.element_type(array);
        for value in elements {
            self.assign(value, element, env);
        }
    }

    fn element_type(&self, array: Ty<'a>) -> Ty<'a> {
        self.symbols.element_of(array).unwrap_or(Ty::Unknown(array.doubt().unwrap_or("not an array")))
    }

    fn cast(&mut self, written: &'a [TypeRef], value: &'a Expr, env: Env<'a>) -> Ty<'a> {
        let ty = match self.symbols.types(written, env.scope) {
            [only] => *only,
            several => Ty::Meet(several),
        };
        // A cast is a target for a lambda or a method reference, but not for a generic call.
        let arg = self.arg(value, env);
        self.complete(arg, matches!(arg, Arg::Lambda(_) | Arg::Reference(_)).then_some(ty));
        self.symbols.capture(ty)
    }

    /// Applies an operator other than `&&` and `||`.
    pub(super) fn operate(&mut self, left: Ty<'a>, link: &'a Link, env: Env<'a>) -> Ty<'a> {
        let symbols = self.symbols;
        let operator = link.operator;
        let right = self.arg(&link.operand, env);
        // Completion expects such an operand to be like the one before it.
        if operator.is_comparison() || operator.is_shift() || operator == Operator::Plus && left.is(STRING) {
            self.expect(right, |_| vec![left]);
        }
        let right = self.complete(right, None);
        let is_text = |ty: Ty<'a>| !matches!(ty, Ty::Unknown(_)) && symbols.unboxed(ty).is_none();
        let is_boolean = |ty: Ty<'a>| symbols.unboxed(ty) == Some(Primitive::Boolean);
        if operator.is_shift() {
            self.promoted(left, Ty::Prim(Primitive::Int))
        } else if operator == Operator::Plus && (is_text(left) || is_text(right)) {
            self.implicit_to_string(left, link.position, env);
            self.implicit_to_string(right, link.position, env);
            symbols.class_named(STRING).raw()
        } else if operator.is_comparison() || is_boolean(left) || is_boolean(right) {
            Ty::Prim(Primitive::Boolean)
        } else {
            self.promoted(left, right)
        }
    }

    /// Binary numeric promotion (JLS 5.6).
    fn promoted(&self, left: Ty<'a>, right: Ty<'a>) -> Ty<'a> {
        match [left, right].map(|ty| self.symbols.unboxed(ty)) {
            [Some(left), Some(right)] => Ty::Prim(left.max(right).max(Primitive::Int)),
            _ => Ty::Unknown(left.doubt().or(right.doubt()).unwrap_or("not a number")),
        }
    }

    fn switch_value(&mut self, switch: &'a Switch, env: Env<'a>) -> Arg<'a> {
        let outer = std::mem::take(&mut self.yields);
        self.switch(switch, env);
        let values = std::mem::replace(&mut self.yields, outer);
        self.choice(&values)
    }

    /// A conditional or a switch: a number if all its values are numbers, else whatever its target wants.
    fn choice(&self, values: &[Arg<'a>]) -> Arg<'a> {
        let types: Option<Vec<Ty>> = values.iter().map(|value| value.standalone_type()).collect();
        let numeric = types.and_then(|types| self.numeric_choice(values, &types));
        numeric.map_or_else(|| Arg::Choice(self.symbols.list(values.iter().copied())), Arg::Typed)
    }

    /// JLS 15.25.1, 15.25.2.
    pub(super) fn numeric_choice(&self, values: &[Arg<'a>], types: &[Ty<'a>]) -> Option<Ty<'a>> {
        let primitives: Vec<Primitive> = types.iter().map(|&ty| self.symbols.unboxed(ty)).collect::<Option<_>>()?;
        if types.iter().all(|ty| *ty == types[0]) {
            return types.first().copied();
        }
        let holds_all = |&wide: &Primitive| {
            primitives.iter().zip(values).all(|(narrow, value)| narrow.widens_to(wide) || value.narrows_to(wide))
        };
        let candidates = Primitive::ALL.into_iter().filter(|it| primitives.contains(it) || *it == Primitive::Int);
        candidates.into_iter().find(holds_all).map(Ty::Prim)
    }
}
