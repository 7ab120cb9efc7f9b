//! The internal `outlines` table, which the resolver reads in place of other files.

mod format_1;

use super::kinds::{FromParsedFile, ParsedFile, PerFile};
use crate::error::{Error, Result};
use crate::facts::{FilePath, Text, to_bytes};
use crate::resolve::Unit;
use crate::store::Blob;
use crate::table;

/// Of the encoding. An index of format 1 has no such column, which reads as zero.
const LAYOUT: i32 = 1;

table! {
    /// Each file's declarations.
    pub struct OutlineRow in "outlines" {
        repo: Text,
        path: Text as Plain,
        outline: Blob as Plain,
        layout: i32,
    }
}

impl OutlineRow {
    pub fn unit(&self) -> Result<Unit> {
        let outline = match self.layout {
            LAYOUT => postcard::from_bytes(&self.outline.0),
            _ => postcard::from_bytes(&self.outline.0).map(format_1::Outline::upgrade),
        };
        let outline = outline.map_err(|cause| Error::damaged(self.path.as_ref(), cause))?;
        Ok(Unit::new(FilePath::new(&self.repo, &self.path), outline))
    }
}

impl PerFile for OutlineRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromParsedFile for OutlineRow {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>) {
        let Unit { file, outline, .. } = &file.unit;
        if !outline.types.is_empty() {
            rows.push(Self {
                repo: file.repo.clone(),
                path: file.path.clone(),
                outline: Blob(to_bytes(outline)),
                layout: LAYOUT,
            });
        }
    }
}
