//! Where an index's files are kept: a folder, or a bucket. A file's name is its path from the index's top.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use crate::error::{IoContext, Result};

pub struct Listed {
    /// Within the folder that was listed.
    pub name: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

pub trait Medium: Send + Sync {
    /// For messages.
    fn place(&self, name: &str) -> PathBuf;
    /// `None` if there is no such file.
    fn read(&self, name: &str) -> Result<Option<Bytes>>;
    /// Changes whenever the file does.
    fn stamp(&self, name: &str) -> Result<Option<String>>;
    /// A reader finds either the old content or the new.
    fn write(&self, name: &str, bytes: Bytes) -> Result<()>;
    /// Every file under a folder, which need not exist.
    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        self.list_except(folder, &FxHashSet::default())
    }
    /// The same without some names, which on a disk saves looking at those files.
    fn list_except(&self, folder: &str, names: &FxHashSet<&str>) -> Result<Vec<Listed>>;
    fn remove(&self, names: &[String]) -> Result<()>;
}

pub struct Folder(pub PathBuf);

fn unless_absent<T>(outcome: std::io::Result<T>) -> std::io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

impl Folder {
    /// `None` if there is no such file.
    pub fn size(&self, name: &str) -> Result<Option<u64>> {
        let path = self.place(name);
        unless_absent(path.metadata().map(|metadata| metadata.len())).doing("read", &path)
    }
}

impl Medium for Folder {
    fn place(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn read(&self, name: &str) -> Result<Option<Bytes>> {
        unless_absent(std::fs::read(self.place(name)).map(Bytes::from)).doing("read", &self.place(name))
    }

    fn stamp(&self, name: &str) -> Result<Option<String>> {
        use std::os::unix::fs::MetadataExt;
        let stamp = self.place(name).metadata().map(|it| format!("{} {} {}", it.ino(), it.mtime(), it.mtime_nsec()));
        unless_absent(stamp).doing("read", &self.place(name))
    }

    fn write(&self, name: &str, bytes: Bytes) -> Result<()> {
        crate::runtime::replace_file(&self.place(name), |file| file.write_all(&bytes))
    }

    fn list_except(&self, folder: &str, names: &FxHashSet<&str>) -> Result<Vec<Listed>> {
        let folder = self.place(folder);
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&folder).min_depth(1) {
            let Some(entry) = unless_absent(entry.map_err(Into::into)).doing("read", &folder)? else { continue };
            let name = entry.path().strip_prefix(&folder).ok().and_then(|it| it.to_str());
            let Some(name) = name.filter(|name| entry.file_type().is_file() && !names.contains(name)) else { continue };
            if let Some(metadata) = unless_absent(entry.path().metadata()).doing("read", entry.path())? {
                let modified = metadata.modified().doing("read", entry.path())?;
                files.push(Listed { name: name.into(), bytes: metadata.len(), modified });
            }
        }
        Ok(files)
    }

    fn remove(&self, names: &[String]) -> Result<()> {
        let mut paths = names.iter().map(|name| self.place(name));
        paths.try_for_each(|path| unless_absent(std::fs::remove_file(&path)).map(drop).doing("remove", &path))
    }
}
