//! Reads and parses files for one worker.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::run::Run;
use crate::error::{Error, Result, contain_panic};
use crate::facts::{Dialects, FilePath};
use crate::git::{Readers, Unreadable};
use crate::java::{Extracted, Extractor};
use crate::store::Reading;

/// Extraction and resolution share it, so that a repository is opened once.
pub type SharedParser = Rc<RefCell<Parser>>;

pub struct Parser {
    readers: Readers,
    reading: Reading,
    dialects: Arc<Dialects>,
    /// Made when it is first needed, and again after a panic.
    extractor: Option<Extractor>,
}

impl Parser {
    pub fn shared(run: &Run) -> SharedParser {
        let reading = run.manifest.reading.clone();
        let dialects = run.project.dialects.clone();
        Rc::new(RefCell::new(Self { readers: Readers::default(), reading, dialects, extractor: None }))
    }

    pub fn read(&mut self, run: &Run, source: usize, path: &str, blob: &str) -> Result<Vec<u8>, Unreadable> {
        let reader = self.readers.of(source, &run.sources[source]).map_err(Unreadable::Failed)?;
        reader.read(path, blob, self.reading.limits.file_bytes.0)
    }

    /// An error is the problem that the file's row gets, so a bug in the parser costs one file.
    pub fn parse<T>(
        &mut self,
        file: &FilePath,
        bytes: &[u8],
        consume: impl FnOnce(Extracted) -> T,
    ) -> Result<T, String> {
        let Reading { files, limits } = &self.reading;
        let mut extractor = self.extractor.take().unwrap_or_else(|| Extractor::new(files.encoding.0, *limits));
        let result = contain_panic(|| extractor.extract(file, self.dialects.of(file), bytes, consume))?;
        self.extractor = Some(extractor);
        Ok(result)
    }

    /// For a file that is already indexed.
    pub fn parse_again<T>(
        &mut self,
        run: &Run,
        source: usize,
        file: &FilePath,
        blob: &str,
        consume: impl FnOnce(Extracted) -> T,
    ) -> Result<T> {
        match self.read(run, source, &file.path, blob) {
            Ok(bytes) => self.parse(file, &bytes, consume).map_err(Error::new),
            Err(Unreadable::Failed(error)) => Err(error),
            Err(_) => Err(Error::damaged(file.path.as_ref(), "git no longer has its content")),
        }
    }
}
