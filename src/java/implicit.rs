//! The members that the compiler adds to classes, enums and records.

use crate::facts::code::Variable;
use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl, Primitive, TypeDecl, TypeKind, TypeRef};

pub fn add_members(decl: &mut TypeDecl, components: &[Variable], is_varargs: bool) {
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
        TypeKind::Record => {
            for Variable { name, ty } in components {
                let accessor = method(name, Flags::PUBLIC, Vec::new(), ty.clone());
                add_unless_declared(decl, MethodDecl { field: Some(name.clone()), ..accessor });
            }
            add_object_methods(decl, true, true);
            let mut canonical = method(CONSTRUCTOR, decl.flags & Flags::ACCESS, decl.components.clone(), TypeRef::Void);
            canonical.flags.set(Flags::VARARGS, is_varargs);
            add_unless_declared(decl, canonical);
        }
    }
    if decl.methods.named(CONSTRUCTOR).is_empty() && !decl.name.is_empty() {
        decl.methods.push(method(CONSTRUCTOR, decl.flags & Flags::ACCESS, Vec::new(), TypeRef::Void));
    }
}

pub fn add_object_methods(decl: &mut TypeDecl, to_string: bool, equals_and_hash_code: bool) {
    let mut add = |name, params, returns| add_unless_declared(decl, method(name, Flags::PUBLIC, params, returns));
    if to_string {
        add("toString", Vec::new(), TypeRef::binary("java.lang.String"));
    }
    if equals_and_hash_code {
        add("hashCode", Vec::new(), TypeRef::Primitive(Primitive::Int));
        add("equals", vec![TypeRef::binary("java.lang.Object")], TypeRef::Primitive(Primitive::Boolean));
    }
}

pub fn method(name: &str, flags: Flags, params: Vec<TypeRef>, returns: TypeRef) -> MethodDecl {
    MethodDecl { name: name.into(), flags: flags | Flags::IMPLICIT, params, returns, ..MethodDecl::default() }
}

pub fn add_unless_declared(decl: &mut TypeDecl, method: MethodDecl) {
    let same_params = |other: &MethodDecl| {
        other.params.len() == method.params.len()
            && other.params.iter().zip(&method.params).all(|(a, b)| is_same_erasure(a, b))
    };
    if !decl.methods.iter().any(|other| other.name == method.name && same_params(other)) {
        decl.methods.push(method);
    }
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
