//! `@ToString` and `@EqualsAndHashCode`, which `@Data` and `@Value` imply.

use super::Notes;
use super::draft::Draft;
use crate::facts::outline::{FieldDecl, Flags, MethodDecl, Primitive, TypeRef};
use crate::java::implicit;

pub fn add(draft: &mut Draft, notes: &Notes) {
    let on_type = &notes.annotations;
    let is_implied = on_type.has("Data") || on_type.has("Value");
    if is_implied || on_type.has("EqualsAndHashCode") {
        add_equality(draft, notes);
    }
    if is_implied || on_type.has("ToString") {
        add_to_string(draft);
    }
}

pub fn add_to_string(draft: &mut Draft) {
    if !draft.has_method("toString", 0) {
        draft.add_method(implicit::to_string());
    }
}

/// The methods must agree, so one that is written keeps all from being generated.
fn add_equality(draft: &mut Draft, notes: &Notes) {
    if draft.has_method("equals", 1) || draft.has_method("hashCode", 0) {
        return;
    }
    draft.add_method(implicit::equals());
    draft.add_method(implicit::hash_code());
    let stands_alone = draft.decl.flags.contains(Flags::FINAL) && draft.extends_object();
    if !stands_alone && !draft.has_method("canEqual", 1) {
        let flags = Flags::PROTECTED | Flags::IMPLICIT;
        draft.add_method(MethodDecl { name: "canEqual".into(), flags, ..implicit::equals() });
    }
    let strategy = notes.annotations.get("EqualsAndHashCode").and_then(|it| it.text("cacheStrategy"));
    if strategy.is_some_and(|strategy| strategy.ends_with("LAZY")) {
        draft.add_field(FieldDecl::new("$hashCodeCache", Flags::PRIVATE, TypeRef::Primitive(Primitive::Int)));
    }
}
