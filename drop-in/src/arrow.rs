//! As [`parquet::arrow`], with readers and writers that rebase.

use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::schema::types::SchemaDescriptor;
use parquet_rebase::arrow::datatypes::Schema;

#[cfg(any(feature = "file_experimental", feature = "experimental"))]
pub use parquet::arrow::file_type;
pub use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, PARQUET_FIELD_ID_META_KEY, ProjectionMask,
    RowGroupIndex, RowNumber, add_encoded_arrow_schema_to_metadata, bloom_filter,
    encode_arrow_schema, is_virtual_column, parquet_column,
};
pub use parquet_rebase::ArrowWriter;
#[cfg(feature = "async")]
pub use parquet_rebase::{AsyncArrowWriter, ParquetRecordBatchStreamBuilder};

/// The schema that the readers give: INT96 is microseconds in UTC, and no key names a calendar.
///
/// # Errors
/// If a column has no Arrow type.
pub fn parquet_to_arrow_schema(
    parquet_schema: &SchemaDescriptor,
    key_value_metadata: Option<&Vec<KeyValue>>,
) -> Result<Schema> {
    parquet_to_arrow_schema_by_columns(parquet_schema, ProjectionMask::all(), key_value_metadata)
}

/// As [`parquet_to_arrow_schema`], for the columns in `mask`.
///
/// # Errors
/// If a column has no Arrow type.
pub fn parquet_to_arrow_schema_by_columns(
    parquet_schema: &SchemaDescriptor,
    mask: ProjectionMask,
    key_value_metadata: Option<&Vec<KeyValue>>,
) -> Result<Schema> {
    parquet_rebase::drop_in::arrow_schema(parquet_schema, mask, key_value_metadata)
}

/// The blocking reader.
pub mod arrow_reader {
    pub use parquet::arrow::arrow_reader::{
        ArrowPredicate, ArrowPredicateFn, ArrowReaderOptions, DEFAULT_BATCH_SIZE, MaskRunIter,
        PredicateOptions, ReadPlan, ReadPlanBuilder, RowFilter, RowGroupSelection, RowSelection,
        RowSelectionCursor, RowSelectionPolicy, RowSelector, metrics, statistics,
    };
    pub use parquet_rebase::{
        ArrowReaderBuilder, ArrowReaderMetadata, ParquetRecordBatchReader,
        ParquetRecordBatchReaderBuilder,
    };
}

/// The blocking writer.
pub mod arrow_writer {
    pub use parquet::arrow::arrow_writer::{
        InMemoryPageStore, InMemoryPageStoreFactory, PageKey, PageStore, PageStoreArgs,
        PageStoreFactory,
    };
    pub use parquet_rebase::{ArrowWriter, ArrowWriterOptions};
}

/// The async reader.
#[cfg(feature = "async")]
pub mod async_reader {
    #[cfg(feature = "object_store")]
    #[allow(deprecated, reason = "programs that use it get the warning themselves")]
    pub use parquet::arrow::async_reader::ParquetObjectReader;
    pub use parquet::arrow::async_reader::{RowGroupSelection, SpawnedReader};
    pub use parquet_rebase::drop_in::AsyncFileReader;
    pub use parquet_rebase::{ParquetRecordBatchStream, ParquetRecordBatchStreamBuilder};

    pub use crate::fetch::{MetadataFetch, MetadataSuffixFetch};
}

/// The async writer.
#[cfg(feature = "async")]
pub mod async_writer {
    pub use parquet::arrow::async_writer::AsyncFileWriter;
    #[cfg(feature = "object_store")]
    #[allow(deprecated, reason = "programs that use it get the warning themselves")]
    pub use parquet::arrow::async_writer::ParquetObjectWriter;
    pub use parquet_rebase::AsyncArrowWriter;
}

/// The decoder that leaves all I/O to its caller.
pub mod push_decoder {
    pub use parquet::arrow::push_decoder::{
        PageKind, PlannedRange, PushBuffers, RowGroupSelection, ScanPlan,
    };
    pub use parquet_rebase::{ParquetPushDecoder, ParquetPushDecoderBuilder};
}
