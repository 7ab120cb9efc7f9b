//! Finds the unchanged files that must be resolved again, since something that they looked up has changed.

use std::rc::Rc;
use std::sync::Arc;

use timely::dataflow::operators::{Concat, ToStream};

use super::operators::{Flow, each};
use super::rows::ShardRows;
use super::run::Run;
use crate::facts::Key;
use crate::resolve::exports;
use crate::tables::kinds::Facts;
use crate::tables::{LookupRow, OutlineRow};

/// A key, with a hash of what a lookup of it finds.
type Declaration = (Key, u64);

/// Retracts what the changed files and modules declared, and inserts what they declare now.
pub fn declarations<'s>(
    shards: Flow<'s, Rc<ShardRows>>,
    modules: Vec<(Declaration, isize)>,
    run: &Arc<Run>,
) -> Facts<'s, Declaration> {
    let of_modules = modules.into_iter().map(|(declaration, sign)| (declaration, 0, sign)).to_stream(shards.scope());
    let of_files = each(shards, "Declarations", run, |run, shard| {
        let mut changes = Vec::new();
        // In an empty index there is no lookup for a declaration to meet.
        if run.manifest.runs::<LookupRow>().is_empty() {
            return Ok(changes);
        }
        let outlines = shard.table::<OutlineRow>();
        for (rows, sign) in [(&outlines.removed, -1), (&outlines.added, 1)] {
            for row in rows.of::<OutlineRow>() {
                changes.extend(exports(&row.unit()?).into_iter().map(|declaration| (declaration, 0, sign)));
            }
        }
        Ok(changes)
    });
    Facts::new(of_files.concat(of_modules))
}

/// A key changed if some hash of it did not cancel out.
pub fn changed_keys(declarations: Facts<'_, Declaration>) -> Facts<'_, Key> {
    declarations.threshold(|_, _| 1isize).map(|(key, _)| key).distinct()
}

/// A file is stale if it looked up a key that changed. The stored `lookups` are sorted by key, so they serve as the
/// other side of this join without being loaded.
pub fn stale_files<'s>(changed: Facts<'s, Key>, run: &Arc<Run>) -> Facts<'s, Key> {
    let files = each(changed.inner, "JoinLookups", run, |run, (key, time, sign)| {
        let lookups = run.writer.lookup::<LookupRow>(run.manifest.runs::<LookupRow>(), key)?;
        Ok(lookups.iter().map(|lookup| (lookup.file, time, sign)).collect())
    });
    Facts::new(files).distinct()
}
