//! The keys under which declarations are published and lookups recorded.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A hash of something that can be looked up.
///
/// Thirty-two bits halve the largest table. A collision is harmless: it makes dendra resolve or
/// read a file that it could have skipped, and every reader checks the real name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub i32);

impl Key {
    pub fn file(repo: &str, path: &str) -> Self {
        Self::of(1, &[repo, path])
    }

    /// Whether a type of this binary name exists. Within its file, also its modifiers, type parameters and supertypes.
    pub fn of_type(binary_name: &str) -> Self {
        Self::of(2, &[binary_name])
    }

    /// A type's fields and methods of one name. Constructors are named `<init>`.
    pub fn members(binary_name: &str, name: &str) -> Self {
        Self::of(3, &[binary_name, name])
    }

    /// The names of an interface's methods, which decide whether it is functional.
    pub fn method_names(binary_name: &str) -> Self {
        Self::of(4, &[binary_name])
    }

    /// What the code of a module can see: other modules, and jars.
    pub fn module(repo: &str, folder: &str) -> Self {
        Self::of(5, &[repo, folder])
    }

    /// A name that people use for a file: its own, or the simple name of a type in it.
    pub fn nickname(name: &str) -> Self {
        Self::of(6, &[name])
    }

    /// The n-grams whose context ends with this name.
    pub fn ngrams_after(name: &str) -> Self {
        Self::of(7, &[name])
    }

    /// The value of a type's constant.
    pub fn constant(binary_name: &str, name: &str) -> Self {
        Self::of(8, &[binary_name, name])
    }

    /// The folder where a file's package folders start.
    pub fn source_root(repo: &str, folder: &str) -> Self {
        Self::of(9, &[repo, folder])
    }

    /// The same, as one file or one source root declares it. Many modules may declare classes of one name, and a change
    /// to one of those concerns only its own users.
    #[must_use]
    pub fn within(self, place: Self) -> Self {
        Self(xxh3_64_with_seed(&self.0.to_le_bytes(), u64::from(place.0 as u32)) as i32)
    }

    /// Not a hash, since histograms must never collide. `network` is its position in the pipeline.
    pub fn neuron(network: usize, neuron: usize) -> Self {
        Self((network as i32) << 20 | neuron as i32)
    }

    fn of(domain: u64, parts: &[&str]) -> Self {
        Self(parts.iter().fold(domain, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)) as i32)
    }
}
