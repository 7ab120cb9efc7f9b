//! What a name in a buffer stands for, and where else that is.

use std::sync::Arc;

use itertools::Itertools;

use super::complete::Buffer;
use super::workspace::Workspace;
use crate::error::{Error, Result, contain_panic};
use crate::facts::code::{Position, SiteKind};
use crate::facts::outline::ImportKind;
use crate::facts::{FilePath, Key, Text, qualify};
use crate::java::Extracted;
use crate::java::lexer::is_word_byte;
use crate::query::graph::calls::Direction;
use crate::query::graph::calls::Reach;
use crate::query::graph::{Tests, calls};
use crate::query::search::Searcher;
use crate::query::similar;
use crate::query::similar::Similar;
use crate::resolve::{Unit, resolve_files, simple_name};
use crate::tables::read::Method;
use crate::tables::read::{methods, symbols};
use crate::tables::{MethodRow, TagRow, TypeRow};

const SIMILAR_METHODS: usize = 3;

/// A name somewhere on a line, or on one soon after it if annotations come first.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mention {
    pub file: FilePath,
    /// From 1.
    pub line: u32,
    pub name: Text,
}

pub struct Hover {
    pub method: Method,
    pub doc: Option<Text>,
    pub tags: Vec<Text>,
    pub similar: Vec<Similar>,
}

impl Method {
    pub fn declaration(&self) -> Option<Mention> {
        Some(Mention { file: self.file()?, line: self.start_line? as u32, name: self.name.clone() })
    }
}

impl Workspace {
    /// The method that is called or declared at the cursor, as the buffer now stands.
    pub fn method_at(&self, buffer: Buffer) -> Result<Option<Method>> {
        self.check_size(buffer.file, buffer.text)?;
        let (start, name) = word_at(buffer);
        let before = &buffer.text[..start];
        let line = before.matches('\n').count() + 1;
        let col = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let read = |file: Extracted| {
            let site = file
                .code
                .sites
                .iter()
                .position(|site| site.position == Position { line: line as u32, col: col as u32 });
            let describe = |it: &crate::java::Method| Method {
                method_id: Some(it.id),
                type_name: it.type_name.clone(),
                name: it.name.clone(),
                signature: it.signature.clone(),
                kind: it.kind.name().into(),
                repo: Some(buffer.file.repo.clone()),
                path: Some(buffer.file.path.clone()),
                start_line: Some(it.start_line as i32),
            };
            let Some(site) = site else {
                let is_here = |it: &&crate::java::Method| {
                    it.name == name && (it.start_line..=it.end_line).contains(&(line as u32))
                };
                return Ok(file.methods.iter().rfind(is_here).map(describe));
            };
            let is_constructor =
                !matches!(file.code.sites[site].kind, SiteKind::Call | SiteKind::Reference) || name == "new";
            let files = [(Arc::new(Unit::new(buffer.file.clone(), file.outline)), file.code)];
            let Ok(target) = self
                .with_world(&files[0].0, |world| resolve_files(world, &files).remove(0).calls.swap_remove(site))?
                .target
            else {
                return Ok(None);
            };
            let mut declared = file.methods.iter().find(|it| Some(it.id) == target.id).map(describe);
            for (file, id) in
                itertools::iproduct!(methods::files_declaring(&self.snapshot, &target.type_name)?, target.id)
            {
                declared = declared.or(methods::method_in(&self.snapshot, self.snapshot.manifest.shard_of(&file), id)?);
            }
            let (name, kind) =
                if is_constructor { (simple_name(&target.type_name), "constructor") } else { (name, "method") };
            Ok(declared.or_else(|| {
                Some(Method::outside(target.type_name.clone(), name.into(), &target.parameters, kind.into()))
            }))
        };
        let dialect = self.dialects().of(buffer.file);
        contain_panic(|| self.extractor().extract_text(buffer.file, dialect, buffer.text, read)).map_err(Error::new)?
    }

    /// The declaration of the method or the type at the cursor, if it is in the index.
    pub fn definitions(&self, buffer: Buffer) -> Result<Vec<Mention>> {
        let method = self.method_at(buffer)?;
        if let Some(declaration) = method.as_ref().and_then(Method::declaration) {
            return Ok(vec![declaration]);
        }
        if let Some(accessor) = method
            && let Some(field) = symbols::field_behind(&self.snapshot, &accessor)?
        {
            let mention = |(file, line)| Mention { file, line: line as u32, name: field.name.clone() };
            return Ok(field.file().zip(field.start_line).map(mention).into_iter().collect());
        }
        let name = word_at(buffer).1;
        let snapshot = &self.snapshot;
        let dialect = self.dialects().of(buffer.file);
        let (outline, code) =
            self.extractor().extract_text(buffer.file, dialect, buffer.text, |file| (file.outline, file.code));
        if let Some((_, code)) =
            outline.types.iter().zip(&code.types).find(|(decl, _)| decl.name == name && !name.is_empty())
        {
            return Ok(vec![Mention { file: buffer.file.clone(), line: code.written.start_line, name: name.into() }]);
        }
        // A single import hides the package's own types, and those hide the rest.
        let rank = |row: &TypeRow| {
            let dotted = row.name.replace('$', ".");
            let is_imported = |kind| {
                outline
                    .imports
                    .iter()
                    .any(|it| it.kind == kind && (it.path == dotted || qualify(&it.path, name) == dotted))
            };
            let tests = [
                is_imported(ImportKind::Single),
                qualify(&outline.package, name) == dotted,
                is_imported(ImportKind::OnDemand),
                row.name.contains('$'),
            ];
            tests.iter().position(|&holds| holds)
        };
        let is_named_outside =
            outline.imports.iter().any(|it| it.kind == ImportKind::Single && simple_name(&it.path) == name);
        let mut types =
            methods::types_in(snapshot, &snapshot.places(Key::nickname(name))?, |own| simple_name(own) == name)?;
        types.retain(|row| rank(row).is_some_and(|rank| rank == 0 || !is_named_outside));
        let mention = |row: TypeRow| Mention {
            file: FilePath::new(&row.repo, &row.path),
            line: row.start_line as u32,
            name: name.into(),
        };
        Ok(types.into_iter().min_set_by_key(rank).into_iter().map(mention).collect())
    }

    /// The indexed lines that call a method, directly or through one that it overrides.
    pub fn references(&self, method: &Method) -> Result<Vec<Mention>> {
        let indexed = method
            .file()
            .zip(method.method_id)
            .map(|(file, id)| methods::method_in(&self.snapshot, self.snapshot.manifest.shard_of(&file), id));
        let root = indexed.transpose()?.flatten().unwrap_or_else(|| method.clone());
        let graph = calls::call_graph(
            &self.snapshot,
            vec![root],
            Reach { direction: Direction::Callers, depth: 1, through_overrides: true },
            Tests::Last,
            usize::MAX,
        )?;
        let written = graph.edges.iter().filter(|edge| !edge.manner.implicit && edge.manner.unresolved.is_none());
        let calls = written.filter_map(|edge| Some((graph.methods[edge.caller].file()?, &edge.lines)));
        let mentions = calls.flat_map(|(file, lines)| lines.iter().map(move |&line| (file.clone(), line as u32)));
        Ok(mentions.sorted().dedup().map(|(file, line)| Mention { file, line, name: method.name.clone() }).collect())
    }

    /// A large index has similar methods only with a `searcher`.
    pub fn hover(&self, method: Method, searcher: Option<&Searcher>) -> Result<Hover> {
        let snapshot = &self.snapshot;
        let shard = method.file().and_then(|file| self.snapshot.manifest.shard_of(&file));
        let docs = snapshot.rows::<MethodRow>(shard, &["method_id", "doc"])?;
        let indexed = docs.iter().find(|row| Some(row.method_id) == method.method_id);
        let tags = snapshot.rows::<TagRow>(shard, TagRow::COLUMNS)?;
        let similar = match (indexed.and(snapshot.search_embedding()), searcher) {
            (Some(_), Some(searcher)) if searcher.record(&method).is_some() => {
                searcher.similar(&method, None, SIMILAR_METHODS)?
            }
            (Some(name), _) if similar::is_quick_to_scan(snapshot) => {
                similar::nearest(snapshot, &method, Some(name), SIMILAR_METHODS)?
            }
            _ => Vec::new(),
        };
        Ok(Hover {
            doc: indexed.and_then(|row| row.doc.clone()),
            tags: tags
                .iter()
                .filter(|row| Some(row.method_id) == method.method_id)
                .map(|row| row.tag.clone())
                .collect(),
            similar,
            method,
        })
    }
}

/// The word that the cursor is in or just after, and its offset.
pub fn word_at(Buffer { text, offset, .. }: Buffer<'_>) -> (usize, &str) {
    let (before, after) = text.as_bytes().split_at(offset);
    let start = offset - before.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
    (start, &text[start..offset + after.iter().take_while(|&&byte| is_word_byte(byte)).count()])
}
