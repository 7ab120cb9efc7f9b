//! Whether tags and neurons find what code does, among all the methods of an index.

mod rules;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::error::Result;
use crate::facts::{MethodId, fingerprint};
use crate::java::Extractor;
use crate::java::structure::{FeatureFinder, Structure};
use crate::models::labels::Absentees;
use crate::models::tags::to_structure;
use crate::progress::Progress;
use crate::query::Snapshot;
use crate::tables::MethodRow;
use crate::tables::read::neurons;
use rules::RULES;

const EXAMPLES: usize = 5;
/// Precision is of this many methods, or of as many as are right.
const TOP: usize = 20;
/// How many sets of examples each behaviour gets.
const TRIALS: u64 = 3;
/// A behaviour must be in this many files.
const MIN_FILES: usize = 3 * EXAMPLES;

/// Shares are from 0 to 1.
#[derive(Debug, Serialize)]
pub struct Row {
    pub behaviour: &'static str,
    pub methods: usize,
    /// The precision of the best 20 methods of the best neuron, which is picked on half of the files and scored on the others.
    pub neuron: f64,
    pub best_neuron: String,
    #[serde(flatten)]
    pub tag: TagScores,
}

/// For tags from five examples, whose own files and copies do not count.
#[derive(Debug, Default, Serialize)]
pub struct TagScores {
    /// The precision of the best 20 methods.
    pub tag: f64,
    /// Of all the tagged methods.
    pub precision: f64,
    pub recall: f64,
    /// How far the tag's own estimate is from that precision.
    pub estimate_error: f64,
}

struct Subject {
    id: MethodId,
    file: u64,
    body_hash: i64,
    structure: Structure,
    /// Whether it has each behaviour.
    has: [bool; RULES.len()],
}

/// Leaves out the behaviours that are too rare here.
pub fn evaluate(snapshot: &Snapshot, network: &str, progress: &dyn Progress) -> Result<Vec<Row>> {
    progress.begin("finding behaviours", RULES.len());
    let subjects = subjects(snapshot)?;
    let neurons = neurons::of_network(snapshot, network)?;
    let tops = strongest(snapshot, &neurons, &subjects)?;
    let mut rows = Vec::new();
    for (rule, (behaviour, _)) in RULES.iter().enumerate() {
        progress.advance(1);
        let right = subjects.iter().filter(|it| it.has[rule]).collect_vec();
        let distinct = right.iter().copied().unique_by(|it| it.file).unique_by(|it| it.body_hash).collect_vec();
        let hits = |methods: &[&Subject]| methods.iter().filter(|it| it.has[rule]).count();
        let best = (0..tops.len()).rev().max_by_key(|&neuron| hits(&tops[neuron][0]));
        let Some(best) = best.filter(|_| distinct.len() >= MIN_FILES) else { continue };
        let top = right.iter().filter(|it| half(it) == 1).count().clamp(1, TOP);
        let scored = &tops[best][1];

        let mut tag = TagScores::default();
        for trial in 0..TRIALS {
            let mut examples = distinct.clone();
            fastrand::Rng::with_seed(trial).shuffle(&mut examples);
            try_tag(snapshot, &subjects, &examples[..EXAMPLES], rule, &mut tag)?;
        }
        rows.push(Row {
            behaviour,
            methods: right.len(),
            neuron: hits(&scored[..top.min(scored.len())]) as f64 / top as f64,
            best_neuron: neurons[best].label(),
            tag,
        });
    }
    Ok(rows)
}

fn subjects(snapshot: &Snapshot) -> Result<Vec<Subject>> {
    let columns = ["method_id", "repo", "path", "kind", "body_hash", "source"];
    let rows = snapshot.scan(&columns, |row: MethodRow| (row.kind == "method").then_some(row))?;
    let read = |extractor: &mut Extractor, row: &MethodRow| {
        extractor.extract_member(&row.source, |method| Subject {
            id: row.method_id,
            file: fingerprint(&(&row.repo, &row.path)),
            body_hash: row.body_hash,
            structure: Structure::read(method.syntax),
            has: RULES.map(|(_, rule)| rule(method.syntax)),
        })
    };
    Ok(rows.par_iter().map_init(Extractor::for_text, read).flatten().collect())
}

fn half(subject: &Subject) -> usize {
    (subject.file % 2) as usize
}

/// For each neuron and each half of the files, the methods for which it fires most.
fn strongest<'s>(
    snapshot: &Snapshot,
    neurons: &[neurons::Neuron],
    subjects: &'s [Subject],
) -> Result<Vec<[Vec<&'s Subject>; 2]>> {
    let by_id: FxHashMap<MethodId, &Subject> = subjects.iter().map(|it| (it.id, it)).collect();
    let mut firings = vec![[Vec::new(), Vec::new()]; neurons.len()];
    for shard in snapshot.shards() {
        for (id, fired) in neurons::activations(snapshot, shard, neurons)? {
            let Some(&subject) = by_id.get(&id) else { continue };
            for activation in fired {
                firings[activation.neuron][half(subject)].push((activation.value, subject));
            }
        }
    }
    Ok(firings.into_iter().map(|halves| halves.map(|it| best_first(it).take(2 * TOP).collect())).collect())
}

fn best_first(scored: Vec<(f32, &Subject)>) -> impl Iterator<Item = &Subject> {
    scored.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.1.id.cmp(&b.1.id))).map(|(_, subject)| subject)
}

/// Adds one trial's part to the means.
fn try_tag(
    snapshot: &Snapshot,
    all: &[Subject],
    examples: &[&Subject],
    rule: usize,
    means: &mut TagScores,
) -> Result<()> {
    let mut names = examples.iter().map(|it| it.id.to_string()).collect_vec();
    let (fit, quality) = to_structure::fit(snapshot, &mut names, &mut [], &mut Absentees::Refuse)?;
    let weights = fit.pattern.as_ref().expect("it is fitted to structure").weights();
    let files: FxHashSet<u64> = examples.iter().map(|it| it.file).collect();
    let is_counted =
        |it: &&Subject| !files.contains(&it.file) && examples.iter().all(|own| own.body_hash != it.body_hash);
    let counted = all.iter().filter(is_counted).collect_vec();
    let score = |finder: &mut FeatureFinder, subject: &&Subject| {
        fit.score(weights.evidence(finder.find(&subject.structure), subject.structure.len()))
    };
    let scores: Vec<Option<f32>> = counted.par_iter().map_init(FeatureFinder::default, score).collect();
    let scored = scores.into_iter().zip(&counted).filter_map(|(score, subject)| Some((score?, *subject))).collect();
    let tagged = best_first(scored).collect_vec();

    let hits = |methods: &[&Subject]| methods.iter().filter(|it| it.has[rule]).count();
    let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
    let top = hits(&counted).min(TOP);
    let precision = share(hits(&tagged), tagged.len());
    let trials = TRIALS as f64;
    means.tag += share(hits(&tagged[..top.min(tagged.len())]), top) / trials;
    means.precision += precision / trials;
    means.recall += share(hits(&tagged), hits(&counted)) / trials;
    means.estimate_error += (f64::from(quality.precision) - precision).abs() / trials;
    Ok(())
}
