//! Completion: the variables, fields and types that can be named at the cursor.

use rustc_hash::FxHashSet;

use super::cursor::{Origin, Scene};
use super::variables::Qualifier;
use super::{Env, Walk};
use crate::facts::last_segment;
use crate::facts::outline::{FieldDecl, Flags, ImportKind, Nesting, Primitive, TypeKind};
use crate::resolve::offers::{Expects, InScope, NameKind, NameOffer, Wanted, simple_name, spell, spell_resolved};
use crate::resolve::symbols::{Class, Local, Scope, Ty};

/// So many of the latest variables can be arguments as their supertypes, too.
const WIDENED_VARIABLES: usize = 16;
const MAX_IN_SCOPE: usize = 100;

/// A field, with the type through which it is reached.
struct Reached<'a> {
    decl: &'a FieldDecl,
    owner: &'a Class<'a>,
    receiver: Ty<'a>,
    distance: usize,
}

impl<'a> NameOffer<'a> {
    fn plain(name: &'a str, kind: NameKind, distance: usize) -> Self {
        let (fit, traits) = Default::default();
        Self { name, kind, origin: "", ty: String::new(), needs_import: false, distance, fit, traits }
    }
}

/// The latest first, and then those that the classes around the cursor have captured.
fn locals<'a>(env: Env<'a>) -> impl Iterator<Item = &'a Local<'a>> {
    let lists = [env.locals].into_iter().chain(env.class.outwards().map(|class| class.captured));
    lists.flat_map(|list| std::iter::successors(list, |local| local.earlier)).filter(|local| local.name.text != "_")
}

fn traits(flags: Flags, owner: &Class, kind: Option<TypeKind>) -> [bool; 6] {
    [
        flags.contains(Flags::STATIC),
        flags.contains(Flags::FINAL),
        flags.contains(Flags::PRIVATE),
        owner.file.is_source(),
        flags.contains(Flags::ABSTRACT) || kind.is_some_and(TypeKind::is_interface),
        kind.unwrap_or(owner.decl.kind) == TypeKind::Enum,
    ]
}

impl<'a> Walk<'_, 'a> {
    /// Variables and fields.
    pub(super) fn values(
        &self,
        qualifier: Option<Qualifier<'a>>,
        origins: &[Origin<'a>],
        is_wanted: &dyn Fn(&str) -> bool,
        scene: &Scene<'a>,
    ) -> Vec<NameOffer<'a>> {
        let symbols = self.symbols;
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        match qualifier {
            None => {
                for (later, local) in locals(scene.env).enumerate() {
                    let name = local.name.text.as_str();
                    if is_wanted(name) && seen.insert(name) {
                        let plain = NameOffer::plain(name, NameKind::Variable, later);
                        found.push(NameOffer {
                            ty: spell_resolved(local.ty),
                            fit: self.fit(|| local.ty, scene),
                            ..plain
                        });
                    }
                }
            }
            Some(Qualifier::Value(ty)) if symbols.element_of(ty).is_some() && is_wanted("length") => {
                let fit = self.fit(|| Ty::Prim(Primitive::Int), scene);
                found.push(NameOffer { ty: "int".into(), fit, ..NameOffer::plain("length", NameKind::Field, 0) });
            }
            Some(_) => {}
        }
        for Reached { decl, owner, receiver, distance } in self.fields(origins, scene.env, is_wanted) {
            if seen.insert(&decl.name) {
                let is_constant = decl.flags.contains(Flags::STATIC | Flags::FINAL);
                let kind = if is_constant { NameKind::Constant } else { NameKind::Field };
                found.push(NameOffer {
                    origin: owner.name,
                    ty: spell(&decl.ty),
                    fit: self
                        .fit(|| symbols.seen_from(symbols.ty(&decl.ty, Scope::Body(owner)), owner, receiver), scene),
                    traits: traits(decl.flags, owner, None),
                    ..NameOffer::plain(&decl.name, kind, distance)
                });
            }
        }
        found
    }

    /// The nearest first. Hidden ones are among them.
    fn fields(&self, origins: &[Origin<'a>], env: Env<'a>, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Reached<'a>> {
        let symbols = self.symbols;
        let mut found = Vec::new();
        for origin in origins {
            let receiver = self.type_of(origin.qualifier, env);
            let through = matches!(origin.qualifier, Qualifier::Value(_)).then_some(receiver);
            for class in symbols.class_bounds(receiver).iter().filter_map(|bound| bound.class()) {
                for (depth, &owner) in symbols.lineage(class).classes.iter().enumerate() {
                    let is_usable = |decl: &&FieldDecl| {
                        origin.only_name.is_none_or(|name| decl.name == name)
                            && (!origin.only_static || decl.flags.contains(Flags::STATIC))
                            && is_wanted(&decl.name)
                            && symbols.is_inherited(decl.flags, owner, class)
                            && symbols.is_accessible(decl.flags, owner, env.class, through)
                    };
                    for decl in owner.decl.fields.iter().filter(is_usable) {
                        found.push(Reached { decl, owner, receiver, distance: depth + 2 * origin.distance });
                    }
                }
            }
        }
        found
    }

    /// The type is only looked up if one is expected.
    fn fit(&self, ty: impl FnOnce() -> Ty<'a>, scene: &Scene<'a>) -> [bool; 3] {
        let mut fit = [false; 3];
        if scene.expected.is_empty() {
            return fit;
        }
        let ty = self.symbols.erasure(ty());
        for &wanted in scene.expected.iter().filter(|_| !matches!(ty, Ty::Unknown(_))) {
            let converts = self.solver().is_compatible(ty, wanted, true);
            fit[0] |= ty == wanted;
            fit[1] |= converts;
            fit[2] |= converts && !wanted.is_object();
        }
        fit
    }

    pub(super) fn types(
        &self,
        qualifier: Option<Qualifier<'a>>,
        expects: Expects,
        wanted: &'a Wanted<'a>,
        scene: &Scene<'a>,
    ) -> Vec<NameOffer<'a>> {
        let symbols = self.symbols;
        let env = scene.env;
        let mut found = Vec::new();
        let mut classes = Vec::new();
        match qualifier {
            Some(Qualifier::Type(owner)) => classes = self.member_classes(owner.class(), wanted.has_name),
            Some(_) => {}
            None => {
                for class in env.class.outwards() {
                    classes.append(&mut self.member_classes(Some(class), wanted.has_name));
                }
                // What is thrown is hardly ever a plain `Throwable`.
                classes.extend(
                    scene.expected.iter().filter(|ty| !ty.is("java.lang.Throwable")).filter_map(|ty| ty.class()),
                );
                classes.extend(wanted.other_types.iter().map(|name| symbols.class_named(name)));
                // Looking up every import takes longer than all the rest, so it is only done where the kind matters.
                let looks_up = matches!(expects, Expects::Creation | Expects::Annotation);
                for (name, origin) in self.named_types(env, wanted) {
                    match looks_up.then(|| symbols.simple_type(name, env.scope)?.class()).flatten() {
                        Some(class) if class.missing.is_none() => classes.push(class),
                        _ => found.push(NameOffer { origin, ..NameOffer::plain(name, NameKind::Type, 0) }),
                    }
                }
            }
        }
        let mut seen = FxHashSet::default();
        let mut looked_up = Vec::new();
        for class in classes.into_iter().filter(|class| seen.insert(class.name)) {
            let is_of_kind = expects != Expects::Annotation || class.decl.kind == TypeKind::Annotation;
            if is_of_kind && (wanted.has_name)(&class.decl.name) {
                looked_up.extend(self.offer_class(class, qualifier.is_some(), scene));
            }
        }
        found.retain(|named| looked_up.iter().all(|it| it.name != named.name || it.needs_import));
        looked_up.retain(|it| !it.needs_import || found.iter().all(|named| named.name != it.name));
        found.append(&mut looked_up);
        found
    }

    /// Those that the file imports, declares or uses, each with its dotted name if that is plain.
    fn named_types(&self, env: Env<'a>, wanted: &'a Wanted<'a>) -> Vec<(&'a str, &'a str)> {
        let outline = env.class.file.outline;
        let mut named = Vec::new();
        for import in outline.imports.iter().filter(|import| import.kind == ImportKind::Single) {
            named.push((last_segment(&import.path), import.path.as_str()));
        }
        for decl in outline.types.iter().filter(|decl| decl.nesting == Nesting::TopLevel) {
            named.push((&decl.name, &decl.binary_name));
        }
        for scope in env.scope.outwards() {
            let variables = match scope {
                Scope::TypeVars((variables, _)) => variables,
                Scope::Body(class) => class.own_vars(),
                _ => &[],
            };
            named.extend(variables.iter().filter_map(|var| Some((var.decl?.name.as_str(), ""))));
        }
        named.extend(wanted.used_types.iter().map(|&name| (name, "")));
        let mut seen = FxHashSet::default();
        named.retain(|(name, _)| (wanted.has_name)(name) && seen.insert(*name));
        named
    }

    fn member_classes(&self, class: Option<&'a Class<'a>>, is_wanted: &dyn Fn(&str) -> bool) -> Vec<&'a Class<'a>> {
        let Some(class) = class else { return Vec::new() };
        let members = self.symbols.lineage(class).classes.iter().flat_map(|owner| owner.decl.member_types.iter());
        members.filter(|it| is_wanted(&it.name)).filter_map(|it| self.symbols.member_class(class, &it.name)).collect()
    }

    /// `None` if it cannot be used here, or its name already means another type.
    fn offer_class(&self, class: &'a Class<'a>, is_qualified: bool, scene: &Scene<'a>) -> Option<NameOffer<'a>> {
        let symbols = self.symbols;
        let env = scene.env;
        let name = class.decl.name.as_str();
        if name.is_empty() || !class.outwards().all(|it| self.can_access(it.decl.flags, it.outer.unwrap_or(it), env)) {
            return None;
        }
        let meant = if is_qualified { Some(class.raw()) } else { symbols.simple_type(name, env.scope) };
        if meant.is_some_and(|meant| meant.class() != Some(class)) || meant.is_none() && class.package().is_empty() {
            return None;
        }
        Some(NameOffer {
            origin: symbols.arena.alloc_str(&class.name.replace('$', ".")),
            needs_import: meant.is_none(),
            fit: self.fit(|| class.raw(), scene),
            traits: traits(class.decl.flags, class, Some(class.decl.kind)),
            ..NameOffer::plain(name, NameKind::Type, 1 + usize::from(class.package() != env.class.package()))
        })
    }

    /// A field's type is taken as it is written, since looking up each one would cost too much.
    pub(super) fn in_scope(&self, env: Env<'a>, is_static: bool) -> Vec<InScope<'a>> {
        let mut found = Vec::new();
        for (later, local) in locals(env).take(MAX_IN_SCOPE).enumerate() {
            let types = self.passable_as(local.ty, later < WIDENED_VARIABLES);
            found.push(InScope { name: &local.name.text, is_local: true, types });
        }
        let mut origins = self.origins_in_scope(env, is_static);
        origins.truncate(env.class.outwards().count());
        if !origins[0].only_static {
            found.push(InScope { name: "this", is_local: false, types: self.passable_as(env.class.raw(), true) });
        }
        for Reached { decl, .. } in self.fields(&origins, env, &|_| true).into_iter().take(MAX_IN_SCOPE) {
            if found.iter().all(|other| other.name != decl.name) {
                found.push(InScope { name: &decl.name, is_local: false, types: vec![self.written_name(&decl.ty)] });
            }
        }
        found
    }

    fn passable_as(&self, ty: Ty<'a>, with_supertypes: bool) -> Vec<&'a str> {
        let symbols = self.symbols;
        let own = symbols.erased_name(ty).unwrap_or_default();
        let mut types = vec![&*symbols.arena.alloc_str(simple_name(&own))];
        if let Some(class) = symbols.erasure(ty).class().filter(|_| with_supertypes) {
            types.extend(symbols.lineage(class).classes.iter().skip(1).map(|above| simple_name(above.name)));
        }
        for primitive in Primitive::ALL {
            if matches!(ty, Ty::Prim(own) if own != primitive && own.widens_to(primitive))
                || ty.is(primitive.box_name())
            {
                types.push(primitive.keyword());
            } else if ty == Ty::Prim(primitive) {
                types.push(simple_name(primitive.box_name()));
            }
        }
        types
    }
}
