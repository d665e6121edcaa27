//! Rows as comma-separated values, which a spreadsheet opens without running anything.

use std::io::Write;

use anyhow::Result;
use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, Schema};

use super::cells::Cells;
use crate::command::message;

pub fn print(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    cells: &Cells,
    raw_cells: bool,
    out: &mut impl Write,
) -> Result<()> {
    let names = schema
        .fields()
        .iter()
        .map(|field| cell(field.name(), !raw_cells));
    write_line(names.collect(), out)?;

    for batch in batches {
        let batch = batch?;
        let columns = cells.formatters(&batch)?;
        let nulls: Vec<_> = batch.columns().iter().map(Array::logical_nulls).collect();
        for row in 0..batch.num_rows() {
            let mut line = Vec::with_capacity(columns.len());
            for ((column, nulls), field) in columns.iter().zip(&nulls).zip(schema.fields()) {
                if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    line.push(String::new());
                    continue;
                }
                let text = column.value(row).try_to_string()?;
                let is_number = holds_numbers(field.data_type()) && text != "-inf";
                line.push(cell(&text, !raw_cells && !is_number));
            }
            write_line(line, out)?;
        }
    }
    // A line after the rows would be read as one more.
    if let Some(note) = cells.note_on_zone() {
        message::note(note);
    }
    Ok(())
}

fn holds_numbers(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => values.is_numeric(),
        other => other.is_numeric(),
    }
}

/// Empty text is quoted, which tells it from a null.
fn cell(text: &str, guards: bool) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let text = if guards && is_formula {
        format!("'{text}")
    } else {
        text.to_owned()
    };
    // Some spreadsheets split at semicolons and tabs too.
    if text.is_empty() || text.contains([',', '"', '\n', '\r', ';', '\t']) {
        return format!("\"{}\"", text.replace('"', "\"\""));
    }
    text
}

fn write_line(cells: Vec<String>, out: &mut impl Write) -> Result<()> {
    let line = cells.join(",");
    // Readers skip an empty line, and would lose a row that is one null.
    writeln!(out, "{}", if line.is_empty() { "\"\"" } else { &line })?;
    Ok(())
}
