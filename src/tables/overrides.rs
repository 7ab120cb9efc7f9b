//! The `overrides` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{Key, MethodId, Text};
use crate::resolve::Override;
use crate::table;

table! {
    /// One row for each method and each method above it that it overrides or implements, directly or not.
    pub struct OverrideRow in "overrides" {
        /// The overriding method.
        method_id: MethodId as Plain,
        /// The source's name.
        repo: Text,
        /// The file of the overriding method, or else of `inherited_by`.
        path: Text,
        /// The name that both have.
        name: Text,
        /// The binary name of the type that declares the overridden method.
        target_type: Text,
        /// Its erased parameter types.
        target_parameters: Vec<Text>,
        /// Its `method_id`, when it is in the index.
        target_id: Option<MethodId>,
        /// If the method implements the target only because a subclass inherits it and adds the interface, that subclass.
        inherited_by: Option<Text>,
        method_file: Option<Key>,
        target_file: Option<Key>,
    }
}

impl PerFile for OverrideRow {
    const REVISION: u32 = 2;

    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for OverrideRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        for Override { name, below, above: target, inherited_by } in &file.resolved.overrides {
            let Some(method_id) = below.id else { continue };
            rows.push(Self {
                method_id,
                repo: file.unit.file.repo.clone(),
                path: file.unit.file.path.clone(),
                name: name.clone(),
                target_type: target.type_name.clone(),
                target_parameters: target.parameters.clone(),
                target_id: target.id,
                inherited_by: inherited_by.clone(),
                method_file: below.file,
                target_file: target.file,
            });
        }
    }
}
