//! Code search. Postings and vectors propose some hundred declarations, and a small network orders them by their signals.
//!
//! An index is a list of immutable segments, parts of which may be dead. No score depends on how the
//! files are divided between segments, or on what is dead, so an index that has followed a thousand
//! commits answers exactly as a new one does.

mod behaviours;
mod builder;
mod candidates;
mod certain;
mod doubts;
mod entries;
mod evidence;
mod explain;
mod filter;
mod matching;
mod messages;
mod order;
mod pool;
mod postings;
mod query;
mod rank;
mod ranker;
mod rough;
mod segment;
mod signals;
mod terms;
pub mod text;
mod total;
mod vectors;
pub mod words;

use std::sync::Arc;

pub use behaviours::Behaviour;
pub use builder::{Builder, Document, FileDocument, TypeDocument};
pub use explain::{Reason, Snippet};
pub use filter::path_fits;
pub use query::{Condition, Kind, MAX_PASTED_BYTES, MAX_QUERY_BYTES, Query};
pub use rank::{Hit, Hits, Request};
pub use segment::{Catalogue, Record, Segment};
pub use signals::{SIGNALS, Signals};

use crate::facts::MethodId;
use segment::Field;

#[derive(Default)]
pub struct Index {
    parts: Vec<Part>,
}

/// A segment, and which of its documents count.
struct Part {
    segment: Arc<Segment>,
    /// By document. `None` if they all do.
    live: Option<Vec<bool>>,
    /// How many of each are alive.
    methods: usize,
    documents: usize,
    files: usize,
}

/// A document: the position of its segment, and its number there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place(usize, u32);

impl Index {
    /// `groups` are the keys of the segment's groups that are alive.
    pub fn push(&mut self, segment: Arc<Segment>, groups: &[u64]) {
        let is_whole = groups.len() == segment.catalogue.groups.len();
        let live = (!is_whole).then(|| vec![false; segment.documents()]);
        let mut part = Part { segment, live, methods: 0, documents: 0, files: 0 };
        for key in groups {
            let files = part.segment.catalogue.groups[key].clone();
            part.files += files.len();
            let runs = part.segment.documents_of(files);
            part.methods += runs[0].len();
            for run in runs {
                part.documents += run.len();
                if let Some(live) = &mut part.live {
                    live[run.start as usize..run.end as usize].fill(true);
                }
            }
        }
        self.parts.push(part);
    }

    pub fn methods(&self) -> usize {
        self.parts.iter().map(|part| part.methods).sum()
    }

    pub fn find(&self, id: MethodId) -> Option<Place> {
        let in_part = |(at, part): (usize, &Part)| Some(Place(at, part.segment.find(id).find(|&it| part.is_live(it))?));
        self.parts.iter().enumerate().find_map(in_part)
    }

    pub fn record(&self, Place(part, document): Place) -> Record {
        self.parts[part].segment.record(document)
    }

    fn entry(&self, Place(part, document): Place) -> &entries::Entry {
        &self.parts[part].segment.entries()[document as usize]
    }

    fn type_of(&self, Place(part, document): Place) -> &entries::TypeEntry {
        self.parts[part].segment.type_of(document)
    }

    fn file_of(&self, Place(part, document): Place) -> &entries::FileEntry {
        self.parts[part].segment.file_of(document)
    }

    /// The binary name of the type that it is or is in.
    fn type_name(&self, place: Place) -> &str {
        self.parts[place.0].segment.text(self.type_of(place).name)
    }

    fn repo(&self, place: Place) -> &str {
        self.parts[place.0].segment.text(self.file_of(place).repo)
    }

    fn path(&self, place: Place) -> &str {
        self.parts[place.0].segment.text(self.file_of(place).path)
    }

    fn head_of(&self, Place(part, document): Place) -> Place {
        Place(part, self.parts[part].segment.head_of(document))
    }

    /// The live documents that have a term.
    fn places(&self, field: Field, term: &str) -> Vec<Place> {
        let mut places = Vec::new();
        for (at, part) in self.parts.iter().enumerate() {
            let live = part.segment.holders(field, term).into_iter().filter(|&document| part.is_live(document));
            places.extend(live.map(|document| Place(at, document)));
        }
        places
    }

    /// How many live documents have a term, up to `most`.
    fn holders(&self, field: Field, term: &str, most: usize) -> usize {
        let mut count = 0;
        for part in &self.parts {
            count += part.holders(field, term, most - count);
            if count >= most {
                return most;
            }
        }
        count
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
    /// How many live documents have a term, or if that is more than `enough`, at least so many.
    fn holders(&self, field: Field, term: &str, enough: usize) -> usize {
        let Some(list) = self.segment.list(field, term) else { return 0 };
        let Some(live) = &self.live else { return list.len };
        let count = |documents: Vec<u32>| documents.iter().filter(|&&document| live[document as usize]).count();
        let among_first = count(list.first(2 * enough));
        if among_first >= enough { among_first } else { count(list.documents()) }
    }

    fn is_live(&self, document: u32) -> bool {
        self.live.as_ref().is_none_or(|live| live[document as usize])
    }
}
