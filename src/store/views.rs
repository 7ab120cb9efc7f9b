//! The DuckDB views of a snapshot.
//!
//! They list exact files, since a glob would mix snapshots. They are temporary, so that they work on
//! a read-only database and leave the user's tables alone.

use std::fmt::Write;
use std::path::PathBuf;

use itertools::Itertools;

use super::tables::{NgramRow, PUBLIC};
use super::{Head, Manifest, POOL, Store, Table};
use crate::error::{Error, IoContext, Result};

pub const FILE: &str = "views.sql";

impl Store {
    pub fn views_path(&self, head: &Head) -> PathBuf {
        self.medium().place(&head.file(FILE))
    }

    /// With a schema, the views go there instead, so that two heads can be compared.
    pub fn views(&self, manifest: &Manifest, schema: Option<&str>) -> Result<String> {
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
        for table in PUBLIC {
            let mut files = manifest
                .files_of(table.name)
                .chain(manifest.placeholders.get(table.name))
                .map(|it| format!("\n  '{pool}/{}'", it.name));
            // Otherwise a parent folder named `repo=x` would overwrite that column.
            let source = format!("read_parquet([{}\n], hive_partitioning = false)", files.join(","));
            let query = match table.name == NgramRow::INFO.name {
                // Its files hold signed changes, and totals under the empty context.
                true => format!(
                    "context, callee, sum(count)::BIGINT AS count FROM {source} WHERE context <> '' GROUP BY ALL HAVING sum(count) <> 0"
                ),
                false => format!(
                    "{} FROM {source}",
                    table.public_columns().map(|column| format!("\"{}\"", column.name)).join(", ")
                ),
            };
            writeln!(sql, "CREATE OR REPLACE {kind} {prefix}{} AS SELECT {query};", table.name).expect("strings grow");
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
