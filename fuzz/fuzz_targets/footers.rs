//! Any writer's name, version and zone in a footer lead to a decision. Each line of the input is one of them.
#![no_main]

use std::sync::Arc;

use parquet_rebase::parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData};
use parquet_rebase::parquet::schema::types::{SchemaDescriptor, Type};
use parquet_rebase::{ArrowReaderMetadata, RebaseMode};

const KEYS: [&str; 5] = [
    "org.apache.spark.sql.parquet.row.metadata",
    "org.apache.spark.version",
    "org.apache.spark.timeZone",
    "writer.time.zone",
    "writer.zone.conversion.legacy",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines().map(str::to_owned);
    let created_by = lines.next();
    let mut entries = Vec::new();
    for (key, value) in KEYS.into_iter().zip(lines) {
        // An empty line leaves its key out.
        if !value.is_empty() {
            entries.push(KeyValue::new(key.to_owned(), value));
        }
    }

    let no_columns = Type::group_type_builder("schema").build().unwrap();
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(no_columns)));
    let file_metadata = FileMetaData::new(1, 0, created_by, Some(entries), schema, None);
    let footer = ParquetMetaData::new(file_metadata, Vec::new());

    let metadata = ArrowReaderMetadata::try_new(footer.into(), Default::default()).unwrap();
    assert_ne!(metadata.decision().datetime_rebase_mode(), RebaseMode::Auto);
});
