//! The shortest chain of calls from one symbol to another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Tests, uses};
use crate::error::{Error, Result};
use crate::facts::{MethodId, Text};
use crate::store::{Shard, Where};
use crate::tables::read::{Method, Snapshot, Symbol, methods, symbols, users};
use crate::tables::{CallRow, MethodRow, OverrideRow, TypeRow};

const CALL_COLUMNS: &[&str] = &["method_id", "line", "receiver_type", "target_id", "is_direct", "target_file"];

// A chain of plain calls is surer than a shorter one that needs the right override to run.
const CALL_COST: u32 = 2;
const OVERRIDE_COST: u32 = 3;
const TEST_COST: u32 = 100;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Step {
    pub from: Method,
    /// In the file of `from`.
    pub line: i32,
    pub kind: StepKind,
    pub to: Symbol,
    /// The method that the call names, when `to` only overrides it.
    pub via: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Calls,
    /// `to` is a method of a class inside `from`, such as a listener's, and is called by whatever is given that class.
    Declares,
    /// `to` is a field or a library's type.
    Uses,
}

/// How a method was first reached.
#[derive(Clone)]
struct Arrival {
    from: MethodId,
    line: i32,
    kind: StepKind,
    via: Option<String>,
}

/// `None` if there is no chain. It is empty if a method is both a start and an end.
pub fn shortest(snapshot: &Snapshot, from: &[Symbol], to: &[Symbol], tests: Tests) -> Result<Option<Vec<Step>>> {
    let mut search = Search::new(snapshot, tests)?;
    for symbol in from {
        let starts = methods_of(snapshot, symbol)?;
        if starts.is_empty() {
            let cause = format!("{symbol:#} has no code in the index, so it calls nothing");
            return Err(Error::not_found(cause).hint("start from a method or a type of the sources"));
        }
        for method in starts {
            search.reach(method, 0, None)?;
        }
    }
    let ends = ends(snapshot, to)?;
    let mut settled = FxHashSet::default();
    while let Some(Reverse((cost, id))) = search.pending.pop() {
        if !settled.insert(id) {
            continue;
        }
        if let Some(end) = ends.get(&id) {
            let mut steps = search.steps_to(id);
            if let Some((line, to)) = end {
                let kind = if matches!(to, Symbol::Method(_)) { StepKind::Calls } else { StepKind::Uses };
                steps.push(Step { from: search.reached[&id].0.clone(), line: *line, kind, to: to.clone(), via: None });
            }
            return Ok(Some(steps));
        }
        search.expand(id, cost)?;
    }
    Ok(None)
}

/// The methods at which a chain ends. For a symbol without code, they are its users, each with the last step.
fn ends(snapshot: &Snapshot, symbols: &[Symbol]) -> Result<FxHashMap<MethodId, Option<(i32, Symbol)>>> {
    let mut ends = FxHashMap::default();
    for symbol in symbols {
        if matches!(symbol, Symbol::Field(_)) || symbol.place().is_none() {
            for used in uses::of_symbol(snapshot, symbol)?.into_iter().filter(|used| used.manner.unresolved.is_none()) {
                if let Some(id) = used.method_id {
                    ends.entry(id).or_insert_with(|| Some((used.line, symbol.clone())));
                }
            }
        } else {
            ends.extend(methods_of(snapshot, symbol)?.iter().filter_map(|method| Some((method.method_id?, None))));
        }
    }
    Ok(ends)
}

/// A method itself, a type's methods, or a field's initialiser.
fn methods_of(snapshot: &Snapshot, symbol: &Symbol) -> Result<Vec<Method>> {
    let Some((file, _)) = symbol.place() else { return Ok(Vec::new()) };
    let belongs = |row: &&MethodRow| match symbol {
        Symbol::Method(method) => Some(row.method_id) == method.method_id,
        Symbol::Type(ty) => row.type_name == ty.type_name,
        Symbol::Field(field) => row.type_name == field.type_name && row.signature == field.name,
    };
    let rows = methods::rows_in(snapshot, snapshot.manifest.shard_of(&file))?;
    Ok(rows.iter().filter(|row| row.path == file.path).filter(belongs).map(Method::from).collect())
}

struct Search<'s> {
    snapshot: &'s Snapshot,
    tests: Tests,
    /// For each method, those that override it, with the keys of their files and any class that only inherits them.
    overriders: FxHashMap<MethodId, Vec<OverrideRow>>,
    reached: FxHashMap<MethodId, (Method, u32, Option<Arrival>)>,
    pending: BinaryHeap<Reverse<(u32, MethodId)>>,
}

impl<'s> Search<'s> {
    fn new(snapshot: &'s Snapshot, tests: Tests) -> Result<Self> {
        let columns = ["method_id", "target_id", "inherited_by", "method_file"];
        let overrides = snapshot.scan(&columns, |row: OverrideRow| Some((row.target_id?, row)))?;
        let overriders = overrides.into_iter().into_group_map().into_iter().collect();
        Ok(Self { snapshot, tests, overriders, reached: FxHashMap::default(), pending: BinaryHeap::new() })
    }

    fn expand(&mut self, id: MethodId, cost: u32) -> Result<()> {
        let snapshot = self.snapshot;
        let caller = self.reached[&id].0.clone();
        let shard = caller.file().and_then(|file| snapshot.manifest.shard_of(&file));
        for call in snapshot.rows_where::<CallRow>(shard, CALL_COLUMNS, Where::IdIs("method_id", id))? {
            let Some(target_id) = call.target_id else { continue };
            let Some(target) = super::overrides::in_file(snapshot, call.target_file, target_id)? else { continue };
            let arrival = Arrival { from: id, line: call.line, kind: StepKind::Calls, via: None };
            if !call.is_direct {
                let via = Arrival { via: Some(target.to_string()), ..arrival.clone() };
                for overrider in self.overriders_on(&target, call.receiver_type.as_ref(), &caller)? {
                    self.reach(overrider, cost + OVERRIDE_COST, Some(via.clone()))?;
                }
            }
            self.reach(target, cost + CALL_COST, Some(arrival))?;
        }
        for inner in declared_inside(snapshot, shard, &caller)? {
            let line = inner.start_line.unwrap_or_default();
            self.reach(
                inner,
                cost + OVERRIDE_COST,
                Some(Arrival { from: id, line, kind: StepKind::Declares, via: None }),
            )?;
        }
        Ok(())
    }

    /// The overrides that a call can run, given the type that it is made on.
    fn overriders_on(&self, target: &Method, receiver: Option<&Text>, caller: &Method) -> Result<Vec<Method>> {
        let Some(rows) = target.method_id.and_then(|id| self.overriders.get(&id)) else { return Ok(Vec::new()) };
        // An unqualified call is on the caller's own class, unless it is on one around that.
        let is_on_self = receiver.is_none() && self.is_subtype(caller, &target.type_name)?;
        let receiver = receiver.or(is_on_self.then_some(&caller.type_name)).filter(|it| **it != target.type_name);
        let mut found = Vec::new();
        for row in rows {
            let Some(method) = super::overrides::in_file(self.snapshot, row.method_file, row.method_id)? else {
                continue;
            };
            if row.inherited_by.is_some() || receiver.map_or(Ok(true), |receiver| self.is_subtype(&method, receiver))? {
                found.push(method);
            }
        }
        Ok(found)
    }

    fn is_subtype(&self, member: &Method, above: &Text) -> Result<bool> {
        let shard = member.file().and_then(|file| self.snapshot.manifest.shard_of(&file));
        let types = self.snapshot.rows::<TypeRow>(shard, symbols::TYPE_COLUMNS)?;
        let is_it = |row: &TypeRow| row.name == member.type_name && row.ancestors.contains(above);
        Ok(member.type_name == above || types.iter().any(is_it))
    }

    fn reach(&mut self, method: Method, cost: u32, arrival: Option<Arrival>) -> Result<()> {
        let (Some(id), Some(file)) = (method.method_id, method.file()) else { return Ok(()) };
        let is_test = arrival.is_some() && users::is_test(self.snapshot, &file)?;
        let cost = if is_test && self.tests == Tests::Last { cost + TEST_COST } else { cost };
        let is_better = self.reached.get(&id).is_none_or(|(_, known, _)| cost < *known);
        if is_better && !(is_test && self.tests == Tests::Exclude) {
            self.reached.insert(id, (method, cost, arrival));
            self.pending.push(Reverse((cost, id)));
        }
        Ok(())
    }

    fn steps_to(&self, mut id: MethodId) -> Vec<Step> {
        let mut steps = Vec::new();
        while let (to, _, Some(Arrival { from, line, kind, via })) = self.reached[&id].clone() {
            steps.push(Step { from: self.reached[&from].0.clone(), line, kind, to: Symbol::Method(to), via });
            id = from;
        }
        steps.reverse();
        steps
    }
}

/// The methods of the anonymous and local classes in a method. Their rows follow its own.
fn declared_inside(snapshot: &Snapshot, shard: Option<&Shard>, outer: &Method) -> Result<Vec<Method>> {
    let rows = methods::rows_in(snapshot, shard)?;
    let file = outer.file().unwrap_or_default();
    let from = rows.partition_point(|row| (&row.path, Some(row.start_line)) < (&file.path, outer.start_line));
    let mut rest = rows[from..].iter().skip_while(|row| Some(row.method_id) != outer.method_id);
    let Some(own) = rest.next() else { return Ok(Vec::new()) };
    let is_local = |row: &MethodRow| {
        let inner = row.type_name.strip_prefix(own.type_name.as_str()).and_then(|rest| rest.strip_prefix('$'));
        inner.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_digit()))
    };
    let inside = rest.take_while(|row| row.path == own.path && row.end_line <= own.end_line && is_local(row));
    Ok(inside.map(Method::from).collect())
}
