//! An editor's questions, about a buffer that need not be saved.

pub mod complete;
pub mod language;
pub mod navigate;
pub mod workspace;
