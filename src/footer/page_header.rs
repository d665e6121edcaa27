//! The numbers in the header of a page. The field ids are those of `parquet.thrift`.

use std::io::{self, Read};

use parquet::basic::Encoding;

use super::thrift::{Kind, Thrift};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PageKind {
    Data,
    DataV2,
    Dictionary,
    /// A page that readers skip.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PageHeader {
    pub kind: PageKind,
    /// The length of the header itself.
    pub header_bytes: u64,
    /// The length of what follows the header, as it is stored.
    pub stored_bytes: u64,
    pub uncompressed_bytes: u64,
    /// The entries of a dictionary, or the values of a data page with its nulls.
    pub values: u64,
    /// The number of the values' encoding, if the header has one.
    encoding: Option<i64>,
    /// Where in the header that number is.
    pub encoding_position: u64,
    /// False if a data page of version 2 says that the chunk's codec is not applied to it.
    pub is_compressed: bool,
    /// The CRC-32 of the stored bytes.
    pub checksum: Option<u32>,
}

impl PageHeader {
    pub fn read(input: impl Read) -> io::Result<Self> {
        let mut header = Self {
            kind: PageKind::Other,
            header_bytes: 0,
            stored_bytes: 0,
            uncompressed_bytes: 0,
            values: 0,
            encoding: None,
            encoding_position: 0,
            is_compressed: true,
            checksum: None,
        };
        let mut required_fields = 0;
        let mut thrift = Thrift::new(input);
        thrift.fields(|thrift, id, kind| {
            required_fields += u64::from((1..=3).contains(&id) && kind == Kind::I32);
            match (id, kind) {
                (1, Kind::I32) => header.kind = page_kind(thrift.integer()?),
                (2, Kind::I32) => header.uncompressed_bytes = count(thrift)?,
                (3, Kind::I32) => header.stored_bytes = count(thrift)?,
                // The checksum is stored as a signed number.
                (4, Kind::I32) => header.checksum = Some(thrift.integer()? as u32),
                // The details of a data page, a dictionary page and a data page of version 2.
                (5 | 7, Kind::STRUCT) => header.read_details(thrift, 2)?,
                (8, Kind::STRUCT) => header.read_details(thrift, 4)?,
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;
        if required_fields != 3 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it lacks its type or its sizes",
            ));
        }
        header.header_bytes = thrift.position;
        Ok(header)
    }

    /// Shows `visit` the header of each page in `range`. Returns false if it had to stop at one that is damaged.
    #[cfg(feature = "dataset")]
    pub fn read_each(
        input: &impl parquet::file::reader::ChunkReader,
        mut range: std::ops::Range<u64>,
        mut visit: impl FnMut(&Self),
    ) -> crate::Result<bool> {
        while !range.is_empty() {
            let header = match Self::read(input.get_read(range.start)?) {
                Ok(header) => header,
                Err(error) if Self::is_damage(&error) => return Ok(false),
                Err(error) => return Err(error.into()),
            };
            visit(&header);
            range.start += header.total_bytes();
        }
        Ok(true)
    }

    /// Whether [`Self::read`] failed because of the bytes, and not because they could not be had.
    pub fn is_damage(error: &io::Error) -> bool {
        matches!(
            error.kind(),
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
        )
    }

    /// Every kind of details starts with the number of values, but the encoding has another id in each.
    fn read_details(&mut self, thrift: &mut Thrift<impl Read>, encoding_id: i64) -> io::Result<()> {
        thrift.fields(|thrift, id, kind| {
            match (id, kind) {
                (1, Kind::I32) => self.values = count(thrift)?,
                (7, Kind::FALSE) => self.is_compressed = false,
                (_, Kind::I32) if id == encoding_id => {
                    self.encoding_position = thrift.position;
                    self.encoding = Some(thrift.integer()?);
                }
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })
    }

    pub fn has_encoding(&self, encoding: Encoding) -> bool {
        self.encoding == Some(encoding as i64)
    }

    /// Whether it is a data page that refers to a dictionary.
    #[cfg(feature = "dataset")]
    pub fn is_indexed(&self) -> bool {
        self.kind != PageKind::Dictionary
            && (self.has_encoding(Encoding::PLAIN_DICTIONARY)
                || self.has_encoding(Encoding::RLE_DICTIONARY))
    }

    /// The length of the page in the file, header included.
    pub fn total_bytes(&self) -> u64 {
        self.header_bytes + self.stored_bytes
    }

    /// The values that the page adds to its chunk.
    pub fn data_values(&self) -> u64 {
        match self.kind {
            PageKind::Data | PageKind::DataV2 => self.values,
            PageKind::Dictionary | PageKind::Other => 0,
        }
    }
}

fn page_kind(number: i64) -> PageKind {
    match number {
        0 => PageKind::Data,
        2 => PageKind::Dictionary,
        3 => PageKind::DataV2,
        _ => PageKind::Other,
    }
}

fn count(thrift: &mut Thrift<impl Read>) -> io::Result<u64> {
    match u32::try_from(thrift.integer()?) {
        Ok(count) => Ok(count.into()),
        Err(_) => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it has a negative size",
        )),
    }
}
