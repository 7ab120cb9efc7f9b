//! Brings an index up to date with its sources. `index`, `watch` and `verify` all go through [`Indexer::update`].

mod assignment;
mod assist;
mod caches;
mod context;
mod draft;
mod indexer;
mod job;
mod outcome;
mod overlay;
mod preview;
mod project;
mod recovery;
mod request;
mod snapshot;
mod sources;
mod train;
mod verify;
mod watch;

pub use assist::assist;
pub use draft::{Drafter, Subject};
pub use indexer::Indexer;
pub use outcome::Outcome;
pub use preview::{Preview, has_current_tables, preview};
pub use request::{Request, Resources};
pub use train::{Training, train_pack};
pub use verify::{Verdict, verify};
pub use watch::{Event, watch};
