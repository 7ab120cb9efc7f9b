//! Questions about change, which are answered from git.

pub mod changes;
pub mod declarations;
mod locate;
mod matching;
pub mod patch;
pub mod revisions;
pub mod successor;
mod trail;
pub mod types_and_fields;

pub use matching::likeness;
