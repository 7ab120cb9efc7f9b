//! `verify`, `views`, `gc` and `history --fill`.

use serde_json::json;

use super::output::{self, Bar, say};
use super::shared::Shared;
use crate::api::words::{bytes, count};
use crate::error::{Error, Result};
use crate::index::{self, Resources};
use crate::pipeline::Retention;
use crate::query::Snapshot;
use crate::query::history::revisions;
use crate::store::{Head, Writer};
use crate::tables::{self, HistoryRow};

pub fn verify(shared: &Shared) -> Result<()> {
    let verdict = index::verify(shared.dir, &shared.head(), Resources::default(), &Bar::new())?;
    if shared.json {
        output::json(&verdict);
    } else if verdict.holds() {
        say!("Snapshot {} is undamaged, and its {} equal a rebuild's.", verdict.snapshot, count(verdict.rows, "row"));
    }
    if verdict.holds() {
        return Ok(());
    }
    let mut faults = verdict.damaged;
    faults.extend(verdict.different.iter().map(|table| format!("the table {table} differs from a rebuild")));
    Err(Error::new(faults.join("\n       ")).hint("run `dendra index --rebuild` to restore the index from its sources"))
}

pub fn views(shared: &Shared, schema: Option<&str>) -> Result<()> {
    let Snapshot { store, manifest, .. } = shared.snapshot()?;
    let sql = store.views(&manifest, &tables::catalog().stored_in(&manifest).views(), schema)?;
    if shared.json {
        output::json(&json!({ "snapshot": manifest.snapshot, "sql": sql }));
    } else {
        output::verbatim(sql.trim_end());
    }
    Ok(())
}

pub fn collect_garbage(shared: &Shared, all: bool, drop_head: Option<&str>, drop_history: Option<&str>) -> Result<()> {
    let writer = shared.writer()?;
    let head = shared.head.clone().or(writer.heads()?.into_iter().next()).unwrap_or_default();
    let retention = if all {
        Retention { minutes: 0, mebibytes: 0 }
    } else {
        Snapshot::open(shared.dir, &head)?.pipeline()?.retention
    };
    if let Some(source) = drop_history {
        publish_history(&writer, &head, &[source], Vec::new(), retention)?;
    }
    if let Some(name) = drop_head {
        writer.drop_head(&Head::named(name)?)?;
    }
    writer.remove_unused_mirrors()?;
    if all {
        // It is absent unless something has needed it, and whatever does makes it again.
        let _ = std::fs::remove_dir_all(crate::derived::folder(&writer));
    }
    let swept = writer.sweep(retention, None)?;
    if shared.json {
        output::json(&swept);
    } else {
        let removed = format!("{} ({})", count(swept.removed_files, "file"), bytes(swept.removed_bytes));
        say!("Removed {removed}. Earlier snapshots still take {}.", bytes(swept.retained_bytes));
    }
    Ok(())
}

pub fn fill_history(shared: &Shared, commits: usize) -> Result<()> {
    let writer = shared.writer()?;
    let snapshot = shared.snapshot()?;
    let rows = revisions::rows(&snapshot, commits, &Bar::new())?;
    let row_count = rows.len();
    let with_commits = snapshot.manifest.sources.iter().filter(|source| source.version.commit.is_some());
    let filled: Vec<&str> = with_commits.map(|source| source.name.as_str()).collect();
    let number = publish_history(&writer, &snapshot.head, &filled, rows, snapshot.pipeline()?.retention)?;
    if shared.json {
        output::json(&json!({ "snapshot": number, "rows": row_count }));
    } else {
        say!("Snapshot {number}: filled method_history with {}.", count(row_count, "row"));
    }
    Ok(())
}

/// Publishes the snapshot again, with these rows in place of those of the sources. Returns its new number.
fn publish_history(
    writer: &Writer,
    head: &Head,
    sources: &[&str],
    rows: Vec<HistoryRow>,
    retention: Retention,
) -> Result<u64> {
    let current = writer.existing_manifest(head)?;
    let mut next = current.clone();
    HistoryRow::replace(writer, &mut next, sources, rows)?;
    writer.publish(head, &mut next, Some(&current), &tables::catalog().stored_in(&current).views(), retention)?;
    Ok(next.snapshot)
}
