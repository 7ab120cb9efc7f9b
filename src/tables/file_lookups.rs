//! The internal `file_lookups` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{Key, Text};
use crate::table;

table! {
    /// What each file looked up when it was last resolved, so that those lookups can be retracted.
    pub struct FileLookupsRow in "file_lookups" {
        path: Text as Plain,
        keys: Vec<Key>,
    }
}

impl PerFile for FileLookupsRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for FileLookupsRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        rows.push(Self { path: file.unit.file.path.clone(), keys: file.resolved.lookups.clone() });
    }
}
