//! What a change did to each method's body.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag};

use super::body::{Body, Role, Token, Trigrams, hash_of};
use crate::facts::{MethodId, Text, fingerprint, is_local_class};
use crate::query::history::changes::{Change, Diff, Version};
use crate::query::history::declarations::Difference;

/// A longer body is not compared, since a diff can take the square of its length.
const MAX_TOKENS: usize = 4000;
/// With more, the method was rewritten.
const MAX_HUNKS: usize = 30;
/// Two hunks are one if the tokens between them weigh less than this.
const MIN_GAP: f32 = 2.0;

/// The edits of one commit, or between two.
#[derive(Clone, Default)]
pub struct EditSet {
    pub edits: Vec<Arc<Edit>>,
    /// The methods that cannot have been forgotten, since they are new or their bodies were edited.
    pub touched: FxHashSet<MethodId>,
    /// The hashes of the names whose declarations it changes or removes.
    pub altered: FxHashSet<u32>,
    /// The file of each method that is new or edited.
    pub paths: Vec<Text>,
}

pub struct Edit {
    pub repo: Text,
    pub before: Version,
    pub after: Version,
    pub old: Body,
    pub new: Body,
    pub old_trigrams: Trigrams,
    pub hunks: Vec<Hunk>,
    /// Of its hunks' keys.
    pub key: u64,
}

/// Positions among the tokens of each body.
#[derive(Clone)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Equal for hunks that differ only in their variables' names.
    pub key: u64,
}

impl Hunk {
    pub fn size(&self) -> usize {
        self.old.len() + self.new.len()
    }
}

impl EditSet {
    pub fn of(diff: &Diff) -> Self {
        let mut set = Self::default();
        let compared: Vec<(bool, Option<Edit>)> = diff.changes.par_iter().map(compare).collect();
        let mut outermost = Outermost::default();
        for (change, (is_touched, edit)) in diff.changes.iter().zip(compared) {
            let Some(new) = &change.new else { continue };
            if is_touched {
                set.touched.insert(new.method_id);
                set.paths.push(new.path.clone());
            }
            if outermost.admits(&new.path, &new.type_name, new.start_line as i32, new.end_line() as i32) {
                set.edits.extend(edit.map(Arc::new));
            }
        }
        for change in diff.declarations.iter().filter(|it| it.difference != Difference::Added) {
            set.altered.insert(hash_of(&change.declaration.name));
        }
        set
    }
}

/// Whether the body is new or differs, and the edit if it is one that a twin could want.
fn compare(change: &Change) -> (bool, Option<Edit>) {
    let (Some(before), Some(after)) = (&change.old, &change.new) else { return (true, None) };
    let old = Body::of(&before.source);
    let new = Body::of(&after.source);
    if old.hashes() == new.hashes() {
        return (false, None);
    }
    let sizes = [old.tokens.len(), new.tokens.len()];
    if sizes.iter().any(|size| !(2..=MAX_TOKENS).contains(size)) || only_renames_variables(&old, &new) {
        return (true, None);
    }
    let hunks = hunks_between(&old, &new);
    if hunks.len() > MAX_HUNKS {
        return (true, None);
    }
    let key = fingerprint(&hunks.iter().map(|hunk| hunk.key).sorted().dedup().collect_vec());
    let edit = Edit {
        repo: change.repo.clone(),
        before: before.clone(),
        after: after.clone(),
        old_trigrams: old.trigrams(),
        old,
        new,
        hunks,
        key,
    };
    (true, Some(edit))
}

impl Edit {
    pub fn removed(&self, hunk: &Hunk) -> &[Token] {
        &self.old.tokens[hunk.old.clone()]
    }

    pub fn added(&self, hunk: &Hunk) -> &[Token] {
        &self.new.tokens[hunk.new.clone()]
    }

    /// The longest name or literal that the edit takes out of the method altogether.
    pub fn retired(&self) -> Option<&Token> {
        let removed = self.hunks.iter().flat_map(|hunk| self.removed(hunk));
        let words = removed.filter(|token| matches!(token.role, Role::Name | Role::Literal) && token.range().len() > 2);
        words.filter(|token| !self.new.has(token.hash)).max_by_key(|token| token.range().len())
    }
}

fn only_renames_variables(old: &Body, new: &Body) -> bool {
    if !old.tokens.iter().map(Token::shape).eq(new.tokens.iter().map(Token::shape)) {
        return false;
    }
    let mut new_names = FxHashMap::default();
    old.tokens.iter().zip(&new.tokens).all(|(before, after)| {
        let is_fresh = before.hash == after.hash || !old.has(after.hash);
        is_fresh && *new_names.entry(before.hash).or_insert(after.hash) == after.hash
    })
}

fn hunks_between(old: &Body, new: &Body) -> Vec<Hunk> {
    let mut hunks = Vec::<Hunk>::new();
    for step in similar::capture_diff_slices(Algorithm::Myers, &old.hashes(), &new.hashes()) {
        if step.tag() == DiffTag::Equal {
            continue;
        }
        // A step's position on the side that it does not touch is not reliable, so it is counted from the last hunk.
        let (old_end, new_end) = hunks.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        let gap = match step.tag() {
            DiffTag::Insert => step.new_range().start - new_end,
            _ => step.old_range().start - old_end,
        };
        let hunk = Hunk {
            old: old_end + gap..old_end + gap + step.old_range().len(),
            new: new_end + gap..new_end + gap + step.new_range().len(),
            key: 0,
        };
        let between: f32 = old.tokens[old_end..hunk.old.start].iter().map(Token::weight).sum();
        match hunks.last_mut() {
            Some(last) if between < MIN_GAP => {
                last.old.end = hunk.old.end;
                last.new.end = hunk.new.end;
            }
            _ => hunks.push(hunk),
        }
    }
    for at in 0..hunks.len() {
        let room = hunks[at].old.start - if at == 0 { 0 } else { hunks[at - 1].old.end };
        let shift = match &hunks[at] {
            hunk if hunk.old.is_empty() => shift_to_statements(&new.tokens, &hunk.new, room),
            hunk if hunk.new.is_empty() => shift_to_statements(&old.tokens, &hunk.old, room),
            _ => 0,
        };
        let hunk = &mut hunks[at];
        hunk.old = hunk.old.start - shift..hunk.old.end - shift;
        hunk.new = hunk.new.start - shift..hunk.new.end - shift;
        let shapes = |tokens: &[Token]| tokens.iter().map(Token::shape).collect_vec();
        hunk.key = fingerprint(&(shapes(&old.tokens[hunk.old.clone()]), shapes(&new.tokens[hunk.new.clone()])));
    }
    hunks
}

/// An insertion or a deletion can often be read as starting earlier. This is how much earlier, for whole statements.
fn shift_to_statements(tokens: &[Token], run: &Range<usize>, room: usize) -> usize {
    for shift in 0..room {
        let before = tokens[run.start - shift - 1];
        let last = tokens[run.end - shift - 1];
        if before.role == Role::StatementEnd && last.role == Role::StatementEnd {
            return shift;
        }
        if before.hash != last.hash {
            break;
        }
    }
    0
}

/// A method of a local or anonymous class counts as part of the member around it. Methods pass in the order of their
/// paths and lines.
#[derive(Default)]
pub struct Outermost {
    path: Text,
    end_line: i32,
}

impl Outermost {
    pub fn admits(&mut self, path: &Text, type_name: &str, start_line: i32, end_line: i32) -> bool {
        if start_line <= self.end_line && self.path == *path && is_local_class(type_name) {
            return false;
        }
        self.path.clone_from(path);
        self.end_line = end_line;
        true
    }
}
