//! The methods above and below one method.

use itertools::Itertools;

use crate::error::Result;
use crate::facts::{Key, MethodId};
use crate::store::Where;
use crate::tables::OverrideRow;
use crate::tables::read::{Method, Snapshot, methods, users};

const COLUMNS: &[&str] =
    &["method_id", "name", "target_type", "target_parameters", "target_id", "method_file", "target_file"];

/// What it overrides or implements, in its own class or in one that inherits it.
pub fn above(snapshot: &Snapshot, method: &Method) -> Result<Vec<Method>> {
    let Some(id) = method.method_id.filter(|_| method.kind == "method") else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for users in users::of_member(snapshot, method.lookup_key(), method.file().as_ref())? {
        for row in snapshot.rows_where::<OverrideRow>(Some(users.shard), COLUMNS, Where::IdIs("method_id", id))? {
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
            Some(id) => snapshot.rows_where::<OverrideRow>(shard, COLUMNS, Where::IdIs("target_id", id))?,
            None => {
                let named = snapshot.rows_where(shard, COLUMNS, Where::TextIs("name", &method.name))?;
                named.into_iter().filter(|row| Method::overridden_by(row) == *method).collect()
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
        let rows = snapshot.rows_where::<OverrideRow>(Some(users.shard), COLUMNS, Where::IdIs("target_id", id))?;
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
