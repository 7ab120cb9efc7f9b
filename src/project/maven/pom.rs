//! A POM as it is written.

use std::collections::HashMap;
use std::rc::Rc;

use roxmltree::Node;

use super::managed::Managed;
use super::profiles::Activation;
use super::xml::{self, child, field, items, text_of};
use crate::facts::{FilePath, Text, folder_of};
use crate::project::Place;
use crate::project::dependency::Dependency;

#[derive(Default)]
pub struct Pom {
    /// `None` for one from a cache.
    pub file: Option<FilePath>,
    /// Its `packaging` is the project's.
    pub id: Dependency,
    pub parent: Option<Parent>,
    pub relocation: Option<Dependency>,
    /// Gradle wrote it, and reads the managed versions as constraints.
    pub is_from_gradle: bool,
    pub base: Rc<Section>,
    pub profiles: Vec<Profile>,
}

pub struct Parent {
    /// Maven 4 infers what is left empty.
    pub id: Dependency,
    /// Empty if the parent is not to be looked for in the repository.
    pub relative_path: Text,
}

pub struct Profile {
    pub id: Text,
    pub activation: Activation,
    pub section: Rc<Section>,
}

/// What both a project and a profile can say.
#[derive(Default)]
pub struct Section {
    pub properties: HashMap<Text, Text>,
    pub dependencies: Vec<Dependency>,
    pub managed: Managed,
    pub imports: Vec<Dependency>,
    pub build_directory: Text,
    pub compiler: Compiler,
    pub managed_compiler: Compiler,
}

/// The compiler plugin's `encoding`, in each place that can have one.
#[derive(Default)]
pub struct Compiler {
    pub of_plugin: Text,
    pub of_main: Text,
    pub of_tests: Text,
}

impl Pom {
    pub fn parse(text: &str, file: Option<FilePath>) -> Result<Self, String> {
        let pom = xml::parse(text, |project| project.has_tag_name("project").then(|| Self::read(project)))?;
        let pom = pom.ok_or("its root element is not <project>")?;
        Ok(Self { file, is_from_gradle: text.contains("published-with-gradle-metadata"), ..pom })
    }

    fn read(project: Node) -> Self {
        let parent = |node| Parent {
            id: dependency(node),
            relative_path: child(node, "relativePath").map_or("..".into(), text_of),
        };
        let profile = |node| Profile {
            id: field(node, "id"),
            activation: child(node, "activation").map(Activation::read).unwrap_or_default(),
            section: section(node).into(),
        };
        Self {
            id: Dependency { packaging: field(project, "packaging"), ..dependency(project) },
            parent: child(project, "parent").map(parent),
            relocation: child(project, "distributionManagement/relocation").map(dependency),
            base: section(project).into(),
            profiles: items(project, "profiles").map(profile).collect(),
            ..Self::default()
        }
    }

    /// `None` for one from a cache.
    pub fn place(&self) -> Option<Place> {
        self.file.as_ref().map(|file| (file.repo.clone(), folder_of(&file.path).into()))
    }

    /// Its own, or else the one that it gives for its parent.
    pub fn written(&self, part: impl Fn(&Dependency) -> &Text) -> &Text {
        match &self.parent {
            Some(parent) if part(&self.id).is_empty() => part(&parent.id),
            _ => part(&self.id),
        }
    }
}

fn section(node: Node) -> Section {
    let managed = items(node, "dependencyManagement/dependencies").map(dependency);
    let (imports, managed): (Vec<_>, Vec<_>) = managed.partition(|it| it.scope == "import");
    Section {
        properties: items(node, "properties").map(|it| (it.tag_name().name().into(), text_of(it))).collect(),
        dependencies: items(node, "dependencies").map(dependency).collect(),
        managed: Managed::new(managed),
        imports,
        build_directory: field(node, "build/directory"),
        compiler: compiler(node, "build/plugins"),
        managed_compiler: compiler(node, "build/pluginManagement/plugins"),
    }
}

fn compiler(node: Node, plugins: &str) -> Compiler {
    let Some(plugin) = items(node, plugins).find(|it| field(*it, "artifactId") == "maven-compiler-plugin") else {
        return Compiler::default();
    };
    let encoding = |node| field(node, "configuration/encoding");
    let of_execution = |id| items(plugin, "executions").find(|it| field(*it, "id") == id).map(encoding);
    Compiler {
        of_plugin: encoding(plugin),
        of_main: of_execution("default-compile").unwrap_or_default(),
        of_tests: of_execution("default-testCompile").unwrap_or_default(),
    }
}

fn dependency(node: Node) -> Dependency {
    Dependency {
        group: field(node, "groupId"),
        artifact: field(node, "artifactId"),
        version: field(node, "version"),
        scope: field(node, "scope"),
        classifier: field(node, "classifier"),
        packaging: field(node, "type"),
        optional: field(node, "optional"),
        system_path: field(node, "systemPath"),
        exclusions: items(node, "exclusions").map(|it| (field(it, "groupId"), field(it, "artifactId"))).collect(),
    }
}
