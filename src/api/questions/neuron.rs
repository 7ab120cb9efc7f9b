//! `neuron`: the methods for which one fires most.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, located};
use crate::api::question::{Lane, Question, Reply};
use crate::error::Result;
use crate::query::neurons::ranking;
use crate::query::{Neuron, Page, TopMethod};

paged! {
    /// List the methods for which a neuron fires most, strongest first.
    pub struct TopMethods {
        /// `LAYER:NUMBER`, or a neuron's name.
        pub neuron: String,
        /// By default `sparse`, or else the first.
        pub network: Option<String>,
    }
    command prints 20
}

#[derive(Serialize, JsonSchema)]
pub struct Firings {
    neuron: Neuron,
    #[serde(flatten)]
    page: Page<TopMethod>,
}

impl Question for TopMethods {
    type Answer = Firings;
    const NAME: &str = "neuron";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<Firings> {
        let window = context.window(self.offset, self.limit)?;
        let neuron = ranking::find(context.snapshot(), context.network(self.network.as_deref()), &self.neuron)?;
        let methods = ranking::top_methods(context.snapshot(), &neuron, window.reach())?;
        Ok(Firings { neuron, page: window.of(methods) })
    }

    fn print(&self, firings: &Firings, out: &mut Printout) {
        let Neuron { network, name, class, entropy, fire_rate, .. } = &firings.neuron;
        let id = firings.neuron.id();
        let name = name.as_ref().map_or(String::new(), |name| format!(", \"{name}\""));
        let rate = 100.0 * fire_rate;
        out.line(format!(
            "Neuron {id} of {network}{name}: {class}, entropy {entropy:.3}, fires for {rate:.2}% of methods"
        ));
        for top in &firings.page.results {
            out.line(format!("{:7.3}  {}", top.value, located(&top.method)));
        }
    }

    fn print_briefly(&self, firings: &Firings, out: &mut Printout) {
        out.page(&firings.page, |out, top| format!("{:.2} {}", top.value, out.place(&top.method)));
    }

    fn print_json(&self, reply: &Reply<Firings>, out: &mut Printout) {
        out.json(&json!({ "neuron": reply.answer.neuron, "methods": reply.answer.page.results }));
    }
}
