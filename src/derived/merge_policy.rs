//! Chooses which segments to keep and which to make, from their sizes alone.
//!
//! A segment is immutable, and holds one *group* for each of some shards. It is kept while most of it is alive, and the
//! other shards go into a new one. Small segments are made again with them, so that their number stays logarithmic.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

/// A segment is made again with the changed shards unless it has this many times their methods.
const FOLD_RATIO: usize = 3;

/// What a segment holds of one shard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Group {
    /// A hash of all that it was made from.
    pub key: u64,
    pub methods: usize,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// About the most methods in one segment.
    pub segment_methods: usize,
    /// The fewest that are worth a segment of their own, to keep another thread busy.
    pub thread_methods: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct MergePlan {
    /// The position of each existing segment that stays, with those of its groups that are alive.
    pub kept: Vec<(usize, Vec<Group>)>,
    /// The groups of each new segment, in the order of the shards.
    pub new: Vec<Vec<Group>>,
}

pub fn methods(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.methods).sum()
}

/// Each wanted group ends up alive in exactly one segment.
pub fn plan(wanted: &[Group], existing: &[Vec<Group>], limits: Limits, threads: usize) -> MergePlan {
    let mut missing: FxHashSet<u64> = wanted.iter().map(|group| group.key).collect();
    let mut largest_first: Vec<_> = existing.iter().enumerate().collect();
    largest_first.sort_by_key(|(_, groups)| Reverse(methods(groups)));
    let mut kept = Vec::new();
    for (position, groups) in largest_first {
        let alive: Vec<Group> = groups.iter().copied().filter(|group| missing.contains(&group.key)).collect();
        if 2 * methods(&alive) > methods(groups) {
            for group in &alive {
                missing.remove(&group.key);
            }
            kept.push((position, alive));
        }
    }

    let mut fresh: usize = wanted.iter().filter(|group| missing.contains(&group.key)).map(|group| group.methods).sum();
    while let Some((_, smallest)) = kept.last() {
        let size = methods(smallest);
        if size > FOLD_RATIO * fresh || size >= limits.segment_methods / 2 {
            break;
        }
        missing.extend(smallest.iter().map(|group| group.key));
        fresh += size;
        kept.pop();
    }

    let to_make: Vec<Group> = wanted.iter().copied().filter(|group| missing.remove(&group.key)).collect();
    MergePlan { kept, new: divide(&to_make, limits, threads) }
}

/// Into even segments, as many for each thread that there is enough work for.
fn divide(groups: &[Group], limits: Limits, threads: usize) -> Vec<Vec<Group>> {
    let total = methods(groups);
    let threads = threads.min(total / limits.thread_methods).max(1);
    let count = total.div_ceil(limits.segment_methods).next_multiple_of(threads);
    let mut segments = vec![Vec::new(); count];
    let mut done = 0;
    for group in groups {
        segments[done * count / total].push(*group);
        done += group.methods;
    }
    segments.retain(|segment| !segment.is_empty());
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits { segment_methods: 1000, thread_methods: 100 };

    fn groups(keys: impl IntoIterator<Item = u64>) -> Vec<Group> {
        keys.into_iter().map(|key| Group { key, methods: 10 }).collect()
    }

    #[test]
    fn a_first_build_is_divided_by_size_and_among_threads() {
        let sizes = |shards, threads| {
            plan(&groups(0..shards), &[], LIMITS, threads).new.iter().map(Vec::len).collect::<Vec<_>>()
        };
        assert_eq!(sizes(0, 2), [0; 0]);
        assert_eq!(sizes(15, 2), [15]);
        assert_eq!(sizes(40, 2), [20, 20]);
        assert_eq!(sizes(240, 1), [80, 80, 80]);
    }

    #[test]
    fn a_commit_keeps_the_large_segment_and_folds_the_small_one() {
        let existing = [groups([100]), groups(0..40)];
        let planned = plan(&groups((2..40).chain([100, 101])), &existing, LIMITS, 1);
        assert_eq!(planned, MergePlan { kept: vec![(1, groups(2..40))], new: vec![groups([100, 101])] });
    }

    #[test]
    fn a_segment_that_is_mostly_dead_is_made_again() {
        let planned = plan(&groups(20..40), &[groups(0..40)], LIMITS, 1);
        assert_eq!(planned, MergePlan { kept: Vec::new(), new: vec![groups(20..40)] });
    }
}
