//! An editor's questions, about a buffer that need not be saved.

pub mod complete;
pub mod hierarchy;
pub mod hover;
pub mod imports;
pub mod language;
pub mod meanings;
pub mod navigate;
pub mod outline;
pub mod ranking;
pub mod signature;
pub mod sources;
pub mod suggestion;
pub mod symbols;
pub mod workspace;
