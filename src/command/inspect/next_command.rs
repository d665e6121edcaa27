//! The command that a report suggests.

use std::path::{Path, PathBuf};

use super::summary::Summary;
use crate::command::args::ReadArgs;
use crate::command::input_args::InputArgs;
use crate::command::message::shell_word;

/// What `inspect` was given.
pub struct Flags<'a> {
    pub paths: &'a [PathBuf],
    pub list: Option<&'a Path>,
    pub reading: &'a ReadArgs,
    pub input_args: &'a InputArgs,
}

impl Flags<'_> {
    /// Converts everything into a new place.
    pub fn mirror(&self, summary: &Summary) -> String {
        format!(
            "parquet-rebase convert {} OUT --to corrected --verify{}",
            self.root(),
            self.rest(summary)
        )
    }

    /// Repairs one table where it is.
    pub fn in_place(&self, table: &Path, is_delta: bool, summary: &Summary) -> String {
        // The patterns mean something else below another directory.
        let mut input = self.root();
        let mut backup = PathBuf::from("DIR");
        let names_the_table = !self.input_args.has_patterns() && self.list.is_none();
        if names_the_table {
            input = quoted(table);
            // One backup directory then holds all tables as the root does.
            backup.extend(
                self.paths
                    .iter()
                    .find_map(|root| table.strip_prefix(root).ok())
                    .unwrap_or(Path::new("")),
            );
        }
        let mut originals = format!(" --backup {}", quoted(&backup));
        if is_delta && names_the_table {
            originals.clear();
        }
        format!(
            "parquet-rebase convert {input} --in-place{originals} --to corrected{}",
            self.rest(summary)
        )
    }

    fn root(&self) -> String {
        match (self.list, self.paths) {
            (Some(list), _) => format!("--tables {}", quoted(list)),
            (None, [only]) => quoted(only),
            _ => "IN".to_owned(),
        }
    }

    /// The flags that were given, and those that the files of `summary` still need.
    fn rest(&self, summary: &Summary) -> String {
        let mut flags =
            self.input_args.as_flags() + &self.reading.as_flags(summary.doubt_zone == 0);
        if summary.lack_calendar > 0 {
            flags.push_str(" --unknown-calendar CALENDAR");
        }
        if summary.copies > 0 {
            flags.push_str(" --copied-from-legacy");
        }
        if summary.lack_zone + summary.doubt_zone > 0 {
            flags.push_str(" --time-zone ZONE");
        }
        flags
    }
}

/// `path` as one word of a POSIX shell, which no command takes for a flag.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') {
        return shell_word(&format!("./{text}"));
    }
    shell_word(&text)
}
