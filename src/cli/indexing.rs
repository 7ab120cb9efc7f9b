//! `index` and `watch`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use itertools::Itertools;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::args::{IndexArgs, LogFormat, WatchArgs};
use super::metrics::Metrics;
use super::output::{self, Bar, note, say, shell_word};
use super::shared::Shared;
use crate::api::Printout;
use crate::api::questions::status;
use crate::api::words::{bytes, count, short_commit};
use crate::cluster::{Cluster, read_hosts};
use crate::error::{Error, Result};
use crate::index::{self, Event, Indexer, Outcome, Request};
use crate::progress::Progress;
use crate::query::Snapshot;
use crate::query::graph::calls;
use crate::secret;

pub static STOP: AtomicBool = AtomicBool::new(false);

/// Runs `lead`, unless this process only assists another.
fn with_indexer(shared: &Shared, args: IndexArgs, lead: impl FnOnce(&mut Indexer) -> Result<()>) -> Result<()> {
    let mut resources = super::shared::resources(args.workers);
    if let (Some(hosts), Some(process)) = (&args.hosts, args.process) {
        let cluster = join_cluster(hosts, process, resources.workers)?;
        resources.workers = cluster.workers;
        resources.cluster = (cluster.size() > 1).then(|| cluster.into());
    }
    let request = request(shared, args);
    let cluster = resources.cluster.clone();
    let outcome = if cluster.as_ref().is_none_or(|cluster| cluster.leads()) {
        Indexer::open(shared.dir, &request, resources).and_then(|mut indexer| {
            let outcome = lead(&mut indexer);
            indexer.close();
            outcome
        })
    } else {
        let mut on_share = |share: &Outcome| note!("Did this process's share: {}.", describe_work(share));
        index::assist(shared.dir, &request, &resources, &Bar::new(), &mut on_share)
    };
    if let Some(cluster) = cluster {
        cluster.leave(&outcome);
    }
    outcome
}

fn join_cluster(hosts: &Path, process: usize, workers: usize) -> Result<Cluster> {
    let hosts = read_hosts(hosts)?;
    let Some(secret) = secret::from_env("DENDRA_CLUSTER_SECRET")? else {
        return Err(Error::usage("a cluster needs a secret").hint("give every process the same DENDRA_CLUSTER_SECRET"));
    };
    let bar = Bar::new();
    bar.begin("waiting for the other processes", 0);
    Cluster::join(&hosts, process, workers, &secret)
}

fn request(shared: &Shared, args: IndexArgs) -> Request {
    let split =
        |joined: OsString| std::env::split_paths(&joined).filter(|entry| !entry.as_os_str().is_empty()).collect();
    Request {
        head: shared.head.clone(),
        sources: args.sources,
        rev: args.rev,
        worktree: args.worktree,
        pipeline: args.pipeline,
        classpath: args.classpath.map(split),
        jdk: args.jdk.map(PathBuf::from),
        tags: args.tags.map(PathBuf::from),
        models: args.models,
        keep_models: args.keep_models,
        retrain: args.retrain,
        rebuild: args.rebuild,
    }
}

pub fn index(shared: &Shared, args: IndexArgs) -> Result<()> {
    let started = Instant::now();
    with_indexer(shared, args, |indexer| update_once(shared, indexer, started))
}

fn update_once(shared: &Shared, indexer: &mut Indexer, mut started: Instant) -> Result<()> {
    let mut failures = Vec::new();
    indexer.fetch(&Bar::new(), &STOP);
    let heads = indexer.heads();
    for head in &heads {
        let outcome = indexer.update(head, &Bar::new());
        let outcome = match (outcome, head.name()) {
            (Ok(outcome), _) => outcome,
            (Err(error), _) if heads.len() == 1 => return Err(error),
            (Err(error), name) => {
                failures.push(format!("the head {} was not updated: {error}", name.unwrap_or("(default)")));
                continue;
            }
        };
        for text in &outcome.notes {
            note!("note: {text}");
        }
        failures
            .extend(outcome.failures.iter().map(|(source, cause)| format!("{source} keeps its last rows: {cause}")));
        if shared.json {
            if outcome.published {
                output::json(&outcome);
            }
        } else {
            say!("{} ({:.2} s).", describe(&outcome), started.elapsed().as_secs_f64());
            if outcome.published && outcome.snapshot == 1 && heads.len() == 1 {
                welcome(shared)?;
            }
        }
        started = Instant::now();
    }
    if failures.is_empty() { Ok(()) } else { Err(Error::new(failures.into_iter().unique().join("\n"))) }
}

fn describe(outcome: &Outcome) -> String {
    let at = |(source, commit): (_, &Option<crate::facts::Text>)| {
        commit.as_ref().map_or(format!("{source}"), |it| format!("{source} at {}", short_commit(it)))
    };
    let sources = if outcome.commits.len() > 3 {
        count(outcome.commits.len(), "source")
    } else {
        outcome.commits.iter().map(at).join(", ")
    };
    let subject = format!(
        "Snapshot {}{}, {sources}",
        outcome.snapshot,
        outcome.head.name().map_or(String::new(), |name| format!(" of {name}"))
    );
    if !outcome.published {
        return format!("{subject}: nothing new");
    }
    format!("{subject}: {}", describe_work(outcome))
}

fn describe_work(outcome: &Outcome) -> String {
    let parsed = count(outcome.parsed_files, "file");
    let resolved = outcome.resolved_files;
    let embedded = count(outcome.embedded_methods, "method");
    format!(
        "parsed {parsed}, resolved {}, embedded {embedded}, wrote {}",
        indicatif::HumanCount(resolved as u64),
        bytes(outcome.bytes_written)
    )
}

/// After the first snapshot: what is in the index, and what to try.
fn welcome(shared: &Shared) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let summary = snapshot.status()?;
    let mut out = Printout::new(&snapshot);
    out.line("");
    status::print_contents(&summary, 3, &mut out);
    output::print(&out);
    if summary.methods == 0 {
        return Ok(());
    }
    let index_flag =
        (shared.dir != ".dendra").then(|| format!(" --index {}", shell_word(&shared.dir.to_string_lossy())));
    let flags = index_flag.into_iter().chain(shared.head().name().map(|name| format!(" --head {name}"))).join("");
    let views = snapshot.store.views_path(&shared.head());
    let views = match views.strip_prefix(snapshot.store.dir()) {
        Ok(inside) => shell_word(&shared.dir.join(inside).to_string_lossy()),
        Err(_) => format!("<(dendra views{flags})"),
    };
    let suggestions = [
        Some((format!("duckdb -init {views}"), "query the tables, as in `FROM methods LIMIT 5;`")),
        Some((format!("dendra serve{flags}"), "search the code in a browser; `search` does it here")),
        example_method(&snapshot)?
            .map(|method| (format!("dendra callers {}{flags}", shell_word(&method)), "who calls a method")),
        (!summary.models.is_empty()).then(|| (format!("dendra neurons{flags}"), "what the neurons detect")),
        Some((format!("dendra index{flags}"), "catch up after a commit; `watch` keeps doing it")),
    ];
    let width = suggestions.iter().flatten().map(|(command, _)| command.chars().count()).max().unwrap_or_default();
    say!("\nNext:");
    for (command, purpose) in suggestions.iter().flatten() {
        say!("  {command:width$}  # {purpose}");
    }
    Ok(())
}

/// The name of a method that is called, and that its name alone identifies.
fn example_method(snapshot: &Snapshot) -> Result<Option<String>> {
    let names = calls::some_called_methods(snapshot)?
        .into_iter()
        .map(|method| format!("{}.{}", crate::facts::last_segment(&method.type_name), method.name));
    Ok(names.filter(|name| !name.contains('$')).find(|name| snapshot.method(name).is_ok()))
}

/// The first signal lets the snapshot in progress finish. A second need not wait: a crash loses nothing.
pub fn stop_on_signal() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().map_err(Error::wrap)?;
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signals = runtime.block_on(async { signal(kind) }).map_err(Error::wrap)?;
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                if STOP.swap(true, Ordering::Relaxed) {
                    std::process::exit(1);
                }
            }
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}

/// `on_ready` is called once every head has a snapshot.
pub fn watch(shared: &Shared, args: WatchArgs, on_ready: impl FnOnce(&Indexer) -> Result<()>) -> Result<()> {
    // A process that assists goes on until the first one has finished its snapshot and left.
    stop_on_signal()?;
    with_indexer(shared, args.index, |indexer| keep_updating(shared, indexer, args.metrics, args.log, on_ready))
}

fn keep_updating(
    shared: &Shared,
    indexer: &mut Indexer,
    address: Option<std::net::SocketAddr>,
    format: LogFormat,
    on_ready: impl FnOnce(&Indexer) -> Result<()>,
) -> Result<()> {
    let log = |level: &str, message: &str, fields: Value| {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut record = json!({ "time": time, "level": level, "message": message });
        for (name, value) in fields.as_object().into_iter().flatten() {
            record[name] = value.clone();
        }
        if format == LogFormat::Json {
            output::to_stderr(&record.to_string());
        } else {
            note!("{time} {level:5} {}", message.replace('\n', "; "));
        }
    };
    let metrics = Metrics::new(shared.dir);
    if let Some(address) = address {
        log("info", &format!("serving /health and /metrics on {}", metrics.serve(address)?), Value::Null);
    }
    let mut on_event = |event: Event| {
        metrics.record(&event);
        match event {
            Event::Updated(outcome, _) if outcome.published => {
                for text in &outcome.notes {
                    log("warn", text, Value::Null);
                }
                for (source, cause) in &outcome.failures {
                    log("error", &format!("{source} keeps its last rows: {cause}"), Value::Null);
                }
                if shared.json {
                    output::json(outcome);
                }
                log("info", &describe(outcome), json!(outcome));
            }
            Event::Failed(error, retry_in) => {
                log("error", &format!("{error}\ntrying again in {} s", retry_in.as_secs()), Value::Null);
            }
            Event::Behind | Event::Updated(..) | Event::Finished { .. } => {}
        }
    };
    // A mistake in the request should end the command, and not be retried forever.
    indexer.fetch(&Bar::new(), &STOP);
    for head in &indexer.heads() {
        if STOP.load(Ordering::Relaxed) {
            break;
        }
        let outcome = indexer.update(head, &Bar::new())?;
        on_event(Event::Updated(&outcome, indexer.manifest(head).expect("an update leaves a snapshot")));
    }
    on_ready(indexer)?;
    log("info", "watching", Value::Null);
    index::watch(indexer, &crate::progress::Silent, &STOP, &mut on_event);
    log("info", "stopped", Value::Null);
    indexer.check_cluster()
}
