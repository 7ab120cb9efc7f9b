//! A symbol's declaration and, for a type, its outline.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::overrides;
use crate::error::Result;
use crate::facts::{FilePath, MethodId, Text, last_segment};
use crate::java::header;
use crate::project::Libraries;
use crate::resolve::{self, Listing, World};
use crate::tables::read::methods::id_as_text;
use crate::tables::read::{Declaration, Declarations, Method, Snapshot, Symbol, symbols, users};
use crate::tables::{AnnotationRow, FieldRow, MethodRow, TypeRow};

const FIELD_COLUMNS: &[&str] = &["path", "type_name", "name", "start_line", "end_line", "doc", "constant"];
const METHOD_COLUMNS: &[&str] =
    &["method_id", "path", "type_name", "kind", "name", "start_line", "end_line", "source", "doc"];
const ANNOTATION_COLUMNS: &[&str] = &["path", "kind", "name", "type_name", "method_id", "annotation", "arguments"];

#[derive(Debug, Serialize, JsonSchema)]
pub struct Shown {
    pub symbol: Symbol,
    pub end_line: Option<i32>,
    /// On one line, without annotations. `None` for a library that is missing.
    pub declaration: Option<String>,
    /// Each with its arguments as JSON.
    pub annotations: Vec<String>,
    pub doc: Option<Text>,
    /// A field's value, if the compiler would fold it.
    pub constant: Option<Text>,
    /// A method's whole source.
    pub source: Option<Text>,
    /// What a method overrides.
    pub overrides: Vec<Method>,
    /// Why a type may have more members than are listed.
    pub incomplete: Option<Text>,
    #[serde(skip)]
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Member {
    pub name: Text,
    /// `field`, `constructor`, `method` or `type`.
    pub kind: &'static str,
    pub declaration: String,
    /// The type that declares it, unless that is the one shown.
    pub inherited_from: Option<Text>,
    /// The compiler or Lombok adds it.
    pub is_generated: bool,
    pub is_deprecated: bool,
    #[serde(serialize_with = "id_as_text")]
    #[schemars(with = "Option<String>")]
    pub method_id: Option<MethodId>,
    /// Only the type's own members have one.
    pub start_line: Option<i32>,
    pub constant: Option<Text>,
}

/// A generated accessor is shown as its field.
pub fn symbol(snapshot: &Snapshot, symbol: Symbol) -> Result<Shown> {
    let symbol = match &symbol {
        Symbol::Method(method) if method.method_id.is_none() => {
            symbols::field_behind(snapshot, method)?.map_or(symbol, Symbol::Field)
        }
        _ => symbol,
    };
    let mut shown = Shown {
        symbol: symbol.clone(),
        end_line: None,
        declaration: None,
        annotations: annotations_on(snapshot, &symbol)?,
        doc: None,
        constant: None,
        source: None,
        overrides: Vec::new(),
        incomplete: None,
        members: Vec::new(),
    };
    match &symbol {
        Symbol::Type(ty) => add_type(snapshot, ty, &mut shown)?,
        Symbol::Field(field) => add_field(snapshot, field, &mut shown)?,
        Symbol::Method(method) => add_method(snapshot, method, &mut shown)?,
    }
    Ok(shown)
}

fn add_method(snapshot: &Snapshot, method: &Method, shown: &mut Shown) -> Result<()> {
    let shard = method.file().and_then(|file| snapshot.manifest.shard_of(&file));
    let rows = snapshot.rows::<MethodRow>(shard, METHOD_COLUMNS)?;
    if let Some(row) = rows.iter().find(|row| Some(row.method_id) == method.method_id) {
        shown.end_line = Some(row.end_line);
        shown.declaration = Some(header::of_method(&row.source));
        shown.doc.clone_from(&row.doc);
        shown.source = Some(row.source.clone());
    }
    shown.overrides = overrides::above(snapshot, method)?;
    Ok(())
}

fn add_field(snapshot: &Snapshot, field: &Declaration, shown: &mut Shown) -> Result<()> {
    let is_it = |row: &&FieldRow| row.name == field.name && is_in(field, &row.path, &row.type_name);
    if let Some(row) = snapshot.rows::<FieldRow>(field.shard(snapshot), FIELD_COLUMNS)?.iter().find(is_it) {
        shown.end_line = Some(row.end_line);
        shown.doc.clone_from(&row.doc);
        shown.constant.clone_from(&row.constant);
    }
    let owner = symbols::type_called(snapshot, &field.type_name, field.file())?;
    let mut members = listing(snapshot, &owner, None)?.into_iter().flat_map(|listing| listing.members);
    shown.declaration = members.find(|it| it.kind == "field" && it.name == field.name).map(|it| it.declaration);
    Ok(())
}

fn add_type(snapshot: &Snapshot, ty: &Declaration, shown: &mut Shown) -> Result<()> {
    let shard = ty.shard(snapshot);
    let types = snapshot.rows::<TypeRow>(shard, &["path", "name", "start_line", "end_line", "doc"])?;
    let types: FxHashMap<&str, _> =
        types.iter().filter(|row| Some(&row.path) == ty.path.as_ref()).map(|row| (row.name.as_str(), row)).collect();
    if let Some(row) = types.get(ty.type_name.as_str()) {
        shown.end_line = Some(row.end_line);
        shown.doc.clone_from(&row.doc);
    }
    let methods = snapshot.rows::<MethodRow>(shard, METHOD_COLUMNS)?;
    let methods = methods.iter().filter(|row| is_in(ty, &row.path, &row.type_name) && row.kind != "initializer");
    let Some(listing) = listing(snapshot, ty, None)? else {
        let reason = if ty.path.is_some() {
            "only the methods of a class inside a method are listed"
        } else {
            "its jar is missing"
        };
        shown.incomplete = Some(reason.into());
        shown.members = methods.map(written_method).collect();
        return Ok(());
    };
    let methods: FxHashMap<_, _> = methods.map(|row| (Some(row.method_id), row)).collect();
    let fields = snapshot.rows::<FieldRow>(shard, FIELD_COLUMNS)?;
    let fields: FxHashMap<_, _> =
        fields.iter().filter(|row| is_in(ty, &row.path, &row.type_name)).map(|row| (&row.name, row)).collect();
    let annotations = snapshot.rows::<AnnotationRow>(shard, ANNOTATION_COLUMNS)?;
    let deprecations = annotations
        .iter()
        .filter(|row| Some(&row.path) == ty.path.as_ref() && row.annotation == "java.lang.Deprecated")
        .collect_vec();

    for listed in listing.members {
        let is_own = listed.owner == ty.type_name;
        let mut member = Member {
            name: listed.name,
            kind: listed.kind,
            declaration: listed.declaration,
            inherited_from: (!is_own).then_some(listed.owner),
            is_generated: listed.is_generated,
            is_deprecated: false,
            method_id: listed.id,
            start_line: None,
            constant: None,
        };
        let nested = format!("{}${}", ty.type_name, member.name);
        if let Some(row) = methods.get(&member.method_id) {
            member = Member { kind: member.kind, ..written_method(row) };
        } else if let Some(row) = fields.get(&member.name).filter(|_| is_own && member.kind == "field") {
            member.start_line = Some(row.start_line);
            member.constant.clone_from(&row.constant);
        } else if let Some(row) = types.get(nested.as_str()).filter(|_| member.kind == "type") {
            member.start_line = Some(row.start_line);
        }
        let holder = if member.kind == "type" { &nested } else { ty.type_name.as_str() };
        member.is_deprecated =
            is_own && deprecations.iter().any(|row| is_on(row, holder, &member.name, member.method_id));
        shown.members.push(member);
    }
    shown
        .members
        .sort_by_key(|member| (member.inherited_from.is_some(), member.start_line.is_none(), member.start_line));
    shown.declaration = Some(listing.declaration);
    shown.incomplete = listing.gap;
    Ok(())
}

fn written_method(row: &MethodRow) -> Member {
    Member {
        name: row.name.clone(),
        kind: "method",
        declaration: header::of_method(&row.source),
        inherited_from: None,
        is_generated: false,
        is_deprecated: false,
        method_id: Some(row.method_id),
        start_line: Some(row.start_line),
        constant: None,
    }
}

fn is_in(declared: &Declaration, path: &Text, type_name: &Text) -> bool {
    declared.type_name == type_name && declared.path.as_ref() == Some(path)
}

/// A library's type is seen as `user` sees it, or else as its first user does.
pub fn listing(snapshot: &Snapshot, ty: &Declaration, user: Option<&FilePath>) -> Result<Option<Listing>> {
    let viewer: Option<FilePath> = match ty.file().or(user.cloned()) {
        Some(file) => Some(file),
        None => users::of_keys(snapshot, &[ty.type_key()])?.first().map(|users| users.first().clone()),
    };
    let declarations = Declarations::new(&snapshot.store, &snapshot.manifest);
    let Some(unit) = viewer.map(|file| declarations.unit(&file)).transpose()?.flatten() else { return Ok(None) };
    let project = snapshot.project()?;
    let world = World { sources: &declarations, project: &project, libraries: &Libraries::default() };
    let listing = resolve::list_members(world, &unit.root, &ty.type_name);
    declarations.finish().map(|()| listing)
}

fn annotations_on(snapshot: &Snapshot, symbol: &Symbol) -> Result<Vec<String>> {
    let Some((file, _)) = symbol.place() else { return Ok(Vec::new()) };
    let id = if let Symbol::Method(method) = symbol { method.method_id } else { None };
    let rows = snapshot.rows::<AnnotationRow>(snapshot.manifest.shard_of(&file), ANNOTATION_COLUMNS)?;
    let own = rows.iter().filter(|row| row.path == file.path && is_on(row, symbol.type_name(), symbol.name(), id));
    let spell = |row: &AnnotationRow| match row.arguments.as_str() {
        "{}" => format!("@{}", last_segment(&row.annotation)),
        arguments => format!("@{} {arguments}", last_segment(&row.annotation)),
    };
    Ok(own.map(spell).collect())
}

fn is_on(row: &AnnotationRow, type_name: &str, name: &str, method_id: Option<MethodId>) -> bool {
    match row.kind.as_str() {
        "method" | "constructor" => row.method_id == method_id,
        "type" | "field" | "record_component" => {
            method_id.is_none() && row.type_name.as_deref() == Some(type_name) && row.name.as_deref() == Some(name)
        }
        _ => false,
    }
}
