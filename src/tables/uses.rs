//! The `uses` table.

use itertools::Itertools;

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::code::Role;
use crate::facts::{Key, MethodId, Text};
use crate::table;

table! {
    /// One row for each written name of a type or a field. `Map.Entry` has two.
    pub struct UseRow in "uses" {
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The line of the name.
        line: i32 as Delta,
        /// Its column, from 1, in Unicode code points.
        col: i32,
        /// `import`; for a field `read` or `write`, which includes `+=` and `++`; for a type `extends`, `implements`,
        /// `permits`, `throws`, `annotation`, `new`, `cast`, `instanceof`, `catch`, `class` (in a class
        /// literal), `qualifier`, or else `type`.
        kind: Text,
        /// The simple name, as written.
        name: Text,
        /// The binary name of the innermost type around it. NULL in an import.
        type_name: Option<Text>,
        /// The innermost row of `methods` around it, if there is one.
        method_id: Option<MethodId>,
        /// The binary name of the type, or of the type that declares the field. A missing type has one if an import
        /// or the name itself gives its package.
        target_type: Option<Text>,
        /// The field's name. NULL for a type.
        target_field: Option<Text>,
        /// Why the target's declaration was not found. NULL when it was.
        unresolved: Option<Text>,
        target_file: Option<Key>,
    }
}

impl PerFile for UseRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for UseRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let ResolvedFile { unit, code, resolved } = file;
        let used = code.names.iter().zip(&resolved.uses).filter_map(|(name, used)| Some((name, used.as_ref()?)));
        for (name, used) in used.sorted_by_key(|(name, _)| name.position) {
            let context = code.contexts[name.context as usize];
            let is_qualifier = !used.is_field && matches!(name.role, Role::Read | Role::Write);
            rows.push(Self {
                repo: unit.file.repo.clone(),
                path: unit.file.path.clone(),
                line: name.position.line as i32,
                col: name.position.col as i32,
                kind: Text::const_new(if is_qualifier { Role::Qualifier } else { name.role }.name()),
                name: name.text.clone(),
                type_name: context.type_index.map(|index| unit.outline.types[index as usize].binary_name.clone()),
                method_id: context.method_id,
                target_type: used.target_type.clone(),
                target_field: (used.is_field && used.unresolved.is_none()).then(|| name.text.clone()),
                unresolved: used.unresolved.clone(),
                target_file: used.file,
            });
        }
    }
}
