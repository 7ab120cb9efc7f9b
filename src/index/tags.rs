//! Which tags a snapshot has: those whose files hold a fit for its models.

use super::snapshot::Context;
use crate::error::Result;
use crate::neurons::tags::Tag;
use crate::query::Snapshot;
use crate::store::{DEFAULT_CACHE_BYTES, Manifest, Store};

impl Context<'_> {
    pub(super) fn read_tags(&self, next: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        if self.job.once.keep_tags {
            return Ok(());
        }
        let Some(folder) = self.writer.tag_folder(&self.job.settings, &self.job.pipeline) else {
            next.tags.retain(|_, fit| next.models.suit(fit));
            return Ok(());
        };
        let (files, old) = (folder.read_all()?, std::mem::take(&mut next.tags));
        let gone = old.keys().filter(|name| !files.contains_key(*name));
        notes.extend(
            gone.map(|name| format!("the tag {name} is no longer in {}, and its rows are gone", folder.0.display())),
        );
        for (name, Tag { fit, .. }) in files {
            match fit.filter(|fit| next.models.suit(fit)) {
                Some(fit) => _ = next.tags.insert(name, fit),
                None if self.job.once.retrain => {}
                None => notes.push(format!(
                    "the tag {name} has no rows, since it has no fit for these models: take the models that it was \
                     fitted to with --models, or run `dendra tag {name} --refit`"
                )),
            }
        }
        Ok(())
    }

    /// Fits each tag that new models have left without a fit. `next` must have their activations.
    pub(super) fn refit_tags(&self, next: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        let Some(folder) = self.writer.tag_folder(&self.job.settings, &self.job.pipeline) else { return Ok(()) };
        let snapshot = Snapshot {
            store: Store::new(self.writer.location(), DEFAULT_CACHE_BYTES).into(),
            head: Default::default(),
            manifest: next.clone(),
        };
        for (name, tag) in folder.read_all()?.into_iter().filter(|(name, _)| !snapshot.manifest.tags.contains_key(name))
        {
            let refit = || snapshot.fit_tag(tag.definition.clone(), tag.balanced, snapshot.network_of(&tag));
            match crate::runtime::with_pool(self.resources.workers, refit) {
                Ok(tag) => {
                    notes.push(format!("the tag {name} was refitted, in {}", folder.write(&name, &tag)?.display()));
                    next.tags.extend(tag.fit.map(|fit| (name, fit)));
                }
                Err(error) => notes.push(format!("the tag {name} has no rows, since it cannot be refitted: {error}")),
            }
        }
        Ok(())
    }
}
