//! Lends an async input to those functions of `parquet` that fetch a dictionary or a bloom filter.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader as upstream;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

use super::async_input::AsyncFileReader;

pub(super) struct Lent<'a, T>(pub &'a mut T);

impl<T: AsyncFileReader> upstream::AsyncFileReader for Lent<'_, T> {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.0.get_bytes(range)
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        self.0.get_any_metadata(options)
    }
}
