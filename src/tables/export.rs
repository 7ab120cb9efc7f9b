//! Copies a snapshot into a plain folder, for tools that read `table/*.parquet`.

use std::fs::File;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::kinds::Aggregate;
use crate::error::{Error, IoContext, Result};
use crate::store::format::parquet::{self, Audience, Encoder};
use crate::store::{Manifest, Store, Table};

/// Marks a folder as one that a later export may replace.
const MARKER: &str = ".dendra-export";
const ROWS_PER_GROUP: usize = 1 << 17;

/// Writes one table into a folder.
pub type WriteTable = fn(&Store, &Manifest, &Path) -> Result<()>;

/// An earlier export is replaced only once every table of the new one is written.
pub fn export(store: &Store, manifest: &Manifest, tables: &[(&str, WriteTable)], dir: &Path) -> Result<()> {
    if !may_be_replaced(dir, tables) {
        let cause = format!("{} has other files in it", dir.display());
        return Err(Error::new(cause).hint("export to a new or empty folder"));
    }
    std::fs::create_dir_all(dir).doing("create", dir)?;
    let staging = tempfile::Builder::new().prefix(MARKER).tempdir_in(dir).doing("write in", dir)?;
    for (name, write) in tables {
        let folder = staging.path().join(name);
        std::fs::create_dir(&folder).doing("create", &folder)?;
        write(store, manifest, &folder)?;
    }
    std::fs::write(dir.join(MARKER), format!("snapshot {}\n", manifest.snapshot)).doing("write in", dir)?;
    for (name, _) in tables {
        let target = dir.join(name);
        if target.exists() {
            std::fs::rename(&target, staging.path().join(format!("old-{name}"))).doing("replace", &target)?;
        }
        std::fs::rename(staging.path().join(name), &target).doing("write", &target)?;
    }
    Ok(())
}

/// Whether the folder is new, or holds nothing but an earlier export.
fn may_be_replaced(dir: &Path, tables: &[(&str, WriteTable)]) -> bool {
    let is_staging = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(MARKER.as_bytes());
    let is_exported = |entry: DirEntry| {
        let name = entry.file_name().to_string_lossy();
        if entry.depth() == 1 {
            return tables.iter().any(|(table, _)| name == *table);
        }
        let number = name.strip_prefix("part-").and_then(|rest| rest.strip_suffix(".parquet"));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let is_marked = dir.join(MARKER).exists();
    let entries = WalkDir::new(dir).min_depth(1).into_iter().filter_entry(|entry| !is_staging(entry));
    !dir.is_file() && entries.flatten().all(|entry| is_marked && is_exported(entry))
}

pub fn copy_files<T: Table>(store: &Store, manifest: &Manifest, folder: &Path) -> Result<()> {
    let name = T::INFO.name;
    let files = manifest.files_of(name).chain(manifest.placeholders.get(name)).collect_vec();
    files.par_iter().enumerate().try_for_each(|(number, file)| {
        let bytes = store.bytes(file)?;
        write_part(folder, number, |file| parquet::export(bytes, T::INFO, file).map_err(Error::wrap))
    })
}

pub fn write_sums<T: Aggregate>(store: &Store, manifest: &Manifest, folder: &Path) -> Result<()> {
    let rows = store.scan::<T>(manifest.runs::<T>()).filter_ok(T::is_public);
    write_part(folder, 0, |file| {
        let mut encoder = Encoder::new(file, T::INFO, Audience::Export).map_err(Error::wrap)?;
        for group in &rows.chunks(ROWS_PER_GROUP) {
            encoder.push_group(&group.collect::<Result<Vec<T>>>()?).map_err(Error::wrap)?;
        }
        encoder.finish().map(drop).map_err(Error::wrap)
    })
}

fn write_part(folder: &Path, number: usize, write: impl FnOnce(File) -> Result<()>) -> Result<()> {
    let path = folder.join(format!("part-{number:05}.parquet"));
    let file = File::create(&path).doing("write", &path)?;
    write(file).map_err(|error| error.about(format!("cannot write {}", path.display())))
}
