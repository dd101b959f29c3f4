//! The only names that a pickle may use.

use std::sync::LazyLock;

use twoport_core::ReadError;

use crate::trouble::Result;

/// Each package with its names. The module within the package does not count: pandas and NumPy move
/// their classes with most releases, and nothing is ever imported.
const KNOWN: [(&str, &str); 13] = [
    ("builtins", "bytearray bytes dict float frozenset getattr int list set slice str"),
    ("_codecs", "encode"),
    ("collections", "OrderedDict defaultdict"),
    ("datetime", "date datetime time timedelta timezone"),
    ("decimal", "Decimal"),
    ("uuid", "UUID"),
    ("zoneinfo", "ZoneInfo"),
    ("pytz", "FixedOffset _UTC _p"),
    ("dateutil", "_ttinfo _unpickle relativedelta tzfile tzlocal tzoffset tzutc weekday"),
    ("numpy", "_frombuffer _reconstruct dtype ndarray scalar"),
    (
        "pyarrow",
        "_restore_array binary chunked_array decimal128 decimal256 dictionary field large_list list_ \
         map_ py_buffer struct timestamp type_for_alias",
    ),
    (
        "pandas",
        "DataFrame Series BlockManager SingleBlockManager _unpickle_block new_block \
         Index RangeIndex MultiIndex Int64Index UInt64Index Float64Index CategoricalIndex \
         DatetimeIndex TimedeltaIndex PeriodIndex IntervalIndex \
         _new_Index _new_DatetimeIndex _new_TimedeltaIndex _new_IntervalIndex __pyx_unpickle_IntervalMixin \
         __pyx_unpickle_NDArrayBacked Categorical DatetimeArray TimedeltaArray PeriodArray \
         StringArray StringArrayNumpySemantics IntervalArray BooleanArray IntegerArray FloatingArray \
         ArrowExtensionArray ArrowStringArray ArrowStringArrayNumpySemantics \
         ArrowDtype BooleanDtype CategoricalDtype DatetimeTZDtype IntervalDtype PeriodDtype \
         StringDtype Float32Dtype Float64Dtype Int8Dtype Int16Dtype Int32Dtype Int64Dtype \
         UInt8Dtype UInt16Dtype UInt32Dtype UInt64Dtype \
         NA _nat_unpickle __nat_unpickle _unpickle_timestamp _timedelta_unpickle Period",
    ),
    // An index's frequency.
    (
        "pandas",
        "DateOffset Nano Micro Milli Second Minute Hour Day Week WeekOfMonth LastWeekOfMonth \
         MonthBegin MonthEnd SemiMonthBegin SemiMonthEnd QuarterBegin QuarterEnd HalfYearBegin \
         HalfYearEnd YearBegin YearEnd BusinessHour BusinessDay BusinessMonthBegin BusinessMonthEnd \
         BQuarterBegin BQuarterEnd BHalfYearBegin BHalfYearEnd BYearBegin BYearEnd CustomBusinessHour \
         CustomBusinessDay CustomBusinessMonthBegin CustomBusinessMonthEnd Easter FY5253 FY5253Quarter",
    ),
];

/// A known name without its module. No two packages share one.
pub(crate) type Name = &'static str;

static NAMES: LazyLock<Vec<(&str, Name)>> = LazyLock::new(|| {
    let each = |&(package, names): &(_, Name)| names.split(' ').map(move |name| (package, name));
    KNOWN.iter().flat_map(each).collect()
});

pub(crate) fn find(module: &str, name: &str) -> Result<&'static Name> {
    let package = match module.split('.').next() {
        // Protocol 2 has Python 2's names.
        Some("__builtin__") => "builtins",
        package => package.unwrap_or_default(),
    };
    let name = match (package, name) {
        ("builtins", "long") => "int",
        ("builtins", "unicode") => "str",
        _ => name,
    };
    let found = NAMES.iter().find(|known| **known == (package, name)).map(|(_, name)| name);
    found.ok_or_else(|| refused(&format!("{module}.{name}")))
}

pub(crate) fn refused(name: &str) -> ReadError {
    let name = name[..name.floor_char_boundary(200)].escape_debug();
    let message = format!(
        "the pickle asks for `{name}`, which is not among the types that are read as data; \
         nothing was run"
    );
    ReadError::file("unknown_global", message)
}
