//! `@FieldNameConstants`: a member type with a constant for each field.

use super::config::Config;
use super::draft::{Draft, Drafts};
use super::naming::constant_case;
use super::{Field, Notes};
use crate::facts::constant::{Formula, Value};
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, TypeDecl, TypeKind, TypeRef};

pub fn add(drafts: &mut Drafts, owner: &mut Draft, notes: &Notes, config: &Config) {
    let Some(annotation) = notes.annotations.get("FieldNameConstants") else { return };
    let Some(access) = annotation.access("level", Flags::PUBLIC) else { return };
    let takes_all = annotation.flag("onlyExplicitlyIncluded") != Some(true);
    let is_included = |field: &&Field| {
        let is_wanted = field.annotations.has("FieldNameConstants.Include") || takes_all && field.is_ordinary();
        is_wanted && !field.annotations.has("FieldNameConstants.Exclude")
    };
    let fields: Vec<&Field> = notes.fields.iter().filter(is_included).collect();
    if fields.is_empty() {
        return;
    }

    let is_enum = annotation.flag("asEnum") == Some(true);
    let header = TypeDecl {
        name: annotation.name("innerTypeName").unwrap_or(&config.field_names_type).into(),
        kind: if is_enum { TypeKind::Enum } else { TypeKind::Class },
        flags: access | Flags::STATIC | Flags::FINAL,
        ..TypeDecl::default()
    };
    let mut holder = drafts.open_member(owner, header);
    if !holder.has_method_named(CONSTRUCTOR) {
        holder.add_constructor(Flags::PRIVATE, Vec::new());
    }
    for field in fields {
        let name = if config.field_names_are_upper_case { constant_case(&field.name) } else { field.name.clone() };
        let mut constant = FieldDecl::new(&name, Flags::PUBLIC | Flags::STATIC | Flags::FINAL, holder.own_type());
        if !is_enum {
            constant.ty = TypeRef::binary("java.lang.String");
            constant.formula = Some(Box::new(Formula::Literal(Value::String(field.name.clone()))));
        }
        holder.add_field(constant);
    }
    drafts.close(holder);
}
