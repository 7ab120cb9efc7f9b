//! The operator graph that turns file changes into changes to everything that depends on them.
//!
//! Only keys and counts are exchanged. Source and vectors go straight from a worker to its shard.
//!
//! Differential has no checkpoints, so the store holds the state and each snapshot *hydrates by key*:
//! it feeds in only the stored rows that its changes can meet. The graph is built for one snapshot and
//! then dropped, which leaves no arrangement that a later deletion could find half loaded.

mod pipe;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::OnceLock;
use std::time::Duration;

use differential_dataflow::difference::{Abelian, IsZero, Monoid, Semigroup};
use differential_dataflow::input::{Input, InputSession};
use differential_dataflow::{Data, VecCollection};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, AllocatorBuilder, Hooks};
use timely::dataflow::ProbeHandle;
use timely::dataflow::operators::{Exchange, Inspect, Probe};
use timely::worker::Worker;

use crate::cluster::Cluster;
use crate::complete::ngram::Ngram;
use crate::error::{Error, Result, contain_panic};
use crate::facts::Key;
use crate::neurons::entropy::{Histogram, Tally};
use crate::runtime;

/// The timestamps within one snapshot.
type Phase = u64;
/// Changes are in, and their net effect is being found.
const DIFF: Phase = 0;
/// The stored rows that they meet are in.
const HYDRATED: Phase = 1;
/// Worker 0 has the files to resolve again, and is planning.
const PLANNING: Phase = 2;

/// How often a waiting worker looks for a failure elsewhere.
const WATCHFULNESS: Duration = Duration::from_millis(50);

type Facts<'scope, D, R = isize> = VecCollection<'scope, Phase, D, R>;

/// One worker's side of a snapshot: the steps that touch git and the store.
pub trait Stages {
    /// Extracts the next free shard, or returns `None` when there are no more.
    fn extract(&mut self) -> Result<Option<Changes>>;
    /// The files that looked up these keys, as pairs of key and file.
    fn stored_lookups(&mut self, keys: &[Key]) -> Result<Vec<(Key, Key)>>;
    fn stored_histogram(&mut self, neuron: Key) -> Result<Histogram>;
    /// Called on one worker of each process, after all extraction and before any resolution. The first has the files.
    fn plan_resolution(&mut self, stale_files: Vec<Key>) -> Result<()>;
    /// Takes this worker's share of the net counts.
    fn counted(&mut self, counts: Counts) -> Result<()>;
    /// Resolves the next free shard, or returns `false` when there are no more.
    fn resolve(&mut self) -> Result<bool>;
    fn finish(&mut self) -> Result<()>;
}

/// Retractions of old facts and insertions of new ones.
#[derive(Default)]
pub struct Changes {
    /// A key, with a hash of what a lookup of it finds.
    pub declarations: Vec<((Key, u64), isize)>,
    pub ngrams: Vec<(Ngram, isize)>,
    pub histograms: Vec<(Key, Histogram)>,
}

pub struct Counts {
    pub ngrams: Vec<(Ngram, isize)>,
    pub histograms: Vec<(Key, Histogram)>,
    /// The new tally of each neuron in `histograms`, unless it no longer fires at all.
    pub tallies: Vec<(Key, Tally)>,
}

/// Runs one snapshot's phases on `workers` threads of each process, and returns the first failure.
pub fn run<'s>(
    workers: usize,
    cluster: Option<&Cluster>,
    stages: &(dyn Fn() -> Box<dyn Stages + 's> + Sync),
) -> Result<()> {
    let (alarm, hooks) = (&Alarm { failure: OnceLock::new(), cluster }, Hooks::default());
    let local = ProcessBuilder::new_typed_vector(workers, hooks.refill.clone(), None);
    let (builders, network): (Vec<_>, _) = match cluster {
        None => (local.into_iter().map(AllocatorBuilder::Process).collect(), None),
        Some(cluster) => {
            let pipes = cluster.data_channels().into_iter().map(|it| it.map(pipe::Pipe::new)).collect();
            let connected = initialize_networking_from_sockets(local, pipes, cluster.process, workers, hooks);
            let (builders, network) = connected.map_err(Error::new)?;
            (builders.into_iter().map(AllocatorBuilder::Tcp).collect(), Some(network))
        }
    };
    std::thread::scope(|scope| {
        for (number, builder) in builders.into_iter().enumerate() {
            // timely's own threads have small stacks, and cannot borrow.
            runtime::spawn(scope, move || {
                let allocator = match builder {
                    AllocatorBuilder::Process(builder) => Allocator::Process(builder.build()),
                    AllocatorBuilder::Tcp(builder) => Allocator::Tcp(builder.build()),
                    AllocatorBuilder::Thread(_) => unreachable!("none was asked for"),
                };
                let mut worker = Worker::new(timely::WorkerConfig::default(), allocator, None);
                drive(&mut worker, number == 0, &mut Guarded { stages: stages(), alarm });
            });
        }
    });
    drop(network);
    alarm.check()
}

/// A key changed if some hash of it did not cancel out.
fn changed_keys(declarations: Facts<'_, (Key, u64)>) -> Facts<'_, Key> {
    declarations.threshold(|_, _| 1isize).map(|(key, _)| key).distinct()
}

/// A file is stale if it looked up a key that changed.
fn stale_files<'s>(lookups: Facts<'s, (Key, Key)>, changed: Facts<'s, Key>) -> Facts<'s, Key> {
    lookups.semijoin(changed).map(|(_, file)| file).distinct()
}

/// A neuron's histogram is the stored one plus the changes to it.
fn totals<'s>(stored: Facts<'s, Key, Histogram>, changes: Facts<'s, Key, Histogram>) -> Facts<'s, (Key, Histogram)> {
    changes.delay(|_| HYDRATED).concat(stored).count()
}

struct Inputs {
    declarations: InputSession<Phase, (Key, u64), isize>,
    ngrams: InputSession<Phase, Ngram, isize>,
    histograms: InputSession<Phase, Key, Histogram>,
    stored_lookups: InputSession<Phase, (Key, Key), isize>,
    stored_histograms: InputSession<Phase, Key, Histogram>,
}

type Output<D, R = isize> = Rc<RefCell<Vec<(D, R)>>>;

struct Outputs {
    changed_keys: Output<Key>,
    /// All on worker 0.
    stale_files: Output<Key>,
    ngrams: Output<Ngram>,
    histograms: Output<Key, Histogram>,
    totals: Output<(Key, Histogram)>,
}

fn build(worker: &mut Worker, probe: &ProbeHandle<Phase>) -> (Inputs, Outputs) {
    worker.dataflow(|scope| {
        let (declarations, declaration_changes) = scope.new_collection();
        let (ngrams, ngram_changes) = scope.new_collection();
        let (histograms, histogram_changes) = scope.new_collection();
        let (stored_lookups, lookups) = scope.new_collection();
        let (stored_histograms, stored) = scope.new_collection();

        let (changed, net_histograms) = (changed_keys(declaration_changes), histogram_changes.consolidate());
        let outputs = Outputs {
            stale_files: capture(Facts::new(stale_files(lookups, changed.clone()).inner.exchange(|_| 0)), probe),
            changed_keys: capture(changed, probe),
            ngrams: capture(ngram_changes.consolidate(), probe),
            totals: capture(totals(stored, net_histograms.clone()), probe),
            histograms: capture(net_histograms, probe),
        };
        (Inputs { declarations, ngrams, histograms, stored_lookups, stored_histograms }, outputs)
    })
}

fn capture<D: Data, R: Clone + 'static>(facts: Facts<'_, D, R>, probe: &ProbeHandle<Phase>) -> Output<D, R> {
    let output = Output::default();
    let sink = output.clone();
    facts.inner.inspect(move |(data, _, diff)| sink.borrow_mut().push((data.clone(), diff.clone()))).probe_with(probe);
    output
}

fn drive(worker: &mut Worker, is_first_here: bool, stages: &mut Guarded) {
    let (alarm, probe) = (stages.alarm, ProbeHandle::new());
    let (inputs, outputs) = build(worker, &probe);
    let Inputs { mut declarations, mut ngrams, mut histograms, mut stored_lookups, mut stored_histograms } = inputs;
    let finish_phase = |worker: &mut Worker, phase: Phase| {
        worker.step_or_park_while(Some(WATCHFULNESS), || probe.less_equal(&phase) && alarm.check().is_ok())
    };
    let keys = |output: &Output<Key>| output.take().into_iter().map(|(key, _)| key).collect::<Vec<_>>();

    while let Some(changes) = stages.attempt(|stages| stages.extract()) {
        changes.declarations.into_iter().for_each(|(fact, diff)| declarations.update(fact, diff));
        changes.ngrams.into_iter().for_each(|(ngram, diff)| ngrams.update(ngram, diff));
        changes.histograms.into_iter().for_each(|(neuron, diff)| histograms.update(neuron, diff));
        worker.step();
    }
    drop((declarations, ngrams, histograms));
    advance(&mut stored_lookups, HYDRATED);
    advance(&mut stored_histograms, HYDRATED);
    finish_phase(worker, DIFF);

    let (changed, net_histograms) = (keys(&outputs.changed_keys), outputs.histograms.take());
    stages
        .attempt(|stages| stages.stored_lookups(&changed))
        .into_iter()
        .for_each(|lookup| stored_lookups.insert(lookup));
    for &(neuron, _) in &net_histograms {
        stored_histograms.update(neuron, stages.attempt(|stages| stages.stored_histogram(neuron)));
    }
    drop(stored_histograms);
    advance(&mut stored_lookups, PLANNING);
    finish_phase(worker, HYDRATED);

    if is_first_here {
        stages.attempt(|stages| stages.plan_resolution(keys(&outputs.stale_files)));
    }
    drop(stored_lookups);
    worker.step();
    let tallies = outputs.totals.take().into_iter().map(|((neuron, total), _)| (neuron, total.tally())).collect();
    stages.attempt(|stages| {
        stages.counted(Counts { ngrams: outputs.ngrams.take(), histograms: net_histograms, tallies })
    });
    while worker.has_dataflows() && alarm.check().is_ok() {
        worker.step_or_park(Some(WATCHFULNESS));
    }

    while stages.attempt(|stages| stages.resolve()) {}
    stages.attempt(|stages| stages.finish());
}

fn advance<D: Data, R: Semigroup + 'static>(input: &mut InputSession<Phase, D, R>, phase: Phase) {
    input.advance_to(phase);
    input.flush();
}

/// The first failure, in this process or another.
struct Alarm<'c> {
    failure: OnceLock<Error>,
    cluster: Option<&'c Cluster>,
}

impl Alarm<'_> {
    fn raise(&self, error: Error) {
        self.cluster.iter().for_each(|cluster| cluster.abort(&error));
        self.failure.get_or_init(|| error);
    }

    fn check(&self) -> Result<()> {
        self.cluster.map_or_else(|| self.failure.get().cloned().map_or(Ok(()), Err), Cluster::check)
    }
}

/// After a failure anywhere, every worker skips its stages and stops waiting.
struct Guarded<'s, 'f> {
    stages: Box<dyn Stages + 's>,
    alarm: &'f Alarm<'f>,
}

impl Guarded<'_, '_> {
    fn attempt<T: Default>(&mut self, stage: impl FnOnce(&mut dyn Stages) -> Result<T>) -> T {
        if self.alarm.check().is_err() {
            return T::default();
        }
        let outcome = contain_panic(|| stage(&mut *self.stages)).map_err(Error::new).flatten();
        outcome.map_err(|error| self.alarm.raise(error)).unwrap_or_default()
    }
}

// A whole histogram serves as one difference, so a neuron is one row however many bins it has.

impl IsZero for Histogram {
    fn is_zero(&self) -> bool {
        self.counts().is_empty()
    }
}

impl Semigroup for Histogram {
    fn plus_equals(&mut self, other: &Self) {
        self.add(other);
    }
}

impl Monoid for Histogram {
    fn zero() -> Self {
        Self::default()
    }
}

impl Abelian for Histogram {
    fn negate(&mut self) {
        *self = Self::new(self.counts().iter().map(|&(bin, count)| (bin, -count)).collect());
    }
}
