//! The files that use a declaration. Each noted its key when it was resolved, so no table is scanned.

use itertools::Itertools;

use super::snapshot::Snapshot;
use crate::error::Result;
use crate::facts::{FilePath, Key};
use crate::store::Shard;
use crate::tables::{FileRow, LookupRow};

/// The files of one shard.
pub struct Users<'s> {
    pub shard: &'s Shard,
    /// Sorted.
    files: Vec<FilePath>,
}

impl Users<'_> {
    pub fn includes(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok()
    }

    pub fn first(&self) -> &FilePath {
        &self.files[0]
    }
}

/// In path order. Some may only have considered the declaration.
pub fn of_keys<'s>(snapshot: &'s Snapshot, keys: &[Key]) -> Result<Vec<Users<'s>>> {
    let mut files = Vec::new();
    for &key in keys {
        for lookup in snapshot.store.lookup::<LookupRow>(snapshot.manifest.runs::<LookupRow>(), key)? {
            files.extend(snapshot.places(lookup.file)?);
        }
    }
    let mut groups = Vec::<Users>::new();
    for file in files.into_iter().sorted().dedup() {
        let Some(shard) = snapshot.manifest.shard_of(&file) else { continue };
        match groups.last_mut() {
            Some(last) if std::ptr::eq(last.shard, shard) => last.files.push(file),
            _ => groups.push(Users { shard, files: vec![file] }),
        }
    }
    Ok(groups)
}

/// For a member. Without its file it is the key of a library's, or of a copy in a jar.
pub fn of_member<'s>(snapshot: &'s Snapshot, key: Key, file: Option<&FilePath>) -> Result<Vec<Users<'s>>> {
    let keys = [key].into_iter().chain(file.map(|file| key.within(file.key()))).collect_vec();
    of_keys(snapshot, &keys)
}

pub fn is_test(snapshot: &Snapshot, file: &FilePath) -> Result<bool> {
    let rows = snapshot.rows::<FileRow>(snapshot.manifest.shard_of(file), &["path", "is_test"])?;
    Ok(rows.binary_search_by(|row| row.path.cmp(&file.path)).is_ok_and(|at| rows[at].is_test))
}
