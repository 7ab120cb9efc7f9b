//! The local Maven and Gradle caches. Nothing is ever downloaded into them.

use std::path::PathBuf;

use super::Machine;
use super::dependency::Dependency;
use crate::facts::StoredPath;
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
}

impl<'m, 'p> Caches<'m, 'p> {
    pub fn new(machine: &'m mut Machine<'p>, settings: &Resolution) -> Self {
        let [maven, gradle] =
            roots(settings).map(|root| Some(root).filter(|root| settings.local_caches && machine.exists(root)));
        Self { machine, maven, gradle }
    }

    /// The dependency's jar or POM.
    pub fn file(&mut self, dependency: &Dependency, classifier: &str, extension: &str) -> Option<PathBuf> {
        let Dependency { artifact, version, .. } = dependency;
        let name =
            format!("{artifact}-{version}{}{classifier}.{extension}", if classifier.is_empty() { "" } else { "-" });
        let [maven, gradle] =
            self.artifact_folders(dependency).map(|folder| folder.filter(|_| is_plain(version) && is_plain(&name)));
        let in_maven = maven.map(|folder| folder.join(version).join(&name)).filter(|file| self.machine.exists(file));
        // Gradle puts each file in a folder named after its checksum.
        in_maven.or_else(|| {
            self.machine.list(&gradle?.join(version)).iter().map(|it| it.join(&name)).find(|file| file.exists())
        })
    }

    /// For a version that is a range, or that only a running build could compute.
    pub fn newest_version(&mut self, dependency: &Dependency) -> Option<String> {
        let folders =
            self.artifact_folders(dependency).into_iter().flatten().flat_map(|folder| self.machine.list(&folder));
        let versions =
            folders.filter(|path| path.is_dir()).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
        let numbers =
            |version: &String| version.split(['.', '-']).map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>();
        versions.max_by_key(numbers)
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
