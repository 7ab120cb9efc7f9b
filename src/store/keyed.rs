//! Tables that are read by key: sorted runs of signed counts, which readers sum.
//!
//! A snapshot adds one small run. Runs of similar size are folded together, so a table has a
//! logarithmic number of them and each row is rewritten a logarithmic number of times.
//!
//! A long run is cut into files, each of which has its range of keys in its name. A lookup therefore opens one file of
//! each run, however large the table is. A table lists its files run by run.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use itertools::Itertools;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::statistics::Statistics;

use super::format::parquet::{self as codec, Excerpt, Part};
use super::{Object, Store, Table, Writer};
use crate::error::{Error, Result};
use crate::facts::Key;
use crate::packed::with_key;

/// A run is folded into a newer one that is at least this fraction of its size.
const FOLD_RATIO: u64 = 4;
/// A run this small costs less to rewrite than to keep.
const TINY_RUN: u64 = 1024;
/// Most footers are shorter, and so take one read.
const FOOTER_GUESS: u64 = 32 << 10;
const MAX_RUNS: usize = 24;
/// A file ends with the first key that takes it past this many groups of rows.
const GROUPS_PER_FILE: usize = 64;
/// The decoded rows of a table with text fit in the cache up to about this many.
const MAX_CACHED_ROWS: u64 = 500_000;
/// About what an entry of the store's cache takes, besides its content.
const CACHE_ENTRY_BYTES: usize = 128;

/// The first column is the key, the last the count, and rows sort by all their columns.
pub trait Keyed: Table + Ord {
    const GROUP_ROWS: usize;

    fn key(&self) -> Key;
    fn count_mut(&mut self) -> &mut i64;
    /// Whether two rows differ only in their counts.
    fn is_same_entry(&self, other: &Self) -> bool;
}

/// Makes a table with the columns `key` and `count` a [`Keyed`] one. A lookup reads one group of rows from each run.
#[macro_export]
macro_rules! keyed {
    ($row:ident by ($($column:ident),*) in groups of $rows:literal) => {
        impl $crate::store::Keyed for $row {
            const GROUP_ROWS: usize = $rows;

            fn key(&self) -> $crate::facts::Key {
                self.key
            }

            fn count_mut(&mut self) -> &mut i64 {
                &mut self.count
            }

            fn is_same_entry(&self, other: &Self) -> bool {
                self.key == other.key $(&& self.$column == other.$column)*
            }
        }
    };
}

/// Changes to a keyed table: rows in memory, and files that are already written.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Delta<T> {
    pub rows: Vec<T>,
    pub files: Vec<Object>,
}

/// Rows in order.
pub type Sorted<'s, T> = Box<dyn Iterator<Item = Result<T>> + 's>;

/// A file's footer, and the range of keys in each row group.
struct Groups {
    footer: ArrowReaderMetadata,
    ranges: Vec<(Key, Key)>,
}

impl Object {
    /// A file of format 1 does not say, and may have any key.
    fn keys(&self) -> RangeInclusive<Key> {
        // Each lookup asks every file, so this does not search the name.
        let key = |hex: &str| u32::from_str_radix(hex, 16).ok().map(|bits| Key(bits.cast_signed()));
        let named = || {
            let stem = self.name.strip_suffix(".parquet")?;
            let range = stem.get(stem.len().checked_sub(17)?..).filter(|range| range.as_bytes()[8] == b'-')?;
            Some(key(&range[..8])?..=key(&range[9..])?)
        };
        named().unwrap_or(Key(i32::MIN)..=Key(i32::MAX))
    }
}

fn runs_among(files: &[Object]) -> impl Iterator<Item = &[Object]> {
    files.chunk_by(|earlier, later| earlier.keys().end() < later.keys().start())
}

fn rows_in(run: &[Object]) -> u64 {
    run.iter().map(|file| file.rows).sum()
}

impl Store {
    /// The rows of one key, summed.
    pub fn lookup<T: Keyed>(&self, files: &[Object], key: Key) -> Result<Vec<T>> {
        self.lookup_after(files, key, Vec::new())
    }

    /// The same, once these changes to that key have been applied.
    pub fn lookup_after<T: Keyed>(&self, files: &[Object], key: Key, changes: Vec<T>) -> Result<Vec<T>> {
        let mut rows = changes;
        let fits_in_cache = rows_in(files) <= MAX_CACHED_ROWS;
        for file in files.iter().filter(|file| file.keys().contains(&key)) {
            let groups = self.groups(file)?;
            let first = groups.ranges.partition_point(|&(_, last)| last < key);
            for group in (first..groups.ranges.len()).take_while(|&group| groups.ranges[group].0 <= key) {
                rows.extend_from_slice(with_key(
                    &self.rows_near(file, &groups, group, key, fits_in_cache)?,
                    key,
                    T::key,
                ));
            }
        }
        rows.sort_unstable();
        summed(rows.into_iter().map(Ok)).collect()
    }

    /// Some rows of a group, among which are all that have the key.
    ///
    /// Text costs far more time and room than numbers do, and most of the resolver's lookups find nothing. So a table
    /// with text has its keys decoded first. If that table is too large for the cache, only the key's own rows follow.
    fn rows_near<T: Keyed>(
        &self,
        file: &Object,
        groups: &Groups,
        group: usize,
        key: Key,
        fits_in_cache: bool,
    ) -> Result<Arc<Vec<T>>> {
        let mut part = Part { row_group: Some(group), ..Part::default() };
        let mut row_bytes = size_of::<T>();
        if std::mem::needs_drop::<T>() {
            let keys = self.cached(file, 2 * group + 1, || {
                let rows = self.read_group::<T>(file, groups, Part { columns: Some(&["key"]), ..part.clone() })?;
                Ok((rows.len() * size_of::<Key>(), rows.iter().map(T::key).collect_vec()))
            })?;
            let wanted = keys.partition_point(|&other| other < key)..keys.partition_point(|&other| other <= key);
            if wanted.is_empty() {
                return Ok(Arc::default());
            }
            if !fits_in_cache {
                part.rows = Some(wanted);
            }
            row_bytes *= 2;
        }
        let first_row = part.rows.as_ref().map_or(0, |rows| rows.start + 1);
        self.cached(file, (first_row << 32) + 2 * group + 2, || {
            let rows = self.read_group::<T>(file, groups, part)?;
            Ok((CACHE_ENTRY_BYTES + rows.len() * row_bytes, rows))
        })
    }

    /// Every row, summed and in order, holding one row group of each run at a time.
    pub fn scan<'s, T: Keyed>(&'s self, files: &'s [Object]) -> impl Iterator<Item = Result<T>> + 's {
        merged(runs_among(files).map(|run| self.scan_run(run)).collect())
    }

    fn scan_run<'s, T: Keyed>(&'s self, run: &'s [Object]) -> Sorted<'s, T> {
        let groups_of = move |file| {
            // Reads by key skip the checksum, so a fold must not pass their damage on under a new one.
            self.bytes(file)?;
            let groups = self.groups(file)?;
            let parts = (0..groups.ranges.len()).map(|group| Part { row_group: Some(group), ..Part::default() });
            Ok(parts.map(move |part| self.read_group::<T>(file, &groups, part)))
        };
        Box::new(run.iter().map(groups_of).flatten_ok().map(Result::flatten).flatten_ok())
    }

    fn groups(&self, file: &Object) -> Result<Arc<Groups>> {
        self.cached(file, 0, || {
            let mut tail = self.excerpt(file, file.bytes.saturating_sub(FOOTER_GUESS)..file.bytes)?;
            if let Some(start) = tail.footer_start().filter(|&start| start < tail.start) {
                tail = self.excerpt(file, start..file.bytes)?;
            }
            let footer = self.decoding(file, || codec::footer(&tail))?;
            let range =
                |group: &parquet::file::metadata::RowGroupMetaData| match group.columns().first()?.statistics()? {
                    Statistics::Int32(keys) => Some((Key(*keys.min_opt()?), Key(*keys.max_opt()?))),
                    _ => None,
                };
            let ranges: Option<Vec<_>> = footer.metadata().row_groups().iter().map(range).collect();
            let ranges = ranges.ok_or_else(|| Error::damaged(&self.path(file), "it has no key ranges"))?;
            Ok((footer.metadata().memory_size(), Groups { footer, ranges }))
        })
    }

    /// The part must be within one row group.
    fn read_group<T: Table>(&self, file: &Object, groups: &Groups, part: Part) -> Result<Vec<T>> {
        let group = groups.footer.metadata().row_group(part.row_group.unwrap_or_default());
        let columns = group.columns().iter().map(|it| {
            let start = it.dictionary_page_offset().unwrap_or(it.data_page_offset()) as u64;
            start..start.saturating_add(it.compressed_size() as u64)
        });
        let bytes =
            self.excerpt(file, columns.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default())?;
        self.decoding(file, || codec::decode(bytes, groups.footer.clone(), part))
    }

    fn excerpt(&self, file: &Object, range: Range<u64>) -> Result<Excerpt> {
        Ok(Excerpt { start: range.start, file_length: file.bytes, bytes: self.range(file, range)? })
    }

    fn decoding<T>(
        &self,
        file: &Object,
        decode: impl FnOnce() -> Result<T, parquet::errors::ParquetError>,
    ) -> Result<T> {
        let decoded = crate::error::contain_panic(|| decode().map_err(|cause| cause.to_string()));
        decoded.flatten().map_err(|cause| Error::damaged(&self.path(file), cause))
    }
}

impl Writer {
    /// A table's files once these changes are applied.
    pub fn append<T: Keyed>(&self, files: &[Object], mut delta: Delta<T>) -> Result<Vec<Object>> {
        delta.rows.sort_unstable();
        let rows: Vec<T> = summed(delta.rows.into_iter().map(Ok)).collect::<Result<_>>()?;
        delta.files.sort_by_key(|file| *file.keys().start());
        let mut runs = runs_among(files).chain(runs_among(&delta.files)).collect_vec();
        runs.sort_by_key(|run| std::cmp::Reverse(rows_in(run)));

        let mut size = rows.len() as u64;
        let mut folded: Vec<Sorted<T>> = vec![Box::new(rows.into_iter().map(Ok))];
        while let Some(&smallest) = runs.last() {
            let is_small = size > 0 && rows_in(smallest) <= TINY_RUN.max(size * FOLD_RATIO);
            if !is_small && runs.len() < MAX_RUNS {
                break;
            }
            size += rows_in(smallest);
            folded.push(self.scan_run(smallest));
            runs.pop();
        }
        Ok([runs.concat(), self.write_run(folded)?].concat())
    }

    /// Merges and sums the rows, and writes them as one run.
    pub fn write_run<T: Keyed>(&self, rows: Vec<Sorted<T>>) -> Result<Vec<Object>> {
        let mut rows = merged(rows).peekable();
        let mut files = Vec::new();
        while let Some(first) = rows.next().transpose()? {
            files.push(self.write_file_of_run(first, &mut rows)?);
        }
        Ok(files)
    }

    fn write_file_of_run<T: Keyed>(
        &self,
        first: T,
        rest: &mut std::iter::Peekable<impl Iterator<Item = Result<T>>>,
    ) -> Result<Object> {
        let mut encoder = codec::Encoder::new(Vec::new(), T::INFO, codec::Audience::Index).map_err(Error::new)?;
        let first_key = first.key();
        let mut last_key = first_key;
        let mut group = vec![first];
        let mut count = 1;
        loop {
            let has_room = count < GROUPS_PER_FILE * T::GROUP_ROWS;
            let belongs = |row: &Result<T>| has_room || row.as_ref().is_ok_and(|row| row.key() == last_key);
            let Some(row) = rest.next_if(belongs).transpose()? else { break };
            if group.len() == T::GROUP_ROWS {
                encoder.push_group(&group).map_err(Error::new)?;
                group.clear();
            }
            last_key = row.key();
            group.push(row);
            count += 1;
        }
        encoder.push_group(&group).map_err(Error::new)?;
        let ending = format!("{:08x}-{:08x}.parquet", first_key.0, last_key.0);
        self.put(&encoder.finish().map_err(Error::new)?, &ending, count)
    }
}

fn merged<'s, T: Keyed>(streams: Vec<Sorted<'s, T>>) -> impl Iterator<Item = Result<T>> + 's {
    summed(streams.into_iter().kmerge_by(|a, b| a.as_ref().ok() < b.as_ref().ok()))
}

/// Sums neighbouring rows of one entry, and drops the entries that come to zero.
fn summed<T: Keyed>(sorted: impl Iterator<Item = Result<T>>) -> impl Iterator<Item = Result<T>> {
    let mut sorted = sorted.peekable();
    std::iter::from_fn(move || {
        loop {
            let mut sum = match sorted.next()? {
                Ok(row) => row,
                Err(error) => return Some(Err(error)),
            };
            while let Some(Ok(mut next)) =
                sorted.next_if(|next| next.as_ref().is_ok_and(|next| sum.is_same_entry(next)))
            {
                *sum.count_mut() += *next.count_mut();
            }
            if *sum.count_mut() != 0 {
                return Some(Ok(sum));
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::facts::Text;
    use crate::store::backend::disk::LocalDisk;

    crate::table! {
        /// With groups so small that a few rows make many files.
        #[derive(Eq, PartialOrd, Ord)]
        pub struct Row in "rows" {
            key: Key,
            name: Text,
            count: i64,
        }
    }

    keyed!(Row by (name) in groups of 2);

    #[test]
    fn runs_of_many_files_hold_what_a_map_does() {
        let folder = tempfile::tempdir().unwrap();
        let writer = Writer::open(folder.path(), 1 << 20, Arc::new(LocalDisk)).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut expected = BTreeMap::<(Key, Text), i64>::new();
        let mut files = Vec::new();
        for size in [6000, 1, 300, 1200, 40] {
            let mut rows = Vec::new();
            for _ in 0..size {
                // One key has more rows than a file usually does.
                let key = Key(rng.i32(-60..60) * i32::from(rng.u8(..10) > 0));
                let row = Row { key, name: rng.u8(..).to_string().into(), count: rng.i64(-1..=2) };
                *expected.entry((key, row.name.clone())).or_default() += row.count;
                rows.push(row);
            }
            files = writer.append(&files, Delta { rows, files: Vec::new() }).unwrap();
            expected.retain(|_, count| *count != 0);

            let all = expected.iter().map(|((key, name), &count)| Row { key: *key, name: name.clone(), count });
            let all = all.collect_vec();
            assert_eq!(writer.scan(&files).collect::<Result<Vec<Row>>>().unwrap(), all);
            let looked_up = (-61..61).flat_map(|key| writer.lookup::<Row>(&files, Key(key)).unwrap());
            assert_eq!(looked_up.collect_vec(), all);
            // The same again, as if the table were too large for the cache.
            let mut overstated = files.clone();
            overstated[0].rows += MAX_CACHED_ROWS;
            let looked_up = (-61..61).flat_map(|key| writer.lookup::<Row>(&overstated, Key(key)).unwrap());
            assert_eq!(looked_up.collect_vec(), all);
            assert!(files.len() > 10 && runs_among(&files).count() <= 3);
        }
    }
}
