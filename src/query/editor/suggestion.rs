//! What completion suggests.

use schemars::JsonSchema;
use serde::Serialize;

use super::workspace::Workspace;
use crate::error::Result;
use crate::facts::{FilePath, Text};
use crate::resolve::{NameKind, Overload};
use crate::tables::MethodRow;
use crate::tables::read::methods;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Suggestion {
    pub name: Text,
    pub kind: NameKind,
    pub score: f32,
    /// No declaration of it is in sight, since a type is missing, but it is called like this elsewhere.
    pub is_guess: bool,
    /// Only a method has any.
    pub overloads: Vec<Overload>,
    /// For the likeliest overload: each argument that is in scope, or else the type of its parameter.
    pub arguments: Vec<String>,
    /// The type of a variable or a field, or the full name of a type.
    pub detail: Option<String>,
    /// What the file must import to use it.
    pub import: Option<Text>,
    /// The file and line of the project's call of it that is most like this one.
    #[serde(skip)]
    pub example: Option<(FilePath, u32)>,
}

/// What is worth reading about a suggestion, but takes a moment to fetch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Details {
    /// The Javadoc of its first overload that has any, if that is in the index.
    pub doc: Option<Text>,
    pub example: Option<Example>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Example {
    pub repo: Text,
    pub path: Text,
    pub line: u32,
    pub text: Text,
}

impl Workspace {
    pub fn details(&self, suggestion: &Suggestion) -> Result<Details> {
        let mut docs = suggestion
            .overloads
            .iter()
            .filter_map(|it| methods::doc_of(&self.snapshot, &it.type_name, it.id?).transpose());
        let example = suggestion.example.as_ref().map(|(file, line)| self.example(file, *line)).transpose()?;
        Ok(Details { doc: docs.next().transpose()?, example: example.flatten() })
    }

    fn example(&self, file: &FilePath, line: u32) -> Result<Option<Example>> {
        let rows = self
            .snapshot
            .rows::<MethodRow>(self.snapshot.manifest.shard_of(file), &["path", "start_line", "end_line", "source"])?;
        let method =
            rows.iter().find(|row| row.path == file.path && (row.start_line..=row.end_line).contains(&(line as i32)));
        let text =
            method.and_then(|row| row.source.lines().nth(line as usize - row.start_line as usize)).map(str::trim);
        let FilePath { repo, path } = file.clone();
        Ok(text.map(|text| Example { repo, path, line, text: text[..text.floor_char_boundary(200)].into() }))
    }
}
