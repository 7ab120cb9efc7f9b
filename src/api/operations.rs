//! Each operation's parameters and answer.

use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Lane, Operation};
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::query::{self, Change, Direction, Found, Method, Page, Reach, Service, Window};
use crate::search::MAX_QUERY_BYTES;

const MAX_LIMIT: usize = 500;
const MAX_DEPTH: usize = 4;

fn ten() -> usize {
    10
}

fn one() -> usize {
    1
}

fn within(name: &str, value: usize, most: usize) -> Result<usize> {
    match value {
        1.. if value <= most => Ok(value),
        _ => Err(Error::usage(format!("`{name}` is {value}, and must be from 1 to {most}"))),
    }
}

/// Declares parameters that end with `offset` and `limit`.
macro_rules! paged {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// How many results to skip.
            #[serde(default)]
            #[schemars(range(max = query::MAX_RESULTS - MAX_LIMIT))]
            offset: usize,
            /// The most results to return.
            #[serde(default = "ten")]
            #[schemars(range(min = 1, max = MAX_LIMIT))]
            limit: usize,
        }

        impl $name {
            fn window(&self) -> Result<Window> {
                let window = Window { offset: self.offset, limit: within("limit", self.limit, MAX_LIMIT)? };
                window.reach().map(|_| window)
            }
        }
    };
}

/// A `method_id`, `Type.method`, `Type#method(int, String)` or `File.java:LINE`.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct MethodName(#[schemars(length(min = 1, max = MAX_QUERY_BYTES))] String);

impl MethodName {
    fn find(&self, service: &Service) -> Result<Method> {
        within("the length of method", self.0.len(), MAX_QUERY_BYTES)?;
        service.searcher.method(&self.0)
    }
}

paged! {
    /// Finds methods by a description in English or by their names, best first.
    pub struct Search {
        /// Words, identifiers, `"exact phrases"`, and filters: `repo:NAME`, `path:TEXT`, `type:NAME`,
        /// `calls:Type.method`, `tag:NAME`, `neuron:ID_OR_NAME`, `complexity:>10` and `test:false`.
        /// A `-` before a filter or a phrase excludes it.
        #[schemars(length(max = MAX_QUERY_BYTES))]
        q: String,
    }
}

impl Operation for Search {
    type Answer = Page<Found>;
    const NAME: &str = "search";

    fn answer(self, service: &Service, deadline: Instant) -> Result<Self::Answer> {
        service.searcher.search(&self.q, self.window()?, Some(deadline))
    }
}

/// Returns one method's whole source, with its Javadoc, tags and active neurons.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    method: MethodName,
}

impl Operation for Describe {
    type Answer = query::Description;
    const NAME: &str = "method";

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        service.describe(self.method.find(service)?)
    }
}

paged! {
    /// Lists the methods that are most like one, by the cosine of their vectors.
    pub struct Similar {
        method: MethodName,
        /// The name of an embedding in the pipeline. By default, the one that search uses.
        embedding: Option<String>,
    }
}

impl Operation for Similar {
    type Answer = Page<query::Similar>;
    const NAME: &str = "similar";

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        let (method, window) = (self.method.find(service)?, self.window()?);
        Ok(window.of(service.searcher.similar(&method, self.embedding.as_deref(), window.reach()?)?))
    }
}

/// The calls from one method to another.
#[derive(Serialize, JsonSchema)]
pub struct Call {
    pub caller: Method,
    pub callee: Method,
    /// In the caller's file.
    pub lines: Vec<i32>,
    /// The method that the calls name, when the callee only overrides it.
    pub via: Option<String>,
    /// Why the callee is only a name.
    pub unresolved: Option<Text>,
}

macro_rules! calls {
    ($(#[$meta:meta])* $name:ident as $path:literal) => {
        paged! {
            $(#[$meta])*
            pub struct $name {
                method: MethodName,
                /// How many calls away to look.
                #[serde(default = "one")]
                #[schemars(range(min = 1, max = MAX_DEPTH))]
                depth: usize,
                /// Whether to leave out the calls that reach a method only because it overrides their target.
                #[serde(default)]
                no_overrides: bool,
            }
        }

        impl Operation for $name {
            type Answer = Page<Call>;
            const NAME: &str = $path;

            fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
                let depth = within("depth", self.depth, MAX_DEPTH)?;
                let reach = Reach { direction: Direction::$name, depth, through_overrides: !self.no_overrides };
                calls(service, &self.method, reach, self.window()?)
            }
        }
    };
}

calls! {
    /// Lists the calls of a method, resolved by type, with those that reach it through a method that it overrides.
    Callers as "callers"
}

calls! {
    /// Lists the calls that a method makes, resolved by type, with the methods that override their targets.
    Callees as "callees"
}

fn calls(service: &Service, method: &MethodName, reach: Reach, window: Window) -> Result<Page<Call>> {
    let graph = service.snapshot().call_graph_until(vec![method.find(service)?], reach, window.reach()?)?;
    Ok(window.of(graph.edges.into_iter().map(|edge| Call {
        caller: graph.methods[edge.caller].clone(),
        callee: graph.methods[edge.callee].clone(),
        lines: edge.lines,
        via: edge.via,
        unresolved: edge.unresolved,
    })))
}

paged! {
    /// Lists the commits that changed a method, newest first, following moves and renames.
    pub struct History {
        method: MethodName,
    }
}

impl Operation for History {
    type Answer = Page<query::Revision>;
    const NAME: &str = "history";
    const LANE: Lane = Lane::Git;

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        let window = self.window()?;
        Ok(window.of(service.snapshot().history(&self.method.find(service)?, window.reach()?)?))
    }
}

paged! {
    /// Lists the methods that were added, removed, changed, moved or renamed between two commits.
    pub struct Diff {
        /// The old commit: a revision such as `HEAD~3`, or the name of a head.
        from: String,
        /// The new commit.
        to: String,
        /// The source, if the index has several.
        repo: Option<String>,
    }
}

impl Operation for Diff {
    type Answer = Page<Change>;
    const NAME: &str = "diff";
    const LANE: Lane = Lane::Git;

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        // git would take `:/PATTERN` as a search of every commit message.
        if let Some(rev) =
            [&self.from, &self.to].into_iter().find(|rev| rev.len() > 250 || rev.contains([':', '{', '\0']))
        {
            return Err(
                Error::usage(format!("`{rev:.40}` is not a plain revision")).hint("give a commit, a branch or a tag")
            );
        }
        Ok(self.window()?.of(service.snapshot().diff(self.repo.as_deref(), &self.from, &self.to)?.changes))
    }
}

/// Ranks the methods that can be called at a cursor, in a file that need not compile or be saved.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// From the repository's root.
    path: String,
    /// From 1.
    line: u32,
    /// From 1, in Unicode code points. Put it right after the dot, or after the first letters of the name.
    col: u32,
    /// The whole file. By default, the indexed version.
    text: Option<String>,
    /// The most suggestions to return.
    #[serde(default = "ten")]
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Suggestions {
    /// Best first, one for each name.
    pub suggestions: Vec<query::Answer>,
}

impl Operation for Complete {
    type Answer = Suggestions;
    const NAME: &str = "complete";

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        let (cursor, limit) = ([self.line, self.col].map(|it| it as usize), within("limit", self.limit, MAX_LIMIT)?);
        Ok(Suggestions { suggestions: service.complete(&self.path, self.text, cursor, limit)? })
    }
}

paged! {
    /// Lists a network's neurons, the likeliest detectors first.
    pub struct Neurons {
        /// By default `sparse`, or else the first.
        network: Option<String>,
    }
}

impl Operation for Neurons {
    type Answer = Page<query::Neuron>;
    const NAME: &str = "neurons";

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        Ok(self.window()?.of(service
            .snapshot()
            .ranked_neurons(self.network.as_deref().or(service.snapshot().main_network()), query::Ranking::Entropy)?))
    }
}

paged! {
    /// Lists the methods for which a neuron fires most.
    pub struct TopMethods {
        /// `LAYER:NUMBER`, or a neuron's name.
        neuron: String,
        /// By default `sparse`, or else the first.
        network: Option<String>,
    }
}

impl Operation for TopMethods {
    type Answer = Page<query::TopMethod>;
    const NAME: &str = "neuron";
    const LANE: Lane = Lane::Scan;

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        let (snapshot, window) = (service.snapshot(), self.window()?);
        Ok(window.of(snapshot.top_methods(
            &snapshot.neuron(self.network.as_deref().or(service.snapshot().main_network()), &self.neuron)?,
            window.reach()?,
        )?))
    }
}

paged! {
    /// Lists the tags.
    pub struct Tags {}
}

#[derive(Serialize, JsonSchema)]
pub struct TagCount {
    pub name: String,
    /// How many have it.
    pub methods: usize,
}

impl Operation for Tags {
    type Answer = Page<TagCount>;
    const NAME: &str = "tags";

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        Ok(self.window()?.of(service
            .snapshot()
            .tag_counts()?
            .into_iter()
            .map(|(name, methods)| TagCount { name, methods })))
    }
}

paged! {
    /// Lists the methods that have a tag, highest score first.
    pub struct Tagged {
        tag: String,
    }
}

impl Operation for Tagged {
    type Answer = Page<query::TaggedMethod>;
    const NAME: &str = "tag";
    const LANE: Lane = Lane::Scan;

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        if !service.snapshot().manifest.tags.contains_key(&self.tag) {
            return Err(Error::not_found(format!("there is no tag `{}`", self.tag)));
        }
        Ok(self.window()?.of(service.snapshot().tagged(&self.tag)?.methods))
    }
}

/// Says which repositories and commits are indexed, how much, and what could not be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {}

#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub status: Arc<query::Status>,
    pub tags: Vec<String>,
}

impl Operation for Status {
    type Answer = Health;
    const NAME: &str = "status";
    const LANE: Lane = Lane::Scan;

    fn answer(self, service: &Service, _: Instant) -> Result<Self::Answer> {
        Ok(Health { status: service.status()?, tags: service.snapshot().manifest.tags.keys().cloned().collect() })
    }
}
