//! What a source file or a class file declares, with types as they are written.
//!
//! An outline has no positions and no bodies, so editing a body leaves it unchanged.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::constant::Formula;
use super::{MethodId, Text};

pub const CONSTRUCTOR: &str = "<init>";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub package: Text,
    pub imports: Vec<Import>,
    /// Every type, local and anonymous ones included. A type comes before those inside it.
    pub types: Vec<TypeDecl>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub kind: ImportKind,
    /// Without a trailing `.*`.
    pub path: Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportKind {
    Single,
    OnDemand,
    Static,
    StaticOnDemand,
    Module,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TypeDecl {
    /// Empty for an anonymous class.
    pub name: Text,
    pub binary_name: Text,
    pub kind: TypeKind,
    pub flags: Flags,
    pub nesting: Nesting,
    pub type_params: Vec<TypeParam>,
    pub superclass: Option<TypeRef>,
    pub interfaces: Vec<TypeRef>,
    pub member_types: Members<MemberType>,
    pub fields: Members<FieldDecl>,
    pub methods: Members<MethodDecl>,
    /// The types of a record's components, in order.
    pub components: Vec<TypeRef>,
    pub lombok: Deferred,
}

/// What Lombok does to a type that only the resolver can work out.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Deferred {
    pub delegates: Vec<Delegate>,
    /// These concern only the code inside the type.
    pub extensions: Vec<Extension>,
    /// A local class whose methods the rest of its block calls without a receiver.
    pub is_helper: bool,
}

/// A field or a method under `@Delegate`. Its class gets the methods of `types`, except those of `excludes`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Delegate {
    pub field: Option<Text>,
    pub types: Vec<TypeRef>,
    pub excludes: Vec<TypeRef>,
}

/// A class named by `@ExtensionMethod`, whose static methods can be called on their first argument.
#[derive(Debug, Serialize, Deserialize)]
pub struct Extension {
    pub provider: TypeRef,
    /// Whether it wins even where the receiver has a method that fits.
    pub hides_own_methods: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MemberType {
    pub name: Text,
    /// In the outline. `None` if it has its own class file.
    pub index: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeKind {
    #[default]
    Class,
    Interface,
    Enum,
    Record,
    Annotation,
}

impl TypeKind {
    pub fn is_interface(self) -> bool {
        matches!(self, Self::Interface | Self::Annotation)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Interface => "interface",
            Self::Enum => "enum",
            Self::Record => "record",
            Self::Annotation => "annotation",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nesting {
    #[default]
    TopLevel,
    /// A member of the type at this index of the same outline.
    Member(u32),
    /// A member of the type with this binary name, which has its own class file.
    MemberOf(Text),
    /// Declared in a body, where no other file can name it.
    Local,
}

impl Nesting {
    /// Whether the type is looked for by its own name, and not through the type around it.
    pub fn has_own_file(&self) -> bool {
        matches!(self, Self::TopLevel | Self::MemberOf(_))
    }
}

bitflags::bitflags! {
    /// Modifiers, implicit ones included. The low bits match the class file format's.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Flags: u16 {
        const PUBLIC = 0x1;
        const PRIVATE = 0x2;
        const PROTECTED = 0x4;
        const STATIC = 0x8;
        const FINAL = 0x10;
        const VARARGS = 0x80;
        const ABSTRACT = 0x400;
        /// Not written in the source, but added by the compiler or by Lombok.
        const IMPLICIT = 0x1000;
        const ACCESS = 0x7;
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TypeParam {
    pub name: Text,
    pub bounds: Vec<TypeRef>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FieldDecl {
    pub name: Text,
    pub flags: Flags,
    pub ty: TypeRef,
    /// Its initialiser, if that may make it a constant.
    pub formula: Option<Box<Formula>>,
}

impl FieldDecl {
    pub fn new(name: &str, flags: Flags, ty: TypeRef) -> Self {
        Self { name: name.into(), flags, ty, formula: None }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MethodDecl {
    pub name: Text,
    pub flags: Flags,
    pub type_params: Vec<TypeParam>,
    /// A varargs parameter is an array here.
    pub params: Vec<TypeRef>,
    pub returns: TypeRef,
    /// Set when the method has a row in the index.
    pub id: Option<MethodId>,
    /// For an accessor that is not written, the field or record component that it stands for.
    pub field: Option<Text>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeRef {
    /// `var`, an untyped lambda parameter, or something that did not parse.
    #[default]
    Inferred,
    Void,
    Primitive(Primitive),
    /// A dotted name, to be looked up in the scope where it is written.
    Named(Vec<Segment>),
    /// A binary name. The arguments are the type's own, then those of the types around it.
    Binary(Text, Vec<TypeRef>),
    Array(Box<TypeRef>),
    Wildcard,
    Extends(Box<TypeRef>),
    Super(Box<TypeRef>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub name: Text,
    pub args: Vec<TypeRef>,
}

impl TypeRef {
    pub fn simple(name: &str) -> Self {
        Self::generic(name, Vec::new())
    }

    pub fn generic(name: &str, args: Vec<TypeRef>) -> Self {
        Self::Named(vec![Segment { name: name.into(), args }])
    }

    pub fn dotted(name: &str) -> Self {
        Self::Named(name.split('.').map(|name| Segment { name: name.into(), args: Vec::new() }).collect())
    }

    pub fn binary(name: &str) -> Self {
        Self::Binary(name.into(), Vec::new())
    }

    #[must_use]
    pub fn array(self, dimensions: usize) -> Self {
        (0..dimensions).fold(self, |element, _| Self::Array(Box::new(element)))
    }

    /// The last part of a name that is written.
    pub fn simple_name(&self) -> Option<&str> {
        let Self::Named(segments) = self else { return None };
        Some(&segments.last()?.name)
    }

    /// Whether it is primitive, or is written as `String` is.
    pub fn may_have_constants(&self) -> bool {
        match self {
            Self::Primitive(_) => true,
            Self::Named(segments) => segments.last().is_some_and(|last| last.name == "String"),
            _ => false,
        }
    }

    /// Visits each name whose meaning depends on the file's imports.
    pub fn visit_leading_names<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Named(segments) => {
                if let Some(first) = segments.first() {
                    visit(&first.name);
                }
                for arg in segments.iter().flat_map(|segment| &segment.args) {
                    arg.visit_leading_names(visit);
                }
            }
            Self::Binary(_, args) => {
                for arg in args {
                    arg.visit_leading_names(visit);
                }
            }
            Self::Array(inner) | Self::Extends(inner) | Self::Super(inner) => inner.visit_leading_names(visit),
            Self::Inferred | Self::Void | Self::Primitive(_) | Self::Wildcard => {}
        }
    }
}

/// Ordered by numeric promotion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Primitive {
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
}

impl Primitive {
    pub const ALL: [Self; 8] =
        [Self::Boolean, Self::Byte, Self::Short, Self::Char, Self::Int, Self::Long, Self::Float, Self::Double];

    pub fn keyword(self) -> &'static str {
        ["boolean", "byte", "short", "char", "int", "long", "float", "double"][self as usize]
    }

    pub fn box_name(self) -> &'static str {
        match self {
            Self::Boolean => "java.lang.Boolean",
            Self::Byte => "java.lang.Byte",
            Self::Short => "java.lang.Short",
            Self::Char => "java.lang.Character",
            Self::Int => "java.lang.Integer",
            Self::Long => "java.lang.Long",
            Self::Float => "java.lang.Float",
            Self::Double => "java.lang.Double",
        }
    }

    /// Identity or widening conversion.
    pub fn widens_to(self, wider: Self) -> bool {
        self == wider || (self != Self::Boolean && wider != Self::Char && self < wider)
    }
}

pub trait Named {
    fn name(&self) -> &str;
}

impl Named for MemberType {
    fn name(&self) -> &str {
        &self.name
    }
}

impl Named for FieldDecl {
    fn name(&self) -> &str {
        &self.name
    }
}

impl Named for MethodDecl {
    fn name(&self) -> &str {
        &self.name
    }
}

/// Members in declaration order, which can also be found by name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Members<T> {
    declared: Vec<T>,
    #[serde(skip)]
    by_name: OnceLock<Vec<u32>>,
}

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self { declared: Vec::new(), by_name: OnceLock::new() }
    }
}

impl<T> std::ops::Deref for Members<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.declared
    }
}

impl<T> FromIterator<T> for Members<T> {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        Self { declared: members.into_iter().collect(), by_name: OnceLock::new() }
    }
}

impl<T: Named> Members<T> {
    /// Returns the new member's index.
    pub fn push(&mut self, member: T) -> u32 {
        self.by_name.take();
        self.declared.push(member);
        self.declared.len() as u32 - 1
    }

    /// The first with this name.
    pub fn find(&self, name: &str) -> Option<&T> {
        self.named(name).first().map(|&index| &self.declared[index as usize])
    }

    /// The indices of the members with this name, in declaration order.
    pub fn named(&self, name: &str) -> &[u32] {
        let name_at = |index: &u32| self.declared[*index as usize].name();
        let sorted = self.sorted();
        let from = &sorted[sorted.partition_point(|index| name_at(index) < name)..];
        &from[..from.partition_point(|index| name_at(index) == name)]
    }

    /// The indices of all members, ordered by name.
    pub fn sorted(&self) -> &[u32] {
        self.by_name.get_or_init(|| {
            let mut order: Vec<u32> = (0..self.declared.len() as u32).collect();
            order.sort_by_key(|&index| self.declared[index as usize].name());
            order
        })
    }
}
