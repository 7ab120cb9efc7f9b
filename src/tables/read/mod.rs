//! Reading the tables of one snapshot, for everything above them.

mod declarations;
pub mod methods;
pub mod neurons;
mod snapshot;

pub use declarations::Declarations;
pub use methods::Method;
pub use neurons::Neuron;
pub use snapshot::Snapshot;
