//! This machine's files, and a stamp for each path that was looked at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Jar, OsPath};
use crate::classfile::Archive;
use crate::error::{Error, Result};
use crate::facts::fingerprint;

/// Changes whenever the file at `path` does. A path that ends with `/.` stands for all that is under it.
pub fn stamp(path: &Path) -> u64 {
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
pub struct Machine<'a> {
    previous: BTreeMap<&'a std::ffi::OsStr, &'a Jar>,
    pub stamps: BTreeMap<OsPath, u64>,
    pub jars: Vec<Jar>,
    jar_numbers: BTreeMap<PathBuf, u32>,
}

impl<'a> Machine<'a> {
    /// `previous` saves hashing the jars that have not changed.
    pub fn new(previous: &'a [Jar]) -> Self {
        Self { previous: previous.iter().map(|jar| (&*jar.path, jar)).collect(), ..Self::default() }
    }

    pub fn exists(&mut self, path: &Path) -> bool {
        self.stamps.entry(path.into()).or_insert_with(|| stamp(path));
        path.exists()
    }

    /// A folder's entries, sorted.
    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.exists(folder);
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        entries.sort();
        entries
    }

    pub fn jars_in(&mut self, folder: &Path) -> Vec<u32> {
        let is_jar =
            |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jar")) && path.is_file();
        self.list(folder).into_iter().filter(is_jar).map(|path| self.jar(&path)).collect()
    }

    /// As for `java`, `lib/*` stands for the jars in `lib`.
    pub fn classpath_entry(&mut self, entry: &Path) -> Result<Vec<u32>> {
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

    pub fn jar(&mut self, path: &Path) -> u32 {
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

    pub fn archive(&mut self, path: &Path, hash: impl FnOnce(&Path) -> u64) -> u32 {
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
