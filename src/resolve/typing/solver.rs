//! Inference variables, their bounds, and their resolution (JLS 18.3, 18.4).
//!
//! Equality is handled by unification, so a variable has only lower bounds, upper bounds and perhaps a
//! solution. A solver serves one attempt, and is thrown away rather than rolled back.

use std::cell::Cell;

use crate::resolve::symbols::{Class, MAX_TYPE_SIZE, Reason, Symbols, TOO_COMPLEX, Ty};

/// Steps of work left. Only the solver spends it, never a shared symbol, so a file's result does not
/// depend on what was already loaded.
#[derive(Default)]
pub struct Budget(Cell<i64>);

impl Budget {
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get() - steps as i64);
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() < 0
    }

    pub fn grant(&self, steps: i64) {
        self.0.set(self.0.get().max(0) + steps);
    }
}

pub struct Solver<'s, 'a> {
    pub(super) symbols: &'s Symbols<'a>,
    pub(super) budget: &'s Budget,
    vars: Vec<Variable<'a>>,
    pub(super) depth: usize,
    /// Set when a check passed only because something is unknown.
    pub doubt: Option<Reason<'a>>,
}

#[derive(Default)]
struct Variable<'a> {
    lower: Vec<Ty<'a>>,
    upper: Vec<Ty<'a>>,
    solution: Option<Ty<'a>>,
}

impl<'s, 'a> Solver<'s, 'a> {
    pub fn new(symbols: &'s Symbols<'a>, budget: &'s Budget) -> Self {
        Self { symbols, budget, vars: Vec::new(), depth: 0, doubt: None }
    }

    pub fn fresh(&mut self) -> Ty<'a> {
        self.vars.push(Variable::default());
        Ty::Infer(self.vars.len() as u32 - 1)
    }

    /// Follows solutions until the type is not a solved variable.
    pub fn head(&self, mut ty: Ty<'a>) -> Ty<'a> {
        while let Ty::Infer(var) = ty
            && let Some(solution) = self.vars[var as usize].solution
        {
            ty = solution;
        }
        ty
    }

    /// Replaces every solved variable.
    pub fn apply(&self, ty: Ty<'a>) -> Ty<'a> {
        if ty.is_proper() { ty } else { self.apply_within(ty, &mut { MAX_TYPE_SIZE }) }
    }

    fn apply_within(&self, ty: Ty<'a>, room: &mut usize) -> Ty<'a> {
        self.symbols.rewrite(ty, &mut |part| {
            *room = room.saturating_sub(1);
            match self.head(part) {
                _ if *room == 0 => Some(Ty::Unknown(TOO_COMPLEX)),
                solution if matches!(part, Ty::Infer(_)) && !matches!(solution, Ty::Infer(_)) => {
                    Some(self.apply_within(solution, room))
                }
                unsolved @ Ty::Infer(_) => Some(unsolved),
                _ => None,
            }
        })
    }

    /// Adds the unsolved variables that a type mentions.
    pub fn collect_unsolved(&self, ty: Ty<'a>, out: &mut Vec<u32>) {
        self.apply(ty).mentions(&mut |part| {
            out.extend(if let Ty::Infer(var) = part { Some(var) } else { None });
            false
        });
    }

    pub fn bounds_of(&self, var: u32) -> impl Iterator<Item = Ty<'a>> {
        let Variable { lower, upper, .. } = &self.vars[var as usize];
        lower.iter().chain(upper).map(|&bound| self.apply(bound))
    }

    pub fn lower_bounds(&self, var: u32) -> impl Iterator<Item = Ty<'a>> {
        self.vars[var as usize].lower.iter().map(|&bound| self.apply(bound))
    }

    pub(super) fn add_lower(&mut self, var: u32, bound: Ty<'a>) -> bool {
        let variable = &mut self.vars[var as usize];
        if !self.budget.spend(variable.lower.len() / 8) || variable.lower.contains(&bound) {
            return true;
        }
        variable.lower.push(bound);
        variable.upper.clone().into_iter().fold(true, |holds, upper| holds & self.is_subtype(bound, upper))
    }

    pub(super) fn add_upper(&mut self, var: u32, bound: Ty<'a>) -> bool {
        let variable = &mut self.vars[var as usize];
        if !self.budget.spend(variable.upper.len() / 8) || bound.is_object() || variable.upper.contains(&bound) {
            return true;
        }
        let lowers = variable.lower.clone();
        let uppers = variable.upper.clone();
        variable.upper.push(bound);
        let holds = lowers.into_iter().fold(true, |holds, lower| holds & self.is_subtype(lower, bound));
        uppers.into_iter().fold(holds, |holds, other| holds & self.agree(bound, other))
    }

    /// Two upper bounds cannot be unrelated classes, and must give a generic class that they share the
    /// same arguments (JLS 18.3.1).
    fn agree(&mut self, one: Ty<'a>, other: Ty<'a>) -> bool {
        let symbols = self.symbols;
        let is_known_class = |class: &'a Class<'a>| !class.is_interface() && symbols.lineage(class).gap.is_none();
        let class = match (one, other) {
            (Ty::Class(a, _), Ty::Class(b, _))
                if is_known_class(a)
                    && is_known_class(b)
                    && !symbols.is_subclass(a, b)
                    && !symbols.is_subclass(b, a) =>
            {
                return false;
            }
            (array @ Ty::Array(_), Ty::Class(class, _)) | (Ty::Class(class, _), array @ Ty::Array(_)) => {
                return !is_known_class(class) || symbols.as_super(array, class).is_some();
            }
            (Ty::Class(class, _), Ty::Class(..)) if !(one.is_proper() && other.is_proper()) => class,
            _ => return true,
        };
        let generic = symbols.lineage(class).classes.iter().filter(|above| !above.vars.is_empty());
        let shared = generic.filter_map(|above| Some((symbols.as_super(other, above)?, symbols.as_super(one, above)?)));
        let pairs = shared
            .flat_map(|(a, b)| a.args().iter().zip(b.args()))
            .filter(|(a, b)| !a.is_wildcard() && !b.is_wildcard());
        pairs.fold(true, |holds, (&a, &b)| holds & self.is_same(a, b))
    }

    pub(super) fn bind(&mut self, var: u32, ty: Ty<'a>) -> bool {
        if self.apply(ty).mentions(&mut |part| part == Ty::Infer(var)) {
            return false;
        }
        let solved = Variable { solution: Some(ty), ..Variable::default() };
        let Variable { lower, upper, .. } = std::mem::replace(&mut self.vars[var as usize], solved);
        let holds = lower.into_iter().fold(true, |holds, lower| holds & self.is_subtype(lower, ty));
        upper.into_iter().fold(holds, |holds, upper| holds & self.is_subtype(ty, upper))
    }

    /// Makes the variables in a type unknown too, rather than letting them default to `Object`.
    pub fn taint(&mut self, ty: Ty<'a>, reason: Reason<'a>, from_below: bool) {
        let mut vars = Vec::new();
        self.collect_unsolved(ty, &mut vars);
        for var in vars.into_iter().filter(|&var| self.vars[var as usize].solution.is_none()).collect::<Vec<_>>() {
            if from_below {
                self.add_lower(var, Ty::Unknown(reason))
            } else {
                self.add_upper(var, Ty::Unknown(reason))
            };
        }
    }

    /// Solves the variables in a type, and those that they depend on, and no others.
    pub fn solve(&mut self, ty: Ty<'a>) -> Ty<'a> {
        loop {
            let mut unsolved = Vec::new();
            self.collect_unsolved(ty, &mut unsolved);
            let Some(&var) = unsolved.first() else { return self.apply(ty) };
            let group = self.independent_group(var);
            if !self.budget.spend(group.len()) {
                return Ty::Unknown(TOO_COMPLEX);
            }
            self.solve_some(&group);
        }
    }

    /// Lower bounds are the best evidence, so upper bounds are used only when no variable has any.
    fn solve_some(&mut self, group: &[u32]) {
        let symbols = self.symbols;
        let proper = |bounds: &[Ty<'a>]| {
            bounds.iter().map(|&bound| self.apply(bound)).filter(|it| it.is_proper()).collect::<Vec<_>>()
        };
        let with = |choose: &dyn Fn(&Variable<'a>) -> Option<Ty<'a>>| {
            let chosen: Vec<_> =
                group.iter().filter_map(|&var| Some((var, choose(&self.vars[var as usize])?))).collect();
            Some(chosen).filter(|chosen| !chosen.is_empty())
        };
        let some = |types: Vec<Ty<'a>>| Some(types).filter(|types| !types.is_empty());
        // A bound such as `T extends Comparable<T>` can only be met by a type that is not in sight.
        let erased = |variable: &Variable<'a>| {
            let classes = variable.upper.iter().map(|&bound| self.apply(bound)).filter(|bound| bound.class().is_some());
            let loosen =
                |bound| symbols.rewrite(bound, &mut |part| matches!(part, Ty::Infer(_)).then_some(Ty::Wildcard));
            symbols.greatest_lower_bound(&classes.map(loosen).collect::<Vec<_>>())
        };
        let chosen = with(&|variable| Some(symbols.least_upper_bound(&some(proper(&variable.lower))?)))
            .or_else(|| with(&|variable| Some(symbols.greatest_lower_bound(&some(proper(&variable.upper))?))))
            .or_else(|| with(&|variable| Some(erased(variable))));
        for (var, solution) in chosen.into_iter().flatten() {
            if self.vars[var as usize].solution.is_none() {
                self.bind(var, solution.bounded());
            }
        }
    }

    fn dependencies(&self, var: u32) -> Vec<u32> {
        let Variable { lower, upper, .. } = &self.vars[var as usize];
        let mut vars = Vec::new();
        self.budget.spend(lower.len() + upper.len());
        for &bound in lower.iter().chain(upper) {
            self.collect_unsolved(bound, &mut vars);
        }
        vars
    }

    /// The variables that must be solved in order to solve these, themselves included.
    pub fn closure(&self, mut pending: Vec<u32>) -> Vec<bool> {
        let mut reached = vec![false; self.vars.len()];
        while let Some(var) = pending.pop() {
            if !std::mem::replace(&mut reached[var as usize], true) {
                pending.extend(self.dependencies(var));
            }
        }
        reached
    }

    /// Variables that `start` depends on, and that depend only on each other: the first strongly
    /// connected component that a depth-first search completes.
    fn independent_group(&self, start: u32) -> Vec<u32> {
        let mut visited = vec![start];
        let mut roots = vec![0];
        let mut path = vec![(0, self.dependencies(start))];
        while let Some((position, edges)) = path.last_mut() {
            match edges.pop().map(|next| (next, visited.iter().position(|&var| var == next))) {
                Some((_, Some(earlier))) => roots.truncate(roots.partition_point(|&root| root <= earlier)),
                Some((next, None)) => {
                    roots.push(visited.len());
                    path.push((visited.len(), self.dependencies(next)));
                    visited.push(next);
                }
                None if roots.last() == Some(position) => return visited.split_off(*position),
                None => drop(path.pop()),
            }
        }
        visited
    }
}
