//! Folders and the command verify checksums, bound their batches, and refuse what asks for absurd memory or stack.

use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::dataset::{Dataset, ScanOptions};
use parquet_rebase::parquet::basic::{Compression, Encoding};
use parquet_rebase::parquet::file::properties::EnabledStatistics;

use super::*;

#[test]
fn damaged_and_absurd_files_are_refused_by_name() {
    let cases = [
        ("bad-checksum", "checksum"),
        ("5000-levels", "at most 100"),
        ("huge-dictionary-count", "entries"),
    ];
    for (name, cause) in cases {
        Sandbox::new()
            .put(name, field_file(name))
            .run_with("cat", &[name])
            .exits(1, &[name, cause]);
    }
}

#[test]
fn a_file_that_is_encoded_in_turns_keeps_each_column_in_its_place() {
    let rows_from = |first_day: i32| {
        let mut columns = Vec::new();
        for number in 0..600 {
            columns.push((format!("day{number}"), days([first_day + number % 28])));
            columns.push((format!("id{number}"), ints([number])));
        }
        RecordBatch::try_from_iter(columns).unwrap()
    };
    let sandbox = Sandbox::new();
    sandbox.put("wide", store(&rows_from(-719_164), legacy_in("UTC")));
    sandbox.run("convert wide new --to corrected").succeeds();
    assert!(read_plain(&sandbox.get("new")).columns() == rows_from(-719_162).columns());
}

#[test]
fn a_million_threads_are_capped() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", legacy_row(1)).put("t/b", legacy_row(2));
    sandbox
        .run("convert t new --to corrected --verify --threads 1000000")
        .succeeds();
    let printed = sandbox
        .run("cat new --columns id --format csv --threads 1000000")
        .succeeds();
    assert_eq!(printed, "id\n1\n2\n");
    if cfg!(feature = "datafusion") {
        let count = sandbox.run_with(
            "sql --threads 1000000 --format csv --table t=new",
            &["SELECT count(*) n FROM t"],
        );
        assert_eq!(count.succeeds(), "n\n2\n");
    }
}

#[test]
fn the_deepest_schema_that_is_allowed_can_be_read_and_converted() {
    let write_nested = |depth: usize| {
        let mut column = days([HYBRID_DAY]);
        for _ in 0..depth {
            column = Arc::new(StructArray::from(batch([("a", column)])));
        }
        let rows = batch([("a", column)]);
        let options = parquet_rebase::parquet::arrow::arrow_writer::ArrowWriterOptions::new()
            .with_skip_arrow_metadata(true)
            .with_properties(legacy_in("UTC").build());
        let mut writer = parquet_rebase::parquet::arrow::ArrowWriter::try_new_with_options(
            Vec::new(),
            rows.schema(),
            options,
        )
        .unwrap();
        writer.write(&rows).unwrap();
        writer.into_inner().unwrap()
    };
    // In a debug build, the writer needs more stack for this than a test has.
    let nested = |depth| {
        let thread = std::thread::Builder::new().stack_size(64 << 20);
        thread
            .spawn(move || write_nested(depth))
            .unwrap()
            .join()
            .unwrap()
    };
    let sandbox = Sandbox::new();
    sandbox
        .put("deep", nested(100))
        .run("convert deep out --to corrected --verify")
        .succeeds();
    assert_mentions(
        sandbox.run("cat out --format jsonl").succeeds(),
        &["0001-01-01"],
    );
    sandbox
        .put("deeper", nested(101))
        .run("cat deeper")
        .exits(1, &["deeper", "101 levels"]);
}

fn batch_lengths(path: PathBuf, options: ScanOptions) -> Vec<usize> {
    Dataset::open([path])
        .unwrap()
        .scan(options)
        .unwrap()
        .map(|batch| batch.unwrap().num_rows())
        .collect()
}

#[test]
fn a_batch_of_long_strings_has_few_rows_whatever_the_encoding() {
    // 50 MiB of text, which is more than one batch may hold.
    let long = "x".repeat(1 << 20);
    let rows = batch([(
        "s",
        Arc::new(StringArray::from_iter_values([&long; 50])) as _,
    )]);
    // Without statistics the footer does not tell how much text there is.
    let base = || {
        marked(&[])
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::None)
    };
    let layouts = [
        base().set_dictionary_page_size_limit(4 << 20),
        base().set_dictionary_enabled(false),
        base()
            .set_dictionary_enabled(false)
            .set_encoding(Encoding::DELTA_BYTE_ARRAY),
    ];
    for properties in layouts {
        let sandbox = Sandbox::new();
        let lengths = batch_lengths(
            sandbox.put("f", store(&rows, properties)).path("f"),
            ScanOptions::new(),
        );
        assert_eq!(lengths.iter().sum::<usize>(), 50);
        assert!(lengths.iter().all(|rows| *rows <= 32), "{lengths:?}");
    }

    let sandbox = Sandbox::new();
    let avro = parquet_rebase::avro::AvroWriterBuilder::new(rows.schema()).with_compression(None);
    let mut writer = avro.build(Vec::new()).unwrap();
    writer.write(&rows).unwrap();
    assert_eq!(
        batch_lengths(
            sandbox.put("f", writer.finish().unwrap()).path("f"),
            ScanOptions::new()
        ),
        [32, 18]
    );
}

#[test]
fn a_scan_takes_a_batch_size() {
    let sandbox = Sandbox::new();
    let path = sandbox.put("f", forty_ids(marked(&[]))).path("f");
    assert_eq!(batch_lengths(path.clone(), ScanOptions::new()), [40]);
    assert_eq!(
        batch_lengths(path, ScanOptions::new().with_batch_size(16)),
        [16, 16, 8]
    );
}
