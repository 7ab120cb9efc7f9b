//! How long work tells whoever is waiting where it stands.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, unbounded};

const RELAY_INTERVAL: Duration = Duration::from_millis(100);

pub trait Progress: Sync {
    /// A stage begins. `total` is zero if its size is not known.
    fn begin(&self, _stage: &str, _total: usize) {}
    fn advance(&self, _done: usize) {}
    /// An epoch of training has ended with this mean loss.
    fn loss(&self, _loss: f32) {}
}

pub struct Silent;

impl Progress for Silent {}

/// Reports for threads that cannot borrow the real [`Progress`].
pub struct Relay {
    stages: Sender<(String, usize)>,
    done: Arc<AtomicUsize>,
}

pub struct Listener {
    stages: Receiver<(String, usize)>,
    done: Arc<AtomicUsize>,
}

pub fn relay() -> (Relay, Listener) {
    let (sender, receiver) = unbounded();
    let done = Arc::new(AtomicUsize::new(0));
    (Relay { stages: sender, done: done.clone() }, Listener { stages: receiver, done })
}

impl Progress for Relay {
    fn begin(&self, stage: &str, total: usize) {
        self.done.store(0, Ordering::Relaxed);
        // Without a listener, nobody is waiting.
        let _ = self.stages.send((stage.into(), total));
    }

    fn advance(&self, done: usize) {
        self.done.fetch_add(done, Ordering::Relaxed);
    }
}

impl Listener {
    /// Returns once the relay has been dropped.
    pub fn pass_on(self, progress: &dyn Progress) {
        loop {
            match self.stages.recv_timeout(RELAY_INTERVAL) {
                Ok((stage, total)) => progress.begin(&stage, total),
                Err(RecvTimeoutError::Timeout) => progress.advance(self.done.swap(0, Ordering::Relaxed)),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}
