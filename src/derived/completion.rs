//! The completion index of a snapshot: every call site, with its context.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::names::NameIndex;
use super::segments::{self, InUse, Segment as _};
use crate::complete::context::{Call, RECEIVER_TYPE, Reader, hash};
use crate::complete::features::VERSION;
use crate::complete::prior;
use crate::complete::sites::{Neighbourhood, Place, Run, Segment, Site};
use crate::error::Result;
use crate::facts::{FilePath, Text, fingerprint};
use crate::progress::{Progress, Silent};
use crate::store::Shard;
use crate::tables::read::Snapshot;
use crate::tables::{CallRow, MethodRow};

/// A call's row is looked for among this many of its line.
const MAX_CALLS_ON_LINE: usize = 16;

#[derive(Default)]
pub struct SiteIndex {
    pub names: NameIndex,
    parts: Vec<InUse<Part>>,
    /// Those of the parts.
    segments: Vec<Segment>,
    /// Each file that has calls, in order, as its segment and its position among that one's files.
    files: Vec<(usize, usize)>,
    /// Consecutive sites, each with the positions in `files` that it covers.
    runs: Vec<(Run, Range<usize>)>,
}

struct Part {
    segment: Segment,
    catalogue: Catalogue,
}

/// What a segment's sites refer to.
#[derive(Default, Serialize, Deserialize)]
struct Catalogue {
    sites: usize,
    /// By its group's key, each shard's number of methods and the positions of its files.
    shards: FxHashMap<u64, (usize, Range<usize>)>,
    files: Vec<(FilePath, Range<u32>)>,
    names: FxHashMap<u32, Text>,
}

impl SiteIndex {
    /// Reads only the shards that neither `previous` nor the index's folder has a segment for.
    pub fn new(snapshot: &Snapshot, previous: Option<&Self>) -> Result<Self> {
        let parts = segments::catch_up(snapshot, previous.map_or(&[], |previous| &previous.parts), &Silent)?;
        let mut owners = FxHashMap::default();
        for (position, part) in parts.iter().enumerate() {
            owners.extend(part.alive.iter().map(|&key| (key, position)));
        }
        let segments = parts.iter().map(|part| part.segment.segment.clone()).collect();
        let names = NameIndex::new(snapshot, previous.map(|previous| &previous.names))?;
        let mut index = Self { names, parts, segments, ..Self::default() };
        for shard in snapshot.shards() {
            let key = Part::key(snapshot, shard);
            let Some(&segment) = owners.get(&key) else { continue };
            let (_, files) = index.catalogue(segment).shards[&key].clone();
            for file in files {
                index.add_file(segment, file);
            }
        }
        Ok(index)
    }

    fn catalogue(&self, segment: usize) -> &Catalogue {
        &self.parts[segment].segment.catalogue
    }

    fn file(&self, (segment, position): (usize, usize)) -> &(FilePath, Range<u32>) {
        &self.catalogue(segment).files[position]
    }

    fn add_file(&mut self, segment: usize, file: usize) {
        let (_, sites) = self.file((segment, file));
        let sites = sites.clone();
        let position = self.files.len();
        self.files.push((segment, file));
        match self.runs.last_mut() {
            Some((run, files)) if run.segment == segment && run.sites.end == sites.start => {
                run.sites.end = sites.end;
                files.end = position + 1;
            }
            _ => self.runs.push((Run { segment, sites }, position..position + 1)),
        }
    }

    /// Every site but those of this file, which need not be in the index.
    pub fn around(&self, file: &FilePath) -> Neighbourhood<'_> {
        let before = self.files.partition_point(|&other| self.file(other).0 < *file);
        let after = self.files.partition_point(|&other| self.file(other).0 <= *file);
        let mut sides = [self.runs_of(0..before), self.runs_of(after..self.files.len())];
        sides[0].reverse();
        Neighbourhood { segments: &self.segments, sides }
    }

    /// The sites of these positions in `files`.
    fn runs_of(&self, wanted: Range<usize>) -> Vec<Run> {
        let mut runs = Vec::new();
        for (run, files) in &self.runs {
            let files = files.start.max(wanted.start)..files.end.min(wanted.end);
            if !files.is_empty() {
                let (_, first) = self.file(self.files[files.start]);
                let (_, last) = self.file(self.files[files.end - 1]);
                runs.push(Run { segment: run.segment, sites: first.start..last.end });
            }
        }
        runs
    }

    pub fn name(&self, hash: u32) -> Option<&str> {
        self.parts.iter().find_map(|part| part.segment.catalogue.names.get(&hash)).map(Text::as_str)
    }

    /// A site's file and line.
    pub fn locate(&self, (segment, at): Place) -> (FilePath, u32) {
        let files = &self.catalogue(segment).files;
        let (file, _) = &files[files.partition_point(|(_, sites)| sites.end <= at)];
        (file.clone(), self.segments[segment].sites()[at as usize].line)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let sites_of =
            |run: &Run| &self.segments[run.segment].sites()[run.sites.start as usize..run.sites.end as usize];
        self.runs.iter().flat_map(move |(run, _)| sites_of(run))
    }
}

impl segments::Segment for Part {
    const PURPOSE: &str = "completion";
    /// A completion looks up hundreds of keys in each segment, so there are few, and all threads work on one.
    const LIMITS: Limits = Limits { segment_methods: usize::MAX, thread_methods: usize::MAX };

    fn key(_: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&(VERSION, shard.table::<MethodRow>(), shard.table::<CallRow>()))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], _: &dyn Progress) -> Result<Self> {
        let read =
            shards.par_iter().map_init(Reader::default, |reader, (_, shard)| ShardSites::read(snapshot, shard, reader));
        let mut catalogue = Catalogue::default();
        let mut sites = Vec::new();
        for ((group, _), shard) in shards.iter().zip(read.collect::<Result<Vec<_>>>()?) {
            let first_file = catalogue.files.len();
            for (file, count) in shard.files {
                let first_site = catalogue.sites as u32;
                catalogue.sites += count;
                catalogue.files.push((file, first_site..catalogue.sites as u32));
            }
            catalogue.shards.insert(group.key, (group.methods, first_file..catalogue.files.len()));
            catalogue.names.extend(shard.names);
            sites.push(shard.sites);
        }
        Ok(Self { segment: Segment::new(sites), catalogue })
    }

    fn groups(&self) -> Vec<Group> {
        self.catalogue.shards.iter().map(|(&key, &(methods, _))| Group { key, methods }).collect()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, &self.catalogue, &self.segment.bytes);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        let (catalogue, bytes) = files.read::<Catalogue>(name)?;
        Some(Self { segment: Segment { bytes, sites: catalogue.sites }, catalogue })
    }
}

#[derive(Default)]
struct ShardSites {
    sites: Vec<Site>,
    /// Each with its number of sites.
    files: Vec<(FilePath, usize)>,
    names: FxHashMap<u32, Text>,
}

impl ShardSites {
    /// Reads each method's calls from its source, and what they resolve to from the `calls` table.
    fn read(snapshot: &Snapshot, shard: &Shard, reader: &mut Reader) -> Result<Self> {
        let columns = ["repo", "path", "start_line", "end_line", "source"];
        let methods = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &columns)?;
        let columns = ["path", "line", "col", "kind", "callee", "receiver_type", "target_type", "target_id"];
        let mut calls = snapshot.store.read_columns::<CallRow>(shard.table::<CallRow>(), &columns)?;
        calls.retain(CallRow::names_method);
        let mut sites = Self::default();
        for calls in calls.chunk_by_mut(|a, b| a.path == b.path) {
            calls.sort_unstable_by_key(|call| (call.line, call.col));
            let first = methods.partition_point(|row| row.path < calls[0].path);
            let end = methods.partition_point(|row| row.path <= calls[0].path);
            sites.add_file(&methods[first..end], calls, reader);
        }
        Ok(sites)
    }

    fn add_file(&mut self, methods: &[MethodRow], calls: &[CallRow], reader: &mut Reader) {
        let before = self.sites.len();
        let mut waiting = calls.iter().collect();
        let mut outer = None::<&MethodRow>;
        for method in methods {
            // A method of a class inside another method has been read with that one.
            if !outer
                .is_some_and(|outer| method.end_line <= outer.end_line && outer.source.contains(method.source.as_str()))
            {
                self.add_method(method, &mut waiting, reader);
                outer = Some(method);
            }
        }
        if let Some(method) = outer {
            self.files.push((FilePath::new(&method.repo, &method.path), self.sites.len() - before));
        }
    }

    /// `waiting` are the file's rows that no call has been matched with or has passed.
    fn add_method(&mut self, method: &MethodRow, waiting: &mut VecDeque<&CallRow>, reader: &mut Reader) {
        let mut line = method.start_line;
        let mut counted = 0;
        for call in reader.calls(&method.source).calls {
            line += memchr::memchr_iter(b'\n', &method.source.as_bytes()[counted..call.offset]).count() as i32;
            counted = call.offset;
            while waiting.front().is_some_and(|row| row.line < line) {
                waiting.pop_front();
            }
            let mut on_line = waiting.iter().take_while(|row| row.line == line).take(MAX_CALLS_ON_LINE);
            if let Some(position) = on_line.position(|row| row.callee == call.name) {
                self.sites.push(site(&call, waiting[position]));
                self.names.entry(call.hash).or_insert(call.name);
                waiting.drain(..=position);
            }
        }
    }
}

fn site(call: &Call, row: &CallRow) -> Site {
    let mut context = call.context;
    let receiver = row.receiver_type.as_deref().filter(|_| call.receiver != 0).unwrap_or_default();
    context.slots[RECEIVER_TYPE] = hash(receiver) as u16;
    let origin = match (&row.target_type, row.target_id) {
        (None, _) => Site::UNRESOLVED,
        (Some(owner), None) if prior::covers(owner) => Site::LIBRARY,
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
