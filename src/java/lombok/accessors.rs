//! `@Getter`, `@Setter`, `@With` and `@WithBy`, and the accessors that `@Data` and `@Value` imply.

use compact_str::format_compact;

use super::config::Config;
use super::draft::Draft;
use super::naming::{decapitalised, joined};
use super::{Field, Notes};
use crate::facts::Text;
use crate::facts::outline::{Flags, MethodDecl, Primitive, TypeKind, TypeRef};
use crate::java::implicit::method;

#[derive(Clone, Copy, PartialEq)]
enum Accessor {
    Getter,
    Setter,
    With,
    WithBy,
}

pub fn add(draft: &mut Draft, notes: &Notes, config: &Config) {
    for accessor in [Accessor::Getter, Accessor::Setter, Accessor::With, Accessor::WithBy] {
        for field in &notes.fields {
            let Some(access) = access(accessor, field, notes, draft.decl.kind) else { continue };
            let names = names(accessor, field, config);
            let Some(name) = names.first() else { continue };
            let method = declaration(accessor, name, access, field, draft);
            if !names.iter().any(|name| draft.has_method_in_any_case(name, method.params.len())) {
                draft.add_method(method);
            }
        }
    }
}

/// `None` if the field gets no such accessor.
fn access(accessor: Accessor, field: &Field, notes: &Notes, owner: TypeKind) -> Option<Flags> {
    let on_type = &notes.annotations;
    let (name, is_possible, is_implied) = match accessor {
        Accessor::Getter => ("Getter", true, on_type.has("Data") || on_type.has("Value")),
        Accessor::Setter => ("Setter", !field.is_final(), on_type.has("Data")),
        Accessor::With => ("With", field.is_assignable(), false),
        Accessor::WithBy => ("WithBy", field.is_assignable(), false),
    };
    if !is_possible {
        return None;
    }
    if let Some(annotation) = field.annotations.get(name) {
        return annotation.access("value", Flags::PUBLIC);
    }
    if !field.is_ordinary() {
        return None;
    }
    match on_type.get(name) {
        Some(annotation) => annotation.access("value", Flags::PUBLIC),
        None => (is_implied && owner == TypeKind::Class).then_some(Flags::PUBLIC),
    }
}

/// The accessor's name, then the others that a method can have to stand in for it. Only a `boolean` has several.
fn names(accessor: Accessor, field: &Field, config: &Config) -> Vec<Text> {
    let Some(noun) = field.style.without_prefix(&field.name) else { return Vec::new() };
    let is_boolean = field.ty == TypeRef::Primitive(Primitive::Boolean) && !config.has_no_is_prefix;
    let is_adjective = |rest: &&str| is_boolean && !rest.is_empty() && !rest.starts_with(char::is_lowercase);
    let adjective = noun.strip_prefix("is").filter(is_adjective);

    let mut names = Vec::new();
    if field.style.is_fluent == Some(true) && matches!(accessor, Accessor::Getter | Accessor::Setter) {
        names.push(noun.clone());
        names.extend(adjective.map(decapitalised));
        return names;
    }
    let verbs: &[&str] = match accessor {
        Accessor::Getter if is_boolean => &["is", "get"],
        Accessor::Getter => &["get"],
        Accessor::Setter => &["set"],
        Accessor::With | Accessor::WithBy => &["with"],
    };
    let ending = if accessor == Accessor::WithBy { "By" } else { "" };
    for verb in verbs {
        names.extend(adjective.map(|adjective| format_compact!("{verb}{adjective}{ending}")));
        names.push(joined(verb, &noun, config) + ending);
    }
    names
}

fn declaration(accessor: Accessor, name: &str, access: Flags, field: &Field, draft: &Draft) -> MethodDecl {
    let style = &field.style;
    let is_chained = style.is_chained.or(style.is_fluent) == Some(true) && !field.flags.contains(Flags::STATIC);
    let (params, returns) = match accessor {
        Accessor::Getter => (Vec::new(), field.ty.clone()),
        Accessor::Setter if !is_chained => (vec![field.ty.clone()], TypeRef::Void),
        Accessor::Setter | Accessor::With => (vec![field.ty.clone()], draft.own_type()),
        Accessor::WithBy => (vec![transformer(&field.ty)], draft.own_type()),
    };
    let mut flags = access | (field.flags & Flags::STATIC);
    flags.set(Flags::FINAL, style.is_final == Some(true));
    if matches!(accessor, Accessor::With | Accessor::WithBy) {
        flags |= draft.decl.flags & Flags::ABSTRACT;
    }
    MethodDecl { field: Some(field.name.clone()), ..method(name, flags, params, returns) }
}

/// The function that `@WithBy` applies to a field of this type.
fn transformer(ty: &TypeRef) -> TypeRef {
    let (name, args) = match ty {
        TypeRef::Primitive(Primitive::Boolean) => ("UnaryOperator", vec![TypeRef::binary("java.lang.Boolean")]),
        TypeRef::Primitive(Primitive::Long) => ("LongUnaryOperator", Vec::new()),
        TypeRef::Primitive(Primitive::Float | Primitive::Double) => ("DoubleUnaryOperator", Vec::new()),
        TypeRef::Primitive(_) => ("IntUnaryOperator", Vec::new()),
        _ => ("Function", vec![TypeRef::Super(Box::new(ty.clone())), TypeRef::Extends(Box::new(ty.clone()))]),
    };
    TypeRef::Binary(format_compact!("java.util.function.{name}"), args)
}
