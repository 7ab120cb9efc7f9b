//! The few operations through which a snapshot reaches the disk. Tests put a faulty disk behind them.

use std::fs::File;
use std::io;
use std::path::Path;

pub trait Disk: Send + Sync {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        std::fs::write(path, bytes)
    }

    /// Makes a file's content, or a folder's list of names, survive a power cut.
    fn sync(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        std::fs::rename(from, to)
    }
}

pub struct LocalDisk;

impl Disk for LocalDisk {}
