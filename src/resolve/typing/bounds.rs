//! The least upper bound and the greatest lower bound of types (JLS 4.10.4, 5.1.10).

use itertools::Itertools;

use crate::resolve::symbols::{Class, Symbols, Ty};

/// The true bound of types like `Integer` and `String` is infinite. No call can tell past this depth.
const ARGUMENT_DEPTH: usize = 2;

impl<'a> Symbols<'a> {
    pub fn least_upper_bound(&self, types: &[Ty<'a>]) -> Ty<'a> {
        self.join(types, ARGUMENT_DEPTH)
    }

    fn join(&self, types: &[Ty<'a>], depth: usize) -> Ty<'a> {
        let types: Vec<Ty> = types.iter().copied().filter(|ty| *ty != Ty::Null).dedup().collect();
        let Some((&first, rest)) = types.split_first() else { return Ty::Null };
        // A variable may be bounded by one of the others.
        let is_above_all = |upper: &Ty<'a>| rest.iter().all(|&ty| self.upper_bounds(ty).contains(upper));
        if let Some(upper) =
            self.upper_bounds(first).take_while(|it| rest.is_empty() || !it.is_wildcard()).find(is_above_all)
        {
            return upper;
        }
        if let Some(object) = types.iter().find(|ty| ty.is_object()) {
            return *object;
        }

        if let Some(reason) = types.iter().find_map(|&ty| self.gap_in(ty)) {
            let is_common = |upper: &&Ty<'a>| {
                upper.args().is_empty() && upper.class().is_some_and(|class| self.all_extend(&types, class))
            };
            return types.iter().find(is_common).copied().unwrap_or(Ty::Unknown(reason));
        }
        let elements: Option<Vec<Ty>> =
            types.iter().map(|&ty| self.element_of(ty).filter(|it| !it.is_primitive())).collect();
        if let Some(elements) = elements {
            return self.array_of(self.join(&elements, depth));
        }

        let candidates = self
            .class_bounds(first)
            .iter()
            .filter_map(|bound| bound.class())
            .flat_map(|class| self.lineage(class).classes);
        let mut shared: Vec<&Class> = Vec::new();
        for &class in candidates.filter(|class| self.all_extend(rest, class)) {
            if !shared.iter().any(|known| self.is_subclass(known, class)) {
                shared.retain(|known| !self.is_subclass(class, known));
                shared.push(class);
            }
        }
        self.meet(shared.into_iter().map(|class| self.join_as(class, &types, depth)).collect())
    }

    fn all_extend(&self, types: &[Ty<'a>], class: &'a Class<'a>) -> bool {
        types.iter().all(|&ty| self.as_super(ty, class).is_some())
    }

    /// The least parameterisation of `class` that contains each type's.
    fn join_as(&self, class: &'a Class<'a>, types: &[Ty<'a>], depth: usize) -> Ty<'a> {
        let instances: Vec<Ty> = types.iter().filter_map(|&ty| self.as_super(ty, class)).collect();
        if instances.iter().any(|instance| instance.args().is_empty()) {
            return class.raw();
        }
        let argument = |position: usize| {
            let args: Vec<Ty> = instances.iter().map(|instance| instance.args()[position]).collect();
            match args.iter().all_equal_value() {
                Ok(same) => *same,
                Err(_) if depth == 0 => Ty::Wildcard,
                Err(_) => {
                    let uppers: Vec<Ty> =
                        args.iter().filter_map(|&arg| self.upper_bounds(arg).find(|it| !it.is_wildcard())).collect();
                    Ty::Extends(self.arena.alloc(self.join(&uppers, depth - 1)))
                }
            }
        };
        Ty::Class(class, self.list((0..class.vars.len()).map(argument)))
    }

    pub fn greatest_lower_bound(&self, types: &[Ty<'a>]) -> Ty<'a> {
        if let Some(unknown) = types.iter().find(|ty| matches!(ty, Ty::Unknown(_))) {
            return *unknown;
        }
        // A variable's bounds may still be under construction here, so they are not consulted.
        let implies = |lower: Ty<'a>, upper: Ty<'a>| {
            lower == upper
                || upper.is_object()
                || lower.class().zip(upper.class()).is_some_and(|(a, b)| self.is_subclass(a, b))
        };
        let mut kept: Vec<Ty> = Vec::new();
        for &ty in types.iter().flat_map(|ty| if let Ty::Meet(parts) = ty { *parts } else { std::slice::from_ref(ty) })
        {
            // Of two parameterisations of one class, the one that says more is kept.
            let detail = |ty: Ty<'a>| {
                ty.args()
                    .iter()
                    .map(|&arg| usize::from(arg != Ty::Wildcard) + usize::from(!arg.is_wildcard()))
                    .sum::<usize>()
            };
            let is_vaguer = |known: Ty<'a>| known.class() == ty.class() && detail(known) < detail(ty);
            if !kept.iter().any(|&known| implies(known, ty) && !is_vaguer(known)) {
                kept.retain(|&known| !implies(ty, known));
                kept.push(ty);
            }
        }
        self.meet(kept)
    }

    fn meet(&self, mut types: Vec<Ty<'a>>) -> Ty<'a> {
        // The first is the erasure, which must be the class if there is one.
        types.sort_by_key(|ty| ty.class().map(Class::is_interface));
        match types[..] {
            [] => self.object(),
            [only] => only,
            _ => Ty::Meet(self.list(types)),
        }
    }
}
