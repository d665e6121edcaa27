//! What the crate `parquet-rebase-drop-in` needs of this one. It is no part of the API.

#[cfg(feature = "async")]
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Schema, TimeUnit};
#[cfg(feature = "async")]
use bytes::Bytes;
#[cfg(feature = "async")]
use futures::future::BoxFuture;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use parquet::schema::types::SchemaDescriptor;

use crate::arrays::{leaves, ticks};
use crate::footer::origin;
use crate::footer::stored::Stored;
use crate::policy::ReadOptions;
use crate::policy::footer_keys::without_calendar_keys;
use crate::reader::ArrowReaderMetadata;
#[cfg(feature = "async")]
pub use crate::reader::async_input::AsyncFileReader;

/// The footer that a reader with `options` shows. One that is rebased already keeps its own options.
pub fn rebased_footer(
    footer: ParquetMetaData,
    options: Option<ReadOptions>,
) -> Result<ParquetMetaData> {
    let columns = footer.file_metadata().schema_descr().columns();
    if !columns
        .iter()
        .any(|column| crate::footer::stored::kind_of(column).is_some())
        && options.is_none()
    {
        return Ok(footer);
    }
    let arrow_options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let mut file = ArrowReaderMetadata::try_new(Arc::new(footer), arrow_options)?;
    if let Some(options) = options {
        file = file.with_rebase_options(options)?;
    }
    Ok(file.try_metadata()?.as_ref().clone())
}

/// The footer as the file stores it, and if `footer` is a rebased one, its options.
pub fn stored_footer(footer: ParquetMetaData) -> Result<(ParquetMetaData, Option<ReadOptions>)> {
    Ok(match origin::recall(&footer)? {
        Some((stored, options)) => (stored, Some(options)),
        None => (footer, None),
    })
}

/// The schema of the batches that a reader gives under `mask`.
pub fn arrow_schema(
    parquet_schema: &SchemaDescriptor,
    mask: ProjectionMask,
    keys: Option<&Vec<KeyValue>>,
) -> Result<Schema> {
    let columns = parquet_schema.columns().iter().enumerate();
    let mut types = columns
        .filter(|(leaf, _)| mask.leaf_included(*leaf))
        .map(|(_, column)| {
            (Stored::of(column) == Some(Stored::Int96)).then(|| ticks::utc(TimeUnit::Microsecond))
        });
    let plain =
        parquet::arrow::parquet_to_arrow_schema_by_columns(parquet_schema, mask.clone(), keys)?;
    let mut schema = without_calendar_keys(&plain);
    schema.fields = leaves::retyped(plain.fields(), &mut types);
    Ok(schema)
}

#[cfg(feature = "async")]
impl<T: parquet::arrow::async_reader::AsyncFileReader> AsyncFileReader for T {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        T::get_bytes(self, range)
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        T::get_byte_ranges(self, ranges)
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        let fetch = self.get_any_metadata(options);
        Box::pin(async {
            Ok(Arc::new(rebased_footer(
                Arc::unwrap_or_clone(fetch.await?),
                None,
            )?))
        })
    }

    fn get_any_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        parquet::arrow::async_reader::AsyncFileReader::get_metadata(self, options)
    }
}
