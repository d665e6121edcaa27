//! The whole module tree of `parquet`, with the Arrow readers and writers of `parquet-rebase` in place of its own.
//!
//! One line in `Cargo.toml` switches a program, whose source stays as it is:
//!
//! ```toml
//! parquet = { package = "parquet-rebase-drop-in", path = "THE_CLONE/drop-in" }
//! ```
//!
//! Only the Arrow API rebases. The record API and the column readers still give the values as they are stored.

// An item that is named in a module takes the place of its namesake from the glob.
pub use parquet::*;

/// The options, the errors and everything else that `parquet` does not have.
pub use parquet_rebase as rebase;

/// As [`parquet::arrow`], with readers and writers that rebase.
pub mod arrow {
    pub use parquet::arrow::*;
    pub use parquet_rebase::ArrowWriter;
    #[cfg(feature = "async")]
    pub use parquet_rebase::{AsyncArrowWriter, ParquetRecordBatchStreamBuilder};

    /// The blocking reader.
    pub mod arrow_reader {
        pub use parquet::arrow::arrow_reader::*;
        pub use parquet_rebase::{
            ArrowReaderBuilder, ArrowReaderMetadata, ParquetRecordBatchReader,
            ParquetRecordBatchReaderBuilder,
        };
    }

    /// The blocking writer.
    pub mod arrow_writer {
        pub use parquet::arrow::arrow_writer::*;
        pub use parquet_rebase::{ArrowWriter, ArrowWriterOptions};
    }

    /// The async reader.
    #[cfg(feature = "async")]
    pub mod async_reader {
        pub use parquet::arrow::async_reader::*;
        pub use parquet_rebase::{ParquetRecordBatchStream, ParquetRecordBatchStreamBuilder};
    }

    /// The async writer.
    #[cfg(feature = "async")]
    pub mod async_writer {
        pub use parquet::arrow::async_writer::*;
        pub use parquet_rebase::AsyncArrowWriter;
    }

    /// The decoder that leaves all I/O to its caller.
    pub mod push_decoder {
        pub use parquet::arrow::push_decoder::*;
        pub use parquet_rebase::{ParquetPushDecoder, ParquetPushDecoderBuilder};
    }
}
