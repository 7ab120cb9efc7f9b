//! What a behaviour network is trained on: distinct fragments, as sets of the features that several projects have.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::TrainingMethod;
use crate::java::structure::{Feature, FeatureFinder, Occurrence, Structure};

/// A feature must be in this many files and projects, or in fewer where there are few.
const MIN_FILES: usize = 12;
const MIN_PROJECTS: usize = 4;
const MIN_FEATURES: usize = 4;

/// A feature's position here is its number.
pub struct Vocabulary {
    pub features: Vec<Feature>,
    /// The logarithm of the number of fragments for each one that has it.
    pub rarities: Vec<f32>,
    /// One occurrence of each, which tells what kind of feature it is.
    pub samples: Vec<Occurrence>,
}

pub struct Fragment {
    /// Their numbers, in order.
    pub features: Vec<u32>,
    /// A position among the methods.
    pub method: usize,
    pub items: Range<usize>,
    pub project: u64,
    /// How many control constructs it has, itself included.
    pub controls: usize,
}

impl Vocabulary {
    pub fn new(methods: &[TrainingMethod], structures: &[Structure]) -> Self {
        let by_project = methods.iter().zip(structures).into_group_map_by(|(method, _)| method.project);
        let count_files = |methods: Vec<(&TrainingMethod, &Structure)>| {
            let mut finder = FeatureFinder::default();
            let mut counts = FxHashMap::<Feature, (usize, Occurrence)>::default();
            for file in methods.chunk_by(|a, b| a.0.file == b.0.file) {
                let mut features = FxHashMap::default();
                for (_, structure) in file {
                    features.extend(finder.find(structure).iter().map(|it| (it.feature, *it)));
                }
                for (feature, sample) in features {
                    counts.entry(feature).or_insert((0, sample)).0 += 1;
                }
            }
            counts
        };
        // Two features may share a hash, and then the first project decides which is the sample.
        let in_order = by_project.into_iter().sorted_by_key(|(project, _)| *project).map(|(_, methods)| methods);
        let projects: Vec<_> = in_order.collect_vec().into_par_iter().map(count_files).collect();
        let mut totals = FxHashMap::<Feature, (usize, usize, Occurrence)>::default();
        for (&feature, &(files, sample)) in projects.iter().flatten() {
            let total = totals.entry(feature).or_insert((0, 0, sample));
            total.0 += files;
            total.1 += 1;
        }
        let min_files = MIN_FILES.min(2 + methods.len() / 10_000);
        let min_projects = MIN_PROJECTS.min(projects.len().div_ceil(3));
        totals.retain(|_, &mut (files, projects, _)| files >= min_files && projects >= min_projects);
        let samples = totals.into_values().map(|(.., sample)| sample).sorted_by_key(|it| it.feature).collect_vec();
        Self { features: samples.iter().map(|it| it.feature).collect(), rarities: Vec::new(), samples }
    }
}

/// In random order. Also works out the vocabulary's rarities.
pub fn draw(
    methods: &[TrainingMethod],
    structures: &[Structure],
    vocabulary: &mut Vocabulary,
    seed: u64,
) -> Vec<Fragment> {
    let numbers: FxHashMap<Feature, u32> = vocabulary.features.iter().copied().zip(0..).collect();
    let of_method = |finder: &mut FeatureFinder, (method, structure): (usize, &Structure)| {
        let all = finder.find(structure);
        let ranges = structure.fragments();
        let mut fragments = Vec::new();
        for (at, items) in ranges.iter().enumerate() {
            let known = Occurrence::within(all, items.clone()).filter_map(|it| numbers.get(&it.feature).copied());
            let features = known.sorted_unstable().dedup().collect_vec();
            let inside = ranges[at..].iter().take_while(|inner| inner.start < items.end);
            let controls = inside.filter(|inner| inner.start > 0).count();
            let project = methods[method].project;
            fragments.push(Fragment { features, method, items: items.clone(), project, controls });
        }
        fragments
    };
    let of_methods = structures.par_iter().enumerate().map_init(FeatureFinder::default, of_method);
    let mut fragments: Vec<Fragment> =
        of_methods.flatten_iter().filter(|it| it.features.len() >= MIN_FEATURES).collect();
    fragments.par_sort_by(|a, b| a.features.cmp(&b.features));
    fragments.dedup_by(|a, b| a.features == b.features);

    let mut counts = vec![1.0f32; numbers.len()];
    for &feature in fragments.iter().flat_map(|fragment| &fragment.features) {
        counts[feature as usize] += 1.0;
    }
    vocabulary.rarities = counts.iter().map(|count| ((fragments.len() + 2) as f32 / count).ln()).collect();

    fastrand::Rng::with_seed(seed).shuffle(&mut fragments);
    fragments
}
