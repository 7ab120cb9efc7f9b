//! Which tags a snapshot has: those whose files hold a fit for its models.

use super::snapshot::Context;
use crate::error::Result;
use crate::query::{Absentees, Snapshot};
use crate::store::{DEFAULT_CACHE_BYTES, Manifest, Store};

impl Context<'_> {
    pub(super) fn read_tags(&self, base: &Manifest, next: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        if self.job.once.keep_tags {
            return Ok(());
        }
        let Some(folder) = self.writer.tag_folder(&self.job.settings, &self.job.pipeline) else {
            next.tags.retain(|_, fit| next.models.suit(fit));
            return Ok(());
        };
        let files = folder.read_all()?;
        for name in base.tags.keys().filter(|name| !files.contains_key(*name)) {
            notes.push(format!("the tag {name} is no longer in {}, and its rows are gone", folder.0.display()));
        }
        next.tags.clear();
        for (name, tag) in files {
            if let Some(fit) = tag.fits().find(|fit| next.models.suit(fit)) {
                next.tags.insert(name, fit.clone());
            } else if !self.refits(base, next, &name) {
                notes.push(format!(
                    "the tag {name} has no rows, since it has no fit for these models: take the models that it was \
                     fitted to with --models, or run `dendra tag {name} --refit`"
                ));
            }
        }
        Ok(())
    }

    /// Whether this run fits a tag that has no fit for its models. Replacing the models must not cost a tag its rows.
    fn refits(&self, base: &Manifest, next: &Manifest, tag: &str) -> bool {
        let once = &self.job.once;
        !next.models.networks.is_empty() && (once.retrain || once.models.is_some() && base.tags.contains_key(tag))
    }

    /// `next` must have the activations of the new models.
    pub(super) fn refit_tags(&self, base: &Manifest, next: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        let Some(folder) = self.writer.tag_folder(&self.job.settings, &self.job.pipeline) else { return Ok(()) };
        let store = Store::new(self.writer.location(), DEFAULT_CACHE_BYTES).into();
        let snapshot = Snapshot { store, head: self.head.clone(), manifest: next.clone() };
        let mut refitted = Vec::new();
        for (name, tag) in folder.read_all()? {
            if next.tags.contains_key(&name) || !self.refits(base, next, &name) {
                continue;
            }
            let mut absentees = Absentees::Skip(Vec::new());
            let refit = || snapshot.refit_tag(&tag, None, &mut absentees);
            match crate::runtime::with_pool(self.resources.workers, refit) {
                Ok(tag) => {
                    notes.extend(absentees.note(&name));
                    refitted.push((name, tag));
                }
                Err(error) if base.tags.contains_key(&name) => {
                    let hint = format!("define it again with `dendra tag {name} ...`, or remove it with --remove");
                    return Err(error
                        .about(format!("the models stay, since the tag {name} cannot be refitted"))
                        .hint(hint));
                }
                Err(error) => notes.push(format!("the tag {name} has no rows, since it cannot be refitted: {error}")),
            }
        }
        for (name, tag) in refitted {
            notes.push(format!("the tag {name} was refitted, in {}", folder.write(&name, &tag)?.display()));
            next.tags.extend(tag.fit.map(|fit| (name, fit)));
        }
        Ok(())
    }
}
