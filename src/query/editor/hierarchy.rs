//! One step up or down the hierarchy of calls or of types.

use itertools::Itertools;

use super::meanings::Meaning;
use super::navigate::{Navigator, Spot};
use crate::error::Result;
use crate::query::graph::{implementations, show};
use crate::tables::read::{Declaration, Method, Symbol, symbols};

/// A method at the other end of some calls.
pub struct Calls {
    pub symbol: Symbol,
    pub declaration: Spot,
    /// In the caller.
    pub sites: Vec<Spot>,
}

impl Navigator<'_> {
    pub fn incoming_calls(&self, method: &Method) -> Result<Vec<Calls>> {
        let uses = self.uses(&Symbol::Method(method.clone()))?;
        self.group(uses.into_iter().filter_map(|(spot, caller)| Some((Symbol::Method(caller?), spot))).collect())
    }

    pub fn outgoing_calls(&self, method: &Method) -> Result<Vec<Calls>> {
        let Some(source) = method.file().map(|file| self.source(&file)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        let unsaved = self.buffers().filter(|buffer| buffer.file != source.file).cloned().collect();
        let inside = Navigator { workspace: self.workspace, current: source, unsaved };
        let mut calls = Vec::new();
        for occurrence in inside.meanings()?.occurrences.iter().filter(|it| it.caller == method.method_id) {
            if let Meaning::Symbol(Symbol::Method(_)) = occurrence.meaning {
                let site = Spot { source: inside.current.clone(), range: occurrence.range.clone() };
                calls.extend(inside.symbol(&occurrence.meaning)?.map(|callee| (callee, site)));
            }
        }
        inside.group(calls)
    }

    fn group(&self, calls: Vec<(Symbol, Spot)>) -> Result<Vec<Calls>> {
        let methods = calls.iter().map(|(symbol, _)| symbol.clone()).unique().collect_vec();
        let mut sites = calls.into_iter().into_group_map();
        let mut found = Vec::new();
        for (symbol, declaration) in self.spots(&methods)? {
            found.push(Calls { sites: sites.remove(&symbol).unwrap_or_default(), symbol, declaration });
        }
        Ok(found)
    }

    pub fn supertypes(&self, ty: &Declaration) -> Result<Vec<(Symbol, Spot)>> {
        let snapshot = &self.workspace.snapshot;
        let names = match symbols::type_row(snapshot, ty)? {
            Some(row) => row.supertypes,
            None => show::listing(snapshot, ty, Some(&self.current.file))?.map(|it| it.supertypes).unwrap_or_default(),
        };
        let mut found = Vec::new();
        for name in names {
            found.push(Symbol::Type(symbols::type_called(snapshot, &name, ty.file())?));
        }
        self.spots(&found)
    }

    /// The direct ones.
    pub fn subtypes(&self, ty: &Declaration) -> Result<Vec<(Symbol, Spot)>> {
        let all = implementations::of_symbol(&self.workspace.snapshot, &Symbol::Type(ty.clone()))?;
        self.spots(&all.into_iter().filter(|it| it.via.is_none()).map(|it| it.symbol).collect_vec())
    }
}
