//! An incremental dataflow indexer for large Java codebases.
//!
//! [`index`] writes an index and [`query`] reads one. `docs/architecture.md` explains the rest.

mod api;
pub mod classfile;
pub mod cli;
pub mod cluster;
pub mod complete;
pub mod dataflow;
pub mod derived;
pub mod embed;
pub mod error;
pub mod eval;
pub mod facts;
pub mod git;
mod http;
pub mod index;
pub mod java;
pub mod lsp;
mod mcp;
pub mod models;
pub mod neurons;
mod packed;
pub mod pipeline;
pub mod progress;
pub mod project;
pub mod query;
pub mod resolve;
pub mod runtime;
pub mod search;
mod secret;
pub mod store;
pub mod tables;
mod web;
