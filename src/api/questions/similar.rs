//! `similar`.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::{MethodName, paged};
use crate::api::printout::{Printout, located};
use crate::api::question::{Question, Reply};
use crate::error::Result;
use crate::query::{self, Method, Page};

paged! {
    /// List the methods that are most like one, by the cosine of their vectors.
    pub struct Similar {
        /// A method_id, Type.method, 'Type#method(int, String)' or File.java:LINE.
        method: MethodName,
        /// The name of an embedding in the pipeline. By default `blend`, or on a server the one that search uses.
        #[arg(long, value_name = "NAME")]
        embedding: Option<String>,
    }
    command prints 10
}

#[derive(Serialize, JsonSchema)]
pub struct Neighbours {
    #[serde(flatten)]
    page: Page<query::Similar>,
    #[serde(skip)]
    method: Method,
    #[serde(skip)]
    embedding: Option<String>,
}

impl Question for Similar {
    type Answer = Neighbours;
    const NAME: &str = "similar";

    /// A server has the search index at hand, which is approximate and far faster. A command scans every vector.
    fn answer(&self, context: &Context) -> Result<Neighbours> {
        let window = context.window(self.offset, self.limit)?;
        let mut embedding = self.embedding.as_deref();
        if !context.is_server() {
            embedding = Some(context.snapshot().embedding_name(embedding)?);
        }
        let method = context.method(&self.method.0)?;
        let nearest = match context {
            Context::Server { service, .. } => service.searcher.similar(&method, embedding, window.reach())?,
            Context::Command { snapshot, .. } => snapshot.similar(&method, embedding, window.reach())?,
        };
        Ok(Neighbours { page: window.of(nearest), method, embedding: embedding.map(String::from) })
    }

    fn print(&self, answer: &Neighbours, out: &mut Printout) {
        for similar in &answer.page.results {
            out.line(format!("{:.3}  {}", similar.similarity, located(&similar.method)));
        }
    }

    fn print_briefly(&self, answer: &Neighbours, out: &mut Printout) {
        out.page(&answer.page, |out, similar| format!("{:.2} {}", similar.similarity, out.place(&similar.method)));
    }

    fn print_json(&self, reply: &Reply<Neighbours>, out: &mut Printout) {
        let Neighbours { page, method, embedding } = &reply.answer;
        out.json(&json!({ "method": method, "embedding": embedding, "results": page.results }));
    }
}
