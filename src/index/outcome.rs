//! The report of one update.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use crate::cluster::Cluster;
use crate::dataflow::Work;
use crate::facts::Text;
use crate::store::{Head, Manifest, Traffic, Writer};

/// What one update did to one head.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub snapshot: u64,
    pub head: Head,
    pub commits: BTreeMap<Text, Option<Text>>,
    /// Changed files, and those parsed again for a new embedding or because something that they use changed.
    pub parsed_files: usize,
    pub resolved_files: usize,
    pub embedded_methods: usize,
    pub bytes_written: u64,
    /// This process's, with the index's bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket: Option<Traffic>,
    /// Between this process and the rest of its cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_exchanged: Option<u64>,
    /// Seconds by stage.
    pub seconds: BTreeMap<&'static str, f64>,
    /// The sources that could not be brought up to date, and why.
    pub failures: BTreeMap<Text, String>,
    /// Things that the user may not expect.
    pub notes: Vec<String>,
    /// False if there was nothing to do.
    #[serde(skip)]
    pub published: bool,
}

impl Outcome {
    pub(super) fn describe(&mut self, manifest: &Manifest) {
        self.snapshot = manifest.snapshot;
        for source in &manifest.sources {
            self.commits.insert(source.name.clone(), source.version.commit.clone());
            if let Some(failure) = &source.failure {
                self.failures.insert(source.name.clone(), failure.clone());
            }
        }
    }

    pub(super) fn count_work(&mut self, work: Work) {
        self.parsed_files += work.parsed_files;
        self.resolved_files += work.resolved_files;
        self.embedded_methods += work.embedded_methods;
    }

    pub(super) fn count_traffic(&mut self, writer: &Writer, cluster: Option<&Cluster>) {
        self.bytes_written += writer.take_bytes_written();
        self.bucket = writer.take_traffic();
        self.bytes_exchanged = cluster.map(Cluster::take_bytes);
    }

    pub(super) fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.add_time(stage, started, Instant::now());
        result
    }

    pub(super) fn add_time(&mut self, stage: &'static str, from: Instant, until: Instant) {
        *self.seconds.entry(stage).or_default() += (until - from).as_secs_f64();
    }
}
