//! The registry of questions. The command line, HTTP, OpenAPI and MCP all take their questions from [`register`], so
//! they cannot drift apart.

mod columns;
mod context;
mod dispatcher;
mod parameters;
mod printout;
mod question;
pub mod questions;
pub mod words;

pub use context::Context;
pub use dispatcher::{Dispatcher, Services, runtime};
pub use printout::{Line, Printout};
pub use question::{Question, Registry, Reply, Verb};
use questions::{
    calls, complete, diff, explore, file, grep, history, impact, implementations, method, neuron, neurons, path,
    review, search, show, similar, status, tag, tags, uses,
};

/// Adds every question, in the order in which the help and the list of tools show them.
pub fn register(registry: &mut impl Registry) {
    registry.with_command::<search::Search>();
    registry.with_command::<explore::Explore>();
    registry.with_command::<grep::Grep>();
    registry.with_command::<method::Describe>();
    registry.with_command::<show::Show>();
    registry.with_command::<uses::Uses>();
    registry.with_command::<implementations::Implementations>();
    registry.with_command::<calls::Callers>();
    registry.with_command::<calls::Callees>();
    registry.with_command::<path::Path>();
    registry.with_command::<similar::Similar>();
    registry.with_command::<history::History>();
    registry.with_command::<diff::Diff>();
    registry.with_command::<impact::Impact>();
    registry.with_command::<review::Review>();
    registry.within_command::<file::File>();
    registry.within_command::<file::Definition>();
    registry.within_command::<complete::Complete>();
    registry.within_command::<neurons::Neurons>();
    registry.within_command::<neuron::TopMethods>();
    registry.within_command::<tags::Tags>();
    registry.within_command::<tag::Tagged>();
    registry.with_command::<status::Status>();
}
