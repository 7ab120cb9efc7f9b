//! Small values that a question works out from each shard. After a commit, only the changed shards are read again.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::Files;
use crate::error::Result;
use crate::facts::fingerprint;
use crate::store::Shard;
use crate::tables::read::Snapshot;

/// Raised when any question makes another digest of the same shard than before.
const REVISION: u32 = 1;

/// One for each shard, in order. `name` stands for all that `make` depends on besides the shard.
pub fn of_shards<T: Serialize + DeserializeOwned + Send>(
    snapshot: &Snapshot,
    name: &str,
    make: impl Fn(&Shard) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let files = Files::new(snapshot, "digests");
    let file = file_name(snapshot, name);
    let stored = files.read::<Vec<(u64, T)>>(&file).map(|(digests, _)| digests);
    let mut stored: FxHashMap<u64, T> = stored.into_iter().flatten().collect();
    let mut known = Vec::new();
    for shard in snapshot.shards() {
        let key = shard.fingerprint();
        known.push((shard, key, stored.remove(&key)));
    }
    let is_current = stored.is_empty() && known.iter().all(|(.., digest)| digest.is_some());
    let complete = |(shard, key, digest): (_, u64, Option<T>)| Ok((key, digest.map_or_else(|| make(shard), Ok)?));
    let digests: Vec<(u64, T)> = known.into_par_iter().map(complete).collect::<Result<_>>()?;
    if !is_current {
        files.write(&file, &digests, &[]);
    }
    Ok(digests.into_iter().map(|(_, digest)| digest).collect())
}

/// One value, which is made again when `inputs` are others.
pub fn of_inputs<T: Serialize + DeserializeOwned>(
    snapshot: &Snapshot,
    name: &str,
    inputs: &impl Serialize,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let files = Files::new(snapshot, "digests");
    let file = file_name(snapshot, name);
    let key = fingerprint(inputs);
    if let Some(((stored_key, value), _)) = files.read::<(u64, T)>(&file)
        && stored_key == key
    {
        return Ok(value);
    }
    let value = make()?;
    files.write(&file, &(key, &value), &[]);
    Ok(value)
}

fn file_name(snapshot: &Snapshot, name: &str) -> String {
    format!("{:016x}", fingerprint(&(REVISION, &snapshot.head, name)))
}
