//! Removes the files that no head names, once readers have had time to finish with them.
//!
//! A file's modification time is set when it leaves a snapshot. Every snapshot that needs it was
//! replaced by then, so removing the oldest files first never breaks a newer snapshot before an older one.

use std::collections::HashSet;
use std::fs::File;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::{Garbage, Head, Manifest, POOL, Writer, now_millis};
use crate::error::{Error, IoContext, Result};
use crate::git::remote::Remote;
use crate::pipeline::Retention;

const SWEEP_INTERVAL_MILLIS: i64 = 60_000;
/// A sweep leaves this fraction of the cap free, and the next comes before that is used up.
const HEADROOM: u64 = 8;

#[derive(Debug, Default, Serialize)]
pub struct Swept {
    pub removed_files: u64,
    pub removed_bytes: u64,
    /// Of replaced snapshots.
    pub retained_bytes: u64,
}

impl Garbage {
    pub(super) fn is_due(&self, retention: Retention) -> bool {
        let is_late = (now_millis() - self.swept_at).abs() > SWEEP_INTERVAL_MILLIS;
        is_late || retention.minutes == 0 || self.bytes_since > cap(retention) / HEADROOM
    }
}

fn cap(retention: Retention) -> u64 {
    u64::from(retention.mebibytes) << 20
}

impl Writer {
    /// Stamps the files that `next` drops, and returns their size.
    pub(super) fn retire(&self, previous: &Manifest, next: &Manifest) -> u64 {
        let kept: HashSet<&str> = next.objects().map(|object| object.name.as_str()).collect();
        let (dropped, now) =
            (previous.objects().filter(|object| !kept.contains(object.name.as_str())), SystemTime::now());
        // A file that is already missing needs no stamp.
        dropped
            .filter(|object| File::open(self.path(object)).and_then(|file| file.set_modified(now)).is_ok())
            .map(|it| it.bytes)
            .sum()
    }

    pub fn drop_head(&self, head: &Head) -> Result<()> {
        if head.name().is_none() {
            return Err(
                Error::usage("the default head cannot be dropped").hint("delete the index's folder to start again")
            );
        }
        match self.existing_manifest(head) {
            Ok(manifest) => _ = self.retire(&manifest, &Manifest::default()),
            Err(error) if error.kind == crate::error::ErrorKind::Damaged => {}
            Err(error) => return Err(error),
        }
        std::fs::remove_dir_all(self.head_dir(head)).doing("remove", &self.head_dir(head))
    }

    pub fn remove_unused_mirrors(&self) -> Result<()> {
        let (manifests, mirrors) = (self.manifests()?, self.mirrors());
        let locations = manifests.iter().flat_map(|manifest| &manifest.sources).map(|source| source.location.to_path());
        let used: HashSet<_> =
            locations.map(|location| Remote::new(&location.to_string_lossy(), &mirrors).mirror).collect();
        let mut unused = mirrors
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| !used.contains(path));
        unused.try_for_each(|mirror| std::fs::remove_dir_all(&mirror).doing("remove", &mirror))
    }

    /// While a manifest is damaged, nothing is known to be unnamed.
    pub(super) fn remove_unless_named(&self, mut names: HashSet<&str>) -> Result<()> {
        let Ok(manifests) = self.manifests() else { return Ok(()) };
        manifests.iter().flat_map(Manifest::objects).for_each(|object| _ = names.remove(object.name.as_str()));
        let pool = self.dir().join(POOL);
        let entries = pool.read_dir().doing("read", &pool)?.flatten();
        let mut unnamed = entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| names.contains(name)));
        unnamed.try_for_each(|entry| std::fs::remove_file(entry.path()).doing("remove", &entry.path()))
    }

    fn manifests(&self) -> Result<Vec<Manifest>> {
        self.heads().iter().map(|head| self.existing_manifest(head)).collect()
    }

    /// `spared` is a snapshot to keep even if it is over the cap.
    pub fn sweep(&self, retention: Retention, spared: Option<&Manifest>) -> Result<Swept> {
        let manifests = self.manifests()?;
        let live: HashSet<&str> =
            manifests.iter().chain(spared).flat_map(Manifest::objects).map(|object| object.name.as_str()).collect();
        let pool = self.dir().join(POOL);
        let entries = pool.read_dir().doing("read", &pool)?.flatten();
        let unnamed = entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| !live.contains(name)));
        let mut files: Vec<_> = unnamed
            .filter_map(|entry| entry.metadata().and_then(|it| Ok((it.modified()?, it.len(), entry.path()))).ok())
            .collect();
        files.sort_unstable();

        let mut swept = Swept { retained_bytes: files.iter().map(|(_, bytes, _)| bytes).sum(), ..Swept::default() };
        let room = cap(retention) - cap(retention) / HEADROOM;
        for (retired, bytes, path) in files {
            if retired.elapsed().unwrap_or_default() < Duration::from_mins(retention.minutes.into())
                && swept.retained_bytes <= room
            {
                break;
            }
            std::fs::remove_file(&path).doing("remove", &path)?;
            swept = Swept {
                removed_files: swept.removed_files + 1,
                removed_bytes: swept.removed_bytes + bytes,
                retained_bytes: swept.retained_bytes - bytes,
            };
        }
        Ok(swept)
    }
}
