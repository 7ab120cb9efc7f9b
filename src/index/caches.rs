//! What is worth keeping between updates. A watcher is faster than a fresh process only through these, and the store's
//! cache.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::Result;
use crate::facts::Text;
use crate::git::StatCache;
use crate::project::{Libraries, Project};
use crate::store::{Loaded, Manifest, Models, Object, Store};

#[derive(Default)]
pub struct Caches {
    models: Option<(Models, Arc<Loaded>)>,
    pub project: Option<(Object, Arc<Project>)>,
    pub libraries: Arc<Libraries>,
    /// By source.
    pub stats: BTreeMap<Text, StatCache>,
}

impl Caches {
    pub fn models(&mut self, store: &Store, stored: &Models) -> Result<Arc<Loaded>> {
        if let Some((cached, loaded)) = &self.models
            && cached == stored
        {
            return Ok(loaded.clone());
        }
        let loaded = Arc::new(store.load_models(stored)?);
        self.models = Some((stored.clone(), loaded.clone()));
        Ok(loaded)
    }

    pub fn project(&mut self, store: &Store, manifest: &Manifest) -> Result<Arc<Project>> {
        let Some(object) = &manifest.project else { return Ok(Arc::default()) };
        if let Some((cached, project)) = &self.project
            && cached == object
        {
            return Ok(project.clone());
        }
        let project = Arc::new(store.project(manifest)?);
        self.project = Some((object.clone(), project.clone()));
        Ok(project)
    }
}
