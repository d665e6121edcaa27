//! Swaps files in one commit, without ever undoing the commit of another writer.
//!
//! We write the commit's lines ourselves. The kernel's transactions refuse every table that may have constraints or
//! generated columns, and Spark's tables with column mapping or a change feed all may.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use delta_kernel::Snapshot;
use serde_json::{Value, json};

use super::engine::with_engine;
use super::paths::Paths;
use super::snapshot::snapshot_of;
use super::{features, live_files};
use crate::dataset::store::Location;
use crate::dataset::table::log::{Commit, LogEntry, NewFile};
use crate::dataset::table::logs::LogKind;
use crate::error::{Error, ErrorKind, Result};

/// Each attempt that fails means a commit of another writer.
const MOST_ATTEMPTS: u64 = 1000;
const ENGINE_INFO: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
pub(super) const RESTORE: &str = "RESTORE";
const CHANGED_FILE: &str = "another writer has removed one of the affected files, or rows of it";

/// The commit that is to be made.
pub(crate) struct Swap<'a> {
    pub paths: &'a Paths,
    /// The version from which the new files were made.
    pub read: &'a Snapshot,
    pub replacements: &'a [(LogEntry, NewFile)],
    pub changes_data: bool,
    /// Whether it undoes repairs.
    pub is_restore: bool,
}

/// The latest version that is known not to stand in the way.
struct Tip {
    version: u64,
    /// Set if the table records the times of its commits.
    time: Option<i64>,
}

impl Swap<'_> {
    /// After an error, the commit may or may not have been made.
    pub fn commit(&self) -> Result<Commit> {
        let (mut tip, old_files) = match self.check_latest_version() {
            Ok(checked) => checked,
            Err(error) => return Ok(Commit::Refused(error)),
        };
        let mut swaps = String::new();
        for (old, new) in self.replacements {
            swaps += &format!(
                "{}\n{}\n",
                self.removal(old, now()),
                self.addition(old, new, now())
            );
        }

        for _ in 0..MOST_ATTEMPTS {
            if let Err(error) = self.catch_up(&mut tip, &old_files) {
                return Ok(Commit::Refused(error));
            }
            let lines = format!("{}\n{swaps}", self.commit_info(&tip));
            if self.file_after(&tip).create_new(lines.as_bytes())? {
                return Ok(Commit::Done);
            }
        }
        Ok(Commit::Refused(conflict(
            "other writers were faster to commit, time after time",
        )))
    }

    fn file_after(&self, tip: &Tip) -> Location {
        file_of_version(&self.paths.table, tip.version.saturating_add(1))
    }

    /// Fails if anything that the new files rest on has changed. It also returns the identities of the old files.
    fn check_latest_version(&self) -> Result<(Tip, HashSet<PathBuf>)> {
        let table = &self.paths.table;
        let latest = snapshot_of(table, None)?;
        let before = self.read.table_configuration();
        let now = latest.table_configuration();
        if before.metadata() != now.metadata() || before.protocol() != now.protocol() {
            return Err(conflict(
                "another writer has changed the table's schema, properties or protocol",
            ));
        }

        let mut vectors = HashMap::new();
        for live in live_files::of(&latest, self.paths)? {
            vectors.insert(self.paths.identity_of(&live.path)?, live.deletion_vector);
        }
        let mut old_files = HashSet::new();
        for (old, _) in self.replacements {
            let identity = self.paths.identity_of(&old.path)?;
            if vectors.get(&identity) != Some(&old.deletion_vector) {
                return Err(conflict(CHANGED_FILE));
            }
            old_files.insert(identity);
        }
        features::refuse_other_lists_of_files(table)?;
        self.check_new_files_are_there()?;
        let tip = Tip {
            version: latest.version(),
            time: with_engine(table, |engine| latest.get_in_commit_timestamp(engine))?,
        };
        Ok((tip, old_files))
    }

    /// To a VACUUM, a file that is in no log yet is rubbish.
    fn check_new_files_are_there(&self) -> Result<()> {
        for (_, new) in self.replacements {
            let found = self.paths.location_of(&new.path)?.head()?;
            if found.is_none_or(|found| found.size() != new.size) {
                return Err(conflict(
                    "one of the new files was removed meanwhile, perhaps by a VACUUM",
                ));
            }
        }
        Ok(())
    }

    /// Moves `tip` past the commits of others. Replaying the whole log would take so long that the next were there already.
    fn catch_up(&self, tip: &mut Tip, old_files: &HashSet<PathBuf>) -> Result<()> {
        while let Some(commit) = self.file_after(tip).head()? {
            let text = commit.read_whole()?;
            let actions: Result<Vec<Value>, _> = serde_json::Deserializer::from_slice(&text)
                .into_iter()
                .collect();
            let actions =
                actions.map_err(|_| conflict("the commit of another writer cannot be read"))?;
            if actions
                .iter()
                .any(|action| !action["metaData"].is_null() || !action["protocol"].is_null())
            {
                // These may merely repeat what held before.
                (*tip, _) = self.check_latest_version()?;
                continue;
            }
            for action in &actions {
                self.check_action(action, old_files)?;
                tip.time = action["commitInfo"]["inCommitTimestamp"]
                    .as_i64()
                    .or(tip.time);
            }
            tip.version += 1;
        }
        Ok(())
    }

    fn check_action(&self, action: &Value, old_files: &HashSet<PathBuf>) -> Result<()> {
        if let Some(path) = action["remove"]["path"]
            .as_str()
            .or(action["add"]["path"].as_str())
            && old_files.contains(&self.paths.identity_of(path)?)
        {
            return Err(conflict(CHANGED_FILE));
        }
        let operation = action["commitInfo"]["operation"]
            .as_str()
            .unwrap_or_default();
        if operation.starts_with("VACUUM") {
            self.check_new_files_are_there()?;
        }
        Ok(())
    }

    fn commit_info(&self, tip: &Tip) -> Value {
        let now = now();
        let operation = match (self.is_restore, self.changes_data) {
            (true, _) => RESTORE,
            (false, true) => "UPDATE",
            (false, false) => "OPTIMIZE",
        };
        let mut info = json!({
            "timestamp": now,
            "operation": operation,
            "operationParameters": {},
            "readVersion": self.read.version(),
            "isBlindAppend": false,
            "engineInfo": ENGINE_INFO,
        });
        // A table that records the times of its commits needs them to grow, whatever our clock says.
        if let Some(previous) = tip.time {
            info["inCommitTimestamp"] = now.max(previous.saturating_add(1)).into();
        }
        json!({"commitInfo": info})
    }

    fn removal(&self, old: &LogEntry, now: i64) -> Value {
        let mut removal = json!({
            "path": old.path,
            "deletionTimestamp": now,
            "dataChange": self.changes_data,
            "extendedFileMetadata": true,
            "partitionValues": old.partition_values,
            "size": old.size,
        });
        // The log knows a file by its path together with its vector.
        if let Some(vector) = &old.deletion_vector {
            removal["deletionVector"] = json!(vector);
        }
        json!({"remove": removal})
    }

    fn addition(&self, old: &LogEntry, new: &NewFile, now: i64) -> Value {
        let mut addition = json!({
            "path": new.path,
            "partitionValues": old.partition_values,
            "size": new.size,
            "modificationTime": now,
            "dataChange": self.changes_data,
        });
        if let Some(statistics) = &new.statistics {
            addition["stats"] = json!(statistics);
        }
        if let Some(vector) = &new.deletion_vector {
            addition["deletionVector"] = json!(vector);
        }
        // The new file has the same rows in the same order, so it is as well clustered as the old one.
        if let Some(tags) = &old.tags {
            addition["tags"] = json!(tags);
        }
        if let Some(provider) = &old.clustering_provider {
            addition["clusteringProvider"] = json!(provider);
        }
        json!({"add": addition})
    }
}

pub(super) fn file_of_version(table: &Location, version: u64) -> Location {
    table
        .join(LogKind::Delta.directory())
        .join(format!("{version:020}.json"))
}

/// In milliseconds since 1970.
fn now() -> i64 {
    let elapsed = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}

fn conflict(what_happened: &str) -> Error {
    Error::new(
        ErrorKind::Changed,
        format!("{what_happened}, so nothing was committed"),
    )
    .with_advice("run it again")
}
