//! One file for each question: its parameters, its answer, and that answer as text.

pub mod calls;
pub mod complete;
pub mod diff;
pub mod explore;
pub mod file;
mod graph;
pub mod grep;
pub mod history;
pub mod impact;
pub mod implementations;
pub mod method;
pub mod neuron;
pub mod neurons;
pub mod path;
pub mod review;
pub mod search;
pub mod show;
pub mod similar;
pub mod status;
pub mod tag;
pub mod tags;
pub mod uses;
