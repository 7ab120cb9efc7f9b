//! Every call site of a project, found by what it calls.
//!
//! Sites lie in file order in immutable segments. A snapshot is a list of runs of them, so a commit adds a
//! small segment and re-cuts the runs. Answers depend only on the sites, never on how they are cut.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use rayon::prelude::*;

use super::context::{Context, RECEIVER_NAME, SLOTS, mix};
use crate::packed;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Site {
    pub context: Context,
    /// Hashes of the callee's name, and of the type that declares it. If that is not known, of the
    /// receiver's type, or else of nothing.
    pub name: u32,
    pub owner: u32,
    pub line: u32,
    pub origin: u32,
}

impl Site {
    /// The values of `origin`: where the callee is declared.
    pub const UNRESOLVED: u32 = 0;
    pub const PROJECT: u32 = 1;
    pub const LIBRARY: u32 = 2;

    fn keys(&self) -> impl Iterator<Item = Key> + use<> {
        let by_receiver = Key::OnReceiver(self.context.slots[RECEIVER_NAME]);
        let unresolved = (self.origin == Self::UNRESOLVED).then_some(Key::Unresolved(self.owner));
        let has_receiver = self.context.slots[RECEIVER_NAME] != 0;
        [Key::Member(self.owner, self.name), Key::Name(self.name)]
            .into_iter()
            .chain(has_receiver.then_some(by_receiver))
            .chain(unresolved)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Member(u32, u32),
    Name(u32),
    /// By the receiver's name.
    OnReceiver(u16),
    Unresolved(u32),
}

impl Key {
    fn hash(self) -> u32 {
        match self {
            Self::Member(owner, name) => mix(owner, name),
            Self::Name(name) => name,
            Self::OnReceiver(name) => mix(1, name.into()),
            Self::Unresolved(owner) => mix(2, owner),
        }
    }
}

/// Sites, then a sorted list of their keys' hashes, each above the site's position. The bytes may be a mapped file.
#[derive(Clone)]
pub struct Segment {
    pub bytes: Bytes,
    pub sites: usize,
}

impl Segment {
    pub fn new(parts: Vec<Vec<Site>>) -> Self {
        let posting = |(at, site): (u64, &Site)| site.keys().map(move |key| u64::from(key.hash()) << 32 | at);
        let mut postings: Vec<u64> = (0..).zip(parts.iter().flatten()).flat_map(posting).collect();
        postings.par_sort_unstable();
        let sites = parts.iter().map(Vec::len).sum();
        let mut words: Vec<u64> = vec![0; sites * size_of::<Site>() / 8 + postings.len()];
        let (mut room, tail) = words.split_at_mut(sites * size_of::<Site>() / 8);
        tail.copy_from_slice(&postings);
        drop(postings);
        for part in parts {
            let own = room.split_off_mut(..size_of_val(&part[..]) / 8).expect("sized to fit");
            bytemuck::cast_slice_mut(own).copy_from_slice(&part);
        }
        Self { bytes: packed::aligned(words), sites }
    }

    pub fn sites(&self) -> &[Site] {
        bytemuck::cast_slice(&self.bytes[..self.sites * size_of::<Site>()])
    }

    fn postings(&self, key: Key) -> &[u64] {
        let all: &[u64] = bytemuck::cast_slice(&self.bytes[self.sites * size_of::<Site>()..]);
        packed::with_key(all, u64::from(key.hash()), |posting| posting >> 32)
    }
}

/// Consecutive sites of one segment.
#[derive(Clone)]
pub struct Run {
    pub segment: usize,
    pub sites: Range<u32>,
}

/// A site's segment, and its position there.
pub type Place = (usize, u32);

/// A project's sites as one file sees them: without its own, and with those of its neighbours first.
#[derive(Default)]
pub struct Neighbourhood<'s> {
    pub segments: &'s [Segment],
    /// The runs before the file and those after it, nearest first.
    pub sides: [Vec<Run>; 2],
}

impl<'s> Neighbourhood<'s> {
    /// Visits up to `reach` sites on each side of the file, nearest first. Returns how many there are in all.
    pub fn visit(&self, key: Key, reach: usize, mut visit: impl FnMut(&'s Site, Place)) -> usize {
        let mut total = 0;
        let postings: Vec<&[u64]> = self.segments.iter().map(|segment| segment.postings(key)).collect();
        for (side, runs) in self.sides.iter().enumerate() {
            let mut left = reach;
            for Run { segment, sites } in runs.iter().filter(|run| !postings[run.segment].is_empty()) {
                let [start, end] =
                    [sites.start, sites.end].map(|at| postings[*segment].partition_point(|it| (*it as u32) < at));
                let own = &postings[*segment][start..end];
                let all = self.segments[*segment].sites();
                let count = left.min(own.len());
                preload(all, if side == 0 { &own[own.len() - count..] } else { &own[..count] });
                for nth in 0..count {
                    let at = own[if side == 0 { own.len() - 1 - nth } else { nth }] as u32;
                    visit(&all[at as usize], (*segment, at));
                }
                total += own.len();
                left = left.saturating_sub(own.len());
            }
        }
        total
    }
}

/// The sites are scattered in memory. A loop that does nothing else waits for many of them at once.
fn preload(sites: &[Site], postings: &[u64]) {
    let mut sum = 0;
    for &posting in postings {
        let Site { context, name, .. } = &sites[posting as u32 as usize];
        sum ^= name ^ u32::from(context.slots[0] ^ context.slots[SLOTS - 1]);
    }
    std::hint::black_box(sum);
}
