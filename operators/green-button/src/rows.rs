//! The second pass: readings into batches.

use std::sync::Arc;

use arrow_array::builder::{
    Float64Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use twoport_core::{Emit, Invalid, ReadError, Source};

use crate::codes::QUALITIES;
use crate::elements::{Element, Field, Kind};
use crate::number;
use crate::scan::{Reading, Visitor};
use crate::series::{Block, Series};
use crate::window::Lines;

const MOST_ROWS: usize = 4096;
/// A batch also ends after this much XML, since its qualities and bad readings may hold all of it.
const MOST_BYTES: usize = 4 << 20;
/// A cost counts hundred-thousandths of the currency.
const COST_POWER: i32 = -5;

/// One reading's own values.
#[derive(Default)]
struct Row {
    start: Option<i64>,
    duration: Option<i64>,
    /// Scaled, and as it is in the file.
    value: Option<(f64, f64)>,
    cost: Option<f64>,
    tou: Option<i64>,
    tier: Option<i64>,
    offset: Option<i64>,
}

/// A column, and what is wrong with it.
type Fault = (&'static str, String);

impl Row {
    /// The names of its qualities go to `qualities`.
    #[inline]
    fn new(reading: &Reading, power: i32, qualities: &mut String) -> Result<Self, Fault> {
        #[inline]
        fn set<T>(
            slot: &mut Option<T>,
            column: &'static str,
            text: &[u8],
            value: Option<T>,
        ) -> Result<(), Fault> {
            let why = match (&slot, value) {
                (None, Some(value)) => {
                    *slot = Some(value);
                    return Ok(());
                }
                (Some(_), _) => "comes after another one",
                (None, None) if column == "start" => "is no time in seconds since 1970",
                (None, None) => "is no number, or too large a one",
            };
            Err((column, format!("{column} `{:.40}` {why}", String::from_utf8_lossy(text))))
        }
        let mut row = Self::default();
        for (field, place) in reading.fields {
            let text = reading.text[place.clone()].trim_ascii();
            match field {
                _ if text.is_empty() => {}
                Field::Start => set(&mut row.start, "start", text, number::time(text))?,
                Field::Duration => set(&mut row.duration, "duration", text, number::integer(text))?,
                Field::Value => {
                    let value = number::scaled(text, power).zip(number::scaled(text, 0));
                    set(&mut row.value, "value", text, value)?;
                }
                Field::Cost => set(&mut row.cost, "cost", text, number::scaled(text, COST_POWER))?,
                Field::Tou => set(&mut row.tou, "tou", text, number::integer(text))?,
                Field::Tier => set(&mut row.tier, "consumption_tier", text, number::integer(text))?,
                Field::Timezone => row.offset = number::zone(text),
                Field::Quality => {
                    qualities.extend((!qualities.is_empty()).then_some(','));
                    *qualities += QUALITIES.name(&String::from_utf8_lossy(text));
                }
                _ => {}
            }
        }
        Ok(row)
    }
}

#[derive(Default)]
struct Columns {
    start: TimestampMicrosecondBuilder,
    local_start: TimestampMicrosecondBuilder,
    duration: Int64Builder,
    value: Float64Builder,
    raw_value: Float64Builder,
    cost: Float64Builder,
    quality: StringBuilder,
    tou: Int64Builder,
    tier: Int64Builder,
    /// Each run of rows: its series and its length.
    runs: Vec<(usize, usize)>,
    rows: usize,
    bytes: usize,
    invalid: Vec<(usize, Invalid)>,
}

pub(crate) struct Rows<'a, 'b> {
    emit: &'a mut Emit<'b>,
    lines: Lines,
    series: Vec<Series<'a>>,
    blocks: std::vec::IntoIter<Block>,
    block: Option<Block>,
    /// Where the block's next reading starts, unless it says otherwise.
    next_start: Option<i64>,
    qualities: String,
    columns: Columns,
}

impl<'a, 'b> Rows<'a, 'b> {
    pub fn new(
        source: &Source,
        series: Vec<Series<'a>>,
        blocks: Vec<Block>,
        emit: &'a mut Emit<'b>,
    ) -> Self {
        let (lines, blocks) = (Lines::new(source), blocks.into_iter());
        let (block, next_start, qualities, columns) = Default::default();
        Self { emit, lines, series, blocks, block, next_start, qualities, columns }
    }

    /// Emits what has been gathered. With nothing, that makes the columns known.
    pub fn flush(&mut self) -> Result<(), ReadError> {
        let mut own = std::mem::take(&mut self.columns);
        let runs = || own.runs.iter().map(|&(series, rows)| (&self.series[series], rows));
        let text = |get: fn(&Series<'a>) -> Option<&'a str>| {
            let bytes = runs().map(|(series, rows)| get(series).map_or(0, str::len) * rows).sum();
            let mut column = StringBuilder::with_capacity(own.rows, bytes);
            runs().for_each(|(series, rows)| match get(series) {
                Some(text) => column.append_value_n(text, rows),
                None => column.append_nulls(rows),
            });
            Arc::new(column.finish()) as ArrayRef
        };
        let whole = |get: fn(&Series) -> Option<i64>| {
            let mut column = Int64Builder::with_capacity(own.rows);
            runs().for_each(|(series, rows)| match get(series) {
                Some(number) => column.append_value_n(number, rows),
                None => column.append_nulls(rows),
            });
            Arc::new(column.finish()) as ArrayRef
        };
        let columns = [
            ("usage_point", text(|series| series.usage_point)),
            ("service_kind", text(|series| series.service_kind)),
            ("start", Arc::new(own.start.finish().with_timezone("+00:00"))),
            ("duration", Arc::new(own.duration.finish())),
            ("value", Arc::new(own.value.finish())),
            ("unit", text(|series| series.unit)),
            ("raw_value", Arc::new(own.raw_value.finish())),
            ("multiplier", whole(|series| series.multiplier)),
            ("uom", whole(|series| series.uom)),
            ("cost", Arc::new(own.cost.finish())),
            ("currency", text(|series| series.currency)),
            ("flow_direction", text(|series| series.flow_direction)),
            ("accumulation", text(|series| series.accumulation)),
            ("quality", Arc::new(own.quality.finish())),
            ("tou", Arc::new(own.tou.finish())),
            ("consumption_tier", Arc::new(own.tier.finish())),
            ("local_start", Arc::new(own.local_start.finish())),
            ("meter_reading", text(|series| series.meter_reading)),
        ];
        let columns = columns.map(|(name, column)| (name, column, true));
        self.emit.mixed(RecordBatch::try_from_iter_with_nullable(columns)?, own.invalid)
    }

    #[inline]
    fn add(&mut self, reading: &Reading) -> Result<Option<Fault>, ReadError> {
        // The first pass has seen every block, unless the file has changed since.
        let block = self.block.as_ref().ok_or(ReadError::Changed)?;
        let (series, own) = (&mut self.series[block.series], &mut self.columns);
        // A reading without a period of its own is the next one of the reading type's length.
        let usual =
            if block.readings == 1 { block.duration.or(series.interval) } else { series.interval };
        let after = |start: Option<i64>, seconds: Option<i64>| {
            start?.checked_add(seconds?.checked_mul(1_000_000)?).filter(|&end| number::is_time(end))
        };
        let expected = self.next_start;
        self.next_start = after(expected, usual);
        self.qualities.clear();
        let row = match (
            series.fault,
            Row::new(reading, series.multiplier.unwrap_or(0) as i32, &mut self.qualities),
        ) {
            (Some(column), _) => {
                return Ok(Some((
                    column,
                    format!("the file gives this reading no sound {column}"),
                )));
            }
            (None, Err(fault)) => return Ok(Some(fault)),
            (None, Ok(row)) => row,
        };
        let duration = row.duration.or(usual);
        let start = row.start.or(expected.filter(|_| duration.is_some()));
        self.next_start = after(start, duration);
        let offset =
            row.offset.or_else(|| series.local_time.as_mut()?.offset(start?.div_euclid(1_000_000)));

        own.start.append_option(start);
        own.local_start.append_option(after(start, offset));
        own.duration.append_option(duration);
        own.value.append_option(
            row.value.filter(|_| !series.is_scale_unknown).map(|(scaled, _)| scaled),
        );
        own.raw_value.append_option(row.value.map(|(_, raw)| raw));
        own.cost.append_option(row.cost);
        own.quality
            .append_option(Some(&*self.qualities).filter(|own| !own.is_empty()).or(series.quality));
        own.tou.append_option(row.tou.or(series.tou));
        own.tier.append_option(row.tier.or(series.tier));
        match own.runs.last_mut() {
            Some((series, rows)) if *series == block.series => *rows += 1,
            _ => own.runs.push((block.series, 1)),
        }
        own.rows += 1;
        Ok(None)
    }
}

impl Visitor for Rows<'_, '_> {
    fn open(&mut self, element: Element) -> Result<(), ReadError> {
        if element == Element::Resource(Kind::Block) {
            self.block = self.blocks.next();
            self.next_start = self.block.as_ref().and_then(|block| block.start);
        }
        Ok(())
    }

    #[inline]
    fn reading(&mut self, reading: Reading) -> Result<(), ReadError> {
        if let Some((column, why)) = self.add(&reading)? {
            let invalid = Invalid::new("type", why, reading.raw).in_column(column);
            let invalid = invalid.at_line(self.lines.at(reading.offset)?).at_offset(reading.offset);
            self.columns.invalid.push((self.columns.rows, invalid));
        }
        self.columns.bytes += reading.raw.len();
        if self.columns.rows == MOST_ROWS || self.columns.bytes >= MOST_BYTES {
            self.flush()?;
        }
        Ok(())
    }
}
