//! A model pack: a folder with a card and the safetensors files that it names. It outlives any index.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{FORMAT, Manifest, Models, POOL, Store, Writer};
use crate::error::{Error, IoContext, Result};
use crate::facts::Text;

const CARD: &str = "card.json";

#[derive(Serialize, Deserialize)]
struct Card {
    format: u32,
    /// What the index held when the pack was saved: each source's commit.
    sources: BTreeMap<Text, Option<Text>>,
    #[serde(flatten)]
    models: Models,
}

impl Store {
    /// The models in this folder, whether it is a pack or an index. `None` if it is neither.
    pub fn models(&self) -> Result<Option<Models>> {
        let path = self.dir.join(CARD);
        if !path.exists() {
            // Damage in another index is not for this one to repair.
            let manifest = self.heads().first().map(|head| self.existing_manifest(head)).transpose();
            return Ok(manifest.map_err(|error| Error::new(error.cause))?.map(|manifest| manifest.models));
        }
        let refused = |cause: String| Error::new(format!("cannot read {}: {cause}", path.display()));
        match serde_json::from_slice::<Card>(&std::fs::read(&path).doing("read", &path)?) {
            Ok(card) if card.format > FORMAT => {
                Err(refused(format!("it has format {}", card.format)).hint("upgrade dendra"))
            }
            Ok(card) => Ok(Some(card.models)),
            Err(cause) => Err(refused(cause.to_string()).hint("restore it from a copy")),
        }
    }
}

impl Writer {
    /// The card is written last, so a crash leaves the earlier pack whole.
    pub fn save_pack(&self, manifest: &Manifest, dir: &Path) -> Result<()> {
        let is_foreign =
            |entry: std::fs::DirEntry| ![CARD, POOL, "lost+found"].iter().any(|name| entry.file_name() == *name);
        if !dir.join(CARD).exists() && dir.read_dir().into_iter().flatten().flatten().any(is_foreign) {
            return Err(Error::new(format!("{} has other files in it", dir.display()))
                .hint("keep the models in a new or empty folder"));
        }
        let (pool, disk) = (dir.join(POOL), &self.disk);
        std::fs::create_dir_all(&pool).doing("create", &pool)?;
        let save = |path: &Path, bytes: &[u8]| {
            let partial = pool.join("partial");
            let written = disk
                .write(&partial, bytes)
                .and_then(|()| disk.sync(&partial))
                .and_then(|()| disk.rename(&partial, path));
            written.and_then(|()| disk.sync(path.parent().unwrap_or(dir))).doing("write", path)
        };
        manifest
            .models
            .all()
            .try_for_each(|model| save(&pool.join(&model.object.name), &self.bytes(&model.object)?))?;
        let sources =
            manifest.sources.iter().map(|source| (source.name.clone(), source.version.commit.clone())).collect();
        let card = Card { format: FORMAT, sources, models: manifest.models.clone() };
        save(&dir.join(CARD), &serde_json::to_vec_pretty(&card).map_err(Error::new)?)
    }
}
