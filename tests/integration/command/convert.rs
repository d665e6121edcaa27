use std::sync::Arc;

use parquet_rebase::arrow::array::{Float64Array, StringArray};
use parquet_rebase::arrow::datatypes::TimeUnit;
use parquet_rebase::parquet::basic::{Compression, Type};
use parquet_rebase::parquet::file::metadata::SortingColumn;

use super::*;

#[test]
fn a_corrected_file_reads_right_without_rebasing_and_converts_back() {
    let (sandbox, original) = (Sandbox::new(), load("spark-2.4.8-int96.parquet"));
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

#[test]
fn unchanged_chunks_are_copied_with_their_indexes_and_metadata_survives() {
    let text = Arc::new(StringArray::from(vec!["some text"]));
    let rows = batch([
        ("text", text),
        ("day", days([HYBRID_DAY])),
        ("float", Arc::new(Float64Array::from(vec![1.0]))),
    ]);
    let with_id = rows
        .schema()
        .field(1)
        .clone()
        .with_metadata([("PARQUET:field_id", "7")]);
    let fields = vec![
        rows.schema().field(0).clone(),
        with_id,
        rows.schema().field(2).clone(),
    ];
    let rows = parquet_rebase::arrow::array::RecordBatch::try_new(
        Arc::new(parquet_rebase::arrow::datatypes::Schema::new(fields)),
        rows.columns().to_vec(),
    )
    .unwrap();
    let properties =
        marked(&[("version", "2.4.8"), ("owner.name", "me")]).set_compression(Compression::LZ4_RAW);
    let (sandbox, input) = (
        Sandbox::new(),
        store(&rows, properties.set_bloom_filter_enabled(true)),
    );
    sandbox
        .put("in", &input)
        .run("convert in out --to corrected")
        .succeeds();

    let output = sandbox.get("out");
    let chunk = |file: &Bytes, column| {
        open(file)
            .stored_metadata()
            .row_group(0)
            .column(column)
            .clone()
    };
    let bytes = |file: &Bytes| {
        let (start, length) = chunk(file, 0).byte_range();
        file.slice(start as usize..(start + length) as usize)
    };
    assert_eq!(
        (bytes(&output), chunk(&output, 0).statistics()),
        (bytes(&input), chunk(&input, 0).statistics())
    );
    assert!(chunk(&output, 0).column_index_offset().is_some());
    assert!(
        open(&output)
            .get_row_group_column_bloom_filter(0, 0)
            .unwrap()
            .unwrap()
            .check("some text")
    );
    assert!(
        open(&output)
            .get_row_group_column_bloom_filter(0, 1)
            .unwrap()
            .unwrap()
            .check(&PROLEPTIC_DAY)
    );
    assert_eq!(
        (
            chunk(&output, 1).compression(),
            footer_key(&output, "owner.name").unwrap()
        ),
        (Compression::LZ4_RAW, "me".to_owned())
    );
    assert_eq!(
        chunk(&output, 1)
            .column_descr()
            .self_type()
            .get_basic_info()
            .id(),
        7
    );

    sandbox
        .run("convert in old --to legacy --time-zone UTC")
        .succeeds();
    assert_eq!(
        chunk(&sandbox.get("old"), 0).compression(),
        Compression::SNAPPY
    );
}

#[test]
fn int96_nanoseconds_are_kept_or_dropped_on_request() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "in",
        as_int96(
            &batch([("at", nanos([-3_000_000_000_000_000_001]))]),
            for_spark(),
        ),
    );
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
    assert_eq!(
        open(&sandbox.get("out"))
            .parquet_schema()
            .column(0)
            .physical_type(),
        Type::INT64
    );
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
    assert_eq!(
        (sandbox.get("in"), sandbox.get("out")),
        (legacy_row(1), "precious".into())
    );
}

#[test]
fn moved_labels_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "in",
        store(
            &batch([("day", days([-141_432, -141_431, 0]))]),
            marked(&[]),
        ),
    );
    sandbox
        .run("convert in out --to legacy --time-zone UTC")
        .exits(0, &["2 values from 1582-10-05"]);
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
    sandbox.put(
        "in",
        store(
            &rows,
            legacy_in("UTC").set_sorting_columns(Some(order.to_vec())),
        ),
    );
    sandbox.run("convert in out --to corrected").succeeds();
    assert_eq!(
        open(&sandbox.get("out"))
            .stored_metadata()
            .row_group(0)
            .sorting_columns()
            .unwrap(),
        &order[..1]
    );
}

#[test]
fn a_footer_that_counts_no_rows_loses_none() {
    let mut file = store(&batch([("id", ints(0..50))]), marked(&[])).to_vec();
    // In Thrift: the next field, an integer, 50; and then a list of one row group.
    let count = file
        .windows(4)
        .position(|bytes| bytes == [0x16, 100, 0x19, 0x1c])
        .unwrap()
        + 1;
    file[count] = 0;
    let sandbox = Sandbox::new();
    assert_eq!(
        open(&sandbox.put("in", file).get("in"))
            .stored_metadata()
            .file_metadata()
            .num_rows(),
        0
    );
    sandbox
        .run("convert in out.avro --to corrected --verify")
        .exits(0, &["50 rows"]);
}
