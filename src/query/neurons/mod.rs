//! Questions about neurons and tags.

pub mod drift;
pub mod lines;
pub mod meaning;
pub mod probe;
pub mod ranking;
pub mod report;
pub mod tagged;
