//! The classes that resources and build files name, and the rules by which a test may come to use them.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::classpaths::{Root, RootId};
use super::node::Event::*;
use super::node::Node;
use super::program::Builder;
use super::seeds::source_set_of;
use crate::error::Result;
use crate::facts::{Key, Text, file_name, folder_of, last_segment, qualifier};
use crate::git::{Reader, Source, is_build_file, is_source};
use crate::resolve::simple_name;

/// A larger file is taken to be data.
const MAX_BYTES: usize = 512 << 10;
const FOR_LINTERS: [&str; 4] = ["findbugs", "spotbugs", "checkstyle", "suppressions"];
/// Frameworks read files that start so, whether or not any code names them.
const CONVENTIONAL: [&str; 5] = ["application", "bootstrap", "hibernate", "reference", "struts"];
/// Code is generated from these.
const TEMPLATE_ENDINGS: [&str; 12] =
    ["jj", "jjt", "g", "g4", "flex", "jflex", "cup", "y", "ftl", "vm", "stg", "template"];
const NATIVE_ENDINGS: [&str; 6] = ["c", "cc", "cpp", "h", "m", "rs"];
const SERVICES: &str = "META-INF/services/";

#[derive(Serialize, Deserialize)]
pub struct Resource {
    path: Text,
    /// What in it may be a class's name or a file's.
    dotted_names: Vec<Text>,
    /// What in it may be a method's.
    calls: Vec<Key>,
    /// And what may be the simple name of a class.
    simple_names: Vec<Text>,
}

/// Each with a root on whose class path it is. They are read from the old commit: a resource that has changed since then
/// selects all of those tests anyway.
pub fn read(
    source: &Source,
    commit: &str,
    roots: &[(RootId, &Root)],
    cache: &Cache,
) -> Result<Vec<(Vec<RootId>, Resource)>> {
    let mut folders = BTreeMap::<&str, Vec<RootId>>::new();
    for &(id, root) in roots {
        let folder = &root.source.folder;
        let source_set = source_set_of(folder).unwrap_or_else(|| folder_of(folder.trim_end_matches('/')));
        folders.entry(source_set).or_default().push(id);
    }
    let folders: Vec<_> = folders.into_iter().collect();
    let read_some = |folders: &[(&str, Vec<RootId>)]| {
        let mut reader = source.reader()?;
        let mut found = Vec::new();
        for (folder, ids) in folders {
            let Some(tree) = reader.tree_at(commit, folder) else { continue };
            let resources = cache.get(&("resources", folder, &tree), || read_folder(&mut reader, folder, &tree))?;
            found.extend(resources.into_iter().map(|resource| (ids.clone(), resource)));
        }
        Ok(found)
    };
    let found: Vec<Vec<_>> = folders.par_chunks(32).map(read_some).collect::<Result<_>>()?;
    Ok(found.into_iter().flatten().collect())
}

fn read_folder(reader: &mut Reader, folder: &str, tree: &str) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for (path, blob) in reader.list_tree(tree, folder)? {
        if is_source(&path)
            || is_for_build(&path)
            || path.ends_with(".html")
            || FOR_LINTERS.iter().any(|word| path.contains(word))
        {
            continue;
        }
        let Ok(bytes) = reader.read(&path, &blob, MAX_BYTES) else { continue };
        if bytes.contains(&0) {
            continue;
        }
        let text = String::from_utf8_lossy(&bytes);
        resources.push(Resource {
            dotted_names: dotted_names(&text).sorted_unstable().dedup().map(Text::new).collect(),
            calls: calls(&path, &text),
            simple_names: simple_names(&path, &text).into_iter().sorted_unstable().dedup().collect(),
            path,
        });
    }
    Ok(resources)
}

/// Without a folder for resources, these stand among them.
fn is_for_build(path: &str) -> bool {
    let names = ["BUILD", "BUILD.bazel", "BUCK", "build.xml", "MANIFEST.MF", "bnd.bnd"];
    is_build_file(path) && !path.ends_with(".config") || names.contains(&file_name(path)) || path.contains("/.")
}

fn dotted_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_.$-".contains(c)).map(|word| word.trim_matches('.'));
    words.filter(|word| word.contains('.') && word.starts_with(char::is_alphabetic))
}

/// What runs the code in the file, if it holds code.
fn runner_of(path: &str) -> Option<Node> {
    let ending = last_segment(path);
    if TEMPLATE_ENDINGS.contains(&ending) {
        return Some(Node::GENERATED);
    }
    NATIVE_ENDINGS.contains(&ending).then_some(Node::NATIVE)
}

/// Any word of code. In XML, an element such as `<network-connector>` may stand for a class.
fn simple_names(path: &str, text: &str) -> Vec<Text> {
    if runner_of(path).is_some() {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        return words.filter(|word| word.starts_with(char::is_uppercase)).map(Text::new).collect();
    }
    let mut names = Vec::new();
    for tag in text.split('<').skip(1).filter(|_| path.ends_with(".xml")) {
        let element = tag.split(|c: char| c.is_whitespace() || "/>".contains(c)).next().unwrap_or_default();
        let mut name = Text::default();
        for mut letters in element.rsplit(':').next().unwrap_or_default().split('-').map(str::chars) {
            name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            name.extend(letters);
        }
        names.push(name);
    }
    names
}

/// The word after `method`, as in `init-method="start"`, the one before a bracket, and in code the last of a string.
fn calls(path: &str, text: &str) -> Vec<Key> {
    let is_code = runner_of(path).is_some();
    let mut calls = Vec::new();
    let mut follows_method = false;
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        if word.is_empty() || word == "value" {
            continue;
        }
        if follows_method || piece.ends_with('(') || is_code && piece.ends_with('"') {
            calls.push(Key::nickname(word));
        }
        follows_method = word.ends_with("method") || word.ends_with("Method");
    }
    calls.sort_unstable();
    calls.dedup();
    calls
}

impl Resource {
    fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// Most of the classes in such a file only give their names to loggers.
    fn is_for_logging(&self) -> bool {
        ["log4j", "logback", "logging"].iter().any(|start| self.name().starts_with(start))
    }

    pub fn add_rules(&self, on_classpath: &[Node], builder: &mut Builder) {
        let opened = Node::foreign_file(Key::nickname(&self.path));
        let is_service = folder_of(&self.path).ends_with(SERVICES);
        let dotted = self.dotted_names.iter().filter_map(|name| builder.class_named(name));
        let simple = self.simple_names.iter().flat_map(|name| builder.classes_called(name)).copied();
        let classes =
            dotted.chain(simple).filter(|class| !self.is_for_logging() || builder.extends_library(class)).collect_vec();
        let is_file = |name: &&Text| ["xml", "properties", "yml", "yaml", "conf"].contains(&last_segment(name));
        if classes.is_empty() && !self.dotted_names.iter().any(|name| is_file(&name)) {
            return;
        }
        for class in classes {
            builder.rules.add(opened, Node::construction(Key::nickname(simple_name(class))));
            if !is_service {
                builder.rules.add(opened, Node::of_type(Exposed, class));
                builder.rules.add(opened, Node::of_type(Introspected, class));
            }
        }
        for name in &self.dotted_names {
            if is_file(&name) {
                builder.rules.add(opened, Node::quoted(Key::nickname(name)));
            } else if builder.class_named(qualifier(name)).is_some() || runner_of(&self.path).is_some() {
                builder.rules.add(opened, Node::blind_call(Key::nickname(last_segment(name))));
            }
        }
        for &name in &self.calls {
            builder.rules.add(opened, Node::blind_call(name));
        }
        builder.labels.push((opened, self.path.clone()));
        let causes = if is_service { self.causes_of_service(builder) } else { self.causes(builder) };
        for &root in on_classpath {
            if causes.is_empty() {
                builder.rules.add(root, opened);
            }
            for &cause in &causes {
                builder.rules.add_if(cause, root, opened);
            }
        }
    }

    /// None means that a library may load it at any time.
    fn causes_of_service(&self, builder: &Builder) -> Vec<Node> {
        builder.class_named(self.name()).map(|service| Node::of_type(Exposed, service)).into_iter().collect()
    }

    /// A string may name it, or it may be named after the class that opens it. Otherwise a library knows it by convention.
    fn causes(&self, builder: &Builder) -> Vec<Node> {
        let name = self.name();
        let stem = name.split('.').next().unwrap_or(name);
        let words = [name, stem].map(Key::nickname);
        let mut causes: Vec<Node> =
            words.map(Node::quoted).into_iter().filter(|&word| builder.rules.number_of(word).is_some()).collect();
        let owners = builder.classes_called(stem.split(['-', '_', '$']).next().unwrap_or(stem));
        causes.extend(owners.iter().map(|class| Node::of_type(Named, class)));
        if self.is_for_logging() || name.starts_with("junit-platform") {
            return Vec::new();
        }
        causes.extend(runner_of(name));
        let is_conventional = self.path.contains("-INF/") || CONVENTIONAL.iter().any(|start| name.starts_with(start));
        if is_conventional || causes.is_empty() {
            causes.push(Node::LISTS_MEMBERS);
        }
        causes
    }
}

/// The main classes that a build runs, as to generate code, and the names of its Maven plugins and included builds.
pub fn run_by_build(script: &str) -> Vec<&str> {
    /// How far the class may be from the start of its task.
    const REACH: usize = 1000;
    let mut classes = Vec::new();
    for marker in ["JavaExec", "javaexec", "exec-maven-plugin"] {
        for (at, _) in script.match_indices(marker) {
            let task = &script[at..script.ceil_char_boundary(at + REACH)];
            let Some((_, rest)) = task.split_once("mainClass").or(task.split_once("main =")) else { continue };
            classes.extend(dotted_names(rest).find(|name| last_segment(name).starts_with(char::is_uppercase)));
        }
    }
    for plugin in script.split("<plugin>").skip(1) {
        classes.extend(plugin.split_once("<artifactId>").and_then(|(_, rest)| rest.split('<').next()));
    }
    for included in script.split("includeBuild").skip(1) {
        classes.extend(included.split(['"', '\'']).nth(1).and_then(|path| path.rsplit('/').next()));
    }
    classes
}
