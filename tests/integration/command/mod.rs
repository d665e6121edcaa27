//! The built command, run as a user runs it.

mod cat;
mod convert;
mod convert_for_others;
mod convert_safety;
mod damage;
mod folders;
mod inspect;
#[cfg(unix)]
mod interruptions;
mod limits;
mod live_files;
#[cfg(feature = "datafusion")]
mod sql;
mod tables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bytes::Bytes;
use serde_json::Value;

use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_parquet-rebase");

/// A folder to run the command in, in Tokyo's time.
pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    fn get(&self, name: &str) -> Bytes {
        std::fs::read(self.path(name)).unwrap().into()
    }

    /// Every file under `folder`, by its path from there.
    fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        fn files(path: &Path) -> Vec<PathBuf> {
            path.read_dir().map_or(vec![path.to_owned()], |entries| {
                entries
                    .flat_map(|entry| files(&entry.unwrap().path()))
                    .collect()
            })
        }
        let root = self.path(folder);
        let entry = |path: PathBuf| {
            Some((
                path.strip_prefix(&root).unwrap().display().to_string(),
                std::fs::read(&path).ok()?,
            ))
        };
        files(&root).into_iter().filter_map(entry).collect()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("TZ", "Asia/Tokyo")
            .env_remove("RUST_BACKTRACE");
        command
    }

    /// Runs the words of `line`, and then `last` as they are.
    fn run_with(&self, line: &str, last: &[&str]) -> Ran {
        Ran::of(self.command(BINARY).args(line.split(' ')).args(last))
    }

    fn run(&self, line: &str) -> Ran {
        self.run_with(line, &[])
    }

    /// One column of the rows of the table `t` that pass `condition`. `cat` and `sql` must find the same ones.
    #[track_caller]
    fn select(&self, column: &str, condition: &str, flags: &str) -> Value {
        let flags = format!("--format jsonl --time-zone PST {flags}");
        let sorted_values = |ran: Ran| {
            let mut values: Vec<Value> = ran
                .json_lines()
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row[column].clone())
                .collect();
            values.sort_by_key(Value::to_string);
            Value::from(values)
        };
        let by_cat =
            sorted_values(self.run_with(format!("cat t {flags}").trim(), &["--where", condition]));
        if cfg!(feature = "datafusion") {
            let query = format!("SELECT * FROM t WHERE {condition}");
            let by_sql =
                sorted_values(self.run_with(format!("sql --table t=t {flags}").trim(), &[&query]));
            assert_eq!(by_sql, by_cat, "sql and cat differ on {condition}");
        }
        by_cat
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            status: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    fn exits(self, status: i32, in_stderr: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert_mentions(&self.stderr, in_stderr);
        self
    }

    #[track_caller]
    fn succeeds(self) -> String {
        self.exits(0, &[]).stdout
    }

    #[track_caller]
    fn json_lines(self) -> Value {
        self.succeeds()
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect()
    }
}

/// A legacy file of one row, whose day is 0001-01-01.
fn legacy_row(id: i32) -> Bytes {
    store(
        &batch([("id", ints([id])), ("day", days([HYBRID_DAY]))]),
        legacy_in("UTC"),
    )
}

#[test]
fn wrong_usage_exits_with_2() {
    for line in [
        "cat",
        "cat a --time-zone Mars",
        "cat a --int96-rebase-mode julian",
        "convert a b",
        "convert a b --to legacy",
    ] {
        Sandbox::new().run(line).exits(2, &["error"]);
    }
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    for name in ["cat", "convert", "inspect"] {
        assert_mentions(
            Sandbox::new().run_with(name, &["--help"]).succeeds(),
            &[&format!("Example:\n  parquet-rebase {name} ")],
        );
    }
    assert_mentions(
        Sandbox::new().run("completions bash").succeeds(),
        &["--int96-rebase-mode", "corrected"],
    );
}
