//! The writer's lock on a bucket: a file that its holder keeps rewriting.
//!
//! No clocks are compared. Another writer watches the file, and takes it over only if it stays the same for as
//! long as its holder said that it never would.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::{RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::bucket::Bucket;
use super::medium::Medium;
use crate::error::{Error, Result};
use crate::runtime::patience;

const FILE: &str = "dendra.lock";
const BEATS_PER_TERM: u32 = 4;

#[derive(Clone, Serialize, Deserialize)]
struct Claim {
    holder: String,
    id: u64,
    term: Duration,
    beat: u64,
}

pub struct Lease {
    held: Arc<Held>,
    renewing: Option<(Sender<()>, JoinHandle<()>)>,
    /// The last holder did not let go, and may yet wake up.
    pub was_taken_over: bool,
}

struct Held {
    bucket: Arc<Bucket>,
    /// `None` once another writer has it.
    claim: Mutex<Option<Claim>>,
}

impl Lease {
    pub fn take(bucket: Arc<Bucket>, holder: String) -> Result<Self> {
        let claim = Claim { holder, id: fastrand::u64(..), term: patience(), beat: 0 };
        let busy =
            |theirs: Option<Claim>| super::writer::busy(&bucket.url, theirs.as_ref().map(|it| it.holder.as_str()));
        let (first, started) = (bucket.read_tagged(FILE)?, Instant::now());
        let theirs = first.as_ref().and_then(|(_, bytes)| serde_json::from_slice::<Claim>(bytes).ok());
        let (term, mut now) = (theirs.as_ref().map_or(patience(), |it| it.term), first.clone());
        while now.is_some() && started.elapsed() < term {
            std::thread::sleep(term / (4 * BEATS_PER_TERM));
            now = bucket.read_tagged(FILE)?;
            if now.is_some() && now != first {
                return Err(busy(theirs));
            }
        }
        let was_taken_over = now.is_some();
        if !bucket.write_if(FILE, now.map(|it| it.0), claim.to_bytes())? {
            return Err(busy(bucket.last_seen(FILE).and_then(|(_, bytes)| serde_json::from_slice(&bytes).ok())));
        }

        let (held, (stop, stopped)) = (Arc::new(Held { bucket, claim: Mutex::new(Some(claim)) }), bounded(0));
        let shared = held.clone();
        let renewing = std::thread::spawn(move || {
            while stopped.recv_timeout(patience() / BEATS_PER_TERM) == Err(RecvTimeoutError::Timeout) {
                // Nothing depends on it: whatever needs the lease renews it first.
                let _ = shared.renew();
            }
        });
        Ok(Self { held, renewing: Some((stop, renewing)), was_taken_over })
    }

    /// After this returns, no other writer can start for a whole term.
    pub fn confirm(&self) -> Result<()> {
        self.held.renew()
    }

    pub fn is_held(&self) -> bool {
        self.held.claim.lock().is_some()
    }
}

impl Held {
    fn renew(&self) -> Result<()> {
        let mut claim = self.claim.lock();
        while let Some(ours) = claim.as_mut() {
            // What was last seen is ours but out of date if an earlier renewal went through unanswered.
            let is_ours = |bytes: &[u8]| serde_json::from_slice::<Claim>(bytes).is_ok_and(|it| it.id == ours.id);
            let Some((tag, _)) = self.bucket.last_seen(FILE).filter(|(_, bytes)| is_ours(bytes)) else { break };
            ours.beat += 1;
            if self.bucket.write_if(FILE, Some(tag), ours.to_bytes())? {
                return Ok(());
            }
        }
        *claim = None;
        Err(Error::new(format!("another writer took over {} while this one was stopped or cut off", self.bucket.url))
            .hint("run again once the other has finished"))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, renewing)) = self.renewing.take() {
            drop(stop);
            // One that is left behind only makes the next writer wait for a term.
            let _ = (renewing.join(), self.confirm().and_then(|()| self.held.bucket.remove(&[FILE.into()])));
        }
    }
}

impl Claim {
    fn to_bytes(&self) -> bytes::Bytes {
        serde_json::to_vec(self).expect("it is plain data").into()
    }
}
