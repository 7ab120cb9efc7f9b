//! A user's table of labels, as text: from Parquet, or from CSV as a spreadsheet saves it.

use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use crate::error::{Error, IoContext, Result};

pub struct Sheet {
    /// In lower case.
    pub columns: Vec<String>,
    /// Each with its number as the user would count it. Blank ones are left out.
    pub rows: Vec<(u64, Vec<String>)>,
}

impl Sheet {
    /// The heading is the first row with one of the `keys`, so that titles and notes may stand above it.
    pub fn read(path: &Path, keys: &[&str]) -> Result<Self> {
        let bytes = std::fs::read(path).doing("read", path)?;
        let rows = match &bytes[..] {
            [b'P', b'A', b'R', b'1', ..] => parquet_rows(bytes).map_err(Error::new),
            [b'P', b'K', 3, 4, ..] => Err(Error::new("it is a workbook or an archive").hint("save it as CSV")),
            _ => csv_rows(&encoding_rs::UTF_8.decode(&bytes).0, keys).map_err(Error::new),
        };
        let mut rows = rows.map_err(|error| error.about(format!("cannot read {}", path.display())))?;
        rows.retain(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()));
        let titles = rows.iter().position(|(_, cells)| is_heading(cells, keys)).unwrap_or(0);
        let mut rows = rows.into_iter().skip(titles);
        let columns = rows.next().iter().flat_map(|(_, names)| names).map(|name| column_name(name)).collect();
        Ok(Self { columns, rows: rows.collect() })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }
}

/// A whole number without the grouping or the zero decimals that a cell's format adds. Other text is unchanged.
pub fn plain_number(cell: &str) -> String {
    let (whole, _) = cell.rsplit_once(['.', ',']).filter(|(_, it)| matches!(*it, "0" | "00")).unwrap_or((cell, ""));
    let groups: Vec<&str> = whole.split(|it: char| ".,'".contains(it) || it.is_whitespace()).collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3);
    Some(groups.concat()).filter(|digits| is_grouped && digits.parse::<i64>().is_ok()).unwrap_or_else(|| cell.into())
}

fn column_name(cell: &str) -> String {
    cell.to_lowercase().replace(' ', "_")
}

fn is_heading(cells: &[String], keys: &[&str]) -> bool {
    cells.iter().any(|cell| keys.contains(&column_name(cell).as_str()))
}

fn csv_rows(text: &str, keys: &[&str]) -> csv::Result<Vec<(u64, Vec<String>)>> {
    let rows = |delimiter: u8| {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let cells = |record: csv::StringRecord| record.iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
        (1..).zip(reader.into_records()).map(move |(number, record)| Ok((number, cells(record?))))
    };
    // Spreadsheets choose the delimiter by locale. Commas come last, since a lone column of signatures holds them.
    let finds_heading = |&delimiter: &u8| rows(delimiter).flatten().any(|(_, cells)| is_heading(&cells, keys));
    rows(b"\t;".iter().copied().find(finds_heading).unwrap_or(b',')).collect()
}

fn parquet_rows(bytes: Vec<u8>) -> parquet::errors::Result<Vec<(u64, Vec<String>)>> {
    let reader = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
    let names =
        reader.metadata().file_metadata().schema().get_fields().iter().map(|field| field.name().into()).collect();
    let text = |(_, field): (&String, &Field)| match field {
        Field::Str(text) => text.clone(),
        Field::Null => String::new(),
        other => other.to_string(),
    };
    let rows = (1..)
        .zip(reader.get_row_iter(None)?)
        .map(|(number, row)| Ok((number, row?.get_column_iter().map(text).collect())));
    [Ok((0, names))].into_iter().chain(rows).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_of_whole_numbers_are_removed_and_nothing_else() {
        for cell in ["1204", "1,204", "1.204", "1\u{a0}204", "1'204", "1204.0", "1,204.00", "1.204,00"] {
            assert_eq!(plain_number(cell), "1204", "{cell}");
        }
        for cell in ["", "12.5", "1.23457E+18", "n/a", "1,20"] {
            assert_eq!(plain_number(cell), cell);
        }
    }
}
