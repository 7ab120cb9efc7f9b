//! Extraction: parses a shard's changed files, and makes the rows that depend on nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::handle::Handle;
use super::operators::Flow;
use super::parser::{Parser, SharedParser};
use super::plan::EarlierMethods;
use super::rows::{Draft, FileTable, ShardRows};
use super::run::Run;
use super::share::{Jobs, Step, share_out};
use crate::embed::{FeatureReader, Input};
use crate::error::Result;
use crate::facts::{FilePath, MethodId, Text, to_bytes};
use crate::git::{BlobId, Unreadable, is_java};
use crate::java::{Extracted, Method};
use crate::store::{Blob, Shard, Table, part_of};
use crate::tables::kinds::ParsedFile;
use crate::tables::{EXCLUDED, EmbeddingRow, FileRow, MethodRow, OtherFileRow, StructureRow};

/// A new shard is closed early once its methods hold this much source.
const SHARD_BYTES: usize = 1 << 20;
/// A stored one may grow to this, so that a commit does not cut a sliver off each full shard that it touches.
const MAX_SHARD_BYTES: usize = 2 * SHARD_BYTES;

pub type ParsedTable = FileTable<fn(&ParsedFile, &mut Draft)>;

pub struct ExtractedShard {
    pub rows: ShardRows,
    /// Its share of the progress bar.
    pub size: usize,
    /// The id and the `body_hash` of each method in the stored shard.
    pub stored_methods: Vec<(MethodId, i64)>,
    /// The bodies for which the stored shard lacks some vector. A syntax tree does not outlast its file.
    pub unembedded: FxHashMap<i64, Unembedded>,
    /// Other shards that had some of those bodies.
    pub moved_from: Vec<Shard>,
}

pub struct Unembedded {
    pub type_name: Text,
    pub name: Text,
    /// What each embedding reads of it. `None` where the vector is stored.
    pub inputs: Vec<Option<Input>>,
    /// `None` if it is stored, or not needed.
    pub structure: Option<Blob>,
}

pub fn extract<'s>(
    jobs: Flow<'s, Jobs<EarlierMethods>>,
    tables: &[ParsedTable],
    parser: &SharedParser,
    run: &Arc<Run>,
) -> Flow<'s, ExtractedShard> {
    let tables = tables.to_vec();
    let parser = parser.clone();
    let mut features = FeatureReader::default();
    share_out(jobs, "extracting files", run, move |run, jobs, handle| {
        Extraction::open(run, &tables, &mut features, handle)?.finish(&mut parser.borrow_mut(), jobs)
    })
}

/// One shard in progress.
struct Extraction<'e> {
    run: &'e Run,
    tables: &'e [ParsedTable],
    handle: Handle,
    drafts: Vec<Draft>,
    inputs: EmbeddingInputs<'e>,
}

/// A file that the shard will have.
struct ListedFile {
    blob: BlobId,
    /// Of its stored methods.
    source_bytes: usize,
}

impl<'e> Extraction<'e> {
    fn open(run: &'e Run, tables: &'e [ParsedTable], features: &'e mut FeatureReader, handle: Handle) -> Result<Self> {
        let drafts = Draft::open_all(tables, &run.writer, &handle)?;
        let stored = Draft::stored::<MethodRow>(&drafts).iter().map(|method| method.body_hash).collect();
        let parts = run.models.embeddings.iter().map(|embedding| part_of::<EmbeddingRow>(&embedding.name));
        let is_new = parts.map(|part| run.refresh.is_outdated(&part)).collect();
        let structures = StructureRow::INFO.name;
        let are_structures_new =
            run.manifest.computed.contains_key(structures).then(|| run.refresh.is_outdated(structures));
        let inputs =
            EmbeddingInputs { run, features, stored, is_new, are_structures_new, unembedded: FxHashMap::default() };
        Ok(Self { run, tables, handle, drafts, inputs })
    }

    fn finish(mut self, parser: &mut Parser, jobs: &Jobs<EarlierMethods>) -> Result<Step<ExtractedShard>> {
        let files = self.list_files();
        let stored_bytes: usize = files.values().map(|file| file.source_bytes).sum();
        let limit = if (1..=MAX_SHARD_BYTES).contains(&stored_bytes) { MAX_SHARD_BYTES } else { SHARD_BYTES };
        let mut rest = None;
        let mut source_bytes = 0;
        for (path, listed) in &files {
            if source_bytes > limit {
                rest = Some(self.handle.split_off(path));
                break;
            }
            let file = FilePath::new(self.run.repo(self.handle.source), path);
            if self.handle.changes.contains_key(path) {
                source_bytes += self.extract_file(parser, &file, &listed.blob)?;
                continue;
            }
            source_bytes += listed.source_bytes;
            let has_methods = listed.source_bytes > 0;
            if has_methods && self.inputs.any_is_new() {
                self.handle.work.parsed_files += 1;
                let read = |extracted: Extracted| self.inputs.read(&extracted.methods);
                parser.parse_again(self.run, self.handle.source, &file, &listed.blob, read)?;
            }
        }

        let Self { run, mut handle, drafts, inputs, .. } = self;
        let size = handle.size(jobs.works_on_all);
        handle.process = Some(run.process());
        if let Some(first) = files.into_keys().next() {
            handle.shard.first_path = first;
        }
        let stored_methods =
            Draft::stored::<MethodRow>(&drafts).iter().map(|it| (it.method_id, it.body_hash)).collect();
        let tables = Draft::finish_all(drafts, &handle.range, &|path| handle.changes.contains_key(path));
        let earlier = &jobs.common;
        let moved_from: BTreeSet<_> = inputs.unembedded.keys().filter_map(|body| earlier.bodies.get(body)).collect();
        let moved_from = moved_from.into_iter().map(|&position| earlier.shards[position].clone()).collect();
        let rows = ShardRows { handle, tables };
        Ok((ExtractedShard { rows, size, stored_methods, unembedded: inputs.unembedded, moved_from }, rest))
    }

    fn list_files(&mut self) -> BTreeMap<Text, ListedFile> {
        let mut files = BTreeMap::new();
        let java = Draft::stored::<FileRow>(&self.drafts).iter().map(|row| (&row.path, &row.blob));
        let others = Draft::stored::<OtherFileRow>(&self.drafts).iter().map(|row| (&row.path, &row.blob));
        for (path, blob) in java.chain(others).filter(|(path, _)| self.handle.range.contains(path)) {
            files.insert(path.clone(), ListedFile { blob: blob.clone(), source_bytes: 0 });
            if self.run.refresh.parses_all {
                self.handle.changes.entry(path.clone()).or_insert_with(|| Some(blob.clone()));
            }
        }
        for method in Draft::stored::<MethodRow>(&self.drafts) {
            if let Some(file) = files.get_mut(&method.path) {
                file.source_bytes += method.source.len();
            }
        }
        for (path, blob) in &self.handle.changes {
            match blob {
                Some(blob) => files.insert(path.clone(), ListedFile { blob: blob.clone(), source_bytes: 0 }),
                None => files.remove(path),
            };
        }
        files
    }

    /// Returns how much source its methods hold.
    fn extract_file(&mut self, parser: &mut Parser, file: &FilePath, blob: &BlobId) -> Result<usize> {
        let parsed = self.read(parser, file, blob)?.and_then(|bytes| {
            self.handle.work.parsed_files += usize::from(is_java(&file.path));
            parser.parse(file, &bytes, |extracted| self.add(&ParsedFile::new(file, blob, extracted)))
        });
        parsed.unwrap_or_else(|problem| self.add(&ParsedFile::new(file, blob, Extracted::refused(problem))))
    }

    /// A file's content, or the problem that its row gets instead.
    fn read(&mut self, parser: &mut Parser, file: &FilePath, blob: &BlobId) -> Result<Result<Vec<u8>, String>> {
        if !self.run.filter.allows(&file.path) {
            return Ok(Err(format!("{EXCLUDED}: see `include` and `exclude` under [files]")));
        }
        let problem = match parser.read(self.run, self.handle.source, &file.path, blob) {
            Ok(bytes) => return Ok(Ok(bytes)),
            Err(Unreadable::Failed(error)) => return Err(error),
            Err(Unreadable::TooLarge) => {
                let limit = self.run.manifest.reading.limits.file_bytes.0;
                format!("too large: over {limit} bytes; raise `file_bytes` in the pipeline")
            }
            Err(Unreadable::Forbidden) => "permission denied: let this user read the file".into(),
            Err(Unreadable::Missing) => {
                self.handle.missing.insert(file.path.clone(), blob.clone());
                "missing from git: in a partial clone run `git fetch --refetch --no-filter`, else `git fsck`".into()
            }
        };
        Ok(Err(problem))
    }

    /// What reads the syntax tree comes first, so a panic there leaves no rows behind.
    fn add(&mut self, file: &ParsedFile) -> Result<usize> {
        self.inputs.read(&file.methods);
        for (table, draft) in self.tables.iter().zip(&mut self.drafts) {
            (table.add_rows)(file, draft);
        }
        let place = self.run.spill.put(&to_bytes(&file.code))?;
        self.handle.code.insert(file.unit.file.path.clone(), place);
        Ok(file.methods.iter().map(|method| method.source.len()).sum())
    }
}

struct EmbeddingInputs<'e> {
    run: &'e Run,
    features: &'e mut FeatureReader,
    /// The bodies in the stored shard.
    stored: FxHashSet<i64>,
    /// For each embedding, whether even those need a vector.
    is_new: Vec<bool>,
    /// The same for their structures. `None` if no network reads them.
    are_structures_new: Option<bool>,
    unembedded: FxHashMap<i64, Unembedded>,
}

impl EmbeddingInputs<'_> {
    fn any_is_new(&self) -> bool {
        self.is_new.contains(&true) || self.are_structures_new == Some(true)
    }

    fn read(&mut self, methods: &[Method]) {
        for method in methods {
            let is_stored = self.stored.contains(&method.body_hash);
            let is_needed = |is_new: &bool| *is_new || !is_stored;
            let needs_any = self.is_new.iter().chain(&self.are_structures_new).any(is_needed);
            if !needs_any || self.unembedded.contains_key(&method.body_hash) {
                continue;
            }
            let mut inputs = Vec::new();
            for (embedding, is_new) in self.run.models.embeddings.iter().zip(&self.is_new) {
                inputs.push(is_needed(is_new).then(|| Input::read(&embedding.model.settings, method, self.features)));
            }
            let structure = self.are_structures_new.filter(is_needed).map(|_| StructureRow::pack(method));
            let unembedded =
                Unembedded { type_name: method.type_name.clone(), name: method.name.clone(), inputs, structure };
            self.unembedded.insert(method.body_hash, unembedded);
        }
    }
}
