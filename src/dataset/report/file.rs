//! The file that a report goes to.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::dataset::file::about_file;
use crate::error::{Error, ErrorKind, Result};
use crate::location::local_path;

/// A local path that has been tried, so that a long run does not end without its report.
#[derive(Debug)]
pub struct ReportFile(PathBuf);

impl ReportFile {
    /// # Errors
    /// If the name does not end in `.html`, or no file can be made there.
    pub fn new(path: &Path) -> Result<Self> {
        about_file(path, || {
            // The report replaces what is there, so a slip must not name a plan or a data file.
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if !(extension == "html" || extension == "htm") || path.is_dir() {
                let error = Error::new(ErrorKind::InvalidOption, "a report is an HTML file");
                return Err(error.with_advice("give `report` a name that ends in .html"));
            }
            let file = Self(local_path(path)?);
            file.temporary()?;
            Ok(file)
        })
    }

    /// Only its owner can read it, since a report quotes values.
    fn temporary(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(
            self.0.parent().unwrap_or(Path::new("")),
        )?)
    }

    /// # Errors
    /// If the page cannot be written whole. An earlier one then stays.
    pub fn write(&self, page: &str) -> Result<()> {
        about_file(&self.0, || {
            let mut file = self.temporary()?;
            file.write_all(page.as_bytes())?;
            file.persist(&self.0).map_err(|error| error.error)?;
            Ok(())
        })
    }
}
