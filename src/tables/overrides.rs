//! The `overrides` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{MethodId, Text};
use crate::table;

table! {
    /// One row for each method and each method above it that it overrides or implements, directly or not.
    pub struct OverrideRow in "overrides" {
        /// The overriding method.
        method_id: MethodId as Plain,
        /// The source's name.
        repo: Text,
        /// The overriding method's file.
        path: Text,
        /// The name that both have.
        name: Text,
        /// The binary name of the type that declares the overridden method.
        target_type: Text,
        /// Its erased parameter types.
        target_parameters: Vec<Text>,
        /// Its `method_id`, when it is in the index.
        target_id: Option<MethodId>,
    }
}

impl PerFile for OverrideRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for OverrideRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        for (method_id, name, target) in &file.resolved.overrides {
            rows.push(Self {
                method_id: *method_id,
                repo: file.unit.file.repo.clone(),
                path: file.unit.file.path.clone(),
                name: name.clone(),
                target_type: target.type_name.clone(),
                target_parameters: target.parameters.clone(),
                target_id: target.id,
            });
        }
    }
}
