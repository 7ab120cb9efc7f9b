//! Call completion from the snapshot's n-gram counts.

use serde::Serialize;

use super::Snapshot;
use crate::complete::Buffer;
use crate::complete::ngram::{self, Counts};
use crate::error::{Error, IoContext, Result};
use crate::facts::{FilePath, Key, Text};
use crate::java::Extractor;
use crate::store::tables::{FileRow, MethodRow, NgramRow};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Ranker {
    Ngram,
    #[default]
    NgramWithCache,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub name: Text,
    pub score: f64,
}

impl Snapshot {
    /// The names most likely to be called at a cursor, best first. The buffer replaces its file's
    /// indexed version. Deep syntax needs a stack of [`crate::runtime::STACK_BYTES`].
    pub fn complete(
        &self,
        buffer: &Buffer,
        extractor: &mut Extractor,
        ranker: Ranker,
        limit: usize,
    ) -> Result<Vec<Suggestion>> {
        let Some(cursor) = buffer.cursor(extractor) else { return Ok(Vec::new()) };
        let (runs, mut counts) = (self.manifest.runs::<NgramRow>(), Counts::new(&cursor.context));
        for row in
            self.store.lookup::<NgramRow>(runs, Key::ngrams_after(""))?.iter().filter(|row| row.context.is_empty())
        {
            counts.add_total(&row.callee, row.count);
        }
        for row in
            self.store.lookup::<NgramRow>(runs, Key::ngrams_after(cursor.context.last().map_or("", Text::as_str)))?
        {
            counts.add_in_context(&row.context, &row.callee, row.count);
        }
        let indexed =
            self.rows::<MethodRow>(self.manifest.shard_of(buffer.file), &["path", "name", "call_sequence"])?;
        indexed
            .iter()
            .filter(|row| row.path == buffer.file.path)
            .for_each(|row| counts.add_sequence(&row.name, &row.call_sequence, -1));
        cursor
            .other_sequences
            .iter()
            .filter_map(|it| it.split_first())
            .for_each(|(name, calls)| counts.add_sequence(name, calls, 1));
        let ranked = ngram::rank(&cursor, &counts, ranker == Ranker::NgramWithCache, limit);
        Ok(ranked.into_iter().map(|(name, score)| Suggestion { name, score }).collect())
    }

    /// The indexed file that a path means, or else a new file of that path.
    pub fn file(&self, path: &str) -> Result<FilePath> {
        match &self.files_named(path)?[..] {
            [only] => Ok(only.clone()),
            _ => Ok(FilePath::new("", path)),
        }
    }

    /// A file's content: from the disk if it is there, and otherwise as it was indexed.
    pub fn content(&self, path: &str) -> Result<Vec<u8>> {
        if std::path::Path::new(path).exists() {
            return std::fs::read(path).doing("read", path.as_ref());
        }
        let not_found = || {
            Error::new(format!("{path} is neither a file here nor one file of the index"))
                .hint("give its path as in the `files` view")
        };
        let file = self.file(path)?;
        let rows = self.rows::<FileRow>(self.manifest.shard_of(&file), &["path", "blob"])?;
        let row = rows.iter().find(|row| row.path == file.path).ok_or_else(not_found)?;
        let source = self.source(Some(&file.repo))?;
        self.locate(source, source.version.on_disk.is_some())?
            .reader()?
            .read(&row.path, &row.blob, 1 << 30)
            .map_err(|_| not_found())
    }
}
