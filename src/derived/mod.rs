//! What readers work out from snapshots and keep for next time, under `derived/`. It can be deleted or damaged at any
//! moment, and an index that cannot be written does without.

pub mod completion;
pub mod correlation;
pub mod digests;
mod files;
pub mod firings;
mod merge_policy;
pub mod names;
pub mod search;
mod segments;
pub mod text;

pub use files::{Files, folder};
