//! Statistics, indexes and bloom filters that cannot be trusted cost no rows.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{ArrayRef, Float32Array, StringArray, UInt32Array};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::DataType;
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::basic::{ColumnOrder, SortOrder};
use parquet_rebase::parquet::data_type::Int96;
use parquet_rebase::parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet_rebase::parquet::file::statistics::Statistics;
use parquet_rebase::*;

use super::ids;
use crate::support::*;

const SIGNED: Option<ColumnOrder> = Some(ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED));
const UNSIGNED: Option<ColumnOrder> = Some(ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED));
/// The footers of old writers name no order.
const NO_ORDER: Option<ColumnOrder> = None;

fn open_with_footer(
    file: Bytes,
    footer: ParquetMetaData,
) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let metadata = ArrowReaderMetadata::try_new(Arc::new(footer), Default::default()).unwrap();
    ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
}

/// A reader of `file`, whose second column has these statistics under this order.
fn with_statistics(
    file: &Bytes,
    statistics: Statistics,
    order: Option<ColumnOrder>,
    writer: &str,
) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let footer = open(file).stored_metadata().clone();
    let mut group = footer.row_group(0).clone();
    change_chunk(&mut group, 1, |chunk| {
        chunk
            .set_statistics(statistics)
            .set_column_index_offset(None)
    });

    let stored = footer.file_metadata();
    let changed = FileMetaData::new(
        1,
        stored.num_rows(),
        Some(writer.to_owned()),
        stored.key_value_metadata().cloned(),
        stored.schema_descr_ptr(),
        order.map(|order| vec![order; 2]),
    );
    open_with_footer(file.clone(), ParquetMetaData::new(changed, vec![group]))
}

/// A column of one row, and the literal that equals its value.
struct OneValue {
    column: ArrayRef,
    literal: Literal,
}

impl OneValue {
    fn new(column: ArrayRef, literal: impl Into<Literal>) -> Self {
        Self {
            column,
            literal: literal.into(),
        }
    }

    fn five_as(data_type: DataType) -> Self {
        Self::new(cast(&ints([5]), &data_type).unwrap(), 5)
    }

    /// Checks that the row is found, although `statistics` seem to rule it out.
    #[track_caller]
    fn is_found_despite(&self, statistics: Statistics, order: Option<ColumnOrder>) {
        self.is_found_despite_writer(statistics, order, "");
    }

    #[track_caller]
    fn is_found_despite_writer(
        &self,
        statistics: Statistics,
        order: Option<ColumnOrder>,
        writer: &str,
    ) {
        let row = batch([("id", ints([0])), ("c", self.column.clone())]);
        let file = as_int96(&row, WriteOptions::new());
        let builder = with_statistics(&file, statistics.clone(), order, writer);

        let found = ids(builder, Column::new("c").eq(self.literal.clone()));
        assert_eq!(found.unwrap(), [0], "{statistics}");
    }
}

/// Bounds that are both `length` zero bytes.
fn zero_bounds(length: usize) -> Statistics {
    let zeros = || Some(vec![0; length].into());
    Statistics::fixed_len_byte_array(zeros(), zeros(), None, Some(0), false)
}

fn text_bounds(min: &str, max: &str) -> Statistics {
    Statistics::byte_array(Some(min.into()), Some(max.into()), None, Some(0), false)
}

#[test]
fn text_bounds_from_another_order_cost_no_rows() {
    let zebra = OneValue::new(Arc::new(StringArray::from(vec!["zebra"])), "zebra");

    let in_deprecated_fields =
        Statistics::byte_array(Some("a".into()), Some("b".into()), None, Some(0), true);
    zebra.is_found_despite(in_deprecated_fields, UNSIGNED);
    zebra.is_found_despite(text_bounds("a", "b"), NO_ORDER);

    let reversed = text_bounds("zz", "a");
    zebra.is_found_despite(reversed, UNSIGNED);

    let Statistics::ByteArray(cut_short) = text_bounds("a", "ze") else {
        unreachable!()
    };
    zebra.is_found_despite(cut_short.with_max_is_exact(false).into(), UNSIGNED);
}

#[test]
fn integer_bounds_from_another_order_cost_no_rows() {
    let only_one = Statistics::int32(Some(1), Some(1), None, Some(0), false);

    let unsigned = OneValue::new(Arc::new(UInt32Array::from(vec![5])), 5);
    unsigned.is_found_despite(only_one.clone(), NO_ORDER);

    let signed = OneValue::new(ints([5]), 5);
    signed.is_found_despite(only_one, Some(ColumnOrder::UNKNOWN));
}

#[test]
fn decimal_bounds_from_another_order_or_of_another_width_cost_no_rows() {
    // Twenty digits are stored in nine bytes.
    let decimal = OneValue::five_as(DataType::Decimal128(20, 0));
    decimal.is_found_despite_writer(zero_bounds(9), SIGNED, "parquet-cpp version 1.5.1");
    decimal.is_found_despite(zero_bounds(9), NO_ORDER);
    decimal.is_found_despite(zero_bounds(4), SIGNED);
}

#[test]
fn bounds_of_half_floats_and_bounds_that_are_nan_cost_no_rows() {
    OneValue::five_as(DataType::Float16).is_found_despite(zero_bounds(2), SIGNED);

    let float = OneValue::new(Arc::new(Float32Array::from(vec![5.0])), 5);
    let nan_bounds = Statistics::float(Some(f32::NAN), Some(f32::NAN), None, Some(0), false);
    float.is_found_despite(nan_bounds, SIGNED);
}

#[test]
fn int96_bounds_from_another_order_cost_no_rows() {
    const JULIAN_DAY_IN_2020: u32 = 2_458_851;
    let bound = Some(Int96::from(vec![0, 0, JULIAN_DAY_IN_2020]));
    let in_2020 = Statistics::int96(bound, bound, None, Some(0), false);
    OneValue::new(micros([0]), Label::instant(0)).is_found_despite(in_2020, SIGNED);
}

#[test]
fn a_null_count_of_zero_without_bounds_costs_no_rows() {
    let row = batch([("id", ints([0])), ("c", days([None]))]);
    let uncounted = Statistics::int32(None, None, None, Some(0), false);
    let builder = with_statistics(&store(&row, marked(&[])), uncounted, SIGNED, "");
    assert_eq!(ids(builder, Column::new("c").is_null()).unwrap(), [0]);
}

/// A small number as Thrift's compact protocol stores it.
fn zigzag(number: u8) -> u8 {
    number * 2
}

#[test]
fn an_offset_index_that_does_not_tile_its_rows_is_left_out() {
    const NEXT_FIELD_IS_I64: u8 = 0x16;
    const END_OF_STRUCT: u8 = 0;

    let two_pages = marked(&[])
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10);
    let file = store(&batch([("id", ints(0..20))]), two_pages);
    let footer = open(&file).stored_metadata().clone();
    let index_range = footer.row_group(0).column(0).offset_index_range().unwrap();

    for (first_row, wrong_first_row) in [(0, 7), (10, 0)] {
        let mut damaged = file.to_vec();
        let index = &mut damaged[index_range.start as usize..];
        // A page's entry ends with its first row.
        let field = position_of(
            &[NEXT_FIELD_IS_I64, zigzag(first_row), END_OF_STRUCT],
            index,
        );
        index[field + 1] = zigzag(wrong_first_row);

        let found = ids(open(&damaged.into()), Column::new("id").eq(3));
        assert_eq!(found.unwrap(), [3]);
    }
}

#[test]
fn a_bloom_filter_without_blocks_costs_no_rows() {
    const NEXT_FIELD_IS_I32: u8 = 0x15;
    const BLOCK_BYTES: u8 = 32;

    let rows = batch([("id", ints(0..2)), ("c", ints([4, 6]))]);
    let one_block = legacy_in("UTC")
        .set_bloom_filter_enabled(true)
        .set_bloom_filter_max_ndv(2);
    let file = store(&rows, one_block);
    let footer = open(&file).stored_metadata().clone();
    let mut group = footer.row_group(0).clone();

    // The first field of the filter's header is the size of its blocks.
    let mut damaged = file.to_vec();
    let header = &mut damaged[group.column(1).bloom_filter_offset().unwrap() as usize..];
    assert_eq!(header[..2], [NEXT_FIELD_IS_I32, zigzag(BLOCK_BYTES)]);
    header[1] = 0;

    let header_length = group.column(1).bloom_filter_length().unwrap() - i32::from(BLOCK_BYTES);
    change_chunk(&mut group, 1, |chunk| {
        chunk.set_bloom_filter_length(Some(header_length))
    });
    let footer = ParquetMetaData::new(footer.file_metadata().clone(), vec![group]);

    let builder = open_with_footer(damaged.into(), footer);
    assert_eq!(ids(builder, Column::new("c").eq(6)).unwrap(), [1]);
}
