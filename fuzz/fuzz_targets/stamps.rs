//! No stamp makes a mirror remove a file that it has not written: the fuzzer cannot guess the input's directory.
#![no_main]

mod support;

use std::sync::Arc;

use parquet_rebase::dataset::ConvertOptions;
use parquet_rebase::parquet::file::metadata::KeyValue;
use parquet_rebase::parquet::file::writer::SerializedFileWriter;
use parquet_rebase::parquet::schema::parser::parse_message_type;

libfuzzer_sys::fuzz_target!(|stamp: &str| {
    let schema = Arc::new(parse_message_type("message m { optional int32 day (DATE); }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    writer.append_key_value_metadata(KeyValue::new(
        "parquet-rebase.source".to_owned(),
        stamp.to_owned(),
    ));
    let stamped = writer.into_inner().unwrap();

    let (input, output) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(input.path().join("part"), &stamped).unwrap();
    std::fs::write(output.path().join("stray"), &stamped).unwrap();
    let dataset = support::open(input.path()).unwrap();
    let options = ConvertOptions::default().with_dry_run(true);
    support::check(dataset.convert_in_place(None, &options, |_, _| {}));
    let summary =
        support::check(dataset.convert(output.path(), &options.with_sync(true), |_, _| {}));
    assert!(summary.is_none_or(|summary| summary.removed == 0));
});
