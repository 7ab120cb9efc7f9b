//! Finds the methods to which an edit applies, in one pass over the source of all of them.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aho_corasick::{AhoCorasick, Match, MatchKind};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Role, Token, Trigrams};
use super::edit::{Edit, EditSet, Hunk, Outermost};
use super::fit::Fit;
use super::relatives;
use crate::error::{Error, Result};
use crate::facts::MethodId;
use crate::java::lexer::is_word_byte;
use crate::query::history::likeness;
use crate::store::Shard;
use crate::tables::MethodRow;
use crate::tables::read::Snapshot;

const COLUMNS: &[&str] =
    &["method_id", "repo", "path", "type_name", "name", "signature", "start_line", "end_line", "source"];
/// An edit that applies to more methods than this is no sign of a twin, so the others need not be kept.
const KEPT_PER_EDIT: usize = 30;
/// How many of an edit's hunks give words to search for.
const SEARCHED_HUNKS: usize = 3;
/// How far from a hunk such a word may stand.
const WORD_REACH: usize = 6;

/// A method that still has some of the code that an edit replaced.
#[derive(Clone)]
pub struct Candidate {
    pub method: Arc<MethodRow>,
    pub edit: Arc<Edit>,
    pub fit: Fit,
    /// Of its body and the edited one's, from 0 to 1.
    pub likeness: f32,
    /// The same, whatever their variables are called.
    pub shape_likeness: f32,
    /// How much of the edit applies, from 0 to 1.
    pub share: f32,
    pub is_sibling: bool,
}

impl Candidate {
    pub fn new(method: Arc<MethodRow>, trigrams: &Trigrams, edit: &Arc<Edit>, fit: Fit) -> Self {
        // An edit that was made twice in one method applies in full to a method that needs it once.
        let mut hunks = FxHashMap::<u64, (usize, bool)>::default();
        for (hunk, place) in edit.hunks.iter().zip(&fit.0) {
            hunks.entry(hunk.key).or_insert((hunk.size(), false)).1 |= place.is_some();
        }
        let all: usize = hunks.values().map(|(size, _)| size).sum();
        let applied: usize = hunks.values().filter(|(_, applies)| *applies).map(|(size, _)| size).sum();
        Self {
            likeness: likeness(&edit.old_trigrams.exact, &trigrams.exact),
            shape_likeness: likeness(&edit.old_trigrams.shapes, &trigrams.shapes),
            share: applied as f32 / all as f32,
            is_sibling: false,
            method,
            edit: edit.clone(),
            fit,
        }
    }

    pub fn strength(&self) -> f32 {
        self.fit.places().map(|place| place.strength).fold(0.0, f32::max)
    }

    /// A rough measure, for choosing among the candidates of one edit or the edits of one candidate.
    pub fn promise(&self) -> f32 {
        3.0 * self.share + self.likeness + self.strength().ln() / 2.0
    }

    pub fn best_first(&self, other: &Self) -> Ordering {
        other.promise().total_cmp(&self.promise()).then(self.method.method_id.cmp(&other.method.method_id))
    }
}

/// What was found for one set of edits.
#[derive(Clone, Default)]
pub struct Gathered {
    pub candidates: Vec<Candidate>,
    /// For each edited method, how many untouched ones have the [`main_word`] of its edit.
    pub holders: FxHashMap<MethodId, usize>,
}

/// The edits of all sets, by position, and which of them to try on a method.
struct Search<'e> {
    edits: Vec<(usize, &'e Arc<Edit>)>,
    sets: &'e [EditSet],
    words: AhoCorasick,
    /// With whether it is the edit's main word.
    by_word: Vec<Vec<(usize, bool)>>,
    holders: Vec<AtomicUsize>,
    by_id: FxHashMap<MethodId, Vec<usize>>,
    by_path: FxHashMap<&'e str, Vec<usize>>,
    by_name: FxHashMap<&'e str, Vec<usize>>,
}

/// For each set, its candidates in `snapshot`. `indexed` has the models, and may be of another commit.
pub fn gather(indexed: &Snapshot, snapshot: &Snapshot, sets: &[EditSet]) -> Result<Vec<Gathered>> {
    let mut gathered = vec![Gathered::default(); sets.len()];
    if sets.iter().all(|set| set.edits.is_empty()) {
        return Ok(gathered);
    }
    let mut search = Search::new(sets)?;
    let edits: Vec<&Edit> = search.edits.iter().map(|(_, edit)| &***edit).collect();
    let siblings: Vec<FxHashSet<MethodId>> = edits
        .par_iter()
        .map(|edit| Ok(relatives::siblings(snapshot, edit)?.into_iter().collect()))
        .collect::<Result<_>>()?;
    let of_siblings = siblings.iter().enumerate().flat_map(|(edit, ids)| ids.iter().map(move |&id| (id, edit)));
    for (id, edit) in of_siblings.chain(relatives::neighbours(indexed, &edits)?) {
        search.by_id.entry(id).or_default().push(edit);
    }

    let parts: Vec<_> =
        snapshot.shards().into_par_iter().map(|shard| search.in_shard(snapshot, shard)).collect::<Result<_>>()?;
    for (position, mut candidates) in keep_best(parts.into_iter().flatten()) {
        let (set, edit) = search.edits[position];
        // If the method itself has the old code again, the edit was undone.
        if candidates.iter().any(|it| it.method.method_id == edit.after.method_id && it.likeness == 1.0) {
            continue;
        }
        candidates.retain(|it| it.method.method_id != edit.after.method_id);
        for mut candidate in candidates {
            candidate.is_sibling = siblings[position].contains(&candidate.method.method_id);
            gathered[set].candidates.push(candidate);
        }
    }
    for (&(set, edit), holders) in search.edits.iter().zip(&search.holders) {
        gathered[set].holders.insert(edit.after.method_id, holders.load(Relaxed));
    }
    Ok(gathered)
}

/// By the position of the edit, in order.
fn keep_best(candidates: impl Iterator<Item = (usize, Candidate)>) -> Vec<(usize, Vec<Candidate>)> {
    let mut groups = candidates.into_group_map().into_iter().sorted_by_key(|(edit, _)| *edit).collect_vec();
    for (_, group) in &mut groups {
        group.sort_by(Candidate::best_first);
        group.truncate(KEPT_PER_EDIT);
    }
    groups
}

impl<'e> Search<'e> {
    fn new(sets: &'e [EditSet]) -> Result<Self> {
        let edits =
            sets.iter().enumerate().flat_map(|(at, set)| set.edits.iter().map(move |edit| (at, edit))).collect_vec();
        let numbered = || edits.iter().map(|&(_, edit)| edit).enumerate();
        let mut words = FxHashMap::<&str, Vec<_>>::default();
        for (at, edit) in numbered() {
            for (rank, word) in telling_words(edit).enumerate() {
                words.entry(word).or_default().push((at, rank == 0));
            }
        }
        let (words, by_word): (Vec<&str>, _) = words.into_iter().unzip();
        Ok(Self {
            words: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(words).map_err(Error::new)?,
            by_word,
            holders: edits.iter().map(|_| AtomicUsize::new(0)).collect(),
            by_id: FxHashMap::default(),
            by_path: numbered().map(|(at, edit)| (edit.after.path.as_str(), at)).into_group_map().into_iter().collect(),
            by_name: numbered()
                .map(|(at, edit)| (edit.before.name.as_str(), at))
                .into_group_map()
                .into_iter()
                .collect(),
            edits,
            sets,
        })
    }

    fn in_shard(&self, snapshot: &Snapshot, shard: &Shard) -> Result<Vec<(usize, Candidate)>> {
        let mut found = Vec::new();
        let mut outermost = Outermost::default();
        for row in snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), COLUMNS)? {
            if !outermost.admits(&row.path, &row.type_name, row.start_line, row.end_line) {
                continue;
            }
            let to_try = self.edits_for(&row);
            if to_try.is_empty() {
                continue;
            }
            let body = Body::of(&row.source);
            let fits = to_try.into_iter().filter_map(|at| Some((at, Fit::of(self.edits[at].1, &body)?))).collect_vec();
            if fits.is_empty() {
                continue;
            }
            let trigrams = body.trigrams();
            let row = Arc::new(row);
            for (at, fit) in fits {
                found.push((at, Candidate::new(row.clone(), &trigrams, self.edits[at].1, fit)));
            }
        }
        let best = keep_best(found.into_iter()).into_iter();
        Ok(best.flat_map(|(at, group)| group.into_iter().map(move |candidate| (at, candidate))).collect())
    }

    fn edits_for(&self, row: &MethodRow) -> Vec<usize> {
        let is_untouched = |at: usize| !self.sets[self.edits[at].0].touched.contains(&row.method_id);
        let related = [self.by_id.get(&row.method_id), self.by_path.get(&*row.path), self.by_name.get(&*row.name)];
        let mut positions: Vec<usize> = related.into_iter().flatten().flatten().copied().collect();
        let text = row.source.as_bytes();
        let is_whole = |found: &Match| {
            let neighbours = [text[..found.start()].last(), text.get(found.end())];
            !neighbours.into_iter().flatten().any(|&byte| is_word_byte(byte))
        };
        for word in self.words.find_iter(text).filter(is_whole).map(|found| found.pattern()).sorted_unstable().dedup() {
            for &(at, is_main) in &self.by_word[word] {
                positions.push(at);
                if is_main && is_untouched(at) {
                    self.holders[at].fetch_add(1, Relaxed);
                }
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions.retain(|&at| is_untouched(at) || row.method_id == self.edits[at].1.after.method_id);
        positions
    }
}

/// A method that has the old code of one of the largest hunks has one of these, unless it renames them.
fn telling_words(edit: &Edit) -> impl Iterator<Item = &str> {
    let largest = edit.hunks.iter().k_largest_by_key(SEARCHED_HUNKS, |hunk| hunk.size());
    let tokens = edit.retired().into_iter().chain(largest.flat_map(|hunk| words_near(edit, hunk)));
    tokens.map(|token| &edit.before.source[token.range()]).unique()
}

/// The word that best stands for an edit's old code.
pub fn main_word(edit: &Edit) -> Option<&str> {
    telling_words(edit).next()
}

/// The longest name in the hunk. If it has none, the longest on each side.
fn words_near<'e>(edit: &'e Edit, hunk: &Hunk) -> Vec<&'e Token> {
    let longest = |tokens: &'e [Token]| {
        let words = tokens.iter().filter(|token| token.is_word() || token.role == Role::Literal);
        words
            .filter(|token| token.range().len() > 2)
            .max_by_key(|token| (token.role == Role::Name, token.range().len()))
    };
    if let Some(word) = longest(edit.removed(hunk)).filter(|word| word.role != Role::Variable) {
        return vec![word];
    }
    let tokens = &edit.old.tokens;
    let before = &tokens[hunk.old.start.saturating_sub(WORD_REACH)..hunk.old.end];
    let after = &tokens[hunk.old.start..tokens.len().min(hunk.old.end + WORD_REACH)];
    longest(before).into_iter().chain(longest(after)).collect()
}
