//! The marks and the codecs by which Hive, Impala, parquet-avro and Spark 2.4 read a converted file.

use parquet_rebase::WriteOptions;
use parquet_rebase::parquet::basic::Compression;
use parquet_rebase::parquet::file::reader::{FileReader, SerializedFileReader};

use super::*;

fn created_by(file: &Bytes) -> String {
    open(file)
        .stored_metadata()
        .file_metadata()
        .created_by()
        .unwrap()
        .to_owned()
}

fn codec(file: &Bytes) -> Compression {
    open(file)
        .stored_metadata()
        .row_group(0)
        .column(0)
        .compression()
}

fn converted(input: Bytes, flags: &str) -> Bytes {
    let sandbox = Sandbox::new();
    sandbox
        .put("in", input)
        .run(&format!("convert in out --time-zone PST --verify {flags}"))
        .succeeds();
    sandbox.get("out")
}

#[test]
fn only_int96_instants_get_the_name_of_parquet_mr() {
    let rows = batch([("at", micros([0]))]);
    assert!(created_by(&as_int96(&rows, WriteOptions::new())).starts_with("parquet-mr version "));
    assert!(created_by(&write(&rows, WriteOptions::new()).unwrap()).starts_with("parquet-rs "));
    let int96 = WriteOptions::new().with_timestamp_type("int96".parse().unwrap());
    let by_trino = write_with(
        &rows,
        int96,
        marked(&[]).set_created_by("parquet-mr-trino version 434".into()),
    )
    .unwrap();
    assert_eq!(created_by(&by_trino), "parquet-mr-trino version 434");

    let cases = [
        (
            field_file("spark-2.4-noon"),
            "--to legacy",
            "parquet-mr version ",
        ),
        (by_trino, "--to legacy", "parquet-mr-trino version "),
        (
            field_file("impala"),
            "--to legacy",
            "parquet-rebase version ",
        ),
        (
            field_file("impala"),
            "--to legacy --int96-timestamp-conversion",
            "parquet-mr version ",
        ),
    ];
    for (input, flags, name) in cases {
        assert_mentions(created_by(&converted(input, flags)), &[name]);
    }
}

#[test]
fn hive_is_told_the_calendar_and_keeps_its_zone() {
    let input = field_file("hive-3.1.2");
    for (flags, is_proleptic) in [
        ("--to legacy --keep instants", "false"),
        ("--to corrected --timestamp-type int96", "true"),
    ] {
        let output = converted(input.clone(), flags);
        assert_eq!(
            footer_key(&output, "writer.date.proleptic").unwrap(),
            is_proleptic
        );
        assert_eq!(
            footer_key(&output, "writer.time.zone").unwrap(),
            footer_key(&input, "writer.time.zone").unwrap()
        );
        assert_eq!(read(&output).columns(), read(&input).columns());
    }
    let avro = converted(load("spark-4.3.0-legacy.avro"), "--to corrected");
    // A header holds each text after its doubled length.
    assert_mentions(
        String::from_utf8_lossy(&avro),
        &["writer.proleptic\u{8}true"],
    );
}

#[test]
fn the_summary_tells_when_hive_2_cannot_read_the_output() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in", field_file("spark-2.4-noon"))
        .run("convert in out --to corrected")
        .exits(0, &["Hive 2"]);
    let kept = sandbox
        .run("convert in kept --to corrected --timestamp-type int96")
        .exits(0, &[]);
    assert!(!kept.stderr.contains("Hive"));
}

#[test]
fn the_schema_of_parquet_avro_stays_only_while_it_is_true() {
    let key = |flags| {
        footer_key(
            &converted(field_file("parquet-avro-millis"), flags),
            "parquet.avro.schema",
        )
    };
    assert_mentions(key("--to corrected").unwrap(), &["timestamp-millis"]);
    assert_eq!(key("--to corrected --timestamp-type micros"), None);
}

#[test]
fn spark_2_4_gets_snappy_for_a_codec_that_it_may_lack_unless_another_is_chosen() {
    let zstd = Compression::ZSTD(Default::default());
    let gzip = Compression::GZIP(Default::default());
    let cases = [
        (zstd, "--to legacy", Compression::SNAPPY),
        (Compression::LZ4, "--to legacy", Compression::SNAPPY),
        (gzip, "--to legacy", gzip),
        (
            zstd,
            "--to legacy --compression none",
            Compression::UNCOMPRESSED,
        ),
        (zstd, "--to corrected", zstd),
        (
            Compression::SNAPPY,
            "--to corrected --compression zstd",
            zstd,
        ),
    ];
    for (own, flags, expected) in cases {
        let input = store(
            &batch([("id", ints([1]))]),
            marked(&[]).set_compression(own),
        );
        assert_eq!(codec(&converted(input, flags)), expected, "{flags}");
    }

    let avro = converted(
        load("spark-4.3.0-legacy.avro"),
        "--to corrected --compression zstd",
    );
    assert_mentions(String::from_utf8_lossy(&avro), &["zstandard"]);
    assert_mentions(
        String::from_utf8_lossy(&converted(avro, "--to legacy")),
        &["snappy"],
    );
}

#[test]
fn nanoseconds_in_avro_become_microseconds_for_spark_2_4_or_an_error() {
    let sandbox = Sandbox::new();
    for (name, value) in [("whole", 7000), ("finer", 7001)] {
        sandbox.put("in", store(&batch([("at", nanos([value]))]), marked(&[])));
        sandbox
            .run(&format!("convert in {name}.avro --to corrected"))
            .succeeds();
    }
    sandbox
        .run("convert finer.avro out --to legacy --time-zone PST")
        .exits(1, &["\"at\"", "--allow-truncation"]);
    let output = converted(sandbox.get("whole.avro"), "--to legacy");
    assert_mentions(String::from_utf8_lossy(&output), &["timestamp-micros"]);
}

#[test]
fn an_output_that_hive_would_misread_is_not_done() {
    let sandbox = Sandbox::new();
    let line = "convert in out --to legacy --time-zone PST";
    sandbox
        .put("in/f", field_file("spark-2.4-noon"))
        .run(line)
        .succeeds();
    let mut output = sandbox.get("out/f").to_vec();
    let name = output
        .windows(10)
        .rposition(|bytes| bytes == b"parquet-mr")
        .unwrap();
    output[name..name + 10].copy_from_slice(b"parquet-rs");
    sandbox
        .put("out/f", output)
        .run(line)
        .exits(1, &["Hive", "--overwrite"]);
    sandbox
        .run(&format!("{line} --overwrite"))
        .exits(0, &["converted 1 file"]);
}

#[test]
fn spark_2_4_gets_no_encoding_that_it_lacks_even_if_the_footer_hides_it() {
    use parquet_rebase::parquet::basic::Encoding;

    let delta = marked(&[])
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::DELTA_BINARY_PACKED);
    let input = with_footer(&forty_ids(delta), 40, |groups| {
        change_chunk(&mut groups[0], 0, |chunk| {
            chunk
                .set_encodings(vec![Encoding::PLAIN])
                .clear_page_encoding_stats()
        });
    });
    let output = converted(input, "--to legacy");
    let reader = SerializedFileReader::new(output).unwrap();
    let mut pages = reader
        .get_row_group(0)
        .unwrap()
        .get_column_page_reader(0)
        .unwrap();
    assert_eq!(pages.next().unwrap().unwrap().encoding(), Encoding::PLAIN);
}
