//! The functions that go between instants, wall clocks and text by our own zone rules.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::compute::{cast, try_binary};
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type, TimeUnit};
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use parquet_rebase_core::internal::days;
use parquet_rebase_core::internal::offsets::SECONDS_PER_DAY;

use super::rewrite::Zone;
use crate::arrays::ticks::{self, nanos_per_tick};
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_SECOND;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind};

/// A function of one argument. A timestamp keeps its unit.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum ClockFunction {
    /// From an instant to its wall clock in its own zone.
    ToWallClock,
    /// From a wall clock in this zone to its instant.
    ToInstant(Arc<str>),
    /// From an instant to its wall clock and its offset, as text.
    ToText,
    /// From text to a timestamp. If that has no zone, text with an offset gives its wall clock in `session_zone`.
    FromText {
        unit: TimeUnit,
        zone: Zone,
        session_zone: Arc<str>,
        is_try: bool,
    },
    /// DataFusion's own `date_trunc`, made to work in every year.
    Truncate {
        stock: Arc<ScalarUDF>,
        granularity: String,
    },
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Udf {
    function: ClockFunction,
    /// DataFusion takes two calls with the same name for the same column, so it tells the functions apart.
    name: String,
    signature: Signature,
}

impl ClockFunction {
    pub fn call(self, argument: Expr) -> Expr {
        let name = match &self {
            Self::ToWallClock => "wall_clock".to_owned(),
            Self::ToInstant(zone) => format!("instant_in[{zone}]"),
            Self::ToText => "instant_as_text".to_owned(),
            Self::FromText {
                unit, zone, is_try, ..
            } => format!("parse_timestamp[{unit}, {zone:?}, {is_try}]"),
            Self::Truncate { granularity, .. } => format!("truncate_to[{granularity}]"),
        };
        let udf = Udf {
            function: self,
            name,
            signature: Signature::any(1, Volatility::Immutable),
        };
        ScalarUDF::new_from_impl(udf).call(vec![argument])
    }
}

impl ScalarUDFImpl for Udf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(match (&self.function, arguments) {
            (ClockFunction::FromText { unit, zone, .. }, _) => {
                DataType::Timestamp(*unit, zone.clone())
            }
            (ClockFunction::ToText, _) => DataType::Utf8,
            (ClockFunction::ToWallClock, [DataType::Timestamp(unit, _)]) => {
                DataType::Timestamp(*unit, None)
            }
            (ClockFunction::ToInstant(zone), [DataType::Timestamp(unit, _)]) => {
                DataType::Timestamp(*unit, Some(zone.clone()))
            }
            (ClockFunction::Truncate { .. }, [timestamp]) => timestamp.clone(),
            _ => return internal_err!("{} takes one timestamp", self.name),
        })
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        let types: Vec<DataType> = arguments
            .arg_fields
            .iter()
            .map(|field| field.data_type().clone())
            .collect();
        let makes_nulls = matches!(self.function, ClockFunction::FromText { is_try: true, .. });
        let is_nullable =
            makes_nulls || arguments.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(Field::new(
            &self.name,
            self.return_type(&types)?,
            is_nullable,
        )))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match call.args.as_slice() {
            [ColumnarValue::Array(array)] => Ok(self.evaluate(array, &call)?.into()),
            [ColumnarValue::Scalar(value)] => Ok(ScalarValue::try_from_array(
                &self.evaluate(&value.to_array()?, &call)?,
                0,
            )?
            .into()),
            _ => internal_err!("{} takes one argument", self.name),
        }
    }
}

impl Udf {
    fn evaluate(&self, argument: &ArrayRef, call: &ScalarFunctionArgs) -> Result<ArrayRef> {
        let numbers = match &self.function {
            ClockFunction::ToText => return as_text(argument),
            ClockFunction::ToWallClock => {
                let clock = Clock::of(argument.data_type())?;
                numbers_of(argument).try_unary(|instant| clock.wall_clock(instant))?
            }
            ClockFunction::ToInstant(_) => {
                let clock = Clock::of(call.return_type())?;
                numbers_of(argument).try_unary(|wall_clock| clock.instant(wall_clock))?
            }
            ClockFunction::FromText {
                unit,
                zone,
                session_zone,
                is_try,
            } => {
                let reader = TextReader {
                    unit: *unit,
                    wants_instants: zone.is_some(),
                    zone: zone.as_ref().unwrap_or(session_zone).parse()?,
                };
                reader.read_all(argument, *is_try)?
            }
            ClockFunction::Truncate { stock, granularity } => {
                truncate(argument, stock, granularity, call)?
            }
        };
        Ok(ticks::from_ticks(
            numbers.values().clone(),
            numbers.nulls().cloned(),
            call.return_type(),
        )?)
    }
}

fn numbers_of(timestamps: &dyn Array) -> Int64Array {
    Int64Array::new(ticks::ticks(timestamps), timestamps.nulls().cloned())
}

fn too_far() -> Error {
    Error::new(
        ErrorKind::Overflow,
        "a timestamp is too far from 1970 for its unit",
    )
}

/// A zone, for timestamps of one unit. A timestamp without a zone has the clock of UTC.
struct Clock {
    zone: TimeZone,
    ticks_per_second: i64,
}

impl Clock {
    fn of(data_type: &DataType) -> Result<Self> {
        let DataType::Timestamp(unit, id) = data_type else {
            return internal_err!("{data_type} is not a timestamp");
        };
        Ok(Self {
            zone: id.as_deref().unwrap_or("UTC").parse()?,
            ticks_per_second: 1_000_000_000 / nanos_per_tick(*unit),
        })
    }

    /// The offset from UTC at `instant`, in ticks.
    fn offset(&self, instant: i64) -> Result<i64, Error> {
        Ok(self
            .zone
            .offset_at(instant.div_euclid(self.ticks_per_second))?
            * self.ticks_per_second)
    }

    fn wall_clock(&self, instant: i64) -> Result<i64, Error> {
        instant
            .checked_add(self.offset(instant)?)
            .ok_or_else(too_far)
    }

    fn instant(&self, wall_clock: i64) -> Result<i64, Error> {
        let offset = self
            .zone
            .offset_across_gaps(wall_clock.div_euclid(self.ticks_per_second))?;
        wall_clock
            .checked_sub(offset * self.ticks_per_second)
            .ok_or_else(too_far)
    }

    /// As [`Self::instant`], but in a repeated hour it stays on the same side as `original`.
    fn instant_near(&self, wall_clock: i64, original: i64) -> Result<i64, Error> {
        let offset = self.offset(original)?;
        let candidate = wall_clock.checked_sub(offset).ok_or_else(too_far)?;
        if self.offset(candidate)? == offset {
            Ok(candidate)
        } else {
            self.instant(wall_clock)
        }
    }
}

/// As DataFusion prints an instant, except that an offset keeps its seconds. Without them it is another instant.
fn as_text(instants: &ArrayRef) -> Result<ArrayRef> {
    let clock = Clock::of(instants.data_type())?;
    let nanos_per_tick = NANOS_PER_SECOND / i128::from(clock.ticks_per_second);
    let print = |instant: i64| -> Result<String, Error> {
        let wall_clock = Label::wall_clock(i128::from(clock.wall_clock(instant)?) * nanos_per_tick);
        Ok(format!(
            "{wall_clock:#}{}",
            offset_as_text(clock.offset(instant)? / clock.ticks_per_second)
        ))
    };
    let texts: StringArray = numbers_of(instants)
        .iter()
        .map(|instant| instant.map(print).transpose())
        .collect::<Result<_, _>>()?;
    Ok(Arc::new(texts))
}

fn offset_as_text(offset: i64) -> String {
    if offset == 0 {
        return "Z".to_owned();
    }
    let sign = if offset < 0 { '-' } else { '+' };
    let seconds = offset.abs();
    let mut text = format!("{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
    if seconds % 60 != 0 {
        text += &format!(":{:02}", seconds % 60);
    }
    text
}

struct TextReader {
    unit: TimeUnit,
    wants_instants: bool,
    zone: TimeZone,
}

impl TextReader {
    fn read_all(&self, texts: &ArrayRef, is_try: bool) -> Result<Int64Array> {
        let texts = cast(texts, &DataType::Utf8View)?;
        let mut numbers = Int64Array::builder(texts.len());
        for text in texts.as_string_view() {
            match text.map(|text| self.read(text)).transpose() {
                Ok(number) => numbers.append_option(number),
                Err(_) if is_try => numbers.append_null(),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(numbers.finish())
    }

    fn read(&self, text: &str) -> Result<i64, Error> {
        let label = text
            .parse::<Label>()
            .or_else(|error| label_by_arrow(text).ok_or(error))?;
        let nanos = match (label.is_instant(), self.wants_instants) {
            (true, false) => label.in_zone(&self.zone)?.nanos(),
            (false, true) => {
                label.nanos()
                    - i128::from(self.zone.offset_across_gaps(label.second())?) * NANOS_PER_SECOND
            }
            _ => label.nanos(),
        };
        i64::try_from(nanos.div_euclid(nanos_per_tick(self.unit).into())).map_err(|_| too_far())
    }
}

/// Arrow knows a few more spellings. Text names an instant if the zone that it is read in makes no difference.
fn label_by_arrow(text: &str) -> Option<Label> {
    let in_utc = string_to_datetime(&chrono::Utc, text).ok()?;
    let in_tokyo = string_to_datetime(&chrono_tz::Asia::Tokyo, text).ok()?;
    let nanos = i128::from(in_utc.timestamp()) * NANOS_PER_SECOND
        + i128::from(in_utc.timestamp_subsec_nanos());
    Some(if in_utc == in_tokyo {
        Label::instant(nanos)
    } else {
        Label::wall_clock(nanos)
    })
}

/// The stock function computes in nanoseconds. The calendar repeats every 400 years, weekdays included, so each wall
/// clock is moved into 1700 to 2099, truncated there, and moved back.
fn truncate(
    timestamps: &ArrayRef,
    stock: &ScalarUDF,
    granularity: &str,
    call: &ScalarFunctionArgs,
) -> Result<Int64Array> {
    let DataType::Timestamp(unit, _) = timestamps.data_type() else {
        return internal_err!("only a timestamp can be truncated");
    };
    let clock = Clock::of(timestamps.data_type())?;
    let ticks_per_day = i128::from(SECONDS_PER_DAY * clock.ticks_per_second);
    let year_1700 = i128::from(days::from_civil(1700, 1, 1)) * ticks_per_day;
    let cycle = i128::from(days::FOUR_GREGORIAN_CENTURIES) * ticks_per_day;
    // The result lies between 1700 and 2100, which every unit holds.
    let into_range = |wall_clock: i64| {
        (year_1700 + (i128::from(wall_clock) - year_1700).rem_euclid(cycle)) as i64
    };

    let originals = numbers_of(timestamps);
    let moved: Int64Array =
        originals.try_unary(|instant| clock.wall_clock(instant).map(into_range))?;
    let moved = ticks::from_ticks(
        moved.values().clone(),
        moved.nulls().cloned(),
        &DataType::Timestamp(*unit, None),
    )?;
    let truncated = call_stock(stock, granularity, moved, call)?;

    let moved_back = try_binary::<_, _, _, Int64Type>(
        &originals,
        &numbers_of(&truncated),
        |original, truncated| {
            let wall_clock = clock.wall_clock(original)?;
            let dropped = into_range(wall_clock) - truncated;
            Ok(clock.instant_near(
                wall_clock.checked_sub(dropped).ok_or_else(too_far)?,
                original,
            )?)
        },
    );
    Ok(moved_back?)
}

fn call_stock(
    stock: &ScalarUDF,
    granularity: &str,
    wall_clocks: ArrayRef,
    call: &ScalarFunctionArgs,
) -> Result<ArrayRef> {
    let rows = wall_clocks.len();
    let field = Arc::new(Field::new(
        "wall_clock",
        wall_clocks.data_type().clone(),
        true,
    ));
    let arguments = ScalarFunctionArgs {
        args: vec![ScalarValue::from(granularity).into(), wall_clocks.into()],
        arg_fields: vec![
            Arc::new(Field::new("granularity", DataType::Utf8, false)),
            field.clone(),
        ],
        number_rows: rows,
        return_field: field,
        config_options: call.config_options.clone(),
    };
    stock.invoke_with_args(arguments)?.into_array(rows)
}
