//! The papers' experiments, on any index.

pub mod neurons;
