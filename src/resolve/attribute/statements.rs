//! Statements, and the variables that they and their patterns bring into scope (JLS 6.3).

use super::arguments::Arg;
use super::flow::Flow;
use super::variables::{Meaning, Qualifier};
use super::{Env, Results, SYNTAX_ERROR, Walk, flow};
use crate::facts::code::{Expr, ForEach, Link, Loop, Operator, Pattern, Stmt, Switch, Try, Variable, VariableName};
use crate::facts::constant::Value;
use crate::facts::outline::{TypeKind, TypeRef};
use crate::resolve::symbols::{Local, Scope, Ty};

/// The pattern variables that a condition binds when it is true, and when it is false.
#[derive(Default)]
pub struct Bindings<'a> {
    pub when_true: Vec<(&'a VariableName, Ty<'a>)>,
    pub when_false: Vec<(&'a VariableName, Ty<'a>)>,
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn block(&mut self, statements: &'a [Stmt], env: Env<'a>) -> Env<'a> {
        statements.iter().fold(env, |env, statement| self.statement(statement, env))
    }

    /// Returns what is in scope after the statement.
    fn statement(&mut self, statement: &'a Stmt, env: Env<'a>) -> Env<'a> {
        match statement {
            Stmt::Local { variable, value, is_final } => return self.local(variable, value.as_ref(), *is_final, env),
            Stmt::Class(index) => {
                let class = self.symbols.local_class(*index as usize, env.class, env.scope, env.locals);
                self.class(class, *index as usize);
                return Env { scope: Scope::LocalClass(class), ..env };
            }
            Stmt::If(arms, otherwise) => return self.if_chain(arms, otherwise.as_deref(), env),
            Stmt::Loop(it) => return self.basic_loop(it, env),
            Stmt::Labeled(_, body) => return self.statement(body, env),
            Stmt::Cleanup(method, position) => self.implicit_cleanup(method, *position, env),
            Stmt::Initialise(ty, value) => self.assign(value, self.symbols.ty(ty, env.scope), env),
            Stmt::Throw(value) if self.watch.is_some() => {
                let thrown = self.arg(value, env);
                self.expect(thrown, |walk| vec![walk.symbols.class_named("java.lang.Throwable").raw()]);
                self.complete(thrown, None);
            }
            Stmt::Expr(value) | Stmt::Throw(value) => self.visit(value, env),
            Stmt::Block(statements) => {
                let _ = self.block(statements, env);
            }
            Stmt::ForEach(it) => self.for_each(it, env),
            Stmt::Switch(switch) => self.switch(switch, env),
            Stmt::Try(it) => self.try_statement(it, env),
            Stmt::Return(Some(value)) => {
                let is_in_lambda = matches!(self.returns, Results::Collected(_));
                let value = if is_in_lambda { self.narrowable(value, env) } else { self.arg(value, env) };
                match &mut self.returns {
                    Results::Collected(values) => values.push(value),
                    &mut Results::Typed(target) => {
                        let _ = self.complete(value, target);
                    }
                }
            }
            Stmt::Yield(value) => {
                let value = self.narrowable(value, env);
                self.yields.push(value);
            }
            Stmt::Return(None) | Stmt::Break(_) | Stmt::Continue => {}
        }
        env
    }

    fn local(&mut self, variable: &'a Variable, value: Option<&'a Expr>, is_final: bool, env: Env<'a>) -> Env<'a> {
        let name = &variable.name;
        let Some(value) = value else { return self.declare(env, name, self.symbols.ty(&variable.ty, env.scope)) };
        let ty = if variable.ty == TypeRef::Inferred {
            self.expr(value, env)
        } else {
            let ty = self.symbols.ty(&variable.ty, env.scope);
            self.assign(value, ty, self.declare(env, name, ty));
            ty
        };
        let constant = if is_final { self.keep_constant(value, ty, env) } else { None };
        self.declare_local(env, Local { name, ty, constant, earlier: None })
    }

    fn if_chain(&mut self, arms: &'a [(Expr, Stmt)], otherwise: Option<&'a Stmt>, env: Env<'a>) -> Env<'a> {
        let mut current = env;
        let mut conditions = Vec::with_capacity(arms.len());
        for (condition, then) in arms {
            let bindings = self.condition(condition, current);
            self.statement(then, self.bind(current, &bindings.when_true));
            current = self.bind(current, &bindings.when_false);
            conditions.push(bindings);
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise, current);
        }

        // When only one branch can fall out of the statement, what it knows stays known.
        let (Some(first), Some((_, then))) = (conditions.first(), arms.first()) else { return env };
        if first.when_true.is_empty() && first.when_false.is_empty() {
            return env;
        }
        // The loops inside have been walked, each with its own variables in scope.
        let flow = Flow { is_true: &|condition| self.true_conditions.contains(&std::ptr::from_ref(condition)) };
        let completes = |statement| flow.completes_normally(statement);
        let rest_completes = arms[1..].iter().map(|(_, then)| then).any(completes) || otherwise.is_none_or(completes);
        match (completes(then), rest_completes) {
            (true, false) => self.bind(env, &first.when_true),
            (false, true) => self.bind(env, &first.when_false),
            _ => env,
        }
    }

    fn basic_loop(&mut self, it: &'a Loop, env: Env<'a>) -> Env<'a> {
        let inside = self.block(&it.init, env);
        let bindings = it.condition.as_ref().map(|condition| self.condition(condition, inside)).unwrap_or_default();
        if let Some(condition) = it.condition.as_ref().filter(|condition| self.is_always_true(condition, inside)) {
            self.true_conditions.insert(condition);
        }
        let inside = if it.tests_first { self.bind(inside, &bindings.when_true) } else { inside };
        for update in &it.update {
            self.visit(update, inside);
        }
        self.statement(&it.body, inside);
        if bindings.when_false.is_empty() || flow::breaks_out(&it.body) {
            env
        } else {
            self.bind(env, &bindings.when_false)
        }
    }

    pub(super) fn is_always_true(&self, condition: &Expr, env: Env<'a>) -> bool {
        self.constant(condition, env) == Some(Value::Boolean(true))
    }

    fn for_each(&mut self, it: &'a ForEach, env: Env<'a>) {
        let symbols = self.symbols;
        let ForEach { element: variable, source, position, body } = it;
        let source = self.expr(source, env);
        self.implicit_iteration(source, *position, env);
        self.expect(Arg::Typed(source), |_| {
            let element =
                (variable.ty != TypeRef::Inferred).then(|| symbols.array_of(symbols.ty(&variable.ty, env.scope)));
            element.into_iter().chain([symbols.class_named("java.lang.Iterable").raw()]).collect()
        });
        let element = || {
            let iterable = symbols.class_named("java.lang.Iterable");
            let from_iterable = || {
                Some(symbols.as_super(source, iterable)?.args().first().copied().unwrap_or_else(|| symbols.object()))
            };
            let reason = || source.doubt().or_else(|| symbols.lineage(source.class()?).gap).unwrap_or("not iterable");
            symbols.element_of(source).or_else(from_iterable).unwrap_or_else(|| Ty::Unknown(reason()))
        };
        let ty = if variable.ty == TypeRef::Inferred { element() } else { symbols.ty(&variable.ty, env.scope) };
        self.statement(body, self.declare(env, &variable.name, ty));
    }

    fn try_statement(&mut self, it: &'a Try, env: Env<'a>) {
        let mut with_resources = env;
        for (resource, position) in &it.resources {
            let ty = if let Stmt::Expr(variable) = resource {
                self.expr(variable, with_resources)
            } else {
                with_resources = self.statement(resource, with_resources);
                with_resources.locals.map_or(Ty::Unknown(SYNTAX_ERROR), |local| self.symbols.capture(local.ty))
            };
            self.implicit_close(ty, *position, with_resources);
        }
        self.block(&it.body, with_resources);
        for catch in &it.catches {
            let ty = self.symbols.least_upper_bound(self.symbols.types(&catch.alternatives, env.scope));
            self.block(&catch.body, self.declare(env, &catch.name, ty));
        }
        self.block(&it.finally, env);
    }

    pub(super) fn switch(&mut self, switch: &'a Switch, mut env: Env<'a>) {
        let selector = self.expr(&switch.selector, env);
        for case in &switch.cases {
            for constant in &case.constants {
                self.case_constant(constant, selector, env);
            }
            let mut bound = Vec::new();
            for pattern in &case.patterns {
                self.pattern(pattern, selector, env, &mut bound);
            }
            let mut inside = self.bind(env, &bound);
            if let Some(guard) = &case.guard {
                let bindings = self.condition(guard, inside);
                inside = self.bind(inside, &bindings.when_true);
            }
            for statement in &case.body {
                inside = self.statement(statement, inside);
                // A local stays in scope for the groups below, while a pattern's variable does not.
                if let (Stmt::Local { .. }, Some(local), false) = (statement, inside.locals, case.is_rule) {
                    env = self.declare_local(env, *local);
                }
            }
        }
    }

    /// An enum's constants need not be in scope.
    fn case_constant(&mut self, constant: &'a Expr, selector: Ty<'a>, env: Env<'a>) {
        if self.meet_cursor_in_case(constant, selector, env) {
            return;
        }
        let Expr::Name(name) = *constant else { return self.visit(constant, env) };
        let is_enum = |ty: &Ty| ty.class().is_some_and(|class| class.decl.kind == TypeKind::Enum);
        let is_member = self.symbols.class_bounds(selector).iter().any(is_enum)
            || selector.doubt().is_some()
                && !matches!(self.simple_name(self.text(name), env), Meaning::Field(..) | Meaning::Local(_));
        if is_member {
            self.use_name(name, self.select(Qualifier::Value(selector), self.text(name), env));
        } else {
            self.visit(constant, env);
        }
    }

    pub(super) fn condition(&mut self, condition: &'a Expr, env: Env<'a>) -> Bindings<'a> {
        match condition {
            Expr::Unary(Operator::Not, operand) => {
                let Bindings { when_true, when_false } = self.condition(operand, env);
                Bindings { when_true: when_false, when_false: when_true }
            }
            Expr::InstanceOf(parts) => {
                let value = self.expr(&parts.0, env);
                let mut bindings = Bindings::default();
                self.pattern(&parts.1, value, env, &mut bindings.when_true);
                bindings
            }
            Expr::Binary(first, rest) if is_logical(rest) => {
                // Whatever comes before the first `&&` or `||` is one operand, and binds nothing unless it is alone.
                let (plain, logical) = rest.split_at(rest.iter().take_while(|it| !it.operator.is_logical()).count());
                let bindings = if plain.is_empty() {
                    self.condition(first, env)
                } else {
                    let first = self.expr(first, env);
                    plain.iter().fold(first, |left, link| self.operate(left, link, env));
                    Bindings::default()
                };
                logical.iter().fold(bindings, |left, link| self.logical(left, link.operator, &link.operand, env))
            }
            _ => {
                self.visit(condition, env);
                Bindings::default()
            }
        }
    }

    fn logical(&mut self, mut left: Bindings<'a>, operator: Operator, right: &'a Expr, env: Env<'a>) -> Bindings<'a> {
        if operator == Operator::And {
            left.when_true.append(&mut self.condition(right, self.bind(env, &left.when_true)).when_true);
            Bindings { when_false: Vec::new(), ..left }
        } else {
            left.when_false.append(&mut self.condition(right, self.bind(env, &left.when_false)).when_false);
            Bindings { when_true: Vec::new(), ..left }
        }
    }

    pub(super) fn bind(&self, env: Env<'a>, bindings: &[(&'a VariableName, Ty<'a>)]) -> Env<'a> {
        // Past the budget every call is unresolved anyway.
        let affordable = bindings.iter().take_while(|_| self.budget.spend(1));
        affordable.fold(env, |env, &(name, ty)| self.declare(env, name, ty))
    }

    fn pattern(
        &mut self,
        pattern: &'a Pattern,
        value: Ty<'a>,
        env: Env<'a>,
        out: &mut Vec<(&'a VariableName, Ty<'a>)>,
    ) {
        let symbols = self.symbols;
        match pattern {
            Pattern::Any => {}
            Pattern::Binding(Variable { name, ty: TypeRef::Inferred }) => out.push((name, value)),
            Pattern::Binding(Variable { name, ty }) => out.push((name, symbols.ty(ty, env.scope))),
            Pattern::Record(written, components) => {
                let record = symbols.capture(self.record_type(symbols.ty(written, env.scope), value));
                for (position, component) in components.iter().enumerate() {
                    let declared = record.class().and_then(|class| {
                        let written = class.decl.components.get(position)?;
                        Some(symbols.seen_from(symbols.ty(written, Scope::Body(class)), class, record).bounded())
                    });
                    self.pattern(
                        component,
                        declared.unwrap_or(Ty::Unknown(record.doubt().unwrap_or(SYNTAX_ERROR))),
                        env,
                        out,
                    );
                }
            }
        }
    }

    /// Infers the arguments that a record pattern leaves out from the value that it tests (JLS 18.5.5).
    fn record_type(&self, written: Ty<'a>, value: Ty<'a>) -> Ty<'a> {
        let symbols = self.symbols;
        let mut solver = self.solver();
        let Some(class) = written.class().filter(|_| written.is_raw()) else { return written };
        let open = Ty::Class(class, symbols.list(class.vars.iter().map(|_| solver.fresh())));
        for &bound in symbols.class_bounds(value) {
            let ours = bound.class().and_then(|above| symbols.as_super(open, above)).map_or(&[][..], Ty::args);
            for (&ours, &theirs) in ours.iter().zip(symbols.capture(bound).args()) {
                solver.is_same(ours, theirs);
            }
        }
        symbols.rewrite(solver.apply(open), &mut |part| matches!(part, Ty::Infer(_)).then_some(Ty::Wildcard))
    }
}

pub fn is_logical(chain: &[Link]) -> bool {
    chain.last().is_some_and(|link| link.operator.is_logical())
}
