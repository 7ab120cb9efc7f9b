//! The questions that `docs/library.md` offers as methods of a snapshot.

use super::Window;
use super::graph::Tests;
use super::graph::calls::{self, CallGraph, Reach};
use super::history::changes::{self, Diff};
use super::history::revisions::{self, Revision};
use super::impact::{self, Impact};
use super::neurons::ranking::{self, Ranking};
use super::similar::{self, Similar};
use super::status::{self, Status};
use crate::error::Result;
use crate::progress::Silent;
use crate::tables::read::{Method, Neuron, Snapshot, methods};

impl Snapshot {
    /// The one method that a name stands for. An ambiguous name is an error that lists the choices.
    pub fn method(&self, name: &str) -> Result<Method> {
        methods::find_one(self, name)
    }

    /// The callers or callees of the roots, each at its least depth.
    pub fn call_graph(&self, roots: Vec<Method>, reach: Reach) -> Result<CallGraph> {
        calls::call_graph(self, roots, reach, Tests::Last, usize::MAX)
    }

    /// The methods whose vectors are nearest to this one's, nearest first.
    pub fn similar(&self, method: &Method, embedding: Option<&str>, limit: usize) -> Result<Vec<Similar>> {
        similar::nearest(self, method, embedding, limit)
    }

    /// The commits that changed a method, newest first.
    pub fn history(&self, method: &Method, limit: usize) -> Result<Vec<Revision>> {
        revisions::of_method(self, method, limit, None)
    }

    /// The methods that differ between two revisions or heads.
    pub fn diff(&self, repo: Option<&str>, old: &str, new: &str) -> Result<Diff> {
        changes::between(self, repo, old, new, None)
    }

    /// The callers and tests that those differences reach.
    pub fn impact(&self, repo: Option<&str>, old: &str, new: &str) -> Result<Impact> {
        let callers = Window { offset: 0, limit: usize::MAX };
        impact::of_change(self, &impact::Request { repo, old: Some(old), new: Some(new), callers }, &Silent)
    }

    /// A network's neurons, the likeliest detectors first.
    pub fn ranked_neurons(&self, network: Option<&str>, by: Ranking) -> Result<Vec<Neuron>> {
        ranking::ranked_neurons(self, network, by)
    }

    /// What is indexed, and what is not.
    pub fn status(&self) -> Result<Status> {
        status::of_snapshot(self)
    }
}
