//! Method calls and object creation: where to search for candidates (JLS 15.12.1, 15.9).

use super::arguments::Arg;
use super::overloads::{Candidate, Failure, Given, Invocation, Overloads};
use super::overrides::is_virtual;
use super::variables::{Meaning, Qualifier};
use super::{Env, SYNTAX_ERROR, Walk};
use crate::facts::code::{Call, Expr, New, SiteIndex, SiteKind};
use crate::facts::outline::{Flags, ImportKind, TypeRef};
use crate::resolve::symbols::{Class, Method, OBJECT, Reason, Ty};
use crate::resolve::{self, Target};

/// How a constructor is being used.
#[derive(Clone, Copy)]
pub struct Making {
    /// The class's type arguments are left to inference.
    pub infers: bool,
    /// By `super(...)` or an anonymous class.
    pub is_subclass: bool,
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn call(&mut self, call: &'a Call, env: Env<'a>) -> Arg<'a> {
        let symbols = self.symbols;
        let name = self.callee(call.site);
        let qualifier = match &call.receiver {
            Some(receiver) => Some(self.qualifier(receiver, env)),
            None => self.helper_with(name, env),
        };
        if let Some(value) = self.meet_cursor(call.site, qualifier, env) {
            return value;
        }
        let type_args = symbols.types(&call.type_args, env.scope);
        let args = self.args(&call.args, env);
        let constructed = match self.code.sites[call.site as usize].kind {
            SiteKind::This => Some(symbols.this_type(env.class)),
            SiteKind::Super => Some(symbols.superclass(env.class).unwrap_or(Ty::Unknown(SYNTAX_ERROR))),
            _ => None,
        };
        let receiver = qualifier.map(|qualifier| self.type_of(qualifier, env));
        let choice = match (constructed, qualifier) {
            (Some(ty), _) => self.choose_constructor(ty, Making { infers: false, is_subclass: true }, args, env),
            (None, Some(Qualifier::Value(value)))
                if let Some(choice) = self.choose_extension(call, value, args, env) =>
            {
                choice
            }
            (None, Some(qualifier)) => {
                let mut overloads = self.members(qualifier, name, type_args, args, env);
                if let Qualifier::Type(owner) = qualifier {
                    overloads.gap = self.gap_in_statics(owner);
                }
                self.choose(&overloads, args).map_err(|failure| self.explain(failure, &overloads, receiver, name))
            }
            (None, None) => self.choose_unqualified(name, args, env),
        };
        let receiver = match (qualifier, &choice) {
            // Of a method in a missing type, a static import is all that names the owner.
            (None, Err(_)) => {
                self.static_imports(ImportKind::Static, name, env).find(|it| it.missing.is_some()).map(|it| it.raw())
            }
            _ => receiver,
        };
        // What is called on the result of an assumed call is no surer.
        let is_on_assumed =
            matches!(&call.receiver, Some(Expr::Call(inner)) if self.out.calls[inner.site as usize].is_assumed);
        let choice = choice.map(|it| Invocation { is_assumed: it.is_assumed || is_on_assumed, ..it });
        let value = self.conclude(call.site, receiver, choice, args);
        self.out.calls[call.site as usize].is_direct |= matches!(qualifier, Some(Qualifier::Super(_)));
        value
    }

    /// Why a type may have static methods that are not known. None are inherited from interfaces.
    fn gap_in_statics(&self, owner: Ty<'a>) -> Option<Reason<'a>> {
        let has_all = |class| !self.symbols.lineage(class).lacks_superclass;
        self.symbols.gap_in(owner).filter(|_| !owner.class().is_some_and(has_all))
    }

    fn args(&mut self, args: &'a [Expr], env: Env<'a>) -> &'a [Arg<'a>] {
        self.symbols.arena.alloc_slice_fill_iter(args.iter().map(|arg| self.arg(arg, env)))
    }

    /// Records a site's outcome, and turns it into a value.
    pub(super) fn conclude(
        &mut self,
        site: SiteIndex,
        receiver: Option<Ty<'a>>,
        choice: Result<Invocation<'a>, Reason<'a>>,
        args: &[Arg<'a>],
    ) -> Arg<'a> {
        self.out.calls[site as usize] = self.outcome_of(receiver, &choice);
        match choice {
            Ok(invocation) => self.invoke(invocation),
            Err(reason) => self.give_up(args, reason),
        }
    }

    pub(super) fn outcome_of(
        &self,
        receiver: Option<Ty<'a>>,
        choice: &Result<Invocation<'a>, Reason<'a>>,
    ) -> resolve::Call {
        let target = choice.as_ref().map(|invocation| self.target_of(invocation.candidate)).map_err(|reason| *reason);
        let call = self.outcome(receiver, target);
        match choice {
            Ok(it) if call.target.is_ok() => {
                resolve::Call { is_assumed: it.is_assumed, is_direct: !is_virtual(it.candidate.method), ..call }
            }
            _ => call,
        }
    }

    pub(super) fn target_of(&self, candidate: Candidate<'a>) -> Target {
        let target = self.target(candidate.method);
        // An array's `clone` belongs to the array type.
        let array = candidate
            .result
            .filter(|result| matches!(result, Ty::Array(_)))
            .and_then(|array| self.symbols.erased_name(array));
        Target { type_name: array.unwrap_or(target.type_name), ..target }
    }

    pub(super) fn explain(
        &self,
        failure: Failure<'a>,
        overloads: &Overloads<'a>,
        receiver: Option<Ty<'a>>,
        name: &str,
    ) -> Reason<'a> {
        match (failure, overloads.candidates.first(), receiver) {
            (Failure::Undecided(reason), ..) => reason,
            (_, Some(candidate), _) => {
                self.symbols.text(format_args!("no applicable {name} in {}", candidate.method.owner.name))
            }
            (_, None, Some(receiver)) => self.why_no_member(receiver, "accessible method", name),
            (_, None, None) => self
                .symbols
                .object()
                .doubt()
                .unwrap_or_else(|| self.symbols.text(format_args!("no method {name} in scope"))),
        }
    }

    /// The accessible methods of one name that follow a qualifier. Of very many, those that cannot take the arguments
    /// are left out.
    pub(super) fn members(
        &self,
        qualifier: Qualifier<'a>,
        name: &str,
        type_args: &'a [Ty<'a>],
        args: &[Arg<'a>],
        env: Env<'a>,
    ) -> Overloads<'a> {
        let symbols = self.symbols;
        let receiver = self.type_of(qualifier, env);
        let (site, methods) = match receiver {
            Ty::Class(class, _) => (receiver, self.likely(symbols.methods(class, name), args)),
            _ => {
                let bounds = symbols.list(symbols.class_bounds(receiver).iter().map(|&bound| symbols.capture(bound)));
                let mut merged = Vec::new();
                for class in bounds.iter().filter_map(|bound| bound.class()) {
                    symbols.merge_methods(&mut merged, symbols.methods(class, name).iter().copied(), Ty::Meet(bounds));
                }
                (Ty::Meet(bounds), symbols.list(merged))
            }
        };
        let is_array = symbols.element_of(receiver).is_some();
        let is_usable = |method: &&&'a Method<'a>| self.can_call(method, qualifier, receiver, env);
        let candidates = methods.iter().filter(is_usable).map(|&method| {
            let result = match name {
                "getClass" if method.owner.name == OBJECT => {
                    Some(symbols.class_object(Ty::Extends(symbols.arena.alloc(symbols.erasure(receiver)))))
                }
                "clone" if is_array => symbols.element_of(receiver).map(|element| symbols.array_of(element)),
                _ => None,
            };
            let may_be_overridden = self.may_be_overridden_unseen(method, site);
            Candidate { result, may_be_overridden, ..Candidate::new(symbols, method, site, type_args) }
        });
        let gap = symbols.gap_in(receiver).or_else(|| symbols.gap_in_delegates(receiver));
        Overloads { candidates: candidates.collect(), gap }
    }

    fn likely(&self, methods: &'a [&'a Method<'a>], args: &[Arg<'a>]) -> &'a [&'a Method<'a>] {
        self.symbols.overloads_taking(methods, |position| args.get(position)?.standalone_type())
    }

    /// Whether a member of the receiver's type may be called through this qualifier.
    pub(super) fn can_call(
        &self,
        method: &'a Method<'a>,
        qualifier: Qualifier<'a>,
        receiver: Ty<'a>,
        env: Env<'a>,
    ) -> bool {
        let through = matches!(qualifier, Qualifier::Value(_)).then_some(receiver);
        let is_accessible = method.decl.name == "clone" && self.symbols.element_of(receiver).is_some()
            || self.symbols.is_accessible(method.decl.flags, method.owner, env.class, through);
        is_accessible && !(method.is(Flags::STATIC) && method.owner.is_interface() && through.is_some())
    }

    /// A superclass that is missing may implement any method of an interface, or of `Object`.
    fn may_be_overridden_unseen(&self, method: &'a Method<'a>, site: Ty<'a>) -> bool {
        let is_above_gap = method.owner.is_interface() || method.owner.name == OBJECT && !method.is(Flags::FINAL);
        is_above_gap && site.class().is_some_and(|class| self.symbols.lineage(class).lacks_superclass)
    }

    /// The innermost class with a method of that name, else the static imports.
    fn choose_unqualified(
        &mut self,
        name: &'a str,
        args: &'a [Arg<'a>],
        env: Env<'a>,
    ) -> Result<Invocation<'a>, Reason<'a>> {
        let symbols = self.symbols;
        // A missing supertype of a class on the way may have a method of that name, which would hide what is found.
        let mut passed_gap = None;
        let assume = |invocation: Invocation<'a>, gap: Option<Reason>| Invocation {
            is_assumed: invocation.is_assumed || gap.is_some(),
            ..invocation
        };
        for class in env.class.outwards() {
            let overloads = self.members(Qualifier::Super(symbols.this_type(class)), name, &[], args, env);
            if !overloads.candidates.is_empty() {
                return match self.choose(&overloads, args) {
                    Ok(invocation) => Ok(assume(invocation, passed_gap)),
                    Err(failure) => Err(passed_gap.unwrap_or_else(|| self.explain(failure, &overloads, None, name))),
                };
            }
            passed_gap = passed_gap.or(overloads.gap);
        }
        match (self.choose_imported(name, args, env), passed_gap) {
            (Ok(invocation), _) => Ok(assume(invocation, passed_gap)),
            (Err(_), Some(gap)) => Err(self.hidden_declaration(name, env).unwrap_or(gap)),
            (Err(reason), None) => Err(reason),
        }
    }

    fn choose_imported(
        &mut self,
        name: &'a str,
        args: &'a [Arg<'a>],
        env: Env<'a>,
    ) -> Result<Invocation<'a>, Reason<'a>> {
        let mut tried = Overloads::default();
        for kind in [ImportKind::Static, ImportKind::StaticOnDemand] {
            let mut overloads = Overloads::default();
            for owner in self.static_imports(kind, name, env) {
                let imported = self.members(Qualifier::Type(owner.raw()), name, &[], args, env);
                overloads
                    .candidates
                    .extend(imported.candidates.into_iter().filter(|candidate| candidate.method.is(Flags::STATIC)));
                overloads.gap = overloads.gap.or(self.gap_in_statics(owner.raw()));
            }
            match self.choose(&overloads, args) {
                Err(Failure::NoneApplicable) => tried.candidates.append(&mut overloads.candidates),
                choice => return choice.map_err(|failure| self.explain(failure, &overloads, None, name)),
            }
        }
        Err(self.explain(Failure::NoneApplicable, &tried, None, name))
    }

    pub(super) fn constructors(&self, ty: Ty<'a>, making: Making, args: &[Arg<'a>], env: Env<'a>) -> Overloads<'a> {
        let symbols = self.symbols;
        let Some(class) = ty.class() else {
            return Overloads { candidates: Vec::new(), gap: Some(ty.doubt().unwrap_or(SYNTAX_ERROR)) };
        };
        // Outside its package, a protected constructor is only for making a subclass (JLS 6.6.2.2).
        let is_usable = |method: &&&'a Method<'a>| {
            if method.is(Flags::PROTECTED) {
                making.is_subclass || class.package() == env.class.package()
            } else {
                self.can_access(method.decl.flags, class, env)
            }
        };
        let candidates = self.likely(symbols.constructors(class), args).iter().filter(is_usable).map(|&method| {
            let candidate = Candidate { result: Some(ty), ..Candidate::new(symbols, method, ty, &[]) };
            let around = ty.args().get(class.own_vars().len()..).unwrap_or_default();
            if making.infers && !class.own_vars().is_empty() {
                Candidate { owner_args: Given::Inferred(around), ..candidate }
            } else {
                candidate
            }
        });
        Overloads { candidates: candidates.collect(), gap: class.missing }
    }

    pub(super) fn choose_constructor(
        &mut self,
        ty: Ty<'a>,
        making: Making,
        args: &'a [Arg<'a>],
        env: Env<'a>,
    ) -> Result<Invocation<'a>, Reason<'a>> {
        let overloads = self.constructors(ty, making, args, env);
        self.choose(&overloads, args).map_err(|failure| match failure {
            Failure::NoneApplicable if overloads.candidates.is_empty() => "no accessible constructor",
            _ => self.explain(failure, &overloads, Some(ty), "constructor"),
        })
    }

    pub(super) fn creation(&mut self, new: &'a New, env: Env<'a>) -> Arg<'a> {
        let symbols = self.symbols;
        let ty = self.created_type(new, env);
        let args = self.args(&new.args, env);
        let choice =
            self.choose_constructor(ty, Making { infers: new.diamond, is_subclass: new.body.is_some() }, args, env);
        let Some(index) = new.body else {
            return match self.conclude(new.site, None, choice, args) {
                // Which constructor is called does not change what it makes.
                Arg::Typed(Ty::Unknown(_)) if !new.diamond || ty.args().is_empty() && !ty.is_raw() => Arg::Typed(ty),
                value => value,
            };
        };

        let is_inferred =
            choice.as_ref().is_ok_and(|invocation| matches!(invocation.candidate.owner_args, Given::Inferred(_)));
        let anonymous_class = is_inferred.then_some((index, env));
        let value =
            self.conclude(new.site, None, choice.map(|invocation| Invocation { anonymous_class, ..invocation }), args);
        // An interface has no constructor, so the call is to the anonymous class's own.
        if ty.class().is_some_and(Class::is_interface) {
            let type_name = env.class.file.outline.types[index as usize].binary_name.clone();
            self.record(new.site, None, Ok(Target { type_name, file: env.class.file.key, ..Target::default() }));
        }
        match (is_inferred, ty, value) {
            (true, ..) => value,
            (false, Ty::Class(class, _), Arg::Typed(unknown @ Ty::Unknown(_))) if new.diamond => Arg::Typed(
                self.anonymous_class(index, Ty::Class(class, symbols.list(class.vars.iter().map(|_| unknown))), env),
            ),
            _ => Arg::Typed(self.anonymous_class(index, ty, env)),
        }
    }

    fn created_type(&mut self, new: &'a New, env: Env<'a>) -> Ty<'a> {
        let symbols = self.symbols;
        let outer = new.outer.as_ref().map(|(outer, _)| self.expr(outer, env));
        let TypeRef::Named(segments) = &new.ty else { return Ty::Unknown(SYNTAX_ERROR) };
        let (Some(last), true) = (segments.last(), outer.is_some() || new.diamond) else {
            return symbols.ty(&new.ty, env.scope);
        };
        let class = match outer {
            Some(outer) => {
                symbols.class_bounds(outer).iter().find_map(|bound| symbols.member_class(bound.class()?, &last.name))
            }
            None => symbols.class_of(&new.ty, env.scope),
        };
        let why_not = || outer.map_or(SYNTAX_ERROR, |outer| self.why_no_member(outer, "class", &last.name));
        let class = class.ok_or_else(why_not);
        if let Some((_, name)) = new.outer {
            self.record_name(name, class.map_or_else(Meaning::Unknown, |class| Meaning::Type(class.raw())));
        }
        let class = match class {
            Ok(class) => class,
            Err(reason) => return Ty::Unknown(reason),
        };
        // A diamond's own arguments are placeholders, which keep those of the outer instance in position.
        let own = if new.diamond {
            symbols.list(class.own_vars().iter().map(|_| Ty::Wildcard))
        } else {
            symbols.types(&last.args, env.scope)
        };
        symbols.member_type(class, own, outer, env.scope)
    }

    /// Walks an anonymous class's body, and returns its type.
    pub(super) fn anonymous_class(&mut self, index: u32, base: Ty<'a>, env: Env<'a>) -> Ty<'a> {
        let class = self.symbols.local_class(index as usize, env.class, env.scope, env.locals);
        self.symbols.extend_anonymous(class, base);
        self.class(class, index as usize);
        class.raw()
    }
}
