//! The framing of a container file: its header and its blocks.
//!
//! `arrow-avro`'s own reader ends quietly at a truncated block and never ends at a miscounted one, so the
//! framing is read here and only the records go to its decoder.

mod decompress;

use std::io::{self, Read};

use arrow_avro::compression::{CODEC_METADATA_KEY, CompressionCodec};
use arrow_avro::schema::SCHEMA_METADATA_KEY;

use crate::error::{Error, ErrorKind, Result};
use decompress::{MAX_BLOCK_BYTES, decompress};

pub(crate) const MAGIC: &[u8; 4] = b"Obj\x01";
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
    /// Every entry but the schema and the codec.
    pub entries: Vec<(String, Vec<u8>)>,
    /// The marker that ends the header and each block.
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
        let mut entries = read_entries(input)?;
        let Some(schema) = remove_entry(&mut entries, SCHEMA_METADATA_KEY) else {
            return Err(damaged("its header has no schema"));
        };
        let codec = match remove_entry(&mut entries, CODEC_METADATA_KEY) {
            Some(name) => codec_called(&name)?,
            None => None,
        };
        let sync = read_array(input)?;
        Ok(Self {
            schema,
            codec,
            entries,
            sync,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut entries = vec![
            (SCHEMA_METADATA_KEY, self.schema.as_bytes()),
            (CODEC_METADATA_KEY, name_of_codec(self.codec).as_bytes()),
        ];
        for (key, value) in &self.entries {
            entries.push((key, value));
        }

        let mut bytes = MAGIC.to_vec();
        push_count(&mut bytes, entries.len());
        for (key, value) in entries {
            push_bytes(&mut bytes, key.as_bytes());
            push_bytes(&mut bytes, value);
        }
        // An empty run ends the map.
        push_count(&mut bytes, 0);
        bytes.extend(self.sync);
        bytes
    }

    /// Counts the records from here to the end of the file, without decompressing them.
    #[cfg(feature = "dataset")]
    pub fn count_records(&self, input: &mut impl io::BufRead) -> Result<u64> {
        let mut records = 0;
        while !input.fill_buf()?.is_empty() {
            records += read_record_count(input)?;
            let length = read_length(input)?;
            io::copy(&mut input.by_ref().take(length), &mut io::sink())?;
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

fn codec_called(name: &str) -> Result<Option<CompressionCodec>> {
    match CODECS.iter().find(|(known, _)| *known == name) {
        Some((_, codec)) => Ok(*codec),
        None => Err(damaged(format_args!("its codec {name:?} is unknown"))),
    }
}

fn name_of_codec(codec: Option<CompressionCodec>) -> &'static str {
    match CODECS.iter().find(|(_, known)| *known == codec) {
        Some((name, _)) => name,
        None => "null",
    }
}

/// Reads an Avro map of bytes: runs of entries, each after its count, up to an empty run.
fn read_entries(input: &mut impl Read) -> Result<Vec<(String, Vec<u8>)>> {
    let mut entries = Vec::new();
    loop {
        let count = read_long(input)?;
        if count == 0 {
            return Ok(entries);
        }
        if count < 0 {
            // A negative count is followed by the run's size in bytes, which is of no use here.
            read_long(input)?;
        }
        for _ in 0..count.unsigned_abs() {
            let key = String::from_utf8_lossy(&read_bytes(input)?).into_owned();
            let value = read_bytes(input)?;
            entries.push((key, value));
            if entries.len() > MAX_HEADER_ENTRIES {
                return Err(damaged("its header has an absurd number of entries"));
            }
        }
    }
}

/// Removes every entry with `key`, and returns the text of the last.
fn remove_entry(entries: &mut Vec<(String, Vec<u8>)>, key: &str) -> Option<String> {
    let (_, value) = entries.extract_if(.., |(name, _)| name == key).last()?;
    Some(String::from_utf8_lossy(&value).into_owned())
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(truncated)?;
    Ok(bytes)
}

/// A `long` has seven bits a byte, lowest first, and the top bit says that more follow. It is in
/// zigzag form, where 0, 1, 2 and 3 stand for 0, -1, 1 and -2.
pub(super) fn read_long(input: &mut impl Read) -> Result<i64> {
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

fn push_bytes(bytes: &mut Vec<u8>, value: &[u8]) {
    push_count(bytes, value.len());
    bytes.extend(value);
}

/// Writes a `long` that is not negative, as [`read_long`] reads it.
fn push_count(bytes: &mut Vec<u8>, count: usize) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
}
