//! A dataset of the tables in a list.

use std::sync::Arc;

use super::dataset::{Dataset, OpenedPaths};
use super::open_options::OpenOptions;
use crate::dataset::table::{TableList, TableSet};
use crate::error::{Error, ErrorKind, Result};

impl Dataset {
    /// Lists the files of the tables in `list`, to inspect, convert, verify or restore them. It cannot be scanned.
    ///
    /// A table with `partitions` has exactly their locations. [`Self::warnings`] tells of the directories that are not listed. A
    /// missing location is an error, and so is data in another format. A file that tables share is among [`Self::files`] once. A backup or a
    /// mirror has a directory for each table's name, and in that one for each partition's values.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset, OpenOptions};
    ///
    /// let (table, archive, backup) = (tempfile::tempdir()?, tempfile::tempdir()?, tempfile::tempdir()?);
    /// std::fs::copy("testdata/spark-4.3.0-legacy-int96.parquet", archive.path().join("part-0"))?;
    /// let partition = serde_json::json!({"values": {"y": "2018"}, "location": archive.path()});
    /// let line = serde_json::json!({"name": "crm.customers", "location": table.path(), "partitions": [partition]});
    ///
    /// let tables = Dataset::open_tables(&line.to_string().parse()?, &OpenOptions::new())?;
    /// tables.convert_in_place(Some(backup.path()), &ConvertOptions::default(), |_, _| {})?;
    /// assert!(backup.path().join("crm.customers/y=2018/part-0").exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a table cannot be listed whole, unless [`OpenOptions::with_skip_refused_tables`] is set. Also for a table version.
    pub fn open_tables(list: &TableList, options: &OpenOptions) -> Result<Self> {
        if options.request.table_version.is_some() {
            let error = Error::new(ErrorKind::InvalidOption, "a list of tables has no version");
            return Err(
                error.with_advice("leave `table_version` out, or name one table by its path")
            );
        }
        let request = options.fresh_request();
        let (tables, all) = TableSet::of_list(list, &request)?;
        if let Some(refusal) = all
            .refusals
            .first()
            .filter(|_| !options.skips_refused_tables)
        {
            return Err(refusal.error.clone());
        }
        let found = OpenedPaths {
            request,
            roots: tables
                .roots
                .iter()
                .map(|root| root.entry.location.clone())
                .collect(),
            logged_tables: all.logged_tables,
            refusals: all.refusals,
            warnings: all.warnings,
            tables: Some(Arc::new(tables)),
        };
        Ok(Self::new(found, all.files))
    }
}
