//! Rows to Parquet and back.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Field, Fields, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnPath;

use super::columns::{Layout, Table, TableInfo};

/// Columns whose minimum and maximum let a reader skip a file or a row group.
const WITH_STATISTICS: [&str; 3] = ["key", "repo", "path"];

/// Who will read a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// dendra and DuckDB, which know every encoding.
    Index,
    /// Any tool. It gets only the public columns, in the two encodings that all readers have.
    Export,
}

/// Writes one row group at a time.
pub struct Encoder<W: Write + Send> {
    writer: ArrowWriter<W>,
    /// The positions of the columns that are written.
    columns: Vec<usize>,
    schema: arrow_schema::SchemaRef,
}

impl<W: Write + Send> Encoder<W> {
    pub fn new(out: W, info: &TableInfo, audience: Audience) -> Result<Self, ParquetError> {
        let columns: Vec<usize> = (0..info.columns.len())
            .filter(|&at| audience == Audience::Index || !info.columns[at].doc.is_empty())
            .collect();
        let schema = Arc::new(info.schema().project(&columns)?);
        let options = options(info, audience);
        Ok(Self { writer: ArrowWriter::try_new_with_options(out, schema.clone(), options)?, columns, schema })
    }

    pub fn push_group<T: Table>(&mut self, rows: &[T]) -> Result<(), ParquetError> {
        let arrays = T::encode(rows);
        self.writer.write(&RecordBatch::try_new(
            self.schema.clone(),
            self.columns.iter().map(|&at| arrays[at].clone()).collect(),
        )?)?;
        self.writer.flush()
    }

    pub fn finish(self) -> Result<W, ParquetError> {
        self.writer.into_inner()
    }
}

/// Copies a stored file for any tool, with those of the table's public columns that it has.
pub fn export(file: Bytes, info: &TableInfo, out: impl Write + Send) -> Result<(), ParquetError> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(16384);
    let positions = info.public_columns().filter_map(|column| builder.schema().index_of(column.name).ok());
    let mask = ProjectionMask::roots(builder.parquet_schema(), positions);
    let reader = builder.with_projection(mask).build()?;
    let mut writer = ArrowWriter::try_new_with_options(out, reader.schema(), options(info, Audience::Export))?;
    for batch in reader {
        writer.write(&batch?)?;
    }
    writer.close().map(drop)
}

fn options(info: &TableInfo, audience: Audience) -> ArrowWriterOptions {
    ArrowWriterOptions::new().with_properties(properties(info, audience)).with_skip_arrow_metadata(true)
}

fn properties(info: &TableInfo, audience: Audience) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_created_by("dendra".into())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(16384);
    for column in info.columns {
        let inside_list =
            if matches!((column.data_type)(), DataType::List(_)) { &["list", "element"][..] } else { &[] };
        let path = ColumnPath::new([&[column.name], inside_list].concat().into_iter().map(String::from).collect());
        if WITH_STATISTICS.contains(&column.name) {
            properties = properties.set_column_statistics_enabled(path.clone(), EnabledStatistics::Chunk);
        }
        let encoding = match column.layout {
            Layout::Dictionary => continue,
            _ if audience == Audience::Export => Encoding::PLAIN,
            Layout::Plain => Encoding::PLAIN,
            Layout::Delta => Encoding::DELTA_BINARY_PACKED,
            Layout::Planes => Encoding::BYTE_STREAM_SPLIT,
        };
        properties = properties.set_column_dictionary_enabled(path.clone(), false).set_column_encoding(path, encoding);
    }
    properties.build()
}

pub fn footer(input: &impl ChunkReader) -> Result<ArrowReaderMetadata, ParquetError> {
    let footer = ArrowReaderMetadata::load(input, ArrowReaderOptions::new())?;
    let fields: Fields = footer.schema().fields().iter().map(|field| with_text_as_views(field)).collect();
    if fields == *footer.schema().fields() {
        return Ok(footer);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
}

fn with_text_as_views(field: &Field) -> Field {
    let data_type = match field.data_type() {
        DataType::Utf8 => DataType::Utf8View,
        DataType::List(element) => DataType::List(Arc::new(with_text_as_views(element))),
        other => other.clone(),
    };
    field.clone().with_data_type(data_type)
}

/// Some of a file's bytes, which stand in for it while only they are read.
pub struct Excerpt {
    pub start: u64,
    pub bytes: Bytes,
    pub file_length: u64,
}

impl Excerpt {
    /// For one that reaches the end of its file.
    pub fn footer_start(&self) -> Option<u64> {
        let [length @ .., _, _, _, _] = self.bytes.last_chunk::<8>()?;
        self.file_length.checked_sub(8 + u64::from(u32::from_le_bytes(*length)))
    }
}

impl Length for Excerpt {
    fn len(&self) -> u64 {
        self.file_length
    }
}

impl ChunkReader for Excerpt {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.bytes.get_read(start.wrapping_sub(self.start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.bytes.get_bytes(start.wrapping_sub(self.start), length)
    }
}

/// Which part of a file to decode.
#[derive(Clone, Default)]
pub struct Part<'a> {
    /// By default, all of them.
    pub columns: Option<&'a [&'a str]>,
    pub row_group: Option<usize>,
    /// Within the group, if one is given.
    pub rows: Option<std::ops::Range<usize>>,
}

pub fn decode<T: Table>(
    input: impl ChunkReader + 'static,
    footer: ArrowReaderMetadata,
    part: Part,
) -> Result<Vec<T>, ParquetError> {
    let mut rows = Vec::new();
    for batch in batches(input, footer, part)? {
        add_rows(&batch?, &mut rows)?;
    }
    Ok(rows)
}

pub fn add_rows<T: Table>(batch: &RecordBatch, rows: &mut Vec<T>) -> Result<(), ParquetError> {
    T::decode(batch, rows).ok_or_else(|| ParquetError::General("a column has the wrong type".into()))
}

pub fn batches(
    input: impl ChunkReader + 'static,
    footer: ArrowReaderMetadata,
    part: Part,
) -> Result<ParquetRecordBatchReader, ParquetError> {
    let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input, footer).with_batch_size(16384);
    if let Some(columns) = part.columns {
        let positions = columns.iter().filter_map(|name| builder.schema().index_of(name).ok());
        let mask = ProjectionMask::roots(builder.parquet_schema(), positions);
        builder = builder.with_projection(mask);
    }
    if let Some(group) = part.row_group {
        builder = builder.with_row_groups(vec![group]);
    }
    if let Some(rows) = part.rows {
        builder = builder.with_offset(rows.start).with_limit(rows.len());
    }
    builder.build()
}
