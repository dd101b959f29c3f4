//! Sorts a folder's files by their names and columns, and finds the options that read each sort.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use serde_json::{Map, Value, json};
use twoport::chain::{Parser, Pipeline};
use twoport::table::{Spelling, WhyText};
use twoport::{ChainId, Counts, Data, FileInfo, Origin, ReadError, Registry, Source, read_file};

use crate::exit::before_start;
use crate::inspect::type_name;

/// Of the files whose names differ only in their digits, so many are read, from the first to the last.
const SAMPLES: usize = 8;
/// An extension with more patterns than this is taken as one.
const MOST_PATTERNS: usize = 50;
/// The readers that take `column_data_types`, and the types that it has.
const TYPED: [&str; 2] = ["csv", "excel"];
const DECLARABLE: [&str; 7] =
    ["string", "integer", "float", "decimal", "boolean", "date", "timestamp"];

const LARGE: &str = "integer large";
const DIFFERENT: &str = "string different";

/// Files that one parser takes.
pub(super) struct Sort {
    pub reader: &'static str,
    pub globs: Vec<String>,
    pub files: usize,
    /// None, unless their types are pinned.
    pub columns: Vec<Pinned>,
    /// Further options.
    pub options: Map<String, Value>,
    pub notes: Vec<String>,
    /// The files that were read, and what they gave.
    pub samples: Vec<(String, Sample)>,
}

impl Sort {
    /// The options that would say how the samples spell dates and numbers, where they agree.
    pub fn settings(&self) -> Vec<&'static str> {
        let has = |spelling| self.samples.iter().any(|(_, own)| own.spellings.contains(&spelling));
        let pairs = [
            (Spelling::DayFirst, Spelling::MonthFirst, "dayfirst = true"),
            (Spelling::MonthFirst, Spelling::DayFirst, "dayfirst = false"),
            (Spelling::DecimalComma, Spelling::DecimalPoint, "decimal = \",\""),
            (Spelling::DecimalPoint, Spelling::DecimalComma, "decimal = \".\""),
        ];
        pairs
            .into_iter()
            .filter(|&(one, other, _)| has(one) && !has(other))
            .map(|own| own.2)
            .collect()
    }
}

pub(super) struct Pinned {
    pub name: String,
    pub kind: String,
    /// Why it is text, if that is not plain to see.
    pub why: Option<String>,
}

impl Pinned {
    /// It may yet turn out to be a code, so it is declared `strict`.
    pub fn is_number(&self) -> bool {
        ["integer", "float"].contains(&&*self.kind)
    }
}

/// Files that need more than a look.
pub(super) struct Unread {
    pub glob: String,
    pub files: usize,
    pub reader: Option<&'static str>,
    pub why: String,
}

#[derive(Default)]
pub(super) struct Found {
    pub parsers: Vec<Sort>,
    pub unread: Vec<Unread>,
}

#[derive(Default)]
pub(super) struct Sample {
    /// A column without values has no type.
    columns: Vec<(String, Option<String>)>,
    why_text: Vec<WhyText>,
    spellings: Vec<Spelling>,
    /// It has several tables.
    is_mixed: bool,
    pub counts: Counts,
    messages: Vec<String>,
}

impl Sample {
    fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| &**name).collect()
    }
}

struct Folder<'a> {
    root: &'a Path,
    /// By their names as text, which not all are.
    paths: BTreeMap<String, PathBuf>,
    /// Where the pipeline file will be.
    home: &'a Path,
    registry: &'a Registry,
}

pub(super) fn at(root: &Path, home: &Path, registry: &Registry) -> anyhow::Result<Found> {
    let paths = Pipeline::files_in(root).map_err(before_start)?.into_iter();
    let paths: BTreeMap<_, _> =
        paths.map(|path| (path.to_string_lossy().into_owned(), path)).collect();
    let mut names: Vec<_> = paths.keys().cloned().collect();
    let grammars: Vec<_> = names
        .extract_if(.., |name| {
            [".asn", ".asn1"].iter().any(|end| name.to_lowercase().ends_with(end))
        })
        .collect();
    let mut by_ending: BTreeMap<String, BTreeMap<String, Vec<String>>> = BTreeMap::new();
    for name in names {
        let (stem, ending) = split(&name, registry);
        let patterns =
            by_ending.entry(format!("*{}", escaped(&ending.to_lowercase(), false))).or_default();
        patterns
            .entry(format!("{}{}", escaped(stem, true), escaped(ending, false)).to_lowercase())
            .or_default()
            .push(name);
    }

    let (folder, mut found) = (Folder { root, paths, home, registry }, Found::default());
    for (any, mut patterns) in by_ending {
        if patterns.len() > MOST_PATTERNS {
            patterns = [(any.clone(), patterns.into_values().flatten().collect())].into();
        }
        let (mut sorts, mut unread) = (Vec::new(), Vec::<Unread>::new());
        for (glob, names) in patterns {
            match (folder.sort(glob, &names, &grammars), unread.last_mut()) {
                (Ok(sort), _) => merge(sort, &mut sorts),
                (Err(more), Some(last)) if last.why == more.why => {
                    (last.glob, last.files) = (any.clone(), last.files + more.files)
                }
                (Err(more), _) => unread.push(more),
            }
        }
        // One sort takes all the files of its extension, also those that will be named otherwise.
        if let [only] = &mut sorts[..]
            && any != "*"
        {
            only.globs = vec![any];
        }
        found.parsers.extend(sorts);
        found.unread.extend(unread);
    }
    found.parsers.iter_mut().for_each(|sort| folder.pin(sort));
    // The first parser that matches takes a file, and a longer pattern is the narrower one.
    found.parsers.sort_by_key(|sort| std::cmp::Reverse(sort.globs.iter().map(String::len).max()));
    Ok(found)
}

/// What comes before the extension, and the extension with that of its compression.
fn split<'a>(name: &'a str, registry: &Registry) -> (&'a str, &'a str) {
    let base = name.rsplit('/').next().unwrap_or(name);
    let mut dots = base.rmatch_indices('.').map(|(at, _)| at);
    let (last, before) = (dots.next(), dots.next());
    let is_packed = |&at: &usize| {
        registry.name_for(base.as_ref()).is_none()
            && last
                .is_some_and(|last| last > at && registry.name_for(base[..last].as_ref()).is_some())
    };
    name.split_at(name.len() - base.len() + before.filter(is_packed).or(last).unwrap_or(base.len()))
}

/// `text` as a glob for itself or, with `any_digits`, for the same with other numbers in it.
fn escaped(text: &str, any_digits: bool) -> String {
    const DIGITS: &str = "[0-9]*";
    text.chars().fold(String::new(), |glob, each| match each {
        '0'..='9' if any_digits && glob.ends_with(DIGITS) => glob,
        '0'..='9' if any_digits => glob + DIGITS,
        '*' | '?' | '[' | ']' | '{' | '}' | '\\' => format!("{glob}\\{each}"),
        char::REPLACEMENT_CHARACTER => glob + "*",
        _ => format!("{glob}{each}"),
    })
}

/// Files with the same columns share a parser.
fn merge(sort: Sort, sorts: &mut Vec<Sort>) {
    let is_alike = |other: &&mut Sort| {
        let (first, mut all) =
            (sort.samples[0].1.names(), sort.samples.iter().chain(&other.samples));
        other.reader == sort.reader && all.all(|(_, sample)| sample.names() == first)
    };
    match sorts.iter_mut().find(is_alike) {
        Some(other) => {
            other.files += sort.files;
            other.globs.extend(sort.globs);
            other.samples.extend(sort.samples);
        }
        None => sorts.push(sort),
    }
}

impl Folder<'_> {
    fn sort(&self, glob: String, names: &[String], grammars: &[String]) -> Result<Sort, Unread> {
        let reader = Parser::type_for(&self.root.join(&names[0]), self.registry);
        let unread = |why: String| Unread { glob: glob.clone(), files: names.len(), reader, why };
        let reader =
            reader.ok_or_else(|| unread("the name does not say how to read them".into()))?;
        let mut options = Map::new();
        if reader == "asn1" && !grammars.is_empty() {
            let paths = grammars.iter().map(|name| self.root.join(name));
            let paths = paths
                .map(|path| path.strip_prefix(self.home).unwrap_or(&path).display().to_string());
            options.insert("grammar".into(), paths.collect());
        }
        let parser = self.parser(reader, options.clone()).map_err(unread)?;
        let (mut samples, mut notes) = (Vec::new(), Vec::new());
        let mut places: Vec<_> =
            (0..SAMPLES).map(|step| step * (names.len() - 1) / (SAMPLES - 1)).collect();
        places.dedup();
        for name in places.into_iter().map(|place| &names[place]) {
            match self.sample(&parser, name) {
                Ok(sample) => samples.push((name.clone(), sample)),
                Err(error) => notes.push(format!("{name} failed: {error}")),
            }
        }
        if samples.is_empty() {
            return Err(unread(notes.swap_remove(0)));
        }
        Ok(Sort {
            reader,
            globs: vec![glob],
            files: names.len(),
            columns: Vec::new(),
            options,
            notes,
            samples,
        })
    }

    fn parser(&self, reader: &str, mut keys: Map<String, Value>) -> Result<Parser, String> {
        keys.insert("parser_type".into(), reader.into());
        Parser::new(keys, self.registry, self.home).map_err(|error| error.to_string())
    }

    fn sample(&self, parser: &Parser, name: &str) -> Result<Sample, ReadError> {
        let source = Source::open(Origin::new(
            FileInfo::new(self.root.join(&self.paths[name])),
            ChainId::default(),
        ))?;
        let mut sample = Sample::default();
        let (report, result) = read_file(&*parser.reader, &source, |data, _| {
            let Data::Parsed(parsed) = data else { return Ok(()) };
            let fields = parsed.batch.schema_ref().fields();
            if sample.columns.is_empty() {
                sample.columns = fields.iter().map(|field| (field.name().clone(), None)).collect();
                sample.why_text = vec![WhyText::default(); fields.len()];
            }
            for (why, column) in sample.why_text.iter_mut().zip(parsed.batch.columns()) {
                why.look_at(column, &parsed.records);
            }
            sample.is_mixed |= !fields.iter().map(|field| field.name()).eq(sample.names());
            for ((_, kind), column) in sample.columns.iter_mut().zip(parsed.batch.columns()) {
                let own = (column.null_count() < column.len()).then(|| kind_of(column));
                *kind = wider(kind.take(), own);
            }
            Ok(())
        });
        let spellings =
            report.detected.and_then(|mut found| found.get_mut("spellings").map(Value::take));
        sample.spellings =
            spellings.and_then(|own| serde_json::from_value(own).ok()).unwrap_or_default();
        result.map(|()| Sample { counts: report.counts, messages: report.messages, ..sample })
    }

    /// Declares the types that all the samples allow, if they then read as they did.
    fn pin(&self, sort: &mut Sort) {
        let samples: Vec<_> = sort
            .samples
            .iter()
            .map(|(_, sample)| sample)
            .filter(|sample| !sample.columns.is_empty())
            .collect();
        let Some(first) = samples.first() else { return };
        sort.notes.extend(first.messages.iter().cloned());
        if !TYPED.contains(&sort.reader) {
            return;
        } else if samples.iter().any(|sample| sample.is_mixed || sample.names() != first.names()) {
            return sort
                .notes
                .push("Their columns differ, so the types are found anew in each file.".into());
        }
        let column = |(index, name): (usize, &str)| {
            let kind =
                samples.iter().map(|sample| sample.columns[index].1.clone()).fold(None, wider);
            let mut reasons = samples
                .iter()
                .map(|sample| &sample.why_text[index])
                .filter(|why| !why.is_plainly_text());
            let why = match kind.as_deref() {
                Some(DIFFERENT) => {
                    reasons.find_map(WhyText::reason).or(Some("the files give it different types"))
                }
                Some(_) => reasons.find_map(WhyText::reason),
                None => Some("it has no values yet"),
            };
            let (name, kind) = (
                name.to_owned(),
                kind.as_deref()
                    .and_then(|kind| kind.split(' ').next())
                    .unwrap_or("string")
                    .to_owned(),
            );
            DECLARABLE.contains(&&*kind).then(|| Pinned { name, kind, why: why.map(str::to_owned) })
        };
        let columns: Vec<_> = first.names().into_iter().enumerate().filter_map(column).collect();
        let mut keys = sort.options.clone();
        let declared =
            columns.iter().map(|each| json!({"column_name": each.name, "data_type": each.kind, "strict": each.is_number()}));
        keys.insert("column_data_types".into(), declared.collect());
        let reads_alike = |parser: Parser| {
            let is_same = |(name, before): &(String, Sample)| {
                self.sample(&parser, name).is_ok_and(|now| now.counts == before.counts)
            };
            sort.samples.iter().all(is_same)
        };
        match self.parser(sort.reader, keys).is_ok_and(reads_alike) {
            true => sort.columns = columns,
            false => sort.notes.push(
                "No one set of types reads them all, so the types are found anew in each file."
                    .into(),
            ),
        }
    }
}

/// A type's name. A second word tells apart columns that one declaration would not keep alike.
fn kind_of(column: &ArrayRef) -> String {
    let is_beyond_floats = |number: &i64| number.unsigned_abs() > 1 << f64::MANTISSA_DIGITS;
    match (column.data_type(), column.as_primitive_opt::<Int64Type>()) {
        (_, Some(numbers)) if numbers.values().iter().any(is_beyond_floats) => LARGE.into(),
        (DataType::Timestamp(_, Some(_)), _) => "timestamp zoned".into(),
        (other, _) => type_name(other),
    }
}

/// The type that holds the values of both.
fn wider(one: Option<String>, other: Option<String>) -> Option<String> {
    match (one.as_deref(), other.as_deref()) {
        (None, _) => other,
        (_, None) => one,
        (Some(a), Some(b)) if a == b => one,
        (Some("integer" | LARGE), Some("integer" | LARGE)) => Some(LARGE.into()),
        (Some("integer" | "float"), Some("integer" | "float")) => Some("float".into()),
        _ => Some(DIFFERENT.into()),
    }
}
