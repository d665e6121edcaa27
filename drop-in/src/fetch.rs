//! The twins of `parquet`'s traits for fetching a footer. Its own are tied to its own `AsyncFileReader`.

use std::ops::Range;

use bytes::Bytes;
use futures::future::BoxFuture;
use parquet::arrow::async_reader as upstream;
use parquet::errors::Result;
use parquet_rebase::drop_in::AsyncFileReader;

/// As [its namesake](upstream::MetadataFetch).
pub trait MetadataFetch {
    /// The bytes in `range`.
    fn fetch(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>>;
}

impl<T: AsyncFileReader> MetadataFetch for &mut T {
    fn fetch(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.get_bytes(range)
    }
}

/// As [its namesake](upstream::MetadataSuffixFetch).
pub trait MetadataSuffixFetch: MetadataFetch {
    /// The last `suffix` bytes of the file.
    fn fetch_suffix(&mut self, suffix: usize) -> BoxFuture<'_, Result<Bytes>>;
}

impl<T: MetadataFetch + upstream::MetadataSuffixFetch> MetadataSuffixFetch for T {
    fn fetch_suffix(&mut self, suffix: usize) -> BoxFuture<'_, Result<Bytes>> {
        upstream::MetadataSuffixFetch::fetch_suffix(self, suffix)
    }
}

/// Gives a type with our traits those of `parquet`.
pub(crate) struct ForParquet<F>(pub F);

impl<F: MetadataFetch> upstream::MetadataFetch for ForParquet<F> {
    fn fetch(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.0.fetch(range)
    }
}

impl<F: MetadataSuffixFetch> upstream::MetadataSuffixFetch for ForParquet<F> {
    fn fetch_suffix(&mut self, suffix: usize) -> BoxFuture<'_, Result<Bytes>> {
        self.0.fetch_suffix(suffix)
    }
}
