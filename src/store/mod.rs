//! The index, on a disk or in a bucket: a pool of immutable files, and for each head a manifest that names some of them.
//!
//! Invariant: a manifest names only files that are complete and durable. Readers take no lock, and
//! keep whichever snapshot they opened.

mod bucket;
mod columns;
mod commit;
mod declarations;
mod derived;
pub mod disk;
mod export;
mod gc;
mod keyed;
mod lease;
mod manifest;
mod medium;
mod models;
mod pack;
mod parquet;
mod pool;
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

use crate::error::{Error, Result};
use bucket::Bucket;
pub use bucket::Traffic;
pub use columns::{Blob, Table, TableInfo, Timestamp};
pub use declarations::Declarations;
pub use gc::Swept;
pub use keyed::{Delta, Keyed};
pub use manifest::*;
use medium::{Folder, Medium};
pub use models::{Embedding, Loaded, LoadedNetwork, part_of};
pub use pack::{Card, CorpusEntry};
pub use sheet::{Sheet, plain_number};
pub use tags::TagFolder;
pub use writer::Writer;

pub const DEFAULT_CACHE_BYTES: u64 = 96 << 20;

pub struct Store {
    /// The index, or for one in a bucket, what this machine keeps of it.
    folder: Folder,
    bucket: Option<Arc<Bucket>>,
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

    /// The name within the index of one of its files.
    fn file(&self, name: &str) -> String {
        self.name().map_or_else(|| name.into(), |head| format!("{HEADS}/{head}/{name}"))
    }
}

impl Store {
    /// `location` is a folder, or `s3://bucket/prefix`.
    pub fn new(location: &Path, cache_bytes: u64) -> Self {
        let bucket = Bucket::at(location).map(Arc::new);
        let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(std::env::var_os);
        let dir = match &bucket {
            Some(it) => crate::runtime::cache_dir()
                .join(format!("s3-{:016x}", crate::facts::fingerprint(&(&it.url, endpoints)))),
            None => location.canonicalize().unwrap_or_else(|_| location.into()),
        };
        Self { folder: Folder(dir), bucket, cache: Cache::with_weighter(1024, cache_bytes, ByStatedWeight) }
    }

    /// The folder or the bucket, as [`Self::new`] takes it.
    pub fn location(&self) -> &Path {
        self.bucket.as_ref().map_or(self.dir(), |bucket| Path::new(&bucket.url))
    }

    /// On this machine.
    pub fn dir(&self) -> &Path {
        &self.folder.0
    }

    pub fn is_in_bucket(&self) -> bool {
        self.bucket.is_some()
    }

    /// With the bucket, since the last call.
    pub fn take_traffic(&self) -> Option<Traffic> {
        self.bucket.as_ref().map(|bucket| bucket.take_traffic())
    }

    fn medium(&self) -> &dyn Medium {
        self.bucket.as_deref().map_or(&self.folder, |bucket| bucket)
    }

    /// For a file that is replaced now and then, and read far more often.
    fn read_changing(&self, name: &str) -> Result<Option<Bytes>> {
        self.bucket
            .as_ref()
            .map_or_else(|| self.folder.read(name), |it| Ok(it.read_tagged(name)?.map(|(_, bytes)| bytes)))
    }

    /// The folder of the mirrors of remote sources.
    pub fn mirrors(&self) -> PathBuf {
        self.dir().join("mirrors")
    }

    fn head_dir(&self, head: &Head) -> PathBuf {
        head.name().map_or_else(|| self.dir().into(), |name| self.dir().join(HEADS).join(name))
    }

    /// Changes with each snapshot of the head, and is cheap to ask for.
    pub fn stamp(&self, head: &Head) -> Result<Option<String>> {
        self.medium().stamp(&head.file(MANIFEST))
    }

    /// The heads that have a snapshot, the default one first.
    pub fn heads(&self) -> Result<Vec<Head>> {
        let files = self.medium().list(HEADS)?;
        let named =
            files.iter().filter_map(|file| Head::named(file.name.strip_suffix(MANIFEST)?.strip_suffix('/')?).ok());
        let mut heads: Vec<_> = named.chain(self.stamp(&Head::default())?.map(|_| Head::default())).collect();
        heads.sort();
        Ok(heads)
    }

    /// `None` before the head's first snapshot.
    pub fn manifest(&self, head: &Head) -> Result<Option<Manifest>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = self.medium().place(&head.file(MANIFEST));
        let Some(bytes) = self.read_changing(&head.file(MANIFEST))? else { return Ok(None) };
        let manifest = serde_json::from_slice::<Manifest>(&bytes);
        let format = manifest
            .as_ref()
            .map(|it| it.format)
            .or_else(|_| serde_json::from_slice::<Versioned>(&bytes).map(|it| it.format));
        if let Ok(newer) = format
            && newer > FORMAT
        {
            let cause = format!(
                "the index in {} has format {newer}, and this dendra reads up to {FORMAT}",
                self.location().display()
            );
            return Err(Error::new(cause).hint("upgrade dendra"));
        }
        let hint = || match head.name() {
            Some(name) => {
                format!("run `dendra index --head {name} --rebuild --rev REV`, or `dendra gc --drop-head {name}`")
            }
            None => "run `dendra index --rebuild SOURCE` to start again".into(),
        };
        manifest
            .map(|manifest| Some(manifest.moved_to(self.dir())))
            .map_err(|cause| Error::damaged(&path, cause).hint(hint()))
    }

    pub fn existing_manifest(&self, head: &Head) -> Result<Manifest> {
        self.manifest(head)?.ok_or_else(|| {
            let (dir, heads) = (self.location().display(), self.heads().unwrap_or_default());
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
const HEADS: &str = "heads";
const RECEIPTS: &str = "receipts";

fn content_name(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
