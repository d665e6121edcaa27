//! Arrow arrays of timestamps as plain numbers (ticks), and as the twelve raw bytes of INT96.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeBinaryArray, Int64Array, TimestampMicrosecondArray,
    make_array,
};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, TimeUnit, TimestampMicrosecondType};

use crate::calendar::int96;
use crate::error::Result;

/// The Arrow type of undecoded INT96 values.
pub(crate) const RAW_INT96: DataType = DataType::FixedSizeBinary(12);

pub(crate) fn nanos_per_tick(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

pub(crate) fn utc(unit: TimeUnit) -> DataType {
    DataType::Timestamp(unit, Some("UTC".into()))
}

/// The numbers in an array of a 64-bit temporal type.
pub(crate) fn ticks(array: &dyn Array) -> ScalarBuffer<i64> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// An array of a 64-bit temporal type.
pub(crate) fn from_ticks(
    values: ScalarBuffer<i64>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let builder = Int64Array::new(values, nulls).into_data().into_builder();
    let data = builder.data_type(data_type.clone()).build()?;
    Ok(make_array(data))
}

/// Raw INT96 as microseconds, and the nanoseconds beyond them.
pub(crate) fn split_int96(raw: &dyn Array) -> (ArrayRef, Vec<i16>) {
    let bytes = raw.as_fixed_size_binary().value_data();
    let (values, _) = bytes.as_chunks::<12>();
    let decode = |value: &[u8; 12]| {
        let (micros, nanos) = int96::decode(*value);
        (micros, nanos as i16)
    };
    let (micros, nanos): (Vec<i64>, Vec<i16>) = values.iter().take(raw.len()).map(decode).unzip();

    let micros = TimestampMicrosecondArray::new(micros.into(), raw.nulls().cloned());
    (Arc::new(micros.with_timezone("UTC")), nanos)
}

/// The reverse of [`split_int96`]. `nanos` is empty if there are none.
pub(crate) fn join_int96(micros: &dyn Array, nanos: &[i16]) -> Result<ArrayRef> {
    let values = micros.as_primitive::<TimestampMicrosecondType>().values();
    let raw: Vec<[u8; 12]> = if nanos.is_empty() {
        int96::encode_micros(values)
    } else {
        let pairs = values.iter().zip(nanos);
        pairs
            .map(|(micros, nanos)| int96::encode(*micros, (*nanos).into()))
            .collect()
    };

    let bytes = raw.into_flattened().into();
    let array = FixedSizeBinaryArray::try_new(12, bytes, micros.nulls().cloned())?;
    Ok(Arc::new(array))
}
