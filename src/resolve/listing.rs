//! All that a class declares and inherits, for its outline.

use itertools::Itertools;

use super::offers::{simple_name, spell, spell_parameters};
use super::symbols::{Class, Symbols};
use crate::facts::outline::{CONSTRUCTOR, FieldDecl, Flags, MethodDecl, TypeDecl, TypeKind, TypeParam, TypeRef};
use crate::facts::{MethodId, Text};

pub struct Listing {
    /// Such as `public class Stack<E> extends Vector<E>`.
    pub declaration: String,
    /// Its own first, then each supertype's, nearest first.
    pub members: Vec<Member>,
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
    Listing { declaration: spell_type(class.decl), members, gap: lineage.gap.map(Text::new) }
}

fn spell_type(decl: &TypeDecl) -> String {
    // All but classes are static without saying so, and the rest follows from their kind.
    let flags = if decl.kind == TypeKind::Class { decl.flags } else { decl.flags & Flags::ACCESS };
    let keyword = if decl.kind == TypeKind::Annotation { "@interface" } else { decl.kind.name() };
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
    let returns = if decl.name == CONSTRUCTOR { String::new() } else { spell(&decl.returns) };
    let before = [type_params(&decl.type_params), returns].into_iter().filter(|part| !part.is_empty());
    let head = before.chain([name.into()]).join(" ");
    format!("{}{head}({})", modifiers(decl.flags), spell_parameters(decl).join(", "))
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
