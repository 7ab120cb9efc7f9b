//! What the code of each module can see, worked out from build files without running a build.
//!
//! A [`Project`] is a function of the build files, the settings and the files on this machine. It
//! records every path that it looked at, so a later run can tell with a few `stat`s that it still holds.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}

mod caches;
mod dependency;
mod dialects;
mod gradle;
mod graph;
mod jdk;
mod libraries;
mod lombok_config;
mod machine;
mod maven;
mod outputs;
mod root;
mod version;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::facts::{Dialect, Dialects, FilePath, Key, Text, fingerprint, folders_upwards, to_bytes};
use crate::pipeline::{Resolution, Toolchain};
use caches::Caches;
pub use gradle::project_paths as gradle_project_paths;
pub use libraries::{Libraries, LibraryClass};
use machine::{Machine, stamp};
pub use outputs::{Output, OutputFile, Outputs};
pub use root::SourceRoot;

/// Raised when the same build files give another project, so that a stored one is worked out again.
const DISCOVERY_LOGIC: u32 = 4;

/// A repository and a folder in it.
type Place = (Text, Text);
/// The text of one repository's build files, by path.
type RepoFiles<'t> = BTreeMap<&'t str, &'t str>;

/// The folders on this machine that hold the repositories' files. A bare repository has none.
pub type WorkTrees = BTreeMap<Text, OsPath>;

/// Indexes store it field by field, so a new field goes last and is named in [`Project::from_bytes`].
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Project {
    pub jdk: Option<Jdk>,
    pub jars: Vec<Jar>,
    /// The jars that every module sees, as indices into `jars`.
    pub classpath: Vec<u32>,
    /// By repository and folder. A folder is empty, or ends with a slash.
    pub modules: BTreeMap<(Text, Text), Module>,
    /// Declared dependencies that are in no local cache, as `group:artifact:version`.
    pub absent: Vec<Text>,
    /// Build files and jars that could not be read.
    pub problems: Vec<String>,
    /// A hash of the settings and environment variables that chose the JDK and the caches.
    settings: u64,
    stamps: Vec<(OsPath, u64)>,
    pub dialects: Arc<Dialects>,
    pub work_trees: WorkTrees,
    pub outputs: Outputs,
}

/// A path that serialises whether or not it is UTF-8.
pub type OsPath = std::ffi::OsString;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Jdk {
    pub home: OsPath,
    pub version: String,
    /// Indices into the project's jars.
    pub archives: Vec<u32>,
}

impl Jdk {
    /// 8 for `1.8.0_402`, and 17 for `17.0.2`.
    pub fn release(&self) -> u32 {
        let mut numbers = self.version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
        numbers.find(|&number| number > 1).unwrap_or(u32::MAX)
    }
}

/// A jar, a folder of classes, or a JDK's image.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Jar {
    pub path: OsPath,
    stamp: u64,
    /// Of its content, so that restoring it from a cache invalidates nothing.
    pub hash: u64,
    /// Sorted. They save opening a jar that cannot have a class.
    pub packages: Vec<Text>,
    problem: Option<String>,
}

/// A module's dependencies, transitive ones included, in classpath order.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Module {
    pub modules: Vec<ModuleUse>,
    pub jars: Vec<JarUse>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModuleUse {
    pub repo: Text,
    pub folder: Text,
    pub for_tests: bool,
    /// The dependency is on that module's test classes.
    pub on_tests: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JarUse {
    pub jar: u32,
    pub for_tests: bool,
}

impl Project {
    /// `previous` saves reading the jars and the outputs that have not changed.
    ///
    /// Deep syntax in a generated source needs threads with stacks of [`crate::runtime::STACK_BYTES`].
    pub fn discover(
        build_files: &BTreeMap<FilePath, String>,
        work_trees: &WorkTrees,
        settings: &Resolution,
        previous: &Self,
    ) -> Result<Self> {
        let mut machine = Machine::new(&previous.jars);
        let jdk = jdk::find(settings, &mut machine)?;
        let mut classpath = Vec::new();
        for entry in &settings.classpath {
            classpath.extend(machine.classpath_entry(entry)?);
        }

        let mut repos = BTreeMap::<&Text, RepoFiles>::new();
        for (file, text) in build_files {
            repos.entry(&file.repo).or_default().insert(&file.path, text);
        }
        let builds = graph::read_builds(&repos, work_trees, jdk.as_ref(), Caches::new(&mut machine, settings));
        let mut problems = builds.problems;
        let dialects = dialects::of_folders(&repos, &builds.encodings, &mut problems);
        for jar in &machine.jars {
            if let Some(problem) = &jar.problem {
                problems.push(format!("cannot read {}: {problem}; download or build it again", jar.path.display()));
            }
        }

        let mut output_folders = Vec::new();
        if settings.build_outputs {
            for (module, folder) in builds.output_folders {
                let work_tree = Path::new(&work_trees[&module.0]);
                output_folders.push(Output::new(module, folder, work_tree));
            }
        }
        Ok(Self {
            jdk,
            jars: machine.jars,
            classpath,
            modules: builds.modules,
            absent: builds.absent.into_iter().collect(),
            problems,
            settings: settings_hash(settings),
            work_trees: work_trees.clone(),
            stamps: machine.stamps.into_iter().collect(),
            outputs: Outputs::scan(output_folders, &dialects, &previous.outputs),
            dialects: dialects.into(),
        })
    }

    /// What discovery would give if only the builds' outputs have changed. It needs the same stacks.
    pub fn with_current_outputs(&self) -> Self {
        Self { outputs: self.outputs.scan_again(&self.dialects), ..self.clone() }
    }

    /// Reads a stored project. One from release 0.1.0 ends before the dialects, and the fields from there on are empty.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, impl std::error::Error + use<>> {
        postcard::from_bytes(bytes).or_else(|_| {
            let later_fields = to_bytes(&(Dialects::default(), WorkTrees::new(), Outputs::default()));
            postcard::from_bytes(&[bytes, &later_fields].concat())
        })
    }

    pub fn dialect_of(&self, file: &FilePath) -> &Dialect {
        self.dialects.of(file)
    }

    /// Whether discovery would give this project again, for the same build files and outputs.
    pub fn is_current(&self, settings: &Resolution, work_trees: &WorkTrees) -> bool {
        self.settings == settings_hash(settings)
            && self.work_trees == *work_trees
            && self.stamps.iter().all(|(path, known)| stamp(Path::new(path)) == *known)
    }

    /// A hash of what every file sees: the JDK and the common classpath.
    pub fn shared_fingerprint(&self) -> u64 {
        let jars = self.jdk.iter().flat_map(|jdk| &jdk.archives).chain(&self.classpath);
        fingerprint(&jars.map(|&jar| self.jars[jar as usize].hash).collect::<Vec<_>>())
    }

    /// Each module's key with a hash of what it sees, and the same for each type that a build has left on disk.
    pub fn module_fingerprints(&self) -> impl Iterator<Item = (Key, u64)> {
        let modules = self.modules.iter().map(|((repo, folder), module)| {
            let jars: Vec<_> =
                module.jars.iter().map(|used| (self.jars[used.jar as usize].hash, used.for_tests)).collect();
            (Key::module(repo, folder), fingerprint(&(&module.modules, jars)))
        });
        modules.chain(self.outputs.fingerprints())
    }

    /// The nearest module at or above a source root with its folder, and the keys that were looked up to find it.
    pub fn module_of<'p>(&'p self, root: &'p SourceRoot) -> (Option<(&'p str, &'p Module)>, Vec<Key>) {
        let mut keys = Vec::new();
        let module = folders_upwards(&root.folder).find_map(|folder| {
            keys.push(Key::module(&root.repo, folder));
            Some((folder, self.modules.get(&(root.repo.clone(), folder.into()))?))
        });
        (module, keys)
    }
}

/// Follows a relative path from a folder of a repository. `None` if it leads outside.
fn join_path(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// What these settings find on this machine, for the next run to remember.
pub fn toolchain(settings: &Resolution) -> Toolchain {
    let [maven_repository, gradle_cache] = caches::roots(settings).map(|root| root.is_dir().then(|| root.into()));
    let jdk = if settings.jdk.is_none() { jdk::home(settings).map(Into::into) } else { None };
    Toolchain { jdk, maven_repository, gradle_cache }
}

fn settings_hash(settings: &Resolution) -> u64 {
    let paths = settings.classpath.iter().cloned().chain(jdk::home(settings)).chain(caches::roots(settings));
    let paths: Vec<_> = paths.map(PathBuf::into_os_string).collect();
    fingerprint(&(DISCOVERY_LOGIC, paths, settings.local_caches, settings.build_outputs))
}

/// A POM may declare its encoding. The other build files are UTF-8.
pub fn decode_build_file(path: &str, bytes: &[u8]) -> String {
    if path.ends_with(".xml") {
        return maven::decode(bytes);
    }
    crate::java::decode(bytes, Dialect::PLAIN, encoding_rs::UTF_8).0
}
