//! An async input that shows the chunks that it fetches to the [`PageCheck`].

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

use crate::footer::page_check::PageCheck;

pub(super) struct CheckedAsyncInput<T> {
    pub input: T,
    pub check: Arc<PageCheck>,
}

impl<T: AsyncFileReader> AsyncFileReader for CheckedAsyncInput<T> {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let bytes = self.input.get_bytes(range.clone()).await?;
            self.check.check_bytes(range.start, &bytes)?;
            Ok(bytes)
        })
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        Box::pin(async move {
            let data = self.input.get_byte_ranges(ranges.clone()).await?;
            self.check.check_ranges(&ranges, &data)?;
            Ok(data)
        })
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        self.input.get_metadata(options)
    }
}
