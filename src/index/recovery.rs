//! Going on from an index that is damaged. Rows come back from git. What git cannot restore is kept, or the run stops.

use super::request::Request;
use crate::error::{Error, Result};
use crate::models::{Card, pack};
use crate::pipeline::Toolchain;
use crate::store::{Head, Manifest, Store, Writer};
use crate::tables::HistoryRow;

/// What a head's next snapshot starts from.
pub enum Start {
    Nothing,
    Snapshot(Manifest),
    /// The manifest is lost, for this reason. Its backup has everything but the rows.
    Backup(Manifest, Error),
}

pub fn start_of(store: &Store, head: &Head, request: &Request) -> Result<Start> {
    let damage = match store.manifest(head) {
        Ok(None) => return Ok(Start::Nothing),
        Ok(Some(manifest)) => return Ok(Start::Snapshot(with_toolchain(store, manifest))),
        Err(error) if error.is_damage() => error,
        Err(error) => return Err(error),
    };
    if let Some(backup) = store.backup(head)? {
        return Ok(Start::Backup(backup, damage));
    }
    let kept_models = request.keep_models.as_deref().map(Card::read).transpose()?.flatten();
    let has_say_on_models = request.retrain || request.models.is_some() || kept_models.is_some();
    if request.rebuild && (has_say_on_models || !store.has_model_files()?) {
        return Ok(Start::Nothing);
    }
    let flag = head.name().map_or(String::new(), |name| format!(" --head {name}"));
    let cause = format!("{}; it has no backup, so its models, settings and history are not known", damage.cause);
    Err(Error::new(cause).hint(format!(
        "restore it from a copy, or start again with `dendra index --rebuild{flag}`, the sources and flags of the first \
         run, and either --models or --retrain"
    )))
}

/// Release 0.1.0 recorded the JDK only in the project.
fn with_toolchain(store: &Store, mut manifest: Manifest) -> Manifest {
    if manifest.settings.toolchain.is_none()
        && manifest.project.is_some()
        && let Ok(project) = store.project(&manifest)
    {
        let jdk = project.jdk.map(|jdk| std::path::PathBuf::from(jdk.home).into());
        manifest.settings.toolchain = Some(Toolchain { jdk, ..Toolchain::default() });
    }
    manifest
}

/// Before a rebuild: puts back each damaged model and file of history that has a whole copy here or in the pack.
pub fn salvage(writer: &Writer, base: &mut Manifest, pack: Option<&Store>, notes: &mut Vec<String>) -> Result<()> {
    let packed = pack.map(pack::models_in).transpose()?.flatten().unwrap_or_default();
    for model in base.models.all_mut().chain(base.dormant_models.all_mut()) {
        match writer.salvage(&model.object) {
            Ok(whole) => model.object = whole,
            // Without a copy, loading the model says what to do.
            Err(error) if error.is_damage() => {
                if let Some((pack, copy)) = pack.zip(packed.all().find(|copy| copy.object == model.object)) {
                    model.object = writer.copy_from(pack, &copy.object)?;
                }
            }
            Err(error) => return Err(error),
        }
    }
    for object in std::mem::take(base.runs_mut::<HistoryRow>()) {
        match writer.salvage(&object) {
            Ok(whole) => base.runs_mut::<HistoryRow>().push(whole),
            Err(error) if error.is_damage() => notes.push(format!(
                "{} rows of method_history are lost, since {}; run `dendra history --fill` again",
                object.rows, error.cause
            )),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
