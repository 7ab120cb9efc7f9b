//! Plain data that every layer shares: names, ids, and the compact form of a Java file.
//!
//! A file has two halves. Its [`Outline`] is what other files can see, and is stored. Its [`Code`]
//! is the scopes and expressions inside, and lives only until the file's calls are resolved.

pub mod code;
pub mod constant;
mod dialect;
mod key;
pub mod mentions;
pub mod outline;
mod stored_path;

pub use code::Code;
pub use dialect::{Dialect, Dialects};
pub use key::Key;
pub use outline::Outline;
pub use stored_path::StoredPath;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

/// A string that is stored inline when short, as most Java names are.
pub type Text = compact_str::CompactString;

/// Non-negative, so that tools without unsigned integers read it unchanged.
pub type MethodId = i64;

/// A file's place in the index. Shards are ranges of this order.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize)]
pub struct FilePath {
    pub repo: Text,
    pub path: Text,
}

impl FilePath {
    pub fn new(repo: &str, path: &str) -> Self {
        Self { repo: repo.into(), path: path.into() }
    }

    pub fn key(&self) -> Key {
        Key::file(&self.repo, &self.path)
    }
}

/// For a source file in another language of the JVM, which is listed but not parsed.
pub fn other_language(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "kt" => Some("Kotlin"),
        "groovy" => Some("Groovy"),
        "scala" => Some("Scala"),
        _ => None,
    }
}

/// Empty, or ending with a slash.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

/// What follows the folder.
pub fn file_name(path: &str) -> &str {
    &path[folder_of(path).len()..]
}

/// `a/b/`, then `a/`, then the empty folder.
pub fn folders_upwards(folder: &str) -> impl Iterator<Item = &str> {
    folder.rmatch_indices('/').map(|(at, _)| &folder[..=at]).chain([""])
}

/// A hash that is the same on every platform and in every release, and so may be stored.
pub fn fingerprint(value: &(impl Serialize + ?Sized)) -> u64 {
    xxh3_64(&to_bytes(value))
}

/// The compact binary form of plain data.
pub fn to_bytes(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_vec(value).expect("plain data serialises")
}

/// The part after the last dot.
pub fn last_segment(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}

/// The part before the last dot.
pub fn qualifier(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(qualifier, _)| qualifier)
}

/// Whether a binary name is that of a local or an anonymous class, or of a class inside one.
pub fn is_local_class(binary_name: &str) -> bool {
    binary_name.split('$').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_digit()))
}

/// Joins with a dot, unless the package is the unnamed one.
pub fn qualify(package: &str, name: &str) -> Text {
    let mut joined = Text::new(package);
    if !package.is_empty() {
        joined.push('.');
    }
    joined + name
}
