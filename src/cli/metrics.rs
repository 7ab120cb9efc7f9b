//! A watcher's health and Prometheus metrics.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::index::{Event, Outcome};
use crate::store::{Manifest, Store, Table, View};
use crate::tables::FileRow;

/// Each metric's name after `dendra_`, its type, and its help.
const FAMILIES: [(&str, &str, &str); 12] = [
    ("lag_seconds", "gauge", "How long the index has been behind its sources, or unable to tell."),
    ("snapshot", "gauge", "The number of the current snapshot."),
    ("snapshot_timestamp_seconds", "gauge", "When it was published."),
    ("rows", "gauge", "Rows in each table."),
    ("problem_files", "gauge", "Files that are not fully indexed."),
    ("source_up", "gauge", "1 if the source could be read at the last attempt."),
    ("failed_updates_total", "counter", "Updates that published nothing because of an error."),
    ("stage_seconds_total", "counter", "Time spent in each stage of the published snapshots."),
    ("parsed_files_total", "counter", "Files parsed."),
    ("resolved_files_total", "counter", "Files resolved."),
    ("embedded_methods_total", "counter", "Methods embedded."),
    ("written_bytes_total", "counter", "Bytes written to the index."),
];

#[derive(Clone)]
pub struct Metrics(Arc<Inner>);

struct Inner {
    store: Store,
    readings: Mutex<Readings>,
}

struct Readings {
    /// By family, then by labels.
    counters: BTreeMap<&'static str, BTreeMap<String, f64>>,
    /// The current snapshot of each head, by its label.
    snapshots: BTreeMap<String, Arc<Manifest>>,
    behind_since: Option<Instant>,
    is_failing: bool,
}

impl Metrics {
    pub fn new(dir: &std::path::Path) -> Self {
        let counters = [("failed_updates_total", [(String::new(), 0.0)].into())].into();
        let readings =
            Readings { counters, snapshots: BTreeMap::new(), behind_since: Some(Instant::now()), is_failing: false };
        Self(Arc::new(Inner { store: Store::new(dir, 4 << 20), readings: Mutex::new(readings) }))
    }

    /// Returns the address, whose port the system may have chosen.
    pub fn serve(&self, address: SocketAddr) -> Result<SocketAddr> {
        let failed =
            |cause| Error::new(format!("cannot listen on {address}: {cause}")).hint("give --metrics another address");
        let listener =
            TcpListener::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it)).map_err(failed)?;
        let bound = listener.local_addr().map_err(failed)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let router = Router::new()
            .route("/health", get(|State(metrics): State<Self>| async move { metrics.health() }))
            .route(
                "/metrics",
                get(|State(metrics): State<Self>| async move {
                    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], metrics.render())
                }),
            )
            .with_state(self.clone());
        std::thread::spawn(move || {
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
        });
        Ok(bound)
    }

    pub fn record(&self, event: &Event) {
        let mut readings = self.0.readings.lock();
        match event {
            Event::Behind => {
                let _ = readings.behind_since.get_or_insert_with(Instant::now);
            }
            Event::Failed(..) => {
                readings.add("failed_updates_total", String::new(), 1.0);
                readings.behind_since.get_or_insert_with(Instant::now);
            }
            Event::Updated(outcome, manifest) => {
                readings.count(outcome);
                readings.snapshots.insert(label("head", outcome.head.name().unwrap_or_default()), Arc::clone(manifest));
            }
            Event::Finished { failed } => {
                let has_failed_source =
                    readings.snapshots.values().flat_map(|it| &it.sources).any(|source| source.failure.is_some());
                readings.behind_since =
                    (*failed || has_failed_source).then(|| readings.behind_since.unwrap_or_else(Instant::now));
                readings.is_failing = *failed;
            }
        }
    }

    /// A source that is down does not make the watcher unhealthy, since a restart would not help.
    fn health(&self) -> (StatusCode, &'static str) {
        if self.0.readings.lock().is_failing {
            (StatusCode::SERVICE_UNAVAILABLE, "the last update failed; see the log\n")
        } else {
            (StatusCode::OK, "ok\n")
        }
    }

    fn render(&self) -> String {
        let readings = self.0.readings.lock();
        let mut samples = readings.counters.clone();
        let snapshots = readings.snapshots.clone();
        let lag = readings.behind_since.map_or(0.0, |since| since.elapsed().as_secs_f64());
        drop(readings);

        let mut set = |family, labels: String, value| samples.entry(family).or_default().insert(labels, value);
        set("lag_seconds", String::new(), lag);
        for (head, manifest) in &snapshots {
            set("snapshot", head.clone(), manifest.snapshot as f64);
            set("snapshot_timestamp_seconds", head.clone(), manifest.indexed_at as f64 / 1000.0);
            if let Ok(files) = problem_count(&self.0.store, manifest) {
                set("problem_files", head.clone(), files as f64);
            }
            for view in crate::tables::catalog().views() {
                // An aggregate's files hold changes, so their rows are not the view's.
                let View::Rows(table) = view else { continue };
                let rows: u64 = manifest.files_of(table.name).map(|file| file.rows).sum();
                set("rows", format!("{head},{}", label("table", table.name)), rows as f64);
            }
            for source in &manifest.sources {
                let is_up = if source.failure.is_none() { 1.0 } else { 0.0 };
                set("source_up", format!("{head},{}", label("source", &source.name)), is_up);
            }
        }
        let mut text = String::new();
        for (family, kind, help) in FAMILIES {
            writeln!(text, "# HELP dendra_{family} {help}\n# TYPE dendra_{family} {kind}").expect("strings grow");
            for (labels, value) in samples.get(family).into_iter().flatten() {
                let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
                writeln!(text, "dendra_{family}{labels} {value}").expect("strings grow");
            }
        }
        text
    }
}

impl Readings {
    fn add(&mut self, family: &'static str, labels: String, amount: f64) {
        *self.counters.entry(family).or_default().entry(labels).or_default() += amount;
    }

    fn count(&mut self, outcome: &Outcome) {
        let amounts =
            [outcome.parsed_files, outcome.resolved_files, outcome.embedded_methods, outcome.bytes_written as usize];
        let families = ["parsed_files_total", "resolved_files_total", "embedded_methods_total", "written_bytes_total"];
        for (family, amount) in families.into_iter().zip(amounts) {
            self.add(family, String::new(), amount as f64);
        }
        if outcome.published {
            for (stage, seconds) in &outcome.seconds {
                self.add("stage_seconds_total", label("stage", stage), *seconds);
            }
        }
    }
}

/// The number of files that are not fully indexed, apart from those that the pipeline leaves out.
fn problem_count(store: &Store, manifest: &Manifest) -> Result<usize> {
    let mut total = 0;
    for file in manifest.files_of(FileRow::INFO.name) {
        let count = || {
            let rows = store.read_columns::<FileRow>(Some(file), &["problem"])?;
            Ok((64, rows.iter().filter(|row| row.problem.is_some() && !row.is_excluded()).count()))
        };
        total += *store.cached(file, 0, count)?;
    }
    Ok(total)
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
