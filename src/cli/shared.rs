//! What every command has.

use std::path::Path;

use crate::error::Result;
use crate::index::Resources;
use crate::query::Snapshot;
use crate::store::{Head, Store, Writer};

/// The flags that every command takes.
pub struct Shared<'a> {
    pub dir: &'a Path,
    pub head: Option<Head>,
    pub json: bool,
}

impl Shared<'_> {
    pub fn head(&self) -> Head {
        self.head.clone().unwrap_or_default()
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::open(self.dir, &self.head())
    }

    /// Locks an index that already exists.
    pub fn writer(&self) -> Result<Writer> {
        let store = Store::new(self.dir, 0);
        store.existing_manifest(&store.heads()?.into_iter().next().unwrap_or_default())?;
        let resources = Resources::default();
        Writer::open(self.dir, resources.cache_bytes, resources.disk)
    }
}

pub fn resources(workers: Option<u16>) -> Resources {
    let defaults = Resources::default();
    Resources { workers: workers.map_or(defaults.workers, usize::from), ..defaults }
}
