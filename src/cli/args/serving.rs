//! The grammar of `search`, `serve` and `mcp`.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::{WatchArgs, WeightsArgs};

#[derive(Args)]
#[command(after_help = "Filters: repo:NAME path:TEXT type:NAME calls:Type.method tag:NAME neuron:ID_OR_NAME \
    complexity:>10 test:false\nA - before a filter or a phrase excludes it. Quote the query if it has a \"phrase\" \
    or a >, and put -- before one that starts with a -.")]
pub struct SearchArgs {
    /// Words, identifiers, "exact phrases" and filters
    #[arg(required = true)]
    pub query: Vec<String>,
    /// The most methods to list
    #[arg(long, default_value_t = 10, value_name = "N")]
    pub limit: usize,
    /// Skip this many first
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub offset: usize,
}

#[derive(Args)]
pub struct ServiceArgs {
    /// How long one request may take
    #[arg(long, default_value_t = 20, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub time_limit: u32,
    #[command(flatten)]
    pub weights: WeightsArgs,
}

#[derive(Args)]
#[command(mut_group("IndexArgs", |group| group.requires("watch")))]
pub struct ServeArgs {
    /// Any but a loopback address needs a token, in DENDRA_TOKEN
    #[arg(long, default_value = "127.0.0.1:7878", value_name = "ADDRESS")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub service: ServiceArgs,
    /// Also keep the index up to date. With DENDRA_WEBHOOK_SECRET, POST /v1/webhook fetches at once
    #[arg(long)]
    pub watch: bool,
    #[command(flatten, next_help_heading = "With --watch")]
    pub watching: WatchArgs,
}

#[derive(Args)]
pub struct SearchTrial {
    /// How many Javadoc sentences to ask with
    #[arg(long, default_value = "400", value_name = "N")]
    pub queries: NonZeroUsize,
    /// Score these queries instead: a JSON list of {"query", "relevant", "secondary"}, as in Semble's benchmark
    #[arg(long, value_name = "FILE")]
    pub judgements: Option<PathBuf>,
    /// Write each query's candidates and their signals here, as JSON lines
    #[arg(long, value_name = "FILE")]
    pub signals: Option<PathBuf>,
}
