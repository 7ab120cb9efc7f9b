//! Questions about change, which are answered from git.

pub mod changes;
pub mod declarations;
pub mod revisions;
