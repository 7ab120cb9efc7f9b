//! The rules that one shard's files give, and what else test selection must know of them.

use bytes::Bytes;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::node::{Event, Node, Rules};
use super::rules::FileRows;
use crate::error::Result;
use crate::facts::{FilePath, Key, Text, last_segment};
use crate::project::SourceRoot;
use crate::store::{Shard, Table};
use crate::tables::kinds::PerFile;
use crate::tables::read::Snapshot;
use crate::tables::{FileRow, OtherFileRow};

const TABLES: [&str; 9] =
    ["files", "other_files", "types", "methods", "fields", "calls", "uses", "annotations", "overrides"];

#[derive(Default, Serialize, Deserialize)]
pub struct ShardFacts {
    /// Packed.
    #[serde(skip)]
    pub rules: Bytes,
    pub files: Vec<FileFacts>,
    pub other_files: Vec<OtherFileRow>,
    pub labels: Labels,
}

/// The name of each type, field and method, all in one string.
#[derive(Default, Serialize, Deserialize)]
pub struct Labels {
    /// Each with the length of its name.
    nodes: Vec<(Node, u32)>,
    text: String,
}

impl Labels {
    fn add(&mut self, node: Node, parts: &[&str]) {
        let start = self.text.len();
        self.text.extend(parts.iter().copied());
        self.nodes.push((node, (self.text.len() - start) as u32));
    }

    pub fn iter(&self) -> impl Iterator<Item = (Node, &str)> {
        let mut end = 0;
        self.nodes.iter().map(move |&(node, length)| {
            let start = end;
            end += length as usize;
            (node, &self.text[start..end])
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct FileFacts {
    pub file: FilePath,
    pub root: SourceRoot,
    pub lines: i32,
    pub types: Vec<TypeFacts>,
    /// The other files that it uses, and how often.
    pub mentions: Vec<(Key, u32)>,
    /// The words of its strings, unless it is a test.
    pub quoted: Vec<Key>,
    /// It was not read in full, so its rules may be incomplete.
    pub has_problem: bool,
}

#[derive(Serialize, Deserialize)]
pub struct TypeFacts {
    pub name: Text,
    pub kind: Text,
    pub is_abstract: bool,
    pub ancestors: Vec<Text>,
    pub lacks_supertype: bool,
    pub annotations: Vec<Text>,
    /// Those on its methods and fields, once each.
    pub member_annotations: Vec<Text>,
    /// As JUnit 3 finds them.
    pub has_test_methods: bool,
    pub has_suite_method: bool,
}

pub fn load(snapshot: &Snapshot, repo: &Text, shard: &Shard, cache: &Cache) -> Result<ShardFacts> {
    let key = ("rules", TABLES.map(|table| shard.tables.get(table)));
    let (facts, rules) = cache.get_with_bulk(&key, || read(snapshot, repo, shard))?;
    Ok(ShardFacts { rules, ..facts })
}

fn read(snapshot: &Snapshot, repo: &Text, shard: &Shard) -> Result<(ShardFacts, Vec<u8>)> {
    let by_path = ByPath { snapshot, shard };
    let files: Vec<FileRow> = by_path.read("path package lines problem")?;
    let types = by_path
        .read("path name kind start_line end_line supertypes ancestors modifiers lacks_supertype name_line name_col")?;
    let methods =
        by_path.read("method_id path type_name name signature kind modifiers start_line end_line name_line quoted")?;
    let fields = by_path.read("path type_name name kind type modifiers start_line end_line constant quoted")?;
    let calls = by_path.read(
        "method_id path line col kind callee receiver_type target_type target_id unresolved is_direct \
         target_field target_file",
    )?;
    let uses = by_path.read("path line kind name type_name method_id target_type target_field target_file")?;
    let annotations = by_path.read("path line kind name type_name method_id annotation arguments")?;
    let overrides = by_path.read("method_id path target_id inherited_by")?;

    let mut facts =
        ShardFacts { other_files: snapshot.store.read(shard.table::<OtherFileRow>())?, ..ShardFacts::default() };
    let mut rules = Rules::default();
    for row in &files {
        let file = FilePath::new(repo, &row.path);
        let path = &row.path;
        let rows = FileRows {
            root: SourceRoot::of(&file, &row.package),
            package: &row.package,
            has_problem: row.problem.is_some(),
            types: of_file(&types, path),
            methods: of_file(&methods, path),
            fields: of_file(&fields, path),
            calls: of_file(&calls, path),
            uses: of_file(&uses, path),
            annotations: of_file(&annotations, path),
            overrides: of_file(&overrides, path),
        };
        rows.add_rules(&mut rules);
        add_labels(&rows, &mut facts.labels);

        let used = rows.uses.iter().map(|used| used.target_file).chain(rows.calls.iter().map(|call| call.target_file));
        let counts = used.flatten().sorted_unstable().dedup_with_count();
        let is_test = rows.root.is_test();
        let words =
            rows.methods.iter().flat_map(|row| &row.quoted).chain(rows.fields.iter().flat_map(|row| &row.quoted));
        facts.files.push(FileFacts {
            quoted: words.filter(|_| !is_test).copied().sorted_unstable().dedup().collect(),
            file,
            lines: row.lines,
            types: describe_types(&rows),
            mentions: counts.map(|(count, file)| (file, count as u32)).collect(),
            has_problem: rows.has_problem,
            root: rows.root,
        });
    }
    Ok((facts, rules.pack()))
}

fn add_labels(rows: &FileRows, labels: &mut Labels) {
    for ty in rows.types {
        labels.add(Node::of_type(Event::Named, &ty.name), &[last_segment(&ty.name)]);
    }
    for field in rows.fields {
        labels.add(Node::field(&field.type_name, &field.name), &[last_segment(&field.type_name), "#", &field.name]);
    }
    for method in rows.methods {
        labels.add(Node::method(method.method_id), &[last_segment(&method.type_name), "#", &method.signature]);
    }
}

struct ByPath<'s> {
    snapshot: &'s Snapshot,
    shard: &'s Shard,
}

impl ByPath<'_> {
    /// The columns are separated by spaces.
    fn read<T: Table>(&self, columns: &str) -> Result<Vec<T>> {
        self.snapshot.store.read_columns(self.shard.table::<T>(), &columns.split(' ').collect_vec())
    }
}

fn of_file<'r, T: PerFile>(rows: &'r [T], path: &Text) -> &'r [T] {
    let from = &rows[rows.partition_point(|row| row.path() < path)..];
    &from[..from.partition_point(|row| row.path() == path)]
}

fn describe_types(rows: &FileRows) -> Vec<TypeFacts> {
    let mut types = Vec::new();
    let mut positions = FxHashMap::default();
    for row in rows.types {
        positions.insert(&row.name, types.len());
        types.push(TypeFacts {
            name: row.name.clone(),
            kind: row.kind.clone(),
            is_abstract: ["interface", "annotation"].contains(&row.kind.as_str())
                || row.modifiers.iter().any(|it| it == "abstract"),
            ancestors: row.ancestors.clone(),
            lacks_supertype: row.lacks_supertype,
            annotations: Vec::new(),
            member_annotations: Vec::new(),
            has_test_methods: false,
            has_suite_method: false,
        });
    }
    for row in rows.annotations {
        let Some(&position) = row.type_name.as_ref().and_then(|name| positions.get(name)) else { continue };
        let list = match row.kind.as_str() {
            "type" => &mut types[position].annotations,
            "method" | "constructor" | "field" => &mut types[position].member_annotations,
            _ => continue,
        };
        if !list.contains(&row.annotation) {
            list.push(row.annotation.clone());
        }
    }
    for method in rows.methods.iter().filter(|method| method.kind == "method") {
        let Some(&position) = positions.get(&method.type_name) else { continue };
        types[position].has_test_methods |= method.name.starts_with("test");
        types[position].has_suite_method |= method.name == "suite" && method.modifiers.iter().any(|it| it == "static");
    }
    types
}
