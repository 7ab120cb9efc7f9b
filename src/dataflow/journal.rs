//! Keeps the vectors of slow embeddings as they are computed, so that an interrupted run resumes.
//!
//! Each embedding has a file of records: a body's hash, its vector, and a checksum of both. A record
//! that a crash cut short fails its checksum. The files go once their snapshot is published.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::embed::onnx::runtime;
use crate::embed::{Input, Model};
use crate::error::{IoContext, Result};
use crate::facts::{Text, fingerprint};
use crate::store::Embedding;

pub struct Journal {
    folder: PathBuf,
    logs: Mutex<FxHashMap<Text, Log>>,
}

struct Log {
    path: PathBuf,
    file: File,
    record_bytes: usize,
    /// By body.
    offsets: FxHashMap<i64, u64>,
    end: u64,
}

impl Journal {
    /// Each process of a cluster has its own.
    pub fn new(index: &Path, process: usize) -> Self {
        Self {
            folder: index.join(if process == 0 { "journal".into() } else { format!("journal-{process}") }),
            logs: Mutex::default(),
        }
    }

    pub fn embed(&self, embedding: &Embedding, body_hash: i64, input: &Input) -> Result<Vec<f32>> {
        if !matches!(embedding.model.model, Model::Onnx(_)) {
            return embedding.model.embed(input);
        }
        if let Some(vector) = self.with_log(embedding, |log| log.get(body_hash))? {
            return Ok(vector);
        }
        let vector = embedding.model.embed(input)?;
        self.with_log(embedding, |log| log.put(body_hash, &vector)).map(|()| vector)
    }

    fn with_log<T>(&self, embedding: &Embedding, work: impl FnOnce(&mut Log) -> std::io::Result<T>) -> Result<T> {
        let mut logs = self.logs.lock();
        let log = match logs.entry(embedding.fingerprint.clone()) {
            std::collections::hash_map::Entry::Occupied(open) => open.into_mut(),
            std::collections::hash_map::Entry::Vacant(slot) => {
                let path = self.folder.join(format!("{:016x}", fingerprint(&(slot.key(), runtime::identity()?))));
                let log =
                    std::fs::create_dir_all(&self.folder).and_then(|()| Log::open(&path, embedding.model.dimensions()));
                slot.insert(log.doing("write", &path)?)
            }
        };
        work(log).doing("write", &log.path)
    }

    pub fn clear(&self) {
        // There is seldom one, and one that is left behind does no harm.
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

impl Log {
    fn open(path: &Path, dimensions: usize) -> std::io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut record = vec![0; 16 + 4 * dimensions];
        let mut offsets = FxHashMap::default();
        let mut end = 0;
        let mut reader = BufReader::new(&file);
        while reader.read_exact(&mut record).is_ok() {
            let (content, checksum) = record.split_at(record.len() - 8);
            if xxh3_64(content).to_le_bytes() == checksum {
                offsets.insert(bytemuck::pod_read_unaligned(&content[..8]), end);
            }
            end += record.len() as u64;
        }
        Ok(Self { path: path.into(), file, record_bytes: record.len(), offsets, end })
    }

    fn get(&self, body_hash: i64) -> std::io::Result<Option<Vec<f32>>> {
        let Some(offset) = self.offsets.get(&body_hash) else { return Ok(None) };
        let mut bytes = vec![0; self.record_bytes - 16];
        self.file.read_exact_at(&mut bytes, offset + 8).map(|()| Some(bytemuck::pod_collect_to_vec(&bytes)))
    }

    fn put(&mut self, body_hash: i64, vector: &[f32]) -> std::io::Result<()> {
        let mut record = [bytemuck::bytes_of(&body_hash), bytemuck::cast_slice(vector)].concat();
        record.extend(xxh3_64(&record).to_le_bytes());
        self.file.write_all_at(&record, self.end)?;
        self.offsets.insert(body_hash, self.end);
        self.end += record.len() as u64;
        Ok(())
    }
}
