//! What a name or a dotted name stands for: a variable, a type or a package, in that order (JLS 6.5.2).

use super::{Env, SYNTAX_ERROR, Walk};
use crate::facts::code::Expr;
use crate::facts::outline::{Flags, ImportKind, Primitive};
use crate::facts::{last_segment, qualifier};
use crate::resolve::symbols::{Class, Field, Reason, Ty, looks_like_type};

/// What may stand before a dot.
#[derive(Clone, Copy)]
pub enum Qualifier<'a> {
    Value(Ty<'a>),
    /// `super`, through which protected members are accessible.
    Super(Ty<'a>),
    Type(Ty<'a>),
    /// Or else a name that is not declared anywhere in sight.
    Package(&'a str),
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn qualifier(&mut self, expr: &'a Expr, env: Env<'a>) -> Qualifier<'a> {
        let symbols = self.symbols;
        match expr {
            Expr::Name(name) => (self.variable(name, env).map(Qualifier::Value))
                .or_else(|| symbols.simple_type(name, env.scope).map(Qualifier::Type))
                .unwrap_or(Qualifier::Package(name)),
            Expr::Field(owner, name) => {
                let owner = self.qualifier(owner, env);
                self.select(owner, name, env)
            }
            Expr::Type(written) => Qualifier::Type(symbols.ty(written, env.scope)),
            Expr::Super(named) => {
                let named = named.as_deref().map_or(Some(env.class), |name| self.named_class(name, env));
                let ty = named.and_then(|class| {
                    if class.is_interface() && class != env.class || class.missing.is_some() {
                        symbols.as_super(symbols.this_type(env.class), class)
                    } else {
                        symbols.superclass(class)
                    }
                });
                Qualifier::Super(ty.unwrap_or(Ty::Unknown("no such supertype")))
            }
            _ => Qualifier::Value(self.expr(expr, env)),
        }
    }

    /// The type whose members a qualifier offers.
    pub(super) fn type_of(&self, qualifier: Qualifier<'a>, env: Env<'a>) -> Ty<'a> {
        match qualifier {
            Qualifier::Value(ty) | Qualifier::Super(ty) | Qualifier::Type(ty) => ty,
            Qualifier::Package(path) => Ty::Unknown(self.why_undeclared(path, env)),
        }
    }

    /// The class in `Outer.this` or `Type.super`.
    pub(super) fn named_class(&mut self, name: &'a Expr, env: Env<'a>) -> Option<&'a Class<'a>> {
        match name {
            Expr::Name(name) => self.symbols.simple_type(name, env.scope)?.class(),
            _ => match self.qualifier(name, env) {
                Qualifier::Type(ty) => ty.class(),
                _ => None,
            },
        }
    }

    fn variable(&self, name: &str, env: Env<'a>) -> Option<Ty<'a>> {
        let symbols = self.symbols;
        let mut locals = env.locals;
        for class in env.class.outwards() {
            let mut passed = 0;
            let local = std::iter::successors(locals, |local| local.earlier)
                .inspect(|_| passed += 1)
                .find(|local| local.name == name);
            self.budget.spend(passed / 64);
            if let Some(local) = local {
                return Some(symbols.capture(local.ty));
            }
            if let Some(field) = symbols.field(class, name) {
                return Some(self.field_type(field, symbols.this_type(class)));
            }
            locals = class.captured;
        }
        let importable = |field: &Field<'a>| {
            field.decl.flags.contains(Flags::STATIC) && self.can_access(field.decl.flags, field.owner, env)
        };
        let mut owners = [ImportKind::Static, ImportKind::StaticOnDemand]
            .into_iter()
            .flat_map(|kind| self.static_imports(kind, name, env));
        owners.find_map(|owner| symbols.field(owner, name).filter(importable)).map(|field| symbols.capture(field.ty))
    }

    /// The classes from which the file's imports of one kind may bring in a name.
    pub(super) fn static_imports(
        &self,
        kind: ImportKind,
        name: &str,
        env: Env<'a>,
    ) -> impl Iterator<Item = &'a Class<'a>> {
        let imports = env.class.file.outline.imports.iter().filter(move |import| import.kind == kind);
        imports.filter_map(move |import| match kind {
            ImportKind::Static => {
                (last_segment(&import.path) == name).then(|| self.symbols.imported(qualifier(&import.path)))
            }
            _ => Some(self.symbols.imported(&import.path)),
        })
    }

    pub(super) fn can_access(&self, flags: Flags, owner: &'a Class<'a>, env: Env<'a>) -> bool {
        self.symbols.is_accessible(flags, owner, env.class, None)
    }

    fn select(&mut self, owner: Qualifier<'a>, name: &'a str, env: Env<'a>) -> Qualifier<'a> {
        let symbols = self.symbols;
        if let Qualifier::Package(package) = owner {
            let path = symbols.text(format_args!("{package}.{name}"));
            // Most dotted names pass through several packages, and no class is written that long.
            let class = Some(path).filter(|path| path.len() < 1024).and_then(|path| symbols.qualified(path));
            return class.map_or(Qualifier::Package(if path.len() < 1024 { path } else { package }), |class| {
                Qualifier::Type(class.raw())
            });
        }
        let ty = self.type_of(owner, env);
        if name == "length" && symbols.element_of(ty).is_some() {
            return Qualifier::Value(Ty::Prim(Primitive::Int));
        }
        let sites = symbols.class_bounds(ty);
        if let Some((field, site)) = sites.iter().find_map(|&site| Some((symbols.field(site.class()?, name)?, site))) {
            return Qualifier::Value(self.field_type(field, symbols.capture(site)));
        }
        if let (Qualifier::Type(_), Some(member)) =
            (owner, ty.class().and_then(|class| symbols.member_class(class, name)))
        {
            return Qualifier::Type(member.raw());
        }
        Qualifier::Value(Ty::Unknown(self.why_no_member(ty, "field", name)))
    }

    fn field_type(&self, field: Field<'a>, site: Ty<'a>) -> Ty<'a> {
        let is_static = field.decl.flags.contains(Flags::STATIC);
        self.symbols.capture(if is_static {
            field.ty
        } else {
            self.symbols.seen_from(field.ty, field.owner, site).bounded()
        })
    }

    pub(super) fn why_no_member(&self, ty: Ty<'a>, kind: &str, name: &str) -> Reason<'a> {
        let symbols = self.symbols;
        self.symbols.gap_in(ty).or(symbols.object().doubt()).unwrap_or_else(|| match symbols.erased_name(ty) {
            Some(owner) => symbols.text(format_args!("no {kind} {name} in {owner}")),
            None => SYNTAX_ERROR,
        })
    }

    /// Why a simple name may be declared where we cannot see: in a supertype or an import that is missing.
    pub(super) fn hidden_declaration(&self, name: &str, env: Env<'a>) -> Option<Reason<'a>> {
        let gap = |class: &'a Class<'a>| self.symbols.gap_in(class.raw());
        (self.static_imports(ImportKind::Static, name, env).find_map(gap))
            .or_else(|| env.class.outwards().find_map(gap))
            .or_else(|| self.static_imports(ImportKind::StaticOnDemand, name, env).find_map(gap))
    }

    fn why_undeclared(&self, path: &'a str, env: Env<'a>) -> Reason<'a> {
        let symbols = self.symbols;
        let first = path.split('.').next().unwrap_or(path);
        let names_type = |(position, name): (usize, &str)| {
            looks_like_type(name) || position > 1 && name.starts_with(char::is_uppercase)
        };
        match path.split('.').enumerate().position(names_type) {
            Some(position) => {
                symbols.missing(&path.split('.').take(position + 1).collect::<Vec<_>>().join(".")).missing
            }
            None => self.hidden_declaration(first, env),
        }
        .unwrap_or_else(|| symbols.text(format_args!("unknown name {first}")))
    }
}
