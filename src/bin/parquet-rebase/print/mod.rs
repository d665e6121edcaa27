//! Prints rows in one of three formats.

mod jsonl;
mod table;

use std::io::{BufWriter, Write};

use anyhow::Result;
use clap::ValueEnum;
use parquet_rebase::arrow::array::{Array, AsArray, RecordBatch};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, Int64Type, Schema, TimeUnit};
use parquet_rebase::arrow::error::ArrowError;
use parquet_rebase::arrow::ipc::writer::StreamWriter;
use parquet_rebase::calendar::Label;

use crate::args::Reading;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    /// For people, with wall clocks in --time-zone
    #[default]
    Table,
    /// One JSON object a row, with instants in UTC
    Jsonl,
    /// An Arrow IPC stream
    Arrow,
}

pub fn rows(
    format: Format,
    schema: &Schema,
    mut batches: impl Iterator<Item = Result<RecordBatch>>,
    reading: &Reading,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    match format {
        Format::Table => table::print(schema, batches, reading.display_zone(), &mut out)?,
        Format::Jsonl => batches.try_for_each(|batch| jsonl::print(batch?, &mut out))?,
        Format::Arrow => {
            let mut writer = StreamWriter::try_new(&mut out, schema)?;
            batches.try_for_each(|batch| anyhow::Ok(writer.write(&batch?)?))?;
            writer.finish()?;
        }
    }
    Ok(out.flush()?)
}

/// The values of a date or timestamp array. Arrow's own formatting fails on far years, and drops an offset's seconds.
fn labels(array: &dyn Array) -> Result<Option<Vec<Option<Label>>>, ArrowError> {
    let label: Box<dyn Fn(i64) -> Label> = match array.data_type() {
        DataType::Dictionary(_, values) if values.is_temporal() => {
            return labels(&cast(array, values)?);
        }
        DataType::Date32 => Box::new(Label::date),
        DataType::Date64 => Box::new(|millis| Label::date(millis.div_euclid(86_400_000))),
        DataType::Timestamp(unit, zone) => {
            let nanos_per_tick = match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1000,
                TimeUnit::Nanosecond => 1,
            };
            let from_nanos = if zone.is_some() {
                Label::instant
            } else {
                Label::wall_clock
            };
            Box::new(move |ticks| from_nanos(i128::from(ticks) * nanos_per_tick))
        }
        _ => return Ok(None),
    };
    let numbers = cast(array, &DataType::Int64)?;
    Ok(Some(
        numbers
            .as_primitive::<Int64Type>()
            .iter()
            .map(|number| number.map(&label))
            .collect(),
    ))
}
