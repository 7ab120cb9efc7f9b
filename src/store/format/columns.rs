//! Typed rows and their Arrow form. One [`table!`] gives a table its struct, its schema and its documentation.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, ListArray, PrimitiveArray, RecordBatch, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::facts::{Key, Text};

pub trait Table: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    const INFO: &'static TableInfo;

    fn encode(rows: &[Self]) -> Vec<ArrayRef>;

    /// Columns that the batch lacks keep their default. `None` if one has the wrong type.
    fn decode(batch: &RecordBatch, out: &mut Vec<Self>) -> Option<()>;
}

pub struct TableInfo {
    pub name: &'static str,
    pub doc: &'static str,
    pub columns: &'static [ColumnInfo],
}

pub struct ColumnInfo {
    pub name: &'static str,
    pub doc: &'static str,
    pub data_type: fn() -> DataType,
    pub nullable: bool,
    pub layout: Layout,
}

/// How a column is best stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Few distinct values.
    Dictionary,
    Plain,
    /// Integers that change little from row to row.
    Delta,
    /// Floats, whose bytes compress better plane by plane.
    Planes,
}

impl TableInfo {
    pub fn schema(&self) -> Arc<Schema> {
        Arc::new(Schema::new(
            self.columns.iter().map(|it| Field::new(it.name, (it.data_type)(), it.nullable)).collect::<Vec<_>>(),
        ))
    }

    /// The columns that users see. The others have no documentation.
    pub fn public_columns(&self) -> impl Iterator<Item = &ColumnInfo> {
        self.columns.iter().filter(|column| !column.doc.is_empty())
    }
}

impl ColumnInfo {
    /// The type that DuckDB gives it.
    pub fn sql_type(&self) -> String {
        fn name(data_type: &DataType) -> String {
            match data_type {
                DataType::List(element) => return name(element.data_type()) + "[]",
                DataType::Boolean => "BOOLEAN",
                DataType::Int32 => "INTEGER",
                DataType::Int64 => "BIGINT",
                DataType::Float32 => "FLOAT",
                DataType::Float64 => "DOUBLE",
                DataType::Timestamp(..) => "TIMESTAMP",
                DataType::Binary => "BLOB",
                _ => "VARCHAR",
            }
            .into()
        }
        name(&(self.data_type)())
    }
}

/// Declares a table's row. A column without documentation is internal, and is left out of the view.
///
/// `as` gives a column's [`Layout`], which is `Dictionary` by default.
#[macro_export]
macro_rules! table {
    (
        $(#[doc = $doc:literal])+
        $(#[derive($($derived:ident),*)])?
        pub struct $row:ident in $name:literal {
            $($(#[doc = $column_doc:literal])* $column:ident: $ty:ty $(as $layout:ident)?,)*
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, $($($derived),*)?)]
        pub struct $row {
            $($(#[doc = $column_doc])* pub $column: $ty,)*
        }

        const _: () = {
            use $crate::store::format::columns::{Column, ColumnInfo, Layout, Table, TableInfo, Value, column_name};

            impl Table for $row {
                const INFO: &'static TableInfo = &TableInfo {
                    name: $name,
                    doc: concat!($($doc),+),
                    columns: &[$(ColumnInfo {
                        name: column_name(stringify!($column)),
                        doc: concat!("", $($column_doc),*),
                        data_type: <<$ty as Column>::Value as Value>::data_type,
                        nullable: <$ty as Column>::NULLABLE,
                        layout: [$(Layout::$layout,)? Layout::Dictionary][0],
                    },)*],
                };

                fn encode(rows: &[Self]) -> Vec<arrow_array::ArrayRef> {
                    vec![$(Value::encode(rows.iter().map(|row| row.$column.value())),)*]
                }

                fn decode(batch: &arrow_array::RecordBatch, out: &mut Vec<Self>) -> Option<()> {
                    let start = out.len();
                    out.resize_with(start + batch.num_rows(), Self::default);
                    $(if let Some(array) = batch.column_by_name(column_name(stringify!($column))) {
                        let values = <$ty as Column>::Value::decode(array.as_ref())?;
                        for (row, value) in out[start..].iter_mut().zip(values) {
                            row.$column = Column::from_value(value);
                        }
                    })*
                    Some(())
                }
            }
        };
    };
}

/// A column that is named like one of Rust's keywords is a raw identifier in its row.
pub const fn column_name(field: &str) -> &str {
    if let [b'r', b'#', ..] = field.as_bytes() { field.split_at(2).1 } else { field }
}

/// A value, or an optional one.
pub trait Column {
    type Value: Value;
    const NULLABLE: bool;

    fn value(&self) -> Option<&Self::Value>;
    fn from_value(value: Option<Self::Value>) -> Self;
}

impl<T: Value> Column for T {
    type Value = T;
    const NULLABLE: bool = false;

    fn value(&self) -> Option<&T> {
        Some(self)
    }

    fn from_value(value: Option<T>) -> Self {
        value.unwrap_or_default()
    }
}

impl<T: Value> Column for Option<T> {
    type Value = T;
    const NULLABLE: bool = true;

    fn value(&self) -> Option<&T> {
        self.as_ref()
    }

    fn from_value(value: Option<T>) -> Self {
        value
    }
}

pub trait Value: Default + 'static {
    fn data_type() -> DataType;
    fn encode<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef;
    fn decode(array: &dyn Array) -> Option<impl Iterator<Item = Option<Self>>>;

    /// The elements of lists, which are never null.
    fn encode_all<'a>(lists: impl Iterator<Item = &'a Vec<Self>> + Clone) -> ArrayRef {
        Self::encode(lists.flatten().map(Some))
    }
}

/// Milliseconds since 1970, in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Blob(pub Vec<u8>);

macro_rules! primitive_values {
    ($($ty:ty: $arrow:ty, $data_type:expr, $unwrap:expr, $wrap:expr;)*) => {$(
        impl Value for $ty {
            fn data_type() -> DataType {
                $data_type
            }

            fn encode<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
                let nulls = nulls(values.clone());
                let values: Vec<_> = values.map(|value| value.copied().unwrap_or_default()).map($unwrap).collect();
                Arc::new(PrimitiveArray::<$arrow>::new(values.into(), nulls))
            }

            fn decode(array: &dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
                Some(array.as_primitive_opt::<$arrow>()?.iter().map(|value| value.map($wrap)))
            }

            fn encode_all<'a>(lists: impl Iterator<Item = &'a Vec<Self>> + Clone) -> ArrayRef {
                let mut values = Vec::with_capacity(lists.clone().map(Vec::len).sum());
                lists.for_each(|list| values.extend(list.iter().copied().map($unwrap)));
                Arc::new(PrimitiveArray::<$arrow>::new(values.into(), None))
            }
        }
    )*};
}

primitive_values! {
    i32: Int32Type, DataType::Int32, std::convert::identity, std::convert::identity;
    i64: Int64Type, DataType::Int64, std::convert::identity, std::convert::identity;
    f32: Float32Type, DataType::Float32, std::convert::identity, std::convert::identity;
    f64: Float64Type, DataType::Float64, std::convert::identity, std::convert::identity;
    Key: Int32Type, DataType::Int32, |key: Key| key.0, Key;
    Timestamp: TimestampMillisecondType, DataType::Timestamp(TimeUnit::Millisecond, None), |at: Timestamp| at.0, Timestamp;
}

macro_rules! other_values {
    ($($ty:ty: $array:ty, $data_type:expr, $unwrap:expr, $wrap:expr;)*) => {$(
        impl Value for $ty {
            fn data_type() -> DataType {
                $data_type
            }

            fn encode<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
                Arc::new(values.map(|value| value.map($unwrap)).collect::<$array>())
            }

            fn decode(array: &dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
                Some(array.as_any().downcast_ref::<$array>()?.iter().map(|value| value.map($wrap)))
            }
        }
    )*};
}

other_values! {
    bool: BooleanArray, DataType::Boolean, |value: &bool| *value, std::convert::identity;
    Blob: BinaryArray, DataType::Binary, |blob: &Blob| &blob.0[..], |bytes: &[u8]| Blob(bytes.into());
}

impl Value for Text {
    fn data_type() -> DataType {
        DataType::Utf8
    }

    fn encode<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
        Arc::new(values.map(|value| value.map(Text::as_str)).collect::<StringArray>())
    }

    /// Text is read as views of a file's pages, so that a dictionary's entries are not copied for each row.
    fn decode(array: &dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        Some(array.as_string_view_opt()?.iter().map(|value| value.map(Text::new)))
    }
}

impl<T: Value> Value for Vec<T> {
    fn data_type() -> DataType {
        DataType::List(element_field::<T>())
    }

    fn encode<'a>(lists: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(lists.clone().map(|list| list.map_or(0, Vec::len)));
        Arc::new(ListArray::new(element_field::<T>(), offsets, T::encode_all(lists.clone().flatten()), nulls(lists)))
    }

    fn decode(array: &dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        let lists = array.as_list_opt::<i32>()?;
        let mut elements = T::decode(lists.values().as_ref())?.skip(lists.value_offsets()[0] as usize);
        Some(lists.offsets().lengths().enumerate().map(move |(row, len)| {
            let mut list = Vec::with_capacity(len);
            list.extend(elements.by_ref().take(len).map(Option::unwrap_or_default));
            lists.is_valid(row).then_some(list)
        }))
    }
}

fn element_field<T: Value>() -> Arc<Field> {
    Arc::new(Field::new("element", T::data_type(), false))
}

fn nulls<'a, T: 'a>(values: impl Iterator<Item = Option<&'a T>> + Clone) -> Option<NullBuffer> {
    values.clone().any(|value| value.is_none()).then(|| values.map(|value| value.is_some()).collect())
}
