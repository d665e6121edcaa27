//! The `sql` command.

mod partitions;
mod set_operations;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::timezone::Tz;
use clap::Args;
use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, ExactNumberInfo, visit_expressions_mut};
use futures::StreamExt;

use crate::command::args::{Partitions, ReadArgs};
use crate::command::input_args::InputArgs;
use crate::command::message;
use crate::command::print::Printing;
use crate::command::status::{DONE, Status, wrong_usage};
use crate::datafusion::{dataset_table, register};
use crate::dataset::{DataFile, Dataset};
use partitions::SimpleSelect;

/// The planner recurses over the query, and a command line holds up to 128 KiB of it.
const STACK_BYTES: usize = 256 << 20;
const MAX_QUERY_BYTES: usize = 128 << 10;

#[derive(Args)]
pub struct Sql {
    /// One query in DataFusion's SQL. It cannot write
    query: String,
    /// A file, a directory or a URL as a table. Repeat a name to add paths to it
    #[arg(long = "table", value_name = "NAME=PATH")]
    tables: Vec<String>,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    partitions: Partitions,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
}

/// This is not left to clap, whose error would repeat a URL with a secret in it.
fn name_and_path(text: &str) -> (&str, PathBuf) {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !name.contains("://") && !path.is_empty() => {
            (name, path.into())
        }
        _ => wrong_usage("write each --table as NAME=PATH"),
    }
}

impl Sql {
    pub fn run(self) -> Result<Status> {
        ensure!(
            self.query.len() <= MAX_QUERY_BYTES,
            "the query is longer than 128 KiB"
        );
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        if let Some(threads) = self.threads() {
            builder.worker_threads(threads.get());
        }
        let runtime = builder.thread_stack_size(STACK_BYTES).build()?;
        let context = self.session()?;
        let datasets = self.datasets()?;

        // A task runs on one of the runtime's threads, which have the large stack.
        let mut stream = runtime.block_on(runtime.spawn(start(
            context,
            datasets,
            self.query,
            self.partitions.merge_schema,
        )))??;
        let schema = stream.schema();
        let batches =
            std::iter::from_fn(|| runtime.block_on(stream.next())).map(|batch| Ok(batch?));
        self.printing
            .print(&schema, batches, &self.reading, self.input_args.threads)?;
        Ok(DONE)
    }

    /// A query's threads never wait, so more of them than cores would only take memory.
    fn threads(&self) -> Option<NonZeroUsize> {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Some(self.input_args.threads?.min(cores))
    }

    fn session(&self) -> Result<SessionContext> {
        let mut config =
            SessionConfig::new().set_str("datafusion.execution.time_zone", &self.arrow_zone());
        if let Some(threads) = self.threads() {
            config = config.with_target_partitions(threads.get());
        }
        let context = SessionContext::new_with_config(config);
        register(&context, self.reading.options())?;

        Ok(context)
    }

    /// The tables by their names.
    fn datasets(&self) -> Result<BTreeMap<String, Dataset>> {
        let mut paths_by_name = BTreeMap::<&str, Vec<PathBuf>>::new();
        for table in &self.tables {
            let (name, path) = name_and_path(table);
            paths_by_name.entry(name).or_default().push(path);
        }
        let mut datasets = BTreeMap::new();
        for (name, paths) in paths_by_name {
            let dataset = self.input_args.open(&paths, self.reading.settings())?;
            datasets.insert(name.to_owned(), self.partitions.below_base_path(dataset)?);
        }
        self.partitions.check_names(datasets.values())?;
        for dataset in datasets.values_mut() {
            *dataset = self
                .partitions
                .apply_to(dataset.clone())?
                .with_wall_clock(self.printing.wall_clock);
        }
        Ok(datasets)
    }

    /// The display zone in Arrow's spelling, so that the query's wall clocks are those that are printed.
    fn arrow_zone(&self) -> String {
        if let Ok(zone) = self.reading.display_zone() {
            let id = zone.to_string();
            // Arrow writes Java's `GMT+05:30` as `+05:30`.
            let id = id
                .strip_prefix("GMT")
                .filter(|offset| offset.contains(':'))
                .unwrap_or(&id);
            if id.parse::<Tz>().is_ok() {
                return id.to_owned();
            }
        }
        message::note(
            "warning: the time zone is unknown to SQL, so the query's wall clocks are in UTC",
        );
        "UTC".to_owned()
    }
}

async fn start(
    context: SessionContext,
    datasets: BTreeMap<String, Dataset>,
    query: String,
    merge_schema: bool,
) -> Result<SendableRecordBatchStream> {
    let state = context.state();
    let mut statement =
        state.sql_to_statement(&query, &state.config_options().sql_parser.dialect)?;
    keep_all_digits(&mut statement);
    set_operations::refuse_those_with_all(&statement)?;

    if !merge_schema
        && let Some(select) = SimpleSelect::of(&statement)
        && let Some(dataset) = datasets.get(&select.table)
        && dataset.files().iter().any(DataFile::is_remote)
    {
        register_table(
            &context,
            &select.table,
            select.narrow(&context, dataset.clone()).await?,
        )?;
        // A column that the query names may be in other partitions alone.
        if let Ok(plan) = context.state().statement_to_plan(statement.clone()).await {
            return execute(&context, plan).await;
        }
        context.deregister_table(TableReference::bare(select.table))?;
    }

    for (name, dataset) in &datasets {
        let table = register_table(&context, name, dataset.clone())?;
        // SQL folds a name to lower case unless it is quoted.
        let folded = name.to_lowercase();
        if !datasets.contains_key(&folded)
            && !context.table_exist(TableReference::bare(folded.as_str()))?
        {
            context.register_table(TableReference::bare(folded), table)?;
        }
    }
    execute(
        &context,
        context.state().statement_to_plan(statement).await?,
    )
    .await
}

fn register_table(
    context: &SessionContext,
    name: &str,
    dataset: Dataset,
) -> Result<Arc<dyn TableProvider>> {
    let table = dataset_table(context, dataset)?;
    context.register_table(TableReference::bare(name), table.clone())?;
    Ok(table)
}

async fn execute(context: &SessionContext, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
    let read_only = SQLOptions::new()
        .with_allow_ddl(false)
        .with_allow_dml(false)
        .with_allow_statements(false);
    read_only.verify_plan(&plan)?;
    Ok(context
        .execute_logical_plan(plan)
        .await?
        .execute_stream()
        .await?)
}

/// DataFusion reads a number with a point as a float. One with more digits than a float holds becomes a decimal here.
fn keep_all_digits(statement: &mut Statement) {
    match statement {
        Statement::Explain(explain) => keep_all_digits(&mut explain.statement),
        Statement::Statement(query) => {
            _ = visit_expressions_mut(query.as_mut(), |expression| {
                if let Some(decimal) = as_long_decimal(expression) {
                    *expression = decimal;
                }
                ControlFlow::<()>::Continue(())
            });
        }
        _ => {}
    }
}

fn as_long_decimal(expression: &ast::Expr) -> Option<ast::Expr> {
    const FLOAT_DIGITS: usize = 15;
    const DECIMAL_DIGITS: usize = 38;

    let ast::Expr::Value(value) = expression else {
        return None;
    };
    let ast::Value::Number(text, _) = &value.value else {
        return None;
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let precision = whole.trim_start_matches('0').len() + fraction.len();
    let is_plain = !text.contains(['e', 'E']) && text.parse::<u64>().is_err();
    if !is_plain || !(FLOAT_DIGITS + 1..=DECIMAL_DIGITS).contains(&precision) {
        return None;
    }
    Some(ast::Expr::TypedString(ast::TypedString {
        data_type: ast::DataType::Decimal(ExactNumberInfo::PrecisionAndScale(
            precision as u64,
            fraction.len() as i64,
        )),
        value: ast::Value::SingleQuotedString(text.clone()).into(),
        uses_odbc_syntax: false,
    }))
}
