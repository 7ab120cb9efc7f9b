//! Follows an index, so that a server takes up each new snapshot without a restart.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Result;
use crate::runtime::{cores, with_pool};
use crate::tables::read::Snapshot;

const DISK_POLL: Duration = Duration::from_millis(50);
const BUCKET_POLL: Duration = Duration::from_secs(1);

/// Something that is made from the newest snapshot. Whoever has an older one keeps it for as long as they like.
pub struct Live<T>(Arc<Mutex<Arc<T>>>);

impl<T: Send + Sync + 'static> Live<T> {
    /// `first` was made from `snapshot`. `make` also gets what was made last. It runs on a thread of its own,
    /// which ends with this value. If it fails, the last result stands, and `on_failure` hears of it once.
    pub fn follow(
        mut snapshot: Arc<Snapshot>,
        first: T,
        make: impl Fn(Arc<Snapshot>, &T) -> Result<T> + Send + 'static,
        on_failure: fn(&crate::error::Error),
    ) -> Self {
        let current = Arc::new(Mutex::new(Arc::new(first)));
        let shared: Weak<_> = Arc::downgrade(&current);
        let poll = if snapshot.store.is_in_bucket() { BUCKET_POLL } else { DISK_POLL };
        let follow = move || {
            let mut seen = None;
            let mut is_failing = false;
            loop {
                std::thread::sleep(poll);
                let Some(current) = shared.upgrade() else { return };
                let stamp = snapshot.store.stamp(&snapshot.head).ok().flatten();
                if stamp == seen && !is_failing {
                    continue;
                }
                seen = stamp;
                let outcome = catch_up(&mut snapshot, &current, &make);
                if let Err(error) = &outcome {
                    if !is_failing {
                        on_failure(error);
                    }
                    std::thread::sleep(BUCKET_POLL);
                }
                is_failing = outcome.is_err();
            }
        };
        // It has threads of its own, and half the cores, so that no request waits behind its work.
        std::thread::spawn(|| with_pool(cores().div_ceil(2), follow));
        Self(current)
    }

    pub fn get(&self) -> Arc<T> {
        self.0.lock().clone()
    }
}

fn catch_up<T>(
    snapshot: &mut Arc<Snapshot>,
    current: &Mutex<Arc<T>>,
    make: impl Fn(Arc<Snapshot>, &T) -> Result<T>,
) -> Result<()> {
    let Some(newer) = snapshot.newer()?.map(Arc::new) else { return Ok(()) };
    let last = current.lock().clone();
    let next = make(newer.clone(), &last)?;
    *current.lock() = Arc::new(next);
    newer.store.trim_copies(&newer.manifest);
    *snapshot = newer;
    Ok(())
}
