//! The rules that one Java file gives: what its code does when it runs, and what makes it run.

mod code;
mod declarations;

use rustc_hash::FxHashMap;

use super::node::{Event, Node, Rules};
use crate::facts::{Key, MethodId};
use crate::project::SourceRoot;
use crate::resolve::simple_name;
use crate::tables::{AnnotationRow, CallRow, FieldRow, MethodRow, OverrideRow, TypeRow, UseRow};

pub struct FileRows<'r> {
    pub root: SourceRoot,
    pub package: &'r str,
    pub has_problem: bool,
    pub types: &'r [TypeRow],
    pub methods: &'r [MethodRow],
    pub fields: &'r [FieldRow],
    pub calls: &'r [CallRow],
    pub uses: &'r [UseRow],
    pub annotations: &'r [AnnotationRow],
    pub overrides: &'r [OverrideRow],
}

/// The same rows, arranged for lookups.
struct File<'r> {
    rows: &'r FileRows<'r>,
    types: FxHashMap<&'r str, &'r TypeRow>,
    methods: FxHashMap<MethodId, &'r MethodRow>,
    fields_by_line: FxHashMap<i32, Vec<&'r FieldRow>>,
}

impl FileRows<'_> {
    pub fn add_rules(&self, rules: &mut Rules) {
        let mut fields_by_line = FxHashMap::<_, Vec<_>>::default();
        for field in self.fields {
            for line in field.start_line..=field.end_line {
                fields_by_line.entry(line).or_default().push(field);
            }
        }
        let file = File {
            rows: self,
            types: self.types.iter().map(|row| (row.name.as_str(), row)).collect(),
            methods: self.methods.iter().map(|row| (row.method_id, row)).collect(),
            fields_by_line,
        };
        for ty in self.types {
            file.add_type(ty, rules);
        }
        for method in self.methods {
            file.add_method(method, rules);
        }
        for field in self.fields {
            file.add_field(field, rules);
        }
        for annotation in self.annotations {
            file.add_annotation(annotation, rules);
        }
        file.add_overrides(rules);
        file.add_calls(rules);
        file.add_uses(rules);
    }
}

fn node(event: Event, type_name: &str) -> Node {
    Node::of_type(event, type_name)
}

fn construction(class: &str) -> Node {
    Node::construction(Key::nickname(own_name(class)))
}

/// Without the number of a local class.
fn own_name(binary_name: &str) -> &str {
    simple_name(binary_name).trim_start_matches(|c: char| c.is_ascii_digit())
}
