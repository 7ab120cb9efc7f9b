//! The `other_files` table.

use super::files::FileRow;
use super::kinds::{FromParsedFile, ParsedFile, PerFile};
use crate::error::Result;
use crate::facts::{Text, other_language};
use crate::store::{Shard, Store};
use crate::table;

table! {
    /// One row for each Kotlin, Groovy or Scala file. These are not parsed, so no other table has their code.
    pub struct OtherFileRow in "other_files" {
        /// The source's name.
        repo: Text,
        /// From the repository's root.
        path: Text as Plain,
        /// git's id for the content, in hex.
        blob: Text as Plain,
        /// `Kotlin`, `Groovy` or `Scala`.
        language: Text,
        /// The number of lines. Zero if the file was not read.
        lines: i32 as Plain,
        /// The declared package. Empty for the unnamed one.
        package: Text,
        /// As in `files`.
        module: Text,
        /// Whether the file is in a test source root, such as `src/test/kotlin`.
        is_test: bool as Plain,
        /// Every identifier outside its comments, once each and sorted.
        names: Vec<Text>,
        /// Why the file was not read. NULL when it was.
        problem: Option<Text>,
        name_lines: Vec<i32>,
        declared: Vec<Text>,
    }
}

impl OtherFileRow {
    /// The first line that has a name, imports aside if possible. Reads `names` and `name_lines`.
    pub fn line_of(&self, name: &str) -> Option<i32> {
        self.names.binary_search_by(|own| own.as_str().cmp(name)).ok().map(|at| self.name_lines[at])
    }
}

impl PerFile for OtherFileRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromParsedFile for OtherFileRow {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>) {
        let unit = &file.unit;
        let Some(language) = other_language(&unit.file.path) else { return };
        rows.push(Self {
            repo: unit.file.repo.clone(),
            path: unit.file.path.clone(),
            blob: file.blob.clone(),
            language: language.into(),
            lines: file.lines as i32,
            package: unit.outline.package.clone(),
            module: unit.root.module().trim_end_matches('/').into(),
            is_test: unit.root.is_test(),
            names: file.identifiers.keys().map(|&name| name.into()).collect(),
            problem: file.problem.as_deref().map(Text::new),
            declared: file.declared.iter().copied().map(Text::new).collect(),
            name_lines: file.identifiers.values().map(|&line| line as i32).collect(),
        });
    }
}

/// The path and the blob of each file of a shard, in any language and in no order.
pub fn listed_files(store: &Store, shard: &Shard) -> Result<Vec<(Text, Text)>> {
    let java = store.read_columns::<FileRow>(shard.table::<FileRow>(), &["path", "blob"])?;
    let others = store.read_columns::<OtherFileRow>(shard.table::<OtherFileRow>(), &["path", "blob"])?;
    Ok(java
        .into_iter()
        .map(|row| (row.path, row.blob))
        .chain(others.into_iter().map(|row| (row.path, row.blob)))
        .collect())
}
