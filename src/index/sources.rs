//! Finds out how each source differs from the last snapshot.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use super::request::remote;
use super::snapshot::Context;
use crate::error::{Error, Result};
use crate::facts::{Text, fingerprint};
use crate::git::{Changes, Listing, Reader, Source, SourceKind, StatCache, Unreadable, is_java};
use crate::store::tables::FileRow;
use crate::store::{Manifest, SourceState, Store, StoredPath, Version};

pub struct SourceUpdate {
    /// As it will be in the next snapshot, but still with the old shards.
    pub state: SourceState,
    /// An error if the source cannot be read now.
    pub source: Result<Source>,
    /// Of Java files only.
    pub changes: Changes,
    /// Among the pipeline's sources. `None` if it is no longer wanted, and `changes` deletes all its files.
    pub position: Option<usize>,
}

impl SourceUpdate {
    pub fn dropped(state: SourceState, changes: Changes) -> Self {
        Self { state, source: Err(Error::new("the source was dropped")), changes, position: None }
    }

    pub fn is_dropped(&self) -> bool {
        self.position.is_none()
    }

    pub fn reader(&self) -> Result<Reader> {
        self.source.as_ref().map_err(Error::clone)?.reader()
    }

    /// Every Java file that the next snapshot will have, without trusting the index.
    pub fn listing(&self) -> Result<Listing> {
        if self.is_dropped() || self.state.version == Version::default() && self.source.is_err() {
            return Ok(Listing::new());
        }
        let (reader, version) = (self.reader()?, &self.state.version);
        let mut listing = match version.on_disk {
            Some(_) => reader.list_disk(&mut StatCache::default())?,
            None => reader.list_commit(version.commit.as_deref())?.0,
        };
        if version.on_disk.is_some_and(|expected| expected != fingerprint(&listing)) {
            return Err(Error::new(format!("the files of {} changed while they were being read", self.state.name))
                .hint("run again"));
        }
        listing.retain(|path, _| is_java(path));
        Ok(listing)
    }
}

impl Context<'_> {
    /// In order of name. For a rebuild the index's own files are not read, so `changes` is incomplete.
    pub(super) fn survey(&self, base: &Manifest, stats: &mut BTreeMap<Text, StatCache>) -> Result<Vec<SourceUpdate>> {
        let mut updates = BTreeMap::new();
        for position in 0..self.job.pipeline.sources.len() {
            let update = self.survey_one(position, base, stats)?;
            if let Some(clash) = updates.insert(update.state.name.clone(), update) {
                let cause = format!("two sources are named `{}`", clash.state.name);
                return Err(Error::usage(cause)
                    .hint("in a pipeline file, name each under [[sources]], or pick folders with `include`"));
            }
        }
        let dropped: Vec<_> = base.sources.iter().filter(|old| !updates.contains_key(&old.name)).collect();
        for old in dropped {
            let changes =
                self.against_stored(old, Listing::new())?.into_iter().filter(|(path, _)| is_java(path)).collect();
            updates.insert(old.name.clone(), SourceUpdate::dropped(old.clone(), changes));
        }
        Ok(updates.into_values().collect())
    }

    fn survey_one(
        &self,
        position: usize,
        base: &Manifest,
        stats: &mut BTreeMap<Text, StatCache>,
    ) -> Result<SourceUpdate> {
        let settings = &self.job.pipeline.sources[position];
        let remote = remote(settings, self.writer);
        let location = remote
            .as_ref()
            .map_or_else(|| settings.location.clone().into(), |remote| StoredPath::Text(remote.url.clone()));
        let source =
            Source::locate(remote.as_ref().map_or(&settings.location, |remote| &remote.mirror), settings.worktree);
        let name = match (&settings.name, &remote, &source) {
            (Some(name), ..) => name.into(),
            (_, Some(remote), _) => remote.default_name().into(),
            // A work tree that holds the index keeps its name, and so its ids, when its folder is renamed.
            (.., Ok(source)) => (base
                .sources
                .iter()
                .find(|old| old.location == location && self.writer.dir().starts_with(&source.root)))
            .map_or_else(|| source.default_name().into(), |old| old.name.clone()),
            (.., Err(error)) => {
                base.sources.iter().find(|old| old.location == location).ok_or_else(|| error.clone())?.name.clone()
            }
        };
        let old = base.source(&name).cloned().unwrap_or_else(|| SourceState::new(name, location.clone()));
        let is_same_request = base.source(&old.name).is_some()
            && old.location == location
            && old.rev.as_deref() == settings.rev.as_deref();

        let fetch_failure = remote.as_ref().and_then(|remote| self.fetches.failure(remote));
        let may_start_empty = fetch_failure.is_some() && old.shards.is_empty() && self.job.pipeline.sources.len() > 1;
        let mut state =
            SourceState { location, rev: settings.rev.as_deref().map(Text::new), failure: None, ..old.clone() };
        let changes = fetch_failure.map_or(source.clone(), Err).and_then(|source| {
            self.compare(&source, &old, &mut state, is_same_request, stats.entry(old.name.clone()).or_default())
        });
        match changes {
            Ok(changes) => Ok(SourceUpdate { state, source, changes, position: Some(position) }),
            // What worked before may work again, and until then its rows stay. What never worked is a mistake.
            Err(error) if error.kind != crate::error::ErrorKind::Damaged && (is_same_request || may_start_empty) => {
                let state =
                    SourceState { location: state.location, rev: state.rev, failure: Some(error.to_string()), ..old };
                Ok(SourceUpdate { state, source, changes: Changes::new(), position: Some(position) })
            }
            Err(error) => Err(error),
        }
    }

    /// Brings `state` up to date, and returns the Java files that changed.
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

        let (from, to) = (&old.version, &state.version);
        let is_comparable =
            from.subfolder == to.subfolder && old.submodules.iter().all(|it| reader.is_present(it) == it.present);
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
                let listing;
                (listing, state.submodules) = on_disk
                    .map_or_else(|| reader.list_commit(to.commit.as_deref()), |listing| Ok((listing, Vec::new())))?;
                self.against_stored(old, listing)?
            }
        };
        for (path, blob) in &old.missing {
            if !changes.contains_key(path) && !matches!(reader.read(path, blob, 0), Err(Unreadable::Missing)) {
                changes.insert(path.clone(), Some(blob.clone()));
            }
        }
        state.missing.retain(|path, _| !changes.contains_key(path));
        for (path, blob) in changes.extract_if(.., |path, _| !is_java(path)) {
            match blob {
                Some(blob) => state.build_files.insert(path, blob),
                None => state.build_files.remove(&path),
            };
        }
        Ok(changes)
    }

    /// For when git cannot say what changed, as after a force-push.
    fn against_stored(&self, old: &SourceState, listing: Listing) -> Result<Changes> {
        let mut stored = old.build_files.clone();
        if !self.job.once.rebuild {
            stored.extend(stored_files(self.writer, old)?);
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
    let rows =
        source.shards.iter().map(|shard| store.read_columns::<FileRow>(shard.table::<FileRow>(), &["path", "blob"]));
    rows.flatten_ok().map_ok(|row| (row.path, row.blob)).collect()
}
