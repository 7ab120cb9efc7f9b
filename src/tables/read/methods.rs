//! Finds methods by the names that people type.

use std::fmt;
use std::ops::RangeInclusive;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::pasted::{self, Frame};
use super::snapshot::Snapshot;
use super::symbols::TYPE_COLUMNS;
use crate::error::{Error, Result};
use crate::facts::outline::CONSTRUCTOR;
use crate::facts::{FilePath, Key, MethodId, Text, file_name, last_segment};
use crate::resolve::simple_name;
use crate::store::Shard;
use crate::tables::{CallRow, MethodRow, OverrideRow, TypeRow};

pub const COLUMNS: &[&str] =
    &["method_id", "repo", "path", "type_name", "name", "signature", "kind", "start_line", "end_line"];
const MAX_CHOICES: usize = 40;
/// How alike a name must be to one that was mistyped.
const MIN_LIKENESS: f64 = 0.75;
/// Bounds the search for an inherited method.
const MAX_SUPERTYPE_DEPTH: usize = 16;

/// A method in the index, or one that is only called: a library's, or one that the compiler adds.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Method {
    #[serde(serialize_with = "id_as_text")]
    #[schemars(with = "Option<String>")]
    pub method_id: Option<MethodId>,
    pub type_name: Text,
    pub name: Text,
    pub signature: Text,
    pub kind: Text,
    pub repo: Option<Text>,
    pub path: Option<Text>,
    pub start_line: Option<i32>,
}

impl From<&MethodRow> for Method {
    fn from(row: &MethodRow) -> Self {
        let MethodRow { method_id, type_name, name, signature, kind, repo, path, start_line, .. } = row.clone();
        Self {
            method_id: Some(method_id),
            type_name,
            name,
            signature,
            kind,
            repo: Some(repo),
            path: Some(path),
            start_line: Some(start_line),
        }
    }
}

impl Method {
    /// The target of a call, as far as the call's row describes it.
    pub fn called_by(call: &CallRow) -> Option<Self> {
        let (type_name, parameters) = call.target_type.clone().zip(call.target_parameters.as_ref())?;
        let is_constructor = call.is_to_constructor();
        let name = if is_constructor { Text::new(simple_name(&type_name)) } else { call.callee.clone() };
        let kind = if is_constructor { "constructor" } else { "method" }.into();
        Some(Self::outside(type_name, name, parameters, kind))
    }

    /// The same for the target of an override.
    pub fn overridden_by(row: &OverrideRow) -> Self {
        Self::outside(row.target_type.clone(), row.name.clone(), &row.target_parameters, "method".into())
    }

    pub fn outside(type_name: Text, name: Text, parameters: &[Text], kind: Text) -> Self {
        let signature = compact_str::format_compact!("{name}({})", parameters.join(", "));
        Self { method_id: None, type_name, name, signature, kind, repo: None, path: None, start_line: None }
    }

    pub fn file(&self) -> Option<FilePath> {
        Some(FilePath::new(self.repo.as_ref()?, self.path.as_ref()?))
    }

    pub fn lookup_key(&self) -> Key {
        Key::members(&self.type_name, if self.kind == "constructor" { CONSTRUCTOR } else { &self.name })
    }

    /// `path:line`, if it is in the index.
    pub fn location(&self) -> Option<String> {
        Some(format!("{}:{}", self.path.as_ref()?, self.start_line?))
    }
}

/// `Type#signature`, without the package. The alternate form has it.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = if f.alternate() { &self.type_name } else { last_segment(&self.type_name) };
        // A search's result may be a type.
        if self.signature.is_empty() { f.write_str(owner) } else { write!(f, "{owner}#{}", self.signature) }
    }
}

/// `Type.name`, `Type#name` or `Type::name`, each with or without parameters; or `new Type`.
pub struct Pattern<'p> {
    /// Dotted, and as much of the package as was given. Empty matches any type.
    pub(super) type_name: String,
    pub(super) name: &'p str,
    parameters: Option<Vec<String>>,
}

impl<'p> Pattern<'p> {
    pub fn parse(text: &'p str) -> Self {
        let (head, parameters) =
            text.split_once('(').map_or((text, None), |(head, rest)| (head.trim(), Some(parameter_names(rest))));
        let (type_name, name) = match head.strip_prefix("new ") {
            Some(type_name) => (type_name.trim(), "new"),
            None => head.rsplit_once('#').or(head.rsplit_once("::")).or(head.rsplit_once('.')).unwrap_or(("", head)),
        };
        Self { type_name: type_name.replace('$', "."), name, parameters }
    }

    /// Here a name of `*` stands for any member, and the type may be the receiver's.
    pub fn matches_call(&self, call: &CallRow) -> bool {
        let is_member = self.name == "*"
            || match Method::called_by(call).filter(|_| call.callee == self.name || call.is_to_constructor()) {
                Some(target) => self.matches_member(&target),
                None => call.callee == self.name && self.parameters.is_none(),
            };
        let mut types = [&call.target_type, &call.receiver_type].into_iter().flatten();
        is_member && !call.is_implicit() && (self.type_name.is_empty() || types.any(|name| self.matches_type(name)))
    }

    pub(super) fn matches_type(&self, binary_name: &str) -> bool {
        self.type_name.is_empty() || ends_with_name(binary_name, &self.type_name)
    }

    fn matches_member(&self, method: &Method) -> bool {
        let is_named =
            method.name == self.name || method.kind == "constructor" && ["new", CONSTRUCTOR].contains(&self.name);
        let written = || parameter_names(method.signature.split_once('(').map_or("", |(_, rest)| rest));
        is_named && self.parameters.as_ref().is_none_or(|wanted| *wanted == written())
    }
}

/// Whether a dotted name is a type's, with as much of its package as was given.
pub(super) fn ends_with_name(binary_name: &str, dotted: &str) -> bool {
    binary_name.replace('$', ".").strip_suffix(dotted).is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

/// The last part of a type's dotted name that is not the number of an anonymous or a local class.
pub(super) fn nickname(dotted: &str) -> &str {
    dotted.rsplit('.').find(|part| !part.starts_with(|c: char| c.is_ascii_digit())).unwrap_or_default()
}

/// The calls that a property names.
pub struct CallPatterns<'p>(Vec<Pattern<'p>>);

impl<'p> CallPatterns<'p> {
    pub const COLUMNS: &'static [&'static str] =
        &["method_id", "kind", "callee", "receiver_type", "target_type", "target_parameters"];

    pub fn new(targets: &'p [String]) -> Self {
        Self(targets.iter().map(|target| Pattern::parse(target.trim())).collect())
    }

    pub fn matches(&self, call: &CallRow) -> bool {
        self.0.iter().any(|pattern| pattern.matches_call(call))
    }
}

/// The simple, erased name of each type in `Map<K, V> map, int... rest)`.
pub fn parameter_names(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_outside_arguments = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    };
    let erased = list
        .trim_end()
        .trim_end_matches(')')
        .chars()
        .filter(is_outside_arguments)
        .collect::<String>()
        .replace("...", "[]");
    let name = |parameter: &str| {
        let base =
            parameter.split([' ', '[']).find(|word| !word.is_empty() && *word != "final" && !word.starts_with('@'))?;
        Some(simple_name(base).to_owned() + &"[]".repeat(parameter.matches('[').count()))
    };
    erased.split(',').filter_map(name).collect()
}

/// The one method that a name stands for. An ambiguous name is an error that lists the choices.
pub fn find_one(snapshot: &Snapshot, name: &str) -> Result<Method> {
    let choices = match <[Method; 1]>::try_from(find_all(snapshot, name)?) {
        Ok([only]) => return Ok(only),
        Err(choices) => choices,
    };
    let lines = choices.iter().map(|method| format!("{method:#}  {}", method.location().unwrap_or_default()));
    let has_initialiser = choices.iter().any(|method| method.kind == "initializer");
    Err(ambiguity(name, if has_initialiser { "declarations" } else { "methods" }, lines))
}

pub fn ambiguity(name: &str, plural: &str, choices: impl ExactSizeIterator<Item = String>) -> Error {
    let count = choices.len();
    let more = if count > MAX_CHOICES { "\n  ..." } else { "" };
    let cause =
        format!("`{name}` could be any of {count} {plural}:\n  {}{more}", choices.take(MAX_CHOICES).join("\n  "));
    Error::not_found(cause).hint("give one of these names, in quotes, or its FILE:LINE")
}

/// The file and the lines in `File.java:12`, `File.java:12:5` or `File.java:12-18`.
pub fn parse_position(name: &str) -> Option<(String, RangeInclusive<i32>)> {
    let (stem, rest) = name.trim().rsplit_once(".java:")?;
    let lines = rest.split(':').next()?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Some((format!("{stem}.java"), first.parse().ok()?..=last.parse().ok()?))
}

/// Every method that a name, a `File.java:LINE`, a stack frame or a `method_id` stands for. Never empty.
pub fn find_all(snapshot: &Snapshot, name: &str) -> Result<Vec<Method>> {
    if let Some(frame) = pasted::frame(name) {
        return methods_of_frame(snapshot, &frame);
    }
    let name = &pasted::bare_name(name);
    let position = parse_position(name);
    let found = match (&position, name.trim().parse::<MethodId>()) {
        (Some((path, lines)), _) => methods_at(snapshot, path, lines)?,
        (_, Ok(id)) => method_with_id(snapshot, id)?.into_iter().collect(),
        _ => methods_matching(snapshot, &Pattern::parse(name.trim()))?,
    };
    if found.is_empty() {
        return Err(match position {
            Some(_) => Error::not_found(format!("{name} is not inside a method of an indexed file")),
            None => why_unknown(snapshot, name.trim())?,
        });
    }
    Ok(found)
}

/// The line tells overloads apart. It may be of another version of the code, so it never overrules the name.
pub fn methods_of_frame(snapshot: &Snapshot, frame: &Frame) -> Result<Vec<Method>> {
    let Frame { type_name, method, line } = *frame;
    // Initialisers run in methods with these names, and so do their lambdas.
    let is_initial = [CONSTRUCTOR, "<clinit>", "new", "static", "null"].contains(&method);
    let mut at_line = Vec::new();
    for (file, line) in itertools::iproduct!(files_declaring(snapshot, type_name)?, line) {
        let rows = rows_in(snapshot, snapshot.manifest.shard_of(&file))?;
        let fits = |row: &&MethodRow| {
            let is_named = row.name == method || is_initial && row.kind != "method";
            row.path == file.path && (row.start_line..=row.end_line).contains(&line) && is_named
        };
        at_line.extend(rows.iter().rfind(fits).map(Method::from));
    }
    if at_line.is_empty() { find_all(snapshot, &format!("{type_name}#{method}")) } else { Ok(at_line) }
}

/// The calls that a name may mean among those without a target.
pub fn unresolved_calls(snapshot: &Snapshot, name: &str) -> Result<Vec<CallRow>> {
    let name = pasted::bare_name(name);
    let pattern = Pattern { parameters: None, ..Pattern::parse(&name) };
    let columns = ["method_id", "repo", "path", "line", "col", "kind", "callee", "receiver_type", "unresolved"];
    snapshot.scan(&columns, |call: CallRow| (call.unresolved.is_some() && pattern.matches_call(&call)).then_some(call))
}

/// How alike a name is to one that may be a misspelling of it, with that name. `None` if they are not alike.
pub(super) fn likeness(typed: &str, known: &str) -> Option<(f64, Text)> {
    // Lengths that differ much rule a name out, and a long one is slow to compare.
    let lengths = [typed.chars().count(), known.chars().count()];
    if (lengths[0].min(lengths[1]) as f64) < MIN_LIKENESS * lengths[0].max(lengths[1]) as f64 {
        return None;
    }
    let likeness = strsim::normalized_damerau_levenshtein(typed, known);
    (MIN_LIKENESS..1.0).contains(&likeness).then(|| (likeness, known.into()))
}

fn why_unknown(snapshot: &Snapshot, name: &str) -> Result<Error> {
    let pattern = Pattern::parse(name);
    let calls = unresolved_calls(snapshot, name)?;
    if let Some(reason) = calls.first().and_then(|call| call.unresolved.as_ref()) {
        let cause = format!("`{name}` is called, but none of its {} calls is resolved: {reason}", calls.len());
        let hint = format!("give its jar with `dendra index --classpath`, or list them with `dendra callers {name}`");
        return Ok(Error::not_found(cause).hint(hint));
    }
    let alike = |row: MethodRow| likeness(pattern.name, &row.name).filter(|_| pattern.matches_type(&row.type_name));
    let nearest = snapshot.scan(&["type_name", "name"], alike)?.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(Error::not_found(format!("no method `{name}` is declared or called in the index")).hint(match nearest {
        Some((_, other)) => format!("did you mean `{}`?", name.replace(pattern.name, &other)),
        None => "name it as Type.method, 'Type#method(int, String)' or File.java:LINE".into(),
    }))
}

/// The indexed files that a path may mean: one that ends with it, or that it ends with.
pub fn files_named(snapshot: &Snapshot, path: &str) -> Result<Vec<FilePath>> {
    let path = path.trim_start_matches("./");
    let mut files = snapshot.places(Key::nickname(file_name(path)))?;
    let ends_with =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    files.retain(|file| ends_with(&format!("{}/{}", file.repo, file.path), path) || ends_with(path, &file.path));
    Ok(files
        .into_iter()
        .max_set_by_key(|file| (file.path == path, if ends_with(path, &file.path) { file.path.len() } else { 0 })))
}

fn method_with_id(snapshot: &Snapshot, id: MethodId) -> Result<Option<Method>> {
    let search = |shard: &Shard| {
        let ids = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id"])?;
        if ids.iter().any(|row| row.method_id == id) { method_in(snapshot, Some(shard), id) } else { Ok(None) }
    };
    snapshot.shards().into_par_iter().find_map_any(|shard| search(shard).transpose()).transpose()
}

/// The innermost of the methods that have most of the lines.
fn methods_at(snapshot: &Snapshot, path: &str, lines: &RangeInclusive<i32>) -> Result<Vec<Method>> {
    let overlap = |row: &MethodRow| row.end_line.min(*lines.end()).saturating_sub(row.start_line.max(*lines.start()));
    let mut found = Vec::new();
    for file in files_named(snapshot, path)? {
        let rows = rows_in(snapshot, snapshot.manifest.shard_of(&file))?;
        let around = rows.iter().filter(|row| row.path == file.path && overlap(row) >= 0);
        let best = around.max_set_by_key(|row| (overlap(row), row.start_line - row.end_line));
        found.extend(best.into_iter().map(Method::from));
    }
    Ok(found)
}

fn methods_matching(snapshot: &Snapshot, pattern: &Pattern) -> Result<Vec<Method>> {
    let fits =
        |method: Method| (pattern.matches_member(&method) && pattern.matches_type(&method.type_name)).then_some(method);
    if pattern.type_name.is_empty() {
        return snapshot.scan(COLUMNS, |row: MethodRow| fits(Method::from(&row)));
    }
    let files = snapshot.places(Key::nickname(nickname(&pattern.type_name)))?;
    let mut types = types_in(snapshot, &files, |name| pattern.matches_type(name))?;
    for _ in 0..MAX_SUPERTYPE_DEPTH {
        let mut found = Vec::new();
        for ty in &types {
            let rows = rows_in(snapshot, snapshot.manifest.shard_of(&FilePath::new(&ty.repo, &ty.path)))?;
            let declared = rows.iter().filter(|row| row.path == ty.path && row.type_name == ty.name).map(Method::from);
            found.extend(declared.filter(|method| pattern.matches_member(method)));
        }
        if !found.is_empty() {
            return Ok(found.into_iter().unique().collect());
        }
        // Constructors are not inherited.
        if ["new", CONSTRUCTOR].contains(&pattern.name) {
            break;
        }
        let supertypes = types.iter().flat_map(|ty| &ty.supertypes).unique();
        types = supertypes
            .map(|name| types_in(snapshot, &files_declaring(snapshot, name)?, |other| other == name))
            .flatten_ok()
            .collect::<Result<_>>()?;
    }
    let columns = ["kind", "callee", "target_type", "target_parameters", "target_id"];
    let is_candidate =
        |call: &CallRow| call.target_id.is_none() && (call.callee == pattern.name || call.kind != "call");
    let mut called = snapshot
        .scan(&columns, |call: CallRow| fits(Method::called_by(Some(&call).filter(|call| is_candidate(call))?)?))?;
    called.extend(snapshot.scan(&["name", "target_type", "target_parameters", "target_id"], |row: OverrideRow| {
        let is_candidate = row.target_id.is_none() && row.name == pattern.name;
        is_candidate.then(|| Method::overridden_by(&row)).and_then(fits)
    })?);
    Ok(called.into_iter().unique().sorted_by_key(|method| format!("{method:#}")).collect())
}

pub fn types_in(snapshot: &Snapshot, files: &[FilePath], wanted: impl Fn(&str) -> bool) -> Result<Vec<TypeRow>> {
    let mut types = Vec::new();
    for file in files {
        let rows = snapshot.rows::<TypeRow>(snapshot.manifest.shard_of(file), TYPE_COLUMNS)?;
        types.extend(rows.iter().filter(|row| row.path == file.path && wanted(&row.name)).cloned());
    }
    Ok(types)
}

/// The files that may hold a type, whether it is top-level or nested.
pub fn files_declaring(snapshot: &Snapshot, binary_name: &str) -> Result<Vec<FilePath>> {
    let ends = binary_name.match_indices('$').map(|(at, _)| at).chain([binary_name.len()]);
    ends.map(|end| snapshot.places(Key::of_type(&binary_name[..end]))).flatten_ok().collect()
}

pub fn doc_of(snapshot: &Snapshot, type_name: &str, id: MethodId) -> Result<Option<Text>> {
    for file in files_declaring(snapshot, type_name)? {
        let rows = snapshot.rows::<MethodRow>(snapshot.manifest.shard_of(&file), &["method_id", "doc"])?;
        if let Some(row) = rows.iter().find(|row| row.method_id == id) {
            return Ok(row.doc.clone());
        }
    }
    Ok(None)
}

/// Empty for a method that is only called.
pub fn source_of(snapshot: &Snapshot, method: &Method) -> Result<Text> {
    let shard = method.file().and_then(|file| snapshot.manifest.shard_of(&file));
    let rows = snapshot.rows::<MethodRow>(shard, &["method_id", "source"])?;
    let own = rows.iter().find(|row| Some(row.method_id) == method.method_id);
    Ok(own.map(|row| row.source.clone()).unwrap_or_default())
}

pub fn rows_in(snapshot: &Snapshot, shard: Option<&Shard>) -> Result<std::sync::Arc<Vec<MethodRow>>> {
    snapshot.rows(shard, COLUMNS)
}

pub fn method_in(snapshot: &Snapshot, shard: Option<&Shard>, id: MethodId) -> Result<Option<Method>> {
    Ok(rows_in(snapshot, shard)?.iter().find(|row| row.method_id == id).map(Method::from))
}

/// Ids exceed the integers that JavaScript can hold, so JSON has them as strings.
pub fn id_as_text<S: serde::Serializer>(
    id: &(impl Into<Option<i64>> + Copy),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&(*id).into().map(|id| id.to_string()), serializer)
}
