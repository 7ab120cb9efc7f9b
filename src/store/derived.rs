//! What readers work out from snapshots and keep for next time. It can be deleted or damaged at any moment, and
//! an index that cannot be written does without.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use memmap2::{Mmap, MmapMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::Store;
use crate::facts::to_bytes;

impl Store {
    pub fn derived_dir(&self) -> PathBuf {
        self.dir().join("derived")
    }

    /// The names of the whole files in one of its folders.
    pub fn list_derived(&self, folder: &str) -> Vec<String> {
        let entries = self.derived_dir().join(folder).read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| !name.starts_with('.')).map(|name| format!("{folder}/{name}")).collect()
    }

    /// Whoever has it mapped can go on reading it.
    pub fn remove_derived(&self, name: &str) {
        let _ = std::fs::remove_file(self.derived_dir().join(name));
    }

    /// `None` if it is absent, damaged, or from another version of dendra.
    pub fn read_derived<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.map_derived(name).map(|(value, _)| value)
    }

    pub fn write_derived(&self, name: &str, value: &impl Serialize) {
        self.write_derived_with(name, value, &[]);
    }

    /// A value, and the bytes that were written with it, aligned to a page.
    pub fn map_derived<T: DeserializeOwned>(&self, name: &str) -> Option<(T, Bytes)> {
        let file = File::open(self.derived_dir().join(name)).ok()?;
        let whole = Bytes::from_owner(self.load_derived(file).ok()?);
        let (content, footer) = whole.split_last_chunk::<16>()?;
        let [length, sum]: [u64; 2] = bytemuck::pod_read_unaligned(footer);
        let (bulk, value) = content.split_at_checked(length as usize)?;
        (sum == checksum(bulk, value)).then(|| Some((postcard::from_bytes(value).ok()?, whole.slice(..bulk.len()))))?
    }

    /// For a process that gives one answer and exits. Mapping saves it a copy, but kills it if a file is cut short.
    pub fn map_derived_files(&self) {
        self.maps_derived.store(true, Ordering::Relaxed);
    }

    fn load_derived(&self, mut file: File) -> std::io::Result<Mmap> {
        if self.maps_derived.load(Ordering::Relaxed) {
            // SAFETY: dendra only ever replaces these files by renaming, so a mapped one does not change.
            return unsafe { Mmap::map(&file) };
        }
        let mut copy = MmapMut::map_anon(file.metadata()?.len() as usize)?;
        file.read_exact(&mut copy)?;
        copy.make_read_only()
    }

    pub fn write_derived_with(&self, name: &str, value: &impl Serialize, bulk: &[u8]) {
        let value = to_bytes(value);
        let footer = [bulk.len() as u64, checksum(bulk, &value)];
        let write = |file: &mut File| {
            [bulk, &value, bytemuck::cast_slice(&footer)].iter().try_for_each(|part| file.write_all(part))
        };
        let _ = crate::runtime::replace_file(&self.derived_dir().join(name), write);
    }
}

fn checksum(bulk: &[u8], value: &[u8]) -> u64 {
    xxh3_64(bulk) ^ xxh3_64(value) ^ xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())
}
