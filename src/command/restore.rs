//! The `restore` command.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::command::failures::Failures;
use crate::command::input_args::InputArgs;
use crate::command::message::{self, counted};
use crate::command::screen::Screen;
use crate::command::status::{DONE, FAILED, FOUND_SOMETHING, Status};
use crate::dataset::{ConvertOptions, Outcome};

#[derive(Args)]
pub struct Restore {
    /// The file or directory that was repaired, or one table of it, as a path or a URL
    #[arg(value_name = "PATH", required_unless_present = "tables")]
    path: Option<PathBuf>,
    /// The tables in this list, in place of PATH. It is JSON Lines, as the command `tables` prints it
    #[arg(long, value_name = "FILE", conflicts_with = "path")]
    tables: Option<PathBuf>,
    /// The directory that the repair kept the originals in. A Delta table keeps its own
    #[arg(long, value_name = "DIR")]
    backup: Option<PathBuf>,
    /// Tells which files would be restored, and writes nothing
    #[arg(long)]
    dry_run: bool,
    /// Restores a file even if it cannot get its owner, tags or grants back
    #[arg(long)]
    allow_lost_attributes: bool,

    /// Prints one JSON object for each file as it ends, and the totals last
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input_args: InputArgs,
}

impl Restore {
    pub fn run(self, command_line: &str) -> Result<Status> {
        let dataset = match &self.tables {
            Some(list) => self.input_args.open_list(list, Default::default())?,
            None => self
                .input_args
                .open_tables(self.path.as_slice(), Default::default())?,
        };
        let named = self
            .path
            .clone()
            .or(self.tables.clone())
            .unwrap_or_default();
        let screen = Screen::new(self.json, None, command_line)?;
        let options = screen.watching(
            ConvertOptions::default()
                .with_dry_run(self.dry_run)
                .with_allow_lost_attributes(self.allow_lost_attributes),
        );
        let mut failures = Failures::default();
        let on_file = |path: &Path, outcome: &Outcome| match outcome {
            Outcome::Failed(error) => screen.bar.suspend(|| failures.report(&named, error)),
            Outcome::Kept(warning) | Outcome::Noticed(warning) => {
                screen.bar.suspend(|| message::warning(warning))
            }
            Outcome::Restored if self.dry_run => screen
                .bar
                .suspend(|| message::note(format_args!("would restore {}", path.display()))),
            other => screen.print_refresh(other),
        };
        let summary = dataset.restore(self.backup.as_deref(), &options, on_file);
        screen.bar.finish_and_clear();
        failures.finish();

        let summary = summary?;
        message::note(format_args!(
            "{} {}; {} already done, {} kept as changed since, {} failed",
            if self.dry_run {
                "would restore"
            } else {
                "restored"
            },
            counted(summary.restored, "file"),
            summary.already_done,
            summary.kept,
            summary.failed
        ));
        screen.check_output_is_whole()?;
        Ok(match (summary.failed, summary.kept) {
            (0, 0) => DONE,
            (0, _) => FOUND_SOMETHING,
            _ => FAILED,
        })
    }
}
