//! Reads a local file by position, so that threads do not share a cursor.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use crate::dataset::store::{Source, Version};
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug)]
pub(in crate::dataset::store) struct OpenFile {
    file: File,
    length: u64,
}

impl OpenFile {
    pub fn new(path: &Path) -> Result<Self> {
        // Opening a named pipe would wait for its writer.
        if !path.metadata()?.is_file() {
            let error = Error::new(ErrorKind::InvalidFile, "this is not a regular file");
            return Err(error.with_advice("save its contents to one"));
        }
        Self::of(File::open(path)?)
    }

    pub fn of(file: File) -> Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file, length })
    }

    pub fn fingerprint(&self) -> Result<String> {
        /// The end of a Parquet file holds its footer, and that of an Avro file its random sync marker.
        const TAIL_BYTES: u64 = 64 << 10;

        let tail = self.read(self.length.saturating_sub(TAIL_BYTES)..self.length)?;
        let modified = self.file.metadata()?.modified()?;
        let modified = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(format!(
            "size={} modified={} tail={:08x}",
            self.length,
            modified.as_nanos(),
            crc32fast::hash(&tail)
        ))
    }
}

impl Source for OpenFile {
    fn len(&self) -> u64 {
        self.length
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            match read_at(
                &self.file,
                &mut bytes[filled..],
                range.start + filled as u64,
            ) {
                Ok(0) => {
                    let error =
                        Error::new(ErrorKind::InvalidFile, "the file shrank while it was read");
                    return Err(error.with_advice("read it again when it is at rest"));
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(bytes.into())
    }
}

/// Links are not followed.
pub(super) fn metadata_if_present(path: &Path) -> Result<Option<Metadata>> {
    use io::ErrorKind::{NotADirectory, NotFound};

    match path.symlink_metadata() {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn current_version(path: &Path) -> Result<Option<Version>> {
    Ok(metadata_if_present(path)?.as_ref().map(version_of))
}

pub(super) fn version_of(metadata: &Metadata) -> Version {
    // A file that is renamed over another may have the same size and time.
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let inode = 0;
    let modified = metadata.modified().ok();
    Version(format!("{inode} {} {modified:?}", metadata.len()))
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, position)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, position)
}
