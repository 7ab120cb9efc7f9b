//! The `snapshot` table, which is written last.

use crate::facts::Text;
use crate::store::{Manifest, Timestamp};
use crate::table;

table! {
    /// One row for each source, saying what was indexed.
    pub struct SnapshotRow in "snapshot" {
        /// The source's name.
        repo: Text,
        /// The revision that was asked for. NULL for a plain folder.
        rev: Option<Text>,
        /// The commit that it named. NULL for a plain folder, or a repository without commits.
        commit_id: Option<Text>,
        /// When this snapshot was published, in UTC.
        indexed_at: Timestamp,
    }
}

impl SnapshotRow {
    pub fn all_of(manifest: &Manifest) -> Vec<Self> {
        let mut rows = Vec::new();
        for source in &manifest.sources {
            let commit_id = source.version.commit.clone();
            let default_rev = commit_id.is_some().then(|| "HEAD".into());
            rows.push(Self {
                repo: source.name.clone(),
                rev: source.rev.clone().or(default_rev),
                commit_id,
                indexed_at: Timestamp(manifest.indexed_at),
            });
        }
        rows
    }
}
