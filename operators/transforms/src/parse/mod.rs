//! `parse`: the named groups of regular expressions as new columns.

mod merge;
mod pattern;

use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{Array, ArrayRef, StringArray, UInt32Array};
use serde::Deserialize;
use serde_json::{Map, Value};
use twoport_core::{ConfigError, Context, Rows, Transform, TransformError, TransformType};

use self::merge::{Flatten, Join};
pub(crate) use self::pattern::regex;
use self::pattern::{Matches, Variable};
use crate::columns::{as_text, batch_of, columns_of, field, find_column, position};
use crate::expansion::Expansion;

/// The keys of a `parse`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParseOptions {
    /// For each of some columns, its `/pattern/flags`.
    pub map: Map<String, Value>,
    /// Whether the fields of rows that follow one another are merged, until one would be overwritten.
    #[serde(default)]
    pub flatten: bool,
    /// Makes one row of all, with this between the values.
    pub join: Option<String>,
}

/// Takes text apart.
#[derive(Clone)]
pub struct Parse {
    variables: Arc<[Variable]>,
    merge: Merge,
}

#[derive(Clone)]
enum Merge {
    None,
    Flatten(Flatten),
    Join(Join),
}

impl TransformType for Parse {
    const NAME: &str = "parse";
    type Options = ParseOptions;

    fn configure(options: ParseOptions, _: &Path) -> Result<Self, ConfigError> {
        let variable = |(column, pattern): (&String, &Value)| {
            Variable::new(column, pattern, options.join.is_some())
                .map_err(|error| error.within(format_args!("map.{column}")))
        };
        let variables = options.map.iter().map(variable).collect::<Result<Arc<[_]>, _>>()?;
        let merge = match options.join {
            _ if variables.is_empty() => {
                return Err(ConfigError::new("needs a column and its pattern").within("map"));
            }
            // Flattening keeps each field's values in their order, so it changes nothing of a join.
            Some(separator) => Merge::Join(Join::new(&variables, separator)),
            None if options.flatten => Merge::Flatten(Flatten::new(&variables)),
            None => Merge::None,
        };
        Ok(Self { variables, merge })
    }
}

impl Transform for Parse {
    fn apply(&mut self, rows: Rows, context: &mut Context) -> Result<Rows, TransformError> {
        let text = |variable: &Variable| {
            Ok::<_, TransformError>(as_text(&find_column(&rows.batch, &variable.column)?)?)
        };
        let texts = self.variables.iter().map(text).collect::<Result<Vec<_>, _>>()?;
        let mut found = Found::new(&self.variables, &texts);
        match &mut self.merge {
            Merge::None => expand(&mut found, &rows),
            Merge::Flatten(flatten) => flatten.apply(&mut found, &rows, context),
            Merge::Join(join) => join.apply(&mut found, &rows),
        }
    }

    fn finish(&mut self) -> Result<Option<Rows>, TransformError> {
        match &mut self.merge {
            Merge::None => Ok(None),
            Merge::Flatten(flatten) => flatten.finish(),
            Merge::Join(join) => join.finish(),
        }
    }

    fn expands(&self) -> bool {
        !matches!(self.merge, Merge::Join(_))
    }

    fn merges(&self) -> bool {
        !matches!(self.merge, Merge::None)
    }
}

/// Each variable's matches in one row.
struct Found<'a> {
    matches: Vec<(Matches<'a>, &'a StringArray)>,
}

impl<'a> Found<'a> {
    fn new(variables: &'a [Variable], texts: &'a [StringArray]) -> Self {
        Self { matches: variables.iter().map(Matches::new).zip(texts).collect() }
    }

    /// Searches `row`, and gives the number of its combinations. A variable without a match has one, of nulls.
    #[inline]
    fn search(&mut self, row: usize) -> usize {
        let each = self
            .matches
            .iter_mut()
            .map(|(matches, texts)| matches.search(texts.is_valid(row).then(|| texts.value(row))));
        each.fold(1, |all: usize, count| all.saturating_mul(count.max(1)))
    }

    /// The fields of one of those combinations. The last variable's matches change fastest.
    #[inline]
    fn fields(&self, mut number: usize, mut count: usize) -> impl Iterator<Item = Option<&'a str>> {
        self.matches.iter().flat_map(move |(matches, _)| {
            let mut own = 0;
            if count > 1 {
                count /= matches.count().max(1);
                (own, number) = (number / count, number % count);
            }
            matches.groups(own)
        })
    }
}

/// A row for each combination, with each variable's fields after its column.
fn expand(found: &mut Found, rows: &Rows) -> Result<Rows, TransformError> {
    let len = rows.records.len();
    let groups = found.matches.iter().flat_map(|(matches, _)| &matches.variable.groups);
    let mut builders: Vec<_> = groups.map(|_| StringBuilder::with_capacity(len, 8 * len)).collect();
    let (mut indices, mut expansion) = (Vec::with_capacity(len), Expansion::default());
    for row in 0..len {
        let count = found.search(row);
        expansion.add(Some(&rows.batch), row, count)?;
        for number in 0..count {
            let mut builders = builders.iter_mut();
            found.fields(number, count).for_each(|value| {
                builders.next().expect("one for each field").append_option(value)
            });
            indices.push(row as u32);
        }
    }
    let Rows { batch, records } =
        if indices.len() == len { rows.clone() } else { rows.take(&UInt32Array::from(indices))? };
    let (mut columns, mut builders) = (columns_of(&batch), builders.into_iter());
    for (matches, _) in &found.matches {
        let Variable { column, groups, .. } = matches.variable;
        let fields = columns.iter().map(|(field, _)| field.clone()).collect();
        let after = position(&fields, column).map_or(columns.len(), |index| index + 1);
        let arrays = groups
            .iter()
            .zip(&mut builders)
            .map(|((name, _), mut builder)| (name, Arc::new(builder.finish()) as ArrayRef));
        columns.splice(after..after, arrays.map(|(name, array)| (field(name, &array), array)));
    }
    Ok(Rows { batch: batch_of(columns, records.len(), batch.schema_ref())?, records })
}
