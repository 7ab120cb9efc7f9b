//! The `types` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::Text;
use crate::facts::outline::Flags;
use crate::table;

table! {
    /// One row for each class, interface, enum, record and annotation, local and anonymous ones included.
    pub struct TypeRow in "types" {
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The binary name, such as `java.util.Map$Entry`. Anonymous classes are numbered in source order.
        name: Text as Plain,
        /// `class`, `interface`, `enum`, `record` or `annotation`.
        kind: Text,
        /// The first line, annotations included.
        start_line: i32 as Plain,
        /// The last line.
        end_line: i32 as Plain,
        /// The binary names of the superclass, then of the interfaces.
        supertypes: Vec<Text>,
        /// The Javadoc, without comment markers.
        doc: Option<Text> as Plain,
        /// Every supertype but `Object`, direct or not: the superclasses, nearest first, and then the interfaces.
        ancestors: Vec<Text>,
        /// As written.
        modifiers: Vec<Text>,
        /// The line of its name.
        name_line: i32 as Delta,
        /// The column of its name, from 1, in Unicode code points.
        name_col: i32,
        lacks_supertype: bool as Plain,
    }
}

impl PerFile for TypeRow {
    const REVISION: u32 = 2;

    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for TypeRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let ResolvedFile { unit, code, resolved } = file;
        for (declaration, code, supertypes) in itertools::izip!(&unit.outline.types, &code.types, &resolved.supertypes)
        {
            if declaration.flags.contains(Flags::IMPLICIT) {
                continue;
            }
            let written = &code.written;
            rows.push(Self {
                repo: unit.file.repo.clone(),
                path: unit.file.path.clone(),
                name: declaration.binary_name.clone(),
                kind: Text::const_new(declaration.kind.name()),
                start_line: written.start_line as i32,
                end_line: written.end_line as i32,
                supertypes: supertypes.direct.clone(),
                ancestors: supertypes.all.clone(),
                lacks_supertype: supertypes.has_gap,
                doc: written.doc.as_deref().map(Text::new),
                modifiers: written.modifiers.clone(),
                name_line: written.name.line as i32,
                name_col: written.name.col as i32,
            });
        }
    }
}
