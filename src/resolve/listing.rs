//! All that a class declares and inherits, for its outline.

use itertools::Itertools;

use super::offers::{simple_name, spell, spell_parameters};
use super::symbols::{Class, Symbols};
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, TypeDecl, TypeKind, TypeParam, TypeRef};
use crate::facts::{MethodId, Text};

/// Damaged class files may claim to be inside each other.
const MAX_MARGIN: usize = 40;

pub struct Listing {
    /// Such as `public class Stack<E> extends Vector<E>`.
    pub declaration: String,
    /// Its own first, then each supertype's, nearest first.
    pub members: Vec<Member>,
    /// The binary names of the direct ones.
    pub supertypes: Vec<Text>,
    /// Why it may inherit more.
    pub gap: Option<Text>,
}

pub struct Member {
    /// The binary name of the type that declares it.
    pub owner: Text,
    pub name: Text,
    /// `field`, `constructor`, `method` or `type`.
    pub kind: &'static str,
    /// Without the names of parameters.
    pub declaration: String,
    pub id: Option<MethodId>,
    /// The compiler or Lombok adds it.
    pub is_generated: bool,
}

pub fn list<'a>(symbols: &Symbols<'a>, class: &'a Class<'a>) -> Listing {
    let lineage = symbols.lineage(class);
    let mut members = Vec::new();
    for &owner in lineage.classes.iter().filter(|owner| **owner == class || !owner.raw().is_object()) {
        let mut add = |name: &str, kind, declaration, id, flags: Flags| {
            // No code of the index is in a library's package.
            if !owner.file.is_source() && !flags.intersects(Flags::PUBLIC | Flags::PROTECTED) {
                return;
            }
            let is_generated = flags.contains(Flags::IMPLICIT);
            members.push(Member { owner: owner.name.into(), name: name.into(), kind, declaration, id, is_generated });
        };
        for field in &*owner.decl.fields {
            if symbols.field(class, &field.name).is_some_and(|found| found.owner == owner) {
                add(&field.name, "field", spell_field(field), None, field.flags);
            }
        }
        for (decl, index) in owner.decl.methods.iter().zip(0..) {
            let is_inherited =
                |method| symbols.overloads_like(symbols.methods(class, &decl.name), method).contains(&method);
            if decl.name == CONSTRUCTOR && owner == class {
                add(&owner.decl.name, "constructor", spell_method(decl, &owner.decl.name), decl.id, decl.flags);
            } else if owner == class
                || decl.name != CONSTRUCTOR && symbols.method_at(owner, index).is_some_and(is_inherited)
            {
                add(&decl.name, "method", spell_method(decl, &decl.name), decl.id, decl.flags);
            }
        }
        for member in &*owner.decl.member_types {
            let found = symbols.member_class(class, &member.name).filter(|found| found.outer == Some(owner));
            if let Some(inner) = found {
                add(&member.name, "type", spell_type(inner.decl), None, inner.decl.flags);
            }
        }
    }
    let supertypes = symbols.parents(class).iter().map(|parent| parent.name.into()).collect();
    Listing { declaration: spell_type(class.decl), members, supertypes, gap: lineage.gap.map(Text::new) }
}

pub fn stub<'a>(symbols: &Symbols<'a>, class: &'a Class<'a>) -> String {
    let package = if class.package().is_empty() { String::new() } else { format!("package {};\n\n", class.package()) };
    let mut text =
        format!("// dendra found no source for this class, and read these declarations from its jar.\n{package}");
    write_stub(symbols, class, "", &mut text);
    text
}

fn write_stub<'a>(symbols: &Symbols<'a>, class: &'a Class<'a>, margin: &str, text: &mut String) {
    let decl = class.decl;
    // An enum or a record is shown as the class that it is compiled to.
    let header = spell_type_as(decl, if decl.kind.is_interface() { "interface" } else { "class" });
    *text += &format!("{margin}{header} {{\n");
    let inner = format!("{margin}    ");
    for field in decl.fields.iter().filter(|field| !field.flags.contains(Flags::PRIVATE)) {
        *text += &format!("{inner}{};\n", spell_field(field));
    }
    for method in decl.methods.iter().filter(|method| !method.flags.contains(Flags::PRIVATE)) {
        let named = (0..).zip(spell_parameters(method)).map(|(at, ty): (usize, _)| format!("{ty} arg{at}")).join(", ");
        let (name, end) = if method.name == CONSTRUCTOR { (&decl.name, " {}") } else { (&method.name, ";") };
        *text += &format!("{inner}{}({named}){end}\n", spell_method_name(method, name));
    }
    for member in decl.member_types.iter().filter_map(|member| symbols.member_class(class, &member.name)) {
        if member.outer == Some(class) && margin.len() < MAX_MARGIN {
            write_stub(symbols, member, &inner, text);
        }
    }
    *text += &format!("{margin}}}\n");
}

fn spell_type(decl: &TypeDecl) -> String {
    spell_type_as(decl, if decl.kind == TypeKind::Annotation { "@interface" } else { decl.kind.name() })
}

fn spell_type_as(decl: &TypeDecl, keyword: &str) -> String {
    // All but classes are static without saying so, and the rest follows from their kind.
    let flags = if decl.kind == TypeKind::Class { decl.flags } else { decl.flags & Flags::ACCESS };
    let name = if decl.name.is_empty() { simple_name(&decl.binary_name) } else { &decl.name };
    let mut text = format!("{}{keyword} {name}{}", modifiers(flags), type_params(&decl.type_params));
    if let Some(superclass) = decl.superclass.as_ref().filter(|it| **it != TypeRef::binary("java.lang.Object")) {
        text += &format!(" extends {}", spell(superclass));
    }
    if !decl.interfaces.is_empty() {
        let keyword = if decl.kind.is_interface() { "extends" } else { "implements" };
        text += &format!(" {keyword} {}", decl.interfaces.iter().map(spell).join(", "));
    }
    text
}

fn spell_field(field: &FieldDecl) -> String {
    format!("{}{} {}", modifiers(field.flags), spell(&field.ty), field.name)
}

fn spell_method(decl: &MethodDecl, name: &str) -> String {
    format!("{}({})", spell_method_name(decl, name), spell_parameters(decl).join(", "))
}

/// With all that comes before it.
fn spell_method_name(decl: &MethodDecl, name: &str) -> String {
    let returns = if decl.name == CONSTRUCTOR { String::new() } else { spell(&decl.returns) };
    let before = [type_params(&decl.type_params), returns].into_iter().filter(|part| !part.is_empty());
    let head = before.chain([name.into()]).join(" ");
    modifiers(decl.flags) + &head
}

fn type_params(params: &[TypeParam]) -> String {
    let spell_param = |param: &TypeParam| {
        let bounds = param.bounds.iter().map(spell).filter(|bound| bound != "Object").join(" & ");
        if bounds.is_empty() { param.name.to_string() } else { format!("{} extends {bounds}", param.name) }
    };
    if params.is_empty() { String::new() } else { format!("<{}>", params.iter().map(spell_param).join(", ")) }
}

/// Each with a space after it.
fn modifiers(flags: Flags) -> String {
    let keywords = [
        (Flags::PUBLIC, "public "),
        (Flags::PROTECTED, "protected "),
        (Flags::PRIVATE, "private "),
        (Flags::ABSTRACT, "abstract "),
        (Flags::STATIC, "static "),
        (Flags::FINAL, "final "),
    ];
    keywords.into_iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, keyword)| keyword).collect()
}
