//! Copies a snapshot into a plain folder, for tools that read `table/*.parquet`.

use std::fs::File;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use super::parquet::{Audience, Encoder};
use super::tables::{NgramRow, PUBLIC};
use super::{Manifest, Store, Table, TableInfo};
use crate::error::{Error, IoContext, Result};

/// Marks a folder as one that a later export may replace.
const MARKER: &str = ".dendra-export";

impl Store {
    /// An earlier export is replaced only once every table of the new one is written.
    pub fn export(&self, manifest: &Manifest, dir: &Path) -> Result<()> {
        let is_staging =
            |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(MARKER.as_bytes());
        let is_ours = |entry: walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_part = name
                .strip_prefix("part-")
                .and_then(|rest| rest.strip_suffix(".parquet"))
                .is_some_and(|number| number.parse::<u32>().is_ok());
            dir.join(MARKER).exists()
                && if entry.depth() == 1 { PUBLIC.iter().any(|table| name == table.name) } else { is_part }
        };
        if dir.is_file()
            || !walkdir::WalkDir::new(dir)
                .min_depth(1)
                .into_iter()
                .filter_entry(|entry| !is_staging(entry))
                .flatten()
                .all(is_ours)
        {
            return Err(
                Error::new(format!("{} has other files in it", dir.display())).hint("export to a new or empty folder")
            );
        }
        std::fs::create_dir_all(dir).doing("create", dir)?;
        let staging = tempfile::Builder::new().prefix(MARKER).tempdir_in(dir).doing("write in", dir)?;
        for table in PUBLIC {
            let folder = staging.path().join(table.name);
            std::fs::create_dir(&folder).doing("create", &folder)?;
            let part = |number: usize| folder.join(format!("part-{number:05}.parquet"));
            if table.name == NgramRow::INFO.name {
                write_public(
                    &part(0),
                    self.scan::<NgramRow>(manifest.runs::<NgramRow>())?.filter_ok(|row| !row.context.is_empty()),
                )?;
            } else {
                let objects: Vec<_> =
                    manifest.files_of(table.name).chain(manifest.placeholders.get(table.name)).collect();
                objects.par_iter().enumerate().try_for_each(|(number, object)| {
                    let bytes = self.bytes(object)?;
                    write_part(&part(number), table, |encoder| encoder.push_file(bytes).map_err(Error::wrap))
                })?;
            }
        }
        std::fs::write(dir.join(MARKER), format!("snapshot {}\n", manifest.snapshot)).doing("write in", dir)?;
        for table in PUBLIC {
            let (target, replaced) = (dir.join(table.name), staging.path().join(format!("old-{}", table.name)));
            if target.exists() {
                std::fs::rename(&target, replaced).doing("replace", &target)?;
            }
            std::fs::rename(staging.path().join(table.name), &target).doing("write", &target)?;
        }
        Ok(())
    }
}

fn write_public<T: Table>(path: &Path, rows: impl Iterator<Item = Result<T>>) -> Result<()> {
    write_part(path, T::INFO, |encoder| {
        for group in &rows.chunks(1 << 17) {
            encoder.push_group(&group.collect::<Result<Vec<T>>>()?).map_err(Error::wrap)?;
        }
        Ok(())
    })
}

fn write_part(path: &Path, table: &TableInfo, fill: impl FnOnce(&mut Encoder<File>) -> Result<()>) -> Result<()> {
    let file = File::create(path).doing("write", path)?;
    let write = || {
        let mut encoder = Encoder::new(file, table, Audience::Export).map_err(Error::wrap)?;
        fill(&mut encoder)?;
        encoder.finish().map(drop).map_err(Error::wrap)
    };
    write().map_err(|error| error.about(format!("cannot write {}", path.display())))
}
