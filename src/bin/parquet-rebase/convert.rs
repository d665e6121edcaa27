//! The `convert` command.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use parquet_rebase::dataset::{Codec, ConvertOptions, ConvertSummary, Dataset, Outcome};
use parquet_rebase::{TimeZone, TimestampType, WriteOptions};

use crate::args::{self, Avro, Reading};
use crate::finding::Finding;
use crate::message::{self, counted};

const CODECS: &[&str] = &[
    "none",
    "uncompressed",
    "snappy",
    "gzip",
    "deflate",
    "zstd",
    "lz4",
    "brotli",
    "bzip2",
    "xz",
];

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The proleptic calendar, which every current reader gets right
    Corrected,
    /// The hybrid calendar, in types and encodings that Spark 2.4 reads
    Legacy,
}

#[derive(Args)]
pub struct Convert {
    /// A file or a folder, as a path or a URL. It is never changed
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, or the folder to mirror IN into
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The calendar of the output
    #[arg(long, value_enum, ignore_case = true)]
    to: Target,
    /// Stores every instant in this type [default: each column's own; INT96 becomes micros if corrected]
    #[arg(long, value_name = "TYPE", ignore_case = true, value_parser = args::one_of::<TimestampType>(&["int96", "micros", "millis"]))]
    timestamp_type: Option<TimestampType>,
    /// The zone in which the legacy reader runs [default: --time-zone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = args::zone)]
    output_time_zone: Option<TimeZone>,
    /// Compresses every output with this codec [default: its input's; Snappy if Spark 2.4 lacks that]
    #[arg(long, value_name = "CODEC", ignore_case = true, value_parser = args::one_of::<Codec>(CODECS))]
    compression: Option<Codec>,
    /// Replaces existing regular files
    #[arg(long)]
    overwrite: bool,
    /// Drops digits that the stored type cannot hold
    #[arg(long)]
    allow_truncation: bool,
    /// Stores timestamps without a zone as wall clocks in the output zone
    #[arg(long)]
    zoneless_as_wall_clock: bool,
    /// Reads each output back and compares it with its input
    #[arg(long)]
    verify: bool,
    /// Checks footers, schemas and existing files, and writes nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    finding: Finding,
    #[command(flatten)]
    avro: Avro,
}

impl Convert {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = ConvertOptions::new(self.write_options())
            .with_overwrite(self.overwrite)
            .with_verify(self.verify)
            .with_dry_run(self.dry_run);
        if let Some(codec) = self.compression {
            options = options.with_compression(codec);
        }
        let dataset = self
            .finding
            .open(std::slice::from_ref(&self.input), self.reading.options())?;
        let dataset = self.avro.apply_to(dataset)?;

        let progress = progress_bar(&dataset)?;
        let mut all_warnings = Vec::new();
        let summary = dataset.convert(&self.output, &options, |_: &Path, outcome: &Outcome| {
            match outcome {
                Outcome::Failed(error) => progress.suspend(|| message::error(error)),
                Outcome::Converted { warnings, .. } => all_warnings.extend_from_slice(warnings),
                _ => {}
            }
            progress.inc(1);
        });
        progress.finish_and_clear();
        for warning in &all_warnings {
            message::warning(warning);
        }
        let summary = summary?;
        self.report(&dataset, summary);
        Ok(if summary.failed == 0 {
            ExitCode::SUCCESS
        } else {
            crate::FAILED.into()
        })
    }

    fn write_options(&self) -> WriteOptions {
        let zone = self
            .output_time_zone
            .clone()
            .or_else(|| self.reading.time_zone.clone());
        let mut options = match (self.to, zone) {
            (Target::Legacy, Some(zone)) => WriteOptions::for_spark_2_4(zone),
            (Target::Legacy, None) => crate::wrong_usage(
                "--to legacy needs the zone that Spark runs in; set --output-time-zone or --time-zone",
            ),
            (Target::Corrected, Some(zone)) => WriteOptions::new().with_output_time_zone(zone),
            (Target::Corrected, None) => WriteOptions::new(),
        };
        if let Some(timestamp_type) = self.timestamp_type {
            options = options.with_timestamp_type(timestamp_type);
        }
        options
            .with_allow_truncation(self.allow_truncation)
            .with_zoneless_as_wall_clock(self.zoneless_as_wall_clock)
    }

    fn report(&self, dataset: &Dataset, summary: ConvertSummary) {
        if summary.moved_labels > 0 {
            let moved = counted(summary.moved_labels, "value");
            message::note(format_args!(
                "warning: {moved} from 1582-10-05 to 1582-10-14 became 1582-10-15, as the hybrid calendar lacks those days"
            ));
        }
        if dataset.files().len() > 1 || self.input.is_dir() || summary.failed == 0 {
            let verb = if self.dry_run {
                "would convert"
            } else {
                "converted"
            };
            message::note(format_args!(
                "{verb} {} with {}; {} already done, {} failed",
                counted(summary.converted, "file"),
                counted(summary.rows, "row"),
                summary.already_done,
                summary.failed
            ));
        }
    }
}

/// It draws only if stderr is a terminal.
pub fn progress_bar(dataset: &Dataset) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left")?;
    Ok(ProgressBar::new(dataset.files().len() as u64).with_style(style))
}
