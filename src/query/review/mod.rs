//! What a change may have forgotten or broken. Findings are few and sure, and most changes get none.

mod broken;
pub mod dismissed;
mod finding;
pub mod sarif;
mod sites;
pub mod twins;
mod untested;

use std::time::Instant;

use itertools::Itertools;

use self::dismissed::Dismissed;
pub use self::dismissed::FILE as DISMISSED_FILE;
pub use self::finding::{Finding, Kind, Twin};
use super::comparison::Comparison;
use super::history::changes::{self, Comparer};
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::progress::Progress;
use crate::tables::read::Snapshot;

/// The default for [`Request::min_confidence`].
pub const MIN_CONFIDENCE: f32 = 0.5;
/// Where a branch is usually merged, in the order that they are tried.
const MAIN_BRANCHES: [&str; 6] = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"];

pub struct Request<'r> {
    pub repo: Option<&'r str>,
    /// The review starts at the merge base of this and the new version. By default the main branch.
    pub old: Option<&'r str>,
    /// By default the work tree.
    pub new: Option<&'r str>,
    pub kinds: &'r [Kind],
    /// Of a `missed-twin`.
    pub min_confidence: f32,
    pub deadline: Option<Instant>,
}

#[derive(Debug)]
pub struct Review {
    /// The source whose change it is.
    pub repo: Text,
    /// The commit that it starts from.
    pub base: Option<Text>,
    /// The surest first.
    pub findings: Vec<Finding>,
    pub dismissed: usize,
    /// What could not be reviewed.
    pub notes: Vec<String>,
}

pub fn of_change(indexed: &Snapshot, request: &Request, progress: &dyn Progress) -> Result<Review> {
    let comparer = changes::comparer_for(indexed, indexed.source(request.repo)?)?;
    let mut notes = Vec::new();
    let base = base_of(indexed, &comparer, request, &mut notes)?;
    let comparison = Comparison::new(indexed, request.repo, Some(&base), request.new, progress)?;
    let dismissed = Dismissed::read(&comparison.source, comparison.new_commit.as_deref())?;
    notes.extend(comparison.diff.problems.iter().cloned());

    let wants = |kind| request.kinds.contains(&kind);
    let mut found = [Ok(Vec::new()), Ok(Vec::new()), Ok(Vec::new())];
    let [broken, twins, untested] = &mut found;
    rayon::in_place_scope(|scope| {
        let comparison = &comparison;
        if wants(Kind::Untested) {
            scope.spawn(|_| *untested = untested::of_change(comparison));
        }
        if wants(Kind::MissedTwin) {
            let least = request.min_confidence;
            *twins = twins::of_change(indexed, comparison.snapshot(), &comparison.diff, least, &mut notes);
        }
        if wants(Kind::BrokenUse) {
            *broken = broken::of_change(comparison, progress);
        }
    });
    let findings = found.into_iter().flatten_ok().collect::<Result<_>>()?;
    Ok(Review::new(comparison.repo, Some(base), findings, &dismissed, notes))
}

/// The twins that the last commits of the indexed version left behind, and that still have the old code.
pub fn of_history(snapshot: &Snapshot, request: &Request, commits: usize, progress: &dyn Progress) -> Result<Review> {
    let state = snapshot.source(request.repo)?;
    let mut comparer = changes::comparer_for(snapshot, state)?;
    comparer.deadline = request.deadline;
    let newest = state.version.commit.as_deref().ok_or_else(|| Error::not_found("there are no commits"))?;
    let dismissed = Dismissed::read(&comparer.source, Some(newest))?;
    let reader = comparer.source.reader()?;
    let mut log = reader.ancestry(newest, commits)?;
    let mut notes = Vec::new();
    if log.len() < commits && reader.is_shallow() {
        notes.push(format!("the clone is shallow, and has only {} of those commits", log.len()));
    }
    log.retain(|commit| commit.parents.len() == 1);

    let mut findings = twins::of_commits(snapshot, &comparer, &log, request.min_confidence, progress)?;
    findings.sort_by(|a, b| b.confidence.unwrap_or_default().total_cmp(&a.confidence.unwrap_or_default()));
    let findings = findings.into_iter().unique_by(|finding| finding.id.clone()).collect();
    Ok(Review::new(state.name.clone(), None, findings, &dismissed, notes))
}

impl Review {
    fn new(repo: Text, base: Option<Text>, all: Vec<Finding>, dismissed: &Dismissed, notes: Vec<String>) -> Self {
        let (left_out, findings): (Vec<_>, _) = all.into_iter().partition(|finding| dismissed.includes(finding));
        Self { repo, base, findings, dismissed: left_out.len(), notes }
    }
}

/// What was merged into the old side since the two parted is no part of the change.
fn base_of(snapshot: &Snapshot, comparer: &Comparer, request: &Request, notes: &mut Vec<String>) -> Result<Text> {
    let reader = comparer.source.reader()?;
    let new = changes::commit_named(snapshot, comparer, request.new.unwrap_or("HEAD"))?;
    let old = match request.old {
        Some(old) => changes::commit_named(snapshot, comparer, old)?,
        None => MAIN_BRANCHES.iter().find_map(|&branch| reader.commit(Some(branch)).ok()?).unwrap_or_else(|| {
            notes.push("no main branch was found, so only what is not committed is reviewed; name one".into());
            new.clone()
        }),
    };
    Ok(reader.merge_base(&old, &new).unwrap_or_else(|| {
        notes.push("the two commits have no merge base here, so they are compared as they are".into());
        old
    }))
}
