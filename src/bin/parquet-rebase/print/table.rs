//! Rows as a table for people.

use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use comfy_table::{Table, presets};
use parquet_rebase::TimeZone;
use parquet_rebase::arrow::array::{Array, RecordBatch};
use parquet_rebase::arrow::datatypes::{Field, Schema};
use parquet_rebase::arrow::error::ArrowError;
use parquet_rebase::arrow::util::display::{
    ArrayFormatter, ArrayFormatterFactory, DisplayIndex, FormatOptions, FormatResult,
};
use parquet_rebase::calendar::Label;

use crate::message::escaped;

/// A table is laid out in memory, so a long one is printed in parts.
const ROWS_PER_PART: usize = 1000;
const NULL: &str = "NULL";

pub fn print(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    zone: parquet_rebase::Result<TimeZone>,
    out: &mut impl Write,
) -> Result<()> {
    let clocks = WallClocks {
        zone,
        is_used: AtomicBool::new(false),
    };
    let options = FormatOptions::new()
        .with_null(NULL)
        .with_formatter_factory(Some(&clocks));

    let mut part = empty_part(schema);
    for batch in batches {
        let batch = batch?;
        let columns = formatters(&batch, &clocks, &options)?;
        for row in 0..batch.num_rows() {
            if part.row_count() == ROWS_PER_PART {
                writeln!(out, "{part}")?;
                part = empty_part(schema);
            }
            let mut cells = Vec::with_capacity(columns.len());
            for column in &columns {
                cells.push(escaped(column.value(row).try_to_string()?));
            }
            part.add_row(cells);
        }
    }
    writeln!(out, "{part}")?;
    if clocks.is_used.into_inner() {
        writeln!(out, "Instants are shown in {}.", clocks.zone?)?;
    }
    Ok(())
}

fn empty_part(schema: &Schema) -> Table {
    let mut part = Table::new();
    part.load_style(presets::ASCII_FULL_CONDENSED);
    part.set_header(schema.fields().iter().map(|field| escaped(field.name())));
    part
}

/// Arrow asks the factory in `options` only about nested arrays, so it is asked about columns here.
fn formatters<'a>(
    batch: &'a RecordBatch,
    clocks: &WallClocks,
    options: &FormatOptions<'a>,
) -> Result<Vec<ArrayFormatter<'a>>> {
    let mut formatters = Vec::new();
    for array in batch.columns() {
        match clocks.create_array_formatter(array, options, None)? {
            Some(formatter) => formatters.push(formatter),
            None => formatters.push(ArrayFormatter::try_new(array, options)?),
        }
    }
    Ok(formatters)
}

/// Formats dates and timestamps, with instants as wall clocks in one zone.
#[derive(Debug)]
struct WallClocks {
    /// An unknown zone is an error only if there is an instant to show.
    zone: parquet_rebase::Result<TimeZone>,
    /// Whether an instant was shown, so that the zone is worth naming under the table.
    is_used: AtomicBool,
}

impl WallClocks {
    fn show(&self, label: Label) -> parquet_rebase::Result<Label> {
        // `in_zone` changes only instants.
        let is_instant = label.in_zone(&TimeZone::UTC)? != label;
        if !is_instant {
            return Ok(label);
        }
        self.is_used.store(true, Ordering::Relaxed);
        let zone = self.zone.as_ref().map_err(Clone::clone)?;
        label.in_zone(zone)
    }
}

impl ArrayFormatterFactory for WallClocks {
    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        _: &FormatOptions<'a>,
        _: Option<&'a Field>,
    ) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
        let Some(mut labels) = super::labels(array)? else {
            return Ok(None);
        };
        for label in labels.iter_mut().flatten() {
            *label = self.show(*label)?;
        }
        let writes_errors_as_text = false;
        Ok(Some(ArrayFormatter::new(
            Box::new(Labels(labels)),
            writes_errors_as_text,
        )))
    }
}

struct Labels(Vec<Option<Label>>);

impl DisplayIndex for Labels {
    fn write(&self, index: usize, text: &mut dyn fmt::Write) -> FormatResult {
        match self.0[index] {
            Some(label) => Ok(write!(text, "{label}")?),
            None => Ok(text.write_str(NULL)?),
        }
    }
}
