//! Reads every build, and links each of its modules to other modules and to jars.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::caches::Caches;
use super::dependency::{Dependency, Entry, Target};
use super::maven::{self, Poms};
use super::{JarUse, Jdk, Module, ModuleUse, Place, RepoFiles, WorkTrees, gradle, join_path};
use crate::facts::Text;

/// What the build files say.
#[derive(Default)]
pub(super) struct Builds {
    pub modules: BTreeMap<Place, Module>,
    /// For each module's folder and its folder of tests, the encoding as the build names it.
    pub encodings: BTreeMap<Place, Option<Text>>,
    /// Each module, with a folder of its repository that its build writes to.
    pub output_folders: BTreeSet<(Place, Text)>,
    pub absent: BTreeSet<Text>,
    pub problems: Vec<String>,
}

pub(super) fn read_builds(
    repos: &BTreeMap<&Text, RepoFiles>,
    work_trees: &WorkTrees,
    jdk: Option<&Jdk>,
    caches: Caches,
) -> Builds {
    let poms = Poms::new(repos, work_trees, jdk, caches);
    let mut linker = Linker { poms, work_trees, builds: Builds::default() };
    for model in linker.poms.modules() {
        let Some(place) = model.pom.place() else { continue };
        let classpath = maven::classpath::of(&model, &place, &mut linker.poms);
        linker.add_module(&place, classpath, model.encodings());
        linker.add_output_folder(&place, &model.build_directory());
    }
    for (&repo, files) in repos {
        let build = gradle::Build::read(repo, files, &mut linker.builds.problems);
        for folder in build.projects.keys() {
            let place = (repo.clone(), folder.clone());
            // Where a module has both builds, Maven's can be read in full.
            if !linker.builds.modules.contains_key(&place) {
                let classpath = gradle::classpath::of(&build, &place, &mut linker.poms);
                linker.add_module(&place, classpath, build.encodings(folder));
            }
            linker.add_output_folder(&place, "build");
        }
    }
    linker.builds.problems.extend(linker.poms.problems);
    linker.builds
}

struct Linker<'m, 'p> {
    poms: Poms<'m, 'p>,
    work_trees: &'m WorkTrees,
    builds: Builds,
}

impl Linker<'_, '_> {
    fn add_module(&mut self, place: &Place, classpath: Vec<Entry>, [of_main, of_tests]: [Option<Text>; 2]) {
        let mut module = Module::default();
        for Entry { target, for_tests, is_spare } in classpath {
            let jars = match target {
                Target::Module { place: (repo, folder), on_tests } => {
                    module.modules.push(ModuleUse { repo, folder, for_tests, on_tests });
                    continue;
                }
                Target::Cached(dependency) => self.cached_jar(&dependency, is_spare).into_iter().collect(),
                Target::Path(path) => self.local_jars(place, &path, is_spare),
            };
            module.jars.extend(jars.into_iter().map(|jar| JarUse { jar, for_tests }));
        }
        self.builds.modules.insert(place.clone(), module);

        if of_tests != of_main {
            let (repo, folder) = place.clone();
            self.builds.encodings.insert((repo, folder + "src/test/"), of_tests);
        }
        self.builds.encodings.insert(place.clone(), of_main);
    }

    fn cached_jar(&mut self, dependency: &Dependency, is_spare: bool) -> Option<u32> {
        let file = self.poms.caches.jar(dependency);
        if file.is_none() && !is_spare && self.poms.has_jar(dependency) {
            let Dependency { group, artifact, version, .. } = dependency;
            self.builds.absent.insert(format!("{group}:{artifact}:{version}").into());
        }
        file.map(|file| self.poms.caches.machine.jar(&file))
    }

    /// A build file may name any path, so only jars are opened.
    fn local_jars(&mut self, (repo, folder): &Place, written: &str, is_spare: bool) -> Vec<u32> {
        let machine = &mut *self.poms.caches.machine;
        let base = self.work_trees.get(repo).map(|root| Path::new(root).join(folder.as_str())).unwrap_or_default();
        let path = base.join(written);
        if path.is_absolute() && path.ends_with("*") {
            return machine.jars_in(&path.with_file_name(""));
        }
        if path.is_absolute() && written.ends_with(".jar") && machine.exists(&path) && path.is_file() {
            return vec![machine.jar(&path)];
        }
        if !is_spare && written.ends_with(".jar") {
            self.builds.problems.push(format!(
                "cannot read {written}, which the build of {repo}/{folder} names: there is no such file; \
                 give the jar with --classpath"
            ));
        }
        Vec::new()
    }

    /// One outside the repository is left out.
    fn add_output_folder(&mut self, place: &Place, written: &str) {
        let (repo, folder) = place;
        let Some(root) = self.work_trees.get(repo) else { return };
        let inside = match Path::new(written).strip_prefix(root) {
            Ok(from_root) => join_path("", &from_root.to_string_lossy()),
            Err(_) => join_path(folder, written),
        };
        self.builds.output_folders.extend(inside.map(|path| (place.clone(), path.into())));
    }
}
