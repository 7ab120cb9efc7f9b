//! What a question declares.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::printout::Printout;
use crate::error::{Error, Result};

/// A question's parameters. Their doc comments become its help, its OpenAPI description and its tool's schema. A field
/// that serde skips is a flag of the command line alone.
pub trait Question: DeserializeOwned + JsonSchema + Send + 'static {
    /// As the HTTP API gives it. What serde skips is there for the text.
    type Answer: Serialize + JsonSchema + Send;

    /// Of its command, its route under `/v1` and its tool.
    const NAME: &str;
    const LANE: Lane = Lane::Quick;
    const VERBS: &[Verb] = &[Verb::Get];
    /// If not, the command indexes the current repository for the occasion when there is no index.
    const NEEDS_INDEX: bool = true;

    /// For a question whose cost depends on its parameters.
    fn lane(&self) -> Lane {
        Self::LANE
    }

    fn answer(&self, context: &Context) -> Result<Self::Answer>;

    /// For a person at a terminal.
    fn print(&self, answer: &Self::Answer, out: &mut Printout);

    /// For a coding agent, which pays for each token.
    fn print_briefly(&self, answer: &Self::Answer, out: &mut Printout) {
        self.print(answer, out);
    }

    /// For `--json`.
    fn print_json(&self, reply: &Reply<Self::Answer>, out: &mut Printout) {
        out.json(reply);
    }

    /// For a command that is to fail after it has printed its answer.
    fn failure(&self, _answer: &Self::Answer) -> Option<Error> {
        None
    }
}

/// How a question is asked over HTTP.
pub enum Verb {
    Get,
    /// With its parameters as JSON, since they may be too long for a URL.
    Post,
}

/// On a server, a question waits only for others in its own lane.
pub enum Lane {
    Quick,
    /// It reads a whole table.
    Scan,
    /// It may read much of git's history.
    Git,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Reply<T> {
    /// The number of the snapshot that the whole answer comes from.
    pub snapshot: u64,
    #[serde(flatten)]
    pub answer: T,
}

impl<T> Reply<T> {
    pub fn to<Q: Question<Answer = T>>(question: &Q, context: &Context) -> Result<Self> {
        Ok(Self { snapshot: context.snapshot().manifest.snapshot, answer: question.answer(context)? })
    }
}

/// An interface that offers every question.
pub trait Registry {
    /// A question that is a command of its own.
    fn with_command<Q: Question + clap::Args>(&mut self) {
        self.within_command::<Q>();
    }

    /// A question that the command line asks only within a command that also does other things, if at all.
    fn within_command<Q: Question>(&mut self);
}
