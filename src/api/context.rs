//! What a question is answered from, and what its asker may ask for.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::parameters::MAX_LIMIT;
use crate::complete::model::RankerModel;
use crate::derived::text::TextIndex;
use crate::error::{Error, Result};
use crate::progress::{Progress, Silent};
use crate::query::{Method, Service, Snapshot, Symbol, Window};
use crate::search::MAX_QUERY_BYTES;
use crate::tables::read::symbols;

const MAX_REVISION_BYTES: usize = 250;

pub enum Context<'c> {
    /// A server keeps its indexes ready. Many share it, so each request has limits.
    Server { service: &'c Service, deadline: Instant },
    /// A command opens only what its question needs, and has no limits.
    Command { snapshot: Arc<Snapshot>, service: Box<OnceLock<Service>>, progress: &'c dyn Progress },
}

impl<'c> Context<'c> {
    pub fn for_command(mut snapshot: Snapshot, progress: &'c dyn Progress) -> Self {
        snapshot.is_short_lived = true;
        Self::Command { snapshot: snapshot.into(), service: Box::default(), progress }
    }

    pub fn is_server(&self) -> bool {
        matches!(self, Self::Server { .. })
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Server { deadline, .. } => Some(*deadline),
            Self::Command { .. } => None,
        }
    }

    pub fn progress(&self) -> &dyn Progress {
        match self {
            Self::Server { .. } => &Silent,
            Self::Command { progress, .. } => *progress,
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        match self {
            Self::Server { service, .. } => service.snapshot(),
            Self::Command { snapshot, .. } => snapshot,
        }
    }

    pub fn service(&self) -> Result<&Service> {
        match self {
            Self::Server { service, .. } => Ok(service),
            Self::Command { snapshot, service, progress } => {
                if let Some(service) = service.get() {
                    return Ok(service);
                }
                let made = Service::new(snapshot.clone(), None, RankerModel::built_in(), *progress)?;
                Ok(service.get_or_init(|| made))
            }
        }
    }

    pub fn text_index(&self) -> Result<Arc<TextIndex>> {
        match self {
            Self::Server { service, .. } => service.text_index(),
            Self::Command { snapshot, progress, .. } => Ok(TextIndex::new(snapshot, None, *progress)?.into()),
        }
    }

    pub fn method(&self, name: &str) -> Result<Method> {
        self.limited("the length of method", name.len(), MAX_QUERY_BYTES)?;
        match self {
            Self::Server { service, .. } => service.searcher.method(name),
            Self::Command { snapshot, .. } => snapshot.method(name),
        }
    }

    /// One symbol, or with `takes_all` every one that the name fits.
    pub fn symbols(&self, name: &str, takes_all: bool) -> Result<Vec<Symbol>> {
        self.limited("the length of symbol", name.len(), MAX_QUERY_BYTES)?;
        if !takes_all {
            return Ok(vec![symbols::find_one(self.snapshot(), name)?]);
        }
        let all = symbols::find_all(self.snapshot(), name)?;
        self.limited("the number of symbols of that name", all.len(), MAX_LIMIT)?;
        Ok(all)
    }

    /// Where a command would ask which network is meant, a server takes the first.
    pub fn network<'n>(&'n self, name: Option<&'n str>) -> Option<&'n str> {
        if self.is_server() { name.or(self.snapshot().main_network()) } else { name }
    }

    /// On a server, the value must be from 1 to `most`.
    pub fn limited(&self, name: &str, value: usize, most: usize) -> Result<usize> {
        if self.is_server() && !(1..=most).contains(&value) {
            return Err(Error::usage(format!("`{name}` is {value}, and must be from 1 to {most}")));
        }
        Ok(value)
    }

    pub fn window(&self, offset: usize, limit: usize) -> Result<Window> {
        let window = Window { offset, limit: self.limited("limit", limit, MAX_LIMIT)? };
        if self.is_server() {
            window.check()?;
        }
        Ok(window)
    }

    /// git would take `:/PATTERN` as a search of every commit message.
    pub fn check_revisions(&self, revisions: [Option<&str>; 2]) -> Result<()> {
        for revision in revisions.into_iter().flatten() {
            if self.is_server() && (revision.len() > MAX_REVISION_BYTES || revision.contains([':', '{', '\0'])) {
                let cause = format!("`{revision:.40}` is not a plain revision");
                return Err(Error::usage(cause).hint("give a commit, a branch or a tag"));
            }
        }
        Ok(())
    }
}
