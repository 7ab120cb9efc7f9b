//! Keeps the sums behind the correlation ranking in step with the snapshots, by their differences.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::files::Files;
use crate::embed::matrix::Matrix;
use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::neurons::correlation::Sums;
use crate::store::{Object, part_of};
use crate::tables::EmbeddingRow;
use crate::tables::read::Snapshot;

/// Vectors are read this many files at a time.
const FILES_PER_BATCH: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Counted {
    model: String,
    /// The files whose vectors are in the sums.
    files: Vec<Object>,
    sums: Sums,
}

pub fn of_network(snapshot: &Snapshot, name: &str) -> Result<Vec<Option<f64>>> {
    let stored = &snapshot.manifest.models.networks[name];
    let network = snapshot.store.network(name, stored)?;
    let replicas = network.replicas().ok_or_else(|| {
        Error::not_found(format!("the network `{name}` has no other models to be correlated with"))
            .hint("add a network with `kind = \"dense\"` and `models = 30`, as in the `papers` pipeline")
    })?;
    let table = part_of::<EmbeddingRow>(stored.input());
    let files = snapshot.shards().into_iter().filter_map(|shard| shard.tables.get(&table)).cloned().collect_vec();
    let cache = format!("correlation-{:016x}", fingerprint(name));
    let derived = Files::new(snapshot, "");
    let kept = derived.read::<Counted>(&cache).map(|(counted, _)| counted);
    let mut counted = kept.filter(|counted| counted.model == stored.fingerprint()).unwrap_or_default();
    if counted.files == files {
        return Ok(counted.sums.correlations());
    }

    let vectors_in = |files: &[&Object]| -> Result<Vec<Vec<f32>>> {
        let rows = files.iter().map(|file| snapshot.store.read_columns::<EmbeddingRow>(Some(file), &["vector"]));
        rows.flatten_ok().map_ok(|row| row.vector).collect()
    };
    let gone = without(&counted.files, &files);
    // Starting afresh is the only way if the old files have expired, and the shorter one if most have changed.
    let old = (2 * gone.len() <= files.len() + 1).then(|| vectors_in(&gone).ok()).flatten();
    let mut leaving = FxHashMap::<u64, Vec<Vec<f32>>>::default();
    match old {
        Some(old) => {
            for vector in old {
                leaving.entry(fingerprint(&vector)).or_default().push(vector);
            }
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
    derived.write(&cache, &counted, &[]);
    Ok(counted.sums.correlations())
}

fn without<'f>(files: &'f [Object], others: &[Object]) -> Vec<&'f Object> {
    let others: FxHashSet<&str> = others.iter().map(|it| it.name.as_str()).collect();
    files.iter().filter(|it| !others.contains(it.name.as_str())).collect()
}
