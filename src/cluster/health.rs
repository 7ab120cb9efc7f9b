//! What all the connections of a process share: the first failure, and a count of their bytes.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use crossbeam::channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use crate::error::Error;

pub struct Health {
    pub failure: OnceLock<Error>,
    /// Dropped at the first failure, which wakes everyone who waits on `broken`.
    intact: Mutex<Option<Sender<()>>>,
    pub broken: Receiver<()>,
    pub bytes: AtomicU64,
}

impl Health {
    pub fn new() -> Self {
        let (intact, broken) = bounded(0);
        Self { failure: OnceLock::new(), intact: Mutex::new(Some(intact)), broken, bytes: AtomicU64::new(0) }
    }

    /// Returns whether it was the first.
    pub fn fail(&self, error: Error) -> bool {
        let is_first = self.failure.set(error).is_ok();
        self.intact.lock().take();
        is_first
    }
}
