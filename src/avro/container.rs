//! The framing of a container file: its header and its blocks.
//!
//! `arrow-avro`'s own reader ends quietly at a truncated block and never ends at a miscounted one, so the
//! framing is read here and only the records go to its decoder.

use std::io::{self, Read};

use arrow_avro::compression::{CODEC_METADATA_KEY, CompressionCodec};
use arrow_avro::schema::SCHEMA_METADATA_KEY;

use crate::error::{Error, ErrorKind, Result};
use crate::footer::is_absurd;

pub(crate) const MAGIC: &[u8; 4] = b"Obj\x01";
/// Writers end a block at some 64 KiB, or after one record that is longer.
const MAX_BLOCK_BYTES: u64 = 1 << 30;
const MAX_HEADER_ENTRIES: usize = 100_000;

const CODECS: [(&str, Option<CompressionCodec>); 6] = [
    ("null", None),
    ("deflate", Some(CompressionCodec::Deflate)),
    ("snappy", Some(CompressionCodec::Snappy)),
    ("zstandard", Some(CompressionCodec::ZStandard)),
    ("bzip2", Some(CompressionCodec::Bzip2)),
    ("xz", Some(CompressionCodec::Xz)),
];

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub schema: String,
    pub codec: Option<CompressionCodec>,
    /// Every entry but those two.
    pub entries: Vec<(String, Vec<u8>)>,
    pub sync: [u8; 16],
}

pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::InvalidFile,
        format!("not a whole Avro file: {what}; restore it from its source"),
    )
}

fn truncated(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof {
        damaged("it ends too early")
    } else {
        error.into()
    }
}

impl Header {
    pub fn read(input: &mut impl Read) -> Result<Self> {
        if &read_array(input)? != MAGIC {
            return Err(damaged("it does not start with Obj"));
        }
        let mut entries = Vec::new();
        loop {
            let count = read_long(input)?;
            if count == 0 {
                break;
            }
            if count < 0 {
                read_long(input)?;
            }
            for _ in 0..count.unsigned_abs() {
                entries.push((
                    String::from_utf8_lossy(&read_bytes(input)?).into_owned(),
                    read_bytes(input)?,
                ));
                if entries.len() > MAX_HEADER_ENTRIES {
                    return Err(damaged("its header has an absurd number of entries"));
                }
            }
        }
        let mut remove = |key| {
            entries
                .extract_if(.., |(name, _)| name == key)
                .last()
                .map(|(_, value)| String::from_utf8_lossy(&value).into_owned())
        };
        let schema =
            remove(SCHEMA_METADATA_KEY).ok_or_else(|| damaged("its header has no schema"))?;
        let name = remove(CODEC_METADATA_KEY).unwrap_or_else(|| "null".to_owned());
        let (_, codec) = *CODECS
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| damaged(format_args!("its codec {name:?} is unknown")))?;
        Ok(Self {
            schema,
            codec,
            entries,
            sync: read_array(input)?,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let codec = CODECS
            .iter()
            .find(|(_, codec)| *codec == self.codec)
            .map_or("null", |(name, _)| name);
        let own = [
            (SCHEMA_METADATA_KEY, self.schema.as_bytes()),
            (CODEC_METADATA_KEY, codec.as_bytes()),
        ];
        let mut bytes = MAGIC.to_vec();
        push_count(&mut bytes, own.len() + self.entries.len());
        for (key, value) in own.into_iter().chain(
            self.entries
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_slice())),
        ) {
            for part in [key.as_bytes(), value] {
                push_count(&mut bytes, part.len());
                bytes.extend(part);
            }
        }
        push_count(&mut bytes, 0);
        bytes.extend(self.sync);
        bytes
    }

    /// Counts the records from here to the end of the file, without decompressing them.
    #[cfg(feature = "dataset")]
    pub fn count_records(&self, input: &mut io::BufReader<std::fs::File>) -> Result<u64> {
        let mut records = 0;
        while !io::BufRead::fill_buf(input)?.is_empty() {
            records += read_record_count(input)?;
            let length = read_length(input)?;
            input.seek_relative(length.cast_signed())?;
            self.read_sync(input)?;
        }
        Ok(records)
    }

    fn read_sync(&self, input: &mut impl Read) -> Result<()> {
        if read_array(input)? != self.sync {
            return Err(damaged("a block ends with the wrong sync marker"));
        }
        Ok(())
    }

    /// The next block's record count and decompressed records, or `None` at the end of the file.
    pub fn read_block(&self, input: &mut impl io::BufRead) -> Result<Option<(u64, Vec<u8>)>> {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let count = read_record_count(input)?;
        let stored = read_bytes(input)?;
        self.read_sync(input)?;
        let records = decompress(self.codec, stored)
            .map_err(|error| damaged(format_args!("a block cannot be decompressed ({error})")))?;
        Ok(Some((count, records)))
    }
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(truncated)?;
    Ok(bytes)
}

fn read_long(input: &mut impl Read) -> Result<i64> {
    let mut zigzag = 0_u64;
    for shift in (0..64).step_by(7) {
        let [byte] = read_array(input)?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    Err(damaged("a number is too long"))
}

fn read_record_count(input: &mut impl Read) -> Result<u64> {
    match u64::try_from(read_long(input)?) {
        Ok(count) if count <= MAX_BLOCK_BYTES => Ok(count),
        _ => Err(damaged("a block has an absurd record count")),
    }
}

fn read_length(input: &mut impl Read) -> Result<u64> {
    let stated = read_long(input)?;
    match u64::try_from(stated) {
        Ok(length) if length <= MAX_BLOCK_BYTES => Ok(length),
        _ => Err(damaged(format_args!(
            "it states the absurd length {stated}"
        ))),
    }
}

/// Memory grows with the bytes that are really there, not with the length that the file claims.
fn read_bytes(input: &mut impl Read) -> Result<Vec<u8>> {
    let length = read_length(input)?;
    let mut bytes = Vec::new();
    let read = input.take(length).read_to_end(&mut bytes)?;
    if read as u64 == length {
        Ok(bytes)
    } else {
        Err(damaged("it ends too early"))
    }
}

fn push_count(bytes: &mut Vec<u8>, count: usize) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
}

fn decompress(codec: Option<CompressionCodec>, stored: Vec<u8>) -> io::Result<Vec<u8>> {
    const USUAL_BYTES: u64 = 64 << 20;
    let codec = match codec {
        None => return Ok(stored),
        Some(CompressionCodec::Snappy) => return unsnap(&stored),
        Some(streaming) => streaming,
    };
    let mut input = decompressor(codec, &stored)?.take(USUAL_BYTES);
    let mut records = Vec::new();
    input.read_to_end(&mut records)?;
    if input.limit() > 0 {
        return Ok(records);
    }

    // A block this large is measured before it gets any more memory.
    let rest = io::copy(
        &mut input.into_inner().take(MAX_BLOCK_BYTES),
        &mut io::sink(),
    )?;
    let length = USUAL_BYTES + rest;
    if length > MAX_BLOCK_BYTES || is_absurd(length, stored.len() as u64) {
        return Err(io::Error::other(format!(
            "its {} bytes grow to {length} or more",
            stored.len()
        )));
    }
    records = Vec::with_capacity(length as usize);
    decompressor(codec, &stored)?.read_to_end(&mut records)?;
    Ok(records)
}

fn decompressor(codec: CompressionCodec, input: &[u8]) -> io::Result<Box<dyn Read + '_>> {
    Ok(match codec {
        CompressionCodec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(input)),
        CompressionCodec::ZStandard => Box::new(zstd::Decoder::with_buffer(input)?),
        CompressionCodec::Bzip2 => Box::new(bzip2::bufread::BzDecoder::new(input)),
        CompressionCodec::Xz => Box::new(liblzma::bufread::XzDecoder::new(input)),
        CompressionCodec::Snappy => Box::new(io::Cursor::new(unsnap(input)?)),
    })
}

fn unsnap(stored: &[u8]) -> io::Result<Vec<u8>> {
    // Snappy shrinks data at most 22-fold.
    let is_plausible = |(body, _): &(&[u8], _)| {
        snap::raw::decompress_len(body).is_ok_and(|length| length / 32 <= body.len())
    };
    let (body, checksum) = stored
        .split_last_chunk()
        .filter(is_plausible)
        .ok_or_else(|| io::Error::other("its length is absurd"))?;
    let records = snap::raw::Decoder::new().decompress_vec(body)?;
    let mut actual = flate2::Crc::new();
    actual.update(&records);
    if actual.sum() == u32::from_be_bytes(*checksum) {
        Ok(records)
    } else {
        Err(io::Error::other("its checksum is wrong"))
    }
}
