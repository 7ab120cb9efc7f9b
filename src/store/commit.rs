//! Publishes snapshots.
//!
//! On a disk, new files and the pool are synced, then a synced manifest is renamed into place, then its folder
//! is synced. In a bucket, new files are uploaded, and then the manifest is written on condition that it is still
//! the one that the snapshot was made from. A crash at any point leaves the old snapshot or the new one. The
//! views follow the manifest, and any later run puts them right.

use std::fs::File;
use std::path::Path;

use serde::Deserialize;

use super::bucket::Bucket;
use super::medium::Medium;
use super::parquet::Encoder;
use super::tables::{HistoryRow, PUBLIC};
use super::{FORMAT, Garbage, Head, MANIFEST, Manifest, Writer, now_millis, views};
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
        retention: Retention,
    ) -> Result<Option<Error>> {
        (next.format, next.snapshot) = (FORMAT, previous.map_or(0, |previous| previous.snapshot) + 1);
        next.home = self.bucket.is_none().then(|| self.dir().to_owned().into());
        self.add_placeholders(next)?;
        next.garbage = previous.map(|previous| previous.garbage).unwrap_or_default();
        next.garbage.bytes_since += previous.map_or(0, |previous| self.retire(previous, next));
        let should_sweep = next.garbage.is_due(retention);
        if should_sweep {
            next.garbage = Garbage { swept_at: now_millis(), bytes_since: 0 };
        }

        let (manifest, views) = (serde_json::to_vec(next).map_err(Error::new)?, self.views(next, None)?.into_bytes());
        let viewed = match &self.bucket {
            Some(bucket) => {
                self.commit_to_bucket(bucket, head, manifest, previous)?;
                bucket.write(&head.file(views::FILE), views.into())
            }
            None => Ok(self.commit_to_disk(head, [manifest, views], previous.is_none())?),
        };
        self.forget_unpublished();
        let sweep = || {
            self.trim_copies(next);
            // Readers may be in the middle of a query on the snapshot just replaced.
            self.sweep(retention, previous.filter(|_| retention.minutes > 0))
                .map_err(|error| error.about("old files remain"))
        };
        Ok(viewed.and_then(|()| should_sweep.then(sweep).transpose()).err())
    }

    fn commit_to_disk(&self, head: &Head, [manifest, views]: [Vec<u8>; 2], is_first: bool) -> Result<()> {
        let folder = self.head_dir(head);
        std::fs::create_dir_all(&folder).doing("create", &folder)?;
        let (manifest, views) = (self.write_scratch(&manifest)?, self.write_scratch(&views)?);
        // A new folder is only as durable as the entries that lead to it.
        let above = folder.ancestors().skip(1).take(if is_first { 2 } else { 0 }).filter(|it| File::open(it).is_ok());
        self.flush_with(above.map(Path::to_owned).chain([manifest.clone(), views.clone()]))?;
        self.confirm_lock()?;
        for (from, name) in [(manifest, MANIFEST), (views, views::FILE)] {
            self.disk.rename(&from, &folder.join(name)).doing("write", &folder.join(name))?;
        }
        self.disk.sync(&folder).doing("sync", &folder)
    }

    fn commit_to_bucket(
        &self,
        bucket: &Bucket,
        head: &Head,
        manifest: Vec<u8>,
        previous: Option<&Manifest>,
    ) -> Result<()> {
        #[derive(Deserialize, PartialEq)]
        struct Identity {
            snapshot: u64,
            indexed_at: i64,
        }
        self.flush()?;
        let (name, seen) = (head.file(MANIFEST), bucket.last_seen(&head.file(MANIFEST)));
        self.confirm_lock()?;
        // With no `previous`, there may still be a manifest that is too damaged to read.
        let found =
            seen.as_ref().filter(|(_, bytes)| previous.is_some() || serde_json::from_slice::<Manifest>(bytes).is_ok());
        let found = found.and_then(|(_, bytes)| serde_json::from_slice::<Identity>(bytes).ok());
        let is_base = found == previous.map(|it| Identity { snapshot: it.snapshot, indexed_at: it.indexed_at });
        if !is_base || !bucket.write_if(&name, seen.map(|it| it.0), manifest.into())? {
            return Err(Error::new(format!(
                "another writer published to {} first, so this run published nothing",
                bucket.url
            ))
            .hint("run again to go on from its snapshot"));
        }
        Ok(())
    }

    /// Makes the commit of a writer that was taken over fail, should it wake up in the middle of it.
    pub(super) fn fence(&self, bucket: &Bucket) -> Result<()> {
        for name in self.heads()?.iter().map(|head| head.file(MANIFEST)) {
            while let Some((tag, bytes)) = bucket.read_tagged(&name)?
                && !bucket.write_if(&name, Some(tag), [&bytes[..], b" "].concat().into())?
            {}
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
        self.publish(head, &mut next, Some(current), retention).map(|_| next.snapshot)
    }

    /// Rewrites the views if the index has moved, or a crash left them behind the manifest.
    pub fn refresh_views(&self, head: &Head, manifest: &Manifest) -> Result<()> {
        let (name, views) = (head.file(views::FILE), self.views(manifest, None)?);
        if self.read_changing(&name).is_ok_and(|current| current.is_some_and(|it| it == views.as_bytes())) {
            return Ok(());
        }
        if let Some(bucket) = &self.bucket {
            return bucket.write(&name, views.into());
        }
        let (scratch, path) = (self.write_scratch(views.as_bytes())?, self.views_path(head));
        self.disk.sync(&scratch).and_then(|()| self.disk.rename(&scratch, &path)).doing("write", &path)
    }

    /// DuckDB refuses an empty list of files.
    fn add_placeholders(&self, manifest: &mut Manifest) -> Result<()> {
        for info in PUBLIC {
            if manifest.files_of(info.name).next().is_some() {
                manifest.placeholders.remove(info.name);
            } else if !manifest.placeholders.contains_key(info.name) {
                let empty = Encoder::new(Vec::new(), info, false).and_then(Encoder::finish).map_err(Error::new)?;
                manifest.placeholders.insert(info.name.into(), self.put(&empty, "parquet", 0)?);
            }
        }
        Ok(())
    }
}
