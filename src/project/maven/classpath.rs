//! A Maven module's classpath. The nearest declaration of an artifact gives its version, and the widest use its scope.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::{MAX_CHAIN, Model, Poms};
use crate::project::Place;
use crate::project::dependency::{ArtifactKey, Dependency, Entry, Target};

/// From the narrowest to the widest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    System,
    Test,
    Provided,
    Runtime,
    Compile,
}

impl Scope {
    fn of(dependency: &Dependency) -> Self {
        match dependency.scope.as_str() {
            "system" => Self::System,
            "test" | "test-only" | "test-runtime" => Self::Test,
            "provided" | "compile-only" => Self::Provided,
            "runtime" => Self::Runtime,
            _ => Self::Compile,
        }
    }
}

/// The winning declaration of one artifact.
struct Node {
    dependency: Dependency,
    model: Rc<Model>,
    /// The nearest module on the way to it.
    from: Place,
    scope: Scope,
    is_direct: bool,
    children: Vec<usize>,
}

/// A declaration in a dependency's POM, whether it won or lost.
struct Edge {
    from: usize,
    to: usize,
    scope: Scope,
    /// The module's own management gave the scope, so the way to it does not narrow it.
    is_managed: bool,
}

struct Tree<'t, 'm, 'p> {
    poms: &'t mut Poms<'m, 'p>,
    module: &'t Model,
    place: &'t Place,
    nodes: Vec<Node>,
    winners: HashMap<ArtifactKey, usize>,
}

pub fn of(module: &Model, place: &Place, poms: &mut Poms) -> Vec<Entry> {
    let mut tree = Tree { poms, module, place, nodes: Vec::new(), winners: HashMap::new() };
    let mut entries = Vec::new();
    for (declared, is_spare) in [(&module.dependencies, false), (&module.spare_dependencies, true)] {
        // The classpath has each dependency before those that it brings in.
        let mut pending = tree.grow(declared);
        pending.reverse();
        while let Some(next) = pending.pop() {
            let node = &tree.nodes[next];
            let for_tests = matches!(node.scope, Scope::Test | Scope::Runtime);
            entries.extend(node.target().map(|target| Entry { target, for_tests, is_spare }));
            pending.extend(node.children.iter().rev());
        }
    }
    entries
}

impl Tree<'_, '_, '_> {
    /// Adds these and all that they bring in, without changing what is there. Returns the new top nodes.
    fn grow(&mut self, declared: &[Dependency]) -> Vec<usize> {
        let first_new = self.nodes.len();
        let mut top = Vec::new();
        let mut edges = Vec::new();
        let mut pending: VecDeque<_> = declared.iter().map(|it| (it.clone(), None::<usize>)).collect();
        while let Some((dependency, parent)) = pending.pop_front() {
            let next = self.nodes.len();
            let Some((to, scope, is_managed)) = self.add(dependency, parent) else { continue };
            if let Some(from) = parent
                && to >= first_new
            {
                edges.push(Edge { from, to, scope, is_managed });
            }
            if to == next {
                parent.map_or(&mut top, |parent| &mut self.nodes[parent].children).push(to);
                pending.extend(self.nodes[to].passed_on().map(|it| (it.clone(), Some(to))));
            }
        }
        self.widen_scopes(&edges);
        top
    }

    /// The node that wins for a declaration, the declaration's scope, and whether that is managed.
    fn add(&mut self, mut dependency: Dependency, parent: Option<usize>) -> Option<(usize, Scope, bool)> {
        let parent = parent.map(|parent| &self.nodes[parent]);
        let excluded = parent.map_or(&[][..], |parent| &parent.dependency.exclusions);
        let from = parent.map_or(self.place, |parent| &parent.from);
        let mut is_managed = false;
        let mut keys = Vec::new();
        for _ in 0..MAX_CHAIN {
            let key = dependency.key();
            let is_own = dependency.coordinates() == self.module.id.coordinates() && !dependency.is_on_tests();
            if is_own || dependency.is_excluded_by(excluded) {
                return None;
            }
            if !keys.contains(&key)
                && let Some(managed) = self.module.management_of(&key)
            {
                is_managed |= manage(&mut dependency, managed, parent.is_none());
            }
            let scope = Scope::of(&dependency);
            // Even a version that loses may have moved, and then it competes under all its names.
            let model = if scope == Scope::System { Rc::default() } else { self.poms.of(&mut dependency, from) };
            if let Some(moved) = model.relocated(&dependency) {
                dependency = moved;
                keys.push(key);
                continue;
            }
            keys.push(key);
            let winner = keys.iter().filter_map(|key| self.winners.get(key)).min().copied();
            let winner = winner.unwrap_or(self.nodes.len());
            for key in keys {
                self.winners.entry(key).or_insert(winner);
            }
            if winner == self.nodes.len() {
                dependency.exclusions.extend_from_slice(excluded);
                let from = model.pom.place().unwrap_or_else(|| from.clone());
                let is_direct = parent.is_none();
                let first_scope = if is_direct { scope } else { Scope::System };
                self.nodes.push(Node { dependency, model, from, scope: first_scope, is_direct, children: Vec::new() });
            }
            return Some((winner, scope, is_managed));
        }
        None
    }

    /// What the module itself declares keeps its scope.
    fn widen_scopes(&mut self, edges: &[Edge]) {
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for edge in edges {
                let scope = match self.nodes[edge.from].scope {
                    _ if edge.is_managed || edge.scope == Scope::System => edge.scope,
                    Scope::Compile => edge.scope,
                    narrower => narrower,
                };
                let node = &mut self.nodes[edge.to];
                if !node.is_direct && scope > node.scope {
                    node.scope = scope;
                    has_changed = true;
                }
            }
        }
    }
}

/// A module's management overrides what its dependencies declare. Returns whether it set the scope.
fn manage(dependency: &mut Dependency, managed: Dependency, is_direct: bool) -> bool {
    dependency.exclusions.extend(managed.exclusions);
    if is_direct {
        return false;
    }
    let sets_scope = !managed.scope.is_empty();
    for (field, value) in [
        (&mut dependency.version, managed.version),
        (&mut dependency.scope, managed.scope),
        (&mut dependency.system_path, managed.system_path),
    ] {
        if !value.is_empty() {
            *field = value;
        }
    }
    sets_scope
}

impl Node {
    fn passed_on(&self) -> impl Iterator<Item = &Dependency> {
        // Such an archive holds its own dependencies.
        let is_whole = ["war", "ear", "rar"].contains(&self.dependency.extension());
        let is_passed_on = move |it: &&Dependency| {
            !is_whole && !it.is_optional() && !matches!(Scope::of(it), Scope::Test | Scope::Provided)
        };
        self.model.dependencies.iter().filter(is_passed_on)
    }

    fn target(&self) -> Option<Target> {
        if Scope::of(&self.dependency) == Scope::System {
            return Some(Target::Path(self.dependency.system_path.clone()));
        }
        if let Some(place) = self.model.pom.place() {
            return Some(Target::Module { place, on_tests: self.dependency.is_on_tests() });
        }
        (self.dependency.extension() == "jar").then(|| Target::Cached(self.dependency.clone()))
    }
}
