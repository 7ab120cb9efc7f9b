//! Decides which tests reach a change.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chains::Chains;
use super::classpaths::{Classpaths, RootId};
use super::node::{Event, Node};
use super::program::Program;
use super::ranking::Closeness;
use super::reach::Distances;
use super::seeds::Seeds;
use super::test_classes::TestUnit;
use super::test_sets::TESTS_AT_ONCE;
use crate::query::comparison::Comparison;
use crate::resolve::simple_name;

pub struct Selection<'p> {
    pub tests: Vec<Chosen<'p>>,
    /// Why whole modules were selected.
    pub reasons: Vec<String>,
}

pub struct Chosen<'p> {
    pub unit: &'p TestUnit,
    pub cause: Cause,
    pub closeness: Closeness,
}

pub enum Cause {
    /// From a changed node to the test.
    Chain(Vec<Node>),
    /// A position in [`Selection::reasons`].
    Reason(usize),
}

/// What the tests of one source root have in common.
struct View {
    classpath: FxHashSet<RootId>,
    /// The changed nodes that are on it.
    targets: Vec<Node>,
    /// The first reason that applies to it.
    reason: Option<usize>,
    is_in_changed_module: bool,
}

struct Search<'p> {
    program: &'p Program,
    classpaths: &'p Classpaths,
    views: FxHashMap<RootId, View>,
    /// To any change, whichever class path it is on.
    distances: Distances,
    additions: Distances,
}

pub fn select<'p>(
    program: &'p Program,
    classpaths: &'p Classpaths,
    seeds: &Seeds,
    comparison: &Comparison,
) -> Selection<'p> {
    let search = Search::new(program, classpaths, seeds);
    let mut reasons: Vec<String> = seeds.opaque.iter().map(|change| change.reason.clone()).collect();
    let mut reason_for_all = None;
    let tools = &program.build_tools;
    let chains = search.chains(tools);
    if let Some((tool, _)) =
        tools.iter().zip(chains).find(|(tool, chain)| chain.is_some() || search.view(tool).reason.is_some())
    {
        reason_for_all = Some(reasons.len());
        reasons.push(format!("the change reaches {}, which the build runs", tool.name));
    }

    let mut tests = Vec::new();
    for (unit, chain) in program.tests.iter().zip(search.chains(&program.tests)) {
        let view = search.view(unit);
        let closeness = Closeness {
            to_change: chain.as_ref().map(|&(_, steps)| steps),
            to_addition: program.graph.nearest(&[unit.start], &search.additions),
            is_in_changed_module: view.is_in_changed_module,
        };
        let reason = view.reason.or(reason_for_all.filter(|_| unit.file.repo == comparison.repo));
        if let Some(cause) = chain.map(|(nodes, _)| Cause::Chain(nodes)).or(reason.map(Cause::Reason)) {
            tests.push(Chosen { unit, cause, closeness });
        }
    }
    Selection { tests, reasons }
}

pub fn starts_of(unit: &TestUnit, classpath: &FxHashSet<RootId>, classpaths: &Classpaths) -> Vec<Node> {
    let roots = classpath.iter().map(|&id| Node::on_classpath(classpaths.roots[id].source.key()));
    [unit.start].into_iter().chain(roots).collect()
}

impl<'p> Search<'p> {
    fn new(program: &'p Program, classpaths: &'p Classpaths, seeds: &Seeds) -> Self {
        let namesakes =
            program.types().filter(|ty| seeds.removed_types.iter().any(|name| name == simple_name(&ty.name)));
        let namesakes: Vec<Node> = namesakes.map(|ty| Node::of_type(Event::Named, &ty.name)).collect();
        let changed_modules =
            seeds.by_roots.keys().flatten().map(|&id| &classpaths.roots[id].module).collect::<FxHashSet<_>>();

        let mut views = FxHashMap::default();
        for id in program.tests.iter().chain(&program.build_tools).map(|unit| classpaths.id(&unit.root)).unique() {
            let classpath = classpaths.needed_by(&[id]);
            let sees = |roots: &[RootId]| roots.iter().any(|root| classpath.contains(root));
            let visible = seeds.by_roots.iter().filter(|(roots, _)| sees(roots));
            let mut targets: Vec<Node> = visible.flat_map(|(_, seeds)| seeds).map(|seed| seed.node).collect();
            if !targets.is_empty() {
                targets.extend(&namesakes);
            }
            targets.sort_unstable();
            let reason = seeds.opaque.iter().position(|change| sees(&change.roots));
            let is_in_changed_module = changed_modules.contains(&classpaths.roots[id].module);
            views.insert(id, View { classpath, targets, reason, is_in_changed_module });
        }
        let all: Vec<Node> = views.values().flat_map(|view| &view.targets).copied().unique().collect();
        let graph = &program.graph;
        let (distances, additions) = rayon::join(|| graph.distances(&all), || graph.distances(&seeds.additions));
        Self { program, classpaths, views, distances, additions }
    }

    fn view(&self, unit: &TestUnit) -> &View {
        &self.views[&self.classpaths.id(&unit.root)]
    }

    /// For each, its shortest chain to a change with its length, if it has one.
    fn chains(&self, units: &[TestUnit]) -> Vec<Option<(Vec<Node>, u32)>> {
        let graph = &self.program.graph;
        let mut candidates = Vec::new();
        for (position, unit) in units.iter().enumerate() {
            let view = self.view(unit);
            let starts = starts_of(unit, &view.classpath, self.classpaths);
            if !view.targets.is_empty() && graph.nearest(&starts, &self.distances).is_some() {
                candidates.push((position, starts));
            }
        }
        let search = |batch: &[(usize, Vec<Node>)]| {
            let reached = graph.reach(&batch.iter().map(|(_, starts)| starts.clone()).collect_vec());
            let mut chains = Chains::new(&reached, &self.distances);
            let chain_of = |(test, (position, starts)): (usize, &(usize, Vec<Node>))| {
                let targets = &self.view(&units[*position]).targets;
                let has_any = targets.iter().any(|&node| reached.includes(test, node));
                (*position, if has_any { chains.shortest(test, starts, targets) } else { None })
            };
            batch.iter().enumerate().map(chain_of).collect::<Vec<_>>()
        };
        let batches = candidates.len().div_ceil(TESTS_AT_ONCE).max(1).next_multiple_of(rayon::current_num_threads());
        let batch_size = candidates.len().div_ceil(batches).max(1);
        let mut chains = vec![None; units.len()];
        for (position, chain) in candidates.par_chunks(batch_size).flat_map_iter(search).collect::<Vec<_>>() {
            chains[position] = chain;
        }
        chains
    }
}
