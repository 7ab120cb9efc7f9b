//! The whole graph.
//!
//! ```text
//! changes ─► extract ─► embed ─► activate ─┬─► write ──────────────────────┐
//!                                          ├─► places ─────────────────────┤
//!                                          ├─► changed keys ─► stale files ┴─► resolve ─┬─► write ─► derive ─┐
//!                                          │                                            └─► aggregates ──────┤
//!                                          └─► aggregates ───────────────────────────────────────────────────┴─► manifest
//! ```

use std::sync::Arc;

use timely::dataflow::Scope;
use timely::dataflow::operators::{Concat, Concatenate, ToStream};

use super::aggregate::aggregate;
use super::derive::derive;
use super::embed::{activate, embed};
use super::extract::extract;
use super::handle::Handle;
use super::invalidate::{changed_keys, declarations, stale_files};
use super::manifest::{Next, assemble, plan_resolution};
use super::operators::Flow;
use super::parser::Parser;
use super::plan::Plan;
use super::resolve::resolve;
use super::run::Run;
use super::tables::Tables;
use super::write::{leave_receipts, write};
use crate::store::Table;
use crate::tables::PlaceRow;
use crate::tables::kinds::Time;

pub struct Outputs<'s> {
    /// On the first worker.
    pub next: Flow<'s, Next>,
    /// Each shard, after each stage that wrote it, on the worker that did.
    pub written: Flow<'s, Handle>,
}

/// Only the first worker has the plan.
pub fn build<'s>(scope: Scope<'s, Time>, run: &Arc<Run>, tables: &Tables, mut plan: Option<Plan>) -> Outputs<'s> {
    let parser = Parser::shared(run);
    let jobs = plan.as_mut().map(|plan| std::mem::take(&mut plan.extraction)).to_stream(scope);
    let modules = plan.as_mut().map(|plan| std::mem::take(&mut plan.module_changes)).unwrap_or_default();

    // What depends on one file alone.
    let extracted = extract(jobs, &tables.parsed, &parser, run);
    let embedded = embed(extracted, run);
    let own_rows = activate(embedded, &tables.modelled, run);
    let extracted_shards = leave_receipts(write(own_rows.clone(), run), run);

    // What depends on other files.
    let places = aggregate::<PlaceRow>(own_rows.clone(), 0, run);
    let stale = stale_files(changed_keys(declarations(own_rows.clone(), modules, run)), run);
    let resolution = plan_resolution(plan, extracted_shards.clone(), places, stale, run);
    let resolved_rows = resolve(resolution.clone(), &tables.resolved, &parser, run);
    let resolved_shards = derive(write(resolved_rows.clone(), run), &tables.derived, run);

    // What is counted over all files. The workers take turns at finishing a table.
    let mut counts = Vec::new();
    for table in tables.aggregates.iter().filter(|table| table.name != PlaceRow::INFO.name) {
        let rows = if table.waits_for_resolution(&tables.catalog) {
            own_rows.clone().concat(resolved_rows.clone())
        } else {
            own_rows.clone()
        };
        counts.push((table.build)(rows, counts.len() % run.workers, run));
    }

    let next = assemble(resolution, resolved_shards.clone(), scope.concatenate(counts), &tables.summaries, run);
    Outputs { next, written: extracted_shards.concat(resolved_shards) }
}
