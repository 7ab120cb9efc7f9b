//! Supertypes. Classes come first and type arguments second, because an argument may name a member
//! class that can only be found once the superclasses are known.

use super::{Class, Lineage, OBJECT, Reason, Scope, Symbols, TOO_COMPLEX, Ty};
use crate::facts::outline::{TypeKind, TypeRef};

/// More supertypes than this are cut off, and the class counts as incomplete.
const MAX_LINEAGE: usize = 256;

impl<'a> Symbols<'a> {
    /// The superclass, which for an interface is `Object`, then the interfaces.
    pub fn parents(&self, class: &'a Class<'a>) -> &'a [&'a Class<'a>] {
        self.recorder.memo(&class.parents, &[], || {
            let written = written_supertypes(class).filter_map(|written| self.class_of(written, Scope::Header(class)));
            self.list(self.implicit_supertypes(class).filter_map(Ty::class).chain(written))
        })
    }

    /// The same, with their type arguments.
    fn supertypes(&self, class: &'a Class<'a>) -> &'a [Ty<'a>] {
        self.recorder.memo(&class.supertypes, &[], || {
            let written = written_supertypes(class).map(|written| self.ty(written, Scope::Header(class)));
            self.list(self.implicit_supertypes(class).chain(written).filter(|ty| ty.class().is_some()))
        })
    }

    fn implicit_supertypes(&self, class: &'a Class<'a>) -> impl Iterator<Item = Ty<'a>> {
        let needs_one = class.decl.superclass.is_none() && class.missing.is_none() && class.name != OBJECT;
        let superclass = needs_one.then(|| match class.decl.kind {
            TypeKind::Enum => match self.class_named("java.lang.Enum") {
                base if base.vars.len() == 1 => Ty::Class(base, self.list([class.raw()])),
                base => base.raw(),
            },
            TypeKind::Record => self.class_named("java.lang.Record").raw(),
            _ => self.object(),
        });
        let is_annotation = needs_one && class.decl.kind == TypeKind::Annotation;
        superclass.into_iter().chain(is_annotation.then(|| self.class_named("java.lang.annotation.Annotation").raw()))
    }

    /// Gives an anonymous class the type that follows its `new`.
    pub fn extend_anonymous(&self, class: &'a Class<'a>, base: Ty<'a>) {
        let is_superclass = base.class().is_some_and(|base| !base.is_interface());
        let supertypes =
            self.list((!is_superclass).then(|| self.object()).into_iter().chain(base.class().map(|_| base)));
        class.supertypes.give(supertypes);
        class.parents.give(self.list(supertypes.iter().filter_map(|ty| ty.class())));
    }

    pub fn superclass(&self, class: &'a Class<'a>) -> Option<Ty<'a>> {
        self.supertypes(class).first().copied()
    }

    pub fn lineage(&self, class: &'a Class<'a>) -> Lineage<'a> {
        self.recorder.memo(&class.lineage, Lineage::default(), || {
            let mut classes = vec![class];
            let mut is_cyclic = false;
            while let Some(&superclass) =
                self.parents(classes[classes.len() - 1]).first().filter(|_| classes.len() < MAX_LINEAGE)
            {
                is_cyclic = classes.contains(&superclass);
                if is_cyclic {
                    break;
                }
                classes.push(superclass);
            }
            let superclasses = classes.len();
            let mut next = 0;
            while next < classes.len() && classes.len() < MAX_LINEAGE {
                for &parent in self.parents(classes[next]) {
                    is_cyclic |= parent == class;
                    if !classes.contains(&parent) {
                        classes.push(parent);
                    }
                }
                next += 1;
            }
            // Without a JDK even `Object` is missing, but that hides no method of the sources.
            let gap_in =
                |classes: &[&'a Class<'a>]| classes.iter().filter(|it| it.name != OBJECT).find_map(|it| it.missing);
            let broken =
                is_cyclic.then_some("cyclic inheritance").or((classes.len() >= MAX_LINEAGE).then_some(TOO_COMPLEX));
            let lacks_superclass = broken.or(gap_in(&classes[..superclasses])).is_some();
            Lineage { gap: broken.or(gap_in(&classes)), lacks_superclass, classes: self.list(classes) }
        })
    }

    /// Why a type may have members or supertypes that are not known.
    pub fn gap_in(&self, ty: Ty<'a>) -> Option<Reason<'a>> {
        self.upper_bounds(ty).find_map(|bound| bound.doubt().or_else(|| self.lineage(bound.class()?).gap))
    }

    /// The length of the longest chain of supertypes.
    pub fn height(&self, class: &'a Class<'a>) -> usize {
        self.recorder.memo(&class.height, 0, || {
            self.parents(class).iter().map(|parent| self.height(parent) + 1).max().unwrap_or(0)
        })
    }

    pub fn is_subclass(&self, class: &'a Class<'a>, above: &'a Class<'a>) -> bool {
        class == above || above.name == OBJECT || self.lineage(class).classes.contains(&above)
    }

    pub fn this_type(&self, class: &'a Class<'a>) -> Ty<'a> {
        Ty::Class(class, self.list(class.vars.iter().map(|var| Ty::Var(var))))
    }

    /// The supertype of `ty` whose class is `above`.
    pub fn as_super(&self, ty: Ty<'a>, above: &'a Class<'a>) -> Option<Ty<'a>> {
        let Ty::Class(class, args) = ty else {
            return self.class_bounds(ty).iter().find_map(|&bound| self.as_super(bound, above));
        };
        if class == above {
            return Some(ty);
        }
        if !self.is_subclass(class, above) {
            return None;
        }
        let generic = (!above.vars.is_empty() && !ty.is_raw())
            .then(|| self.ancestors(class).iter().find(|it| it.class() == Some(above)));
        let applied = generic.flatten().map(|&ancestor| self.substitute(ancestor, class.vars, args).bounded());
        Some(applied.filter(|ty| ty.class().is_some()).unwrap_or(above.raw()))
    }

    /// Every supertype, in terms of the class's own type parameters.
    fn ancestors(&self, class: &'a Class<'a>) -> &'a [Ty<'a>] {
        self.recorder.memo(&class.ancestors, &[], || {
            let mut found = vec![self.this_type(class)];
            let mut next = 0;
            while let Some(&ty @ Ty::Class(below, args)) = found.get(next).filter(|_| found.len() < MAX_LINEAGE) {
                for &supertype in self.supertypes(below) {
                    if !found.iter().any(|known| known.class() == supertype.class()) {
                        let applied = Some(self.substitute(supertype, below.vars, args).bounded())
                            .filter(|it| it.class().is_some());
                        found.push(applied.filter(|_| !ty.is_raw()).unwrap_or_else(|| self.erasure(supertype)));
                    }
                }
                next += 1;
            }
            self.list(found)
        })
    }

    /// The class types whose members a value of this type has.
    pub fn class_bounds(&self, ty: Ty<'a>) -> &'a [Ty<'a>] {
        let mut bounds = Vec::new();
        for bound in self.upper_bounds(ty) {
            match bound {
                Ty::Class(..) => bounds.push(bound),
                Ty::Array(_) => bounds.extend(
                    [OBJECT, "java.lang.Cloneable", "java.io.Serializable"].map(|it| self.class_named(it).raw()),
                ),
                _ => {}
            }
        }
        self.list(bounds)
    }

    /// The type itself, then what its variables and intersections are bounded by. Bounds may be cyclic.
    pub fn upper_bounds(&self, ty: Ty<'a>) -> impl Iterator<Item = Ty<'a>> {
        let mut first = Some(ty);
        let mut pending = Vec::new();
        let next = move || {
            let ty = first.take().or_else(|| pending.pop())?;
            match ty {
                Ty::Var(var) => pending.extend(self.bounds(var).iter().rev()),
                Ty::Meet(_) | Ty::Extends(_) => pending.extend(ty.parts().iter().rev()),
                Ty::Wildcard | Ty::Super(_) => pending.push(self.object()),
                _ => {}
            }
            Some(ty)
        };
        std::iter::from_fn(next).take(64)
    }
}

fn written_supertypes<'a>(class: &'a Class<'a>) -> impl Iterator<Item = &'a TypeRef> {
    class.decl.superclass.iter().chain(&class.decl.interfaces)
}
