//! What a change touches: nodes of the graph where it can be seen through, and else whole source roots.

use std::collections::BTreeMap;

use super::classpaths::{Classpaths, Root, RootId};
use super::node::Event::*;
use super::node::Node;
use super::reflection;
use crate::facts::{FilePath, Key, Text, file_name, folder_of, folders_upwards, other_language};
use crate::git::{is_build_file, is_java};
use crate::project::Project;
use crate::query::comparison::Comparison;
use crate::query::history::declarations::{DeclarationChange, DeclarationKind, Difference};
use crate::resolve::simple_name;

const PROSE_ENDINGS: [&str; 5] = [".md", ".markdown", ".adoc", ".asciidoc", ".rst"];
const PROSE_NAMES: [&str; 10] = [
    "README",
    "LICENSE",
    "NOTICE",
    "COPYING",
    "CHANGELOG",
    "CHANGES",
    "RELEASE",
    "CONTRIBUTING",
    "AUTHORS",
    "CODEOWNERS",
];
const PROSE_FOLDERS: [&str; 6] = ["docs", "doc", "site", "licenses", ".github", ".idea"];
const GIT_SETTINGS: [&str; 3] = [".gitignore", ".mailmap", ".git-blame-ignore-revs"];
/// Gradle compiles these into the build itself.
const BUILD_CODE_FOLDERS: [&str; 3] = ["buildSrc", "build-logic", ".mvn"];

#[derive(Default)]
pub struct Seeds {
    /// A test can feel these nodes only if it has one of the roots on its class path.
    pub by_roots: BTreeMap<Vec<RootId>, Vec<Seed>>,
    pub opaque: Vec<Opaque>,
    /// The nodes of the new declarations.
    pub additions: Vec<Node>,
    /// The simple names of the types that have gone. A namesake may have taken their place.
    pub removed_types: Vec<Text>,
}

pub struct Seed {
    pub node: Node,
    /// For a node that would not say by itself what changed.
    pub label: Option<String>,
}

/// A change that may affect every test that has one of the roots on its class path.
pub struct Opaque {
    pub reason: String,
    pub roots: Vec<RootId>,
}

pub fn of_change(comparison: &Comparison, project: &Project, classpaths: &Classpaths) -> Seeds {
    let places = Places { repo: &comparison.repo, project, classpaths };
    let mut seeds = Seeds::default();
    for (path, [old, new]) in &comparison.files {
        if comparison.diff.whole_files.binary_search(path).is_ok()
            && places.is_indexed(path, new.is_some())
            && !is_outside_the_graph(path)
        {
            continue;
        }
        if is_prose(path) {
            let name = file_name(path);
            let seed =
                Seed { node: Node::quoted(Key::nickname(name.trim_start_matches('.'))), label: Some(path.to_string()) };
            seeds.by_roots.entry(places.everywhere()).or_default().push(seed);
            continue;
        }
        let verb = match (old, new) {
            (None, _) => "was added",
            (_, None) => "was removed",
            _ => "changed",
        };
        let roots = places.roots_affected_by(path);
        seeds.opaque.push(Opaque { reason: format!("{} {path} {verb}", what_it_is(path)), roots });
    }
    for changes in comparison.diff.declarations.chunk_by(|a, b| a.path == b.path) {
        let path = &changes[0].path;
        let own_root = classpaths.root_of(&FilePath::new(&comparison.repo, path));
        let list =
            seeds.by_roots.entry(own_root.map_or_else(|| places.roots_affected_by(path), |id| vec![id])).or_default();
        for change in changes {
            let first = list.len();
            add_seeds(change, list);
            if change.difference == Difference::Added {
                seeds.additions.push(list[first].node);
            }
            if change.difference == Difference::Removed && change.declaration.kind == DeclarationKind::Type {
                seeds.removed_types.push(change.declaration.name.clone());
            }
        }
    }
    seeds
}

fn add_seeds(change: &DeclarationChange, seeds: &mut Vec<Seed>) {
    let DeclarationChange { difference, declaration, .. } = change;
    let of_type = |event| Node::of_type(event, &declaration.type_name);
    let own_node = match declaration.kind {
        DeclarationKind::Type => Some(of_type(Named)),
        DeclarationKind::Field | DeclarationKind::EnumConstant => {
            Some(Node::field(&declaration.type_name, &declaration.name))
        }
        _ => declaration.method_id.map(Node::method),
    };
    let mut others = Vec::new();
    if *difference == Difference::Removed {
        others = left_behind(change);
    } else {
        seeds.push(Seed { node: own_node.unwrap_or(of_type(Named)), label: None });
    }
    // Reflection no longer finds what it found before.
    if matches!(difference, Difference::Removed | Difference::Header) {
        others.push(of_type(Exercised));
        if declaration.is_annotated || reflection::is_accessor(&declaration.name) {
            others.extend([of_type(Introspected), of_type(Tested)]);
        }
    }
    if declaration.kind == DeclarationKind::Type && declaration.is_annotated {
        others.push(Node::SCANS);
    }
    let owner = simple_name(&declaration.type_name);
    let name =
        if declaration.kind == DeclarationKind::Type { owner.into() } else { format!("{owner}#{}", declaration.name) };
    let label = if *difference == Difference::Removed { format!("{name}, removed") } else { name };
    seeds.extend(others.into_iter().map(|node| Seed { node, label: Some(label.clone()) }));
}

/// What used a removed declaration now uses another, or nothing.
fn left_behind(DeclarationChange { declaration, .. }: &DeclarationChange) -> Vec<Node> {
    let of_type = |event| Node::of_type(event, &declaration.type_name);
    let word = Key::nickname(&declaration.name);
    if declaration.kind == DeclarationKind::Type {
        return vec![Node::foreign_type(word), Node::looked_up(word)];
    }
    let runs_unasked = match declaration.kind {
        DeclarationKind::Method => reflection::HOOKS.contains(&declaration.name.as_str()),
        // Generated members go over all the fields of an instance.
        DeclarationKind::Field => declaration.method_id.is_some() || !declaration.is_static,
        _ => true,
    };
    // The users of a private member are in its own file, and have been listed as changed.
    if declaration.is_private && !runs_unasked {
        return Vec::new();
    }
    vec![of_type(if declaration.is_static || declaration.is_in_interface { Named } else { Created })]
}

/// Java that declares no ordinary code, or that is not run by tests as code.
fn is_outside_the_graph(path: &str) -> bool {
    let is_resource = source_set_of(path).is_some_and(|set| path[set.len()..].starts_with("resources"));
    path.ends_with("package-info.java") || path.ends_with("module-info.java") || is_resource || is_build_code(path)
}

fn is_build_code(path: &str) -> bool {
    path.split('/').any(|folder| BUILD_CODE_FOLDERS.contains(&folder))
}

/// A test depends on such a file only if it names it. One among sources or resources may be found in other ways.
fn is_prose(path: &str) -> bool {
    let name = file_name(path);
    let in_site = path.contains("src/site/") || path.contains("src/docs/") || path.contains("src/changes/");
    let is_among_sources = path.split('/').any(|folder| ["src", "resources", "test", "tests"].contains(&folder));
    let looks_like_prose = PROSE_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || PROSE_NAMES.iter().any(|start| name.starts_with(start))
        || GIT_SETTINGS.contains(&name)
        || path.split('/').any(|folder| PROSE_FOLDERS.contains(&folder));
    let is_code = is_java(path) || is_build_file(path) || other_language(path).is_some();
    // A workflow chooses the JDK and the options that tests run with.
    let is_for_ci = path.contains(".github/workflows/") || path.contains(".github/actions/");
    let is_javadoc = name == "package.html" || path.contains("/doc-files/");
    !is_code && !is_for_ci && (in_site || is_javadoc || looks_like_prose && !is_among_sources)
}

fn what_it_is(path: &str) -> String {
    if is_build_file(path) || is_build_code(path) {
        "the build file".into()
    } else if let Some(language) = other_language(path) {
        format!("the {language} file")
    } else if path.contains("META-INF/services/") {
        "the service registration".into()
    } else if is_java(path) && !is_outside_the_graph(path) {
        "the partly read file".into()
    } else if path.contains("resources/") {
        "the resource".into()
    } else {
        "the file".into()
    }
}

/// Such as `core/src/test/`.
pub fn source_set_of(path: &str) -> Option<&str> {
    let src = if path.starts_with("src/") { 0 } else { path.find("/src/")? + 1 };
    let name = src + "src/".len();
    Some(&path[..name + path[name..].find('/')? + 1])
}

struct Places<'p> {
    repo: &'p Text,
    project: &'p Project,
    classpaths: &'p Classpaths,
}

impl Places<'_> {
    /// A file outside the folder that is indexed has no rules.
    fn is_indexed(&self, path: &str, exists: bool) -> bool {
        !exists || self.classpaths.root_of(&FilePath::new(self.repo, path)).is_some()
    }

    fn everywhere(&self) -> Vec<RootId> {
        self.classpaths.find(self.repo, |_| true)
    }

    /// Those of its source set if that is for tests, or else of its module and the modules inside that.
    fn roots_affected_by(&self, path: &str) -> Vec<RootId> {
        let find = |is_wanted: &dyn Fn(&Root) -> bool| self.classpaths.find(self.repo, is_wanted);
        if is_build_code(path) {
            return self.everywhere();
        }
        // A submodule's pin is listed as a file.
        let inside = find(&|root| root.source.folder.starts_with(&format!("{path}/")));
        if !inside.is_empty() {
            return inside;
        }
        let source_set = source_set_of(path).filter(|_| !is_build_file(path) || path.contains("/resources/"));
        let of_tests = find(&|root| root.is_test && source_set.is_some_and(|set| root.source.folder.starts_with(set)));
        if !of_tests.is_empty() {
            return of_tests;
        }
        for folder in folders_upwards(folder_of(path)) {
            let own = find(&|root| root.module == folder);
            if !own.is_empty() {
                return if source_set.is_some() { own } else { find(&|root| root.module.starts_with(folder)) };
            }
            // A module without sources may be the parent, the platform or the resources of any other.
            if self.project.modules.contains_key(&(self.repo.clone(), folder.into())) {
                break;
            }
        }
        self.everywhere()
    }
}
