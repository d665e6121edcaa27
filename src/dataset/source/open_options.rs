//! Which files a dataset is made of, and how they are reached.

use crate::dataset::store::StorageOptions;
use crate::dataset::table::{ListOptions, Pattern};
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
    pub(crate) request: ListOptions,
    pub(crate) skips_refused_tables: bool,
}

impl OpenOptions {
    /// All data files, with no settings for stores but those of the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// What an earlier opening has found out may no longer hold.
    pub(super) fn fresh_request(&self) -> ListOptions {
        ListOptions {
            probes: Default::default(),
            ..self.request.clone()
        }
    }

    /// The settings for the stores behind URLs. They serve the output of a conversion too.
    pub fn with_storage_options(mut self, storage: StorageOptions) -> Self {
        self.request.storage = storage;
        self
    }

    /// Takes only the files that this pattern or another one matches, by their path below the directory that is opened.
    ///
    /// As in `.gitignore`, a pattern without a `/` matches a name at any depth, `*` stops at a `/` and `**` does not.
    /// A pattern that matches a directory matches all files in it.
    ///
    /// # Errors
    /// If the pattern is malformed.
    pub fn with_include(mut self, pattern: &str) -> Result<Self> {
        self.request.selection.included.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Leaves out the files that this pattern matches, even if they are included. See [`Self::with_include`].
    ///
    /// # Errors
    /// If the pattern is malformed.
    pub fn with_exclude(mut self, pattern: &str) -> Result<Self> {
        self.request.selection.excluded.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Opens a Delta table as it was at this version, in place of the latest. A path that is no Delta table is an error.
    ///
    /// ```
    /// # #[cfg(feature = "delta")] {
    /// use parquet_rebase::dataset::{Dataset, OpenOptions};
    ///
    /// // Version 0 of this table has one file, which version 1 removes.
    /// let table = tempfile::tempdir()?;
    /// # std::fs::copy("testdata/spark-2.4.5-micros.parquet", table.path().join("part"))?;
    /// # let log = table.path().join("_delta_log");
    /// # std::fs::create_dir(&log)?;
    /// # let field = serde_json::json!({"name": "day", "type": "date", "nullable": true, "metadata": {}});
    /// # let schema = serde_json::json!({"type": "struct", "fields": [field]}).to_string();
    /// # let format = serde_json::json!({"provider": "parquet", "options": {}});
    /// # let first = [
    /// #     serde_json::json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}),
    /// #     serde_json::json!({"metaData": {"id": "t", "format": format, "schemaString": schema, "partitionColumns": [], "configuration": {}}}),
    /// #     serde_json::json!({"add": {"path": "part", "partitionValues": {}, "size": 2083, "modificationTime": 0, "dataChange": true}}),
    /// # ];
    /// # std::fs::write(log.join(format!("{:020}.json", 0)), first.map(|action| action.to_string()).join("\n"))?;
    /// # std::fs::write(log.join(format!("{:020}.json", 1)), r#"{"remove": {"path": "part", "dataChange": true}}"#)?;
    /// assert!(Dataset::open([&table])?.files().is_empty());
    /// let earlier = Dataset::open_with_options([&table], &OpenOptions::new().with_table_version(0))?;
    /// assert_eq!(earlier.files()[0].table_version(), Some(0));
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_table_version(mut self, table_version: u64) -> Self {
        self.request.table_version = Some(table_version);
        self
    }

    /// For a directory of many tables: one whose live files cannot be told, such as an Iceberg table, does not fail the whole.
    ///
    /// Its files are left out, and [`Dataset::refused_tables`](super::Dataset::refused_tables) tells why.
    pub fn with_skip_refused_tables(self, skips_refused_tables: bool) -> Self {
        Self {
            skips_refused_tables,
            ..self
        }
    }
}
