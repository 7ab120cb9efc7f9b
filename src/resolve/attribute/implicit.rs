//! The calls that the compiler makes although they are not written.

use super::arguments::Arg;
use super::calls::Making;
use super::overloads::Invocation;
use super::variables::Qualifier;
use super::{Env, Walk};
use crate::facts::code::{Body, Expr, Position, Site, SiteKind, Stmt, TypeCode};
use crate::facts::outline::{CONSTRUCTOR, Flags};
use crate::resolve::symbols::{Class, Method, Reason, STRING, Scope, Ty};

impl<'a> Walk<'_, 'a> {
    /// For a constructor that calls no other.
    pub(super) fn implicit_super(&mut self, method: Option<&'a Method<'a>>, body: &Body, env: Env<'a>) {
        let calls_constructor = |statement: &Stmt| match statement {
            Stmt::Expr(Expr::Call(call)) => self.code.sites[call.site as usize].kind != SiteKind::Call,
            _ => false,
        };
        if method.is_some_and(|it| it.decl.name == CONSTRUCTOR) && !body.statements.iter().any(calls_constructor) {
            self.call_super(body.position, &[], env);
        }
    }

    /// Those of constructors that are generated, and of enum constants without arguments.
    pub(super) fn unwritten_constructor_calls(&mut self, class: &'a Class<'a>, code: &'a TypeCode) {
        let env = Env { class, scope: Scope::Body(class), locals: None };
        let constructors = self.symbols.declared_methods(class, CONSTRUCTOR);
        let outer_caller = self.caller.take();
        if let Some(calls) = &code.super_calls {
            for types in calls {
                let args = self.symbols.types(types, env.scope).iter().map(|&ty| Arg::Typed(self.symbols.capture(ty)));
                self.call_super(code.written.name, self.symbols.list(args), env);
            }
        } else if constructors.iter().any(|it| it.is(Flags::IMPLICIT)) && !class.decl.flags.contains(Flags::IMPLICIT) {
            self.call_super(code.written.name, &[], env);
        }
        if constructors.iter().any(|it| !it.is(Flags::IMPLICIT)) {
            for field in code.fields.iter().filter(|field| field.is_bare_constant) {
                let choice =
                    self.choose_constructor(class.raw(), Making { infers: false, is_subclass: false }, &[], env);
                self.record_implicit(SiteKind::ImplicitNew, &class.decl.name, field.written.name, None, &choice);
            }
        }
        self.caller = outer_caller;
    }

    /// The constructors of `Object`, `Enum` and `Record` do nothing that anyone asks about.
    fn call_super(&mut self, position: Position, args: &'a [Arg<'a>], env: Env<'a>) {
        let is_written = env.class.decl.superclass.is_some();
        if let Some(superclass) = self.symbols.superclass(env.class).filter(|ty| is_written && !ty.is_object()) {
            let choice = self.choose_constructor(superclass, Making { infers: false, is_subclass: true }, args, env);
            self.record_implicit(SiteKind::ImplicitSuper, "super", position, None, &choice);
        }
    }

    pub(super) fn implicit_close(&mut self, resource: Ty<'a>, position: Position, env: Env<'a>) {
        self.call_implicitly(SiteKind::ImplicitClose, resource, "close", position, env);
    }

    /// For the local just declared, which is under Lombok's `@Cleanup`.
    pub(super) fn implicit_cleanup(&mut self, method: &str, position: Position, env: Env<'a>) {
        if let Some(local) = env.locals {
            self.call_implicitly(SiteKind::ImplicitClose, self.symbols.capture(local.ty), method, position, env);
        }
    }

    /// A source of unknown type may be an array, which takes no calls.
    pub(super) fn implicit_iteration(&mut self, source: Ty<'a>, position: Position, env: Env<'a>) {
        if matches!(source, Ty::Unknown(_)) || self.symbols.element_of(source).is_some() {
            return;
        }
        if let Some(iterator) = self.call_implicitly(SiteKind::ImplicitIteration, source, "iterator", position, env) {
            for name in ["hasNext", "next"] {
                self.call_implicitly(SiteKind::ImplicitIteration, iterator, name, position, env);
            }
        }
    }

    /// For an operand of a concatenation.
    pub(super) fn implicit_to_string(&mut self, operand: Ty<'a>, position: Position, env: Env<'a>) {
        if matches!(operand, Ty::Class(..) | Ty::Array(_) | Ty::Var(_) | Ty::Meet(_)) && !operand.is(STRING) {
            self.call_implicitly(SiteKind::ImplicitToString, operand, "toString", position, env);
        }
    }

    /// Returns the call's type, if it resolves.
    fn call_implicitly(
        &mut self,
        kind: SiteKind,
        receiver: Ty<'a>,
        name: &str,
        position: Position,
        env: Env<'a>,
    ) -> Option<Ty<'a>> {
        if self.watch.is_some() {
            return None;
        }
        let overloads = self.members(Qualifier::Value(receiver), name, &[], &[], env);
        let choice =
            self.choose(&overloads, &[]).map_err(|failure| self.explain(failure, &overloads, Some(receiver), name));
        self.record_implicit(kind, name, position, Some(receiver), &choice);
        Some(self.symbols.capture(choice.ok()?.candidate.signature(self.symbols).returns(self.symbols)))
    }

    fn record_implicit(
        &mut self,
        kind: SiteKind,
        callee: &str,
        position: Position,
        receiver: Option<Ty<'a>>,
        choice: &Result<Invocation<'a>, Reason<'a>>,
    ) {
        let site = Site { caller: self.caller, kind, callee: callee.into(), position };
        self.out.implicit_calls.push((site, self.outcome_of(receiver, choice)));
    }
}
