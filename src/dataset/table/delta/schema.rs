//! The columns of a snapshot as Arrow fields.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::table_features::{ColumnMappingMode, TableFeature};
use delta_kernel::{KernelError, KernelResult, Snapshot};

use crate::arrays::leaves::map_fields;
use crate::dataset::table::columns::Columns;

pub(crate) fn columns_of(snapshot: &Snapshot) -> KernelResult<Columns> {
    let table = snapshot.table_configuration();
    let logical: Schema = table.logical_schema().as_ref().try_into_arrow()?;
    let physical: Schema = table.physical_schema().as_ref().try_into_arrow()?;
    let is_by_id = table.column_mapping_mode() == ColumnMappingMode::Id;

    let mut partition_positions = Vec::new();
    for name in table.logical_partition_columns() {
        let (position, _) = logical
            .fields()
            .find(name)
            .ok_or_else(|| KernelError::missing_column(name))?;
        partition_positions.push(position);
    }
    let stored_positions: Vec<usize> = (0..logical.fields().len())
        .filter(|position| !partition_positions.contains(position))
        .collect();

    let mut order = vec![0; logical.fields().len()];
    for (in_scan, in_table) in stored_positions
        .iter()
        .chain(&partition_positions)
        .enumerate()
    {
        order[*in_table] = in_scan;
    }
    let logical_field =
        |position: &usize| nullable(&without_metadata(&logical.fields()[*position]));
    let physical_field = |position: &usize| {
        let field = &physical.fields()[*position];
        if is_by_id {
            field.clone()
        } else {
            without_metadata(field)
        }
    };
    let partition = |position: &usize| {
        (
            logical_field(position),
            physical.field(*position).name().clone(),
        )
    };
    Ok(Columns {
        stored: stored_positions.iter().map(logical_field).collect(),
        physical: stored_positions.iter().map(physical_field).collect(),
        partitions: partition_positions.iter().map(partition).collect(),
        order,
        with_ids: (table.column_mapping_mode() != ColumnMappingMode::None)
            .then(|| physical.fields().clone()),
        stores_partitions: table.is_feature_enabled(&TableFeature::MaterializePartitionColumns),
    })
}

/// The metadata holds ids and physical names, which mean nothing outside the table.
fn without_metadata(field: &FieldRef) -> FieldRef {
    let data_type = map_fields(field.data_type(), &mut without_metadata);
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}

/// A field that is NOT NULL now may be missing from older files. Spark reads it as null there.
fn nullable(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        // Arrow wants the entries of a map, and their keys, never to be null.
        DataType::Map(entries, is_sorted) if let DataType::Struct(pair) = entries.data_type() => {
            let pair = [pair[0].clone(), nullable(&pair[1])];
            let entries = entries
                .as_ref()
                .clone()
                .with_data_type(DataType::Struct(pair.into()));
            DataType::Map(Arc::new(entries), *is_sorted)
        }
        other => map_fields(other, &mut nullable),
    };
    Arc::new(Field::new(field.name(), data_type, true))
}
