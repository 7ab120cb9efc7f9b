//! Outlines as an index of format 1 holds them, until its next run. They lack constants and accessors' fields.

use serde::Deserialize;

use crate::facts::outline::{self, Flags, Import, MemberType, Nesting, TypeKind, TypeParam, TypeRef};
use crate::facts::{MethodId, Text};

#[derive(Deserialize)]
pub struct Outline {
    package: Text,
    imports: Vec<Import>,
    types: Vec<TypeDecl>,
}

#[derive(Deserialize)]
struct TypeDecl {
    name: Text,
    binary_name: Text,
    kind: TypeKind,
    flags: Flags,
    nesting: Nesting,
    type_params: Vec<TypeParam>,
    superclass: Option<TypeRef>,
    interfaces: Vec<TypeRef>,
    member_types: Vec<MemberType>,
    fields: Vec<(Text, Flags, TypeRef)>,
    methods: Vec<MethodDecl>,
    components: Vec<TypeRef>,
}

#[derive(Deserialize)]
struct MethodDecl {
    name: Text,
    flags: Flags,
    type_params: Vec<TypeParam>,
    params: Vec<TypeRef>,
    returns: TypeRef,
    id: Option<MethodId>,
}

impl Outline {
    pub fn upgrade(self) -> outline::Outline {
        let types = self.types.into_iter().map(TypeDecl::upgrade).collect();
        outline::Outline { package: self.package, imports: self.imports, types }
    }
}

impl TypeDecl {
    fn upgrade(self) -> outline::TypeDecl {
        let field = |(name, flags, ty): (Text, _, _)| outline::FieldDecl::new(&name, flags, ty);
        outline::TypeDecl {
            name: self.name,
            binary_name: self.binary_name,
            kind: self.kind,
            flags: self.flags,
            nesting: self.nesting,
            type_params: self.type_params,
            superclass: self.superclass,
            interfaces: self.interfaces,
            member_types: self.member_types.into_iter().collect(),
            fields: self.fields.into_iter().map(field).collect(),
            methods: self.methods.into_iter().map(MethodDecl::upgrade).collect(),
            components: self.components,
            lombok: outline::Deferred::default(),
        }
    }
}

impl MethodDecl {
    fn upgrade(self) -> outline::MethodDecl {
        let Self { name, flags, type_params, params, returns, id } = self;
        outline::MethodDecl { name, flags, type_params, params, returns, id, field: None }
    }
}
