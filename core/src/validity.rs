//! Which values are not null.

use crate::error::Error;

/// Tells the values from the nulls. Whatever lies under a null may change, but never causes an error.
#[derive(Clone, Copy, Debug)]
pub struct Validity<'a> {
    bitmap: Option<&'a [u8]>,
    offset: usize,
}

impl<'a> Validity<'a> {
    /// No value is null.
    pub const ALL: Self = Self {
        bitmap: None,
        offset: 0,
    };

    /// A bitmap as Arrow has it: the lowest bit of a byte comes first, and 0 is null. The first value has the bit `offset`.
    pub fn new(bitmap: &'a [u8], offset: usize) -> Self {
        Self {
            bitmap: Some(bitmap),
            offset,
        }
    }

    pub(crate) fn check_length(&self, values: usize) -> Result<(), Error> {
        match self.bitmap {
            Some(bitmap) if self.offset.saturating_add(values).div_ceil(8) > bitmap.len() => Err(
                Error::Misuse("the validity bitmap is shorter than the values"),
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_valid(&self, index: usize) -> bool {
        let Some(bitmap) = self.bitmap else {
            return true;
        };
        let bit = self.offset + index;
        bitmap[bit / 8] & (1 << (bit % 8)) != 0
    }
}
