//! A snapshot's declarations, read by key as the resolver asks for them.

use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::facts::{FilePath, Key};
use crate::project::SourceRoot;
use crate::resolve::{Sources, Unit};
use crate::store::{Manifest, Store};
use crate::tables::{OutlineRow, PlaceRow};

/// A decoded outline takes about this many times its stored size.
const EXPANSION: usize = 8;

pub struct Declarations<'s> {
    store: &'s Store,
    manifest: &'s Manifest,
    /// The resolver does no I/O, and so cannot fail. Its results are void if this is set.
    failure: OnceLock<Error>,
}

impl<'s> Declarations<'s> {
    pub fn new(store: &'s Store, manifest: &'s Manifest) -> Self {
        Self { store, manifest, failure: OnceLock::new() }
    }

    /// The files under a key of the `places` table, in path order.
    pub fn places(&self, key: Key) -> Result<Vec<FilePath>> {
        let rows = self.store.lookup::<PlaceRow>(self.manifest.runs::<PlaceRow>(), key)?;
        Ok(rows.into_iter().map(|row| FilePath { repo: row.repo, path: row.path }).collect())
    }

    /// `None` for a file that is not indexed, or declares nothing.
    pub fn unit(&self, file: &FilePath) -> Result<Option<Arc<Unit>>> {
        let Some(object) = self.manifest.shard_of(file).and_then(|shard| shard.table::<OutlineRow>()) else {
            return Ok(None);
        };
        let rows = self.store.cached(object, 0, || {
            let rows = self.store.read::<OutlineRow>(Some(object))?;
            Ok((rows.iter().map(|row| row.outline.0.len() + row.path.len() + size_of::<OutlineRow>()).sum(), rows))
        })?;
        let Ok(at) = rows.binary_search_by(|row| row.path.cmp(&file.path)) else { return Ok(None) };
        let decode = || Ok((rows[at].outline.0.len() * EXPANSION, rows[at].unit()?));
        self.store.cached(object, at + 1, decode).map(Some)
    }

    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

impl Sources for Declarations<'_> {
    fn declaring(&self, binary_name: &str, root: &SourceRoot) -> Vec<Arc<Unit>> {
        let find = || {
            let files = self.places(Key::of_type(binary_name))?;
            let units = |wanted: &dyn Fn(&&FilePath) -> bool| {
                files.iter().filter(wanted).filter_map(|file| self.unit(file).transpose()).collect()
            };
            // A repository of exercises may have a `Main` in each of thousands of folders.
            let near: Result<Vec<Arc<Unit>>> =
                units(&|file| files.len() > 1 && file.repo == root.repo && file.path.starts_with(root.module()));
            let near = near?;
            let is_own = |other: &SourceRoot| other == root || other.module() == root.module() && !other.is_test();
            if near.iter().any(|unit| is_own(&unit.root) && unit.top_level(binary_name).is_some()) {
                Ok(near)
            } else {
                units(&|_| true)
            }
        };
        find().map_err(|error| self.failure.set(error)).unwrap_or_default()
    }
}
