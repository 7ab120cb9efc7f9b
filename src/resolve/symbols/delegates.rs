//! The methods that Lombok's `@Delegate` gives a class: a copy of each public instance method of another type.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::memo::Memo;
use super::{Class, Method, OBJECT, Reason, Scope, Symbols, Ty, TypeVar};
use crate::facts::Text;
use crate::facts::outline::{CONSTRUCTOR, Delegate, Flags, MethodDecl, TypeRef};

/// A method as a member of a delegated type.
#[derive(Clone, Copy)]
struct Original<'a> {
    method: &'a Method<'a>,
    site: Ty<'a>,
}

impl<'a> Symbols<'a> {
    /// A class's own methods of one name, followed by those that it delegates.
    pub(super) fn with_delegated(
        &self,
        owner: &'a Class<'a>,
        name: &str,
        own: &'a [&'a Method<'a>],
    ) -> &'a [&'a Method<'a>] {
        let delegates = &owner.decl.lombok.delegates;
        if delegates.is_empty() || name == CONSTRUCTOR {
            return own;
        }
        let site = self.this_type(owner);
        let mut methods = own.to_vec();
        let mut taken = FxHashSet::default();
        for &method in own {
            taken.insert(self.erased_params(Original { method, site }));
        }
        for delegate in delegates {
            let excludes = self.originals(owner, &delegate.excludes, name);
            let excluded = excludes.into_iter().map(|original| self.erased_params(original)).collect_vec();
            for original in self.originals(owner, &delegate.types, name) {
                let params = self.erased_params(original);
                if !is_never_delegated(name, &params) && !excluded.contains(&params) && taken.insert(params) {
                    methods.push(self.copy_method(original, owner, delegate));
                }
            }
        }
        self.list(methods)
    }

    /// All whose names are wanted. This is for completion, since it does not record which names there are.
    pub fn delegated_methods(&self, owner: &'a Class<'a>, is_wanted: &dyn Fn(&str) -> bool) -> Vec<&'a Method<'a>> {
        let mut names = Vec::new();
        for class in self.delegated_classes(owner) {
            for above in self.lineage(class).classes {
                names.extend(above.decl.methods.iter().map(|method| method.name.as_str()));
            }
        }
        let mut found = Vec::new();
        for name in names.into_iter().filter(|name| is_wanted(name)).sorted().dedup() {
            let own = owner.decl.methods.named(name).len();
            found.extend(self.declared_methods(owner, name).iter().skip(own));
        }
        found
    }

    /// Why a type may have delegated methods that are not known.
    pub fn gap_in_delegates(&self, ty: Ty<'a>) -> Option<Reason<'a>> {
        let class = ty.class().filter(|class| class.file.is_source())?;
        let mut delegated = self.lineage(class).classes.iter().flat_map(|owner| self.delegated_classes(owner));
        delegated.find_map(|class| self.gap_in(class.raw()))
    }

    fn delegated_classes(&self, owner: &'a Class<'a>) -> impl Iterator<Item = &'a Class<'a>> {
        let types = owner.decl.lombok.delegates.iter().flat_map(|delegate| &delegate.types);
        types.filter_map(move |written| self.class_of(written, Scope::Body(owner)))
    }

    /// The public instance methods of one name that some types have.
    fn originals(&self, owner: &'a Class<'a>, types: &'a [TypeRef], name: &str) -> Vec<Original<'a>> {
        let mut originals = Vec::new();
        for &written in self.types(types, Scope::Body(owner)) {
            let Ty::Class(class, args) = written else { continue };
            // A wildcard cannot be written as a parameter or a result, so its bound takes its place.
            let site = Ty::Class(class, self.list(args.iter().map(|&arg| self.without_wildcard(arg))));
            for &method in self.methods(class, name) {
                if method.is(Flags::PUBLIC) && !method.is(Flags::STATIC) {
                    originals.push(Original { method, site });
                }
            }
        }
        originals
    }

    fn without_wildcard(&self, arg: Ty<'a>) -> Ty<'a> {
        match arg {
            Ty::Extends(bound) => *bound,
            Ty::Wildcard | Ty::Super(_) => self.object(),
            _ => arg,
        }
    }

    fn erased_params(&self, Original { method, site }: Original<'a>) -> Vec<Option<Text>> {
        let erased = |&param: &Ty<'a>| self.erased_name(self.erasure_as_member(param, method, site));
        self.params(method).iter().map(erased).collect()
    }

    /// What its types depend on is recorded with the list of methods that it goes into.
    fn copy_method(&self, original: Original<'a>, owner: &'a Class<'a>, delegate: &Delegate) -> &'a Method<'a> {
        let Original { method, site } = original;
        let flags = Flags::PUBLIC | Flags::IMPLICIT | (method.decl.flags & Flags::VARARGS);
        let decl = MethodDecl { flags, id: None, field: delegate.field.clone(), ..method.decl.clone() };
        // It needs type variables of its own, since their bounds may mention those of the original's class.
        let vars = self.list(method.vars.iter().map(|var| &*self.arena.alloc(TypeVar::new(var.decl, None))));
        let args = self.list(vars.iter().map(|var| Ty::Var(var)));
        let copied = |&ty: &Ty<'a>| self.substitute(self.seen_from(ty, method.owner, site), method.vars, args);
        for (var, original_var) in vars.iter().zip(method.vars) {
            var.upper.give(self.list(self.bounds(original_var).iter().map(copied)));
        }
        let copy = self.arena.alloc(Method {
            owner,
            decl: self.keep.methods.alloc(decl),
            vars,
            scope: method.scope,
            params: Memo::default(),
            returns: Memo::default(),
        });
        copy.params.give(self.list(self.params(method).iter().map(copied)));
        copy.returns.give(copied(&self.returns(method)));
        copy
    }
}

/// The methods of `Object`, and `canEqual`, which goes with its `equals`.
fn is_never_delegated(name: &str, params: &[Option<Text>]) -> bool {
    let params = params.iter().map(|param| param.as_deref().unwrap_or_default()).collect_vec();
    match name {
        "hashCode" | "toString" | "getClass" | "clone" | "finalize" | "notify" | "notifyAll" => params.is_empty(),
        "equals" | "canEqual" => params == [OBJECT],
        "wait" => matches!(params[..], [] | ["long"] | ["long", "int"]),
        _ => false,
    }
}
