//! `method`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::context::Context;
use crate::api::parameters::MethodName;
use crate::api::printout::{Printout, line_list};
use crate::api::question::{Lane, Question};
use crate::error::Result;
use crate::query::Description;
use crate::query::history::successor;
use crate::search::MAX_QUERY_BYTES;

/// An agent gets no more of a method's source than this.
const MAX_BRIEF_BYTES: usize = 24_000;

/// Show one method's whole source, with its Javadoc, tags and active neurons.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// A method_id, Type.method, 'Type#method(int, String)' or File.java:LINE.
    method: MethodName,
    /// The file that a method_id was in. With it, a method is followed to its new signature, name or place.
    #[arg(skip)]
    #[serde(default)]
    #[schemars(length(max = MAX_QUERY_BYTES))]
    was_in: Option<String>,
}

impl Question for Describe {
    type Answer = Description;
    const NAME: &str = "method";

    fn lane(&self) -> Lane {
        if self.was_in.is_some() { Lane::Git } else { Lane::Quick }
    }

    fn answer(&self, context: &Context) -> Result<Description> {
        let mut method = context.method(&self.method.0);
        if let (Err(_), Ok(id), Some(path)) = (&method, self.method.0.parse(), &self.was_in)
            && let Some(id) = successor::of_method(context.snapshot(), id, &path.into(), context.deadline())?
        {
            method = context.method(&id.to_string());
        }
        context.service()?.describe(method?)
    }

    fn print(&self, description: &Description, out: &mut Printout) {
        print_heading(description, out);
        out.line(&description.source);
        if description.neurons.iter().any(|neuron| neuron.name.is_some()) {
            out.line("");
        }
        let mut names = Vec::new();
        for neuron in &description.neurons {
            match (&neuron.name, &neuron.skeleton) {
                (Some(name), Some(_)) => out.line(format!("It {name}:{}", line_list(&neuron.lines))),
                (Some(name), None) => names.push(name.as_str()),
                (None, _) => {}
            }
        }
        if !names.is_empty() {
            out.line(format!("Neurons: {}", names.join(", ")));
        }
    }

    fn print_briefly(&self, description: &Description, out: &mut Printout) {
        print_heading(description, out);
        let (shown, cut) = description.source.split_at(description.source.floor_char_boundary(MAX_BRIEF_BYTES));
        out.line(shown);
        if !cut.is_empty() {
            out.note(format!("({} more lines)", cut.lines().count()));
        }
    }
}

fn print_heading(description: &Description, out: &mut Printout) {
    let Description { method, end_line, doc, tags, inferred_tags, .. } = description;
    let spell = |tag| if inferred_tags.contains(tag) { format!("{tag} (inferred)") } else { tag.to_string() };
    let tags: Vec<String> = tags.iter().map(spell).collect();
    let tags = if tags.is_empty() { String::new() } else { format!(", tags: {}", tags.join(", ")) };
    out.line(format!("{} to line {end_line}{tags}", out.place(method)));
    if let Some(doc) = doc {
        out.line(format!("/** {doc} */"));
    }
}
