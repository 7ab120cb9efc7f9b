//! The files under `derived/`. Each holds bulk bytes, a value, and a checksum of both.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use bytes::Bytes;
use memmap2::{Mmap, MmapMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::facts::to_bytes;
use crate::store::Store;
use crate::tables::read::Snapshot;

pub fn folder(store: &Store) -> PathBuf {
    store.dir().join("derived")
}

pub struct Files {
    folder: PathBuf,
    /// Mapping saves a copy, but kills the process if the file is cut short.
    may_map: bool,
}

impl Files {
    /// `name` is a folder under `derived/`, or empty for that itself.
    pub fn new(snapshot: &Snapshot, name: &str) -> Self {
        // A draft's outlast its scratch folder, and stay apart from those of the published snapshots.
        let parent =
            if snapshot.is_draft { folder(snapshot.store.index()).join("drafts") } else { folder(&snapshot.store) };
        Self { folder: parent.join(name), may_map: snapshot.is_short_lived }
    }

    /// The names of those that are whole.
    pub fn list(&self) -> Vec<String> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| !name.starts_with('.')).collect()
    }

    /// Whoever has it mapped can go on reading it.
    pub fn remove(&self, name: &str) {
        let _ = std::fs::remove_file(self.folder.join(name));
    }

    /// The bulk is aligned to a page. `None` if the file is absent, damaged, or from another version of dendra.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<(T, Bytes)> {
        let file = File::open(self.folder.join(name)).ok()?;
        let whole = Bytes::from_owner(self.load(file).ok()?);
        let (content, footer) = whole.split_last_chunk::<16>()?;
        let [length, sum]: [u64; 2] = bytemuck::pod_read_unaligned(footer);
        let (bulk, value) = content.split_at_checked(length as usize)?;
        if sum != checksum(bulk, value) {
            return None;
        }
        Some((postcard::from_bytes(value).ok()?, whole.slice(..bulk.len())))
    }

    fn load(&self, mut file: File) -> std::io::Result<Mmap> {
        if self.may_map {
            // SAFETY: dendra only ever replaces these files by renaming, so a mapped one does not change.
            return unsafe { Mmap::map(&file) };
        }
        let mut copy = MmapMut::map_anon(file.metadata()?.len() as usize)?;
        file.read_exact(&mut copy)?;
        copy.make_read_only()
    }

    pub fn write(&self, name: &str, value: &impl Serialize, bulk: &[u8]) {
        let value = to_bytes(value);
        let footer = [bulk.len() as u64, checksum(bulk, &value)];
        let _ = crate::runtime::replace_file(&self.folder.join(name), |file| {
            file.write_all(bulk)?;
            file.write_all(&value)?;
            file.write_all(bytemuck::cast_slice(&footer))
        });
    }
}

fn checksum(bulk: &[u8], value: &[u8]) -> u64 {
    xxh3_64(bulk) ^ xxh3_64(value) ^ xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())
}
