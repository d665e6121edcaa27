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

/// Moves the wanted rows off the round numbers at which pages start.
const ROW_OFFSET: usize = 77;

/// A file, or a reader of one, that counts the bytes taken from it.
struct Counted<T> {
    inner: T,
    bytes_read: Arc<AtomicUsize>,
}

impl Length for Counted<File> {
    fn len(&self) -> u64 {
        self.inner.len()
    }
}

impl<T: std::io::Read> std::io::Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.bytes_read.fetch_add(length, Ordering::Relaxed);
        Ok(length)
    }
}

impl ChunkReader for Counted<File> {
    type T = Counted<<File as ChunkReader>::T>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(Counted {
            inner: self.inner.get_read(start)?,
            bytes_read: self.bytes_read.clone(),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.bytes_read.fetch_add(length, Ordering::Relaxed);
        self.inner.get_bytes(start, length)
    }
}

#[derive(Clone, Copy)]
enum Pruning {
    On,
    /// The predicate runs as a row filter, which decodes every row.
    Off,
}

struct Filtered {
    values: Vec<i64>,
    bytes_read: usize,
}

fn filter(file: &Path, predicate: &Predicate, pruning: Pruning) -> Filtered {
    let bytes_read = Arc::new(AtomicUsize::new(0));
    let input = Counted {
        inner: File::open(file).unwrap(),
        bytes_read: bytes_read.clone(),
    };
    let builder = Builder::try_new(input).unwrap();
    let builder = match pruning {
        Pruning::On => builder.with_predicate(predicate.clone()).unwrap(),
        Pruning::Off => builder.with_row_filter(as_row_filter(predicate.clone())),
    };

    let mut values = Vec::new();
    for batch in builder.with_batch_size(BATCH_ROWS).build().unwrap() {
        values.extend(numbers(batch.unwrap().column(0)));
    }
    Filtered {
        values,
        bytes_read: bytes_read.load(Ordering::Relaxed),
    }
}

fn as_row_filter(predicate: Predicate) -> RowFilter {
    let test = ArrowPredicateFn::new(ProjectionMask::all(), move |batch| {
        Ok(predicate.evaluate(&batch)?)
    });
    RowFilter::new(vec![Box::new(test)])
}

/// `count` of `values`, at equal distances.
fn spread_over(values: &[i64], count: usize) -> Vec<i64> {
    (1..=count)
        .map(|number| values[number * values.len() / (count + 1) + ROW_OFFSET])
        .collect()
}

fn is_one_of(micros: &[i64]) -> Predicate {
    let labels = micros
        .iter()
        .map(|at| Label::instant(i128::from(*at) * 1000));
    Column::new("c0").is_in(labels)
}

pub fn run(folder: &Path) {
    let rows = one_column(Storage::Micros, Values::SortedAncient, ROWS);
    let legacy_file = folder.join("legacy");
    let corrected_file = folder.join("corrected");
    let one_group = like_spark(&rows, Storage::Micros).set_max_row_group_bytes(None);
    write_file(
        &legacy_file,
        &rows,
        legacy(Storage::Micros),
        one_group.clone(),
    );
    write_file(&corrected_file, &rows, WriteOptions::new(), one_group);

    let values = numbers(rows.column(0));
    let mut cases = Vec::new();
    for (name, count) in [("Point", 1), ("IN, 11 values", 11)] {
        let wanted = spread_over(&values, count);
        let predicate = is_one_of(&wanted);
        assert_eq!(filter(&legacy_file, &predicate, Pruning::On).values, wanted);
        assert_eq!(
            filter(&legacy_file, &predicate, Pruning::Off).values,
            wanted
        );
        assert_eq!(
            filter(&corrected_file, &predicate, Pruning::On).values,
            wanted
        );
        cases.push((name, predicate));
    }

    heading("Filter, sorted legacy Micros", "Without pruning");
    for (name, predicate) in &cases {
        compare(
            name,
            Goal::FasterBy(50.0),
            || timed(|| filter(&legacy_file, predicate, Pruning::On)),
            || timed(|| filter(&legacy_file, predicate, Pruning::Off)),
        );
    }

    heading("Bytes that the filter reads", "Corrected file");
    for (name, predicate) in &cases {
        let kib_read = |file| filter(file, predicate, Pruning::On).bytes_read as f64 / 1024.0;
        let of_legacy = kib_read(&legacy_file);
        let of_corrected = kib_read(&corrected_file);
        let ratio = of_legacy / of_corrected;
        row(
            name,
            Goal::AtMost(1.1),
            [of_legacy, of_corrected],
            "KiB",
            ratio,
        );
    }
}
