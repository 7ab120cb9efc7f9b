//! The callers and tests that a change reaches. Where the graph leaves a doubt, it errs towards reaching more.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::facts::{MethodId, Text, last_segment};
use crate::query::history::changes;
use crate::query::history::changes::{Change, Diff};
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;
use crate::tables::{CallRow, FileRow, MethodRow, OverrideRow, TypeRow};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Impact {
    pub changes: Vec<Change>,
    /// The methods that were not changed but reach one that was, nearest first.
    pub callers: Vec<Method>,
    pub tests: Vec<TestClass>,
    /// What the graph could not see.
    pub caveats: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestClass {
    pub repo: Text,
    pub module: Text,
    pub name: Text,
}

/// What a change can spread through.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Method(MethodId),
    /// Creating an instance of a type, whichever constructor does it.
    Creation(Text),
    /// The static state of a type.
    Statics(Text),
    /// Any call of this name whose target is not known.
    Unresolved(Text),
}

struct Graph {
    methods: FxHashMap<MethodId, MethodRow>,
    types: Vec<TypeRow>,
    /// From each node to those that it affects.
    affects: FxHashMap<Node, Vec<Node>>,
}

/// The call graph is that of `new`, so some head must be indexed at that commit.
pub fn of_change(snapshot: &Snapshot, repo: Option<&str>, old: &str, new: &str) -> Result<Impact> {
    let source = snapshot.source(repo)?;
    let commit = changes::commit_named(snapshot, &changes::comparer_for(snapshot, source)?, new)?;
    let is_there = |snapshot: &Snapshot| {
        snapshot
            .manifest
            .source(&source.name)
            .is_some_and(|it| it.version.commit.as_ref() == Some(&commit) && it.version.on_disk.is_none())
    };
    let diff = changes::between(snapshot, repo, old, new)?;
    if is_there(snapshot) {
        return spread(snapshot, &source.name, diff);
    }
    let mut heads =
        snapshot.store.heads()?.into_iter().filter_map(|head| Snapshot::open(snapshot.store.location(), &head).ok());
    let not_indexed = || {
        Error::not_found(format!("`{new}` is not indexed, so its callers are not known"))
            .hint(format!("run `dendra index --head review --rev {commit}`"))
    };
    spread(&heads.find(is_there).ok_or_else(not_indexed)?, &source.name, diff)
}

fn spread(snapshot: &Snapshot, repo: &Text, diff: Diff) -> Result<Impact> {
    let graph = impact_graph(snapshot)?;
    let reshaped: FxHashSet<_> = diff.reshaped_files.iter().collect();
    let in_reshaped = graph
        .methods
        .values()
        .filter(|row| row.repo == *repo && reshaped.contains(&row.path))
        .map(|row| Node::Method(row.method_id));
    let created = graph
        .types
        .iter()
        .filter(|row| row.repo == *repo && reshaped.contains(&row.path))
        .map(|row| Node::Creation(row.name.clone()));
    let changed: FxHashSet<MethodId> =
        diff.changes.iter().filter_map(|change| Some(change.new.as_ref()?.method_id)).collect();
    let seeds = changed
        .iter()
        .map(|&id| Node::Method(id))
        .chain(in_reshaped)
        .chain(created)
        .chain(heirs_of_removed(snapshot, &diff)?);

    let mut pending: VecDeque<(Node, usize)> = seeds.map(|node| (node, 0)).collect();
    let mut distances = FxHashMap::default();
    while let Some((node, distance)) = pending.pop_front() {
        if let Entry::Vacant(slot) = distances.entry(node) {
            pending
                .extend(graph.affects.get(slot.key()).into_iter().flatten().map(|next| (next.clone(), distance + 1)));
            slot.insert(distance);
        }
    }
    let reached = distances.iter().filter_map(|(node, distance)| {
        if let Node::Method(id) = node { Some((*distance, graph.methods.get(id)?)) } else { None }
    });
    let reached: Vec<_> = reached
        .sorted_by_key(|(distance, row)| (*distance, &row.repo, &row.path, row.start_line, row.method_id))
        .map(|(_, row)| row)
        .collect();
    Ok(Impact {
        tests: tests_among(snapshot, &reached, &graph)?,
        callers: reached.into_iter().filter(|row| !changed.contains(&row.method_id)).map(Method::from).collect(),
        caveats: caveats(&diff),
        changes: diff.changes,
    })
}

/// Calls that used to reach a removed method now reach another of its name, or none.
fn heirs_of_removed(snapshot: &Snapshot, diff: &Diff) -> Result<Vec<Node>> {
    let gone = diff
        .changes
        .iter()
        .filter(|it| it.change != changes::ChangeKind::Changed)
        .filter_map(|change| change.old.as_ref());
    let owners: FxHashMap<&str, Vec<&Text>> =
        gone.map(|old| (old.name.as_str(), &old.type_name)).into_group_map().into_iter().collect();
    let mut nodes = snapshot.scan(&["method_id", "callee", "receiver_type"], |call: CallRow| {
        let owners = owners.get(call.callee.as_str())?;
        call.receiver_type.is_none_or(|receiver| owners.contains(&&receiver)).then_some(Node::Method(call.method_id?))
    })?;
    nodes.extend(owners.values().flatten().map(|&owner| Node::Creation(owner.clone())));
    Ok(nodes)
}

fn impact_graph(snapshot: &Snapshot) -> Result<Graph> {
    let methods =
        snapshot.scan(&[methods::COLUMNS, &["modifiers", "annotations"]].concat(), |row: MethodRow| Some(row))?;
    let types = snapshot.scan(&["repo", "path", "name", "kind", "supertypes"], |row: TypeRow| Some(row))?;
    let calls = snapshot.scan(
        &["method_id", "kind", "callee", "target_type", "target_id", "unresolved"],
        |call: CallRow| {
            let is_creation = call.is_to_constructor();
            let callee = match (call.target_id, call.target_type) {
                (Some(id), _) => Node::Method(id),
                (None, Some(created)) if is_creation => Node::Creation(created),
                (None, Some(owner)) => {
                    ["values", "valueOf"].contains(&call.callee.as_str()).then_some(Node::Statics(owner))?
                }
                (None, None) => Node::Unresolved(call.callee),
            };
            Some((callee, Node::Method(call.method_id?)))
        },
    )?;
    let owners: FxHashMap<MethodId, &Text> = methods.iter().map(|row| (row.method_id, &row.type_name)).collect();
    // A library may call an override on any instance, so whoever makes one is affected.
    let overrides = snapshot.scan(&["method_id", "target_id"], |row: OverrideRow| {
        Some((
            Node::Method(row.method_id),
            row.target_id.map(Node::Method).or_else(|| Some(Node::Creation((*owners.get(&row.method_id)?).clone())))?,
        ))
    })?;
    let with_constants: FxHashSet<&Text> = types.iter().filter(|ty| ty.kind != "class").map(|ty| &ty.name).collect();
    let inheritance = types.iter().flat_map(|ty| {
        ty.supertypes.iter().map(|above| (Node::Creation(above.clone()), Node::Creation(ty.name.clone())))
    });
    let edges = calls.into_iter().chain(overrides).chain(inheritance).chain(
        methods
            .chunk_by(|a, b| (&a.repo, &a.path) == (&b.repo, &b.path))
            .flat_map(|file| edges_within_file(file, &with_constants)),
    );
    let affects = edges.into_group_map().into_iter().collect();
    Ok(Graph { methods: methods.into_iter().map(|row| (row.method_id, row)).collect(), types, affects })
}

/// The top-level test classes that hold a reached method, or inherit from one that does.
fn tests_among(snapshot: &Snapshot, reached: &[&MethodRow], graph: &Graph) -> Result<Vec<TestClass>> {
    let test_files = snapshot.scan(&["repo", "path", "module", "is_test"], |row: FileRow| {
        row.is_test.then_some(((row.repo, row.path), row.module))
    })?;
    let modules: BTreeMap<_, _> = test_files.into_iter().collect();
    let module_of = |repo: &Text, path: &Text| modules.get(&(repo.clone(), path.clone()));
    let in_tests: Vec<&TypeRow> = graph.types.iter().filter(|ty| module_of(&ty.repo, &ty.path).is_some()).collect();
    let with_heirs = |mut names: FxHashSet<Text>| loop {
        let heirs = in_tests
            .iter()
            .filter(|ty| !names.contains(&ty.name) && ty.supertypes.iter().any(|above| names.contains(above)));
        let heirs: Vec<Text> = heirs.flat_map(|ty| [ty.name.clone(), top_level(&ty.name)]).collect();
        if heirs.is_empty() {
            return names;
        }
        names.extend(heirs);
    };
    let holders = |rows: &mut dyn Iterator<Item = &MethodRow>| {
        let in_test_files = rows.filter(|row| module_of(&row.repo, &row.path).is_some());
        with_heirs(in_test_files.flat_map(|row| [row.type_name.clone(), top_level(&row.type_name)]).collect())
    };
    let affected = holders(&mut reached.iter().copied());
    let runnable = holders(&mut graph.methods.values().filter(|row| is_test_method(row)));
    let classes = in_tests
        .iter()
        .filter(|ty| top_level(&ty.name) == ty.name && affected.contains(&ty.name) && runnable.contains(&ty.name));
    let test = |ty: &&TypeRow| {
        Some(TestClass { repo: ty.repo.clone(), module: module_of(&ty.repo, &ty.path)?.clone(), name: ty.name.clone() })
    };
    Ok(classes.filter_map(test).sorted().collect())
}

/// The edges that no call shows. `methods` are one file's, in the order they start.
/// The fields of the types in `with_constants` may be static without saying so.
fn edges_within_file(methods: &[MethodRow], with_constants: &FxHashSet<&Text>) -> Vec<(Node, Node)> {
    let mut edges = Vec::new();
    let mut around = Vec::<&MethodRow>::new();
    for row in methods {
        let own = Node::Method(row.method_id);
        let creation = Node::Creation(row.type_name.clone());
        around.retain(|outer| outer.end_line >= row.end_line && row.type_name.len() > outer.type_name.len());
        edges.extend(around.last().map(|outer| (own.clone(), Node::Method(outer.method_id))));
        around.push(row);
        edges.extend([
            (own.clone(), Node::Unresolved(row.name.clone())),
            (Node::Statics(row.type_name.clone()), own.clone()),
        ]);
        match row.kind.as_str() {
            // A subclass's constructors call one without parameters, though no row says so.
            "constructor" => edges.extend(
                [(creation.clone(), own.clone()), (own, creation)]
                    .into_iter()
                    .take(1 + usize::from(row.signature.ends_with("()"))),
            ),
            "initializer" => {
                // What it sets may be read by any method of the class.
                if with_constants.contains(&row.type_name) || row.modifiers.iter().any(|it| it == "static") {
                    edges.push((own.clone(), Node::Statics(row.type_name.clone())));
                }
                edges.push((own, creation));
            }
            _ => {}
        }
    }
    edges
}

fn top_level(binary_name: &str) -> Text {
    binary_name.split('$').next().unwrap_or(binary_name).into()
}

fn is_test_method(row: &MethodRow) -> bool {
    let marks_test = |name: &str| name.contains("Test") || ["Theory", "Property"].contains(&name);
    row.annotations.iter().any(|name| marks_test(last_segment(name)))
        || row.kind == "method" && row.name.starts_with("test")
}

fn caveats(diff: &Diff) -> Vec<String> {
    let mut caveats =
        vec!["reflection, dependency injection, service loaders and resources are not in the call graph".to_owned()];
    if !diff.reshaped_files.is_empty() {
        caveats.push(format!(
            "fields, headers or imports changed in {}: other classes that read those fields are not followed",
            diff.reshaped_files.join(", ")
        ));
    }
    if !diff.build_files.is_empty() {
        caveats.push(format!("the build changed ({}), which may affect any test", diff.build_files.join(", ")));
    }
    caveats.extend(diff.problems.iter().map(|problem| format!("not read in full: {problem}")));
    caveats
}
