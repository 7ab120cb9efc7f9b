//! Finds the few overloads that matter among very many, as a visitor has, by the class of one parameter.

use itertools::Itertools;

use super::{Class, Method, Symbols, Ty};
use crate::facts::outline::Flags;

/// Up to this many are simply all tried.
const FEW: usize = 24;
/// How many parameters are tried as the one that tells the overloads apart.
const POSITIONS: usize = 4;

/// Methods are given by their positions in a list.
#[derive(Clone, Copy, Default)]
pub struct OverloadIndex<'a> {
    /// Of the parameter that differs most.
    position: usize,
    /// Sorted by the name of that parameter's class.
    by_class: &'a [(&'a str, usize)],
    /// Those whose parameter there is not simply a known class.
    others: &'a [usize],
}

impl<'a> OverloadIndex<'a> {
    /// `None` for a list that is too short to need one.
    pub fn new(symbols: &Symbols<'a>, methods: &[&'a Method<'a>]) -> Option<Self> {
        if methods.len() <= FEW {
            return None;
        }
        let classes = |position| methods.iter().map(move |method| parameter_class(symbols, method, position));
        let variety = |position: &usize| classes(*position).flatten().map(|class| class.name).unique().count();
        let position = (0..POSITIONS).max_by_key(variety)?;
        let by_class = classes(position).zip(0..).filter_map(|(class, at)| Some((class?.name, at))).sorted();
        let others = classes(position).positions(|class| class.is_none()).collect_vec();
        Some(Self { position, by_class: symbols.list(by_class), others: symbols.list(others) })
    }

    /// In order, those that may have the same signature as a method. `None` if any may.
    pub fn like(&self, symbols: &Symbols<'a>, method: &'a Method<'a>) -> Option<Vec<usize>> {
        Some(self.with_any_of(&[parameter_class(symbols, method, self.position)?]))
    }

    fn with_any_of(&self, classes: &[&'a Class<'a>]) -> Vec<usize> {
        let mut found = self.others.to_vec();
        for class in classes {
            let from = &self.by_class[self.by_class.partition_point(|(name, _)| *name < class.name)..];
            found.extend(from.iter().take_while(|(name, _)| *name == class.name).map(|&(_, at)| at));
        }
        found.sort_unstable();
        found
    }
}

fn parameter_class<'a>(symbols: &Symbols<'a>, method: &'a Method<'a>, position: usize) -> Option<&'a Class<'a>> {
    let class = symbols.params(method).get(position)?.class()?;
    (class.missing.is_none() && !method.is(Flags::VARARGS)).then_some(class)
}

impl<'a> Symbols<'a> {
    /// Of a list that this table keeps, those that may have the same signature as a method.
    pub fn overloads_like(&self, methods: &'a [&'a Method<'a>], method: &'a Method<'a>) -> &'a [&'a Method<'a>] {
        match self.overload_index(methods).and_then(|index| index.like(self, method)) {
            Some(found) => self.list(found.into_iter().map(|at| methods[at])),
            None => methods,
        }
    }

    /// Of such a list, those that may be applicable to arguments, whose types are given by position. It is never made
    /// empty, since a method that does not fit still hides those of outer classes.
    pub fn overloads_taking(
        &self,
        methods: &'a [&'a Method<'a>],
        argument: impl FnOnce(usize) -> Option<Ty<'a>>,
    ) -> &'a [&'a Method<'a>] {
        let Some(index) = self.overload_index(methods) else { return methods };
        let lineage = argument(index.position).and_then(Ty::class).map(|class| self.lineage(class));
        let Some(lineage) = lineage.filter(|lineage| lineage.gap.is_none()) else { return methods };
        let found = index.with_any_of(lineage.classes);
        if found.is_empty() { methods } else { self.list(found.into_iter().map(|at| methods[at])) }
    }

    fn overload_index(&self, methods: &'a [&'a Method<'a>]) -> Option<OverloadIndex<'a>> {
        if methods.len() <= FEW {
            return None;
        }
        self.cached(&self.overload_indexes, methods.as_ptr().addr(), "", None, |_| OverloadIndex::new(self, methods))
    }
}
