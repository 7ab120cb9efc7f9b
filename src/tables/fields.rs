//! The `fields` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{Key, Text};
use crate::table;

table! {
    /// One row for each field, enum constant and record component.
    pub struct FieldRow in "fields" {
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The binary name of the declaring type.
        type_name: Text,
        /// Its own name.
        name: Text as Plain,
        /// `field`, `enum_constant` or `record_component`.
        kind: Text,
        /// Its erased type. NULL after a syntax error.
        r#type: Option<Text>,
        /// As written.
        modifiers: Vec<Text>,
        /// The first line of the declaration, annotations included.
        start_line: i32 as Delta,
        /// The last line.
        end_line: i32 as Delta,
        /// The Javadoc, without comment markers.
        doc: Option<Text> as Plain,
        /// Its value as `String.valueOf` gives it, if the compiler would fold it. A string has no quotes.
        constant: Option<Text> as Plain,
        /// The line of its name.
        name_line: i32 as Delta,
        /// The column of its name, from 1, in Unicode code points.
        name_col: i32,
        quoted: Vec<Key> as Plain,
    }
}

impl PerFile for FieldRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for FieldRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let ResolvedFile { unit, code, resolved } = file;
        for (owner, code, types) in itertools::izip!(&unit.outline.types, &code.types, &resolved.fields) {
            for (field, ty) in code.fields.iter().zip(types) {
                let written = &field.written;
                rows.push(Self {
                    repo: unit.file.repo.clone(),
                    path: unit.file.path.clone(),
                    type_name: owner.binary_name.clone(),
                    name: owner.fields[field.index as usize].name.clone(),
                    kind: Text::const_new(field.kind.name()),
                    r#type: ty.type_name.clone(),
                    modifiers: written.modifiers.clone(),
                    start_line: written.start_line as i32,
                    end_line: written.end_line as i32,
                    doc: written.doc.as_deref().map(Text::new),
                    constant: ty.constant.clone(),
                    quoted: field.quoted.clone(),
                    name_line: written.name.line as i32,
                    name_col: written.name.col as i32,
                });
            }
        }
    }
}
