//! Makes a format from the `OPTIONS` of a SQL statement.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::GetExt;
use datafusion::config::ConfigFileType;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::error::Result;

use super::RebaseFormat;
use crate::policy::{ReadOptions, StringOptions, WriteOptions};

/// It holds the defaults for reading.
#[derive(Debug)]
pub(super) struct Factory(pub ReadOptions);

impl GetExt for Factory {
    fn get_ext(&self) -> String {
        "parquet".to_owned()
    }
}

impl FileFormatFactory for Factory {
    fn create(
        &self,
        state: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let without_prefix = |key: &str| key.strip_prefix("format.").unwrap_or(key).to_owned();
        let strings = StringOptions::new(
            options
                .iter()
                .map(|(key, value)| (without_prefix(key), value)),
        );
        let read = self.0.clone().with_strings(&strings, "parquet")?;
        let write = WriteOptions::from_strings(&strings, "parquet")?;

        // DataFusion gets the rest, and refuses a key that it does not know either.
        let mut rest = options.clone();
        rest.retain(|key, _| !strings.is_known(&without_prefix(key)));
        let mut table = state.default_table_options();
        table.set_config_format(ConfigFileType::PARQUET);
        table.alter_with_string_hash_map(&rest)?;
        Ok(Arc::new(
            RebaseFormat::new(read)
                .with_write_options(write)
                .with_parquet_options(table.parquet),
        ))
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(RebaseFormat::new(self.0.clone()))
    }
}
