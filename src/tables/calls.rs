//! The `calls` table.

use itertools::Itertools;

use super::kinds::{FromResolvedFile, PerFile, ResolvedFile};
use crate::facts::{Key, MethodId, Text};
use crate::table;

table! {
    /// One row for each call site, and for each call that the compiler makes without one.
    pub struct CallRow in "calls" {
        /// The caller. A call in a lambda belongs to the method around it. NULL only for an implicit call whose caller has
        /// no row in `methods`, such as a default constructor.
        method_id: Option<MethodId>,
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The line of the callee's name.
        line: i32 as Delta,
        /// Its column, from 1, in Unicode code points.
        col: i32,
        /// `call`, `new`, `reference`, `this` or `super`. If it is not written: `implicit_super`, `implicit_new`,
        /// `implicit_close`, `implicit_iteration` or `implicit_to_string`.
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
        /// Whether the target is the best that can be seen, while a missing type might have a better one.
        assumed: bool as Plain,
        /// Whether the call is bound to its target, as a static, private or `super` call is, so that no override can run.
        is_direct: bool as Plain,
        /// If the target is a generated accessor, the field or record component that it stands for.
        target_field: Option<Text>,
        target_file: Option<Key>,
    }
}

impl CallRow {
    /// Reads `kind` and `callee`.
    pub fn is_to_constructor(&self) -> bool {
        ["new", "this", "super", "implicit_super", "implicit_new"].contains(&self.kind.as_str()) || self.callee == "new"
    }

    /// Whether a method's name stands at its position. Reads `kind` and `callee`.
    pub fn names_method(&self) -> bool {
        !self.is_to_constructor() && !self.is_implicit()
    }

    /// Reads `kind`.
    pub fn is_implicit(&self) -> bool {
        self.kind.starts_with("implicit_")
    }
}

impl PerFile for CallRow {
    const REVISION: u32 = 2;

    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromResolvedFile for CallRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let written = file.code.sites.iter().zip(&file.resolved.calls);
        let implicit = file.resolved.implicit_calls.iter().map(|(site, call)| (site, call));
        let implicit = implicit.sorted_by_key(|(site, _)| site.position);
        for (site, call) in written.merge_by(implicit, |a, b| a.0.position <= b.0.position) {
            let target = call.target.as_ref().ok();
            rows.push(Self {
                method_id: site.caller,
                repo: file.unit.file.repo.clone(),
                path: file.unit.file.path.clone(),
                line: site.position.line as i32,
                col: site.position.col as i32,
                kind: Text::const_new(site.kind.name()),
                callee: site.callee.clone(),
                receiver_type: call.receiver_type.clone(),
                target_type: target.map(|target| target.type_name.clone()),
                target_parameters: target.map(|target| target.parameters.clone()),
                target_id: target.and_then(|target| target.id),
                unresolved: call.target.as_ref().err().cloned(),
                assumed: call.is_assumed,
                is_direct: call.is_direct,
                target_field: target.and_then(|target| target.field.clone()),
                target_file: target.and_then(|target| target.file),
            });
        }
    }
}
