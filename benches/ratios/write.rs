//! Writing legacy files.

use std::io::sink;
use std::path::Path;

use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::{Storage::*, *};

pub fn run(folder: &Path) {
    heading("Write, legacy, ancient, shuffled", "Plain `ArrowWriter`");
    let file = folder.join("written");
    for (storage, limit) in [(Date, 1.1), (Micros, 1.1), (Int96, 1.3)] {
        let rows = one_column(storage, Values::ShuffledAncient, ROWS);
        let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY);
        write_file(&file, &rows, legacy(storage), snappy.clone());
        assert_holds(read_ours(&file), &rows);

        let plain = || write_plain(&rows, snappy.clone());
        let ours = || write(sink(), &rows, legacy(storage), snappy.clone());
        compare(
            &format!("{storage:?}"),
            Goal::AtMost(limit),
            || timed(ours),
            || timed(plain),
        );
    }
}
