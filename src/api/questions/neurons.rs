//! `neurons`: a network's neurons, in some order or by words.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::context::Context;
use crate::api::parameters::paged;
use crate::api::printout::Printout;
use crate::api::question::{Question, Reply};
use crate::api::words::count;
use crate::error::Result;
use crate::query::neurons::meaning;
use crate::query::{Neuron, Page, Ranking};
use crate::search::MAX_QUERY_BYTES;

/// An unnamed neuron is listed with this much of its skeleton.
const SUMMARY_CHARS: usize = 80;

paged! {
    /// List the behaviours that characterise this code, or find neurons by words such as "locking".
    pub struct Neurons {
        /// List only the neurons that are about these, best first.
        #[schemars(length(max = MAX_QUERY_BYTES))]
        pub words: Option<String>,
        /// By default `behaviour`, or else `sparse` or the first.
        pub network: Option<String>,
        /// List only the neurons that have a name.
        #[serde(default)]
        pub named: bool,
        /// By default `characteristic` for a behaviour network, and `entropy` for another.
        #[arg(skip)]
        pub order: Option<Order>,
        /// In place of an order.
        #[arg(skip)]
        #[serde(skip)]
        pub by: Option<Ranking>,
    }
    command prints 20
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Order {
    Characteristic,
    Entropy,
    Count,
}

#[derive(Serialize, JsonSchema)]
pub struct Ranked {
    #[serde(flatten)]
    page: Page<Neuron>,
    network: String,
    /// The fingerprint of that network, which retraining changes.
    model: String,
    /// All that the index has.
    networks: Vec<String>,
    /// On all pages together.
    total: usize,
    #[serde(skip)]
    named: usize,
    #[serde(skip)]
    ranking: Option<Ranking>,
}

impl Question for Neurons {
    type Answer = Ranked;
    const NAME: &str = "neurons";

    fn answer(&self, context: &Context) -> Result<Ranked> {
        let window = context.window(self.offset, self.limit)?;
        let snapshot = context.snapshot();
        let behaviours = snapshot.behaviour_network().filter(|_| self.by.is_none());
        let network = snapshot.network_name(context.network(self.network.as_deref().or(behaviours)))?;
        let networks = &snapshot.manifest.models.networks;
        let stored = &networks[network];

        let words = self.words.as_deref().filter(|words| !words.trim().is_empty());
        let ranking = self.ranking(stored.reads_structure());
        let mut all = match words {
            Some(words) => {
                context.limited("the length of words", words.len(), MAX_QUERY_BYTES)?;
                meaning::matching(snapshot, network, words)?
            }
            None => snapshot.ranked_neurons(Some(network), ranking)?,
        };
        all.retain(|neuron| !self.named || neuron.name.is_some());
        Ok(Ranked {
            network: network.into(),
            model: stored.fingerprint().into(),
            networks: networks.keys().cloned().collect(),
            total: all.len(),
            named: all.iter().filter(|neuron| neuron.name.is_some()).count(),
            ranking: words.is_none().then_some(ranking),
            page: window.of(all),
        })
    }

    fn print(&self, ranked: &Ranked, out: &mut Printout) {
        let Ranked { page, network, total, named, .. } = ranked;
        if *total == 0 {
            return out.note(format!("No such neuron of {network} fires for this code."));
        }
        match ranked.ranking {
            None | Some(Ranking::Characteristic | Ranking::Count) => print_counts(&page.results, out),
            Some(ranking) => print_entropies(&page.results, ranking, out),
        }
        let total = count(*total, "neuron");
        out.note(format!("{} of {total} in {network}, of which {named} are `--named`.", page.results.len()));
        if page.results.iter().any(|neuron| neuron.is_behaviour && neuron.name.is_some()) {
            out.note("A language model wrote the names.");
        }
        out.note("`dendra neurons show NEURON` lists the methods for which one fires most.");
    }

    fn print_briefly(&self, ranked: &Ranked, out: &mut Printout) {
        out.page(&ranked.page, |_, neuron| {
            format!("{} {} fires for {:.2}%", neuron.label(), summary(neuron), 100.0 * neuron.fire_rate)
        });
    }

    fn print_json(&self, reply: &Reply<Ranked>, out: &mut Printout) {
        out.json(&json!({ "neurons": reply.answer.page.results }));
    }
}

impl Neurons {
    fn ranking(&self, has_behaviours: bool) -> Ranking {
        self.by.unwrap_or(match self.order {
            Some(Order::Characteristic) => Ranking::Characteristic,
            None if has_behaviours => Ranking::Characteristic,
            Some(Order::Count) => Ranking::Count,
            Some(Order::Entropy) | None => Ranking::Entropy,
        })
    }
}

/// Its name, or else the start of its skeleton.
fn summary(neuron: &Neuron) -> String {
    match (&neuron.name, &neuron.skeleton) {
        (Some(name), _) => name.to_string(),
        (None, Some(skeleton)) => {
            let line = skeleton.split_whitespace().join(" ");
            format!("`{line:.SUMMARY_CHARS$}`")
        }
        (None, None) => "-".into(),
    }
}

fn label_width(neurons: &[Neuron]) -> usize {
    neurons.iter().map(|neuron| neuron.label().chars().count()).fold(7, usize::max)
}

fn print_counts(neurons: &[Neuron], out: &mut Printout) {
    let width = label_width(neurons);
    let heading = if neurons.iter().any(|neuron| neuron.score.is_some()) { "× usual  " } else { "" };
    out.line(format!("{:>width$}  methods  {heading}what it detects", "neuron"));
    for neuron in neurons {
        let surplus = neuron.score.map_or(String::new(), |times| format!("{times:>7.1}  "));
        out.line(format!("{:>width$}  {:>7}  {surplus}{}", neuron.label(), neuron.methods, summary(neuron)));
    }
}

fn print_entropies(neurons: &[Neuron], ranking: Ranking, out: &mut Printout) {
    let width = label_width(neurons);
    let heading = match ranking {
        Ranking::SoftmaxEntropy => "    softmax  ",
        Ranking::Correlation => "correlation  ",
        _ => "",
    };
    out.line(format!("{:>width$}  {heading}entropy  band    fires for  name", "neuron"));
    for neuron in neurons {
        let score = neuron.score.map_or(" ".repeat(heading.len()), |score| format!("{score:>11.3}  "));
        let rate = 100.0 * neuron.fire_rate;
        let Neuron { entropy, entropy_band, .. } = neuron;
        let label = neuron.label();
        out.line(format!(
            "{label:>width$}  {score}{entropy:>7.3}  {entropy_band:6}  {rate:>8.2}%  {}",
            summary(neuron)
        ));
    }
}
