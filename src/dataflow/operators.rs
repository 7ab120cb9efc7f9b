//! The shapes of operator that the stages are made of. Their steps may fail, and the graph has one timestamp.

use std::sync::Arc;

use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Exchange, Operator};

use super::run::Run;
use crate::error::Result;
use crate::tables::kinds::Time;

pub type Flow<'scope, T> = StreamVec<'scope, Time, T>;
pub type Batches<T> = CapacityContainerBuilder<Vec<T>>;

/// Turns each item into any number of others, on the worker that has it.
pub fn each<'s, In: 'static, Out: 'static>(
    input: Flow<'s, In>,
    name: &str,
    run: &Arc<Run>,
    mut step: impl FnMut(&Run, In) -> Result<Vec<Out>> + 'static,
) -> Flow<'s, Out> {
    let run = run.clone();
    input.unary::<Batches<Out>, _, _, _>(Pipeline, name, |_, _| {
        move |input, output| {
            input.for_each(|time, items| {
                for item in items.drain(..) {
                    let mut results = run.attempt(|| step(&run, item)).unwrap_or_default();
                    output.session(&time).give_container(&mut results);
                }
            });
        }
    })
}

/// An operator with state, and with something to do once every worker has sent all its input.
pub trait Accumulator: 'static {
    type In: 'static;
    type Out: 'static;

    fn add(&mut self, run: &Run, items: Vec<Self::In>) -> Result<Vec<Self::Out>>;
    fn finish(self, run: &Run) -> Result<Vec<Self::Out>>;
}

pub fn accumulate<'s, A: Accumulator>(
    input: Flow<'s, A::In>,
    name: &str,
    run: &Arc<Run>,
    accumulator: A,
) -> Flow<'s, A::Out> {
    let run = run.clone();
    input.unary_frontier::<Batches<A::Out>, _, _, _>(Pipeline, name, |capability, _| {
        let mut state = Some((capability, accumulator));
        move |(input, frontier), output| {
            input.for_each(|time, items| {
                let (_, accumulator) = state.as_mut().expect("no input follows the end");
                let items = std::mem::take(items);
                let mut results = run.attempt(|| accumulator.add(&run, items)).unwrap_or_default();
                output.session(&time).give_container(&mut results);
            });
            if frontier.is_empty()
                && let Some((capability, accumulator)) = state.take()
            {
                let mut results = run.attempt(|| accumulator.finish(&run)).unwrap_or_default();
                output.session(&capability).give_container(&mut results);
            }
        }
    })
}

/// Hands each worker's items to `step` together, once there can be no more.
pub fn at_end<'s, In: 'static, Out: 'static>(
    input: Flow<'s, In>,
    name: &str,
    run: &Arc<Run>,
    step: impl FnOnce(&Run, Vec<In>) -> Result<Vec<Out>> + 'static,
) -> Flow<'s, Out> {
    accumulate(input, name, run, Collector { items: Vec::new(), step: Box::new(step) })
}

type LastStep<In, Out> = Box<dyn FnOnce(&Run, Vec<In>) -> Result<Vec<Out>>>;

struct Collector<In, Out> {
    items: Vec<In>,
    step: LastStep<In, Out>,
}

impl<In: 'static, Out: 'static> Accumulator for Collector<In, Out> {
    type In = In;
    type Out = Out;

    fn add(&mut self, _: &Run, mut items: Vec<In>) -> Result<Vec<Out>> {
        self.items.append(&mut items);
        Ok(Vec::new())
    }

    fn finish(self, run: &Run) -> Result<Vec<Out>> {
        (self.step)(run, self.items)
    }
}

/// Brings every worker's items to one worker of the first process, which makes one result of them. It can read the
/// files that the items name.
pub fn gather<'s, In: ExchangeData, Out: 'static>(
    input: Flow<'s, In>,
    worker: usize,
    name: &str,
    run: &Arc<Run>,
    step: impl FnOnce(&Run, Vec<In>) -> Result<Out> + 'static,
) -> Flow<'s, Out> {
    let is_here = input.scope().index() == worker;
    let route = worker as u64;
    let arrived = if run.cluster.is_some() {
        let outcomes = hand_over(input, run).exchange(move |_| route);
        each(outcomes, "Receive", run, |_, outcome| Ok(vec![outcome?]))
    } else {
        input.exchange(move |_| route)
    };
    at_end(arrived, name, run, move |run, items| if is_here { Ok(vec![step(run, items)?]) } else { Ok(Vec::new()) })
}

/// Before the flow ends, each other process makes its files visible to the first one, and adds its failure if it has one.
/// One worker can speak for all, since a frontier is empty only once every worker has finished the operators before it.
fn hand_over<'s, T: 'static>(input: Flow<'s, T>, run: &Arc<Run>) -> Flow<'s, Result<T>> {
    let worker = input.scope().index();
    let speaks_for_process = run.process() > 0 && worker.is_multiple_of(run.workers);
    let run = run.clone();
    input.unary_frontier::<Batches<Result<T>>, _, _, _>(Pipeline, "HandOver", |capability, _| {
        let mut capability = speaks_for_process.then_some(capability);
        move |(input, frontier), output| {
            input.for_each(|time, items| output.session(&time).give_iterator(items.drain(..).map(Ok)));
            if frontier.is_empty()
                && let Some(capability) = capability.take()
            {
                run.attempt(|| run.writer.flush());
                if let Err(error) = run.check() {
                    output.session(&capability).give(Err(error));
                }
            }
        }
    })
}
