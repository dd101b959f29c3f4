//! Files whose rows are of several kinds, told apart by one field.
//!
//! All kinds share one table, the union of their columns, so rows that alternate still make large
//! batches in the file's order.

use std::sync::Arc;

use arrow_array::StringArray;
use arrow_schema::{Schema, SchemaRef};
use serde_json::{Map, Value};
use twoport_core::{ConfigError, KIND, SPARSE};
use twoport_table::{
    Converted, DeclaredType, Grid, Span, column_names, labelled, labelled_schema, position,
};

use crate::block::Cells;
use crate::dialect::Dialect;
use crate::splitter::Shape;
use crate::{CsvOptions, KindOptions, ShortRows};

pub(crate) struct Kinds {
    /// The field that tells the kinds apart.
    pub column: usize,
    kinds: Vec<Kind>,
    /// Each value of that field with its kind, sorted by [`order`].
    values: Vec<(Vec<u8>, usize)>,
    /// The columns of all the kinds that are emitted.
    pub names: Vec<String>,
    pub declared: Vec<DeclaredType>,
}

pub(crate) struct Kind {
    pub name: String,
    /// `None` for a kind that is not emitted and names no columns.
    pub shape: Option<Shape>,
    pub emit: bool,
    /// For each of the table's columns, which field holds it.
    fields: Vec<Option<usize>>,
}

/// Most values differ in length or first byte, which spares comparing the rest.
#[inline]
fn order(value: &[u8]) -> (usize, Option<&u8>, &[u8]) {
    (value.len(), value.first(), value)
}

impl Kinds {
    pub fn new(options: &CsvOptions, dialect: &Dialect) -> Result<Option<Self>, ConfigError> {
        let column = match (options.kind_column, options.kinds.is_empty()) {
            (None, true) => return Ok(None),
            (Some(column), false) => column,
            _ => return Err(ConfigError::new("`kind_column` and `kinds` need each other")),
        };
        if options.column_names.is_some() || options.header_row_number.is_some() {
            return Err(ConfigError::new(
                "a file with `kinds` has no header: name the columns in each kind, and pass over \
                 lines at the top with `skip_rows`",
            ));
        }
        let declared = options.column_data_types.clone();
        let mut all =
            Self { column, kinds: Vec::new(), values: Vec::new(), names: Vec::new(), declared };
        for kind in &options.kinds {
            all.add(kind, options.short_rows, dialect)
                .map_err(|error| error.within(format_args!("kind `{}`", kind.name)))?;
        }
        if all.names.is_empty() {
            return Err(ConfigError::new("at least one kind must be emitted").within("kinds"));
        }
        all.kinds.iter_mut().for_each(|kind| kind.fields.resize(all.names.len(), None));
        all.values.sort_by(|(a, _), (b, _)| order(a).cmp(&order(b)));
        Ok(Some(all))
    }

    fn add(
        &mut self,
        options: &KindOptions,
        short_rows: ShortRows,
        dialect: &Dialect,
    ) -> Result<(), ConfigError> {
        let KindOptions { name, when, column_data_types, emit, .. } = options;
        let mistake = |message: String| Err(ConfigError::new(message));
        if self.kinds.iter().any(|kind| kind.name == *name) {
            return mistake("there are two kinds of this name".into());
        }
        for value in when.as_ref().map_or(std::slice::from_ref(name), |when| &when.0) {
            let bytes = value.trim_ascii().as_bytes();
            if let Some((_, other)) = self.values.iter().find(|(known, _)| known == bytes) {
                let other = self.kinds.get(*other).map_or(name, |kind| &kind.name);
                return mistake(format!("{value:?} already stands for the kind `{other}`"));
            } else if bytes
                .iter()
                .any(|&byte| [dialect.quote, dialect.escape].contains(&Some(byte)))
            {
                return mistake("`when` cannot hold the quote or the escape character".into());
            }
            self.values.push((bytes.to_vec(), self.kinds.len()));
        }

        let failed = |failure: twoport_core::Failure| ConfigError::new(failure.message);
        let names = column_names(&options.column_names).map_err(failed)?;
        if (*emit || !names.is_empty()) && names.len() <= self.column {
            return mistake(format!(
                "`column_names` must name every field, field {} (`kind_column`) among them",
                self.column
            ));
        } else if names.iter().any(|name| name == KIND) {
            return mistake(format!("the name `{KIND}` is taken"));
        }
        DeclaredType::check(column_data_types)?;
        let as_named = |declared: &DeclaredType| {
            let at =
                position(&names, &declared.column_name, "column_data_types").map_err(failed)?;
            Ok(DeclaredType { column_name: names[at].clone(), ..declared.clone() })
        };
        let typed = column_data_types.iter().map(as_named).collect::<Result<Vec<_>, _>>()?;

        let mut fields = vec![None; self.names.len()];
        if *emit {
            typed.into_iter().try_for_each(|declared| self.declare(declared))?;
            for (field, name) in names.iter().enumerate() {
                match self.names.iter().position(|known| known == name) {
                    Some(shared) => fields[shared] = Some(field),
                    None => {
                        self.names.push(name.clone());
                        fields.push(Some(field));
                    }
                }
            }
        }
        let columns = names.len();
        let fewest = if short_rows == ShortRows::Pad { 1 } else { columns };
        let shape = (columns > 0).then_some(Shape { columns, fewest, ..Shape::default() });
        self.kinds.push(Kind { name: name.clone(), shape, emit: *emit, fields });
        Ok(())
    }

    fn declare(&mut self, new: DeclaredType) -> Result<(), ConfigError> {
        let name = new.column_name.trim();
        match self.declared.iter().find(|old| old.column_name.trim() == name) {
            None => self.declared.push(new),
            Some(old) if (old.data_type, old.scale) == (new.data_type, new.scale) => {}
            Some(_) => {
                return Err(ConfigError::new(format!(
                    "`{name}` is declared with another type elsewhere; kinds share the columns of \
                     one name, so give them one type or different names"
                )));
            }
        }
        Ok(())
    }

    /// The kind of a row whose telling field holds `cell`, and its number.
    #[inline]
    pub fn find(&self, cell: &[u8]) -> Option<(usize, &Kind)> {
        let wanted = order(cell.trim_ascii());
        let at = self.values.binary_search_by(|(value, _)| order(value).cmp(&wanted)).ok()?;
        let number = self.values[at].1;
        Some((number, &self.kinds[number]))
    }

    /// The field that holds the table's `column`, in a row whose telling field holds `cell`.
    pub fn field_of(&self, cell: &[u8], column: usize) -> Option<usize> {
        self.find(cell)?.1.fields[column]
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    /// The fewest fields that a row which is emitted can have.
    pub fn fewest(&self) -> usize {
        let shapes = self.kinds.iter().filter(|kind| kind.emit).filter_map(|kind| kind.shape);
        shapes.map(|shape| shape.fewest).min().unwrap_or(1)
    }

    /// `counts`, which has one for each kind, by the names of those that are not emitted.
    pub fn not_emitted(&self, counts: &[u64]) -> Map<String, Value> {
        let silent = self.kinds.iter().zip(counts).filter(|(kind, _)| !kind.emit);
        silent.map(|(kind, &count)| (kind.name.clone(), count.into())).collect()
    }

    pub fn schema(table: &Schema) -> SchemaRef {
        Arc::new(
            labelled_schema(KIND, table).with_metadata([(SPARSE.to_owned(), "true".to_owned())]),
        )
    }

    pub fn union<'a>(&'a self, cells: &Cells<'a>) -> Union<'a> {
        let kind = |&row| {
            let cell = &cells.text()[cells.span(row, self.column).range()];
            self.find(cell.as_bytes()).expect("the splitter lets only known kinds through").1
        };
        Union { cells: *cells, kinds: cells.rows.iter().map(kind).collect() }
    }
}

/// A block's rows with each field in its column of the shared table.
pub(crate) struct Union<'a> {
    cells: Cells<'a>,
    /// One for each row.
    kinds: Vec<&'a Kind>,
}

impl Union<'_> {
    /// Puts `_kind` before the columns. `schema` is from [`Kinds::schema`].
    pub fn label(&self, Converted { batch, misfits }: Converted, schema: &SchemaRef) -> Converted {
        let mut misfit_rows = misfits.iter().map(|misfit| misfit.row).peekable();
        let fitting =
            self.kinds.iter().enumerate().filter(|(row, _)| misfit_rows.next_if_eq(row).is_none());
        let names: Vec<_> = fitting.map(|(_, kind)| kind.name.as_str()).collect();
        Converted { batch: labelled(StringArray::from(names), &batch, schema), misfits }
    }
}

impl Grid for Union<'_> {
    fn text(&self) -> &str {
        self.cells.text()
    }

    fn column(&self, column: usize, spans: &mut Vec<Span>) {
        let cells = self.cells;
        spans.extend(cells.rows.iter().zip(&self.kinds).map(|(&row, kind)| {
            kind.fields[column].map_or(Span::default(), |field| cells.span(row, field))
        }));
    }
}
