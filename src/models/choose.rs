//! Which models a snapshot has. They are trained or adopted once, and then frozen: retraining
//! renumbers the neurons, so it never happens unasked.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::kept::KeptModels;
use super::pack::{self, Card};
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::store::{Models, Store, StoredModel, Writer};

/// The keys that say what a model is, rather than how large it is or how long it trained.
const IDENTITY: [&str; 7] = ["kind", "embedding", "architecture", "objective", "sequence", "model", "output"];

type ByName = BTreeMap<String, StoredModel>;

pub enum Choice<'c> {
    /// The index's own, and those that only the pack of `--keep-models` has.
    Keep(Option<KeptModels<'c>>),
    /// Those of a pack or another index.
    Adopt(&'c Path),
    Retrain,
}

/// Those of the pipeline's models that need no training.
pub fn choose(writer: &Writer, pipeline: &Pipeline, current: &Models, choice: Choice) -> Result<Models> {
    match choice {
        Choice::Retrain => Ok(Models::default()),
        Choice::Adopt(dir) => adopt(writer, pipeline, dir),
        Choice::Keep(kept) => {
            let mut known = current.clone();
            if let Some(kept) = kept {
                known = known.or(&only_in_pack(writer, pipeline, current, &kept.pack())?);
            }
            Ok(Models {
                embeddings: keep("embedding", &pipeline.embeddings, &known.embeddings)?,
                networks: keep("network", &pipeline.networks, &known.networks)?,
            })
        }
    }
}

fn keep(kind: &str, wanted: &BTreeMap<String, impl Serialize>, known: &ByName) -> Result<ByName> {
    let mut kept = ByName::new();
    for (name, settings) in wanted {
        let Some(model) = known.get(name) else { continue };
        for (key, value) in json!(settings).as_object().into_iter().flatten() {
            if let Some(old) = model.settings.get(key)
                && old != value
            {
                let cause =
                    format!("the {kind} `{name}` was trained with {key} = {old}, but the pipeline asks for {value}");
                let hint = "set it back, or run `dendra index --retrain`, which renumbers the neurons";
                return Err(Error::new(cause).hint(hint));
            }
        }
        kept.insert(name.clone(), model.clone());
    }
    Ok(kept)
}

fn only_in_pack(writer: &Writer, pipeline: &Pipeline, current: &Models, dir: &Path) -> Result<Models> {
    let Some(card) = Card::read(dir)? else { return Ok(Models::default()) };
    let pack = Store::new(dir, 0);
    let mut lacking = current.or(&card.models).without(current);
    lacking.embeddings.retain(|name, _| pipeline.embeddings.contains_key(name));
    lacking.networks.retain(|name, _| pipeline.networks.contains_key(name));
    for (name, model) in &lacking.embeddings {
        pack.embedding(name, model)?;
    }
    for (name, model) in &lacking.networks {
        pack.network(name, model)?;
    }
    import(writer, &pack, lacking)
}

/// Takes each model of the pipeline, whatever its sizes. Only a pretrained one may be absent.
fn adopt(writer: &Writer, pipeline: &Pipeline, dir: &Path) -> Result<Models> {
    let other = Store::new(dir, 0);
    let Some(theirs) = pack::models_in(&other)? else {
        return Err(Error::new(format!("{} is neither a model pack nor a dendra index", dir.display())));
    };
    other.load_models(&theirs)?;
    let theirs = import(writer, &other, theirs)?;
    let no_such_model = |name: &String| {
        let all = theirs.embeddings.iter().chain(&theirs.networks);
        let list = all.map(|(name, model)| format!("{name} ({})", model.kind())).join(", ");
        Error::new(format!("{} has no model `{name}` like the pipeline's; it has: {list}", dir.display()))
            .hint("use the pipeline that it was built with, or leave out --models to train here")
    };
    Ok(Models {
        embeddings: alike(&pipeline.embeddings, &theirs.embeddings).map_err(no_such_model)?,
        networks: alike(&pipeline.networks, &theirs.networks).map_err(no_such_model)?,
    })
}

/// The offered models, with the wanted settings. An error is the name of one that is absent or of another kind.
fn alike<'w>(wanted: &'w BTreeMap<String, impl Serialize>, offered: &ByName) -> Result<ByName, &'w String> {
    let mut taken = ByName::new();
    for (name, settings) in wanted {
        let settings: Value = json!(settings);
        match offered.get(name) {
            None if settings["kind"] == "onnx" || settings["shipped"] == true => {}
            Some(model) if IDENTITY.iter().all(|key| model.settings.get(key) == settings.get(key)) => {
                taken.insert(name.clone(), StoredModel { settings, ..model.clone() });
            }
            _ => return Err(name),
        }
    }
    Ok(taken)
}

/// Copies models from a pack or another index into this one.
fn import(writer: &Writer, other: &Store, mut models: Models) -> Result<Models> {
    for model in models.all_mut() {
        model.object = writer.copy_from(other, &model.object)?;
    }
    Ok(models)
}
