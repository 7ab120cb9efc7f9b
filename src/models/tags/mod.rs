//! Tags: their files, fitting them to a snapshot, and keeping a snapshot in step with the files.

pub mod examples;
pub mod fit;
mod folder;
mod follow;
mod to_neurons;
pub mod to_structure;

pub use folder::TagFolder;
pub use follow::{Replacement, TagFollower};
