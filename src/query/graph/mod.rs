//! Questions about the call graph.

pub mod calls;
pub mod impact;
