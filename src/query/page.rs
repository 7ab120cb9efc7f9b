//! A list of results, a page at a time.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};

/// No page may end further down the results than this.
pub const MAX_RESULTS: usize = 10_000;

/// Which results are wanted.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub limit: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Page<T> {
    /// Best first.
    pub results: Vec<T>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
}

impl Window {
    pub fn check(self) -> Result<()> {
        if self.offset.saturating_add(self.limit) > MAX_RESULTS {
            let cause = format!("only the first {MAX_RESULTS} results can be listed");
            return Err(Error::usage(cause).hint("narrow the query, or use DuckDB"));
        }
        Ok(())
    }

    /// How many results it takes to fill it, and to tell whether there are more.
    pub fn reach(self) -> usize {
        self.offset.saturating_add(self.limit).saturating_add(1)
    }

    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> Page<T> {
        let mut rest = all.into_iter().skip(self.offset);
        let results = rest.by_ref().take(self.limit).collect();
        Page { results, next_offset: rest.next().map(|_| self.offset + self.limit) }
    }
}
