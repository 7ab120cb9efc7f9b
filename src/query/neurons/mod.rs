//! Questions about neurons and tags.

pub mod drift;
pub mod probe;
pub mod ranking;
pub mod report;
pub mod tagged;
