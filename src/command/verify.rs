//! The `verify` command.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::command::args::ReadArgs;
use crate::command::failures::Failures;
use crate::command::input_args::InputArgs;
use crate::command::message::{self, counted};
use crate::command::screen::Screen;
use crate::command::status::{DONE, FAILED, FOUND_SOMETHING, Status};
use crate::dataset::file::ReadSettings;
use crate::dataset::{ConvertOptions, Outcome};

#[derive(Args)]
pub struct Verify {
    /// A file, a directory or the backup of a repair, as a path or a URL. The flags for reading and --table-version are about it
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The file or directory that should have the same rows. It goes by its own footers, --time-zone and --unknown-calendar
    #[arg(value_name = "NEW", required_unless_present = "tables")]
    new: Option<PathBuf>,
    /// The tables in this list, in place of one side. The one path is then their backup or their mirror
    #[arg(long, value_name = "FILE", conflicts_with = "new")]
    tables: Option<PathBuf>,
    /// Compares the two as multisets of rows, whatever their files, order and writer
    #[arg(long, conflicts_with = "tables")]
    any_order: bool,
    /// Writes one HTML page on what was compared, with the checksums of the files
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Takes timestamps without a zone for wall clocks in the zone of the other side, and not for times in UTC
    #[arg(long)]
    wall_clock: bool,
    /// Prints one JSON object for each file as it ends, and the totals last
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
}

impl Verify {
    pub fn run(self, command_line: &str) -> Result<Status> {
        let screen = Screen::new(self.json, self.report.as_deref(), command_line)?;
        let reading = self.reading.settings();
        let of_copies = ReadSettings {
            rebase: reading.rebase.for_copies(),
            ..reading.clone()
        };
        let open_new = |path: &PathBuf| self.input_args.open_latest(path, of_copies.clone());
        let new = self.new.as_ref().map(open_new).transpose()?;
        let old = match &self.tables {
            Some(list) => self.input_args.open_list(list, reading)?,
            None => self
                .input_args
                .open_tables(std::slice::from_ref(&self.old), reading)?,
        };
        let old = old.with_wall_clock(self.wall_clock);

        let options = screen.watching(ConvertOptions::default());
        let mut failures = Failures::default();
        // The exit status tells of a difference, whoever still listens.
        let print = |line: String| {
            _ = screen
                .bar
                .suspend(|| writeln!(std::io::stdout(), "{}", message::escaped(line)))
        };
        let on_file = |path: &Path, outcome: &Outcome| match outcome {
            Outcome::Failed(error) => screen.bar.suspend(|| failures.report(&self.old, error)),
            Outcome::Noticed(warning) => screen.bar.suspend(|| message::warning(warning)),
            _ if self.json => {}
            Outcome::Differs(error) => print(message::describe(error)),
            Outcome::Fingerprint { rows, fingerprint } => print(format!(
                "{fingerprint}  {}  {}",
                counted(*rows, "row"),
                path.display()
            )),
            Outcome::UnmatchedRow(row) => print(format!("only in {}: {row}", path.display())),
            _ => {}
        };
        let summary = match &new {
            Some(new) if self.any_order => old.verify_any_order(new, &options, on_file),
            Some(new) => old.verify(new, &options, on_file),
            None => old.verify_tables(&self.old, &options, on_file),
        };
        screen.bar.finish_and_clear();
        failures.finish();

        let written = screen.write_report("Calendar verification");
        let summary = summary?;
        written?;
        let rows = counted(summary.rows, "row");
        message::note(match (self.any_order, summary.failed, summary.different) {
            (true, 0, 0) => format!("both sides have the same {rows}"),
            (true, 0, _) => "the sides differ".to_owned(),
            (true, failed, _) => format!("{} failed", counted(failed, "file")),
            (false, failed, different) => format!(
                "{} with {rows} the same; {different} different, {failed} failed",
                counted(summary.same, "file")
            ),
        });
        screen.check_output_is_whole()?;
        Ok(match (summary.failed, summary.different) {
            (0, 0) => DONE,
            (0, _) => FOUND_SOMETHING,
            _ => FAILED,
        })
    }
}
