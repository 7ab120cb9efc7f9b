//! As much of SCIP's protocol buffers as dendra writes. The tags and numbers are those of `scip.proto`.

use prost::Message;

/// The bits of [`Occurrence::roles`].
pub mod role {
    pub const DEFINITION: i32 = 0x1;
    pub const IMPORT: i32 = 0x2;
    pub const WRITE: i32 = 0x4;
    pub const READ: i32 = 0x8;
}

/// Columns count Unicode code points.
pub const UTF32_POSITIONS: i32 = 3;

/// The number of a kind in the `types`, `fields` or `methods` table.
pub fn kind(name: &str) -> i32 {
    match name {
        "class" | "record" => 7,
        "constructor" => 9,
        "enum" => 11,
        "enum_constant" => 12,
        "field" | "record_component" => 15,
        "interface" | "annotation" => 21,
        _ => 26,
    }
}

/// Several of these, one after the other, read as one.
#[derive(Clone, Message)]
pub struct Index {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<Metadata>,
    #[prost(message, repeated, tag = "2")]
    pub documents: Vec<Document>,
}

#[derive(Clone, Message)]
pub struct Metadata {
    #[prost(message, optional, tag = "2")]
    pub tool: Option<Tool>,
    #[prost(string, tag = "3")]
    pub project_root: String,
}

#[derive(Clone, Message)]
pub struct Tool {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
}

#[derive(Clone, Message)]
pub struct Document {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(message, repeated, tag = "2")]
    pub occurrences: Vec<Occurrence>,
    #[prost(message, repeated, tag = "3")]
    pub symbols: Vec<Information>,
    #[prost(string, tag = "4")]
    pub language: String,
    #[prost(int32, tag = "6")]
    pub position_encoding: i32,
}

#[derive(Clone, Message)]
pub struct Occurrence {
    /// The line, the first column and the column after the last, all from 0.
    #[prost(int32, repeated, tag = "1")]
    pub range: Vec<i32>,
    #[prost(string, tag = "2")]
    pub symbol: String,
    #[prost(int32, tag = "3")]
    pub roles: i32,
}

#[derive(Clone, Message)]
pub struct Information {
    #[prost(string, tag = "1")]
    pub symbol: String,
    /// Markdown.
    #[prost(string, repeated, tag = "3")]
    pub documentation: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    pub relationships: Vec<Relationship>,
    #[prost(int32, tag = "5")]
    pub kind: i32,
    #[prost(string, tag = "6")]
    pub display_name: String,
}

#[derive(Clone, Message)]
pub struct Relationship {
    #[prost(string, tag = "1")]
    pub symbol: String,
    #[prost(bool, tag = "2")]
    pub is_reference: bool,
    #[prost(bool, tag = "3")]
    pub is_implementation: bool,
}
