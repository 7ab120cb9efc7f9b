//! The members that Lombok's annotations generate, with its default configuration.

use compact_str::format_compact;

use super::implicit::{add_object_methods, add_unless_declared, method};
use super::syntax::{Kind, Node};
use crate::facts::outline::{
    CONSTRUCTOR, FieldDecl, Flags, Import, ImportKind, MemberType, MethodDecl, Nesting, Outline, Primitive, TypeDecl,
    TypeParam, TypeRef,
};
use crate::facts::{Text, last_segment, qualifier};

const LOGGERS: [(&str, &str); 8] = [
    ("Slf4j", "org.slf4j.Logger"),
    ("XSlf4j", "org.slf4j.ext.XLogger"),
    ("Log", "java.util.logging.Logger"),
    ("Log4j", "org.apache.log4j.Logger"),
    ("Log4j2", "org.apache.logging.log4j.Logger"),
    ("CommonsLog", "org.apache.commons.logging.Log"),
    ("JBossLog", "org.jboss.logging.Logger"),
    ("Flogger", "com.google.common.flogger.FluentLogger"),
];

/// Whether a local variable's type is Lombok's `val`.
pub fn is_val(ty: &TypeRef, imports: &[Import]) -> bool {
    matches!(ty, TypeRef::Named(name) if name.len() == 1 && name[0].name == "val")
        && imports.iter().any(|import| import.path == "lombok.val" || import.path == "lombok")
}

/// What is known of one type's Lombok annotations, gathered while it is lowered.
#[derive(Default)]
pub struct Annotated {
    /// The simple names imported from Lombok; `*` stands for all of them.
    imported: Vec<Text>,
    on_type: Annotations,
    fields: Vec<Field>,
    /// Constructors and methods under `@Builder`.
    builders: Vec<(MethodDecl, Vec<Field>, Annotations)>,
}

#[derive(Clone)]
struct Field {
    decl: FieldDecl,
    is_initialised: bool,
    annotations: Annotations,
}

/// Annotations by simple name, each with its arguments as written.
#[derive(Default, Clone)]
struct Annotations(Vec<(Text, Vec<(Text, Text)>)>);

impl Annotations {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(present, _)| present == name)
    }

    fn argument(&self, name: &str, key: &str) -> Option<&str> {
        let (_, arguments) = self.0.iter().find(|(present, _)| present == name)?;
        arguments.iter().find(|(present, _)| present == key).map(|(_, value)| value.trim_matches('"'))
    }

    /// `None` without the annotation; `Some(None)` for `AccessLevel.NONE`.
    fn access(&self, name: &str) -> Option<Option<Flags>> {
        self.has(name).then(|| match self.argument(name, "value").or(self.argument(name, "access")).map(last_segment) {
            Some("NONE") => None,
            Some("PRIVATE") => Some(Flags::PRIVATE),
            Some("PROTECTED") => Some(Flags::PROTECTED),
            Some("PACKAGE" | "MODULE") => Some(Flags::empty()),
            _ => Some(Flags::PUBLIC),
        })
    }
}

impl Annotated {
    pub fn new<'t>(annotations: impl Iterator<Item = (Text, Node<'t>)>, imports: &[Import]) -> Self {
        let from_lombok = imports.iter().filter(|import| import.path.split('.').next() == Some("lombok"));
        let names = from_lombok
            .map(|import| if import.kind == ImportKind::OnDemand { "*" } else { last_segment(&import.path) });
        let mut annotated = Self { imported: names.map(Text::new).collect(), ..Self::default() };
        annotated.on_type = annotated.read(annotations);
        annotated
    }

    pub fn note_field<'t>(
        &mut self,
        decl: &FieldDecl,
        is_initialised: bool,
        written: impl Iterator<Item = (Text, Node<'t>)>,
    ) {
        let annotations = self.read(written);
        if !(self.imported.is_empty() && self.on_type.0.is_empty() && annotations.0.is_empty()) {
            self.fields.push(Field { decl: decl.clone(), is_initialised, annotations });
        }
    }

    pub fn note_method<'t>(
        &mut self,
        decl: &MethodDecl,
        params: &[Text],
        written: impl Iterator<Item = (Text, Node<'t>)>,
    ) {
        let annotations = self.read(written);
        if annotations.has("Builder") {
            let fields = params.iter().zip(&decl.params).map(|(name, ty)| Field {
                decl: FieldDecl::new(name, Flags::empty(), ty.clone()),
                is_initialised: false,
                annotations: Annotations::default(),
            });
            self.builders.push((decl.clone(), fields.collect(), annotations));
        }
    }

    fn read<'t>(&self, written: impl Iterator<Item = (Text, Node<'t>)>) -> Annotations {
        let is_lombok = |name: &Text| {
            qualifier(name).starts_with("lombok")
                || self.imported.iter().any(|imported| imported == name || imported == "*")
        };
        let argument = |node: Node| match (node.kind(), node.children().next(), node.children().last()) {
            (Kind::AnnotationPair, Some(key), Some(value)) => (key.text().into(), value.text().into()),
            _ => ("value".into(), node.text().into()),
        };
        let read = written.filter(|(name, _)| is_lombok(name)).map(|(name, node)| {
            let arguments = node.child(Kind::AnnotationArguments).into_iter().flat_map(Node::children);
            (last_segment(&name).into(), arguments.map(argument).collect())
        });
        Annotations(read.collect())
    }

    /// Adds the generated members to the type at `index`, and its builders to the outline.
    pub fn generate(self, outline: &mut Outline, index: usize) {
        if self.on_type.0.is_empty() && self.fields.is_empty() && self.builders.is_empty() {
            return;
        }
        let on_type = &self.on_type;
        let decl = &mut outline.types[index];
        for (_, logger) in LOGGERS.iter().filter(|(annotation, _)| on_type.has(annotation)) {
            let flags = Flags::PRIVATE | Flags::STATIC | Flags::FINAL;
            decl.fields.push(FieldDecl::new("log", flags, TypeRef::binary(logger)));
        }
        for field in &self.fields {
            self.accessors(field, decl);
        }
        self.constructors(decl);
        let is_data = on_type.has("Data") || on_type.has("Value");
        add_object_methods(decl, is_data || on_type.has("ToString"), is_data || on_type.has("EqualsAndHashCode"));

        if on_type.has("Builder") {
            let constructor = MethodDecl { name: CONSTRUCTOR.into(), ..MethodDecl::default() };
            let is_set = |field: &&Field| self.is_assignable(field) || field.annotations.has("Default");
            add_builder(
                outline,
                index,
                &constructor,
                &self.fields.iter().filter(is_set).cloned().collect::<Vec<_>>(),
                on_type,
            );
        }
        for (target, fields, annotations) in &self.builders {
            add_builder(outline, index, target, fields, annotations);
        }
    }

    fn is_final(&self, field: &Field) -> bool {
        field.decl.flags.contains(Flags::FINAL) || self.on_type.has("Value")
    }

    fn is_assignable(&self, field: &Field) -> bool {
        !(field.decl.flags.contains(Flags::STATIC) || self.is_final(field) && field.is_initialised)
    }

    fn accessors(&self, field: &Field, decl: &mut TypeDecl) {
        let FieldDecl { name, flags, ty, .. } = &field.decl;
        let access = |annotation, implied: bool| {
            let from_type = self.on_type.access(annotation).or(implied.then_some(Some(Flags::PUBLIC)));
            let access = field.annotations.access(annotation).or(from_type.filter(|_| !flags.contains(Flags::STATIC)));
            access.flatten().map(|access| access | (*flags & Flags::STATIC))
        };
        let option = |key| {
            let value = field.annotations.argument("Accessors", key).or(self.on_type.argument("Accessors", key));
            value.map(|value| value == "true")
        };
        let is_boolean = *ty == TypeRef::Primitive(Primitive::Boolean);
        let property = name.strip_prefix("is").filter(|rest| is_boolean && rest.starts_with(char::is_uppercase));
        let prefixed = |prefix| format_compact!("{prefix}{}", capitalise(property.unwrap_or(name)));
        let accessor = |prefix| if option("fluent") == Some(true) { name.clone() } else { prefixed(prefix) };

        if let Some(access) = access("Getter", self.on_type.has("Data") || self.on_type.has("Value")) {
            add_unless_declared(
                decl,
                method(&accessor(if is_boolean { "is" } else { "get" }), access, Vec::new(), ty.clone()),
            );
        }
        if let Some(access) = access("Setter", self.on_type.has("Data")).filter(|_| !self.is_final(field)) {
            let returns =
                if option("chain").or(option("fluent")) == Some(true) { own_type(decl) } else { TypeRef::Void };
            add_unless_declared(decl, method(&accessor("set"), access, vec![ty.clone()], returns));
        }
        if let Some(access) = access("With", false) {
            add_unless_declared(decl, method(&prefixed("with"), access, vec![ty.clone()], own_type(decl)));
        }
    }

    fn constructors(&self, decl: &mut TypeDecl) {
        const ANNOTATIONS: [&str; 3] = ["NoArgsConstructor", "RequiredArgsConstructor", "AllArgsConstructor"];
        let on_type = &self.on_type;
        let assignable = || self.fields.iter().filter(|field| self.is_assignable(field));
        let is_required =
            |field: &&Field| !field.is_initialised && (self.is_final(field) || field.annotations.has("NonNull"));
        let type_of = |field: &Field| field.decl.ty.clone();
        let [required, all]: [Vec<_>; 2] =
            [assignable().filter(is_required).map(type_of).collect(), assignable().map(type_of).collect()];

        let mut wanted = Vec::new();
        for (annotation, params) in ANNOTATIONS.into_iter().zip([&Vec::new(), &required, &all]) {
            let factory = on_type.argument(annotation, "staticName");
            wanted.extend(on_type.access(annotation).flatten().map(|access| (access, params.clone(), factory)));
        }
        if wanted.is_empty() && decl.methods.named(CONSTRUCTOR).is_empty() {
            let implied =
                [("Builder", Flags::empty(), &all), ("Value", Flags::PUBLIC, &all), ("Data", Flags::PUBLIC, &required)];
            let implied = implied.into_iter().find(|(annotation, ..)| on_type.has(annotation));
            wanted.extend(
                implied.map(|(name, access, params)| {
                    (access, params.clone(), on_type.argument(name, "staticConstructor"))
                }),
            );
        }
        for (access, params, factory) in wanted {
            if let Some(name) = factory {
                let factory = method(name, access | Flags::STATIC, params.clone(), own_type(decl));
                add_unless_declared(decl, MethodDecl { type_params: decl.type_params.clone(), ..factory });
            }
            add_unless_declared(
                decl,
                method(CONSTRUCTOR, if factory.is_some() { Flags::PRIVATE } else { access }, params, TypeRef::Void),
            );
        }
    }
}

/// Adds the builder for `target`, a constructor or a method, whose parameters are `fields`.
fn add_builder(outline: &mut Outline, index: usize, target: &MethodDecl, fields: &[Field], annotations: &Annotations) {
    let option = |key, default| annotations.argument("Builder", key).unwrap_or(default);
    let next_index = outline.types.len() as u32;
    let owner = &mut outline.types[index];
    let (built, type_params) = match target.name.as_str() {
        CONSTRUCTOR => (own_type(owner), owner.type_params.clone()),
        _ => (target.returns.clone(), target.type_params.clone()),
    };
    let built_name = match &built {
        TypeRef::Named(segments) => segments.last().map_or("", |last| &last.name),
        _ => "Void",
    };
    let default_name = format_compact!("{built_name}Builder");
    let name = Text::new(annotations.argument("Builder", "builderClassName").unwrap_or(&default_name));
    let builder_type = applied(&name, &type_params);

    let is_static = target.name == CONSTRUCTOR || target.flags.contains(Flags::STATIC);
    let flags = if is_static { Flags::PUBLIC | Flags::STATIC } else { Flags::PUBLIC };
    let entry = method(option("builderMethodName", "builder"), flags, Vec::new(), builder_type.clone());
    add_unless_declared(owner, MethodDecl { type_params: type_params.clone(), ..entry });
    if option("toBuilder", "false") == "true" {
        add_unless_declared(owner, method("toBuilder", Flags::PUBLIC, Vec::new(), builder_type.clone()));
    }

    // Lombok fills in a builder class that is already partly written.
    let written = owner.member_types.find(&name).and_then(|member| member.index);
    if written.is_none() {
        owner.member_types.push(MemberType { name: name.clone(), index: Some(next_index) });
        let binary_name = format_compact!("{}${name}", owner.binary_name);
        let flags = flags | Flags::IMPLICIT;
        let nesting = Nesting::Member(index as u32);
        outline.types.push(TypeDecl { name, binary_name, flags, nesting, type_params, ..TypeDecl::default() });
    }
    let builder = &mut outline.types[written.unwrap_or(next_index) as usize];
    add_unless_declared(builder, method(CONSTRUCTOR, Flags::empty(), Vec::new(), TypeRef::Void));
    add_unless_declared(builder, method(option("buildMethodName", "build"), Flags::PUBLIC, Vec::new(), built));
    add_object_methods(builder, true, false);
    for (name, params) in fields.iter().flat_map(builder_setters) {
        let name = match option("setterPrefix", "") {
            prefix if prefix.is_empty() || params.is_empty() => name,
            prefix => format_compact!("{prefix}{}", capitalise(&name)),
        };
        add_unless_declared(builder, method(&name, Flags::PUBLIC, params, builder_type.clone()));
    }
}

fn builder_setters(field: &Field) -> Vec<(Text, Vec<TypeRef>)> {
    let FieldDecl { name, ty, .. } = &field.decl;
    let elements = match ty {
        TypeRef::Named(segments) if field.annotations.has("Singular") => segments.last().map(|last| last.args.clone()),
        _ => None,
    };
    let Some(elements) = elements else { return vec![(name.clone(), vec![ty.clone()])] };
    let singular = field.annotations.argument("Singular", "value").map(Text::new).or_else(|| {
        let endings =
            [("ies", "y"), ("sses", "ss"), ("uses", "us"), ("xes", "x"), ("ches", "ch"), ("shes", "sh"), ("s", "")];
        endings.iter().find_map(|(plural, singular)| Some(format_compact!("{}{singular}", name.strip_suffix(plural)?)))
    });
    let container = if elements.len() == 2 { "java.util.Map" } else { "java.util.Collection" };
    let bounds = elements.iter().map(|element| TypeRef::Extends(Box::new(element.clone()))).collect();
    let mut setters = vec![(name.clone(), vec![TypeRef::Binary(container.into(), bounds)])];
    setters.push((format_compact!("clear{}", capitalise(name)), Vec::new()));
    setters.extend(singular.map(|singular| (singular, elements)));
    setters
}

fn own_type(decl: &TypeDecl) -> TypeRef {
    applied(&decl.name, &decl.type_params)
}

fn applied(name: &str, params: &[TypeParam]) -> TypeRef {
    TypeRef::generic(name, params.iter().map(|param| TypeRef::simple(&param.name)).collect())
}

fn capitalise(name: &str) -> Text {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
