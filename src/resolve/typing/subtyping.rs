//! Subtyping and conversion. Where a type mentions inference variables, a check adds the bounds that
//! would make it hold. Where a type is unknown, it holds, and the solver notes the doubt.

use super::Solver;
use crate::facts::outline::{Flags, Primitive};
use crate::resolve::symbols::{Reason, TOO_COMPLEX, Ty};

/// Subtyping with wildcards is undecidable, so it may have to give up.
const MAX_DEPTH: usize = 200;

impl<'a> Solver<'_, 'a> {
    /// Compatibility in an invocation context (JLS 5.3): strict, or with `boxing`, loose.
    pub fn is_compatible(&mut self, from: Ty<'a>, to: Ty<'a>, boxing: bool) -> bool {
        let symbols = self.symbols;
        match (self.head(from), self.head(to)) {
            (Ty::Void, _) | (_, Ty::Void) => false,
            // An unknown value may be a primitive, and so may need boxing even to be an `Object`.
            (Ty::Unknown(reason), to) => self.is_subtype(from, to) & self.doubted(reason),
            (_, Ty::Unknown(_)) => self.is_subtype(symbols.boxed(from), to),
            (Ty::Prim(from), Ty::Prim(to)) => from.widens_to(to),
            (from @ Ty::Prim(_), to) => boxing && self.is_subtype(symbols.boxed(from), to),
            (Ty::Infer(var), to @ Ty::Prim(primitive)) if boxing => {
                let is_box = |bound: Ty<'a>| bound.class().is_some() && symbols.unboxed(bound).is_some();
                if self.bounds_of(var).any(is_box) {
                    let solution = self.solve(from);
                    return self.is_compatible(solution, to, true);
                }
                self.is_subtype(from, symbols.boxed(Ty::Prim(primitive)))
            }
            (from, Ty::Prim(to)) => boxing && symbols.unboxed(from).is_some_and(|from: Primitive| from.widens_to(to)),
            (from, to) => self.is_subtype(from, to),
        }
    }

    /// Whether passing `from` for `to` takes an unchecked conversion (JLS 5.1.9).
    pub fn is_unchecked(&self, from: Ty<'a>, to: Ty<'a>) -> bool {
        match (from, self.head(to)) {
            (Ty::Array(from), Ty::Array(to)) => self.is_unchecked(*from, *to),
            (_, Ty::Class(class, args)) => {
                args.iter().any(|arg| *arg != Ty::Wildcard)
                    && self.symbols.as_super(from, class).is_some_and(Ty::is_raw)
            }
            _ => false,
        }
    }

    pub fn is_subtype(&mut self, sub: Ty<'a>, sup: Ty<'a>) -> bool {
        self.within_limits(sub, sup, Self::check_subtype)
    }

    pub fn is_same(&mut self, one: Ty<'a>, other: Ty<'a>) -> bool {
        self.within_limits(one, other, Self::check_same)
    }

    fn within_limits(&mut self, one: Ty<'a>, other: Ty<'a>, check: fn(&mut Self, Ty<'a>, Ty<'a>) -> bool) -> bool {
        let one = self.head(one);
        let other = self.head(other);
        if one == other && !matches!(one, Ty::Unknown(_)) {
            return true;
        }
        if self.depth > MAX_DEPTH || !self.budget.spend(1) {
            return self.doubted(TOO_COMPLEX);
        }
        self.depth += 1;
        let holds = check(self, one, other);
        self.depth -= 1;
        holds
    }

    pub fn doubted(&mut self, reason: Reason<'a>) -> bool {
        self.doubt.get_or_insert(reason);
        true
    }

    fn check_subtype(&mut self, sub: Ty<'a>, sup: Ty<'a>) -> bool {
        let symbols = self.symbols;
        match (sub, sup) {
            (Ty::Unknown(reason), _) => {
                self.taint(sup, reason, true);
                sup.is_object() || self.doubted(reason)
            }
            (_, Ty::Unknown(reason)) => {
                self.taint(sub, reason, false);
                sub == Ty::Null || self.doubted(reason)
            }
            (Ty::Prim(_) | Ty::Void, _) | (_, Ty::Prim(_) | Ty::Void) => false,
            (Ty::Null, _) => true,
            (Ty::Infer(lower), Ty::Infer(upper)) => self.add_upper(lower, sup) & self.is_above(upper, sub),
            (_, Ty::Infer(var)) => self.add_lower(var, sub),
            (_, Ty::Var(_)) if symbols.upper_bounds(sub).any(|bound| bound == sup) => true,
            (_, Ty::Var(var)) if let Some(Ty::Super(lower)) = var.wildcard => self.is_subtype(sub, *lower),
            (_, Ty::Super(lower)) => self.is_subtype(sub, *lower),
            (Ty::Infer(var), _) => self.add_upper(var, sup),
            (_, Ty::Meet(parts)) => parts.iter().all(|&part| self.is_subtype(sub, part)),
            (_, Ty::Class(..)) if sup.is_object() => true,
            (_, Ty::Array(above)) if let Some(below) = symbols.element_of(sub) => self.is_subtype(below, *above),
            (_, Ty::Class(class, wanted)) if wanted.is_empty() && symbols.as_super(sub, class).is_some() => true,
            (_, Ty::Class(class, wanted)) if let Some(instance) = symbols.as_super(self.captured(sub), class) => {
                instance.args().iter().zip(wanted).all(|(&given, &wanted)| self.is_contained(given, wanted))
            }
            _ => self.may_be_subtype(sub, sup),
        }
    }

    /// Adding the first half of a relation between two variables may have solved either.
    fn is_above(&mut self, var: u32, sub: Ty<'a>) -> bool {
        match (self.head(sub), self.head(Ty::Infer(var))) {
            (sub @ Ty::Infer(_), sup @ Ty::Infer(var)) if sub != sup => self.add_lower(var, sub),
            (sub, sup) => self.is_subtype(sub, sup),
        }
    }

    fn captured(&self, ty: Ty<'a>) -> Ty<'a> {
        let symbols = self.symbols;
        match ty {
            Ty::Class(..) if ty.is_proper() => symbols.capture(ty),
            Ty::Var(_) | Ty::Meet(_) => {
                Ty::Meet(symbols.list(symbols.class_bounds(ty).iter().map(|&bound| self.captured(bound))))
            }
            _ => ty,
        }
    }

    /// Nothing known makes `sub` a subtype, but a supertype that is missing might.
    fn may_be_subtype(&mut self, sub: Ty<'a>, sup: Ty<'a>) -> bool {
        let symbols = self.symbols;
        let Some(above) = sup.class().filter(|class| !class.decl.flags.contains(Flags::FINAL)) else { return false };
        let gap = |bound: Ty<'a>| {
            let Some(class) = bound.class() else { return bound.doubt() };
            let lineage = symbols.lineage(class);
            // A missing interface extends no class, and no type is above its own supertypes.
            let may_lead_there = lineage.lacks_superclass || above.is_interface() || above.missing.is_some();
            lineage.gap.filter(|_| may_lead_there && !symbols.is_subclass(above, class))
        };
        symbols.upper_bounds(sub).find_map(gap).is_some_and(|reason| {
            self.taint(sub, reason, false);
            self.taint(sup, reason, true);
            self.doubted(reason)
        })
    }

    /// Containment of type arguments (JLS 4.5.1).
    fn is_contained(&mut self, given: Ty<'a>, wanted: Ty<'a>) -> bool {
        match (self.head(given), wanted) {
            (_, Ty::Wildcard) => true,
            (Ty::Extends(given), Ty::Extends(upper)) => self.is_subtype(*given, *upper),
            (Ty::Wildcard | Ty::Super(_), Ty::Extends(upper)) => self.is_subtype(self.symbols.object(), *upper),
            (given, Ty::Extends(upper)) => self.is_subtype(given, *upper),
            (Ty::Super(given), Ty::Super(lower)) => self.is_subtype(*lower, *given),
            (Ty::Wildcard | Ty::Extends(_), Ty::Super(_)) => false,
            (given, Ty::Super(lower)) => self.is_subtype(*lower, given),
            (Ty::Extends(bound) | Ty::Super(bound), Ty::Infer(_)) if !bound.is_proper() => self.is_same(*bound, wanted),
            (given, wanted) => self.is_same(given, wanted),
        }
    }

    fn check_same(&mut self, one: Ty<'a>, other: Ty<'a>) -> bool {
        match (one, other) {
            (Ty::Infer(_), ty) | (ty, Ty::Infer(_)) if ty.is_wildcard() || ty.is_primitive() => false,
            (Ty::Unknown(reason), ty) | (ty, Ty::Unknown(reason)) => {
                self.taint(ty, reason, true);
                self.doubted(reason)
            }
            (Ty::Infer(var), ty) | (ty, Ty::Infer(var)) => self.bind(var, ty),
            (Ty::Wildcard, Ty::Extends(bound)) | (Ty::Extends(bound), Ty::Wildcard) => {
                self.is_same(*bound, self.symbols.object())
            }
            // One missing class may go by two names, where a `*` import hides its package.
            (Ty::Class(a, _), Ty::Class(b, _)) if a != b => a.missing.and(b.missing).is_some_and(|reason| {
                for ty in [one, other] {
                    self.taint(ty, reason, true);
                }
                self.doubted(reason)
            }),
            (Ty::Class(class, ours), Ty::Class(_, theirs)) => {
                let symbols = self.symbols;
                // `? extends` a parameter's own bound says no more than `?`.
                let plain = |at: usize, arg: Ty<'a>| match (arg, class.vars.get(at)) {
                    (Ty::Extends(bound), Some(var))
                        if symbols.erasure(Ty::Var(var)) == symbols.erasure(*bound) && bound.class().is_some() =>
                    {
                        Ty::Wildcard
                    }
                    _ => arg,
                };
                let mut pairs = ours.iter().zip(theirs).enumerate();
                ours.len() == theirs.len()
                    && pairs.all(|(at, (&a, &b))| {
                        (a == Ty::Wildcard || b == Ty::Wildcard) && plain(at, a) == plain(at, b) || self.is_same(a, b)
                    })
            }
            (Ty::Array(_), Ty::Array(_))
            | (Ty::Extends(_), Ty::Extends(_))
            | (Ty::Super(_), Ty::Super(_))
            | (Ty::Meet(_), Ty::Meet(_)) => {
                one.parts().len() == other.parts().len()
                    && one.parts().iter().zip(other.parts()).all(|(&a, &b)| self.is_same(a, b))
            }
            _ => false,
        }
    }
}
