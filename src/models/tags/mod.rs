//! Tags: their files, fitting them to a snapshot, and keeping a snapshot in step with the files.

pub mod fit;
mod folder;
mod follow;

pub use folder::TagFolder;
pub use follow::{Replacement, TagFollower};
