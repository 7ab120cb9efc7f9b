//! Calls, names and overrides in one form, each with what it resolves to.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::resolve::{MISSING_TYPE, simple_name};
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{CallRow, MethodRow, OverrideRow, TypeRow, UseRow};

/// The reasons which say that the code does not compile, and not that something is out of sight.
const FAULTS: [&str; 7] =
    ["no method", "no accessible", "no applicable", "no field", "unknown name", "ambiguous overload", "ambiguous type"];
const OVERRIDES_NOTHING: &str = "it overrides nothing";

/// Something that names a declaration.
pub struct Site {
    pub path: Text,
    pub method_id: Option<MethodId>,
    pub kind: SiteKind,
    pub name: Text,
    pub line: i32,
    /// The type that it resolves to, or that declares what it does. Or else why it does not resolve.
    pub target: Result<Text, Text>,
    pub is_target_indexed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Call,
    Use,
    Override,
}

/// The sites of a shard that may be faults.
pub fn failures(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<Site>> {
    let is_fault = |reason: &Text| FAULTS.iter().any(|fault| reason.starts_with(fault));
    let mut sites = calls(snapshot, shard, |row| row.unresolved.as_ref().is_some_and(is_fault))?;
    // What follows from a missing type is reported where its name is written.
    let names_missing_type = |row: &UseRow, reason: &Text| {
        reason.strip_prefix(MISSING_TYPE).is_some_and(|missing| simple_name(missing) == row.name)
    };
    sites.extend(uses(snapshot, shard, |row| {
        row.unresolved.as_ref().is_some_and(|reason| is_fault(reason) || names_missing_type(row, reason))
    })?);
    sites.extend(overrides(snapshot, shard)?.into_iter().filter(|site| site.target.is_err()));
    Ok(sites)
}

pub fn all_sites(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<Site>> {
    let mut sites = calls(snapshot, shard, |_| true)?;
    sites.extend(uses(snapshot, shard, |_| true)?);
    sites.extend(overrides(snapshot, shard)?);
    Ok(sites)
}

fn calls(snapshot: &Snapshot, shard: &Shard, is_wanted: impl Fn(&CallRow) -> bool) -> Result<Vec<Site>> {
    let columns = &["path", "method_id", "callee", "line", "target_type", "unresolved", "target_file"];
    let rows = snapshot.store.read_columns::<CallRow>(shard.table::<CallRow>(), columns)?;
    let site = |row: CallRow| Site {
        path: row.path,
        method_id: row.method_id,
        kind: SiteKind::Call,
        name: row.callee,
        line: row.line,
        target: row.unresolved.map_or(Ok(row.target_type.unwrap_or_default()), Err),
        is_target_indexed: row.target_file.is_some(),
    };
    Ok(rows.into_iter().filter(is_wanted).map(site).collect())
}

fn uses(snapshot: &Snapshot, shard: &Shard, is_wanted: impl Fn(&UseRow) -> bool) -> Result<Vec<Site>> {
    let columns = &["path", "method_id", "name", "line", "target_type", "unresolved", "target_file"];
    let rows = snapshot.store.read_columns::<UseRow>(shard.table::<UseRow>(), columns)?;
    let site = |row: UseRow| Site {
        path: row.path,
        method_id: row.method_id,
        kind: SiteKind::Use,
        name: row.name,
        line: row.line,
        target: row.unresolved.map_or(Ok(row.target_type.unwrap_or_default()), Err),
        is_target_indexed: row.target_file.is_some(),
    };
    Ok(rows.into_iter().filter(is_wanted).map(site).collect())
}

/// One for each method with `@Override`, unless a missing supertype may have what it overrides.
fn overrides(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<Site>> {
    let store = &snapshot.store;
    let rows =
        store.read_columns::<OverrideRow>(shard.table::<OverrideRow>(), &["method_id", "target_type", "target_id"])?;
    let targets: FxHashMap<MethodId, OverrideRow> = rows.into_iter().map(|row| (row.method_id, row)).collect();
    let types = store.read_columns::<TypeRow>(shard.table::<TypeRow>(), &["name", "kind", "lacks_supertype"])?;
    // A record's accessor has `@Override` without overriding.
    let unsure = types.into_iter().filter(|row| row.lacks_supertype || row.kind == "record");
    let unsure: FxHashSet<Text> = unsure.map(|row| row.name).collect();

    let columns = &["path", "method_id", "type_name", "name", "name_line", "annotations"];
    let mut sites = Vec::new();
    for row in store.read_columns::<MethodRow>(shard.table::<MethodRow>(), columns)? {
        let above = targets.get(&row.method_id);
        if row.annotations.iter().any(|it| it == "Override") && (above.is_some() || !unsure.contains(&row.type_name)) {
            sites.push(Site {
                path: row.path,
                method_id: Some(row.method_id),
                kind: SiteKind::Override,
                name: row.name,
                line: row.name_line,
                target: above.map(|it| it.target_type.clone()).ok_or(OVERRIDES_NOTHING.into()),
                is_target_indexed: above.is_some_and(|it| it.target_id.is_some()),
            });
        }
    }
    Ok(sites)
}
