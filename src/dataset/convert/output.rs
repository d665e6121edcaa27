//! Writes to a staged file.

use std::io::{self, Write};

use super::ConvertOptions;
use crate::error::{Error, Result};
use crate::store::{Place, Staged};

/// A staged file whose errors name the `target`, and so cannot be taken for the input's.
///
/// Every kind of conversion writes through it, so this is where a cancelled one stops.
pub(super) struct Sink<'a> {
    pub file: &'a mut dyn Staged,
    pub target: &'a Place,
    pub options: &'a ConvertOptions,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.options
            .check_not_cancelled()
            .map_err(io::Error::other)?;
        self.file.write(bytes).map_err(|error| {
            io::Error::new(error.kind(), Error::from(error).in_file(self.target.path()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Makes an empty file at `place`.
pub(super) fn write_marker(place: &Place) -> Result<()> {
    let mut staged = place.stage(None, true)?;
    place.finish(staged.as_mut())?;
    place.commit(staged)
}
