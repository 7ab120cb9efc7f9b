//! Removes the files that no head names, once readers have had time to finish with them.
//!
//! A file's modification time is set when it leaves a snapshot. Every snapshot that needs it was
//! replaced by then, so removing the oldest files first never breaks a newer snapshot before an older one.
//! A bucket's times cannot be set, so there each sweep notes when it first found a file unnamed.
//!
//! A sweep holds the writer's lock, so it never meets the unpublished files of a run in progress.
//!
//! In a bucket any request may arrive late, after its sender has lost the lock. So a sweep makes sure, before it sends
//! a delete, that no snapshot can ever name the file again:
//!
//! 1. It *fences* the manifests by rewriting them, which fails every commit that earlier writers still have on its way.
//! 2. It begins a new *generation*. A new file's name holds the generation, so later writers use other names, even for
//!    the same content.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::backend::bucket::Bucket;
use super::backend::medium::{Listed, Medium};
use super::heads::Vacancy;
use super::{BACKUP, CHECKED, Garbage, Head, MANIFEST, Manifest, POOL, RECEIPTS, RETIRED, VIEWS, Writer, now_millis};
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
        let kept: HashSet<&str> = next.objects_besides(previous).map(|object| object.name.as_str()).collect();
        let dropped = previous.objects_besides(next).filter(|object| !kept.contains(object.name.as_str()));
        let now = SystemTime::now();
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
            Ok(manifest) => {
                let _ = self.retire(&manifest, &Manifest::default());
            }
            Err(error) if error.kind == crate::error::ErrorKind::Damaged => {}
            Err(error) => return Err(error),
        }
        let companions = [BACKUP, VIEWS].map(|name| head.file(name));
        match &self.bucket {
            Some(bucket) => {
                self.replace_in_bucket(bucket, &head.file(MANIFEST), Vacancy::Dropped(fastrand::u64(..)).to_bytes())?;
                bucket.remove(&companions)?;
            }
            None => {
                self.folder.remove(&companions)?;
                self.folder.remove(&[CHECKED, MANIFEST].map(|name| head.file(name)))?;
            }
        }
        // A bucket has no folders, and an empty one does no harm.
        let _ = std::fs::remove_dir(self.head_dir(head));
        Ok(())
    }

    pub fn remove_unused_mirrors(&self) -> Result<()> {
        let manifests = self.manifests()?;
        let mirrors = self.mirrors();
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
        for object in manifests.iter().flat_map(Manifest::objects) {
            names.remove(object.name.as_str());
        }
        let names = names.into_iter().filter(|name| !name.is_empty() && !name.contains('/'));
        self.medium().remove(&names.map(|name| format!("{POOL}/{name}")).collect::<Vec<_>>())
    }

    fn manifests(&self) -> Result<Vec<Manifest>> {
        self.heads()?.iter().map(|head| self.existing_manifest(head)).collect()
    }

    /// `spared` is a snapshot to keep even if it is over the cap.
    pub fn sweep(&self, retention: Retention, spared: Option<&Manifest>) -> Result<Swept> {
        let mut files = self.medium().list_except(POOL, &names_in(&self.manifests()?, spared))?;
        files.retain(|file| is_hash(file.name.split('.').next().unwrap_or_default(), 32));
        if let Some(bucket) = &self.bucket {
            date_retirements(&**bucket, &mut files)?;
        }
        let (mut doomed, retained_bytes) = expired(files, retention);
        if let Some(bucket) = &self.bucket
            && !doomed.is_empty()
        {
            self.fence(bucket)?;
            // An earlier writer's commit may have arrived just before the fence.
            let manifests = self.manifests()?;
            let named = names_in(&manifests, spared);
            doomed.retain(|file| !named.contains(&*file.name));
            self.begin_generation()?;
        }

        let mut names: Vec<_> = doomed.iter().map(|file| format!("{POOL}/{}", file.name)).collect();
        let receipts = self.medium().list(RECEIPTS)?.into_iter().filter(|receipt| is_hash(&receipt.name, 16));
        names.extend(receipts.map(|receipt| format!("{RECEIPTS}/{}", receipt.name)));
        if !names.is_empty() {
            self.confirm_lock()?;
            self.medium().remove(&names)?;
        }
        let removed_bytes = doomed.iter().map(|file| file.bytes).sum();
        Ok(Swept { removed_files: doomed.len() as u64, removed_bytes, retained_bytes })
    }

    /// Gives each manifest and reservation a new version, by changing only the white space at its end.
    fn fence(&self, bucket: &Bucket) -> Result<()> {
        for head in self.head_folders()?.keys() {
            let name = head.file(MANIFEST);
            while let Some((tag, bytes)) = bucket.read_tagged(&name)? {
                let mut fenced = bytes.trim_ascii_end().to_vec();
                fenced.extend((0..64).map(|_| if fastrand::bool() { b' ' } else { b'\t' }));
                if bucket.write_if(&name, Some(tag), fenced.into())? {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn names_in<'m>(manifests: &'m [Manifest], spared: Option<&'m Manifest>) -> FxHashSet<&'m str> {
    let mut names: FxHashSet<&str> = manifests.iter().flat_map(Manifest::objects).map(|it| it.name.as_str()).collect();
    names.extend(spared.into_iter().flat_map(Manifest::objects).map(|it| it.name.as_str()));
    names
}

/// The files that are too old or over the cap, and the size of the others.
fn expired(mut files: Vec<Listed>, retention: Retention) -> (Vec<Listed>, u64) {
    files.sort_unstable_by(|a, b| (a.modified, &a.name).cmp(&(b.modified, &b.name)));
    let room = cap(retention) - cap(retention) / HEADROOM;
    let life = Duration::from_mins(retention.minutes.into());
    let mut retained_bytes: u64 = files.iter().map(|file| file.bytes).sum();
    let mut expired = Vec::new();
    for file in files {
        if file.modified.elapsed().unwrap_or_default() < life && retained_bytes <= room {
            break;
        }
        retained_bytes -= file.bytes;
        expired.push(file);
    }
    (expired, retained_bytes)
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
    for file in files.iter_mut() {
        file.modified =
            known.get(&file.name).copied().filter(|&it| it >= file.modified).unwrap_or(now.max(file.modified));
    }
    let noted: HashMap<_, _> = files.iter().map(|file| (file.name.clone(), file.modified)).collect();
    if noted == known { Ok(()) } else { bucket.write(RETIRED, serde_json::to_vec(&noted).map_err(Error::new)?.into()) }
}
