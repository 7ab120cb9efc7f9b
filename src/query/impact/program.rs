//! Joins the rules of many shards into one graph, with those that need a view of all of them.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::Cache;
use super::classpaths::{Classpaths, RootId};
use super::node::Event::*;
use super::node::{Node, Rules};
use super::reach::Graph;
use super::reflection;
use super::resources::Resource;
use super::shard::{self, FileFacts, ShardFacts, TypeFacts};
use super::test_classes::{self, TestUnit, stem_of};
use crate::error::Result;
use crate::facts::{FilePath, Key, Text, file_name, folder_of, last_segment};
use crate::project::SourceRoot;
use crate::resolve::simple_name;
use crate::tables::OtherFileRow;
use crate::tables::read::Snapshot;

/// The compiler runs their subtypes, and what those do may change any class.
const COMPILER_PLUGINS: [&str; 2] = ["javax.annotation.processing.Processor", "com.sun.source.util.Plugin"];

pub struct Program {
    pub graph: Graph,
    pub tests: Vec<TestUnit>,
    /// Code that the build runs, and not a test runner.
    pub build_tools: Vec<TestUnit>,
    /// With their positions in the snapshot.
    pub shards: Vec<(usize, ShardFacts)>,
    labels: Vec<(Node, Text)>,
}

/// What the rules of a whole program are made with.
pub struct Builder<'f> {
    pub rules: Rules,
    pub labels: Vec<(Node, Text)>,
    types: FxHashMap<&'f str, &'f TypeFacts>,
    by_simple_name: FxHashMap<&'f str, Vec<&'f str>>,
}

pub struct Inputs<'i> {
    pub classpaths: &'i Classpaths,
    pub roots: &'i FxHashSet<RootId>,
    pub resources: &'i [(Vec<RootId>, Resource)],
    /// The binary names of main classes, and the names of the modules that hold plugins.
    pub run_by_build: &'i FxHashSet<&'i str>,
}

impl Program {
    pub fn load(snapshot: &Snapshot, inputs: &Inputs, cache: &Cache) -> Result<Self> {
        let Inputs { classpaths, roots, .. } = *inputs;
        let all: Vec<_> = snapshot.manifest.shards().collect();
        let positions: BTreeSet<usize> = roots.iter().flat_map(|&id| &classpaths.roots[id].shards).copied().collect();
        let load =
            |position: usize| Ok((position, shard::load(snapshot, &all[position].0.name, all[position].1, cache)?));
        let shards: Vec<(usize, ShardFacts)> = positions.into_par_iter().map(load).collect::<Result<_>>()?;
        let files: Vec<&FileFacts> = shards.iter().flat_map(|(_, shard)| &shard.files).collect();

        let mut builder = Builder::new(&files);
        builder.rules.reserve(shards.iter().map(|(_, shard)| shard.rules.len()).sum());
        for (_, shard) in &shards {
            builder.rules.add_packed(&shard.rules);
        }
        builder.rules.add(Node::LISTS_MEMBERS, Node::LISTS_FIELDS);
        builder.rules.add(Node::LISTS_MEMBERS, Node::CALLS_BY_NAME);
        builder.rules.add(Node::LISTS_FIELDS, Node::LOOKS_UP);
        let mut tests = test_classes::in_java(&files, &mut builder.rules);
        builder.add_scanning(&files);
        for row in shards.iter().flat_map(|(_, shard)| &shard.other_files) {
            let root = SourceRoot::of(&FilePath::new(&row.repo, &row.path), &row.package);
            let own_tests = test_classes::in_other_language(row, &root);
            builder.add_other_file(row, &root, !own_tests.is_empty());
            tests.extend(own_tests);
        }
        for (ids, resource) in inputs.resources {
            let on_classpath: Vec<Node> =
                ids.iter().map(|&id| Node::on_classpath(classpaths.roots[id].source.key())).collect();
            resource.add_rules(&on_classpath, &mut builder);
        }

        let build_tools = builder.find_build_tools(&files, inputs.run_by_build);
        let Builder { rules, labels, .. } = builder;
        Ok(Self { graph: Graph::new(rules), tests, build_tools, shards, labels })
    }

    pub fn types(&self) -> impl Iterator<Item = &TypeFacts> {
        self.shards.iter().flat_map(|(_, shard)| &shard.files).flat_map(|file| &file.types)
    }

    /// The names of those of the nodes that stand for a declaration or a file.
    pub fn labels(&self, wanted: &FxHashSet<Node>) -> FxHashMap<Node, &str> {
        let own = self.labels.iter().map(|(node, label)| (*node, label.as_str()));
        let all = self.shards.iter().flat_map(|(_, shard)| shard.labels.iter()).chain(own);
        all.filter(|(node, _)| wanted.contains(node)).collect()
    }
}

impl<'f> Builder<'f> {
    fn new(files: &[&'f FileFacts]) -> Self {
        let mut types = FxHashMap::default();
        let mut by_simple_name = FxHashMap::<_, Vec<_>>::default();
        for ty in files.iter().flat_map(|file| &file.types) {
            types.insert(ty.name.as_str(), ty);
            by_simple_name.entry(simple_name(&ty.name)).or_default().push(ty.name.as_str());
        }
        Self { rules: Rules::default(), labels: Vec::new(), types, by_simple_name }
    }

    /// The binary name of the class that a dotted name stands for, or whose member it stands for.
    pub fn class_named(&self, dotted: &str) -> Option<&'f str> {
        let (outer, last) = dotted.rsplit_once('.')?;
        let mut found = self.types.get_key_value(dotted);
        if found.is_none() && self.types.contains_key(outer) {
            found = self.types.get_key_value(format!("{outer}${last}").as_str()).or(self.types.get_key_value(outer));
        }
        found.map(|(&name, _)| name)
    }

    pub fn extends_library(&self, class: &str) -> bool {
        let is_library = |name: &Text| {
            !self.types.contains_key(name.as_str()) && (!name.starts_with("java.") || name.contains(".logging."))
        };
        self.types[class].ancestors.iter().any(is_library)
    }

    pub fn classes_called(&self, simple_name: &str) -> &[&'f str] {
        self.by_simple_name.get(simple_name).map_or(&[], Vec::as_slice)
    }

    fn find_build_tools(&mut self, files: &[&FileFacts], run_by_build: &FxHashSet<&str>) -> Vec<TestUnit> {
        let mut tools = Vec::new();
        for file in files.iter().filter(|file| !file.root.is_test()) {
            let is_applied = file.root.folder.split('/').any(|folder| run_by_build.contains(folder));
            for ty in file.types.iter().filter(|ty| !ty.is_abstract) {
                let start = Node::of_type(Exercised, &ty.name);
                let is_for_compiler = ty.ancestors.iter().any(|name| COMPILER_PLUGINS.contains(&name.as_str()));
                let is_for_build =
                    ty.ancestors.iter().any(|name| name.starts_with("org.gradle.") || name.ends_with("Mojo"));
                let is_generator = run_by_build.contains(ty.name.as_str());
                if is_generator {
                    self.add_generator(file, files);
                }
                if is_for_compiler || is_for_build && is_applied || is_generator {
                    tools.push(TestUnit { start, ..TestUnit::new(ty, file) });
                }
            }
        }
        tools
    }

    /// The strings in its folder name what the code that it writes will use.
    fn add_generator(&mut self, main: &FileFacts, files: &[&FileFacts]) {
        let folder = folder_of(&main.file.path);
        let parts = files.iter().filter(|other| other.root == main.root && other.file.path.starts_with(folder));
        for &word in parts.flat_map(|part| &part.quoted) {
            for effect in [Node::looked_up(word), Node::blind_call(word), Node::construction(word)] {
                self.rules.add(Node::GENERATED, effect);
            }
        }
    }

    /// A scan of the class path finds the classes that have an annotation that it looks for.
    fn add_scanning(&mut self, files: &[&FileFacts]) {
        for file in files {
            let on_classpath = Node::on_classpath(file.root.key());
            for ty in &file.types {
                let sought = |annotation: &str| Node::sought(Key::nickname(annotation));
                if ty.kind == "annotation" {
                    self.rules.add_if(Node::of_type(Exposed, &ty.name), Node::SCANS, sought(&ty.name));
                }
                for annotation in ty.annotations.iter().filter(|name| reflection::may_be_scanned_for(name)) {
                    if !self.types.contains_key(annotation.as_str()) {
                        self.rules.add(Node::SCANS, sought(annotation));
                    }
                    if ty.kind == "annotation" {
                        self.rules.add(sought(annotation), sought(&ty.name));
                    } else {
                        self.rules.add_if(sought(annotation), on_classpath, Node::of_type(Exercised, &ty.name));
                    }
                }
            }
        }
    }

    /// Only its words are known. Once any such code runs, all that is not a test may.
    fn add_other_file(&mut self, row: &OtherFileRow, root: &SourceRoot, has_tests: bool) {
        let runs = Node::foreign_file(Key::file(&row.repo, &row.path));
        let on_classpath = Node::on_classpath(root.key());
        self.labels.push((runs, file_name(&row.path).into()));
        for effect in [Node::OTHER_LANGUAGE, Node::LISTS_MEMBERS] {
            self.rules.add(runs, effect);
        }
        if !has_tests {
            self.rules.add_if(Node::OTHER_LANGUAGE, on_classpath, runs);
        }
        // Kotlin puts a file's functions in a class of this name.
        let facade = format!("{}Kt", stem_of(&row.path));
        for name in row.declared.iter().map(Text::as_str).chain([last_segment(&facade)]) {
            self.rules.add_if(Node::foreign_type(Key::nickname(name)), on_classpath, runs);
        }
        for name in &row.names {
            let word = Key::nickname(name);
            self.rules.add(runs, Node::blind_call(word));
            if name.starts_with(char::is_uppercase) {
                self.rules.add(runs, Node::looked_up(word));
                self.rules.add(runs, Node::foreign_type(word));
            }
        }
    }
}
