//! The text of a snapshot's files, which is read from the sources once and then kept.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse};
use crate::error::{Error, Result};
use crate::facts::{FilePath, Text, fingerprint};
use crate::git::{Reader, Unreadable};
use crate::progress::Progress;
use crate::search::text::{self, Builder, Segment};
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{FileRow, MethodRow, OtherFileRow};

pub struct TextIndex {
    segments: Vec<InUse<Segment>>,
    /// In the order of the shards: the position of a segment, and of a group in it.
    order: Vec<(usize, usize)>,
}

impl TextIndex {
    /// Reads only the shards that neither `previous` nor the index's folder has a segment for.
    pub fn new(snapshot: &Snapshot, previous: Option<&Self>, progress: &dyn Progress) -> Result<Self> {
        let segments = segments::catch_up(snapshot, previous.map_or(&[], |previous| &previous.segments), progress)?;
        let mut places = FxHashMap::default();
        for (position, InUse { segment, .. }) in segments.iter().enumerate() {
            for (at, group) in segment.catalogue.groups.iter().enumerate() {
                places.insert(group.key, (position, at));
            }
        }
        let keys = snapshot.shards().into_iter().map(|shard| <Segment as segments::Segment>::key(snapshot, shard));
        Ok(Self { order: keys.filter_map(|key| places.remove(&key)).collect(), segments })
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().map(|used| &*used.segment)
    }

    /// In the order of their paths, each with the position of its segment.
    pub fn groups(&self) -> impl Iterator<Item = (usize, &text::Group)> {
        self.order.iter().map(|&(segment, group)| (segment, &self.segments[segment].segment.catalogue.groups[group]))
    }
}

impl segments::Segment for Segment {
    const PURPOSE: &str = "grep";
    const LIMITS: Limits = Limits { segment_methods: 100_000, thread_methods: 5000 };

    /// A shard without methods has text too.
    fn size(shard: &Shard) -> Option<usize> {
        Some(1 + shard.table::<MethodRow>().map_or(0, |methods| methods.rows as usize))
    }

    /// A change of encoding shows in the rows that have text.
    fn key(_: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&["files", "other_files", "types", "fields", "methods"].map(|table| shard.tables.get(table)))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], progress: &dyn Progress) -> Result<Self> {
        let dialects = snapshot.store.project(&snapshot.manifest)?.dialects;
        let reading = &snapshot.manifest.reading;
        let mut readers = FxHashMap::<Text, Reader>::default();
        let mut builder = Builder::default();
        for (group, shard) in shards {
            let mut unread = Vec::new();
            for row in files_of(snapshot, shard)? {
                let file = FilePath { repo: row.repo, path: row.path };
                if !readers.contains_key(&file.repo) {
                    let state = snapshot.source(Some(&file.repo))?;
                    readers
                        .insert(file.repo.clone(), snapshot.locate(state, state.version.on_disk.is_some())?.reader()?);
                }
                let reader = readers.get_mut(&file.repo).expect("it was just opened");
                match (reader.read_indexed(&file.path, &row.blob, reading.limits.file_bytes.0), row.problem) {
                    (Ok(bytes), _) => {
                        let (text, _) = crate::java::decode(&bytes, dialects.of(&file), reading.files.encoding.0);
                        builder.add_file(&file, row.is_test, &text);
                    }
                    (Err(Unreadable::Failed(error)), _) => return Err(error),
                    (Err(_), Some(problem)) => unread.push((file, problem)),
                    (Err(_), None) => {
                        let cause = format!("{} no longer has the indexed version of {}", file.repo, file.path);
                        return Err(Error::not_found(cause).hint("run `dendra index`"));
                    }
                }
            }
            builder.end_group(group.key, group.methods, unread);
            progress.advance(group.methods);
        }
        Ok(builder.finish())
    }

    fn groups(&self) -> Vec<Group> {
        self.catalogue.groups.iter().map(|group| Group { key: group.key, methods: group.size }).collect()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, &self.catalogue, &self.bytes);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        let (catalogue, bytes) = files.read(name)?;
        Self::open(catalogue, bytes)
    }
}

/// Those in other languages too, but not those that the pipeline excludes. In the order of their paths.
fn files_of(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<FileRow>> {
    const COLUMNS: &[&str] = &["repo", "path", "blob", "is_test", "problem"];
    let java: Vec<FileRow> = snapshot.store.read_columns(shard.table::<FileRow>(), COLUMNS)?;
    let others: Vec<OtherFileRow> = snapshot.store.read_columns(shard.table::<OtherFileRow>(), COLUMNS)?;
    let others = others.into_iter().map(|OtherFileRow { repo, path, blob, is_test, problem, .. }| FileRow {
        repo,
        path,
        blob,
        is_test,
        problem,
        ..FileRow::default()
    });
    Ok(java.into_iter().merge_by(others, |a, b| a.path <= b.path).filter(|row| !row.is_excluded()).collect())
}
