//! What readers work out from snapshots and keep for next time. It can be deleted at any moment, and
//! an index that cannot be written does without.

use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::Store;
use crate::facts::to_bytes;

impl Store {
    pub fn derived_dir(&self) -> PathBuf {
        self.dir.join("derived")
    }

    /// `None` if it is absent, damaged, or from another version of dendra.
    pub fn read_derived<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = std::fs::read(self.derived_dir().join(name)).ok()?;
        let (sum, content) = bytes.split_first_chunk()?;
        (*sum == checksum(content)).then(|| postcard::from_bytes(content).ok())?
    }

    pub fn write_derived(&self, name: &str, value: &impl Serialize) {
        let content = to_bytes(value);
        let write =
            |file: &mut std::fs::File| file.write_all(&checksum(&content)).and_then(|()| file.write_all(&content));
        let _ = crate::runtime::replace_file(&self.derived_dir().join(name), write);
    }
}

fn checksum(content: &[u8]) -> [u8; 8] {
    (xxh3_64(content) ^ xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())).to_le_bytes()
}
