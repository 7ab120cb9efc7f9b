//! Reading the tables of one snapshot, for everything above them.

mod declarations;
pub mod methods;
pub mod neurons;
pub mod pasted;
mod snapshot;
pub mod symbols;
pub mod users;

pub use declarations::Declarations;
pub use methods::Method;
pub use neurons::Neuron;
pub use snapshot::Snapshot;
pub use symbols::{Declaration, Symbol};
