//! The ways to say which methods have a property.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::facts::{Text, fingerprint, last_segment};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Property {
    /// A cyclomatic complexity of at least this.
    Complexity(u32),
    /// The name contains one of these, in any case.
    Name(Vec<String>),
    Annotation(String),
    /// It calls one of these: a `name`, a `Type.name` or a `Type.*`.
    Calls(Vec<String>),
    /// A CSV or Parquet file of methods.
    Labels(PathBuf),
    /// A few methods that have it, and perhaps some that do not. Nothing is known of the others.
    Examples {
        like: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unlike: Vec<String>,
    },
    /// A coin is tossed for each method.
    Random,
}

/// What a method's own declaration says.
pub struct Traits<'m> {
    pub name: &'m str,
    pub annotations: &'m [Text],
    pub complexity: i32,
    pub body_hash: i64,
}

impl Property {
    /// Whether it names methods, where the others are rules that any method can be tested by.
    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Labels(_) | Self::Examples { .. })
    }

    /// False for a property that a declaration cannot settle.
    pub fn holds(&self, method: &Traits) -> bool {
        match self {
            Self::Complexity(least) => i64::from(method.complexity) >= i64::from(*least),
            Self::Name(patterns) => {
                let name = method.name.to_lowercase();
                patterns.iter().any(|pattern| name.contains(&pattern.to_lowercase()))
            }
            Self::Annotation(name) => {
                let name = last_segment(name.trim_start_matches('@'));
                method.annotations.iter().any(|written| last_segment(written) == name)
            }
            Self::Random => fingerprint(&method.body_hash).is_multiple_of(2),
            Self::Calls(_) | Self::Labels(_) | Self::Examples { .. } => false,
        }
    }

    /// The rows of the paper's Table I, each with the best accuracy that it reports.
    pub fn of_the_paper() -> Vec<(Self, u8)> {
        const NAMES: [(&str, u8); 11] = [
            ("sort", 77),
            ("find", 87),
            ("search", 87),
            ("locate", 63),
            ("sort find", 87),
            ("find search", 85),
            ("find locate", 85),
            ("hash", 91),
            ("crypt", 63),
            ("hash crypt", 79),
            ("hash sort", 69),
        ];
        let names = NAMES.map(|(patterns, best)| (Self::Name(patterns.split(' ').map(String::from).collect()), best));
        [(Self::Random, 54), (Self::Complexity(10), 89)].into_iter().chain(names).collect()
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Complexity(least) => write!(f, "complexity ≥ {least}"),
            Self::Name(patterns) => write!(f, "name has {}", patterns.join(" or ")),
            Self::Annotation(name) => write!(f, "annotated @{}", name.trim_start_matches('@')),
            Self::Calls(targets) => write!(f, "calls {}", targets.join(" or ")),
            Self::Labels(file) => write!(f, "labelled in {}", file.display()),
            Self::Examples { like, .. } if like.len() == 1 => write!(f, "like 1 example"),
            Self::Examples { like, .. } => write!(f, "like {} examples", like.len()),
            Self::Random => f.write_str("random labels"),
        }
    }
}
