//! A snapshot as an editor sees it: with its libraries, and with an unsaved buffer in place of one file.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, IoContext, Result};
use crate::facts::outline::ImportKind;
use crate::facts::{Dialects, FilePath, Text, qualifier};
use crate::java::{Extractor, decode};
use crate::project::{Libraries, Project, SourceRoot};
use crate::resolve::{Overload, Sources, Unit, World};
use crate::store::Reading;
use crate::tables::read::Declarations;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;
use crate::tables::{EXCLUDED, FileRow, MethodRow};

pub struct Workspace {
    pub snapshot: Arc<Snapshot>,
    project: Project,
    libraries: Arc<Libraries>,
    reading: Reading,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Suggestion {
    pub name: Text,
    pub score: f32,
    /// No declaration of it is in sight, since a type is missing, but it is called like this elsewhere.
    pub is_guess: bool,
    pub overloads: Vec<Overload>,
    /// The file and line of the project's call of it that is most like this one.
    #[serde(skip)]
    pub example: Option<(FilePath, u32)>,
}

/// What is worth reading about a suggestion, but takes a moment to fetch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Details {
    /// The Javadoc of its first overload that has any, if that is in the index.
    pub doc: Option<Text>,
    pub example: Option<Example>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Example {
    pub repo: Text,
    pub path: Text,
    pub line: u32,
    pub text: Text,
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
        let project = snapshot.store.project(&snapshot.manifest)?;
        let libraries = previous.map(|it| it.libraries.clone()).unwrap_or_default();
        Ok(Self { reading: snapshot.manifest.reading.clone(), snapshot, project, libraries })
    }

    pub fn extractor(&self) -> Extractor {
        Extractor::new(self.reading.files.encoding.0, self.reading.limits)
    }

    pub fn dialects(&self) -> &Arc<Dialects> {
        &self.project.dialects
    }

    fn decode(&self, file: &FilePath, bytes: &[u8]) -> String {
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
        let snapshot = &self.snapshot;
        let rows = snapshot.rows::<FileRow>(snapshot.manifest.shard_of(file), &["path", "blob", "problem"])?;
        let is_excluded = |row: &FileRow| row.problem.as_ref().is_some_and(|it| it.starts_with(EXCLUDED));
        let Some(row) = rows.iter().find(|row| row.path == file.path && !is_excluded(row)) else { return Ok(None) };
        let source = snapshot.source(Some(&file.repo))?;
        let bytes = snapshot.locate(source, source.version.on_disk.is_some())?.reader()?.read(
            &row.path,
            &row.blob,
            self.reading.limits.file_bytes.0,
        );
        Ok(bytes.ok().map(|bytes| self.decode(file, &bytes)))
    }

    pub fn details(&self, suggestion: &Suggestion) -> Result<Details> {
        let mut docs = suggestion
            .overloads
            .iter()
            .filter_map(|it| methods::doc_of(&self.snapshot, &it.type_name, it.id?).transpose());
        let example = suggestion.example.as_ref().map(|(file, line)| self.example(file, *line)).transpose()?;
        Ok(Details { doc: docs.next().transpose()?, example: example.flatten() })
    }

    fn example(&self, file: &FilePath, line: u32) -> Result<Option<Example>> {
        let rows = self
            .snapshot
            .rows::<MethodRow>(self.snapshot.manifest.shard_of(file), &["path", "start_line", "end_line", "source"])?;
        let method =
            rows.iter().find(|row| row.path == file.path && (row.start_line..=row.end_line).contains(&(line as i32)));
        let text =
            method.and_then(|row| row.source.lines().nth(line as usize - row.start_line as usize)).map(str::trim);
        let FilePath { repo, path } = file.clone();
        Ok(text.map(|text| Example { repo, path, line, text: text[..text.floor_char_boundary(200)].into() }))
    }
}
