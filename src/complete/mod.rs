//! Call completion: finds the context of a cursor, and ranks the names that may be called there.

mod cursor;
pub mod ngram;

pub use cursor::{Buffer, Cursor};
