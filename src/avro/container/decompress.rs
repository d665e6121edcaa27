//! Decompresses a block, without letting a damaged one take much memory.

use std::io::{self, Read};

use arrow_avro::compression::CompressionCodec;

use crate::footer::is_absurd;

/// A longer block is taken for damage. Writers end a block at some 64 KiB, or after one record that
/// is longer.
pub(super) const MAX_BLOCK_BYTES: u64 = 1 << 30;

/// A block that grows to this size is measured before it gets any more memory.
const USUAL_BYTES: u64 = 64 << 20;
/// Snappy shrinks data at most 22-fold, so a block that claims more than this is damaged.
const MAX_SNAPPY_RATIO: usize = 32;

pub(super) fn decompress(codec: Option<CompressionCodec>, stored: Vec<u8>) -> io::Result<Vec<u8>> {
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

    // Count the rest without keeping it, and start again only if the size is believable.
    let mut rest_of_input = input.into_inner().take(MAX_BLOCK_BYTES);
    let rest = io::copy(&mut rest_of_input, &mut io::sink())?;
    let length = USUAL_BYTES + rest;
    if length > MAX_BLOCK_BYTES || is_absurd(length, stored.len() as u64) {
        let message = format!("its {} bytes grow to {length} or more", stored.len());
        return Err(io::Error::other(message));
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

/// Avro follows Snappy's bytes with a big-endian CRC-32 of the records.
fn unsnap(stored: &[u8]) -> io::Result<Vec<u8>> {
    let (body, checksum) = match stored.split_last_chunk() {
        Some((body, checksum)) if claims_plausible_length(body) => (body, checksum),
        _ => return Err(io::Error::other("its length is absurd")),
    };
    let records = snap::raw::Decoder::new().decompress_vec(body)?;

    let mut actual = flate2::Crc::new();
    actual.update(&records);
    if actual.sum() != u32::from_be_bytes(*checksum) {
        return Err(io::Error::other("its checksum is wrong"));
    }
    Ok(records)
}

fn claims_plausible_length(body: &[u8]) -> bool {
    snap::raw::decompress_len(body).is_ok_and(|length| length / MAX_SNAPPY_RATIO <= body.len())
}
