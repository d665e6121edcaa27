//! Rows as comma-separated values, which a spreadsheet opens without running anything.

use anyhow::Result;
use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Schema;

use super::cells::Cells;
use crate::arrays::leaves::value_type;

pub fn header(schema: &Schema, raw_cells: bool) -> String {
    let mut text = String::new();
    for (column, field) in schema.fields().iter().enumerate() {
        if column > 0 {
            text.push(',');
        }
        let start = text.len();
        text += field.name();
        escape_from(start, !raw_cells, &mut text);
    }
    end_line(0, &mut text);
    text
}

pub fn lines(batch: &RecordBatch, cells: &Cells, raw_cells: bool) -> Result<Vec<u8>> {
    let mut columns = Vec::new();
    for (formatter, array) in cells.formatters(batch)?.into_iter().zip(batch.columns()) {
        let values = value_type(array.data_type());
        columns.push((
            formatter,
            array.logical_nulls(),
            values.is_numeric() || values.is_temporal(),
        ));
    }
    let mut text = String::with_capacity(super::guess_bytes(batch));
    for row in 0..batch.num_rows() {
        let start_of_line = text.len();
        for (position, (formatter, nulls, is_plain)) in columns.iter().enumerate() {
            if position > 0 {
                text.push(',');
            }
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                let start = text.len();
                formatter.value(row).write(&mut text)?;
                // A spreadsheet takes a number or a time for a value, but this one for a formula.
                if !is_plain || &text.as_bytes()[start..] == b"-inf" {
                    escape_from(start, !raw_cells, &mut text);
                }
            }
        }
        end_line(start_of_line, &mut text);
    }
    Ok(text.into_bytes())
}

/// Guards and quotes the cell that `text` has from `start` on. Empty text is quoted, which tells it from a null.
fn escape_from(start: usize, guards: bool, text: &mut String) {
    let cell = &text[start..];
    let is_formula =
        || cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    // Some spreadsheets split at semicolons and tabs too.
    let needs_quotes = cell.bytes().fold(cell.is_empty(), |found, byte| {
        found | matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')
    });
    if guards && is_formula() {
        text.insert(start, '\'');
    }
    if needs_quotes {
        let quoted = format!("\"{}\"", text[start..].replace('"', "\"\""));
        text.replace_range(start.., &quoted);
    }
}

/// Readers skip an empty line, and would lose a row that is one null.
fn end_line(start: usize, text: &mut String) {
    *text += if text.len() == start { "\"\"\n" } else { "\n" };
}
