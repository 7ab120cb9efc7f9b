//! `@SuperBuilder`. For `class Bus extends Ride` it makes
//!
//! ```text
//! abstract class BusBuilder<C extends Bus, B extends BusBuilder<C, B>> extends Ride.RideBuilder<C, B>
//! class BusBuilderImpl extends BusBuilder<Bus, BusBuilderImpl>
//! ```
//!
//! Like Lombok, it finds the superclass's builder by its name alone.

use compact_str::format_compact;
use rustc_hash::FxHashSet;

use super::config::Config;
use super::draft::{Draft, Drafts, variables};
use super::properties::{self, Property, Setters};
use super::{Notes, builder, object_methods};
use crate::facts::Text;
use crate::facts::outline::{Flags, Segment, TypeDecl, TypeParam, TypeRef};
use crate::java::implicit::method;

pub fn add(drafts: &mut Drafts, owner: &mut Draft, notes: &Notes, config: &Config) {
    let Some(annotation) = notes.annotations.get("SuperBuilder") else { return };
    let properties = properties::of_class(notes, config);
    properties::add_defaults(owner, &properties);
    let name = builder_name(&owner.decl.name, config);
    let build = annotation.name("buildMethodName").unwrap_or("build");

    let header = abstract_header(&name, owner, &properties, config);
    let mut builder = drafts.open_member(owner, header);
    // A builder that is partly written has its own names for these.
    let own_variables = variables(&builder.decl.type_params);
    let [built, itself] = own_variables.last_chunk().cloned().unwrap_or_default();
    let prefix = annotation.text("setterPrefix").unwrap_or_default();
    let setters = Setters { prefix, access: Flags::PUBLIC, returns: itself.clone() };
    properties::add_to_builder(&mut builder, &properties, &setters, config);
    if annotation.flag("toBuilder") == Some(true) {
        builder.add_method(method("$fillValuesFrom", Flags::PROTECTED, vec![built.clone()], itself.clone()));
    }
    builder.add_method(method("self", Flags::PROTECTED | Flags::ABSTRACT, Vec::new(), itself));
    builder.add_method(method(build, Flags::PUBLIC | Flags::ABSTRACT, Vec::new(), built));
    object_methods::add_to_string(&mut builder);
    drafts.close(builder);

    let any_builder = TypeRef::generic(&name, arguments(owner, TypeRef::Wildcard, TypeRef::Wildcard));
    if owner.add_constructor(Flags::PROTECTED, vec![any_builder.clone()]) {
        owner.add_super_call(vec![any_builder.clone()]);
    }
    if owner.decl.flags.contains(Flags::ABSTRACT) {
        return;
    }
    let access = if notes.annotations.has("Jacksonized") { Flags::empty() } else { Flags::PRIVATE };
    add_implementation(drafts, owner, &name, access, build);
    let type_params = owner.decl.type_params.clone();
    builder::add_entry(owner, annotation, Flags::PUBLIC | Flags::STATIC, &type_params, any_builder.clone());
    builder::add_to_builder(owner, annotation, Flags::PUBLIC, any_builder);
}

fn abstract_header(name: &str, owner: &Draft, properties: &[Property], config: &Config) -> TypeDecl {
    let own_type = owner.own_type();
    let bounds = owner.decl.type_params.iter().flat_map(|param| &param.bounds);
    let mut taken = FxHashSet::default();
    for ty in properties.iter().map(|it| &it.ty).chain([&own_type]).chain(bounds).chain(&owner.decl.superclass) {
        ty.visit_leading_names(&mut |name| {
            taken.insert(name);
        });
    }
    let built = unused_name("C", &taken);
    let itself = unused_name("B", &taken);

    let added = [TypeRef::simple(&built), TypeRef::simple(&itself)];
    let superclass = owner.decl.superclass.as_ref().and_then(|superclass| builder_of(superclass, &added, config));
    let builder_type = TypeRef::generic(name, arguments(owner, added[0].clone(), added[1].clone()));
    let mut type_params = owner.decl.type_params.clone();
    type_params.push(TypeParam { name: built, bounds: vec![own_type] });
    type_params.push(TypeParam { name: itself, bounds: vec![builder_type] });
    let flags = Flags::PUBLIC | Flags::STATIC | Flags::ABSTRACT;
    TypeDecl { name: name.into(), flags, type_params, superclass, ..TypeDecl::default() }
}

fn add_implementation(drafts: &mut Drafts, owner: &mut Draft, abstract_name: &str, access: Flags, build: &str) {
    let name = format_compact!("{abstract_name}Impl");
    let itself = TypeRef::generic(&name, variables(&owner.decl.type_params));
    let header = TypeDecl {
        name,
        flags: access | Flags::STATIC | Flags::FINAL,
        type_params: owner.decl.type_params.clone(),
        superclass: Some(TypeRef::generic(abstract_name, arguments(owner, owner.own_type(), itself.clone()))),
        ..TypeDecl::default()
    };
    let mut builder = drafts.open_member(owner, header);
    builder.add_constructor(Flags::PRIVATE, Vec::new());
    builder.add_method(method("self", Flags::PROTECTED, Vec::new(), itself));
    if !builder.has_method_named(build) {
        builder.add_method(method(build, Flags::PUBLIC, Vec::new(), owner.own_type()));
    }
    drafts.close(builder);
}

/// `Ride.RideBuilder<T, C, B>` for `Ride<T>`.
fn builder_of(class: &TypeRef, added: &[TypeRef], config: &Config) -> Option<TypeRef> {
    let TypeRef::Named(segments) = class else { return None };
    let mut segments = segments.clone();
    let last = segments.last_mut()?;
    let name = builder_name(&last.name, config);
    let mut args = std::mem::take(&mut last.args);
    args.extend_from_slice(added);
    segments.push(Segment { name, args });
    Some(TypeRef::Named(segments))
}

fn builder_name(class: &str, config: &Config) -> Text {
    config.builder_name.replace('*', class).into()
}

/// Those of the abstract builder.
fn arguments(owner: &Draft, built: TypeRef, itself: TypeRef) -> Vec<TypeRef> {
    let mut arguments = variables(&owner.decl.type_params);
    arguments.extend([built, itself]);
    arguments
}

fn unused_name(letter: &str, taken: &FxHashSet<&str>) -> Text {
    let mut name = Text::new(letter);
    let mut number = 1;
    while taken.contains(name.as_str()) {
        number += 1;
        name = format_compact!("{letter}{number}");
    }
    name
}
