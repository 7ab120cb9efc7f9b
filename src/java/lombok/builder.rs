//! `@Builder`, on a class, a record, a constructor or a method.

use super::annotations::Annotation;
use super::config::Config;
use super::draft::{Draft, Drafts, variables};
use super::naming::capitalised;
use super::properties::{self, Property, Setters};
use super::{Notes, constructors, object_methods};
use crate::facts::Text;
use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl, TypeDecl, TypeParam, TypeRef};
use crate::java::implicit::method;

/// What a builder's `build` calls.
struct Target {
    built: TypeRef,
    type_params: Vec<TypeParam>,
    is_static: bool,
    properties: Vec<Property>,
}

pub fn add(drafts: &mut Drafts, owner: &mut Draft, notes: &Notes, config: &Config) {
    if let Some(annotation) = notes.annotations.get("Builder") {
        let properties = properties::of_class(notes, config);
        properties::add_defaults(owner, &properties);
        constructors::add_for_builder(owner, notes, properties.iter().map(|property| property.ty.clone()).collect());
        add_builder(drafts, owner, annotation, &Target::constructor(owner, properties), config);
    }
    for method in &notes.methods {
        let Some(annotation) = method.annotations.get("Builder") else { continue };
        let properties = properties::of_method(method, owner, config);
        let decl = &method.decl;
        let target = if decl.name == CONSTRUCTOR {
            Target::constructor(owner, properties)
        } else {
            let is_static = decl.flags.contains(Flags::STATIC);
            Target { built: decl.returns.clone(), type_params: decl.type_params.clone(), is_static, properties }
        };
        add_builder(drafts, owner, annotation, &target, config);
    }
}

fn add_builder(drafts: &mut Drafts, owner: &mut Draft, annotation: Annotation, target: &Target, config: &Config) {
    let access = annotation.access("access", Flags::PUBLIC).unwrap_or(Flags::PUBLIC);
    let flags = if target.is_static { access | Flags::STATIC } else { access };
    // A subclass of the owner is no subclass of the builder, so it could not call what is protected there.
    let inner_access = if access == Flags::PROTECTED { Flags::PUBLIC } else { access };
    let pattern = annotation.name("builderClassName").unwrap_or(&config.builder_name);
    let name = Text::from(pattern.replace('*', &target.built_name(owner)));
    let builder_type = TypeRef::generic(&name, variables(&target.type_params));

    let header = TypeDecl { name: name.clone(), flags, type_params: target.type_params.clone(), ..TypeDecl::default() };
    let mut builder = drafts.open_member(owner, header);
    if !builder.has_method_named(CONSTRUCTOR) {
        builder.add_constructor(Flags::empty(), Vec::new());
    }
    let prefix = annotation.text("setterPrefix").unwrap_or_default();
    let setters = Setters { prefix, access: inner_access, returns: builder_type.clone() };
    properties::add_to_builder(&mut builder, &target.properties, &setters, config);
    let build = annotation.name("buildMethodName").unwrap_or("build");
    if !builder.has_written_method(build) && !builder.has_method(build, 0) {
        builder.add_method(method(build, inner_access, Vec::new(), target.built.clone()));
    }
    object_methods::add_to_string(&mut builder);
    drafts.close(builder);

    add_entry(owner, annotation, flags, &target.type_params, builder_type);
    add_to_builder(owner, annotation, access, TypeRef::generic(&name, target.arguments_in(owner)));
}

/// The method that makes an empty builder, unless its name is empty.
pub fn add_entry(owner: &mut Draft, annotation: Annotation, flags: Flags, params: &[TypeParam], returns: TypeRef) {
    let name = annotation.text("builderMethodName").unwrap_or("builder");
    if !name.is_empty() && !owner.has_method_named(name) {
        owner.add_method(MethodDecl { type_params: params.to_vec(), ..method(name, flags, Vec::new(), returns) });
    }
}

pub fn add_to_builder(owner: &mut Draft, annotation: Annotation, access: Flags, returns: TypeRef) {
    if annotation.flag("toBuilder") == Some(true) && !owner.has_method("toBuilder", 0) {
        owner.add_method(method("toBuilder", access, Vec::new(), returns));
    }
}

impl Target {
    fn constructor(owner: &Draft, properties: Vec<Property>) -> Self {
        Self { built: owner.own_type(), type_params: owner.decl.type_params.clone(), is_static: true, properties }
    }

    fn built_name(&self, owner: &Draft) -> Text {
        match &self.built {
            TypeRef::Void => "Void".into(),
            TypeRef::Primitive(primitive) => capitalised(primitive.keyword()),
            other => other.simple_name().unwrap_or(&owner.decl.name).into(),
        }
    }

    /// The builder's type arguments for an instance of the owner, whose parameters a factory may have renamed.
    fn arguments_in(&self, owner: &Draft) -> Vec<TypeRef> {
        let TypeRef::Named(segments) = &self.built else { return Vec::new() };
        let returned = segments.last().map_or(&[][..], |last| &last.args);
        let own = variables(&owner.decl.type_params);
        let in_owner = |variable: TypeRef| {
            let position = returned.iter().position(|argument| *argument == variable);
            position.and_then(|position| own.get(position)).cloned().unwrap_or(TypeRef::Wildcard)
        };
        variables(&self.type_params).into_iter().map(in_owner).collect()
    }
}
