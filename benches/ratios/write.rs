//! Writing legacy files.

use std::io::sink;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, Type as Physical};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::{
    DEFAULT_MAX_ROW_GROUP_ROW_COUNT, WriterProperties, WriterPropertiesBuilder,
};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet_rebase::ArrowReaderMetadata;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::arrow::compute::concat_batches;

use crate::support::report::best_in_turn;
use crate::support::workload::*;

/// Prints our best time and plain `ArrowWriter`'s in seconds, for the one column of `file` in the type that it has there.
pub fn print_best_times(file: &Path, folder: &Path) {
    let metadata =
        ArrowReaderMetadata::load(&std::fs::File::open(file).unwrap(), Default::default()).unwrap();
    let storage = match metadata.parquet_schema().column(0).physical_type() {
        Physical::INT32 => Storage::Date,
        Physical::INT64 => Storage::Micros,
        _ => Storage::Int96,
    };
    let batches: Vec<RecordBatch> = read_ours(file).collect();
    let rows = concat_batches(&batches[0].schema(), &batches).unwrap();
    drop(batches);

    let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let written = folder.join("written");
    write_file(&written, &rows, legacy(storage), snappy.clone());
    assert_holds(read_ours(&written), &rows);

    let [ours, plain] = best_in_turn(
        || write(sink(), &rows, legacy(storage), snappy.clone()),
        || write_plain(&rows, snappy.clone()),
    );
    println!("{ours} {plain}");
    if storage == Storage::Int96 {
        print_floor_of_int96(&rows, snappy);
    }
}

/// Prints the time of `parquet`'s INT96 column writer alone, on values that are ready for it, and the plain time again.
fn print_floor_of_int96(rows: &RecordBatch, properties: WriterPropertiesBuilder) {
    const JULIAN_DAY_OF_1970: i64 = 2_440_588;

    let mut values = Vec::new();
    for micros in numbers(rows.column(0)) {
        let nanos = micros.rem_euclid(DAY) * 1000;
        let day = micros.div_euclid(DAY) + JULIAN_DAY_OF_1970;
        values.push(Int96::from(vec![
            nanos as u32,
            (nanos >> 32) as u32,
            day as u32,
        ]));
    }
    let schema = Arc::new(parse_message_type("message m { optional int96 c; }").unwrap());
    let write_ready = || {
        let properties = Arc::new(properties.clone().build());
        let mut file = SerializedFileWriter::new(sink(), schema.clone(), properties).unwrap();
        for group_values in values.chunks(DEFAULT_MAX_ROW_GROUP_ROW_COUNT) {
            let mut group = file.next_row_group().unwrap();
            let mut column = group.next_column().unwrap().unwrap();
            for batch in group_values.chunks(BATCH_ROWS) {
                let levels = &[1; BATCH_ROWS][..batch.len()];
                column
                    .typed::<Int96Type>()
                    .write_batch(batch, Some(levels), None)
                    .unwrap();
            }
            column.close().unwrap();
            group.close().unwrap();
        }
        file.close().unwrap();
    };
    let [floor, plain] = best_in_turn(write_ready, || write_plain(rows, properties.clone()));
    println!("{floor} {plain}");
}
