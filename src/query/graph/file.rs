//! An indexed file as it is read: its text, and what the names in it stand for.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::facts::{FilePath, Text};
use crate::git::Unreadable;
use crate::tables::read::symbols::{self, FIELD_COLUMNS, TYPE_COLUMNS};
use crate::tables::read::{Declaration, Method, Snapshot, Symbol, methods};
use crate::tables::{CallRow, FieldRow, FileRow, MethodRow, OtherFileRow, TypeRow, UseRow};

const USE_COLUMNS: &[&str] = &["path", "line", "col", "name", "target_type", "target_field"];
const CALL_COLUMNS: &[&str] =
    &["path", "line", "col", "kind", "callee", "target_type", "target_parameters", "target_id", "target_field"];
const METHOD_COLUMNS: &[&str] = &[
    "method_id",
    "repo",
    "path",
    "type_name",
    "name",
    "signature",
    "kind",
    "start_line",
    "end_line",
    "name_line",
    "name_col",
];

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceFile {
    pub repo: Text,
    pub path: Text,
    pub text: String,
    /// Why it is not fully indexed.
    pub problem: Option<Text>,
    /// What it declares, in order.
    pub declarations: Vec<Declared>,
    /// The line and the column of each name that has a definition, in order.
    pub names: Vec<[i32; 2]>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Declared {
    #[serde(flatten)]
    pub symbol: Symbol,
    pub end_line: i32,
    /// The line and the column of its name.
    #[serde(skip)]
    pub position: [i32; 2],
}

/// Only a file of the index is ever read, whatever the path is. It may be the end of a Java file's path.
pub fn find(snapshot: &Snapshot, repo: Option<&str>, path: &str) -> Result<FilePath> {
    let mut found = Vec::new();
    for source in &snapshot.manifest.sources {
        let file = FilePath::new(&source.name, path);
        if row_of(snapshot, &file)?.is_some() {
            found.push(file);
        }
    }
    if found.is_empty() {
        found = methods::files_named(snapshot, path)?;
    }
    found.retain(|file| repo.is_none_or(|repo| file.repo == repo));
    match <[FilePath; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(Error::not_found(format!("{path} is not a file of the index"))),
        Err(choices) => {
            let choices = choices.iter().map(|file| format!("{}: {}", file.repo, file.path));
            Err(methods::ambiguity(path, "files", choices).hint("give its whole path, and its `repo`"))
        }
    }
}

/// Its blob and its problem, unless the pipeline excludes it.
fn row_of(snapshot: &Snapshot, file: &FilePath) -> Result<Option<FileRow>> {
    const COLUMNS: &[&str] = &["path", "blob", "problem"];
    let shard = snapshot.manifest.shard_of(file);
    let java = snapshot.rows::<FileRow>(shard, COLUMNS)?.iter().find(|row| row.path == file.path).cloned();
    let others = snapshot.rows::<OtherFileRow>(shard, COLUMNS)?;
    let other = others.iter().find(|row| row.path == file.path);
    let other = other.map(|row| FileRow { blob: row.blob.clone(), problem: row.problem.clone(), ..FileRow::default() });
    Ok(java.or(other).filter(|row| !row.is_excluded()))
}

/// As it is indexed.
pub fn text(snapshot: &Snapshot, file: &FilePath) -> Result<String> {
    let row = row_of(snapshot, file)?;
    let row = row.ok_or_else(|| Error::not_found(format!("the pipeline excludes {}", file.path)))?;
    let reading = &snapshot.manifest.reading;
    let source = snapshot.source(Some(&file.repo))?;
    let mut reader = snapshot.locate(source, source.version.on_disk.is_some())?.reader()?;
    let bytes = match reader.read_indexed(&file.path, &row.blob, reading.limits.file_bytes.0) {
        Ok(bytes) => bytes,
        Err(Unreadable::Failed(error)) => return Err(error),
        Err(_) => {
            let cause = row.problem.unwrap_or("its source no longer has the indexed version".into());
            return Err(Error::not_found(format!("{} cannot be shown: {cause}", file.path)));
        }
    };
    Ok(crate::java::decode(&bytes, snapshot.project()?.dialect_of(file), reading.files.encoding.0).0)
}

pub fn read(snapshot: &Snapshot, file: FilePath) -> Result<SourceFile> {
    let text = text(snapshot, &file)?;
    let problem = row_of(snapshot, &file)?.and_then(|row| row.problem);
    let shard = snapshot.manifest.shard_of(&file);
    let declarations = declarations(snapshot, &file)?;
    let mut names: Vec<_> = declarations.iter().map(|it| it.position).collect();
    for row in snapshot.rows::<UseRow>(shard, USE_COLUMNS)?.iter() {
        if row.path == file.path && row.target_type.is_some() {
            names.push([row.line, row.col]);
        }
    }
    for row in snapshot.rows::<CallRow>(shard, CALL_COLUMNS)?.iter() {
        if row.path == file.path && row.target_type.is_some() && !row.is_implicit() {
            names.push([row.line, row.col]);
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(SourceFile { repo: file.repo, path: file.path, text, problem, declarations, names })
}

pub fn declarations(snapshot: &Snapshot, file: &FilePath) -> Result<Vec<Declared>> {
    let shard = snapshot.manifest.shard_of(file);
    let mut found = Vec::new();
    let mut add = |symbol, end_line, position| found.push(Declared { symbol, end_line, position });
    for row in snapshot.rows::<TypeRow>(shard, TYPE_COLUMNS)?.iter().filter(|row| row.path == file.path) {
        add(Symbol::Type(row.into()), row.end_line, [row.name_line, row.name_col]);
    }
    for row in snapshot.rows::<FieldRow>(shard, FIELD_COLUMNS)?.iter().filter(|row| row.path == file.path) {
        add(Symbol::Field(row.into()), row.end_line, [row.name_line, row.name_col]);
    }
    for row in snapshot.rows::<MethodRow>(shard, METHOD_COLUMNS)?.iter().filter(|row| row.path == file.path) {
        add(Symbol::Method(row.into()), row.end_line, [row.name_line, row.name_col]);
    }
    found.sort_by_key(|it| it.position);
    // A field's initialiser is also a row of `methods`.
    found.dedup_by_key(|it| it.position);
    Ok(found)
}

/// What the name at a position stands for. The column may be any of the name's.
pub fn symbol_at(snapshot: &Snapshot, file: &FilePath, [line, col]: [i32; 2]) -> Result<Symbol> {
    let shard = snapshot.manifest.shard_of(file);
    let is_here = |[at_line, start]: [i32; 2], name: &str| {
        at_line == line && (start..start + name.chars().count() as i32).contains(&col)
    };
    let calls = snapshot.rows::<CallRow>(shard, CALL_COLUMNS)?;
    let is_call =
        |row: &&CallRow| row.path == file.path && !row.is_implicit() && is_here([row.line, row.col], &row.callee);
    let call = calls.iter().find(is_call);
    if let Some(declared) = call.map(|call| declared_target(snapshot, file, call)).transpose()?.flatten() {
        return Ok(declared);
    }
    // For a constructor that is not written, this is its class.
    let uses = snapshot.rows::<UseRow>(shard, USE_COLUMNS)?;
    if let Some(UseRow { target_type: Some(type_name), target_field, .. }) =
        uses.iter().find(|row| row.path == file.path && is_here([row.line, row.col], &row.name))
    {
        let ty = symbols::type_called(snapshot, type_name, Some(file.clone()))?;
        let Some(name) = target_field else { return Ok(Symbol::Type(ty)) };
        let field = symbols::field_of(snapshot, &ty, name)?;
        return Ok(Symbol::Field(field.unwrap_or_else(|| Declaration::outside(type_name, name, "field"))));
    }
    if let Some(outside) = call.and_then(Method::called_by) {
        return Ok(Symbol::Method(outside));
    }
    let declared = declarations(snapshot, file)?.into_iter().find(|it| is_here(it.position, it.symbol.name()));
    let unknown = || Error::not_found(format!("no type, field or method is named at {}:{line}:{col}", file.path));
    declared.map(|it| it.symbol).ok_or_else(unknown)
}

/// The method that a call reaches, or the field behind a generated one, if that is in the index.
fn declared_target(snapshot: &Snapshot, file: &FilePath, call: &CallRow) -> Result<Option<Symbol>> {
    let Some(type_name) = &call.target_type else { return Ok(None) };
    if let Some(name) = &call.target_field {
        return Ok(symbols::accessed_field(snapshot, type_name, name, file)?.map(Symbol::Field));
    }
    let Some(id) = call.target_id else { return Ok(None) };
    for declaring in methods::files_declaring(snapshot, type_name)?.iter().chain([file]) {
        if let Some(method) = methods::method_in(snapshot, snapshot.manifest.shard_of(declaring), id)? {
            return Ok(Some(Symbol::Method(method)));
        }
    }
    Ok(None)
}
