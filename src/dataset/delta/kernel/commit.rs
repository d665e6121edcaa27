//! Swaps files in one commit, without ever undoing the commit of another writer.
//!
//! We write the commit's lines ourselves. The kernel's transactions refuse every table that may have constraints or
//! generated columns, and Spark's tables with column mapping or a change feed all may.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use delta_kernel::{Snapshot, SnapshotRef};
use serde_json::{Value, json};

use super::engine::with_engine;
use super::{live_files, snapshot_of};
use crate::dataset::delta::{Commit, LOG_FOLDER, LogEntry, NewFile};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Place;

const MOST_ATTEMPTS: u64 = 30;
const ENGINE_INFO: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// The commit that is to be made.
pub(super) struct Swap<'a> {
    pub table: &'a Place,
    /// The version from which the new files were made.
    pub read: &'a Snapshot,
    pub replacements: &'a [(LogEntry, NewFile)],
    pub changes_data: bool,
}

impl Swap<'_> {
    /// After an error, the commit may or may not have been made.
    pub fn commit(&self) -> Result<Commit> {
        for attempt in 1..=MOST_ATTEMPTS {
            let (file, lines) = match self.on_top_of_latest() {
                Ok(prepared) => prepared,
                Err(error) => return Ok(Commit::Refused(error)),
            };
            if file.create_new(lines.as_bytes())? {
                return Ok(Commit::Done);
            }
            // Two writers that wait equally long would meet again.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..10 * attempt)));
        }
        Ok(Commit::Refused(conflict(
            "other writers were faster to commit, time after time",
        )))
    }

    /// The file of the next version, and what to write into it.
    fn on_top_of_latest(&self) -> Result<(Place, String)> {
        let latest = snapshot_of(self.table, None)?;
        self.refuse_conflicts(&latest)?;

        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let now = i64::try_from(now.as_millis()).unwrap_or(i64::MAX);
        let mut lines = format!("{}\n", self.commit_info(&latest, now)?);
        for (old, new) in self.replacements {
            lines += &format!(
                "{}\n{}\n",
                self.removal(old, now),
                self.addition(old, new, now)
            );
        }
        let name = format!("{:020}.json", latest.version().saturating_add(1));
        Ok((self.table.join(LOG_FOLDER).join(name), lines))
    }

    /// Fails if anything that the new files rest on has changed.
    fn refuse_conflicts(&self, latest: &SnapshotRef) -> Result<()> {
        let before = self.read.table_configuration();
        let now = latest.table_configuration();
        if before.metadata() != now.metadata() || before.protocol() != now.protocol() {
            return Err(conflict(
                "another writer has changed the table's schema, properties or protocol",
            ));
        }

        let live_files = with_engine(self.table, |engine| live_files::of(latest, engine))?;
        let vectors: HashMap<_, _> = live_files
            .iter()
            .map(|live| (&live.path, &live.deletion_vector))
            .collect();
        for (old, _) in self.replacements {
            if vectors.get(&old.path) != Some(&&old.deletion_vector) {
                return Err(conflict(
                    "another writer has removed one of the affected files, or rows of it",
                ));
            }
        }
        Ok(())
    }

    fn commit_info(&self, latest: &Snapshot, now: i64) -> Result<Value> {
        let mut info = json!({
            "timestamp": now,
            "operation": if self.changes_data { "UPDATE" } else { "OPTIMIZE" },
            "operationParameters": {},
            "readVersion": self.read.version(),
            "isBlindAppend": false,
            "engineInfo": ENGINE_INFO,
        });
        // A table that records the times of its commits needs them to grow, whatever our clock says.
        if let Some(previous) =
            with_engine(self.table, |engine| latest.get_in_commit_timestamp(engine))?
        {
            info["inCommitTimestamp"] = now.max(previous.saturating_add(1)).into();
        }
        Ok(json!({"commitInfo": info}))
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
        json!({"add": {
            "path": new.path,
            "partitionValues": old.partition_values,
            "size": new.size,
            "modificationTime": now,
            "dataChange": self.changes_data,
            "stats": new.statistics,
        }})
    }
}

fn conflict(what_happened: &str) -> Error {
    Error::new(
        ErrorKind::Changed,
        format!("{what_happened}, so nothing was committed"),
    )
    .with_advice("run the conversion again")
}
