//! The activations of labelled methods, and folds to validate on.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::classes::Subject;
use crate::error::Result;
use crate::facts::MethodId;
use crate::neurons::Activation;
use crate::neurons::probe::Observations;
use crate::tables::read::neurons;
use crate::tables::read::{Neuron, Snapshot};

/// A network's neurons, and their stored activations for these methods.
pub fn observe(
    snapshot: &Snapshot,
    network: &str,
    methods: &[&Subject],
    labels: Vec<bool>,
) -> Result<(Vec<Neuron>, Observations)> {
    let neurons = neurons::of_network(snapshot, network)?;
    let shards = snapshot.shards();
    let by_shard = methods.iter().map(|it| (it.shard, it.id)).into_group_map();
    let read = |(shard, ids): (usize, Vec<MethodId>)| {
        let fired = neurons::activations(snapshot, shards[shard], &neurons)?.into_iter();
        Ok(fired.filter(|(id, _)| ids.contains(id)).collect_vec())
    };
    let fired: Vec<_> = by_shard.into_par_iter().map(read).collect::<Result<_>>()?;
    let fired: FxHashMap<MethodId, Vec<Activation>> = fired.into_iter().flatten().collect();
    let each = methods.iter().map(|it| fired.get(&it.id).map_or(&[][..], Vec::as_slice));
    let observed = Observations::new(labels, neurons.len(), each);
    Ok((neurons, observed))
}

/// Each method's fold. Files go whole, each to the fold that has least of its kind.
pub fn deal_files(methods: &[&Subject], labels: &[bool], folds: usize) -> Vec<usize> {
    let mut files = FxHashMap::<u64, [usize; 2]>::default();
    for (method, &label) in methods.iter().zip(labels) {
        files.entry(method.file).or_default()[usize::from(label)] += 1;
    }
    let mut sizes = vec![[0; 2]; folds];
    let mut dealt = FxHashMap::default();
    for (file, own) in files.into_iter().sorted_by_key(|&(file, own)| (std::cmp::Reverse(own[1]), file)) {
        let fold = (0..folds).min_by_key(|&fold| sizes[fold][usize::from(own[1] > 0)]).unwrap_or_default();
        sizes[fold] = [sizes[fold][0] + own[0], sizes[fold][1] + own[1]];
        dealt.insert(file, fold);
    }
    methods.iter().map(|method| dealt[&method.file]).collect()
}
