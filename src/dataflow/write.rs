//! Writing: turns a shard's changed tables into Parquet files, and passes on only its handle.

use std::rc::Rc;
use std::sync::Arc;

use super::handle::Handle;
use super::operators::{Flow, each};
use super::rows::ShardRows;
use super::run::Run;
use crate::runtime::map_on;

pub fn write<'s>(shards: Flow<'s, Rc<ShardRows>>, run: &Arc<Run>) -> Flow<'s, Handle> {
    each(shards, "Write", run, |run, rows| {
        let mut handle = rows.handle.clone();
        let changed = rows.tables.iter().filter(|table| table.is_changed);
        let (parts, tables): (Vec<_>, Vec<_>) = changed.map(|table| (table.part.clone(), &*table.current)).unzip();
        let files = map_on(handle.threads, &tables, |table| table.write(&run.writer))?;
        for (part, file) in parts.into_iter().zip(files) {
            handle.shard.set(part, file);
        }
        Ok(vec![handle])
    })
}

pub fn leave_receipts<'s>(handles: Flow<'s, Handle>, run: &Arc<Run>) -> Flow<'s, Handle> {
    each(handles, "LeaveReceipt", run, |run, handle| {
        run.receipts.leave(&run.writer, run.repo(handle.source), &handle)?;
        Ok(vec![handle])
    })
}
