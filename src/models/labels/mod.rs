//! Which methods have a property, for tags to learn from and for probes to measure by.

pub mod classes;
pub mod observations;
mod sheet;

pub use classes::{Absentees, Classes, MIN_CLASS, Subject};
