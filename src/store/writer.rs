//! Adds files to the pool, under the index's lock.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::backend::disk::Disk;
use super::backend::lease::{Lease, busy};
use super::format::parquet::{Audience, Encoder};
use super::{BACKUP, HEADS, MANIFEST, Object, POOL, RECEIPTS, RETIRED, Store, Table, VIEWS, content_name};
use crate::error::{Error, IoContext, Result};

/// Holds the writer's lock, and marks the folder as an index.
const LOCK: &str = super::backend::lease::FILE;
const SCRATCH: &str = "tmp";
/// Lists the files added to the pool since the last snapshot.
const UNPUBLISHED: &str = "unpublished";
/// File systems commit concurrent syncs together.
const SYNC_THREADS: usize = 16;

pub struct Writer {
    store: Store,
    pub disk: Arc<dyn Disk>,
    /// Dropped first, so that whoever gets the folder next finds the bucket free.
    lease: Option<Lease>,
    /// The system releases it when the process ends, however it ends. A cluster's first process holds it for all.
    lock: Option<File>,
    unsynced: Mutex<HashSet<PathBuf>>,
    /// Files that an interrupted run is known to have left in the bucket.
    uploaded: Mutex<HashSet<(String, u64)>>,
    /// In a bucket, it is part of the name of each new file.
    generation: AtomicU32,
    next_scratch: AtomicU64,
    bytes_written: AtomicU64,
}

impl std::ops::Deref for Writer {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Writer {
    /// Creates the index if need be, and locks it.
    pub fn open(location: &Path, cache_bytes: u64, disk: Arc<dyn Disk>) -> Result<Self> {
        let probe = Store::new(location, 0);
        let dir = if probe.bucket.is_some() { probe.dir() } else { location };
        std::fs::create_dir_all(dir).doing("create", dir)?;
        let is_foreign = match &probe.bucket {
            Some(bucket) => {
                let ours = [LOCK, POOL, RECEIPTS, HEADS, MANIFEST, BACKUP, VIEWS, RETIRED];
                bucket.top_level()?.iter().any(|name| !ours.contains(&name.as_str())) && probe.heads()?.is_empty()
            }
            // A volume's root has `lost+found`, and is otherwise empty.
            None => {
                dir.read_dir().doing("read", dir)?.flatten().any(|it| it.file_name() != "lost+found")
                    && !dir.join(LOCK).exists()
            }
        };
        if is_foreign {
            let cause = format!("{} has other files in it, and is not a dendra index", location.display());
            return Err(Error::new(cause).hint("give --index a new or empty folder"));
        }
        let lock = Some(take_lock(&dir.join(LOCK), location)?);
        let mut writer = Self::assisting(location, cache_bytes, disk)?;
        writer.lock = lock;
        if let Some(bucket) = writer.bucket.clone() {
            let (lease, generation) = Lease::take(bucket, holder())?;
            writer.lease = Some(lease);
            writer.set_generation(generation);
        }
        let ignore = dir.join(".gitignore");
        if !ignore.metadata().is_ok_and(|it| it.len() > 0) {
            std::fs::write(&ignore, "*\n").doing("write", &ignore)?;
        }
        writer.clear_scratch()?;
        Ok(writer)
    }

    /// For a process that adds files under another's lock, and publishes nothing.
    pub fn assisting(location: &Path, cache_bytes: u64, disk: Arc<dyn Disk>) -> Result<Self> {
        let store = Store::new(location, cache_bytes);
        for folder in [POOL, SCRATCH].map(|name| store.dir().join(name)) {
            std::fs::create_dir_all(&folder).doing("create", &folder)?;
        }
        Ok(Self {
            store,
            disk,
            lease: None,
            lock: None,
            unsynced: Mutex::default(),
            uploaded: Mutex::default(),
            generation: AtomicU32::new(0),
            // The processes of a cluster share the scratch folder.
            next_scratch: fastrand::u64(..1 << 62).into(),
            bytes_written: AtomicU64::new(0),
        })
    }

    pub fn on_top_of(mut self, index: Arc<Store>) -> Self {
        self.store.below = Some(index);
        self
    }

    pub fn generation(&self) -> u32 {
        self.generation.load(Ordering::Relaxed)
    }

    /// A process that assists takes that of the lock's holder.
    pub fn set_generation(&self, generation: u32) {
        self.generation.store(generation, Ordering::Relaxed);
    }

    pub(super) fn begin_generation(&self) -> Result<()> {
        if let Some(lease) = &self.lease {
            self.set_generation(lease.begin_generation()?);
        }
        Ok(())
    }

    /// False once the folder has been deleted or replaced, or the bucket taken over, when another writer may have it.
    pub fn holds_lock(&self) -> bool {
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        let is_same =
            |lock: &File| lock.metadata().ok().map(identity) == self.dir().join(LOCK).metadata().ok().map(identity);
        self.lock.as_ref().is_some_and(is_same) && self.lease.as_ref().is_none_or(Lease::is_held)
    }

    /// For just before something that only the lock's holder may do.
    pub(super) fn confirm_lock(&self) -> Result<()> {
        self.lease.iter().try_for_each(Lease::confirm)?;
        let lost =
            || Error::new(format!("{} was deleted or replaced during the run", self.dir().display())).hint("run again");
        self.holds_lock().then_some(()).ok_or_else(lost)
    }

    /// Lets the next writer in.
    pub fn unlock(&mut self) {
        self.lease = None;
        self.lock = None;
    }

    pub fn scratch_dir(&self) -> PathBuf {
        self.dir().join(SCRATCH)
    }

    /// Removes what an interrupted run wrote and did not publish, unless it left receipts for the next to use.
    pub fn clear_scratch(&self) -> Result<()> {
        let scratch = self.scratch_dir();
        if let Ok(names) = std::fs::read_to_string(scratch.join(UNPUBLISHED))
            && self.bucket.is_none()
            && self.medium().list(RECEIPTS)?.is_empty()
        {
            self.remove_unless_named(names.lines().collect())?;
        }
        self.unsynced.lock().clear();
        self.forget_stock();
        if let Some(bucket) = &self.bucket {
            let _ = bucket.finish_uploads();
        }
        for path in scratch.read_dir().doing("read", &scratch)?.flatten().map(|entry| entry.path()) {
            if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
                .doing("remove", &path)?;
        }
        Ok(())
    }

    pub(super) fn forget_unpublished(&self) {
        // It is absent if nothing new was written.
        let _ = std::fs::remove_file(self.scratch_dir().join(UNPUBLISHED));
        self.forget_stock();
    }

    /// What [`Self::take_stock`] found holds for one attempt at one snapshot, since a sweep may follow.
    pub fn forget_stock(&self) {
        self.uploaded.lock().clear();
    }

    /// Adds a file to the pool. It becomes durable with the next flush.
    pub fn put(&self, bytes: &[u8], extension: &str, rows: usize) -> Result<Object> {
        let generation = if self.is_in_bucket() { format!(".{:08x}", self.generation()) } else { String::new() };
        let name = format!("{}{generation}.{extension}", content_name(bytes));
        let object = Object { name, rows: rows as u64, bytes: bytes.len() as u64 };
        let path = self.dir().join(object.file());
        // A whole copy may belong to the current snapshot, so it must not be replaced by an unsynced one.
        if self.checked(&object, &self.folder).is_err() {
            let scratch = self.write_scratch(bytes)?;
            let list = self.scratch_dir().join(UNPUBLISHED);
            let listing = File::options().create(true).append(true).open(&list);
            listing
                .and_then(|mut file| file.write_all(format!("{}\n", object.name).as_bytes()))
                .doing("write", &list)?;
            self.disk.rename(&scratch, &path).doing("write", &path)?;
        }
        match &self.bucket {
            Some(_) if self.uploaded.lock().contains(&(object.name.clone(), object.bytes)) => {}
            Some(bucket) => bucket.start_upload(&object.file(), bytes.to_vec().into())?,
            None => {
                let _ = self.unsynced.lock().insert(path);
            }
        }
        Ok(object)
    }

    /// Adds a copy of a file that another store has.
    pub fn copy_from(&self, other: &Store, object: &Object) -> Result<Object> {
        self.put(&other.bytes(object)?, object.extension(), object.rows as usize)
    }

    /// The file if it is whole, or else a new one from this machine's copy of it. That fails if there is none.
    pub fn salvage(&self, object: &Object) -> Result<Object> {
        match self.original(object) {
            Ok(_) => Ok(object.clone()),
            Err(error) if error.is_damage() => self.copy_from(self, object),
            Err(error) => Err(error),
        }
    }

    /// `None` for no rows.
    pub fn write<T: Table>(&self, rows: &[T]) -> Result<Option<Object>> {
        (!rows.is_empty()).then(|| self.write_even_if_empty(rows)).transpose()
    }

    pub(super) fn write_even_if_empty<T: Table>(&self, rows: &[T]) -> Result<Object> {
        let encode = || {
            let mut encoder = Encoder::new(Vec::new(), T::INFO, Audience::Index)?;
            encoder.push_group(rows)?;
            encoder.finish()
        };
        self.put(&encode().map_err(Error::new)?, "parquet", rows.len())
    }

    /// Leaves word for a later run of what this one has written.
    pub fn leave_receipt(&self, name: &str, content: Vec<u8>) -> Result<()> {
        let name = format!("{RECEIPTS}/{name}");
        match &self.bucket {
            Some(bucket) => bucket.start_upload(&name, content.into()),
            None => self.medium().write(&name, content.into()),
        }
    }

    /// The names of the receipts that earlier runs left. The files that they uploaded will not be sent again.
    pub fn take_stock(&self) -> Result<HashSet<String>> {
        let receipts: HashSet<_> = self.medium().list(RECEIPTS)?.into_iter().map(|it| it.name).collect();
        let pool = if self.bucket.is_some() && !receipts.is_empty() { self.medium().list(POOL)? } else { Vec::new() };
        *self.uploaded.lock() = pool.into_iter().map(|it| (it.name, it.bytes)).collect();
        Ok(receipts)
    }

    pub fn receipt(&self, name: &str) -> Result<Option<bytes::Bytes>> {
        self.medium().read(&format!("{RECEIPTS}/{name}"))
    }

    /// The bytes written since the last call.
    pub fn take_bytes_written(&self) -> u64 {
        self.bytes_written.swap(0, Ordering::Relaxed)
    }

    /// Makes every file that was put durable, and visible to other machines.
    pub fn flush(&self) -> Result<()> {
        self.bucket.as_ref().map_or_else(|| self.flush_with(std::iter::empty()), |bucket| bucket.finish_uploads())
    }

    pub(super) fn flush_with(&self, others: impl Iterator<Item = PathBuf>) -> Result<()> {
        let files: Vec<PathBuf> = self.unsynced.lock().drain().chain([self.dir().join(POOL)]).chain(others).collect();
        std::thread::scope(|scope| {
            let sync = |files: &[PathBuf]| files.iter().try_for_each(|path| self.disk.sync(path).doing("sync", path));
            let threads: Vec<_> = files
                .chunks(files.len().div_ceil(SYNC_THREADS))
                .map(|files| scope.spawn(move || sync(files)))
                .collect();
            threads.into_iter().try_for_each(crate::runtime::join)
        })
    }

    pub(super) fn write_scratch(&self, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.scratch_dir().join(self.next_scratch.fetch_add(1, Ordering::Relaxed).to_string());
        self.disk.write(&path, bytes).doing("write", &path)?;
        self.bytes_written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(path)
    }
}

fn take_lock(path: &Path, index: &Path) -> Result<File> {
    let mut file = File::options().create(true).truncate(false).write(true).open(path).doing("write", path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(cause)) => return Err(cause).doing("lock", path),
        Err(TryLockError::WouldBlock) => {
            let holder = std::fs::read_to_string(path).unwrap_or_default();
            return Err(busy(&index.to_string_lossy(), holder.lines().next().map(str::trim_end)));
        }
    }
    // Overwritten in place, so that this needs no new space on a full disk.
    writeln!(file, "{:160}", holder()).doing("write", path)?;
    Ok(file)
}

fn holder() -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname")
        .map_or(String::new(), |host| format!(" on {}", host.trim()));
    format!("process {}{host}, since {:.0}", std::process::id(), jiff::Timestamp::now())
}
