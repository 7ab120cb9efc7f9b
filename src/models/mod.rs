//! What git cannot restore: choosing and training a snapshot's models, packs that hold them, and tags.

mod choose;
mod kept;
pub mod labels;
pub mod pack;
mod sample;
pub mod shipped;
pub mod tags;
mod training;

pub use choose::{Choice, choose};
pub use kept::KeptModels;
pub use pack::{Card, CorpusEntry};
pub use sample::TrainingSource;
pub use training::{Split, Trainer};
