//! Starts timely's workers, on threads and across a cluster, and runs the graph to its end.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::{CommsGuard, initialize_networking_from_sockets};
use timely::communication::{Allocator, AllocatorBuilder, Hooks};
use timely::dataflow::operators::vec::Map;
use timely::worker::Worker;

use super::graph::{self, Outputs};
use super::handle::Work;
use super::manifest::Next;
use super::pipe::Pipe;
use super::plan::Plan;
use super::run::{Inputs, Run};
use super::tables::Tables;
use crate::error::{Error, Result, contain_panic};
use crate::progress::{Progress, relay};
use crate::runtime;

/// How often a waiting worker looks whether another has died.
const FAILURE_POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Finished {
    /// Only the first process gets it.
    pub next: Option<Next>,
    /// This process's share.
    pub work: Work,
}

/// Makes one snapshot. In a cluster every process calls this, and only the first has the plan.
pub fn execute(inputs: Inputs, tables: &Tables, mut plan: Option<Plan>, progress: &dyn Progress) -> Result<Finished> {
    let (sender, listener) = relay();
    let cluster = inputs.cluster.clone();
    let abort = |error: &Error| {
        // The other processes have started their graphs, and would wait for this one.
        if let Some(cluster) = &cluster {
            cluster.abort(error);
        }
    };
    let run = Arc::new(Run::new(inputs, sender).inspect_err(abort)?);
    let (builders, network) = allocators(&run).inspect_err(abort)?;
    let results = std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for builder in builders {
            let run = run.clone();
            let plan = plan.take();
            // timely's own threads have small stacks.
            threads.push(runtime::spawn(scope, move || {
                let finished = contain_panic(|| work(builder, &run, tables, plan)).unwrap_or_else(|message| {
                    run.abandon(Error::new(message));
                    Finished::default()
                });
                run.check().map(|()| finished)
            }));
        }
        drop(run);
        listener.pass_on(progress);
        threads.into_iter().map(runtime::join).collect::<Result<Vec<_>>>()
    });
    drop(network);
    let mut finished = Finished::default();
    for Finished { next, work } in results? {
        finished.next = finished.next.or(next);
        finished.work += work;
    }
    Ok(finished)
}

fn allocators(run: &Run) -> Result<(Vec<AllocatorBuilder>, Option<CommsGuard>)> {
    let hooks = Hooks::default();
    let local = ProcessBuilder::new_typed_vector(run.workers, hooks.refill.clone(), None);
    let Some(cluster) = &run.cluster else {
        return Ok((local.into_iter().map(AllocatorBuilder::Process).collect(), None));
    };
    let pipes = cluster.data_channels().into_iter().map(|channel| channel.map(Pipe::new)).collect();
    let connected = initialize_networking_from_sockets(local, pipes, cluster.process, run.workers, hooks);
    let (builders, network) = connected.map_err(Error::wrap)?;
    Ok((builders.into_iter().map(AllocatorBuilder::Tcp).collect(), Some(network)))
}

fn work(builder: AllocatorBuilder, run: &Arc<Run>, tables: &Tables, plan: Option<Plan>) -> Finished {
    let allocator = match builder {
        AllocatorBuilder::Process(builder) => Allocator::Process(builder.build()),
        AllocatorBuilder::Tcp(builder) => Allocator::Tcp(builder.build()),
        AllocatorBuilder::Thread(_) => unreachable!("none was asked for"),
    };
    // Without a clock, a worker that has to wait spins instead of sleeping.
    let mut worker = Worker::new(timely::WorkerConfig::default(), allocator, Some(Instant::now()));
    let finished = Rc::new(RefCell::new(Finished::default()));
    worker.dataflow(|scope| {
        let Outputs { next, written } = graph::build(scope, run, tables, plan);
        let for_next = finished.clone();
        let for_work = finished.clone();
        next.map(move |next| for_next.borrow_mut().next = Some(next));
        written.map(move |handle| for_work.borrow_mut().work += handle.work);
    });
    while worker.has_dataflows() && run.can_drain() {
        worker.step_or_park(Some(FAILURE_POLL));
    }
    finished.take()
}
