//! Makes DataFusion read legacy Parquet files right, in filters, joins and statistics too.
//!
//! ```
//! use parquet_rebase::ReadOptions;
//! use parquet_rebase::datafusion::datafusion::prelude::SessionContext;
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let context = SessionContext::new();
//! parquet_rebase::datafusion::register(&context, ReadOptions::new())?;
//! context
//!     .sql("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION 'testdata/spark-2.4.8-int96.parquet'
//!           OPTIONS (time_zone 'America/Los_Angeles')")
//!     .await?;
//! let first = context.sql("SELECT id FROM t WHERE day = '0001-01-01' AND at < '0001-01-02T00:00:00Z'").await?;
//! assert_eq!(first.count().await?, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```

mod adapter;
mod analyzer;
#[cfg(feature = "dataset")]
mod dataset_files;
#[cfg(feature = "dataset")]
mod dataset_table;
mod errors;
mod expr;
mod factory;
mod footers;
mod format;
#[cfg(feature = "dataset")]
mod pushdown;
mod reader;
mod scan;
mod sink;
mod source;
mod stock_tables;
mod text_arguments;

use std::sync::Arc;

pub use ::datafusion;
use ::datafusion::error::{DataFusionError, Result};
use ::datafusion::execution::SessionStateBuilder;
use ::datafusion::prelude::SessionContext;
#[cfg(feature = "dataset")]
pub use dataset_table::dataset_table;
pub use format::RebaseFormat;

use crate::error::Error;
use crate::policy::ReadOptions;

/// Makes every Parquet listing table of `context` a [`RebaseFormat`] one, with `options` as its defaults.
///
/// That covers `STORED AS PARQUET`, `COPY`, `register_parquet` and `read_parquet`. It also lets queries
/// compute with timestamps outside 1677 to 2262. See [the module](self) for an example.
///
/// # Errors
/// If DataFusion refuses the format.
pub fn register(context: &SessionContext, options: ReadOptions) -> Result<()> {
    let shared = context.state_ref();
    let mut state = shared.write();
    let mut builder = SessionStateBuilder::new_from_existing(state.clone())
        .with_session_id(state.session_id().into());
    let rules = &mut builder.analyzer().get_or_insert_default().rules;
    rules.retain(|rule| ![analyzer::RULE, stock_tables::RULE].contains(&rule.name()));
    // Type coercion would turn to nanoseconds, so these come before it.
    rules.insert(0, Arc::new(analyzer::Timestamps));
    rules.insert(0, Arc::new(stock_tables::StockTables(options.clone())));
    *state = builder.build();
    text_arguments::register(&mut state)?;
    state.register_file_format(Arc::new(factory::Factory(options)), true)
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
