//! The pages of a large manifest, which keep the cost of publishing from growing with the index.
//!
//! A small manifest lists its sources' build files and shards itself. A large one leaves them to Parquet files in the
//! pool: one for the build files, and then one for about every 64 shards. A commit writes only the pages that it changes.
//! DuckDB reads the same pages to find a view's files.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Manifest, Object, Shard, SourceState, Store, Writer};
use crate::error::{Error, Result};
use crate::facts::{Text, fingerprint};
use crate::table;

/// A manifest with more shards than this has pages.
const MAX_LISTED_SHARDS: usize = 128;
/// On average. A shard starts a page by the hash of its first path, so a new shard moves no other page's bounds.
const SHARDS_PER_PAGE: u64 = 64;

table! {
    /// One shard. The four lists have an entry for each of its files.
    pub struct ShardRow in "shards" {
        repo: Text,
        first_path: Text as Plain,
        parts: Vec<Text>,
        files: Vec<Text> as Plain,
        row_counts: Vec<i64> as Plain,
        sizes: Vec<i64> as Plain,
    }
}

table! {
    /// One build file.
    pub struct BuildFileRow in "build_files" {
        repo: Text,
        path: Text as Plain,
        blob: Text as Plain,
    }
}

/// Shards in order, each with its source's name.
type Page<'m> = Vec<(&'m Text, &'m Shard)>;

impl Manifest {
    /// Empty if the manifest lists its shards itself.
    pub fn shard_pages(&self) -> &[Object] {
        self.pages.get(1..).unwrap_or_default()
    }

    fn shards_by_page(&self) -> Vec<Page<'_>> {
        let mut pages: Vec<Page> = Vec::new();
        for (source, shard) in self.shards() {
            let starts_page = fingerprint(&(&source.name, &shard.first_path)).is_multiple_of(SHARDS_PER_PAGE);
            match pages.last_mut() {
                Some(page) if !starts_page => page.push((&source.name, shard)),
                _ => pages.push(vec![(&source.name, shard)]),
            }
        }
        pages
    }

    fn build_files(&self) -> impl Iterator<Item = impl PartialEq> {
        self.sources.iter().map(|source| (&source.name, &source.build_files))
    }

    /// As it is stored: without what its pages hold.
    pub(super) fn to_json(&self) -> Result<Vec<u8>> {
        let mut stored = self.clone();
        if !self.pages.is_empty() {
            for source in &mut stored.sources {
                source.shards.clear();
                source.build_files = Arc::default();
            }
        }
        serde_json::to_vec(&stored).map_err(Error::wrap)
    }
}

impl Writer {
    /// Gives `next` its pages if it needs any, and writes those that `previous` does not have.
    pub(super) fn write_pages(&self, next: &mut Manifest, previous: Option<&Manifest>) -> Result<()> {
        next.pages.clear();
        if next.shards().count() <= MAX_LISTED_SHARDS {
            return Ok(());
        }
        let previous = previous.filter(|previous| !previous.pages.is_empty());
        let mut pages = vec![self.build_files_page(next, previous)?];
        let mut written = FxHashMap::default();
        if let Some(previous) = previous {
            for (page, file) in previous.shards_by_page().iter().zip(previous.shard_pages()) {
                written.insert(identity(page), file);
            }
        }
        for page in next.shards_by_page() {
            pages.push(match written.get(&identity(&page)) {
                Some(&file) => file.clone(),
                None => self.write_even_if_empty(&page.into_iter().map(ShardRow::of).collect_vec())?,
            });
        }
        next.pages = pages;
        Ok(())
    }

    fn build_files_page(&self, next: &Manifest, previous: Option<&Manifest>) -> Result<Object> {
        // A rebuild has the same build files too, and must not pass a damaged page on.
        if let Some(previous) = previous
            && previous.build_files().eq(next.build_files())
            && self.bytes(&previous.pages[0]).is_ok()
        {
            return Ok(previous.pages[0].clone());
        }
        let mut rows = Vec::new();
        for source in &next.sources {
            for (path, blob) in &*source.build_files {
                rows.push(BuildFileRow { repo: source.name.clone(), path: path.clone(), blob: blob.clone() });
            }
        }
        self.write_even_if_empty(&rows)
    }
}

/// The same for two pages only if they have the very same shards.
fn identity<'m>(page: &Page<'m>) -> Vec<(&'m Text, &'m Text, usize)> {
    page.iter().map(|&(repo, shard)| (repo, &shard.first_path, Arc::as_ptr(&shard.tables).addr())).collect()
}

impl Store {
    /// Completes a manifest as it was stored.
    pub(super) fn read_pages(&self, manifest: &mut Manifest) -> Result<()> {
        let Manifest { pages, sources, .. } = manifest;
        let Some((build_page, shard_pages)) = pages.split_first() else { return Ok(()) };
        let (build_files, shards) = rayon::join(
            || self.read::<BuildFileRow>(Some(build_page)),
            || shard_pages.par_iter().map(|page| self.shards_in(page)).collect::<Result<Vec<_>>>(),
        );
        let mut by_name: FxHashMap<Text, &mut SourceState> =
            sources.iter_mut().map(|it| (it.name.clone(), it)).collect();
        let unknown = |page| Error::damaged(&self.path(page), "it names a source that the manifest does not have");
        for (repo, rows) in &build_files?.into_iter().chunk_by(|row| row.repo.clone()) {
            let source = by_name.get_mut(&repo).ok_or_else(|| unknown(build_page))?;
            source.build_files = Arc::new(rows.map(|row| (row.path, row.blob)).collect());
        }
        for (page, shards) in shard_pages.iter().zip(shards?) {
            for (repo, shard) in shards.iter() {
                by_name.get_mut(repo).ok_or_else(|| unknown(page))?.shards.push(shard.clone());
            }
        }
        Ok(())
    }

    /// They are kept, since a server reads the manifest again after each commit.
    fn shards_in(&self, page: &Object) -> Result<Arc<Vec<(Text, Shard)>>> {
        self.cached(page, 0, || {
            let rows = self.read::<ShardRow>(Some(page))?;
            Ok((6 * page.bytes as usize, rows.into_iter().map(ShardRow::into_shard).collect()))
        })
    }
}

impl ShardRow {
    fn of((repo, shard): (&Text, &Shard)) -> Self {
        let mut row = Self { repo: repo.clone(), first_path: shard.first_path.clone(), ..Self::default() };
        for (part, file) in shard.tables.iter() {
            row.parts.push(part.clone());
            row.files.push(Text::new(&file.name));
            row.row_counts.push(file.rows as i64);
            row.sizes.push(file.bytes as i64);
        }
        row
    }

    fn into_shard(self) -> (Text, Shard) {
        let files = itertools::izip!(self.files, self.row_counts, self.sizes);
        let files =
            files.map(|(name, rows, bytes)| Object { name: name.into(), rows: rows as u64, bytes: bytes as u64 });
        let tables = Arc::new(self.parts.into_iter().zip(files).collect());
        (self.repo, Shard { first_path: self.first_path, tables })
    }
}
