//! The methods above and below one method.

use itertools::Itertools;

use crate::error::Result;
use crate::facts::{Key, MethodId};
use crate::tables::OverrideRow;
use crate::tables::read::{ById, Method, Snapshot, methods, users};

const COLUMNS: &[&str] =
    &["method_id", "name", "target_type", "target_parameters", "target_id", "method_file", "target_file"];
const BY_METHOD: ById<OverrideRow> = ById { column: "method_id", of: |row| Some(row.method_id) };
const BY_TARGET: ById<OverrideRow> = ById { column: "target_id", of: |row| row.target_id };

/// What it overrides or implements, in its own class or in one that inherits it.
pub fn above(snapshot: &Snapshot, method: &Method) -> Result<Vec<Method>> {
    let Some(id) = method.method_id.filter(|_| method.kind == "method") else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for users in users::of_member(snapshot, method.lookup_key(), method.file().as_ref())? {
        for row in snapshot.rows_with(Some(users.shard), COLUMNS, &BY_METHOD, id)? {
            found.push(indexed(snapshot, Method::overridden_by(&row), row.target_id, row.target_file)?);
        }
    }
    Ok(found.into_iter().unique().collect())
}

/// The methods of the index that override or implement it.
pub fn below(snapshot: &Snapshot, method: &Method) -> Result<Vec<Method>> {
    let mut found = Vec::new();
    for users in users::of_member(snapshot, method.lookup_key(), method.file().as_ref())? {
        let shard = Some(users.shard);
        let rows = match method.method_id {
            Some(id) => snapshot.rows_with(shard, COLUMNS, &BY_TARGET, id)?,
            None => {
                let is_of_it = |row: &&OverrideRow| row.name == method.name && Method::overridden_by(row) == *method;
                snapshot.rows::<OverrideRow>(shard, COLUMNS)?.iter().filter(is_of_it).cloned().collect()
            }
        };
        for row in rows {
            found.extend(match methods::method_in(snapshot, shard, row.method_id)? {
                Some(own) => Some(own),
                None => in_file(snapshot, row.method_file, row.method_id)?,
            });
        }
    }
    Ok(found.into_iter().unique().collect())
}

/// The same, without describing them.
pub fn ids_below(snapshot: &Snapshot, method: &Method) -> Result<Vec<MethodId>> {
    let Some(id) = method.method_id else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for users in users::of_member(snapshot, method.lookup_key(), method.file().as_ref())? {
        let rows = snapshot.rows_with(Some(users.shard), COLUMNS, &BY_TARGET, id)?;
        found.extend(rows.iter().map(|row| row.method_id));
    }
    Ok(found)
}

/// The method's own row, if it has one.
pub fn indexed(snapshot: &Snapshot, described: Method, id: Option<MethodId>, file: Option<Key>) -> Result<Method> {
    let Some(id) = id else { return Ok(described) };
    if let Some(method) = in_file(snapshot, file, id)? {
        return Ok(method);
    }
    // The rows of an earlier release do not name the file.
    let files = methods::files_declaring(snapshot, &described.type_name)?;
    let found =
        files.iter().find_map(|file| methods::method_in(snapshot, snapshot.manifest.shard_of(file), id).transpose());
    found.unwrap_or(Ok(described))
}

pub fn in_file(snapshot: &Snapshot, file: Option<Key>, id: MethodId) -> Result<Option<Method>> {
    let files = file.map(|key| snapshot.places(key)).transpose()?.unwrap_or_default();
    files
        .iter()
        .find_map(|file| methods::method_in(snapshot, snapshot.manifest.shard_of(file), id).transpose())
        .transpose()
}
