//! Overload resolution (JLS 15.12.2), which refuses to choose among the methods that it sees when the choice rests on
//! something unknown.

use super::arguments::Arg;
use super::{Env, Walk};
use crate::facts::outline::Flags;
use crate::resolve::symbols::{Method, Reason, Symbols, TOO_COMPLEX, Ty, TypeVar};
use crate::resolve::typing::Solver;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Strict,
    Boxing,
    Varargs,
}

/// A method as a member of some type.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub method: &'a Method<'a>,
    /// The type arguments of the method's class.
    pub owner_args: Given<'a>,
    pub own_args: Given<'a>,
    /// The result where it is not the declared one, as for a constructor or `getClass`.
    pub result: Option<Ty<'a>>,
    /// A superclass that is missing may override it.
    pub may_be_overridden: bool,
}

#[derive(Clone, Copy)]
pub enum Given<'a> {
    Types(&'a [Ty<'a>]),
    /// A diamond infers the class's own parameters; these are the arguments of the class around it.
    Inferred(&'a [Ty<'a>]),
    Erased,
}

pub struct Invocation<'a> {
    pub candidate: Candidate<'a>,
    pub args: &'a [Arg<'a>],
    pub phase: Phase,
    /// The body of an anonymous class whose supertype this call infers.
    pub anonymous_class: Option<(u32, Env<'a>)>,
    /// A type that is missing might have a better method.
    pub is_assumed: bool,
}

impl<'a> Invocation<'a> {
    pub fn new(candidate: Candidate<'a>, args: &'a [Arg<'a>], phase: Phase) -> Self {
        Self { candidate, args, phase, anonymous_class: None, is_assumed: false }
    }
}

/// A candidate's signature, with its type parameters replaced.
pub struct Instance<'a> {
    candidate: Candidate<'a>,
    vars: &'a [&'a TypeVar<'a>],
    args: &'a [Ty<'a>],
    params: &'a [Ty<'a>],
}

impl<'a> Candidate<'a> {
    pub fn new(symbols: &Symbols<'a>, method: &'a Method<'a>, site: Ty<'a>, type_args: &'a [Ty<'a>]) -> Self {
        let is_generic_member = !method.is(Flags::STATIC) && !method.owner.vars.is_empty();
        let owner_args = match is_generic_member.then(|| symbols.as_super(site, method.owner)).flatten() {
            Some(instance) if instance.is_raw() => Given::Erased,
            instance => Given::Types(instance.map_or(&[], Ty::args)),
        };
        let own_args =
            if type_args.len() == method.vars.len() { Given::Types(type_args) } else { Given::Inferred(&[]) };
        Self { method, owner_args, own_args, result: None, may_be_overridden: false }
    }

    pub fn infers(&self) -> bool {
        match self.owner_args {
            Given::Erased => false,
            Given::Inferred(_) => true,
            Given::Types(_) => matches!(self.own_args, Given::Inferred(_)) && !self.method.vars.is_empty(),
        }
    }

    /// The signature in which what would be inferred stands for itself.
    pub fn signature(self, symbols: &Symbols<'a>) -> Instance<'a> {
        self.with_arguments(symbols, Ty::Var)
    }

    /// The signature with fresh inference variables, and whether its type arguments can meet their bounds.
    pub fn instantiate(self, symbols: &Symbols<'a>, solver: &mut Solver<'_, 'a>) -> (Instance<'a>, bool) {
        let instance = self.with_arguments(symbols, |_| solver.fresh());
        let inferred_for_owner =
            if let Given::Inferred(_) = self.owner_args { self.method.owner.own_vars().len() } else { 0 };
        let mut holds = true;
        for (var, &arg) in instance.vars.iter().zip(instance.args).take(self.method.vars.len() + inferred_for_owner) {
            for &bound in symbols.bounds(var) {
                holds &= solver.is_subtype(arg, instance.adapt(symbols, bound));
            }
        }
        (instance, holds)
    }

    fn with_arguments(self, symbols: &Symbols<'a>, mut infer: impl FnMut(&'a TypeVar<'a>) -> Ty<'a>) -> Instance<'a> {
        let method = self.method;
        let owner = self.method.owner;
        let mut instance = Instance { candidate: self, vars: &[], args: &[], params: symbols.params(method) };
        match (self.owner_args, method.vars) {
            (Given::Types([]), []) => return instance,
            (Given::Types(args), []) => (instance.vars, instance.args) = (owner.vars, args),
            (Given::Erased, _) => {}
            // Both sets are replaced at once, since the receiver's arguments may mention the method's own.
            _ => {
                let mut choose = |given, vars: &[&'a TypeVar<'a>]| match given {
                    Given::Inferred(around) => {
                        symbols.list(vars.iter().map(|var| infer(var)).chain(around.iter().copied()))
                    }
                    Given::Types(types) => types,
                    Given::Erased => &[],
                };
                let own = choose(self.own_args, method.vars);
                let owners = choose(self.owner_args, owner.own_vars());
                instance.vars = symbols.list(method.vars.iter().chain(owner.vars).copied());
                instance.args = symbols.list(own.iter().chain(owners).copied());
            }
        }
        instance.params = symbols.list(instance.params.iter().map(|&param| instance.adapt(symbols, param)));
        instance
    }
}

impl<'a> Instance<'a> {
    pub fn param(&self, position: usize, phase: Phase) -> Ty<'a> {
        match (phase, self.params.last()) {
            (Phase::Varargs, Some(Ty::Array(element))) if position + 1 >= self.params.len() => **element,
            _ => self.params.get(position).copied().unwrap_or(Ty::Unknown(TOO_COMPLEX)),
        }
    }

    pub fn returns(&self, symbols: &Symbols<'a>) -> Ty<'a> {
        match (self.candidate.result, self.candidate.owner_args) {
            (Some(Ty::Class(class, _)), Given::Inferred(_)) => {
                let args = &self.args[self.candidate.method.vars.len()..];
                Ty::Class(
                    class,
                    symbols.list(args.iter().copied().chain(std::iter::repeat(Ty::Wildcard)).take(class.vars.len())),
                )
            }
            (Some(result), _) => result,
            (None, _) => self.adapt(symbols, symbols.returns(self.candidate.method)),
        }
    }

    fn adapt(&self, symbols: &Symbols<'a>, ty: Ty<'a>) -> Ty<'a> {
        match self.candidate.owner_args {
            Given::Erased => symbols.erasure(ty),
            _ => symbols.substitute(ty, self.vars, self.args).bounded(),
        }
    }
}

/// The methods of one name that a call may mean.
#[derive(Default)]
pub struct Overloads<'a> {
    pub candidates: Vec<Candidate<'a>>,
    /// Why there may be others that we cannot see.
    pub gap: Option<Reason<'a>>,
}

#[derive(Clone, Copy)]
pub enum Failure<'a> {
    NoneApplicable,
    Undecided(Reason<'a>),
}

/// A candidate that is applicable, unless there is a doubt.
#[derive(Clone, Copy)]
struct Applicable<'a> {
    candidate: Candidate<'a>,
    phase: Phase,
    doubt: Option<Reason<'a>>,
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn choose(
        &mut self,
        overloads: &Overloads<'a>,
        args: &'a [Arg<'a>],
    ) -> Result<Invocation<'a>, Failure<'a>> {
        if self.watch.is_some() {
            self.choose_unfinished(overloads, args)
        } else {
            self.choose_finished(overloads, args)
        }
    }

    pub(super) fn choose_finished(
        &mut self,
        overloads: &Overloads<'a>,
        args: &'a [Arg<'a>],
    ) -> Result<Invocation<'a>, Failure<'a>> {
        let mut doubtful: Vec<Applicable> = Vec::new();
        let mut chosen = None;
        for phase in [Phase::Strict, Phase::Boxing, Phase::Varargs] {
            let applicable =
                overloads.candidates.iter().filter_map(|&candidate| self.applicable(candidate, args, phase));
            let (certain, uncertain): (Vec<_>, Vec<_>) = applicable.partition(|it| it.doubt.is_none());
            let had_doubts = doubtful
                .iter()
                .any(|earlier| !certain.iter().any(|it| it.candidate.method == earlier.candidate.method));
            if !certain.is_empty() {
                // A doubtful overload is harmless if it would lose even when applicable.
                let reason = doubtful.iter().chain(&uncertain).find_map(|it| it.doubt);
                let best = self.most_specific(&certain, &uncertain, args).filter(|_| !had_doubts);
                chosen = Some(best.ok_or(Failure::Undecided(reason.unwrap_or("ambiguous overload")))?);
                break;
            }
            let is_new = |it: &Applicable<'a>| {
                !doubtful.iter().any(|known| known.candidate.method == it.candidate.method && phase != Phase::Varargs)
            };
            doubtful.extend(uncertain.into_iter().filter(is_new).collect::<Vec<_>>());
        }
        // Code that compiles calls something, so a lone candidate needs no proof.
        let Applicable { candidate, phase, doubt } = match (chosen, &doubtful[..]) {
            (Some(chosen), _) => chosen,
            (None, []) => return Err(overloads.gap.map_or(Failure::NoneApplicable, Failure::Undecided)),
            (None, [first, rest @ ..]) if rest.iter().all(|other| other.candidate.method == first.candidate.method) => {
                *first
            }
            (None, [first, ..]) => return Err(Failure::Undecided(first.doubt.unwrap_or(TOO_COMPLEX))),
        };
        let phase = if phase == Phase::Strict && doubt.is_some() { Phase::Boxing } else { phase };
        if self.budget.is_spent() {
            return Err(Failure::Undecided(TOO_COMPLEX));
        }
        let invocation = Invocation::new(candidate, args, phase);
        let is_assumed = candidate.may_be_overridden || overloads.gap.is_some() && !self.is_exact(&invocation);
        Ok(Invocation { is_assumed, ..invocation })
    }

    pub(super) fn is_applicable(&mut self, candidate: Candidate<'a>, args: &'a [Arg<'a>], phase: Phase) -> bool {
        self.applicable(candidate, args, phase).is_some()
    }

    fn applicable(&mut self, candidate: Candidate<'a>, args: &'a [Arg<'a>], phase: Phase) -> Option<Applicable<'a>> {
        let arity = candidate.method.arity();
        let takes = if phase == Phase::Varargs {
            candidate.method.is(Flags::VARARGS) && args.len() + 1 >= arity
        } else {
            args.len() == arity
        };
        let mut test = takes.then(|| self.test())?;
        let (_, fits) = self.apply_invocation(&Invocation::new(candidate, args, phase), &mut test);
        fits.then_some(Applicable { candidate, phase, doubt: test.solver.doubt })
    }

    /// Whether each argument has exactly its parameter's type, so that no unseen overload could be better.
    fn is_exact(&self, invocation: &Invocation<'a>) -> bool {
        let symbols = self.symbols;
        let instance = invocation.candidate.signature(self.symbols);
        let mut pairs = invocation.args.iter().zip(instance.params);
        invocation.phase != Phase::Varargs
            && pairs.all(|(arg, &param)| {
                arg.standalone_type()
                    .is_some_and(|ty| !matches!(ty, Ty::Unknown(_)) && symbols.erasure(ty) == symbols.erasure(param))
            })
    }

    fn most_specific(
        &mut self,
        certain: &[Applicable<'a>],
        rivals: &[Applicable<'a>],
        args: &'a [Arg<'a>],
    ) -> Option<Applicable<'a>> {
        let beats_all = |one: &&Applicable<'a>| {
            let mut others = certain.iter().filter(|other| other.candidate.method != one.candidate.method);
            others.all(|other| self.is_as_specific(one.candidate, other.candidate, args, one.phase) == Some(true))
        };
        let mut best = certain.iter().filter(beats_all);
        let first = *best.next()?;
        // A rival that cannot be better would lose, or else make the call ambiguous, and the code compiles.
        let is_harmless = |rival: &Applicable<'a>| {
            rival.candidate.method == first.candidate.method
                || self.is_as_specific(first.candidate, rival.candidate, args, first.phase) == Some(true)
                || self.is_as_specific(rival.candidate, first.candidate, args, first.phase) == Some(false)
        };
        // One method may be reached twice, as through two static imports.
        let is_alone = best.all(|other| other.candidate.method == first.candidate.method);
        (is_alone && rivals.iter().all(is_harmless)).then_some(first)
    }

    /// JLS 15.12.2.5 and 18.5.4. `None` if that turns on something unknown.
    fn is_as_specific(
        &self,
        one: Candidate<'a>,
        other: Candidate<'a>,
        args: &'a [Arg<'a>],
        phase: Phase,
    ) -> Option<bool> {
        let symbols = self.symbols;
        let ours = one.signature(symbols);
        let mut solver = self.solver();
        let (theirs, _) = other.instantiate(symbols, &mut solver);
        let positions = if phase == Phase::Varargs {
            args.len().max(ours.params.len()).max(theirs.params.len())
        } else {
            args.len()
        };
        let holds = (0..positions).all(|at| match (ours.param(at, phase), theirs.param(at, phase)) {
            (Ty::Prim(ours), Ty::Prim(theirs)) => ours.widens_to(theirs),
            (ours, theirs) => (args.get(at).and_then(|&arg| self.is_better_function(ours, theirs, arg, &mut solver)))
                .unwrap_or_else(|| !solver.is_unchecked(ours, theirs) && solver.is_subtype(ours, theirs)),
        });
        solver.doubt.is_none().then_some(holds)
    }

    /// Turns a chosen call into an argument: pending if its type may depend on its target, else finished.
    pub(super) fn invoke(&mut self, invocation: Invocation<'a>) -> Arg<'a> {
        let symbols = self.symbols;
        let candidate = invocation.candidate;
        let mut solver = self.solver();
        let instance = candidate.with_arguments(symbols, |_| solver.fresh());
        let params = invocation.args.iter().enumerate().map(|(at, arg)| (*arg, instance.param(at, invocation.phase)));
        let is_unchecked =
            params.clone().any(|(arg, param)| arg.standalone_type().is_some_and(|ty| solver.is_unchecked(ty, param)));
        let result = instance.returns(symbols);
        let result = if candidate.infers() {
            let pending = Arg::Poly(symbols.arena.alloc(invocation));
            if !result.is_proper() && !is_unchecked {
                return pending;
            }
            self.complete(pending, None)
        } else {
            for (arg, param) in params {
                self.complete(arg, Some(param));
            }
            symbols.capture(result)
        };
        // A constructor with written type arguments still makes that type.
        Arg::Typed(
            if is_unchecked && (candidate.result.is_none() || matches!(candidate.owner_args, Given::Inferred(_))) {
                symbols.erasure(result)
            } else {
                result
            },
        )
    }

    /// Walks the arguments of a call that has no target, so that the calls inside them still get theirs.
    pub(super) fn give_up(&mut self, args: &[Arg<'a>], reason: Reason<'a>) -> Arg<'a> {
        for &arg in args {
            self.complete(arg, Some(Ty::Unknown(reason)));
        }
        Arg::Typed(Ty::Unknown(reason))
    }
}
