//! Spreads a stage's shards over the workers.
//!
//! Shards differ greatly in cost, so they are dealt only to processes. The workers of a process get the same list, and
//! each takes the next shard when it is free. That shard passes through the following operators before the worker takes
//! another, so memory holds one shard for each worker.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use timely::ExchangeData;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Exchange, Operator};

use super::handle::Handle;
use super::operators::{Batches, Flow, each};
use super::run::Run;
use crate::error::Result;
use crate::progress::Progress;

/// The shards of one stage, and what it needs to know for all of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Jobs<Common> {
    pub common: Arc<Common>,
    pub handles: Vec<Handle>,
    /// Whether the stage works on every file of a shard, and not only on those that changed.
    pub works_on_all: bool,
}

impl<Common> Clone for Jobs<Common> {
    fn clone(&self) -> Self {
        Self { common: self.common.clone(), handles: self.handles.clone(), works_on_all: self.works_on_all }
    }
}

/// One process's jobs.
#[derive(Serialize, Deserialize)]
struct Share<Common> {
    jobs: Jobs<Common>,
    #[serde(skip)]
    taken: AtomicUsize,
}

/// What a stage made of a shard, and the rest of that shard if it stopped early.
pub type Step<T> = (T, Option<Handle>);

/// Runs `step` once for each handle, on some worker. `stage` is what a progress bar calls it.
pub fn share_out<'s, Common: ExchangeData + Sync, Out: 'static>(
    jobs: Flow<'s, Jobs<Common>>,
    stage: &'static str,
    run: &Arc<Run>,
    step: impl FnMut(&Run, &Jobs<Common>, Handle) -> Result<Step<Out>> + 'static,
) -> Flow<'s, Out> {
    let for_processes = each(jobs, "Deal", run, deal).exchange(|(worker, _)| *worker as u64);
    let for_workers = each(for_processes, "Share", run, move |run, (first_worker, mut jobs)| {
        let threads = run.workers / jobs.handles.len().max(1);
        for handle in &mut jobs.handles {
            handle.threads = threads;
        }
        run.progress.begin(stage, jobs.handles.iter().map(|handle| handle.size(jobs.works_on_all)).sum());
        let share = Arc::new(Share { jobs, taken: AtomicUsize::new(0) });
        Ok((0..run.workers).map(|worker| (first_worker + worker, share.clone())).collect())
    });
    take_turns(for_workers.exchange(|(worker, _)| *worker as u64), stage, run, step)
}

/// Each process's jobs, with the number of its first worker.
fn deal<Common>(run: &Run, jobs: Jobs<Common>) -> Result<Vec<(usize, Jobs<Common>)>> {
    if run.cluster.is_some() {
        // The jobs name files that this process has just written.
        run.writer.flush()?;
    }
    let Jobs { common, handles, works_on_all } = jobs;
    let mut shares = Vec::new();
    for process in 0..run.processes() {
        shares.push((process * run.workers, Jobs { common: common.clone(), handles: Vec::new(), works_on_all }));
    }
    for (turn, handle) in handles.into_iter().enumerate() {
        let (_, share) = &mut shares[handle.process.unwrap_or(turn % run.processes())];
        share.handles.push(handle);
    }
    Ok(shares)
}

fn take_turns<'s, Common: 'static, Out: 'static>(
    shares: Flow<'s, (usize, Arc<Share<Common>>)>,
    name: &str,
    run: &Arc<Run>,
    mut step: impl FnMut(&Run, &Jobs<Common>, Handle) -> Result<Step<Out>> + 'static,
) -> Flow<'s, Out> {
    let scope = shares.scope();
    let run = run.clone();
    shares.unary::<Batches<Out>, _, _, _>(Pipeline, name, |_, info| {
        let activator = scope.activator_for(info.address);
        let mut open = VecDeque::new();
        let mut unfinished = None;
        move |input, output| {
            input.for_each(|time, shares| {
                for (_, share) in shares.drain(..) {
                    open.push_back((time.retain_stamp(output.output_index()), share));
                }
            });
            let Some((capability, share)) = open.front() else { return };
            let next = || share.jobs.handles.get(share.taken.fetch_add(1, Ordering::Relaxed)).cloned();
            let handle = unfinished.take().or_else(next);
            match handle.and_then(|handle| run.attempt(|| step(&run, &share.jobs, handle))) {
                Some((result, rest)) => {
                    output.session(capability).give_container(&mut vec![result]);
                    unfinished = rest;
                }
                None => drop(open.pop_front()),
            }
            activator.activate();
        }
    })
}
