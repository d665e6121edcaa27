//! The codecs that a user can choose.

use std::fmt;
use std::str::FromStr;

use parquet::basic::Compression;

use crate::avro::CompressionCodec;
use crate::error::{Error, ErrorKind, Result};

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
    pub(crate) fn for_parquet(self) -> Result<Compression> {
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

    pub(crate) fn for_avro(self) -> Result<Option<CompressionCodec>> {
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
