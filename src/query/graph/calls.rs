//! Callers and callees. The recorded lookups say which files mention a method, so only their shards are read.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::Result;
use crate::facts::Text;
use crate::store::Shard;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;
use crate::tables::{CallRow, LookupRow, OverrideRow};

const METHODS_AT_ONCE: usize = 64;
const CALL_COLUMNS: &[&str] = &[
    "method_id",
    "line",
    "kind",
    "callee",
    "receiver_type",
    "target_type",
    "target_parameters",
    "target_id",
    "unresolved",
];
/// Enough to find the calls of a method that is in the index.
const LINK_COLUMNS: &[&str] = &["method_id", "line", "target_id"];
const OVERRIDE_COLUMNS: &[&str] = &["method_id", "name", "target_type", "target_parameters", "target_id"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Callers,
    Callees,
}

#[derive(Debug, Clone, Copy)]
pub struct Reach {
    pub direction: Direction,
    pub depth: usize,
    /// Whether a call also reaches the methods that override its target.
    pub through_overrides: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct CallGraph {
    /// The methods asked about come first.
    pub methods: Vec<Method>,
    pub roots: usize,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize)]
pub struct Edge {
    /// A position in `methods`.
    pub caller: usize,
    pub callee: usize,
    /// The lines of the calls, in the caller's file.
    pub lines: Vec<i32>,
    /// The method that the calls name, when the callee only overrides it.
    pub via: Option<String>,
    /// Why the callee is only a name.
    pub unresolved: Option<Text>,
}

/// The calls between one method and another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Link {
    other: Method,
    via: Option<String>,
    unresolved: Option<Text>,
}

/// Breadth first, so each method appears at its least depth. It may stop once it has `enough_edges`.
pub fn call_graph(snapshot: &Snapshot, roots: Vec<Method>, reach: Reach, enough_edges: usize) -> Result<CallGraph> {
    let mut positions: HashMap<Method, usize> = roots.iter().cloned().zip(0..).collect();
    let mut graph = CallGraph { roots: roots.len(), methods: roots, edges: Vec::new() };
    let mut level = 0..0;
    let mut depth = 0;
    while graph.edges.len() < enough_edges {
        if level.is_empty() {
            level = level.end..graph.methods.len();
            depth += 1;
        }
        if level.is_empty() || depth > reach.depth {
            break;
        }
        let frontier = level.start..level.end.min(level.start + METHODS_AT_ONCE);
        let expand = |method: &Method| match reach.direction {
            Direction::Callers => callers_of(snapshot, method, reach.through_overrides),
            Direction::Callees => callees_of(snapshot, method, reach.through_overrides),
        };
        let found: Vec<_> = graph.methods[frontier.clone()].par_iter().map(expand).collect::<Result<_>>()?;
        level.start = frontier.end;
        for (from, calls) in frontier.zip(found) {
            let mut lines = calls.iter().cloned().into_group_map();
            for (link, lines) in calls.into_iter().filter_map(|(link, _)| lines.remove_entry(&link)) {
                let to = *positions.entry(link.other).or_insert_with_key(|method| {
                    graph.methods.push(method.clone());
                    graph.methods.len() - 1
                });
                let (caller, callee) = if reach.direction == Direction::Callers { (to, from) } else { (from, to) };
                graph.edges.push(Edge {
                    caller,
                    callee,
                    lines: lines.into_iter().dedup().collect(),
                    via: link.via,
                    unresolved: link.unresolved,
                });
            }
        }
    }
    Ok(graph)
}

/// A few methods that are called often, to show a newcomer.
pub fn some_called_methods(snapshot: &Snapshot) -> Result<Vec<Method>> {
    let calls = snapshot.rows::<CallRow>(snapshot.manifest.shards().map(|(_, shard)| shard).next(), CALL_COLUMNS)?;
    let called = calls
        .iter()
        .filter(|call| call.kind == "call" && call.target_id.is_some())
        .filter_map(Method::called_by)
        .counts();
    Ok(called
        .into_iter()
        .k_smallest_by_key(10, |(method, calls)| (std::cmp::Reverse(*calls), method.to_string()))
        .map(|(it, _)| it)
        .collect())
}

fn callers_of(snapshot: &Snapshot, method: &Method, through_overrides: bool) -> Result<Vec<(Link, i32)>> {
    let mut calls = calls_of(snapshot, method, None)?;
    let overrides =
        snapshot.rows::<OverrideRow>(shard_with(snapshot, method).filter(|_| through_overrides), OVERRIDE_COLUMNS)?;
    for row in overrides.iter().filter(|row| Some(row.method_id) == method.method_id) {
        let outside =
            Method::outside(row.target_type.clone(), row.name.clone(), &row.target_parameters, method.kind.clone());
        let above = indexed(snapshot, outside, row.target_id)?;
        calls.append(&mut calls_of(snapshot, &above, Some(above.to_string()))?);
    }
    Ok(calls)
}

fn calls_of(snapshot: &Snapshot, target: &Method, via: Option<String>) -> Result<Vec<(Link, i32)>> {
    // Every class overrides `Object`'s methods, so a call on some other type says nothing about this one.
    let needs_object = via.is_some() && target.type_name == "java.lang.Object";
    let is_call = |call: &&CallRow| match target.method_id {
        Some(_) => call.target_id == target.method_id,
        None => {
            call.target_type.as_ref() == Some(&target.type_name)
                && Method::called_by(call).as_ref() == Some(target)
                && (!needs_object || call.receiver_type == call.target_type)
        }
    };
    let in_shard = |shard: &Shard| {
        let calls = snapshot
            .rows::<CallRow>(Some(shard), if target.method_id.is_some() { LINK_COLUMNS } else { CALL_COLUMNS })?;
        let mut found = Vec::new();
        for call in calls.iter().filter(is_call) {
            found.extend(
                methods::method_in(snapshot, Some(shard), call.method_id.unwrap_or_default())?
                    .map(|other| (Link { other, via: via.clone(), unresolved: None }, call.line)),
            );
        }
        Ok(found)
    };
    Ok(shards_mentioning(snapshot, target)?.into_par_iter().map(in_shard).collect::<Result<Vec<_>>>()?.concat())
}

fn callees_of(snapshot: &Snapshot, method: &Method, through_overrides: bool) -> Result<Vec<(Link, i32)>> {
    let mut found = Vec::new();
    for call in snapshot
        .rows::<CallRow>(shard_with(snapshot, method), CALL_COLUMNS)?
        .iter()
        .filter(|call| call.method_id == method.method_id)
    {
        let unknown = || Method {
            signature: call.callee.clone(),
            ..Method::outside("?".into(), call.callee.clone(), &[], call.kind.clone())
        };
        let target = indexed(snapshot, Method::called_by(call).unwrap_or_else(unknown), call.target_id)?;
        let is_virtual = through_overrides && target.kind == "method" && target.method_id.is_some();
        let overriders = if is_virtual { overriders_of(snapshot, &target)? } else { Vec::new() };
        let via = Some(target.to_string());
        found.push((Link { other: target, via: None, unresolved: call.unresolved.clone() }, call.line));
        found.extend(
            overriders.into_iter().map(|other| (Link { other, via: via.clone(), unresolved: None }, call.line)),
        );
    }
    Ok(found)
}

fn overriders_of(snapshot: &Snapshot, method: &Method) -> Result<Vec<Method>> {
    let mut found = Vec::new();
    for shard in shards_mentioning(snapshot, method)? {
        for row in snapshot
            .rows::<OverrideRow>(Some(shard), OVERRIDE_COLUMNS)?
            .iter()
            .filter(|row| row.target_id == method.method_id)
        {
            found.extend(methods::method_in(snapshot, Some(shard), row.method_id)?);
        }
    }
    Ok(found)
}

/// The method's own row, if it has one.
fn indexed(snapshot: &Snapshot, described: Method, id: Option<i64>) -> Result<Method> {
    let Some(id) = id else { return Ok(described) };
    let files = methods::files_declaring(snapshot, &described.type_name)?;
    let found =
        files.iter().find_map(|file| methods::method_in(snapshot, snapshot.manifest.shard_of(file), id).transpose());
    found.unwrap_or(Ok(described))
}

fn shard_with<'s>(snapshot: &'s Snapshot, method: &Method) -> Option<&'s Shard> {
    snapshot.manifest.shard_of(&method.file()?)
}

/// In path order.
fn shards_mentioning<'s>(snapshot: &'s Snapshot, method: &Method) -> Result<Vec<&'s Shard>> {
    let lookups = snapshot.store.lookup::<LookupRow>(snapshot.manifest.runs::<LookupRow>(), method.lookup_key())?;
    let files: Vec<_> = lookups.iter().map(|row| snapshot.places(row.file)).flatten_ok().collect::<Result<_>>()?;
    Ok(files
        .iter()
        .sorted()
        .filter_map(|file| snapshot.manifest.shard_of(file))
        .dedup_by(|a, b| std::ptr::eq(*a, *b))
        .collect())
}
