//! `diff`, `history` and `impact`.

use itertools::Itertools;
use serde_json::json;

use super::Shared;
use super::args::{BuildTool, RangeArgs};
use super::output::{self, Bar, count, note, say, short_commit};
use crate::error::Result;
use crate::facts::last_segment;
use crate::query::{Change, TestClass, Version};

const LISTED_CALLERS: usize = 20;

pub fn diff(shared: &Shared, range: &RangeArgs) -> Result<()> {
    let diff = shared.snapshot()?.diff(range.repo.as_deref(), &range.old, &range.new)?;
    diff.problems.iter().for_each(|problem| note!("warning: {problem}"));
    for change in &diff.changes {
        if shared.json { output::json(change) } else { say!("{}", describe(change)) }
    }
    if diff.changes.is_empty() && !shared.json {
        note!("No method differs.");
    }
    Ok(())
}

fn describe(change: &Change) -> String {
    let name = |it: &Version| format!("{}#{}", last_segment(&it.type_name), it.signature);
    let latest = change.latest();
    let origin = change.old.as_ref().filter(|old| old.method_id != latest.method_id).map(|old| {
        let place = if old.path == latest.path { String::new() } else { format!(" in {}", old.path) };
        format!("  (was {}{place}{})", name(old), if change.edited { ", and edited" } else { "" })
    });
    format!(
        "{:8} {}  {}:{}{}",
        change.change.name(),
        name(latest),
        latest.path,
        latest.start_line,
        origin.unwrap_or_default()
    )
}

pub fn history(shared: &Shared, method: &str, limit: usize) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let revisions = snapshot.history(&snapshot.method(method)?, limit)?;
    if revisions.len() < limit && revisions.last().is_none_or(|oldest| oldest.change.old.is_some()) {
        note!("note: the commit that added it is not here: the clone is shallow, or the method is not committed");
    }
    for revision in revisions {
        if shared.json {
            output::json(&revision);
        } else {
            let date = revision.committed_at.split('T').next().unwrap_or_default();
            say!(
                "{}  {date}  {}: {}\n    {}",
                short_commit(&revision.commit_id),
                revision.author,
                revision.subject,
                describe(&revision.change)
            );
        }
    }
    Ok(())
}

pub fn fill(shared: &Shared, commits: usize) -> Result<()> {
    let (writer, snapshot) = (shared.writer()?, shared.snapshot()?);
    let rows = snapshot.history_rows(commits, &Bar::new())?;
    let row_count = rows.len();
    let with_commits = snapshot.manifest.sources.iter().filter(|source| source.version.commit.is_some());
    let filled: Vec<&str> = with_commits.map(|source| source.name.as_str()).collect();
    let retention = snapshot.pipeline()?.retention;
    let number = writer.publish_history(&shared.head(), &snapshot.manifest, &filled, rows, retention)?;
    if shared.json {
        output::json(&json!({ "snapshot": number, "rows": row_count }));
    } else {
        say!("Snapshot {number}: filled method_history with {}.", count(row_count, "row"));
    }
    Ok(())
}

pub fn impact(shared: &Shared, range: &RangeArgs, format: Option<BuildTool>) -> Result<()> {
    let impact = shared.snapshot()?.impact(range.repo.as_deref(), &range.old, &range.new)?;
    if shared.json {
        output::json(&impact);
        return Ok(());
    }
    if let Some(tool) = format {
        let arguments = test_arguments(tool, &impact.tests);
        if impact.tests.is_empty() { note!("No test is reached.") } else { say!("{arguments}") }
    } else {
        say!("{} changed:", count(impact.changes.len(), "method"));
        impact.changes.iter().for_each(|change| say!("  {}", describe(change)));
        let cut = if impact.callers.len() > LISTED_CALLERS { "; the nearest follow, and --json has all" } else { "" };
        say!("{} reached{cut}:", count(impact.callers.len(), "caller"));
        impact.callers.iter().take(LISTED_CALLERS).for_each(|it| say!("  {it}  {}", it.location().unwrap_or_default()));
        say!("{} reached:", count(impact.tests.len(), "test class"));
        impact.tests.iter().for_each(|test| say!("  {}", test.name));
    }
    impact.caveats.iter().for_each(|caveat| note!("note: {caveat}"));
    Ok(())
}

/// Words for `$(...)` to split. Only Java names and folders of plain characters become words.
fn test_arguments(tool: BuildTool, tests: &[TestClass]) -> String {
    match tool {
        BuildTool::Maven => format!(
            "-Dtest={} -Dsurefire.failIfNoSpecifiedTests=false",
            tests.iter().map(|test| &test.name).unique().join(",")
        ),
        // Gradle fails a task whose filter matches nothing, so each module gets its own.
        BuildTool::Gradle => (tests.iter().chunk_by(|test| &test.module).into_iter())
            .map(|(module, tests)| {
                let project =
                    module.split('/').filter(|folder| !folder.is_empty()).map(|folder| format!(":{folder}")).join("");
                let project = project.replace(|c: char| !c.is_alphanumeric() && !":._-".contains(c), "_");
                format!("{project}:test{}", tests.map(|test| format!(" --tests {}", test.name)).join(""))
            })
            .join(" "),
    }
}
