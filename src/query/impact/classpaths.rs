//! The source roots of the index, and which of them are on the class path of which.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use crate::error::Result;
use crate::facts::{FilePath, Key, Text};
use crate::project::{Project, SourceRoot};
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{FileRow, OtherFileRow, UseRow};

/// A position in [`Classpaths::roots`].
pub type RootId = usize;

#[derive(Default)]
pub struct Classpaths {
    pub roots: Vec<Root>,
    ids: FxHashMap<Key, RootId>,
    root_of_file: FxHashMap<Key, RootId>,
}

pub struct Root {
    pub source: SourceRoot,
    /// The folder of the nearest build file. Without any, the folder that holds `src`.
    pub module: Text,
    pub has_build_file: bool,
    pub is_test: bool,
    /// Positions among the snapshot's shards.
    pub shards: Vec<usize>,
    needs: FxHashSet<RootId>,
    needed_by: Vec<RootId>,
}

/// The part of a root that is in one shard.
#[derive(Default, Serialize, Deserialize)]
struct Part {
    files: Vec<Key>,
    /// The files whose types they name.
    needs: FxHashSet<Key>,
}

impl Classpaths {
    pub fn new(snapshot: &Snapshot, project: &Project, cache: &Cache) -> Result<Self> {
        let shards: Vec<_> = snapshot.manifest.shards().collect();
        let read = |(repo, shard): (&Text, &Shard)| {
            let key = ("roots", shard.table::<FileRow>(), shard.table::<OtherFileRow>(), shard.table::<UseRow>());
            cache.get(&key, || read_parts(snapshot, repo, shard))
        };
        let parts: Vec<_> =
            shards.par_iter().map(|(source, shard)| read((&source.name, shard))).collect::<Result<_>>()?;

        let mut paths = Self::default();
        let mut seen_needs = Vec::new();
        for (position, ((source, _), parts)) in shards.iter().zip(&parts).enumerate() {
            for (folder, part) in parts {
                let id = paths.add(SourceRoot { repo: source.name.clone(), folder: folder.clone() }, project);
                paths.roots[id].shards.push(position);
                paths.root_of_file.extend(part.files.iter().map(|&file| (file, id)));
                seen_needs.push((id, &part.needs));
            }
        }
        // A build file may be unreadable, and the code still compiles.
        for (id, files) in seen_needs {
            paths.roots[id].needs.extend(files.iter().filter_map(|file| paths.root_of_file.get(file)));
        }
        for id in 0..paths.roots.len() {
            paths.roots[id].needs.remove(&id);
        }
        paths.add_declared_needs(project);
        for id in 0..paths.roots.len() {
            for needed in paths.roots[id].needs.clone() {
                paths.roots[needed].needed_by.push(id);
            }
        }
        Ok(paths)
    }

    fn add(&mut self, source: SourceRoot, project: &Project) -> RootId {
        *self.ids.entry(source.key()).or_insert_with(|| {
            let built_in = project.module_of(&source).0.map(|(folder, _)| folder);
            self.roots.push(Root {
                module: built_in.unwrap_or(source.module()).into(),
                has_build_file: built_in.is_some(),
                is_test: source.is_test(),
                shards: Vec::new(),
                needs: FxHashSet::default(),
                needed_by: Vec::new(),
                source: source.clone(),
            });
            self.roots.len() - 1
        })
    }

    fn add_declared_needs(&mut self, project: &Project) {
        let mut by_module = FxHashMap::<(&str, &str), Vec<RootId>>::default();
        let mut without_build = FxHashMap::<&str, Vec<RootId>>::default();
        for (id, root) in self.roots.iter().enumerate() {
            by_module.entry((&root.source.repo, &root.module)).or_default().push(id);
            if !root.has_build_file && !root.is_test {
                without_build.entry(&root.source.repo).or_default().push(id);
            }
        }
        let mut declared = Vec::new();
        for root in &self.roots {
            let mut needs: Vec<RootId> = Vec::new();
            let mut add = |repo: &str, folder: &str, with_tests: bool| {
                let others = by_module.get(&(repo, folder)).into_iter().flatten();
                needs.extend(others.filter(|&&other| with_tests || !self.roots[other].is_test));
            };
            add(&root.source.repo, &root.module, root.is_test);
            for used in project.module_of(&root.source).0.iter().flat_map(|(_, module)| &module.modules) {
                if root.is_test || !used.for_tests {
                    add(&used.repo, &used.folder, used.on_tests);
                }
            }
            // Nothing says what such tests load by name.
            if root.is_test && !root.has_build_file {
                needs.extend(without_build.get(root.source.repo.as_str()).into_iter().flatten());
            }
            declared.push(needs);
        }
        for (root, needs) in self.roots.iter_mut().zip(declared) {
            root.needs.extend(needs);
        }
    }

    pub fn id(&self, root: &SourceRoot) -> RootId {
        self.ids[&root.key()]
    }

    pub fn root_of(&self, file: &FilePath) -> Option<RootId> {
        self.root_of_file.get(&file.key()).copied()
    }

    /// The roots of one repository that meet a condition.
    pub fn find(&self, repo: &str, is_wanted: impl Fn(&Root) -> bool) -> Vec<RootId> {
        (0..self.roots.len()).filter(|&id| self.roots[id].source.repo == repo && is_wanted(&self.roots[id])).collect()
    }

    /// All that is on the class path of any of them.
    pub fn needed_by(&self, roots: &[RootId]) -> FxHashSet<RootId> {
        closure(roots, |id| self.roots[id].needs.iter().copied())
    }

    /// All that have any of them on the class path.
    pub fn needing(&self, roots: &[RootId]) -> FxHashSet<RootId> {
        closure(roots, |id| self.roots[id].needed_by.iter().copied())
    }
}

fn closure<I: Iterator<Item = RootId>>(starts: &[RootId], next: impl Fn(RootId) -> I) -> FxHashSet<RootId> {
    let mut found: FxHashSet<RootId> = starts.iter().copied().collect();
    let mut pending = starts.to_vec();
    while let Some(id) = pending.pop() {
        pending.extend(next(id).filter(|&other| found.insert(other)));
    }
    found
}

/// By the root's folder.
fn read_parts(snapshot: &Snapshot, repo: &Text, shard: &Shard) -> Result<BTreeMap<Text, Part>> {
    let store = &snapshot.store;
    let java: Vec<FileRow> = store.read_columns(shard.table::<FileRow>(), &["path", "package"])?;
    let others: Vec<OtherFileRow> = store.read_columns(shard.table::<OtherFileRow>(), &["path", "package"])?;
    let uses: Vec<UseRow> = store.read_columns(shard.table::<UseRow>(), &["path", "target_file"])?;
    let uses: FxHashMap<&Text, &[UseRow]> =
        uses.chunk_by(|a, b| a.path == b.path).map(|rows| (&rows[0].path, rows)).collect();

    let mut parts = BTreeMap::<Text, Part>::new();
    let files =
        java.iter().map(|row| (&row.path, &row.package)).chain(others.iter().map(|row| (&row.path, &row.package)));
    for (path, package) in files {
        let file = FilePath::new(repo, path);
        let part = parts.entry(SourceRoot::of(&file, package).folder).or_default();
        part.files.push(file.key());
        part.needs.extend(uses.get(path).copied().unwrap_or_default().iter().filter_map(|used| used.target_file));
    }
    Ok(parts)
}
