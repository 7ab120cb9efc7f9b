//! The one sink of every aggregate: sorts and sums a run's changes in bounded memory, and appends them to the table.
//!
//! Each worker owns a range of keys, so what the workers write together is one sorted run.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use timely::dataflow::operators::Exchange;

use super::operators::{Accumulator, Flow, accumulate, gather};
use super::run::Run;
use crate::error::{Error, Result};
use crate::facts::{Key, to_bytes};
use crate::store::{Delta, Keyed, Object, Sorted};

/// A worker sorts its rows and puts them aside once they take this much room, not counting their text.
const SPILL_BYTES: usize = 12 << 20;
/// They are read back this many at a time.
const ROWS_PER_PIECE: usize = 1024;
/// A worker with fewer rows than this leaves the writing to the table's owner.
const FEW_ROWS: usize = 1 << 14;

/// All of the table's files, on the worker `owner`.
pub fn sink<'s, T: Keyed>(rows: Flow<'s, T>, owner: usize, run: &Arc<Run>) -> Flow<'s, Vec<Object>> {
    let workers = rows.scope().peers() as u64;
    let by_key = rows.exchange(move |row| worker_of(row.key(), workers));
    let deltas = accumulate(by_key, "Sort", run, Sorter { rows: Vec::new(), spilled: Vec::new() });
    gather(deltas, owner, "Append", run, |run, deltas| {
        let mut total = Delta::default();
        for mut delta in deltas {
            total.rows.append(&mut delta.rows);
            total.files.append(&mut delta.files);
        }
        run.writer.append(run.manifest.runs::<T>(), total)
    })
}

fn worker_of(key: Key, workers: u64) -> u64 {
    (u64::from(key.0.abs_diff(i32::MIN)) * workers) >> 32
}

struct Sorter<T> {
    rows: Vec<T>,
    /// For each sorted batch, where its pieces are in the spill file.
    spilled: Vec<Vec<Range<u64>>>,
}

impl<T: Keyed> Accumulator for Sorter<T> {
    type In = T;
    type Out = Delta<T>;

    fn add(&mut self, run: &Run, mut rows: Vec<T>) -> Result<Vec<Delta<T>>> {
        self.rows.append(&mut rows);
        if size_of_val(&self.rows[..]) > SPILL_BYTES {
            self.rows.sort_unstable();
            let pieces = self.rows.chunks(ROWS_PER_PIECE).map(|piece| run.spill.put(&to_bytes(&piece)));
            self.spilled.push(pieces.collect::<Result<_>>()?);
            self.rows.clear();
        }
        Ok(Vec::new())
    }

    fn finish(mut self, run: &Run) -> Result<Vec<Delta<T>>> {
        if self.spilled.is_empty() && self.rows.len() < FEW_ROWS {
            return Ok(vec![Delta { rows: self.rows, files: Vec::new() }]);
        }
        self.rows.sort_unstable();
        let mut batches: Vec<Sorted<T>> = vec![Box::new(self.rows.into_iter().map(Ok))];
        for pieces in self.spilled {
            let read = |piece| postcard::from_bytes::<Vec<T>>(&run.spill.get(piece)?).map_err(Error::wrap);
            batches.push(Box::new(pieces.into_iter().map(read).flatten_ok()));
        }
        Ok(vec![Delta { rows: Vec::new(), files: run.writer.write_run(batches)? }])
    }
}
