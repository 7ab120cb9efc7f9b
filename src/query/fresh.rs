//! Something that is made from an index and its work trees, and made again when either has changed.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use crate::index::{Drafter, Subject};
use crate::tables::read::Snapshot;

/// It also gets what it made last.
type Make<T> = Box<dyn Fn(Arc<Snapshot>, Option<&T>) -> Result<T> + Send + Sync>;

pub struct Fresh<T> {
    drafter: Mutex<Drafter>,
    make: Make<T>,
    latest: Mutex<Option<(Arc<Snapshot>, Arc<T>)>>,
}

impl<T> Fresh<T> {
    /// Nothing is read yet.
    pub fn new(
        subject: Subject,
        make: impl Fn(Arc<Snapshot>, Option<&T>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self { drafter: Drafter::new(subject).into(), make: Box::new(make), latest: Mutex::default() }
    }

    /// With every edit that was saved before the call. The first call builds the index if there is none.
    pub fn get(&self) -> Result<Arc<T>> {
        let mut drafter = self.drafter.lock();
        let snapshot = drafter.current()?;
        let last = self.latest.lock().clone();
        if let Some((known, made)) = &last
            && Arc::ptr_eq(known, &snapshot)
        {
            return Ok(made.clone());
        }
        let made = Arc::new((self.make)(snapshot.clone(), last.as_ref().map(|(_, made)| &**made))?);
        *self.latest.lock() = Some((snapshot, made.clone()));
        Ok(made)
    }

    /// What [`Self::get`] last gave, without waiting.
    pub fn latest(&self) -> Option<Arc<T>> {
        self.latest.lock().as_ref().map(|(_, made)| made.clone())
    }
}
