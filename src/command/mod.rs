//! The `parquet-rebase` command: a thin front for the library's public API.

mod args;
mod cat;
mod convert;
mod failures;
mod flags;
mod input_args;
mod inspect;
mod message;
mod print;
mod progress;
mod restore;
mod screen;
#[cfg(feature = "datafusion")]
mod sql;
mod status;
mod verify;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser, Subcommand};

use status::{DONE, FAILED, Status};

/// Reads, audits and converts Parquet and Avro files whose dates are in the hybrid calendar of Spark 2 and old Hive.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 `inspect --check` or `verify` found something, or `restore` kept a file."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Prints the rows of files and directories
    #[command(
        after_help = "Example:\n  parquet-rebase cat events/ --time-zone Europe/Paris --where \"day < '1600-01-01'\""
    )]
    Cat(cat::Cat),
    /// Rewrites a file or a directory in the other calendar
    #[command(
        after_help = "Example:\n  parquet-rebase convert events/ fixed/ --to corrected --time-zone Europe/Paris\n  parquet-rebase convert warehouse/ --in-place --backup originals/ --to corrected --time-zone Europe/Paris"
    )]
    Convert(convert::Convert),
    /// Gives each table a verdict, finds its zone, and plans its repair
    #[command(
        after_help = "Example:\n  parquet-rebase inspect lake/ --report audit.html --plan > plan.jsonl"
    )]
    Inspect(inspect::Inspect),
    /// Checks that a copy or a repair has the rows of its original
    #[command(
        after_help = "Example:\n  parquet-rebase verify originals/ warehouse/\n  parquet-rebase verify customers/ copied-by-spark/ --any-order"
    )]
    Verify(verify::Verify),
    /// Undoes a repair, for the files that have not changed since
    #[command(after_help = "Example:\n  parquet-rebase restore warehouse/ --backup originals/")]
    Restore(restore::Restore),
    /// Lists the tables of a Hive metastore or of Glue, for --tables. Only the Python package has it
    #[command(disable_help_flag = true)]
    Tables {
        #[arg(hide = true, allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Runs a query on files and directories
    #[cfg(feature = "datafusion")]
    #[command(
        after_help = "Example:\n  parquet-rebase sql 'SELECT min(day) FROM t' --table t=events/"
    )]
    Sql(sql::Sql),
    /// Prints a completion script for a shell
    #[command(after_help = "Example:\n  source <(parquet-rebase completions bash)")]
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

fn run(command: Command, command_line: &str) -> Result<Status> {
    match command {
        Command::Cat(cat) => cat.run(),
        Command::Convert(convert) => convert.run(command_line),
        Command::Inspect(inspect) => inspect.run(command_line),
        Command::Verify(verify) => verify.run(command_line),
        Command::Restore(restore) => restore.run(command_line),
        Command::Tables { .. } => Err(anyhow!(
            "only the Python package can ask a catalog; install parquet-rebase with its extra [hive] or [glue], or write the list yourself"
        )),
        #[cfg(feature = "datafusion")]
        Command::Sql(sql) => sql.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut Cli::command(),
                env!("CARGO_PKG_NAME"),
                &mut script,
            );
            io::stdout().write_all(&script)?;
            Ok(DONE)
        }
    }
}

/// Runs the `parquet-rebase` command with these `arguments`, of which the first is the program's name.
///
/// It is meant to be all that a `main` does: it sets the panic hook, and wrong usage or `--help` ends the process.
pub fn run_command(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let command = Cli::parse_from(&arguments).command;
    // Decoders of other crates panic on some damaged files. The library turns that into an error with the file's name.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        run(command, &message::command_line(&arguments))
    }));
    let error = match outcome {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => error,
        Err(_) => anyhow!("an internal fault; run again with RUST_BACKTRACE=1 and report it"),
    };
    if is_closed_pipe(&error) {
        return DONE;
    }
    message::error(error.as_ref());
    FAILED
}

/// Whether the reader of our output has stopped, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    // The library reports on files. Only the command itself writes to a pipe.
    if crate::Error::find(error.as_ref()).is_some() {
        return false;
    }
    let mut io_errors = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
