//! How one source differs from the last snapshot.

use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::git::{Changes, Listing, Reader, Source, StatCache, is_java, is_source};
use crate::models::TrainingSource;
use crate::project::Project;
use crate::store::{SourceState, Version};

pub struct SourceUpdate {
    /// As it will be in the next snapshot, but still with the old shards.
    pub state: SourceState,
    /// An error if the source cannot be read now.
    pub source: Result<Source>,
    /// Of source files only.
    pub changes: Changes,
    /// Among the pipeline's sources. `None` if it is no longer wanted, and `changes` deletes all its files.
    pub position: Option<usize>,
}

impl SourceUpdate {
    pub fn dropped(state: SourceState, changes: Changes) -> Self {
        Self { state, source: Err(Error::new("the source was dropped")), changes, position: None }
    }

    /// Leaves only the name and the location behind.
    pub fn take_state(&mut self) -> SourceState {
        let blank = SourceState::new(self.state.name.clone(), self.state.location.clone());
        std::mem::replace(&mut self.state, blank)
    }

    pub fn is_dropped(&self) -> bool {
        self.position.is_none()
    }

    pub fn reader(&self) -> Result<Reader> {
        self.source.as_ref().map_err(Error::clone)?.reader()
    }

    /// Every source file that the next snapshot will have, without trusting the index.
    pub fn listing(&self) -> Result<Listing> {
        if self.is_dropped() || self.state.version == Version::default() && self.source.is_err() {
            return Ok(Listing::new());
        }
        let reader = self.reader()?;
        let version = &self.state.version;
        let mut listing = match version.on_disk {
            Some(_) => reader.list_disk(&mut StatCache::default())?,
            None => reader.list_commit(version.commit.as_deref())?.0,
        };
        if version.on_disk.is_some_and(|expected| expected != fingerprint(&listing)) {
            return Err(Error::new(format!("the files of {} changed while they were being read", self.state.name))
                .hint("run again"));
        }
        listing.retain(|path, _| is_source(path));
        Ok(listing)
    }

    pub fn for_training(&self, project: &Project) -> Result<TrainingSource> {
        let mut files = self.listing()?;
        files.retain(|path, _| is_java(path));
        Ok(TrainingSource {
            name: self.state.name.clone(),
            source: self.source.clone(),
            files,
            dialects: project.dialects.clone(),
        })
    }
}
