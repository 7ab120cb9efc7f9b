//! The `annotations` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{MethodId, Text};
use crate::table;

table! {
    /// One row for each annotation and each thing that it is on. One that is an argument of another has no row.
    pub struct AnnotationRow in "annotations" {
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The line of its `@`.
        line: i32 as Delta,
        /// Its column, from 1, in Unicode code points.
        col: i32,
        /// What it is on: `package`, `type`, `method`, `constructor`, `field`, `record_component`, `parameter`,
        /// `variable` or `type_use`.
        kind: Text,
        /// The simple name of that. NULL for a `type_use`.
        name: Option<Text>,
        /// The binary name of the type that it is on, or else in.
        type_name: Option<Text>,
        /// The row of `methods` that it is on or in, if there is one.
        method_id: Option<MethodId>,
        /// The annotation's binary name. If it is missing and no import gives its package, its name as written.
        annotation: Text,
        /// A JSON object of the arguments that are written, with constants folded. A class is its binary name, an enum
        /// constant is `Type.NAME`, and an annotation is an object with its name under `@`.
        arguments: Text,
    }
}

impl PerFile for AnnotationRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for AnnotationRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let ResolvedFile { unit, code, resolved } = file;
        for (used, value) in code.mentions.annotations.iter().zip(&resolved.annotations) {
            let context = code.contexts[code.names[used.annotation.name.start as usize].context as usize];
            let row = Self {
                repo: unit.file.repo.clone(),
                path: unit.file.path.clone(),
                line: used.position.line as i32,
                col: used.position.col as i32,
                kind: Text::const_new(used.subject.name()),
                name: None,
                type_name: context.type_index.map(|index| unit.outline.types[index as usize].binary_name.clone()),
                method_id: context.method_id,
                annotation: value.type_name.clone(),
                arguments: value.arguments.clone(),
            };
            if used.subject_names.is_empty() {
                rows.push(row);
            } else {
                rows.extend(used.subject_names.iter().map(|name| Self { name: Some(name.clone()), ..row.clone() }));
            }
        }
    }
}
