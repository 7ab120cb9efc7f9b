//! Maven's model: a POM as written, and as it stands after inheritance, interpolation and management.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use roxmltree::{Document, Node, ParsingOptions};

use super::caches::Caches;
use super::dependency::{Coordinates, Dependency};

/// Bounds chains of parents, of imported POMs and of properties, any of which may be cyclic.
const MAX_CHAIN: usize = 24;

#[derive(Debug, Clone, Default)]
pub struct Pom {
    pub id: Dependency,
    parent: Option<Dependency>,
    properties: BTreeMap<String, String>,
    pub managed: Vec<Dependency>,
    pub dependencies: Vec<Dependency>,
}

impl Pom {
    pub fn parse(text: &str) -> Result<Self, String> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text.trim_start(), options).map_err(|error| error.to_string())?;
        let project = document.root_element();
        let mut pom = Self {
            id: dependency(project),
            parent: children(project, "parent").next().map(dependency),
            ..Self::default()
        };
        if let Some(parent) = &pom.parent {
            fill(&mut pom.id.group, &parent.group);
            fill(&mut pom.id.version, &parent.version);
        }
        // Which profiles are active depends on the build, so all of them add what the project leaves unsaid.
        for part in [project].into_iter().chain(grandchildren(project, "profiles")) {
            for property in grandchildren(part, "properties") {
                pom.properties.entry(property.tag_name().name().into()).or_insert_with(|| text_of(property));
            }
            pom.dependencies.extend(grandchildren(part, "dependencies").map(dependency));
            pom.managed.extend(
                children(part, "dependencyManagement").flat_map(|it| grandchildren(it, "dependencies")).map(dependency),
            );
        }
        Ok(pom)
    }

    pub fn encoding(&self) -> Option<String> {
        let mut name = self.properties.get("project.build.sourceEncoding")?.clone();
        self.interpolate(&mut name);
        Some(name)
    }

    fn interpolate(&self, text: &mut String) {
        for _ in 0..MAX_CHAIN {
            let Some((before, (name, after))) =
                text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            else {
                return;
            };
            let built_in = match name.trim_start_matches("project.").trim_start_matches("pom.") {
                "version" => Some(&self.id.version),
                "groupId" => Some(&self.id.group),
                "artifactId" => Some(&self.id.artifact),
                "parent.version" => self.parent.as_ref().map(|parent| &parent.version),
                "parent.groupId" => self.parent.as_ref().map(|parent| &parent.group),
                _ => None,
            };
            let Some(value) = self.properties.get(name).or(built_in) else { return };
            *text = format!("{before}{value}{after}");
        }
    }

    /// Fills in what `dependencyManagement` says of a dependency.
    pub fn manage(&self, dependency: &mut Dependency) {
        if let Some(managed) = self.management_of(dependency) {
            fill(&mut dependency.version, &managed.version);
            fill(&mut dependency.scope, &managed.scope);
            dependency.exclusions.extend(managed.exclusions.iter().cloned());
        }
    }

    pub fn management_of(&self, dependency: &Dependency) -> Option<&Dependency> {
        self.managed.iter().find(|managed| {
            (&managed.artifact, &managed.group, managed.is_on_tests())
                == (&dependency.artifact, &dependency.group, dependency.is_on_tests())
        })
    }
}

/// Finds POMs among the sources and in the caches, and works out their effective form.
pub(super) struct Poms<'m, 'p> {
    pub caches: Caches<'m, 'p>,
    /// The indexed sources' own POMs, which stand for every version of their artifact.
    pub in_sources: HashMap<Coordinates, Rc<Pom>>,
    effective: HashMap<(Coordinates, String), Rc<Pom>>,
}

impl<'m, 'p> Poms<'m, 'p> {
    pub fn new(caches: Caches<'m, 'p>) -> Self {
        Self { caches, in_sources: HashMap::new(), effective: HashMap::new() }
    }

    /// Empty if the POM is not on this machine.
    pub fn of(&mut self, dependency: &Dependency) -> Rc<Pom> {
        let key = (dependency.coordinates(), dependency.version.clone());
        if let Some(known) = self.effective.get(&key) {
            return known.clone();
        }
        // A POM that imports itself finds this.
        self.effective.insert(key.clone(), Rc::default());
        let pom = self.written(dependency).map(|written| Rc::new(self.effective(&written))).unwrap_or_default();
        self.effective.insert(key, pom.clone());
        pom
    }

    pub fn effective(&mut self, written: &Pom) -> Pom {
        let mut pom = written.clone();
        let mut next = written.parent.clone();
        for _ in 0..MAX_CHAIN {
            let Some(parent) = next.and_then(|parent| self.written(&parent)) else { break };
            pom.properties = parent.properties.clone().into_iter().chain(pom.properties).collect();
            pom.managed.extend(parent.managed.iter().cloned());
            pom.dependencies.extend(parent.dependencies.iter().cloned());
            next = parent.parent.clone();
        }
        let mut managed = std::mem::take(&mut pom.managed);
        let mut dependencies = std::mem::take(&mut pom.dependencies);
        for it in managed.iter_mut().chain(&mut dependencies) {
            for text in [&mut it.group, &mut it.artifact, &mut it.version, &mut it.scope, &mut it.classifier] {
                pom.interpolate(text);
            }
        }
        let imports;
        (imports, pom.managed) = managed.into_iter().partition(|managed| managed.scope == "import");
        for import in &imports {
            pom.managed.extend(self.of(import).managed.iter().cloned());
        }
        for dependency in &mut dependencies {
            pom.manage(dependency);
        }
        Pom { dependencies, ..pom }
    }

    fn written(&mut self, dependency: &Dependency) -> Option<Rc<Pom>> {
        self.in_sources.get(&dependency.coordinates()).cloned().or_else(|| {
            let bytes = std::fs::read(self.caches.file(dependency, "", "pom")?).ok()?;
            Pom::parse(&encoding_rs::UTF_8.decode(&bytes).0).ok().map(Rc::new)
        })
    }
}

fn dependency(node: Node) -> Dependency {
    let field = |node, name| children(node, name).next().map(text_of).unwrap_or_default();
    Dependency {
        group: field(node, "groupId"),
        artifact: field(node, "artifactId"),
        version: field(node, "version"),
        scope: field(node, "scope"),
        classifier: field(node, "classifier"),
        packaging: field(node, "type"),
        optional: field(node, "optional") == "true",
        exclusions: grandchildren(node, "exclusions")
            .map(|it| (field(it, "groupId"), field(it, "artifactId")))
            .collect(),
    }
}

fn children<'a, 'i>(parent: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

fn grandchildren<'a, 'i>(parent: Node<'a, 'i>, list: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    children(parent, list).flat_map(|list| list.children()).filter(Node::is_element)
}

fn text_of(node: Node) -> String {
    node.text().unwrap_or_default().trim().into()
}

fn fill(field: &mut String, inherited: &str) {
    if field.is_empty() {
        *field = inherited.into();
    }
}
