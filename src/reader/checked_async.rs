//! An async input that shows the chunks that it fetches to the [`PageCheck`].

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader as upstream;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

use super::async_input::AsyncFileReader;
use crate::footer::page_check::PageCheck;
use crate::panics::in_callers_future;

pub(super) struct CheckedAsyncInput<T> {
    pub input: T,
    pub check: Arc<PageCheck>,
}

impl<T: AsyncFileReader> upstream::AsyncFileReader for CheckedAsyncInput<T> {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let start = range.start;
            let bytes = in_callers_future(async { self.input.get_bytes(range).await }).await?;
            self.check.check_bytes(start, &bytes)?;
            Ok(bytes)
        })
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        Box::pin(async move {
            let data =
                in_callers_future(async { self.input.get_byte_ranges(ranges.clone()).await })
                    .await?;
            self.check.check_ranges(&ranges, &data)?;
            Ok(data)
        })
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        self.input.get_any_metadata(options)
    }
}

/// Lends an input to those functions of `parquet` that fetch an index or a bloom filter.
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
