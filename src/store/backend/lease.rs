//! The writer's lock on a bucket: a file that its holder keeps rewriting.
//!
//! No clocks are compared. Another writer watches the file, and takes it over only if it stays the same for as
//! long as its holder said that it never would. A holder lets go by saying so in the file, which is never deleted.
//!
//! The file also passes the pool's *generation* from each holder to the next. See `store::gc`.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::{RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Tagged};
use crate::error::{Error, Result};
use crate::runtime::patience;

pub const FILE: &str = "dendra.lock";
const BEATS_PER_TERM: u32 = 4;

#[derive(Clone, Serialize, Deserialize)]
struct Claim {
    holder: String,
    id: u64,
    term: Duration,
    beat: u64,
    #[serde(default = "new_generation")]
    generation: u32,
    #[serde(default)]
    is_released: bool,
}

pub struct Lease {
    held: Arc<Held>,
    renewing: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Held {
    bucket: Arc<Bucket>,
    /// `None` once another writer has it.
    claim: Mutex<Option<Claim>>,
}

fn new_generation() -> u32 {
    fastrand::u32(..)
}

impl Lease {
    /// Also returns the generation.
    pub fn take(bucket: Arc<Bucket>, holder: String) -> Result<(Self, u32)> {
        let last = await_turn(&bucket)?;
        let generation = Claim::of(last.as_ref()).map_or_else(new_generation, |claim| claim.generation);
        let claim = Claim { holder, id: fastrand::u64(..), term: patience(), beat: 0, generation, is_released: false };
        if !bucket.write_if(FILE, last.map(|(tag, _)| tag), claim.to_bytes())? {
            return Err(held_by_another(&bucket));
        }

        let held = Arc::new(Held { bucket, claim: Mutex::new(Some(claim)) });
        let shared = held.clone();
        let (stop, stopped) = bounded(0);
        let renewing = std::thread::spawn(move || {
            while stopped.recv_timeout(patience() / BEATS_PER_TERM) == Err(RecvTimeoutError::Timeout) {
                // Nothing depends on it: whatever needs the lease renews it first.
                let _ = shared.renew(|_| {});
            }
        });
        Ok((Self { held, renewing: Some((stop, renewing)) }, generation))
    }

    /// Proves that no other writer has had the lock since it was taken.
    pub fn confirm(&self) -> Result<()> {
        self.held.renew(|_| {})
    }

    /// The same, and no later holder will use the generations so far.
    pub fn begin_generation(&self) -> Result<u32> {
        let generation = new_generation();
        self.held.renew(|claim| claim.generation = generation)?;
        Ok(generation)
    }

    pub fn is_held(&self) -> bool {
        self.held.claim.lock().is_some()
    }
}

/// Returns the file once it is released, or has not changed for a whole term.
fn await_turn(bucket: &Bucket) -> Result<Option<Tagged>> {
    let first = bucket.read_tagged(FILE)?;
    let term = Claim::of(first.as_ref()).map_or(patience(), |claim| claim.term);
    let started = Instant::now();
    let mut now = first.clone();
    loop {
        if now.is_none() || Claim::of(now.as_ref()).is_some_and(|claim| claim.is_released) {
            return Ok(now);
        }
        if now != first {
            return Err(held_by_another(bucket));
        }
        if started.elapsed() >= term {
            return Ok(now);
        }
        std::thread::sleep(term / (4 * BEATS_PER_TERM));
        now = bucket.read_tagged(FILE)?;
    }
}

fn held_by_another(bucket: &Bucket) -> Error {
    let theirs = Claim::of(bucket.last_seen(FILE).as_ref());
    busy(&bucket.url, theirs.as_ref().map(|claim| claim.holder.as_str()))
}

impl Held {
    fn renew(&self, change: impl Fn(&mut Claim)) -> Result<()> {
        let mut claim = self.claim.lock();
        while let Some(ours) = claim.as_mut() {
            // What was last seen is ours but out of date if an earlier renewal went through unanswered.
            let seen = self.bucket.last_seen(FILE);
            if Claim::of(seen.as_ref()).is_none_or(|stored| stored.id != ours.id) {
                break;
            }
            ours.beat += 1;
            change(ours);
            if self.bucket.write_if(FILE, seen.map(|(tag, _)| tag), ours.to_bytes())? {
                return Ok(());
            }
        }
        *claim = None;
        let cause = format!("another writer took over {} while this one was stopped or cut off", self.bucket.url);
        Err(Error::unavailable(cause).hint("run again once the other has finished"))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, renewing)) = self.renewing.take() {
            drop(stop);
            let _ = renewing.join();
            // One that is not released only makes the next writer wait for a term.
            let _ = self.held.renew(|claim| claim.is_released = true);
        }
    }
}

impl Claim {
    fn of(file: Option<&Tagged>) -> Option<Self> {
        serde_json::from_slice(&file?.1).ok()
    }

    fn to_bytes(&self) -> bytes::Bytes {
        serde_json::to_vec(self).expect("it is plain data").into()
    }
}

pub fn busy(index: &str, holder: Option<&str>) -> Error {
    Error::unavailable(format!("the index in {index} is being written by {}", holder.unwrap_or("another dendra")))
        .hint("wait for it or stop it; the lock ends with its process")
}
