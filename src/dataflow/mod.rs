//! The operator graph that turns file changes into written shards. Start with [`graph`].
//!
//! Source and vectors stay with the worker that made them. Only shard handles, keys and counts are exchanged, so the
//! same graph runs on threads and on a cluster.
//!
//! Differential has no checkpoints, so the store holds the state, and a run reads only the stored rows that its changes
//! can meet. The graph is built for one snapshot and then dropped, which leaves no arrangement half loaded.

mod aggregate;
mod derive;
mod embed;
mod extract;
mod graph;
mod handle;
mod invalidate;
mod journal;
mod manifest;
mod operators;
mod parser;
mod pipe;
mod plan;
mod receipts;
mod refresh;
mod resolve;
mod rows;
mod run;
mod share;
mod sink;
mod spill;
mod tables;
mod workers;
mod write;

pub use handle::Work;
pub use journal::Journal;
pub use manifest::Next;
pub use plan::{Plan, ProjectChange};
pub use receipts::Receipts;
pub use refresh::Refresh;
pub use run::Inputs;
pub use tables::Tables;
pub use workers::{Finished, execute};
