//! What all readings of one meter reading share.

use std::collections::HashMap;

use twoport_core::Emit;

use crate::catalogue::Catalogue;
use crate::codes::{ACCUMULATIONS, CURRENCIES, FLOW_DIRECTIONS, QUALITIES, SERVICE_KINDS, UNITS};
use crate::elements::{Field, Kind};
use crate::links::{Linked, Links};
use crate::local_time::LocalTime;
use crate::number;

/// ESPI's own multipliers go from -12 to 12.
const LARGEST_POWER: i64 = 24;
/// Every row repeats these texts, so their length is bounded.
const LONGEST_TEXT: usize = 2048;

#[derive(Default)]
pub(crate) struct Series<'a> {
    pub usage_point: Option<&'a str>,
    pub meter_reading: Option<&'a str>,
    pub service_kind: Option<&'a str>,
    pub multiplier: Option<i64>,
    /// It has no reading type, and some of the file's would scale its values.
    pub is_scale_unknown: bool,
    pub uom: Option<i64>,
    pub unit: Option<&'a str>,
    pub currency: Option<&'a str>,
    pub flow_direction: Option<&'a str>,
    pub accumulation: Option<&'a str>,
    /// For the readings that do not say.
    pub quality: Option<&'a str>,
    pub tou: Option<i64>,
    pub tier: Option<i64>,
    pub interval: Option<i64>,
    pub local_time: Option<LocalTime>,
    /// A column that the reading type gives no sound value for, so that no reading can be trusted.
    pub fault: Option<&'static str>,
}

impl<'a> Series<'a> {
    fn new(catalogue: &'a Catalogue, linked: Linked<'a>, some_type_scales: bool) -> Self {
        let of = |resource: Option<usize>, field| catalogue.resources[resource?].field(field);
        let text = |field| of(linked.reading_type, field);
        let mut fault = None;
        let mut whole = |field, column, largest: i64| {
            let number =
                number::integer(text(field)?.as_bytes()).filter(|number| number.abs() <= largest);
            fault = fault.or(number.is_none().then_some(column));
            number
        };
        let (multiplier, uom) = (
            whole(Field::Multiplier, "multiplier", LARGEST_POWER),
            whole(Field::Uom, "uom", i64::MAX),
        );
        let (tou, tier) =
            (whole(Field::Tou, "tou", i64::MAX), whole(Field::Tier, "consumption_tier", i64::MAX));
        let mut short = |text: Option<&'a str>, column| {
            fault = fault.or(text.filter(|text| text.len() > LONGEST_TEXT).map(|_| column));
            text
        };
        Self {
            usage_point: short(linked.usage_point_href, "usage_point"),
            meter_reading: short(linked.meter_reading_href, "meter_reading"),
            service_kind: short(
                of(linked.usage_point, Field::ServiceKind).map(|code| SERVICE_KINDS.name(code)),
                "service_kind",
            ),
            multiplier,
            is_scale_unknown: linked.reading_type.is_none() && some_type_scales,
            uom,
            unit: uom.and_then(|code| UNITS.find(code)),
            currency: short(text(Field::Currency).map(|code| CURRENCIES.name(code)), "currency"),
            flow_direction: short(
                text(Field::FlowDirection).map(|code| FLOW_DIRECTIONS.name(code)),
                "flow_direction",
            ),
            accumulation: short(
                text(Field::Accumulation).map(|code| ACCUMULATIONS.name(code)),
                "accumulation",
            ),
            quality: short(text(Field::Quality).map(|code| QUALITIES.name(code)), "quality"),
            tou,
            tier,
            interval: text(Field::IntervalLength)
                .and_then(|text| number::integer(text.as_bytes()))
                .filter(|&seconds| seconds > 0),
            local_time: linked.local_time.and_then(|at| LocalTime::new(&catalogue.resources[at])),
            fault,
        }
    }
}

/// A block of readings.
pub(crate) struct Block {
    /// Its place among the series.
    pub series: usize,
    /// In microseconds since 1970.
    pub start: Option<i64>,
    pub duration: Option<i64>,
    pub readings: u64,
}

/// The file's series, and its blocks in their order. What could not be linked is reported.
pub(crate) fn resolve<'a>(
    catalogue: &'a Catalogue,
    emit: &mut Emit,
) -> (Vec<Series<'a>>, Vec<Block>) {
    let (mut links, mut known) = (Links::new(catalogue), HashMap::new());
    let (mut series, mut blocks) = (Vec::<Series>::new(), Vec::new());
    let (mut untyped, mut unzoned) = (0, 0);
    let mut multipliers =
        catalogue.resources.iter().filter_map(|each| each.field(Field::Multiplier));
    let some_type_scales = multipliers.any(|text| number::integer(text.as_bytes()) != Some(0));
    let resources = catalogue.resources.iter().enumerate();
    for (at, block) in resources.filter(|(_, resource)| resource.kind == Kind::Block) {
        let linked = links.follow(at);
        let own = *known.entry(linked).or_insert_with(|| {
            series.push(Series::new(catalogue, linked, some_type_scales));
            series.len() - 1
        });
        if linked.reading_type.is_none() {
            untyped += block.readings;
        }
        if linked.local_time.is_some() && series[own].local_time.is_none() {
            unzoned += block.readings;
        }
        let start = block.field(Field::Start).and_then(|text| number::time(text.as_bytes()));
        let duration =
            block.field(Field::Duration).and_then(|text| number::integer(text.as_bytes()));
        blocks.push(Block { series: own, start, duration, readings: block.readings });
    }
    if untyped > 0 {
        emit.detail("readingsWithoutType", untyped);
        let value = if some_type_scales { "null; see `raw_value`" } else { "not scaled" };
        emit.message(format!(
            "no link leads to a ReadingType for {untyped} of the readings, so they have no unit and their `value` is {value}"
        ));
    }
    if unzoned > 0 {
        emit.message(format!("the LocalTimeParameters for {unzoned} of the readings make no sense, so they have no local time"));
    }
    (series, blocks)
}
