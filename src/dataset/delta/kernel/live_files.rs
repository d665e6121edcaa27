//! Takes the live files out of the batches in which the kernel replays a log.

use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::datatypes::{Int32Type, Int64Type};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::{Engine, KernelError, KernelResult, SnapshotRef};

use crate::dataset::delta::{DeletionVector, LogEntry};

pub(super) fn of(snapshot: &SnapshotRef, engine: &dyn Engine) -> KernelResult<Vec<LogEntry>> {
    // The transforms would parse partition values, and take a timestamp without a zone for UTC.
    let scan = snapshot
        .clone()
        .scan_builder()
        .without_row_transforms()
        .build()?;
    let mut entries = Vec::new();
    for metadata in scan.scan_metadata(engine)? {
        let (data, is_selected) = metadata?.scan_files.into_parts();
        let files = StructArray::from(
            ArrowEngineData::try_from_engine_data(data)?
                .record_batch()
                .clone(),
        );
        for row in 0..files.len() {
            // The rows beyond the end of a selection are selected.
            if is_selected.get(row) != Some(&false) && child(&files, "path")?.is_valid(row) {
                entries.push(entry_at(&files, row)?);
            }
        }
    }
    Ok(entries)
}

fn entry_at(files: &StructArray, row: usize) -> KernelResult<LogEntry> {
    let constants = child(files, "fileConstantValues")?.as_struct();
    let pairs = child(constants, "partitionValues")?.as_map().value(row);
    let names_and_values = (0..pairs.len())
        .filter_map(|pair| Some((text(pairs.column(0), pair)?, text(pairs.column(1), pair))));
    Ok(LogEntry {
        path: text(child(files, "path")?, row).unwrap_or_default(),
        size: child(files, "size")?.as_primitive::<Int64Type>().value(row),
        partition_values: names_and_values.collect(),
        deletion_vector: vector_at(child(files, "deletionVector")?.as_struct(), row)?,
        statistics: text(child(files, "stats")?, row),
    })
}

fn vector_at(vectors: &StructArray, row: usize) -> KernelResult<Option<DeletionVector>> {
    let Some(storage_type) =
        text(child(vectors, "storageType")?, row).filter(|_| vectors.is_valid(row))
    else {
        return Ok(None);
    };
    let offsets = child(vectors, "offset")?.as_primitive::<Int32Type>();
    Ok(Some(DeletionVector {
        storage_type,
        path_or_inline_dv: text(child(vectors, "pathOrInlineDv")?, row).unwrap_or_default(),
        offset: offsets.is_valid(row).then(|| offsets.value(row)),
        size_in_bytes: child(vectors, "sizeInBytes")?
            .as_primitive::<Int32Type>()
            .value(row),
        cardinality: child(vectors, "cardinality")?
            .as_primitive::<Int64Type>()
            .value(row),
    }))
}

fn child<'a>(parent: &'a StructArray, name: &str) -> KernelResult<&'a ArrayRef> {
    parent
        .column_by_name(name)
        .ok_or_else(|| KernelError::missing_column(name))
}

fn text(texts: &ArrayRef, row: usize) -> Option<String> {
    texts
        .is_valid(row)
        .then(|| texts.as_string::<i32>().value(row).to_owned())
}
