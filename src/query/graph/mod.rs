//! Questions about the code graph.

mod call_sites;
pub mod calls;
pub mod file;
pub mod implementations;
pub mod other_languages;
pub(super) mod overrides;
pub mod path;
pub mod show;
pub mod uses;

use schemars::JsonSchema;
use serde::Deserialize;

/// What an answer does with test code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Tests {
    #[default]
    Last,
    Exclude,
    Only,
}

impl Tests {
    pub fn admits(self, is_test: bool) -> bool {
        self == Self::Last || is_test == (self == Self::Only)
    }
}
