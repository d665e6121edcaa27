//! Copies a file byte for byte, from any store to any.

use std::io::{self, BufRead};

use crate::error::{Error, ErrorKind, Result};
use crate::store::{Entry, Place};

/// The copy is read back before it gets its name.
pub(super) fn copy(original: &Entry, target: &Place, overwrite: bool) -> Result<()> {
    let mut bytes = original
        .open()
        .map_err(|error| error.in_file(original.path()))?
        .read_through();
    let mut staged = target.stage(Some(&original.place), overwrite)?;
    loop {
        let block = bytes
            .fill_buf()
            .map_err(|error| Error::from(error).in_file(original.path()))?;
        if block.is_empty() {
            break;
        }
        let count = block.len();
        staged
            .write_all(block)
            .map_err(|error| Error::from(error).in_file(target.path()))?;
        bytes.consume(count);
    }

    if !has_same_bytes(original, &target.finish(staged.as_mut())?)? {
        let error = Error::new(ErrorKind::Io, "this copy differs from its original");
        return Err(error
            .with_advice("run the conversion again")
            .in_file(target.path()));
    }
    target.commit(staged.as_mut())
}

pub(super) fn has_same_bytes(left: &Entry, right: &Entry) -> Result<bool> {
    if left.size() != right.size() {
        return Ok(false);
    }
    let mut left = left.open()?.read_through();
    let mut right = right.open()?.read_through();
    Ok(read_alike(&mut left, &mut right)?)
}

fn read_alike(left: &mut impl BufRead, right: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let left_block = left.fill_buf()?;
        let right_block = right.fill_buf()?;
        let count = left_block.len().min(right_block.len());
        if count == 0 || left_block[..count] != right_block[..count] {
            return Ok(left_block.is_empty() && right_block.is_empty());
        }
        left.consume(count);
        right.consume(count);
    }
}
