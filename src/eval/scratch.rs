//! A temporary index without models, for experiments and commands that need one of their own.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tempfile::TempDir;

use crate::error::{Error, IoContext, Result};
use crate::index::{Indexer, Request, Resources};
use crate::pipeline::Pipeline;
use crate::progress::Silent;
use crate::query::Snapshot;
use crate::store::{Head, StoredPath};

pub struct ScratchIndex {
    dir: TempDir,
    request: Request,
}

impl ScratchIndex {
    pub fn new(source: PathBuf, pipeline: &Pipeline) -> Result<Self> {
        let dir = tempfile::tempdir().doing("write in", &std::env::temp_dir())?;
        let file = dir.path().join("pipeline.toml");
        let Pipeline { files, limits, resolution, .. } = pipeline.clone();
        let (embeddings, networks) = Default::default();
        let bare = Pipeline { files, limits, resolution, embeddings, networks, ..Pipeline::default() };
        std::fs::write(&file, toml::to_string(&bare).map_err(Error::new)?).doing("write", &file)?;
        Ok(Self { request: Request { sources: vec![source], pipeline: Some(file), ..Request::default() }, dir })
    }

    /// With the same files and libraries as a snapshot.
    pub fn like(snapshot: &Snapshot, source: PathBuf) -> Result<Self> {
        let mut scratch = Self::new(source, &snapshot.pipeline()?)?;
        let settings = &snapshot.manifest.settings;
        scratch.request.classpath =
            settings.classpath.as_ref().map(|entries| entries.iter().map(StoredPath::to_path).collect());
        scratch.request.jdk = settings.jdk.as_ref().map(StoredPath::to_path);
        Ok(scratch)
    }

    /// Earlier snapshots stay readable.
    pub fn at(&mut self, rev: Option<&str>) -> Result<Arc<Snapshot>> {
        self.open_at(rev).map(Arc::new)
    }

    pub fn open_at(&mut self, rev: Option<&str>) -> Result<Snapshot> {
        let index = self.dir.path().join("index");
        let head = Head::default();
        self.request.rev = rev.map(String::from);
        let mut indexer = Indexer::open(&index, &self.request, Resources::default())?;
        indexer.fetch(&Silent, &AtomicBool::new(false));
        indexer.update(&head, &Silent)?;
        Snapshot::open(&index, &head)
    }
}
