//! A snapshot as an editor sees it: with its libraries, and with an unsaved buffer in place of one file.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::meanings::Meanings;
use super::outline::{self, Outlined};
use super::sources::Source;
use crate::complete::types::TypeList;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::facts::outline::ImportKind;
use crate::facts::{Dialects, FilePath, fingerprint, qualifier};
use crate::java::{Extracted, Extractor, decode};
use crate::project::{Libraries, Project, SourceRoot};
use crate::query::graph::file;
use crate::resolve::{Sources, Unit, World};
use crate::store::Reading;
use crate::tables::read::{Declarations, Snapshot, methods};

/// How many texts each cache holds.
const CACHED_TEXTS: usize = 64;

pub struct Workspace {
    pub snapshot: Arc<Snapshot>,
    pub(super) project: Arc<Project>,
    pub(super) libraries: Arc<Libraries>,
    /// Made when a type is first completed.
    library_types: Arc<OnceLock<TypeList>>,
    reading: Reading,
    /// By a hash of the file's path and text.
    meanings: Cache<u64, Arc<Meanings>>,
    declarations: Cache<u64, Arc<Vec<Outlined>>>,
    /// By a hash of the class's name and of its user.
    pub(super) library_sources: Cache<u64, Source>,
}

struct Overlay<'o> {
    indexed: &'o Declarations<'o>,
    buffer: &'o Arc<Unit>,
}

impl Sources for Overlay<'_> {
    fn declaring(&self, binary_name: &str, root: &SourceRoot) -> Vec<Arc<Unit>> {
        if self.buffer.top_level(binary_name).is_some() {
            return vec![self.buffer.clone()];
        }
        let mut units = self.indexed.declaring(binary_name, root);
        units.retain(|unit| unit.file != self.buffer.file);
        units
    }
}

impl Workspace {
    /// What `previous` has read of the libraries is kept.
    pub fn new(snapshot: Arc<Snapshot>, previous: Option<&Self>) -> Result<Self> {
        let project = snapshot.project()?;
        let libraries = previous.map(|it| it.libraries.clone()).unwrap_or_default();
        let with_same_jars = previous.filter(|it| it.snapshot.manifest.project == snapshot.manifest.project);
        Ok(Self {
            library_types: with_same_jars.map(|it| it.library_types.clone()).unwrap_or_default(),
            reading: snapshot.manifest.reading.clone(),
            snapshot,
            project,
            libraries,
            meanings: Cache::new(CACHED_TEXTS),
            declarations: Cache::new(CACHED_TEXTS),
            library_sources: Cache::new(CACHED_TEXTS),
        })
    }

    pub fn library_types(&self) -> &TypeList {
        self.library_types.get_or_init(|| TypeList::new(self.libraries.class_names(&self.project)))
    }

    pub fn meanings(&self, Source { file, text, .. }: &Source) -> Result<Arc<Meanings>> {
        self.meanings.get_or_insert_with(&fingerprint(&(file, text)), || self.read_meanings(file, text).map(Arc::new))
    }

    /// Nothing is resolved for these.
    pub fn declarations(&self, Source { file, text, .. }: &Source) -> Result<Arc<Vec<Outlined>>> {
        self.check_size(file, text)?;
        self.declarations.get_or_insert_with(&fingerprint(&(file, text)), || {
            let read = |extracted: Extracted| outline::declarations(file, text, &extracted);
            Ok(self.extractor().extract_text(file, self.dialects().of(file), text, read).into())
        })
    }

    pub(super) fn root_of(&self, file: &FilePath) -> Result<SourceRoot> {
        let unit = Declarations::new(&self.snapshot.store, &self.snapshot.manifest).unit(file)?;
        Ok(unit.map_or_else(|| SourceRoot::of(file, ""), |unit| unit.root.clone()))
    }

    pub fn extractor(&self) -> Extractor {
        Extractor::new(self.reading.files.encoding.0, self.reading.limits)
    }

    pub fn dialects(&self) -> &Arc<Dialects> {
        &self.project.dialects
    }

    pub(super) fn decode(&self, file: &FilePath, bytes: &[u8]) -> String {
        decode(bytes, self.project.dialect_of(file), self.reading.files.encoding.0).0
    }

    pub(crate) fn check_size(&self, file: &FilePath, text: &str) -> Result<()> {
        match self.reading.limits.file_bytes.0 {
            limit if text.len() > limit => {
                Err(Error::not_found(format!("{} is over the limit of {limit} bytes", file.path)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn with_world<T>(&self, buffer: &Arc<Unit>, work: impl FnOnce(World) -> T) -> Result<T> {
        let indexed = Declarations::new(&self.snapshot.store, &self.snapshot.manifest);
        let result = work(World {
            sources: &Overlay { indexed: &indexed, buffer },
            project: &self.project,
            libraries: &self.libraries,
        });
        indexed.finish().map(|()| result)
    }

    /// Brings the declarations that a file is likely to need into the cache.
    pub(crate) fn load_imports(&self, unit: &Unit) {
        let indexed = Declarations::new(&self.snapshot.store, &self.snapshot.manifest);
        let _ = indexed.unit(&unit.file);
        unit.outline.imports.par_iter().for_each(|import| {
            let name = if import.kind == ImportKind::Static { qualifier(&import.path) } else { &import.path };
            indexed.declaring(name, &unit.root);
            self.libraries.find(&self.project.jars, name);
        });
    }

    /// The indexed file that a path means, or else a new file of that path.
    pub fn file(&self, path: &str) -> Result<FilePath> {
        let named = methods::files_named(&self.snapshot, path)?;
        if let [only] = &named[..] {
            return Ok(only.clone());
        }
        let sources = &self.snapshot.manifest.sources;
        let absolute = std::path::absolute(path).unwrap_or_default();
        let inside =
            sources.iter().find_map(|it| Some((it, absolute.strip_prefix(self.root(&it.name)?).ok()?.to_str()?)));
        if !named.is_empty()
            && inside.is_none_or(|(_, within)| named.iter().all(|file| file.path != within))
            && std::path::Path::new(path).is_relative()
        {
            let choices = named.iter().take(10).map(|file| format!("{}/{}", file.repo, file.path)).join(", ");
            return Err(Error::not_found(format!("{path} could be any of {} files", named.len()))
                .hint(format!("give one of: {choices}")));
        }
        let (source, path) = inside.map_or((sources.first(), path), |(source, path)| (Some(source), path));
        Ok(FilePath::new(source.map_or("", |it| &it.name), path))
    }

    /// The folder that a source's paths start at.
    pub fn root(&self, repo: &str) -> Option<std::path::PathBuf> {
        let source = self.snapshot.manifest.source(repo)?;
        let depth = source.version.subfolder.matches('/').count();
        source.location.to_path().ancestors().nth(depth).filter(|root| root.is_absolute()).map(Into::into)
    }

    /// A file's text: from the disk if it is there, and otherwise as it was indexed.
    pub fn text(&self, path: &str) -> Result<String> {
        if std::path::Path::new(path).exists() {
            let bytes = std::fs::read(path).doing("read", path.as_ref())?;
            return Ok(self.decode(&self.file(path).unwrap_or_default(), &bytes));
        }
        let not_found = || {
            Error::not_found(format!("{path} is neither a file here nor one file of the index"))
                .hint("give its path as in the `files` view")
        };
        self.indexed_text(&self.file(path)?)?.ok_or_else(not_found)
    }

    /// `None` if the file is not in the index, is left out of it, or its source no longer has that content.
    pub fn indexed_text(&self, file: &FilePath) -> Result<Option<String>> {
        match file::text(&self.snapshot, file) {
            Err(error) if error.kind == ErrorKind::Damaged => Err(error),
            outcome => Ok(outcome.ok()),
        }
    }
}
