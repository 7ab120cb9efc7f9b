//! Fields and methods: which a class declares, which it inherits, and which override which.

use std::cmp::Reverse;
use std::sync::LazyLock;

use super::memo::Memo;
use super::{Class, Field, Method, OBJECT, OverloadIndex, Scope, Symbols, Ty, address};
use crate::facts::Key;
use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl};

impl<'a> Symbols<'a> {
    pub fn field(&self, class: &'a Class<'a>, name: &str) -> Option<Field<'a>> {
        self.cached(&self.fields, address(class), name, None, |name| {
            let declared = |owner: &'a Class<'a>| {
                self.note_members(owner, name);
                let decl = owner.decl.fields.find(name)?;
                Some((decl.flags, decl))
            };
            let (owner, decl) = self.find_inherited(class, declared)?;
            Some(Field { owner, decl, ty: self.ty(&decl.ty, Scope::Body(owner)) })
        })
    }

    /// The nearest field or member class that `class` has. One that it does not inherit still hides those above.
    pub(super) fn find_inherited<T>(
        &self,
        class: &'a Class<'a>,
        declared: impl Fn(&'a Class<'a>) -> Option<(Flags, T)>,
    ) -> Option<(&'a Class<'a>, T)> {
        let mut hiding = Vec::new();
        for &owner in self.lineage(class).classes {
            let Some((flags, member)) = declared(owner) else { continue };
            let is_hidden =
                !self.parents(class).contains(&owner) && hiding.iter().any(|&below| self.is_subclass(below, owner));
            if !is_hidden && self.is_inherited(flags, owner, class) {
                return Some((owner, member));
            }
            hiding.push(owner);
        }
        None
    }

    /// In declaration order, then those that it gets from delegates.
    pub fn declared_methods(&self, owner: &'a Class<'a>, name: &str) -> &'a [&'a Method<'a>] {
        self.cached(&self.declared_methods, address(owner), name, &[], |name| {
            self.note_members(owner, name);
            let in_outline = &owner.decl.methods;
            let own = in_outline.named(name).iter().map(|&index| self.new_method(owner, &in_outline[index as usize]));
            self.with_delegated(owner, name, self.list(own))
        })
    }

    /// By its index in the class's declaration.
    pub fn method_at(&self, owner: &'a Class<'a>, index: u32) -> Option<&'a Method<'a>> {
        let name = &owner.decl.methods.get(index as usize)?.name;
        let among_namesakes = owner.decl.methods.named(name).binary_search(&index).ok()?;
        self.declared_methods(owner, name).get(among_namesakes).copied()
    }

    /// The methods that a class declares or inherits, without those that others override.
    pub fn methods(&self, class: &'a Class<'a>, name: &str) -> &'a [&'a Method<'a>] {
        self.cached(&self.member_methods, address(class), name, &[], |name| {
            let is_inherited = |method: &&'a Method<'a>| self.is_member(method, class);
            let declared = self.lineage(class).classes.iter().flat_map(|owner| self.declared_methods(owner, name));
            let all: Vec<_> = declared.copied().filter(is_inherited).collect();
            let site = self.this_type(class);
            let by_owner: Vec<_> = all.chunk_by(|a, b| a.owner == b.owner).collect();
            let mut members = Vec::new();
            for group in &by_owner {
                // An interface's method that is overridden anywhere below must not win a tie against a third.
                let owner = group[0].owner;
                let is_below = |below: &'a Class<'a>, above| below != above && self.is_subclass(below, above);
                let below = by_owner.iter().filter(|other| owner.is_interface() && is_below(other[0].owner, owner));
                let is_overridden = |method| {
                    let alike = |group: &&[&'a Method<'a>]| {
                        self.overloads_like(self.declared_methods(group[0].owner, name), method)
                    };
                    let mut others = below.clone().flat_map(alike).copied().filter(is_inherited);
                    others.any(|other| self.same_signature(other, method, site))
                };
                self.merge_methods(&mut members, group.iter().copied().filter(|method| !is_overridden(method)), site);
            }
            self.list(members)
        })
    }

    /// Whether a class has a method of its lineage, if nothing overrides that.
    pub fn is_member(&self, method: &'a Method<'a>, class: &'a Class<'a>) -> bool {
        let owner = method.owner;
        let stays_in_interface = owner != class && owner.is_interface() && method.is(Flags::STATIC);
        let is_protected_in_object = class.is_interface() && !owner.is_interface() && !method.is(Flags::PUBLIC);
        self.is_inherited(method.decl.flags, owner, class) && !stays_in_interface && !is_protected_in_object
    }

    /// Adds methods to those that `site` has so far, keeping one of each signature.
    pub fn merge_methods(
        &self,
        members: &mut Vec<&'a Method<'a>>,
        more: impl Iterator<Item = &'a Method<'a>>,
        site: Ty<'a>,
    ) {
        let earlier = members.len();
        let index = OverloadIndex::new(self, members);
        for method in more {
            let is_same = |at: &usize| self.same_signature(members[*at], method, site);
            let same = match index.and_then(|index| index.like(self, method)) {
                Some(alike) => alike.into_iter().find(is_same),
                None => (0..earlier).find(is_same),
            };
            match same {
                Some(at) if self.supersedes(method, members[at], site) => members[at] = method,
                Some(_) => {}
                None => members.push(method),
            }
        }
    }

    /// Whether `later`, which the lineage reaches after `earlier`, is the one that a call binds to.
    fn supersedes(&self, later: &'a Method<'a>, earlier: &'a Method<'a>, site: Ty<'a>) -> bool {
        // An interface that inherits `equals` from another gets that one, but only since javac 18.
        if earlier.owner.name == OBJECT && site.class().is_none_or(Class::is_interface) {
            return self.view.java_release().is_none_or(|release| release >= 18);
        }
        if self.has_body_in_a_class(earlier, site) || self.is_subclass(earlier.owner, later.owner) {
            return false;
        }
        if self.is_subclass(later.owner, earlier.owner) {
            return true;
        }
        // Neither overrides the other: the more specific return type wins (JLS 15.12.2.5).
        let [ours, theirs] =
            [later, earlier].map(|method| self.erasure(self.as_member(self.returns(method), method, site)).class());
        match ours.zip(theirs).filter(|(ours, theirs)| ours != theirs) {
            Some((ours, theirs)) => self.is_subclass(ours, theirs),
            // The language leaves a tie open. javac takes the last of: classes, deep interfaces, shallow ones.
            None => {
                let order = |owner: &'a Class<'a>| (Reverse(self.height(owner)), owner.file.is_source());
                !earlier.owner.is_interface() || order(later.owner) >= order(earlier.owner)
            }
        }
    }

    /// A class's implementation hides the methods of interfaces, even if a subclass makes it abstract again.
    fn has_body_in_a_class(&self, method: &'a Method<'a>, site: Ty<'a>) -> bool {
        let superclasses = self.lineage(method.owner).classes.iter().take_while(|class| !class.is_interface());
        let mut namesakes =
            superclasses.flat_map(|class| self.overloads_like(self.declared_methods(class, &method.decl.name), method));
        namesakes.any(|other| !other.is(Flags::ABSTRACT) && self.same_signature(method, other, site))
    }

    /// Whether two methods have override-equivalent signatures as members of `site`.
    pub fn same_signature(&self, one: &'a Method<'a>, other: &'a Method<'a>, site: Ty<'a>) -> bool {
        let erased = |method: &'a Method<'a>, ty: Ty<'a>| self.erasure_as_member(ty, method, site);
        let pairs = || self.params(one).iter().zip(self.params(other));
        one.arity() == other.arity()
            && (pairs().all(|(&a, &b)| self.erasure(a) == self.erasure(b))
                || pairs().all(|(&a, &b)| erased(one, a) == erased(other, b)))
    }

    pub(super) fn erasure_as_member(&self, ty: Ty<'a>, method: &'a Method<'a>, site: Ty<'a>) -> Ty<'a> {
        match ty {
            Ty::Array(element) => Ty::Array(self.arena.alloc(self.erasure_as_member(*element, method, site))),
            // The method's own variable may be bounded by one of its class.
            _ => {
                let bound =
                    self.upper_bounds(ty).find(|bound| !matches!(bound, Ty::Var(var) if method.vars.contains(var)));
                self.erasure(self.as_member(bound.unwrap_or(ty), method, site))
            }
        }
    }

    fn as_member(&self, ty: Ty<'a>, method: &'a Method<'a>, site: Ty<'a>) -> Ty<'a> {
        self.seen_from(ty, method.owner, site)
    }

    /// A type written in `owner`, as it is for an instance of `site`.
    pub fn seen_from(&self, ty: Ty<'a>, owner: &'a Class<'a>, site: Ty<'a>) -> Ty<'a> {
        match Some(owner).filter(|owner| !owner.vars.is_empty()).and_then(|owner| self.as_super(site, owner)) {
            Some(raw) if raw.is_raw() => self.erasure(ty),
            Some(instance) => self.substitute(ty, owner.vars, instance.args()),
            None => ty,
        }
    }

    /// An interface gets a blank one, which carries the inference of `new Interface<>() { ... }`.
    pub fn constructors(&self, class: &'a Class<'a>) -> &'a [&'a Method<'a>] {
        static BLANK: LazyLock<MethodDecl> =
            LazyLock::new(|| MethodDecl { name: CONSTRUCTOR.into(), flags: Flags::PUBLIC, ..MethodDecl::default() });
        if class.is_interface() {
            self.list([self.new_method(class, &BLANK)])
        } else {
            self.declared_methods(class, CONSTRUCTOR)
        }
    }

    fn new_method(&self, owner: &'a Class<'a>, decl: &'a MethodDecl) -> &'a Method<'a> {
        let vars = self.type_vars(&decl.type_params);
        let scope = if vars.is_empty() {
            Scope::Body(owner)
        } else {
            Scope::TypeVars(self.arena.alloc((vars, Scope::Body(owner))))
        };
        for var in vars {
            var.scope.set(Some(scope));
        }
        self.arena.alloc(Method { owner, decl, vars, scope, params: Memo::default(), returns: Memo::default() })
    }

    pub fn params(&self, method: &'a Method<'a>) -> &'a [Ty<'a>] {
        self.recorder.memo(&method.params, &[], || self.types(&method.decl.params, method.scope))
    }

    pub fn returns(&self, method: &'a Method<'a>) -> Ty<'a> {
        self.recorder.memo(&method.returns, Ty::Void, || self.ty(&method.decl.returns, method.scope))
    }

    /// The one abstract method of a functional interface (JLS 9.8).
    pub fn function(&self, class: &'a Class<'a>) -> Option<&'a Method<'a>> {
        self.recorder.memo(&class.function, None, || {
            let mut names = Vec::new();
            for interface in
                self.lineage(class).classes.iter().filter(|above| class.is_interface() && above.is_interface())
            {
                self.note_declared(interface.file, || Key::method_names(interface.name));
                // Which methods of a source are abstract is only known through a recorded lookup.
                let may_be_abstract = interface
                    .decl
                    .methods
                    .iter()
                    .filter(|it| interface.file.is_source() || it.flags.contains(Flags::ABSTRACT));
                names.extend(may_be_abstract.map(|method| method.name.as_str()));
            }
            names.sort_unstable();
            names.dedup();
            let is_objects = |method: &Method<'a>| match (method.decl.name.as_str(), method.arity()) {
                ("toString" | "hashCode", 0) => true,
                ("equals", 1) => {
                    method.owner.name != OBJECT && self.ty(&method.decl.params[0], method.scope).is_object()
                }
                _ => false,
            };
            let mut abstracts = names
                .into_iter()
                .flat_map(|name| self.methods(class, name))
                .filter(|it| it.is(Flags::ABSTRACT) && !is_objects(it));
            abstracts.next().filter(|_| abstracts.next().is_none()).copied()
        })
    }

    /// Whether a member with these flags is a member of `heir` too.
    pub fn is_inherited(&self, flags: Flags, owner: &'a Class<'a>, heir: &'a Class<'a>) -> bool {
        let stays_in_package = || {
            let on_the_way =
                self.lineage(heir).classes.iter().take_while(|class| **class != owner && !class.is_interface());
            on_the_way.chain([&heir]).all(|class| class.package() == owner.package())
        };
        owner == heir
            || flags.intersects(Flags::PUBLIC | Flags::PROTECTED)
            || !flags.contains(Flags::PRIVATE) && stays_in_package()
    }

    /// JLS 6.6. `through` is the receiver's type, where that restricts protected access.
    pub fn is_accessible(
        &self,
        flags: Flags,
        owner: &'a Class<'a>,
        from: &'a Class<'a>,
        through: Option<Ty<'a>>,
    ) -> bool {
        if flags.contains(Flags::PRIVATE) {
            return owner.outwards().last() == from.outwards().last();
        }
        let may_inherit = |heir| self.is_subclass(heir, owner) || self.lineage(heir).lacks_superclass;
        let is_own_kind = |heir| {
            flags.contains(Flags::STATIC) || through.is_none_or(|receiver| self.as_super(receiver, heir).is_some())
        };
        flags.contains(Flags::PUBLIC)
            || owner.package() == from.package()
            || flags.contains(Flags::PROTECTED) && from.outwards().any(|heir| may_inherit(heir) && is_own_kind(heir))
    }

    fn note_members(&self, owner: &'a Class<'a>, name: &str) {
        self.note_declared(owner.file, || Key::members(owner.name, name));
    }
}
