//! Finds POMs among the sources and in the caches, and works out their models.

pub mod classpath;
mod managed;
mod model;
mod pom;
mod profiles;
mod xml;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use super::caches::Caches;
use super::dependency::{Coordinates, Dependency};
use super::{Jdk, Place, RepoFiles, WorkTrees, join_path, version};
use crate::facts::{FilePath, Text, folder_of, folders_upwards};
pub use model::Model;
use model::fill;
use pom::Pom;
use profiles::Invocation;
pub use xml::decode;

/// Bounds chains of parents, of imports and of relocations, any of which may be cyclic.
const MAX_CHAIN: usize = 24;
const OPTIONS_FILE: &str = ".mvn/maven.config";

pub(super) struct Poms<'m, 'p> {
    pub caches: Caches<'m, 'p>,
    /// The POMs that could not be read.
    pub problems: BTreeSet<String>,
    work_trees: &'m WorkTrees,
    plain_invocation: Rc<Invocation>,
    /// By the folder that has `.mvn`.
    invocations: HashMap<Place, Rc<Invocation>>,
    /// With the files of other names that may be parents.
    in_sources: BTreeMap<FilePath, Result<Rc<Pom>, String>>,
    /// The modules, which stand for every version of their artifact.
    by_coordinates: HashMap<Coordinates, Vec<Rc<Pom>>>,
    in_caches: HashMap<(Coordinates, Text), Option<Rc<Pom>>>,
    /// By the address of the POM, which the tables above keep alive.
    models: HashMap<*const Pom, Rc<Model>>,
    import_depth: usize,
}

impl<'m, 'p> Poms<'m, 'p> {
    pub fn new(
        repos: &BTreeMap<&Text, RepoFiles>,
        work_trees: &'m WorkTrees,
        jdk: Option<&Jdk>,
        caches: Caches<'m, 'p>,
    ) -> Self {
        let mut poms = Self {
            caches,
            problems: BTreeSet::new(),
            work_trees,
            plain_invocation: Invocation::new(jdk).into(),
            invocations: HashMap::new(),
            in_sources: BTreeMap::new(),
            by_coordinates: HashMap::new(),
            in_caches: HashMap::new(),
            models: HashMap::new(),
            import_depth: 0,
        };
        for (&repo, files) in repos {
            for (path, text) in files {
                if let Some(folder) = path.strip_suffix(OPTIONS_FILE) {
                    let invocation = poms.plain_invocation.with_options(text);
                    poms.invocations.insert((repo.clone(), folder.into()), invocation.into());
                } else if path.ends_with(".xml") {
                    let file = FilePath::new(repo, path);
                    poms.in_sources.insert(file.clone(), Pom::parse(text, Some(file)).map(Rc::new));
                }
            }
        }
        poms.index_modules();
        poms
    }

    /// A module's coordinates may use its parent's properties, so parents are first found as they are written.
    fn index_modules(&mut self) {
        let mut modules = Vec::new();
        for pom in self.module_poms() {
            let written = (pom.written(|id| &id.group).clone(), pom.id.artifact.clone());
            self.by_coordinates.entry(written.clone()).or_default().push(pom.clone());
            modules.push((pom, written));
        }
        for (pom, written) in modules {
            let actual = self.inherited(&pom).id.coordinates();
            if actual != written {
                self.by_coordinates.entry(actual).or_default().push(pom);
            }
        }
    }

    fn module_poms(&mut self) -> Vec<Rc<Pom>> {
        let is_module = |file: &&FilePath| file.path.rsplit('/').next() == Some("pom.xml");
        let files: Vec<_> = self.in_sources.keys().filter(is_module).cloned().collect();
        files.iter().filter_map(|file| self.in_source(file)).collect()
    }

    pub fn modules(&mut self) -> Vec<Rc<Model>> {
        self.module_poms().iter().map(|pom| self.model(pom)).collect()
    }

    /// The module that a dependency means, or else its cached POM. The model is empty if there is neither.
    /// Makes the dependency's version exact.
    pub fn of(&mut self, dependency: &mut Dependency, from: &Place) -> Rc<Model> {
        let pom = self.nearest_module(dependency, from, |_| true).or_else(|| {
            dependency.version = self.caches.exact_version(dependency).unwrap_or_else(|| "?".into());
            self.in_cache(dependency)
        });
        pom.map(|pom| self.model(&pom)).unwrap_or_default()
    }

    /// Whether a build would have downloaded a jar for it, as far as its POM tells.
    pub fn has_jar(&mut self, dependency: &Dependency) -> bool {
        self.in_cache(dependency).is_none_or(|pom| pom.relocation.is_none() && pom.id.extension() == "jar")
    }

    fn model(&mut self, pom: &Rc<Pom>) -> Rc<Model> {
        if let Some(known) = self.models.get(&Rc::as_ptr(pom)) {
            return known.clone();
        }
        // A POM that imports itself finds this.
        self.models.insert(Rc::as_ptr(pom), Rc::default());
        let mut model = self.inherited(pom);
        if self.import_depth < MAX_CHAIN {
            self.import_depth += 1;
            for import in model.merged(|section| &section.imports) {
                let imported = self.named(&import, &pom.place().unwrap_or_default());
                model.imports.extend(imported.map(|imported| self.model(&imported)));
            }
            self.import_depth -= 1;
        }
        model.settle_dependencies();
        let model = Rc::new(model);
        self.models.insert(Rc::as_ptr(pom), model.clone());
        model
    }

    /// A model with its parents, profiles and coordinates, but no dependencies yet.
    fn inherited(&mut self, pom: &Rc<Pom>) -> Model {
        let mut lineage = vec![pom.clone()];
        while lineage.len() < MAX_CHAIN
            && let Some(parent) = self.parent_of(&lineage[lineage.len() - 1].clone())
        {
            lineage.push(parent);
        }
        let mut model = self.blank_model(pom);
        model.id = id_of(&lineage);
        model.parent_id = pom.parent.as_ref().map(|parent| parent.id.clone()).unwrap_or_default();
        let inferred = id_of(&lineage[1..]);
        fill(&mut model.parent_id.group, &inferred.group);
        fill(&mut model.parent_id.artifact, &inferred.artifact);
        fill(&mut model.parent_id.version, &inferred.version);

        for level in &lineage {
            let active = model.invocation.activate(&level.profiles, &mut |path| {
                let path = Path::new(model.base_directory.as_ref()?.as_str()).join(model.interpolate(path));
                Some(self.caches.machine.exists(&path))
            });
            let mut sections = vec![level.base.clone()];
            for (profile, is_active) in level.profiles.iter().zip(active) {
                if is_active {
                    sections.push(profile.section.clone());
                } else {
                    model.inactive.push(profile.section.clone());
                }
            }
            model.levels.push(sections);
        }
        model.id = model.interpolated(&model.id);
        model
    }

    fn blank_model(&self, pom: &Rc<Pom>) -> Model {
        let mut model = Model { pom: pom.clone(), invocation: self.plain_invocation.clone(), ..Model::default() };
        let Some((repo, folder)) = pom.place() else { return model };
        let mut top = "";
        for above in folders_upwards(&folder) {
            if let Some(invocation) = self.invocations.get(&(repo.clone(), above.into())) {
                model.invocation = invocation.clone();
                top = above;
                break;
            }
        }
        let on_disk = |folder: &str| {
            Some(Path::new(self.work_trees.get(&repo)?).join(folder).to_str()?.trim_end_matches('/').into())
        };
        Model { base_directory: on_disk(&folder), root_directory: on_disk(top), ..model }
    }

    /// The one at `relativePath`, if it is the one that is named.
    fn parent_of(&mut self, pom: &Pom) -> Option<Rc<Pom>> {
        let parent = pom.parent.as_ref()?;
        if let Some(file) = &pom.file
            && !parent.relative_path.is_empty()
            && let Some(path) = join_path(folder_of(&file.path), &parent.relative_path)
            && let Some(path) = if path.ends_with(".xml") { Some(path) } else { join_path(&path, "pom.xml") }
            && let Some(found) = self.in_source(&FilePath::new(&file.repo, &path))
            && may_be_same(found.written(|id| &id.group), &parent.id.group)
            && may_be_same(&found.id.artifact, &parent.id.artifact)
            && has_version(&found, &parent.id.version)
        {
            return Some(found);
        }
        self.named(&parent.id, &pom.place().unwrap_or_default())
    }

    /// A parent or an import. A module of another version serves only if the caches lack the one that is named.
    fn named(&mut self, id: &Dependency, from: &Place) -> Option<Rc<Pom>> {
        if let Some(module) = self.nearest_module(id, from, |pom| has_version(pom, &id.version)) {
            return Some(module);
        }
        let version = self.caches.exact_version(id).unwrap_or_default();
        self.in_cache(&Dependency { version, ..id.clone() }).or_else(|| self.nearest_module(id, from, |_| true))
    }

    /// Of several modules with the same coordinates, the one nearest to the module that names them.
    fn nearest_module(&self, id: &Dependency, from: &Place, is_wanted: impl Fn(&Pom) -> bool) -> Option<Rc<Pom>> {
        let (repo, folder) = from;
        let closeness = |pom: &&Rc<Pom>| {
            let file = pom.file.as_ref()?;
            Some((file.repo == *repo, file.path.bytes().zip(folder.bytes()).take_while(|(a, b)| a == b).count()))
        };
        self.by_coordinates.get(&id.coordinates())?.iter().filter(|pom| is_wanted(pom)).max_by_key(closeness).cloned()
    }

    fn in_source(&mut self, file: &FilePath) -> Option<Rc<Pom>> {
        let FilePath { repo, path } = file;
        let parsed = self.in_sources.get(file)?;
        if let Err(cause) = parsed {
            self.problems.insert(format!("cannot read {path} in {repo}: {cause}; its dependencies are unknown"));
        }
        parsed.as_ref().ok().cloned()
    }

    fn in_cache(&mut self, id: &Dependency) -> Option<Rc<Pom>> {
        let key = (id.coordinates(), id.version.clone());
        if let Some(known) = self.in_caches.get(&key) {
            return known.clone();
        }
        let pom = self.caches.pom(id).and_then(|path| {
            let bytes = std::fs::read(&path).map_err(|error| error.to_string());
            let parsed = bytes.and_then(|bytes| Pom::parse(&decode(&bytes), None));
            if let Err(cause) = &parsed {
                self.problems.insert(format!("cannot read {}: {cause}; delete it and build again", path.display()));
            }
            parsed.ok().map(Rc::new)
        });
        self.in_caches.insert(key, pom.clone());
        pom
    }
}

/// The coordinates of the first POM. Its group and version may come from any of its parents, which follow it.
fn id_of(lineage: &[Rc<Pom>]) -> Dependency {
    let mut id = lineage.first().map(|pom| pom.id.clone()).unwrap_or_default();
    for pom in lineage {
        fill(&mut id.group, pom.written(|id| &id.group));
        fill(&mut id.version, pom.written(|id| &id.version));
    }
    id
}

/// Either may be left to be inferred, or hold a property.
fn may_be_same(one: &str, other: &str) -> bool {
    let could_become = |written: &str, actual: &str| match (written.split_once("${"), written.rsplit_once('}')) {
        (Some((start, _)), Some((_, end))) => actual.starts_with(start) && actual.ends_with(end),
        _ => written.is_empty(),
    };
    one == other || could_become(one, other) || could_become(other, one)
}

fn has_version(pom: &Pom, wanted: &str) -> bool {
    let own = pom.written(|id| &id.version);
    may_be_same(own, wanted) || version::is_range(wanted) && version::allows(wanted, own)
}
