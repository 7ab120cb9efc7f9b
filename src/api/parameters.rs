//! Parameters that several questions have.

use std::convert::Infallible;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::search::MAX_QUERY_BYTES;

/// The most results on one page from a server.
pub const MAX_LIMIT: usize = 500;

pub fn default_limit() -> usize {
    10
}

/// A `method_id`, `Type.method`, `Type#method(int, String)` or `File.java:LINE`.
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct MethodName(#[schemars(length(min = 1, max = MAX_QUERY_BYTES))] pub String);

impl FromStr for MethodName {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(Self(name.into()))
    }
}

/// A type, `Type.FIELD`, `Type.method`, `Type#method(int, String)`, `File.java:LINE` or a line of a stack trace.
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct SymbolName(#[schemars(length(min = 1, max = MAX_QUERY_BYTES))] pub String);

impl FromStr for SymbolName {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(Self(name.into()))
    }
}

/// A limit that no list reaches.
pub const NO_LIMIT: &str = "4000000000";

/// Declares a question's parameters, and adds `offset` and `limit` to them.
///
/// The last line says how many results the command prints by default. With `all`, it has no flags for them.
/// `unless` names the flags with which it prints all by default.
macro_rules! paged {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* } command prints all) => {
        paged! { @declare $(#[$meta])* $name { $($fields)* } (skip) (skip = usize::MAX) }
    };
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* } command prints $limit:literal) => {
        paged! {
            @declare $(#[$meta])* $name { $($fields)* }
            (long, default_value_t = 0, value_name = "N") (long, default_value_t = $limit, value_name = "N")
        }
    };
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* } command prints $limit:literal unless $($flag:literal),+) => {
        paged! {
            @declare $(#[$meta])* $name { $($fields)* }
            (long, default_value_t = 0, value_name = "N")
            (long, default_value_t = $limit, value_name = "N", default_value_ifs = [$(($flag, "true", $crate::api::parameters::NO_LIMIT)),+])
        }
    };
    (@declare $(#[$meta:meta])* $name:ident { $($fields:tt)* } ($($offset:tt)*) ($($limit:tt)*)) => {
        #[derive(clap::Args, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name {
            $($fields)*
            /// How many results to skip.
            #[arg($($offset)*)]
            #[serde(default)]
            #[schemars(range(max = $crate::query::MAX_RESULTS - $crate::api::parameters::MAX_LIMIT))]
            pub offset: usize,
            /// The most results to list.
            #[arg($($limit)*)]
            #[serde(default = "crate::api::parameters::default_limit")]
            #[schemars(range(min = 1, max = $crate::api::parameters::MAX_LIMIT))]
            pub limit: usize,
        }
    };
}
pub(super) use paged;
