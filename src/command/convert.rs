//! The `convert` command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, Args, ValueEnum};

use crate::command::args::{Avro, ReadArgs};
use crate::command::failures::Failures;
use crate::command::flags::{Described, Flags};
use crate::command::input_args::InputArgs;
use crate::command::message::{self, counted};
use crate::command::screen::Screen;
use crate::command::status::{DONE, FAILED, Status, wrong_usage};
use crate::dataset::{ConvertOptions, ConvertSummary, Dataset, Outcome};
use crate::policy::OptionInfo;
use crate::{Error, ErrorKind, WriteOptions};

impl Described for WriteOptions {
    fn options() -> Vec<OptionInfo> {
        // `--to` stands for these.
        let without_flag = ["for_spark_2_4", "datetime_rebase_mode", "int96_rebase_mode"];
        Self::described()
            .filter(|option| !without_flag.contains(&option.name()))
            .collect()
    }

    fn check(name: &str, value: &str) -> crate::Result<()> {
        Self::from_spark_options([(name, value)]).map(drop)
    }
}

impl Described for ConvertOptions {
    fn options() -> Vec<OptionInfo> {
        Self::described().collect()
    }

    fn check(name: &str, value: &str) -> crate::Result<()> {
        Self::new(WriteOptions::new())
            .with_options([(name, value)])
            .map(drop)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Corrected,
    Legacy,
}

#[derive(Args)]
#[command(mut_args = arrange)]
pub struct Convert {
    /// A file or a directory, as a path or a URL. It is not changed, except by --in-place
    #[arg(value_name = "IN", required_unless_present = "tables")]
    input: Option<PathBuf>,
    /// The file to write, or the directory to mirror IN into
    #[arg(value_name = "OUT", required_unless_present_any = ["in_place", "tables"])]
    output: Option<PathBuf>,
    /// The tables in this list or plan, in place of IN. `tables` and `inspect --plan` print one
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    tables: Option<PathBuf>,
    /// Rewrites only the affected files of IN, each under its own name
    #[arg(long, conflicts_with_all = ["output", "overwrite", "sync"])]
    in_place: bool,
    /// With --in-place: the directory that keeps the originals. A Delta table keeps its own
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
    /// corrected for today's readers, or legacy for Spark 2.4 and old Hive
    #[arg(
        long,
        value_enum,
        value_name = "CALENDAR",
        ignore_case = true,
        hide_possible_values = true
    )]
    to: Target,
    #[command(flatten)]
    writing: Flags<WriteOptions>,
    #[command(flatten)]
    converting: Flags<ConvertOptions>,
    /// Stores timestamps without a zone, as they were entered: in the zone that a file records, or else in --time-zone
    #[arg(long, conflicts_with = "zoneless_as_wall_clock")]
    wall_clock: bool,
    /// Prints one JSON object for each file as it ends, and the totals last
    #[arg(long)]
    json: bool,
    /// Writes one HTML page on what was done, with the checksums of the files
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
    #[command(flatten)]
    avro: Avro,
}

/// The flags that most runs need, in the order in which `--help` shows them first.
const COMMON_FLAGS: [&str; 7] = [
    "to",
    "time_zone",
    "in_place",
    "backup",
    "tables",
    "dry_run",
    "report",
];

/// Gives a flag its place in `--help`, and what holds for it in this command alone.
fn arrange(flag: Arg) -> Arg {
    let name = flag.get_id().to_string();
    let flag = match name.as_str() {
        "ignore_table_definitions" => flag.requires("in_place").conflicts_with("output"),
        "output_time_zone" => with_default(flag, "--time-zone"),
        "timestamp_type" => with_default(
            flag,
            "each column's own; INT96 becomes micros if corrected, but not in place",
        ),
        _ => flag,
    };
    if let Some(position) = COMMON_FLAGS.iter().position(|common| *common == name) {
        return flag.help_heading(None).display_order(position);
    }
    match name.as_str() {
        "output_time_zone" | "keep" | "zoneless_as_wall_clock" | "allow_moved_labels" => {
            flag.help_heading("For Spark 2.4")
        }
        "timestamp_type" | "wall_clock" | "allow_truncation" | "compression" => {
            flag.help_heading("How values are stored")
        }
        "overwrite" | "sync" | "verify" => flag.help_heading("Into a new place"),
        "no_backup" | "ignore_table_definitions" | "allow_lost_attributes" => {
            flag.help_heading("Accepting a risk")
        }
        _ => flag,
    }
}

fn with_default(flag: Arg, default: &str) -> Arg {
    let help = format!(
        "{} [default: {default}]",
        flag.get_help().cloned().unwrap_or_default()
    );
    flag.help(help)
}

impl Convert {
    pub fn run(mut self, command_line: &str) -> Result<Status> {
        if self.tables.is_some() {
            self.output = self.input.take();
            if self.output.is_some() == self.in_place {
                wrong_usage(
                    "with --tables, give either the directory for the mirror or --in-place",
                );
            }
        }
        let screen = Screen::new(self.json, self.report.as_deref(), command_line)?;
        let bar = &screen.bar;
        let options = screen.watching(self.options()?);
        let dataset = self.open()?;
        let dataset = self
            .avro
            .apply_to(dataset)?
            .with_wall_clock(self.wall_clock);

        let tables: HashMap<&Path, &Path> = dataset
            .files()
            .iter()
            .map(|file| {
                (
                    file.path(),
                    file.table_name().map_or(file.table(), Path::new),
                )
            })
            .collect();
        let mut failures = Failures::default();
        let mut all_warnings = Vec::new();
        let on_file = |path: &Path, outcome: &Outcome| match outcome {
            Outcome::Failed(error) => {
                bar.suspend(|| failures.report(tables.get(path).unwrap_or(&path), error))
            }
            Outcome::Converted { warnings, .. } => all_warnings.extend_from_slice(warnings),
            Outcome::Removed => {
                let verb = if self.is_dry_run() {
                    "would remove"
                } else {
                    "removed"
                };
                bar.suspend(|| message::note(format_args!("{verb} {}", path.display())));
            }
            Outcome::Noticed(warning) => all_warnings.push(warning.clone()),
            other => screen.print_refresh(other),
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

        if let Ok(summary) = &summary {
            self.print_totals(&dataset, *summary);
        }
        let written = screen.write_report("Calendar conversion");
        let summary = summary?;
        written?;
        screen.check_output_is_whole()?;
        Ok(if summary.failed == 0 { DONE } else { FAILED })
    }

    /// Only Delta tables are converted in place without a word on the originals, and only the input shows if it is one.
    fn open(&self) -> Result<Dataset> {
        let opened = match &self.tables {
            Some(list) => Ok(self.input_args.open_list(list, self.reading.settings())?),
            None => self
                .input_args
                .open_tables(self.input.as_slice(), self.reading.settings()),
        };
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
                "--in-place needs either --backup with a directory for the originals, or --no-backup",
            );
        }
        opened
    }

    fn options(&self) -> crate::Result<ConvertOptions> {
        let is_legacy = matches!(self.to, Target::Legacy);
        let mut writing = vec![("for_spark_2_4", is_legacy.to_string())];
        writing.extend(
            self.reading
                .time_zone()
                .map(|zone| ("output_time_zone", zone.to_string())),
        );
        writing.extend_from_slice(&self.writing.pairs);
        let write = match WriteOptions::from_spark_options(writing) {
            Err(error) if is_legacy && error.kind() == ErrorKind::MissingTimeZone => wrong_usage(
                "--to legacy needs the zone that Spark runs in; set --output-time-zone or --time-zone",
            ),
            write => write?,
        };
        ConvertOptions::new(write).with_options(self.converting.pairs.clone())
    }

    fn is_dry_run(&self) -> bool {
        self.converting.get("dry_run").is_some()
    }

    fn print_totals(&self, dataset: &Dataset, summary: ConvertSummary) {
        if summary.moved_labels > 0 {
            let moved = counted(summary.moved_labels, "value");
            message::note(format_args!(
                "warning: {moved} fell on a day that the output's calendar lacks: a Julian leap day became 1 March, and 1582-10-05 to 1582-10-14 became 1582-10-15"
            ));
        }
        let is_one_file = dataset
            .files()
            .iter()
            .all(|file| file.table() == file.path());
        if is_one_file && self.tables.is_none() && summary.failed > 0 {
            return;
        }
        let mut line = format!(
            "{} {} with {} ({}); ",
            if self.is_dry_run() {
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
        if self.converting.get("sync").is_some() {
            line += &format!(
                "{} {}, ",
                summary.removed,
                if self.is_dry_run() {
                    "to remove"
                } else {
                    "removed"
                }
            );
        }
        line += &format!(
            "{} already done, {} failed",
            summary.already_done, summary.failed
        );
        if summary.skipped > 0 {
            line += &format!(", {} skipped", summary.skipped);
        }
        message::note(line);
    }
}
