//! The `files` table.

use super::kinds::{FromParsedFile, ParsedFile, PerFile};
use crate::facts::{Text, other_language};
use crate::table;

/// How `files.problem` starts for a file that the pipeline leaves out.
pub const EXCLUDED: &str = "excluded by the pipeline";

table! {
    /// One row for each `.java` file, whether or not it could be indexed.
    pub struct FileRow in "files" {
        /// The source's name.
        repo: Text,
        /// From the repository's root. Bytes that are not UTF-8 are written as `\xNN`.
        path: Text as Plain,
        /// git's id for the content, in hex.
        blob: Text as Plain,
        /// The number of lines. Zero if the file was not read.
        lines: i32 as Plain,
        /// The declared package. Empty for the unnamed one.
        package: Text,
        /// The folder that holds `src`, or else the source root. Empty at the top of the repository.
        module: Text,
        /// Whether the file is in a test source root, such as `src/test/java`.
        is_test: bool as Plain,
        /// Whether a header comment, `@Generated` or its folder says that a tool wrote it.
        is_generated: bool as Plain,
        /// What was not indexed, and why. NULL when the file is fully indexed.
        problem: Option<Text>,
    }
}

impl FileRow {
    /// Reads `problem`.
    pub fn is_excluded(&self) -> bool {
        self.problem.as_ref().is_some_and(|problem| problem.starts_with(EXCLUDED))
    }
}

impl PerFile for FileRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromParsedFile for FileRow {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>) {
        let unit = &file.unit;
        if other_language(&unit.file.path).is_some() {
            return;
        }
        rows.push(Self {
            repo: unit.file.repo.clone(),
            path: unit.file.path.clone(),
            blob: file.blob.clone(),
            lines: file.lines as i32,
            package: unit.outline.package.clone(),
            module: unit.root.module().trim_end_matches('/').into(),
            is_test: unit.root.is_test(),
            is_generated: file.is_generated,
            problem: file.problem.as_deref().map(Text::new),
        });
    }
}
