//! Walks one file's code, typing each expression and choosing each call's target.
//!
//! Every expression is visited once. One whose type depends on its context is first turned into an
//! [`Arg`], which overload resolution can test against any number of parameters without side
//! effects, and is then committed to the parameter that won.

mod annotations;
mod arguments;
mod calls;
mod constants;
mod cursor;
mod expressions;
mod extensions;
mod flow;
mod functional;
mod implicit;
mod in_scope;
mod mentions;
mod overloads;
mod overrides;
mod references;
mod statements;
mod variables;

use std::cell::RefCell;
use std::sync::Arc;

use compact_str::ToCompactString;
use rustc_hash::FxHashSet;

use super::offers::spell_resolved;
use super::symbols::{Class, Field, Local, Locals, Method, Reason, Scope, Symbols, TOO_COMPLEX, Ty};
use super::typing::{Budget, Solver};
use super::{Call, Cursor, FieldType, Offers, Resolved, Target, Unit, Variables, Wanted};
use crate::facts::code::{Body, Expr, SiteIndex, VariableName};
use crate::facts::outline::Nesting;
use crate::facts::{Code, Key, MethodId, Text};
use arguments::Arg;
use constants::Constants;
use cursor::Watch;

/// The solver's steps for a file, for each of its call sites, and for each body when those run out.
const FILE_BUDGET: i64 = 2_000_000;
const SITE_BUDGET: i64 = 2_000;
const BODY_BUDGET: i64 = 20_000;

const SYNTAX_ERROR: Reason = "syntax error";

pub fn file<'a>(symbols: &Symbols<'a>, unit: &Arc<Unit>, code: &'a Code) -> Resolved {
    Walk::new(symbols, &Budget::default(), code).whole_file(unit)
}

pub fn file_and_variables<'a>(symbols: &Symbols<'a>, unit: &Arc<Unit>, code: &'a Code) -> (Resolved, Variables) {
    let variables = RefCell::default();
    let budget = Budget::default();
    let resolved = Walk { variables: Some(&variables), ..Walk::new(symbols, &budget, code) }.whole_file(unit);
    (resolved, variables.into_inner())
}

pub fn cursor<'a, T>(
    symbols: &Symbols<'a>,
    unit: &Arc<Unit>,
    code: &'a Code,
    cursor: Cursor,
    wanted: &'a Wanted<'a>,
    consume: impl FnOnce(Offers) -> T,
) -> Option<T> {
    let budget = Budget::default();
    let mut walk = Walk { watch: Some(Watch::new(cursor)), ..Walk::new(symbols, &budget, code) };
    walk.classes(unit);
    walk.offer(symbols.source_file(unit), wanted, consume)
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
    /// The member whose body is being walked.
    caller: Option<MethodId>,
    constants: Constants,
    /// The conditions of the loops so far that are constantly true.
    true_conditions: FxHashSet<*const Expr>,
    /// Only for completion.
    watch: Option<Watch<'a>>,
    /// Only for navigation.
    variables: Option<&'s RefCell<Variables>>,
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
    fn new(symbols: &'s Symbols<'a>, budget: &'s Budget, code: &'a Code) -> Self {
        budget.grant(FILE_BUDGET + SITE_BUDGET * code.sites.len() as i64);
        Self {
            symbols,
            budget,
            code,
            out: Resolved::failed(code, SYNTAX_ERROR),
            returns: Results::Typed(None),
            yields: Vec::new(),
            nesting: 0,
            caller: None,
            constants: Constants::default(),
            true_conditions: FxHashSet::default(),
            watch: None,
            variables: None,
        }
    }

    fn whole_file(mut self, unit: &Arc<Unit>) -> Resolved {
        self.classes(unit);
        let file = self.symbols.source_file(unit);
        self.mentions(file);
        self.annotations(file);
        if self.symbols.recorder.too_deep.get() { Resolved::failed(self.code, TOO_COMPLEX) } else { self.out }
    }

    fn classes(&mut self, unit: &Arc<Unit>) {
        let file = self.symbols.source_file(unit);
        for (index, _) in file.outline.types.iter().enumerate().filter(|(_, decl)| decl.nesting == Nesting::TopLevel) {
            self.class(self.symbols.class_in(file, index), index);
        }
    }

    fn class(&mut self, class: &'a Class<'a>, index: usize) {
        if self.watch.is_none() {
            self.record_declarations(class, index);
        }
        for body in &self.code.types[index].bodies {
            self.body(class, body);
        }
        for member in class.decl.member_types.iter().filter_map(|member| member.index) {
            self.class(self.symbols.class_in(class.file, member as usize), member as usize);
        }
    }

    fn record_declarations(&mut self, class: &'a Class<'a>, index: usize) {
        let symbols = self.symbols;
        let parents =
            symbols.parents(class).iter().filter(|parent| !(class.is_interface() && parent.raw().is_object()));
        self.out.supertypes[index].has_gap = self.symbols.lineage(class).gap.is_some();
        self.out.supertypes[index].direct = parents.map(|parent| parent.name.into()).collect();
        for above in symbols.lineage(class).classes.iter().skip(1).filter(|above| !above.raw().is_object()) {
            symbols.note_used_class(above);
            self.out.supertypes[index].all.push(above.name.into());
        }
        self.record_inherited_implementations(class);
        self.unwritten_constructor_calls(class, &self.code.types[index]);
        for (position, written) in self.code.types[index].fields.iter().enumerate() {
            let decl = &class.decl.fields[written.index as usize];
            let field = Field { owner: class, decl, ty: symbols.ty(&decl.ty, Scope::Body(class)) };
            let constant = self.field_value(field).map(|value| value.to_compact_string());
            self.out.fields[index][position] = FieldType { type_name: symbols.erased_name(field.ty), constant };
        }
    }

    fn body(&mut self, class: &'a Class<'a>, body: &'a Body) {
        let symbols = self.symbols;
        let method = body.method.and_then(|index| symbols.method_at(class, index));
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
        let outer_caller = std::mem::replace(&mut self.caller, body.id);
        self.nesting += 1;
        self.implicit_super(method, body, env);
        self.block(&body.statements, env);
        self.caller = outer_caller;
        self.nesting -= 1;
        self.returns = outer;
    }

    fn declare(&self, env: Env<'a>, name: &'a VariableName, ty: Ty<'a>) -> Env<'a> {
        self.declare_local(env, Local { name, ty, constant: None, earlier: None })
    }

    fn declare_local(&self, env: Env<'a>, local: Local<'a>) -> Env<'a> {
        if let Some(variables) = self.variables {
            variables.borrow_mut().types.insert(local.name.offset, spell_resolved(local.ty));
        }
        Env { locals: Some(self.symbols.arena.alloc(Local { earlier: env.locals, ..local })), ..env }
    }

    fn solver(&self) -> Solver<'s, 'a> {
        Solver::new(self.symbols, self.budget)
    }

    fn callee(&self, site: SiteIndex) -> &'a str {
        &self.code.sites[site as usize].callee
    }

    fn record(&mut self, site: SiteIndex, receiver: Option<Ty<'a>>, target: Result<Target, Reason<'a>>) {
        self.out.calls[site as usize] = self.outcome(receiver, target);
    }

    fn outcome(&self, receiver: Option<Ty<'a>>, target: Result<Target, Reason<'a>>) -> Call {
        let receiver_type = receiver.and_then(|ty| self.symbols.erased_name(ty));
        let target = if self.budget.is_spent() { Err(TOO_COMPLEX) } else { target };
        Call { receiver_type, target: target.map_err(Text::new), is_assumed: false, is_direct: false }
    }

    fn target(&self, method: &'a Method<'a>) -> Target {
        let symbols = self.symbols;
        let Method { owner, decl, .. } = method;
        symbols.note_used(owner.file, Key::members(owner.name, &decl.name));
        // A builder's setter stands for a field of the class around it.
        if let Some(field) = &decl.field {
            for holder in owner.outwards().take(2) {
                symbols.note_used(holder.file, Key::members(holder.name, field));
            }
        }
        let parameters =
            symbols.params(method).iter().map(|&param| symbols.erased_name(param).unwrap_or_else(|| "?".into()));
        Target {
            type_name: owner.name.into(),
            parameters: parameters.collect(),
            id: decl.id,
            field: decl.field.clone(),
            file: owner.file.key,
        }
    }
}
