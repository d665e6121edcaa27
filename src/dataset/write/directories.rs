//! The directory that Spark would put each row of a partitioned table in.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Float32Type, Float64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet_rebase_core::internal::days::{FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY};

use crate::arrays::leaves::{is_text, value_type};
use crate::arrays::ticks::{nanos_per_tick, ticks};
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_DAY;
use crate::dataset::table::names::{is_data, partition_directory};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WriteOptions;

/// Fails for a type that no directory can spell.
pub(super) fn check_type(data_type: &DataType, options: &WriteOptions) -> Result<()> {
    use DataType::{Boolean, Date32, Date64, Null, Timestamp};

    match value_type(data_type) {
        Timestamp(_, Some(_)) if options.output_time_zone.is_none() => {
            let error = Error::new(
                ErrorKind::MissingTimeZone,
                "a directory names an instant by its wall clock",
            );
            Err(error
                .with_advice("set `output_time_zone` to the zone that the table will be read in"))
        }
        Boolean | Date32 | Date64 | Null | Timestamp(..) => Ok(()),
        other if other.is_numeric() || is_text(other) => Ok(()),
        other => {
            let error = Error::new(
                ErrorKind::Unsupported,
                format!("a directory cannot name a value of the type {other}"),
            );
            Err(error.with_advice("partition by another column"))
        }
    }
}

/// The directory for one value. Each reader takes it for data, and gets the value back.
pub(super) fn name_for(column: &str, value: Option<&str>) -> Result<String> {
    if value == Some("") {
        let message = "empty text would share a directory with the nulls, and be read as null";
        return Err(Error::new(ErrorKind::Lossy, message)
            .with_advice("replace it with null or with other text"));
    }
    let mut name = partition_directory(column, value);
    // pyarrow and Hive skip a directory that starts with an underscore, and Hadoop one with its own endings.
    if name.starts_with('_') {
        name.replace_range(..1, "%5F");
    }
    if !is_data(&name, true)
        && let Some(last) = name.pop()
    {
        name += &format!("%{:02X}", u32::from(last));
    }
    Ok(name)
}

/// Each value as Spark casts it to text, and whether it was moved to 1582-10-15. The type has passed [`check_type`].
pub(super) fn texts_of(
    column: &ArrayRef,
    options: &WriteOptions,
) -> Result<Vec<(Option<String>, bool)>> {
    let plain_type = match value_type(column.data_type()) {
        DataType::Date64 => &DataType::Date32,
        DataType::Float16 => &DataType::Float32,
        other => other,
    };
    let column = cast(column, plain_type)?;
    let nulls = column.logical_nulls();
    let formatter = ArrayFormatter::try_new(&column, &FormatOptions::default())?;
    let numbers = matches!(plain_type, DataType::Timestamp(..)).then(|| ticks(&column));

    let mut texts = Vec::with_capacity(column.len());
    for row in 0..column.len() {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            texts.push((None, false));
            continue;
        }
        let mut is_moved = false;
        let text = match (plain_type, &numbers) {
            (DataType::Date32, _) => text_of_label(
                Label::date(column.as_primitive::<Date32Type>().value(row).into()),
                options,
                &mut is_moved,
            )?,
            (DataType::Timestamp(unit, zone), Some(numbers)) => {
                let nanos = i128::from(numbers[row]) * i128::from(nanos_per_tick(*unit));
                let label = match (zone, &options.output_time_zone) {
                    (Some(_), Some(zone)) => Label::instant(nanos).in_zone(zone)?,
                    _ => Label::wall_clock(nanos),
                };
                text_of_label(label, options, &mut is_moved)?
            }
            (DataType::Float32, _) => as_in_java(column.as_primitive::<Float32Type>().value(row)),
            (DataType::Float64, _) => as_in_java(column.as_primitive::<Float64Type>().value(row)),
            _ => formatter.value(row).try_to_string()?,
        };
        texts.push((Some(text), is_moved));
    }
    Ok(texts)
}

/// A label means the same in both calendars, so it is never rebased.
fn text_of_label(mut label: Label, options: &WriteOptions, is_moved: &mut bool) -> Result<String> {
    if options.is_legacy() && (FIRST_MISSING_DAY..FIRST_GREGORIAN_DAY).contains(&label.days()) {
        if !options.allow_moved_labels {
            let error = Error::new(
                ErrorKind::Lossy,
                format!("the hybrid calendar lacks the partition value {label}"),
            );
            return Err(error.with_advice("set `allow_moved_labels` to store it as 1582-10-15"));
        }
        let days_to_add = i128::from(FIRST_GREGORIAN_DAY - label.days());
        label = if label.is_date() {
            Label::date(FIRST_GREGORIAN_DAY)
        } else {
            Label::wall_clock(label.nanos() + days_to_add * NANOS_PER_DAY)
        };
        *is_moved = true;
    }
    let (year, ..) = label.year_month_day();
    if !(1..=9999).contains(&year) {
        let error = Error::new(
            ErrorKind::Lossy,
            format!("Spark would not read {label} back from a directory's name"),
        );
        return Err(error.with_advice("correct the value, or partition by another column"));
    }
    let text = label.to_string();
    if label.subsecond_nanos() == 0 {
        return Ok(text);
    }
    Ok(text.trim_end_matches('0').to_owned())
}

fn as_in_java<T: Copy + Into<f64> + std::fmt::Debug + std::fmt::UpperExp>(value: T) -> String {
    let size = value.into().abs();
    if size.is_infinite() {
        return format!("{value:?}").replace("inf", "Infinity");
    }
    if size == 0.0 || size.is_nan() || (1e-3..1e7).contains(&size) {
        return format!("{value:?}");
    }
    let scientific = format!("{value:E}");
    if scientific.contains('.') {
        return scientific;
    }
    scientific.replace('E', ".0E")
}
