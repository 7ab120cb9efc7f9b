//! From types as written to types: scopes, imports and qualified names (JLS 6.5.5, 7.5).

use itertools::Itertools;

use super::{Class, File, Scope, Symbols, Ty, TypeVar, address};
use crate::facts::outline::{Flags, ImportKind, Nesting, Primitive, Segment, TypeRef};
use crate::facts::{Key, last_segment, qualifier, qualify};

impl<'a> Symbols<'a> {
    pub fn ty(&self, written: &'a TypeRef, scope: Scope<'a>) -> Ty<'a> {
        let inner = |inner: &'a TypeRef| &*self.arena.alloc(self.ty(inner, scope));
        match written {
            TypeRef::Inferred => Ty::Unknown("syntax error"),
            TypeRef::Void => Ty::Void,
            TypeRef::Primitive(primitive) => Ty::Prim(*primitive),
            TypeRef::Array(element) => Ty::Array(inner(element)),
            TypeRef::Wildcard => Ty::Wildcard,
            TypeRef::Extends(bound) => Ty::Extends(inner(bound)),
            TypeRef::Super(bound) => Ty::Super(inner(bound)),
            TypeRef::Binary(name, args) => self.applied(self.class_named(name), self.types(args, scope), &[]),
            TypeRef::Named(segments) => self.named(segments, scope, true),
        }
    }

    pub fn types(&self, written: &'a [TypeRef], scope: Scope<'a>) -> &'a [Ty<'a>] {
        self.list(written.iter().map(|written| self.ty(written, scope)))
    }

    /// The class that a type names, without looking at its arguments.
    pub fn class_of(&self, written: &'a TypeRef, scope: Scope<'a>) -> Option<&'a Class<'a>> {
        match written {
            TypeRef::Binary(name, _) => Some(self.class_named(name)),
            TypeRef::Named(segments) => self.named(segments, scope, false).class(),
            _ => None,
        }
    }

    fn named(&self, segments: &'a [Segment], scope: Scope<'a>, with_args: bool) -> Ty<'a> {
        let apply = |class, segment: &'a Segment, outer: Option<Ty<'a>>| {
            if with_args {
                self.member_type(class, self.types(&segment.args, scope), outer, scope)
            } else {
                Class::raw(class)
            }
        };
        let Some((first, mut rest)) = segments.split_first() else { return Ty::Unknown("syntax error") };
        let mut ty = match self.simple_type(&first.name, scope) {
            Some(Ty::Class(class, _)) => apply(class, first, None),
            Some(variable) => variable,
            None => {
                let dotted = segments.iter().map(|segment| &segment.name).join(".");
                let class = self.qualified(&dotted).unwrap_or_else(|| self.missing(&binary_guess(&dotted)));
                rest = &[];
                // Only the last two segments can have arguments that matter.
                let outer =
                    class.outer.zip(segments.iter().nth_back(1)).map(|(outer, segment)| apply(outer, segment, None));
                apply(class, segments.last().unwrap_or(first), outer)
            }
        };
        for segment in rest {
            let Some(outer) = self.erasure(ty).class() else { return Ty::Unknown("syntax error") };
            let member =
                self.member_class(outer, &segment.name).unwrap_or_else(|| self.missing_member(outer, &segment.name));
            ty = apply(member, segment, Some(ty));
        }
        ty
    }

    /// Gives an inner class the arguments of its outer instance: `outer` if written, else the nearest in scope.
    pub fn member_type(
        &self,
        class: &'a Class<'a>,
        own: &'a [Ty<'a>],
        outer: Option<Ty<'a>>,
        scope: Scope<'a>,
    ) -> Ty<'a> {
        let around = class.outer.filter(|_| class.vars.len() > class.own_vars().len()).and_then(|owner| {
            let in_scope = || {
                scope.outwards().find_map(|scope| match scope {
                    Scope::Body(enclosing) => self.as_super(self.this_type(enclosing), owner),
                    _ => None,
                })
            };
            outer.map_or_else(in_scope, |outer| self.as_super(outer, owner))
        });
        self.applied(class, own, around.map_or(&[], Ty::args))
    }

    fn applied(&self, class: &'a Class<'a>, own: &'a [Ty<'a>], around: &'a [Ty<'a>]) -> Ty<'a> {
        // A stand-in keeps whatever arguments it is given, since they still relate other types.
        if own.len() == class.vars.len() || class.missing.is_some() {
            return Ty::Class(class, own);
        }
        if own.len() < class.own_vars().len() || own.len() > class.vars.len() || own.is_empty() && around.is_empty() {
            return class.raw();
        }
        let args = own.iter().chain(around).copied().chain(std::iter::repeat(Ty::Wildcard));
        Ty::Class(class, self.list(args.take(class.vars.len())))
    }

    /// A type variable, or a raw class.
    pub fn simple_type(&self, name: &str, scope: Scope<'a>) -> Option<Ty<'a>> {
        let variable = |vars: &[&'a TypeVar<'a>]| {
            vars.iter().find(|var| var.decl.is_some_and(|it| it.name == name)).map(|it| Ty::Var(it))
        };
        let itself = |class: &'a Class<'a>| {
            (class.decl.nesting == Nesting::Local && class.decl.name == name).then(|| class.raw())
        };
        scope.outwards().find_map(|scope| match scope {
            Scope::TypeVars((vars, _)) => variable(vars),
            Scope::LocalClass(class) => itself(class),
            Scope::Header(class) => variable(class.own_vars()).or_else(|| itself(class)),
            Scope::Body(class) => variable(class.own_vars())
                .or_else(|| self.member_class(class, name).map(Class::raw))
                .or_else(|| itself(class)),
            Scope::File(file) => self.in_file(file, name).map(Class::raw),
        })
    }

    fn in_file(&self, file: &'a File<'a>, name: &str) -> Option<&'a Class<'a>> {
        self.cached(&self.by_simple_name, address(file), name, None, |name| {
            let outline = file.outline;
            let single =
                outline.imports.iter().filter(|import| last_segment(&import.path) == name).find_map(|import| {
                    match import.kind {
                        ImportKind::Single => Some(self.imported(&import.path)),
                        ImportKind::Static => match self.qualified(qualifier(&import.path)) {
                            Some(owner) => self.member_class(owner, name),
                            None => looks_like_type(name).then(|| self.imported(&import.path)),
                        },
                        _ => None,
                    }
                });
            let own = || outline.types.iter().position(|decl| decl.nesting == Nesting::TopLevel && decl.name == name);
            // Each top-level class of a generated source is loaded alone, and finds the others as neighbours.
            single.or_else(|| own().filter(|_| file.is_source()).map(|index| self.class_in(file, index))).or_else(
                || {
                    let neighbour = self.find_binary(&qualify(&outline.package, name));
                    // A namesake in a module that the build does not lead to is only a last resort.
                    let is_certain = |class: &&'a Class<'a>| {
                        class.missing.is_none()
                            && self.view.shares_package(&outline.package, file.root, class.file.root)
                    };
                    neighbour.filter(is_certain).or_else(|| self.on_demand(file, name)).or(neighbour)
                },
            )
        })
    }

    fn on_demand(&self, file: &'a File<'a>, name: &'a str) -> Option<&'a Class<'a>> {
        let paths = |kind| {
            file.outline.imports.iter().filter(move |import| import.kind == kind).map(|import| import.path.as_str())
        };
        let in_package = |package: &str| self.find_binary(&qualify(package, name));
        let in_class = |path: &str| self.member_class(self.qualified(path)?, name);
        let is_visible = |class: &&'a Class<'a>| {
            let flags = class.decl.flags;
            flags.intersects(Flags::PUBLIC | Flags::PROTECTED)
                || !flags.contains(Flags::PRIVATE) && class.package() == file.outline.package
        };
        let only = |found: &mut dyn Iterator<Item = &'a Class<'a>>| {
            let mut visible = found.filter(is_visible);
            let first = visible.next()?;
            Some(visible.find(|other| *other != first).map_or(first, |other| {
                self.stand_in(name, self.text(format_args!("ambiguous type {name}: {} or {}", first.name, other.name)))
            }))
        };

        let starred = paths(ImportKind::OnDemand).filter_map(|path| in_package(path).or_else(|| in_class(path)));
        let mut imported =
            starred.chain(paths(ImportKind::StaticOnDemand).filter_map(in_class)).chain(in_package("java.lang"));
        only(&mut imported)
            .or_else(|| {
                only(
                    &mut paths(ImportKind::Module)
                        .flat_map(|module| self.packages_of(module))
                        .filter_map(|it| in_package(it)),
                )
            })
            .or_else(|| self.without_jdk(name))
    }

    fn packages_of(&self, module: &str) -> &'a [&'a str] {
        let packages =
            |module| self.list(self.view.exports(module).iter().map(|package| &*self.arena.alloc_str(package)));
        self.cached(&self.module_packages, 0, module, &[], packages)
    }

    /// The types that the language itself needs keep their names when there is no JDK.
    fn without_jdk(&self, name: &str) -> Option<&'a Class<'a>> {
        let full_name = qualify("java.lang", name);
        let is_built_in =
            ["Object", "String", "Class"].contains(&name) || Primitive::ALL.iter().any(|it| it.box_name() == full_name);
        is_built_in.then(|| self.missing(&full_name))
    }

    /// The class that an import names, or a stand-in.
    pub fn imported(&self, path: &str) -> &'a Class<'a> {
        self.qualified(path).unwrap_or_else(|| self.missing(&binary_guess(path)))
    }

    /// A class by its canonical name, such as `java.util.Map.Entry`.
    pub fn qualified(&self, path: &str) -> Option<&'a Class<'a>> {
        self.cached(&self.by_qualified_name, 0, path, None, |path| {
            let (top_level, end) = self.top_level(path)?;
            path[end..].split('.').skip(1).try_fold(top_level, |outer, name| self.member_class(outer, name))
        })
    }

    /// The first class in a canonical name, and where its part of the name ends.
    pub fn top_level(&self, path: &str) -> Option<(&'a Class<'a>, usize)> {
        // A class cannot share a package's name, so the likeliest split may be tried first.
        let likely = top_level_end(path);
        let dots = path.match_indices('.').map(|(at, _)| at);
        let others = dots.chain([path.len()]).skip(1).filter(|&end| end != likely).take(MAX_PACKAGE_DEPTH);
        [likely].into_iter().chain(others).find_map(|end| Some((self.find_binary(&path[..end])?, end)))
    }

    /// A member class, declared or inherited.
    pub fn member_class(&self, class: &'a Class<'a>, name: &str) -> Option<&'a Class<'a>> {
        self.cached(&self.by_simple_name, address(class), name, None, |name| {
            self.declared_member_type(class, name).or_else(|| {
                let declared = |above| self.declared_member_type(above, name).map(|member| (member.decl.flags, member));
                self.find_inherited(class, declared).map(|(_, member)| member)
            })
        })
    }

    pub fn missing_member(&self, outer: &'a Class<'a>, name: &str) -> &'a Class<'a> {
        self.missing(&format!("{}${name}", outer.name))
    }

    pub(super) fn declared_member_type(&self, class: &'a Class<'a>, name: &str) -> Option<&'a Class<'a>> {
        let binary_name = || compact_str::format_compact!("{}${name}", class.name);
        self.note_declared(class.file, || Key::of_type(&binary_name()));
        match class.decl.member_types.find(name)?.index {
            Some(index) => Some(self.class_in(class.file, index as usize)),
            None => self.find_binary(&binary_name()),
        }
    }

    pub fn bounds(&self, var: &'a TypeVar<'a>) -> &'a [Ty<'a>] {
        self.recorder.memo(&var.upper, &[], || match var.decl.zip(var.scope.get()) {
            Some((decl, scope)) if !decl.bounds.is_empty() => self.types(&decl.bounds, scope),
            _ => self.list([self.object()]),
        })
    }
}

/// By convention. It only chooses the words for what is missing either way.
pub fn looks_like_type(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

const MAX_PACKAGE_DEPTH: usize = 32;

/// By convention, a package's name ends before the first capital.
fn top_level_end(path: &str) -> usize {
    let starts = [0].into_iter().chain(path.match_indices('.').map(|(at, _)| at + 1));
    let start = starts.into_iter().find(|&start| path[start..].starts_with(char::is_uppercase));
    start.and_then(|start| Some(start + path[start..].find('.')?)).unwrap_or(path.len())
}

/// The binary name that a missing class most likely has. It labels a stand-in, and decides nothing.
fn binary_guess(path: &str) -> String {
    let (top_level, members) = path.split_at(top_level_end(path));
    top_level.to_owned() + &members.replace('.', "$")
}
