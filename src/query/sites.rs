//! The completion index of a snapshot: a large segment of call sites that is kept on disk, and a small
//! one for the shards that have changed since that was made.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::complete::context::{RECEIVER_TYPE, Reader, hash};
use crate::complete::features::VERSION;
use crate::complete::sites::{Neighbourhood, Place, Run, Segment, Site};
use crate::error::Result;
use crate::facts::{FilePath, Text, fingerprint};
use crate::store::Shard;
use crate::store::tables::{CallRow, MethodRow};

/// The large segment is made anew once more shards than this have changed.
const MAX_CHANGED_SHARDS: usize = 10;

#[derive(Default)]
pub struct SiteIndex {
    segments: Vec<Segment>,
    catalogues: Vec<Arc<Catalogue>>,
    /// Each file that has calls, in order, as its segment and its position among that one's files.
    files: Vec<(usize, usize)>,
    /// Consecutive sites, each with the positions in `files` that it covers.
    runs: Vec<(Run, Range<usize>)>,
}

/// What a segment's sites refer to.
#[derive(Default, Serialize, Deserialize)]
struct Catalogue {
    version: u32,
    sites: usize,
    /// By a hash of the shard's files, the positions of its source files.
    shards: FxHashMap<u64, Range<usize>>,
    /// Each file's repository, path and sites.
    files: Vec<(Text, Text, Range<u32>)>,
    names: FxHashMap<u32, Text>,
}

/// One shard's sites, file by file.
#[derive(Default)]
struct Extract {
    sites: Vec<Site>,
    files: Vec<(Text, Text, usize)>,
    names: FxHashMap<u32, Text>,
}

fn signature(shard: &Shard) -> u64 {
    fingerprint(&(shard.table::<MethodRow>(), shard.table::<CallRow>()))
}

impl Snapshot {
    /// Reads only the shards that `previous`, or else the segment on disk, does not have.
    pub fn site_index(&self, previous: Option<&SiteIndex>) -> Result<SiteIndex> {
        let (shards, name) = (self.shards(), format!("calls-{}", self.head.name().unwrap_or("default")));
        let changed = |base: &Catalogue| {
            shards.iter().copied().filter(|it| !base.shards.contains_key(&signature(it))).collect_vec()
        };
        let is_close = |(_, base): &(Segment, Arc<Catalogue>)| changed(base).len() <= MAX_CHANGED_SHARDS;
        let stored = || {
            let (catalogue, bytes) =
                self.store.map_derived::<Catalogue>(&name).filter(|(it, _)| it.version == VERSION)?;
            Some((Segment { bytes, sites: catalogue.sites }, Arc::new(catalogue)))
        };
        let known = previous.and_then(|it| Some((it.segments.first()?.clone(), it.catalogues[0].clone())));
        let base = match known.filter(is_close).or_else(|| stored().filter(is_close)) {
            Some(base) => base,
            None => {
                let (segment, catalogue) = self.segment(&shards)?;
                self.store.write_derived_with(&name, &*catalogue, &segment.bytes);
                (segment, catalogue)
            }
        };
        let (segments, catalogues): (_, Vec<_>) = [self.segment(&changed(&base.1))?, base].into_iter().rev().unzip();

        let mut index = SiteIndex { segments, catalogues, ..SiteIndex::default() };
        for signature in shards.into_iter().map(signature) {
            let segment = usize::from(!index.catalogues[0].shards.contains_key(&signature));
            for file in index.catalogues[segment].shards[&signature].clone() {
                let (sites, at) = (index.catalogues[segment].files[file].2.clone(), index.files.len());
                index.files.push((segment, file));
                match index.runs.last_mut() {
                    Some((run, files)) if run.segment == segment && run.sites.end == sites.start => {
                        (run.sites.end, files.end) = (sites.end, at + 1)
                    }
                    _ => index.runs.push((Run { segment, sites }, at..at + 1)),
                }
            }
        }
        Ok(index)
    }

    fn segment(&self, shards: &[&Shard]) -> Result<(Segment, Arc<Catalogue>)> {
        let extracts = shards.par_iter().map_init(Reader::default, |reader, shard| self.extract_sites(shard, reader));
        let (mut catalogue, mut parts) = (Catalogue { version: VERSION, ..Catalogue::default() }, Vec::new());
        for (shard, extract) in shards.iter().zip(extracts.collect::<Result<Vec<_>>>()?) {
            catalogue
                .shards
                .insert(signature(shard), catalogue.files.len()..catalogue.files.len() + extract.files.len());
            for (repo, path, sites) in extract.files {
                catalogue.files.push((repo, path, catalogue.sites as u32..(catalogue.sites + sites) as u32));
                catalogue.sites += sites;
            }
            catalogue.names.extend(extract.names);
            parts.push(extract.sites);
        }
        Ok((Segment::new(parts), catalogue.into()))
    }

    /// Reads each method's calls from its source, and what they resolve to from the `calls` table.
    fn extract_sites(&self, shard: &Shard, reader: &mut Reader) -> Result<Extract> {
        let methods = self.store.read_columns::<MethodRow>(
            shard.table::<MethodRow>(),
            &["repo", "path", "start_line", "end_line", "source"],
        )?;
        let columns = ["path", "line", "col", "kind", "callee", "receiver_type", "target_type", "target_id"];
        let mut calls = self.store.read_columns::<CallRow>(shard.table::<CallRow>(), &columns)?;
        calls.retain(|call| !call.is_to_constructor());
        let (mut extract, mut methods) = (Extract::default(), &methods[..]);
        for calls in calls.chunk_by_mut(|a, b| a.path == b.path) {
            calls.sort_unstable_by_key(|call| (call.line, call.col));
            methods = &methods[methods.partition_point(|row| row.path < calls[0].path)..];
            let (before, mut waiting, mut outer) =
                (extract.sites.len(), calls.iter().collect::<VecDeque<_>>(), None::<&MethodRow>);
            for method in methods.iter().take_while(|row| row.path == calls[0].path) {
                // A method of a class inside another method has been read with that one.
                if outer.is_some_and(|it| method.end_line <= it.end_line && it.source.contains(method.source.as_str()))
                {
                    continue;
                }
                let (mut line, mut counted) = (outer.insert(method).start_line, 0);
                for call in reader.calls(&method.source).calls {
                    line += memchr::memchr_iter(
                        b'\n',
                        &method.source.as_bytes()[std::mem::replace(&mut counted, call.offset)..call.offset],
                    )
                    .count() as i32;
                    while waiting.pop_front_if(|row| row.line < line).is_some() {}
                    let on_line = waiting.iter().take_while(|row| row.line == line).take(16);
                    if let Some(row) = on_line
                        .into_iter()
                        .position(|row| row.callee == call.name)
                        .and_then(|at| waiting.drain(..=at).next_back())
                    {
                        extract.sites.push(site(&call, row));
                        extract.names.entry(call.hash).or_insert(call.name);
                    }
                }
            }
            extract.files.extend(outer.map(|it| (it.repo.clone(), it.path.clone(), extract.sites.len() - before)));
        }
        Ok(extract)
    }
}

fn site(call: &crate::complete::context::Call, row: &CallRow) -> Site {
    let mut context = call.context;
    let receiver = row.receiver_type.as_deref().filter(|_| call.receiver != 0).unwrap_or_default();
    context.slots[RECEIVER_TYPE] = hash(receiver) as u16;
    let origin = match (&row.target_type, row.target_id) {
        (None, _) => Site::UNRESOLVED,
        (Some(owner), None) if owner.starts_with("java") => Site::LIBRARY,
        _ => Site::PROJECT,
    };
    Site {
        context,
        name: call.hash,
        owner: hash(row.target_type.as_deref().unwrap_or(receiver)),
        line: row.line as u32,
        origin,
    }
}

impl SiteIndex {
    /// Every site but those of this file, which need not be in the index.
    pub fn around(&self, file: &FilePath) -> Neighbourhood<'_> {
        let describe = |&(segment, at): &(usize, usize)| &self.catalogues[segment].files[at];
        let at = self.files.partition_point(|it| (&describe(it).0, &describe(it).1) < (&file.repo, &file.path));
        let is_indexed = self.files.get(at).map(describe).is_some_and(|it| (&it.0, &it.1) == (&file.repo, &file.path));
        let mut sides = [Vec::new(), Vec::new()];
        for (run, files) in &self.runs {
            let (before, after) =
                (files.start..files.end.min(at), files.start.max(at + usize::from(is_indexed))..files.end);
            for (side, files) in sides.iter_mut().zip([before, after]).filter(|(_, files)| !files.is_empty()) {
                let sites = describe(&self.files[files.start]).2.start..describe(&self.files[files.end - 1]).2.end;
                side.push(Run { segment: run.segment, sites });
            }
        }
        sides[0].reverse();
        Neighbourhood { segments: &self.segments, sides }
    }

    pub fn name(&self, hash: u32) -> Option<&str> {
        self.catalogues.iter().find_map(|it| it.names.get(&hash)).map(Text::as_str)
    }

    /// A site's file and line.
    pub fn locate(&self, (segment, at): Place) -> (FilePath, u32) {
        let files = &self.catalogues[segment].files;
        let (repo, path, _) = &files[files.partition_point(|file| file.2.end <= at)];
        (FilePath::new(repo, path), self.segments[segment].sites()[at as usize].line)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.runs
            .iter()
            .flat_map(|(run, _)| &self.segments[run.segment].sites()[run.sites.start as usize..run.sites.end as usize])
    }
}
