//! Undoes our repairs of a table. Its log is their journal: the commit of one removes each original just before it adds the successor.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use delta_kernel::Snapshot;
use serde::Deserialize;
use serde_json::Value;

use super::commit::{RESTORE, Swap, file_of_version};
use super::live_files;
use super::paths::Paths;
use super::snapshot::snapshot_of;
use crate::dataset::store::Location;
use crate::dataset::table::log::{Commit, Log, LogEntry, NewFile, Undo, Undone};
use crate::error::{Error, ErrorKind, Result};

pub(super) const REPAIRED_SUFFIX: &str = "-rebased.parquet";

/// A commit that this program has made.
struct OwnCommit {
    is_restore: bool,
    read_version: Option<u64>,
    changes_data: bool,
    /// Each file that it removed, with the path of the one that it added for it.
    swaps: Vec<(LogEntry, String)>,
}

/// The way back from a live file, as far as the log has been followed.
struct Trail {
    live: LogEntry,
    /// `None` until a repair is found that wrote the live file.
    original: Option<LogEntry>,
}

pub(super) fn undo_repairs(
    log: &dyn Log,
    paths: &Paths,
    snapshot: &Snapshot,
    undo: &Undo,
) -> Result<Vec<(Location, Undone)>> {
    let mut search = Search::new(log, paths, undo)?;
    for version in (0..=snapshot.version()).rev() {
        let Some(file) = file_of_version(&paths.table, version).head()? else {
            break;
        };
        if let Some(commit) = OwnCommit::parse(&file.read_whole()?) {
            search.go_back_through(commit, version)?;
        }
    }

    let mut told = search.told;
    let mut replacements = Vec::new();
    for Trail { live, original } in search.trails.into_values() {
        let location = paths.location_of(&live.path)?;
        match original {
            Some(original) if is_whole(log, &original)? => {
                told.push((paths.location_of(&original.path)?, Undone::Now));
                let back = NewFile {
                    size: original.size.unsigned_abs(),
                    path: original.path,
                    statistics: original.statistics,
                    deletion_vector: original.deletion_vector,
                };
                replacements.push((live, back));
            }
            Some(_) => told.push((
                location,
                Undone::Not(
                    "its original is gone, perhaps by a VACUUM, so this repaired file stays",
                ),
            )),
            None if undo.read_versions.is_none() && live.deletion_vector.is_none() => {
                told.push((
                    location,
                    Undone::Not(
                        "the log no longer has the commit of its repair, so this file stays",
                    ),
                ));
            }
            None => {}
        }
    }
    if replacements.is_empty() {
        return Ok(told);
    }

    log.check_rewritable(search.changes_data)?;
    if undo.is_dry_run {
        return Ok(told);
    }
    if !paths.table.keeps_names_exclusive()? {
        let error = Error::new(
            ErrorKind::Unsupported,
            "this store would let our commit overwrite that of another writer",
        );
        return Err(error.with_advice("use RESTORE TABLE in Spark"));
    }
    let swap = Swap {
        paths,
        read: snapshot,
        replacements: &replacements,
        changes_data: search.changes_data,
        is_restore: true,
    };
    match swap.commit()? {
        Commit::Done => Ok(told),
        Commit::Refused(error) => Err(error),
    }
}

/// Whether all is still there that the log would need for this file.
fn is_whole(log: &dyn Log, file: &LogEntry) -> Result<bool> {
    if log
        .location_of(&file.path)?
        .head()?
        .is_none_or(|found| found.size() != file.size.unsigned_abs())
    {
        return Ok(false);
    }
    let Some(vector) = &file.deletion_vector else {
        return Ok(true);
    };
    Ok(file.statistics.is_some() && log.deleted_rows(vector).is_ok())
}

/// Follows the repaired files back through the log. Files are known by their identity.
struct Search<'a> {
    paths: &'a Paths,
    undo: &'a Undo<'a>,
    /// By the earliest file that each has reached.
    trails: BTreeMap<PathBuf, Trail>,
    /// The repaired files that need no word: they are restored, not selected, or told of through a successor.
    settled: HashSet<PathBuf>,
    live: HashSet<PathBuf>,
    told: Vec<(Location, Undone)>,
    changes_data: bool,
}

impl<'a> Search<'a> {
    fn new(log: &dyn Log, paths: &'a Paths, undo: &'a Undo<'a>) -> Result<Self> {
        let mut search = Self {
            paths,
            undo,
            trails: BTreeMap::new(),
            settled: HashSet::new(),
            live: HashSet::new(),
            told: Vec::new(),
            changes_data: false,
        };
        for live in log.live_files()? {
            let identity = paths.identity_of(&live.path)?;
            search.live.insert(identity.clone());
            if !undo.selected.contains(live.path.as_str()) {
                search.settled.insert(identity);
            } else if live.path.ends_with(REPAIRED_SUFFIX) {
                search.trails.insert(
                    identity,
                    Trail {
                        live,
                        original: None,
                    },
                );
            }
        }
        Ok(search)
    }

    fn go_back_through(&mut self, commit: OwnCommit, version: u64) -> Result<()> {
        if commit.is_restore {
            for (removed, _) in &commit.swaps {
                self.settled.insert(self.paths.identity_of(&removed.path)?);
            }
            return Ok(());
        }
        let is_wanted = |versions: &Vec<u64>| {
            commit
                .read_version
                .is_some_and(|read| versions.contains(&read))
        };
        if !self.undo.read_versions.as_ref().is_none_or(is_wanted) {
            return Ok(());
        }

        let mut statistics = self.statistics_before(version)?;
        for (mut original, successor) in commit.swaps {
            let before = self.paths.identity_of(&original.path)?;
            let after = self.paths.identity_of(&successor)?;
            let has_lost_rows = |trail: &Trail| {
                trail
                    .original
                    .as_ref()
                    .unwrap_or(&trail.live)
                    .deletion_vector
                    .is_some()
            };
            let trail = self.trails.get(&after);
            let reason = match trail {
                Some(trail) if has_lost_rows(trail) => {
                    "rows of this repaired file were deleted since, which its original would bring back"
                }
                Some(_) => {
                    original.statistics = statistics.remove(&before);
                    self.changes_data |= commit.changes_data;
                    let trail = self.trails.remove(&after).map(|trail| Trail {
                        original: Some(original),
                        ..trail
                    });
                    self.trails.extend(trail.map(|trail| (before, trail)));
                    continue;
                }
                None => "this repaired file is no longer in the table, so its original stays out",
            };
            if trail.is_some() || !self.settled.contains(&after) {
                self.told
                    .push((self.paths.location_of(&successor)?, Undone::Not(reason)));
            } else if self.live.remove(&before) {
                self.told
                    .push((self.paths.location_of(&original.path)?, Undone::Earlier));
            }
            self.settled.insert(before);
        }
        Ok(())
    }

    /// A remove has no statistics. Without the version before it, the original comes back without them.
    fn statistics_before(&self, version: u64) -> Result<HashMap<PathBuf, String>> {
        let snapshot = match snapshot_of(&self.paths.table, Some(version.saturating_sub(1))) {
            Err(error) if !error.is_about_access() => return Ok(HashMap::new()),
            snapshot => snapshot?,
        };
        let mut statistics = HashMap::new();
        for file in live_files::of(&snapshot, self.paths)? {
            if let Some(of_file) = file.statistics {
                statistics.insert(self.paths.identity_of(&file.path)?, of_file);
            }
        }
        Ok(statistics)
    }
}

impl OwnCommit {
    /// `None` for the commit of another writer.
    fn parse(text: &[u8]) -> Option<Self> {
        let mut actions = serde_json::Deserializer::from_slice(text).into_iter::<Value>();
        let first = actions.next()?.ok()?;
        let info = &first["commitInfo"];
        info["engineInfo"]
            .as_str()?
            .strip_prefix(concat!(env!("CARGO_PKG_NAME"), "/"))?;
        let mut commit = Self {
            is_restore: info["operation"] == RESTORE,
            read_version: info["readVersion"].as_u64(),
            changes_data: false,
            swaps: Vec::new(),
        };
        while let Some(removal) = actions.next() {
            let (removal, addition) = (removal.ok()?, actions.next()?.ok()?);
            commit.changes_data |= addition["add"]["dataChange"] == true;
            let successor = addition["add"]["path"].as_str()?.to_owned();
            commit
                .swaps
                .push((LogEntry::deserialize(&removal["remove"]).ok()?, successor));
        }
        Some(commit)
    }
}
