//! Rows as a table for people.

use std::io::Write;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use comfy_table::{Table, presets};

use super::cells::Cells;
use crate::command::message::escaped;

/// A table is laid out in memory, so a long one is printed in parts.
const ROWS_PER_PART: usize = 1000;

pub fn print(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    cells: &Cells,
    out: &mut impl Write,
) -> Result<()> {
    let mut part = empty_part(schema);
    for batch in batches {
        let batch = batch?;
        let columns = cells.formatters(&batch)?;
        for row in 0..batch.num_rows() {
            if part.row_count() == ROWS_PER_PART {
                writeln!(out, "{part}")?;
                part = empty_part(schema);
            }
            let mut texts = Vec::with_capacity(columns.len());
            for column in &columns {
                texts.push(escaped(column.value(row).try_to_string()?));
            }
            part.add_row(texts);
        }
    }
    writeln!(out, "{part}")?;
    if let Some(note) = cells.note_on_zone() {
        writeln!(out, "{note}")?;
    }
    Ok(())
}

fn empty_part(schema: &Schema) -> Table {
    let mut part = Table::new();
    part.load_style(presets::ASCII_FULL_CONDENSED);
    part.set_header(schema.fields().iter().map(|field| escaped(field.name())));
    part
}
