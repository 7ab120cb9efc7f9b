//! Functional interfaces and lambdas (JLS 9.9, 15.27).
//!
//! A lambda with typed parameters is walked at once, since its body cannot depend on its target. One
//! without is walked when the overload is chosen and its parameters' types are solved.

use super::arguments::{Arg, Inference, Waiting};
use super::overloads::{Candidate, Phase};
use super::{Env, Results, Walk, flow};
use crate::facts::code::{Lambda, LambdaBody, Stmt};
use crate::facts::outline::TypeRef;
use crate::resolve::symbols::{Reason, Ty};
use crate::resolve::typing::Solver;

pub struct LambdaArg<'a> {
    code: &'a Lambda,
    env: Env<'a>,
    can_be_void: bool,
    can_have_value: bool,
    /// The parameters and the returned values of an explicitly typed lambda.
    explicit: Option<(&'a [Ty<'a>], &'a [Arg<'a>])>,
}

#[derive(Clone, Copy)]
pub struct FunctionType<'a> {
    pub params: &'a [Ty<'a>],
    pub returns: Ty<'a>,
}

/// Why a target has no function type.
#[derive(Clone, Copy)]
pub enum NoFunction<'a> {
    NotFunctional,
    Unknown(Reason<'a>),
}

impl<'a> NoFunction<'a> {
    pub fn reason(self) -> Reason<'a> {
        match self {
            Self::NotFunctional => "no functional interface as target",
            Self::Unknown(reason) => reason,
        }
    }
}

impl<'s, 'a> Walk<'s, 'a> {
    pub(super) fn lambda(&mut self, code: &'a Lambda, env: Env<'a>) -> Arg<'a> {
        let symbols = self.symbols;
        let (can_be_void, can_have_value) = match &code.body {
            LambdaBody::Expr(_, is_statement) => (*is_statement, true),
            LambdaBody::Block(statements) => {
                let returns = |with_value| {
                    statements.iter().any(|it| {
                        flow::contains(it, &|it| matches!(it, Stmt::Return(value) if value.is_some() == with_value))
                    })
                };
                let flow = flow::Flow { is_true: &|condition| self.is_always_true(condition, env) };
                (!returns(true), !returns(false) && (returns(true) || !flow.block_completes(statements)))
            }
        };
        let explicit = code.params.iter().all(|param| param.ty != TypeRef::Inferred).then(|| {
            let params = symbols.list(code.params.iter().map(|param| symbols.ty(&param.ty, env.scope)));
            (params, symbols.list(self.lambda_body(code, params, env)))
        });
        Arg::Lambda(symbols.arena.alloc(LambdaArg { code, env, can_be_void, can_have_value, explicit }))
    }

    /// Returns the values that the lambda returns, still waiting for their target.
    fn lambda_body(&mut self, code: &'a Lambda, params: &[Ty<'a>], env: Env<'a>) -> Vec<Arg<'a>> {
        let env = code.params.iter().zip(params).fold(env, |env, (param, &ty)| self.declare(env, &param.name, ty));
        match &code.body {
            LambdaBody::Expr(value, _) => vec![self.narrowable(value, env)],
            LambdaBody::Block(statements) => {
                let outer = std::mem::replace(&mut self.returns, Results::Collected(Vec::new()));
                self.block(statements, env);
                match std::mem::replace(&mut self.returns, outer) {
                    Results::Collected(values) => values,
                    Results::Typed(_) => Vec::new(),
                }
            }
        }
    }

    pub(super) fn constrain_lambda(
        &mut self,
        lambda: &'a LambdaArg<'a>,
        target: Ty<'a>,
        inference: &mut Inference<'s, 'a>,
    ) -> bool {
        let target = inference.solver.apply(target);
        if let Some(waiting) =
            inference.waiting.as_mut().filter(|_| lambda.explicit.is_none() || matches!(target, Ty::Infer(_)))
        {
            waiting.push(Waiting::Lambda(lambda, target));
            return true;
        }
        let function = match self.function_type(self.fit_to_params(target, lambda, &mut inference.solver)) {
            Ok(function) => function,
            Err(why) if inference.waiting.is_some() => return self.finish_untargeted(lambda, why, target, inference),
            Err(why) => return Self::may_be_functional(why, target, &mut inference.solver),
        };
        let is_void = function.returns == Ty::Void;
        let mut fits = function.params.len() == lambda.code.params.len()
            && if is_void { lambda.can_be_void } else { lambda.can_have_value };
        if let Some((params, values)) = lambda.explicit.filter(|_| fits || inference.waiting.is_some()) {
            fits &= params
                .iter()
                .zip(function.params)
                .fold(true, |holds, (&ours, &theirs)| holds & inference.solver.is_same(ours, theirs));
            fits &= self.constrain_returns(values, function.returns, inference);
        }
        fits
    }

    /// Whether a target without a function type might yet accept a lambda or a method reference.
    pub(super) fn may_be_functional(why: NoFunction<'a>, target: Ty<'a>, solver: &mut Solver<'s, 'a>) -> bool {
        match why {
            NoFunction::Unknown(reason) => solver.doubted(reason),
            NoFunction::NotFunctional => matches!(target, Ty::Infer(_)),
        }
    }

    pub(super) fn finish_lambda(
        &mut self,
        lambda: &'a LambdaArg<'a>,
        target: Ty<'a>,
        inference: &mut Inference<'s, 'a>,
    ) {
        let target = self.settled_target(target, &mut inference.solver);
        match self.function_type(target) {
            _ if lambda.explicit.is_some() => {
                let _ = self.constrain_lambda(lambda, target, inference);
            }
            Ok(function) if function.params.len() == lambda.code.params.len() => {
                let params: Vec<Ty> = function.params.iter().map(|&param| inference.solver.solve(param)).collect();
                let values = self.lambda_body(lambda.code, &params, lambda.env);
                self.constrain_returns(&values, function.returns, inference);
            }
            other => {
                _ = self.finish_untargeted(lambda, other.err().unwrap_or(NoFunction::NotFunctional), target, inference);
            }
        }
    }

    /// A target that is itself an inference variable must be solved before it has a function type.
    pub(super) fn settled_target(&self, target: Ty<'a>, solver: &mut Solver<'s, 'a>) -> Ty<'a> {
        match solver.apply(target) {
            variable @ Ty::Infer(_) => solver.solve(variable),
            other => other,
        }
    }

    fn finish_untargeted(
        &mut self,
        lambda: &'a LambdaArg<'a>,
        why: NoFunction<'a>,
        target: Ty<'a>,
        inference: &mut Inference<'s, 'a>,
    ) -> bool {
        let unknown = vec![Ty::Unknown(why.reason()); lambda.code.params.len()];
        let values = lambda
            .explicit
            .map_or_else(|| self.lambda_body(lambda.code, &unknown, lambda.env), |(_, values)| values.to_vec());
        inference.solver.taint(target, why.reason(), true);
        self.give_up(&values, why.reason());
        false
    }

    fn constrain_returns(&mut self, values: &[Arg<'a>], returns: Ty<'a>, inference: &mut Inference<'s, 'a>) -> bool {
        values.iter().fold(true, |holds, &value| {
            self.expect(value, |_| vec![inference.solver.apply(returns)]);
            let narrows = self
                .symbols
                .unboxed(inference.solver.head(returns))
                .is_some_and(|primitive| value.narrows_to(primitive));
            holds
                & match returns {
                    Ty::Void if inference.waiting.is_some() => self.complete(value, None) != Ty::Null,
                    Ty::Void => true,
                    _ => narrows || self.constrain(value, returns, true, inference),
                }
        })
    }

    /// Replaces a target's wildcards by what an explicit lambda's parameters require (JLS 18.5.3).
    fn fit_to_params(&self, target: Ty<'a>, lambda: &LambdaArg<'a>, solver: &mut Solver<'s, 'a>) -> Ty<'a> {
        let symbols = self.symbols;
        let (Ty::Class(class, args), Some((params @ [_, ..], _))) = (target, lambda.explicit) else { return target };
        let mut scratch = self.solver();
        let open = symbols.list(args.iter().map(|_| scratch.fresh()));
        let Ok(function) = self.function_type(Ty::Class(class, open)) else { return target };
        for (&theirs, &ours) in function.params.iter().zip(params) {
            scratch.is_same(theirs, ours);
        }
        let fitted = args
            .iter()
            .zip(open)
            .map(|(&arg, &open)| Some(scratch.apply(open)).filter(|it| arg.is_wildcard() && it.is_proper()));
        let fitted: Vec<Option<Ty>> = fitted.collect();
        let within = |(fitted, &arg): (&Option<Ty<'a>>, &Ty<'a>)| match (*fitted, arg) {
            (Some(fitted), Ty::Extends(upper)) if !solver.is_subtype(fitted, *upper) => arg,
            (Some(fitted), Ty::Super(lower)) if !solver.is_subtype(*lower, fitted) => arg,
            (fitted, _) => fitted.unwrap_or(arg),
        };
        Ty::Class(class, symbols.list(fitted.iter().zip(args).map(within)))
    }

    pub(super) fn function_type(&self, target: Ty<'a>) -> Result<FunctionType<'a>, NoFunction<'a>> {
        let symbols = self.symbols;
        let parts = if let Ty::Meet(parts) = target { parts } else { std::slice::from_ref(&target) };
        let found = parts.iter().find_map(|&part| Some((part, part.class()?, symbols.function(part.class()?)?)));
        let Some((part, class, method)) = found else {
            let gap = self
                .symbols
                .gap_in(target)
                .filter(|_| target.doubt().is_some() || target.class().is_some_and(|class| class.is_interface()));
            return Err(gap.filter(|_| !target.is_object()).map_or(NoFunction::NotFunctional, NoFunction::Unknown));
        };
        // The non-wildcard parameterisation.
        let ground = part.args().iter().zip(class.vars).map(|(&arg, &var)| {
            let is_fixed =
                |bound: &Ty<'a>| !bound.mentions(&mut |it| matches!(it, Ty::Var(var) if class.vars.contains(&var)));
            let declared = || {
                symbols.bounds(var).iter().map(|bound| if is_fixed(bound) { *bound } else { symbols.erasure(*bound) })
            };
            match arg {
                Ty::Extends(bound) if bound.is_proper() => {
                    symbols.greatest_lower_bound(&[*bound].into_iter().chain(declared()).collect::<Vec<_>>())
                }
                Ty::Extends(bound) | Ty::Super(bound) => *bound,
                Ty::Wildcard => symbols.greatest_lower_bound(&declared().collect::<Vec<_>>()),
                _ => arg,
            }
        });
        let own_vars = symbols.list(method.vars.iter().map(|var| Ty::Var(var)));
        let candidate = Candidate::new(symbols, method, Ty::Class(class, symbols.list(ground)), own_vars);
        let instance = candidate.signature(symbols);
        let params = symbols.list((0..method.arity()).map(|position| instance.param(position, Phase::Strict)));
        Ok(FunctionType { params, returns: instance.returns(symbols) })
    }

    /// Whether, of two unrelated functional interfaces, the first suits an argument at least as well
    /// (JLS 15.12.2.5). `None` where that rule does not apply.
    pub(super) fn is_better_function(
        &self,
        ours: Ty<'a>,
        theirs: Ty<'a>,
        arg: Arg<'a>,
        solver: &mut Solver<'s, 'a>,
    ) -> Option<bool> {
        let symbols = self.symbols;
        let values = match arg {
            Arg::Lambda(lambda) => lambda.explicit?.1,
            Arg::Reference(reference) => symbols.list([Arg::Typed(reference.exact_result(symbols)?)]),
            _ => return None,
        };
        let a = ours.class()?;
        let b = theirs.class()?;
        if symbols.is_subclass(a, b) || symbols.is_subclass(b, a) {
            return None;
        }
        let ours = self.function_type(ours).ok()?;
        let theirs = self.function_type(theirs).ok()?;
        let same_params = ours.params.len() == theirs.params.len()
            && ours.params.iter().zip(theirs.params).all(|(&a, &b)| solver.is_same(a, b));
        let is_primitive = |value: &Arg<'a>| value.standalone_type().is_some_and(Ty::is_primitive);
        if let Some(Ty::Unknown(reason)) =
            values.iter().filter_map(|value| value.standalone_type()).find(|it| matches!(it, Ty::Unknown(_)))
        {
            solver.doubted(reason);
        }
        Some(
            same_params
                && match (ours.returns, theirs.returns) {
                    (_, Ty::Void) => true,
                    (Ty::Void, _) => false,
                    (Ty::Prim(ours), Ty::Prim(theirs)) => ours.widens_to(theirs),
                    (Ty::Prim(_), _) => !values.is_empty() && values.iter().all(is_primitive),
                    (_, Ty::Prim(_)) => !values.is_empty() && !values.iter().any(is_primitive),
                    (ours, theirs) => solver.is_subtype(ours, theirs),
                },
        )
    }
}
