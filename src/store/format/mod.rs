//! What the files of an index hold: typed rows as Parquet, and the manifest that names them.

pub mod columns;
pub mod manifest;
pub mod parquet;
