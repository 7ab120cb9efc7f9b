//! `tag`: the methods that have one.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, located};
use crate::api::question::{Lane, Question};
use crate::api::words::{count, percent};
use crate::error::Error;
use crate::error::Result;
use crate::query::neurons::tagged;
use crate::query::{Page, Rollup, TaggedMethod};

paged! {
    /// List the methods that have a tag, highest score first.
    pub struct Tagged {
        /// The tag's name.
        pub tag: String,
    }
    command prints 10
}

#[derive(Serialize, JsonSchema)]
pub struct TaggedMethods {
    /// On all pages together.
    pub count: usize,
    #[serde(flatten)]
    pub page: Page<TaggedMethod>,
    #[serde(skip)]
    pub repos: Vec<Rollup>,
    #[serde(skip)]
    pub packages: Vec<Rollup>,
}

impl Question for Tagged {
    type Answer = TaggedMethods;
    const NAME: &str = "tag";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<TaggedMethods> {
        // A command has the tag's file, and says why it has no rows.
        if context.is_server() && !context.snapshot().manifest.tags.contains_key(&self.tag) {
            return Err(Error::not_found(format!("there is no tag `{}`", self.tag)));
        }
        let window = context.window(self.offset, self.limit)?;
        let tagged::Tagged { methods, repos, packages } = tagged::methods_with(context.snapshot(), &self.tag)?;
        Ok(TaggedMethods { count: methods.len(), page: window.of(methods), repos, packages })
    }

    fn print(&self, answer: &TaggedMethods, out: &mut Printout) {
        out.line(format!("{} have it:", count(answer.count, "method")));
        for Rollup { repo, package, tagged, methods } in
            answer.repos.iter().chain(answer.packages.iter().take(self.limit))
        {
            let share = percent(*tagged as f64 / *methods as f64);
            let package = package.as_ref().map_or(String::new(), |package| format!("  {package}"));
            out.line(format!("{tagged:>7} of {methods:<7} {share:>6}  {repo}{package}"));
        }
        out.line("");
        for tagged in &answer.page.results {
            out.line(format!("{:7.3}  {}", tagged.score, located(&tagged.method)));
        }
    }

    fn print_briefly(&self, answer: &TaggedMethods, out: &mut Printout) {
        out.page(&answer.page, |out, tagged| format!("{:.2} {}", tagged.score, out.place(&tagged.method)));
    }
}
