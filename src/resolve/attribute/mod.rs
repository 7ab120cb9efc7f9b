//! Walks one file's code, typing each expression and choosing each call's target.
//!
//! Every expression is visited once. One whose type depends on its context is first turned into an
//! [`Arg`], which overload resolution can test against any number of parameters without side
//! effects, and is then committed to the parameter that won.

mod arguments;
mod calls;
mod cursor;
mod expressions;
mod flow;
mod functional;
mod overloads;
mod references;
mod statements;
mod variables;

use std::sync::Arc;

use super::symbols::{Class, Local, Locals, Method, Reason, Scope, Symbols, TOO_COMPLEX, Ty};
use super::typing::{Budget, Solver};
use super::{Call, Cursor, Offers, Resolved, Target, Unit};
use crate::facts::code::{Body, SiteIndex};
use crate::facts::outline::{CONSTRUCTOR, Flags, Nesting};
use crate::facts::{Code, Key, Text};
use arguments::Arg;
use cursor::Watch;

/// The solver's steps for a file, for each of its call sites, and for each body when those run out.
const FILE_BUDGET: i64 = 2_000_000;
const SITE_BUDGET: i64 = 2_000;
const BODY_BUDGET: i64 = 20_000;

const SYNTAX_ERROR: Reason = "syntax error";

pub fn file<'a>(symbols: &Symbols<'a>, unit: &Arc<Unit>, code: &'a Code) -> Resolved {
    let budget = Budget::default();
    let walk = Walk::through(symbols, &budget, unit, code, None);
    if symbols.recorder.too_deep.get() { Resolved::failed(code, TOO_COMPLEX) } else { walk.out }
}

pub fn cursor<'a, T>(
    symbols: &Symbols<'a>,
    unit: &Arc<Unit>,
    code: &'a Code,
    cursor: Cursor,
    is_wanted: &dyn Fn(&str) -> bool,
    consume: impl FnOnce(Offers) -> T,
) -> Option<T> {
    Walk::through(symbols, &Budget::default(), unit, code, Some(Watch::new(cursor))).offer(is_wanted, consume)
}

struct Walk<'s, 'a> {
    symbols: &'s Symbols<'a>,
    budget: &'s Budget,
    code: &'a Code,
    out: Resolved,
    returns: Results<'a>,
    /// The values of the innermost switch expression.
    yields: Vec<Arg<'a>>,
    /// How many bodies are open.
    nesting: usize,
    /// Only for completion.
    watch: Option<Watch<'a>>,
}

/// What becomes of the value of a `return`.
enum Results<'a> {
    Typed(Option<Ty<'a>>),
    /// In a lambda, whose target decides later.
    Collected(Vec<Arg<'a>>),
}

/// What is in scope at one point of the code.
#[derive(Clone, Copy)]
struct Env<'a> {
    class: &'a Class<'a>,
    scope: Scope<'a>,
    locals: Locals<'a>,
}

impl<'s, 'a> Walk<'s, 'a> {
    fn through(
        symbols: &'s Symbols<'a>,
        budget: &'s Budget,
        unit: &Arc<Unit>,
        code: &'a Code,
        watch: Option<Watch<'a>>,
    ) -> Self {
        let file = symbols.source_file(unit);
        let out = Resolved::failed(code, SYNTAX_ERROR);
        budget.grant(FILE_BUDGET + SITE_BUDGET * code.sites.len() as i64);
        let mut walk =
            Self { symbols, budget, code, out, returns: Results::Typed(None), yields: Vec::new(), nesting: 0, watch };
        for (index, _) in file.outline.types.iter().enumerate().filter(|(_, decl)| decl.nesting == Nesting::TopLevel) {
            walk.class(symbols.class_in(file, index), index);
        }
        walk
    }

    fn class(&mut self, class: &'a Class<'a>, index: usize) {
        let symbols = self.symbols;
        let parents =
            symbols.parents(class).iter().filter(|parent| !(class.is_interface() && parent.raw().is_object()));
        self.out.supertypes[index] = parents.map(|parent| parent.name.into()).collect();
        for body in &self.code.types[index].bodies {
            self.body(class, body);
        }
        for member in class.decl.member_types.iter().filter_map(|&(_, member)| member) {
            self.class(symbols.class_in(class.file, member as usize), member as usize);
        }
    }

    fn body(&mut self, class: &'a Class<'a>, body: &'a Body) {
        let symbols = self.symbols;
        let method = body.method.and_then(|index| {
            let name = &class.decl.methods[index as usize].name;
            symbols
                .declared_methods(class, name)
                .get(class.decl.methods.named(name).binary_search(&index).ok()?)
                .copied()
        });
        let mut env = Env { class, scope: method.map_or(Scope::Body(class), |method| method.scope), locals: None };
        if let Some(method) = method {
            self.record_overrides(method);
            env = body
                .params
                .iter()
                .zip(symbols.params(method))
                .fold(env, |env, (name, &ty)| self.declare(env, name, ty));
        }
        // An inner body must not refill the budget, or the expression around it would not know that it ran out.
        if self.nesting == 0 {
            self.budget.grant(BODY_BUDGET);
        }
        let outer = std::mem::replace(&mut self.returns, Results::Typed(method.map(|method| symbols.returns(method))));
        self.nesting += 1;
        self.block(&body.statements, env);
        self.nesting -= 1;
        self.returns = outer;
    }

    fn record_overrides(&mut self, method: &'a Method<'a>) {
        if self.watch.is_some() {
            return;
        }
        let symbols = self.symbols;
        let class = method.owner;
        let name = &method.decl.name;
        let can_override = |method: &Method| !method.is(Flags::STATIC) && !method.is(Flags::PRIVATE);
        let Some(id) = method.decl.id.filter(|_| can_override(method) && name != CONSTRUCTOR) else { return };
        for &above in
            symbols.lineage(class).classes.iter().skip(1).flat_map(|above| symbols.declared_methods(above, name))
        {
            let is_member = symbols.is_inherited(above.decl.flags, above.owner, class)
                && (above.is(Flags::PUBLIC) || !class.is_interface());
            if can_override(above) && is_member && symbols.same_signature(method, above, symbols.this_type(class)) {
                self.out.overrides.push((id, name.clone(), self.target(above)));
            }
        }
    }

    fn declare(&self, env: Env<'a>, name: &'a Text, ty: Ty<'a>) -> Env<'a> {
        Env { locals: Some(self.symbols.arena.alloc(Local { name, ty, earlier: env.locals })), ..env }
    }

    fn solver(&self) -> Solver<'s, 'a> {
        Solver::new(self.symbols, self.budget)
    }

    fn callee(&self, site: SiteIndex) -> &'a str {
        &self.code.sites[site as usize].callee
    }

    fn record(&mut self, site: SiteIndex, receiver: Option<Ty<'a>>, target: Result<Target, Reason<'a>>) {
        let receiver_type = receiver.and_then(|ty| self.symbols.erased_name(ty));
        let target = if self.budget.is_spent() { Err(TOO_COMPLEX) } else { target };
        self.out.calls[site as usize] = Call { receiver_type, target: target.map_err(Text::new) };
    }

    fn target(&self, method: &'a Method<'a>) -> Target {
        let symbols = self.symbols;
        // Recorded even for a library's method, so that its callers can be found by key.
        symbols.recorder.note(Key::members(method.owner.name, &method.decl.name));
        let parameters =
            symbols.params(method).iter().map(|&param| symbols.erased_name(param).unwrap_or_else(|| "?".into()));
        Target { type_name: method.owner.name.into(), parameters: parameters.collect(), id: method.decl.id }
    }
}
