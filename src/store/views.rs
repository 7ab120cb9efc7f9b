//! The DuckDB views of a snapshot.
//!
//! They list exact files, since a glob would mix snapshots. They are temporary, so that they work on
//! a read-only database and leave the user's tables alone. If the manifest has pages, the lists are read from those
//! into a variable, so the script stays short.

use std::fmt::Write;
use std::path::PathBuf;

use itertools::Itertools;

use super::{Head, Manifest, Object, POOL, Store, TableInfo, VIEWS};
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
        let list = |files: &mut dyn Iterator<Item = &Object>| {
            format!("[{}\n]", files.map(|file| format!("\n  '{pool}/{}'", file.name)).join(","))
        };
        // A variable belongs to one connection, as a temporary view does.
        let uses_pages = schema.is_none() && !manifest.pages.is_empty();
        if uses_pages {
            sql += &files_by_table(&pool, &list(&mut manifest.shard_pages().iter()));
        }
        for view in views {
            let name = view.info().name;
            let is_sharded = !manifest.tables.contains_key(name) && !manifest.placeholders.contains_key(name);
            let files = if uses_pages && is_sharded {
                format!("getvariable('dendra_files')['{name}']")
            } else {
                list(&mut manifest.files_of(name).chain(manifest.placeholders.get(name)))
            };
            // Otherwise a parent folder named `repo=x` would overwrite that column.
            let query = view.query(&format!("read_parquet({files}, hive_partitioning = false)"));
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

fn files_by_table(pool: &str, pages: &str) -> String {
    format!(
        "SET VARIABLE dendra_files = (
  WITH files AS (SELECT repo, first_path, unnest(parts) AS part, unnest(files) AS file FROM read_parquet({pages}, hive_partitioning = false)),
  lists AS (SELECT split_part(part, '/', 1) AS name, list('{pool}/' || file ORDER BY repo, first_path, part) AS files FROM files GROUP BY name)
  SELECT map(list(name), list(files)) FROM lists);\n"
    )
}

/// Escapes quotes, and the characters that DuckDB would read as a glob.
fn literal(path: &str) -> String {
    path.replace('\'', "''").replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}
