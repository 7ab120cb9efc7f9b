//! What has become of a method whose id is no longer in the index.

use std::time::Instant;

use super::changes::{self, Comparer};
use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::git::log::FilePairs;
use crate::tables::read::Snapshot;

/// So far back the method is looked for.
const MAX_COMMITS: usize = 5000;
/// It is followed into another file only if no more than these have changed since.
const MAX_FILES: usize = 500;

/// Its id in the indexed commit, after any new signature, name or place. `path` is the file that had it.
pub fn of_method(
    snapshot: &Snapshot,
    id: MethodId,
    path: &Text,
    deadline: Option<Instant>,
) -> Result<Option<MethodId>> {
    for source in &snapshot.manifest.sources {
        let Some(newest) = &source.version.commit else { continue };
        let mut comparer = changes::comparer_for(snapshot, source)?;
        comparer.deadline = deadline;
        let Some(last) = last_commit_with(&comparer, newest, id, path)? else { continue };
        let all = comparer.source.reader()?.file_pairs(Some(&last), newest)?;
        let own: FilePairs =
            all.get_key_value(path).map(|(path, blobs)| (path.clone(), blobs.clone())).into_iter().collect();
        for files in [own, all].iter().filter(|files| files.len() <= MAX_FILES) {
            for change in comparer.diff_methods(files)?.changes {
                if let (Some(old), Some(new)) = (change.old, change.new)
                    && old.method_id == id
                {
                    return Ok(Some(new.method_id));
                }
            }
        }
    }
    Ok(None)
}

fn last_commit_with(comparer: &Comparer, newest: &str, id: MethodId, path: &Text) -> Result<Option<Text>> {
    let log = comparer.source.reader()?;
    let mut reader = comparer.source.reader()?;
    let mut later = None;
    for commit in log.first_parents(newest).take(MAX_COMMITS) {
        comparer.check_time()?;
        let commit = commit?;
        let place = log.path_in(&commit, path, later.as_ref())?;
        let has_changed = later.as_ref().is_none_or(|later| later.blob() != place.blob());
        if has_changed && comparer.methods_in(&mut reader, path, place.blob())?.iter().any(|it| it.method_id == id) {
            return Ok(Some(commit.id));
        }
        later = Some(place);
    }
    Ok(None)
}
