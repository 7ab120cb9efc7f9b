//! The constructors that an annotation asks for or implies, and the static methods that stand in front of them.

use super::config::Config;
use super::draft::Draft;
use super::{Field, Notes};
use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl, TypeKind, TypeRef};
use crate::java::implicit::method;

const EXPLICIT: [&str; 3] = ["NoArgsConstructor", "RequiredArgsConstructor", "AllArgsConstructor"];

pub fn add(draft: &mut Draft, notes: &Notes, config: &Config) {
    let on_type = &notes.annotations;
    if !matches!(draft.decl.kind, TypeKind::Class | TypeKind::Enum) {
        return;
    }
    if on_type.has("UtilityClass") {
        add_plain(draft, Flags::PRIVATE, Vec::new());
    }
    for name in EXPLICIT {
        if let Some(annotation) = on_type.get(name)
            && let Some(access) = annotation.access("access", Flags::PUBLIC)
        {
            let factory = annotation.name("staticName");
            let params = params(name, notes);
            add_plain(draft, if factory.is_some() { Flags::PRIVATE } else { access }, params.clone());
            add_factory(draft, factory, access, params);
        }
    }
    add_implied(draft, notes, config);
    if let Some(annotation) = on_type.get("StandardException") {
        add_for_exception(draft, annotation.access("access", Flags::PUBLIC).unwrap_or(Flags::PUBLIC));
    }
}

/// The one that the builder of a class calls.
pub fn add_for_builder(draft: &mut Draft, notes: &Notes, params: Vec<TypeRef>) {
    if draft.decl.kind == TypeKind::Class && !has_explicit(notes) && !draft.has_method_named(CONSTRUCTOR) {
        add_plain(draft, Flags::empty(), params);
    }
}

/// Those of `@Value` and `@Data`.
fn add_implied(draft: &mut Draft, notes: &Notes, config: &Config) {
    for (name, implies) in [("Value", "AllArgsConstructor"), ("Data", "RequiredArgsConstructor")] {
        let Some(annotation) = notes.annotations.get(name) else { continue };
        if !has_explicit(notes) && !notes.annotations.has("Builder") {
            let factory = annotation.name("staticConstructor");
            let params = params(implies, notes);
            if !draft.has_method_named(CONSTRUCTOR) {
                add_plain(draft, if factory.is_some() { Flags::PRIVATE } else { Flags::PUBLIC }, params.clone());
            }
            add_factory(draft, factory, Flags::PUBLIC, params);
        }
        if config.adds_private_constructor && draft.extends_object() && !notes.annotations.has("NoArgsConstructor") {
            add_plain(draft, Flags::PRIVATE, Vec::new());
        }
    }
}

fn add_for_exception(draft: &mut Draft, access: Flags) {
    let message = TypeRef::binary("java.lang.String");
    let cause = TypeRef::binary("java.lang.Throwable");
    for params in [Vec::new(), vec![message.clone()], vec![cause.clone()]] {
        draft.add_constructor(access, params);
    }
    // The others call this one, which sets the cause afterwards.
    if draft.add_constructor(access, vec![message.clone(), cause]) {
        draft.add_super_call(vec![message]);
    }
}

fn add_plain(draft: &mut Draft, access: Flags, params: Vec<TypeRef>) {
    draft.add_constructor(access, params);
    draft.add_super_call(Vec::new());
}

fn add_factory(draft: &mut Draft, name: Option<&str>, access: Flags, params: Vec<TypeRef>) {
    let Some(name) = name else { return };
    let factory = method(name, access | Flags::STATIC, params, draft.own_type());
    draft.add_method(MethodDecl { type_params: draft.decl.type_params.clone(), ..factory });
}

fn has_explicit(notes: &Notes) -> bool {
    EXPLICIT.iter().any(|name| notes.annotations.has(name))
}

fn params(annotation: &str, notes: &Notes) -> Vec<TypeRef> {
    let is_param = |field: &&Field| match annotation {
        "AllArgsConstructor" => field.is_assignable(),
        "RequiredArgsConstructor" => {
            field.is_ordinary() && !field.is_initialised && (field.is_final() || field.is_non_null)
        }
        _ => false,
    };
    notes.fields.iter().filter(is_param).map(|field| field.ty.clone()).collect()
}
