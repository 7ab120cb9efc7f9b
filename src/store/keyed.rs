//! Tables that are read by key: sorted runs of signed counts, which readers sum.
//!
//! A snapshot adds one small run. Runs of similar size are folded together, so a table has a
//! logarithmic number of them and each row is rewritten a logarithmic number of times.

use std::sync::Arc;

use itertools::Itertools;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::statistics::Statistics;

use super::format::parquet::{self as codec, Excerpt, Part};
use super::{Object, Store, Table, Writer};
use crate::error::{Error, Result};
use crate::facts::Key;

/// A run is folded into a newer one that is at least this fraction of its size.
const FOLD_RATIO: u64 = 4;
/// A run this small costs less to rewrite than to keep.
const TINY_RUN: u64 = 1024;
/// Most footers are shorter, and so take one read.
const FOOTER_GUESS: u64 = 32 << 10;
const MAX_RUNS: usize = 24;
/// A worker writes its own run once it holds this many rows.
const SPILL_ROWS: usize = 2 << 20;
/// At the end it does so with far fewer, since workers write in parallel and the final fold does not.
const FINAL_SPILL_ROWS: usize = 1 << 14;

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

/// Changes to a keyed table: rows in memory, and runs that are already written.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Delta<T> {
    pub rows: Vec<T>,
    pub runs: Vec<Object>,
}

impl<T: Keyed> Delta<T> {
    /// Bounds the memory that the rows take.
    pub fn spill_if_full(&mut self, writer: &Writer) -> Result<()> {
        self.spill_above(SPILL_ROWS, writer)
    }

    /// For a worker that has no more rows to add.
    pub fn spill_unless_small(&mut self, writer: &Writer) -> Result<()> {
        self.spill_above(FINAL_SPILL_ROWS, writer)
    }

    fn spill_above(&mut self, limit: usize, writer: &Writer) -> Result<()> {
        if self.rows.len() > limit {
            self.runs.extend(writer.fold(std::mem::take(&mut self.rows), &[])?);
        }
        Ok(())
    }
}

/// A run's footer, and the range of keys in each row group.
struct Run {
    footer: ArrowReaderMetadata,
    ranges: Vec<(Key, Key)>,
}

impl Store {
    /// The rows of one key, summed.
    pub fn lookup<T: Keyed>(&self, runs: &[Object], key: Key) -> Result<Vec<T>> {
        self.lookup_after(runs, key, Vec::new())
    }

    /// The same, once these changes to that key have been applied.
    pub fn lookup_after<T: Keyed>(&self, runs: &[Object], key: Key, changes: Vec<T>) -> Result<Vec<T>> {
        let mut rows = changes;
        for object in runs {
            let run = self.run(object)?;
            let first = run.ranges.partition_point(|&(_, last)| last < key);
            for group in (first..run.ranges.len()).take_while(|&group| run.ranges[group].0 <= key) {
                let decoded = self.cached(object, group + 1, || {
                    let rows = self.read_group::<T>(object, &run, group)?;
                    Ok((rows.len() * (size_of::<T>() + if std::mem::needs_drop::<T>() { 64 } else { 0 }), rows))
                })?;
                let from = &decoded[decoded.partition_point(|row| row.key() < key)..];
                rows.extend(from.iter().take_while(|row| row.key() == key).cloned());
            }
        }
        rows.sort_unstable();
        summed(rows.into_iter().map(Ok)).collect()
    }

    /// Every row, summed and in order, holding one row group of each run at a time.
    pub fn scan<'s, T: Keyed>(&'s self, runs: &'s [Object]) -> Result<impl Iterator<Item = Result<T>> + 's> {
        self.scan_with(Vec::new(), runs)
    }

    fn scan_with<'s, T: Keyed>(
        &'s self,
        sorted: Vec<T>,
        runs: &'s [Object],
    ) -> Result<impl Iterator<Item = Result<T>> + 's> {
        let mut streams: Vec<Box<dyn Iterator<Item = Result<T>>>> = vec![Box::new(sorted.into_iter().map(Ok))];
        for object in runs {
            // Reads by key skip the checksum, so a fold must not pass their damage on under a new one.
            self.bytes(object)?;
            let run = self.run(object)?;
            streams.push(Box::new(
                (0..run.ranges.len()).map(move |group| self.read_group(object, &run, group)).flatten_ok(),
            ));
        }
        Ok(summed(streams.into_iter().kmerge_by(|a, b| a.as_ref().ok() < b.as_ref().ok())))
    }

    fn run(&self, object: &Object) -> Result<Arc<Run>> {
        self.cached(object, 0, || {
            let mut tail = self.excerpt(object, object.bytes.saturating_sub(FOOTER_GUESS)..object.bytes)?;
            if let Some(start) = tail.footer_start().filter(|&start| start < tail.start) {
                tail = self.excerpt(object, start..object.bytes)?;
            }
            let footer = self.decoding(object, || codec::footer(&tail))?;
            let range =
                |group: &parquet::file::metadata::RowGroupMetaData| match group.columns().first()?.statistics()? {
                    Statistics::Int32(keys) => Some((Key(*keys.min_opt()?), Key(*keys.max_opt()?))),
                    _ => None,
                };
            let ranges: Option<Vec<_>> = footer.metadata().row_groups().iter().map(range).collect();
            let ranges = ranges.ok_or_else(|| Error::damaged(&self.path(object), "it has no key ranges"))?;
            Ok((footer.metadata().memory_size(), Run { footer, ranges }))
        })
    }

    fn read_group<T: Table>(&self, object: &Object, run: &Run, group: usize) -> Result<Vec<T>> {
        let columns = run.footer.metadata().row_group(group).columns().iter().map(|it| {
            let start = it.dictionary_page_offset().unwrap_or(it.data_page_offset()) as u64;
            start..start.saturating_add(it.compressed_size() as u64)
        });
        let bytes =
            self.excerpt(object, columns.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default())?;
        self.decoding(object, || {
            codec::decode(bytes, run.footer.clone(), Part { columns: None, row_group: Some(group) })
        })
    }

    fn excerpt(&self, object: &Object, range: std::ops::Range<u64>) -> Result<Excerpt> {
        Ok(Excerpt { start: range.start, file_length: object.bytes, bytes: self.range(object, range)? })
    }

    fn decoding<T>(
        &self,
        object: &Object,
        decode: impl FnOnce() -> Result<T, parquet::errors::ParquetError>,
    ) -> Result<T> {
        let decoded = crate::error::contain_panic(|| decode().map_err(|cause| cause.to_string()));
        decoded.flatten().map_err(|cause| Error::damaged(&self.path(object), cause))
    }
}

impl Writer {
    /// Applies changes to a table's runs.
    pub fn append<T: Keyed>(&self, runs: &mut Vec<Object>, mut delta: Delta<T>) -> Result<()> {
        delta.rows.sort_unstable();
        let rows: Vec<T> = summed(delta.rows.into_iter().map(Ok)).collect::<Result<_>>()?;
        runs.append(&mut delta.runs);
        runs.sort_by_key(|run| std::cmp::Reverse(run.rows));
        let mut kept = runs.len();
        let mut size = rows.len() as u64;
        while kept > 0 && (kept >= MAX_RUNS || size > 0 && runs[kept - 1].rows <= TINY_RUN.max(size * FOLD_RATIO)) {
            kept -= 1;
            size += runs[kept].rows;
        }
        let folded = self.fold(rows, &runs.split_off(kept))?;
        runs.extend(folded);
        Ok(())
    }

    fn fold<T: Keyed>(&self, mut rows: Vec<T>, runs: &[Object]) -> Result<Option<Object>> {
        rows.sort_unstable();
        let mut encoder = codec::Encoder::new(Vec::new(), T::INFO, codec::Audience::Index).map_err(Error::new)?;
        let mut count = 0;
        for group in &self.scan_with(rows, runs)?.chunks(T::GROUP_ROWS) {
            let group: Vec<T> = group.collect::<Result<_>>()?;
            encoder.push_group(&group).map_err(Error::new)?;
            count += group.len();
        }
        (count > 0).then(|| self.put(&encoder.finish().map_err(Error::new)?, "parquet", count)).transpose()
    }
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
