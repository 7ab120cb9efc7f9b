//! The last stage of a shard: the tables that are made from its other tables, once those are written.

use std::sync::Arc;

use super::handle::Handle;
use super::operators::{Flow, each};
use super::run::Run;
use crate::error::Result;
use crate::store::{Object, Shard, Store, Table};
use crate::tables::kinds::{FromTables, OtherTables};

#[derive(Clone)]
pub struct DerivedTable {
    name: &'static str,
    write: fn(&Run, &Shard) -> Result<Option<Object>>,
}

impl DerivedTable {
    pub fn new<T: FromTables>() -> Self {
        let write = |run: &Run, shard: &Shard| {
            let rows = T::rows(&StoredShard { store: &run.writer, shard }, &run.manifest)?;
            run.writer.write(&rows)
        };
        Self { name: T::INFO.name, write }
    }
}

pub fn derive<'s>(handles: Flow<'s, Handle>, tables: &[DerivedTable], run: &Arc<Run>) -> Flow<'s, Handle> {
    let tables = tables.to_vec();
    each(handles, "Derive", run, move |run, mut handle| {
        for table in tables.iter().filter(|table| run.manifest.computed.contains_key(table.name)) {
            let file = (table.write)(run, &handle.shard)?;
            handle.shard.set(table.name.into(), file);
        }
        Ok(vec![handle])
    })
}

struct StoredShard<'s> {
    store: &'s Store,
    shard: &'s Shard,
}

impl OtherTables for StoredShard<'_> {
    fn read<T: Table>(&self, part: &str, columns: &[&str]) -> Result<Vec<T>> {
        self.store.read_columns(self.shard.tables.get(part), columns)
    }
}
