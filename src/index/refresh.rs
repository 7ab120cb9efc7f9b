//! Computes the tables of models and tags that are new to an index, and leaves every other table as it is.

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::extract::{Readers, read_again};
use super::neurons;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use super::vectors::{Computation, Vectors};
use crate::embed::FeatureReader;
use crate::error::Result;
use crate::facts::{FilePath, Key, Text};
use crate::java::Extractor;
use crate::neurons::entropy::Histogram;
use crate::store::tables::{BinRow, FileRow, MethodRow, NeuronRow};
use crate::store::{Delta, Manifest, Shard};

/// The histograms of this many shards are summed before they join the totals.
const SHARDS_PER_TASK: usize = 4;

impl Context<'_> {
    /// Returns the number of methods that it embedded.
    pub(super) fn refresh(
        &self,
        next: &mut Manifest,
        updates: &[SourceUpdate],
        what: Computation,
        stale: &[Text],
    ) -> Result<usize> {
        self.progress.begin("applying the models", next.row_count::<MethodRow>() as usize);
        let (mut tasks, totals) = (Vec::new(), Mutex::new(FxHashMap::<Key, Histogram>::default()));
        for source in &mut next.sources {
            let update = updates.iter().find(|it| it.state.name == source.name).expect("every source was surveyed");
            tasks.extend(source.shards.chunks_mut(SHARDS_PER_TASK).map(|shards| (update, shards)));
        }
        let run = |(update, shards): (&SourceUpdate, &mut [Shard])| {
            let (mut bins, mut embedded) = (FxHashMap::<Key, Vec<(i32, i64)>>::default(), 0);
            for shard in shards {
                let columns = ["method_id", "path", "body_hash"];
                let (methods, mut vectors) =
                    (self.writer.read_columns(shard.table::<MethodRow>(), &columns)?, Vectors::new(what));
                vectors.load(self.writer, shard, &methods, stale)?;
                embedded += self.embed_missing(update, shard, &methods, &mut vectors)?;
                vectors.activate()?;
                vectors.write(self.writer, shard, &methods, |table| stale.contains(table))?;
                for (neuron, bin) in methods.iter().flat_map(|method| vectors.bins(method.body_hash)) {
                    bins.entry(neuron).or_default().push((bin, 1));
                }
            }
            bins.into_iter()
                .for_each(|(neuron, counts)| totals.lock().entry(neuron).or_default().add(&Histogram::new(counts)));
            Ok(embedded)
        };
        let workers = self.resources.workers;
        let embedded = crate::runtime::with_pool(workers, || {
            tasks.into_par_iter().with_max_len(1).map(run).sum::<Result<usize>>()
        })?;

        // A neuron's key holds its network's position, which may have changed, so every histogram is written anew.
        let (totals, mut bins) = (totals.into_inner(), Delta::default());
        bins.rows = neurons::bin_rows(totals.iter().map(|(key, histogram)| (*key, histogram)));
        next.runs_mut::<BinRow>().clear();
        next.runs_mut::<NeuronRow>().clear();
        self.writer.append(next.runs_mut::<BinRow>(), bins)?;
        let tallies = totals.iter().map(|(key, histogram)| (*key, histogram.tally())).collect();
        neurons::rewrite(self.writer, next, what.models, &tallies).map(|()| embedded)
    }

    /// Parses the files that have a method without all its vectors.
    fn embed_missing(
        &self,
        update: &SourceUpdate,
        shard: &Shard,
        methods: &[MethodRow],
        vectors: &mut Vectors,
    ) -> Result<usize> {
        let (pipeline, mut readers, mut features) = (&self.job.pipeline, Readers::default(), FeatureReader::default());
        let (mut extractor, mut embedded) = (Extractor::new(pipeline.files.encoding.0, pipeline.limits), 0);
        let files = self.writer.read_columns::<FileRow>(shard.table::<FileRow>(), &["path", "blob"])?;
        let mut rest = methods.iter();
        for FileRow { path, blob, .. } in &files {
            let own: Vec<_> = rest.take_while_ref(|method| method.path == *path).collect();
            if !own.iter().all(|method| vectors.has(method.body_hash)) {
                let file = FilePath::new(&update.state.name, path);
                embedded += extractor.extract(&file, &read_again(readers.of(update)?, &file, blob)?, |file| {
                    file.methods
                        .iter()
                        .map(|method| vectors.embed(method, &mut features).map(usize::from))
                        .sum::<Result<usize>>()
                })?;
            }
            self.progress.advance(own.len());
        }
        Ok(embedded)
    }
}
