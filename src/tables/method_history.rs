//! The `method_history` table, which comes from git's log and is filled on request.

use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::store::{Manifest, Timestamp, Writer};
use crate::table;

const ROWS_PER_FILE: usize = 1 << 18;

table! {
    /// One row for each commit that changed a method. Empty until `dendra history --fill`.
    pub struct HistoryRow in "method_history" {
        /// The method's id in the newest commit that has it, followed through moves and renames.
        method_id: MethodId,
        /// The source's name.
        repo: Text,
        /// The commit that made the change, on any branch. A merge has rows only for what it changed itself.
        commit_id: Text,
        /// The commit's time, in UTC.
        committed_at: Timestamp,
        /// The author's name.
        author: Text,
        /// The first line of the commit message.
        subject: Text,
        /// `added`, `removed`, `changed`, `moved` or `renamed`.
        change: Text,
        /// The method's file in that commit.
        path: Text,
        /// Its type in that commit.
        type_name: Text,
        /// Its signature in that commit.
        signature: Text,
    }
}

impl HistoryRow {
    /// Puts these rows in place of those of the named sources.
    pub fn replace(writer: &Writer, manifest: &mut Manifest, sources: &[&str], mut rows: Vec<Self>) -> Result<()> {
        let files = manifest.runs_mut::<Self>();
        for file in files.drain(..) {
            let stored = writer.read::<Self>(Some(&file))?;
            rows.extend(stored.into_iter().filter(|row| !sources.contains(&row.repo.as_str())));
        }
        for rows in rows.chunks(ROWS_PER_FILE) {
            files.extend(writer.write(rows)?);
        }
        Ok(())
    }
}
