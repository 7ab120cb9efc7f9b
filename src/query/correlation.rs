//! Keeps the sums behind the correlation ranking in step with the snapshots, by their differences.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::embed::matrix::Matrix;
use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::neurons::correlation::Sums;
use crate::store::tables::EmbeddingRow;
use crate::store::{Object, part_of};

/// Vectors are read this many files at a time.
const FILES_PER_BATCH: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Counted {
    model: String,
    /// The files whose vectors are in the sums.
    files: Vec<Object>,
    sums: Sums,
}

impl Snapshot {
    pub(crate) fn correlations(&self, name: &str) -> Result<Vec<Option<f64>>> {
        let stored = &self.manifest.models.networks[name];
        let network = self.store.network(name, stored)?;
        let replicas = network.replicas().ok_or_else(|| {
            Error::not_found(format!("the network `{name}` has no other models to be correlated with"))
                .hint("add a network with `kind = \"dense\"` and `models = 30`, as in the `papers` pipeline")
        })?;
        let table = part_of::<EmbeddingRow>(stored.input());
        let files = self.shards().into_iter().filter_map(|shard| shard.tables.get(&table)).cloned().collect_vec();
        let cache = format!("correlation-{:016x}", fingerprint(name));
        let mut counted: Counted =
            self.store.read_derived(&cache).filter(|it: &Counted| it.model == stored.fingerprint()).unwrap_or_default();
        if counted.files == files {
            return Ok(counted.sums.correlations());
        }

        let vectors_in = |files: &[&Object]| -> Result<Vec<Vec<f32>>> {
            let rows = files.iter().map(|file| self.store.read_columns::<EmbeddingRow>(Some(file), &["vector"]));
            rows.flatten_ok().map_ok(|row| row.vector).collect()
        };
        let gone = without(&counted.files, &files);
        // Starting afresh is the only way if the old files have expired, and the shorter one if most have changed.
        let old = (2 * gone.len() <= files.len() + 1).then(|| vectors_in(&gone).ok()).flatten();
        let mut leaving = FxHashMap::<u64, Vec<Vec<f32>>>::default();
        match old {
            Some(old) => {
                old.into_iter().for_each(|vector| leaving.entry(fingerprint(&vector)).or_default().push(vector))
            }
            None => counted = Counted::default(),
        }
        let matrix = |vectors: &[Vec<f32>]| Matrix::from_rows(network.inputs(), vectors.iter().map(Vec::as_slice));
        for batch in without(&files, &counted.files).chunks(FILES_PER_BATCH) {
            let mut arriving = vectors_in(batch)?;
            arriving.retain(|vector| leaving.get_mut(&fingerprint(vector)).and_then(Vec::pop).is_none());
            replicas.add(&mut counted.sums, &matrix(&arriving), 1);
        }
        replicas.add(&mut counted.sums, &matrix(&leaving.into_values().flatten().collect_vec()), -1);
        let counted = Counted { model: stored.fingerprint().into(), files, sums: counted.sums };
        self.store.write_derived(&cache, &counted);
        Ok(counted.sums.correlations())
    }
}

fn without<'f>(files: &'f [Object], others: &[Object]) -> Vec<&'f Object> {
    let others: FxHashSet<&str> = others.iter().map(|it| it.name.as_str()).collect();
    files.iter().filter(|it| !others.contains(it.name.as_str())).collect()
}
