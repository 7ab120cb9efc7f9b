//! The strongest firings of every neuron, so that listing one neuron's top methods reads no activations.

use std::cmp::Ordering;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse};
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::progress::Progress;
use crate::store::{Shard, part_of};
use crate::tables::read::{Neuron, Snapshot};
use crate::tables::{ActivationRow, MethodRow};

/// Of each neuron, in each segment.
const KEPT: usize = 64;

/// One method firing one neuron.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Firing {
    pub method: MethodId,
    pub body_hash: i64,
    pub value: f32,
    /// A position among the snapshot's shards. In a segment, it is one among the groups.
    pub shard: u32,
}

/// Methods with the same body have the same value, and so are neighbours.
pub fn strongest_first(a: &Firing, b: &Firing) -> Ordering {
    b.value.total_cmp(&a.value).then((a.body_hash, a.method).cmp(&(b.body_hash, b.method)))
}

/// The `count` strongest distinct methods, or all if there are fewer. `None` if too few are kept to tell.
pub fn strongest(
    snapshot: &Snapshot,
    neuron: &Neuron,
    count: usize,
    progress: &dyn Progress,
) -> Result<Option<Vec<Firing>>> {
    if count > KEPT {
        return Ok(None);
    }
    let key = |shard| <Segment as segments::Segment>::key(snapshot, shard);
    let positions: FxHashMap<u64, u32> = snapshot.shards().into_iter().map(key).zip(0..).collect();
    let mut firings = Vec::new();
    let mut last_of_full_lists = Vec::new();
    for InUse { segment, alive, .. } in segments::catch_up::<Segment>(snapshot, &[], progress)? {
        let list = segment.of(neuron);
        for firing in list {
            let (group, _) = segment.catalogue.groups[firing.shard as usize];
            if alive.contains(&group) {
                firings.push(Firing { shard: positions[&group], ..*firing });
            }
        }
        last_of_full_lists.extend(list.get(KEPT - 1).copied());
    }
    // Below the end of a full list, there may be firings that were not kept.
    let limit = last_of_full_lists.into_iter().min_by(strongest_first);
    firings.retain(|firing| limit.is_none_or(|limit| strongest_first(firing, &limit).is_le()));
    firings.sort_unstable_by(strongest_first);
    firings.dedup_by_key(|firing| firing.body_hash);
    firings.truncate(count);
    Ok((firings.len() == count || limit.is_none()).then_some(firings))
}

struct Segment {
    catalogue: Catalogue,
    firings: Bytes,
}

#[derive(Default, Serialize, Deserialize)]
struct Catalogue {
    /// Each one's key, and its number of methods.
    groups: Vec<(u64, usize)>,
    /// For each layer of each network, where each neuron's firings start, and where the last one's end.
    starts: Vec<(Text, i32, Vec<u32>)>,
}

impl Segment {
    fn of(&self, neuron: &Neuron) -> &[Firing] {
        let mut layers = self.catalogue.starts.iter();
        let layer = layers.find(|(network, layer, _)| *network == neuron.network && *layer == neuron.layer);
        match layer.and_then(|(.., starts)| starts.get(neuron.neuron as usize..)) {
            Some(&[start, end, ..]) => &bytemuck::cast_slice(&self.firings)[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// One neuron's strongest firings so far.
#[derive(Clone, Default)]
struct Best {
    firings: Vec<Firing>,
    least: f32,
}

impl Best {
    /// A copy in another shard stays, since either shard may be the first to change.
    fn trim(&mut self) {
        self.firings.sort_unstable_by(strongest_first);
        self.firings.dedup_by_key(|firing| (firing.body_hash, firing.shard));
        self.firings.truncate(KEPT);
        self.least = self.firings.get(KEPT - 1).map_or(0.0, |last| last.value);
    }
}

/// By layer and neuron.
fn best_of_network(
    snapshot: &Snapshot,
    network: &str,
    shards: &[(Group, &Shard)],
    progress: &dyn Progress,
) -> Result<Vec<Vec<Best>>> {
    let mut layers: Vec<Vec<Best>> = Vec::new();
    for (position, (group, shard)) in (0..).zip(shards) {
        let methods =
            snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id", "body_hash"])?;
        let bodies: FxHashMap<_, _> = methods.iter().map(|row| (row.method_id, row.body_hash)).collect();
        let file = shard.tables.get(&part_of::<ActivationRow>(network));
        for row in snapshot.store.read_columns::<ActivationRow>(file, ActivationRow::VALUES)? {
            let best = grown_to(grown_to(&mut layers, row.layer), row.neuron);
            if row.value >= best.least {
                let method = row.method_id;
                best.firings.push(Firing { method, body_hash: bodies[&method], value: row.value, shard: position });
                if best.firings.len() == 2 * KEPT {
                    best.trim();
                }
            }
        }
        progress.advance(group.methods / snapshot.manifest.models.networks.len());
    }
    Ok(layers)
}

fn grown_to<T: Default>(items: &mut Vec<T>, position: i32) -> &mut T {
    if items.len() <= position as usize {
        items.resize_with(position as usize + 1, T::default);
    }
    &mut items[position as usize]
}

impl segments::Segment for Segment {
    const PURPOSE: &str = "neurons";
    /// A segment's size hardly grows with its methods, so there are few.
    const LIMITS: Limits = Limits { segment_methods: 2_000_000, thread_methods: 20_000 };

    fn key(_: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&(KEPT, shard.fingerprint()))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], progress: &dyn Progress) -> Result<Self> {
        let groups = shards.iter().map(|(group, _)| (group.key, group.methods)).collect();
        let mut catalogue = Catalogue { groups, starts: Vec::new() };
        let mut firings = Vec::new();
        for network in snapshot.manifest.models.networks.keys() {
            for (layer, neurons) in (0..).zip(best_of_network(snapshot, network, shards, progress)?) {
                let mut starts = vec![firings.len() as u32];
                for mut best in neurons {
                    best.trim();
                    firings.append(&mut best.firings);
                    starts.push(firings.len() as u32);
                }
                catalogue.starts.push((network.into(), layer, starts));
            }
        }
        Ok(Self { catalogue, firings: crate::packed::aligned(bytemuck::pod_collect_to_vec(&firings)) })
    }

    fn groups(&self) -> Vec<Group> {
        self.catalogue.groups.iter().map(|&(key, methods)| Group { key, methods }).collect_vec()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, &self.catalogue, &self.firings);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        files.read(name).map(|(catalogue, firings)| Self { catalogue, firings })
    }
}
