//! Method references (JLS 15.13).

use super::arguments::{Arg, Inference, Waiting};
use super::calls::Making;
use super::functional::FunctionType;
use super::overloads::{Candidate, Failure, Invocation, Overloads, Phase};
use super::overrides::is_virtual;
use super::variables::Qualifier;
use super::{Env, Walk};
use crate::facts::code::{Reference, SiteIndex};
use crate::facts::outline::{Flags, Primitive};
use crate::resolve::Target;
use crate::resolve::symbols::{Reason, Symbols, Ty};

pub struct ReferenceArg<'a> {
    site: SiteIndex,
    env: Env<'a>,
    qualifier: Qualifier<'a>,
    receiver: Ty<'a>,
    type_args: &'a [Ty<'a>],
    /// The methods of that name, before the function's parameters are known.
    candidates: &'a [Candidate<'a>],
    gap: Option<Reason<'a>>,
    is_constructor: bool,
}

impl<'a> ReferenceArg<'a> {
    /// The method, if there is only one and it has only one signature.
    fn exact(&self) -> Option<Candidate<'a>> {
        let is_raw_type = matches!(self.qualifier, Qualifier::Type(ty) if ty.is_raw());
        match self.candidates {
            [only] if self.gap.is_none() && !only.method.is(Flags::VARARGS) && !only.infers() => {
                (!is_raw_type || only.method.is(Flags::STATIC)).then_some(*only)
            }
            _ => None,
        }
    }

    pub fn exact_result(&self, symbols: &Symbols<'a>) -> Option<Ty<'a>> {
        Some(self.exact()?.signature(symbols).returns(symbols))
    }

    fn makes_array(&self) -> bool {
        self.is_constructor && matches!(self.receiver, Ty::Array(_))
    }

    /// Whether the function's first parameter is the receiver of this method.
    fn is_unbound(&self, candidate: &Candidate) -> bool {
        matches!(self.qualifier, Qualifier::Type(_)) && !self.is_constructor && !candidate.method.is(Flags::STATIC)
    }
}

impl<'s, 'a> Walk<'s, 'a> {
    pub(super) fn reference(&mut self, code: &'a Reference, env: Env<'a>) -> Arg<'a> {
        let symbols = self.symbols;
        let name = self.callee(code.site);
        let qualifier = match self.qualifier(&code.receiver, env) {
            Qualifier::Type(ty) => Qualifier::Type(symbols.capture(ty)),
            other => other,
        };
        if let Some(value) = self.meet_cursor(code.site, Some(qualifier), env) {
            return value;
        }
        let receiver = self.type_of(qualifier, env);
        let type_args = symbols.types(&code.type_args, env.scope);
        let is_constructor = name == "new";
        let Overloads { candidates, gap } = if is_constructor {
            self.constructors(receiver, Making { infers: receiver.is_raw(), is_subclass: false }, &[], env)
        } else {
            self.members(qualifier, name, type_args, &[], env)
        };
        let candidates = symbols.list(candidates);
        Arg::Reference(symbols.arena.alloc(ReferenceArg {
            site: code.site,
            env,
            qualifier,
            receiver,
            type_args,
            candidates,
            gap,
            is_constructor,
        }))
    }

    pub(super) fn constrain_reference(
        &mut self,
        reference: &'a ReferenceArg<'a>,
        target: Ty<'a>,
        inference: &mut Inference<'s, 'a>,
    ) -> bool {
        let target = inference.solver.apply(target);
        let function = self.function_type(target);
        let is_exact = reference.exact().is_some() || reference.makes_array();
        if let Some(waiting) = &mut inference.waiting {
            if !is_exact || function.is_err() {
                waiting.push(Waiting::Reference(reference, target));
                return true;
            }
            self.record_exact(reference);
        }
        match function {
            Err(why) => Self::may_be_functional(why, target, &mut inference.solver),
            Ok(function) if is_exact => self.constrain_exact(reference, function, inference),
            Ok(function) => {
                let takes = |candidate: &Candidate| {
                    let given = function.params.len().checked_sub(usize::from(reference.is_unbound(candidate)));
                    let arity = candidate.method.arity();
                    given.is_some_and(|given| {
                        given == arity || candidate.method.is(Flags::VARARGS) && given + 1 >= arity
                    })
                };
                reference.candidates.iter().any(takes) || reference.gap.is_some_and(|gap| inference.solver.doubted(gap))
            }
        }
    }

    fn record_exact(&mut self, reference: &ReferenceArg<'a>) {
        let array_constructor = || {
            let type_name = self.symbols.erased_name(reference.receiver).unwrap_or_default();
            Target { type_name, parameters: vec![Primitive::Int.keyword().into()], ..Target::default() }
        };
        let target = reference.exact().map_or_else(array_constructor, |candidate| self.target_of(candidate));
        self.record(reference.site, Some(reference.receiver), Ok(target));
        self.out.calls[reference.site as usize].is_direct = matches!(reference.qualifier, Qualifier::Super(_))
            || reference.exact().is_none_or(|candidate| !is_virtual(candidate.method));
    }

    fn constrain_exact(
        &self,
        reference: &ReferenceArg<'a>,
        function: FunctionType<'a>,
        inference: &mut Inference<'s, 'a>,
    ) -> bool {
        let symbols = self.symbols;
        let solver = &mut inference.solver;
        let (params, result): (Vec<Ty>, _) = match reference.exact() {
            Some(candidate) => {
                let instance = candidate.signature(symbols);
                let receiver = reference.is_unbound(&candidate).then_some(reference.receiver);
                let params = (0..candidate.method.arity()).map(|position| instance.param(position, Phase::Strict));
                (receiver.into_iter().chain(params).collect(), symbols.capture(instance.returns(symbols)))
            }
            None => (vec![Ty::Prim(Primitive::Int)], reference.receiver),
        };
        params.len() == function.params.len()
            && function
                .params
                .iter()
                .zip(params)
                .fold(true, |holds, (&given, wanted)| holds & solver.is_compatible(given, wanted, true))
                & (function.returns == Ty::Void || solver.is_compatible(result, function.returns, true))
    }

    pub(super) fn finish_reference(
        &mut self,
        reference: &'a ReferenceArg<'a>,
        target: Ty<'a>,
        inference: &mut Inference<'s, 'a>,
    ) {
        let symbols = self.symbols;
        let target = self.settled_target(target, &mut inference.solver);
        let function = self.function_type(target);
        if reference.exact().is_some() || reference.makes_array() {
            self.record_exact(reference);
            if let Ok(function) = function {
                self.constrain_exact(reference, function, inference);
            }
            return;
        }
        let choice = function.map_err(|why| why.reason()).and_then(|function| {
            let args = symbols
                .list(function.params.iter().map(|&param| Arg::Typed(symbols.capture(inference.solver.solve(param)))));
            self.choose_referenced(reference, args)
        });
        let value = self.conclude(reference.site, Some(reference.receiver), choice, &[]);
        match function {
            Ok(function) if function.returns != Ty::Void => {
                _ = self.constrain(value, function.returns, true, inference);
            }
            _ => {
                let _ = self.complete(value, None);
            }
        }
        // With one method of that name, the target is known even when its arguments are not.
        if let ([only], None, Err(_)) =
            (reference.candidates, reference.gap, &self.out.calls[reference.site as usize].target)
        {
            self.record(reference.site, Some(reference.receiver), Ok(self.target_of(*only)));
        }
    }

    /// The two searches of JLS 15.13.1: with all the parameters as arguments, and with the first as receiver.
    fn choose_referenced(
        &mut self,
        reference: &ReferenceArg<'a>,
        args: &'a [Arg<'a>],
    ) -> Result<Invocation<'a>, Reason<'a>> {
        let symbols = self.symbols;
        let name = self.callee(reference.site);
        let all = Overloads { candidates: reference.candidates.to_vec(), gap: reference.gap };
        let first_search = self
            .choose(&all, args)
            .and_then(|it| if reference.is_unbound(&it.candidate) { Err(Failure::NoneApplicable) } else { Ok(it) });
        let second_search = match (reference.qualifier, args.split_first()) {
            (Qualifier::Type(written), Some((&Arg::Typed(first), rest))) if !reference.is_constructor => {
                // A raw type takes its arguments from the receiver.
                let receiver = match (written.class().filter(|_| written.is_raw()), first) {
                    (Some(class), Ty::Unknown(_)) => Ty::Class(class, symbols.list(class.vars.iter().map(|_| first))),
                    (class, _) => {
                        class.and_then(|class| symbols.as_super(first, class)).map_or(written, |it| symbols.capture(it))
                    }
                };
                let mut overloads =
                    self.members(Qualifier::Value(receiver), name, reference.type_args, rest, reference.env);
                overloads.candidates.retain(|candidate| reference.is_unbound(candidate));
                if self.solver().is_subtype(first, symbols.erasure(written)) {
                    self.choose(&overloads, rest)
                } else {
                    Err(Failure::NoneApplicable)
                }
            }
            _ => Err(Failure::NoneApplicable),
        };
        let doubt = args.iter().find_map(|arg| arg.standalone_type()?.doubt()).unwrap_or("ambiguous method reference");
        match (first_search, second_search) {
            (Ok(only), Err(Failure::NoneApplicable)) | (Err(Failure::NoneApplicable), Ok(only)) => Ok(only),
            (Ok(_), Ok(_)) => Err(doubt),
            (Err(failure @ Failure::Undecided(_)), _) | (_, Err(failure)) => {
                Err(self.explain(failure, &all, Some(reference.receiver), name))
            }
        }
    }
}
