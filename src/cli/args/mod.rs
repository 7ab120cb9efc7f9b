//! The command line's grammar, which is also its help.

mod completion;
mod mining;
mod serving;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
pub use completion::*;
pub use mining::*;
pub use serving::*;

use super::questions::Asked;

/// An incremental indexer for Java: methods, resolved calls, embeddings and neurons, as Parquet tables.
#[derive(Parser)]
#[command(
    name = "dendra",
    version,
    after_help = "Start with `dendra index PATH`, then `dendra search WORDS` or `duckdb -init .dendra/views.sql`."
)]
pub struct Cli {
    /// The index's folder, or s3://BUCKET/PREFIX [default: .dendra]
    #[arg(long, global = true, help_heading = "For every command", env = "DENDRA_INDEX", value_name = "DIR")]
    pub index: Option<PathBuf>,
    /// A named head, such as another branch, in place of the default one
    #[arg(long, global = true, help_heading = "For every command", env = "DENDRA_HEAD", value_name = "NAME")]
    pub head: Option<String>,
    /// Print results as JSON
    #[arg(long, global = true, help_heading = "For every command")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Bring the index up to date, then exit
    Index(IndexArgs),
    /// Keep the index up to date until stopped
    Watch(WatchArgs),
    #[command(flatten)]
    Asked(Asked),
    /// Serve the web page and the JSON API
    Serve(ServeArgs),
    /// Serve coding agents over the Model Context Protocol, on stdin and stdout
    Mcp(McpArgs),
    /// Check every file of the index, and compare its tables with a rebuild
    Verify,
    /// Print the SQL that defines the DuckDB views
    Views {
        /// Put the views under this name, to compare two heads in one session
        #[arg(long, value_name = "NAME")]
        schema: Option<String>,
    },
    /// Write DIR/<table>/*.parquet for tools that read folders, or a SCIP index for code search
    Export {
        dir: PathBuf,
        /// With scip, write DIR/index.scip, or DIR/<source>.scip for each of several sources
        #[arg(long, value_enum, default_value_t = ExportFormat::Parquet)]
        format: ExportFormat,
    },
    /// Remove the files of expired snapshots
    Gc {
        /// Remove those that have not expired too, and what readers have derived. Open DuckDB sessions must then read the views again
        #[arg(long)]
        all: bool,
        /// Remove a named head first
        #[arg(long, value_name = "NAME")]
        drop_head: Option<String>,
        /// Remove a source's rows from method_history first
        #[arg(long, value_name = "SOURCE")]
        drop_history: Option<String>,
    },
    /// Train a model pack on many projects, to share between indexes
    Train(TrainArgs),
    /// Rank, show, probe or export the neurons, or write a report on them
    Neurons(NeuronArgs),
    /// Define a tag by examples or by a property, show where it applies, or list the tags
    Tag(TagArgs),
    /// Repeat the papers' experiments on this index
    Eval {
        #[command(subcommand)]
        experiment: Experiment,
    },
    /// Rank the calls and other names that may be written at a cursor
    Complete(CompleteArgs),
    /// Serve completion and navigation to an editor, on stdin and stdout
    Lsp(LspArgs),
    /// Print a script that completes dendra's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    Man { dir: PathBuf },
    /// Train the weights of the learned ranker on some projects
    TrainRanker(TrainRankerArgs),
}

#[derive(Args)]
pub struct IndexArgs {
    /// Git repositories (work trees, subfolders, bare or URLs) or plain folders [default: the last run's]
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// The branch, tag or commit to index [default: HEAD]
    #[arg(long, conflicts_with = "worktree")]
    pub rev: Option<String>,
    /// Index the files on disk, committed or not
    #[arg(long)]
    pub worktree: bool,
    /// A TOML file, or a built-in pipeline: default, papers or transformer
    #[arg(long, value_name = "NAME_OR_FILE")]
    pub pipeline: Option<PathBuf>,
    /// Take the models of a pack or another index instead of training
    #[arg(long, value_name = "DIR", conflicts_with = "retrain")]
    pub models: Option<PathBuf>,
    /// Keep a copy of the models here, and go back to it if the index is ever lost
    #[arg(long, value_name = "DIR", conflicts_with = "models")]
    pub keep_models: Option<PathBuf>,
    /// Train new models on these sources, which renumbers the neurons
    #[arg(long)]
    pub retrain: bool,
    /// Reuse nothing but the models
    #[arg(long)]
    pub rebuild: bool,
    /// Jars, class folders and `folder/*`, separated by colons
    #[arg(long, value_name = "CP")]
    pub classpath: Option<OsString>,
    /// The JDK whose classes calls resolve against [default: the last run's, JAVA_HOME, or the `java` on the PATH]
    #[arg(long, value_name = "DIR")]
    pub jdk: Option<OsString>,
    /// The folder of the tag files [default: `tags` in the index]
    #[arg(long, value_name = "DIR")]
    pub tags: Option<OsString>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    pub workers: Option<u16>,
    /// Run as one process of a cluster. The file has each one's host:port, and DENDRA_CLUSTER_SECRET their secret
    #[arg(long, value_name = "FILE", requires = "process")]
    pub hosts: Option<PathBuf>,
    /// Which line of the hosts file this process is, from 0. Process 0 publishes
    #[arg(long, value_name = "I", requires = "hosts")]
    pub process: Option<usize>,
}

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    pub index: IndexArgs,
    /// Serve /health and /metrics on this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS")]
    pub metrics: Option<SocketAddr>,
    /// The format of the log on stderr
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    pub log: LogFormat,
}

#[derive(Args)]
pub struct TrainArgs {
    /// Git repositories or plain folders, one for each project [default: the pipeline's]
    #[arg(value_name = "SOURCE", required_unless_present = "pipeline")]
    pub sources: Vec<PathBuf>,
    /// The pack's folder
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// A TOML file, or a built-in pipeline: default, papers or transformer
    #[arg(long, value_name = "NAME_OR_FILE")]
    pub pipeline: Option<PathBuf>,
    /// The most methods to train on
    #[arg(long, default_value_t = 300_000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub methods: u32,
    /// The sources that only measure the models, or '' for none [default: a tenth of them, if there are 3 or more]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub hold_out: Option<Vec<String>>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    pub workers: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ExportFormat {
    Parquet,
    Scip,
}
