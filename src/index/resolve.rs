//! The resolve phase for one shard: resolves its changed and stale files, and rewrites the tables that
//! depend on other files.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::extract::read_again;
use super::plan::ResolveJob;
use super::stages::Worker;
use crate::error::{Error, Result};
use crate::facts::outline::Flags;
use crate::facts::{Code, FilePath, Key, Text};
use crate::resolve::{Resolved, Unit, World, resolve_files};
use crate::store::tables::{CallRow, FileLookupsRow, FileRow, LookupRow, OverrideRow, TypeRow};
use crate::store::{Declarations, Manifest, Shard, Table};

#[derive(Default)]
struct Rows {
    types: Vec<TypeRow>,
    calls: Vec<CallRow>,
    overrides: Vec<OverrideRow>,
    lookups: Vec<FileLookupsRow>,
}

impl Worker<'_, '_> {
    /// `place` is the shard's source and first path in `next`.
    pub(super) fn resolve_shard(&mut self, next: &Manifest, place: &FilePath, job: &ResolveJob) -> Result<Shard> {
        let (inputs, repo) = (self.run.inputs, &place.repo);
        let (store, mut shard) = (inputs.context.writer, next.shard_of(place).cloned().unwrap_or_default());
        let declarations = Declarations::new(store, next);
        let files = store.read_columns::<FileRow>(shard.table::<FileRow>(), &["path", "blob"])?;
        let is_stale = |path: &Text| !job.fresh.contains_key(path) && (job.is_all_stale || job.stale.contains(path));

        let mut pending = Vec::new();
        for FileRow { path, blob, .. } in
            files.iter().filter(|row| job.fresh.contains_key(&row.path) || is_stale(&row.path))
        {
            let file = FilePath::new(repo, path);
            let Some(unit) = declarations.unit(&file)? else { continue };
            let code = match job.fresh.get(path) {
                Some(spilled) => postcard::from_bytes(&self.run.spill.get(spilled.clone())?).map_err(Error::new)?,
                None => self.parse_again(&file, blob)?,
            };
            pending.push((unit, code));
        }
        let world = World { sources: &declarations, project: inputs.project, libraries: inputs.libraries };
        let results = resolve_files(world, &pending);
        declarations.finish()?;
        self.work.resolved_files += pending.len();
        inputs.context.progress.advance(if job.is_all_stale { files.len() } else { job.fresh.len() + job.stale.len() });

        let mut new = Rows::default();
        pending.into_iter().zip(results).for_each(|((unit, code), resolved)| new.add(&unit, code, resolved));
        new.lookups.iter().for_each(|row| self.count_lookups(repo, row, 1));
        // The stored tables may be a parent's, with rows of files that are gone or in a sibling.
        let paths: FxHashSet<&Text> = files.iter().map(|row| &row.path).collect();
        let is_kept = |path: &Text| paths.contains(path) && !job.fresh.contains_key(path) && !is_stale(path);
        self.splice(&mut shard, new.types, |row| &row.path, is_kept)?;
        self.splice(&mut shard, new.calls, |row| &row.path, is_kept)?;
        self.splice(&mut shard, new.overrides, |row| &row.path, is_kept)?;
        let old_lookups = self.splice(&mut shard, new.lookups, |row| &row.path, is_kept)?;
        // Extraction has already retracted those of the files that changed.
        old_lookups
            .iter()
            .filter(|row| paths.contains(&row.path) && is_stale(&row.path))
            .for_each(|row| self.count_lookups(repo, row, -1));
        Ok(shard)
    }

    fn parse_again(&mut self, file: &FilePath, blob: &str) -> Result<Code> {
        let update = self
            .run
            .inputs
            .updates
            .iter()
            .find(|update| update.state.name == file.repo)
            .expect("every shard has a source");
        let bytes = read_again(self.readers.of(update)?, file, blob)?;
        self.work.parsed_files += 1;
        Ok(self
            .extractor
            .get_or_insert_with(|| self.run.new_extractor())
            .extract(file, &bytes, |extracted| extracted.code))
    }

    /// Merges new rows with the stored ones that are kept, and returns all the stored ones.
    fn splice<T: Table>(
        &self,
        shard: &mut Shard,
        mut rows: Vec<T>,
        path: fn(&T) -> &Text,
        is_kept: impl Fn(&Text) -> bool,
    ) -> Result<Vec<T>> {
        let old = self.run.inputs.context.writer.read::<T>(shard.table::<T>())?;
        if !old.is_empty() {
            old.chunk_by(|a, b| path(a) == path(b))
                .filter(|file| is_kept(path(&file[0])))
                .for_each(|file| rows.extend_from_slice(file));
            rows.sort_by(|a, b| path(a).cmp(path(b)));
        }
        self.rewrite_table(shard, &old, &rows)?;
        Ok(old)
    }

    pub(super) fn count_lookups(&mut self, repo: &str, row: &FileLookupsRow, count: i64) {
        let file = Key::file(repo, &row.path);
        self.deltas.lookups.rows.extend(row.keys.iter().map(|&key| LookupRow { key, file, count }));
    }
}

impl Rows {
    fn add(&mut self, unit: &Arc<Unit>, code: Code, resolved: Resolved) {
        let FilePath { repo, path } = &unit.file;
        let types = unit.outline.types.iter().zip(&code.types).zip(resolved.supertypes);
        self.types.extend(types.filter(|((decl, _), _)| !decl.flags.contains(Flags::IMPLICIT)).map(
            |((decl, code), supertypes)| TypeRow {
                repo: repo.clone(),
                path: path.clone(),
                name: decl.binary_name.clone(),
                kind: Text::const_new(decl.kind.name()),
                start_line: code.start_line as i32,
                end_line: code.end_line as i32,
                supertypes,
                doc: code.doc.as_deref().map(Text::new),
            },
        ));
        self.calls.extend(code.sites.into_iter().zip(resolved.calls).map(|(site, call)| {
            let (target_type, target_parameters, target_id, unresolved) = match call.target {
                Ok(target) => (Some(target.type_name), Some(target.parameters), target.id, None),
                Err(reason) => (None, None, None, Some(reason)),
            };
            CallRow {
                method_id: site.caller,
                repo: repo.clone(),
                path: path.clone(),
                line: site.line as i32,
                col: site.col as i32,
                kind: Text::const_new(site.kind.name()),
                callee: site.callee,
                receiver_type: call.receiver_type,
                target_type,
                target_parameters,
                target_id,
                unresolved,
            }
        }));
        self.overrides.extend(resolved.overrides.into_iter().map(|(method_id, name, target)| OverrideRow {
            method_id,
            repo: repo.clone(),
            path: path.clone(),
            name,
            target_type: target.type_name,
            target_parameters: target.parameters,
            target_id: target.id,
        }));
        self.lookups.push(FileLookupsRow { path: path.clone(), keys: resolved.lookups });
    }
}
