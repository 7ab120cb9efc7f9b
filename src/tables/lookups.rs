//! The internal `lookups` table, which finds the files that a changed declaration concerns.

use super::file_lookups::FileLookupsRow;
use super::kinds::{Aggregate, Facts, Rows};
use crate::error::Result;
use crate::facts::Key;
use crate::store::{Table, TableInfo};
use crate::{keyed, table};

table! {
    /// The files that looked up each key.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct LookupRow in "lookups" {
        key: Key as Delta,
        file: Key,
        count: i64 as Delta,
    }
}

keyed!(LookupRow by (file) in groups of 16384);

impl Aggregate for LookupRow {
    const READS: &[&TableInfo] = &[FileLookupsRow::INFO];
    /// A key, and the file that looked it up.
    type Fact = (Key, Key);
    type Count = i64;
    type Counter = Vec<(Self::Fact, i64)>;

    fn count(rows: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()> {
        for row in rows.of::<FileLookupsRow>() {
            let file = Key::file(rows.repo, &row.path);
            counter.extend(row.keys.iter().map(|&key| ((key, file), sign)));
        }
        Ok(())
    }

    /// Each fact comes from one file, so an exchange would find nothing to add up.
    fn sum(counts: Facts<'_, Self::Fact, i64>) -> Facts<'_, Self::Fact, i64> {
        counts
    }

    fn rows((key, file): Self::Fact, count: i64, rows: &mut Vec<Self>) {
        rows.push(Self { key, file, count });
    }
}
