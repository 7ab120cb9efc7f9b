//! The questions that the HTTP and MCP servers answer. Each is defined once, here, and the doc comments
//! become their OpenAPI description and their tools' schemas.

mod operations;

use std::time::{Duration, Instant};

pub use operations::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use crate::error::{Error, Result, contain_panic};
use crate::query::{Live, Service};

/// The parameters of a question.
pub trait Operation: DeserializeOwned + JsonSchema + Send + 'static {
    type Answer: Serialize + JsonSchema + Send;
    const NAME: &'static str;
    const LANE: Lane = Lane::Quick;

    fn answer(self, service: &Service, deadline: Instant) -> Result<Self::Answer>;
}

/// Operations wait only for others in their own lane.
pub enum Lane {
    Quick,
    /// It reads a whole table.
    Scan,
    /// It may read much of git's history.
    Git,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Reply<T> {
    /// The number of the snapshot that the whole answer comes from.
    pub snapshot: u64,
    #[serde(flatten)]
    pub answer: T,
}

/// Runs operations on the newest snapshot, a few at a time, each within a time limit.
pub struct Desk {
    service: Live<Service>,
    pub time_limit: Duration,
    /// By lane.
    turns: [std::sync::Arc<Semaphore>; 3],
}

impl Desk {
    pub fn new(service: Live<Service>, time_limit: Duration) -> Self {
        let turns =
            [4, 1, 1].map(|for_each_core| Semaphore::new(for_each_core * crate::runtime::cores().max(2)).into());
        Self { service, time_limit, turns }
    }

    pub fn snapshot(&self) -> u64 {
        self.service.get().snapshot().manifest.snapshot
    }

    pub fn has_several_sources(&self) -> bool {
        self.service.get().snapshot().manifest.sources.len() > 1
    }

    /// Work that passes the time limit may go on, but its answer is dropped.
    pub async fn ask<O: Operation>(&self, operation: O) -> Result<Reply<O::Answer>> {
        let deadline = Instant::now() + self.time_limit;
        let work = async {
            let turn = self.turns[O::LANE as usize].clone().acquire_owned().await;
            let service = self.service.get();
            let answer = move || {
                let _turn = turn;
                let answer = contain_panic(|| operation.answer(&service, deadline)).map_err(Error::new)??;
                Ok(Reply { snapshot: service.snapshot().manifest.snapshot, answer })
            };
            tokio::task::spawn_blocking(answer).await.map_err(Error::wrap)?
        };
        tokio::time::timeout(self.time_limit, work).await.map_err(|_| {
            Error::unavailable(format!("there was no answer within {} s", self.time_limit.as_secs_f64()))
                .hint("ask for less, or start the server with a higher --time-limit")
        })?
    }
}

/// For a [`Desk`]. Its blocking threads can parse the deepest syntax.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(crate::runtime::cores().div_ceil(4)).thread_stack_size(crate::runtime::STACK_BYTES);
    builder.enable_all().build().map_err(Error::new)
}
