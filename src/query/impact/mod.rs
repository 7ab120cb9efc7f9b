//! The tests that a change can affect, the likeliest to fail first.
//!
//! Invariant: where the code leaves a doubt, more tests are selected. Each file gives rules such as "if this method runs,
//! that one does" and "if this method is called and that class has an instance, its override runs". Following them from
//! one test class gives all that it can bring about. It is selected if that includes something that changed.

pub mod arguments;
mod cache;
mod chains;
mod classpaths;
mod node;
mod program;
mod ranking;
mod reach;
mod reflection;
mod resources;
mod rules;
mod seeds;
mod selection;
mod shard;
mod test_classes;
mod test_sets;
mod unreached;
mod why;

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use self::cache::Cache;
use self::classpaths::{Classpaths, RootId};
use self::node::Node;
use self::program::{Inputs, Program};
use self::ranking::Ranker;
pub use self::unreached::unreached;
use super::Window;
use super::comparison::Comparison;
use super::history::changes::{Change, Diff};
use super::history::declarations::{DeclarationChange, DeclarationKind, Difference};
use crate::error::Result;
use crate::facts::{Key, MethodId, Text, last_segment};
use crate::progress::Progress;
use crate::project::decode_build_file;
use crate::tables::MethodRow;
use crate::tables::read::{Method, Snapshot, methods};

const MAX_BUILD_FILE_BYTES: usize = 4 << 20;

pub struct Request<'r> {
    pub repo: Option<&'r str>,
    /// By default `HEAD`.
    pub old: Option<&'r str>,
    /// By default the work tree.
    pub new: Option<&'r str>,
    /// Which of the callers to list.
    pub callers: Window,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Impact {
    pub changes: Vec<Change>,
    /// The types and fields that changed, such as `Limits#RATE`.
    pub other_changes: Vec<String>,
    /// The methods that were not changed but call or use what was, directly or not, nearest first.
    pub callers: Vec<Method>,
    /// On all pages together.
    pub caller_count: usize,
    /// The likeliest to fail first.
    pub tests: Vec<TestClass>,
    /// The changes that could not be seen through, each of which selects whole modules.
    pub caveats: Vec<String>,
    #[serde(skip)]
    pub build: arguments::Build,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TestClass {
    pub repo: Text,
    pub module: Text,
    /// The binary name of a top-level class. The tests in its nested classes belong to it.
    pub name: Text,
    pub path: Text,
    /// The shortest chain from the change to this class.
    pub why: Vec<String>,
    /// It and those of its supertypes that have nested classes with its tests.
    #[serde(skip)]
    pub nests: Vec<Text>,
    /// The folder of its source root.
    #[serde(skip)]
    pub root: Text,
}

pub fn of_change(indexed: &Snapshot, request: &Request, progress: &dyn Progress) -> Result<Impact> {
    let cache = &Cache::of(indexed);
    let comparison = Comparison::new(indexed, request.repo, request.old, request.new, progress)?;
    let snapshot = comparison.snapshot();
    let project = snapshot.store.project(&snapshot.manifest)?;
    let classpaths = Classpaths::new(snapshot, &project, cache)?;
    let seeds = seeds::of_change(&comparison, &project, &classpaths);

    let load = || {
        let build_files = read_build_files(&comparison)?;
        let opaque = seeds.opaque.iter().flat_map(|change| &change.roots);
        let changed = seeds.by_roots.keys().flatten().chain(opaque).copied().collect();
        let program = load_program(&comparison, &classpaths, changed, &build_files, cache)?;
        Ok::<_, crate::error::Error>((build_files, program))
    };
    let (loaded, ranker) = rayon::join(load, || Ranker::new(&comparison, cache));
    let (build_files, program) = loaded?;
    let ranker = ranker?;
    let selection = selection::select(&program, &classpaths, &seeds, &comparison);
    let whys = why::of_all(&selection, &program, &seeds);

    let mut scored = Vec::new();
    for (chosen, why) in selection.tests.iter().zip(whys) {
        let unit = chosen.unit;
        let test = TestClass {
            repo: unit.file.repo.clone(),
            module: classpaths.roots[classpaths.id(&unit.root)].module.trim_end_matches('/').into(),
            name: unit.name.clone(),
            path: unit.file.path.clone(),
            why,
            nests: unit.nests.clone(),
            root: unit.root.folder.clone(),
        };
        scored.push((ranker.score(unit, chosen.closeness), test));
    }
    scored.sort_by(|(a, one), (b, other)| {
        b.total_cmp(a).then_with(|| (&one.name, &one.path).cmp(&(&other.name, &other.path)))
    });

    let changed = seeds.by_roots.values().flatten().filter(|seed| seed.label.is_none()).map(|seed| seed.node);
    let callers = program.graph.callers(&changed.collect_vec());
    let build = arguments::Build { repo: comparison.repo.clone(), files: build_files };
    cache.trim();
    Ok(Impact {
        caller_count: callers.len(),
        callers: describe_methods(snapshot, &program, &request.callers.of(callers).results)?,
        tests: scored.into_iter().map(|(_, test)| test).collect(),
        caveats: selection.reasons,
        changes: comparison.diff.changes.clone(),
        other_changes: other_changes(&comparison.diff),
        build,
    })
}

/// A new or removed type stands for its fields.
fn other_changes(diff: &Diff) -> Vec<String> {
    let mut names = Vec::new();
    let mut whole_type = None;
    for DeclarationChange { declaration, difference, .. } in &diff.declarations {
        let owner = last_segment(&declaration.type_name);
        match declaration.kind {
            DeclarationKind::Type => {
                names.push(owner.into());
                whole_type = (*difference != Difference::Header).then_some(owner);
            }
            DeclarationKind::Field | DeclarationKind::EnumConstant if whole_type != Some(owner) => {
                names.push(format!("{owner}#{}", declaration.name));
            }
            _ => {}
        }
    }
    names
}

fn read_build_files(comparison: &Comparison) -> Result<BTreeMap<Text, String>> {
    let mut reader = comparison.new_source.reader()?;
    let mut files = BTreeMap::new();
    for (path, blob) in &*comparison.snapshot().source(Some(&comparison.repo))?.build_files {
        // `status` reports one that cannot be read.
        if let Ok(bytes) = reader.read(path, blob, MAX_BUILD_FILE_BYTES) {
            files.insert(path.clone(), decode_build_file(path, &bytes));
        }
    }
    Ok(files)
}

/// Only what is on a class path together with a change.
fn load_program(
    comparison: &Comparison,
    classpaths: &Classpaths,
    mut changed: Vec<RootId>,
    build_files: &BTreeMap<Text, String>,
    cache: &Cache,
) -> Result<Program> {
    // Those under `src` are fixtures of tests.
    let scripts = build_files.iter().filter(|(path, _)| {
        path.contains("src/main/groovy/") || path.contains("src/main/kotlin/") || seeds::source_set_of(path).is_none()
    });
    let run_by_build: FxHashSet<&str> = scripts.flat_map(|(_, script)| resources::run_by_build(script)).collect();
    let mut generators = Vec::new();
    for name in &run_by_build {
        let files = comparison.snapshot().places(Key::of_type(name))?;
        generators.extend(files.iter().filter_map(|file| classpaths.root_of(file)));
    }
    loop {
        let affected: Vec<RootId> = classpaths.needing(&changed).into_iter().collect();
        let roots = &classpaths.needed_by(&[&affected[..], &generators].concat());
        let resources = &read_resources(comparison.snapshot(), classpaths, roots, cache)?;
        let inputs = Inputs { classpaths, roots, resources, run_by_build: &run_by_build };
        let program = Program::load(comparison.snapshot(), &inputs, cache)?;
        // If the change reaches what the build runs, every test of the repository is selected.
        let everywhere = classpaths.find(&comparison.repo, |_| true);
        let may_reach_build = program.build_tools.iter().any(|tool| affected.contains(&classpaths.id(&tool.root)));
        if !may_reach_build || everywhere.iter().all(|root| roots.contains(root)) {
            return Ok(program);
        }
        changed.extend(everywhere);
    }
}

/// Those of each source's commit. A resource that differs in the work tree selects its modules' tests anyway.
fn read_resources(
    snapshot: &Snapshot,
    classpaths: &Classpaths,
    roots: &FxHashSet<RootId>,
    cache: &Cache,
) -> Result<Vec<(Vec<RootId>, resources::Resource)>> {
    let mut found = Vec::new();
    for state in &snapshot.manifest.sources {
        let own =
            roots.iter().map(|&id| (id, &classpaths.roots[id])).filter(|(_, root)| root.source.repo == state.name);
        let own = own.sorted_by_key(|&(id, _)| id).collect_vec();
        if let Some(commit) = state.version.commit.as_ref().filter(|_| !own.is_empty()) {
            found.extend(resources::read(&snapshot.locate(state, false)?.with_every_file(), commit, &own, cache)?);
        }
    }
    Ok(found)
}

/// In the same order.
fn describe_methods(snapshot: &Snapshot, program: &Program, nodes: &[Node]) -> Result<Vec<Method>> {
    let wanted: FxHashSet<Node> = nodes.iter().copied().collect();
    let shards = snapshot.shards();
    let read = |(position, facts): &(usize, shard::ShardFacts)| {
        if !facts.labels.iter().any(|(node, _)| wanted.contains(&node)) {
            return Ok(Vec::new());
        }
        let mut rows: Vec<MethodRow> =
            snapshot.store.read_columns(shards[*position].table::<MethodRow>(), methods::COLUMNS)?;
        rows.retain(|row| wanted.contains(&Node::method(row.method_id)));
        Ok(rows.iter().map(|row| (Node::method(row.method_id), Method::from(row))).collect())
    };
    let found: Vec<Vec<_>> = program.shards.par_iter().map(read).collect::<Result<_>>()?;
    let mut found: FxHashMap<Node, Method> = found.into_iter().flatten().collect();
    Ok(nodes.iter().filter_map(|node| found.remove(node)).collect())
}

/// For each test class, the methods whose change would select it. This is for checks against real runs.
pub fn methods_of_tests(snapshot: &Snapshot) -> Result<Vec<(Text, Vec<MethodId>)>> {
    let cache = &Cache::of(snapshot);
    let classpaths = &Classpaths::new(snapshot, &snapshot.store.project(&snapshot.manifest)?, cache)?;
    let roots = &(0..classpaths.roots.len()).collect();
    let resources = &read_resources(snapshot, classpaths, roots, cache)?;
    let program =
        Program::load(snapshot, &Inputs { classpaths, roots, resources, run_by_build: &FxHashSet::default() }, cache)?;
    let all = snapshot.scan(&["method_id", "repo", "path"], |row: MethodRow| {
        Some((row.method_id, classpaths.root_of(&crate::facts::FilePath::new(&row.repo, &row.path))?))
    })?;
    let mut found = Vec::new();
    for batch in program.tests.chunks(test_sets::TESTS_AT_ONCE) {
        let visible = batch.iter().map(|unit| classpaths.needed_by(&[classpaths.id(&unit.root)])).collect_vec();
        let starts = batch.iter().zip(&visible).map(|(unit, roots)| selection::starts_of(unit, roots, classpaths));
        let reached = program.graph.reach(&starts.collect_vec());
        for (test, unit) in batch.iter().enumerate() {
            let own = all
                .iter()
                .filter(|(id, root)| visible[test].contains(root) && reached.includes(test, Node::method(*id)));
            found.push((unit.name.clone(), own.map(|&(id, _)| id).collect()));
        }
    }
    Ok(found)
}
