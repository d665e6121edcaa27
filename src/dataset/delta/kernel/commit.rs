//! Swaps files in one commit, without ever undoing the commit of another writer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::array::{
    ArrayRef, Int64Array, MapBuilder, MapFieldNames, RecordBatch, StringArray, StringBuilder,
};
use delta_kernel::committer::FileSystemCommitter;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::table_features::TableFeature;
use delta_kernel::transaction::{CommitResult, Transaction, UpdateTableOperation};
use delta_kernel::{Engine, FilteredEngineData, KernelResult, SnapshotRef};

use super::engine::with_engine;
use super::{live_files, snapshot_of, statistics};
use crate::dataset::delta::{Commit, LogEntry, NewFile};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Place;

const MOST_ATTEMPTS: u64 = 30;
const ENGINE_INFO: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// Row ids would be lost, and Iceberg's copy of the log would keep the old files.
const NEVER_REWRITTEN: &[TableFeature] = &[
    TableFeature::RowTracking,
    TableFeature::IcebergCompatV1,
    TableFeature::IcebergCompatV2,
    TableFeature::IcebergCompatV3,
];
/// These allow new files only if readers get the same rows from them.
const ONLY_WITH_SAME_ROWS: &[TableFeature] =
    &[TableFeature::AppendOnly, TableFeature::ChangeDataFeed];

pub(super) fn begin(
    snapshot: &SnapshotRef,
    engine: &dyn Engine,
    changes_data: bool,
) -> KernelResult<Transaction> {
    let operation = if changes_data {
        UpdateTableOperation::Update
    } else {
        UpdateTableOperation::Optimize
    };
    let builder = snapshot
        .clone()
        .update_table(operation, ENGINE_INFO, changes_data);
    builder.build(engine, Box::new(FileSystemCommitter::new()))
}

pub(super) fn check_rewritable(
    table: &Place,
    snapshot: &SnapshotRef,
    changes_data: bool,
) -> Result<()> {
    let configuration = snapshot.table_configuration();
    let mut obstacle = NEVER_REWRITTEN
        .iter()
        .find(|feature| configuration.is_feature_supported(feature));
    if changes_data && obstacle.is_none() {
        obstacle = ONLY_WITH_SAME_ROWS
            .iter()
            .find(|feature| configuration.is_feature_enabled(feature));
    }
    if let Some(feature) = obstacle {
        let message = format!(
            "this Delta table has the feature {:?}, which does not allow this repair",
            feature.to_string()
        );
        let error = Error::new(ErrorKind::Unsupported, message);
        return Err(error.with_advice(
            "convert it into a new folder, or rewrite it with the engine that wrote it",
        ));
    }
    with_engine(table, |engine| {
        begin(snapshot, engine, changes_data).map(drop)
    })
}

/// After an error, the commit may or may not have been made.
pub(super) fn replace(
    table: &Place,
    read: &SnapshotRef,
    replacements: &[(LogEntry, NewFile)],
    changes_data: bool,
) -> Result<Commit> {
    for attempt in 1..=MOST_ATTEMPTS {
        let transaction = match prepare(table, read, replacements, changes_data) {
            Ok(transaction) => transaction,
            Err(error) => return Ok(Commit::Refused(error)),
        };
        let is_committed = with_engine(table, |engine| match transaction.commit(engine)? {
            CommitResult::Committed(_) => Ok(true),
            CommitResult::Conflicted(_) => Ok(false),
            CommitResult::Retryable(failed) => Err(failed.error),
        })?;
        if is_committed {
            return Ok(Commit::Done);
        }
        // Two writers that wait equally long would meet again.
        std::thread::sleep(Duration::from_millis(fastrand::u64(..10 * attempt)));
    }
    Ok(Commit::Refused(conflict(
        "other writers were faster to commit, time after time",
    )))
}

/// The commit on top of the latest version. It fails if that has changed anything that the new files rest on.
fn prepare(
    table: &Place,
    read: &SnapshotRef,
    replacements: &[(LogEntry, NewFile)],
    changes_data: bool,
) -> Result<Transaction> {
    let latest = snapshot_of(table, None)?;
    let before = read.table_configuration();
    let now = latest.table_configuration();
    if before.metadata() != now.metadata() || before.protocol() != now.protocol() {
        return Err(conflict(
            "another writer has changed the table's schema, properties or protocol",
        ));
    }

    let old_files: HashMap<&str, &LogEntry> = replacements
        .iter()
        .map(|(old, _)| (old.path.as_str(), old))
        .collect();
    let is_replaced = |live: &LogEntry| {
        old_files
            .get(live.path.as_str())
            .is_some_and(|old| old.deletion_vector == live.deletion_vector)
    };
    let mut still_live = 0;
    let mut transaction = with_engine(table, |engine| {
        let mut transaction = begin(&latest, engine, changes_data)?;
        live_files::visit(&latest, engine, |batch, entries| {
            let is_removed: Vec<bool> = entries
                .iter()
                .map(|entry| entry.as_ref().is_some_and(is_replaced))
                .collect();
            let removed = is_removed.iter().filter(|is_removed| **is_removed).count();
            if removed > 0 {
                still_live += removed;
                transaction.remove_files(FilteredEngineData::try_new(
                    Box::new(ArrowEngineData::new(batch)),
                    is_removed,
                )?);
            }
            Ok(())
        })?;
        Ok(transaction)
    })?;
    if still_live != replacements.len() {
        return Err(conflict(
            "another writer has removed one of the affected files, or rows of it",
        ));
    }
    for (old, new) in replacements {
        transaction.add_files(Box::new(ArrowEngineData::new(addition(old, new)?)));
    }
    Ok(transaction)
}

/// One row in the form of [`Transaction::add_files_schema`]. The partition values stay as the log spells them.
fn addition(old: &LogEntry, new: &NewFile) -> Result<RecordBatch> {
    let names = MapFieldNames {
        entry: "key_value".to_owned(),
        key: "key".to_owned(),
        value: "value".to_owned(),
    };
    let mut partition_values =
        MapBuilder::new(Some(names), StringBuilder::new(), StringBuilder::new());
    for (name, value) in &old.partition_values {
        partition_values.keys().append_value(name);
        partition_values.values().append_option(value.as_ref());
    }
    partition_values.append(true)?;

    let number = |value: u128| -> ArrayRef {
        Arc::new(Int64Array::from(vec![
            i64::try_from(value).unwrap_or(i64::MAX),
        ]))
    };
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    Ok(RecordBatch::try_from_iter_with_nullable([
        (
            "path",
            Arc::new(StringArray::from(vec![new.path.as_str()])) as ArrayRef,
            false,
        ),
        (
            "partitionValues",
            Arc::new(partition_values.finish()),
            false,
        ),
        ("size", number(new.size.into()), false),
        ("modificationTime", number(now.as_millis()), false),
        (
            "stats",
            Arc::new(statistics::decode(&new.statistics)?),
            true,
        ),
    ])?)
}

fn conflict(what_happened: &str) -> Error {
    Error::new(
        ErrorKind::Changed,
        format!("{what_happened}, so nothing was committed"),
    )
    .with_advice("run the conversion again")
}
