//! The `methods` table.

use super::kinds::{FromParsedFile, ParsedFile, PerFile};
use crate::facts::{Key, MethodId, Text};
use crate::table;

table! {
    /// One row for each method, constructor and initialiser block, and for each field or enum constant
    /// whose initialiser calls something.
    pub struct MethodRow in "methods" {
        /// Unique, and unchanged by edits to the body or moves within the file.
        method_id: MethodId as Plain,
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The binary name of the declaring type.
        type_name: Text,
        /// A constructor has its class's name, a field's initialiser the field's, and a block `<init>` or `<clinit>`.
        name: Text as Plain,
        /// The name and the parameter types as written, such as `put(K, List<V>)`.
        signature: Text as Plain,
        /// `method`, `constructor` or `initializer`.
        kind: Text,
        /// As written.
        modifiers: Vec<Text>,
        /// Their names as written, without `@` or arguments.
        annotations: Vec<Text>,
        /// The first line, annotations included.
        start_line: i32 as Delta,
        /// The last line.
        end_line: i32 as Delta,
        /// 1, plus each `if`, `?:`, `case`, `default`, loop, `&&` and `||`. Lambdas count; inner classes do not.
        complexity: i32,
        /// Equal for declarations with the same tokens, whatever their comments and layout.
        body_hash: i64 as Plain,
        /// The declaration, without its Javadoc.
        source: Text as Plain,
        /// The Javadoc, without comment markers.
        doc: Option<Text> as Plain,
        /// The names of the methods that it calls, in the order they are written.
        call_sequence: Vec<Text>,
        /// The line of its name.
        name_line: i32 as Delta,
        /// The column of its name, from 1, in Unicode code points.
        name_col: i32,
        quoted: Vec<Key> as Plain,
    }
}

impl PerFile for MethodRow {
    const REVISION: u32 = 2;

    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromParsedFile for MethodRow {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>) {
        for method in &file.methods {
            rows.push(Self {
                method_id: method.id,
                repo: file.unit.file.repo.clone(),
                path: file.unit.file.path.clone(),
                type_name: method.type_name.clone(),
                name: method.name.clone(),
                signature: method.signature.clone(),
                kind: Text::const_new(method.kind.name()),
                modifiers: method.modifiers.clone(),
                annotations: method.annotations.clone(),
                start_line: method.start_line as i32,
                end_line: method.end_line as i32,
                complexity: method.complexity as i32,
                body_hash: method.body_hash,
                source: method.source.into(),
                doc: method.doc.as_deref().map(Text::new),
                call_sequence: method.call_sequence.clone(),
                quoted: method.quoted_words(),
                name_line: method.name_position.line as i32,
                name_col: method.name_position.col as i32,
            });
        }
    }
}
