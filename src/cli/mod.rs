//! The command line. Results go to stdout, and progress and logs to stderr.

mod args;
mod complete;
mod eval;
mod graph;
mod indexing;
mod metrics;
mod models;
mod neurons;
mod output;
mod serving;
mod status;
mod tags;
mod time;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::index::{Resources, verify};
use crate::pipeline::Retention;
use crate::query::{Direction, Snapshot};
use crate::runtime;
use crate::store::{Head, Store, Writer};
use args::{Cli, Command, ServeArgs, WatchArgs};
use output::{Bar, bytes, count, note, say};

const INDEX_NAME: &str = ".dendra";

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
    match runtime::with_deep_stack(|| run(cli)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note!("error: {error}");
            ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// The flags that every command takes.
struct Shared<'a> {
    dir: &'a Path,
    head: Option<Head>,
    json: bool,
}

impl Shared<'_> {
    fn head(&self) -> Head {
        self.head.clone().unwrap_or_default()
    }

    fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::open(self.dir, &self.head())
    }

    /// Locks an index that already exists.
    fn writer(&self) -> Result<Writer> {
        let store = Store::new(self.dir, 0);
        store.existing_manifest(&store.heads()?.into_iter().next().unwrap_or_default())?;
        let resources = Resources::default();
        Writer::open(self.dir, resources.cache_bytes, resources.disk)
    }
}

/// The nearest `.dendra`, or a new one at the top of the repository. A run that names its sources uses the one here.
fn default_index(command: &Command) -> PathBuf {
    let names_sources = match command {
        Command::Index(index)
        | Command::Watch(WatchArgs { index, .. })
        | Command::Serve(ServeArgs { watching: WatchArgs { index, .. }, .. }) => {
            !index.sources.is_empty() || index.pipeline.is_some()
        }
        _ => false,
    };
    let here = std::env::current_dir().unwrap_or_default();
    nearest_index(&here)
        .or_else(|| Some(repository_around(&here)?.join(INDEX_NAME)))
        .filter(|index| !names_sources && *index != here.join(INDEX_NAME))
        .unwrap_or_else(|| INDEX_NAME.into())
}

/// Above the top of the repository, only an index of that repository counts.
fn nearest_index(from: &Path) -> Option<PathBuf> {
    let holds = |index: &Path, top: &Path| {
        let snapshot = Snapshot::open(index, &Head::default());
        snapshot.is_ok_and(|it| it.manifest.sources.iter().any(|source| source.location.to_path().starts_with(top)))
    };
    let (top, indexes) = (repository_around(from), from.ancestors().map(|folder| folder.join(INDEX_NAME)));
    indexes
        .filter(|index| index.is_dir())
        .find(|index| top.is_none_or(|top| index.starts_with(top) || holds(index, top)))
}

fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

fn run(cli: Cli) -> Result<()> {
    let is_default_index = cli.index.is_none();
    let dir = cli.index.unwrap_or_else(|| default_index(&cli.command));
    let shared = &Shared { dir: &dir, head: cli.head.as_deref().map(Head::named).transpose()?, json: cli.json };
    match cli.command {
        Command::Index(args) => indexing::index(shared, args),
        Command::Watch(args) => indexing::watch(shared, args, |_| Ok(())),
        Command::Search(args) => pooled(|| serving::search(shared, &args)),
        Command::Serve(args) => serving::serve(shared, args),
        Command::Mcp(args) => serving::mcp(shared, &args),
        Command::Status => pooled(|| status::status(shared)),
        Command::Train(args) => models::train(shared, args),
        Command::Similar(args) => pooled(|| models::similar(shared, &args)),
        Command::Verify => check(shared),
        Command::Views { schema } => views(shared, schema.as_deref()),
        Command::Export { dir } => export(shared, &dir),
        Command::Gc { all, drop_head, drop_history } => {
            collect_garbage(shared, all, drop_head.as_deref(), drop_history.as_deref())
        }
        Command::Callers(args) => graph::show(shared, &args, Direction::Callers),
        Command::Callees(args) => graph::show(shared, &args, Direction::Callees),
        Command::Diff(range) => pooled(|| time::diff(shared, &range)),
        Command::History { method: Some(method), limit, .. } => pooled(|| time::history(shared, &method, limit)),
        Command::History { fill, .. } => pooled(|| time::fill(shared, fill.unwrap_or_default())),
        Command::Impact { range, format } => pooled(|| time::impact(shared, &range, format)),
        Command::Neurons(args) => pooled(|| neurons::run(shared, args)),
        Command::Tag(args) => pooled(|| tags::run(shared, args)),
        Command::Eval { experiment } => pooled(|| eval::run(shared, experiment)),
        Command::Complete(args) => complete::run(shared, &args),
        Command::Lsp { weights, .. } => {
            let open = |root: Option<PathBuf>| {
                let nearest = root.filter(|_| is_default_index).and_then(|root| nearest_index(&root));
                Snapshot::open(nearest.as_deref().unwrap_or(shared.dir), &shared.head())
            };
            crate::lsp::serve(&open, weights.load()?)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "dendra", &mut script);
            output::verbatim(String::from_utf8_lossy(&script).trim_end());
            Ok(())
        }
        Command::Man { dir } => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .doing("write in", &dir),
        Command::TrainRanker { sources, out, sites } => pooled(|| complete::train(shared, &sources, &out, sites.get())),
    }
}

fn pooled(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    runtime::with_pool(runtime::cores(), work)
}

fn resources(workers: Option<u16>) -> Resources {
    let defaults = Resources::default();
    Resources { workers: workers.map_or(defaults.workers, usize::from), ..defaults }
}

fn check(shared: &Shared) -> Result<()> {
    let verdict = verify(shared.dir, &shared.head(), Resources::default(), &Bar::new())?;
    if shared.json {
        output::json(&verdict);
    } else if verdict.holds() {
        say!("Snapshot {} is whole, and its {} equal a rebuild's.", verdict.snapshot, count(verdict.rows, "row"));
    }
    let faults = verdict
        .damaged
        .iter()
        .cloned()
        .chain(verdict.different.iter().map(|table| format!("the table {table} differs from a rebuild")));
    match faults.collect::<Vec<_>>() {
        faults if faults.is_empty() => Ok(()),
        faults => Err(Error::new(faults.join("\n       "))
            .hint("run `dendra index --rebuild` to restore the index from its sources")),
    }
}

fn views(shared: &Shared, schema: Option<&str>) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let sql = snapshot.store.views(&snapshot.manifest, schema)?;
    if shared.json {
        output::json(&serde_json::json!({ "snapshot": snapshot.manifest.snapshot, "sql": sql }));
    } else {
        output::verbatim(sql.trim_end());
    }
    Ok(())
}

fn export(shared: &Shared, dir: &Path) -> Result<()> {
    let Snapshot { store, manifest, .. } = shared.snapshot()?;
    store.export(&manifest, dir)?;
    if shared.json {
        output::json(&serde_json::json!({ "snapshot": manifest.snapshot, "dir": dir.display().to_string() }));
    } else {
        say!("Exported snapshot {} to {}.", manifest.snapshot, dir.join("<table>/*.parquet").display());
    }
    Ok(())
}

fn collect_garbage(shared: &Shared, all: bool, drop_head: Option<&str>, drop_history: Option<&str>) -> Result<()> {
    let writer = shared.writer()?;
    let head = shared.head.clone().or(writer.heads()?.into_iter().next()).unwrap_or_default();
    let retention = if all {
        Retention { minutes: 0, mebibytes: 0 }
    } else {
        Snapshot::open(shared.dir, &head)?.pipeline()?.retention
    };
    if let Some(source) = drop_history {
        writer.publish_history(&head, &writer.existing_manifest(&head)?, &[source], Vec::new(), retention)?;
    }
    drop_head.map(|name| writer.drop_head(&Head::named(name)?)).transpose()?;
    writer.remove_unused_mirrors()?;
    if all {
        // It is absent unless something has needed it, and whatever does makes it again.
        let _ = std::fs::remove_dir_all(writer.derived_dir());
    }
    let swept = writer.sweep(retention, None)?;
    if shared.json {
        output::json(&swept);
    } else {
        let (removed, retained) = (count(swept.removed_files, "file"), bytes(swept.retained_bytes));
        say!("Removed {removed} ({}). Earlier snapshots still take {retained}.", bytes(swept.removed_bytes));
    }
    Ok(())
}
