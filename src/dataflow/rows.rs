//! A shard's rows on the worker that made them, between a stage and the operators that write and count them.

use std::any::Any;
use std::rc::Rc;

use super::handle::{Handle, PathRange};
use crate::error::Result;
use crate::facts::Text;
use crate::runtime::map_on;
use crate::store::{Object, Shard, Store, Table, Writer};
use crate::tables::kinds::PerFile;

pub struct ShardRows {
    pub handle: Handle,
    /// Those that the stage worked on.
    pub tables: Vec<TableRows>,
}

/// One table of a shard, or one part of it.
pub struct TableRows {
    pub part: Text,
    /// All that the shard now has: what was kept, and what was added.
    pub current: Rc<dyn AnyRows>,
    pub removed: Rc<dyn AnyRows>,
    pub added: Rc<dyn AnyRows>,
    /// If not, the stored file stays.
    pub is_changed: bool,
}

impl TableRows {
    /// Whether nothing was stored, in which case the added rows are the current ones and not a copy.
    pub fn is_all_new(&self) -> bool {
        Rc::ptr_eq(&self.added, &self.current)
    }
}

/// The rows of some table.
pub trait AnyRows: Any + Sync {
    fn write(&self, writer: &Writer) -> Result<Option<Object>>;
}

impl<T: Table> AnyRows for Vec<T> {
    fn write(&self, writer: &Writer) -> Result<Option<Object>> {
        writer.write(self)
    }
}

impl dyn AnyRows {
    pub fn of<T: Table>(&self) -> &[T] {
        (self as &dyn Any).downcast_ref::<Vec<T>>().expect("each name has one type")
    }
}

impl ShardRows {
    pub fn table<T: Table>(&self) -> &TableRows {
        self.tables.iter().find(|table| table.part == T::INFO.name).expect("this stage makes that table")
    }
}

/// A table with rows for each file. `AddRows` is the type of the function that makes them.
#[derive(Clone)]
pub struct FileTable<AddRows> {
    pub open: fn(&Store, &Shard) -> Result<Draft>,
    pub add_rows: AddRows,
}

/// Says whether a file's stored rows are replaced.
pub type IsRedone<'f> = &'f dyn Fn(&Text) -> bool;

/// Such a table of one shard, while some of its files get new rows.
pub struct Draft {
    stored: Box<dyn Any + Send>,
    new: Box<dyn Any + Send>,
    finish: fn(Self, &PathRange, IsRedone) -> TableRows,
}

impl Draft {
    pub fn open<T: PerFile>(store: &Store, shard: &Shard) -> Result<Self> {
        let stored = store.read::<T>(shard.table::<T>())?;
        Ok(Self { stored: Box::new(stored), new: Box::new(Vec::<T>::new()), finish: splice::<T> })
    }

    pub fn open_all<F: Sync>(tables: &[FileTable<F>], store: &Store, handle: &Handle) -> Result<Vec<Self>> {
        map_on(handle.threads, tables, |table| (table.open)(store, &handle.shard))
    }

    pub fn stored<T: Table>(drafts: &[Self]) -> &[T] {
        drafts.iter().find_map(|draft| draft.stored.downcast_ref::<Vec<T>>()).expect("this stage makes that table")
    }

    /// Files must be added in the order of their paths.
    pub fn new_rows<T: Table>(&mut self) -> &mut Vec<T> {
        self.new.downcast_mut().expect("each table has its own draft")
    }

    pub fn finish_all(drafts: Vec<Self>, range: &PathRange, is_redone: IsRedone) -> Vec<TableRows> {
        drafts.into_iter().map(|draft| (draft.finish)(draft, range, is_redone)).collect()
    }
}

/// Merges the new rows with the stored ones that are kept.
fn splice<T: PerFile>(draft: Draft, range: &PathRange, is_redone: IsRedone) -> TableRows {
    let mut current = *draft.stored.downcast::<Vec<T>>().expect("each table has its own draft");
    let mut added = *draft.new.downcast::<Vec<T>>().expect("each table has its own draft");
    let part = Text::const_new(T::INFO.name);
    if current.is_empty() {
        let added = Rc::new(added);
        return TableRows { part, current: added.clone(), removed: Rc::new(current), added, is_changed: true };
    }

    let stored_count = current.len();
    current.retain(|row| range.contains(row.path()));
    let is_cut = current.len() < stored_count;
    let mut removed: Vec<T> = current.extract_if(.., |row| is_redone(row.path())).collect();
    let is_edited = removed != added;
    current.extend_from_slice(&added);
    current.sort_by(|a, b| a.path().cmp(b.path()));
    if !is_edited {
        removed.clear();
        added.clear();
    }
    TableRows {
        part,
        current: Rc::new(current),
        removed: Rc::new(removed),
        added: Rc::new(added),
        is_changed: is_cut || is_edited,
    }
}
