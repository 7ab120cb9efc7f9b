//! Finds a type, a field or a method by the name that people type or paste.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::methods::{self, Method, Pattern, ends_with_name};
use super::snapshot::Snapshot;
use super::{pasted, users};
use crate::error::{Error, ErrorKind, Result};
use crate::facts::{FilePath, Key, Text, file_name, last_segment};
use crate::resolve::simple_name;
use crate::store::Shard;
use crate::tables::{CallRow, FieldRow, TypeRow, UseRow};

pub const TYPE_COLUMNS: &[&str] =
    &["repo", "path", "name", "kind", "start_line", "end_line", "supertypes", "ancestors", "name_line", "name_col"];
pub const FIELD_COLUMNS: &[&str] =
    &["repo", "path", "type_name", "name", "kind", "start_line", "end_line", "name_line", "name_col"];
const TARGET_COLUMNS: &[&str] = &["target_type", "target_field"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Symbol {
    Method(Method),
    Type(Declaration),
    Field(Declaration),
}

/// A type or a field: one in the index, or one of a library that the code uses.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Declaration {
    /// The binary name of the type, or of the type that declares the field.
    pub type_name: Text,
    /// Its simple name.
    pub name: Text,
    /// As in the `types` and `fields` tables. A library's is `type` or `field`.
    pub kind: Text,
    pub repo: Option<Text>,
    pub path: Option<Text>,
    pub start_line: Option<i32>,
}

impl Declaration {
    pub fn outside(type_name: &str, name: &str, kind: &str) -> Self {
        Self {
            type_name: type_name.into(),
            name: name.into(),
            kind: kind.into(),
            repo: None,
            path: None,
            start_line: None,
        }
    }

    pub fn file(&self) -> Option<FilePath> {
        Some(FilePath::new(self.repo.as_ref()?, self.path.as_ref()?))
    }

    pub fn shard<'s>(&self, snapshot: &'s Snapshot) -> Option<&'s Shard> {
        snapshot.manifest.shard_of(&self.file()?)
    }

    /// For a type, the key that its users note.
    pub fn type_key(&self) -> Key {
        match self.file() {
            Some(file) => Key::of_type(&self.type_name).within(file.key()),
            None => Key::nickname(&self.name),
        }
    }
}

impl From<&TypeRow> for Declaration {
    fn from(row: &TypeRow) -> Self {
        let described = Self::outside(&row.name, simple_name(&row.name), &row.kind);
        Self {
            repo: Some(row.repo.clone()),
            path: Some(row.path.clone()),
            start_line: Some(row.start_line),
            ..described
        }
    }
}

impl From<&FieldRow> for Declaration {
    fn from(row: &FieldRow) -> Self {
        let described = Self::outside(&row.type_name, &row.name, &row.kind);
        Self {
            repo: Some(row.repo.clone()),
            path: Some(row.path.clone()),
            start_line: Some(row.start_line),
            ..described
        }
    }
}

impl Symbol {
    pub fn type_name(&self) -> &Text {
        match self {
            Self::Method(method) => &method.type_name,
            Self::Type(declared) | Self::Field(declared) => &declared.type_name,
        }
    }

    pub fn start_line(&self) -> Option<i32> {
        match self {
            Self::Method(method) => method.start_line,
            Self::Type(declared) | Self::Field(declared) => declared.start_line,
        }
    }

    pub fn name(&self) -> &Text {
        match self {
            Self::Method(method) => &method.name,
            Self::Type(declared) | Self::Field(declared) => &declared.name,
        }
    }

    /// Its file and its first line, if it is in the index.
    pub fn place(&self) -> Option<(FilePath, i32)> {
        match self {
            Self::Method(method) => method.file().zip(method.start_line),
            Self::Type(declared) | Self::Field(declared) => declared.file().zip(declared.start_line),
        }
    }

    pub fn location(&self) -> Option<String> {
        self.place().map(|(file, line)| format!("{}:{line}", file.path))
    }
}

/// Without the package. The alternate form has it.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let type_name = if f.alternate() { self.type_name() } else { last_segment(self.type_name()) };
        match self {
            Self::Method(method) => method.fmt(f),
            Self::Type(_) => f.write_str(type_name),
            Self::Field(field) => write!(f, "{type_name}#{}", field.name),
        }
    }
}

/// The one symbol that a name stands for. An ambiguous name is an error that lists the choices.
pub fn find_one(snapshot: &Snapshot, name: &str) -> Result<Symbol> {
    match <[Symbol; 1]>::try_from(find_all(snapshot, name)?) {
        Ok([only]) => Ok(only),
        Err(choices) => {
            let lines = choices.iter().map(|it| format!("{it:#}  {}", it.location().unwrap_or_default()));
            Err(methods::ambiguity(name, "symbols", lines))
        }
    }
}

/// Never empty. Without parentheses a name is a type if it can be, else a field, else a method.
pub fn find_all(snapshot: &Snapshot, typed: &str) -> Result<Vec<Symbol>> {
    snapshot.require::<UseRow>()?;
    let as_methods = || Ok(methods::find_all(snapshot, typed)?.into_iter().map(Symbol::Method).collect());
    if pasted::frame(typed).is_some() {
        return as_methods();
    }
    let name = pasted::bare_name(typed);
    if let Some((path, lines)) = methods::parse_position(&name) {
        let found = declared_at(snapshot, &path, *lines.start())?;
        return if found.is_empty() { as_methods() } else { Ok(found) };
    }
    if name.ends_with(".java") {
        return Ok(main_types_of(snapshot, &name)?.into_iter().map(Symbol::Type).collect());
    }
    let pattern = Pattern::parse(&name);
    if !name.contains(['(', ' ', ':']) && name.parse::<i64>().is_err() {
        let types = if name.contains('#') { Vec::new() } else { types_named(snapshot, &name)? };
        if !types.is_empty() {
            return Ok(types.into_iter().map(Symbol::Type).collect());
        }
        let fields = fields_named(snapshot, &pattern.type_name, pattern.name)?;
        if !fields.is_empty() {
            return Ok(fields.into_iter().map(Symbol::Field).collect());
        }
    }
    as_methods().or_else(|error: Error| match error.kind {
        ErrorKind::NotFound if !name.contains('(') => Err(why_unknown(snapshot, &name, &pattern)?.unwrap_or(error)),
        _ => Err(error),
    })
}

/// A likely misspelling of a type or a field.
fn why_unknown(snapshot: &Snapshot, name: &str, pattern: &Pattern) -> Result<Option<Error>> {
    let mut known = snapshot.scan(&["name"], |row: TypeRow| methods::likeness(pattern.name, simple_name(&row.name)))?;
    known.extend(snapshot.scan(&["type_name", "name"], |row: FieldRow| {
        methods::likeness(pattern.name, &row.name).filter(|_| pattern.matches_type(&row.type_name))
    })?);
    let unknown = Error::not_found(format!("no type, field or method `{name}` is declared or used in the index"));
    Ok(match known.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, other)) => Some(unknown.hint(format!("did you mean `{}`?", name.replace(pattern.name, &other)))),
        None if pattern.name.starts_with(char::is_uppercase) => {
            Some(unknown.hint("name it as Type, Type.FIELD, Type.method or File.java:LINE"))
        }
        None => None,
    })
}

/// Those of the index, or else those of libraries.
fn types_named(snapshot: &Snapshot, name: &str) -> Result<Vec<Declaration>> {
    let dotted = name.replace('$', ".");
    let files = snapshot.places(Key::nickname(methods::nickname(&dotted)))?;
    let own = methods::types_in(snapshot, &files, |binary_name| ends_with_name(binary_name, &dotted))?;
    if own.is_empty() { library_types(snapshot, &dotted) } else { Ok(own.iter().map(Declaration::from).collect()) }
}

fn library_types(snapshot: &Snapshot, dotted: &str) -> Result<Vec<Declaration>> {
    let mut names = Vec::<Text>::new();
    for users in users::of_keys(snapshot, &[Key::nickname(last_segment(dotted))])? {
        let uses = snapshot.rows::<UseRow>(Some(users.shard), TARGET_COLUMNS)?;
        let types = snapshot.rows::<TypeRow>(Some(users.shard), TYPE_COLUMNS)?;
        let used = uses.iter().filter_map(|row| row.target_type.as_ref());
        for name in used.chain(types.iter().flat_map(|row| &row.ancestors)) {
            if simple_name(name) == last_segment(dotted) && !names.contains(name) && ends_with_name(name, dotted) {
                names.push(name.clone());
            }
        }
    }
    Ok(names.iter().sorted().map(|name| Declaration::outside(name, simple_name(name), "type")).collect())
}

/// A type's field may be inherited, or be a library's.
fn fields_named(snapshot: &Snapshot, type_name: &str, name: &str) -> Result<Vec<Declaration>> {
    if type_name.is_empty() {
        return snapshot.scan(FIELD_COLUMNS, |row: FieldRow| (row.name == name).then(|| Declaration::from(&row)));
    }
    let mut found = Vec::new();
    for ty in types_named(snapshot, type_name)? {
        found.extend(field_of(snapshot, &ty, name)?);
    }
    Ok(found.into_iter().unique().collect())
}

/// The nearest field of that name that a type declares or inherits.
pub fn field_of(snapshot: &Snapshot, ty: &Declaration, name: &str) -> Result<Option<Declaration>> {
    if let Some(own) = declared_field(snapshot, ty, name)? {
        return Ok(Some(own));
    }
    for ancestor in type_row(snapshot, ty)?.map(|row| row.ancestors).unwrap_or_default() {
        if let Some(inherited) = declared_field(snapshot, &type_called(snapshot, &ancestor, ty.file())?, name)? {
            return Ok(Some(inherited));
        }
    }
    Ok(None)
}

fn declared_field(snapshot: &Snapshot, ty: &Declaration, name: &str) -> Result<Option<Declaration>> {
    let is_it =
        |row: &&FieldRow| row.name == name && row.type_name == ty.type_name && Some(&row.path) == ty.path.as_ref();
    if let Some(row) = snapshot.rows::<FieldRow>(ty.shard(snapshot), FIELD_COLUMNS)?.iter().find(is_it) {
        return Ok(Some(row.into()));
    }
    if ty.path.is_some() {
        return Ok(None);
    }
    let is_use =
        |row: &UseRow| row.target_field.as_deref() == Some(name) && row.target_type.as_ref() == Some(&ty.type_name);
    for users in users::of_keys(snapshot, &[Key::members(&ty.type_name, name)])? {
        if snapshot.rows::<UseRow>(Some(users.shard), TARGET_COLUMNS)?.iter().any(is_use) {
            return Ok(Some(Declaration::outside(&ty.type_name, name, "field")));
        }
    }
    Ok(None)
}

/// The type with a binary name. Of several, the one whose path is most like that of a file that uses it.
pub fn type_called(snapshot: &Snapshot, binary_name: &str, near: Option<FilePath>) -> Result<Declaration> {
    let near = near.unwrap_or_default();
    let closeness = |file: &FilePath| {
        (file.repo == near.repo, file.path.bytes().zip(near.path.bytes()).take_while(|(a, b)| a == b).count())
    };
    let nearest = methods::files_declaring(snapshot, binary_name)?.into_iter().max_by_key(closeness);
    let rows = methods::types_in(snapshot, nearest.as_slice(), |name| name == binary_name)?;
    Ok(rows.first().map_or_else(|| Declaration::outside(binary_name, simple_name(binary_name), "type"), Into::into))
}

pub fn type_row(snapshot: &Snapshot, ty: &Declaration) -> Result<Option<TypeRow>> {
    Ok(methods::types_in(snapshot, ty.file().as_slice(), |name| name == ty.type_name)?.pop())
}

/// The field or the record component that a generated accessor stands for.
pub fn field_behind(snapshot: &Snapshot, accessor: &Method) -> Result<Option<Declaration>> {
    let files = methods::files_declaring(snapshot, &accessor.type_name)?;
    let keys = files.iter().map(|file| accessor.lookup_key().within(file.key())).collect_vec();
    let columns = &["callee", "target_type", "target_field"];
    for users in users::of_keys(snapshot, &keys)? {
        let is_call =
            |call: &&CallRow| call.callee == accessor.name && call.target_type.as_ref() == Some(&accessor.type_name);
        let calls = snapshot.rows::<CallRow>(Some(users.shard), columns)?;
        if let Some(name) = calls.iter().filter(is_call).find_map(|call| call.target_field.as_ref()) {
            return accessed_field(snapshot, &accessor.type_name, name, users.first());
        }
    }
    Ok(None)
}

/// The field is in the accessor's type or, for a builder, in the type around that.
pub fn accessed_field(snapshot: &Snapshot, owner: &str, name: &str, user: &FilePath) -> Result<Option<Declaration>> {
    for holder in [owner].into_iter().chain(owner.rsplit_once('$').map(|(outer, _)| outer)) {
        if let Some(field) = declared_field(snapshot, &type_called(snapshot, holder, Some(user.clone()))?, name)? {
            return Ok(Some(field));
        }
    }
    Ok(None)
}

/// The innermost declaration around a line. Empty if that is a method.
fn declared_at(snapshot: &Snapshot, path: &str, line: i32) -> Result<Vec<Symbol>> {
    let mut found = Vec::new();
    for file in methods::files_named(snapshot, path)? {
        let shard = snapshot.manifest.shard_of(&file);
        let mut around = Vec::new();
        let mut consider = |path: &Text, first: i32, last: i32, symbol: &dyn Fn() -> Option<Symbol>| {
            if *path == file.path && (first..=last).contains(&line) {
                around.push((last - first, symbol()));
            }
        };
        for row in &*snapshot.rows::<FieldRow>(shard, FIELD_COLUMNS)? {
            consider(&row.path, row.start_line, row.end_line, &|| Some(Symbol::Field(row.into())));
        }
        for row in &*methods::rows_in(snapshot, shard)? {
            consider(&row.path, row.start_line, row.end_line, &|| None);
        }
        for row in &*snapshot.rows::<TypeRow>(shard, TYPE_COLUMNS)? {
            consider(&row.path, row.start_line, row.end_line, &|| Some(Symbol::Type(row.into())));
        }
        found.extend(around.into_iter().min_by_key(|(length, _)| *length).and_then(|(_, symbol)| symbol));
    }
    Ok(found)
}

/// The type that is named after its file.
fn main_types_of(snapshot: &Snapshot, path: &str) -> Result<Vec<Declaration>> {
    let name = file_name(path).trim_end_matches(".java");
    let types = methods::types_in(snapshot, &methods::files_named(snapshot, path)?, |own| last_segment(own) == name)?;
    if types.is_empty() {
        return Err(Error::not_found(format!("no indexed file {path} declares a type of its name")));
    }
    Ok(types.iter().map(Declaration::from).collect())
}
