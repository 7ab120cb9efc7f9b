//! The grammar of `neurons`, `tag` and `eval`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use crate::error::{Error, Result};
use crate::neurons::property::Property;

#[derive(Args)]
pub struct NeuronArgs {
    #[command(subcommand)]
    pub action: Option<NeuronAction>,
    /// Find the neurons that are about these, such as "locking". Without any, list this code's characteristic behaviours
    pub words: Vec<String>,
    /// The network [default: behaviour to list, find and report; otherwise sparse, or the only one]
    #[arg(long, global = true, value_name = "NAME")]
    pub network: Option<String>,
    /// List only the neurons that have a name
    #[arg(long, global = true)]
    pub named: bool,
    /// The most neurons or methods to list
    #[arg(long, global = true, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Subcommand)]
pub enum NeuronAction {
    /// List the neurons, the likeliest detectors first
    Rank {
        #[arg(long, value_enum, default_value_t = RankingName::Entropy)]
        by: RankingName,
    },
    /// Show the methods for which a neuron fires most
    Show {
        /// Its name, behaviour:NUMBER or LAYER:NUMBER
        neuron: String,
    },
    /// Find the neurons that best detect a property
    Probe {
        #[command(flatten)]
        property: PropertyArgs,
        /// Pick and score on the same methods, as the paper does
        #[arg(long)]
        pick_on_test: bool,
    },
    /// Write one HTML file with the paper's figures and every neuron's top methods
    Report {
        #[arg(long, default_value = "neurons.html", value_name = "FILE")]
        out: PathBuf,
    },
    /// Write an autoencoder as an ONNX model
    Export {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RankingName {
    /// The entropy of its activations: the middle band first
    Entropy,
    /// The same by a softmax of the counts, as the paper prints its algorithm
    SoftmaxEntropy,
    /// Its highest correlation with a neuron of the network's other models
    Correlation,
}

#[derive(Args)]
#[group(id = "property", multiple = false)]
#[command(next_help_heading = "Property")]
pub struct PropertyArgs {
    /// A cyclomatic complexity of at least this
    #[arg(long, value_name = "N")]
    complexity: Option<u32>,
    /// The name contains one of these, in any case
    #[arg(long = "name", value_name = "TEXT,...", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    patterns: Vec<String>,
    /// It has this annotation
    #[arg(long, value_name = "NAME")]
    annotation: Option<String>,
    /// It calls this: a name, Type.name, 'Type.*' or 'new Type'. May be repeated
    #[arg(long, value_name = "API")]
    calls: Vec<String>,
    /// A CSV or Parquet file: `method_id`, `method`, or `path` and `start_line`; and optionally `label`
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// A coin toss for each method, as a control
    #[arg(long)]
    random: bool,
}

impl PropertyArgs {
    pub fn given(self) -> Option<Property> {
        let Self { complexity, patterns, annotation, calls, labels, random } = self;
        let listed = |values: Vec<String>| Some(values).filter(|values| !values.is_empty());
        (complexity.map(Property::Complexity))
            .or(listed(patterns).map(Property::Name))
            .or(annotation.map(Property::Annotation))
            .or(listed(calls).map(Property::Calls))
            .or(labels.map(Property::Labels))
            .or(random.then_some(Property::Random))
    }

    pub fn required(self) -> Result<Property> {
        let choices = "give one of --complexity, --name, --annotation, --calls, --labels or --random";
        self.given().ok_or_else(|| Error::usage("there is no property to probe for").hint(choices))
    }
}

#[derive(Args)]
pub struct TagArgs {
    /// Without one, the tags are listed. With nothing else, the tag is shown
    pub name: Option<String>,
    /// Three or more methods that have it: Type.method, 'Type#method(int, String)' or File.java:LINE. Or one or more
    /// ranges of lines: File.java:FIRST-LAST
    #[arg(value_name = "METHOD", conflicts_with = "property")]
    pub examples: Vec<String>,
    /// A method that does not have it. May be repeated. Without examples, it corrects the existing tag
    #[arg(long = "not", value_name = "METHOD", requires = "name", conflicts_with_all = ["property", "remove"])]
    pub unlike: Vec<String>,
    /// For a property: count both classes equally, which finds more methods, less precisely
    #[arg(long, requires = "name", conflicts_with = "examples")]
    pub balanced: bool,
    /// The network to use [default: behaviour for examples; otherwise sparse, or the only one]
    #[arg(long, value_name = "NAME", requires = "name")]
    pub network: Option<String>,
    /// Fit it again, from the definition in its file
    #[arg(long, requires = "name", conflicts_with_all = ["examples", "property"])]
    pub refit: bool,
    /// Delete its file and its rows
    #[arg(long, requires = "name", conflicts_with_all = ["examples", "property", "refit"])]
    pub remove: bool,
    /// List only the methods for which it is inferred
    #[arg(long, requires = "name")]
    pub inferred: bool,
    /// The most methods and packages to list
    #[arg(long, default_value_t = 10, value_name = "N")]
    pub limit: usize,
    #[command(flatten)]
    pub property: PropertyArgs,
}

#[derive(Subcommand)]
pub enum Experiment {
    /// Recall@1, 5 and 10, MRR and latency of each ranker
    Completion(super::CompletionTrial),
    /// The cross-entropy of call sequences under n-gram models of orders 2 to 10
    Naturalness(super::NaturalnessTrial),
    /// How well search finds methods and types from their own Javadoc, once that is hidden
    Search(super::SearchTrial),
    /// How well tags and neurons find ten behaviours, and the best neuron for each of the paper's properties
    Neurons {
        /// Only this network
        #[arg(long, value_name = "NAME")]
        network: Option<String>,
        /// Pick and score on the same methods, as the paper does
        #[arg(long)]
        pick_on_test: bool,
    },
}
