//! The text in which something is declared, as a file that an editor can open.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::workspace::Workspace;
use crate::error::Result;
use crate::facts::{FilePath, fingerprint};
use crate::resolve::{self, World};
use crate::tables::read::Declarations;

#[derive(Clone)]
pub struct Source {
    /// On this machine.
    pub path: PathBuf,
    pub file: FilePath,
    /// Its lines end with `\n`.
    pub text: Arc<str>,
}

impl Workspace {
    /// From the work tree. Without one, a copy of the indexed text.
    pub fn saved_source(&self, file: &FilePath) -> Result<Option<Source>> {
        if let Some(path) = self.root(&file.repo).map(|root| root.join(&file.path))
            && let Ok(bytes) = std::fs::read(&path)
        {
            return Ok(Some(Source { path, file: file.clone(), text: self.decode(file, &bytes).into() }));
        }
        self.indexed_text(file)?.map(|text| copy(file.clone(), text)).transpose()
    }

    /// A copy of the library's source if that is on this machine, or else of its declarations. `user` can see it.
    pub(super) fn library_source(&self, binary_name: &str, user: &FilePath) -> Result<Option<Source>> {
        let top_level = binary_name.split('$').next().unwrap_or_default();
        let key = fingerprint(&(top_level, user));
        if let Some(known) = self.library_sources.get(&key).filter(|known| known.path.exists()) {
            return Ok(Some(known));
        }
        let root = self.root_of(user)?;
        let file = FilePath::new("", &(top_level.replace('.', "/") + ".java"));
        let text = match self.libraries.source(&self.project, &root, top_level) {
            Some(bytes) => Some(self.decode(&file, &bytes)),
            None => {
                let indexed = Declarations::new(&self.snapshot.store, &self.snapshot.manifest);
                let world = World { sources: &indexed, project: &self.project, libraries: &self.libraries };
                resolve::stub(world, &root, top_level)
            }
        };
        let Some(text) = text else { return Ok(None) };
        let source = copy(file, text)?;
        self.library_sources.insert(key, source.clone());
        Ok(Some(source))
    }
}

/// It is read-only, since editing it would change nothing.
fn copy(file: FilePath, text: String) -> Result<Source> {
    let folder = crate::runtime::cache_dir().join(format!("sources/{:016x}", fingerprint(&text)));
    let path = folder.join(crate::facts::file_name(&file.path));
    if !path.exists() {
        crate::runtime::replace_file(&path, |out| {
            std::io::Write::write_all(out, text.as_bytes())?;
            out.set_permissions(std::fs::Permissions::from_mode(0o444))
        })?;
    }
    Ok(Source { path, file, text: text.into() })
}
