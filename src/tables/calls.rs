//! The `calls` table.

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{MethodId, Text};
use crate::table;

table! {
    /// One row for each call site.
    pub struct CallRow in "calls" {
        /// The caller. A call in a lambda belongs to the method around it.
        method_id: MethodId,
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The line of the callee's name.
        line: i32 as Delta,
        /// Its column, from 1, in Unicode code points.
        col: i32,
        /// `call`, `new`, `reference`, `this` or `super`.
        kind: Text,
        /// The name as written: the class's for `new`, and `new` for a constructor reference.
        callee: Text,
        /// The erased type of what stands before the dot or the `::`, or the missing type that a static import
        /// takes the callee from. Otherwise NULL.
        receiver_type: Option<Text>,
        /// The binary name of the type that declares the target.
        target_type: Option<Text>,
        /// The target's erased parameter types.
        target_parameters: Option<Vec<Text>>,
        /// The target's `method_id`, when it is in the index.
        target_id: Option<MethodId>,
        /// Why the target is not known. NULL when it is.
        unresolved: Option<Text>,
    }
}

impl CallRow {
    /// Reads `kind` and `callee`.
    pub fn is_to_constructor(&self) -> bool {
        ["new", "this", "super"].contains(&self.kind.as_str()) || self.callee == "new"
    }
}

impl PerFile for CallRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for CallRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        for (site, call) in file.code.sites.iter().zip(&file.resolved.calls) {
            let target = call.target.as_ref().ok();
            rows.push(Self {
                method_id: site.caller,
                repo: file.unit.file.repo.clone(),
                path: file.unit.file.path.clone(),
                line: site.line as i32,
                col: site.col as i32,
                kind: Text::const_new(site.kind.name()),
                callee: site.callee.clone(),
                receiver_type: call.receiver_type.clone(),
                target_type: target.map(|target| target.type_name.clone()),
                target_parameters: target.map(|target| target.parameters.clone()),
                target_id: target.and_then(|target| target.id),
                unresolved: call.target.as_ref().err().cloned(),
            });
        }
    }
}
