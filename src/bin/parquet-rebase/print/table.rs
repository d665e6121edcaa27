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
    let new_part = || {
        let mut part = Table::new();
        part.load_style(presets::ASCII_FULL_CONDENSED);
        part.set_header(schema.fields().iter().map(|field| escaped(field.name())));
        part
    };
    let mut part = new_part();
    for batch in batches {
        let batch = batch?;
        let mut columns = Vec::new();
        for array in batch.columns() {
            let ours = clocks.create_array_formatter(array, &options, None)?;
            columns.push(ours.map_or_else(|| ArrayFormatter::try_new(array, &options), Ok)?);
        }
        for row in 0..batch.num_rows() {
            if part.row_count() == ROWS_PER_PART {
                writeln!(out, "{}", std::mem::replace(&mut part, new_part()))?;
            }
            let cells = columns
                .iter()
                .map(|column| column.value(row).try_to_string().map(escaped));
            part.add_row(cells.collect::<Result<Vec<_>, _>>()?);
        }
    }
    writeln!(out, "{part}")?;
    if clocks.is_used.into_inner() {
        writeln!(out, "Instants are shown in {}.", clocks.zone?)?;
    }
    Ok(())
}

#[derive(Debug)]
struct WallClocks {
    /// An unknown zone is an error only if there is an instant to show.
    zone: parquet_rebase::Result<TimeZone>,
    is_used: AtomicBool,
}

impl WallClocks {
    fn show(&self, label: Label) -> parquet_rebase::Result<Label> {
        if label.in_zone(&TimeZone::UTC)? == label {
            return Ok(label);
        }
        self.is_used.store(true, Ordering::Relaxed);
        label.in_zone(self.zone.as_ref().map_err(Clone::clone)?)
    }
}

impl ArrayFormatterFactory for WallClocks {
    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        _: &FormatOptions<'a>,
        _: Option<&'a Field>,
    ) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
        let Some(labels) = super::labels(array)? else {
            return Ok(None);
        };
        let shown = labels
            .into_iter()
            .map(|label| label.map(|label| self.show(label)).transpose());
        Ok(Some(ArrayFormatter::new(
            Box::new(Labels(shown.collect::<Result<_, _>>()?)),
            false,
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
