//! The grammar of `complete`, and of the experiments on completion.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::eval::completion::Mode;
use crate::query::{Kinds, Ranker};

#[derive(Args)]
pub struct CompleteArgs {
    /// The cursor. Lines and columns start at 1
    #[arg(value_name = "FILE:LINE:COL", required_unless_present = "batch", conflicts_with = "batch")]
    pub position: Option<String>,
    /// Answer each JSON line {"path", "line", "col", "text"} on stdin with one JSON line
    #[arg(long)]
    pub batch: bool,
    #[arg(long, value_enum, default_value_t = RankerName::Learned)]
    pub ranker: RankerName,
    /// What to suggest. Only the learned ranker suggests more than calls
    #[arg(long, value_enum, default_value_t)]
    pub kinds: Kinds,
    /// The most suggestions to give
    #[arg(long, default_value_t = 10, value_name = "N")]
    pub limit: usize,
    #[command(flatten)]
    pub weights: WeightsArgs,
}

#[derive(Args)]
pub struct TrainRankerArgs {
    /// Git repositories or plain folders, one for each project
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<PathBuf>,
    /// The file to write, for --weights
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// How many calls to learn from, and how many names
    #[arg(long, default_value = "200000", value_name = "N")]
    pub sites: NonZeroUsize,
    /// Keep the network that orders calls, from the built-in weights or from --weights, and train only the second
    #[arg(long)]
    pub keep_calls: bool,
    #[command(flatten)]
    pub weights: WeightsArgs,
}

#[derive(Args)]
pub struct WeightsArgs {
    /// Weights from `train-ranker`, in place of the built-in ones
    #[arg(long, env = "DENDRA_WEIGHTS", value_name = "FILE")]
    pub weights: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RankerName {
    /// A small network over counts, types, names and the most alike call sites
    Learned,
    /// Alphabetical
    Static,
    /// The calls of the nearest sequences, by paragraph vectors
    Paragraph,
    /// 5-grams with Jelinek-Mercer smoothing
    Ngram,
    /// 5-grams with Kneser-Ney smoothing
    NgramKn,
    /// `ngram`, mixed with those of the current file
    NgramCache,
}

impl From<RankerName> for Ranker {
    fn from(name: RankerName) -> Self {
        match name {
            RankerName::Learned => Self::Learned,
            RankerName::Static => Self::Static,
            RankerName::Paragraph => Self::Paragraph,
            RankerName::Ngram => Self::Ngram,
            RankerName::NgramKn => Self::NgramKn,
            RankerName::NgramCache => Self::NgramCache,
        }
    }
}

#[derive(Args)]
pub struct CompletionTrial {
    /// What the rankers may count
    #[arg(long, value_enum, value_delimiter = ',', default_value = "unseen,indexed,replay")]
    pub mode: Vec<ModeName>,
    /// [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    pub ranker: Vec<RankerName>,
    /// How many calls to complete in each mode
    #[arg(long, default_value = "1000", value_name = "N")]
    pub sites: NonZeroUsize,
    /// Another seed draws other calls
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    #[command(flatten)]
    pub common: TrialArgs,
    #[command(flatten)]
    pub weights: WeightsArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ModeName {
    /// The current file, and the corpus
    Unseen,
    /// The whole project
    Indexed,
    /// What was committed before each call
    Replay,
}

impl From<ModeName> for Mode {
    fn from(name: ModeName) -> Self {
        match name {
            ModeName::Unseen => Self::Unseen,
            ModeName::Indexed => Self::Indexed,
            ModeName::Replay => Self::Replay,
        }
    }
}

#[derive(Args)]
pub struct NaturalnessTrial {
    /// Smooth by Kneser-Ney instead of Jelinek-Mercer
    #[arg(long)]
    pub kneser_ney: bool,
    #[command(flatten)]
    pub common: TrialArgs,
}

#[derive(Args)]
pub struct TrialArgs {
    /// An index of other projects, for the paper's models to learn from
    #[arg(long, value_name = "DIR")]
    pub corpus: Option<PathBuf>,
    /// Also write the plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub plots: Option<PathBuf>,
}
