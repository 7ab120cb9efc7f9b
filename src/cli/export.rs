//! `export`.

use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use super::output::{self, say};
use super::shared::Shared;
use crate::error::{IoContext, Result};
use crate::query::{self, Snapshot};
use crate::tables;

pub fn parquet(shared: &Shared, dir: &Path) -> Result<()> {
    let Snapshot { store, manifest, .. } = shared.snapshot()?;
    tables::catalog().stored_in(&manifest).export(&store, &manifest, dir)?;
    if shared.json {
        output::json(&json!({ "snapshot": manifest.snapshot, "dir": dir.display().to_string() }));
    } else {
        say!("Exported snapshot {} to {}.", manifest.snapshot, dir.join("<table>/*.parquet").display());
    }
    Ok(())
}

/// For one source, a place that ends with `.scip` is the file itself.
pub fn scip(shared: &Shared, place: &Path) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let sources = &snapshot.manifest.sources;
    let mut files = Vec::new();
    for source in sources {
        let path = match sources.len() {
            1 if place.extension().is_some_and(|extension| extension == "scip") => place.to_owned(),
            1 => place.join("index.scip"),
            _ => place.join(format!("{}.scip", source.name.replace('/', "-"))),
        };
        let path = std::path::absolute(&path).doing("write", &path)?;
        let folder = path.parent().unwrap_or(place);
        std::fs::create_dir_all(folder).doing("create", folder)?;
        // An earlier export stays until this one is whole.
        let staged = tempfile::Builder::new().make_in(folder, |staged| std::fs::File::create_new(staged));
        let mut out = BufWriter::new(staged.doing("write in", folder)?);
        query::scip::write(&snapshot, source, &mut out)?;
        out.flush().doing("write", &path)?;
        out.into_parts().0.persist(&path).map_err(|failure| failure.error).doing("write", &path)?;
        files.push(path.display().to_string());
    }
    if shared.json {
        output::json(&json!({ "snapshot": snapshot.manifest.snapshot, "files": files }));
    } else {
        say!("Exported snapshot {} to {}.", snapshot.manifest.snapshot, files.join(", "));
    }
    Ok(())
}
