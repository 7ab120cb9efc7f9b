//! Finds the classes that a test runner would run.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::node::{Event, Node, Rules};
use super::shard::{FileFacts, TypeFacts};
use crate::facts::{FilePath, Key, Text, file_name, last_segment, qualify};
use crate::project::SourceRoot;
use crate::tables::OtherFileRow;

/// Besides those whose names contain `Test`. They are known by their simple names, since their jars may be missing.
const ON_METHODS: [&str; 4] = ["Theory", "Property", "Example", "Factory"];
const ON_CLASSES: [&str; 5] = ["Test", "RunWith", "Suite", "SuiteClasses", "Cucumber"];
/// These say how to test, or what for, and make nothing a test.
const LOOKALIKES: [&str; 6] = ["VisibleForTesting", "TestOnly", "ForTest", "OnlyForTest", "BeforeTest", "AfterTest"];

/// A top-level class, with all the tests inside it.
pub struct TestUnit {
    pub name: Text,
    pub file: FilePath,
    pub root: SourceRoot,
    /// It and those of its supertypes that have nested classes with its tests.
    pub nests: Vec<Text>,
    pub lines: i32,
    /// The files that its own uses, and how often.
    pub mentions: Vec<(Key, u32)>,
    /// What happens when it runs.
    pub start: Node,
}

impl TestUnit {
    pub fn new(ty: &TypeFacts, file: &FileFacts) -> Self {
        Self {
            name: ty.name.clone(),
            file: file.file.clone(),
            root: file.root.clone(),
            nests: Vec::new(),
            lines: file.lines,
            mentions: file.mentions.clone(),
            start: Node::of_type(Event::Tested, &ty.name),
        }
    }
}

/// Also adds the rules by which a class runs the tests inside it, and a suite those that it names.
pub fn in_java(files: &[&FileFacts], rules: &mut Rules) -> Vec<TestUnit> {
    let types = || files.iter().flat_map(|file| &file.types);
    let mut finder =
        Finder { by_name: FxHashMap::default(), nested: FxHashMap::default(), composed: FxHashSet::default() };
    for ty in types() {
        finder.by_name.entry(&ty.name).or_default().push(ty);
        if let Some((outer, _)) = ty.name.rsplit_once('$') {
            finder.nested.entry(outer).or_default().push(ty);
        }
    }
    finder.add_composed(&types().filter(|ty| ty.kind == "annotation").collect::<Vec<_>>());

    let mut units = Vec::new();
    for file in files {
        // A class's own name may have a `$`, so it is nested only if the class around it is there.
        let names: FxHashSet<&str> = file.types.iter().map(|ty| ty.name.as_str()).collect();
        let is_top_level = |ty: &&TypeFacts| ty.name.rsplit_once('$').is_none_or(|(outer, _)| !names.contains(outer));
        let is_test_code = file.root.is_test();
        for ty in file.types.iter().filter(is_top_level) {
            let mut running = Vec::new();
            finder.add_running(ty, is_test_code, &mut running);
            // What could not be read may hold tests.
            if running.is_empty() && !(file.has_problem && is_test_code && is_named_like_test(&ty.name)) {
                continue;
            }
            let nested = running.iter().filter(|other| other.name != ty.name);
            let nests = nested.filter_map(|inner| Some(Text::new(inner.name.split_once('$')?.0))).unique().collect();
            let unit = TestUnit { nests, ..TestUnit::new(ty, file) };
            rules.add(Node::of_type(Event::Exposed, &ty.name), unit.start);
            rules.add(Node::of_type(Event::Exercised, &ty.name), unit.start);
            for inner in running {
                let runs = Node::of_type(Event::Tested, &inner.name);
                rules.add(unit.start, runs);
                rules.add(Node::of_type(Event::Exposed, &inner.name), runs);
            }
            units.push(unit);
        }
    }
    units
}

/// Only its words are known, so its tests are found by their names.
pub fn in_other_language(row: &OtherFileRow, root: &SourceRoot) -> Vec<TestUnit> {
    let has_annotation = row.line_of("Test").is_some();
    let may_be_concrete = |name: &&Text| !name.starts_with("Abstract");
    let mut classes: Vec<&Text> =
        row.declared.iter().filter(may_be_concrete).filter(|name| is_named_like_test(name)).collect();
    if classes.is_empty() && has_annotation {
        classes.extend(row.declared.iter().filter(may_be_concrete));
    }
    if !row.is_test && !has_annotation {
        return Vec::new();
    }
    let file = FilePath::new(&row.repo, &row.path);
    let unit = |name: &Text| TestUnit {
        name: qualify(&row.package, name),
        file: file.clone(),
        root: root.clone(),
        nests: row.line_of("Nested").map(|_| qualify(&row.package, name)).into_iter().collect(),
        lines: row.lines,
        mentions: Vec::new(),
        start: Node::foreign_file(file.key()),
    };
    classes.into_iter().map(unit).collect()
}

pub fn stem_of(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn is_named_like_test(name: &str) -> bool {
    let name = last_segment(name);
    name.starts_with("Test")
        || ["Test", "Tests", "TestCase", "IT", "Spec", "Suite"].iter().any(|end| name.ends_with(end))
}

struct Finder<'f> {
    by_name: FxHashMap<&'f str, Vec<&'f TypeFacts>>,
    nested: FxHashMap<&'f str, Vec<&'f TypeFacts>>,
    /// The project's own annotations that make a test.
    composed: FxHashSet<&'f str>,
}

impl<'f> Finder<'f> {
    fn add_composed(&mut self, annotation_types: &[&'f TypeFacts]) {
        loop {
            let is_new = |ty: &&&TypeFacts| {
                !self.composed.contains(ty.name.as_str())
                    && ty.annotations.iter().any(|it| self.marks_method(it) || self.marks_class(it))
            };
            let found: Vec<&str> = annotation_types.iter().filter(is_new).map(|ty| ty.name.as_str()).collect();
            if found.is_empty() {
                return;
            }
            self.composed.extend(found);
        }
    }

    fn marks_method(&self, annotation: &str) -> bool {
        let name = last_segment(annotation);
        let is_library_own = !self.by_name.contains_key(annotation) && !LOOKALIKES.contains(&name);
        self.composed.contains(annotation) || is_library_own && (name.contains("Test") || ON_METHODS.contains(&name))
    }

    fn marks_class(&self, annotation: &str) -> bool {
        self.composed.contains(annotation) || ON_CLASSES.contains(&last_segment(annotation))
    }

    /// Adds the type if it has tests, and then the classes with tests that it declares or inherits.
    fn add_running(&self, ty: &'f TypeFacts, is_test_code: bool, running: &mut Vec<&'f TypeFacts>) {
        let ancestors = ty.ancestors.iter().filter_map(|name| self.by_name.get(name.as_str())).flatten().copied();
        let lineage: Vec<&TypeFacts> = [ty].into_iter().chain(ancestors).collect();
        if !ty.is_abstract && self.has_tests(&lineage, is_test_code) {
            running.push(ty);
        }
        for (position, holder) in lineage.iter().enumerate() {
            for inner in self.nested.get(holder.name.as_str()).into_iter().flatten() {
                // JUnit runs an inner class within each concrete class that has it.
                let is_inner = inner.annotations.iter().any(|it| last_segment(it) == "Nested");
                let is_local = inner.name[holder.name.len() + 1..].starts_with(|c: char| c.is_ascii_digit());
                let runs_here = if is_inner { !ty.is_abstract } else { position == 0 && !is_local };
                if !runs_here || running.iter().any(|known| known.name == inner.name) {
                    continue;
                }
                if is_inner {
                    running.push(inner);
                }
                self.add_running(inner, is_test_code, running);
            }
        }
    }

    fn has_tests(&self, lineage: &[&TypeFacts], is_test_code: bool) -> bool {
        let ty = lineage[0];
        let is_annotated = lineage.iter().any(|ty| {
            ty.member_annotations.iter().any(|it| self.marks_method(it))
                || ty.annotations.iter().any(|it| self.marks_class(it))
        });
        let is_test_case = ty.ancestors.iter().any(|name| last_segment(name) == "TestCase");
        let has_test_methods = lineage.iter().any(|ty| ty.has_test_methods);
        // A library's base class may have all the tests.
        let has_library_base =
            ty.ancestors.iter().any(|name| !name.starts_with("java.") && !self.by_name.contains_key(name.as_str()));
        is_annotated
            || is_test_case && has_test_methods
            || is_test_code && (ty.has_suite_method || ty.lacks_supertype && has_test_methods)
            || is_test_code && (has_library_base || has_test_methods) && is_named_like_test(&ty.name)
    }
}
