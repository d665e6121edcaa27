//! Replays a log, from its latest commit back to its checkpoint.
//!
//! The kernel's own replay compares paths as text, and so would miss a remove that spells a path otherwise than its add.

use std::collections::HashSet;
use std::path::PathBuf;

use arrow::array::RecordBatch;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use delta_kernel::actions::get_commit_schema;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::{KernelError, KernelResult, Snapshot};
use serde::Deserialize;

use super::engine::with_engine;
use super::paths::Paths;
use crate::dataset::table::log::{DeletionVector, LogEntry};
use crate::error::Result;

#[derive(Deserialize)]
struct Action {
    add: Option<LogEntry>,
    remove: Option<Removal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Removal {
    path: String,
    deletion_vector: Option<DeletionVector>,
}

/// A log knows a file by its path together with its vector.
type Identity = (PathBuf, Option<(String, Option<i32>)>);

pub(super) fn of(snapshot: &Snapshot, paths: &Paths) -> Result<Vec<LogEntry>> {
    let identity = |path: &str, vector: &Option<DeletionVector>| -> KernelResult<Identity> {
        let vector = vector
            .as_ref()
            .map(|vector| (vector.path_or_inline_dv.clone(), vector.offset));
        Ok((
            paths.identity_of(path).map_err(KernelError::generic_err)?,
            vector,
        ))
    };
    with_engine(&paths.table, |engine| {
        let schema = get_commit_schema().project(&["add", "remove"])?;
        let mut settled = HashSet::new();
        let mut live = Vec::new();
        for batch in snapshot.log_segment().read_actions(engine, schema)? {
            let batch = batch?;
            let Some(rows) = batch.actions().any_ref().downcast_ref::<ArrowEngineData>() else {
                return Err(KernelError::engine_data_type("ArrowEngineData"));
            };
            let mut removals = Vec::new();
            for action in actions_in(rows.record_batch())? {
                if let Some(added) = action.add
                    && settled.insert(identity(&added.path, &added.deletion_vector)?)
                {
                    live.push(added);
                }
                removals.extend(action.remove);
            }
            // A checkpoint's removes are of files that it no longer has.
            for removal in removals.iter().filter(|_| batch.is_log_batch) {
                settled.insert(identity(&removal.path, &removal.deletion_vector)?);
            }
        }
        Ok(live)
    })
}

fn actions_in(rows: &RecordBatch) -> KernelResult<Vec<Action>> {
    let mut json = WriterBuilder::new()
        .with_explicit_nulls(true)
        .build::<_, LineDelimited>(Vec::new());
    json.write(rows)?;
    let lines = json.into_inner();
    let actions = serde_json::Deserializer::from_slice(&lines).into_iter();
    Ok(actions.collect::<Result<_, _>>()?)
}
