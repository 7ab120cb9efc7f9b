//! Which shards declare a type or a field of some name.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse, Segment};
use crate::error::Result;
use crate::facts::{Text, fingerprint, last_segment, qualifier};
use crate::progress::{Progress, Silent};
use crate::resolve::simple_name;
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{FieldRow, FileRow, TypeRow};

/// An entry is a hash of a name, with its declaration's rank in these bits.
const RANK_BITS: u64 = 0xff;

#[derive(Default)]
pub struct NameIndex {
    segments: Vec<InUse<Names>>,
    /// The position of a shard, of its segment, and of its group there.
    groups: Vec<[usize; 3]>,
}

/// For each shard: its key, its size, and its entries in order.
#[derive(Serialize, Deserialize)]
struct Names(Vec<(u64, usize, Vec<Entry>)>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry(#[serde(with = "postcard::fixint::le")] u64);

/// A type or a field, as a search sees it.
pub struct Named<'r> {
    /// Of the type, or of the type that has the field.
    pub type_name: &'r Text,
    pub field: Option<&'r Text>,
    pub is_test: bool,
    pub is_public: bool,
}

impl Named<'_> {
    /// Of namesakes, the lowest is the likeliest to be meant.
    pub fn rank(&self) -> u8 {
        let drawbacks = [self.is_test, self.field.is_some(), self.type_name.contains('$'), !self.is_public];
        drawbacks.iter().fold(0, |rank, &has| 2 * rank + u8::from(has))
    }

    /// With its package, and with dots alone between its parts.
    pub fn dotted(&self) -> String {
        [self.type_name].into_iter().chain(self.field).join(".").replace('$', ".")
    }

    /// Its simple name, alone and after the part before it.
    fn entries(&self) -> [Entry; 2] {
        let dotted = self.dotted();
        [last_segment(&dotted), last_two(&dotted)].map(|name| Entry(hash_of(name) | u64::from(self.rank())))
    }
}

impl NameIndex {
    pub fn new(snapshot: &Snapshot, previous: Option<&Self>) -> Result<Self> {
        let segments = segments::catch_up(snapshot, previous.map_or(&[], |previous| &previous.segments), &Silent)?;
        let places = segments::places(&segments);
        let mut groups = Vec::new();
        for (position, shard) in snapshot.shards().into_iter().enumerate() {
            groups.extend(places.get(&Names::key(snapshot, shard)).map(|&(segment, group)| [position, segment, group]));
        }
        Ok(Self { segments, groups })
    }

    /// The positions of the shards that may declare it, each after the best rank that it has there. In order.
    pub fn shards_with(&self, dotted: &str) -> Vec<(u8, usize)> {
        let hash = hash_of(last_two(dotted));
        let mut found = Vec::new();
        for &[shard, segment, group] in &self.groups {
            let entries = &self.segments[segment].segment.0[group].2;
            let first = entries.get(entries.partition_point(|entry| entry.0 < hash));
            found.extend(first.filter(|entry| entry.0 & !RANK_BITS == hash).map(|entry| (entry.0 as u8, shard)));
        }
        found.sort_unstable();
        found
    }
}

impl Segment for Names {
    const PURPOSE: &str = "names";
    const LIMITS: Limits = Limits { segment_methods: 100_000, thread_methods: 5000 };

    fn size(shard: &Shard) -> Option<usize> {
        shard.table::<TypeRow>().map(|types| 10 * types.rows as usize)
    }

    fn key(_: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&(shard.table::<FileRow>(), shard.table::<TypeRow>(), shard.table::<FieldRow>()))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], _: &dyn Progress) -> Result<Self> {
        let group =
            |&(Group { key, methods }, shard): &(Group, &Shard)| Ok((key, methods, entries_of(snapshot, shard)?));
        shards.iter().map(group).collect::<Result<_>>().map(Self)
    }

    fn groups(&self) -> Vec<Group> {
        self.0.iter().map(|&(key, methods, _)| Group { key, methods }).collect()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, self, &[]);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        Some(files.read(name)?.0)
    }
}

fn entries_of(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<Entry>> {
    let store = &snapshot.store;
    let files: Vec<FileRow> = store.read_columns(shard.table::<FileRow>(), &["path", "is_test"])?;
    let types: Vec<TypeRow> = store.read_columns(shard.table::<TypeRow>(), &["path", "name", "modifiers"])?;
    let fields: Vec<FieldRow> =
        store.read_columns(shard.table::<FieldRow>(), &["path", "type_name", "name", "modifiers"])?;
    let types = types.iter().filter(|row| has_own_name(row)).map(|row| Named::of_type(row, &files));
    let all = types.chain(fields.iter().map(|row| Named::of_field(row, &files)));
    Ok(all.flat_map(|named| named.entries()).sorted_unstable().dedup().collect())
}

impl<'r> Named<'r> {
    /// `files` are those of its shard.
    pub fn of_type(row: &'r TypeRow, files: &[FileRow]) -> Self {
        let is_public = row.modifiers.iter().any(|it| it == "public");
        Self { type_name: &row.name, field: None, is_test: is_test(&row.path, files), is_public }
    }

    pub fn of_field(row: &'r FieldRow, files: &[FileRow]) -> Self {
        let is_public = row.modifiers.iter().any(|it| it == "public");
        Self { type_name: &row.type_name, field: Some(&row.name), is_test: is_test(&row.path, files), is_public }
    }
}

fn is_test(path: &Text, files: &[FileRow]) -> bool {
    files.binary_search_by(|file| file.path.cmp(path)).is_ok_and(|at| files[at].is_test)
}

/// A local or anonymous class has a number in its name.
fn has_own_name(row: &TypeRow) -> bool {
    !simple_name(&row.name).starts_with(|c: char| c.is_ascii_digit())
}

fn last_two(dotted: &str) -> &str {
    let before = qualifier(qualifier(dotted));
    if before.is_empty() { dotted } else { &dotted[before.len() + 1..] }
}

fn hash_of(name: &str) -> u64 {
    xxh3_64(name.as_bytes()) & !RANK_BITS
}
