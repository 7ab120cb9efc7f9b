//! Code search. Postings and vectors propose some hundred methods, and a weighted sum of signals orders them.
//!
//! An index is a list of immutable segments, parts of which may be dead. No score depends on how the
//! methods are divided between segments, or on what is dead, so an index that has followed a thousand
//! commits answers exactly as a new one does.

mod builder;
mod doubts;
mod explain;
mod filter;
mod matching;
mod messages;
mod query;
mod rank;
mod segment;
mod signals;
mod terms;
pub mod text;
mod vectors;
pub mod words;

use std::sync::Arc;

pub use builder::{Builder, MethodDocument, TypeDocument};
pub use explain::{Reason, Snippet};
pub use filter::{module_fits, path_fits, type_fits};
pub use query::{Condition, Kind, MAX_PASTED_BYTES, MAX_QUERY_BYTES, Query};
pub use rank::{CANDIDATES, Hit, Hits, Request};
pub use segment::{Catalogue, Record, Segment};
pub use signals::{SIGNALS, Signals};

use crate::facts::MethodId;

#[derive(Default)]
pub struct Index {
    parts: Vec<Part>,
}

/// A segment, and which of its documents count.
struct Part {
    segment: Arc<Segment>,
    /// By document. `None` if they all do.
    live: Option<Vec<bool>>,
    methods: usize,
}

/// A method: the position of its segment, and its number there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place(usize, u32);

impl Index {
    /// `groups` are the keys of the segment's groups that are alive.
    pub fn push(&mut self, segment: Arc<Segment>, groups: &[u64]) {
        let mut live = vec![false; segment.documents()];
        let mut methods = 0;
        for key in groups {
            let [own, types] = segment.group(*key);
            methods += own.len();
            for range in [own, types] {
                live[range].fill(true);
            }
        }
        self.parts.push(Part { live: live.contains(&false).then_some(live), methods, segment });
    }

    pub fn methods(&self) -> usize {
        self.parts.iter().map(|part| part.methods).sum()
    }

    pub fn find(&self, id: MethodId) -> Option<Place> {
        let in_part = |(at, part): (usize, &Part)| Some(Place(at, part.segment.find(id).find(|&it| part.is_live(it))?));
        self.parts.iter().enumerate().find_map(in_part)
    }

    pub fn record(&self, Place(part, method): Place) -> Record {
        self.parts[part].segment.record(method)
    }

    fn entry(&self, Place(part, method): Place) -> &segment::Entry {
        &self.parts[part].segment.entries()[method as usize]
    }

    /// What `work` makes of each part. Threads are worth waking only for a large index.
    fn each_part<T: Send>(&self, work: impl Fn(usize, &Part) -> T + Sync) -> Vec<T> {
        use rayon::prelude::*;
        if self.methods() > 150_000 {
            self.parts.par_iter().enumerate().map(|(at, part)| work(at, part)).collect()
        } else {
            self.parts.iter().enumerate().map(|(at, part)| work(at, part)).collect()
        }
    }
}

impl Part {
    fn is_live(&self, document: u32) -> bool {
        self.live.as_ref().is_none_or(|live| live[document as usize])
    }
}
