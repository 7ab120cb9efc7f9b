//! The sources of a run: fetching them, and finding out what has changed in them.

mod fetch;
mod survey;
mod update;

pub use fetch::Fetches;
pub use survey::Survey;
pub use update::SourceUpdate;
