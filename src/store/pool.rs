//! Reads the pool's files. A bucket's are downloaded when first needed, into a folder that may be lost at any time.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;

use super::backend::medium::Medium;
use super::{CHECKED, Head, Manifest, Object, POOL, Store, content_name};
use crate::error::{Error, Result};

/// A file this small is downloaded whole even if only a part is wanted.
const SMALL_BYTES: u64 = 128 << 10;
/// Another head, or a reader of an older snapshot, may still want a copy that is younger than this.
const COPY_LIFE: Duration = Duration::from_hours(1);
const SAMPLED_FILES: usize = 500;

impl Object {
    /// Within the index.
    pub(super) fn file(&self) -> String {
        format!("{POOL}/{}", self.name)
    }
}

impl Store {
    pub fn path(&self, object: &Object) -> PathBuf {
        self.medium().place(&object.file())
    }

    /// A file's content, checked against its name.
    pub fn bytes(&self, object: &Object) -> Result<Bytes> {
        if let Some(below) = self.below_for(object) {
            return below.bytes(object);
        }
        match self.checked(object, &self.folder) {
            Err(_) if self.bucket.is_some() => {
                // Without room for a copy, it is only downloaded again.
                self.original(object).inspect(|bytes| _ = self.folder.write(&object.file(), bytes.clone()))
            }
            outcome => outcome,
        }
    }

    fn below_for(&self, object: &Object) -> Option<&Self> {
        self.below.as_deref().filter(|_| !self.folder.place(&object.file()).exists())
    }

    /// The same, but never from a copy.
    pub fn original(&self, object: &Object) -> Result<Bytes> {
        self.checked(object, self.medium())
    }

    pub(super) fn checked(&self, object: &Object, medium: &dyn Medium) -> Result<Bytes> {
        let bytes = medium.read(&object.file())?.ok_or_else(|| self.missing(object))?;
        if object.name.starts_with(&content_name(&bytes)) && object.bytes == bytes.len() as u64 {
            Ok(bytes)
        } else {
            Err(Error::damaged(&self.path(object), "its content does not match its checksum"))
        }
    }

    /// Part of a file, unchecked.
    pub(super) fn range(&self, object: &Object, range: Range<u64>) -> Result<Bytes> {
        if let Some(below) = self.below_for(object) {
            return below.range(object, range);
        }
        if range.start > range.end || range.end > object.bytes {
            return Err(Error::damaged(&self.path(object), "it refers to bytes that it does not have"));
        }
        let path = self.folder.place(&object.file());
        let mut bytes = vec![0; (range.end - range.start) as usize];
        match (File::open(&path).and_then(|file| file.read_exact_at(&mut bytes, range.start)), &self.bucket) {
            (Ok(()), _) => Ok(bytes.into()),
            (Err(_), Some(bucket)) if object.bytes > SMALL_BYTES => {
                bucket.read_range(&object.file(), range)?.ok_or_else(|| self.missing(object))
            }
            // On a disk, this names the fault.
            (Err(_), _) => Ok(self.bytes(object)?.slice(range.start as usize..range.end as usize)),
        }
    }

    /// Finds files that are missing or cut short, without reading them.
    ///
    /// Removing a file changes its folder's stamp. So while a large pool on a disk has the stamp that
    /// [`Self::note_check`] recorded, only a random sample of its files is looked at.
    pub fn check_sizes(&self, head: &Head, manifest: &Manifest) -> Result<()> {
        let mut listed = HashMap::new();
        if let Some(bucket) = &self.bucket {
            listed.extend(bucket.list(POOL)?.into_iter().map(|file| (file.name, file.bytes)));
        }
        let models = manifest.models.all().map(|model| &model.object);
        let mut objects: Vec<_> = manifest.table_files().chain(&manifest.project).chain(models).collect();
        if self
            .stamp_of_large_pool(manifest)?
            .is_some_and(|now| self.folder.read(&head.file(CHECKED)).ok() == Some(Some(now)))
        {
            objects = fastrand::choose_multiple(objects, SAMPLED_FILES);
        }
        for object in objects {
            let size = match &self.bucket {
                Some(_) => listed.get(&object.name).copied(),
                None => self.folder.size(&object.file())?,
            };
            match size {
                None => return Err(self.missing(object)),
                Some(size) if size != object.bytes => {
                    return Err(Error::damaged(&self.path(object), "it has the wrong size"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// For the end of a run that began with [`Self::check_sizes`].
    pub fn note_check(&self, head: &Head, manifest: &Manifest) {
        let name = head.file(CHECKED);
        if let Ok(Some(stamp)) = self.stamp_of_large_pool(manifest)
            && !self.folder.read(&name).is_ok_and(|noted| noted.as_ref() == Some(&stamp))
        {
            // Without it, the next run looks at every file.
            let _ = self.folder.write(&name, stamp);
        }
    }

    fn stamp_of_large_pool(&self, manifest: &Manifest) -> Result<Option<Bytes>> {
        if self.is_in_bucket() || manifest.pages.is_empty() {
            return Ok(None);
        }
        Ok(self.folder.stamp(POOL)?.map(Bytes::from))
    }

    /// Whether the pool has any model, named or not.
    pub fn has_model_files(&self) -> Result<bool> {
        Ok(self.medium().list(POOL)?.iter().any(|file| file.name.ends_with(".safetensors")))
    }

    /// Removes the old copies of a bucket's files that the snapshot does not name.
    pub fn trim_copies(&self, manifest: &Manifest) {
        let Some(copies) = self.bucket.as_ref().and_then(|_| self.folder.list(POOL).ok()) else { return };
        let named: HashSet<&str> = manifest.objects().map(|it| it.name.as_str()).collect();
        let old = copies
            .iter()
            .filter(|it| !named.contains(&*it.name) && it.modified.elapsed().is_ok_and(|age| age > COPY_LIFE));
        // They only take up room.
        let _ = self.folder.remove(&old.map(|it| format!("{POOL}/{}", it.name)).collect::<Vec<_>>());
    }

    fn missing(&self, object: &Object) -> Error {
        Error::damaged(&self.path(object), "it is missing")
    }
}
