//! An output uses nothing that its input did not, and hides no bug of the input's writer under a new name.

use parquet_rebase::parquet::basic::Type;
use parquet_rebase::parquet::file::properties::{WriterProperties, WriterVersion};

use super::*;
use crate::compatibility::{newer_than_spark_2_4, thrift_in, varied_rows};

const ZONE: &str = "--time-zone America/Los_Angeles";

#[test]
fn outputs_of_old_files_have_only_what_is_allowed() {
    for name in [
        "customers",
        "hive-1.2-nan",
        "list-of-lists",
        "hive-1.2-v2-pages",
    ] {
        let sandbox = Sandbox::new();
        let input = field_file(name);
        sandbox.put("in", &input).put("table/part", &input);
        let flags = format!("{ZONE} --unknown-calendar legacy");
        for (output, line) in [
            ("table/part", "table --in-place --no-backup --to corrected"),
            ("micros", "in micros --to corrected"),
            (
                "gzip",
                "in gzip --to corrected --timestamp-type int96 --compression gzip",
            ),
            ("legacy", "in legacy --to legacy"),
        ] {
            sandbox.run(&format!("convert {line} {flags}")).succeeds();
            let mut new = newer_than_spark_2_4(&sandbox.get(output));
            if output != "legacy" {
                let mut known = thrift_in(&input);
                // A reader that finds RLE_DICTIONARY among a chunk's encodings knows it in any kind of page.
                if known.contains("footer.4.1.3.2=8") {
                    known.extend(["page.5.2=8", "footer.4.1.3.13.2=8"].map(String::from));
                }
                new = &new - &known;
            }
            assert_eq!(new, Default::default(), "{name}: {line}");
        }
    }
}

#[test]
fn the_conventions_of_a_modern_input_stay_unless_the_output_is_for_spark_2_4() {
    let sandbox = Sandbox::new();
    let input = store(&varied_rows(), legacy_in("UTC"));
    sandbox.put("in", &input);
    sandbox
        .run("convert in corrected --to corrected")
        .succeeds();
    sandbox
        .run(&format!("convert in legacy --to legacy --verify {ZONE}"))
        .succeeds();

    let kept = newer_than_spark_2_4(&sandbox.get("corrected"));
    assert!(kept.is_subset(&thrift_in(&input)), "{kept:?}");
    // The column order of floats, and RLE_DICTIONARY.
    assert!(kept.contains("footer.7.2") && kept.contains("page.5.2=8"));
    assert_eq!(
        newer_than_spark_2_4(&sandbox.get("legacy")),
        Default::default()
    );
}

#[test]
fn no_chunk_has_an_offset_index_if_one_cannot_get_it() {
    let sandbox = Sandbox::new();
    let rows = varied_rows();
    let lists = parquet_rebase::arrow::array::ListArray::from_iter_primitive::<
        parquet_rebase::arrow::datatypes::Int32Type,
        _,
        _,
    >((0..3000).map(|id| Some([Some(id)])));
    let rows = batch([
        ("day", rows["day"].clone()),
        ("list", std::sync::Arc::new(lists)),
    ]);
    let properties = legacy_in("UTC")
        .set_statistics_enabled(parquet_rebase::parquet::file::properties::EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_data_page_row_count_limit(1000);
    sandbox.put("in", store(&rows, properties));
    sandbox
        .run("convert in out --to corrected --verify")
        .succeeds();
    let found = thrift_in(&sandbox.get("out"));
    assert!(
        !found.iter().any(|entry| entry.contains("_index")),
        "{found:?}"
    );
}

/// PARQUET-246. parquet-mr 1.6.0 wrote the names, and reads them so.
#[test]
fn text_that_shares_a_prefix_with_the_page_before_is_read_and_encoded_anew() {
    let names = Vec::from_iter((0..3000).map(|number| format!("customer-{number:06}")));
    let sandbox = Sandbox::new();
    sandbox.put("in", field_file("hive-1.2-v2-pages"));
    let read_by_us = sandbox.run("cat in --format jsonl").sorted_column("name");
    assert_eq!(read_by_us, Value::from(names.clone()));

    let expected = parquet_rebase::arrow::array::StringArray::from(names);
    for calendar in ["corrected", "legacy"] {
        sandbox
            .run(&format!("convert in {calendar} --to {calendar} {ZONE}"))
            .succeeds();
        assert_eq!(
            read_plain(&sandbox.get(calendar))["name"].as_ref(),
            &expected
        );
    }
}

/// ARROW-10353. Under the old name, Arrow ignores a page's claim to be uncompressed.
#[test]
fn a_page_that_old_arrow_marked_as_uncompressed_is_refused() {
    let properties = |writer: &str| {
        WriterProperties::builder()
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_compression(parquet_rebase::parquet::basic::Compression::SNAPPY)
            .set_created_by(writer.to_owned())
    };
    // A page this short is not worth compressing, so `parquet` marks it so.
    let rows = batch([("id", ints([1]))]);
    let sandbox = Sandbox::new();
    sandbox.put(
        "old",
        store(&rows, properties("parquet-cpp version 1.5.1-SNAPSHOT")),
    );
    sandbox.put(
        "new",
        store(&rows, properties("parquet-cpp-arrow version 4.0.0")),
    );
    sandbox.run("cat old").exits(1, &["ARROW-10353", "\"id\""]);
    sandbox
        .run("convert old out --to corrected")
        .exits(1, &["ARROW-10353"]);
    sandbox.run("convert new out --to corrected").succeeds();
}

#[test]
fn a_shredded_variant_keeps_the_types_of_its_values() {
    let sandbox = Sandbox::new();
    let input = field_file("shredded-variant");
    sandbox.put("in", &input);
    for flags in [
        "corrected --timestamp-type int96",
        "legacy --timestamp-type millis",
        "corrected --wall-clock",
    ] {
        sandbox
            .run(&format!(
                "convert in out --overwrite --verify {ZONE} --to {flags}"
            ))
            .succeeds();
        let output = open(&sandbox.get("out"));
        assert_eq!(
            output.parquet_schema().column(4).physical_type(),
            Type::INT64
        );
        assert_eq!(
            output.parquet_schema(),
            open(&input).parquet_schema(),
            "{flags}"
        );
    }
}

#[test]
fn one_command_rewrites_the_outputs_of_earlier_releases() {
    for calendar in ["corrected", "legacy"] {
        let sandbox = Sandbox::new();
        for release in ["0.1.0", "0.1.1", "0.1.2"] {
            for storage in ["int96", "micros"] {
                let name = format!("release-{release}-{calendar}-{storage}.parquet");
                sandbox.put(&format!("lake/{name}"), load(&name));
            }
        }
        let line = format!("convert lake --in-place --backup old --to {calendar} {ZONE}");
        sandbox.run(&line).exits(0, &["converted 6 files"]);
        for name in sandbox.tree("lake").into_keys() {
            let file = sandbox.get(&format!("lake/{name}"));
            assert_eq!(newer_than_spark_2_4(&file), Default::default(), "{name}");
            assert_eq!(read(&file).columns(), read(&load(&name)).columns());
        }
        sandbox.run(&line).exits(0, &["6 already done"]);
    }
}
