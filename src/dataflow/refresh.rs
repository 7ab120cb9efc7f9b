//! The tables whose fingerprints changed. Every shard is fed to their stages, so a new model, tag or table is the same
//! case as a commit.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::facts::Text;
use crate::store::{Manifest, Table, table_of};
use crate::tables::kinds::Parts;
use crate::tables::{Catalog, FileRow, LookupRow, MethodRow, Origin, OtherFileRow};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Refresh {
    /// The tables and parts whose stored rows no longer count.
    outdated: BTreeSet<Text>,
    /// The tables of which an aggregate needs every row, since it starts again.
    recounted: BTreeSet<Text>,
    /// The tables of which an aggregate needs the changes.
    followed: BTreeSet<Text>,
    pub parses_all: bool,
    /// Whether every method's vectors and activations are needed.
    pub models_all: bool,
    pub resolves_all: bool,
    pub derives_all: bool,
    pub visits_all_in_extraction: bool,
    pub visits_all_in_resolution: bool,
}

impl Refresh {
    /// The other tables are found through the lists of files and `methods`, so a change to those needs a fresh start.
    pub fn is_possible(stored: &Parts, wanted: &Parts) -> bool {
        [FileRow::INFO.name, OtherFileRow::INFO.name, MethodRow::INFO.name]
            .iter()
            .all(|&table| stored.get(table) == wanted.get(table))
    }

    /// Gives the manifest its new fingerprints, and takes the outdated rows out of it.
    pub fn begin(catalog: &Catalog, manifest: &mut Manifest) -> Result<Self> {
        let wanted = catalog.fingerprints(manifest)?;
        let mut refresh = Self::default();
        for part in wanted.keys().chain(manifest.computed.keys()) {
            if wanted.get(part) == manifest.computed.get(part) {
                continue;
            }
            refresh.outdated.insert(part.clone());
            match catalog.origin(table_of(part)) {
                Some(Origin::ParsedFile) => refresh.parses_all = true,
                Some(Origin::ResolvedFile) => refresh.resolves_all = true,
                Some(Origin::Models) if wanted.contains_key(part) => refresh.models_all = true,
                Some(Origin::Tables) if wanted.contains_key(part) => refresh.derives_all = true,
                _ => {}
            }
        }
        refresh.add_aggregates(catalog);
        // Without the old lookups, nothing says which files are stale.
        refresh.resolves_all |= refresh.is_outdated(LookupRow::INFO.name);
        refresh.visits_all_in_extraction |= refresh.parses_all || refresh.models_all;
        refresh.visits_all_in_resolution |= refresh.resolves_all;
        // Any shard's other tables may then change.
        let has_derived = wanted.keys().any(|part| catalog.origin(table_of(part)) == Some(Origin::Tables));
        refresh.derives_all |= has_derived && refresh.parses_all;

        refresh.forget_outdated(manifest);
        manifest.computed = wanted;
        Ok(refresh)
    }

    /// An aggregate or a summary starts again when a table that it reads does.
    fn add_aggregates(&mut self, catalog: &Catalog) {
        for entry in catalog.entries() {
            let is_outdated = |table: &str| self.outdated.iter().any(|part| table_of(part) == table);
            if !is_outdated(entry.info.name) && !entry.reads.iter().any(|input| is_outdated(input.name)) {
                self.followed.extend(entry.reads.iter().map(|input| input.name.into()));
                continue;
            }
            if !entry.reads.is_empty() {
                self.outdated.insert(entry.info.name.into());
            }
            for input in &entry.reads {
                self.recounted.insert(input.name.into());
                match catalog.origin(input.name) {
                    Some(Origin::ParsedFile) => self.visits_all_in_extraction = true,
                    Some(Origin::ResolvedFile) => self.visits_all_in_resolution = true,
                    Some(Origin::Models) => self.models_all = true,
                    _ => {}
                }
            }
        }
    }

    fn forget_outdated(&self, manifest: &mut Manifest) {
        for part in &self.outdated {
            manifest.tables.remove(part);
            manifest.placeholders.remove(part);
            for shard in manifest.sources.iter_mut().flat_map(|source| &mut source.shards) {
                shard.set(part.clone(), None);
            }
        }
    }

    pub fn is_outdated(&self, part: &str) -> bool {
        self.outdated.contains(part)
    }

    pub fn is_recounted(&self, table: &str) -> bool {
        self.recounted.contains(table)
    }

    pub fn is_followed(&self, table: &str) -> bool {
        self.followed.contains(table)
    }
}
