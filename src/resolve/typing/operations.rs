//! Substitution, erasure, capture and boxing.

use crate::facts::Text;
use crate::facts::outline::Primitive;
use crate::resolve::symbols::{Symbols, Ty, TypeVar};

impl<'a> Symbols<'a> {
    /// Rebuilds a type, replacing the parts that `replace` answers for. What is unchanged is shared.
    pub fn rewrite(&self, ty: Ty<'a>, replace: &mut impl FnMut(Ty<'a>) -> Option<Ty<'a>>) -> Ty<'a> {
        if let Some(replacement) = replace(ty) {
            return replacement;
        }
        if ty.parts().is_empty() {
            return ty;
        }
        let parts = &*self.arena.alloc_slice_fill_iter(ty.parts().iter().map(|&part| self.rewrite(part, replace)));
        match (ty, parts[0]) {
            (Ty::Class(class, _), _) => Ty::Class(class, parts),
            (Ty::Meet(_), _) => Ty::Meet(parts),
            // A wildcard may land inside another, or inside an array, when the type was not captured first.
            (Ty::Extends(_), inner @ Ty::Extends(_)) | (Ty::Super(_), inner @ Ty::Super(_)) => inner,
            (Ty::Extends(_) | Ty::Super(_), inner) if inner.is_wildcard() => Ty::Wildcard,
            (Ty::Extends(_), _) => Ty::Extends(&parts[0]),
            (Ty::Super(_), _) => Ty::Super(&parts[0]),
            _ => Ty::Array(&parts[0]),
        }
    }

    pub fn substitute(&self, ty: Ty<'a>, vars: &[&'a TypeVar<'a>], args: &[Ty<'a>]) -> Ty<'a> {
        if args.is_empty() {
            return ty;
        }
        self.rewrite(ty, &mut |part| match part {
            Ty::Var(var) => args.get(vars.iter().position(|own| *own == var)?).copied(),
            _ => None,
        })
    }

    pub fn erasure(&self, ty: Ty<'a>) -> Ty<'a> {
        self.erasure_within(ty, 300)
    }

    fn erasure_within(&self, ty: Ty<'a>, depth: usize) -> Ty<'a> {
        let erase = |inner: &Ty<'a>| if depth == 0 { self.object() } else { self.erasure_within(*inner, depth - 1) };
        match ty {
            Ty::Class(class, _) => class.raw(),
            Ty::Array(element) => Ty::Array(self.arena.alloc(erase(element))),
            Ty::Var(var) => self.bounds(var).first().map_or_else(|| self.object(), erase),
            Ty::Meet([first, ..]) | Ty::Extends(first) => erase(first),
            Ty::Wildcard | Ty::Super(_) | Ty::Meet([]) | Ty::Infer(_) => self.object(),
            Ty::Unknown(_) | Ty::Null | Ty::Void | Ty::Prim(_) => ty,
        }
    }

    /// As the tables spell it: `java.util.Map$Entry`, `byte[]`.
    pub fn erased_name(&self, ty: Ty<'a>) -> Option<Text> {
        match self.erasure(ty) {
            Ty::Class(class, _) => Some(class.name.into()),
            Ty::Array(element) => Some(self.erased_name(*element)? + "[]"),
            Ty::Prim(primitive) => Some(primitive.keyword().into()),
            _ => None,
        }
    }

    /// Replaces each wildcard argument with a fresh variable (JLS 5.1.10).
    pub fn capture(&self, ty: Ty<'a>) -> Ty<'a> {
        let Ty::Class(class, args) = ty else { return ty };
        if !args.iter().any(|arg| arg.is_wildcard()) {
            return ty;
        }
        let captured = self.list(args.iter().map(|&arg| match arg {
            // A variable's bounds outlive the solver, so its unknowns must stay out of them.
            Ty::Extends(bound) | Ty::Super(bound) if !bound.is_proper() => *bound,
            Ty::Super(object) if object.is_object() => *object,
            _ if arg.is_wildcard() => Ty::Var(self.arena.alloc(TypeVar::new(None, Some(arg)))),
            _ => arg,
        }));
        for (position, (&arg, &fresh)) in args.iter().zip(captured).enumerate() {
            if let Ty::Var(fresh) = fresh
                && arg.is_wildcard()
            {
                // A stand-in has arguments, but no parameters.
                let declared = class.vars.get(position).into_iter().flat_map(|param| self.bounds(param));
                let declared = declared.map(|&bound| self.substitute(bound, class.vars, captured));
                let declared =
                    declared.map(|bound| if bound.is_proper() { bound.bounded() } else { self.erasure(bound) });
                let written = if let Ty::Extends(bound) = arg { Some(*bound) } else { None };
                fresh.upper.give(
                    self.list([self.greatest_lower_bound(&written.into_iter().chain(declared).collect::<Vec<_>>())]),
                );
            }
        }
        Ty::Class(class, captured)
    }

    /// A variable's declared type, from the type of its value.
    pub fn uncapture(&self, ty: Ty<'a>) -> Ty<'a> {
        let wildcard = |arg: &Ty<'a>| if let Ty::Var(var) = arg { var.wildcard } else { None };
        match ty {
            Ty::Class(class, args) if args.iter().any(|arg| wildcard(arg).is_some()) => {
                Ty::Class(class, self.list(args.iter().map(|arg| wildcard(arg).unwrap_or(*arg))))
            }
            _ => ty,
        }
    }

    pub fn boxed(&self, ty: Ty<'a>) -> Ty<'a> {
        if let Ty::Prim(primitive) = ty { self.class_named(primitive.box_name()).raw() } else { ty }
    }

    /// The primitive that a type is, or unboxes to.
    pub fn unboxed(&self, ty: Ty<'a>) -> Option<Primitive> {
        self.upper_bounds(ty).find_map(|bound| match bound {
            Ty::Prim(primitive) => Some(primitive),
            Ty::Class(class, _) => Primitive::ALL.into_iter().find(|primitive| primitive.box_name() == class.name),
            _ => None,
        })
    }

    pub fn array_of(&self, element: Ty<'a>) -> Ty<'a> {
        Ty::Array(self.arena.alloc(element))
    }

    pub fn element_of(&self, array: Ty<'a>) -> Option<Ty<'a>> {
        self.upper_bounds(array).find_map(|bound| if let Ty::Array(element) = bound { Some(*element) } else { None })
    }

    /// `Class<argument>`.
    pub fn class_object(&self, argument: Ty<'a>) -> Ty<'a> {
        let class = self.class_named("java.lang.Class");
        Ty::Class(class, self.list(class.vars.iter().map(|_| argument)))
    }
}
