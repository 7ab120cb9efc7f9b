//! Aggregates: counts the changes to the tables that one reads, sums them, and appends them to its stored runs.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use differential_dataflow::Hashable;
use serde::{Deserialize, Serialize};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Concat, Exchange, Operator};

use super::operators::{Accumulator, Batches, Flow, accumulate, at_end};
use super::rows::ShardRows;
use super::run::Run;
use super::sink::sink;
use crate::error::{Error, Result};
use crate::facts::{Key, Text, to_bytes};
use crate::store::{Manifest, Object, table_of};
use crate::tables::kinds::{Aggregate, Facts, Rows, Summary, Time};

/// What a table contributes to the next manifest.
#[derive(Clone, Serialize, Deserialize)]
pub enum Counted {
    /// All of an aggregate's files.
    Runs { table: Text, runs: Vec<Object> },
    /// One worker's digests for a summary, in postcard's form.
    Digests { table: Text, bytes: Vec<u8> },
}

/// `owner` is the worker that makes the last step.
pub fn aggregate<'s, T: Aggregate>(shards: Flow<'s, Rc<ShardRows>>, owner: usize, run: &Arc<Run>) -> Flow<'s, Counted> {
    store::<T>(T::sum(count::<T>(shards, run)), owner, run)
}

/// The same for an aggregate with a summary, which also gets a digest of each key that changed.
pub fn summarised<'s, T: Summary>(shards: Flow<'s, Rc<ShardRows>>, owner: usize, run: &Arc<Run>) -> Flow<'s, Counted> {
    let changes = T::Of::sum(count::<T::Of>(shards, run));
    digests::<T>(changes.clone(), run).concat(store::<T::Of>(changes, owner, run))
}

type Update<T> = (<T as Aggregate>::Fact, Time, <T as Aggregate>::Count);

fn count<'s, T: Aggregate>(shards: Flow<'s, Rc<ShardRows>>, run: &Arc<Run>) -> Facts<'s, T::Fact, T::Count> {
    Facts::new(accumulate(shards, "Count", run, Counting::<T> { counter: T::Counter::default(), shards: 0 }))
}

struct Counting<T: Aggregate> {
    counter: T::Counter,
    /// Since the last batch.
    shards: usize,
}

impl<T: Aggregate> Counting<T> {
    fn count_shard(&mut self, run: &Run, shard: &ShardRows) -> Result<()> {
        let repo = run.repo(shard.handle.source);
        let mut count =
            |rows: &dyn Any, sign| T::count(&Rows { repo, models: &run.models, rows }, sign, &mut self.counter);
        for table in &shard.tables {
            if T::READS.iter().all(|input| input.name != table_of(&table.part)) {
                continue;
            }
            if run.refresh.is_outdated(T::INFO.name) {
                count(&*table.current, 1)?;
            } else {
                count(&*table.removed, -1)?;
                count(&*table.added, 1)?;
            }
        }
        self.shards += 1;
        Ok(())
    }

    fn take_batch(&mut self) -> Vec<Update<T>> {
        self.shards = 0;
        std::mem::take(&mut self.counter).into_iter().map(|(fact, count)| (fact, 0, count)).collect()
    }
}

impl<T: Aggregate> Accumulator for Counting<T> {
    type In = Rc<ShardRows>;
    type Out = Update<T>;

    fn add(&mut self, run: &Run, shards: Vec<Self::In>) -> Result<Vec<Self::Out>> {
        for shard in &shards {
            self.count_shard(run, shard)?;
        }
        Ok(if self.shards >= T::SHARDS_PER_BATCH { self.take_batch() } else { Vec::new() })
    }

    fn finish(mut self, _: &Run) -> Result<Vec<Self::Out>> {
        Ok(self.take_batch())
    }
}

fn store<'s, T: Aggregate>(changes: Facts<'s, T::Fact, T::Count>, owner: usize, run: &Arc<Run>) -> Flow<'s, Counted> {
    let rows = changes.inner.unary::<Batches<T>, _, _, _>(Pipeline, "Rows", |_, _| {
        |input, output| {
            input.for_each(|time, updates| {
                let mut rows = Vec::with_capacity(updates.len());
                for (fact, _, count) in updates.drain(..) {
                    T::rows(fact, count, &mut rows);
                }
                output.session(&time).give_container(&mut rows);
            });
        }
    });
    sink(rows, owner, run).map(|runs| Counted::Runs { table: T::INFO.name.into(), runs })
}

/// Adds the stored rows of each key that changed, and no others, and digests the totals.
fn digests<'s, T: Summary>(changes: Facts<'s, Key, <T::Of as Aggregate>::Count>, run: &Arc<Run>) -> Flow<'s, Counted> {
    // Differential routes by the same hash, so what it has consolidated stays where it is.
    let by_key = changes.inner.exchange(|(key, ..)| key.hashed());
    at_end(by_key, "Digest", run, |run, mut updates| {
        updates.sort_by_key(|(key, ..)| *key);
        let mut digests = Vec::new();
        for updates in updates.chunk_by(|a, b| a.0 == b.0) {
            let key = updates[0].0;
            let mut changes = Vec::new();
            for (_, _, count) in updates {
                T::Of::rows(key, count.clone(), &mut changes);
            }
            let totals = run.writer.lookup_after(run.manifest.runs::<T::Of>(), key, changes)?;
            digests.push((key, T::digest(&totals)));
        }
        Ok(vec![Counted::Digests { table: T::INFO.name.into(), bytes: to_bytes(&digests) }])
    })
}

/// Writes a summary into a manifest whose other tables are complete.
pub fn summarise<T: Summary>(run: &Run, counted: &[Counted], manifest: &mut Manifest) -> Result<()> {
    let mut changed = rustc_hash::FxHashMap::default();
    for entry in counted {
        if let Counted::Digests { table, bytes } = entry
            && table == T::INFO.name
        {
            changed.extend(postcard::from_bytes::<Vec<(Key, T::Digest)>>(bytes).map_err(Error::wrap)?);
        }
    }
    let stored = run.writer.read::<T>(manifest.runs::<T>().first())?;
    let rows = T::rows(&stored, &changed, manifest, &run.models);
    if rows != stored {
        *manifest.runs_mut::<T>() = run.writer.write(&rows)?.into_iter().collect();
    }
    Ok(())
}
