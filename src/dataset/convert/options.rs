//! The settings of a conversion.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parquet::basic::Compression;

use super::progress::OnProgress;
use crate::avro::CompressionCodec;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WriteOptions;

/// How [`Dataset::convert`](crate::dataset::Dataset::convert) writes. See [the module](crate::dataset) for an example.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    pub(super) write: WriteOptions,
    pub(super) compression: Option<Codec>,
    pub(super) overwrite: bool,
    pub(super) verify: bool,
    pub(super) dry_run: bool,
    pub(super) sync: bool,
    pub(super) trusts_time_zone: bool,
    /// Set by the conversion itself.
    pub(super) is_in_place: bool,
    pub(super) on_progress: Option<OnProgress>,
    pub(super) cancel_flag: Arc<AtomicBool>,
}

impl ConvertOptions {
    /// Stores values as `write` says. Without a timestamp type, INT96 stays so only if its mode is `Legacy`,
    /// and otherwise becomes microseconds.
    pub fn new(write: WriteOptions) -> Self {
        Self {
            write,
            compression: None,
            overwrite: false,
            verify: false,
            dry_run: false,
            sync: false,
            trusts_time_zone: false,
            is_in_place: false,
            on_progress: None,
            cancel_flag: Arc::default(),
        }
    }

    /// Compresses every output with `codec`.
    ///
    /// Without it, data keeps its codec. For Spark 2.4, a codec that not every cluster reads then becomes Snappy.
    pub fn with_compression(self, codec: Codec) -> Self {
        Self {
            compression: Some(codec),
            ..self
        }
    }

    /// Replaces existing regular files that are not this conversion's finished work.
    pub fn with_overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Reads each output back, and compares it with its input row for row, before it gets its name.
    pub fn with_verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Checks footers, schemas and existing files, and writes nothing.
    pub fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Makes a mirror follow its input: outputs of ours are redone if their input has changed, and removed if it is gone.
    ///
    /// A file that no conversion wrote is never removed.
    pub fn with_sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Converts in place even if the zone in the rebase options is a fixed offset, or a stored 0001-01-01 contradicts it.
    pub fn with_trust_time_zone(self, trusts_time_zone: bool) -> Self {
        Self {
            trusts_time_zone,
            ..self
        }
    }

    /// Calls `on_progress` often, from any thread, with the bytes of input that are done and with their total.
    ///
    /// A conversion in place counts twice: first through all files as it inspects them, then through those that it rewrites.
    pub fn with_progress(self, on_progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self {
            on_progress: Some(OnProgress::new(on_progress)),
            ..self
        }
    }

    /// Stops the conversion soon after `cancel_flag` is set, from any thread, with [`ErrorKind::Cancelled`].
    ///
    /// Finished files stay, and unfinished ones vanish. A later run with the same options does the rest.
    pub fn with_cancel_flag(self, cancel_flag: Arc<AtomicBool>) -> Self {
        Self {
            cancel_flag,
            ..self
        }
    }

    pub(super) fn check_not_cancelled(&self) -> Result<()> {
        if self.cancel_flag.load(Ordering::Relaxed) {
            let error = Error::new(ErrorKind::Cancelled, "the conversion was cancelled");
            return Err(error.with_advice("run it again to finish"));
        }
        Ok(())
    }
}

/// A compression codec for the outputs of a conversion. It displays as, and parses from, its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// No compression. It parses from `uncompressed` too.
    None,
    /// Snappy.
    Snappy,
    /// Gzip, which in Avro is deflate. It parses from `deflate` too.
    Gzip,
    /// Zstandard.
    Zstd,
    /// LZ4_RAW, for Parquet only.
    Lz4,
    /// Brotli, for Parquet only.
    Brotli,
    /// Bzip2, for Avro only.
    Bzip2,
    /// XZ, for Avro only.
    Xz,
}

impl Codec {
    pub(super) fn for_parquet(self) -> Result<Compression> {
        match self {
            Self::None => Ok(Compression::UNCOMPRESSED),
            Self::Snappy => Ok(Compression::SNAPPY),
            Self::Gzip => Ok(Compression::GZIP(Default::default())),
            Self::Zstd => Ok(Compression::ZSTD(Default::default())),
            Self::Lz4 => Ok(Compression::LZ4_RAW),
            Self::Brotli => Ok(Compression::BROTLI(Default::default())),
            Self::Bzip2 | Self::Xz => Err(self.is_not_in("Parquet")),
        }
    }

    pub(super) fn for_avro(self) -> Result<Option<CompressionCodec>> {
        match self {
            Self::None => Ok(None),
            Self::Snappy => Ok(Some(CompressionCodec::Snappy)),
            Self::Gzip => Ok(Some(CompressionCodec::Deflate)),
            Self::Zstd => Ok(Some(CompressionCodec::ZStandard)),
            Self::Bzip2 => Ok(Some(CompressionCodec::Bzip2)),
            Self::Xz => Ok(Some(CompressionCodec::Xz)),
            Self::Lz4 | Self::Brotli => Err(self.is_not_in("Avro")),
        }
    }

    fn is_not_in(self, format: &str) -> Error {
        Error::new(
            ErrorKind::InvalidOption,
            format!("{format} has no codec {self}"),
        )
        .with_advice("set `compression` to none, snappy, gzip or zstd")
    }
}

/// It fails for a codec that Parquet lacks.
impl TryFrom<Codec> for Compression {
    type Error = Error;

    fn try_from(codec: Codec) -> Result<Self> {
        codec.for_parquet()
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Snappy => "snappy",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Lz4 => "lz4",
            Self::Brotli => "brotli",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        })
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "none" | "uncompressed" => Ok(Self::None),
            "snappy" => Ok(Self::Snappy),
            "gzip" | "deflate" => Ok(Self::Gzip),
            "zstd" => Ok(Self::Zstd),
            "lz4" => Ok(Self::Lz4),
            "brotli" => Ok(Self::Brotli),
            "bzip2" => Ok(Self::Bzip2),
            "xz" => Ok(Self::Xz),
            _ => Err(
                Error::new(ErrorKind::InvalidOption, format!("{name:?} is not a codec"))
                    .with_advice("use none, snappy, gzip, zstd, lz4, brotli, bzip2 or xz"),
            ),
        }
    }
}
