//! The command line. Results go to stdout, and progress and logs to stderr.

mod args;
mod complete;
mod eval;
mod export;
mod indexing;
mod location;
mod metrics;
mod models;
mod neurons;
mod output;
mod questions;
mod serving;
mod shared;
mod tags;
mod upkeep;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::runtime;
use crate::store::Head;
use args::{Cli, Command};
use location::default_index;
use output::{OutputClosed, note};
use questions::Asked;
use shared::Shared;

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        // A mistake is quoted, and may be a URL with a password.
        Err(mistake) => {
            note!("{}", Error::usage(mistake.to_string().trim_end()));
            return ExitCode::from(2);
        }
    };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime::with_deep_stack(|| run(cli)))) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            note!("error: {error}");
            ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
        }
        Err(payload) => match payload.downcast::<OutputClosed>() {
            Ok(closed) => closed.0,
            Err(panic) => std::panic::resume_unwind(panic),
        },
    }
}

fn run(cli: Cli) -> Result<()> {
    let is_default_index = cli.index.is_none();
    let dir = cli.index.unwrap_or_else(|| default_index(&cli.command));
    let shared = &Shared { dir: &dir, head: cli.head.as_deref().map(Head::named).transpose()?, json: cli.json };
    match cli.command {
        Command::Index(args) => indexing::index(shared, args),
        Command::Watch(args) => indexing::watch(shared, args, |_| Ok(())),
        Command::Asked(Asked::Question(ask)) => pooled(|| ask(shared)),
        Command::Asked(Asked::FillHistory(commits)) => pooled(|| upkeep::fill_history(shared, commits)),
        Command::Serve(args) => serving::serve(shared, args),
        Command::Mcp(args) => serving::mcp(shared, &args),
        Command::Train(args) => models::train(shared, args),
        Command::Verify => upkeep::verify(shared),
        Command::Views { schema } => upkeep::views(shared, schema.as_deref()),
        Command::Export { dir, format: args::ExportFormat::Parquet } => export::parquet(shared, &dir),
        Command::Export { dir, format: args::ExportFormat::Scip } => pooled(|| export::scip(shared, &dir)),
        Command::Gc { all, drop_head, drop_history } => {
            upkeep::collect_garbage(shared, all, drop_head.as_deref(), drop_history.as_deref())
        }
        Command::Neurons(args) => pooled(|| neurons::run(shared, args)),
        Command::Tag(args) => pooled(|| tags::run(shared, args)),
        Command::Eval { experiment } => pooled(|| eval::run(shared, experiment)),
        Command::Complete(args) => complete::run(shared, &args),
        Command::Lsp(args) => serving::lsp(shared, &args, is_default_index),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "dendra", &mut script);
            output::verbatim(String::from_utf8_lossy(&script).trim_end());
            Ok(())
        }
        Command::Man { dir } => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .doing("write in", &dir),
        Command::TrainRanker(args) => pooled(|| complete::train(shared, &args)),
    }
}

fn pooled(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    runtime::with_pool(runtime::cores(), work)
}
