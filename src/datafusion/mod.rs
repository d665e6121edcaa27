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
//!
//! Each file is decided by its own footer, so one table can mix the files of any Sparks. It may be partitioned, and lie in any
//! registered object store. Pruning, `min`, `max` and the dynamic filters of joins and top-k all see rebased values.
//!
//! | Way to make a table | Options |
//! |---|---|
//! | `CREATE EXTERNAL TABLE ... STORED AS PARQUET` | `OPTIONS` takes our read and write options beside DataFusion's own. They override those given to [`register`], even with `auto` or `false`. |
//! | `ListingOptions::new(Arc::new(RebaseFormat::new(options)))` | Those of the [`RebaseFormat`]. Reading this way works without `register`. |
//! | `register_parquet`, `read_parquet` | Those given to `register`. |
//! | `dataset_table`, with the feature `dataset` | Those of the `Dataset`. This is the way to Avro and Delta tables. |
//!
//! # Early and late timestamps
//!
//! DataFusion turns to nanoseconds wherever it has to choose a type, and those span only 1677 to 2262. After `register`,
//! timestamps are computed in microseconds instead, so `date_trunc`, `CASE`, `greatest`, `UNION` and casts work on 0001-01-01
//! and 9999-12-31. A column that is stored in nanoseconds keeps them.
//!
//! A literal means what it means in a [`Predicate`](crate::Predicate). As in Spark, a date stands for midnight in the zone of
//! the timestamp that it is compared with, and the hour that is repeated in autumn stands for its first occurrence.
//!
//! # Writing
//!
//! `COPY` and `INSERT INTO` use our writer. No file gets its name before the query has succeeded.
//!
//! ```sql
//! COPY t TO 'out/' STORED AS PARQUET
//! OPTIONS (for_spark_2_4 true, output_time_zone 'Europe/Paris', timestamp_type 'int96', compression 'snappy')
//! ```
//!
//! Name the codec for Spark 2.4: DataFusion's default is ZSTD, which only some Hadoop builds have.
//!
//! A table's `datetime_rebase_mode`, `int96_rebase_mode` and `time_zone` hold for reading and for `INSERT INTO`. To set one
//! side alone, use Spark's keys that end in `InRead` or `InWrite`, and `output_time_zone`.
//! `DataFrame::write_parquet` always uses DataFusion's own writer, whose files are proleptic and name no calendar.
//!
//! # Limits
//!
//! - `register_parquet` and `read_parquet` type INT96 as nanoseconds before we see the table, so a value that those cannot
//!   hold is an error there. Make the table in another way.
//! - `date_bin` and recursive queries still compute in nanoseconds, and report an overflow.
//! - `replace_invalid_utf8` works only through `dataset_table`.
//! - A scan with a schema provider of your own is refused, since its values would not be rebased.
//! - INT96 columns are not pruned. Neither is a float column by its maximum, which says nothing about NaN.
//! - A declared sort order ends before the first column that is rebased in any file, since rebasing can reorder values.
//! - Encrypted files cannot be read or written.
//! - A plan with our scan or our sink cannot be serialized, so Ballista cannot run it. `datafusion-proto` reports an error.
//! - A logical plan on a `register_parquet` table does serialize before it is analyzed, as it holds only the path. The session
//!   that receives it must have called `register` too, or it reads the stored values.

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
