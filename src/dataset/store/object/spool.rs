//! Holds a new object on this machine until it is uploaded: a small one in memory, a large one in a file without a name.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::{SpooledData, SpooledTempFile};

use crate::dataset::store::Source;
use crate::dataset::store::local::file::OpenFile;
use crate::error::{Error, ErrorKind, Result};

const BYTES_IN_MEMORY: usize = 8 << 20;

pub(super) struct Spool(SpooledTempFile);

impl Spool {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(BYTES_IN_MEMORY))
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| {
            let message = format!(
                "this cannot be held in the temporary directory until its upload ({error})"
            );
            let advice =
                "set TMPDIR to a directory with room for the files that are written at once";
            io::Error::other(Error::new(ErrorKind::Io, message).with_advice(advice))
        })
    }

    /// What has been written. The spool is empty afterwards.
    pub fn take(&mut self) -> Result<Arc<dyn Source>> {
        let Self(written) = std::mem::replace(self, Self::new());
        Ok(match written.into_inner() {
            SpooledData::InMemory(bytes) => Arc::new(InMemory(bytes.into_inner().into())),
            SpooledData::OnDisk(file) => Arc::new(OpenFile::of(file)?),
        })
    }
}

#[derive(Debug)]
struct InMemory(Bytes);

impl Source for InMemory {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.0.slice(range.start as usize..range.end as usize))
    }
}
