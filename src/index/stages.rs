//! Connects the dataflow's phases to git and the store, and gathers what the workers wrote.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crossbeam::queue::SegQueue;
use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::exchange::Plan;
use super::extract::Readers;
use super::plan::{self, ExtractJob, NewShard, ResolveJob};
use super::receipts::Receipts;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use super::vectors::Computation;
use super::{Outcome, assist, neurons};
use crate::complete::ngram::last_name;
use crate::dataflow::{self, Changes, Counts, Stages};
use crate::embed::FeatureReader;
use crate::error::{IoContext, Result};
use crate::facts::{FilePath, Key, Text};
use crate::java::Extractor;
use crate::neurons::entropy::{Histogram, Tally};
use crate::pipeline::FileFilter;
use crate::project::{Libraries, Project};
use crate::store::tables::{BinRow, LookupRow, MethodRow, NgramRow, PlaceRow};
use crate::store::{Declarations, Delta, Manifest, Shard};

/// A worker sums its histogram changes over this many shards before it sends them.
const SHARDS_PER_HISTOGRAM: usize = 128;

pub struct Inputs<'r> {
    pub context: &'r Context<'r>,
    pub updates: &'r [SourceUpdate],
    pub computation: Computation<'r>,
    pub project: &'r Project,
    /// `None` when the index starts empty.
    pub old_project: Option<&'r Project>,
    pub libraries: &'r Libraries,
}

/// What the workers of one snapshot share.
pub struct Run<'r> {
    pub inputs: &'r Inputs<'r>,
    /// Still with the old shards and runs.
    base: Manifest,
    /// This one's number in its cluster.
    pub process: usize,
    pub receipts: Receipts<'r>,
    pub filter: FileFilter,
    pub spill: Spill,
    jobs: &'r [ExtractJob<'r>],
    extract_queue: SegQueue<&'r ExtractJob<'r>>,
    project_changes: Mutex<Vec<((Key, u64), isize)>>,
    donors: OnceLock<Result<FxHashMap<i64, &'r Shard>>>,
    pub new_shards: Mutex<Vec<NewShard>>,
    pub missing: Mutex<Vec<(FilePath, Text)>>,
    /// The next manifest as extraction leaves it, which is what the resolver reads.
    extracted: OnceLock<(Manifest, Instant)>,
    resolve_queue: SegQueue<(FilePath, ResolveJob)>,
    pub resolved: Mutex<Vec<(FilePath, Shard)>>,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Totals {
    pub places: Mutex<Delta<PlaceRow>>,
    pub lookups: Mutex<Delta<LookupRow>>,
    pub ngrams: Mutex<Delta<NgramRow>>,
    pub bins: Mutex<Delta<BinRow>>,
    pub tallies: Mutex<FxHashMap<Key, Tally>>,
    pub work: Mutex<Vec<Work>>,
}

#[derive(Default, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Work {
    pub parsed_files: usize,
    pub resolved_files: usize,
    pub embedded_methods: usize,
}

#[derive(Default)]
pub struct Deltas {
    pub places: Delta<PlaceRow>,
    pub lookups: Delta<LookupRow>,
}

pub struct Worker<'w, 'r> {
    pub run: &'w Run<'r>,
    pub readers: Readers,
    pub extractor: Option<Extractor>,
    pub features: FeatureReader,
    pub deltas: Deltas,
    pub bins: FxHashMap<Key, Vec<(i32, i64)>>,
    pub work: Work,
    shards_done: usize,
}

/// Applies the updates to `base`. In a cluster, only the first process gets the whole result.
pub fn run(inputs: &Inputs, base: Manifest, outcome: &mut Outcome) -> Result<Manifest> {
    let cluster = inputs.context.resources.cluster.as_deref();
    let assigned = cluster.filter(|it| it.leads()).map_or(Ok(()), |it| assist::assign(it, inputs, &base));
    // The others are in the middle of the snapshot, and cannot be brought back to its start.
    assigned
        .and_then(|()| run_share(inputs, base, outcome))
        .inspect_err(|error| cluster.iter().for_each(|it| it.abort(error)))
}

fn run_share(inputs: &Inputs, base: Manifest, outcome: &mut Outcome) -> Result<Manifest> {
    let (context, started) = (inputs.context, Instant::now());
    let (writer, resources, cluster) = (context.writer, context.resources, context.resources.cluster.as_deref());
    let (process, processes) = cluster.map_or((0, 1), |it| (it.process, it.size()));
    let jobs = plan::extraction(
        writer,
        inputs.updates,
        resources.files_per_shard.unwrap_or_else(|| plan::files_per_shard(inputs.updates)),
    )?;
    let modules = |project: &Project, diff| project.module_fingerprints().map(|fact| (fact, diff)).collect::<Vec<_>>();
    let changed_project = inputs.old_project.filter(|old| !std::ptr::eq(*old, inputs.project));
    let run = Run {
        inputs,
        process,
        receipts: Receipts::new(inputs, &base, jobs.len())?,
        base,
        filter: context.job.pipeline.files.filter()?,
        spill: Spill::new(writer.scratch_dir())?,
        jobs: &jobs,
        extract_queue: SegQueue::new(),
        project_changes: Mutex::new(
            changed_project.map_or_else(Vec::new, |old| [modules(old, -1), modules(inputs.project, 1)].concat()),
        ),
        donors: OnceLock::new(),
        new_shards: Mutex::default(),
        missing: Mutex::default(),
        extracted: OnceLock::new(),
        resolve_queue: SegQueue::new(),
        resolved: Mutex::default(),
        totals: Totals::default(),
    };
    let own = jobs.iter().skip(process).step_by(processes);
    own.clone().for_each(|job| run.extract_queue.push(job));
    context.progress.begin("extracting files", own.map(|job| job.changes.len()).sum());
    dataflow::run(resources.workers, cluster, &|| Box::new(Worker::new(&run)))?;
    cluster.iter().try_for_each(|it| if it.leads() { run.collect_resolved(it) } else { run.report_resolved(it) })?;

    let (mut next, extracted_at) = run.extracted.get().cloned().expect("the dataflow planned its resolution");
    outcome.seconds.extend([
        ("extract", (extracted_at - started).as_secs_f64()),
        ("resolve", extracted_at.elapsed().as_secs_f64()),
    ]);
    for work in run.totals.work.lock().iter() {
        outcome.parsed_files += work.parsed_files;
        outcome.resolved_files += work.resolved_files;
        outcome.embedded_methods += work.embedded_methods;
    }
    if process == 0 {
        outcome.time("count", || run.gather(&mut next))?;
    }
    Ok(next)
}

impl<'r> Run<'r> {
    pub fn new_extractor(&self) -> Extractor {
        let pipeline = &self.inputs.context.job.pipeline;
        Extractor::new(pipeline.files.encoding.0, pipeline.limits)
    }

    /// An old shard in which a changed file had a method with this body. That is where a moved method's vectors are.
    pub fn donor(&self, body_hash: i64) -> Result<Option<&'r Shard>> {
        let donors = self.donors.get_or_init(|| {
            let mut donors = FxHashMap::default();
            for job in self.jobs.iter().filter(|job| self.jobs.len() > 1 && !job.changes.is_empty()) {
                let Some((_, shard)) = job.parent else { continue };
                let methods = self
                    .inputs
                    .context
                    .writer
                    .read_columns::<MethodRow>(shard.table::<MethodRow>(), &["path", "body_hash"])?;
                let changes = &self.inputs.updates[job.source].changes;
                donors.extend(
                    methods
                        .iter()
                        .filter(|method| changes.contains_key(&method.path))
                        .map(|method| (method.body_hash, shard)),
                );
            }
            Ok(donors)
        });
        Ok(donors.as_ref().map_err(Clone::clone)?.get(&body_hash).copied())
    }

    fn plan(&self, stale_files: Vec<Key>) -> Result<Plan> {
        let (inputs, writer, mut next) = (self.inputs, self.inputs.context.writer, self.base.clone());
        let mut jobs =
            plan::replace_shards(&mut next, inputs.updates, self.jobs, std::mem::take(&mut self.new_shards.lock()));
        writer.append(next.runs_mut::<PlaceRow>(), std::mem::take(&mut *self.totals.places.lock()))?;

        let place_of = |repo: &str, shard: &Shard| FilePath::new(repo, &shard.first_path);
        if inputs.old_project.is_some_and(|old| old.shared_fingerprint() != inputs.project.shared_fingerprint()) {
            next.shards()
                .for_each(|(source, shard)| jobs.entry(place_of(&source.name, shard)).or_default().is_all_stale = true);
        } else {
            let declarations = Declarations::new(writer, &next);
            for file in stale_files.into_iter().sorted().map(|key| declarations.places(key)).flatten_ok() {
                let file = file?;
                let job = next.shard_of(&file).map(|shard| jobs.entry(place_of(&file.repo, shard)).or_default());
                job.filter(|job| !job.fresh.contains_key(&file.path))
                    .into_iter()
                    .for_each(|job| _ = job.stale.insert(file.path.clone()));
            }
        }
        Ok((next, jobs.into_iter().collect()))
    }

    fn gather(&self, next: &mut Manifest) -> Result<()> {
        let (writer, totals) = (self.inputs.context.writer, &self.totals);
        for source in &mut next.sources {
            let (name, resolved) = (source.name.clone(), self.resolved.lock());
            for (place, shard) in resolved.iter().filter(|(place, _)| place.repo == name) {
                let position = source.shard_index(&place.path);
                source.shards[position] = shard.clone();
            }
            source.missing.extend(
                self.missing
                    .lock()
                    .iter()
                    .filter(|(file, _)| file.repo == name)
                    .map(|(file, blob)| (file.path.clone(), blob.clone())),
            );
        }
        writer.append(next.runs_mut::<LookupRow>(), std::mem::take(&mut *totals.lookups.lock()))?;
        writer.append(next.runs_mut::<NgramRow>(), std::mem::take(&mut *totals.ngrams.lock()))?;
        writer.append(next.runs_mut::<BinRow>(), std::mem::take(&mut *totals.bins.lock()))?;
        neurons::rewrite(writer, next, self.inputs.computation.models, &totals.tallies.lock())
    }
}

impl<'w, 'r> Worker<'w, 'r> {
    fn new(run: &'w Run<'r>) -> Self {
        let (readers, features, deltas, bins, work) = Default::default();
        Self { run, readers, extractor: None, features, deltas, bins, work, shards_done: 0 }
    }

    fn take_histograms(&mut self) -> Vec<(Key, Histogram)> {
        self.bins.drain().map(|(neuron, counts)| (neuron, Histogram::new(counts))).collect()
    }
}

impl Stages for Worker<'_, '_> {
    fn extract(&mut self) -> Result<Option<Changes>> {
        let (run, writer) = (self.run, self.run.inputs.context.writer);
        if let Some(job) = run.extract_queue.pop() {
            let changes = self.extract_shard(job)?;
            self.deltas.lookups.spill_if_full(writer)?;
            self.shards_done += 1;
            let histograms =
                if self.shards_done.is_multiple_of(SHARDS_PER_HISTOGRAM) { self.take_histograms() } else { Vec::new() };
            return Ok(Some(Changes { histograms, ..changes }));
        }
        std::mem::take(&mut self.deltas.places).hand_over(&run.totals.places, writer)?;
        let rest = Changes {
            declarations: std::mem::take(&mut run.project_changes.lock()),
            histograms: self.take_histograms(),
            ngrams: Vec::new(),
        };
        Ok((!rest.declarations.is_empty() || !rest.histograms.is_empty()).then_some(rest))
    }

    fn stored_lookups(&mut self, keys: &[Key]) -> Result<Vec<(Key, Key)>> {
        let (store, runs) = (self.run.inputs.context.writer, self.run.base.runs::<LookupRow>());
        keys.iter()
            .sorted()
            .map(|&key| store.lookup::<LookupRow>(runs, key))
            .flatten_ok()
            .map_ok(|row| (row.key, row.file))
            .collect()
    }

    fn stored_histogram(&mut self, neuron: Key) -> Result<Histogram> {
        let rows = self.run.inputs.context.writer.lookup::<BinRow>(self.run.base.runs::<BinRow>(), neuron)?;
        Ok(Histogram::new(rows.iter().map(|row| (row.bin, row.count)).collect()))
    }

    fn plan_resolution(&mut self, stale_files: Vec<Key>) -> Result<()> {
        let run = self.run;
        let (next, jobs) = match run.inputs.context.resources.cluster.as_deref() {
            None => run.plan(stale_files)?,
            Some(cluster) if cluster.leads() => {
                run.collect_extracted(cluster)?;
                run.share_plan(cluster, run.plan(stale_files)?)?
            }
            Some(cluster) => run.ask_for_plan(cluster)?,
        };
        let files = |(place, job): &(FilePath, ResolveJob)| match job.is_all_stale {
            true => next.shard_of(place).map_or(0, plan::file_count),
            false => job.fresh.len() + job.stale.len(),
        };
        run.inputs.context.progress.begin("resolving calls", jobs.iter().map(files).sum());
        jobs.into_iter().for_each(|job| run.resolve_queue.push(job));
        run.extracted.get_or_init(|| (next, Instant::now()));
        Ok(())
    }

    fn counted(&mut self, counts: Counts) -> Result<()> {
        let (writer, totals) = (self.run.inputs.context.writer, &self.run.totals);
        let (mut ngrams, mut bins) = (Delta::default(), Delta::default());
        ngrams.rows = (counts.ngrams.into_iter())
            .map(|((context, callee), diff)| NgramRow {
                key: Key::ngrams_after(last_name(&context)),
                context,
                callee,
                count: diff as i64,
            })
            .collect();
        ngrams.hand_over(&totals.ngrams, writer)?;
        bins.rows = neurons::bin_rows(counts.histograms.iter().map(|(key, changes)| (*key, changes)));
        let silent = counts.histograms.iter().map(|(neuron, _)| (*neuron, Tally::default()));
        totals.tallies.lock().extend(silent.chain(counts.tallies));
        bins.hand_over(&totals.bins, writer)
    }

    fn resolve(&mut self) -> Result<bool> {
        let (Some((next, _)), Some((place, job))) = (self.run.extracted.get(), self.run.resolve_queue.pop()) else {
            return Ok(false);
        };
        let shard = self.resolve_shard(next, &place, &job)?;
        self.run.resolved.lock().push((place, shard));
        self.deltas.lookups.spill_if_full(self.run.inputs.context.writer).map(|()| true)
    }

    fn finish(&mut self) -> Result<()> {
        self.run.totals.work.lock().push(self.work);
        std::mem::take(&mut self.deltas.lookups).hand_over(&self.run.totals.lookups, self.run.inputs.context.writer)
    }
}

/// Holds the code of changed files between the phases, so that a large run need not keep it in memory.
pub struct Spill {
    /// Has no name, so it goes when the process does.
    file: File,
    folder: PathBuf,
    end: AtomicU64,
}

impl Spill {
    fn new(folder: PathBuf) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(&folder).doing("write in", &folder)?, folder, end: AtomicU64::new(0) })
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, start).doing("write in", &self.folder).map(|()| start..start + bytes.len() as u64)
    }

    pub fn get(&self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut bytes, place.start).doing("read in", &self.folder).map(|()| bytes)
    }
}
