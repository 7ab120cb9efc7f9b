//! An incremental dataflow indexer for large Java codebases.

pub mod classfile;
pub mod complete;
pub mod embed;
pub mod error;
pub mod facts;
pub mod git;
pub mod java;
pub mod neurons;
pub mod pipeline;
pub mod project;
pub mod resolve;
pub mod runtime;
