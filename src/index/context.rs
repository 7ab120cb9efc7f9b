//! What every step of one update can use.

use std::sync::Arc;

use super::job::Job;
use super::request::Resources;
use super::sources::Fetches;
use crate::dataflow::Journal;
use crate::models::{KeptModels, Trainer};
use crate::progress::Progress;
use crate::store::{Head, Writer};

pub struct Context<'c> {
    pub writer: &'c Arc<Writer>,
    pub resources: &'c Resources,
    pub head: &'c Head,
    pub job: &'c Job,
    pub fetches: &'c Fetches,
    pub journal: &'c Arc<Journal>,
    pub progress: &'c dyn Progress,
}

impl Context<'_> {
    pub fn kept_models(&self) -> Option<KeptModels<'_>> {
        self.job.keep_models.as_deref().map(|dir| KeptModels { dir, head: self.head })
    }

    pub fn trainer(&self) -> Trainer<'_> {
        Trainer { writer: self.writer, pipeline: &self.job.pipeline, journal: self.journal, progress: self.progress }
    }
}
