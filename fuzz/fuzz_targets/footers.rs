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
    let present = KEYS
        .into_iter()
        .zip(lines)
        .filter(|(_, value)| !value.is_empty());
    let keys = present
        .map(|(key, value)| KeyValue::new(key.to_owned(), value))
        .collect();
    let schema = SchemaDescriptor::new(Arc::new(
        Type::group_type_builder("schema").build().unwrap(),
    ));
    let footer = ParquetMetaData::new(
        FileMetaData::new(1, 0, created_by, Some(keys), schema.into(), None),
        Vec::new(),
    );
    let metadata = ArrowReaderMetadata::try_new(footer.into(), Default::default()).unwrap();
    assert_ne!(metadata.decision().datetime_rebase_mode(), RebaseMode::Auto);
});
