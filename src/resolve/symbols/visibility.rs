//! Which declaration of a class one source root sees, when sources, jars and the JDK may each have one.

use std::sync::Arc;

use itertools::Itertools;

use crate::facts::{Key, Outline, Text};
use crate::project::{Jdk, Module, ModuleUse, SourceRoot};
use crate::resolve::{Unit, World};

pub enum Found {
    Source(Arc<Unit>, usize),
    /// From a class file, or from a generated source that is not indexed, with its index in the outline.
    Library(Arc<Outline>, usize),
    /// Ambiguous or damaged.
    Unusable(String),
}

/// Where a class may come from, in order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    OwnRoot,
    Jdk,
    OwnModule,
    /// A module that the build declares, by its position on the classpath.
    Dependency(usize),
    Jar,
    /// Modules that no build file leads to. Code that compiles must get the class from somewhere.
    OwnRepository,
    OtherRepository,
    OtherTests,
}

pub struct View<'a> {
    world: World<'a>,
    root: &'a SourceRoot,
    is_test: bool,
    module: Option<&'a Module>,
    /// The folder of that module's build file, or else the top of the repository.
    build_folder: &'a str,
    /// What every file in the root depends on.
    pub keys: Vec<Key>,
}

impl<'a> View<'a> {
    pub fn new(world: World<'a>, root: &'a SourceRoot) -> Self {
        let (found, keys) = world.project.module_of(root);
        let (build_folder, module) = found.map_or(("", None), |(folder, module)| (folder, Some(module)));
        Self { world, root, is_test: root.is_test(), module, build_folder, keys }
    }

    /// `None` without a JDK.
    pub fn java_release(&self) -> Option<u32> {
        self.world.project.jdk.as_ref().map(Jdk::release)
    }

    pub fn exports(&self, module: &str) -> Vec<Text> {
        self.world.libraries.exports(self.world.project, module)
    }

    pub fn find(&self, name: &str) -> Option<Found> {
        let declarations = self.world.sources.declaring(name, self.root).into_iter().filter_map(|unit| {
            let index = unit.top_level(name)?;
            Some((self.origin(&unit.root)?, unit, index))
        });
        let mut nearest = declarations.min_set_by_key(|(origin, ..)| *origin);
        // Within one module, tests see tests first, and `src/main/java` comes before variants such as `java9`.
        if nearest.iter().map(|(_, unit, _)| (&unit.root.repo, unit.root.module())).all_equal() {
            nearest = nearest
                .into_iter()
                .min_set_by_key(|(_, unit, _)| (unit.root.is_test() != self.is_test, !unit.root.is_conventional()));
        }
        let is_open = |origin| nearest.first().is_none_or(|(nearest, ..)| origin < *nearest);

        if nearest.is_empty()
            && let Some(found) = self.find_on_disk(name)
        {
            return Some(found);
        }

        let project = self.world.project;
        let jdk = project.jdk.iter().flat_map(|jdk| &jdk.archives).filter(|_| is_open(Origin::Jdk));
        let declared =
            self.module.iter().flat_map(|module| &module.jars).filter(|used| self.is_test || !used.for_tests);
        let jars = project.classpath.iter().chain(declared.map(|used| &used.jar)).filter(|_| is_open(Origin::Jar));
        match self.world.libraries.find(jdk.chain(jars).map(|&jar| &project.jars[jar as usize]), name) {
            Some(Ok(outline)) => return Some(Found::Library(outline, 0)),
            Some(Err(damage)) => return Some(Found::Unusable(damage.to_string())),
            None => {}
        }
        match &nearest[..] {
            [] => None,
            [(_, unit, index)] => Some(Found::Source(unit.clone(), *index)),
            [(_, first, _), (_, second, _), ..] => {
                Some(Found::Unusable(format!("ambiguous type {name}: in {} and {}", first.file.path, second.file.path)))
            }
        }
    }

    /// Among what the builds of this module and of its dependencies have left on disk.
    fn find_on_disk(&self, name: &str) -> Option<Found> {
        let World { project, libraries, .. } = self.world;
        let visible = project.outputs.declaring(name).filter_map(|(output, file)| {
            let origin = if output.repo == self.root.repo && output.module == self.build_folder {
                (self.is_test || !file.for_tests).then_some(Origin::OwnModule)?
            } else {
                self.dependency(file.for_tests, |used| used.repo == output.repo && used.folder == output.module)?
            };
            Some((origin, output, file))
        });
        // Tests see tests first. A generated source may be only a stub for a class of another language.
        let (_, output, file) =
            visible.min_by_key(|(origin, _, file)| (*origin, file.for_tests != self.is_test, file.is_source()))?;
        let jdk = project.jdk.iter().flat_map(|jdk| &jdk.archives).map(|&jar| &project.jars[jar as usize]);
        if libraries.find(jdk, name).is_some() {
            return None;
        }
        let outline = libraries.output(project, output, file)?;
        let index = outline.types.iter().position(|decl| decl.binary_name == name && decl.nesting.has_own_file())?;
        Some(Found::Library(outline, index))
    }

    /// Whether a class in one root surely counts as being in the package of code in another. Within one
    /// build, or where there is none, a named package is taken to span its roots, as tests need.
    pub fn shares_package(&self, package: &str, from: Option<&SourceRoot>, to: Option<&SourceRoot>) -> bool {
        let Some((from, to)) = from.zip(to) else { return true };
        (&from.repo, from.module()) == (&to.repo, to.module())
            || self.origin(to).is_some_and(|origin| origin < Origin::OwnRepository)
            || !package.is_empty() && to.repo == self.root.repo && to.folder.starts_with(self.build_folder)
    }

    /// `None` if this root cannot see the other.
    fn origin(&self, other: &SourceRoot) -> Option<Origin> {
        if other == self.root {
            return Some(Origin::OwnRoot);
        }
        let other_is_test = other.is_test();
        if other.repo == self.root.repo && other.module() == self.root.module() {
            return (self.is_test || !other_is_test).then_some(Origin::OwnModule);
        }
        self.dependency(other_is_test, |used| other.belongs_to(&used.repo, &used.folder)).or(match other_is_test {
            true => self.is_test.then_some(Origin::OtherTests),
            false if other.repo == self.root.repo => Some(Origin::OwnRepository),
            false => Some(Origin::OtherRepository),
        })
    }

    /// The first of the build's modules that is wanted, if this root can see its main code or its tests.
    fn dependency(&self, on_tests: bool, is_wanted: impl Fn(&ModuleUse) -> bool) -> Option<Origin> {
        let is_visible = |used: &ModuleUse| (self.is_test || !used.for_tests) && (used.on_tests || !on_tests);
        self.module?.modules.iter().position(|used| is_wanted(used) && is_visible(used)).map(Origin::Dependency)
    }
}
