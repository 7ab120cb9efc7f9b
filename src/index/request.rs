//! What the user asks of a run.

use std::path::PathBuf;
use std::sync::Arc;

use crate::cluster::Cluster;
use crate::dataflow::Tables;
use crate::store::backend::disk::{Disk, LocalDisk};
use crate::store::{self, Head};

/// Whatever is left out stays as it was in the last run.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// By default the request is for the default head, and every other head is refreshed as it stands.
    pub head: Option<Head>,
    /// Naming sources also resets `rev` and `worktree`.
    pub sources: Vec<PathBuf>,
    pub rev: Option<String>,
    pub worktree: bool,
    pub pipeline: Option<PathBuf>,
    /// An empty list goes back to the pipeline's.
    pub classpath: Option<Vec<PathBuf>>,
    /// An empty path goes back to the pipeline's.
    pub jdk: Option<PathBuf>,
    /// The folder of the tag files. An empty path goes back to the pipeline's.
    pub tags: Option<PathBuf>,
    /// A pack or another index, whose models are taken instead of training.
    pub models: Option<PathBuf>,
    /// A pack that gets a copy of the models, and supplies those that the index lacks.
    pub keep_models: Option<PathBuf>,
    pub retrain: bool,
    /// Reuse nothing but the models.
    pub rebuild: bool,
}

/// What a run works with. None of it changes a row.
#[derive(Clone)]
pub struct Resources {
    pub workers: usize,
    /// For decoded parts of the index.
    pub cache_bytes: u64,
    /// By default this grows with the repository, from 32 to 128.
    pub files_per_shard: Option<usize>,
    pub disk: Arc<dyn Disk>,
    /// With this, `workers` must be the cluster's.
    pub cluster: Option<Arc<Cluster>>,
    pub tables: Arc<Tables>,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            workers: crate::runtime::cores(),
            cache_bytes: store::DEFAULT_CACHE_BYTES,
            files_per_shard: None,
            disk: Arc::new(LocalDisk),
            cluster: None,
            tables: Arc::default(),
        }
    }
}
