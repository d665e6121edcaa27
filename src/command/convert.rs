//! The `convert` command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::command::args::{self, Avro, Reading};
use crate::command::failures::Failures;
use crate::command::finding::Finding;
use crate::command::message::{self, counted};
use crate::command::progress;
use crate::command::{DONE, FAILED, Status, wrong_usage};
use crate::dataset::{Codec, ConvertOptions, ConvertSummary, Dataset, Outcome};
use crate::{Error, ErrorKind, TimeZone, TimestampType, WriteOptions};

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
    /// A file or a folder, as a path or a URL. It is not changed, except by --in-place
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, or the folder to mirror IN into
    #[arg(value_name = "OUT", required_unless_present = "in_place")]
    output: Option<PathBuf>,
    /// Rewrites only the affected files of IN, each under its own name
    #[arg(long, conflicts_with_all = ["output", "overwrite", "sync"])]
    in_place: bool,
    /// With --in-place: the folder that keeps the originals. A Delta table keeps its own
    #[arg(
        long,
        value_name = "DIR",
        group = "originals",
        requires = "in_place",
        conflicts_with = "output"
    )]
    backup: Option<PathBuf>,
    /// With --in-place: keeps no originals
    #[arg(
        long,
        group = "originals",
        requires = "in_place",
        conflicts_with = "output"
    )]
    no_backup: bool,
    /// With --in-place: goes on even if --time-zone is a fixed offset, or a stored 0001-01-01 contradicts it
    #[arg(long, requires = "in_place", conflicts_with = "output")]
    trust_time_zone: bool,
    /// The calendar of the output
    #[arg(long, value_enum, ignore_case = true)]
    to: Target,
    /// Stores every instant in this type [default: each column's own; INT96 becomes micros if corrected, but not in place]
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
    /// Redoes the outputs whose input has changed, and removes those whose input is gone
    #[arg(long)]
    sync: bool,
    /// Stores timestamps without a zone, as they were entered: in the zone that a file records, or else in --time-zone
    #[arg(long, conflicts_with = "zoneless_as_wall_clock")]
    wall_clock: bool,
    /// Drops digits that the stored type cannot hold
    #[arg(long)]
    allow_truncation: bool,
    /// Stores timestamps without a zone as wall clocks in the output zone
    #[arg(long)]
    zoneless_as_wall_clock: bool,
    /// Reads each output back and compares it with its input
    #[arg(long)]
    verify: bool,
    /// Tells how many files and bytes would be converted, and writes nothing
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
    pub fn run(self) -> Result<Status> {
        let bar = progress::bar(0)?;
        let shown = bar.clone();
        let options = self
            .options()
            .with_progress(move |done, total| progress::show(&shown, done, total));
        let dataset = self.open()?;
        let dataset = self
            .avro
            .apply_to(dataset)?
            .with_wall_clock(self.wall_clock);

        let tables: HashMap<&Path, &Path> = dataset
            .files()
            .iter()
            .map(|file| (file.path(), file.table()))
            .collect();
        let mut failures = Failures::default();
        let mut all_warnings = Vec::new();
        let on_file = |path: &Path, outcome: &Outcome| match outcome {
            Outcome::Failed(error) => {
                bar.suspend(|| failures.report(tables.get(path).unwrap_or(&path), error))
            }
            Outcome::Converted { warnings, .. } => all_warnings.extend_from_slice(warnings),
            Outcome::Removed => {
                let verb = if self.dry_run {
                    "would remove"
                } else {
                    "removed"
                };
                bar.suspend(|| message::note(format_args!("{verb} {}", path.display())));
            }
            Outcome::Noticed(warning) => all_warnings.push(warning.clone()),
            _ => {}
        };
        let summary = match &self.output {
            Some(output) => dataset.convert(output, &options, on_file),
            None => dataset.convert_in_place(self.backup.as_deref(), &options, on_file),
        };
        bar.finish_and_clear();
        failures.finish();
        for warning in &all_warnings {
            message::warning(warning);
        }

        let summary = summary?;
        self.report(&dataset, summary);
        Ok(if summary.failed == 0 { DONE } else { FAILED })
    }

    /// Only Delta tables are converted in place without a word on the originals, and only the input shows if it is one.
    fn open(&self) -> Result<Dataset> {
        let opened = self
            .finding
            .open_tables(std::slice::from_ref(&self.input), self.reading.options());
        let is_no_delta_table = match &opened {
            Ok(dataset) => dataset
                .files()
                .iter()
                .any(|file| file.table_version().is_none()),
            Err(error) => error
                .downcast_ref::<Error>()
                .is_some_and(|error| matches!(error.kind(), ErrorKind::Io | ErrorKind::NotFound)),
        };
        if self.in_place && is_no_delta_table && self.backup.is_none() && !self.no_backup {
            wrong_usage(
                "--in-place needs either --backup with a folder for the originals, or --no-backup",
            );
        }
        opened
    }

    fn options(&self) -> ConvertOptions {
        let options = ConvertOptions::new(self.write_options())
            .with_overwrite(self.overwrite)
            .with_sync(self.sync)
            .with_trust_time_zone(self.trust_time_zone)
            .with_verify(self.verify)
            .with_dry_run(self.dry_run);
        match self.compression {
            Some(codec) => options.with_compression(codec),
            None => options,
        }
    }

    fn write_options(&self) -> WriteOptions {
        let zone = self
            .output_time_zone
            .clone()
            .or_else(|| self.reading.time_zone.clone());
        let mut options = match (self.to, zone) {
            (Target::Legacy, Some(zone)) => WriteOptions::for_spark_2_4(zone),
            (Target::Legacy, None) => wrong_usage(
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
        let is_one_file = dataset
            .files()
            .iter()
            .all(|file| file.table() == file.path());
        if is_one_file && summary.failed > 0 {
            return;
        }
        let mut line = format!(
            "{} {} with {} ({}); ",
            if self.dry_run {
                "would convert"
            } else {
                "converted"
            },
            counted(summary.converted, "file"),
            counted(summary.rows, "row"),
            message::size(summary.bytes)
        );
        if self.in_place {
            line += &format!("{} unaffected, ", summary.unaffected);
        }
        if self.sync {
            line += &format!(
                "{} {}, ",
                summary.removed,
                if self.dry_run { "to remove" } else { "removed" }
            );
        }
        message::note(format_args!(
            "{line}{} already done, {} failed",
            summary.already_done, summary.failed
        ));
    }
}
