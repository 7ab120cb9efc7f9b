//! Picks a few rows out of a file. Its columns are cached as Arrow has them, and only the picked rows become structs.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use bytes::Bytes;
use parquet::errors::ParquetError;

use super::format::parquet::{Part, add_rows, batches, footer};
use super::{Object, Store, Table};
use crate::error::{Error, Result};
use crate::facts::{MethodId, fingerprint};

/// A test of one column, which it names. A file that lacks the column has no such rows.
#[derive(Clone, Copy)]
pub enum Where<'a> {
    IdIs(&'static str, MethodId),
    TextIs(&'static str, &'a str),
    NotNull(&'static str),
}

impl Store {
    /// `columns` must include the one that is tested. The others keep their default values.
    pub fn select<T: Table>(&self, object: &Object, columns: &[&str], condition: Where) -> Result<Vec<T>> {
        let damaged = |cause| Error::damaged(&self.path(object), cause);
        let batches = self.cached(object, fingerprint(&("as Arrow", columns)) as usize, || {
            let batches = read_batches(self.bytes(object)?, columns).map_err(damaged)?;
            Ok((batches.iter().map(RecordBatch::get_array_memory_size).sum(), batches))
        })?;
        pick(&batches, condition).map_err(damaged)
    }
}

fn read_batches(file: Bytes, columns: &[&str]) -> Result<Vec<RecordBatch>, ParquetError> {
    let footer = footer(&file)?;
    let reader = batches(file, footer, Part { columns: Some(columns), ..Part::default() })?;
    Ok(reader.collect::<Result<_, _>>()?)
}

fn pick<T: Table>(batches: &[RecordBatch], condition: Where) -> Result<Vec<T>, ParquetError> {
    let mut rows = Vec::new();
    for batch in batches {
        let positions = condition.positions_in(batch).unwrap_or_default();
        if !positions.is_empty() {
            add_rows(&take_record_batch(batch, &UInt32Array::from(positions))?, &mut rows)?;
        }
    }
    Ok(rows)
}

impl Where<'_> {
    fn positions_in(self, batch: &RecordBatch) -> Option<Vec<u32>> {
        let (Self::IdIs(name, _) | Self::TextIs(name, _) | Self::NotNull(name)) = self;
        let column = batch.column_by_name(name)?;
        let mut positions: Vec<u32> = match self {
            Self::IdIs(_, id) => {
                let ids = column.as_primitive_opt::<Int64Type>()?.values();
                (0..).zip(ids).filter(|&(_, &own)| own == id).map(|(at, _)| at).collect()
            }
            Self::TextIs(_, text) => {
                let texts = column.as_string_view_opt()?;
                (0..column.len() as u32).filter(|&at| texts.value(at as usize) == text).collect()
            }
            Self::NotNull(_) => (0..column.len() as u32).collect(),
        };
        // What stands in the place of a null may be anything.
        if let Some(nulls) = column.nulls() {
            positions.retain(|&at| nulls.is_valid(at as usize));
        }
        Some(positions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Text;
    use crate::store::format::parquet::{Audience, Encoder};
    use crate::table;

    table! {
        /// A column of each kind.
        pub struct Row in "rows" {
            line: i32,
            id: Option<MethodId>,
            name: Option<Text>,
            words: Option<Vec<Text>>,
        }
    }

    #[test]
    fn the_picked_rows_are_those_that_a_filter_keeps() {
        let row = |line: i32| Row {
            line,
            id: (line % 3 > 0).then_some(i64::from(line % 7)),
            name: (line % 5 > 0).then(|| "a.long.package.Name".repeat(line as usize % 2).into()),
            words: (line % 4 > 0).then(|| vec!["int".into(); line as usize % 3]),
        };
        // More than one batch.
        let all: Vec<Row> = (0..20_000).map(row).collect();
        let mut encoder = Encoder::new(Vec::new(), Row::INFO, Audience::Index).unwrap();
        encoder.push_group(&all).unwrap();
        let columns = ["line", "id", "name", "words"];
        let batches = read_batches(encoder.finish().unwrap().into(), &columns).unwrap();

        let check = |condition, keep: fn(&Row) -> bool| {
            let expected: Vec<Row> = all.iter().filter(|row| keep(row)).cloned().collect();
            assert!(pick::<Row>(&batches, condition).unwrap() == expected);
        };
        check(Where::IdIs("id", 0), |row| row.id == Some(0));
        check(Where::TextIs("name", ""), |row| row.name.as_deref() == Some(""));
        check(Where::TextIs("name", "a.long.package.Name"), |row| row.line % 2 == 1 && row.line % 5 > 0);
        check(Where::NotNull("id"), |row| row.id.is_some());
        check(Where::NotNull("absent"), |_| false);
    }
}
