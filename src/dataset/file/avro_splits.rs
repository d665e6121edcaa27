//! Cuts a large Avro file into runs of whole blocks, which can be read apart.
//!
//! Each block ends with the file's sync marker, which is 16 random bytes. So a run starts after the first marker past a
//! given offset, and ends where the next run starts. A marker that only looked like one would fail the framing.

use std::io::{BufRead, Cursor, Read};
use std::ops::Range;

use bytes::Bytes;
use parquet::file::reader::Length;

use super::splits::{Split, boxed};
use crate::avro::AvroReaderBuilder;
use crate::avro::container::Header;
use crate::dataset::store::{Input, Order};
use crate::error::Result;

const RUN_BYTES: u64 = 4 << 20;
const SEARCHED_AT_ONCE: u64 = 64 << 10;

pub(crate) fn of(input: &Input, builder: &AvroReaderBuilder) -> Result<Vec<Split>> {
    let mut reader = input.reader_at(0);
    let sync = Header::read(&mut reader)?.sync;
    let header = input.read(0..reader.position())?;

    let mut parts = Vec::new();
    // The header ends with a marker too, so the first run is found as the others are.
    let first_marker = (header.len() - sync.len()) as u64;
    for start in (first_marker..input.len()).step_by(RUN_BYTES as usize) {
        let offsets = start..input.len().min(start + RUN_BYTES);
        let run = Run {
            input: input.clone(),
            header: header.clone(),
            sync,
            offsets,
        };
        let builder = builder.clone();
        parts.push(Split::new(run.offsets.end - start, move || {
            let run = run.started();
            move || Ok(boxed(builder.build(run.as_file()?)?))
        }));
    }
    Ok(parts)
}

/// The blocks that follow a marker which starts within `offsets`.
struct Run {
    input: Input,
    header: Bytes,
    sync: [u8; 16],
    offsets: Range<u64>,
}

impl Run {
    fn started(self) -> Self {
        // The last block ends a little further on.
        let expected =
            self.offsets.start..self.input.len().min(self.offsets.end + SEARCHED_AT_ONCE);
        Self {
            input: self.input.expecting(vec![expected], Order::SideBySide),
            ..self
        }
    }

    /// The header, and then these blocks.
    fn as_file(&self) -> Result<impl BufRead + Send + use<>> {
        let mut blocks = 0..0;
        if let Some(start) = self.after_marker_in(self.offsets.clone())? {
            let rest = self.offsets.end..self.input.len();
            blocks = start..self.after_marker_in(rest)?.unwrap_or(self.input.len());
        }
        let blocks = self
            .input
            .reader_at(blocks.start)
            .take(blocks.end.saturating_sub(blocks.start));
        Ok(Cursor::new(self.header.clone()).chain(blocks))
    }

    /// Where the first marker ends that starts within `offsets`.
    fn after_marker_in(&self, offsets: Range<u64>) -> Result<Option<u64>> {
        let marker_bytes = self.sync.len() as u64;
        for start in offsets.clone().step_by(SEARCHED_AT_ONCE as usize) {
            let last_start = offsets.end.min(start + SEARCHED_AT_ONCE) - 1;
            let bytes = self
                .input
                .read(start..self.input.len().min(last_start + marker_bytes))?;
            if let Some(found) = bytes
                .array_windows()
                .position(|window| *window == self.sync)
            {
                return Ok(Some(start + found as u64 + marker_bytes));
            }
        }
        Ok(None)
    }
}
