//! One source as a SCIP index, from which other code-search backends get exact navigation.

mod names;
mod proto;

use std::collections::BTreeMap;
use std::io::Write;

use names::{Callee, Names};
use prost::Message;
use proto::{Document, Information, Occurrence, Relationship, role};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::facts::outline::CONSTRUCTOR;
use crate::facts::{Key, MethodId, Text};
use crate::java::header;
use crate::resolve::simple_name;
use crate::store::{Shard, SourceState, Table};
use crate::tables::read::Snapshot;
use crate::tables::{CallRow, FieldRow, MethodRow, OverrideRow, TypeRow, UseRow};

/// It holds only a few shards in memory at a time.
pub fn write(snapshot: &Snapshot, source: &SourceState, out: &mut impl Write) -> Result<()> {
    snapshot.require::<UseRow>()?;
    let root = source.location.to_path();
    let project_root = url::Url::from_directory_path(&root).map_or_else(|()| root.display().to_string(), String::from);
    let tool = proto::Tool { name: "dendra".into(), version: env!("CARGO_PKG_VERSION").into() };
    let metadata = Some(proto::Metadata { tool: Some(tool), project_root });
    out.write_all(&proto::Index { metadata, documents: Vec::new() }.encode_to_vec()).map_err(Error::wrap)?;

    let shared = Shared::new(snapshot)?;
    for shards in source.shards.chunks(4 * rayon::current_num_threads()) {
        let encode = |shard| {
            let documents = Documents::of_shard(&shared, &source.name, shard)?;
            Ok(proto::Index { metadata: None, documents }.encode_to_vec())
        };
        for bytes in shards.par_iter().map(encode).collect::<Result<Vec<_>>>()? {
            out.write_all(&bytes).map_err(Error::wrap)?;
        }
    }
    Ok(())
}

/// What a document needs to know of other files.
struct Shared<'s> {
    snapshot: &'s Snapshot,
    names: Names,
    overridden: FxHashMap<MethodId, Vec<String>>,
    /// The types that have rows. A generated builder has none, and its setters stand for the outer class's fields.
    written_types: FxHashSet<Text>,
}

impl<'s> Shared<'s> {
    fn new(snapshot: &'s Snapshot) -> Result<Self> {
        let names = Names::new(snapshot)?;
        let columns = ["method_id", "name", "target_type", "target_parameters", "target_id", "target_file"];
        let pairs = snapshot.scan(&columns, |row: OverrideRow| {
            let OverrideRow { target_type, target_file, name, target_id, target_parameters, .. } = &row;
            let above = Callee {
                type_name: target_type,
                file: *target_file,
                name,
                id: *target_id,
                parameters: target_parameters,
            };
            Some((row.method_id, names.of_method(&above)))
        })?;
        let mut overridden = FxHashMap::<_, Vec<_>>::default();
        for (method, above) in pairs {
            let known = overridden.entry(method).or_default();
            if !known.contains(&above) {
                known.push(above);
            }
        }
        let written_types = snapshot.scan(&["name"], |row: TypeRow| Some(row.name))?.into_iter().collect();
        Ok(Self { snapshot, names, overridden, written_types })
    }
}

struct Documents<'d> {
    shared: &'d Shared<'d>,
    repo: &'d str,
    by_path: BTreeMap<Text, Document>,
}

impl<'d> Documents<'d> {
    fn of_shard(shared: &'d Shared, repo: &'d str, shard: &Shard) -> Result<Vec<Document>> {
        let mut documents = Self { shared, repo, by_path: BTreeMap::new() };
        let uses = documents.read(shard)?;
        documents.add_types(&documents.read(shard)?, &uses);
        documents.add_fields(&documents.read(shard)?);
        documents.add_methods(&documents.read(shard)?);
        documents.add_uses(&uses);
        documents.add_calls(&documents.read(shard)?);
        for document in documents.by_path.values_mut() {
            document.occurrences.sort_by(|a, b| a.range.cmp(&b.range));
        }
        Ok(documents.by_path.into_values().collect())
    }

    fn read<T: Table>(&self, shard: &Shard) -> Result<Vec<T>> {
        self.shared.snapshot.store.read(shard.table::<T>())
    }

    fn add_types(&mut self, types: &[TypeRow], uses: &[UseRow]) {
        let names = &self.shared.names;
        let mut supertypes = FxHashMap::<_, Vec<Relationship>>::default();
        for row in uses.iter().filter(|row| row.kind == "extends" || row.kind == "implements") {
            let Some((below, above)) = row.type_name.as_ref().zip(row.target_type.as_ref()) else { continue };
            let symbol = names.of_type(above, row.target_file);
            let relationship = Relationship { symbol, is_reference: false, is_implementation: true };
            supertypes.entry((&row.path, below)).or_default().push(relationship);
        }
        for row in types {
            let name = simple_name(&row.name).trim_start_matches(|c: char| c.is_ascii_digit());
            if name.is_empty() {
                continue;
            }
            let information = Information {
                symbol: names.of_type(&row.name, self.key(&row.path)),
                documentation: documentation(&row.modifiers, &format!("{} {name}", row.kind), row.doc.as_deref()),
                relationships: supertypes.remove(&(&row.path, &row.name)).unwrap_or_default(),
                kind: proto::kind(&row.kind),
                display_name: name.into(),
            };
            self.define(&row.path, row.name_line, row.name_col, information);
        }
    }

    fn add_fields(&mut self, fields: &[FieldRow]) {
        for row in fields {
            let declaration = format!("{} {}", simple_name(row.r#type.as_deref().unwrap_or("?")), row.name);
            let information = Information {
                symbol: self.shared.names.of_field(&row.type_name, self.key(&row.path), &row.name),
                documentation: documentation(&row.modifiers, &declaration, row.doc.as_deref()),
                relationships: Vec::new(),
                kind: proto::kind(&row.kind),
                display_name: row.name.to_string(),
            };
            self.define(&row.path, row.name_line, row.name_col, information);
        }
    }

    fn add_methods(&mut self, methods: &[MethodRow]) {
        for row in methods.iter().filter(|row| row.kind != "initializer") {
            let name = if row.kind == "constructor" { CONSTRUCTOR } else { &row.name };
            let file = self.key(&row.path);
            let method = Callee { type_name: &row.type_name, file, name, id: Some(row.method_id), parameters: &[] };
            let overridden = self.shared.overridden.get(&row.method_id).into_iter().flatten().cloned();
            let relationship = |symbol| Relationship { symbol, is_reference: true, is_implementation: true };
            let information = Information {
                symbol: self.shared.names.of_method(&method),
                documentation: documentation(&[], &header::of_method(&row.source), row.doc.as_deref()),
                relationships: overridden.map(relationship).collect(),
                kind: proto::kind(&row.kind),
                display_name: row.name.to_string(),
            };
            self.define(&row.path, row.name_line, row.name_col, information);
        }
    }

    fn add_uses(&mut self, uses: &[UseRow]) {
        for row in uses {
            let Some(target_type) = &row.target_type else { continue };
            let symbol = match &row.target_field {
                Some(field) => self.shared.names.of_field(target_type, row.target_file, field),
                None => self.shared.names.of_type(target_type, row.target_file),
            };
            let roles = match row.kind.as_str() {
                "import" => role::IMPORT,
                "read" => role::READ,
                "write" => role::WRITE,
                _ => 0,
            };
            self.document(&row.path).occurrences.push(occurrence(row.line, row.col, &row.name, symbol, roles));
        }
    }

    fn add_calls(&mut self, calls: &[CallRow]) {
        let Shared { names, written_types, .. } = self.shared;
        for row in calls.iter().filter(|row| !row.is_implicit()) {
            let Some((type_name, parameters)) = row.target_type.as_ref().zip(row.target_parameters.as_ref()) else {
                continue;
            };
            let file = row.target_file;
            let symbol = if let Some(field) = &row.target_field {
                let outer = type_name.rsplit_once('$').filter(|_| !written_types.contains(type_name));
                names.of_field(outer.map_or(type_name.as_str(), |(outer, _)| outer), file, field)
            } else if file.is_some() && row.target_id.is_none() {
                // Other generated members have no definition to go to.
                continue;
            } else {
                let name = if row.is_to_constructor() { CONSTRUCTOR } else { &row.callee };
                names.of_method(&Callee { type_name, file, name, id: row.target_id, parameters })
            };
            self.document(&row.path).occurrences.push(occurrence(row.line, row.col, &row.callee, symbol, 0));
        }
    }

    fn define(&mut self, path: &Text, line: i32, col: i32, information: Information) {
        let name = &information.display_name;
        let definition = occurrence(line, col, name, information.symbol.clone(), role::DEFINITION);
        let document = self.document(path);
        document.occurrences.push(definition);
        document.symbols.push(information);
    }

    fn document(&mut self, path: &Text) -> &mut Document {
        self.by_path.entry(path.clone()).or_insert_with(|| Document {
            path: path.to_string(),
            language: "java".into(),
            position_encoding: proto::UTF32_POSITIONS,
            ..Document::default()
        })
    }

    fn key(&self, path: &str) -> Option<Key> {
        Some(Key::file(self.repo, path))
    }
}

fn occurrence(line: i32, col: i32, name: &str, symbol: String, roles: i32) -> Occurrence {
    Occurrence { range: vec![line - 1, col - 1, col - 1 + name.chars().count() as i32], symbol, roles }
}

fn documentation(modifiers: &[Text], declaration: &str, doc: Option<&str>) -> Vec<String> {
    let modifiers: String = modifiers.iter().map(|modifier| format!("{modifier} ")).collect();
    [format!("```java\n{modifiers}{declaration}\n```")].into_iter().chain(doc.map(String::from)).collect()
}
