//! The grammar of `serve`, `mcp` and `lsp`, and of the experiment on search.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::{WatchArgs, WeightsArgs};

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
pub struct FollowArgs {
    /// Answer from the index as it stands, without the edits in the work tree
    #[arg(long)]
    pub no_worktree: bool,
}

#[derive(Args)]
pub struct McpArgs {
    #[command(flatten)]
    pub follow: FollowArgs,
    #[command(flatten)]
    pub service: ServiceArgs,
}

#[derive(Args)]
pub struct LspArgs {
    #[command(flatten)]
    pub follow: FollowArgs,
    #[command(flatten)]
    pub weights: WeightsArgs,
    /// Some editors pass this, which is the only way there is
    #[arg(long, hide = true)]
    stdio: bool,
}

#[derive(Args)]
pub struct SearchTrial {
    /// How many queries of each kind to ask
    #[arg(long, default_value = "400", value_name = "N")]
    pub queries: NonZeroUsize,
    /// Score these queries instead: a JSON list of {"query", "relevant", "secondary"}, as in Semble's benchmark
    #[arg(long, value_name = "FILE")]
    pub judgements: Option<PathBuf>,
    /// With --judgements, ask for files only
    #[arg(long, requires = "judgements")]
    pub files: bool,
    /// Write each query's candidates and their signals here, as JSON lines
    #[arg(long, value_name = "FILE")]
    pub signals: Option<PathBuf>,
}
