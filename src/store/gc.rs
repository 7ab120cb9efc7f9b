//! Removes the files that no head names, once readers have had time to finish with them.
//!
//! A file's modification time is set when it leaves a snapshot. Every snapshot that needs it was
//! replaced by then, so removing the oldest files first never breaks a newer snapshot before an older one.
//! A bucket's times cannot be set, so there each sweep notes when it first found a file unnamed.
//!
//! A sweep holds the writer's lock, so it never meets the unpublished files of a run in progress.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::medium::{Listed, Medium};
use super::{Garbage, Head, MANIFEST, Manifest, POOL, RECEIPTS, Writer, now_millis, views};
use crate::error::{Error, IoContext, Result};
use crate::git::remote::Remote;
use crate::pipeline::Retention;

const SWEEP_INTERVAL_MILLIS: i64 = 60_000;
/// A sweep leaves this fraction of the cap free, and the next comes before that is used up.
const HEADROOM: u64 = 8;
/// In a bucket, when each unnamed file was first found so.
pub(super) const RETIRED: &str = "retired.json";
/// The lock is confirmed before each so many files are removed.
const REMOVALS_AT_ONCE: usize = 1000;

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
            .filter(|object| {
                self.is_in_bucket() || File::open(self.path(object)).and_then(|file| file.set_modified(now)).is_ok()
            })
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
        self.medium().remove(&[MANIFEST, views::FILE].map(|name| head.file(name)))?;
        // A bucket has no folders, and an empty one does no harm.
        let _ = std::fs::remove_dir(self.head_dir(head));
        Ok(())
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
        let names = names.into_iter().filter(|name| !name.is_empty() && !name.contains('/'));
        self.medium().remove(&names.map(|name| format!("{POOL}/{name}")).collect::<Vec<_>>())
    }

    fn manifests(&self) -> Result<Vec<Manifest>> {
        self.heads()?.iter().map(|head| self.existing_manifest(head)).collect()
    }

    /// `spared` is a snapshot to keep even if it is over the cap.
    pub fn sweep(&self, retention: Retention, spared: Option<&Manifest>) -> Result<Swept> {
        let manifests = self.manifests()?;
        let live: HashSet<&str> =
            manifests.iter().chain(spared).flat_map(Manifest::objects).map(|object| object.name.as_str()).collect();
        let mut files = self.medium().list(POOL)?;
        files
            .retain(|file| !live.contains(&*file.name) && is_hash(file.name.split('.').next().unwrap_or_default(), 32));
        self.bucket.iter().try_for_each(|bucket| date_retirements(&**bucket, &mut files))?;
        files.sort_unstable_by(|a, b| (a.modified, &a.name).cmp(&(b.modified, &b.name)));

        let mut swept = Swept { retained_bytes: files.iter().map(|file| file.bytes).sum(), ..Swept::default() };
        let (room, life) = (cap(retention) - cap(retention) / HEADROOM, Duration::from_mins(retention.minutes.into()));
        let receipts = self.medium().list(RECEIPTS)?.into_iter().filter(|it| is_hash(&it.name, 16));
        let mut doomed: Vec<_> = receipts.map(|it| format!("{RECEIPTS}/{}", it.name)).collect();
        for Listed { name, bytes, modified } in files {
            if modified.elapsed().unwrap_or_default() < life && swept.retained_bytes <= room {
                break;
            }
            doomed.push(format!("{POOL}/{name}"));
            swept.removed_files += 1;
            (swept.removed_bytes, swept.retained_bytes) = (swept.removed_bytes + bytes, swept.retained_bytes - bytes);
        }
        doomed
            .chunks(REMOVALS_AT_ONCE)
            .try_for_each(|names| self.confirm_lock().and_then(|()| self.medium().remove(names)))?;
        Ok(swept)
    }
}

/// A file of any other name is not dendra's to remove.
fn is_hash(name: &str, digits: usize) -> bool {
    name.len() == digits && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Gives each unnamed file the time that a sweep first found it so, unless it has been uploaded again since.
fn date_retirements(bucket: &dyn Medium, files: &mut [Listed]) -> Result<()> {
    let known: HashMap<String, SystemTime> =
        bucket.read(RETIRED)?.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let now = SystemTime::now();
    files.iter_mut().for_each(|file| {
        file.modified =
            known.get(&file.name).copied().filter(|&it| it >= file.modified).unwrap_or(now.max(file.modified))
    });
    let noted: HashMap<_, _> = files.iter().map(|file| (file.name.clone(), file.modified)).collect();
    if noted == known { Ok(()) } else { bucket.write(RETIRED, serde_json::to_vec(&noted).map_err(Error::new)?.into()) }
}
