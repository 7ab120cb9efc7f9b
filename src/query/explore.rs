//! The code that bears on a task: its source, the outlines around it, and the calls that join it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::calls::{Direction, Reach, call_graph};
use super::graph::{Tests, show};
use super::page::Window;
use super::search::{Found, Searcher};
use crate::error::Result;
use crate::facts::Text;
use crate::java::javadoc;
use crate::search::{Condition, Kind, Query, words};
use crate::tables::read::{Method, Snapshot, Symbol, symbols};

/// How many results of each search are considered.
const METHODS: usize = 12;
const FILES: usize = 3;
const METHODS_OF_BEST_FILE: usize = 4;
/// Routes are looked for among so many of the methods, and are this many calls long at most.
const JOINED_METHODS: usize = 8;
const ROUTE_CALLS: usize = 3;
const MAX_EDGES: usize = 1500;
/// A call with more possible targets than this says little about where it goes.
const MAX_TARGETS: usize = 8;
const LISTED_CALLERS: usize = 3;

/// Each list has the most relevant first.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Exploration {
    pub outlines: Vec<TypeOutline>,
    pub methods: Vec<Excerpt>,
    /// Each is a chain of calls from one of the methods to another.
    pub routes: Vec<Vec<Method>>,
    /// What else matched, where there was no room for its source.
    pub others: Vec<Method>,
    /// What in the task is probably mistyped.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TypeOutline {
    pub symbol: Symbol,
    pub declaration: String,
    /// The first sentence of its Javadoc.
    pub summary: Option<String>,
    /// Those that share most words with the task first.
    pub members: Vec<OutlinedMember>,
    /// How many members of its own it has.
    pub member_count: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OutlinedMember {
    pub start_line: i32,
    pub declaration: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Excerpt {
    #[serde(flatten)]
    pub method: Method,
    pub end_line: i32,
    pub summary: Option<String>,
    /// Its lines from `source_line` on, without their common indentation. They may stop short of its end.
    pub source: String,
    pub source_line: i32,
    /// Some of those outside tests.
    pub callers: Vec<Method>,
    /// Tests included.
    pub caller_count: usize,
    /// The lines that match best, for when there is no room for all.
    #[serde(skip)]
    pub best_lines: (i32, String),
}

/// All that might be shown. The caller cuts it to its budget.
pub fn explore(searcher: &Searcher, task: &str) -> Result<Exploration> {
    let snapshot = &*searcher.snapshot;
    let mut asked = Query::parse(task)?;
    asked.conditions.retain(|(condition, _)| !matches!(condition, Condition::Kind(_)));
    let sets_tests = asked.conditions.iter().any(|(condition, _)| matches!(condition, Condition::Test(_)));
    if !sets_tests && !words::stems(task.lines().next().unwrap_or_default()).any(|stem| stem == "test") {
        asked.conditions.push((Condition::Test(false), true));
    }
    let search = |kind, path: Option<&Text>, limit| {
        let mut query = asked.clone();
        query.conditions.push((Condition::Kind(kind), true));
        if let Some(path) = path {
            query.conditions.retain(|it| !matches!(it, (Condition::Path(_), true)));
            query.conditions.push((Condition::Path(path.to_string()), true));
        }
        searcher.results(task, query, Window { offset: 0, limit }, None)
    };
    let files = search(Kind::File, None, FILES)?.page.results;
    let anywhere = search(Kind::Method, None, METHODS)?;
    // A task is often about one file, whose methods say little of it one by one.
    let in_best_file = match files.first() {
        Some(file) => search(Kind::Method, file.method.path.as_ref(), METHODS_OF_BEST_FILE)?.page.results,
        None => Vec::new(),
    };

    let mut exploration = Exploration { notes: anywhere.notes, ..Exploration::default() };
    for found in anywhere.page.results.into_iter().interleave(in_best_file).unique_by(|it| it.method.method_id) {
        exploration.methods.extend(excerpt(searcher, found)?);
    }
    // A signature or a getter takes the room of code that does something.
    let is_trivial = |source: &str| source.matches(';').count() <= 1 && source.matches('(').count() <= 1;
    exploration.methods.sort_by_key(|it| is_trivial(&it.source) && !task.contains(it.method.name.as_str()));
    for file in files {
        exploration.outlines.push(outline(snapshot, &file.method, task)?);
    }
    let best = exploration.methods.iter().take(JOINED_METHODS).map(|it| it.method.clone()).collect_vec();
    exploration.routes = routes(snapshot, &best)?;
    Ok(exploration)
}

fn excerpt(searcher: &Searcher, Found { method, end_line, snippet, .. }: Found) -> Result<Option<Excerpt>> {
    let Some(record) = searcher.record(&method) else { return Ok(None) };
    let reach = Reach { direction: Direction::Callers, depth: 1, through_overrides: true };
    let graph = call_graph(&searcher.snapshot, vec![method.clone()], reach, Tests::Exclude, usize::MAX)?;
    Ok(Some(Excerpt {
        source: without_margin(&record.source),
        source_line: record.start_line,
        caller_count: graph.methods.len() - 1 + graph.filtered_out,
        callers: graph.methods.into_iter().skip(1).take(LISTED_CALLERS).collect(),
        best_lines: (snippet.line, snippet.text),
        method,
        end_line,
        summary: record.doc.as_deref().and_then(summary),
    }))
}

fn summary(doc: &str) -> Option<String> {
    words::short_summary(javadoc::plain(doc).split("\n\n").next()?)
}

/// The first line has lost its indentation already.
fn without_margin(source: &str) -> String {
    let later = source.lines().skip(1).filter(|line| !line.trim().is_empty());
    let margin = later.map(words::indentation).min().unwrap_or(0);
    source.lines().map(|line| &line[margin.min(words::indentation(line))..]).join("\n")
}

fn outline(snapshot: &Snapshot, file: &Method, task: &str) -> Result<TypeOutline> {
    let ty = symbols::type_called(snapshot, &file.type_name, file.file())?;
    let shown = show::symbol(snapshot, Symbol::Type(ty))?;
    let asked: Vec<Text> = words::stems(task).filter(|stem| stem.len() > 2).collect();
    let mut own = shown.members.into_iter().filter(|member| member.start_line.is_some()).collect_vec();
    own.sort_by_cached_key(|member| {
        let shared = words::stems(&member.name).filter(|stem| asked.contains(stem)).count();
        (std::cmp::Reverse(shared), member.kind != "method", member.declaration.starts_with("private"))
    });
    let describe = |member: show::Member| OutlinedMember {
        start_line: member.start_line.unwrap_or_default(),
        declaration: member.declaration,
    };
    Ok(TypeOutline {
        symbol: shown.symbol,
        declaration: shown.declaration.unwrap_or_default(),
        summary: shown.doc.as_deref().and_then(summary),
        member_count: own.len(),
        members: own.into_iter().map(describe).collect(),
    })
}

/// The shortest chains from each method to the others. One that is part of another is left out.
fn routes(snapshot: &Snapshot, methods: &[Method]) -> Result<Vec<Vec<Method>>> {
    let mut routes = Vec::new();
    for start in methods {
        let reach = Reach { direction: Direction::Callees, depth: ROUTE_CALLS, through_overrides: true };
        let graph = call_graph(snapshot, vec![start.clone()], reach, Tests::Exclude, MAX_EDGES)?;
        let targets = graph.edges.iter().filter_map(|edge| Some((edge.caller, edge.manner.via.as_ref()?))).counts();
        let mut reached_from = vec![None; graph.methods.len()];
        for edge in &graph.edges {
            let is_vague = edge.manner.via.as_ref().is_some_and(|via| targets[&(edge.caller, via)] > MAX_TARGETS);
            if edge.callee != 0 && !is_vague && (edge.caller == 0 || reached_from[edge.caller].is_some()) {
                reached_from[edge.callee].get_or_insert(edge.caller);
            }
        }
        for (end, method) in graph.methods.iter().enumerate() {
            if reached_from[end].is_some() && methods.contains(method) {
                let backwards = std::iter::successors(Some(end), |&at| reached_from[at]).collect_vec();
                routes.push(backwards.into_iter().rev().map(|at| graph.methods[at].clone()).collect_vec());
            }
        }
    }
    let is_part = |route: &[Method]| {
        routes.iter().any(|other| other.len() > route.len() && other.windows(route.len()).any(|part| part == route))
    };
    Ok(routes.iter().filter(|route| !is_part(route)).cloned().collect())
}
