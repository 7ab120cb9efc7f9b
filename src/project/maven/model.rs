//! A POM as it stands after inheritance, profiles, interpolation and management.
//!
//! It refers to its parents' sections and copies only their dependencies, so a module costs the same however many
//! versions its parent manages.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::pom::{Compiler, Pom, Section};
use super::profiles::Invocation;
use crate::facts::Text;
use crate::project::dependency::{ArtifactKey, Dependency};

/// Properties may be cyclic, or double their text at each step.
const MAX_SUBSTITUTIONS: usize = 64;
const MAX_INTERPOLATED_BYTES: usize = 4096;

#[derive(Default)]
pub struct Model {
    pub id: Dependency,
    pub parent_id: Dependency,
    pub pom: Rc<Pom>,
    pub invocation: Rc<Invocation>,
    /// The module's folder on this machine, and that of the whole build.
    pub base_directory: Option<Text>,
    pub root_directory: Option<Text>,
    /// For the POM and then each parent: its own section, followed by those of its active profiles.
    pub levels: Vec<Vec<Rc<Section>>>,
    /// They only add what the others leave unsaid, since the code that needs them is indexed too.
    pub inactive: Vec<Rc<Section>>,
    pub imports: Vec<Rc<Model>>,
    pub dependencies: Vec<Dependency>,
    pub spare_dependencies: Vec<Dependency>,
    /// All that it manages, once another POM has imported it.
    pub bill: OnceCell<HashMap<ArtifactKey, Dependency>>,
}

impl Model {
    /// The one that has the last word comes first.
    fn sections(&self) -> impl Iterator<Item = &Section> {
        self.levels.iter().flat_map(|level| level.iter().rev()).map(|section| &**section)
    }

    /// One list of all the active sections. A profile replaces its POM's entry, and a POM its parent's.
    pub fn merged(&self, list: impl Fn(&Section) -> &[Dependency]) -> Vec<Dependency> {
        let mut merged = Vec::new();
        let mut positions = HashMap::new();
        for level in &self.levels {
            let level_start = merged.len();
            for written in level.iter().flat_map(|section| list(section)) {
                let dependency = self.interpolated(written);
                let position = *positions.entry(dependency.key()).or_insert(merged.len());
                if position == merged.len() {
                    merged.push(dependency);
                } else if position >= level_start {
                    merged[position] = dependency;
                }
            }
        }
        merged
    }

    /// Needs the imports.
    pub fn settle_dependencies(&mut self) {
        let declared = self.merged(|section| &section.dependencies);
        self.dependencies = declared.into_iter().map(|dependency| self.completed(dependency)).collect();
        if self.pom.file.is_some() {
            let spare = self.inactive.iter().flat_map(|section| &section.dependencies);
            self.spare_dependencies = spare.map(|written| self.completed(self.interpolated(written))).collect();
        }
    }

    fn completed(&self, mut dependency: Dependency) -> Dependency {
        // Maven 4 lets a module leave out the group of its neighbours.
        fill(&mut dependency.group, &self.id.group);
        if let Some(managed) = self.management_of(&dependency.key()) {
            fill(&mut dependency.version, &managed.version);
            fill(&mut dependency.scope, &managed.scope);
            fill(&mut dependency.system_path, &managed.system_path);
            if dependency.exclusions.is_empty() {
                dependency.exclusions = managed.exclusions;
            }
        }
        dependency
    }

    /// What `dependencyManagement` says of an artifact. Anything declared, even by a parent, beats an import.
    pub fn management_of(&self, key: &ArtifactKey) -> Option<Dependency> {
        let ((_, artifact), ..) = key;
        let candidates = self.sections().flat_map(|section| section.managed.candidates(artifact));
        let declared = candidates.map(|written| self.interpolated(written)).find(|managed| managed.key() == *key);
        declared.or_else(|| self.imports.iter().find_map(|import| import.bill().get(key)).cloned())
    }

    pub fn bill(&self) -> &HashMap<ArtifactKey, Dependency> {
        self.bill.get_or_init(|| {
            let declared = self.merged(|section| &section.managed.entries);
            let mut bill: HashMap<_, _> = declared.into_iter().map(|managed| (managed.key(), managed)).collect();
            for (key, managed) in self.imports.iter().flat_map(|import| import.bill()) {
                bill.entry(key.clone()).or_insert_with(|| managed.clone());
            }
            bill
        })
    }

    /// Where the artifact has moved to.
    pub fn relocated(&self, dependency: &Dependency) -> Option<Dependency> {
        let mut moved = self.interpolated(self.pom.relocation.as_ref()?);
        fill(&mut moved.group, &dependency.group);
        fill(&mut moved.artifact, &dependency.artifact);
        fill(&mut moved.version, &dependency.version);
        Some(Dependency { group: moved.group, artifact: moved.artifact, version: moved.version, ..dependency.clone() })
    }

    /// Of the main sources, and of the tests.
    pub fn encodings(&self) -> [Option<Text>; 2] {
        let configured = |place: fn(&Compiler) -> &Text| {
            let plugins = self.sections().map(|section| &section.compiler);
            let managed = self.sections().map(|section| &section.managed_compiler);
            plugins.chain(managed).map(place).find(|name| !name.is_empty())
        };
        // The plugin does not read the last of these, but those who write it mean it.
        let properties = ["encoding", "project.build.sourceEncoding", "maven.compiler.encoding"];
        [configured(|compiler| &compiler.of_main), configured(|compiler| &compiler.of_tests)].map(|of_execution| {
            let of_plugin = of_execution.or(configured(|compiler| &compiler.of_plugin));
            let written = of_plugin.into_iter().chain(properties.iter().filter_map(|name| self.property(name)));
            written.map(|name| self.interpolate(name)).find(|name| !name.is_empty() && !name.contains("${"))
        })
    }

    /// Absolute, or from the module's folder.
    pub fn build_directory(&self) -> Text {
        let declared = self.sections().map(|section| &section.build_directory).find(|path| !path.is_empty());
        declared.map_or("target".into(), |path| self.interpolate(path))
    }

    pub fn interpolated(&self, written: &Dependency) -> Dependency {
        let exclusion = |(group, artifact): &(Text, Text)| (self.interpolate(group), self.interpolate(artifact));
        Dependency {
            group: self.interpolate(&written.group),
            artifact: self.interpolate(&written.artifact),
            version: self.interpolate(&written.version),
            scope: self.interpolate(&written.scope),
            classifier: self.interpolate(&written.classifier),
            packaging: self.interpolate(&written.packaging),
            optional: self.interpolate(&written.optional),
            system_path: self.interpolate(&written.system_path),
            exclusions: written.exclusions.iter().map(exclusion).collect(),
        }
    }

    /// An unknown property stays as it is written.
    pub fn interpolate(&self, written: &str) -> Text {
        let mut text = Text::new(written);
        let mut done = 0;
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some(start) = text[done..].find("${").map(|at| done + at) else { break };
            let Some(end) = text[start..].find('}').map(|at| start + at) else { break };
            match self.value_of(&text[start + 2..end]) {
                Some(value) if text.len() + value.len() <= MAX_INTERPOLATED_BYTES => {
                    text.replace_range(start..=end, value);
                }
                _ => done = end,
            }
        }
        text
    }

    fn value_of(&self, name: &str) -> Option<&Text> {
        let in_project = name.strip_prefix("project.").or(name.strip_prefix("pom."));
        (in_project.and_then(|part| self.part(part)))
            .or_else(|| self.property(name))
            .or_else(|| self.invocation.system_properties.get(name))
            .or_else(|| self.part(name))
            .or_else(|| self.inactive.iter().find_map(|section| section.properties.get(name)))
    }

    fn property(&self, name: &str) -> Option<&Text> {
        let declared = || self.sections().find_map(|section| section.properties.get(name));
        self.invocation.user_properties.get(name).or_else(declared)
    }

    fn part(&self, name: &str) -> Option<&Text> {
        match name {
            "groupId" => Some(&self.id.group),
            "artifactId" => Some(&self.id.artifact),
            "version" => Some(&self.id.version),
            "parent.groupId" => Some(&self.parent_id.group),
            "parent.artifactId" => Some(&self.parent_id.artifact),
            "parent.version" => Some(&self.parent_id.version),
            "basedir" => self.base_directory.as_ref(),
            "rootDirectory" | "session.rootDirectory" | "maven.multiModuleProjectDirectory" => {
                self.root_directory.as_ref()
            }
            _ => None,
        }
    }
}

pub fn fill(field: &mut Text, inherited: &str) {
    if field.is_empty() {
        *field = inherited.into();
    }
}
