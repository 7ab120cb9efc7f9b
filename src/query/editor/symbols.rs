//! The declarations of the whole index whose names start with what was typed.

use itertools::Itertools;
use rayon::prelude::*;

use crate::complete::matches_prefix;
use crate::error::Result;
use crate::facts::{fingerprint, is_local_class};
use crate::resolve::simple_name;
use crate::store::{Shard, Table};
use crate::tables::read::symbols::{FIELD_COLUMNS, TYPE_COLUMNS};
use crate::tables::read::{Snapshot, Symbol, methods};
use crate::tables::{FieldRow, MethodRow, TypeRow};

/// Fewer letters match too many members to be of use.
const MIN_MEMBER_LETTERS: usize = 3;

/// `typed` is the start of a name or of its humps, perhaps after its type or package and a dot. The closest come first.
pub fn named_like(snapshot: &Snapshot, typed: &str, limit: usize) -> Result<Vec<Symbol>> {
    let (around, name) = typed.trim().rsplit_once(['.', '#']).unwrap_or(("", typed.trim()));
    let order = |symbol: &Symbol| {
        let own = symbol.name();
        (own != name, !matches!(symbol, Symbol::Type(_)), !own.starts_with(name), own.len(), symbol.place())
    };
    let wants_members = name.len() >= MIN_MEMBER_LETTERS || !around.is_empty();
    let in_shard = |shard| {
        let mut found = in_shard(snapshot, shard, name, wants_members)?;
        found.retain(|symbol| around.is_empty() || symbol.type_name().replace('$', ".").contains(around));
        Ok(found.into_iter().k_smallest_by_key(limit, order).collect_vec())
    };
    let parts: Vec<_> = snapshot.shards().into_par_iter().map(in_shard).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().k_smallest_by_key(limit, order).collect())
}

fn in_shard(snapshot: &Snapshot, shard: &Shard, typed: &str, wants_members: bool) -> Result<Vec<Symbol>> {
    let is_wanted = |name: &str| matches_prefix(name, typed);
    let mut found = Vec::new();
    if has_name(snapshot, shard, |row: &TypeRow| simple_name(&row.name), is_wanted)? {
        let rows = snapshot.rows::<TypeRow>(Some(shard), TYPE_COLUMNS)?;
        let wanted = rows.iter().filter(|row| is_wanted(simple_name(&row.name)) && !is_local_class(&row.name));
        found.extend(wanted.map(|row| Symbol::Type(row.into())));
    }
    if wants_members && has_name(snapshot, shard, |row: &FieldRow| &row.name, is_wanted)? {
        let rows = snapshot.rows::<FieldRow>(Some(shard), FIELD_COLUMNS)?;
        found.extend(rows.iter().filter(|row| is_wanted(&row.name)).map(|row| Symbol::Field(row.into())));
    }
    if wants_members && has_name(snapshot, shard, |row: &MethodRow| &row.name, is_wanted)? {
        let rows = methods::rows_in(snapshot, Some(shard))?;
        let wanted = rows.iter().filter(|row| row.kind == "method" && is_wanted(&row.name));
        found.extend(wanted.map(|row| Symbol::Method(row.into())));
    }
    Ok(found)
}

/// The names alone are small enough to stay in the cache, and tell which rows are worth reading.
fn has_name<T: Table>(
    snapshot: &Snapshot,
    shard: &Shard,
    name_of: impl Fn(&T) -> &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<bool> {
    let Some(object) = shard.table::<T>() else { return Ok(false) };
    let names = snapshot.store.cached(object, fingerprint("distinct names") as usize, || {
        let rows = snapshot.store.read_columns::<T>(Some(object), &["name"])?;
        let names = rows.iter().map(name_of).unique().join(" ");
        Ok((names.len(), names))
    })?;
    Ok(names.split(' ').any(is_wanted))
}
