//! The local Maven and Gradle caches. Nothing is ever downloaded into them.

use std::collections::HashMap;
use std::path::PathBuf;

use super::dependency::{Coordinates, Dependency};
use super::machine::Machine;
use super::version;
use crate::facts::{StoredPath, Text};
use crate::pipeline::Resolution;

const GRADLE_FILES: &str = "caches/modules-2/files-2.1";

/// Maven's repository, then Gradle's. Unless one is configured, the one that the index was made with stays in use.
pub fn roots(resolution: &Resolution) -> [PathBuf; 2] {
    let home = std::env::home_dir().unwrap_or_default();
    let settings = std::fs::read_to_string(home.join(".m2/settings.xml")).unwrap_or_default();
    let configured = roxmltree::Document::parse(&settings).ok().and_then(|document| {
        let text = document.root_element().children().find(|node| node.has_tag_name("localRepository"))?.text()?;
        Some(PathBuf::from(text.trim().replace("${user.home}", &home.to_string_lossy())))
    });
    let kept = |root: &Option<StoredPath>| root.as_ref().map(StoredPath::to_path).filter(|root| root.is_dir());
    let maven = configured.or_else(|| kept(&resolution.remembered.maven_repository));
    let gradle_home = std::env::var_os("GRADLE_USER_HOME").map(PathBuf::from);
    let gradle = gradle_home.map(|it| it.join(GRADLE_FILES)).or_else(|| kept(&resolution.remembered.gradle_cache));
    [
        maven.unwrap_or_else(|| home.join(".m2/repository")),
        gradle.unwrap_or_else(|| home.join(".gradle").join(GRADLE_FILES)),
    ]
}

pub(super) struct Caches<'m, 'p> {
    pub machine: &'m mut Machine<'p>,
    maven: Option<PathBuf>,
    gradle: Option<PathBuf>,
    /// By group, version and file name. Every module asks for much the same files.
    files: HashMap<(Text, String), Option<PathBuf>>,
    versions: HashMap<Coordinates, Vec<Text>>,
}

impl<'m, 'p> Caches<'m, 'p> {
    pub fn new(machine: &'m mut Machine<'p>, settings: &Resolution) -> Self {
        let [maven, gradle] =
            roots(settings).map(|root| Some(root).filter(|root| settings.local_caches && machine.exists(root)));
        Self { machine, maven, gradle, files: HashMap::new(), versions: HashMap::new() }
    }

    pub fn pom(&mut self, dependency: &Dependency) -> Option<PathBuf> {
        self.file(dependency, &dependency.version, ".pom")
    }

    pub fn jar(&mut self, dependency: &Dependency) -> Option<PathBuf> {
        self.jar_of_version(dependency, &dependency.version)
    }

    /// The dependency's version if it is exact, and else the newest cached one that it allows.
    pub fn exact_version(&mut self, dependency: &Dependency) -> Option<Text> {
        if version::is_exact(&dependency.version) {
            return Some(dependency.version.clone());
        }
        let is_allowed = |candidate: &Text| version::allows(&dependency.version, candidate);
        let newest = self.versions_with_jars(dependency).into_iter().rfind(is_allowed);
        newest.or_else(|| self.versions(dependency).into_iter().rfind(is_allowed))
    }

    /// In ascending order. A version that lost a conflict has only its POM.
    pub fn versions_with_jars(&mut self, dependency: &Dependency) -> Vec<Text> {
        let mut versions = self.versions(dependency);
        versions.retain(|version| self.jar_of_version(dependency, version).is_some());
        versions
    }

    fn versions(&mut self, dependency: &Dependency) -> Vec<Text> {
        if let Some(known) = self.versions.get(&dependency.coordinates()) {
            return known.clone();
        }
        let mut versions = Vec::new();
        for folder in self.artifact_folders(dependency).into_iter().flatten() {
            for path in self.machine.list(&folder).iter().filter(|path| path.is_dir()) {
                versions.extend(path.file_name().and_then(|name| name.to_str()).map(Text::new));
            }
        }
        versions.sort_by(|one, other| version::compare(one, other));
        self.versions.insert(dependency.coordinates(), versions.clone());
        versions
    }

    fn jar_of_version(&mut self, dependency: &Dependency, version: &str) -> Option<PathBuf> {
        match dependency.file_classifier() {
            "" => self.file(dependency, version, ".jar"),
            classifier => self.file(dependency, version, &format!("-{classifier}.jar")),
        }
    }

    fn file(&mut self, dependency: &Dependency, version: &str, ending: &str) -> Option<PathBuf> {
        let name = format!("{}-{version}{ending}", dependency.artifact);
        if !is_plain(version) || !is_plain(&name) {
            return None;
        }
        let key = (dependency.group.clone(), format!("{version}/{name}"));
        if let Some(known) = self.files.get(&key) {
            return known.clone();
        }
        let [maven, gradle] = self.artifact_folders(dependency);
        let in_maven = maven.map(|folder| folder.join(version).join(&name)).filter(|file| self.machine.exists(file));
        // Gradle puts each file in a folder named after its checksum.
        let found = in_maven.or_else(|| {
            self.machine.list(&gradle?.join(version)).iter().map(|it| it.join(&name)).find(|file| file.exists())
        });
        self.files.insert(key, found.clone());
        found
    }

    fn artifact_folders(&self, Dependency { group, artifact, .. }: &Dependency) -> [Option<PathBuf>; 2] {
        let folder = |root: &Option<PathBuf>, group_path: &str| {
            Some(root.as_ref().filter(|_| is_plain(group) && is_plain(artifact))?.join(group_path).join(artifact))
        };
        [folder(&self.maven, &group.replace('.', "/")), folder(&self.gradle, group)]
    }
}

/// Build files are not trusted to name a path outside the caches.
fn is_plain(part: &str) -> bool {
    !part.is_empty() && !part.starts_with('.') && !part.contains(['/', '\\'])
}
