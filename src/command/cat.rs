//! The `cat` command.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use arrow::array::RecordBatchReader;
use clap::Args;

use crate::command::args::{Avro, Partitions, ReadArgs};
use crate::command::input_args::InputArgs;
use crate::command::message;
use crate::command::print::Printing;
use crate::command::status::{DONE, Status};
use crate::dataset::ScanOptions;
use crate::{Predicate, PruneMetrics};

#[derive(Args)]
pub struct Cat {
    /// Files, directories and URLs, read as one table
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    printing: Printing,
    /// Only these columns, in this order
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Option<Vec<String>>,
    /// At most this many rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only the rows that pass: comparisons, BETWEEN, IN, IS NULL, AND, OR and NOT
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Prints to stderr what --where let the reader skip
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    partitions: Partitions,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
    #[command(flatten)]
    avro: Avro,
}

impl Cat {
    pub fn run(self) -> Result<Status> {
        let options = self.scan_options()?;
        let dataset = self.input_args.open(&self.paths, self.reading.settings())?;
        let dataset = self.partitions.below_base_path(dataset)?;
        self.partitions.check_names([&dataset])?;
        let dataset = self.avro.apply_to(self.partitions.apply_to(dataset)?)?;

        let mut scan = dataset
            .with_wall_clock(self.printing.wall_clock)
            .scan(options)?;
        self.printing.print(
            &scan.schema(),
            scan.by_ref().map(|batch| Ok(batch?)),
            &self.reading,
            self.input_args.threads,
        )?;
        if self.explain {
            explain(scan.prune_metrics());
        }
        Ok(DONE)
    }

    fn scan_options(&self) -> Result<ScanOptions> {
        let mut options = ScanOptions::new();
        if let Some(columns) = &self.columns {
            // A list may end in a comma.
            let names = columns
                .iter()
                .filter(|name| columns.len() == 1 || !name.trim().is_empty());
            options = options.with_columns(names);
        }
        if let Some(limit) = self.limit {
            options = options.with_limit(limit);
        }
        if let Some(condition) = &self.condition {
            let mut predicate: Predicate = condition
                .parse()
                .map_err(|error| anyhow!("--where cannot be used: {error}"))?;
            if let Ok(zone) = self.reading.display_zone() {
                predicate = predicate.with_time_zone(zone);
            }
            options = options.with_predicate(predicate);
        }
        Ok(options)
    }
}

fn explain(metrics: PruneMetrics) {
    message::note(format_args!(
        "row groups: {}, of which {} skipped by statistics and {} by bloom filters",
        metrics.row_groups,
        metrics.row_groups_skipped_by_statistics,
        metrics.row_groups_skipped_by_bloom_filter
    ));
    message::note(format_args!(
        "pages: {}, of which {} skipped by the page index",
        metrics.pages, metrics.pages_skipped_by_page_index
    ));
    message::note(format_args!(
        "bytes: {}, of which {} skipped by statistics, {} by bloom filters and {} by the page index",
        metrics.bytes,
        metrics.bytes_skipped_by_statistics,
        metrics.bytes_skipped_by_bloom_filter,
        metrics.bytes_skipped_by_page_index
    ));
}
