//! Classes, members, types and scopes. All live in one arena, and compare by identity.

use std::cell::Cell;

use super::memo::Memo;
use crate::facts::code::VariableName;
use crate::facts::outline::{FieldDecl, Flags, MethodDecl, Primitive, TypeDecl, TypeParam};
use crate::facts::{Key, Outline};
use crate::project::SourceRoot;

/// Why something is not known, as shown in `calls.unresolved`.
pub type Reason<'a> = &'a str;

#[derive(Clone, Copy, PartialEq)]
pub enum Ty<'a> {
    Unknown(Reason<'a>),
    Null,
    Void,
    Prim(Primitive),
    /// The arguments follow [`Class::vars`]. A generic class without any is raw.
    Class(&'a Class<'a>, &'a [Ty<'a>]),
    Array(&'a Ty<'a>),
    Var(&'a TypeVar<'a>),
    Wildcard,
    Extends(&'a Ty<'a>),
    Super(&'a Ty<'a>),
    /// An intersection.
    Meet(&'a [Ty<'a>]),
    /// A variable of the solver that is at work.
    Infer(u32),
}

impl<'a> Ty<'a> {
    pub fn is_primitive(self) -> bool {
        matches!(self, Self::Prim(_))
    }

    pub fn is_wildcard(self) -> bool {
        matches!(self, Self::Wildcard | Self::Extends(_) | Self::Super(_))
    }

    pub fn is_raw(self) -> bool {
        matches!(self, Self::Class(class, []) if !class.vars.is_empty())
    }

    pub fn class(self) -> Option<&'a Class<'a>> {
        if let Self::Class(class, _) = self { Some(class) } else { None }
    }

    pub fn args(self) -> &'a [Ty<'a>] {
        if let Self::Class(_, args) = self { args } else { &[] }
    }

    pub fn is(self, binary_name: &str) -> bool {
        self.class().is_some_and(|class| class.name == binary_name)
    }

    pub fn is_object(self) -> bool {
        self.is(OBJECT)
    }

    /// Why nothing is known of this type's members.
    pub fn doubt(self) -> Option<Reason<'a>> {
        match self {
            Self::Unknown(reason) => Some(reason),
            Self::Class(class, _) => class.missing,
            _ => None,
        }
    }

    /// The types written directly inside this one.
    pub fn parts(self) -> &'a [Ty<'a>] {
        match self {
            Self::Class(_, parts) | Self::Meet(parts) => parts,
            Self::Array(part) | Self::Extends(part) | Self::Super(part) => std::slice::from_ref(part),
            _ => &[],
        }
    }

    pub fn mentions(self, wanted: &mut impl FnMut(Ty<'a>) -> bool) -> bool {
        wanted(self) || self.parts().iter().any(|part| part.mentions(wanted))
    }

    pub fn is_proper(self) -> bool {
        !self.mentions(&mut |part| matches!(part, Self::Infer(_)))
    }

    /// The type itself, unless it has grown past any that real code has.
    pub fn bounded(self) -> Self {
        let mut parts = 0;
        let mut is_past_limit = |_| {
            parts += 1;
            parts > MAX_TYPE_SIZE
        };
        if self.mentions(&mut is_past_limit) { Self::Unknown(TOO_COMPLEX) } else { self }
    }
}

pub const OBJECT: &str = "java.lang.Object";
pub const STRING: &str = "java.lang.String";
pub const TOO_COMPLEX: Reason = "too complex: over the work budget";
pub const MAX_TYPE_SIZE: usize = 1000;

pub struct File<'a> {
    pub outline: &'a Outline,
    /// `None` for a class file.
    pub root: Option<&'a SourceRoot>,
    /// Of a source file.
    pub key: Option<Key>,
    /// By index in the outline, once created.
    pub classes: &'a [Cell<Option<&'a Class<'a>>>],
}

impl File<'_> {
    /// Only a source can change between snapshots without its whole module being resolved again.
    pub fn is_source(&self) -> bool {
        self.root.is_some()
    }
}

pub struct Class<'a> {
    /// The binary name.
    pub name: &'a str,
    pub decl: &'a TypeDecl,
    pub file: &'a File<'a>,
    /// Where it is declared.
    pub scope: Scope<'a>,
    pub outer: Option<&'a Class<'a>>,
    /// The variables that a local class can see.
    pub captured: Locals<'a>,
    /// Its own type parameters, then those of the instance around it.
    pub vars: &'a [&'a TypeVar<'a>],
    /// Set for a stand-in, of which only the name is known.
    pub missing: Option<Reason<'a>>,
    pub(super) parents: Memo<&'a [&'a Class<'a>]>,
    pub(super) lineage: Memo<Lineage<'a>>,
    pub(super) height: Memo<usize>,
    pub(super) supertypes: Memo<&'a [Ty<'a>]>,
    pub(super) ancestors: Memo<&'a [Ty<'a>]>,
    pub(super) function: Memo<Option<&'a Method<'a>>>,
}

impl<'a> Class<'a> {
    pub fn own_vars(&self) -> &'a [&'a TypeVar<'a>] {
        &self.vars[..self.decl.type_params.len()]
    }

    pub fn is_interface(&self) -> bool {
        self.decl.kind.is_interface()
    }

    pub fn package(&self) -> &'a str {
        &self.file.outline.package
    }

    /// Itself, then each class around it.
    pub fn outwards(&'a self) -> impl Iterator<Item = &'a Class<'a>> {
        std::iter::successors(Some(self), |class| class.outer)
    }

    pub fn raw(&'a self) -> Ty<'a> {
        Ty::Class(self, &[])
    }
}

/// A class and all that it inherits from: superclasses first, nearest first, then interfaces.
#[derive(Clone, Copy, Default)]
pub struct Lineage<'a> {
    pub classes: &'a [&'a Class<'a>],
    /// Why the list may be incomplete.
    pub gap: Option<Reason<'a>>,
    /// Whether the gap is among the superclasses.
    pub lacks_superclass: bool,
}

/// A type parameter, or a captured wildcard.
pub struct TypeVar<'a> {
    pub decl: Option<&'a TypeParam>,
    pub(super) scope: Cell<Option<Scope<'a>>>,
    pub upper: Memo<&'a [Ty<'a>]>,
    /// What it was captured from.
    pub wildcard: Option<Ty<'a>>,
}

impl<'a> TypeVar<'a> {
    pub fn new(decl: Option<&'a TypeParam>, wildcard: Option<Ty<'a>>) -> Self {
        Self { decl, scope: Cell::new(None), upper: Memo::default(), wildcard }
    }
}

pub struct Method<'a> {
    pub owner: &'a Class<'a>,
    pub decl: &'a MethodDecl,
    pub vars: &'a [&'a TypeVar<'a>],
    /// The owner's scope, with the method's type parameters.
    pub scope: Scope<'a>,
    pub(super) params: Memo<&'a [Ty<'a>]>,
    pub(super) returns: Memo<Ty<'a>>,
}

impl Method<'_> {
    pub fn is(&self, flag: Flags) -> bool {
        self.decl.flags.contains(flag)
    }

    pub fn arity(&self) -> usize {
        self.decl.params.len()
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub owner: &'a Class<'a>,
    pub decl: &'a FieldDecl,
    pub ty: Ty<'a>,
}

/// The places where a type's simple name is looked up, innermost first.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    File(&'a File<'a>),
    /// A class's `extends` clause, which sees its type parameters but not its members.
    Header(&'a Class<'a>),
    Body(&'a Class<'a>),
    TypeVars(&'a (&'a [&'a TypeVar<'a>], Scope<'a>)),
    LocalClass(&'a Class<'a>),
}

impl<'a> Scope<'a> {
    pub fn outwards(self) -> impl Iterator<Item = Scope<'a>> {
        std::iter::successors(Some(self), |scope| match *scope {
            Self::File(_) => None,
            Self::Header(class) | Self::Body(class) | Self::LocalClass(class) => Some(class.scope),
            Self::TypeVars((_, outer)) => Some(*outer),
        })
    }
}

/// The local variables in scope, as a list that shares its tail.
pub type Locals<'a> = Option<&'a Local<'a>>;

#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub name: &'a VariableName,
    pub ty: Ty<'a>,
    /// For a constant, an index into the values that the walk of its file keeps.
    pub constant: Option<usize>,
    pub earlier: Locals<'a>,
}

macro_rules! equal_by_identity {
    ($($name:ident),*) => {$(
        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }
    )*};
}

equal_by_identity!(Class, TypeVar, Method);
