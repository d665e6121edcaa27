//! Writing legacy files.

use std::io::sink;
use std::path::Path;

use parquet::basic::{Compression, Type as Physical};
use parquet::file::properties::WriterProperties;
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
}
