//! A Gradle project's classpaths. Of the versions that anything asks for, the highest wins.
//!
//! A version that loses takes its own requests with it, so the graph is walked again until the winners stay the same.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::Build;
use super::blocks::Block;
use super::notation::{Declaration, Strength, Usage};
use crate::facts::Text;
use crate::project::dependency::{ArtifactKey, Coordinates, Dependency, Entry, Target};
use crate::project::maven::{Model, Poms};
use crate::project::{Place, version};

/// Requests can be such that no choice is stable.
const MAX_WALKS: usize = 32;

#[derive(Clone, Copy)]
struct Classpath {
    for_tests: bool,
    /// With what Gradle would hide, or a plugin might add. It makes up for what dendra cannot read in a script.
    is_spare: bool,
}

/// An artifact, or a project or a path in the repository.
type NodeKey = (ArtifactKey, Text);
type Versions = HashMap<Coordinates, Text>;
/// Those of the build's platforms that manage anything. They are looked up once for a project, and only if need be.
type AnyPlatforms = OnceCell<Vec<Rc<Model>>>;

pub fn of(build: &Build, place: &Place, poms: &mut Poms) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut seen = HashMap::<NodeKey, Text>::new();
    let any_platforms = OnceCell::new();
    for (for_tests, is_spare) in [(false, false), (true, false), (false, true), (true, true)] {
        for (key, target) in resolve(build, place, Classpath { for_tests, is_spare }, &any_platforms, poms) {
            let version = if let Target::Cached(dependency) = &target { &dependency.version } else { "" };
            let known = seen.get(&key).map(|known| known == version);
            seen.entry(key).or_insert_with(|| version.into());
            let entry = Entry { target, for_tests, is_spare };
            match known {
                None => entries.push(entry),
                // The tests may have a higher version than the main code, and must find it first.
                Some(false) if !is_spare => entries.insert(0, entry),
                Some(_) => {}
            }
        }
    }
    entries
}

fn resolve(
    build: &Build,
    place: &Place,
    classpath: Classpath,
    any_platforms: &AnyPlatforms,
    poms: &mut Poms,
) -> Vec<(NodeKey, Target)> {
    let mut versions = Versions::new();
    let mut walks = 0;
    loop {
        let mut walk = Walk::new(build, place, classpath, versions, poms);
        walk.run();
        walks += 1;
        versions = walk.winners(any_platforms);
        if versions == walk.versions || walks == MAX_WALKS {
            return walk.found;
        }
    }
}

/// The versions that the graph asks for one library.
struct Requests {
    dependency: Dependency,
    versions: Vec<(Strength, Text)>,
}

struct Walk<'w, 'm, 'p> {
    build: &'w Build,
    place: &'w Place,
    classpath: Classpath,
    poms: &'w mut Poms<'m, 'p>,
    /// The last walk's winners, and the first request for each library that it did not meet.
    versions: Versions,
    pending: VecDeque<(Declaration, bool)>,
    /// For each node, the exclusions that all the ways to it agree on.
    visited: HashMap<NodeKey, Vec<Coordinates>>,
    found: Vec<(NodeKey, Target)>,
    requests: BTreeMap<Coordinates, Requests>,
    /// Those with constraints, and whether each is the project's own.
    blocks: Vec<(&'w Block, bool)>,
    seen_blocks: HashSet<*const Block>,
    platforms: Vec<(Rc<Model>, Strength)>,
}

impl<'w, 'm, 'p> Walk<'w, 'm, 'p> {
    fn new(
        build: &'w Build,
        place: &'w Place,
        classpath: Classpath,
        versions: Versions,
        poms: &'w mut Poms<'m, 'p>,
    ) -> Self {
        Self {
            build,
            place,
            classpath,
            poms,
            versions,
            pending: VecDeque::new(),
            visited: HashMap::new(),
            found: Vec::new(),
            requests: BTreeMap::new(),
            blocks: Vec::new(),
            seen_blocks: HashSet::new(),
            platforms: Vec::new(),
        }
    }

    fn run(&mut self) {
        let build = self.build;
        let own = &build.projects[&self.place.1];
        let exclusions: Vec<_> = own.iter().flat_map(|block| &block.exclusions).cloned().collect();
        let mut blocks: Vec<_> = own.iter().collect();
        if self.classpath.is_spare {
            blocks.extend(build.possible_plugins(&self.place.1));
        }
        for block in blocks {
            self.note_constraints(block, true);
            for declaration in &block.dependencies {
                if self.classpath.uses(declaration.usage) {
                    self.enqueue(declaration.clone(), &exclusions, true);
                }
            }
        }
        while let Some((declaration, is_direct)) = self.pending.pop_front() {
            self.visit(declaration, is_direct);
        }
        self.versions.retain(|coordinates, _| self.requests.contains_key(coordinates));
    }

    fn enqueue(&mut self, mut declaration: Declaration, exclusions: &[Coordinates], is_direct: bool) {
        if !declaration.dependency.is_excluded_by(exclusions) {
            declaration.dependency.exclusions.extend_from_slice(exclusions);
            self.pending.push_back((declaration, is_direct));
        }
    }

    fn note_constraints(&mut self, block: &'w Block, is_own: bool) {
        if !block.constraints.is_empty() && self.seen_blocks.insert(block) {
            self.blocks.push((block, is_own));
        }
    }

    fn add_platform(&mut self, model: Rc<Model>, strength: Strength) {
        let is_known = |(other, known): &(Rc<Model>, Strength)| Rc::ptr_eq(other, &model) && *known == strength;
        if !model.bill().is_empty() && !self.platforms.iter().any(is_known) {
            self.platforms.push((model, strength));
        }
    }

    fn visit(&mut self, declaration: Declaration, is_direct: bool) {
        let Declaration { mut dependency, project, strength, .. } = declaration;
        let is_library = project.is_none() && dependency.system_path.is_empty();
        if is_library {
            self.request(&mut dependency, strength, is_direct);
        }
        // A platform may be named once plainly, and once enforced.
        if is_library && dependency.packaging == "pom" {
            let model = self.poms.of(&mut dependency.clone(), self.place);
            self.add_platform(model, strength);
        }
        let key = (dependency.key(), project.clone().unwrap_or(dependency.system_path.clone()));
        let earlier = self.visited.get(&key);
        let is_new = earlier.is_none();
        if let Some(earlier) = earlier {
            let is_shared =
                |pattern: &&Coordinates| is_covered(pattern, earlier) && is_covered(pattern, &dependency.exclusions);
            if earlier.iter().all(|pattern| is_shared(&pattern)) {
                return;
            }
            dependency.exclusions = earlier.iter().chain(&dependency.exclusions).filter(is_shared).cloned().collect();
        }
        self.visited.insert(key.clone(), dependency.exclusions.clone());

        let is_platform = dependency.packaging == "pom";
        let target = match project {
            Some(folder) => {
                self.expand_project(&folder, &dependency);
                Target::Module { place: (self.place.0.clone(), folder), on_tests: dependency.is_on_tests() }
            }
            None if is_library => {
                let Some(target) = self.expand_library(dependency) else { return };
                target
            }
            None => Target::Path(dependency.system_path),
        };
        if is_new && !is_platform {
            self.found.push((key, target));
        }
    }

    /// Notes the version that is asked for, and replaces it with the winner so far.
    fn request(&mut self, dependency: &mut Dependency, mut strength: Strength, is_direct: bool) {
        // A platform's strength is that of the versions in it.
        if dependency.packaging == "pom" {
            strength = Strength::Minimum;
        }
        if is_direct {
            strength = strength.max(Strength::Direct);
        }
        let blank = || Requests { dependency: dependency.clone(), versions: Vec::new() };
        let requests = self.requests.entry(dependency.coordinates()).or_insert_with(blank);
        requests.versions.push((strength, dependency.version.clone()));
        dependency.version =
            self.versions.entry(dependency.coordinates()).or_insert(dependency.version.clone()).clone();
    }

    fn expand_project(&mut self, folder: &str, dependency: &Dependency) {
        let build = self.build;
        for block in build.projects.get(folder).into_iter().flatten() {
            self.note_constraints(block, false);
            for declaration in &block.dependencies {
                let is_passed_on = match declaration.usage {
                    Usage::Api => true,
                    Usage::TestFixturesApi => dependency.is_on_tests(),
                    Usage::Implementation => self.classpath.is_spare,
                    Usage::CompileOnly | Usage::Test | Usage::Other => false,
                };
                // A path starts at the folder of the project that declares it.
                if is_passed_on && declaration.dependency.system_path.is_empty() {
                    self.enqueue(declaration.clone(), &dependency.exclusions, false);
                }
            }
        }
    }

    fn expand_library(&mut self, mut dependency: Dependency) -> Option<Target> {
        let model = self.poms.of(&mut dependency, self.place);
        let declared = |dependency| Declaration { dependency, ..Declaration::default() };
        if let Some(moved) = model.relocated(&dependency).filter(|moved| moved.key() != dependency.key()) {
            self.enqueue(declared(moved), &[], false);
            return None;
        }
        if model.pom.is_from_gradle {
            self.add_platform(model.clone(), Strength::Minimum);
        }
        for passed_on in &model.dependencies {
            if ["", "compile"].contains(&passed_on.scope.as_str()) && !passed_on.is_optional() {
                // Only a script can make a POM a platform.
                let packaging = if passed_on.packaging == "pom" { "" } else { &passed_on.packaging };
                let passed_on = Dependency { packaging: packaging.into(), ..passed_on.clone() };
                self.enqueue(declared(passed_on), &dependency.exclusions, false);
            }
        }
        match model.pom.place() {
            Some(place) => Some(Target::Module { place, on_tests: dependency.is_on_tests() }),
            None => (dependency.extension() == "jar").then_some(Target::Cached(dependency)),
        }
    }

    fn winners(&mut self, any_platforms: &AnyPlatforms) -> Versions {
        let mut winners = Versions::new();
        for (coordinates, Requests { dependency, mut versions }) in std::mem::take(&mut self.requests) {
            versions.extend(self.constraints_on(&dependency));
            versions.retain(|(_, version)| !version::is_unknown(version));
            if versions.is_empty() {
                versions
                    .extend(self.any_version(&dependency, any_platforms).map(|version| (Strength::Minimum, version)));
            }
            let winner = self.highest(&dependency, &strongest(versions));
            winners.insert(coordinates, self.downloaded(Dependency { version: winner, ..dependency }));
        }
        winners
    }

    fn constraints_on(&self, dependency: &Dependency) -> Vec<(Strength, Text)> {
        let mut versions = Vec::new();
        for &(block, is_own) in &self.blocks {
            for constraint in block.constraints.get(&dependency.coordinates()).into_iter().flatten() {
                let applies =
                    if is_own { self.classpath.uses(constraint.usage) } else { constraint.usage == Usage::Api };
                if applies {
                    versions.push((constraint.strength, constraint.dependency.version.clone()));
                }
            }
        }
        for (platform, strength) in &self.platforms {
            versions.extend(version_in(platform, dependency).map(|version| (*strength, version)));
        }
        versions
    }

    fn any_version(&mut self, dependency: &Dependency, any_platforms: &AnyPlatforms) -> Option<Text> {
        if let Some(constrained) = self.build.any.constraints.get(&dependency.coordinates()) {
            return Some(constrained.clone());
        }
        let platforms = any_platforms.get_or_init(|| {
            let models =
                self.build.any.platforms.values().map(|platform| self.poms.of(&mut platform.clone(), self.place));
            models.filter(|model| !model.bill().is_empty()).collect()
        });
        platforms.iter().find_map(|platform| version_in(platform, dependency))
    }

    fn highest(&mut self, dependency: &Dependency, requested: &[Text]) -> Text {
        let exact = requested.iter().filter(|it| version::is_exact(it));
        let exact = exact.max_by(|one, other| version::compare_in_conflict(one, other));
        let mut candidates: Vec<Text> = exact.into_iter().cloned().collect();
        for wanted in requested.iter().filter(|it| !version::is_exact(it)) {
            // A range is content with any version inside it.
            if !version::is_range(wanted) || exact.is_none_or(|exact| !version::allows(wanted, exact)) {
                let dynamic = Dependency { version: wanted.clone(), ..dependency.clone() };
                candidates.extend(self.poms.caches.exact_version(&dynamic));
            }
        }
        let highest = candidates.into_iter().max_by(|one, other| version::compare_in_conflict(one, other));
        highest.or(requested.first().cloned()).unwrap_or_default()
    }

    /// A POM without its jar shows that the version lost to one that dendra did not see, as through a plugin.
    fn downloaded(&mut self, wanted: Dependency) -> Text {
        let caches = &mut self.poms.caches;
        if caches.jar(&wanted).is_some() || caches.pom(&wanted).is_none() || !self.poms.has_jar(&wanted) {
            return wanted.version;
        }
        let versions = self.poms.caches.versions_with_jars(&wanted);
        let higher = versions.iter().find(|other| version::compare_in_conflict(other, &wanted.version).is_gt());
        higher.or(versions.last()).cloned().unwrap_or(wanted.version)
    }
}

impl Classpath {
    /// Whether it has what the project itself declares with this usage.
    fn uses(self, usage: Usage) -> bool {
        match usage {
            Usage::Api | Usage::Implementation => true,
            Usage::CompileOnly => !self.for_tests,
            Usage::Test | Usage::TestFixturesApi => self.for_tests,
            Usage::Other => self.is_spare,
        }
    }
}

/// Gradle has one version for all of a library's classifiers.
fn version_in(platform: &Model, dependency: &Dependency) -> Option<Text> {
    let key = (dependency.coordinates(), Text::default(), Text::new("jar"));
    platform.bill().get(&key).map(|managed| managed.version.clone())
}

/// The versions that still compete once the forced and the managed ones have had their say.
fn strongest(mut versions: Vec<(Strength, Text)>) -> Vec<Text> {
    if versions.iter().any(|(strength, _)| matches!(strength, Strength::Managed | Strength::Forced)) {
        let most = versions.iter().map(|(strength, _)| *strength).max();
        versions.retain(|(strength, _)| Some(*strength) == most);
    }
    versions.into_iter().map(|(_, version)| version).collect()
}

/// Whether these exclusions leave out all that a pattern does.
fn is_covered((group, artifact): &Coordinates, exclusions: &[Coordinates]) -> bool {
    Dependency { group: group.clone(), artifact: artifact.clone(), ..Dependency::default() }.is_excluded_by(exclusions)
}
