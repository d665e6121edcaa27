//! Selective filters on a sorted file of one row group.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowPredicateFn, RowFilter};
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use parquet_rebase::calendar::Label;
use parquet_rebase::{Column, ParquetRecordBatchReaderBuilder as Builder, Predicate, WriteOptions};

use crate::support::report::{Goal, compare, heading, row, timed};
use crate::support::workload::*;

/// A file that counts the bytes taken from it.
struct Counted<T>(T, Arc<AtomicUsize>);

impl Length for Counted<File> {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl<T: std::io::Read> std::io::Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|length| _ = self.1.fetch_add(*length, Ordering::Relaxed))
    }
}

impl ChunkReader for Counted<File> {
    type T = Counted<<File as ChunkReader>::T>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(Counted(self.0.get_read(start)?, self.1.clone()))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.1.fetch_add(length, Ordering::Relaxed);
        self.0.get_bytes(start, length)
    }
}

/// The values that pass, and the bytes read.
fn filter(file: &Path, predicate: &Predicate, prunes: bool) -> (Vec<i64>, usize) {
    let (bytes, predicate) = (Arc::new(AtomicUsize::new(0)), predicate.clone());
    let builder = Builder::try_new(Counted(File::open(file).unwrap(), bytes.clone())).unwrap();
    let builder = if prunes {
        builder.with_predicate(predicate).unwrap()
    } else {
        let test = ArrowPredicateFn::new(ProjectionMask::all(), move |batch| {
            Ok(predicate.evaluate(&batch)?)
        });
        builder.with_row_filter(RowFilter::new(vec![Box::new(test)]))
    };
    let reader = builder.with_batch_size(BATCH_ROWS).build().unwrap();
    (
        reader
            .flat_map(|batch| numbers(batch.unwrap().column(0)))
            .collect(),
        bytes.load(Ordering::Relaxed),
    )
}

pub fn run(folder: &Path) {
    let rows = table(
        vec![temporal(Storage::Micros, Values::SortedAncient, ROWS)],
        1,
    );
    let [legacy_file, corrected_file] = ["legacy", "corrected"].map(|name| folder.join(name));
    for (file, options) in [
        (&legacy_file, legacy(Storage::Micros)),
        (&corrected_file, WriteOptions::new()),
    ] {
        write(
            File::create(file).unwrap(),
            &rows,
            options,
            like_spark(&rows, Storage::Micros).set_max_row_group_bytes(None),
        );
    }
    let values = numbers(rows.column(0));
    let cases = [("Point", 1), ("IN, 11 values", 11)].map(|(name, count)| {
        let wanted: Vec<i64> = (1..=count)
            .map(|number| values[number * ROWS / (count + 1) + 77])
            .collect();
        let predicate = Column::new("c0").is_in(
            wanted
                .iter()
                .map(|at| Label::instant(i128::from(*at) * 1000)),
        );
        for (file, prunes) in [
            (&legacy_file, true),
            (&legacy_file, false),
            (&corrected_file, true),
        ] {
            assert_eq!(filter(file, &predicate, prunes).0, wanted);
        }
        (name, predicate)
    });
    heading("Filter, sorted legacy Micros", "Without pruning");
    for (name, predicate) in &cases {
        let time = |prunes| timed(|| filter(&legacy_file, predicate, prunes));
        compare(name, Goal::FasterBy(50.0), || time(true), || time(false));
    }
    heading("Bytes that the filter reads", "Corrected file");
    for (name, predicate) in &cases {
        let sizes = [&legacy_file, &corrected_file]
            .map(|file| filter(file, predicate, true).1 as f64 / 1024.0);
        row(name, Goal::AtMost(1.1), sizes, "KiB", sizes[0] / sizes[1]);
    }
}
