//! The extract phase for one shard: parses its changed files, writes the tables that depend on nothing
//! else, and reports what was retracted and inserted.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{ExtractJob, NewShard};
use super::sources::SourceUpdate;
use super::stages::Worker;
use super::vectors::Vectors;
use crate::complete::ngram::{Ngram, ngrams};
use crate::dataflow::Changes;
use crate::error::{Error, Result, contain_panic};
use crate::facts::outline::Nesting;
use crate::facts::{FilePath, Key, Text, to_bytes};
use crate::git::{Reader, Unreadable};
use crate::java::{Extracted, Method};
use crate::resolve::{Unit, exports};
use crate::store::tables::{EXCLUDED, FileLookupsRow, FileRow, MethodRow, OutlineRow, PlaceRow};
use crate::store::{Blob, Shard, Table};

/// A shard is closed early once its methods hold this much source.
const MAX_SHARD_BYTES: usize = 4 << 20;

/// One thread's open sources.
#[derive(Default)]
pub struct Readers(BTreeMap<Text, Reader>);

impl Readers {
    pub fn of(&mut self, update: &SourceUpdate) -> Result<&mut Reader> {
        Ok(match self.0.entry(update.state.name.clone()) {
            std::collections::btree_map::Entry::Occupied(open) => open.into_mut(),
            std::collections::btree_map::Entry::Vacant(slot) => slot.insert(update.reader()?),
        })
    }
}

/// The content of a file that is already indexed.
pub fn read_again(reader: &mut Reader, file: &FilePath, blob: &str) -> Result<Vec<u8>> {
    reader.read(&file.path, blob, usize::MAX).map_err(|unreadable| match unreadable {
        Unreadable::Failed(error) => error,
        _ => Error::damaged(file.path.as_ref(), "git no longer has its content"),
    })
}

/// The rows that depend on one file alone.
#[derive(Default)]
struct FileRows {
    file: FileRow,
    methods: Vec<MethodRow>,
    outline: Option<OutlineRow>,
    /// Where a changed file's code waits for the resolve phase.
    code: Option<Range<u64>>,
}

/// A stored shard's rows.
#[derive(Default)]
struct Stored {
    shard: Shard,
    files: Vec<FileRow>,
    methods: Vec<MethodRow>,
    outlines: Vec<OutlineRow>,
}

impl Stored {
    fn rows_of(&self, file: &FileRow) -> FileRows {
        let methods = &self.methods[self.methods.partition_point(|row| row.path < file.path)..];
        let methods = methods.iter().take_while(|row| row.path == file.path).cloned().collect();
        FileRows {
            file: file.clone(),
            methods,
            outline: self.outlines.iter().find(|row| row.path == file.path).cloned(),
            code: None,
        }
    }
}

/// One job in progress.
struct Rewrite<'j> {
    job: &'j ExtractJob<'j>,
    stored: Stored,
    vectors: Vectors<'j>,
    /// The files of the shard being filled.
    open: Vec<FileRows>,
    closed: Vec<Shard>,
    declarations: Vec<((Key, u64), isize)>,
    ngrams: FxHashMap<Ngram, isize>,
}

impl<'r> Worker<'_, 'r> {
    pub(super) fn extract_shard(&mut self, job: &'r ExtractJob<'r>) -> Result<Changes> {
        let (store, update) = (self.run.inputs.context.writer, &self.run.inputs.updates[job.source]);
        let (mut stored, mut vectors) = (Stored::default(), Vectors::new(self.run.inputs.computation));
        if let Some((_, shard)) = job.parent {
            let (files, methods, outlines) =
                (shard.table::<FileRow>(), shard.table::<MethodRow>(), shard.table::<OutlineRow>());
            stored = Stored {
                shard: shard.clone(),
                files: store.read(files)?,
                methods: store.read(methods)?,
                outlines: store.read(outlines)?,
            };
            vectors.load(store, shard, &stored.methods, &[])?;
            let changed: FxHashSet<_> = job.changes.iter().map(|(path, _)| *path).collect();
            let lookups = store.read::<FileLookupsRow>(shard.table::<FileLookupsRow>())?;
            lookups
                .iter()
                .filter(|row| changed.contains(&row.path))
                .for_each(|row| self.count_lookups(&update.state.name, row, -1));
        }

        for shard in self.run.receipts.shards_of(job) {
            // What cannot be read is computed again.
            let methods = store.read_columns(shard.table::<MethodRow>(), &["method_id", "body_hash"]);
            let _ = methods.and_then(|methods| vectors.load(store, &shard, &methods, &[]));
        }

        let old_files: Vec<FileRows> =
            stored.files.iter().filter(|row| job.covers(&row.path)).map(|row| stored.rows_of(row)).collect();
        let mut rewrite = Rewrite {
            job,
            stored,
            vectors,
            open: Vec::new(),
            closed: Vec::new(),
            declarations: Vec::new(),
            ngrams: FxHashMap::default(),
        };
        let mut open_bytes = 0;
        for pair in old_files.into_iter().merge_join_by(&job.changes, |old, (path, _)| old.file.path.cmp(path)) {
            let rows = match pair.left_and_right() {
                (unchanged, None) => unchanged,
                (old, Some((path, blob))) => {
                    if let Some(old) = old {
                        self.count_file(
                            &old,
                            old.outline.as_ref().map(OutlineRow::unit).transpose()?.as_ref(),
                            -1,
                            &mut rewrite,
                        );
                        self.count_bins(&old.methods, -1, &rewrite.vectors);
                    }
                    self.run.inputs.context.progress.advance(1);
                    blob.as_ref().map(|blob| self.extract_file(update, path, blob, &mut rewrite)).transpose()?
                }
            };
            open_bytes += rows.iter().flat_map(|rows| &rows.methods).map(|method| method.source.len()).sum::<usize>();
            rewrite.open.extend(rows);
            if open_bytes > MAX_SHARD_BYTES {
                self.close_shard(&mut rewrite)?;
                open_bytes = 0;
            }
        }
        self.close_shard(&mut rewrite)?;
        self.run.receipts.leave(job, &rewrite.closed)?;
        let ngrams = rewrite.ngrams.into_iter().filter(|(_, diff)| *diff != 0).collect();
        Ok(Changes { declarations: rewrite.declarations, ngrams, histograms: Vec::new() })
    }

    fn extract_file(
        &mut self,
        update: &SourceUpdate,
        path: &Text,
        blob: &Text,
        rewrite: &mut Rewrite,
    ) -> Result<FileRows> {
        let (run, file) = (self.run, FilePath::new(&update.state.name, path));
        let bytes = self.read(update, &file, blob)?;
        let mut extractor = self.extractor.take().unwrap_or_else(|| run.new_extractor());
        let parsed = bytes.and_then(|bytes| {
            self.work.parsed_files += 1;
            contain_panic(|| extractor.extract(&file, &bytes, |extracted| self.rows(&file, blob, extracted, rewrite)))
        });
        self.extractor = parsed.is_ok().then_some(extractor);
        parsed.unwrap_or_else(|problem| self.rows(&file, blob, Extracted::refused(problem), rewrite))
    }

    /// A file's content, or the problem that its row gets instead.
    fn read(&mut self, update: &SourceUpdate, file: &FilePath, blob: &Text) -> Result<Result<Vec<u8>, String>> {
        if !self.run.filter.allows(&file.path) {
            return Ok(Err(format!("{EXCLUDED}: see `include` and `exclude` under [files]")));
        }
        let limit = self.run.inputs.context.job.pipeline.limits.file_bytes.0;
        Ok(Err(match self.readers.of(update)?.read(&file.path, blob, limit) {
            Ok(bytes) => return Ok(Ok(bytes)),
            Err(Unreadable::Failed(error)) => return Err(error),
            Err(Unreadable::TooLarge) => format!("too large: over {limit} bytes; raise `file_bytes` in the pipeline"),
            Err(Unreadable::Forbidden) => "permission denied: let this user read the file".into(),
            Err(Unreadable::Missing) => {
                self.run.missing.lock().push((file.clone(), blob.clone()));
                "missing from git: in a partial clone run `git fetch --refetch --no-filter`, else `git fsck`".into()
            }
        }))
    }

    fn rows(&mut self, file: &FilePath, blob: &Text, extracted: Extracted, rewrite: &mut Rewrite) -> Result<FileRows> {
        for method in &extracted.methods {
            if let Some(donor) = self.run.donor(method.body_hash)?.filter(|_| !rewrite.vectors.has(method.body_hash)) {
                let store = self.run.inputs.context.writer;
                rewrite.vectors.load(
                    store,
                    donor,
                    &store.read_columns(donor.table::<MethodRow>(), &["method_id", "body_hash"])?,
                    &[],
                )?;
            }
            self.work.embedded_methods += usize::from(rewrite.vectors.embed(method, &mut self.features)?);
        }
        let (unit, FilePath { repo, path }) = (Unit::new(file.clone(), extracted.outline), file.clone());
        let has_types = !unit.outline.types.is_empty();
        let rows = FileRows {
            methods: extracted.methods.into_iter().map(|method| method_row(file, method)).collect(),
            outline: has_types.then(|| OutlineRow {
                repo: repo.clone(),
                path: path.clone(),
                outline: Blob(to_bytes(&unit.outline)),
            }),
            code: Some(self.run.spill.put(&to_bytes(&extracted.code))?),
            file: FileRow {
                repo,
                path,
                blob: blob.clone(),
                lines: extracted.lines as i32,
                package: unit.outline.package.clone(),
                module: unit.root.module().trim_end_matches('/').into(),
                is_test: unit.root.is_test(),
                is_generated: extracted.is_generated,
                problem: extracted.problem.map(Text::from),
            },
        };
        self.count_file(&rows, Some(&unit), 1, rewrite);
        Ok(rows)
    }

    /// Inserts or retracts all that a file adds to the keyed tables, but for its lookups and bins.
    fn count_file(&mut self, rows: &FileRows, unit: Option<&Unit>, diff: isize, rewrite: &mut Rewrite) {
        let FileRow { repo, path, .. } = &rows.file;
        let types = unit.iter().flat_map(|unit| &unit.outline.types).filter(|decl| !decl.name.is_empty());
        let top_level =
            types.clone().filter(|decl| decl.nesting == Nesting::TopLevel).map(|decl| Key::of_type(&decl.binary_name));
        let nicknames = types.map(|decl| decl.name.as_str()).chain(path.rsplit('/').next()).map(Key::nickname);
        let keys = top_level.chain(nicknames).chain([Key::file(repo, path)]).unique();
        self.deltas.places.rows.extend(keys.map(|key| PlaceRow {
            key,
            repo: repo.clone(),
            path: path.clone(),
            count: diff as i64,
        }));

        // In an empty index there is no lookup for a declaration to meet.
        if let Some(unit) = unit.filter(|_| self.run.inputs.old_project.is_some()) {
            rewrite.declarations.extend(exports(unit).into_iter().map(|fact| (fact, diff)));
        }
        for (context, callee) in rows.methods.iter().flat_map(|method| ngrams(&method.name, &method.call_sequence)) {
            *rewrite.ngrams.entry((Text::default(), callee.clone())).or_default() += diff;
            *rewrite.ngrams.entry((context, callee)).or_default() += diff;
        }
    }

    fn count_bins(&mut self, methods: &[MethodRow], diff: i64, vectors: &Vectors) {
        for (neuron, bin) in methods.iter().flat_map(|method| vectors.bins(method.body_hash)) {
            self.bins.entry(neuron).or_default().push((bin, diff));
        }
    }

    /// Writes the open files as a shard, keeping each of the parent's tables that did not change.
    fn close_shard(&mut self, rewrite: &mut Rewrite) -> Result<()> {
        let Some(first) = rewrite.open.first() else { return Ok(()) };
        let (writer, stored) = (self.run.inputs.context.writer, &rewrite.stored);
        let mut shard = Shard { first_path: first.file.path.clone(), ..stored.shard.clone() };
        let (mut files, mut methods, mut outlines, mut fresh) = (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
        rewrite.vectors.activate()?;
        for mut rows in rewrite.open.drain(..) {
            if let Some(code) = rows.code {
                self.count_bins(&rows.methods, 1, &rewrite.vectors);
                fresh.insert(rows.file.path.clone(), code);
            }
            files.push(rows.file);
            methods.append(&mut rows.methods);
            outlines.extend(rows.outline);
        }
        self.rewrite_table(&mut shard, &stored.files, &files)?;
        self.rewrite_table(&mut shard, &stored.methods, &methods)?;
        self.rewrite_table(&mut shard, &stored.outlines, &outlines)?;
        let identity = |method: &MethodRow| (method.method_id, method.body_hash);
        if !methods.iter().map(identity).eq(stored.methods.iter().map(identity)) {
            rewrite.vectors.write(writer, &mut shard, &methods, |_| true)?;
        }
        rewrite.vectors.forget_new();
        rewrite.closed.push(shard.clone());
        self.run.new_shards.lock().push(NewShard {
            process: self.run.process,
            source: rewrite.job.source,
            shard,
            fresh,
        });
        Ok(())
    }

    pub(super) fn rewrite_table<T: Table>(&self, shard: &mut Shard, old: &[T], new: &[T]) -> Result<()> {
        if old != new {
            shard.set_table::<T>(self.run.inputs.context.writer.write(new)?);
        }
        Ok(())
    }
}

fn method_row(file: &FilePath, method: Method) -> MethodRow {
    MethodRow {
        method_id: method.id,
        repo: file.repo.clone(),
        path: file.path.clone(),
        type_name: method.type_name,
        name: method.name,
        signature: method.signature,
        kind: Text::const_new(method.kind.name()),
        modifiers: method.modifiers,
        annotations: method.annotations,
        start_line: method.start_line as i32,
        end_line: method.end_line as i32,
        complexity: method.complexity as i32,
        body_hash: method.body_hash,
        source: method.source.into(),
        doc: method.doc.map(Text::from),
        call_sequence: method.call_sequence,
    }
}
