//! The statistics of a new file, from its own rows.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StructArray, TimestampMicrosecondArray,
    new_null_array,
};
use arrow::datatypes::{
    DataType, Date32Type, Float32Type, Float64Type, Schema, TimestampMicrosecondType,
};
use arrow::json::writer::{LineDelimited, WriterBuilder};
use delta_kernel::expressions::ColumnName;
use delta_kernel::scan::StatsOptions;
use delta_kernel::{Engine, KernelResult, Snapshot, SnapshotRef};
use delta_kernel_default_engine::stats::{FileStatsAccumulator, collect_stats};

use super::engine::explain;
use crate::calendar::shift::Scale;
use crate::dataset::file::Batches;
use crate::dataset::table::columns::Columns;
use crate::error::{ErrorKind, Result};
use crate::schema_evolution::conform::{Conformer, Matching};

/// 0001-01-01 to 9999-12-31. Not every reader can parse a bound beyond them, as 9999-12-31 in America is in UTC.
const LOGGED_DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

/// The leaves for which the table keeps statistics, by their physical names.
pub(crate) fn indexed_columns(
    snapshot: &SnapshotRef,
    engine: &dyn Engine,
) -> KernelResult<Vec<ColumnName>> {
    let mut indexed = snapshot
        .get_physical_clustering_columns(engine)?
        .unwrap_or_default();
    let scan = snapshot
        .clone()
        .scan_builder()
        .with_stats(StatsOptions::all_struct());
    if let Some(schemas) = scan.stats_output_schemas()? {
        // Every indexed leaf has a count of nulls, though not every one has bounds.
        for leaf in schemas.physical.leaves(None).as_ref().0 {
            if let Some((section, path)) = leaf.path().split_first()
                && section == "nullCount"
            {
                indexed.push(ColumnName::new(path));
            }
        }
    }
    Ok(indexed)
}

/// As [`Log::statistics`](crate::dataset::table::Log::statistics).
pub(crate) fn collect(
    snapshot: &Snapshot,
    indexed: &[ColumnName],
    columns: &Columns,
    scan: &dyn Fn(&[usize]) -> Result<Batches>,
) -> Result<String> {
    let is_indexed = |position: &usize| {
        indexed
            .iter()
            .any(|name| name.first() == Some(columns.physical[*position].name()))
    };
    let positions: Vec<usize> = (0..columns.physical.len()).filter(is_indexed).collect();
    let of_columns = |positions: &[usize]| {
        let physical = Schema::new(columns.physical.clone()).project(positions)?;
        accumulate(snapshot, indexed, physical, scan(positions)?)
    };
    let statistics = match of_columns(&positions) {
        // Spark lets any bytes into a string. The number of rows is all that a log has to have.
        Err(error) if error.kind() == ErrorKind::InvalidText => of_columns(&[])?,
        outcome => outcome?,
    };

    let mut json = WriterBuilder::new()
        .with_timestamp_format("%Y-%m-%dT%H:%M:%S%.3f".to_owned())
        .with_timestamp_tz_format("%Y-%m-%dT%H:%M:%S%.3fZ".to_owned())
        .build::<_, LineDelimited>(Vec::new());
    json.write(&as_logged(statistics)?)?;
    Ok(String::from_utf8_lossy(json.into_inner().trim_ascii_end()).into_owned())
}

fn accumulate(
    snapshot: &Snapshot,
    indexed: &[ColumnName],
    physical: Schema,
    batches: Batches,
) -> Result<StructArray> {
    let table = snapshot.table_configuration().physical_schema();
    let renamer = Conformer::new(Arc::new(physical), Matching::Position);
    let mut accumulator = FileStatsAccumulator::new(indexed, &table);
    for batch in batches {
        accumulator
            .merge(&renamer.apply(&batch?)?)
            .map_err(explain)?;
    }
    match accumulator.finish().map_err(explain)? {
        Some(statistics) => Ok(statistics),
        None => {
            collect_stats(&RecordBatch::new_empty(renamer.wanted), indexed, &table).map_err(explain)
        }
    }
}

/// `statistics` with bounds that still hold once they are text.
fn as_logged(statistics: StructArray) -> Result<RecordBatch> {
    let (fields, mut sections, _) = statistics.into_parts();
    let mut is_tight = true;
    for (field, section) in fields.iter().zip(&mut sections) {
        if matches!(field.name().as_str(), "minValues" | "maxValues") {
            let logged = logged_bounds(section, field.name() == "maxValues");
            is_tight &= &logged == section;
            *section = logged;
        }
    }
    if let Some((position, _)) = fields.find("tightBounds") {
        sections[position] = Arc::new(BooleanArray::from(vec![is_tight]));
    }
    Ok(RecordBatch::try_new(
        Arc::new(Schema::new(fields)),
        sections,
    )?)
}

fn logged_bounds(bounds: &ArrayRef, are_greatest: bool) -> ArrayRef {
    let unknown = || new_null_array(bounds.data_type(), 1);
    match bounds.data_type() {
        _ if bounds.is_null(0) => bounds.clone(),
        DataType::Struct(fields) => {
            let children = bounds.as_struct().columns().iter();
            let children = children.map(|child| logged_bounds(child, are_greatest));
            Arc::new(StructArray::new(fields.clone(), children.collect(), None))
        }
        DataType::Date32
            if !LOGGED_DAYS.contains(&bounds.as_primitive::<Date32Type>().value(0).into()) =>
        {
            unknown()
        }
        // JSON has no such numbers, and a reader that compared with NaN would skip the file.
        DataType::Float32 if !bounds.as_primitive::<Float32Type>().value(0).is_finite() => {
            unknown()
        }
        DataType::Float64 if !bounds.as_primitive::<Float64Type>().value(0).is_finite() => {
            unknown()
        }
        DataType::Timestamp(_, zone) => {
            // A log has milliseconds. Cutting the greatest value would put it outside its bound.
            let timestamps = bounds.as_primitive::<TimestampMicrosecondType>();
            let micros = timestamps
                .value(0)
                .saturating_add(if are_greatest { 999 } else { 0 });
            if !LOGGED_DAYS.contains(&micros.div_euclid(Scale::Micros.ticks_per_day())) {
                return unknown();
            }
            let rounded = TimestampMicrosecondArray::from(vec![micros - micros.rem_euclid(1000)]);
            Arc::new(rounded.with_timezone_opt(zone.clone()))
        }
        _ => bounds.clone(),
    }
}
