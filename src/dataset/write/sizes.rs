//! The bytes of the rows in a batch. Arrow counts a whole buffer for each slice of it, which would add up to the square of the rows.

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::DataType;

const VIEW_BYTES: usize = 16;

pub(super) fn bytes_of_batch(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| bytes_of(column)).sum()
}

fn bytes_of(array: &dyn Array) -> usize {
    let rows = array.len();
    match array.data_type() {
        DataType::List(_) => bytes_of_lists(
            array.as_list::<i32>().value_offsets(),
            array.as_list::<i32>().values(),
        ),
        DataType::LargeList(_) => bytes_of_lists(
            array.as_list::<i64>().value_offsets(),
            array.as_list::<i64>().values(),
        ),
        DataType::Map(..) => {
            bytes_of_lists(array.as_map().value_offsets(), array.as_map().entries())
        }
        DataType::FixedSizeList(..) => bytes_of(array.as_fixed_size_list().values()),
        DataType::ListView(_) => bytes_of_list_views(
            array.as_list_view::<i32>().value_sizes(),
            array.as_list_view::<i32>().values(),
        ),
        DataType::LargeListView(_) => bytes_of_list_views(
            array.as_list_view::<i64>().value_sizes(),
            array.as_list_view::<i64>().values(),
        ),
        DataType::Struct(_) => array
            .as_struct()
            .columns()
            .iter()
            .map(|field| bytes_of(field))
            .sum(),
        DataType::Utf8View => rows * VIEW_BYTES + array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => {
            rows * VIEW_BYTES + array.as_binary_view().total_buffer_bytes_used()
        }
        DataType::Dictionary(..) => {
            let (keys, values) = (
                array.as_any_dictionary().keys(),
                array.as_any_dictionary().values(),
            );
            bytes_of(keys) + share_of(values, rows)
        }
        _ => array.to_data().get_slice_memory_size().unwrap_or_default(),
    }
}

fn bytes_of_lists<O: OffsetSizeTrait>(offsets: &[O], values: &dyn Array) -> usize {
    let (first, last) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    size_of_val(offsets) + bytes_of(&values.slice(first, last - first))
}

fn bytes_of_list_views<O: OffsetSizeTrait>(sizes: &[O], values: &dyn Array) -> usize {
    2 * size_of_val(sizes) + share_of(values, sizes.iter().map(|size| size.as_usize()).sum())
}

/// The bytes of `count` of the `values` that many slices share.
fn share_of(values: &dyn Array, count: usize) -> usize {
    bytes_of(&values.slice(0, count.min(values.len())))
}
