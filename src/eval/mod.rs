//! The papers' experiments, on any index, and the training of the ranker, which is made of the same parts.

pub mod behaviours;
pub mod completion;
pub mod name_sites;
pub mod naturalness;
pub mod neurons;
pub mod ranker;
pub mod sampling;
pub mod scratch;
pub mod search;
