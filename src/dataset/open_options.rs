//! Which files a dataset is made of, and how they are reached.

use super::StorageOptions;
use super::listing::selection::{Pattern, Selection};
use crate::error::Result;

/// How [`Dataset::open_with_options`](super::Dataset::open_with_options) finds files.
///
/// ```
/// use parquet_rebase::dataset::{Dataset, OpenOptions};
///
/// let options = OpenOptions::new().with_include("*.avro")?.with_exclude("field/**")?.with_exclude("release-*")?;
/// let dataset = Dataset::open_with_options(["testdata"], &options)?;
/// assert_eq!(dataset.files().len(), 1);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub(super) storage: StorageOptions,
    pub(super) selection: Selection,
    pub(super) skips_refused_tables: bool,
    pub(super) table_version: Option<u64>,
}

impl OpenOptions {
    /// All data files, with no settings for stores but those of the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings for the stores behind URLs. They serve the output of a conversion too.
    pub fn with_storage_options(self, storage: StorageOptions) -> Self {
        Self { storage, ..self }
    }

    /// Takes only the files that this pattern or another one matches, by their path below the folder that is opened.
    ///
    /// As in `.gitignore`, a pattern without a `/` matches a name at any depth, `*` stops at a `/` and `**` does not.
    /// A pattern that matches a folder matches all files in it.
    ///
    /// # Errors
    /// If the pattern is malformed.
    pub fn with_include(mut self, pattern: &str) -> Result<Self> {
        self.selection.included.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Leaves out the files that this pattern matches, even if they are included. See [`Self::with_include`].
    ///
    /// # Errors
    /// If the pattern is malformed.
    pub fn with_exclude(mut self, pattern: &str) -> Result<Self> {
        self.selection.excluded.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Opens a Delta table as it was at this version, in place of the latest. A path that is no Delta table is an error.
    pub fn with_table_version(self, table_version: u64) -> Self {
        Self {
            table_version: Some(table_version),
            ..self
        }
    }

    /// For a folder of many tables: one whose live files cannot be told, such as an Iceberg table, does not fail the whole.
    ///
    /// Its files are left out, and [`Dataset::refused_tables`](super::Dataset::refused_tables) tells why.
    pub fn with_skip_refused_tables(self, skips_refused_tables: bool) -> Self {
        Self {
            skips_refused_tables,
            ..self
        }
    }
}
