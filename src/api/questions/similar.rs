//! `similar`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::{MethodName, paged};
use crate::api::printout::{Printout, line_list, located};
use crate::api::question::{Lane, Question, Reply};
use crate::error::{Error, IoContext, Result};
use crate::models::tags::examples::Passage;
use crate::neurons::pattern::Example;
use crate::query::{self, Method, Page, Window, similar};
use crate::search::MAX_QUERY_BYTES;
use crate::tables::MethodRow;
use crate::tables::read::methods;

const MAX_SNIPPET_BYTES: usize = 16_000;
const MAX_SCANNED_METHODS: u64 = 100_000;

paged! {
    /// List the methods that are most like a method, some lines of one, or a snippet.
    pub struct Similar {
        /// A method_id, Type.method, 'Type#method(int, String)', File.java:LINE or File.java:FIRST-LAST.
        #[arg(required_unless_present = "snippet")]
        method: Option<MethodName>,
        /// In place of a method: some Java statements, or a whole method. The command reads `-` from stdin.
        #[arg(long, value_name = "JAVA", conflicts_with_all = ["method", "embedding"], allow_hyphen_values = true)]
        #[schemars(length(min = 1, max = MAX_SNIPPET_BYTES))]
        snippet: Option<String>,
        /// Compare vectors, which mostly reflect words, or what the code does. Lines and snippets go by behaviour.
        #[arg(long, value_enum)]
        by: Option<Likeness>,
        /// The name of an embedding in the pipeline. By default `blend`, or on a server the one that search uses.
        #[arg(long, value_name = "NAME")]
        embedding: Option<String>,
        /// Compare every vector. Otherwise a server uses its search index, and so does a command above 100,000 methods.
        #[arg(long, conflicts_with = "snippet")]
        #[serde(default)]
        exact: bool,
    }
    command prints 10
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Likeness {
    Vector,
    Behaviour,
}

#[derive(Serialize, JsonSchema)]
pub struct Neighbours {
    #[serde(flatten)]
    page: Page<query::Similar>,
    #[serde(skip)]
    method: Option<Method>,
    #[serde(skip)]
    embedding: Option<String>,
    /// Of each result that has lines to show.
    #[serde(skip)]
    sources: Vec<crate::facts::Text>,
}

impl Question for Similar {
    type Answer = Neighbours;
    const NAME: &str = "similar";

    fn lane(&self) -> Lane {
        if self.is_by_behaviour() || self.exact { Lane::Scan } else { Lane::Quick }
    }

    fn answer(&self, context: &Context) -> Result<Neighbours> {
        let window = context.window(self.offset, self.limit)?;
        if self.is_by_behaviour() && (self.by == Some(Likeness::Vector) || self.embedding.is_some()) {
            return Err(Error::usage("an embedding compares only whole methods, and not by behaviour")
                .hint("name a method and an embedding, or leave the embedding out"));
        }
        match (&self.method, &self.snippet) {
            (Some(method), None) if self.is_by_behaviour() => {
                context.limited("the length of method", method.0.len(), MAX_QUERY_BYTES)?;
                let passage = Passage::find(context.snapshot(), &method.0)?;
                by_behaviour(context, passage.example()?, Some(passage.method), window)
            }
            (Some(method), None) => self.by_vector(context, &method.0, window),
            (None, Some(snippet)) => {
                context.limited("the length of snippet", snippet.len(), MAX_SNIPPET_BYTES)?;
                let example = if snippet == "-" && !context.is_server() {
                    let pasted = std::io::read_to_string(std::io::stdin()).doing("read", "stdin".as_ref())?;
                    similar::snippet_example(&pasted)?
                } else {
                    similar::snippet_example(snippet)?
                };
                by_behaviour(context, example, None, window)
            }
            _ => Err(Error::usage("give either `method` or `snippet`")),
        }
    }

    fn print(&self, answer: &Neighbours, out: &mut Printout) {
        for (at, similar) in answer.page.results.iter().enumerate() {
            out.line(format!("{:.3}  {}", similar.similarity, located(&similar.method)));
            if let Some(source) = answer.sources.get(at) {
                out.excerpt(&similar.method, source, &similar.lines);
            }
        }
    }

    fn print_briefly(&self, answer: &Neighbours, out: &mut Printout) {
        out.page(&answer.page, |out, similar| {
            format!("{:.2} {}{}", similar.similarity, out.place(&similar.method), line_list(&similar.lines))
        });
    }

    fn print_json(&self, reply: &Reply<Neighbours>, out: &mut Printout) {
        let Neighbours { page, method, embedding, .. } = &reply.answer;
        out.json(&json!({ "method": method, "embedding": embedding, "results": page.results }));
    }
}

impl Similar {
    fn is_by_behaviour(&self) -> bool {
        let has_lines = self.method.as_ref().is_some_and(|method| Passage::names_lines(&method.0));
        self.by == Some(Likeness::Behaviour) || self.snippet.is_some() || has_lines
    }

    /// The search index is approximate and far faster. A server has it at hand, and a command may have to make it.
    fn by_vector(&self, context: &Context, method: &str, window: Window) -> Result<Neighbours> {
        let mut embedding = self.embedding.as_deref();
        if !context.is_server() {
            embedding = Some(context.snapshot().embedding_name(embedding)?);
        }
        let method = context.method(method)?;
        let snapshot = context.snapshot();
        let is_large = snapshot.manifest.row_count::<MethodRow>() > MAX_SCANNED_METHODS;
        let has_index = context.is_server() || is_large && embedding == snapshot.search_embedding();
        let nearest = if has_index && !self.exact {
            context.service()?.searcher.similar(&method, embedding, window.reach())?
        } else {
            snapshot.similar(&method, embedding.or(snapshot.search_embedding()), window.reach())?
        };
        let embedding = embedding.map(String::from);
        Ok(Neighbours { page: window.of(nearest), method: Some(method), embedding, sources: Vec::new() })
    }
}

fn by_behaviour(context: &Context, example: Example, method: Option<Method>, window: Window) -> Result<Neighbours> {
    let snapshot = context.snapshot();
    let own = method.as_ref().and_then(|method| method.method_id);
    let page = window.of(similar::by_behaviour(snapshot, example, own, window.reach())?);
    let sources = page.results.iter().map(|it| methods::source_of(snapshot, &it.method)).collect::<Result<_>>()?;
    Ok(Neighbours { page, method, embedding: None, sources })
}
