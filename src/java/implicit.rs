//! The members that the compiler adds to classes, enums and records.

use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl, Primitive, TypeDecl, TypeKind, TypeRef};

/// `is_varargs` is about a record's last component.
pub fn add_members(decl: &mut TypeDecl, is_varargs: bool) {
    let own_type = TypeRef::simple(&decl.name);
    let string = TypeRef::binary("java.lang.String");
    match decl.kind {
        TypeKind::Interface | TypeKind::Annotation => return,
        TypeKind::Class => {}
        TypeKind::Enum => {
            let flags = Flags::PUBLIC | Flags::STATIC;
            decl.methods.push(method("values", flags, Vec::new(), own_type.clone().array(1)));
            decl.methods.push(method("valueOf", flags, vec![string], own_type));
        }
        TypeKind::Record => add_record_members(decl, is_varargs),
    }
    if !decl.name.is_empty() && !decl.methods.iter().any(|method| method.name == CONSTRUCTOR) {
        decl.methods.push(method(CONSTRUCTOR, decl.flags & Flags::ACCESS, Vec::new(), TypeRef::Void));
    }
}

fn add_record_members(decl: &mut TypeDecl, is_varargs: bool) {
    let mut members = Vec::new();
    // The components are a record's first fields.
    for component in decl.fields.iter().take(decl.components.len()) {
        let accessor = method(&component.name, Flags::PUBLIC, Vec::new(), component.ty.clone());
        members.push(MethodDecl { field: Some(component.name.clone()), ..accessor });
    }
    let mut canonical = method(CONSTRUCTOR, decl.flags & Flags::ACCESS, decl.components.clone(), TypeRef::Void);
    canonical.flags.set(Flags::VARARGS, is_varargs);
    members.extend([to_string(), hash_code(), equals(), canonical]);

    // All are looked up before any is added, since adding one discards the index of names.
    members.retain(|member| {
        let namesakes = decl.methods.named(&member.name);
        !namesakes.iter().any(|&index| has_same_params(&decl.methods[index as usize], member))
    });
    for member in members {
        decl.methods.push(member);
    }
}

pub fn to_string() -> MethodDecl {
    method("toString", Flags::PUBLIC, Vec::new(), TypeRef::binary("java.lang.String"))
}

pub fn hash_code() -> MethodDecl {
    method("hashCode", Flags::PUBLIC, Vec::new(), TypeRef::Primitive(Primitive::Int))
}

pub fn equals() -> MethodDecl {
    method("equals", Flags::PUBLIC, vec![TypeRef::binary("java.lang.Object")], TypeRef::Primitive(Primitive::Boolean))
}

pub fn method(name: &str, flags: Flags, params: Vec<TypeRef>, returns: TypeRef) -> MethodDecl {
    MethodDecl { name: name.into(), flags: flags | Flags::IMPLICIT, params, returns, ..MethodDecl::default() }
}

pub fn has_same_params(one: &MethodDecl, other: &MethodDecl) -> bool {
    one.params.len() == other.params.len() && one.params.iter().zip(&other.params).all(|(a, b)| is_same_erasure(a, b))
}

/// As far as names can tell within one file: one is the other, or the end of it.
fn is_same_erasure(one: &TypeRef, other: &TypeRef) -> bool {
    fn names(ty: &TypeRef) -> Option<Vec<&str>> {
        match ty {
            TypeRef::Named(segments) => Some(segments.iter().rev().map(|segment| segment.name.as_str()).collect()),
            TypeRef::Binary(name, _) => Some(name.rsplit('.').collect()),
            _ => None,
        }
    }
    match (one, other, names(one).zip(names(other))) {
        (TypeRef::Array(one), TypeRef::Array(other), _) => is_same_erasure(one, other),
        (.., Some((ours, theirs))) => ours.iter().zip(theirs).all(|(ours, theirs)| *ours == theirs),
        _ => one == other,
    }
}
