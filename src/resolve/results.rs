//! What resolution finds out about one file.

use rustc_hash::FxHashMap;

use crate::facts::code::{NameIndex, Site};
use crate::facts::{Code, Key, MethodId, Text};

#[derive(Debug, Default)]
pub struct Resolved {
    /// One for each call site.
    pub calls: Vec<Call>,
    /// The calls that are not written.
    pub implicit_calls: Vec<(Site, Call)>,
    /// One for each name. `None` for a variable, a type variable or a package.
    pub uses: Vec<Option<Use>>,
    /// One for each type in the outline.
    pub supertypes: Vec<Supertypes>,
    /// For each type in the outline, one for each field that is written.
    pub fields: Vec<Vec<FieldType>>,
    /// One for each annotation.
    pub annotations: Vec<AnnotationValue>,
    pub overrides: Vec<Override>,
    /// Sorted.
    pub lookups: Vec<Key>,
}

/// A file's local variables and parameters, each by the offset of its declaration.
#[derive(Default)]
pub struct Variables {
    /// As they would be written.
    pub types: FxHashMap<u32, String>,
    pub uses: FxHashMap<NameIndex, u32>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub receiver_type: Option<Text>,
    /// The method called, or the reason that it is not known.
    pub target: Result<Target, Text>,
    /// A type that is missing might have a better target.
    pub is_assumed: bool,
    /// No override can run in place of the target.
    pub is_direct: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Supertypes {
    pub direct: Vec<Text>,
    /// Without `Object`.
    pub all: Vec<Text>,
    /// One of them is missing, so it may have more.
    pub has_gap: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Target {
    pub type_name: Text,
    pub parameters: Vec<Text>,
    pub id: Option<MethodId>,
    /// The field that a generated accessor stands for.
    pub field: Option<Text>,
    /// The key of its source file.
    pub file: Option<Key>,
}

#[derive(Debug, Clone)]
pub struct Use {
    /// The type, or the type that declares the field. A missing type has one if the code says its package.
    pub target_type: Option<Text>,
    pub is_field: bool,
    /// The key of that type's source file.
    pub file: Option<Key>,
    pub unresolved: Option<Text>,
}

#[derive(Debug, Clone, Default)]
pub struct FieldType {
    /// Erased. `None` after a syntax error.
    pub type_name: Option<Text>,
    pub constant: Option<Text>,
}

#[derive(Debug, Clone, Default)]
pub struct AnnotationValue {
    pub type_name: Text,
    /// A JSON object.
    pub arguments: Text,
}

#[derive(Debug)]
pub struct Override {
    pub name: Text,
    pub below: Target,
    pub above: Target,
    /// The class in which an inherited method comes to implement an interface's.
    pub inherited_by: Option<Text>,
}

impl Resolved {
    pub(super) fn failed(code: &Code, reason: &str) -> Self {
        let call = Call { receiver_type: None, target: Err(reason.into()), is_assumed: false, is_direct: false };
        Self {
            calls: vec![call; code.sites.len()],
            uses: vec![None; code.names.len()],
            supertypes: vec![Supertypes::default(); code.types.len()],
            fields: code.types.iter().map(|ty| vec![FieldType::default(); ty.fields.len()]).collect(),
            ..Self::default()
        }
    }
}
