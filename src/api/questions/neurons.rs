//! `neurons`: a network's ranking.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Question, Reply};
use crate::api::words::count;
use crate::error::Result;
use crate::query::{Neuron, Page, Ranking};

paged! {
    /// List a network's neurons, the likeliest detectors first.
    pub struct Neurons {
        /// By default `sparse`, or else the first.
        pub network: Option<String>,
        /// List only the neurons that have a name.
        #[serde(default)]
        pub named: bool,
        #[arg(skip)]
        #[serde(skip)]
        pub by: Ranking,
    }
    command prints 20
}

#[derive(Serialize, JsonSchema)]
pub struct Ranked {
    #[serde(flatten)]
    page: Page<Neuron>,
    #[serde(skip)]
    network: String,
    #[serde(skip)]
    total: usize,
    #[serde(skip)]
    named: usize,
}

impl Question for Neurons {
    type Answer = Ranked;
    const NAME: &str = "neurons";

    fn answer(&self, context: &Context) -> Result<Ranked> {
        let window = context.window(self.offset, self.limit)?;
        let network = context.snapshot().network_name(context.network(self.network.as_deref()))?;
        let all = context.snapshot().ranked_neurons(Some(network), self.by)?;
        let total = all.len();
        let named = all.iter().filter(|neuron| neuron.name.is_some()).count();
        let page = window.of(all.into_iter().filter(|neuron| !self.named || neuron.name.is_some()));
        Ok(Ranked { page, network: network.into(), total, named })
    }

    fn print(&self, ranked: &Ranked, out: &mut Printout) {
        self.print_table(&ranked.page.results, out);
        let Ranked { page, network, total, named } = ranked;
        let total = count(*total, "neuron");
        out.note(format!("{} of {total} in {network}, of which {named} are `--named`.", page.results.len()));
        out.note("`dendra neurons show NEURON` lists the methods for which one fires most.");
    }

    fn print_briefly(&self, ranked: &Ranked, out: &mut Printout) {
        out.page(&ranked.page, |_, neuron| {
            format!(
                "{} {} fires for {:.2}%",
                neuron.id(),
                neuron.name.as_deref().unwrap_or("-"),
                100.0 * neuron.fire_rate
            )
        });
    }

    fn print_json(&self, reply: &Reply<Ranked>, out: &mut Printout) {
        out.json(&json!({ "neurons": reply.answer.page.results }));
    }
}

impl Neurons {
    fn print_table(&self, neurons: &[Neuron], out: &mut Printout) {
        let heading = match self.by {
            Ranking::Entropy => "",
            Ranking::SoftmaxEntropy => "    softmax  ",
            Ranking::Correlation => "correlation  ",
        };
        out.line(format!(" neuron  {heading}entropy  band    fires for  name"));
        for neuron in neurons {
            let score = neuron.score.map_or(" ".repeat(heading.len()), |score| format!("{score:>11.3}  "));
            let rate = 100.0 * neuron.fire_rate;
            let name = neuron.name.as_deref().unwrap_or("-");
            let Neuron { entropy, entropy_band, .. } = neuron;
            out.line(format!("{:>7}  {score}{entropy:>7.3}  {entropy_band:6}  {rate:>8.2}%  {name}", neuron.id()));
        }
    }
}
