//! The registered tables as plain data, for the jobs that treat them all alike.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

use super::export;
use super::kinds::{Aggregate, FromModels, FromParsedFile, FromResolvedFile, FromTables, Parts, Registry, Summary};
use crate::error::Result;
use crate::facts::fingerprint;
use crate::store::{Keyed, Manifest, Store, Table, TableInfo, View};

/// An index of format 1 has these at their first revision, and its manifest does not say so.
const FIRST_TABLES: [&str; 11] = [
    "files",
    "types",
    "methods",
    "calls",
    "overrides",
    "call_ngrams",
    "outlines",
    "file_lookups",
    "lookups",
    "places",
    "histograms",
];

#[derive(Clone, Default)]
pub struct Catalog {
    entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub info: &'static TableInfo,
    pub origin: Origin,
    /// The tables that it counts or summarises.
    pub reads: Vec<&'static TableInfo>,
    view: View,
    version: Version,
    checksum: fn(&Store, &Manifest) -> Result<Checksum>,
    export: export::WriteTable,
}

/// Where a table's rows come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    ParsedFile,
    ResolvedFile,
    Models,
    Tables,
    Aggregate,
    Summary,
    Outside,
}

/// What decides whether a table's stored rows still hold.
#[derive(Clone)]
enum Version {
    None,
    Revision(u32),
    Parts(fn(&Manifest) -> Result<Parts>),
}

/// Neither number depends on how the rows are sharded.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Checksum {
    pub rows: u64,
    sum_of_hashes: u64,
}

impl Catalog {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn origin(&self, table: &str) -> Option<Origin> {
        self.entries.iter().find(|entry| entry.info.name == table).map(|entry| entry.origin)
    }

    /// The tables that users query, which are those with a documented column.
    fn public(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.info.public_columns().next().is_some())
    }

    pub fn views(&self) -> Vec<View> {
        self.public().map(|entry| entry.view).collect()
    }

    /// The tables that a stored snapshot has. One from an earlier release gains the others at its next run.
    pub fn stored_in(&self, manifest: &Manifest) -> Self {
        let mut entries = Vec::new();
        for entry in &self.entries {
            let Version::Revision(revision) = entry.version else {
                entries.push(entry.clone());
                continue;
            };
            let first = FIRST_TABLES.contains(&entry.info.name).then_some(1);
            match manifest.computed.get(entry.info.name).copied().or(first) {
                Some(stored) if stored == u64::from(revision) => entries.push(entry.clone()),
                Some(_) => entries.push(Entry { view: View::EarlierRows(entry.info), ..entry.clone() }),
                None => {}
            }
        }
        Self { entries }
    }

    /// What [`Manifest::computed`] should be for the manifest's models and tags, on this machine.
    pub fn fingerprints(&self, manifest: &Manifest) -> Result<Parts> {
        let mut fingerprints = Parts::new();
        for entry in &self.entries {
            match entry.version {
                Version::None => {}
                Version::Revision(1) if FIRST_TABLES.contains(&entry.info.name) => {}
                Version::Revision(revision) => {
                    fingerprints.insert(entry.info.name.into(), revision.into());
                }
                Version::Parts(parts) => fingerprints.extend(parts(manifest)?),
            }
        }
        Ok(fingerprints)
    }

    /// For each table that a rebuild can repeat.
    pub fn checksums(&self, store: &Store, manifest: &Manifest) -> Result<BTreeMap<&'static str, Checksum>> {
        let mut checksums = BTreeMap::new();
        for entry in self.entries.iter().filter(|entry| entry.origin != Origin::Outside) {
            checksums.insert(entry.info.name, (entry.checksum)(store, manifest)?);
        }
        Ok(checksums)
    }

    /// Writes `dir/<table>/*.parquet`.
    pub fn export(&self, store: &Store, manifest: &Manifest, dir: &Path) -> Result<()> {
        let tables = self.public().map(|entry| (entry.info.name, entry.export)).collect_vec();
        export::export(store, manifest, &tables, dir)
    }

    fn add<T: Table>(&mut self, origin: Origin, version: Version, reads: Vec<&'static TableInfo>) {
        self.entries.push(Entry {
            info: T::INFO,
            origin,
            reads,
            view: View::Rows(T::INFO),
            version,
            checksum: checksum_of_files::<T>,
            export: export::copy_files::<T>,
        });
    }
}

impl Registry for Catalog {
    fn parsed<T: FromParsedFile>(&mut self) {
        self.add::<T>(Origin::ParsedFile, Version::Revision(T::REVISION), Vec::new());
    }

    fn resolved<T: FromResolvedFile>(&mut self) {
        self.add::<T>(Origin::ResolvedFile, Version::Revision(T::REVISION), Vec::new());
    }

    fn modelled<T: FromModels>(&mut self) {
        self.add::<T>(Origin::Models, Version::Parts(T::parts), Vec::new());
    }

    fn derived<T: FromTables>(&mut self) {
        self.add::<T>(Origin::Tables, Version::Parts(T::parts), Vec::new());
    }

    fn aggregate<T: Aggregate>(&mut self) {
        self.entries.push(Entry {
            info: T::INFO,
            origin: Origin::Aggregate,
            reads: T::READS.to_vec(),
            view: View::Sums { info: T::INFO, condition: T::PUBLIC_ROWS },
            version: Version::Revision(T::REVISION),
            checksum: checksum_of_sums::<T>,
            export: export::write_sums::<T>,
        });
    }

    fn summary<T: Summary>(&mut self) {
        self.aggregate::<T::Of>();
        self.add::<T>(Origin::Summary, Version::None, vec![T::Of::INFO]);
    }

    fn whole<T: Table>(&mut self) {
        self.add::<T>(Origin::Outside, Version::None, Vec::new());
    }
}

impl Checksum {
    fn add(&mut self, row: &impl Table) {
        self.rows += 1;
        self.sum_of_hashes = self.sum_of_hashes.wrapping_add(fingerprint(row));
    }
}

fn checksum_of_files<T: Table>(store: &Store, manifest: &Manifest) -> Result<Checksum> {
    let mut checksum = Checksum::default();
    for file in manifest.files_of(T::INFO.name) {
        for row in &store.read::<T>(Some(file))? {
            checksum.add(row);
        }
    }
    Ok(checksum)
}

fn checksum_of_sums<T: Keyed>(store: &Store, manifest: &Manifest) -> Result<Checksum> {
    let mut checksum = Checksum::default();
    for row in store.scan::<T>(manifest.runs::<T>()) {
        checksum.add(&row?);
    }
    Ok(checksum)
}
