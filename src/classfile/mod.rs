//! From class files, in a JDK, a jar or a folder, to the same outlines that source files yield.

mod archive;
mod jimage;
mod signature;

use cafebabe::attributes::{AttributeData, AttributeInfo};
use cafebabe::constant_pool::LiteralConstant;
use cafebabe::{ClassFile, ParseOptions};

use crate::facts::constant::{Formula, Value};
use crate::facts::outline::{
    CONSTRUCTOR, FieldDecl, Flags, MemberType, MethodDecl, Nesting, Primitive, TypeDecl, TypeKind, TypeRef,
};
use crate::facts::{Outline, Text, last_segment, qualifier};
pub use archive::Archive;

/// Far above any real class, and far below a decompression bomb.
const MAX_ENTRY_BYTES: u64 = 32 << 20;

const ACC_SYNTHETIC: u16 = 0x1000;
const ACC_INTERFACE: u16 = 0x0200;
const ACC_ANNOTATION: u16 = 0x2000;
const ACC_ENUM: u16 = 0x4000;

/// An outline with one type. Private and synthetic members are left out, since no source can name them.
pub fn outline(bytes: &[u8]) -> Result<Outline, String> {
    let class = parse(bytes)?;
    let binary_name = dotted(&class.this_class);
    let access = class.access_flags.bits();
    let mut decl = TypeDecl {
        name: last_segment(&binary_name).into(),
        kind: [
            (ACC_ANNOTATION, TypeKind::Annotation),
            (ACC_INTERFACE, TypeKind::Interface),
            (ACC_ENUM, TypeKind::Enum),
        ]
        .into_iter()
        .find(|(flag, _)| access & flag != 0)
        .map_or(TypeKind::Class, |(_, kind)| kind),
        flags: flags(access),
        superclass: class.super_class.as_ref().map(|name| TypeRef::binary(&dotted(name))),
        interfaces: class.interfaces.iter().map(|name| TypeRef::binary(&dotted(name))).collect(),
        binary_name,
        ..TypeDecl::default()
    };
    if let Some(text) = generic_signature(&class.attributes) {
        let (type_params, superclass, interfaces) = signature::class(text)?;
        decl.type_params = type_params;
        decl.superclass = Some(superclass);
        decl.interfaces = interfaces;
    }
    read_nesting_and_components(&class, &mut decl)?;

    let is_visible = |access: u16| access & (ACC_SYNTHETIC | Flags::PRIVATE.bits()) == 0;
    for field in class.fields.iter().filter(|field| is_visible(field.access_flags.bits())) {
        let ty = signature::field(generic_signature(&field.attributes).unwrap_or(&field.descriptor.to_string()))?;
        let flags = flags(field.access_flags.bits());
        let value = constant_value(&field.attributes, &ty).filter(|_| flags.contains(Flags::FINAL));
        let formula = value.map(|value| Box::new(Formula::Literal(value)));
        decl.fields.push(FieldDecl { name: Text::new(&field.name), flags, ty, formula });
    }
    let is_inner = decl.nesting != Nesting::TopLevel && !decl.flags.contains(Flags::STATIC);
    for method in class.methods.iter().filter(|method| is_visible(method.access_flags.bits())) {
        let generic = generic_signature(&method.attributes);
        let (type_params, mut params, returns) = signature::method(generic.unwrap_or(&method.descriptor.to_string()))?;
        // An inner class's constructor takes the outer instance, which only its descriptor shows.
        if is_inner && method.name == CONSTRUCTOR && generic.is_none() && !params.is_empty() {
            params.remove(0);
        }
        let mut flags = flags(method.access_flags.bits());
        flags.set(Flags::VARARGS, flags.contains(Flags::VARARGS) && matches!(params.last(), Some(TypeRef::Array(_))));
        let name = Text::new(&method.name);
        decl.methods.push(MethodDecl { name, flags, type_params, params, returns, ..MethodDecl::default() });
    }
    Ok(Outline { package: qualifier(&decl.binary_name).into(), imports: Vec::new(), types: vec![decl] })
}

/// The outline of a class that says it was compiled from another language, such as Kotlin, Groovy or Scala.
pub fn outline_unless_from_java(bytes: &[u8]) -> Result<Option<Outline>, String> {
    let is_foreign =
        |it: &AttributeInfo| matches!(&it.data, AttributeData::SourceFile(name) if !name.ends_with(".java"));
    parse(bytes)?.attributes.iter().any(is_foreign).then(|| outline(bytes)).transpose()
}

fn read_nesting_and_components(class: &ClassFile, decl: &mut TypeDecl) -> Result<(), String> {
    for attribute in &class.attributes {
        match &attribute.data {
            AttributeData::InnerClasses(entries) => {
                for entry in entries {
                    let (Some(outer), Some(name)) = (&entry.outer_class_info, &entry.inner_name) else { continue };
                    if *entry.inner_class_info == *class.this_class {
                        decl.name = Text::new(name);
                        decl.nesting = Nesting::MemberOf(dotted(outer));
                        decl.flags = flags(entry.access_flags.bits());
                    } else if **outer == *class.this_class {
                        decl.member_types.push(MemberType { name: Text::new(name), index: None });
                    }
                }
            }
            AttributeData::Record(components) => {
                decl.kind = TypeKind::Record;
                for component in components {
                    let descriptor = component.descriptor.to_string();
                    decl.components
                        .push(signature::field(generic_signature(&component.attributes).unwrap_or(&descriptor))?);
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// From a `module-info.class`: the packages that it exports to everyone, and the modules that it passes on.
pub fn module_exports(bytes: &[u8]) -> Result<(Vec<Text>, Vec<Text>), String> {
    const ACC_TRANSITIVE: u16 = 0x20;
    let class = parse(bytes)?;
    let exports = class.attributes.iter().find_map(|attribute| {
        let AttributeData::Module(module) = &attribute.data else { return None };
        let packages = module.exports.iter().filter(|export| export.exports_to.is_empty());
        let modules = module.requires.iter().filter(|requirement| requirement.flags.bits() & ACC_TRANSITIVE != 0);
        Some((
            packages.map(|export| dotted(&export.package_name)).collect(),
            modules.map(|it| Text::new(&it.name)).collect(),
        ))
    });
    exports.ok_or_else(|| "it declares no module".into())
}

fn parse(bytes: &[u8]) -> Result<ClassFile<'_>, String> {
    let mut options = ParseOptions::default();
    options.parse_bytecode(false);
    cafebabe::parse_class_with_options(bytes, &options).map_err(|error| error.to_string())
}

fn generic_signature<'a>(attributes: &'a [AttributeInfo]) -> Option<&'a str> {
    attributes.iter().find_map(|attribute| match &attribute.data {
        AttributeData::Signature(text) => Some(&**text),
        _ => None,
    })
}

/// A class file holds every type up to `int` as an `int`.
fn constant_value(attributes: &[AttributeInfo], ty: &TypeRef) -> Option<Value> {
    attributes.iter().find_map(|attribute| {
        let AttributeData::ConstantValue(literal) = &attribute.data else { return None };
        Some(match literal {
            LiteralConstant::Integer(value) if *ty == TypeRef::Primitive(Primitive::Boolean) => {
                Value::Boolean(*value != 0)
            }
            LiteralConstant::Integer(value) => Value::Int(*value),
            LiteralConstant::Long(value) => Value::Long(*value),
            LiteralConstant::Float(value) => Value::Float(*value),
            LiteralConstant::Double(value) => Value::Double(*value),
            LiteralConstant::String(text) => Value::String(Text::new(text)),
            LiteralConstant::StringBytes(_) => return None,
        })
    })
}

fn flags(access: u16) -> Flags {
    Flags::from_bits_truncate(access & !ACC_SYNTHETIC)
}

fn dotted(internal_name: &str) -> Text {
    internal_name.replace('/', ".").into()
}
