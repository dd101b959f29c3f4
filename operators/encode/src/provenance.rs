//! `_source`: where a record came from.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, StringArray, StructArray, UInt32Array,
};
use arrow_schema::{ArrowError, Field, Schema};
use serde_json::{Map, Value};
use twoport_core::{KIND, Origin, Parsed, Rejected, SPARSE};

use crate::value::integer;

pub(crate) const SOURCE: &str = "_source";

/// What `_source` says of some records, apart from their numbers.
#[derive(Debug, Clone, Copy)]
pub struct Provenance<'a> {
    /// Their file and chain.
    pub origin: &'a Origin,
    /// They take the place of records with the same numbers, which were sent unfinished.
    pub supersedes: bool,
    /// The archive's member, for an invalid record. A batch knows its own.
    pub member: Option<&'a str>,
    /// The branch, likewise.
    pub branch: Option<&'a str>,
    /// The first of its record's rows that an invalid tuple is about, if not all.
    pub part: Option<u32>,
}

impl<'a> Provenance<'a> {
    /// For records that are sent for the first time.
    pub fn new(origin: &'a Origin) -> Self {
        Self { origin, supersedes: false, member: None, branch: None, part: None }
    }

    /// The same, for this invalid record.
    pub fn of(self, rejected: &'a Rejected) -> Self {
        Self { member: rejected.member.as_deref(), branch: rejected.branch.as_deref(), ..self }
    }

    /// The keys before `record`, and those after it. A key that does not apply is left out.
    pub(crate) fn fields(
        &self,
        parsed: Option<&Parsed>,
        kind: Option<&str>,
    ) -> (Map<String, Value>, Map<String, Value>) {
        let kind = kind.or(parsed.and_then(|parsed| parsed.kind.as_deref()));
        let branch = parsed.map_or(self.branch, |parsed| parsed.branch.as_deref());
        let member = parsed.map_or(self.member, |parsed| parsed.member.as_deref());
        let Origin { file, file_id, chain, parser, replay } = self.origin;
        let before =
            [("file", Some(file.name.as_str().into())), ("fileId", Some(file_id.as_str().into()))];
        let after = [
            ("groupId", Some(chain.group_id.as_str().into())),
            ("chainId", Some(chain.chain_id.as_str().into())),
            ("parser", parser.as_deref().map(Value::from)),
            ("kind", kind.map(Value::from)),
            ("member", member.map(Value::from)),
            ("branch", branch.map(Value::from)),
            ("replay", replay.then_some(true.into())),
            ("supersedes", self.supersedes.then_some(true.into())),
            ("attributes", (!file.attributes.is_empty()).then(|| file.attributes.clone().into())),
        ];
        let present = |(key, value): (&str, Option<Value>)| Some((key.to_owned(), value?));
        (
            before.into_iter().filter_map(present).collect(),
            after.into_iter().filter_map(present).collect(),
        )
    }

    /// The batch with `_source` as a last, struct column. It has every key, null where it does not
    /// apply, so that files with the same columns share a schema. `attributes` is JSON text.
    pub fn attach(&self, parsed: &Parsed) -> Result<RecordBatch, ArrowError> {
        let (mut values, after) = self.fields(Some(parsed), None);
        values.extend(after);
        let text = |key: &'static str| {
            let value = values
                .get(key)
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            let column = match value {
                Some(value) => StringArray::new_repeated(value, parsed.len()),
                None => StringArray::new_null(parsed.len()),
            };
            (key, Arc::new(column) as ArrayRef)
        };
        let flag = |key: &'static str| {
            let column = match values.contains_key(key) {
                true => BooleanArray::from(vec![true; parsed.len()]),
                false => BooleanArray::new_null(parsed.len()),
            };
            (key, Arc::new(column) as ArrayRef)
        };
        let record = ("record", Arc::new(parsed.records.clone()) as ArrayRef);
        let columns = [
            text("file"),
            text("fileId"),
            record,
            text("groupId"),
            text("chainId"),
            text("parser"),
        ]
        .into_iter()
        .chain([
            kinds(parsed).map_or_else(|| text("kind"), |kinds| ("kind", Arc::new(kinds.clone()))),
            flag("replay"),
            flag("supersedes"),
            text("attributes"),
            text("member"),
            text("branch"),
            (
                "part",
                Arc::new(
                    parsed.parts.clone().unwrap_or_else(|| UInt32Array::new_null(parsed.len())),
                ),
            ),
        ]);
        let field =
            |name, column: &ArrayRef| Arc::new(Field::new(name, column.data_type().clone(), true));
        let source: ArrayRef = Arc::new(StructArray::from(
            columns.map(|(key, column)| (field(key, &column), column)).collect::<Vec<_>>(),
        ));

        let (schema, mut columns, _) = parsed.batch.clone().into_parts();
        let fields: Vec<_> =
            schema.fields().iter().cloned().chain([field(SOURCE, &source)]).collect();
        columns.push(source);
        RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)
    }
}

/// Each row's kind, in a batch of several.
pub(crate) fn kinds(parsed: &Parsed) -> Option<&StringArray> {
    let is_sparse = parsed.batch.schema_ref().metadata().contains_key(SPARSE);
    parsed.batch.column_by_name(KIND).filter(|_| is_sparse)?.as_string_opt()
}

/// The text of `_source` for each row of a batch.
pub(crate) struct SourceText<'a> {
    provenance: Provenance<'a>,
    parsed: &'a Parsed,
    kinds: Option<&'a StringArray>,
    /// For each kind so far, what comes before the record's number and what after.
    texts: Vec<(Option<&'a str>, String, String)>,
}

impl<'a> SourceText<'a> {
    pub fn new(provenance: Provenance<'a>, parsed: &'a Parsed) -> Self {
        Self { provenance, parsed, kinds: kinds(parsed), texts: Vec::new() }
    }

    #[inline]
    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) {
        let kind = self.kinds.filter(|kinds| kinds.is_valid(row)).map(|kinds| kinds.value(row));
        let index = self
            .texts
            .iter()
            .position(|(known, ..)| *known == kind)
            .unwrap_or_else(|| self.add(kind));
        let (_, before, after) = &self.texts[index];
        out.extend_from_slice(before.as_bytes());
        integer(self.parsed.records.value(row), out);
        if let Some(parts) = &self.parsed.parts {
            out.extend_from_slice(b",\"part\":");
            integer(u64::from(parts.value(row)), out);
        }
        out.extend_from_slice(after.as_bytes());
    }

    #[cold]
    fn add(&mut self, kind: Option<&'a str>) -> usize {
        let (before, after) = self.provenance.fields(Some(self.parsed), kind);
        let (before, after) = (Value::from(before).to_string(), Value::from(after).to_string());
        // Both are objects, and `record` goes where their braces meet.
        self.texts.push((
            kind,
            format!("{},\"record\":", &before[..before.len() - 1]),
            format!(",{}", &after[1..]),
        ));
        self.texts.len() - 1
    }
}
