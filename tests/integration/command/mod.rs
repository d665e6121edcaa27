//! The built command, run as a user runs it.

mod any_order;
mod audit;
mod damage;
mod defaults;
mod inspect;
mod limits;
mod messages;
mod mirror;
mod other_zone;
mod plans;
mod read;
mod repair;
mod restore;
mod verify;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bytes::Bytes;
use serde_json::Value;

use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_parquet-rebase");

/// A folder to run the command in, in Tokyo's time.
pub struct Sandbox(tempfile::TempDir);

/// How a run of the command ended, and what it printed.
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
        let root = self.path(folder);
        let mut tree = BTreeMap::new();
        for path in files_under(&root) {
            // A missing folder and a broken link have no contents, and are left out.
            if let Ok(contents) = std::fs::read(&path) {
                let name = path.strip_prefix(&root).unwrap().display().to_string();
                tree.insert(name, contents);
            }
        }
        tree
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
        let cat = format!("cat t {flags}");
        let by_cat = self
            .run_with(cat.trim(), &["--where", condition])
            .sorted_column(column);

        if cfg!(feature = "datafusion") {
            let sql = format!("sql --table t=t {flags}");
            let query = format!("SELECT * FROM t WHERE {condition}");
            let by_sql = self.run_with(sql.trim(), &[&query]).sorted_column(column);
            assert_eq!(by_sql, by_cat, "sql and cat differ on {condition}");
        }
        by_cat
    }
}

/// The files at any depth under `path`, or `path` itself if it is not a folder.
fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.to_owned()];
    };
    let mut files = Vec::new();
    for entry in entries {
        files.extend(files_under(&entry.unwrap().path()));
    }
    files
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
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

    /// One column of the printed JSON lines, sorted, since files may be read in any order.
    #[track_caller]
    fn sorted_column(self, column: &str) -> Value {
        let mut values = Vec::new();
        for row in self.json_lines().as_array().unwrap() {
            values.push(row[column].clone());
        }
        values.sort_by_key(Value::to_string);
        Value::from(values)
    }
}

/// A legacy file of one row, whose day is 0001-01-01.
fn legacy_row(id: i32) -> Bytes {
    let row = batch([("id", ints([id])), ("day", days([HYBRID_DAY]))]);
    store(&row, legacy_in("UTC"))
}

/// A legacy file of one row, whose day is modern.
fn modern_row(id: i32) -> Bytes {
    store(
        &batch([("id", ints([id])), ("day", days([0]))]),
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
        "convert a --to corrected",
        "convert a --to corrected --in-place",
        "convert a b --to corrected --in-place --no-backup",
        "convert a b --to corrected --backup c",
        "convert a --to corrected --in-place --no-backup --backup c",
        "cat a --exclude [",
        "cat a --threads 0",
        "convert a b --to legacy",
    ] {
        Sandbox::new().run(line).exits(2, &["error"]);
    }
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    for name in ["cat", "convert", "inspect", "restore", "verify"] {
        let help = Sandbox::new().run_with(name, &["--help"]).succeeds();
        assert_mentions(help, &[&format!("Example:\n  parquet-rebase {name} ")]);
    }
    let completions = Sandbox::new().run("completions bash").succeeds();
    assert_mentions(completions, &["--int96-rebase-mode", "corrected"]);
}
