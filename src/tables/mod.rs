//! Every table, each in a file of its own, and the registry that lists them.
//!
//! A table's file declares its row and implements one trait of [`kinds`], which says what the rows are made from. The
//! dataflow, the views, `export`, `verify` and the reference in the docs all take their tables from [`register`].

mod activations;
mod annotations;
mod call_ngrams;
mod calls;
mod catalog;
mod embeddings;
mod export;
mod fields;
mod file_lookups;
mod files;
mod histograms;
pub mod kinds;
mod lookups;
mod method_history;
mod methods;
mod neurons;
mod other_files;
mod outlines;
mod overrides;
mod places;
pub mod read;
mod snapshot;
mod structures;
mod tags;
mod types;
mod uses;

pub use activations::ActivationRow;
pub use annotations::AnnotationRow;
pub use call_ngrams::NgramRow;
pub use calls::CallRow;
pub use catalog::{Catalog, Checksum, Entry, Origin};
pub use embeddings::EmbeddingRow;
pub use fields::FieldRow;
pub use file_lookups::FileLookupsRow;
pub use files::{EXCLUDED, FileRow};
pub use histograms::BinRow;
use kinds::Registry;
pub use lookups::LookupRow;
pub use method_history::HistoryRow;
pub use methods::MethodRow;
pub use neurons::NeuronRow;
pub use other_files::{OtherFileRow, listed_files};
pub use outlines::OutlineRow;
pub use overrides::OverrideRow;
pub use places::PlaceRow;
pub use snapshot::SnapshotRow;
pub use structures::StructureRow;
pub use tags::TagRow;
pub use types::TypeRow;
pub use uses::UseRow;

/// Adds every table, in the order in which the views and the docs list them.
pub fn register(registry: &mut impl Registry) {
    registry.whole::<SnapshotRow>();
    registry.parsed::<FileRow>();
    registry.parsed::<OtherFileRow>();
    registry.resolved::<TypeRow>();
    registry.parsed::<MethodRow>();
    registry.resolved::<FieldRow>();
    registry.resolved::<CallRow>();
    registry.resolved::<UseRow>();
    registry.resolved::<AnnotationRow>();
    registry.resolved::<OverrideRow>();
    registry.aggregate::<NgramRow>();
    registry.modelled::<EmbeddingRow>();
    registry.modelled::<StructureRow>();
    registry.modelled::<ActivationRow>();
    registry.summary::<NeuronRow>();
    registry.derived::<TagRow>();
    registry.whole::<HistoryRow>();
    registry.parsed::<OutlineRow>();
    registry.resolved::<FileLookupsRow>();
    registry.aggregate::<LookupRow>();
    registry.aggregate::<PlaceRow>();
}

/// The catalog of every table.
pub fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    register(&mut catalog);
    catalog
}
