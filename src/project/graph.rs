//! Follows each module's declared dependencies to other modules and to jars. As in Maven, the nearest
//! declaration of an artifact wins.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use itertools::Itertools;

use super::caches::Caches;
use super::dependency::{Coordinates, Dependency};
use super::gradle::{self, PROJECT_GROUP};
use super::maven::{Pom, Poms};
use super::{JarUse, Machine, Module, ModuleUse, Place, Project, folder_of};
use crate::facts::{FilePath, Text};
use crate::pipeline::Resolution;

pub(super) fn link_modules(
    files: &BTreeMap<FilePath, String>,
    settings: &Resolution,
    machine: &mut Machine,
    project: &mut Project,
) -> BTreeMap<Place, Option<String>> {
    let poms = Poms::new(Caches::new(machine, settings));
    let mut graph = Graph { poms, modules: BTreeMap::new(), by_coordinates: HashMap::new(), absent: BTreeSet::new() };
    let mut written = BTreeMap::new();
    for (repo, files) in &files.iter().chunk_by(|(file, _)| &file.repo) {
        let (poms, scripts): (BTreeMap<_, _>, _) = files
            .map(|(file, text)| (&*file.path, &**text))
            .filter(|(path, _)| !path.ends_with(".config"))
            .partition(|(path, _)| path.ends_with("pom.xml"));
        written.extend(
            gradle::projects(&scripts).into_iter().map(|(folder, pom)| ((repo.clone(), folder.into()), Rc::new(pom))),
        );
        for (path, text) in poms {
            match Pom::parse(text).map(Rc::new) {
                Ok(pom) => {
                    let place = (repo.clone(), Text::new(folder_of(path)));
                    graph.poms.in_sources.entry(pom.id.coordinates()).or_insert_with(|| pom.clone());
                    graph.by_coordinates.entry(pom.id.coordinates()).or_default().push(place.clone());
                    written.insert(place, pom);
                }
                Err(cause) => project
                    .problems
                    .push(format!("cannot read {path} in {repo}: {cause}; its dependencies are unknown")),
            }
        }
    }
    graph.modules = written.into_iter().map(|(place, pom)| (place, Rc::new(graph.poms.effective(&pom)))).collect();
    project.modules =
        graph.modules.clone().into_iter().map(|(place, pom)| (place.clone(), graph.closure(&place, &pom))).collect();
    project.absent = graph.absent.into_iter().collect();
    graph.modules.iter().map(|(place, pom)| (place.clone(), pom.encoding())).collect()
}

struct Graph<'m, 'p> {
    poms: Poms<'m, 'p>,
    modules: BTreeMap<Place, Rc<Pom>>,
    by_coordinates: HashMap<Coordinates, Vec<Place>>,
    absent: BTreeSet<Text>,
}

impl Graph<'_, '_> {
    fn closure(&mut self, own: &Place, pom: &Pom) -> Module {
        let mut module = Module::default();
        let mut seen = HashSet::new();
        // What the main code needs is settled first, so that a test dependency cannot hide it.
        for for_tests in [false, true] {
            let is_wanted = |it: &&Dependency| ["test", "runtime"].contains(&it.scope.as_str()) == for_tests;
            let mut pending: VecDeque<_> =
                pom.dependencies.iter().filter(is_wanted).map(|it| (it.clone(), own.clone())).collect();
            while let Some((mut dependency, declarer)) = pending.pop_front() {
                if !seen.insert((dependency.coordinates(), dependency.classifier.clone(), dependency.is_on_tests())) {
                    continue;
                }
                let (next, declarer) = match self.module_for(&dependency, &declarer) {
                    Some(place) => {
                        let (repo, folder) = place.clone();
                        let on_tests = dependency.is_on_tests();
                        module.modules.push(ModuleUse { repo, folder, for_tests, on_tests });
                        (self.modules.get(&place).cloned().unwrap_or_default(), place)
                    }
                    None => {
                        module.jars.extend(self.jar_for(&mut dependency).map(|jar| JarUse { jar, for_tests }));
                        (self.poms.of(&dependency), declarer)
                    }
                };
                let is_excluded = |it: &Dependency| {
                    let matches = |pattern: &String, name: &String| pattern == "*" || pattern == name;
                    dependency
                        .exclusions
                        .iter()
                        .any(|(group, artifact)| matches(group, &it.group) && matches(artifact, &it.artifact))
                };
                for mut passed_on in
                    next.dependencies.iter().filter(|it| it.is_passed_on() && !is_excluded(it)).cloned()
                {
                    if let Some(managed) = pom.management_of(&passed_on).filter(|managed| !managed.version.is_empty()) {
                        passed_on.version.clone_from(&managed.version);
                    }
                    passed_on.exclusions.extend(dependency.exclusions.iter().cloned());
                    pending.push_back((passed_on, declarer.clone()));
                }
            }
        }
        module
    }

    /// Of several modules with the same coordinates, the one nearest to the module that names them.
    fn module_for(&self, dependency: &Dependency, (repo, folder): &Place) -> Option<Place> {
        if dependency.group == PROJECT_GROUP {
            return Some((repo.clone(), Text::new(&dependency.artifact)));
        }
        let closeness = |(other_repo, other): &&Place| {
            (other_repo == repo, other.bytes().zip(folder.bytes()).take_while(|(a, b)| a == b).count())
        };
        self.by_coordinates.get(&dependency.coordinates())?.iter().max_by_key(closeness).cloned()
    }

    fn jar_for(&mut self, dependency: &mut Dependency) -> Option<u32> {
        let caches = &mut self.poms.caches;
        if !dependency.has_exact_version() {
            dependency.version = caches.newest_version(dependency).unwrap_or_else(|| "?".into());
        }
        if dependency.packaging == "pom" {
            return None;
        }
        let classifier = if dependency.is_on_tests() { "tests" } else { &dependency.classifier };
        let file = caches.file(dependency, classifier, "jar");
        if file.is_none() && caches.file(dependency, "", "pom").is_none() {
            self.absent
                .insert([&dependency.group, &dependency.artifact, &dependency.version].into_iter().join(":").into());
        }
        file.map(|file| caches.machine.jar(&file))
    }
}
