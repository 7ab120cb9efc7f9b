//! Counts the documents of one part that match a query at all.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use super::Part;
use super::rough::RoughScores;

/// A member matches if it or its type has a word. A type matches if it, its file's text or one of its members has one.
#[multiversion(targets = "simd")]
pub(super) fn count(part: &Part, scores: &RoughScores, allowed: Option<&[bool]>, needs_no_word: bool) -> usize {
    let first_type = part.segment.first_type() as usize;
    let with_word = Members::with_word(&scores.own[..first_type]);
    let types = part.segment.types();
    // One type's methods end where the next one's start, and so do its fields.
    let mut before_next =
        types.last().map_or(0, |ty| with_word.before(ty.methods.end) + with_word.before(ty.fields.end));
    let mut total = 0;
    let mut file_has_match = false;
    // A file's head comes last, and by then its members have all been seen. Which types match cannot be predicted, so
    // the common case has no branches.
    for (position, ty) in types.iter().enumerate().rev() {
        let before = with_word.before(ty.methods.start) + with_word.before(ty.fields.start);
        let matching = (before_next - before) as usize;
        before_next = before;
        let all_match = needs_no_word | (scores.own[first_type + position] > 0.0);
        total += match allowed {
            None => select_unpredictable(all_match, ty.methods.range().len() + ty.fields.range().len(), matching),
            Some(_) if !all_match && matching == 0 => 0,
            Some(allowed) => {
                let matches = |&it: &u32| allowed[it as usize] && (all_match || scores.own[it as usize] > 0.0);
                ty.members().filter(matches).count()
            }
        };

        let is_head = ty.head.is_set();
        file_has_match |= matching > 0;
        let is_match = all_match | (matching > 0) | (scores.contents[position] > 0.0) | (is_head & file_has_match);
        let is_allowed = allowed.is_none_or(|allowed| allowed[first_type + position]);
        total += usize::from(is_match & ty.is_listed() & is_allowed);
        file_has_match &= !is_head;
    }
    total
}

/// A set of documents. For each 64: a bit for each of them, and how many of the set come before them.
struct Members(Vec<(u64, u32)>);

impl Members {
    fn with_word(scores: &[f32]) -> Self {
        Self(positive(scores))
    }

    /// How many of the set come before a document.
    #[inline(always)]
    fn before(&self, document: u32) -> u32 {
        let (bits, earlier) = self.0[document as usize / 64];
        earlier + (bits & ((1 << (document % 64)) - 1)).count_ones()
    }
}

#[multiversion(targets = "simd")]
fn positive(scores: &[f32]) -> Vec<(u64, u32)> {
    let (whole, rest) = scores.as_chunks::<64>();
    let mut last = [0.0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut words = Vec::with_capacity(whole.len() + 1);
    let mut earlier = 0;
    for chunk in whole.iter().chain([&last]) {
        let mut bits = 0;
        for (at, &score) in chunk.iter().enumerate() {
            bits |= u64::from(score > 0.0) << at;
        }
        words.push((bits, earlier));
        earlier += bits.count_ones();
    }
    words
}
