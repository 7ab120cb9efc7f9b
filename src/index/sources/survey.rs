//! Finds out how each source differs from the last snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::fetch::Fetches;
use super::update::SourceUpdate;
use crate::error::{Error, Result};
use crate::facts::{Text, fingerprint};
use crate::git::remote::Remote;
use crate::git::{Changes, Listing, Source, SourceKind, StatCache, Unreadable, is_source};
use crate::index::job::{Job, remote};
use crate::pipeline::SourceSettings;
use crate::store::{Manifest, SourceState, Store, StoredPath, Version};
use crate::tables::listed_files;

pub struct Survey<'s> {
    pub store: &'s Store,
    pub job: &'s Job,
    pub fetches: &'s Fetches,
    pub base: &'s Manifest,
}

impl Survey<'_> {
    /// In order of name. For a rebuild the index's own files are not read, so `changes` is incomplete.
    pub fn run(&self, stats: &mut BTreeMap<Text, StatCache>) -> Result<Vec<SourceUpdate>> {
        let mut updates = BTreeMap::new();
        for position in 0..self.job.pipeline.sources.len() {
            let update = self.survey_one(position, stats)?;
            if let Some(clash) = updates.insert(update.state.name.clone(), update) {
                let cause = format!("two sources are named `{}`", clash.state.name);
                return Err(Error::usage(cause)
                    .hint("in a pipeline file, name each under [[sources]], or pick folders with `include`"));
            }
        }
        let dropped: Vec<_> = self.base.sources.iter().filter(|old| !updates.contains_key(&old.name)).collect();
        for old in dropped {
            let changes =
                self.against_stored(old, Listing::new())?.into_iter().filter(|(path, _)| is_source(path)).collect();
            updates.insert(old.name.clone(), SourceUpdate::dropped(old.clone(), changes));
        }
        Ok(updates.into_values().collect())
    }

    fn survey_one(&self, position: usize, stats: &mut BTreeMap<Text, StatCache>) -> Result<SourceUpdate> {
        let settings = &self.job.pipeline.sources[position];
        let remote = remote(settings, self.store);
        let (location, folder) = match &remote {
            Some(remote) => (StoredPath::Text(remote.url.clone()), &remote.mirror),
            None => (settings.location.clone().into(), &settings.location),
        };
        let source = Source::locate(folder, settings.worktree);
        let name = self.name(settings, remote.as_ref(), &location, &source)?;

        let new = SourceState::new(name, location.clone());
        let known = self.base.source(&new.name);
        let old = known.unwrap_or(&new);
        let rev = settings.rev.as_deref().map(Text::new);
        let is_same_request = known.is_some() && old.location == location && old.rev == rev;
        let starting_state =
            || SourceState { location: location.clone(), rev: rev.clone(), failure: None, ..old.clone() };

        let fetch_failure = remote.as_ref().and_then(|remote| self.fetches.failure(remote));
        let may_start_empty = fetch_failure.is_some() && old.shards.is_empty() && self.job.pipeline.sources.len() > 1;
        let mut state = starting_state();
        let stats = stats.entry(old.name.clone()).or_default();
        let changes = match (fetch_failure, &source) {
            (Some(error), _) => Err(error),
            (None, Err(error)) => Err(error.clone()),
            (None, Ok(source)) => self.compare(source, old, &mut state, is_same_request, stats),
        };
        match changes {
            Ok(changes) => Ok(SourceUpdate { state, source, changes, position: Some(position) }),
            // What worked before may work again, and until then its rows stay. What never worked is a mistake.
            Err(error) if !error.is_damage() && (is_same_request || may_start_empty) => {
                let state = SourceState { failure: Some(error.to_string()), ..starting_state() };
                Ok(SourceUpdate { state, source, changes: Changes::new(), position: Some(position) })
            }
            Err(error) => Err(error),
        }
    }

    fn name(
        &self,
        settings: &SourceSettings,
        remote: Option<&Remote>,
        location: &StoredPath,
        source: &Result<Source>,
    ) -> Result<Text> {
        if let Some(name) = &settings.name {
            return Ok(name.into());
        }
        if let Some(remote) = remote {
            return Ok(remote.default_name().into());
        }
        let earlier = self.base.sources.iter().find(|old| old.location == *location);
        match (source, earlier) {
            // A work tree that holds the index keeps its name, and so its ids, when its folder is renamed.
            (Ok(source), Some(earlier)) if self.store.dir().starts_with(&source.root) => Ok(earlier.name.clone()),
            (Ok(source), _) => Ok(source.default_name().into()),
            (Err(_), Some(earlier)) => Ok(earlier.name.clone()),
            (Err(error), None) => Err(error.clone()),
        }
    }

    /// Brings `state` up to date, and returns the source files that changed.
    fn compare(
        &self,
        source: &Source,
        old: &SourceState,
        state: &mut SourceState,
        is_same_request: bool,
        stats: &mut StatCache,
    ) -> Result<Changes> {
        let mut reader = source.reader()?;
        let commit = reader.commit(state.rev.as_deref())?;
        if commit.is_none() && old.version.commit.is_some() && is_same_request {
            return Err(Error::new(format!("{} no longer has a commit at HEAD", state.name))
                .hint("commit, or check out a branch"));
        }
        let on_disk = (source.kind != SourceKind::Commits).then(|| reader.list_disk(stats)).transpose()?;
        state.version =
            Version { commit, subfolder: source.subfolder().into(), on_disk: on_disk.as_ref().map(fingerprint) };

        let from = &old.version;
        let to = &state.version;
        // Another release may have counted other files as build files.
        let is_comparable = self.base.recipe == self.job.recipe()
            && from.subfolder == to.subfolder
            && old.submodules.iter().all(|it| reader.is_present(it) == it.present);
        let known = match (&from.commit, &to.commit, from.on_disk.or(to.on_disk)) {
            _ if is_comparable && (from == to || to.on_disk.is_some() && from.on_disk == to.on_disk) => {
                Some(Changes::new())
            }
            (Some(from), Some(to), None) if is_comparable => reader.changes(from, to),
            _ => None,
        };
        let mut changes = match known {
            Some(changes) => changes,
            None => {
                let (listing, submodules) = match on_disk {
                    Some(listing) => (listing, Vec::new()),
                    None => reader.list_commit(to.commit.as_deref())?,
                };
                state.submodules = submodules;
                self.against_stored(old, listing)?
            }
        };
        for (path, blob) in &old.missing {
            if !changes.contains_key(path) && !matches!(reader.read(path, blob, 0), Err(Unreadable::Missing)) {
                changes.insert(path.clone(), Some(blob.clone()));
            }
        }
        state.missing.retain(|path, _| !changes.contains_key(path));
        for (path, blob) in changes.extract_if(.., |path, _| !is_source(path)) {
            let build_files = Arc::make_mut(&mut state.build_files);
            match blob {
                Some(blob) => build_files.insert(path, blob),
                None => build_files.remove(&path),
            };
        }
        Ok(changes)
    }

    /// For when git cannot say what changed, as after a force-push.
    fn against_stored(&self, old: &SourceState, listing: Listing) -> Result<Changes> {
        let mut stored = Listing::clone(&old.build_files);
        if !self.job.once.rebuild {
            stored.extend(stored_files(self.store, old)?);
        }
        let changes =
            stored.into_iter().merge_join_by(listing, |old, new| old.0.cmp(&new.0)).filter_map(|pair| match pair {
                EitherOrBoth::Both(old, new) if old == new => None,
                EitherOrBoth::Both(_, (path, blob)) | EitherOrBoth::Right((path, blob)) => Some((path, Some(blob))),
                EitherOrBoth::Left((path, _)) => Some((path, None)),
            });
        Ok(changes.collect())
    }
}

fn stored_files(store: &Store, source: &SourceState) -> Result<Listing> {
    source.shards.iter().map(|shard| listed_files(store, shard)).flatten_ok().collect()
}
