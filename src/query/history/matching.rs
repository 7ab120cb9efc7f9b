//! Finds which method of one version became which of the next.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use itertools::Itertools;

use super::changes::{Change, Version};
use crate::facts::{Text, last_segment};

/// Methods with fewer tokens than this are too alike for their bodies to prove a rename.
const MIN_RENAME_TOKENS: usize = 12;
/// The likeness of two bodies, with the bonuses below, must reach this.
const MIN_SCORE: f32 = 0.8;
const SAME_TYPE: f32 = 0.25;
const SAME_NAME: f32 = 0.3;
const SAME_PARAMETERS: f32 = 0.05;
/// A type whose methods all have new names is a renamed one if their code is this alike.
const MIN_TYPE_LIKENESS: f32 = 0.5;
const MAX_TYPE_PAIRS: usize = 2500;
/// Beyond this many pairs, only methods that share a name or a type are compared.
const MAX_PAIRS: usize = 250_000;

type Pair = (Version, Version);

/// Takes the pairs out of the old and the new side, from the strongest evidence to the weakest.
pub fn take_matches(sides: &mut [Vec<Version>; 2]) -> Vec<Pair> {
    let renamed_types = renamed_types(sides);
    let type_of = |it: &Version| renamed_types.get(&it.type_name).unwrap_or(&it.type_name).clone();
    let mut pairs = take_unique(sides, |it| Some(it.method_id));
    pairs.extend(take_unique(sides, |it| Some((type_of(it), plain_signature(it)))));
    pairs.extend(take_unique(sides, |it| Some((Text::new(last_segment(&it.type_name)), it.signature.clone()))));
    pairs.extend(take_unique(sides, |it| Some(it.body_hash)));
    pairs.extend(take_unique(sides, |it| (it.tokens >= MIN_RENAME_TOKENS).then_some(it.nameless_hash)));
    pairs.extend(take_alike(sides, &type_of));
    pairs.extend(take_unique(sides, |it| Some((type_of(it), Text::new(plain_name(it))))));
    pairs
}

/// For a method that has no match, the likest one of its class that had its name and has gone or been renamed.
pub fn namesake_of<'c>(added: &Version, changes: &'c [Change]) -> Option<&'c Version> {
    let has_lost_name = |change: &&Change| change.new.as_ref().is_none_or(|new| new.name != added.name);
    let olds = changes.iter().filter(has_lost_name).filter_map(|change| change.old.as_ref());
    let namesakes = olds.filter(|old| old.type_name == added.type_name && old.name == added.name);
    let alike = |old: &Version| likeness(&old.shingles, &added.shingles);
    namesakes.max_by(|a, b| alike(a).total_cmp(&alike(b)))
}

/// A constructor's name changes with its class's.
fn plain_name(version: &Version) -> &str {
    if version.is_constructor { "new" } else { &version.name }
}

fn parameters(version: &Version) -> &str {
    version.signature.strip_prefix(version.name.as_str()).unwrap_or_default()
}

fn plain_signature(version: &Version) -> String {
    format!("{}{}", plain_name(version), parameters(version))
}

/// The new name of each type that has gone, if a new type has most of its methods or of its code.
fn renamed_types([old, new]: &[Vec<Version>; 2]) -> HashMap<Text, Text> {
    let [old_sizes, new_sizes] = [old, new].map(|side| side.iter().counts_by(|it| &it.type_name));
    let gone = old.iter().filter(|it| !new_sizes.contains_key(&it.type_name));
    let come = new.iter().filter(|it| !old_sizes.contains_key(&it.type_name));
    let by_name = come.clone().map(|it| (plain_name(it), &it.type_name)).unique().into_group_map();

    let mut shared = HashMap::<(&Text, &Text), usize>::new();
    for (name, from) in gone.clone().map(|it| (plain_name(it), &it.type_name)) {
        // A name that many new types have says little, and would cost much.
        for &to in by_name.get(name).filter(|types| types.len() <= 20).into_iter().flatten() {
            *shared.entry((from, to)).or_default() += 1;
        }
    }
    let share = |(from, to): (&Text, &Text), count: usize| {
        let keeps_name = last_segment(from) == last_segment(to);
        200 * count / (old_sizes[from] + new_sizes[to]) + if keeps_name { 100 } else { 0 }
    };
    let likely = shared.into_iter().filter(|&(types, count)| count > 1 && share(types, count) >= 60);
    let by_names = likely.sorted_by_key(|&(types, count)| (std::cmp::Reverse(share(types, count)), types));
    let mut renamed = HashMap::new();
    let mut taken = HashSet::new();
    for (from, to) in by_names.map(|(types, _)| types).chain(alike_types(gone, come)) {
        if !renamed.contains_key(from) && taken.insert(to) {
            renamed.insert(from.clone(), to.clone());
        }
    }
    renamed
}

/// The likest first.
fn alike_types<'v>(
    gone: impl Iterator<Item = &'v Version>,
    come: impl Iterator<Item = &'v Version>,
) -> Vec<(&'v Text, &'v Text)> {
    let types = [gone.into_group_map_by(|it| &it.type_name), come.into_group_map_by(|it| &it.type_name)];
    if types[0].len() * types[1].len() > MAX_TYPE_PAIRS {
        return Vec::new();
    }
    let code =
        |methods: &[&Version]| methods.iter().flat_map(|it| &it.shingles).copied().sorted_unstable().collect_vec();
    let [gone, come] = types.map(|side| side.into_iter().map(|(name, methods)| (name, code(&methods))).collect_vec());
    let mut alike = Vec::new();
    for ((from, old), (to, new)) in gone.iter().cartesian_product(&come) {
        let likeness = likeness(old, new);
        if likeness >= MIN_TYPE_LIKENESS && old.len().min(new.len()) >= 3 * MIN_RENAME_TOKENS {
            alike.push((likeness, *from, *to));
        }
    }
    alike.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    alike.into_iter().map(|(_, from, to)| (from, to)).collect()
}

/// Those whose key exactly one method has on each side.
fn take_unique<K: Hash + Eq>(sides: &mut [Vec<Version>; 2], key: impl Fn(&Version) -> Option<K>) -> Vec<Pair> {
    let mut groups = HashMap::<K, [Vec<usize>; 2]>::new();
    for (side, methods) in sides.iter().enumerate() {
        for (position, method) in methods.iter().enumerate() {
            if let Some(key) = key(method) {
                groups.entry(key).or_default()[side].push(position);
            }
        }
    }
    let unique = groups.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
    take(sides, unique.map(|[old, new]| (old[0], new[0])))
}

fn take_alike(sides: &mut [Vec<Version>; 2], type_of: &impl Fn(&Version) -> Text) -> Vec<Pair> {
    let [old, new] = &*sides;
    let [old_types, new_types] = [old, new].map(|side| side.iter().map(type_of).collect_vec());
    let by_type = new_types.iter().zip(0..).into_group_map();
    let by_name = new.iter().map(plain_name).zip(0..).into_group_map();
    let mut scored = Vec::new();
    for (from, before) in old.iter().enumerate() {
        let candidates: Vec<usize> = if old.len() * new.len() <= MAX_PAIRS {
            (0..new.len()).collect()
        } else {
            let related = by_type.get(&old_types[from]).into_iter().chain(by_name.get(plain_name(before)));
            related.filter(|group| group.len() * old.len() <= 20 * MAX_PAIRS).flatten().copied().collect()
        };
        for to in candidates {
            let score = score(before, &new[to], old_types[from] == new_types[to]);
            if score >= MIN_SCORE {
                scored.push((score, from, to));
            }
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    take(sides, scored.into_iter().map(|(_, from, to)| (from, to)))
}

fn score(old: &Version, new: &Version, has_same_type: bool) -> f32 {
    let has_same_name = plain_name(old) == plain_name(new);
    if !has_same_name && old.tokens.min(new.tokens) < MIN_RENAME_TOKENS {
        return 0.0;
    }
    let bonuses =
        [(has_same_type, SAME_TYPE), (has_same_name, SAME_NAME), (parameters(old) == parameters(new), SAME_PARAMETERS)];
    let bonus: f32 = bonuses.iter().filter(|(holds, _)| *holds).map(|(_, bonus)| bonus).sum();
    bonus + likeness(&old.shingles, &new.shingles)
}

/// Dice's coefficient of two sorted bags.
pub fn likeness(one: &[u32], other: &[u32]) -> f32 {
    let shared = one.iter().merge_join_by(other, Ord::cmp).filter(|pair| pair.is_both()).count();
    2.0 * shared as f32 / (one.len() + other.len()).max(1) as f32
}

/// In the order given. A pair is passed over if one of its methods has been taken.
fn take(sides: &mut [Vec<Version>; 2], positions: impl Iterator<Item = (usize, usize)>) -> Vec<Pair> {
    let [mut old, mut new] = sides.each_mut().map(|side| side.drain(..).map(Some).collect_vec());
    let mut pairs = Vec::new();
    for (from, to) in positions {
        if old[from].is_some() && new[to].is_some() {
            pairs.extend(old[from].take().zip(new[to].take()));
        }
    }
    *sides = [old, new].map(|side| side.into_iter().flatten().collect());
    pairs
}
