//! Publishes snapshots.
//!
//! New files and the pool are synced, then a synced manifest is renamed into place, then its folder
//! is synced. A crash at any point leaves the old snapshot or the new one. The views follow the
//! manifest, and any later run puts them right.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::disk::Disk;
use super::parquet::Encoder;
use super::tables::HistoryRow;
use super::{FORMAT, Head, MANIFEST, Manifest, Object, POOL, Store, Table, content_name, now_millis, tables};
use crate::error::{Error, IoContext, Result};
use crate::pipeline::Retention;

/// Holds the writer's lock, and marks the folder as an index.
const LOCK: &str = "dendra.lock";
const SCRATCH: &str = "tmp";
/// Lists the files added to the pool since the last snapshot.
const UNPUBLISHED: &str = "unpublished";
/// File systems commit concurrent syncs together.
const SYNC_THREADS: usize = 16;

pub struct Writer {
    store: Store,
    pub(super) disk: Arc<dyn Disk>,
    /// The system releases it when the process ends, however it ends.
    lock: File,
    unsynced: Mutex<HashSet<PathBuf>>,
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
    pub fn open(dir: &Path, cache_bytes: u64, disk: Arc<dyn Disk>) -> Result<Self> {
        std::fs::create_dir_all(dir).doing("create", dir)?;
        // A volume's root has `lost+found`, and is otherwise empty.
        let has_files = dir.read_dir().doing("read", dir)?.flatten().any(|entry| entry.file_name() != "lost+found");
        if has_files && !dir.join(LOCK).exists() {
            let cause = format!("{} has other files in it, and is not a dendra index", dir.display());
            return Err(Error::new(cause).hint("give --index a new or empty folder"));
        }
        let lock = take_lock(&dir.join(LOCK))?;
        let (store, next_scratch, bytes_written) = (Store::new(dir, cache_bytes), AtomicU64::new(0), AtomicU64::new(0));
        let writer = Self { store, disk, lock, unsynced: Mutex::default(), next_scratch, bytes_written };
        for folder in [POOL, SCRATCH].map(|name| dir.join(name)) {
            std::fs::create_dir_all(&folder).doing("create", &folder)?;
        }
        let ignore = dir.join(".gitignore");
        if !ignore.metadata().is_ok_and(|it| it.len() > 0) {
            std::fs::write(&ignore, "*\n").doing("write", &ignore)?;
        }
        writer.clear_scratch()?;
        Ok(writer)
    }

    /// False once the folder has been deleted or replaced, when another writer may have it.
    pub fn holds_lock(&self) -> bool {
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        self.lock.metadata().ok().map(identity) == self.dir().join(LOCK).metadata().ok().map(identity)
    }

    pub fn scratch_dir(&self) -> PathBuf {
        self.dir().join(SCRATCH)
    }

    /// Removes what an interrupted run wrote and did not publish.
    pub fn clear_scratch(&self) -> Result<()> {
        let scratch = self.scratch_dir();
        if let Ok(names) = std::fs::read_to_string(scratch.join(UNPUBLISHED)) {
            self.remove_unless_named(names.lines().collect())?;
        }
        self.unsynced.lock().clear();
        for path in scratch.read_dir().doing("read", &scratch)?.flatten().map(|entry| entry.path()) {
            if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
                .doing("remove", &path)?;
        }
        Ok(())
    }

    /// Adds a file to the pool. It becomes durable with the next snapshot.
    pub fn put(&self, bytes: &[u8], extension: &str, rows: usize) -> Result<Object> {
        let object = Object {
            name: format!("{}.{extension}", content_name(bytes)),
            rows: rows as u64,
            bytes: bytes.len() as u64,
        };
        let path = self.path(&object);
        // A whole copy may belong to the current snapshot, so it must not be replaced by an unsynced one.
        if self.bytes(&object).is_err() {
            let scratch = self.write_scratch(bytes)?;
            let list = self.scratch_dir().join(UNPUBLISHED);
            let listing = File::options().create(true).append(true).open(&list);
            listing
                .and_then(|mut file| file.write_all(format!("{}\n", object.name).as_bytes()))
                .doing("write", &list)?;
            self.disk.rename(&scratch, &path).doing("write", &path)?;
        }
        self.unsynced.lock().insert(path);
        Ok(object)
    }

    /// `None` for no rows.
    pub fn write<T: Table>(&self, rows: &[T]) -> Result<Option<Object>> {
        let encode = || {
            let mut encoder = Encoder::new(Vec::new(), T::INFO, false)?;
            encoder.push_group(rows)?;
            encoder.finish()
        };
        (!rows.is_empty()).then(|| self.put(&encode().map_err(Error::new)?, "parquet", rows.len())).transpose()
    }

    /// The bytes written since the last call.
    pub fn take_bytes_written(&self) -> u64 {
        self.bytes_written.swap(0, Ordering::Relaxed)
    }

    /// Makes `next` the head's snapshot in place of `previous`.
    pub fn publish(
        &self,
        head: &Head,
        next: &mut Manifest,
        previous: Option<&Manifest>,
        retention: Retention,
    ) -> Result<()> {
        (next.format, next.snapshot) = (FORMAT, previous.map_or(0, |previous| previous.snapshot) + 1);
        next.home = Some(self.dir().to_owned().into());
        self.add_placeholders(next)?;
        next.garbage = previous.map(|previous| previous.garbage).unwrap_or_default();
        next.garbage.bytes_since += previous.map_or(0, |previous| self.retire(previous, next));
        let should_sweep = next.garbage.is_due(retention);
        if should_sweep {
            next.garbage = super::Garbage { swept_at: now_millis(), bytes_since: 0 };
        }

        let folder = self.head_dir(head);
        std::fs::create_dir_all(&folder).doing("create", &folder)?;
        let manifest = self.write_scratch(&serde_json::to_vec(next).map_err(Error::new)?)?;
        let views = self.write_scratch(self.views(next, None)?.as_bytes())?;
        let mut files: Vec<PathBuf> = self.unsynced.lock().iter().cloned().collect();
        files.extend([self.dir().join(POOL), manifest.clone(), views.clone()]);
        // A new folder is only as durable as the entries that lead to it.
        files.extend(
            folder
                .ancestors()
                .skip(1)
                .take(if previous.is_none() { 2 } else { 0 })
                .filter(|it| File::open(it).is_ok())
                .map(Path::to_owned),
        );
        self.sync_all(&files)?;
        self.unsynced.lock().clear();
        if !self.holds_lock() {
            return Err(Error::new(format!("{} was deleted or replaced during the run", self.dir().display()))
                .hint("run again"));
        }

        for (from, name) in [(manifest, MANIFEST), (views, super::views::FILE)] {
            self.disk.rename(&from, &folder.join(name)).doing("write", &folder.join(name))?;
        }
        self.disk.sync(&folder).doing("sync", &folder)?;
        // It is absent if nothing new was written.
        let _ = std::fs::remove_file(self.scratch_dir().join(UNPUBLISHED));
        if should_sweep {
            // Readers may be in the middle of a query on the snapshot just replaced.
            self.sweep(retention, previous.filter(|_| retention.minutes > 0))?;
        }
        Ok(())
    }

    /// Publishes `current` again with other rows in `method_history`, and returns the new snapshot's number.
    pub fn publish_history(
        &self,
        head: &Head,
        current: &Manifest,
        rows: &[HistoryRow],
        retention: Retention,
    ) -> Result<u64> {
        let mut next = current.clone();
        *next.runs_mut::<HistoryRow>() =
            rows.chunks(1 << 18).filter_map(|rows| self.write(rows).transpose()).collect::<Result<_>>()?;
        self.publish(head, &mut next, Some(current), retention).map(|()| next.snapshot)
    }

    /// Rewrites the views if the index has moved, or a crash left them behind the manifest.
    pub fn refresh_views(&self, head: &Head, manifest: &Manifest) -> Result<()> {
        let (path, views) = (self.views_path(head), self.views(manifest, None)?);
        if std::fs::read(&path).is_ok_and(|current| current == views.as_bytes()) {
            return Ok(());
        }
        let scratch = self.write_scratch(views.as_bytes())?;
        self.disk.sync(&scratch).and_then(|()| self.disk.rename(&scratch, &path)).doing("write", &path)
    }

    /// DuckDB refuses an empty list of files.
    fn add_placeholders(&self, manifest: &mut Manifest) -> Result<()> {
        for info in tables::PUBLIC {
            if manifest.files_of(info.name).next().is_some() {
                manifest.placeholders.remove(info.name);
            } else if !manifest.placeholders.contains_key(info.name) {
                let empty = Encoder::new(Vec::new(), info, false).and_then(Encoder::finish).map_err(Error::new)?;
                manifest.placeholders.insert(info.name.into(), self.put(&empty, "parquet", 0)?);
            }
        }
        Ok(())
    }

    fn write_scratch(&self, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.scratch_dir().join(self.next_scratch.fetch_add(1, Ordering::Relaxed).to_string());
        self.disk.write(&path, bytes).doing("write", &path)?;
        self.bytes_written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(path)
    }

    fn sync_all(&self, files: &[PathBuf]) -> Result<()> {
        std::thread::scope(|scope| {
            let sync = |files: &[PathBuf]| files.iter().try_for_each(|path| self.disk.sync(path).doing("sync", path));
            let threads: Vec<_> = files
                .chunks(files.len().div_ceil(SYNC_THREADS))
                .map(|files| scope.spawn(move || sync(files)))
                .collect();
            threads.into_iter().try_for_each(crate::runtime::join)
        })
    }
}

fn take_lock(path: &Path) -> Result<File> {
    let mut file = File::options().create(true).truncate(false).write(true).open(path).doing("write", path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(cause)) => return Err(cause).doing("lock", path),
        Err(TryLockError::WouldBlock) => {
            let holder = std::fs::read_to_string(path).unwrap_or_default();
            let holder = holder.lines().next().map_or("another dendra", str::trim_end);
            let cause =
                format!("the index in {} is being written by {holder}", path.parent().unwrap_or(path).display());
            return Err(Error::new(cause).hint("wait for it or stop it; the lock ends with its process"));
        }
    }
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname")
        .map_or(String::new(), |host| format!(" on {}", host.trim()));
    // Overwritten in place, so that this needs no new space on a full disk.
    let holder = format!("process {}{host}, since {:.0}", std::process::id(), jiff::Timestamp::now());
    writeln!(file, "{holder:160}").doing("write", path)?;
    Ok(file)
}
