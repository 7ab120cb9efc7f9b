//! The DuckDB views of a snapshot.
//!
//! They list exact files, since a glob would mix snapshots. They are temporary, so that they work on
//! a read-only database and leave the user's tables alone.

use std::fmt::Write;
use std::path::PathBuf;

use itertools::Itertools;

use super::{Head, Manifest, POOL, Store, TableInfo, VIEWS};
use crate::error::{Error, IoContext, Result};

/// How users see a table.
#[derive(Clone, Copy)]
pub enum View {
    Rows(&'static TableInfo),
    /// An earlier release wrote the table, and may have left out some columns.
    EarlierRows(&'static TableInfo),
    /// The files hold signed changes to the column `count`. Only the rows that meet the SQL condition are shown.
    Sums {
        info: &'static TableInfo,
        condition: Option<&'static str>,
    },
}

impl View {
    pub fn info(&self) -> &'static TableInfo {
        match self {
            Self::Rows(info) | Self::EarlierRows(info) | Self::Sums { info, .. } => info,
        }
    }

    fn query(&self, source: &str) -> String {
        let columns = self.info().public_columns().map(|column| column.name);
        let quoted = |name| format!("\"{name}\"");
        if let Self::EarlierRows(_) = self {
            return format!("SELECT COLUMNS('^({})$') FROM {source}", itertools::join(columns, "|"));
        }
        let Self::Sums { condition, .. } = self else {
            return format!("SELECT {} FROM {source}", columns.map(quoted).join(", "));
        };
        let groups = columns.filter(|name| *name != "count").map(quoted).join(", ");
        let filter = condition.map_or(String::new(), |condition| format!(" WHERE {condition}"));
        format!(
            "SELECT {groups}, sum(count)::BIGINT AS count FROM {source}{filter} GROUP BY ALL HAVING sum(count) <> 0"
        )
    }
}

impl Store {
    pub fn views_path(&self, head: &Head) -> PathBuf {
        self.medium().place(&head.file(VIEWS))
    }

    /// With a schema, the views go there instead, so that two heads can be compared.
    pub fn views(&self, manifest: &Manifest, views: &[View], schema: Option<&str>) -> Result<String> {
        let pool = literal(&self.pool_as_text()?);
        let mut sql =
            format!("-- Snapshot {} of a dendra index. Read this file again to see a newer one.\n", manifest.snapshot);
        let (kind, prefix) = match schema.map(|name| format!("\"{}\"", name.replace('"', "\"\""))) {
            // Temporary views cannot have a schema, but an in-memory database leaves as little behind.
            Some(schema) => {
                sql += &format!("ATTACH IF NOT EXISTS ':memory:' AS {schema} (READ_WRITE);\n");
                ("VIEW", schema + ".")
            }
            None => ("TEMP VIEW", String::new()),
        };
        for view in views {
            let name = view.info().name;
            let files = manifest.files_of(name).chain(manifest.placeholders.get(name));
            let list = files.map(|file| format!("\n  '{pool}/{}'", file.name)).join(",");
            // Otherwise a parent folder named `repo=x` would overwrite that column.
            let query = view.query(&format!("read_parquet([{list}\n], hive_partitioning = false)"));
            writeln!(sql, "CREATE OR REPLACE {kind} {prefix}{name} AS {query};").expect("strings grow");
        }
        Ok(sql)
    }

    /// SQL cannot spell a path that is not UTF-8, and DuckDB's globs split one at a backslash. Such a
    /// pool is reached through a link in the user's cache folder.
    fn pool_as_text(&self) -> Result<String> {
        let pool = self.medium().place(POOL);
        let spell = |path: &PathBuf| path.to_str().filter(|text| !text.contains('\\')).map(String::from);
        if let Some(text) = spell(&pool) {
            return Ok(text);
        }
        let links = crate::runtime::cache_dir();
        let link = links.join(super::content_name(pool.as_os_str().as_encoded_bytes()));
        if !link.is_symlink() {
            std::fs::create_dir_all(&links)
                .and_then(|()| std::os::unix::fs::symlink(&pool, &link))
                .doing("create", &link)?;
        }
        spell(&link).ok_or_else(|| {
            Error::new(format!("DuckDB cannot open files under {}", pool.display())).hint("choose another --index")
        })
    }
}

/// Escapes quotes, and the characters that DuckDB would read as a glob.
fn literal(path: &str) -> String {
    path.replace('\'', "''").replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}
