//! The `convert` command, on single files.

use std::sync::Arc;

use parquet_rebase::arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use parquet_rebase::parquet::basic::{Compression, Type};
use parquet_rebase::parquet::file::metadata::{ColumnChunkMetaData, SortingColumn};

use super::*;

#[test]
fn a_corrected_file_reads_right_without_rebasing_and_converts_back() {
    let sandbox = Sandbox::new();
    let original = load("spark-2.4.8-int96.parquet");
    sandbox
        .put("in", &original)
        .run("convert in out --to corrected")
        .exits(1, &["in: column \"at\"", "--time-zone"]);
    assert_eq!(Vec::from_iter(sandbox.tree("").into_keys()), ["in"]);

    sandbox
        .run("convert in out --to corrected --time-zone PST --verify")
        .succeeds();
    let expected = read_with(&original, in_los_angeles()).unwrap();
    assert_eq!(
        read_plain(&sandbox.get("out")).columns(),
        expected.columns()
    );
    sandbox.run("convert out twice --to corrected").succeeds();
    assert_eq!(
        read_plain(&sandbox.get("twice")).columns(),
        expected.columns()
    );

    sandbox
        .run("convert out back --to legacy --timestamp-type INT96 --output-time-zone PST --verify")
        .succeeds();
    assert_eq!(
        read_plain(&sandbox.get("back")).columns(),
        read_plain(&original).columns()
    );
}

#[test]
fn formats_convert_into_each_other() {
    let sandbox = Sandbox::new();
    sandbox.put("in", load("spark-4.3.0-legacy.avro"));
    let expected = sandbox.run("cat in --format jsonl").json_lines();
    for (input, output, to) in [
        ("in", "same", "corrected"),
        ("same", "a.parquet", "legacy"),
        ("a.parquet", "b.avro", "legacy"),
    ] {
        sandbox
            .run(&format!(
                "convert {input} {output} --to {to} --time-zone PST --verify"
            ))
            .succeeds();
        assert_eq!(
            sandbox.get(output).starts_with(b"PAR1"),
            output == "a.parquet"
        );
        assert_eq!(
            sandbox
                .run_with("cat --format jsonl", &[output])
                .json_lines(),
            expected
        );
    }
}

/// A column's chunk in the first row group.
fn chunk(file: &Bytes, column: usize) -> ColumnChunkMetaData {
    let footer = open(file).stored_metadata().clone();
    footer.row_group(0).column(column).clone()
}

fn chunk_bytes(file: &Bytes, column: usize) -> Bytes {
    let (start, length) = chunk(file, column).byte_range();
    file.slice(start as usize..(start + length) as usize)
}

/// A Spark 2.4 file of a text, a day and a float. It has bloom filters, a field id, a key of its
/// owner's, and a codec that Spark 2.4 cannot read.
fn with_much_metadata() -> Bytes {
    let schema = Schema::new(vec![
        Field::new("text", DataType::Utf8, true),
        Field::new("day", DataType::Date32, true).with_metadata([("PARQUET:field_id", "7")]),
        Field::new("float", DataType::Float64, true),
    ]);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from(vec!["some text"])),
        days([HYBRID_DAY]),
        Arc::new(Float64Array::from(vec![1.0])),
    ];
    let rows = RecordBatch::try_new(Arc::new(schema), columns).unwrap();
    let properties = marked(&[("version", "2.4.8"), ("owner.name", "me")])
        .set_compression(Compression::LZ4_RAW)
        .set_bloom_filter_enabled(true);
    store(&rows, properties)
}

#[test]
fn unchanged_chunks_are_copied_with_their_indexes_and_metadata_survives() {
    const TEXT_COLUMN: usize = 0;
    const DAY_COLUMN: usize = 1;

    let input = with_much_metadata();
    let sandbox = Sandbox::new();
    sandbox.put("in", &input);
    sandbox.run("convert in out --to corrected").succeeds();
    let output = sandbox.get("out");
    let bloom_filter = |column| {
        let filter = open(&output).get_row_group_column_bloom_filter(0, column);
        filter.unwrap().unwrap()
    };

    let copied = chunk(&output, TEXT_COLUMN);
    assert_eq!(
        chunk_bytes(&output, TEXT_COLUMN),
        chunk_bytes(&input, TEXT_COLUMN)
    );
    assert_eq!(copied.statistics(), chunk(&input, TEXT_COLUMN).statistics());
    assert!(copied.column_index_offset().is_some());
    assert!(bloom_filter(TEXT_COLUMN).check("some text"));

    let rebased = chunk(&output, DAY_COLUMN);
    assert!(bloom_filter(DAY_COLUMN).check(&PROLEPTIC_DAY));
    assert_eq!(rebased.compression(), Compression::LZ4_RAW);
    assert_eq!(rebased.column_descr().self_type().get_basic_info().id(), 7);
    assert_eq!(footer_key(&output, "owner.name").unwrap(), "me");

    sandbox
        .run("convert in old --to legacy --time-zone UTC")
        .succeeds();
    let for_spark_2_4 = chunk(&sandbox.get("old"), TEXT_COLUMN);
    assert_eq!(for_spark_2_4.compression(), Compression::SNAPPY);
}

#[test]
fn int96_nanoseconds_are_kept_or_dropped_on_request() {
    let sandbox = Sandbox::new();
    let file = as_int96(
        &batch([("at", nanos([-3_000_000_000_000_000_001]))]),
        for_spark(),
    );
    sandbox.put("in", file);
    sandbox
        .run("convert in out --to corrected")
        .exits(1, &["--allow-truncation", "--timestamp-type"]);
    sandbox
        .run("convert in out --to corrected --timestamp-type int96 --verify")
        .succeeds();
    let in_nanos = parquet_rebase::ReadOptions::new().with_int96_unit(TimeUnit::Nanosecond);
    assert_eq!(
        values(&read_with(&sandbox.get("out"), in_nanos).unwrap()["at"]),
        [-3_000_000_000_000_000_001]
    );
    sandbox
        .run("convert in out --to corrected --allow-truncation --overwrite")
        .succeeds();
    assert_eq!(
        values(&read_plain(&sandbox.get("out"))["at"]),
        [-3_000_000_000_000_001]
    );
    assert_eq!(chunk(&sandbox.get("out"), 0).column_type(), Type::INT64);
}

#[test]
fn nothing_is_replaced_unasked_and_the_input_never() {
    let sandbox = Sandbox::new();
    sandbox.put("in", legacy_row(1)).put("out", "precious");
    sandbox
        .run("convert in out --to corrected")
        .exits(1, &["--overwrite"]);
    sandbox
        .run("convert in ./in --to corrected --overwrite")
        .exits(1, &["is the input"]);
    assert_eq!(sandbox.get("in"), legacy_row(1));
    assert_eq!(sandbox.get("out"), "precious");
}

#[test]
fn moved_labels_are_reported() {
    let sandbox = Sandbox::new();
    let file = store(
        &batch([("day", days([-141_432, -141_431, 0]))]),
        marked(&[]),
    );
    sandbox.put("in", file);
    sandbox
        .run("convert in out --to legacy --time-zone UTC")
        .exits(1, &["1582-10-10", "--allow-moved-labels"]);
    sandbox
        .run("convert in out --to legacy --time-zone UTC --allow-moved-labels")
        .exits(0, &["2 values fell on a day"]);
}

#[test]
fn a_sort_order_ends_at_the_first_rebased_column() {
    let order = [0, 1].map(|column_idx| SortingColumn {
        column_idx,
        descending: false,
        nulls_first: true,
    });
    let midnight = i64::from(LEAP_DAY + 1) * DAY;
    let rows = batch([
        ("id", ints([1, 1])),
        ("at", micros([midnight - 1, midnight])),
    ]);
    let sandbox = Sandbox::new();
    let file = store(
        &rows,
        legacy_in("UTC").set_sorting_columns(Some(order.to_vec())),
    );
    sandbox.put("in", file);
    sandbox.run("convert in out --to corrected").succeeds();
    let footer = open(&sandbox.get("out")).stored_metadata().clone();
    assert_eq!(footer.row_group(0).sorting_columns().unwrap(), &order[..1]);
}

#[test]
fn a_footer_that_counts_no_rows_loses_none() {
    let mut file = store(&batch([("id", ints(0..50))]), marked(&[])).to_vec();
    // In Thrift: the next field, an integer, 50; and then a list of one row group.
    let count_field = position_of(&[0x16, 100, 0x19, 0x1c], &file);
    file[count_field + 1] = 0;
    let file = Bytes::from(file);
    assert_eq!(open(&file).stored_metadata().file_metadata().num_rows(), 0);

    let sandbox = Sandbox::new();
    sandbox.put("in", file);
    sandbox
        .run("convert in out.avro --to corrected --verify")
        .exits(0, &["50 rows"]);
}
