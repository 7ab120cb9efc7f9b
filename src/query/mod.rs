//! Answers from one snapshot. Every interface goes through here.

mod comparison;
pub mod editor;
pub mod explore;
mod fresh;
pub mod graph;
pub mod grep;
pub mod history;
pub mod impact;
mod library;
mod live;
pub mod neurons;
mod page;
pub mod review;
pub mod scip;
mod search;
mod service;
pub mod similar;
pub mod status;

pub use editor::complete::{Answer, Buffer, Choice, Completer, Kinds};
pub use editor::language::{LanguageModels, Ranker};
pub use editor::suggestion::{Details, Example, Suggestion};
pub use editor::workspace::Workspace;
pub use fresh::Fresh;
pub use graph::Tests;
pub use graph::calls::{CallGraph, Direction, Edge, Manner, Reach};
pub use history::changes::{Change, ChangeKind, Diff, Version};
pub use history::revisions::Revision;
pub use impact::{Impact, TestClass};
pub use live::Live;
pub use neurons::drift::Drift;
pub use neurons::probe::{Probe, ProbedNeuron, Protocol};
pub use neurons::ranking::{Ranking, TopMethod};
pub use neurons::report::Report;
pub use neurons::tagged::{Rollup, Tagged, TaggedMethod};
pub use page::{MAX_RESULTS, Page, Window};
pub use search::{Found, Results, Searcher};
pub use service::{Description, Service};
pub use similar::Similar;
pub use status::Status;

pub use crate::derived::completion::SiteIndex;
pub use crate::tables::read::{Declaration, Method, Neuron, Snapshot, Symbol};
