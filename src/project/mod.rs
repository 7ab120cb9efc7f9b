//! What the code of each module can see, worked out from build files without running a build.
//!
//! A [`Project`] is a function of the build files, the settings and the files on this machine. It
//! records every path that it looked at, so a later run can tell with a few `stat`s that it still holds.

mod caches;
mod dependency;
mod dialects;
mod gradle;
mod graph;
mod jdk;
mod libraries;
mod lombok_config;
mod maven;
mod root;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::classfile::Archive;
use crate::error::{Error, Result};
use crate::facts::{Dialect, Dialects, FilePath, Key, Text, fingerprint, folder_of, folders_upwards, to_bytes};
use crate::pipeline::{Resolution, Toolchain};
pub use libraries::{Libraries, LibraryClass};
pub use root::SourceRoot;

/// Raised when the same build files give another project, so that a stored one is worked out again.
const DISCOVERY_LOGIC: u32 = 2;

/// A repository and a folder in it.
type Place = (Text, Text);
/// The text of one repository's build files, by path.
type RepoFiles<'t> = BTreeMap<&'t str, &'t str>;

/// Indexes store it field by field, so a new field goes last and is named in [`Project::from_bytes`].
#[derive(Debug, Default, Serialize, Deserialize)]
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
}

/// A path that serialises whether or not it is UTF-8.
pub type OsPath = std::ffi::OsString;

#[derive(Debug, Serialize, Deserialize)]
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
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub modules: Vec<ModuleUse>,
    pub jars: Vec<JarUse>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModuleUse {
    pub repo: Text,
    pub folder: Text,
    pub for_tests: bool,
    /// The dependency is on that module's test classes.
    pub on_tests: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JarUse {
    pub jar: u32,
    pub for_tests: bool,
}

impl Project {
    /// `previous` saves hashing the jars that have not changed.
    pub fn discover(build_files: &BTreeMap<FilePath, String>, settings: &Resolution, previous: &Self) -> Result<Self> {
        let mut machine =
            Machine { previous: previous.jars.iter().map(|jar| (&*jar.path, jar)).collect(), ..Machine::default() };
        let mut project = Self { settings: settings_hash(settings), ..Self::default() };
        project.jdk = jdk::find(settings, &mut machine)?;
        for entry in &settings.classpath {
            project.classpath.extend(machine.classpath_entry(entry)?);
        }
        let mut repos = BTreeMap::<&Text, RepoFiles>::new();
        for (file, text) in build_files {
            repos.entry(&file.repo).or_default().insert(&file.path, text);
        }
        let encodings = graph::link_modules(build_files, settings, &mut machine, &mut project);
        project.dialects = dialects::of_folders(&repos, &encodings, &mut project.problems).into();
        let unreadable =
            machine.jars.iter().filter_map(|jar| Some((Path::new(&jar.path).display(), jar.problem.as_ref()?)));
        project.problems.extend(
            unreadable.map(|(path, problem)| format!("cannot read {path}: {problem}; download or build it again")),
        );
        Ok(Self { jars: machine.jars, stamps: machine.stamps.into_iter().collect(), ..project })
    }

    /// Reads a stored project. One from release 0.1.0 ends before the dialects, and gets none.
    pub fn from_bytes(bytes: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes(bytes).or_else(|_| {
            let later_fields = to_bytes(&Dialects::default());
            postcard::from_bytes(&[bytes, &later_fields].concat())
        })
    }

    pub fn dialect_of(&self, file: &FilePath) -> &Dialect {
        self.dialects.of(file)
    }

    /// Whether discovery would give this project again, for the same build files.
    pub fn is_current(&self, settings: &Resolution) -> bool {
        self.settings == settings_hash(settings)
            && self.stamps.iter().all(|(path, known)| stamp(Path::new(path)) == *known)
    }

    /// A hash of what every file sees: the JDK and the common classpath.
    pub fn shared_fingerprint(&self) -> u64 {
        let jars = self.jdk.iter().flat_map(|jdk| &jdk.archives).chain(&self.classpath);
        fingerprint(&jars.map(|&jar| self.jars[jar as usize].hash).collect::<Vec<_>>())
    }

    /// Each module's key, with a hash of what it sees.
    pub fn module_fingerprints(&self) -> impl Iterator<Item = (Key, u64)> {
        self.modules.iter().map(|((repo, folder), module)| {
            let jars: Vec<_> =
                module.jars.iter().map(|used| (self.jars[used.jar as usize].hash, used.for_tests)).collect();
            (Key::module(repo, folder), fingerprint(&(&module.modules, jars)))
        })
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
    fingerprint(&(DISCOVERY_LOGIC, paths.map(PathBuf::into_os_string).collect::<Vec<_>>(), settings.local_caches))
}

/// Changes whenever the file at `path` does. A path that ends with `/.` stands for all that is under it.
fn stamp(path: &Path) -> u64 {
    use std::os::unix::fs::MetadataExt;
    let of = |path: &Path| path.metadata().ok().map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()));
    if path.as_os_str().as_encoded_bytes().ends_with(b"/.") {
        return fingerprint(&files_under(path).map(|file| (of(&file), file.into_os_string())).collect::<Vec<_>>());
    }
    fingerprint(&of(path))
}

fn files_under(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file())
}

/// This machine's files, as discovery sees them.
#[derive(Default)]
struct Machine<'a> {
    previous: BTreeMap<&'a std::ffi::OsStr, &'a Jar>,
    stamps: BTreeMap<OsPath, u64>,
    jars: Vec<Jar>,
    jar_numbers: BTreeMap<PathBuf, u32>,
}

impl Machine<'_> {
    fn exists(&mut self, path: &Path) -> bool {
        self.stamps.entry(path.into()).or_insert_with(|| stamp(path));
        path.exists()
    }

    /// A folder's entries, sorted.
    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.exists(folder);
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        entries.sort();
        entries
    }

    fn jars_in(&mut self, folder: &Path) -> Vec<u32> {
        let is_jar = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"));
        self.list(folder).into_iter().filter(is_jar).map(|path| self.jar(&path)).collect()
    }

    /// As for `java`, `lib/*` stands for the jars in `lib`.
    fn classpath_entry(&mut self, entry: &Path) -> Result<Vec<u32>> {
        let folder = entry.parent().filter(|_| entry.ends_with("*"));
        if !self.exists(folder.unwrap_or(entry)) {
            let cause = format!("the classpath entry {} does not exist", entry.display());
            return Err(Error::new(cause).hint("correct it, or pass --classpath '' to forget the classpath"));
        }
        Ok(match folder {
            Some(folder) => self.jars_in(folder),
            None => vec![self.jar(entry)],
        })
    }

    fn jar(&mut self, path: &Path) -> u32 {
        self.archive(path, |path| {
            let hash = |file: PathBuf| {
                (
                    file.strip_prefix(path).map(|it| it.as_os_str().to_owned()).ok(),
                    xxhash_rust::xxh3::xxh3_64(&std::fs::read(&file).unwrap_or_default()),
                )
            };
            fingerprint(&files_under(path).map(hash).collect::<Vec<_>>())
        })
    }

    fn archive(&mut self, path: &Path, hash: impl FnOnce(&Path) -> u64) -> u32 {
        if let Some(&number) = self.jar_numbers.get(path) {
            return number;
        }
        let watched = if path.is_dir() { path.join(".") } else { path.into() };
        let stamp = *self.stamps.entry(watched.clone().into()).or_insert_with(|| stamp(&watched));
        let known = self.previous.get(path.as_os_str()).filter(|jar| jar.stamp == stamp).map(|&jar| jar.clone());
        self.jars.push(known.unwrap_or_else(|| {
            let packages = Archive::open(path).map(|archive| archive.packages());
            let problem = packages.as_ref().err().cloned();
            Jar { path: path.into(), stamp, hash: hash(path), packages: packages.unwrap_or_default(), problem }
        }));
        self.jar_numbers.insert(path.into(), self.jars.len() as u32 - 1);
        self.jars.len() as u32 - 1
    }
}
