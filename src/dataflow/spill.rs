//! Holds what a large run could not keep in memory: the code of changed files between extraction and resolution, and
//! the sorted rows of aggregates.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{IoContext, Result};

pub struct Spill {
    /// Has no name, so it goes when the process does.
    file: File,
    folder: PathBuf,
    end: AtomicU64,
}

impl Spill {
    pub fn new(folder: PathBuf) -> Result<Self> {
        let file = tempfile::tempfile_in(&folder).doing("write in", &folder)?;
        Ok(Self { file, folder, end: AtomicU64::new(0) })
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let length = bytes.len() as u64;
        let start = self.end.fetch_add(length, Ordering::Relaxed);
        self.file.write_all_at(bytes, start).doing("write in", &self.folder)?;
        Ok(start..start + length)
    }

    pub fn get(&self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut bytes, place.start).doing("read in", &self.folder)?;
        Ok(bytes)
    }
}
