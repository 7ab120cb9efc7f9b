//! `tags`: those that a snapshot has.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::api::words::count;
use crate::error::Result;
use crate::query::Page;
use crate::query::neurons::tagged;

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
}

impl Question for Tags {
    type Answer = Page<TagCount>;
    const NAME: &str = "tags";

    fn answer(&self, context: &Context) -> Result<Self::Answer> {
        let window = context.window(self.offset, self.limit)?;
        let counts = tagged::counts(context.snapshot())?;
        Ok(window.of(counts.into_iter().map(|(name, methods)| TagCount { name, methods })))
    }

    fn print(&self, page: &Self::Answer, out: &mut Printout) {
        out.page(page, |_, tag| format!("{}: {}", tag.name, count(tag.methods, "method")));
    }
}
