//! From a name in a buffer to its declaration, and to its uses.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::meanings::{Meaning, Meanings, Occurrence};
use super::outline::{self, Lines, Outlined};
use super::sources::Source;
use super::workspace::Workspace;
use crate::error::Result;
use crate::facts::FilePath;
use crate::facts::code::Position;
use crate::query::graph::{file, implementations, overrides, uses};
use crate::tables::read::{Method, Symbol, methods, symbols};

/// Answers about one buffer.
pub struct Navigator<'n> {
    pub workspace: &'n Workspace,
    pub current: Source,
    /// The other buffers that differ from their files.
    pub unsaved: Vec<Source>,
}

/// A name in a text.
#[derive(Clone)]
pub struct Spot {
    pub source: Source,
    pub range: Range<usize>,
}

/// A declaration, with the text that it is in.
pub struct Located {
    pub source: Source,
    pub declared: Outlined,
}

impl Located {
    pub fn spot(&self) -> Spot {
        Spot { source: self.source.clone(), range: self.declared.name.clone() }
    }
}

impl Navigator<'_> {
    pub fn meanings(&self) -> Result<Arc<Meanings>> {
        self.workspace.meanings(&self.current)
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = &Source> {
        [&self.current].into_iter().chain(&self.unsaved)
    }

    fn buffer(&self, file: &FilePath) -> Option<&Source> {
        self.buffers().find(|buffer| buffer.file == *file)
    }

    pub(super) fn source(&self, file: &FilePath) -> Result<Option<Source>> {
        self.buffer(file).map_or_else(|| self.workspace.saved_source(file), |buffer| Ok(Some(buffer.clone())))
    }

    /// The types, fields and methods that are named at an offset. After `new`, that is a constructor and its class.
    pub fn symbols_at(&self, offset: usize) -> Result<Vec<Symbol>> {
        self.meanings()?.all_at(offset).iter().filter_map(|it| self.symbol(&it.meaning).transpose()).collect()
    }

    /// With its place, if it is in the buffer or in the index.
    pub fn symbol(&self, meaning: &Meaning) -> Result<Option<Symbol>> {
        let snapshot = &self.workspace.snapshot;
        let named = match meaning {
            Meaning::Local(_) => return Ok(None),
            Meaning::Symbol(symbol) if symbol.place().is_some() => return Ok(Some(symbol.clone())),
            Meaning::Symbol(symbol) => symbol,
            Meaning::Accessor(owner, name) => {
                return Ok(symbols::accessed_field(snapshot, owner, name, &self.current.file)?.map(Symbol::Field));
            }
        };
        if let Some(own) = outline::find(&self.meanings()?.declarations, named) {
            return Ok(Some(own.symbol.clone()));
        }
        let ty = symbols::type_called(snapshot, named.type_name(), Some(self.current.file.clone()))?;
        let Some(file) = ty.file() else { return Ok(Some(named.clone())) };
        let declared = file::declarations(snapshot, &file)?.into_iter().map(|it| it.symbol).collect_vec();
        // What is not written, such as an enum's `values`, is shown by its type.
        Ok(Some(outline::closest(&declared, |it| it, named).cloned().unwrap_or(Symbol::Type(ty))))
    }

    /// It parses the file, and so is for a few symbols.
    pub fn locate(&self, symbol: &Symbol) -> Result<Option<Located>> {
        let source = match symbol.place() {
            Some((file, _)) => self.source(&file)?,
            None => self.workspace.library_source(symbol.type_name(), &self.current.file)?,
        };
        let Some(source) = source else { return Ok(None) };
        let declarations = self.workspace.declarations(&source)?;
        let owner = || outline::find(&declarations, &super::meanings::type_symbol(symbol.type_name()));
        let declared = outline::find(&declarations, symbol).or_else(owner).cloned();
        Ok(declared.map(|declared| Located { source, declared }))
    }

    /// The names of any number of declarations, in their order. Most are placed by the index.
    pub fn spots(&self, all: &[Symbol]) -> Result<Vec<(Symbol, Spot)>> {
        let file_of = |symbol: &Symbol| symbol.place().map(|(file, _)| file);
        let in_file = |same: &[Symbol]| {
            let mut found = Vec::new();
            let Some(file) = file_of(&same[0]).filter(|file| self.buffer(file).is_none()) else {
                for symbol in same {
                    found.extend(self.locate(symbol)?.map(|located| (symbol.clone(), located.spot())));
                }
                return Ok(found);
            };
            let Some(source) = self.source(&file)? else { return Ok(found) };
            let declared = file::declarations(&self.workspace.snapshot, &file)?;
            let mut lines = Lines::new(&source.text);
            for symbol in same {
                if let Some(own) = outline::closest(&declared, |it| &it.symbol, symbol) {
                    let range = lines.word(position(own.position));
                    found.push((symbol.clone(), Spot { source: source.clone(), range }));
                }
            }
            Ok(found)
        };
        let parts: Vec<_> = all.par_chunk_by(|a, b| file_of(a) == file_of(b)).map(in_file).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    pub fn definition(&self, offset: usize) -> Result<Option<Spot>> {
        let meanings = self.meanings()?;
        let Some(Occurrence { meaning, .. }) = meanings.at(offset) else { return Ok(None) };
        if let Meaning::Local(start) = *meaning {
            let range = outline::word_from(&self.current.text, start);
            return Ok(Some(Spot { source: self.current.clone(), range }));
        }
        Ok(self.spots(self.symbol(meaning)?.as_slice())?.pop().map(|(_, spot)| spot))
    }

    pub fn implementations(&self, offset: usize) -> Result<Vec<Spot>> {
        let Some(symbol @ (Symbol::Type(_) | Symbol::Method(_))) = self.symbols_at(offset)?.pop() else {
            return Ok(Vec::new());
        };
        let found = implementations::of_symbol(&self.workspace.snapshot, &symbol)?;
        let spots = self.spots(&found.into_iter().map(|it| it.symbol).collect_vec())?;
        Ok(spots.into_iter().map(|(_, spot)| spot).collect())
    }

    /// For a method, those of the methods above and below it too. The declaration comes first.
    pub fn references(&self, offset: usize, with_declaration: bool) -> Result<Vec<Spot>> {
        let meanings = self.meanings()?;
        let Some(Occurrence { meaning, .. }) = meanings.at(offset) else { return Ok(Vec::new()) };
        let mut spots = Vec::from_iter(if with_declaration { self.definition(offset)? } else { None });
        if let Meaning::Local(start) = *meaning {
            for it in meanings.occurrences.iter().filter(|it| !it.is_declaration) {
                if matches!(it.meaning, Meaning::Local(other) if other == start) {
                    spots.push(Spot { source: self.current.clone(), range: it.range.clone() });
                }
            }
        } else if let Some(symbol) = self.symbol(meaning)? {
            spots.extend(self.uses(&symbol)?.into_iter().map(|(spot, _)| spot));
            if let Symbol::Method(method) = &symbol {
                spots.append(&mut self.static_imports(method)?);
            }
        }
        Ok(spots)
    }

    /// The index has these only as imports of the method's type.
    fn static_imports(&self, method: &Method) -> Result<Vec<Spot>> {
        let snapshot = &self.workspace.snapshot;
        let mut found = Vec::new();
        let is_static = |located: Located| located.header().split(' ').any(|word| word == "static");
        if !self.locate(&Symbol::Method(method.clone()))?.is_some_and(is_static) {
            return Ok(found);
        }
        let owner = Symbol::Type(symbols::type_called(snapshot, &method.type_name, method.file())?);
        let imports = uses::of_symbol(snapshot, &owner)?.into_iter().filter(|used| used.kind == "import");
        for same in imports.collect_vec().chunk_by(|a, b| a.file() == b.file()) {
            let Some(source) = self.source(&same[0].file())? else { continue };
            let mut lines = Lines::new(&source.text);
            for import in same {
                let type_end = lines.word(position([import.line, import.col])).end;
                let range = outline::word_from(&source.text, type_end + 1);
                if source.text[range.clone()] == *method.name {
                    found.push(Spot { source: source.clone(), range });
                }
            }
        }
        Ok(found)
    }

    /// In the order of their paths. A call comes with the method that makes it.
    pub(super) fn uses(&self, symbol: &Symbol) -> Result<Vec<(Spot, Option<Method>)>> {
        let snapshot = &self.workspace.snapshot;
        let mut indexed = uses::of_symbol(snapshot, symbol)?;
        indexed.retain(|it| !it.manner.implicit && it.manner.unresolved.is_none() && self.buffer(&it.file()).is_none());
        let in_file = |same: &[uses::Use]| {
            let Some(source) = self.source(&same[0].file())? else { return Ok(Vec::new()) };
            let shard = snapshot.manifest.shard_of(&source.file);
            let mut lines = Lines::new(&source.text);
            let mut found = Vec::new();
            for used in same {
                let caller = used.method_id.filter(|_| matches!(symbol, Symbol::Method(_)));
                let caller = caller.map(|id| methods::method_in(snapshot, shard, id)).transpose()?.flatten();
                found.push((
                    Spot { source: source.clone(), range: lines.word(position([used.line, used.col])) },
                    caller,
                ));
            }
            Ok(found)
        };
        let by_file = indexed.par_chunk_by(|a, b| (&a.repo, &a.path) == (&b.repo, &b.path));
        let mut found = by_file.map(in_file).collect::<Result<Vec<_>>>()?.concat();
        found.append(&mut self.uses_in_buffers(symbol)?);
        found.sort_by(|(a, _), (b, _)| (&a.source.path, a.range.start).cmp(&(&b.source.path, b.range.start)));
        found.dedup_by(|(a, _), (b, _)| a.range == b.range && a.source.path == b.source.path);
        Ok(found)
    }

    fn uses_in_buffers(&self, symbol: &Symbol) -> Result<Vec<(Spot, Option<Method>)>> {
        let snapshot = &self.workspace.snapshot;
        let mut family = vec![symbol.clone()];
        if let Symbol::Method(method) = symbol {
            // As in the index: a call of `Object`'s method on some other type says nothing about this one.
            let above = overrides::above(snapshot, method)?.into_iter().filter(|it| it.type_name != "java.lang.Object");
            family.extend(above.chain(overrides::below(snapshot, method)?).map(Symbol::Method));
        }
        let mut found = Vec::new();
        for buffer in self.buffers() {
            let meanings = self.workspace.meanings(buffer)?;
            for occurrence in meanings.occurrences.iter().filter(|it| !it.is_declaration) {
                if family.iter().any(|symbol| stands_for(&occurrence.meaning, symbol)) {
                    let caller = meanings.declarations.iter().find_map(|it| match &it.symbol {
                        Symbol::Method(method) if method.method_id == occurrence.caller => Some(method.clone()),
                        _ => None,
                    });
                    found.push((Spot { source: buffer.clone(), range: occurrence.range.clone() }, caller));
                }
            }
        }
        Ok(found)
    }
}

fn position([line, col]: [i32; 2]) -> Position {
    Position { line: line as u32, col: col as u32 }
}

fn stands_for(meaning: &Meaning, symbol: &Symbol) -> bool {
    match (meaning, symbol) {
        (Meaning::Symbol(Symbol::Method(one)), Symbol::Method(other)) if other.method_id.is_some() => {
            one.method_id == other.method_id
        }
        (Meaning::Symbol(Symbol::Method(one)), Symbol::Method(other)) => {
            one.type_name == other.type_name && one.signature == other.signature
        }
        (Meaning::Symbol(Symbol::Type(one)), Symbol::Type(other)) => one.type_name == other.type_name,
        (Meaning::Symbol(Symbol::Field(one)), Symbol::Field(other)) => {
            one.type_name == other.type_name && one.name == other.name
        }
        (Meaning::Accessor(owner, name), Symbol::Field(field)) => {
            let inside = owner.strip_prefix(field.type_name.as_str());
            field.name == name && inside.is_some_and(|rest| rest.is_empty() || rest.starts_with('$'))
        }
        _ => false,
    }
}
