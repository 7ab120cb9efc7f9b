//! Resolution: resolves a shard's changed and stale files, and makes the rows that depend on other files.

use std::rc::Rc;
use std::sync::Arc;

use super::handle::Handle;
use super::manifest::Declared;
use super::operators::Flow;
use super::parser::{Parser, SharedParser};
use super::rows::{Draft, FileTable, ShardRows};
use super::run::Run;
use super::share::{Jobs, share_out};
use crate::error::{Error, Result};
use crate::facts::{FilePath, Text};
use crate::progress::Progress;
use crate::resolve::{World, resolve_files};
use crate::runtime::both_on;
use crate::tables::FileRow;
use crate::tables::kinds::ResolvedFile;
use crate::tables::read::Declarations;

pub type ResolvedTable = FileTable<fn(&ResolvedFile, &mut Draft)>;

pub fn resolve<'s>(
    jobs: Flow<'s, Jobs<Declared>>,
    tables: &[ResolvedTable],
    parser: &SharedParser,
    run: &Arc<Run>,
) -> Flow<'s, Rc<ShardRows>> {
    let tables = tables.to_vec();
    let parser = parser.clone();
    share_out(jobs, "resolving calls", run, move |run, jobs, handle| {
        let rows = resolve_shard(run, &tables, &mut parser.borrow_mut(), jobs, handle)?;
        run.progress.advance(rows.handle.size(jobs.works_on_all));
        Ok((Rc::new(rows), None))
    })
}

fn resolve_shard(
    run: &Run,
    tables: &[ResolvedTable],
    parser: &mut Parser,
    jobs: &Jobs<Declared>,
    mut handle: Handle,
) -> Result<ShardRows> {
    let is_touched = !handle.changes.is_empty() || !handle.stale.is_empty() || !handle.range.is_whole();
    if !is_touched && !jobs.works_on_all && !run.refresh.visits_all_in_resolution {
        // It is only on its way to the next stage.
        return Ok(ShardRows { handle, tables: Vec::new() });
    }
    let is_redone = |path: &Text| jobs.works_on_all || handle.changes.contains_key(path) || handle.stale.contains(path);
    let declarations = Declarations::new(&run.writer, &jobs.common.manifest);
    let mut pending = Vec::new();
    for row in run.writer.read_columns::<FileRow>(handle.shard.table::<FileRow>(), &["path", "blob"])? {
        if !is_redone(&row.path) {
            continue;
        }
        let file = FilePath::new(run.repo(handle.source), &row.path);
        let Some(unit) = declarations.unit(&file)? else { continue };
        let code = match handle.code.get(&row.path) {
            Some(place) => postcard::from_bytes(&run.spill.get(place.clone())?).map_err(Error::wrap)?,
            None => {
                handle.work.parsed_files += 1;
                parser.parse_again(run, handle.source, &file, &row.blob, |extracted| extracted.code)?
            }
        };
        pending.push((unit, code));
    }
    let world = World { sources: &declarations, project: &run.project, libraries: &run.libraries };
    let (results, drafts) =
        both_on(handle.threads, || resolve_files(world, &pending), || Draft::open_all(tables, &run.writer, &handle));
    declarations.finish()?;
    handle.work.resolved_files += pending.len();

    let mut drafts = drafts?;
    for ((unit, code), resolved) in pending.into_iter().zip(results) {
        let file = ResolvedFile { unit, code, resolved };
        for (table, draft) in tables.iter().zip(&mut drafts) {
            (table.add_rows)(&file, draft);
        }
    }
    let tables = Draft::finish_all(drafts, &handle.range, &is_redone);
    Ok(ShardRows { handle, tables })
}
