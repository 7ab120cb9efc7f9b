//! `neuron`: the methods for which one fires most.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::{Printout, line_list, located};
use crate::api::question::{Lane, Question, Reply};
use crate::api::words::count;
use crate::error::Result;
use crate::query::neurons::ranking;
use crate::query::{Neuron, Page, TopMethod};

paged! {
    /// List the methods for which a neuron fires most, strongest first.
    pub struct TopMethods {
        /// A neuron's name, `behaviour:NUMBER` or `LAYER:NUMBER`.
        pub neuron: String,
        /// For `LAYER:NUMBER`, by default `sparse` or else the first.
        pub network: Option<String>,
    }
    command prints 20
}

#[derive(Serialize, JsonSchema)]
pub struct Firings {
    neuron: Neuron,
    /// The fingerprint of its network, which retraining changes.
    model: String,
    #[serde(flatten)]
    page: Page<TopMethod>,
}

impl Question for TopMethods {
    type Answer = Firings;
    const NAME: &str = "neuron";
    const LANE: Lane = Lane::Scan;

    fn answer(&self, context: &Context) -> Result<Firings> {
        let window = context.window(self.offset, self.limit)?;
        let snapshot = context.snapshot();
        let usual = context.network(None).filter(|_| snapshot.network_name(None).is_err());
        let neuron = ranking::find(snapshot, self.network.as_deref().or(usual), &self.neuron)?;
        let model = snapshot.manifest.models.networks[neuron.network.as_str()].fingerprint().into();
        Ok(Firings { page: ranking::top_methods(snapshot, &neuron, window, context.progress())?, neuron, model })
    }

    fn print(&self, firings: &Firings, out: &mut Printout) {
        let Neuron { network, name, class, entropy, fire_rate, methods, skeleton, .. } = &firings.neuron;
        let name = name.as_ref().map_or(String::new(), |name| format!(", \"{name}\""));
        let rate = 100.0 * fire_rate;
        if let Some(skeleton) = skeleton {
            let methods = count(*methods as usize, "method");
            out.line(format!("Neuron {}{name}, fires for {methods} ({rate:.2}%)\n", firings.neuron.label()));
            out.indented(skeleton);
            out.line("");
        } else {
            let id = firings.neuron.id();
            out.line(format!(
                "Neuron {id} of {network}{name}: {class}, entropy {entropy:.3}, fires for {rate:.2}% of methods"
            ));
        }
        for top in &firings.page.results {
            out.line(format!("{:7.3}  {}", top.value, located(&top.method)));
            out.excerpt(&top.method, &top.source, &top.lines);
        }
    }

    fn print_briefly(&self, firings: &Firings, out: &mut Printout) {
        if let Some(skeleton) = &firings.neuron.skeleton {
            out.indented(skeleton);
        }
        out.page(&firings.page, |out, top| {
            format!("{:.2} {}{}", top.value, out.place(&top.method), line_list(&top.lines))
        });
    }

    fn print_json(&self, reply: &Reply<Firings>, out: &mut Printout) {
        out.json(&json!({ "neuron": reply.answer.neuron, "methods": reply.answer.page.results }));
    }
}
