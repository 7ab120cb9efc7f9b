//! The files under `derived/`. Each holds bulk bytes, a value, and a checksum of each.
//!
//! Checking a gigabyte takes longer than any question does. So a large file is synced and then *sealed*: the
//! nanoseconds of its modification time are taken from its checksum. Any write or copy breaks the seal, and a command
//! checks the bulk only if it is broken.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use memmap2::{Mmap, MmapMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::facts::to_bytes;
use crate::store::Store;
use crate::tables::read::Snapshot;

const SEALED_BYTES: usize = 4 << 20;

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
        let nanoseconds = file.metadata().ok()?.mtime_nsec();
        let whole = Bytes::from_owner(self.load(file).ok()?);
        let (content, footer) = whole.split_last_chunk::<24>()?;
        let [length, bulk_sum, value_sum]: [u64; 3] = bytemuck::pod_read_unaligned(footer);
        let (bulk, value) = content.split_at_checked(length as usize)?;
        let is_sealed = self.may_map && nanoseconds == i64::from(seal(bulk_sum));
        if value_sum != checksum(value) || !is_sealed && bulk_sum != checksum(bulk) {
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
        // A search jumps all over a segment. With small pages, much of its time goes to translating addresses.
        #[cfg(target_os = "linux")]
        let _ = copy.advise(memmap2::Advice::HugePage);
        file.read_exact(&mut copy)?;
        copy.make_read_only()
    }

    pub fn write(&self, name: &str, value: &impl Serialize, bulk: &[u8]) {
        let value = to_bytes(value);
        let bulk_sum = checksum(bulk);
        let footer = [bulk.len() as u64, bulk_sum, checksum(&value)];
        let _ = crate::runtime::replace_file(&self.folder.join(name), |file| {
            file.write_all(bulk)?;
            file.write_all(&value)?;
            file.write_all(bytemuck::cast_slice(&footer))?;
            if bulk.len() >= SEALED_BYTES {
                file.sync_data()?;
                let last_second = file.metadata()?.mtime().max(1) as u64 - 1;
                // Where times cannot be set, the file is only checked every time.
                let _ = file.set_modified(SystemTime::UNIX_EPOCH + Duration::new(last_second, seal(bulk_sum)));
            }
            Ok(())
        });
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    xxh3_64(bytes) ^ xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())
}

fn seal(checksum: u64) -> u32 {
    (checksum % 1_000_000_000) as u32
}
