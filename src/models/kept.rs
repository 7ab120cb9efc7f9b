//! `--keep-models`: a pack that holds a copy of an index's models, and supplies those that the index lacks.
//!
//! Neither side replaces the other's models unasked. A head whose models differ from the pack's gets a pack of its own
//! inside it, under `heads`.

use std::path::{Path, PathBuf};

use super::pack::Card;
use crate::error::Result;
use crate::store::{Head, Manifest, Writer};

pub struct KeptModels<'k> {
    pub dir: &'k Path,
    pub head: &'k Head,
}

impl KeptModels<'_> {
    /// `None` unless the head has one.
    pub fn own_pack(&self) -> Option<PathBuf> {
        Some(self.own_folder()).filter(|folder| !matches!(Card::read(folder), Ok(None)))
    }

    /// The one that this head's models come from, and go to.
    pub fn pack(&self) -> PathBuf {
        self.own_pack().unwrap_or_else(|| self.dir.into())
    }

    fn own_folder(&self) -> PathBuf {
        self.dir.join("heads").join(self.head.name().unwrap_or("default"))
    }

    /// Returns a note if the models could not be kept.
    pub fn save(&self, writer: &Writer, manifest: &Manifest, was_retrained: bool) -> Result<Option<String>> {
        let ours = &manifest.models;
        if ours.is_empty() {
            return Ok(None);
        }
        let pack = self.pack();
        let Some(mut card) = Card::read(&pack)? else {
            return Card::of_index(manifest).save(writer, &pack).map(|()| None);
        };
        let is_own = pack != self.dir;
        // A pack with a seed was made by `train`, and is more than a copy.
        let is_copy_of_head = is_own || self.head.name().is_none() && card.seed.is_none();
        if !card.models.conflicts_with(ours) {
            if !ours.clone().without(&card.models).is_empty() {
                card.models = card.models.or(ours);
                card.save(writer, &pack)?;
            }
        } else if was_retrained && is_copy_of_head {
            let mut replacement = Card::of_index(manifest);
            replacement.models = ours.or(&card.models);
            replacement.save(writer, &pack)?;
        } else if !is_own {
            Card::of_index(manifest).save(writer, &self.own_folder())?;
        } else {
            let pack = pack.display();
            return Ok(Some(format!(
                "the index and {pack} have different models, and each keeps its own: take the pack's with --models, or \
                 delete that folder to have the index's saved"
            )));
        }
        Ok(None)
    }
}
