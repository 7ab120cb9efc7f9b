//! The modifiers that `@UtilityClass`, `@Value` and `@FieldDefaults` add to what is written.

use super::annotations::Annotations;
use super::config::Config;
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, Nesting, TypeDecl, TypeKind};

pub fn of_type(decl: &mut TypeDecl, on_type: &Annotations, on_outer: Option<&Annotations>) {
    let is_utility = on_type.has("UtilityClass");
    if is_utility || on_type.has("Value") && !on_type.has("NonFinal") {
        decl.flags |= Flags::FINAL;
    }
    let is_in_utility = on_outer.is_some_and(|on_outer| on_outer.has("UtilityClass"));
    if matches!(decl.nesting, Nesting::Member(_)) && (is_utility || is_in_utility) {
        decl.flags |= Flags::STATIC;
    }
}

pub fn of_method(decl: &mut MethodDecl, on_type: &Annotations) {
    if on_type.has("UtilityClass") && decl.name != CONSTRUCTOR {
        decl.flags |= Flags::STATIC;
    }
}

pub fn of_field(
    decl: &mut FieldDecl,
    owner: TypeKind,
    on_field: &Annotations,
    on_type: Option<&Annotations>,
    config: &Config,
) {
    let from_type = |name| on_type.and_then(|on_type| on_type.get(name));
    if from_type("UtilityClass").is_some() {
        decl.flags |= Flags::STATIC;
    }
    if decl.flags.contains(Flags::STATIC) || decl.name.starts_with('$') || owner == TypeKind::Record {
        return;
    }

    let defaults = from_type("FieldDefaults");
    let is_value = from_type("Value").is_some() && defaults.is_none();
    let mut access = if is_value || config.fields_are_private { Flags::PRIVATE } else { Flags::empty() };
    let mut is_final = is_value || config.fields_are_final;
    if let Some(defaults) = defaults {
        access = defaults.access("level", access).unwrap_or(access);
        is_final = defaults.flag("makeFinal").unwrap_or(is_final);
    }
    if !decl.flags.intersects(Flags::ACCESS) && !on_field.has("PackagePrivate") {
        decl.flags |= access;
    }
    if is_final && !on_field.has("NonFinal") {
        decl.flags |= Flags::FINAL;
    }
}
