//! `tags`: those that a snapshot has.

use schemars::JsonSchema;
use serde::Serialize;

use super::tag::indexed_file;
use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::api::words::count;
use crate::error::Result;
use crate::query::Page;
use crate::query::neurons::tagged::{self, Counts};

paged! {
    /// List the tags, each with the number of methods that have it.
    pub struct Tags {}
    command prints all
}

#[derive(Serialize, JsonSchema)]
pub struct TagCount {
    pub name: String,
    /// How many have it.
    pub methods: usize,
    /// How many of those are known to. The others are inferred.
    pub known: usize,
    /// Null if the tag's file cannot be read here.
    pub definition: Option<String>,
}

impl Question for Tags {
    type Answer = Page<TagCount>;
    const NAME: &str = "tags";

    fn answer(&self, context: &Context) -> Result<Self::Answer> {
        let window = context.window(self.offset, self.limit)?;
        let counts = tagged::counts(context.snapshot())?;
        let describe = |(name, Counts { methods, known }): (String, Counts)| {
            let definition = indexed_file(context.snapshot(), &name).map(|tag| tag.definition.to_string());
            TagCount { name, methods, known, definition }
        };
        Ok(window.of(counts.into_iter().map(describe)))
    }

    fn print(&self, page: &Self::Answer, out: &mut Printout) {
        out.page(page, |_, tag| format!("{}: {}, {} known", tag.name, count(tag.methods, "method"), tag.known));
    }
}
