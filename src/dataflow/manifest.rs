//! The two points at which the first worker brings the others' results into a manifest: between extraction and
//! resolution, and at the end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use timely::dataflow::operators::Concat;
use timely::dataflow::operators::vec::Map;

use super::aggregate::Counted;
use super::handle::{Handle, Work, file_count};
use super::operators::{Flow, gather};
use super::plan::Plan;
use super::run::Run;
use super::share::Jobs;
use crate::error::{Error, Result};
use crate::facts::{Key, Text};
use crate::git::Unreadable;
use crate::store::Manifest;
use crate::tables::kinds::Facts;
use crate::tables::read::Declarations;

/// The next snapshot as extraction leaves it, which is what the resolver reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Declared {
    #[serde(with = "as_json")]
    pub manifest: Manifest,
    work: Work,
    #[serde(skip, default = "Instant::now")]
    at: Instant,
}

/// The graph's result. Its files are written, but not yet durable.
pub struct Next {
    pub manifest: Manifest,
    pub work: Work,
    pub extracted_at: Instant,
}

pub type Summarise = fn(&Run, &[Counted], &mut Manifest) -> Result<()>;

#[derive(Clone, Serialize, Deserialize)]
enum Report {
    Shard(Box<Handle>),
    Counted(Counted),
    StaleFile(Key),
    Declared(Arc<Declared>),
}

/// Puts the extracted shards in place, and makes a job of each shard that has a file to resolve.
pub fn plan_resolution<'s>(
    plan: Option<Plan>,
    shards: Flow<'s, Handle>,
    places: Flow<'s, Counted>,
    stale_files: Facts<'s, Key>,
    run: &Arc<Run>,
) -> Flow<'s, Jobs<Declared>> {
    let reports = shards
        .map(|handle| Report::Shard(handle.into()))
        .concat(places.map(Report::Counted))
        .concat(stale_files.inner.map(|(file, ..)| Report::StaleFile(file)));
    gather(reports, 0, "PlanResolution", run, |run, reports| {
        resolution_jobs(run, plan.expect("the first worker has it"), reports)
    })
}

fn resolution_jobs(run: &Run, plan: Plan, reports: Vec<Report>) -> Result<Jobs<Declared>> {
    let mut manifest = run.manifest.clone();
    for (source, shards) in manifest.sources.iter_mut().zip(plan.untouched) {
        source.shards = shards;
    }
    let mut work = Work::default();
    let mut jobs = ResolutionJobs::default();
    let mut stale_files = Vec::new();
    for report in reports {
        match report {
            Report::Shard(mut handle) => {
                work += std::mem::take(&mut handle.work);
                add_extracted(run, &mut manifest, &handle)?;
                jobs.add_extracted(*handle);
            }
            Report::Counted(counted) => add_runs(&mut manifest, &counted),
            Report::StaleFile(file) => stale_files.push(file),
            Report::Declared(_) => unreachable!("it is made here"),
        }
    }
    for source in &mut manifest.sources {
        source.shards.sort_by(|a, b| a.first_path.cmp(&b.first_path));
    }

    let works_on_all = plan.has_other_libraries || run.refresh.resolves_all;
    if works_on_all || run.refresh.visits_all_in_resolution || run.refresh.derives_all {
        jobs.add_every_shard(&manifest);
    }
    if !works_on_all {
        jobs.add_stale_files(run, &manifest, stale_files)?;
    }
    let handles = jobs.by_place.into_values().chain(jobs.emptied).collect();
    Ok(Jobs { common: Arc::new(Declared { manifest, work, at: Instant::now() }), handles, works_on_all })
}

fn add_extracted(run: &Run, manifest: &mut Manifest, handle: &Handle) -> Result<()> {
    let source = &mut manifest.sources[handle.source];
    if file_count(&handle.shard) > 0 {
        source.shards.push(handle.shard.clone());
    }
    for (path, blob) in &handle.missing {
        if let Some(process @ 1..) = handle.process {
            let mut reader = run.sources[handle.source].clone()?.reader()?;
            if !matches!(reader.read(path, blob, 0), Err(Unreadable::Missing)) {
                let cause = format!("process {process} lacks the content of {path} in {}", source.name);
                return Err(Error::new(cause).hint("give every process a whole clone"));
            }
        }
        source.missing.insert(path.clone(), blob.clone());
    }
    Ok(())
}

fn add_runs(manifest: &mut Manifest, counted: &Counted) {
    if let Counted::Runs { table, runs } = counted {
        manifest.tables.insert(table.clone(), runs.clone());
    }
}

#[derive(Default)]
struct ResolutionJobs {
    /// By source and first path.
    by_place: BTreeMap<(usize, Text), Handle>,
    /// Shards that lost their last file. The aggregates must still hear that their resolved rows are gone.
    emptied: Vec<Handle>,
}

impl ResolutionJobs {
    fn add_extracted(&mut self, handle: Handle) {
        if file_count(&handle.shard) == 0 {
            self.emptied.push(handle);
        } else if !handle.changes.is_empty() || !handle.range.is_whole() {
            self.by_place.insert((handle.source, handle.shard.first_path.clone()), handle);
        }
    }

    fn job(&mut self, manifest: &Manifest, source: usize, position: usize) -> &mut Handle {
        let shard = &manifest.sources[source].shards[position];
        let new = || Handle { source, shard: shard.clone(), ..Handle::default() };
        self.by_place.entry((source, shard.first_path.clone())).or_insert_with(new)
    }

    fn add_every_shard(&mut self, manifest: &Manifest) {
        for (source, state) in manifest.sources.iter().enumerate() {
            for position in 0..state.shards.len() {
                self.job(manifest, source, position);
            }
        }
    }

    fn add_stale_files(&mut self, run: &Run, manifest: &Manifest, mut keys: Vec<Key>) -> Result<()> {
        let declarations = Declarations::new(&run.writer, manifest);
        keys.sort_unstable();
        for key in keys {
            for file in declarations.places(key)? {
                let source = manifest.sources.iter().position(|source| source.name == file.repo);
                let source = source.expect("every place has a source");
                let job = self.job(manifest, source, manifest.sources[source].shard_index(&file.path));
                if !job.changes.contains_key(&file.path) {
                    job.stale.insert(file.path);
                }
            }
        }
        Ok(())
    }
}

/// Completes the manifest with the resolved shards, the aggregates and their summaries.
pub fn assemble<'s>(
    resolution: Flow<'s, Jobs<Declared>>,
    shards: Flow<'s, Handle>,
    counts: Flow<'s, Counted>,
    summaries: &[Summarise],
    run: &Arc<Run>,
) -> Flow<'s, Next> {
    let summaries = summaries.to_vec();
    let reports = resolution
        .map(|jobs| Report::Declared(jobs.common))
        .concat(shards.map(|handle| Report::Shard(handle.without_paths().into())))
        .concat(counts.map(Report::Counted));
    gather(reports, 0, "Assemble", run, move |run, reports| next_manifest(run, reports, &summaries))
}

fn next_manifest(run: &Run, reports: Vec<Report>, summaries: &[Summarise]) -> Result<Next> {
    let mut next = None;
    let mut handles = Vec::new();
    let mut counts = Vec::new();
    for report in reports {
        match report {
            Report::Declared(declared) => {
                let Declared { manifest, work, at } = Arc::unwrap_or_clone(declared);
                next = Some(Next { manifest, work, extracted_at: at });
            }
            Report::Shard(handle) => handles.push(handle),
            Report::Counted(counted) => counts.push(counted),
            Report::StaleFile(_) => unreachable!("they have been resolved"),
        }
    }
    let mut next = next.expect("resolution was planned");
    for handle in handles.into_iter().filter(|handle| file_count(&handle.shard) > 0) {
        let source = &mut next.manifest.sources[handle.source];
        let position = source.shard_index(&handle.shard.first_path);
        source.shards[position] = handle.shard;
        next.work += handle.work;
    }
    for counted in &counts {
        add_runs(&mut next.manifest, counted);
    }
    for summarise in summaries {
        summarise(run, &counts, &mut next.manifest)?;
    }
    Ok(next)
}

/// timely's encoding cannot read a manifest, whose settings are free-form.
mod as_json {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use crate::store::Manifest;

    pub fn serialize<S: Serializer>(manifest: &Manifest, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(manifest).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Manifest, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
