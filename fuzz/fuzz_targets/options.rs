//! String options, one `key=value` a line, are taken or refused as options. The text is tried as an Avro schema too.
#![no_main]

use parquet_rebase::avro::AvroSchema;
use parquet_rebase::{ErrorKind, ReadOptions, WriteOptions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let all = || text.lines().filter_map(|line| line.split_once('='));
    let errors = [
        ReadOptions::from_spark_options(all()).err(),
        WriteOptions::from_spark_options(all()).err(),
    ];
    for error in errors.into_iter().flatten() {
        assert!(
            matches!(
                error.kind(),
                ErrorKind::InvalidOption | ErrorKind::MissingTimeZone
            ),
            "{error}"
        );
    }
    _ = text.parse::<AvroSchema>();
});
