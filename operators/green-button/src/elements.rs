//! The elements that matter, known by their local name and their parent.

/// An element whose text is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    // Of a reading, or of a block's interval.
    Start,
    Duration,
    Value,
    Cost,
    Quality,
    Tou,
    Tier,
    Timezone,
    // Of a usage point.
    ServiceKind,
    // Of a reading type.
    Multiplier,
    Uom,
    Currency,
    FlowDirection,
    Accumulation,
    IntervalLength,
    // Of local time parameters.
    TzOffset,
    DstOffset,
    DstStart,
    DstEnd,
}

/// What an entry holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    UsagePoint,
    MeterReading,
    ReadingType,
    LocalTime,
    Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    /// Anything outside an entry.
    Outside,
    Entry,
    Link,
    /// An entry's content, and whatever is unknown within it.
    Content,
    Resource(Kind),
    Reading,
    /// `timePeriod` in a reading, or `interval` in a block.
    Period,
    ReadingQuality,
    ServiceCategory,
    Field(Field),
    Ignored,
}

impl Element {
    /// What the child `name` of this element is.
    pub fn child(self, name: &str) -> Self {
        use Element::*;
        use Kind::*;
        let field = match (self, name) {
            (Outside, "entry") => return Entry,
            (Entry, "link") => return Link,
            (Entry, "content") => return Content,
            (Resource(Block), "IntervalReading") => return Reading,
            (Resource(Block), "interval") | (Reading, "timePeriod") => return Period,
            (Reading, "ReadingQuality") => return ReadingQuality,
            (Resource(UsagePoint), "ServiceCategory") => return ServiceCategory,
            (Period, "start") => self::Field::Start,
            (Period, "duration") => self::Field::Duration,
            (Period, "timezone") => self::Field::Timezone,
            (Reading, "value") => self::Field::Value,
            (Reading, "cost") => self::Field::Cost,
            (ReadingQuality, "quality") | (Resource(ReadingType), "defaultQuality") => {
                self::Field::Quality
            }
            (Reading | Resource(ReadingType), "tou") => self::Field::Tou,
            (Reading | Resource(ReadingType), "consumptionTier") => self::Field::Tier,
            (ServiceCategory, "kind") => self::Field::ServiceKind,
            (Resource(ReadingType), "powerOfTenMultiplier") => self::Field::Multiplier,
            (Resource(ReadingType), "uom") => self::Field::Uom,
            (Resource(ReadingType), "currency") => self::Field::Currency,
            (Resource(ReadingType), "flowDirection") => self::Field::FlowDirection,
            (Resource(ReadingType), "accumulationBehaviour") => self::Field::Accumulation,
            (Resource(ReadingType), "intervalLength") => self::Field::IntervalLength,
            (Resource(LocalTime), "tzOffset") => self::Field::TzOffset,
            (Resource(LocalTime), "dstOffset") => self::Field::DstOffset,
            (Resource(LocalTime), "dstStartRule") => self::Field::DstStart,
            (Resource(LocalTime), "dstEndRule") => self::Field::DstEnd,
            (Outside | Entry | Content | Resource(UsagePoint | MeterReading), _) => {
                return match name {
                    "UsagePoint" => Resource(UsagePoint),
                    "MeterReading" => Resource(MeterReading),
                    "ReadingType" => Resource(ReadingType),
                    "LocalTimeParameters" => Resource(LocalTime),
                    "IntervalBlock" => Resource(Block),
                    _ if self == Outside => Outside,
                    _ => Content,
                };
            }
            _ => return Ignored,
        };
        Field(field)
    }
}
