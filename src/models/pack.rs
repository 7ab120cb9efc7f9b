//! A model pack: a folder with a card and the safetensors files that it names. It outlives any index.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::facts::Text;
use crate::store::{Manifest, Models, POOL, SourceState, Store, StoredModel, Writer};

/// Raised by any change to a pack that an older release would misread.
const FORMAT: u32 = 1;
const CARD: &str = "card.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Card {
    format: u32,
    /// The version that wrote it.
    dendra: String,
    pub corpus: Vec<CorpusEntry>,
    /// Not known for models that were saved from an index.
    pub seed: Option<u32>,
    #[serde(flatten)]
    pub models: Models,
}

/// A source that was trained on or held out, or that the index held when its models were saved.
#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusEntry {
    pub name: Text,
    pub commit: Option<Text>,
    /// The distinct methods that it gave, where that is known.
    pub methods: Option<usize>,
    pub held_out: bool,
}

impl Card {
    pub fn new(corpus: Vec<CorpusEntry>, seed: Option<u32>, models: Models) -> Self {
        Self { format: FORMAT, dendra: env!("CARGO_PKG_VERSION").into(), corpus, seed, models }
    }

    pub fn of_index(manifest: &Manifest) -> Self {
        let entry = |source: &SourceState| CorpusEntry {
            name: source.name.clone(),
            commit: source.version.commit.clone(),
            methods: None,
            held_out: false,
        };
        Self::new(manifest.sources.iter().map(entry).collect(), None, manifest.models.clone())
    }

    /// `None` if the folder is not a pack.
    pub fn read(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(CARD);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path).doing("read", &path)?;
        let refused = |cause: String| Error::new(format!("cannot read {}: {cause}", path.display()));
        match serde_json::from_str::<Self>(&encoding_rs::UTF_8.decode(&bytes).0) {
            Ok(card) if card.format > FORMAT => {
                Err(refused(format!("it has format {}", card.format)).hint("upgrade dendra"))
            }
            Ok(card) if card.models.all().any(|model| model.object.name.contains('/')) => {
                Err(refused("it names a file outside the pack".into()))
            }
            Ok(card) => Ok(Some(card)),
            Err(cause) => Err(refused(cause.to_string()).hint("restore it from a copy")),
        }
    }

    /// A pack may go in a new or empty folder, or in place of another.
    pub fn check_folder(dir: &Path) -> Result<()> {
        let is_foreign =
            |entry: std::fs::DirEntry| ![CARD, POOL, "lost+found"].iter().any(|name| entry.file_name() == *name);
        if dir.is_file() || !dir.join(CARD).exists() && dir.read_dir().into_iter().flatten().flatten().any(is_foreign) {
            return Err(Error::new(format!("{} has other files in it", dir.display()))
                .hint("keep the models in a new or empty folder"));
        }
        Ok(())
    }

    /// Copies the models that the pack lacks. The card is written last, so a crash leaves the earlier pack whole.
    pub fn save(&self, writer: &Writer, dir: &Path) -> Result<()> {
        Self::check_folder(dir)?;
        let pool = dir.join(POOL);
        std::fs::create_dir_all(&pool).doing("create", &pool)?;
        let partial = pool.join("partial");
        let save = |path: &Path, bytes: &[u8]| {
            writer.disk.write(&partial, bytes)?;
            writer.disk.sync(&partial)?;
            writer.disk.rename(&partial, path)?;
            writer.disk.sync(path.parent().unwrap_or(dir))
        };
        let replaced = Self::read(dir).ok().flatten().map(|old| old.models).unwrap_or_default();
        let pack = Store::new(dir, 0);
        let mut card = self.clone();
        for StoredModel { object, .. } in card.models.all_mut() {
            let ours = object.clone();
            object.name = format!("{}.{}", ours.content_hash(), ours.extension());
            if pack.original(object).is_err() {
                let path = pool.join(&object.name);
                save(&path, &writer.bytes(&ours)?).doing("write", &path)?;
            }
        }
        let path = dir.join(CARD);
        save(&path, &serde_json::to_vec_pretty(&card).map_err(Error::wrap)?).doing("write", &path)?;
        for old in replaced.all().filter(|old| card.models.all().all(|new| new.object != old.object)) {
            // One that stays only takes up space.
            let _ = std::fs::remove_file(pool.join(&old.object.name));
        }
        Ok(())
    }
}

/// The models in a folder, whether it is a pack or an index. `None` if it is neither.
pub fn models_in(store: &Store) -> Result<Option<Models>> {
    if let Some(card) = Card::read(store.dir())? {
        return Ok(Some(card.models));
    }
    let Some(head) = store.heads()?.into_iter().next() else { return Ok(None) };
    // Damage in another index is not for this one to repair.
    let manifest = store.existing_manifest(&head).map_err(|error| Error::new(error.cause))?;
    Ok(Some(manifest.models))
}
