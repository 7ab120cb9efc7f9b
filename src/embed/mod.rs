//! Embeddings: a vector for each method, which depends on that method's own syntax and nothing else.

mod blend;
mod features;
pub mod matrix;
mod svd;
pub mod tensors;

pub use blend::Blend;
pub use features::{FeatureReader, Features, Lexicon, Term};

/// Rounds to bfloat16 precision. Vectors are stored as 32-bit floats, which every tool reads, and
/// the zeroed half compresses away. Whatever is computed from a vector is computed from this form.
pub fn round_for_storage(value: f32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add(0x8000) & 0xFFFF_0000)
}
