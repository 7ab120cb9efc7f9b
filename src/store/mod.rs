//! The index, on a disk or in a bucket: a pool of immutable files, and for each head a manifest that names some of them.
//!
//! Invariant: a manifest names only files that are complete and durable. Readers take no lock, and
//! keep whichever snapshot they opened.

pub mod backend;
mod commit;
pub mod format;
mod gc;
mod heads;
mod keyed;
mod models;
mod pages;
mod pool;
mod select;
mod views;
mod writer;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::OptionsBuilder;
use quick_cache::sync::Cache;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::project::Project;
use backend::bucket::Bucket;
pub use backend::bucket::Traffic;
use backend::medium::{Folder, Medium};
pub use format::columns::{Blob, Table, TableInfo, Timestamp};
pub use format::manifest::*;
use format::parquet;
pub use gc::Swept;
pub use heads::Head;
pub use keyed::{Delta, Keyed, Sorted};
pub use models::{Embedding, Loaded, LoadedNetwork};
pub use select::Where;
pub use views::View;
pub use writer::Writer;

pub const DEFAULT_CACHE_BYTES: u64 = 96 << 20;
const CACHE_SHARDS: usize = 8;

pub struct Store {
    /// The index, or for one in a bucket, what this machine keeps of it.
    folder: Folder,
    bucket: Option<Arc<Bucket>>,
    /// Has the files that this one lacks.
    below: Option<Arc<Store>>,
    /// Decoded parts of files. Files never change, so nothing here goes stale.
    cache: Cache<(u64, usize), (u64, Decoded), ByStatedWeight>,
}

type Decoded = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
struct ByStatedWeight {
    /// The cache would refuse a part that is larger than a shard, which would then be decoded again for every row.
    most: u64,
}

impl<K, V> quick_cache::Weighter<K, (u64, V)> for ByStatedWeight {
    fn weight(&self, _: &K, (weight, _): &(u64, V)) -> u64 {
        (*weight).min(self.most).max(1)
    }
}

impl Store {
    /// `location` is a folder, or `s3://bucket/prefix`.
    pub fn new(location: &Path, cache_bytes: u64) -> Self {
        let bucket = Bucket::at(location).map(Arc::new);
        let dir = match &bucket {
            Some(bucket) => {
                let address = crate::facts::fingerprint(&(&bucket.url, &bucket.endpoint));
                crate::runtime::cache_dir().join(format!("s3-{address:016x}"))
            }
            None => location.canonicalize().unwrap_or_else(|_| location.into()),
        };
        let weighter = ByStatedWeight { most: cache_bytes / CACHE_SHARDS as u64 / 2 };
        let mut options = OptionsBuilder::new();
        let options = options.shards(CACHE_SHARDS).estimated_items_capacity(1024).weight_capacity(cache_bytes).build();
        let cache =
            Cache::with_options(options.expect("all are set"), weighter, Default::default(), Default::default());
        Self { folder: Folder(dir), bucket, below: None, cache }
    }

    /// For a scratch folder that holds only what differs from an index.
    pub fn on_top_of(self, index: Arc<Self>) -> Self {
        Self { below: Some(index), ..self }
    }

    /// The index that a scratch folder is on top of, or else this one.
    pub fn index(&self) -> &Self {
        self.below.as_deref().map_or(self, Self::index)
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
        self.index().dir().join("mirrors")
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
        self.decode(object, self.bytes(object)?, parquet::Part { columns, ..Default::default() })
    }

    /// Some columns of the rows that are wanted, which is told from the columns `keys` alone.
    pub fn read_where<T: Table>(
        &self,
        object: Option<&Object>,
        [keys, columns]: [&[&str]; 2],
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let Some(object) = object else { return Ok(Vec::new()) };
        let bytes = self.bytes(object)?;
        let all = self.decode(object, bytes.clone(), parquet::Part { columns: Some(keys), ..Default::default() })?;
        let Some(first) = all.iter().position(&is_wanted) else { return Ok(Vec::new()) };
        let last = all.iter().rposition(&is_wanted).unwrap_or(first);
        let part = parquet::Part { columns: Some(columns), rows: Some(first..last + 1), row_group: None };
        let mut rows = self.decode(object, bytes, part)?;
        rows.retain(is_wanted);
        Ok(rows)
    }

    fn decode<T: Table>(&self, object: &Object, bytes: Bytes, part: parquet::Part) -> Result<Vec<T>> {
        parquet::footer(&bytes)
            .and_then(|footer| parquet::decode(bytes, footer, part))
            .map_err(|cause| Error::damaged(&self.path(object), cause))
    }

    pub fn project(&self, manifest: &Manifest) -> Result<Project> {
        let Some(object) = &manifest.project else { return Ok(Project::default()) };
        Project::from_bytes(&self.bytes(object)?).map_err(|cause| Error::damaged(&self.path(object), cause))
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

// The names of an index's files and folders.
pub const POOL: &str = "objects";
const RECEIPTS: &str = "receipts";
const HEADS: &str = "heads";
const MANIFEST: &str = "manifest.json";
const BACKUP: &str = "backup.json";
const VIEWS: &str = "views.sql";
/// On a disk, the stamp that a large pool had when its files were last known to be there.
const CHECKED: &str = "checked";
/// In a bucket, when each unnamed file was first found so.
const RETIRED: &str = "retired.json";

fn content_name(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
