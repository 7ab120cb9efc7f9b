//! What a review reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{FilePath, Text, fingerprint, last_segment};
use crate::query::history::changes::Version;
use crate::tables::MethodRow;

/// The surest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Kind {
    BrokenUse,
    MissedTwin,
    Untested,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::BrokenUse, Self::MissedTwin, Self::Untested];

    pub fn name(self) -> &'static str {
        ["broken-use", "missed-twin", "untested"][self as usize]
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    /// A line that starts with this, in `.dendra-dismissed`, dismisses it. It does not change when lines shift.
    pub id: String,
    pub kind: Kind,
    pub repo: Text,
    pub path: Text,
    /// The lines of the member to look at, in the new version.
    pub start_line: i32,
    pub end_line: i32,
    /// Where to look within it.
    pub line: i32,
    /// Such as `Cart#add(Item)`. Null outside a method, as in an import.
    pub member: Option<String>,
    pub message: String,
    /// For `missed-twin`, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twin: Option<Twin>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Twin {
    /// The method that got the edit.
    pub edited: Version,
    /// The source that has it.
    pub repo: Text,
    /// With `history`, the commit that made the edit.
    pub commit_id: Option<Text>,
    pub subject: Option<Text>,
    /// The edit, as a unified diff.
    pub edit: String,
    /// The same edit made to the twin.
    pub suggestion: String,
}

impl Finding {
    /// `cause` tells it from other findings of its kind on the same method.
    pub fn on_method(kind: Kind, method: &MethodRow, line: i32, message: String, cause: impl Serialize) -> Self {
        let member = format!("{}#{}", last_segment(&method.type_name), method.signature);
        let file = FilePath::new(&method.repo, &method.path);
        Self {
            start_line: method.start_line,
            end_line: method.end_line,
            member: Some(member.clone()),
            ..Self::on_line(kind, &file, line, message, (member, cause))
        }
    }

    pub fn on_line(kind: Kind, file: &FilePath, line: i32, message: String, cause: impl Serialize) -> Self {
        Self {
            // Without the source's name, which differs between clones.
            id: format!("{}:{:08x}", kind.name(), fingerprint(&(&file.path, cause)) as u32),
            kind,
            repo: file.repo.clone(),
            path: file.path.clone(),
            start_line: line,
            end_line: line,
            line,
            member: None,
            message,
            confidence: None,
            twin: None,
        }
    }
}
