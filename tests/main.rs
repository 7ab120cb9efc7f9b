//! The integration tests, in one binary so that they link once. Run them with `tests/run`.

mod bucket;
mod call_graph;
mod cluster;
mod completion;
mod documents;
mod editor;
mod embeddings;
mod extraction;
mod faults;
mod history;
mod incremental;
mod libraries;
mod models;
mod neurons;
mod onnx;
mod operation;
mod property;
mod relay;
mod remotes;
mod repositories;
mod resolution;
mod robustness;
mod search;
mod server;
mod support;
mod tags;
