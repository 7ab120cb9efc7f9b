//! The types and fields whose name is exactly what a search asks for.

use itertools::Itertools;

use super::search::Found;
use crate::derived::names::{NameIndex, Named};
use crate::error::Result;
use crate::facts::{Text, last_segment};
use crate::resolve::simple_name;
use crate::search::{Condition, Kind, Query, Reason, Snippet, module_fits, path_fits, type_fits, words};
use crate::store::Shard;
use crate::tables::read::{Method, Snapshot};
use crate::tables::{FieldRow, FileRow, TypeRow};

/// Unless the query asks for their kind. Hundreds of classes may be called `Builder`.
const MAX_NAMESAKES: usize = 10;
const TYPE_COLUMNS: &[&str] =
    &["repo", "path", "name", "kind", "modifiers", "start_line", "end_line", "name_line", "doc"];
const FIELD_COLUMNS: &[&str] = &[
    "repo",
    "path",
    "type_name",
    "name",
    "type",
    "constant",
    "modifiers",
    "start_line",
    "end_line",
    "name_line",
    "doc",
];

/// The likeliest first. `enough` is as many as will be looked at.
pub fn declarations(snapshot: &Snapshot, index: &NameIndex, query: &Query, enough: usize) -> Result<Vec<Found>> {
    let dotted = query.text.trim().trim_start_matches('@').replace(['#', '$'], ".");
    if dotted.is_empty() || dotted.contains(char::is_whitespace) {
        return Ok(Vec::new());
    }
    let asks_for_kind = query.conditions.iter().any(|it| matches!(it, (Condition::Kind(_), true)));
    // A plain word such as `retry` asks for what code does, though some field is bound to have that name.
    if !asks_for_kind && dotted.chars().all(char::is_lowercase) {
        return Ok(Vec::new());
    }
    let enough = if asks_for_kind { enough } else { enough.min(MAX_NAMESAKES) };
    let shards = snapshot.shards();
    let mut ranked = Vec::new();
    for (best_rank, position) in index.shards_with(&dotted) {
        if ranked.iter().filter(|(place, _)| *place < (best_rank, position)).count() >= enough {
            break;
        }
        let own = in_shard(snapshot, shards[position], &dotted, query)?;
        ranked.extend(own.into_iter().map(|(rank, found)| ((rank, position), found)));
    }
    Ok(ranked.into_iter().sorted_by_key(|(place, _)| *place).take(enough).map(|(_, found)| found).collect())
}

fn in_shard(snapshot: &Snapshot, shard: &Shard, dotted: &str, query: &Query) -> Result<Vec<(u8, Found)>> {
    let files = snapshot.rows::<FileRow>(Some(shard), &["path", "module", "is_test"])?;
    let name = last_segment(dotted);
    let is_meant = |named: &Named, repo: &str, path: &str| {
        let has_name = named.dotted().strip_suffix(dotted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let file = files.iter().find(|file| has_name && file.path == path);
        file.is_some_and(|file| query.admits(|condition| holds(condition, named, repo, file)))
    };
    let mut found = Vec::new();
    for row in snapshot.rows::<TypeRow>(Some(shard), TYPE_COLUMNS)?.iter().filter(|row| row.name.ends_with(name)) {
        let named = Named::of_type(row, &files);
        if is_meant(&named, &row.repo, &row.path) {
            found.push((named.rank(), of_type(row)));
        }
    }
    for row in snapshot.rows::<FieldRow>(Some(shard), FIELD_COLUMNS)?.iter().filter(|row| row.name.ends_with(name)) {
        let named = Named::of_field(row, &files);
        if is_meant(&named, &row.repo, &row.path) {
            found.push((named.rank(), of_field(row)));
        }
    }
    Ok(found)
}

/// What only a method can have, such as a call or a tag, does not hold.
fn holds(condition: &Condition, named: &Named, repo: &str, file: &FileRow) -> bool {
    match condition {
        Condition::Repo(name) => name == repo,
        Condition::Path(pattern) => path_fits(pattern, &file.path),
        Condition::Module(name) => module_fits(name, &file.module),
        Condition::Type(pattern) => type_fits(pattern)(named.type_name),
        Condition::Test(is_test) => *is_test == named.is_test,
        Condition::Kind(kind) => *kind == if named.field.is_some() { Kind::Field } else { Kind::Type },
        _ => false,
    }
}

fn of_type(row: &TypeRow) -> Found {
    let name = Text::new(simple_name(&row.name));
    let header = row.modifiers.iter().chain([&row.kind, &name]).join(" ");
    let method = Method {
        repo: Some(row.repo.clone()),
        path: Some(row.path.clone()),
        start_line: Some(row.start_line),
        signature: Text::default(),
        ..Method::outside(row.name.clone(), name, &[], row.kind.clone())
    };
    describe(method, row.end_line, row.name_line, header, row.doc.as_deref())
}

fn of_field(row: &FieldRow) -> Found {
    let modifiers = row.modifiers.iter().map(Text::as_str);
    let mut header = modifiers.chain(row.r#type.as_deref().map(simple_name)).chain([row.name.as_str()]).join(" ");
    if let Some(value) = &row.constant {
        let quote = if row.r#type.as_deref() == Some("java.lang.String") { "\"" } else { "" };
        header += &format!(" = {quote}{:.100}{quote}", value.replace('\n', "\\n"));
    }
    let method = Method {
        repo: Some(row.repo.clone()),
        path: Some(row.path.clone()),
        start_line: Some(row.start_line),
        signature: row.name.clone(),
        ..Method::outside(row.type_name.clone(), row.name.clone(), &[], "field".into())
    };
    describe(method, row.end_line, row.name_line, header, row.doc.as_deref())
}

fn describe(method: Method, end_line: i32, line: i32, header: String, doc: Option<&str>) -> Found {
    let marked = vec![Text::from_str_to_lowercase(&method.name)];
    Found {
        why: vec![Reason { place: "name", words: vec![method.name.clone()] }],
        summary: doc.and_then(words::short_summary),
        snippet: Snippet { line, text: header, marked },
        score: 0.0,
        end_line,
        method,
    }
}
