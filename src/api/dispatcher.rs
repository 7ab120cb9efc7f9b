//! Answers a server's questions from the newest snapshot, a few at a time, each within a time limit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::context::Context;
use super::printout::{Line, Printout};
use super::question::{Question, Reply};
use crate::error::{Error, Result, contain_panic};
use crate::query::{Fresh, Live, Service};
use crate::runtime::{STACK_BYTES, cores};

/// By lane, how many questions may be in progress for each core.
const TURNS_PER_CORE: [usize; 3] = [4, 1, 1];

#[derive(Clone)]
pub enum Services {
    /// New snapshots are taken up in the background, so that no request waits.
    Shared(Arc<Live<Service>>),
    /// Each request first takes up all that has changed.
    Personal(Arc<Fresh<Service>>),
}

impl Services {
    fn current(&self) -> Result<Arc<Service>> {
        match self {
            Self::Shared(live) => Ok(live.get()),
            Self::Personal(fresh) => fresh.get(),
        }
    }

    /// `None` until the first is ready.
    fn latest(&self) -> Option<Arc<Service>> {
        match self {
            Self::Shared(live) => Some(live.get()),
            Self::Personal(fresh) => fresh.latest(),
        }
    }
}

pub struct Dispatcher {
    services: Services,
    pub time_limit: Duration,
    /// By lane.
    turns: [Arc<Semaphore>; 3],
}

impl Dispatcher {
    pub fn new(services: Services, time_limit: Duration) -> Self {
        let turns = TURNS_PER_CORE.map(|turns| Semaphore::new(turns * cores().max(2)).into());
        Self { services, time_limit, turns }
    }

    pub fn snapshot(&self) -> Option<u64> {
        self.services.latest().map(|service| service.snapshot().manifest.snapshot)
    }

    pub async fn reply<Q: Question>(&self, question: Q) -> Result<Reply<Q::Answer>> {
        self.dispatch(question.lane() as usize, move |context| Reply::to(&question, context)).await
    }

    pub async fn brief_text<Q: Question>(&self, question: Q) -> Result<String> {
        let lane = question.lane() as usize;
        let write = move |context: &Context| {
            let reply = Reply::to(&question, context)?;
            let mut out = Printout::new(context.snapshot());
            question.print_briefly(&reply.answer, &mut out);
            let mut text = String::new();
            for Line::Result(line) | Line::Note(line) in &out.lines {
                text += line;
                text.push('\n');
            }
            let edits = if context.snapshot().is_draft { " with the work tree" } else { "" };
            Ok(format!("{text}(snapshot {}{edits})", reply.snapshot))
        };
        self.dispatch(lane, write).await
    }

    /// Work that passes the time limit may go on, but its result is dropped.
    async fn dispatch<T: Send + 'static>(
        &self,
        lane: usize,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let deadline = Instant::now() + self.time_limit;
        let in_turn = async {
            let turn = self.turns[lane].clone().acquire_owned().await;
            let services = self.services.clone();
            let blocking = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                let answer = || work(&Context::Server { service: &*services.current()?, deadline });
                contain_panic(answer).map_err(Error::new)?
            });
            blocking.await.map_err(Error::wrap)?
        };
        tokio::time::timeout(self.time_limit, in_turn).await.map_err(|_| {
            if self.services.latest().is_none() {
                return Error::unavailable("the index is still being built").hint("ask again in a moment");
            }
            Error::unavailable(format!("there was no answer within {} s", self.time_limit.as_secs_f64()))
                .hint("ask for less, or start the server with a higher --time-limit")
        })?
    }
}

/// For a [`Dispatcher`]. Its blocking threads can parse the deepest syntax.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(cores().div_ceil(4)).thread_stack_size(STACK_BYTES);
    builder.enable_all().build().map_err(Error::wrap)
}
