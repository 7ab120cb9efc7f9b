//! Which types each file declares, and which types and fields it uses. Completion offers the one and counts the other.

use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse, Segment};
use crate::complete::merge::{field_key, type_key};
use crate::complete::types::TypeList;
use crate::error::Result;
use crate::facts::{FilePath, Text, fingerprint, is_local_class};
use crate::progress::{Progress, Silent};
use crate::resolve::simple_name;
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{TypeRow, UseRow};

/// Raised by any change to what a segment holds.
const VERSION: u32 = 2;
/// So many files on each side of one, in the order of their paths, are its neighbours.
const NEIGHBOURS: usize = 6;
const OFTEN_CREATED: usize = 80;

#[derive(Default)]
pub struct NameIndex {
    parts: Vec<InUse<Part>>,
    /// In order, each as its part, its group's key and its position there.
    files: Vec<(usize, u64, usize)>,
    /// By key, how many files use it.
    users: OnceLock<FxHashMap<u32, u32>>,
    types: OnceLock<TypeList>,
    often_created: OnceLock<Vec<Text>>,
}

/// By its group's key, each shard's number of types, and its files.
#[derive(Serialize, Deserialize)]
struct Part(FxHashMap<u64, (usize, Vec<FileNames>)>);

#[derive(Serialize, Deserialize)]
struct FileNames {
    file: FilePath,
    /// Binary names.
    declared: Vec<Text>,
    created: Vec<Text>,
    /// Sorted keys.
    used: Vec<u32>,
}

impl NameIndex {
    pub fn new(snapshot: &Snapshot, previous: Option<&Self>) -> Result<Self> {
        let parts = segments::catch_up(snapshot, previous.map_or(&[], |previous| &previous.parts), &Silent)?;
        let mut owners = FxHashMap::default();
        for (position, part) in parts.iter().enumerate() {
            owners.extend(part.alive.iter().map(|&key| (key, position)));
        }
        let mut files = Vec::new();
        for key in snapshot.shards().into_iter().map(|shard| Part::key(snapshot, shard)) {
            if let Some(&part) = owners.get(&key) {
                let (_, own) = &parts[part].segment.0[&key];
                files.extend((0..own.len()).map(|position| (part, key, position)));
            }
        }
        Ok(Self { parts, files, ..Self::default() })
    }

    fn file(&self, &(part, key, position): &(usize, u64, usize)) -> &FileNames {
        &self.parts[part].segment.0[&key].1[position]
    }

    pub fn types(&self) -> &TypeList {
        self.types.get_or_init(|| TypeList::new(self.files.iter().flat_map(|it| &self.file(it).declared).cloned()))
    }

    /// The types that most files make instances of.
    pub fn often_created(&self) -> &[Text] {
        self.often_created.get_or_init(|| {
            let counts = self.files.iter().flat_map(|it| &self.file(it).created).counts();
            let ranked = counts.into_iter().map(|(name, count)| (std::cmp::Reverse(count), name));
            ranked.k_smallest(OFTEN_CREATED).map(|(_, name)| name.clone()).collect()
        })
    }

    pub fn users(&self) -> &FxHashMap<u32, u32> {
        self.users.get_or_init(|| {
            let mut users = FxHashMap::default();
            for &key in self.files.iter().flat_map(|it| &self.file(it).used) {
                *users.entry(key).or_default() += 1;
            }
            users
        })
    }

    /// See [`crate::complete::merge::Usage`]. The file need not be in the index.
    pub fn usage_around(&self, file: &FilePath) -> impl Fn(u32) -> [u32; 2] + use<'_> {
        let start = self.files.partition_point(|it| self.file(it).file < *file);
        let end = self.files.partition_point(|it| self.file(it).file <= *file);
        let before = self.files[..start].iter().rev().take(NEIGHBOURS);
        let neighbours = before.chain(self.files[end..].iter().take(NEIGHBOURS)).map(|it| self.file(it)).collect_vec();
        let own = self.files[start..end].iter().map(|it| self.file(it)).collect_vec();
        move |key| {
            let count =
                |files: &[&FileNames]| files.iter().filter(|it| it.used.binary_search(&key).is_ok()).count() as u32;
            match self.users().get(&key) {
                Some(all) => [all - count(&own), count(&neighbours)],
                None => [0, 0],
            }
        }
    }
}

impl Segment for Part {
    const PURPOSE: &str = "names";
    const LIMITS: Limits = Limits { segment_methods: usize::MAX, thread_methods: usize::MAX };

    fn size(shard: &Shard) -> Option<usize> {
        shard.table::<TypeRow>().map(|types| types.rows as usize)
    }

    fn key(_: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&(VERSION, shard.table::<TypeRow>(), shard.table::<UseRow>()))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], _: &dyn Progress) -> Result<Self> {
        let read = |(group, shard): &(Group, &Shard)| Ok((group.key, (group.methods, files_of(snapshot, shard)?)));
        shards.par_iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn groups(&self) -> Vec<Group> {
        self.0.iter().map(|(&key, &(methods, _))| Group { key, methods }).collect()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, self, &[]);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        files.read(name).map(|(part, _)| part)
    }
}

fn files_of(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<FileNames>> {
    let store = &snapshot.store;
    let types = store.read_columns::<TypeRow>(shard.table::<TypeRow>(), &["repo", "path", "name"])?;
    let uses =
        store.read_columns::<UseRow>(shard.table::<UseRow>(), &["path", "kind", "target_type", "target_field"])?;
    let uses: FxHashMap<_, _> = uses.chunk_by(|a, b| a.path == b.path).map(|rows| (&rows[0].path, rows)).collect();
    let mut files = Vec::new();
    for rows in types.chunk_by(|a, b| a.path == b.path) {
        let mut used = Vec::new();
        let own = uses.get(&rows[0].path).copied().unwrap_or_default();
        for row in own {
            match (&row.target_type, &row.target_field) {
                (Some(owner), Some(field)) => used.push(field_key(owner, field)),
                (Some(ty), None) => used.extend([type_key(&ty.replace('$', ".")), type_key(simple_name(ty))]),
                (None, _) => {}
            }
        }
        used.sort_unstable();
        used.dedup();
        let declared = rows.iter().map(|row| row.name.clone()).filter(|name| !is_local_class(name)).collect();
        let creations = own.iter().filter(|row| row.kind == "new");
        let created = creations.filter_map(|row| row.target_type.clone()).unique().collect();
        files.push(FileNames { file: FilePath::new(&rows[0].repo, &rows[0].path), declared, created, used });
    }
    Ok(files)
}
