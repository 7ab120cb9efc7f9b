//! Expressions that wait for a target type, and how they are tested against one or committed to one.

use super::functional::LambdaArg;
use super::overloads::{Invocation, Phase};
use super::references::ReferenceArg;
use super::{Env, Walk};
use crate::facts::outline::Primitive;
use crate::resolve::symbols::Ty;
use crate::resolve::typing::Solver;

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Typed(Ty<'a>),
    /// An `int` constant, which may narrow.
    Constant(i32),
    /// A generic call whose method is chosen, but whose type arguments may depend on the target.
    Poly(&'a Invocation<'a>),
    Lambda(&'a LambdaArg<'a>),
    Reference(&'a ReferenceArg<'a>),
    /// The values of a conditional or a switch.
    Choice(&'a [Arg<'a>]),
}

impl<'a> Arg<'a> {
    pub fn standalone_type(self) -> Option<Ty<'a>> {
        match self {
            Self::Typed(ty) => Some(ty),
            Self::Constant(_) => Some(Ty::Prim(Primitive::Int)),
            _ => None,
        }
    }

    pub fn narrows_to(self, primitive: Primitive) -> bool {
        match (self, primitive) {
            (Self::Constant(value), Primitive::Byte) => i8::try_from(value).is_ok(),
            (Self::Constant(value), Primitive::Short) => i16::try_from(value).is_ok(),
            (Self::Constant(value), Primitive::Char) => u16::try_from(value).is_ok(),
            _ => false,
        }
    }
}

/// One round of inference. A test has no side effects; a commitment resolves every call in its arguments.
pub struct Inference<'s, 'a> {
    pub solver: Solver<'s, 'a>,
    /// `Some` when committing.
    pub waiting: Option<Vec<Waiting<'a>>>,
}

/// Code that cannot be walked until some inference variables are solved.
#[derive(Clone, Copy)]
pub enum Waiting<'a> {
    Lambda(&'a LambdaArg<'a>, Ty<'a>),
    Reference(&'a ReferenceArg<'a>, Ty<'a>),
    /// The body of `new Base<>() { ... }`, by its index in the outline.
    AnonymousClass(u32, Env<'a>, Ty<'a>),
}

impl<'s, 'a> Walk<'s, 'a> {
    pub(super) fn test(&self) -> Inference<'s, 'a> {
        Inference { solver: self.solver(), waiting: None }
    }

    /// Commits an argument to its target, if it has one, and returns its type.
    pub(super) fn complete(&mut self, arg: Arg<'a>, target: Option<Ty<'a>>) -> Ty<'a> {
        let symbols = self.symbols;
        target.inspect(|&target| self.expect(arg, |_| vec![target]));
        if let Some(ty) = arg.standalone_type() {
            return ty;
        }
        let mut inference = Inference { solver: self.solver(), waiting: Some(Vec::new()) };
        let ty = match (arg, target) {
            (Arg::Poly(invocation), None) => self.apply_invocation(invocation, &mut inference).0,
            (Arg::Choice(values), None) => {
                let types: Vec<Ty> = values.iter().map(|&value| self.complete(value, None)).collect();
                let boxed = || types.iter().map(|&ty| symbols.boxed(ty)).collect::<Vec<_>>();
                self.numeric_choice(values, &types).unwrap_or_else(|| symbols.least_upper_bound(&boxed()))
            }
            _ => {
                let target = target.unwrap_or(Ty::Unknown("no target type"));
                self.constrain(arg, target, true, &mut inference);
                target
            }
        };
        self.finish_waiting(&mut inference);
        symbols.capture(inference.solver.solve(ty).bounded())
    }

    /// Whether an argument is compatible with a target, adding the bounds that make it so.
    pub(super) fn constrain(
        &mut self,
        arg: Arg<'a>,
        target: Ty<'a>,
        boxing: bool,
        inference: &mut Inference<'s, 'a>,
    ) -> bool {
        match arg {
            Arg::Typed(ty) => inference.solver.is_compatible(ty, target, boxing),
            Arg::Constant(_) => inference.solver.is_compatible(Ty::Prim(Primitive::Int), target, boxing),
            Arg::Choice(values) => {
                values.iter().fold(true, |holds, &value| holds & self.constrain(value, target, boxing, inference))
            }
            Arg::Lambda(lambda) => self.constrain_lambda(lambda, target, inference),
            Arg::Reference(reference) => self.constrain_reference(reference, target, inference),
            Arg::Poly(_) if inference.waiting.is_none() && !self.budget.spend(1) => true,
            Arg::Poly(invocation) => {
                // What is doubtful inside the call is doubtful for every overload alike.
                let doubt = inference.solver.doubt;
                let (result, _) = self.apply_invocation(invocation, inference);
                inference.solver.doubt = doubt;
                self.constrain_result(result, target, boxing, &mut inference.solver)
            }
        }
    }

    /// A generic call's result against its target (JLS 18.5.2.1).
    pub(super) fn constrain_result(
        &self,
        result: Ty<'a>,
        target: Ty<'a>,
        boxing: bool,
        solver: &mut Solver<'s, 'a>,
    ) -> bool {
        let mut result = solver.apply(result);
        if let (Ty::Infer(var), Ty::Class(..)) = (result, solver.head(target)) {
            // Only a solved variable can be captured, or take an unchecked conversion.
            let needs_solving =
                |bound: Ty<'a>| bound.args().iter().any(|arg| arg.is_wildcard()) || solver.is_unchecked(bound, target);
            if solver.lower_bounds(var).any(needs_solving) {
                result = solver.solve(result);
            }
        }
        solver.is_compatible(self.symbols.capture(result), target, boxing)
    }

    /// Constrains a call's arguments by its parameters, and returns its result and whether they fit.
    pub(super) fn apply_invocation(
        &mut self,
        invocation: &Invocation<'a>,
        inference: &mut Inference<'s, 'a>,
    ) -> (Ty<'a>, bool) {
        let (instance, mut fits) = invocation.candidate.instantiate(self.symbols, &mut inference.solver);
        for (position, &arg) in invocation.args.iter().enumerate() {
            let param = instance.param(position, invocation.phase);
            fits &= self.constrain(arg, param, invocation.phase != Phase::Strict, inference);
            if !fits && inference.waiting.is_none() {
                break;
            }
        }
        let result = instance.returns(self.symbols);
        if let (Some(waiting), Some((index, env))) = (&mut inference.waiting, invocation.anonymous_class) {
            waiting.push(Waiting::AnonymousClass(index, env, result));
        }
        (result, fits)
    }

    /// Walks the waiting code, each piece after those that inform its inputs (JLS 18.5.2.2).
    fn finish_waiting(&mut self, inference: &mut Inference<'s, 'a>) {
        while let Some(waiting) = inference.waiting.as_mut().filter(|waiting| !waiting.is_empty()) {
            let next = if waiting.len() == 1 || self.budget.is_spent() {
                0
            } else {
                self.most_ready(waiting, &inference.solver)
            };
            match waiting.remove(next) {
                Waiting::Lambda(lambda, target) => self.finish_lambda(lambda, target, inference),
                Waiting::Reference(reference, target) => self.finish_reference(reference, target, inference),
                Waiting::AnonymousClass(index, env, base) => {
                    _ = self.anonymous_class(index, inference.solver.solve(base), env);
                }
            }
        }
    }

    fn most_ready(&self, waiting: &[Waiting<'a>], solver: &Solver<'s, 'a>) -> usize {
        let variables: Vec<(Vec<u32>, Vec<u32>)> =
            waiting.iter().map(|it| self.inputs_and_outputs(*it, solver)).collect();
        self.budget.spend(waiting.len());
        let is_ready = |at: &usize| {
            let needed = solver.closure(variables[*at].0.clone());
            let others = variables.iter().enumerate().filter(|(other, _)| other != at);
            !others.flat_map(|(_, (_, outputs))| outputs).any(|&output| needed[output as usize])
        };
        let has_no_inputs = variables.iter().position(|(inputs, _)| inputs.is_empty());
        has_no_inputs.or_else(|| (0..waiting.len()).find(is_ready)).unwrap_or(0)
    }

    fn inputs_and_outputs(&self, waiting: Waiting<'a>, solver: &Solver<'s, 'a>) -> (Vec<u32>, Vec<u32>) {
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        match waiting {
            Waiting::Lambda(_, target) | Waiting::Reference(_, target)
                if let Ok(function) = self.function_type(solver.apply(target)) =>
            {
                for &param in function.params {
                    solver.collect_unsolved(param, &mut inputs);
                }
                solver.collect_unsolved(function.returns, &mut outputs);
            }
            Waiting::Lambda(_, ty) | Waiting::Reference(_, ty) | Waiting::AnonymousClass(_, _, ty) => {
                solver.collect_unsolved(ty, &mut inputs);
            }
        }
        (inputs, outputs)
    }
}
