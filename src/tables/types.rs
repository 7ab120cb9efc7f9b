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
    }
}

impl PerFile for TypeRow {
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
            rows.push(Self {
                repo: unit.file.repo.clone(),
                path: unit.file.path.clone(),
                name: declaration.binary_name.clone(),
                kind: Text::const_new(declaration.kind.name()),
                start_line: code.start_line as i32,
                end_line: code.end_line as i32,
                supertypes: supertypes.clone(),
                doc: code.doc.as_deref().map(Text::new),
            });
        }
    }
}
