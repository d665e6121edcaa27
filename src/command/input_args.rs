//! The flags that say which files a command takes, and how it reaches them.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::command::message;
use crate::command::status::wrong_usage;
use crate::dataset::file::ReadSettings;
use crate::dataset::{Dataset, OpenOptions, StorageOptions, TableList};

#[derive(Args)]
#[command(next_help_heading = "Finding files")]
pub struct InputArgs {
    /// Takes only the files whose path below the directory matches, such as 'sales/**'
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leaves out the files whose path below the directory matches, such as '*.csv'
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Takes a Delta table as it was at this version [default: the latest]
    #[arg(long, value_name = "N")]
    table_version: Option<u64>,
    /// A setting of the store behind a URL, such as aws_region=eu-west-1. It wins over the environment
    #[arg(long = "storage-option", value_name = "KEY=VALUE")]
    storage_options: Vec<String>,
    /// Works on at most this many cores, and never on more than 256 [default: all]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl InputArgs {
    /// Lists the files of one table under `paths`, and prints what was noticed on the way.
    pub fn open(&self, paths: &[PathBuf], options: ReadSettings) -> Result<Dataset> {
        self.open_with(paths, options, self.options())
    }

    /// As [`Self::open`] for any number of tables, of which some may be refused.
    pub fn open_tables(&self, paths: &[PathBuf], options: ReadSettings) -> Result<Dataset> {
        self.open_with(
            paths,
            options,
            self.options().with_skip_refused_tables(true),
        )
    }

    /// As [`Self::open_tables`] for the tables in the file `list`.
    pub fn open_list(&self, list: &Path, options: ReadSettings) -> Result<Dataset> {
        let opening = self.options().with_skip_refused_tables(true);
        Ok(self.prepare(
            Dataset::open_tables(&TableList::from_file(list)?, &opening)?,
            options,
        ))
    }

    /// As [`Self::open_tables`], whatever `--table-version` says.
    pub fn open_latest(&self, path: &Path, options: ReadSettings) -> Result<Dataset> {
        let opening = self
            .options_for_any_version()
            .with_skip_refused_tables(true);
        self.open_with(&[path.to_owned()], options, opening)
    }

    fn open_with(
        &self,
        paths: &[PathBuf],
        reading: ReadSettings,
        opening: OpenOptions,
    ) -> Result<Dataset> {
        Ok(self.prepare(Dataset::open_with_options(paths, &opening)?, reading))
    }

    fn prepare(&self, dataset: Dataset, reading: ReadSettings) -> Dataset {
        let mut dataset = dataset
            .with_rebase_options(reading.rebase.clone())
            .with_time_zones(reading.given_zones());
        if let Some(threads) = self.threads {
            dataset = dataset.with_threads(threads);
        }
        for warning in dataset.warnings() {
            message::warning(warning);
        }
        dataset
    }

    fn options(&self) -> OpenOptions {
        let options = self.options_for_any_version();
        match self.table_version {
            Some(version) => options.with_table_version(version),
            None => options,
        }
    }

    fn options_for_any_version(&self) -> OpenOptions {
        let mut options = OpenOptions::new().with_storage_options(self.storage());
        for pattern in &self.include {
            options = or_wrong_usage("--include", options.with_include(pattern));
        }
        for pattern in &self.exclude {
            options = or_wrong_usage("--exclude", options.with_exclude(pattern));
        }
        options
    }

    /// The pairs are not left to clap, whose errors would repeat a secret.
    fn storage(&self) -> StorageOptions {
        let mut storage = StorageOptions::new();
        for pair in &self.storage_options {
            let Some((key, value)) = pair.split_once('=') else {
                wrong_usage("write each --storage-option as KEY=VALUE");
            };
            storage = or_wrong_usage("--storage-option", storage.with_option(key, value));
        }
        storage
    }

    /// The flags that were given, to repeat in a suggested command. Values that may be secret are left out.
    pub fn as_flags(&self, with_patterns: bool) -> String {
        let mut flags = String::new();
        for pattern in self.include.iter().filter(|_| with_patterns) {
            flags += &format!(" --include={}", message::shell_word(pattern));
        }
        for pattern in self.exclude.iter().filter(|_| with_patterns) {
            flags += &format!(" --exclude={}", message::shell_word(pattern));
        }
        for (key, _) in self
            .storage_options
            .iter()
            .filter_map(|pair| pair.split_once('='))
        {
            flags += &format!(" --storage-option {}=VALUE", message::shell_word(key));
        }
        flags
    }
}

fn or_wrong_usage<T>(flag: &str, outcome: crate::Result<T>) -> T {
    outcome.unwrap_or_else(|error| wrong_usage(&format!("{flag}: {}", message::describe(&error))))
}
