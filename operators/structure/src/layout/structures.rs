//! The structures of a layout, and what they say of one another.

use twoport_charset::Charset;
use twoport_core::framing::Frames;
use twoport_core::{ConfigError, did_you_mean};

use super::conditions::is_whole;
use super::fields::{Block, Compiler};
use super::{Amount, Column, Compiled, Layout, Step, Test, Variable, schema};
use crate::field::{Encoding, Field};
use crate::{Count, Structure, StructureOptions, Widths};

const RECORD_LIMIT: usize = 8 << 20;
/// As text, a record can be three times as long, and a column's text must stay under 2 GiB.
const LARGEST_RECORD_LIMIT: usize = 64 << 20;

fn mistake<T>(key: &str, message: impl Into<String>) -> Result<T, ConfigError> {
    Err(ConfigError::new(message).within(key))
}

/// The index of `name` among `known`.
fn find<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, ConfigError> {
    known.clone().position(|each| each == name).ok_or_else(|| {
        let hint = did_you_mean(name, known);
        ConfigError::new(format!("there is no {what} `{name}`{hint}"))
    })
}

/// A variable has the name of its field, without that of the field's group.
fn variable_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl Layout {
    pub fn new(options: &StructureOptions) -> Result<Self, ConfigError> {
        let charset = options.text_encoding.as_deref().map(Charset::by_name).transpose();
        let encoding = Encoding::new(
            charset.map_err(|error| error.within("text_encoding"))?.unwrap_or(Charset::UTF_8),
        );
        let frames = options.framing.frames.unwrap_or(Frames::Plain);
        let record_limit = options.max_record_size.unwrap_or(RECORD_LIMIT);
        check(options, frames, &encoding, record_limit)?;

        let mut stored_names: Vec<_> = options
            .structures
            .iter()
            .flat_map(|each| &*each.store)
            .map(|path| variable_name(path).to_owned())
            .collect();
        stored_names.sort();
        stored_names.dedup();
        let mut compiler = Compiler {
            fields: Vec::new(),
            runs: 0,
            stored_names,
            byte_order: options.byte_order,
            encoding,
            is_lines: frames == Frames::Lines,
            has_frames: frames != Frames::Plain,
            record_limit,
            visible: Vec::new(),
            loaded: Vec::new(),
        };
        let within = |index: usize| {
            let name = options.structures[index]
                .name
                .as_ref()
                .map_or((index + 1).to_string(), |name| format!("`{name}`"));
            move |error: ConfigError| error.within(format_args!("structure {name}"))
        };
        let mut parts = Vec::new();
        for (index, structure) in options.structures.iter().enumerate() {
            parts.push(Part::new(&mut compiler, structure, options).map_err(within(index))?);
        }
        let variables = variables(&compiler, &parts)?;
        for (index, (part, structure)) in parts.iter_mut().zip(&options.structures).enumerate() {
            part.add_tests(&compiler, structure, &variables)
                .and_then(|()| part.check_size(frames, record_limit))
                .map_err(within(index))?;
        }
        let names = variables.iter().map(|variable| &*variable.name);
        let carried = options.carry.iter().map(|name| {
            find("variable", name, names.clone()).map_err(|error| error.within("carry"))
        });
        let carried = carried.collect::<Result<Vec<_>, _>>()?;

        let (structures, columns): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.compiled, part.columns)).unzip();
        let Compiler { fields, runs, encoding, .. } = compiler;
        let (schema, columns) = schema::unite(&structures, columns, &fields, &variables, &carried)?;
        let is_text = frames == Frames::Lines
            || (matches!(frames, Frames::Plain | Frames::Fixed(_))
                && fields.iter().all(|field| field.codec.is_text() && field.len.is_some()));
        let padding = if frames == Frames::Lines { vec![] } else { vec![0x00, 0xff] }
            .into_iter()
            .chain(encoding.byte_of(' '))
            .collect();
        let widths = if frames == Frames::Lines && encoding.charset == Charset::UTF_8 {
            options.widths
        } else {
            Some(Widths::Bytes)
        };
        Ok(Self {
            structures,
            fields,
            runs,
            variables,
            schema,
            columns,
            framing: options.framing,
            frames,
            encoding,
            padding,
            widths,
            is_text,
            record_limit,
        })
    }
}

/// What can be said before any field is looked at.
fn check(
    options: &StructureOptions,
    frames: Frames,
    encoding: &Encoding,
    record_limit: usize,
) -> Result<(), ConfigError> {
    let structures = &options.structures;
    let is_named_twice = |(index, one): &(usize, &Structure)| {
        structures[..*index].iter().any(|other| other.name == one.name)
    };
    let is_hidden = |(index, one): &(usize, &Structure)| {
        !one.when.is_empty() && structures[..*index].iter().any(|other| other.when == one.when)
    };
    let takes_all = structures.iter().rev().skip(1).rfind(|structure| structure.when.is_empty());
    twoport_core::framing::check_record_limit(record_limit, LARGEST_RECORD_LIMIT)?;
    match frames {
        Frames::Blocks { .. } | Frames::ThreeGpp => {
            mistake("framing", "this reader has `plain`, `fixed`, `lines`, `length` and `rdw`")
        }
        Frames::Fixed(size) if size.get() > record_limit => {
            mistake("framing", "`size` is more than `max_record_size`")
        }
        Frames::Lines if encoding.byte_of('\n').is_none() => mistake(
            "framing",
            format!(
                "lines cannot be in {}; use `fixed`, and a skip for the line break",
                encoding.name()
            ),
        ),
        _ if options.widths.is_some()
            && (frames != Frames::Lines || encoding.charset != Charset::UTF_8) =>
        {
            mistake("widths", "has a meaning only for lines in UTF-8")
        }
        _ if structures.iter().all(|structure| structure.emit == Some(false)) => {
            mistake("structures", "needs a structure that is emitted")
        }
        _ if structures.len() > 1
            && structures.iter().any(|structure| structure.name.is_none()) =>
        {
            mistake("structures", "each of several needs a `name`")
        }
        _ if let Some((_, twice)) = structures.iter().enumerate().find(is_named_twice) => mistake(
            "structures",
            format!("two are called `{}`", twice.name.as_deref().unwrap_or_default()),
        ),
        _ if let Some((_, hidden)) = structures.iter().enumerate().find(is_hidden) => mistake(
            "structures",
            format!(
                "`{}` has the `when` of one before it, and would take no record",
                hidden.name.as_deref().unwrap_or_default()
            ),
        ),
        _ if let Some(Structure { name: Some(name), .. }) = takes_all => mistake(
            "structures",
            format!("`{name}` has no `when` and takes every record, so it must come last"),
        ),
        _ => Ok(()),
    }
}

/// A structure while it is compiled.
struct Part {
    compiled: Compiled,
    columns: Vec<(String, Column)>,
    /// Its fields that are in no list.
    single: Vec<usize>,
}

impl Part {
    fn new(
        compiler: &mut Compiler,
        structure: &Structure,
        options: &StructureOptions,
    ) -> Result<Self, ConfigError> {
        let (mut block, first) = (Block::new(false), compiler.fields.len());
        let columns = compiler.members(&mut block, &structure.fields, "")?;
        let is_emitted = structure.emit.unwrap_or(true);
        if structure.fields.is_empty()
            || (is_emitted && columns.is_empty() && options.structures.len() == 1)
        {
            return mistake("fields", "needs at least one that is not a skip");
        }
        let (size, mut steps) = (block.size(), block.steps);
        for field in std::mem::take(&mut compiler.loaded) {
            insert(&mut steps, &compiler.fields[field], 1, &mut Some(Step::Load(field)));
        }
        let name = structure.name.clone().unwrap_or_else(|| "record".into());
        let (fields, tests, stores) = (first..compiler.fields.len(), Vec::new(), Vec::new());
        let compiled = Compiled {
            name,
            tests,
            steps,
            fields,
            size,
            is_emitted,
            is_sync: structure.sync,
            stores,
            count: None,
        };
        let mut part = Self { compiled, columns, single: std::mem::take(&mut compiler.visible) };

        for path in structure.store.iter() {
            let variable =
                compiler.stored_names.binary_search_by_key(&variable_name(path), String::as_str);
            let field =
                part.field(&compiler.fields, path).map_err(|error| error.within("store"))?;
            part.compiled.stores.extend(variable.ok().map(|variable| (variable, field)));
        }
        let count =
            structure.count.as_ref().map(|count| part.count(&compiler.fields, count, options));
        part.compiled.count = count.transpose().map_err(|error| error.within("count"))?;
        if structure.sync
            && !structure.when.keys().any(|path| part.field(&compiler.fields, path).is_ok())
        {
            return mistake(
                "sync",
                "needs a `when` on a field, or the search would stop at any byte",
            );
        }
        Ok(part)
    }

    fn field(&self, fields: &[Field], path: &str) -> Result<usize, ConfigError> {
        find(
            "field outside lists called",
            path,
            self.single.iter().map(|&field| &*fields[field].path),
        )
        .map(|index| self.single[index])
    }

    fn count(
        &self,
        fields: &[Field],
        count: &Count,
        options: &StructureOptions,
    ) -> Result<(usize, Vec<usize>), ConfigError> {
        let names = options
            .structures
            .iter()
            .map(|structure| structure.name.as_deref().unwrap_or_default());
        let (path, counted) = match count {
            Count::Of { field, of } => (
                field,
                of.iter()
                    .map(|name| find("structure", name, names.clone()))
                    .collect::<Result<_, _>>()?,
            ),
            Count::Emitted(field) => {
                let is_counted = |each: &Structure| {
                    each.emit != Some(false) && each.name.as_ref() != Some(&self.compiled.name)
                };
                (
                    field,
                    (0..options.structures.len())
                        .filter(|&index| is_counted(&options.structures[index]))
                        .collect(),
                )
            }
        };
        let field = self.field(fields, path)?;
        if is_whole(&fields[field]) {
            Ok((field, counted))
        } else {
            Err(ConfigError::new(format!("`{path}` is not a whole number")))
        }
    }

    fn add_tests(
        &mut self,
        compiler: &Compiler,
        structure: &Structure,
        variables: &[Variable],
    ) -> Result<(), ConfigError> {
        let fields = &compiler.fields;
        for (path, condition) in &structure.when {
            let test = |field: usize| {
                Test::new(condition, &fields[field])
                    .map_err(|error| error.within(format_args!("when: `{path}`")))
            };
            match (
                self.field(fields, path),
                variables.iter().position(|variable| variable.name == *path),
            ) {
                (Ok(field), _) => insert(
                    &mut self.compiled.steps,
                    &fields[field],
                    0,
                    &mut Some(Step::Test { field, test: test(field)? }),
                ),
                (Err(_), Some(variable)) => {
                    self.compiled.tests.push((variable, test(variables[variable].field)?))
                }
                (Err(_), None) => {
                    let known = self
                        .single
                        .iter()
                        .map(|&field| &*fields[field].path)
                        .chain(variables.iter().map(|variable| &*variable.name));
                    return find("field or variable", path, known)
                        .map(drop)
                        .map_err(|error| error.within("when"));
                }
            }
        }
        match amounts(&self.compiled.steps).find_map(|amount| match amount {
            Amount::Variable(variable) => {
                Some(&variables[variable]).filter(|variable| !is_whole(&fields[variable.field]))
            }
            _ => None,
        }) {
            Some(variable) => {
                mistake("fields", format!("`{}` is not a whole number", variable.name))
            }
            None => Ok(()),
        }
    }

    fn check_size(&self, frames: Frames, record_limit: usize) -> Result<(), ConfigError> {
        match (self.compiled.size, frames) {
            (Some(size), Frames::Fixed(frame)) if size > frame.get() => mistake(
                "fields",
                format!("they have {size} bytes, and `framing` gives a record {frame}"),
            ),
            (Some(size), _) if size > record_limit => {
                mistake("fields", "they have more bytes than `max_record_size`")
            }
            _ => Ok(()),
        }
    }
}

fn variables(compiler: &Compiler, parts: &[Part]) -> Result<Vec<Variable>, ConfigError> {
    let each = compiler.stored_names.iter().enumerate().map(|(index, name)| {
        let stores = parts.iter().flat_map(|part| &part.compiled.stores);
        let mut fields = stores.filter(|(variable, _)| *variable == index).map(|(_, field)| *field);
        let field = fields.next().expect("a variable is named by a `store`");
        match fields
            .all(|other| compiler.fields[other].data_type == compiler.fields[field].data_type)
        {
            true => Ok(Variable { name: name.clone(), field }),
            false => {
                mistake("store", format!("the fields that are stored as `{name}` differ in type"))
            }
        }
    });
    each.collect()
}

/// Puts `step` just before the run of `field` or, with an `after` of 1, just after it.
fn insert(steps: &mut Vec<Step>, field: &Field, after: usize, step: &mut Option<Step>) {
    if let Some(index) =
        steps.iter().position(|step| matches!(step, Step::Run { run, .. } if *run == field.run))
    {
        steps.splice(index + after..index + after, step.take());
    }
    for each in steps {
        if let Step::List { steps, .. } = each {
            insert(steps, field, after, step);
        }
    }
}

fn amounts(steps: &[Step]) -> impl Iterator<Item = Amount> {
    steps.iter().flat_map(|step| match step {
        Step::Run { size, .. } => vec![*size],
        Step::List { count, steps, .. } => amounts(steps).chain([*count]).collect(),
        Step::Test { .. } | Step::Load(_) | Step::Seek(_) => Vec::new(),
    })
}
