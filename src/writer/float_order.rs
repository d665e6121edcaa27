//! Declares the column order of floats that old readers know.
//!
//! `parquet` declares IEEE_754_TOTAL_ORDER for floats, and has no option for another. Hive 2.3 cannot open such a file.
//! The orders are the last field of the footer, so TYPE_ORDER takes their place there, byte for byte.

use std::io::{self, Write};

use parquet::basic::{ColumnOrder, SortOrder};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataBuilder};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::SchemaDescriptor;

use crate::footer::bounds::{Kept, is_float};

/// In Thrift, an order is the header of one field of a union, and the ends of that field and of the union.
const ORDER_BYTES: usize = 3;
const TYPE_ORDER: [u8; ORDER_BYTES] = [0x1c, 0, 0];
const TOTAL_ORDER: [u8; ORDER_BYTES] = [0x2c, 0, 0];
/// The end of the footer, its length, and the magic.
const BYTES_AFTER_ORDERS: usize = 9;

/// The sink of a file. It passes everything on unchanged, unless it has columns to declare anew.
pub(crate) struct OrderSink<W> {
    pub inner: W,
    /// For each leaf, whether it gets TYPE_ORDER. Empty if none does.
    is_reordered: Vec<bool>,
    /// What has been written since [`Self::hold_back`].
    held: Option<Vec<u8>>,
}

impl<W: Write> OrderSink<W> {
    pub fn new(inner: W, schema: &SchemaDescriptor, has_type_order: bool) -> Self {
        let mut is_reordered = Vec::new();
        if has_type_order {
            is_reordered.extend(schema.columns().iter().map(|column| is_float(column)));
        }
        Self {
            inner,
            is_reordered,
            held: None,
        }
    }

    /// Call it before the footer is written, and [`Self::release`] afterwards.
    pub fn hold_back(&mut self) {
        if !self.is_reordered.is_empty() {
            self.held.get_or_insert_default();
        }
    }

    pub fn release(&mut self) -> Result<()> {
        let Some(mut tail) = self.held.take() else {
            return Ok(());
        };
        let unexpected =
            || ParquetError::General("the footer does not end in its column orders".to_owned());
        let length = ORDER_BYTES * self.is_reordered.len() + BYTES_AFTER_ORDERS;
        let start = tail.len().checked_sub(length).ok_or_else(unexpected)?;
        for (order, is_reordered) in tail[start..]
            .chunks_exact_mut(ORDER_BYTES)
            .zip(&self.is_reordered)
        {
            if *is_reordered != (order == TOTAL_ORDER) {
                return Err(unexpected());
            }
            if *is_reordered {
                order.copy_from_slice(&TYPE_ORDER);
            }
        }
        self.inner.write_all(&tail)?;
        Ok(self.inner.flush()?)
    }

    /// `footer`, which `parquet` has returned, as this sink has stored it.
    pub fn as_stored(&self, footer: ParquetMetaData) -> ParquetMetaData {
        let file = footer.file_metadata();
        let Some(mut orders) = file
            .column_orders()
            .cloned()
            .filter(|_| !self.is_reordered.is_empty())
        else {
            return footer;
        };
        for (order, is_reordered) in orders.iter_mut().zip(&self.is_reordered) {
            if *is_reordered {
                *order = ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED);
            }
        }
        let file = FileMetaData::new(
            file.version(),
            file.num_rows(),
            file.created_by().map(str::to_owned),
            file.key_value_metadata().cloned(),
            file.schema_descr_ptr(),
            Some(orders),
        );
        let mut rest = footer.into_builder();
        ParquetMetaDataBuilder::new(file)
            .set_row_groups(rest.take_row_groups())
            .set_page_index(rest.take_page_index())
            .build()
    }
}

impl<W: Write> Write for OrderSink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write(bytes),
            None => self.inner.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Takes the bounds from a chunk with NaN. They leave it out, though Spark puts it above every number, and under
/// TYPE_ORDER Spark would go by them.
pub(super) fn drop_bounds_that_hide_nan(closed: &mut ColumnCloseResult) -> Result<()> {
    let Some(statistics) = closed.metadata.statistics() else {
        return Ok(());
    };
    if !is_float(closed.metadata.column_descr()) || statistics.nan_count_opt() == Some(0) {
        return Ok(());
    }
    let without_bounds = Kept::only_null_count(statistics.null_count_opt()).of(statistics);
    closed.metadata = closed
        .metadata
        .clone()
        .into_builder()
        .set_statistics(without_bounds)
        .build()?;
    closed.column_index = None;
    Ok(())
}

/// For a writer whose chunks cannot be looked at.
pub(super) fn without_bounds_of_floats(
    properties: WriterProperties,
    schema: &SchemaDescriptor,
) -> WriterProperties {
    let mut builder = properties.into_builder();
    for column in schema.columns().iter().filter(|column| is_float(column)) {
        builder =
            builder.set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None);
    }
    builder.build()
}
