//! What a builder sets, and the fields and methods that it gets for each of those things.

use compact_str::format_compact;

use super::annotations::Annotations;
use super::config::Config;
use super::draft::Draft;
use super::naming::joined;
use super::singular::Singular;
use super::{Method, Notes};
use crate::facts::Text;
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, Primitive, TypeRef};
use crate::java::implicit::method;

pub struct Property {
    name: Text,
    pub ty: TypeRef,
    /// The field of the built class that it stands for.
    field: Option<Text>,
    has_default: bool,
    singular: Option<Singular>,
}

/// What all the setters of one builder have in common.
pub struct Setters<'s> {
    pub prefix: &'s str,
    pub access: Flags,
    pub returns: TypeRef,
}

pub fn of_class(notes: &Notes, config: &Config) -> Vec<Property> {
    let mut properties = Vec::new();
    for field in &notes.fields {
        // A builder takes the fields of a `@Value` as final even where `@FieldDefaults` keeps them from being so.
        let is_value = notes.annotations.has("Value") && !field.annotations.has("NonFinal");
        if !field.is_assignable() || is_value && field.is_initialised {
            continue;
        }
        let name = field.style.without_prefix(&field.name).unwrap_or_else(|| field.name.clone());
        let property = Property::new(name, &field.ty, Some(field.name.clone()), &field.annotations, config);
        properties.push(Property { has_default: field.has_default, ..property });
    }
    properties
}

/// A parameter of a constructor or a factory is taken to stand for the field of the same name.
pub fn of_method(target: &Method, owner: &Draft, config: &Config) -> Vec<Property> {
    let makes_owner = target.decl.name == CONSTRUCTOR || target.decl.returns.simple_name() == Some(&owner.decl.name);
    let mut properties = Vec::new();
    for ((name, annotations), ty) in target.params.iter().zip(&target.decl.params) {
        let field = (makes_owner && owner.has_field(name)).then(|| name.clone());
        properties.push(Property::new(name.clone(), ty, field, annotations, config));
    }
    properties
}

/// The initialiser of a field under `@Builder.Default` moves to a method of its class.
pub fn add_defaults(owner: &mut Draft, properties: &[Property]) {
    for property in properties.iter().filter(|property| property.has_default) {
        let name = format_compact!("$default${}", property.name);
        let provider = method(&name, Flags::PRIVATE | Flags::STATIC, Vec::new(), property.ty.clone());
        let type_params = owner.decl.type_params.clone();
        owner.add_method(MethodDecl { type_params, field: property.field.clone(), ..provider });
    }
}

pub fn add_to_builder(builder: &mut Draft, properties: &[Property], setters: &Setters, config: &Config) {
    for property in properties {
        for (name, ty) in property.fields() {
            builder.add_field(FieldDecl::new(&name, Flags::PRIVATE, ty));
        }
        for (name, params) in property.methods(builder, setters.prefix, config) {
            let setter = method(&name, setters.access, params, setters.returns.clone());
            builder.add_method(MethodDecl { field: property.field.clone(), ..setter });
        }
    }
}

impl Property {
    fn new(name: Text, ty: &TypeRef, field: Option<Text>, annotations: &Annotations, config: &Config) -> Self {
        let singular = annotations.get("Singular").and_then(|annotation| Singular::new(annotation, &name, ty, config));
        Self { name, ty: ty.clone(), field, has_default: false, singular }
    }

    /// The written part of a builder may use these.
    fn fields(&self) -> Vec<(Text, TypeRef)> {
        let name = &self.name;
        if let Some(singular) = &self.singular {
            return singular.fields(name);
        }
        if !self.has_default {
            return vec![(name.clone(), self.ty.clone())];
        }
        vec![
            (format_compact!("{name}$value"), self.ty.clone()),
            (format_compact!("{name}$set"), TypeRef::Primitive(Primitive::Boolean)),
        ]
    }

    /// Their names and parameters.
    fn methods(&self, builder: &Draft, prefix: &str, config: &Config) -> Vec<(Text, Vec<TypeRef>)> {
        let name = joined(prefix, &self.name, config);
        match &self.singular {
            Some(singular) => vec![
                (joined(prefix, &singular.name, config), singular.elements.clone()),
                (name, vec![singular.many()]),
                (joined("clear", &self.name, config), Vec::new()),
            ],
            // Here even a method with another number of parameters stands in for the generated one.
            None if builder.has_method_named(&name) => Vec::new(),
            None => vec![(name, vec![self.ty.clone()])],
        }
    }
}
