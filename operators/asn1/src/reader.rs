//! The configured reader.

use std::hash::Hasher;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};
use twoport_core::framing::Frames;
use twoport_core::framing::check_record_limit;
use twoport_core::{ConfigError, Emit, ReadError, Reader, ReaderType, SPARSE, Source};
use twox_hash::XxHash3_64;

use crate::decode::{Decoder, unknown_field};
use crate::grammar::{Grammar, GrammarFile, tokens};
use crate::plan::{NodeId, Plan, RecordPath};
use crate::{Asn1Options, MissingFields, file, inspect};

/// As text, a record can be eight times as long, and a column's text must stay under 2 GiB.
const LARGEST_RECORD_LIMIT: usize = 64 << 20;
const NO_GRAMMAR: &str =
    "missing key `grammar`: the .asn file that describes the records, or a folder of them";

/// Reads BER and DER into nested batches.
pub struct Asn1Reader {
    options: Asn1Options,
    /// `None` in a reader that only inspects.
    format: Option<Format>,
}

/// All that follows from the grammar and the options.
pub(crate) struct Format {
    pub plan: Plan,
    pub path: RecordPath,
    pub schema: SchemaRef,
    pub fill: Vec<u8>,
    pub record_limit: usize,
    pub allows_missing: bool,
    fingerprint: u64,
}

impl Format {
    fn new(options: &Asn1Options, folder: &Path) -> Result<Self, ConfigError> {
        let files = GrammarFile::read_all(&options.grammar, folder)
            .map_err(|error| error.within("grammar"))?;
        let tokens: Vec<_> = files.iter().map(|file| tokens(&file.text)).collect();
        let plan = Plan::new(&Grammar::parse(&files, &tokens), options)?;
        let path = RecordPath::new(&plan, options)?;
        // Without comments and layout, which change no record.
        let mut hasher = XxHash3_64::new();
        tokens
            .iter()
            .flatten()
            .flat_map(|token| [token.text, " "])
            .for_each(|text| hasher.write(text.as_bytes()));
        let carried = path.carried.iter().map(|(name, node)| (&**name, *node));
        Ok(Self {
            schema: schema(&plan, carried.chain(plan.top_columns(path.record))),
            fill: options.fill.clone(),
            record_limit: options.max_record_size,
            allows_missing: options.missing_fields == MissingFields::Null,
            fingerprint: hasher.finish(),
            plan,
            path,
        })
    }

    pub fn decoder(&self) -> Decoder<'_> {
        Decoder::new(&self.plan, self.allows_missing)
    }
}

/// `columns`, and `_unknown`.
pub(crate) fn schema<'a>(
    plan: &Plan,
    columns: impl Iterator<Item = (&'a str, NodeId)>,
) -> SchemaRef {
    let field = |(name, node): (&str, NodeId)| {
        Field::new(name, plan.columns.data_type(plan.nodes[node].column).clone(), true)
    };
    let fields: Vec<_> = columns.map(field).chain([unknown_field()]).collect();
    Arc::new(Schema::new(fields).with_metadata([(SPARSE.to_owned(), "true".to_owned())]))
}

impl Asn1Reader {
    /// Loads the grammar, and checks `options` against it.
    pub fn new(options: Asn1Options) -> Result<Self, ConfigError> {
        Self::configure(options, Path::new(""))
    }
}

impl ReaderType for Asn1Reader {
    const NAME: &str = "asn1";
    const EXTENSIONS: &[&str] = &["ber", "der", "tap", "tap3", "tap311", "tap312"];
    type Options = Asn1Options;

    fn schema() -> serde_json::Value {
        twoport_core::schema_of::<Asn1Options>()
    }

    fn configure(options: Asn1Options, folder: &Path) -> Result<Self, ConfigError> {
        if options.grammar.is_empty() {
            return Err(ConfigError::new(NO_GRAMMAR));
        }
        Self::configure_to_inspect(options, folder)
    }

    fn configure_to_inspect(options: Asn1Options, folder: &Path) -> Result<Self, ConfigError> {
        if options.framing.frames == Some(Frames::Lines) {
            return Err(ConfigError::new("BER has no lines").within("framing"));
        }
        check_record_limit(options.max_record_size, LARGEST_RECORD_LIMIT)?;
        let format =
            (!options.grammar.is_empty()).then(|| Format::new(&options, folder)).transpose()?;
        Ok(Self { options, format })
    }
}

impl Reader for Asn1Reader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let format = self.format.as_ref().ok_or_else(|| ReadError::file("reader", NO_GRAMMAR))?;
        file::read(format, self.options.framing, source, emit)
    }

    fn inspect(&self, source: &Source, out: &mut dyn Write) -> Result<(), ReadError> {
        inspect::tree(self.format.as_ref().map(|format| &format.plan), &self.options, source, out)
    }

    fn fingerprint(&self) -> Option<u64> {
        self.format.as_ref().map(|format| format.fingerprint)
    }
}
