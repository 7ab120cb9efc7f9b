//! The generated sources and the classes that builds have left on disk.
//!
//! A class that was compiled from Java is never used. Its source is indexed or is among the generated ones, or else it
//! has been deleted and the class is stale. So such classes are watched only through their folders, and compiling them
//! again changes nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::machine::stamp;
use super::root::names_tests;
use super::{OsPath, Place};
use crate::classfile;
use crate::error::contain_panic;
use crate::facts::outline::MethodDecl;
use crate::facts::{Dialects, FilePath, Key, Outline, Text, fingerprint, folder_of, is_local_class};
use crate::java::Extractor;
use crate::pipeline::Limits;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Outputs {
    outputs: Vec<Output>,
    /// Positions of an output and of a file in it, by binary name.
    #[serde(skip)]
    by_type: OnceLock<FxHashMap<Text, Vec<(u32, u32)>>>,
}

/// One module's `target` or `build`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    pub repo: Text,
    pub module: Text,
    /// From the top of the repository.
    folder: Text,
    work_tree: OsPath,
    /// A hash of the dialect that its sources were read in.
    dialect: u64,
    /// Itself and the folders that were searched, with their stamps. These paths and those of the files start at it.
    folders: Vec<(Text, u64)>,
    files: Vec<OutputFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputFile {
    path: Text,
    pub(super) stamp: u64,
    /// Of its outline, so that a new date in a comment or another body invalidates nothing.
    hash: u64,
    pub for_tests: bool,
    /// The binary names by which it is found.
    types: Vec<Text>,
    /// Why it cannot be read.
    problem: Option<Text>,
}

impl Outputs {
    /// `folders` are as [`Output::new`] makes them. Only what changed since `previous` is read.
    pub(super) fn scan(folders: Vec<Output>, dialects: &Dialects, previous: &Self) -> Self {
        let known: HashMap<_, _> = previous.outputs.iter().map(|output| (output.identity(), output)).collect();
        let scan = |mut output: Output| {
            output.dialect = fingerprint(dialects.of_folder(&output.repo, &output.module));
            let previous = known.get(&output.identity()).copied();
            match previous {
                Some(previous) if previous.is_current() => previous.clone(),
                _ => output.scanned(dialects, previous),
            }
        };
        Self { outputs: folders.into_par_iter().map(scan).collect(), by_type: OnceLock::new() }
    }

    /// The same folders as they are now.
    pub(super) fn scan_again(&self, dialects: &Dialects) -> Self {
        Self::scan(self.outputs.iter().map(Output::emptied).collect(), dialects, self)
    }

    pub fn are_current(&self) -> bool {
        self.outputs.iter().all(Output::is_current)
    }

    /// The first file of each output that cannot be read.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.outputs.iter().filter_map(|output| {
            let (file, cause) = output.files.iter().find_map(|file| Some((file, file.problem.as_ref()?)))?;
            Some(format!("cannot read {}: {cause}; clean and build again", output.on_disk(&file.path).display()))
        })
    }

    pub fn declaring(&self, binary_name: &str) -> impl Iterator<Item = (&Output, &OutputFile)> {
        let by_type = self.by_type.get_or_init(|| {
            let mut by_type = FxHashMap::<Text, Vec<_>>::default();
            for (position, output) in (0..).zip(&self.outputs) {
                for (number, file) in (0..).zip(&output.files) {
                    for name in &file.types {
                        by_type.entry(name.clone()).or_default().push((position, number));
                    }
                }
            }
            by_type
        });
        by_type.get(binary_name).into_iter().flatten().map(|&(position, number)| {
            let output = &self.outputs[position as usize];
            (output, &output.files[number as usize])
        })
    }

    /// The key of each type, with a hash of all that a lookup can learn of it here.
    pub(super) fn fingerprints(&self) -> impl Iterator<Item = (Key, u64)> {
        self.outputs.iter().flat_map(|output| {
            output.files.iter().flat_map(|file| {
                let hash = fingerprint(&(&output.repo, &output.module, &output.folder, &file.path, file.hash));
                file.types.iter().map(move |name| (Key::of_type(name), hash))
            })
        })
    }
}

impl Output {
    pub(super) fn new((repo, module): Place, folder: Text, work_tree: &Path) -> Self {
        Self { repo, module, folder, work_tree: work_tree.into(), dialect: 0, folders: Vec::new(), files: Vec::new() }
    }

    fn emptied(&self) -> Self {
        Self::new((self.repo.clone(), self.module.clone()), self.folder.clone(), Path::new(&self.work_tree))
    }

    fn identity(&self) -> (Text, Text, PathBuf, u64) {
        (self.repo.clone(), self.module.clone(), self.on_disk(""), self.dialect)
    }

    fn on_disk(&self, path: &str) -> PathBuf {
        Path::new(&self.work_tree).join(self.folder.as_str()).join(path)
    }

    /// Where a file is in its repository.
    pub fn file_path(&self, file: &OutputFile) -> FilePath {
        FilePath::new(&self.repo, &format!("{}/{}", self.folder, file.path))
    }

    fn is_current(&self) -> bool {
        let files = self.files.iter().map(|file| (&file.path, file.stamp));
        let mut watched = self.folders.iter().map(|(path, known)| (path, *known)).chain(files);
        watched.all(|(path, known)| stamp(&self.on_disk(path)) == known)
    }

    fn scanned(mut self, dialects: &Dialects, previous: Option<&Self>) -> Self {
        let known_folders: HashMap<_, _> = previous.iter().flat_map(|it| &it.folders).cloned().collect();
        let known_files: HashMap<_, _> = previous.iter().flat_map(|it| &it.files).map(|it| (&it.path, it)).collect();
        let mut paths = Vec::new();
        let mut pending = vec![Text::default()];
        while let Some(folder) = pending.pop() {
            // A stamp is taken before what it stands for is read, so the next run sees what a running build changes.
            let folder_stamp = stamp(&self.on_disk(&folder));
            let is_unchanged = known_folders.get(&folder) == Some(&folder_stamp);
            for path in self.list(&folder) {
                if path.ends_with('/') {
                    pending.extend(Kind::of_folder(&path).map(|_| path));
                } else if known_files.contains_key(&path) || !is_unchanged && is_candidate(&path) {
                    paths.push(path);
                }
            }
            self.folders.push((folder, folder_stamp));
        }
        paths.sort();
        let file = |path: Text| {
            let file_stamp = stamp(&self.on_disk(&path));
            match known_files.get(&path) {
                Some(&known) if known.stamp == file_stamp => Some(known.clone()),
                _ => self.summary(path, file_stamp, dialects),
            }
        };
        let files = paths.into_par_iter().filter_map(file).collect();
        Self { files, ..self }
    }

    /// The paths of a folder's files, and those of its folders with a slash. Links are not followed.
    fn list(&self, folder: &str) -> Vec<Text> {
        let mut paths = Vec::new();
        for entry in self.on_disk(folder).read_dir().into_iter().flatten().flatten() {
            let (Ok(kind), Ok(name)) = (entry.file_type(), entry.file_name().into_string()) else { continue };
            if kind.is_dir() {
                paths.push(format!("{folder}{name}/").into());
            } else if kind.is_file() {
                paths.push(format!("{folder}{name}").into());
            }
        }
        paths.sort();
        paths
    }

    /// `None` for a class that is never used.
    fn summary(&self, path: Text, stamp: u64, dialects: &Dialects) -> Option<OutputFile> {
        let mut file = OutputFile { path, stamp, hash: 0, for_tests: false, types: Vec::new(), problem: None };
        let outline = match self.outline(&file, dialects) {
            Ok(outline) => outline?,
            // It stays watched, since a build may still be writing it.
            Err(cause) => return Some(OutputFile { problem: Some(cause.into()), ..file }),
        };
        let types = outline.types.iter().filter(|decl| decl.nesting.has_own_file());
        // Lookups in `java.*` are not recorded by name, so a change there could not be followed.
        file.types = types.map(|decl| decl.binary_name.clone()).filter(|name| !name.starts_with("java.")).collect();
        file.hash = fingerprint(&outline);
        let folder = folder_of(&file.path);
        let above_packages = folder.strip_suffix(&(outline.package.replace('.', "/") + "/")).unwrap_or(folder);
        file.for_tests = above_packages.split('/').any(|name| names_tests(name) || name.contains("-test-"));
        Some(file)
    }

    /// `None` for a class that is never used. Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub(super) fn outline(&self, file: &OutputFile, dialects: &Dialects) -> Result<Option<Outline>, String> {
        let path = self.on_disk(&file.path);
        let limit = Limits::default().file_bytes.0;
        if path.metadata().is_ok_and(|metadata| metadata.len() > limit as u64) {
            return Err(format!("it is over {limit} bytes"));
        }
        let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
        if !file.is_source() {
            return contain_panic(|| classfile::outline_unless_from_java(&bytes))?;
        }
        let dialect = dialects.of_folder(&self.repo, &self.module);
        let extract =
            || Extractor::for_text().extract(&self.file_path(file), dialect, &bytes, |it| (it.outline, it.problem));
        let (mut outline, problem) = contain_panic(extract)?;
        if let Some(problem) = problem.filter(|_| outline.types.is_empty()) {
            return Err(problem);
        }
        // Its methods have no rows.
        for decl in &mut outline.types {
            for method in std::mem::take(&mut decl.methods).iter() {
                decl.methods.push(MethodDecl { id: None, ..method.clone() });
            }
        }
        Ok(Some(outline))
    }
}

impl OutputFile {
    pub fn is_source(&self) -> bool {
        self.path.ends_with(".java")
    }
}

#[derive(PartialEq)]
enum Kind {
    Sources,
    Classes,
}

impl Kind {
    /// `None` for a folder that is not searched.
    fn of_folder(folder: &str) -> Option<Self> {
        let (top, _) = folder.split_once('/')?;
        if top.starts_with("generated") {
            return Some(Self::Sources);
        }
        // Gradle keeps each language's classes apart.
        let is_only_java = ["classes/java/main/", "classes/java/test/"].contains(&folder);
        (["classes", "test-classes"].contains(&top) && !is_only_java).then_some(Self::Classes)
    }
}

fn is_candidate(path: &str) -> bool {
    match Kind::of_folder(folder_of(path)) {
        Some(Kind::Sources) => path.ends_with(".java"),
        // No source can name an anonymous or a local class, whose name has a number after a `$`.
        Some(Kind::Classes) => path.ends_with(".class") && !is_local_class(path),
        None => false,
    }
}
