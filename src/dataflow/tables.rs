//! The registered tables, each as the piece of the graph that makes it.

use std::rc::Rc;
use std::sync::Arc;

use super::aggregate::{Counted, aggregate, summarise, summarised};
use super::derive::DerivedTable;
use super::embed::ModelTable;
use super::extract::ParsedTable;
use super::manifest::Summarise;
use super::operators::Flow;
use super::resolve::ResolvedTable;
use super::rows::{Draft, ShardRows};
use super::run::Run;
use crate::store::{Table, TableInfo};
use crate::tables::kinds::{Aggregate, FromModels, FromParsedFile, FromResolvedFile, FromTables, Registry, Summary};
use crate::tables::{Catalog, Origin};

/// By default, dendra's own tables. More can be added through [`Registry`].
pub struct Tables {
    pub catalog: Catalog,
    pub(super) parsed: Vec<ParsedTable>,
    pub(super) modelled: Vec<ModelTable>,
    pub(super) resolved: Vec<ResolvedTable>,
    pub(super) derived: Vec<DerivedTable>,
    pub(super) aggregates: Vec<AggregateTable>,
    pub(super) summaries: Vec<Summarise>,
}

type Build = for<'s> fn(Flow<'s, Rc<ShardRows>>, usize, &Arc<Run>) -> Flow<'s, Counted>;

pub(super) struct AggregateTable {
    pub name: &'static str,
    reads: &'static [&'static TableInfo],
    pub build: Build,
}

impl AggregateTable {
    fn new<T: Aggregate>(build: Build) -> Self {
        Self { name: T::INFO.name, reads: T::READS, build }
    }

    pub fn waits_for_resolution(&self, catalog: &Catalog) -> bool {
        self.reads.iter().any(|input| catalog.origin(input.name) == Some(Origin::ResolvedFile))
    }
}

impl Default for Tables {
    fn default() -> Self {
        let mut tables = Self {
            catalog: Catalog::default(),
            parsed: Vec::new(),
            modelled: Vec::new(),
            resolved: Vec::new(),
            derived: Vec::new(),
            aggregates: Vec::new(),
            summaries: Vec::new(),
        };
        crate::tables::register(&mut tables);
        tables
    }
}

impl Registry for Tables {
    fn parsed<T: FromParsedFile>(&mut self) {
        self.catalog.parsed::<T>();
        self.parsed
            .push(ParsedTable { open: Draft::open::<T>, add_rows: |file, draft| T::rows(file, draft.new_rows()) });
    }

    fn resolved<T: FromResolvedFile>(&mut self) {
        self.catalog.resolved::<T>();
        self.resolved
            .push(ResolvedTable { open: Draft::open::<T>, add_rows: |file, draft| T::rows(file, draft.new_rows()) });
    }

    fn modelled<T: FromModels>(&mut self) {
        self.catalog.modelled::<T>();
        self.modelled.push(ModelTable { name: T::INFO.name, rows: |part, shard| Rc::new(T::rows(part, shard)) });
    }

    fn derived<T: FromTables>(&mut self) {
        self.catalog.derived::<T>();
        self.derived.push(DerivedTable::new::<T>());
    }

    fn aggregate<T: Aggregate>(&mut self) {
        self.catalog.aggregate::<T>();
        self.aggregates.push(AggregateTable::new::<T>(aggregate::<T>));
    }

    fn summary<T: Summary>(&mut self) {
        self.catalog.summary::<T>();
        self.aggregates.push(AggregateTable::new::<T::Of>(summarised::<T>));
        self.summaries.push(summarise::<T>);
    }

    fn whole<T: Table>(&mut self) {
        self.catalog.whole::<T>();
    }
}
