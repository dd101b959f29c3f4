//! Which columns are read, and as which types.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use twoport_core::{Emit, ReadError, nearest};

use crate::trouble::Trouble;

/// The file's schema as the `parquet` crate is to see it.
pub(crate) struct Schema {
    pub mended: SchemaDescriptor,
    /// The Arrow types to read, one for each top-level column that has values.
    pub fields: Fields,
    /// For each of them, the frequency of its periods, if it holds any.
    pub frequencies: Vec<Option<String>>,
}

/// A top-level column.
pub(crate) struct Column {
    pub field: FieldRef,
    /// Its innermost columns, which are what the file stores.
    pub leaves: Range<usize>,
}

impl Schema {
    pub fn columns(&self) -> Vec<Column> {
        let all: Vec<usize> = (0..self.mended.num_columns()).collect();
        let root = |&leaf: &usize| self.mended.get_column_root_idx(leaf);
        let column = |(own, field): (&[usize], &FieldRef)| Column {
            field: field.clone(),
            leaves: own[0]..own[0] + own.len(),
        };
        all.chunk_by(|one, next| root(one) == root(next)).zip(&self.fields).map(column).collect()
    }

    /// Whether `column` holds a VARIANT, whose bytes would pass for a struct.
    pub fn has_variant(&self, column: &Column) -> bool {
        fn within(node: &Type) -> bool {
            matches!(node.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)))
                || (node.is_group() && node.get_fields().iter().any(|member| within(member)))
        }
        within(self.mended.get_column_root(column.leaves.start))
    }

    pub fn new(file: &FileMetaData, emit: &mut Emit) -> Result<Self, ReadError> {
        let trouble = Trouble::default();
        let mended = trouble
            .call(|| mend(&file.schema_descr().root_schema_ptr()).map(SchemaDescriptor::new))?;
        // Zones and durations are known only from the Arrow schema that a writer may have added.
        let with = |notes| trouble.call(|| parquet_to_arrow_schema(&mended, notes));
        let arrow = with(file.key_value_metadata()).or_else(|_| {
            let bare = with(None)?;
            emit.message(
                "the file's Arrow schema does not fit it, so Parquet's own types are used",
            );
            Ok::<_, ReadError>(bare)
        })?;
        let frequencies =
            arrow.fields().iter().map(|field| crate::pandas::frequency(field)).collect();
        Ok(Self { fields: arrow.fields().iter().map(plain).collect(), frequencies, mended })
    }
}

/// The crate would wrap an INT96 outside 1677 to 2262 and drop an interval's months, so it gets
/// them as bare bytes, for [`Leaf`](crate::leaves::Leaf) to read. An enum is text.
fn mend(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let mended = if node.is_group() {
        let mut group = Type::group_type_builder(node.name())
            .with_converted_type(info.converted_type())
            .with_logical_type(info.logical_type_ref().cloned())
            .with_fields(node.get_fields().iter().map(mend).collect::<Result<_>>()?);
        if info.has_repetition() {
            group = group.with_repetition(info.repetition());
        }
        group.build()
    } else {
        let leaf = |kind| Type::primitive_type_builder(node.name(), kind);
        let leaf = match (node.get_physical_type(), info.converted_type()) {
            (Physical::INT96, _) | (_, ConvertedType::INTERVAL) => {
                leaf(Physical::FIXED_LEN_BYTE_ARRAY).with_length(12)
            }
            (_, ConvertedType::ENUM) => {
                leaf(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String))
            }
            _ => return Ok(node.clone()),
        };
        leaf.with_repetition(info.repetition()).build()
    };
    mended.map(Arc::new)
}

/// How the writer held its values in memory is of no concern. A dictionary, which differs from
/// batch to batch, could not even be written to an Arrow file.
fn plain(field: &FieldRef) -> FieldRef {
    fn plain_type(kind: &DataType) -> DataType {
        use DataType as T;
        match kind {
            T::Dictionary(_, values) => plain_type(values),
            T::RunEndEncoded(_, values) => plain_type(values.data_type()),
            T::LargeUtf8 | T::Utf8View => T::Utf8,
            T::LargeBinary | T::BinaryView => T::Binary,
            T::List(item)
            | T::LargeList(item)
            | T::FixedSizeList(item, _)
            | T::ListView(item)
            | T::LargeListView(item) => T::List(plain(item)),
            T::Struct(members) => T::Struct(members.iter().map(plain).collect()),
            T::Map(entries, _) => T::Map(plain(entries), false),
            other => other.clone(),
        }
    }
    Field::new(field.name(), plain_type(field.data_type()), field.is_nullable()).into()
}

/// The positions among `names` of the `wanted` columns, or of all.
pub(crate) fn select(names: &[String], wanted: Option<&[String]>) -> Result<Vec<usize>, ReadError> {
    let Some(wanted) = wanted else { return Ok((0..names.len()).collect()) };
    let mut selected = Vec::new();
    for name in wanted {
        let loosely = name.trim().to_lowercase();
        let alike: Vec<_> =
            (0..names.len()).filter(|&index| names[index].to_lowercase() == loosely).collect();
        let why = match (alike.iter().find(|&&index| names[index] == name.trim()), &alike[..]) {
            (Some(index), _) | (None, [index]) if !selected.contains(index) => {
                selected.push(*index);
                continue;
            }
            (Some(_), _) | (None, [_]) => format!("names the column `{name}` twice"),
            (None, _) => match nearest(name, names.iter().map(String::as_str)) {
                Some(meant) => {
                    format!("names `{name}`, which the file lacks; did you mean `{meant}`?")
                }
                None => format!("names `{name}`, which the file lacks"),
            },
        };
        return Err(ReadError::file("header", format!("`column_names` {why}")));
    }
    Ok(selected)
}
