//! The methods that no test can run.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::Cache;
use super::classpaths::{Classpaths, RootId};
use super::node::Node;
use super::program::{Inputs, Program};
use super::test_sets::TESTS_AT_ONCE;
use super::{load_program, read_build_files, selection};
use crate::error::Result;
use crate::facts::FilePath;
use crate::query::comparison::Comparison;
use crate::tables::MethodRow;

/// The nearest tests are tried first, and nearly always suffice.
const FIRST_BATCH: usize = 16;

/// Those of the methods whose change would select no test.
pub fn unreached(comparison: &Comparison, methods: Vec<MethodRow>) -> Result<Vec<MethodRow>> {
    if methods.is_empty() {
        return Ok(methods);
    }
    let snapshot = comparison.snapshot();
    let cache = &Cache::of(comparison.indexed);
    let classpaths = &Classpaths::new(snapshot, &snapshot.store.project(&snapshot.manifest)?, cache)?;
    let with_root = |row: MethodRow| Some((classpaths.root_of(&FilePath::new(&row.repo, &row.path))?, row));
    let mut left: Vec<(RootId, MethodRow)> = methods.into_iter().filter_map(with_root).collect();

    // Most methods are reached within their own modules, which are far quicker to load than all that depends on them.
    let modules: FxHashSet<_> = left.iter().map(|&(root, _)| &classpaths.roots[root].module).collect();
    let roots = &classpaths.find(&comparison.repo, |root| modules.contains(&root.module)).into_iter().collect();
    let inputs = Inputs { classpaths, roots, resources: &[], run_by_build: &FxHashSet::default() };
    drop_reached(&Program::load(snapshot, &inputs, cache)?, classpaths, &mut left);
    if !left.is_empty() {
        let roots = left.iter().map(|&(root, _)| root).unique().collect();
        let program = load_program(comparison, classpaths, roots, &read_build_files(comparison)?, cache)?;
        drop_reached(&program, classpaths, &mut left);
    }
    cache.trim();
    Ok(left.into_iter().map(|(_, row)| row).collect())
}

fn drop_reached(program: &Program, classpaths: &Classpaths, left: &mut Vec<(RootId, MethodRow)>) {
    let distances = program.graph.distances(&left.iter().map(|(_, row)| Node::method(row.method_id)).collect_vec());
    let mut visible = FxHashMap::default();
    let mut tests = Vec::new();
    for unit in &program.tests {
        let root = classpaths.id(&unit.root);
        let classpath = visible.entry(root).or_insert_with(|| classpaths.needed_by(&[root]));
        if left.iter().any(|(root, _)| classpath.contains(root)) {
            let starts = selection::starts_of(unit, classpath, classpaths);
            tests.extend(program.graph.nearest(&starts, &distances).map(|steps| (steps, root, starts)));
        }
    }
    tests.sort_by_key(|&(steps, ..)| steps);

    let (nearest, others) = tests.split_at(tests.len().min(FIRST_BATCH));
    for batch in [nearest].into_iter().chain(others.chunks(TESTS_AT_ONCE)) {
        if left.is_empty() {
            break;
        }
        let reached = program.graph.reach(&batch.iter().map(|(.., starts)| starts.clone()).collect_vec());
        left.retain(|(root, row)| {
            let runs_it = |test: usize| reached.includes(test, Node::method(row.method_id));
            !batch.iter().enumerate().any(|(test, (_, own, _))| visible[own].contains(root) && runs_it(test))
        });
    }
}
