//! Writing legacy files.

use std::io::sink;
use std::path::Path;

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::{Storage::*, *};

pub fn run(folder: &Path) {
    heading("Write, legacy, ancient, shuffled", "Plain `ArrowWriter`");
    let file = folder.join("written");
    for (storage, limit) in [(Date, 1.1), (Micros, 1.1), (Int96, 2.0)] {
        let rows = table(vec![temporal(storage, Values::ShuffledAncient, ROWS)], 1);
        let snappy = parquet::file::properties::WriterProperties::builder();
        let snappy = snappy.set_compression(parquet::basic::Compression::SNAPPY);
        write(
            std::fs::File::create(&file).unwrap(),
            &rows,
            legacy(storage),
            snappy.clone(),
        );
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
