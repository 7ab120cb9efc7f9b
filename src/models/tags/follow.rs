//! Which tags a snapshot has: those whose files hold a fit for its models.

use super::fit;
use super::folder::TagFolder;
use crate::error::Result;
use crate::models::labels::Absentees;
use crate::store::{DEFAULT_CACHE_BYTES, Head, Manifest, Store};
use crate::tables::read::Snapshot;

/// What this run does to the models.
#[derive(Clone, Copy, PartialEq)]
pub enum Replacement {
    None,
    Adopted,
    Retrained,
}

pub struct TagFollower<'f> {
    pub store: &'f Store,
    pub head: &'f Head,
    pub folder: Option<TagFolder>,
    /// The last snapshot.
    pub base: &'f Manifest,
    pub replacement: Replacement,
}

impl TagFollower<'_> {
    /// Gives `next` the fits that the files hold for its models.
    pub fn read(&self, next: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        let Some(folder) = &self.folder else {
            next.tags.retain(|_, fit| next.models.suit(fit));
            return Ok(());
        };
        let files = folder.read_all()?;
        for name in self.base.tags.keys().filter(|name| !files.contains_key(*name)) {
            notes.push(format!("the tag {name} is no longer in {}, and its rows are gone", folder.0.display()));
        }
        next.tags.clear();
        for (name, tag) in files {
            if let Some(fit) = tag.fit_for_index(|fit| next.models.suit(fit)) {
                next.tags.insert(name, fit);
            } else if !self.refits(next, &name) {
                notes.push(format!(
                    "the tag {name} has no rows, since it has no fit for these models: take the models that it was \
                     fitted to with --models, or run `dendra tag {name} --refit`"
                ));
            }
        }
        Ok(())
    }

    /// Whether this run fits a tag that has no fit for its models. Replacing the models must not cost a tag its rows.
    fn refits(&self, next: &Manifest, tag: &str) -> bool {
        let is_due = match self.replacement {
            Replacement::None => false,
            Replacement::Adopted => self.base.tags.contains_key(tag),
            Replacement::Retrained => true,
        };
        is_due && !next.models.networks.is_empty()
    }

    /// `next` must have the activations of the new models. Returns whether it got any tag.
    pub fn refit(&self, next: &mut Manifest, notes: &mut Vec<String>) -> Result<bool> {
        let Some(folder) = &self.folder else { return Ok(false) };
        let store = Store::new(self.store.location(), DEFAULT_CACHE_BYTES);
        let snapshot = Snapshot::new(store.into(), self.head.clone(), next.clone());
        let mut refitted = Vec::new();
        for (name, tag) in folder.read_all()? {
            if next.tags.contains_key(&name) || !self.refits(next, &name) {
                continue;
            }
            let mut absentees = Absentees::Skip(Vec::new());
            match fit::refit_tag(&snapshot, &tag, None, &mut absentees) {
                Ok(tag) => {
                    notes.extend(absentees.note(&name));
                    refitted.push((name, tag));
                }
                Err(error) if self.base.tags.contains_key(&name) => {
                    let subject = format!("the models stay, since the tag {name} cannot be refitted");
                    let hint = format!("define it again with `dendra tag {name} ...`, or remove it with --remove");
                    return Err(error.about(subject).hint(hint));
                }
                Err(error) => notes.push(format!("the tag {name} has no rows, since it cannot be refitted: {error}")),
            }
        }
        let has_any = !refitted.is_empty();
        for (name, tag) in refitted {
            notes.push(format!("the tag {name} was refitted, in {}", folder.write(&name, &tag)?.display()));
            next.tags.extend(tag.fit_for_index(|_| true).map(|fit| (name, fit)));
        }
        Ok(has_any)
    }
}
