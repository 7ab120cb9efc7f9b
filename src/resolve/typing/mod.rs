//! The type system: operations on types, subtyping, and inference (JLS 4, 5 and 18).

mod bounds;
mod operations;
mod solver;
mod subtyping;

pub use solver::{Budget, Solver};
