//! `method`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::context::Context;
use crate::api::parameters::MethodName;
use crate::api::printout::Printout;
use crate::api::question::Question;
use crate::error::Result;
use crate::query::Description;

/// An agent gets no more of a method's source than this.
const MAX_BRIEF_BYTES: usize = 24_000;

/// Show one method's whole source, with its Javadoc, tags and active neurons.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// A method_id, Type.method, 'Type#method(int, String)' or File.java:LINE.
    method: MethodName,
}

impl Question for Describe {
    type Answer = Description;
    const NAME: &str = "method";

    fn answer(&self, context: &Context) -> Result<Description> {
        let method = context.method(&self.method.0)?;
        context.service()?.describe(method)
    }

    fn print(&self, description: &Description, out: &mut Printout) {
        print_heading(description, out);
        out.line(&description.source);
        let names: Vec<&str> = description.neurons.iter().filter_map(|neuron| neuron.name.as_deref()).collect();
        if !names.is_empty() {
            out.line(format!("\nNeurons: {}", names.join(", ")));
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
    let Description { method, end_line, doc, tags, .. } = description;
    let tags = if tags.is_empty() { String::new() } else { format!(", tags: {}", tags.join(" ")) };
    out.line(format!("{} to line {end_line}{tags}", out.place(method)));
    if let Some(doc) = doc {
        out.line(format!("/** {doc} */"));
    }
}
