//! The index on disk: a pool of immutable files, and for each head a manifest that names some of them.
//!
//! Invariant: a manifest names only files that are complete and durable. Readers take no lock, and
//! keep whichever snapshot they opened.

mod columns;
mod declarations;
mod derived;
pub mod disk;
mod export;
mod gc;
mod keyed;
mod manifest;
mod models;
mod pack;
mod parquet;
mod sheet;
pub mod tables;
mod tags;
mod views;
mod writer;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, IoContext, Result};
pub use columns::{Blob, Table, TableInfo, Timestamp};
pub use declarations::Declarations;
pub use gc::Swept;
pub use keyed::{Delta, Keyed};
pub use manifest::*;
pub use models::{Embedding, Loaded, LoadedNetwork, part_of};
pub use pack::{Card, CorpusEntry};
pub use sheet::Sheet;
pub use tags::TagFolder;
pub use writer::Writer;

pub const DEFAULT_CACHE_BYTES: u64 = 96 << 20;

pub struct Store {
    dir: PathBuf,
    /// Decoded parts of files. Files never change, so nothing here goes stale.
    cache: Cache<(u64, usize), (u64, Decoded), ByStatedWeight>,
}

type Decoded = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
struct ByStatedWeight;

impl<K, V> quick_cache::Weighter<K, (u64, V)> for ByStatedWeight {
    fn weight(&self, _: &K, (weight, _): &(u64, V)) -> u64 {
        (*weight).max(1)
    }
}

/// A line of snapshots, such as a branch's. The default head has no name.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
pub struct Head(Option<String>);

impl Head {
    pub fn named(name: &str) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if name.is_empty() || name.len() > 100 || name.starts_with('.') || !name.chars().all(is_allowed) {
            return Err(
                Error::usage(format!("`{name}` cannot name a head")).hint("use letters, digits, `.`, `_` and `-`")
            );
        }
        Ok(Self((name != "default").then(|| name.into())))
    }

    pub fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl Store {
    pub fn new(dir: &Path, cache_bytes: u64) -> Self {
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.into());
        Self { dir, cache: Cache::with_weighter(1024, cache_bytes, ByStatedWeight) }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The folder of the mirrors of remote sources.
    pub fn mirrors(&self) -> PathBuf {
        self.dir.join("mirrors")
    }

    pub fn head_dir(&self, head: &Head) -> PathBuf {
        head.name().map_or_else(|| self.dir.clone(), |name| self.dir.join("heads").join(name))
    }

    pub fn manifest_path(&self, head: &Head) -> PathBuf {
        self.head_dir(head).join(MANIFEST)
    }

    /// The heads that have a snapshot, the default one first.
    pub fn heads(&self) -> Vec<Head> {
        let entries = self.dir.join("heads").read_dir().into_iter().flatten().flatten();
        let named = entries.filter_map(|entry| Head::named(entry.file_name().to_str()?).ok());
        let mut heads: Vec<_> =
            named.chain([Head::default()]).filter(|head| self.manifest_path(head).exists()).collect();
        heads.sort();
        heads
    }

    /// `None` before the head's first snapshot.
    pub fn manifest(&self, head: &Head) -> Result<Option<Manifest>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = self.manifest_path(head);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            other => other.doing("read", &path)?,
        };
        let manifest = serde_json::from_slice::<Manifest>(&bytes);
        let format = manifest
            .as_ref()
            .map(|it| it.format)
            .or_else(|_| serde_json::from_slice::<Versioned>(&bytes).map(|it| it.format));
        if let Ok(newer) = format
            && newer > FORMAT
        {
            let cause =
                format!("the index in {} has format {newer}, and this dendra reads up to {FORMAT}", self.dir.display());
            return Err(Error::new(cause).hint("upgrade dendra"));
        }
        let hint = || match head.name() {
            Some(name) => {
                format!("run `dendra index --head {name} --rebuild --rev REV`, or `dendra gc --drop-head {name}`")
            }
            None => "run `dendra index --rebuild SOURCE` to start again".into(),
        };
        manifest
            .map(|manifest| Some(manifest.moved_to(&self.dir)))
            .map_err(|cause| Error::damaged(&path, cause).hint(hint()))
    }

    pub fn existing_manifest(&self, head: &Head) -> Result<Manifest> {
        self.manifest(head)?.ok_or_else(|| {
            let (dir, heads) = (self.dir.display(), self.heads());
            let names: Vec<&str> = heads.iter().filter_map(Head::name).collect();
            match head.name() {
                _ if heads.is_empty() => Error::new(format!("there is no index in {dir}"))
                    .hint("run `dendra index PATH`, or point --index at one"),
                name => Error::new(format!(
                    "the index in {dir} has no {}",
                    name.map_or("default head".into(), |name| format!("head `{name}`"))
                ))
                .hint(format!("create it with `dendra index`, or give --head one of: [{}]", names.join(", "))),
            }
        })
    }

    pub fn path(&self, object: &Object) -> PathBuf {
        self.dir.join(POOL).join(&object.name)
    }

    /// A file's content, checked against its name.
    pub fn bytes(&self, object: &Object) -> Result<Bytes> {
        let path = self.path(object);
        let bytes = std::fs::read(&path).map_err(|cause| Self::unreadable(&path, cause))?;
        match object.name.starts_with(&content_name(&bytes)) {
            true => Ok(bytes.into()),
            false => Err(Error::damaged(&path, "its content does not match its checksum")),
        }
    }

    /// Finds table files that are missing or cut short, without reading them.
    pub fn check_sizes(&self, manifest: &Manifest) -> Result<()> {
        manifest.table_files().try_for_each(|object| {
            let path = self.path(object);
            let is_whole = path.metadata().map_err(|cause| Self::unreadable(&path, cause))?.len() == object.bytes;
            if is_whole { Ok(()) } else { Err(Error::damaged(&path, "it has the wrong size")) }
        })
    }

    fn unreadable(path: &Path, cause: std::io::Error) -> Error {
        match cause.kind() {
            std::io::ErrorKind::NotFound => Error::damaged(path, "it is missing"),
            _ => Err::<(), _>(cause).doing("read", path).expect_err("it wraps an error"),
        }
    }

    pub fn read<T: Table>(&self, object: Option<&Object>) -> Result<Vec<T>> {
        self.read_part(object, None)
    }

    /// The other columns keep their default values.
    pub fn read_columns<T: Table>(&self, object: Option<&Object>, columns: &[&str]) -> Result<Vec<T>> {
        self.read_part(object, Some(columns))
    }

    fn read_part<T: Table>(&self, object: Option<&Object>, columns: Option<&[&str]>) -> Result<Vec<T>> {
        let Some(object) = object else { return Ok(Vec::new()) };
        let (bytes, part) = (self.bytes(object)?, parquet::Part { columns, row_group: None });
        parquet::footer(&bytes)
            .and_then(|footer| parquet::decode(bytes, footer, part))
            .map_err(|cause| Error::damaged(&self.path(object), cause))
    }

    /// The number of files that are not fully indexed, apart from those that the pipeline leaves out.
    pub fn problem_count(&self, manifest: &Manifest) -> Result<usize> {
        let has_problem =
            |row: &&tables::FileRow| row.problem.as_ref().is_some_and(|it| !it.starts_with(tables::EXCLUDED));
        let count =
            |object| Ok((64, self.read_columns(Some(object), &["problem"])?.iter().filter(has_problem).count()));
        manifest
            .files_of(tables::FileRow::INFO.name)
            .map(|object| self.cached(object, 0, || count(object)).map(|it| *it))
            .sum()
    }

    /// Something derived from a file, kept while there is room. `load` also returns its size in bytes.
    /// One `part` of one file must always be loaded as the same type.
    pub fn cached<T: Any + Send + Sync>(
        &self,
        object: &Object,
        part: usize,
        load: impl FnOnce() -> Result<(usize, T)>,
    ) -> Result<Arc<T>> {
        let key = (xxhash_rust::xxh3::xxh3_64(object.name.as_bytes()), part);
        let (_, value) = self
            .cache
            .get_or_insert_with(&key, || load().map(|(bytes, value)| (bytes as u64, Arc::new(value) as _)))?;
        Ok(value.downcast().expect("each part has one type"))
    }
}

const MANIFEST: &str = "manifest.json";
const POOL: &str = "objects";

fn content_name(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
