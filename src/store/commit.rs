//! Publishes snapshots.
//!
//! On a disk, new files and the pool are synced, then a synced manifest is renamed into place, then its folder
//! is synced. In a bucket, new files are uploaded, and then the manifest is written on condition that it is still
//! the one that the snapshot was made from. A crash at any point leaves the old snapshot or the new one. The
//! views and the backup follow the manifest, and any later run puts them right.

use std::fs::File;
use std::path::Path;

use bytes::Bytes;
use serde::Deserialize;

use super::backend::bucket::Bucket;
use super::format::parquet::{Audience, Encoder};
use super::heads::Vacancy;
use super::{BACKUP, FORMAT, Garbage, Head, MANIFEST, Manifest, VIEWS, View, Writer, now_millis};
use crate::error::{Error, IoContext, Result};
use crate::pipeline::Retention;

impl Writer {
    /// Makes `next` the head's snapshot in place of `previous`. An error after the commit point is returned as a
    /// value, since the next run does that work again.
    pub fn publish(
        &self,
        head: &Head,
        next: &mut Manifest,
        previous: Option<&Manifest>,
        views: &[View],
        retention: Retention,
    ) -> Result<Option<Error>> {
        // A backup that stands in for a lost manifest has no number.
        let previous = previous.filter(|previous| previous.snapshot > 0);
        next.format = FORMAT;
        next.snapshot = previous.map_or(0, |previous| previous.snapshot) + 1;
        next.home = self.bucket.is_none().then(|| self.dir().to_owned().into());
        self.add_placeholders(next, views)?;
        self.write_pages(next, previous)?;
        next.garbage = previous.map(|previous| previous.garbage).unwrap_or_default();
        next.garbage.bytes_since += previous.map_or(0, |previous| self.retire(previous, next));
        let should_sweep = next.garbage.is_due(retention);
        if should_sweep {
            next.garbage = Garbage { swept_at: now_millis(), bytes_since: 0 };
        }

        let followed = match &self.bucket {
            Some(bucket) => {
                self.commit_to_bucket(bucket, head, next, previous)?;
                self.follow_manifest(head, next, views)
            }
            None => Ok(self.commit_to_disk(head, next, views, previous.is_none())?),
        };
        self.forget_unpublished();
        let sweep = || {
            self.trim_copies(next);
            // Readers may be in the middle of a query on the snapshot just replaced.
            self.sweep(retention, previous.filter(|_| retention.minutes > 0))
                .map_err(|error| error.about("old files remain"))
        };
        Ok(followed.and_then(|()| should_sweep.then(sweep).transpose()).err())
    }

    fn commit_to_disk(&self, head: &Head, next: &Manifest, views: &[View], is_first: bool) -> Result<()> {
        let folder = self.head_dir(head);
        std::fs::create_dir_all(&folder).doing("create", &folder)?;
        let mut files = vec![(self.write_scratch(&next.to_json()?)?, MANIFEST)];
        for (name, content) in self.companions(next, views)? {
            if name == VIEWS || !self.holds(&head.file(name), &content) {
                files.push((self.write_scratch(&content)?, name));
            }
        }
        // A new folder is only as durable as the entries that lead to it.
        let above = folder.ancestors().skip(1).take(if is_first { 2 } else { 0 }).filter(|it| File::open(it).is_ok());
        self.flush_with(above.map(Path::to_owned).chain(files.iter().map(|(scratch, _)| scratch.clone())))?;
        self.confirm_lock()?;
        for (scratch, name) in files {
            self.disk.rename(&scratch, &folder.join(name)).doing("write", &folder.join(name))?;
        }
        self.disk.sync(&folder).doing("sync", &folder)
    }

    /// The version to replace is known before the lock is confirmed. So a later holder that sweeps has changed it, and
    /// the commit fails however late it arrives.
    fn commit_to_bucket(&self, bucket: &Bucket, head: &Head, next: &Manifest, base: Option<&Manifest>) -> Result<()> {
        #[derive(Deserialize, PartialEq)]
        struct Identity {
            snapshot: u64,
            indexed_at: i64,
        }
        let overtaken = || {
            Error::unavailable(format!("another writer wrote to {} first, so this run published nothing", bucket.url))
                .hint("run again to go on from its snapshot")
        };
        self.flush()?;
        let name = head.file(MANIFEST);
        let seen = bucket.last_seen(&name);
        if seen.as_ref().is_none_or(|(_, bytes)| serde_json::from_slice::<Vacancy>(bytes).is_ok()) {
            bucket.write_if(&name, seen.map(|(tag, _)| tag), Vacancy::Reserved(fastrand::u64(..)).to_bytes())?;
        }
        let (tag, stored) = bucket.last_seen(&name).ok_or_else(overtaken)?;
        let replaces_base = match base {
            Some(base) => {
                let expected = Identity { snapshot: base.snapshot, indexed_at: base.indexed_at };
                serde_json::from_slice::<Identity>(&stored).is_ok_and(|found| found == expected)
            }
            // A vacancy, or a manifest that is too damaged to read.
            None => self.parse_manifest(&name, &stored).is_err_and(|error| error.is_damage()),
        };
        self.confirm_lock()?;
        if !replaces_base || !bucket.write_if(&name, Some(tag), next.to_json()?.into())? {
            return Err(overtaken());
        }
        Ok(())
    }

    /// Rewrites the views and the backup if the index has moved, or a crash left them behind the manifest.
    pub fn follow_manifest(&self, head: &Head, manifest: &Manifest, views: &[View]) -> Result<()> {
        for (name, content) in self.companions(manifest, views)? {
            let name = head.file(name);
            match &self.bucket {
                Some(bucket) => self.replace_in_bucket(bucket, &name, content.into())?,
                None if self.holds(&name, &content) => {}
                None => {
                    let scratch = self.write_scratch(&content)?;
                    let path = self.dir().join(name);
                    self.disk.sync(&scratch).and_then(|()| self.disk.rename(&scratch, &path)).doing("write", &path)?;
                }
            }
        }
        Ok(())
    }

    /// The files that lie beside a manifest, and are made from it.
    fn companions(&self, manifest: &Manifest, views: &[View]) -> Result<[(&'static str, Vec<u8>); 2]> {
        Ok([(BACKUP, manifest.backup().to_json()?), (VIEWS, self.views(manifest, views, None)?.into_bytes())])
    }

    fn holds(&self, name: &str, content: &[u8]) -> bool {
        self.read_changing(name).is_ok_and(|stored| stored.is_some_and(|stored| stored == content))
    }

    /// If the write arrives late, it cannot undo one by a later holder of the lock.
    pub(super) fn replace_in_bucket(&self, bucket: &Bucket, name: &str, content: Bytes) -> Result<()> {
        loop {
            let stored = bucket.read_tagged(name)?;
            if stored.as_ref().is_some_and(|(_, bytes)| *bytes == content) {
                return Ok(());
            }
            self.confirm_lock()?;
            if bucket.write_if(name, stored.map(|(tag, _)| tag), content.clone())? {
                return Ok(());
            }
        }
    }

    /// DuckDB refuses an empty list of files.
    fn add_placeholders(&self, manifest: &mut Manifest, views: &[View]) -> Result<()> {
        for info in views.iter().map(View::info) {
            if manifest.files_of(info.name).next().is_some() {
                manifest.placeholders.remove(info.name);
            } else if !manifest.placeholders.contains_key(info.name) {
                let empty =
                    Encoder::new(Vec::new(), info, Audience::Index).and_then(Encoder::finish).map_err(Error::new)?;
                manifest.placeholders.insert(info.name.into(), self.put(&empty, "parquet", 0)?);
            }
        }
        Ok(())
    }
}
