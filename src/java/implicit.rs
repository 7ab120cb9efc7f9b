//! The members that the compiler adds to classes, enums and records.

use crate::facts::code::Variable;
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, Primitive, TypeDecl, TypeKind, TypeRef};

pub fn add_members(decl: &mut TypeDecl, components: &[Variable], is_varargs: bool) {
    let (own_type, string) = (TypeRef::simple(&decl.name), TypeRef::binary("java.lang.String"));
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
                decl.fields.push(FieldDecl {
                    name: name.clone(),
                    flags: Flags::PRIVATE | Flags::FINAL,
                    ty: ty.clone(),
                });
                add_unless_declared(decl, method(name, Flags::PUBLIC, Vec::new(), ty.clone()));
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
    let same_params =
        |other: &MethodDecl| other.params.iter().map(erased_name).eq(method.params.iter().map(erased_name));
    if !decl.methods.iter().any(|other| other.name == method.name && same_params(other)) {
        decl.methods.push(method);
    }
}

/// A type's simple name and dimensions: enough to tell two signatures in one file apart.
fn erased_name(ty: &TypeRef) -> (&str, usize) {
    match ty {
        TypeRef::Array(element) => {
            let (name, dimensions) = erased_name(element);
            (name, dimensions + 1)
        }
        TypeRef::Named(segments) => (segments.last().map_or("", |last| &last.name), 0),
        TypeRef::Binary(name, _) => (crate::facts::last_segment(name), 0),
        TypeRef::Primitive(primitive) => (primitive.keyword(), 0),
        _ => ("", 0),
    }
}
