//! Prints rows in the format that the user chooses.

mod cells;
mod csv;
mod jsonl;
mod table;

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;

use anyhow::Result;
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::TimeUnit;
use arrow::datatypes::{DataType, Int64Type, Schema};
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;
use arrow::temporal_conversions::MILLISECONDS_IN_DAY;
use clap::{Args, ValueEnum};

use crate::calendar::Label;
use crate::command::args::ReadArgs;
use crate::command::message;
use crate::dataset::parallel;
use cells::Cells;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    /// For people, with wall clocks in --time-zone
    #[default]
    Table,
    /// For spreadsheets, with wall clocks in --time-zone
    Csv,
    /// One JSON object a row, with instants in UTC
    Jsonl,
    /// An Arrow IPC stream
    Arrow,
}

#[derive(Args)]
pub struct Printing {
    /// How rows are printed
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Gives timestamps without a zone, as they were entered: in the zone that a file records, or else in --time-zone
    #[arg(long)]
    pub wall_clock: bool,
    /// In CSV, puts no ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    raw_cells: bool,
}

impl Printing {
    pub fn print(
        &self,
        schema: &Schema,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        reading: &ReadArgs,
        threads: Option<NonZeroUsize>,
    ) -> Result<()> {
        let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, plain_stdout());
        let cells = Cells::new(reading.display_zone());
        match self.format {
            Format::Table => table::print(schema, batches, &cells, &mut out)?,
            Format::Csv => {
                out.write_all(csv::header(schema, self.raw_cells).as_bytes())?;
                print_lines(
                    batches,
                    threads,
                    |batch| csv::lines(batch, &cells, self.raw_cells),
                    &mut out,
                )?;
                // A line after the rows would be read as one more.
                if let Some(note) = cells.note_on_zone() {
                    message::note(note);
                }
            }
            Format::Jsonl => print_lines(batches, threads, jsonl::lines, &mut out)?,
            Format::Arrow => {
                let mut writer = StreamWriter::try_new(&mut out, schema)?;
                for batch in batches {
                    writer.write(&batch?)?;
                }
                writer.finish()?;
            }
        }
        Ok(out.flush()?)
    }
}

/// Turns batches into text on several threads, and prints that in their order.
fn print_lines(
    batches: impl Iterator<Item = Result<RecordBatch>>,
    threads: Option<NonZeroUsize>,
    lines_of: impl Fn(&RecordBatch) -> Result<Vec<u8>> + Sync,
    out: &mut impl Write,
) -> Result<()> {
    let threads = parallel::cores().min(threads.map_or(usize::MAX, NonZeroUsize::get));
    parallel::for_each_in_order(
        batches,
        threads,
        2 * threads,
        |batch| lines_of(&batch?),
        |lines| Ok(out.write_all(&lines?)?),
    )
}

/// Room for most lines, so that their text seldom has to move.
fn guess_bytes(batch: &RecordBatch) -> usize {
    16 * batch.num_rows() * batch.num_columns()
}

/// Rust's own stdout searches all that it is given for line breaks, which costs time in a binary stream.
fn plain_stdout() -> Box<dyn Write> {
    #[cfg(unix)]
    if let Ok(copy) = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned() {
        return Box::new(std::fs::File::from(copy));
    }
    Box::new(std::io::stdout().lock())
}

/// The values of a date or timestamp array, or `None` for another type.
///
/// Arrow's own formatting fails on far years, and drops an offset's seconds.
fn labels(array: &dyn Array) -> Result<Option<Vec<Option<Label>>>, ArrowError> {
    let to_label: Box<dyn Fn(i64) -> Label> = match array.data_type() {
        DataType::Dictionary(_, values) if values.is_temporal() => {
            return labels(&cast(array, values)?);
        }
        DataType::Date32 => Box::new(Label::date),
        DataType::Date64 => Box::new(|millis| Label::date(millis.div_euclid(MILLISECONDS_IN_DAY))),
        DataType::Timestamp(unit, zone) => {
            let tick = match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            let has_zone = zone.is_some();
            Box::new(move |ticks| Label::of_timestamp(i128::from(ticks) * tick, has_zone))
        }
        _ => return Ok(None),
    };
    let numbers = cast(array, &DataType::Int64)?;
    let numbers = numbers.as_primitive::<Int64Type>();
    let labels = numbers.iter().map(|number| number.map(&to_label)).collect();
    Ok(Some(labels))
}
