//! The module tree of `parquet`, in which every date and timestamp is in the proleptic calendar.
//!
//! One line in `Cargo.toml` switches a program:
//!
//! ```toml
//! parquet = { package = "parquet-rebase-drop-in", path = "THE_CLONE/drop-in" }
//! ```
//!
//! The Arrow readers and writers are those of `parquet-rebase`, and footers and schemas agree with them. Whatever gives
//! or takes numbers as a file stores them is under [`stored`] alone, so that no program mixes the two calendars unawares.

pub mod arrow;
#[cfg(feature = "async")]
mod fetch;
mod metadata_reader;
mod metadata_writer;

/// All of plain `parquet`. Its record API, column readers and writers, and footers have the numbers that a file stores.
#[doc(no_inline)]
pub use parquet as stored;
/// The options, the errors and everything else that `parquet` does not have.
pub use parquet_rebase as rebase;

#[cfg(feature = "encryption")]
pub use parquet::encryption;
#[cfg(not(feature = "experimental"))]
pub use parquet::utf8;
#[cfg(feature = "variant_experimental")]
pub use parquet::variant;
pub use parquet::{DecodeResult, basic, bloom_filter, data_type, errors, geospatial, schema};

/// Where pages wait while a file is written. The readers and writers of pages and columns are under [`stored`].
pub mod column {
    pub use parquet::column::page_store;
}

/// Footers, properties and inputs. The readers and writers of row groups are under [`stored`].
pub mod file {
    #[cfg(feature = "encryption")]
    pub use parquet::file::column_crypto_metadata;
    pub use parquet::file::{FOOTER_SIZE, properties, statistics};

    /// Footers, whose bounds are those of the values that the Arrow readers give.
    pub mod metadata {
        pub use parquet::file::metadata::{
            ColumnChunkMask, ColumnChunkMetaData, ColumnChunkMetaDataBuilder, ColumnIndexBuilder,
            FileMetaData, FileMetaDataPtr, FooterTail, KeyValue, LevelHistogram,
            OffsetIndexBuilder, PageEncodingStats, PageIndexPolicy, ParquetMetaData,
            ParquetMetaDataBuilder, ParquetMetaDataOptions, ParquetStatisticsPolicy,
            RowGroupMetaData, RowGroupMetaDataBuilder, RowGroupMetaDataPtr, SortingColumn,
            page_index,
        };

        pub use crate::metadata_reader::{ParquetMetaDataPushDecoder, ParquetMetaDataReader};
        pub use crate::metadata_writer::ParquetMetaDataWriter;
    }

    /// The bounds and places of pages.
    pub mod page_index {
        pub use parquet::file::page_index::{column_index, offset_index};

        /// Decodes the places of pages.
        pub mod index_reader {
            pub use parquet::file::page_index::index_reader::decode_offset_index;
        }
    }

    /// What the blocking reader reads from.
    pub mod reader {
        pub use parquet::file::reader::{ChunkReader, Length};
    }

    /// What a footer can be written to.
    pub mod writer {
        pub use parquet::file::writer::TrackedWrite;
    }
}
