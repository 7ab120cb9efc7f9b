//! What a name or a dotted name stands for: a variable, a type or a package, in that order (JLS 6.5.2).

use super::{Env, SYNTAX_ERROR, Walk};
use crate::facts::code::{Expr, NameIndex};
use crate::facts::outline::{Flags, ImportKind, Primitive};
use crate::facts::{last_segment, qualifier};
use crate::resolve::MISSING_TYPE;
use crate::resolve::symbols::{Class, Field, Local, Reason, Scope, Ty, looks_like_type};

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

/// What one name stands for.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    Local(&'a Local<'a>),
    /// With the type that it has there.
    Field(Field<'a>, Ty<'a>),
    /// Of an array.
    Length,
    Type(Ty<'a>),
    Package(&'a str),
    Unknown(Reason<'a>),
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn qualifier(&mut self, expr: &'a Expr, env: Env<'a>) -> Qualifier<'a> {
        let qualifier = self.classify(expr, env);
        if let Qualifier::Package(path) = qualifier {
            self.record_undeclared(&expr.dotted_name().unwrap_or_default(), self.why_undeclared(path, env));
        }
        qualifier
    }

    /// Records the name, and gives what may follow it.
    pub(super) fn use_name(&mut self, name: NameIndex, meaning: Meaning<'a>) -> Qualifier<'a> {
        self.record_name(name, meaning);
        match meaning {
            Meaning::Local(local) => Qualifier::Value(self.symbols.capture(local.ty)),
            Meaning::Field(_, ty) => Qualifier::Value(ty),
            Meaning::Length => Qualifier::Value(Ty::Prim(Primitive::Int)),
            Meaning::Type(ty) => Qualifier::Type(ty),
            Meaning::Package(path) => Qualifier::Package(path),
            Meaning::Unknown(reason) => Qualifier::Value(Ty::Unknown(reason)),
        }
    }

    /// A dotted name that never came to a type or a variable. By convention, what precedes a type is its package.
    fn record_undeclared(&mut self, parts: &[NameIndex], reason: Reason<'a>) {
        let first_type = first_type_in(parts.iter().map(|&part| self.text(part)));
        for &part in &parts[first_type.unwrap_or(0)..] {
            self.record_unknown(part, reason);
        }
        if let (Some(position), Some(name)) = (first_type, reason.strip_prefix(MISSING_TYPE)) {
            self.record_class(parts[position], self.symbols.missing(name));
        }
    }

    fn classify(&mut self, expr: &'a Expr, env: Env<'a>) -> Qualifier<'a> {
        let symbols = self.symbols;
        match expr {
            Expr::Name(name) => self.use_name(*name, self.simple_name(self.text(*name), env)),
            Expr::Field(owner, name) => {
                let owner = self.classify(owner, env);
                self.use_name(*name, self.select(owner, self.text(*name), env))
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
            Expr::Name(name) => {
                let class = self.symbols.simple_type(self.text(*name), env.scope)?.class()?;
                self.record_class(*name, class);
                Some(class)
            }
            _ => match self.qualifier(name, env) {
                Qualifier::Type(ty) => ty.class(),
                _ => None,
            },
        }
    }

    pub(super) fn simple_name(&self, name: &str, env: Env<'a>) -> Meaning<'a> {
        (self.variable(name, env))
            .or_else(|| self.symbols.simple_type(name, env.scope).map(Meaning::Type))
            .unwrap_or_else(|| Meaning::Package(self.symbols.arena.alloc_str(name)))
    }

    fn variable(&self, name: &str, env: Env<'a>) -> Option<Meaning<'a>> {
        let symbols = self.symbols;
        let mut locals = env.locals;
        for class in env.class.outwards() {
            let mut passed = 0;
            let local = std::iter::successors(locals, |local| local.earlier)
                .inspect(|_| passed += 1)
                .find(|local| local.name.text == name);
            self.budget.spend(passed / 64);
            if let Some(local) = local {
                return Some(Meaning::Local(local));
            }
            // The annotations on a class stand outside its body.
            let is_outside = matches!(env.scope, Scope::Header(annotated) if annotated == class);
            if !is_outside && let Some(field) = symbols.field(class, name) {
                return Some(Meaning::Field(field, self.field_type(field, symbols.this_type(class))));
            }
            locals = class.captured;
        }
        let importable = |field: &Field<'a>| {
            field.decl.flags.contains(Flags::STATIC) && self.can_access(field.decl.flags, field.owner, env)
        };
        let mut owners = [ImportKind::Static, ImportKind::StaticOnDemand]
            .into_iter()
            .flat_map(|kind| self.static_imports(kind, name, env));
        let field = owners.find_map(|owner| symbols.field(owner, name).filter(importable))?;
        Some(Meaning::Field(field, symbols.capture(field.ty)))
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

    pub(super) fn select(&self, owner: Qualifier<'a>, name: &str, env: Env<'a>) -> Meaning<'a> {
        let symbols = self.symbols;
        if let Qualifier::Package(package) = owner {
            // Most dotted names pass through several packages, and no class is written that long.
            if package.len() + name.len() >= 1024 {
                return Meaning::Package(package);
            }
            let path = symbols.text(format_args!("{package}.{name}"));
            return symbols.qualified(path).map_or(Meaning::Package(path), |class| Meaning::Type(class.raw()));
        }
        let ty = self.type_of(owner, env);
        if name == "length" && symbols.element_of(ty).is_some() {
            return Meaning::Length;
        }
        let sites = symbols.class_bounds(ty);
        if let Some((field, site)) = sites.iter().find_map(|&site| Some((symbols.field(site.class()?, name)?, site))) {
            return Meaning::Field(field, self.field_type(field, symbols.capture(site)));
        }
        if let (Qualifier::Type(_), Some(member)) =
            (owner, ty.class().and_then(|class| symbols.member_class(class, name)))
        {
            return Meaning::Type(member.raw());
        }
        Meaning::Unknown(self.why_no_member(ty, "field", name))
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
        match first_type_in(path.split('.')) {
            Some(position) => {
                symbols.missing(&path.split('.').take(position + 1).collect::<Vec<_>>().join(".")).missing
            }
            None => self.hidden_declaration(first, env),
        }
        .unwrap_or_else(|| symbols.text(format_args!("unknown name {first}")))
    }
}

/// Which part of a dotted name is a type, by convention.
fn first_type_in<'n>(parts: impl Iterator<Item = &'n str>) -> Option<usize> {
    parts
        .enumerate()
        .position(|(position, name)| looks_like_type(name) || position > 1 && name.starts_with(char::is_uppercase))
}
