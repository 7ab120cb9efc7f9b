//! Keeps what test selection works out from one shard, one folder of resources or one commit, under `derived/`.

use bytes::Bytes;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::derived::Files;
use crate::error::Result;
use crate::facts::fingerprint;
use crate::tables::read::Snapshot;

/// Raised when the same input gives other facts or rules than before.
const REVISION: u32 = 7;
/// With more files than this for each shard, those that were not just used are removed.
const FILES_PER_SHARD: usize = 16;

pub struct Cache {
    files: Files,
    max_files: usize,
    used: Mutex<FxHashSet<String>>,
}

impl Cache {
    pub fn of(snapshot: &Snapshot) -> Self {
        let max_files = FILES_PER_SHARD * (snapshot.shards().len() + 16);
        Self { files: Files::new(snapshot, "impact"), max_files, used: Mutex::default() }
    }

    /// `key` names all that `make` depends on.
    pub fn get<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Serialize,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        Ok(self.get_with_bulk(key, || Ok((make()?, Vec::new())))?.0)
    }

    pub fn get_with_bulk<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Serialize,
        make: impl FnOnce() -> Result<(T, Vec<u8>)>,
    ) -> Result<(T, Bytes)> {
        let name = self.name(key);
        if let Some(known) = self.files.read(&name) {
            return Ok(known);
        }
        let (value, bulk) = make()?;
        self.files.write(&name, &value, &bulk);
        Ok((value, bulk.into()))
    }

    /// For a value that is made from the one before it.
    pub fn update<T: Serialize + DeserializeOwned + Default + PartialEq>(
        &self,
        key: &impl Serialize,
        make: impl FnOnce(&T) -> Result<T>,
    ) -> Result<T> {
        let name = self.name(key);
        let old = self.files.read(&name).map(|(value, _)| value).unwrap_or_default();
        let new = make(&old)?;
        if new != old {
            self.files.write(&name, &new, &[]);
        }
        Ok(new)
    }

    fn name(&self, key: &impl Serialize) -> String {
        let name = format!("{:016x}", fingerprint(&(REVISION, key)));
        self.used.lock().insert(name.clone());
        name
    }

    pub fn trim(&self) {
        let names = self.files.list();
        let used = self.used.lock();
        if names.len() > self.max_files.max(2 * used.len()) {
            for name in names.iter().filter(|name| !used.contains(*name)) {
                self.files.remove(name);
            }
        }
    }
}
