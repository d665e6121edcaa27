//! Just enough of Thrift's compact protocol to look at a few numbers before `parquet` acts on them.
//!
//! `parquet` keeps its own parser private. Nothing here allocates by a length that the file states.

use std::io::{self, ErrorKind, Read};

/// Far more than Parquet's structures need.
const MAX_DEPTH: usize = 32;

/// The type of a value, by the protocol's own numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kind(pub(super) u8);

impl Kind {
    /// A boolean field has its value in its type, and no bytes after it.
    pub const TRUE: Self = Self(1);
    pub const FALSE: Self = Self(2);
    const BYTE: Self = Self(3);
    const I16: Self = Self(4);
    pub const I32: Self = Self(5);
    pub const I64: Self = Self(6);
    const DOUBLE: Self = Self(7);
    pub const BINARY: Self = Self(8);
    pub const LIST: Self = Self(9);
    const SET: Self = Self(10);
    const MAP: Self = Self(11);
    pub const STRUCT: Self = Self(12);
}

pub(crate) struct Thrift<R> {
    input: R,
    /// The bytes read so far.
    pub position: u64,
    depth: usize,
}

fn invalid(what: &'static str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}

impl<R: Read> Thrift<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            position: 0,
            depth: 0,
        }
    }

    /// Reads a struct. `on_field` gets each field's id and type, and must read or skip its value.
    pub fn fields(
        &mut self,
        mut on_field: impl FnMut(&mut Self, i64, Kind) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut id = 0_i64;
        loop {
            let header = self.byte()?;
            if header == 0 {
                return Ok(());
            }
            // The upper half of the byte is the step from the previous id, or 0 if the id follows in full.
            id = match header >> 4 {
                0 => self.integer()?,
                step => id.saturating_add(step.into()),
            };
            on_field(self, id, Kind(header & 0x0f))?;
        }
    }

    /// Reads the start of a list: the number of its items, and their type.
    pub fn list(&mut self) -> io::Result<(u64, Kind)> {
        let header = self.byte()?;
        let count = match header >> 4 {
            15 => self.varint()?,
            short => short.into(),
        };
        Ok((count, Kind(header & 0x0f)))
    }

    pub fn integer(&mut self) -> io::Result<i64> {
        let zigzag = self.varint()?;
        Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    /// Skips a string, and returns its length.
    pub fn skip_binary(&mut self) -> io::Result<u64> {
        let length = self.varint()?;
        self.skip_bytes(length)?;
        Ok(length)
    }

    /// Skips the value of a field.
    pub fn skip(&mut self, kind: Kind) -> io::Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(invalid("its structures nest too deeply"));
        }
        match kind {
            Kind::TRUE | Kind::FALSE => {}
            Kind::BYTE => self.skip_bytes(1)?,
            Kind::DOUBLE => self.skip_bytes(8)?,
            Kind::I16 | Kind::I32 | Kind::I64 => _ = self.varint()?,
            Kind::BINARY => _ = self.skip_binary()?,
            Kind::LIST | Kind::SET => self.skip_list()?,
            Kind::MAP => self.skip_map()?,
            Kind::STRUCT => self.fields(|thrift, _, kind| thrift.skip(kind))?,
            _ => return Err(invalid("it has a value of an unknown type")),
        }
        self.depth -= 1;
        Ok(())
    }

    fn skip_list(&mut self) -> io::Result<()> {
        let (count, kind) = self.list()?;
        for _ in 0..count {
            self.skip_item(kind)?;
        }
        Ok(())
    }

    fn skip_map(&mut self) -> io::Result<()> {
        let count = self.varint()?;
        if count == 0 {
            return Ok(());
        }
        let kinds = self.byte()?;
        for _ in 0..count {
            self.skip_item(Kind(kinds >> 4))?;
            self.skip_item(Kind(kinds & 0x0f))?;
        }
        Ok(())
    }

    /// In a list or a map a boolean takes a byte, so every item brings the end of the input nearer.
    fn skip_item(&mut self, kind: Kind) -> io::Result<()> {
        match kind {
            Kind::TRUE | Kind::FALSE => self.skip_bytes(1),
            other => self.skip(other),
        }
    }

    fn skip_bytes(&mut self, count: u64) -> io::Result<()> {
        let skipped = io::copy(&mut (&mut self.input).take(count), &mut io::sink())?;
        self.position += skipped;
        if skipped < count {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    /// Seven bits a byte, the lowest first. The top bit says that more follow.
    pub fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(invalid("it has a number that is too long"))
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte)?;
        self.position += 1;
        Ok(byte[0])
    }
}
