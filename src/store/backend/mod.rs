//! Where the files of an index are kept: a folder, or a bucket.

mod aws;
pub(super) mod bucket;
pub mod disk;
pub(super) mod lease;
pub(super) mod medium;
