//! The types and names that Avro has for Arrow's.

use arrow_array::new_empty_array;
use arrow_schema::{ArrowError, DataType, Field, Fields, TimeUnit};
use serde_json::{Value, json};
use twoport_core::JSON_NAME;

use super::{COLUMN, names};
use crate::provenance::SOURCE;
use crate::{CellText, portable};

/// The namespace of `_source`, which is the same in every schema.
const OWN: &str = "twoport";

/// The type that a column is converted to, and its schema.
type Described<T> = Result<(T, Value), ArrowError>;

/// A nested record's namespace is its parent's and its field's name, so it stays the same from file to file.
pub(super) fn record(given: &Fields, namespace: &str) -> Described<Fields> {
    let (mut fields, mut schemas) = (Vec::new(), Vec::new());
    for (field, name) in given.iter().zip(names(given.iter().map(|field| field.name().as_str()))) {
        let is_source = name == SOURCE && !namespace.ends_with(SOURCE);
        let within =
            if is_source { format!("{OWN}.{SOURCE}") } else { format!("{namespace}.{name}") };
        let (kind, schema) = match field.data_type() {
            // A record's number, which needs no decimal.
            DataType::UInt64 if namespace.strip_prefix(OWN) == Some("._source") => {
                nullable(&DataType::Int64, &within)?
            }
            kind => nullable(kind, &within)?,
        };
        let mut schema = json!({"name": name, "type": schema, "default": null});
        let in_json = field.metadata().get(JSON_NAME).unwrap_or(field.name());
        if *in_json != name {
            schema[JSON_NAME] = in_json.as_str().into();
        }
        if in_json != field.name() {
            schema[COLUMN] = field.name().as_str().into();
        }
        fields.push(Field::new(name, kind, true));
        schemas.push(schema);
    }
    let schema =
        json!({"type": "record", "name": "Row", "namespace": namespace, "fields": schemas});
    Ok((fields.into(), schema))
}

fn nullable(kind: &DataType, namespace: &str) -> Described<DataType> {
    let (kind, schema) = typed(kind, namespace)?;
    Ok((kind, json!(["null", schema])))
}

fn typed(kind: &DataType, namespace: &str) -> Described<DataType> {
    use DataType as T;
    let kind = match kind.is_nested() {
        true => kind.clone(),
        false => portable(&new_empty_array(kind))?.data_type().clone(),
    };
    let logical = |base: &str, logical: &str| json!({"type": base, "logicalType": logical});
    let again = |to: &T| typed(to, namespace);
    let schema = match &kind {
        T::Boolean => json!("boolean"),
        T::Int32 => json!("int"),
        T::Int64 => json!("long"),
        T::Float32 => json!("float"),
        T::Float64 => json!("double"),
        T::Binary => json!("bytes"),
        T::Date32 => logical("int", "date"),
        T::Time32(_) => logical("int", "time-millis"),
        T::Time64(TimeUnit::Microsecond) => logical("long", "time-micros"),
        T::Timestamp(unit, zone) => {
            let unit = match unit {
                TimeUnit::Second | TimeUnit::Millisecond => "millis",
                TimeUnit::Microsecond => "micros",
                TimeUnit::Nanosecond => "nanos",
            };
            let local = if zone.is_some() { "" } else { "local-" };
            logical("long", &format!("{local}timestamp-{unit}"))
        }
        T::Decimal128(precision, scale) | T::Decimal256(precision, scale) => {
            json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
        }
        T::Int8 | T::Int16 | T::UInt8 | T::UInt16 => return again(&T::Int32),
        T::UInt32 => return again(&T::Int64),
        T::UInt64 => return again(&T::Decimal128(20, 0)),
        T::Decimal32(precision, scale) | T::Decimal64(precision, scale) => {
            return again(&T::Decimal128(*precision, *scale));
        }
        T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => return again(&T::Binary),
        T::Dictionary(_, values) => return again(values),
        T::Struct(fields) => {
            let (fields, schema) = record(fields, namespace)?;
            return Ok((T::Struct(fields), schema));
        }
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => {
            let (item, schema) = nullable(item.data_type(), namespace)?;
            return Ok((T::new_list(item, true), json!({"type": "array", "items": schema})));
        }
        T::Map(entries, _) => match entries.data_type() {
            T::Struct(pair) => return map(pair[0].data_type(), pair[1].data_type(), namespace),
            _ => return Err(ArrowError::SchemaError("a map's entries must be pairs".into())),
        },
        // Avro has no durations of this kind and no times in nanoseconds: they are text, as in JSON.
        _ => return Ok((T::Utf8, json!("string"))),
    };
    Ok((kind, schema))
}

/// As in JSON, a map whose keys are not text is a list of pairs.
fn map(key: &DataType, value: &DataType, namespace: &str) -> Described<DataType> {
    let pair =
        |key: Field, value| DataType::Struct(vec![key, Field::new("value", value, true)].into());
    if !CellText::new(&new_empty_array(key))?.is_text() {
        let pair = pair(Field::new("key", key.clone(), true), value.clone());
        return typed(&DataType::new_list(pair, true), namespace);
    }
    let (value, schema) = nullable(value, namespace)?;
    let entries =
        Field::new("entries", pair(Field::new("key", DataType::Utf8, false), value), false);
    Ok((DataType::Map(entries.into(), false), json!({"type": "map", "values": schema})))
}
