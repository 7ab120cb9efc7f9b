//! Call sites to test or train a ranker on, each as a cursor in its file with the name taken out.

use itertools::Itertools;
use rayon::prelude::*;

use crate::complete::buffer::offset_of;
use crate::error::Result;
use crate::facts::{FilePath, Text, fingerprint};
use crate::query::{Buffer, Workspace};
use crate::tables::CallRow;

/// One file's sampled calls.
pub struct Exercise {
    pub file: FilePath,
    pub calls: Vec<CallRow>,
}

pub const COLUMNS: &[&str] = &["method_id", "repo", "path", "line", "col", "kind", "callee"];

/// Up to `count` calls of methods, drawn evenly, but at most `per_file` from one file.
pub fn sample(workspace: &Workspace, count: usize, per_file: usize, seed: u64) -> Result<Vec<Exercise>> {
    let calls = workspace.snapshot.scan(COLUMNS, |row: CallRow| row.names_method().then_some(row))?;
    Ok(draw(calls, count, per_file, seed))
}

pub fn draw(mut calls: Vec<CallRow>, count: usize, per_file: usize, seed: u64) -> Vec<Exercise> {
    calls.par_sort_by_cached_key(|call| fingerprint(&(seed, &call.path, call.line, call.col)));
    let mut files = std::collections::BTreeMap::<FilePath, Vec<CallRow>>::new();
    let mut drawn = 0;
    for call in calls {
        let own = files.entry(FilePath::new(&call.repo, &call.path)).or_default();
        if own.len() < per_file {
            own.push(call);
            drawn += 1;
        }
        if drawn >= count {
            break;
        }
    }
    files.into_iter().map(|(file, calls)| Exercise { file, calls }).collect_vec()
}

impl Exercise {
    /// Calls `attempt` for each site with its buffer and its answer. The buffer is `None` if the site cannot be found.
    pub fn for_each_site<T>(
        &self,
        text: Option<&str>,
        mut attempt: impl FnMut(Option<Buffer>, &Text) -> Result<T>,
    ) -> Result<Vec<T>> {
        let site = |call: &CallRow| {
            let place = text.and_then(|text| Some((text, offset_of(text, call.line as usize, call.col as usize)?)));
            let blanked = place.and_then(|(text, at)| {
                Some(([&text[..at], text[at..].strip_prefix(call.callee.as_str())?].concat(), at))
            });
            attempt(
                blanked.as_ref().map(|(text, offset)| Buffer { file: &self.file, text, offset: *offset }),
                &call.callee,
            )
        };
        self.calls.iter().map(site).collect()
    }
}
