//! The internal `places` table, which leads from a key to files.

use itertools::Itertools;

use super::files::FileRow;
use super::kinds::{Aggregate, Facts, Rows};
use super::outlines::OutlineRow;
use crate::error::Result;
use crate::facts::outline::Nesting;
use crate::facts::{FilePath, Key, Text};
use crate::store::{Table, TableInfo};
use crate::{keyed, table};

table! {
    /// The files behind each file key, top-level type and nickname.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct PlaceRow in "places" {
        key: Key as Delta,
        repo: Text,
        path: Text as Plain,
        count: i64 as Delta,
    }
}

keyed!(PlaceRow by (repo, path) in groups of 512);

impl Aggregate for PlaceRow {
    const READS: &[&TableInfo] = &[FileRow::INFO, OutlineRow::INFO];
    type Fact = (Key, FilePath);
    type Count = i64;
    type Counter = Vec<(Self::Fact, i64)>;

    fn count(rows: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()> {
        for row in rows.of::<FileRow>() {
            let file = FilePath::new(&row.repo, &row.path);
            let file_name = row.path.rsplit('/').next().unwrap_or_default();
            counter.push(((Key::nickname(file_name), file.clone()), sign));
            counter.push(((file.key(), file), sign));
        }
        for row in rows.of::<OutlineRow>() {
            let unit = row.unit()?;
            let mut keys = Vec::new();
            for declaration in unit.outline.types.iter().filter(|declaration| !declaration.name.is_empty()) {
                keys.push(Key::nickname(&declaration.name));
                if declaration.nesting == Nesting::TopLevel {
                    keys.push(Key::of_type(&declaration.binary_name));
                }
            }
            for key in keys.into_iter().unique() {
                counter.push(((key, unit.file.clone()), sign));
            }
        }
        Ok(())
    }

    /// Each fact comes from one file, so an exchange would find nothing to add up.
    fn sum(counts: Facts<'_, Self::Fact, i64>) -> Facts<'_, Self::Fact, i64> {
        counts
    }

    fn rows((key, file): Self::Fact, count: i64, rows: &mut Vec<Self>) {
        rows.push(Self { key, repo: file.repo, path: file.path, count });
    }
}
