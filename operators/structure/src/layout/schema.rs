//! One schema for the records of all structures, so that kinds which alternate keep their order and
//! still travel in large batches.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, Schema, SchemaRef};
use twoport_core::{ConfigError, JSON_NAME, KIND, SPARSE};

use super::{Compiled, Variable};
use crate::field::Field;

pub(crate) enum Column {
    Field(usize),
    /// With a run that each of its rows has.
    Group(usize, Vec<(String, Column)>),
    /// With the run whose cells are its items.
    List(usize, Box<Column>),
}

pub(crate) enum TopColumn {
    Kind,
    /// For each structure that has it, its own column; for the others, a carried variable or null.
    Values {
        own: Vec<(usize, Column)>,
        carried: Option<usize>,
    },
}

impl Column {
    fn data_type(&self, fields: &[Field]) -> DataType {
        match self {
            Self::Field(field) => fields[*field].data_type.clone(),
            Self::Group(_, members) => DataType::Struct(
                members
                    .iter()
                    .map(|(name, member)| ArrowField::new(name, member.data_type(fields), true))
                    .collect(),
            ),
            Self::List(_, item) => DataType::new_list(item.data_type(fields), true),
        }
    }
}

/// Fields of one name and type share a column. One of another type gets the column `structure.name`.
pub(super) fn unite(
    structures: &[Compiled],
    columns: Vec<Vec<(String, Column)>>,
    fields: &[Field],
    variables: &[Variable],
    carried: &[usize],
) -> Result<(SchemaRef, Vec<TopColumn>), ConfigError> {
    let mut united = Vec::new();
    if structures.len() > 1 {
        united.push((ArrowField::new(KIND, DataType::Utf8, true), TopColumn::Kind));
    }
    for (_, &variable) in
        carried.iter().enumerate().filter(|(index, variable)| !carried[..*index].contains(variable))
    {
        let Variable { name, field } = &variables[variable];
        united.push((
            ArrowField::new(name, fields[*field].data_type.clone(), true),
            TopColumn::Values { own: Vec::new(), carried: Some(variable) },
        ));
    }
    for (index, own_columns) in
        columns.into_iter().enumerate().filter(|(index, _)| structures[*index].is_emitted)
    {
        for (name, column) in own_columns {
            let (data_type, structure) = (column.data_type(fields), &structures[index].name);
            let mut field = ArrowField::new(&name, data_type, true);
            match united.iter_mut().find(|(other, _)| *other.name() == name) {
                Some((other, TopColumn::Values { own, .. }))
                    if other.data_type() == field.data_type() =>
                {
                    own.push((index, column));
                    continue;
                }
                Some((_, TopColumn::Values { carried: Some(_), .. })) => {
                    return Err(ConfigError::new(format!(
                        "`{structure}` has a field `{name}` of another type"
                    ))
                    .within("carry"));
                }
                Some(_) => {
                    field = field
                        .with_name(format!("{structure}.{name}"))
                        .with_metadata([(JSON_NAME.to_owned(), name)])
                }
                None => {}
            }
            united.push((field, TopColumn::Values { own: vec![(index, column)], carried: None }));
        }
    }
    let (schema, columns): (Vec<_>, _) = united.into_iter().unzip();
    let sparse = (structures.len() > 1).then(|| (SPARSE.to_owned(), "true".to_owned()));
    Ok((
        Arc::new(Schema::new(schema).with_metadata(sparse.into_iter().collect::<HashMap<_, _>>())),
        columns,
    ))
}
