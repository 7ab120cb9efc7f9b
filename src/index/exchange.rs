//! What the processes of a cluster tell each other between the phases of a snapshot.
//!
//! Only the names of files travel. Declarations, like every other table, are shared through the store.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::plan::{NewShard, ResolveJob};
use super::stages::{Run, Work};
use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::facts::{FilePath, Key, Text};
use crate::git::Unreadable;
use crate::neurons::entropy::Tally;
use crate::store::{Delta, Keyed, Manifest, Object, Shard};

#[derive(Serialize, Deserialize)]
struct Extracted {
    shards: Vec<NewShard>,
    missing: Vec<(FilePath, Text)>,
    places: Vec<Object>,
}

/// The next manifest as extraction leaves it, and one process's jobs.
pub type Plan = (Manifest, Vec<(FilePath, ResolveJob)>);

#[derive(Serialize, Deserialize)]
struct Resolved {
    shards: Vec<(FilePath, Shard)>,
    lookups: Vec<Object>,
    ngrams: Vec<Object>,
    bins: Vec<Object>,
    /// In postcard's form, since JSON may not keep a float's last bit.
    tallies: Vec<u8>,
    work: Vec<Work>,
}

impl Run<'_> {
    /// Sends what this process extracted to the first one, and waits for its plan.
    pub(super) fn ask_for_plan(&self, cluster: &Cluster) -> Result<Plan> {
        let places = self.written(&self.totals.places)?;
        self.inputs.context.writer.flush()?;
        let (shards, missing) =
            (std::mem::take(&mut *self.new_shards.lock()), std::mem::take(&mut *self.missing.lock()));
        cluster.send(0, &Extracted { shards, missing, places });
        cluster.receive(0)
    }

    pub(super) fn collect_extracted(&self, cluster: &Cluster) -> Result<()> {
        for process in 1..cluster.size() {
            let Extracted { shards, missing, places } = cluster.receive(process)?;
            for (file, blob) in &missing {
                let update =
                    self.inputs.updates.iter().find(|it| it.state.name == file.repo).expect("every file has a source");
                if !matches!(update.reader()?.read(&file.path, blob, 0), Err(Unreadable::Missing)) {
                    return Err(Error::new(format!(
                        "process {process} lacks the content of {} in {}",
                        file.path, file.repo
                    ))
                    .hint("give every process a whole clone"));
                }
            }
            self.new_shards.lock().extend(shards);
            self.missing.lock().extend(missing);
            self.totals.places.lock().runs.extend(places);
        }
        Ok(())
    }

    /// Returns this process's own part. A shard that changed is resolved where its code is waiting.
    pub(super) fn share_plan(&self, cluster: &Cluster, (next, jobs): Plan) -> Result<Plan> {
        self.inputs.context.writer.flush()?;
        let mut shares: Vec<Vec<_>> = (0..cluster.size()).map(|_| Vec::new()).collect();
        for (at, job) in jobs.into_iter().enumerate() {
            shares[job.1.process.unwrap_or(at % cluster.size())].push(job);
        }
        (1..cluster.size()).for_each(|process| cluster.send(process, &(&next, &shares[process])));
        Ok((next, shares.swap_remove(0)))
    }

    pub(super) fn report_resolved(&self, cluster: &Cluster) -> Result<()> {
        let totals = &self.totals;
        let resolved = Resolved {
            shards: std::mem::take(&mut self.resolved.lock()),
            lookups: self.written(&totals.lookups)?,
            ngrams: self.written(&totals.ngrams)?,
            bins: self.written(&totals.bins)?,
            tallies: crate::facts::to_bytes(&totals.tallies.lock().iter().collect::<Vec<_>>()),
            work: totals.work.lock().clone(),
        };
        self.inputs.context.writer.flush().map(|()| cluster.send(0, &resolved))
    }

    pub(super) fn collect_resolved(&self, cluster: &Cluster) -> Result<()> {
        for process in 1..cluster.size() {
            let (Resolved { shards, lookups, ngrams, bins, tallies, work }, totals) =
                (cluster.receive(process)?, &self.totals);
            self.resolved.lock().extend(shards);
            totals.lookups.lock().runs.extend(lookups);
            totals.ngrams.lock().runs.extend(ngrams);
            totals.bins.lock().runs.extend(bins);
            totals.tallies.lock().extend(postcard::from_bytes::<Vec<(Key, Tally)>>(&tallies).map_err(Error::new)?);
            totals.work.lock().extend(work);
        }
        Ok(())
    }

    fn written<T: Keyed + Default>(&self, delta: &Mutex<Delta<T>>) -> Result<Vec<Object>> {
        std::mem::take(&mut *delta.lock()).into_runs(self.inputs.context.writer)
    }
}
