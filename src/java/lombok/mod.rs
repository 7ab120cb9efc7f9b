//! The members that Lombok generates, and the modifiers that it changes.
//!
//! Lowering reports each declaration as it goes, and gets its modifiers changed at once. Members are generated when the
//! whole file is known, and before the compiler's own, which fill the gaps that are left. What depends on other files,
//! such as a delegate's methods, is only noted in the outline for the resolver.

mod accessors;
mod annotations;
mod builder;
mod config;
mod constructors;
mod draft;
mod field_names;
mod hidden_fields;
mod modifiers;
mod naming;
mod object_methods;
mod properties;
mod singular;
mod super_builder;

use std::collections::BTreeMap;

use super::syntax::{Kind, Node};
use crate::facts::code::TypeCode;
use crate::facts::outline::{Delegate, Extension, FieldDecl, Flags, Import, MethodDecl, Outline, TypeDecl, TypeRef};
use crate::facts::{Dialect, Text};
use annotations::{Annotation, Annotations, Names};
use config::Config;
use draft::Drafts;
use naming::Style;

/// What one file asks of Lombok. Types are given by their index in the outline.
#[derive(Default)]
pub struct Lombok<'t> {
    config: Config,
    names: Names,
    /// Only the types that Lombok has to do with.
    types: BTreeMap<usize, Notes<'t>>,
}

/// What one type asks of Lombok.
#[derive(Default)]
struct Notes<'t> {
    annotations: Annotations<'t>,
    /// What `@Accessors` says, on this type and on those around it.
    style: Style,
    /// All of them if the type is annotated, else those that are.
    fields: Vec<Field<'t>>,
    /// Those that are annotated.
    methods: Vec<Method<'t>>,
}

struct Field<'t> {
    name: Text,
    flags: Flags,
    /// As it is written.
    ty: TypeRef,
    is_initialised: bool,
    /// `@Builder.Default` has taken its initialiser away.
    has_default: bool,
    is_non_null: bool,
    annotations: Annotations<'t>,
    style: Style,
}

struct Method<'t> {
    /// Among its type's methods.
    index: usize,
    decl: MethodDecl,
    annotations: Annotations<'t>,
    params: Vec<(Text, Annotations<'t>)>,
}

impl<'t> Lombok<'t> {
    pub fn new(dialect: &Dialect, imports: &[Import], root: Node<'t>) -> Self {
        Self { config: Config::of(dialect), names: Names::new(imports, root), types: BTreeMap::new() }
    }

    /// `outer` is the type around it, even if a method stands between them.
    pub fn note_type(&mut self, index: usize, outer: Option<usize>, decl: &mut TypeDecl, node: Node<'t>) {
        let annotations = self.names.annotations_of(node);
        let around = outer.and_then(|outer| self.types.get(&outer));
        modifiers::of_type(decl, &annotations, around.map(|notes| &notes.annotations));
        if annotations.is_empty() && around.is_none() {
            return;
        }
        let mut style = Style::written(&annotations);
        if let Some(around) = around {
            style = style.or(&around.style);
        }
        decl.lombok.is_helper = annotations.has("Helper");
        if let Some(annotation) = annotations.get("ExtensionMethod") {
            let hides_own_methods = annotation.flag("suppressBaseMethods").unwrap_or(true);
            for provider in annotation.classes("value") {
                decl.lombok.extensions.push(Extension { provider, hides_own_methods });
            }
        }
        self.types.insert(index, Notes { annotations, style, ..Notes::default() });
    }

    /// Also for a record's component. Returns whether the initialiser stays with the field.
    pub fn note_field(
        &mut self,
        index: usize,
        owner: &mut TypeDecl,
        decl: &mut FieldDecl,
        node: Node<'t>,
        has_initialiser: bool,
    ) -> bool {
        let annotations = self.names.annotations_of(node);
        let on_type = self.types.get(&index).map(|notes| &notes.annotations).filter(|on_type| !on_type.is_empty());
        modifiers::of_field(decl, owner.kind, &annotations, on_type, &self.config);
        if annotations.is_empty() && on_type.is_none() {
            return has_initialiser;
        }
        let has_builder = on_type.is_some_and(|on_type| on_type.has("Builder") || on_type.has("SuperBuilder"));
        let has_default = has_initialiser && has_builder && annotations.has("Builder.Default");
        let is_initialised = has_initialiser && !has_default;
        if let Some(annotation) = annotations.get("Delegate") {
            owner.lombok.delegates.push(delegate(annotation, &decl.ty, Some(decl.name.clone())));
        }

        let ty = decl.ty.clone();
        if annotations.get("Getter").and_then(|getter| getter.flag("lazy")) == Some(true) {
            let cached = TypeRef::binary("java.lang.Object");
            decl.ty = TypeRef::Binary("java.util.concurrent.atomic.AtomicReference".into(), vec![cached]);
        }
        let notes = self.types.entry(index).or_default();
        notes.fields.push(Field {
            name: decl.name.clone(),
            flags: decl.flags,
            ty,
            is_initialised,
            has_default,
            is_non_null: self.names.is_non_null(node),
            style: Style::written(&annotations).or(&notes.style).or(&self.config.style),
            annotations,
        });
        is_initialised
    }

    /// For the method that `owner` gets next. A compact constructor's `parameters` are those of its record.
    pub fn note_method(
        &mut self,
        index: usize,
        owner: &mut TypeDecl,
        decl: &mut MethodDecl,
        node: Node<'t>,
        parameters: impl Iterator<Item = (Text, Node<'t>)>,
    ) {
        if let Some(notes) = self.types.get(&index) {
            modifiers::of_method(decl, &notes.annotations);
        }
        let annotations = self.names.annotations_of(node);
        if annotations.is_empty() {
            return;
        }
        if let Some(annotation) = annotations.get("Delegate") {
            owner.lombok.delegates.push(delegate(annotation, &decl.returns, None));
        }
        let params = parameters.map(|(name, parameter)| (name, self.names.annotations_of(parameter))).collect();
        let method = Method { index: owner.methods.len(), decl: decl.clone(), annotations, params };
        self.types.entry(index).or_default().methods.push(method);
    }

    /// Whether a local variable's type is Lombok's `val` or `var`.
    pub fn infers(&self, ty: &TypeRef) -> bool {
        self.names.of_type(ty).is_some_and(|name| name == "val" || name == "var")
    }

    pub fn is_val(&self, ty: &TypeRef) -> bool {
        self.names.of_type(ty) == Some("val")
    }

    /// The method that `@Cleanup` calls on the variables of a declaration.
    pub fn cleanup_method(&self, declaration: Node<'t>) -> Option<Text> {
        let annotation = self.names.annotations_of(declaration).get("Cleanup")?;
        Some(annotation.text("value").unwrap_or("close").into())
    }

    /// Adds the generated members, in Lombok's order, since each may keep a later one from being made. Generated types
    /// go to the end of the outline.
    pub fn generate(&self, outline: &mut Outline, code: &mut Vec<TypeCode>) {
        let config = &self.config;
        let mut drafts = Drafts::new(outline, &self.types);
        for (&index, notes) in &self.types {
            let mut draft = drafts.open(index);
            builder::add(&mut drafts, &mut draft, notes, config);
            super_builder::add(&mut drafts, &mut draft, notes, config);
            constructors::add(&mut draft, notes, config);
            accessors::add(&mut draft, notes, config);
            object_methods::add(&mut draft, notes);
            hidden_fields::add(&mut draft, notes, config);
            field_names::add(&mut drafts, &mut draft, notes, config);
            if draft.has_generated_constructor() {
                code[index].super_calls = Some(std::mem::take(&mut draft.super_calls));
            }
            drafts.close(draft);
        }
        code.resize_with(outline.types.len(), TypeCode::default);
    }
}

impl Field<'_> {
    /// An annotation on the type passes over static fields, and those whose names start with `$`.
    fn is_ordinary(&self) -> bool {
        !self.flags.contains(Flags::STATIC) && !self.name.starts_with('$')
    }

    fn is_final(&self) -> bool {
        self.flags.contains(Flags::FINAL)
    }

    /// Whether a constructor can give it a value.
    fn is_assignable(&self) -> bool {
        self.is_ordinary() && !(self.is_final() && self.is_initialised)
    }
}

fn delegate(annotation: Annotation, own_type: &TypeRef, field: Option<Text>) -> Delegate {
    let mut types = annotation.classes("types");
    if types.is_empty() {
        types.push(own_type.clone());
    }
    Delegate { field, types, excludes: annotation.classes("excludes") }
}

fn identifiers<'t>(node: Node<'t>) -> impl Iterator<Item = &'t str> {
    node.descendants().filter(|part| matches!(part.kind(), Kind::Identifier | Kind::TypeIdentifier)).map(Node::text)
}
