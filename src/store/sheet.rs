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
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).doing("read", path)?;
        let rows = match &bytes[..] {
            [b'P', b'A', b'R', b'1', ..] => parquet_rows(bytes).map_err(Error::new),
            [b'P', b'K', 3, 4, ..] => Err(Error::new("it is a workbook or an archive").hint("save it as CSV")),
            _ => csv_rows(&encoding_rs::UTF_8.decode(&bytes).0).map_err(Error::new),
        };
        let rows = rows.map_err(|error| error.about(format!("cannot read {}", path.display())))?;
        let mut rows = rows.into_iter().filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()));
        let columns =
            rows.next().into_iter().flat_map(|(_, names)| names).map(|name| name.to_lowercase().replace(' ', "_"));
        Ok(Self { columns: columns.collect(), rows: rows.collect() })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }
}

fn csv_rows(text: &str) -> csv::Result<Vec<(u64, Vec<String>)>> {
    // Spreadsheets choose the delimiter by locale. No column that dendra reads has one in its name.
    let heading = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter = heading.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b'\t');
    let mut builder = csv::ReaderBuilder::new();
    let records =
        builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes()).into_records();
    let rows = (1..).zip(records).skip(usize::from(heading.starts_with("sep=")));
    rows.map(|(number, record)| Ok((number, record?.iter().map(|cell| cell.trim().into()).collect()))).collect()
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
