//! The columns that a table declares, and how the columns of a file appear in it.
//!
//! With column mapping, files store each column under a *physical* name or an id that a rename does not change.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::arrays::leaves::{self, map_fields};
use crate::arrays::wall_clock::unit_of_instants;
use crate::dataset::file::has_instants;
use crate::error::{Error, ErrorKind, Result};
use crate::schema_evolution::conform::{Conformer, Matching};
use crate::schema_evolution::names::{LetterCase, parts, twins};

/// The columns of a table, once they need not be taken from its files.
#[derive(Clone, Debug)]
pub(crate) struct FixedSchema {
    /// The columns that files store, and then the partition columns.
    pub schema: SchemaRef,
    pub partition_columns: usize,
    /// The positions in `schema` in the order that users see.
    pub order: Vec<usize>,
    /// By position: the columns to which files give types that no third can hold, each with the error for reading it.
    pub conflicts: BTreeMap<usize, Error>,
}

impl FixedSchema {
    /// Adds a last column, which has one value for each file.
    pub fn push_partition(&mut self, field: Field) {
        let mut fields = self.schema.fields().to_vec();
        self.order.push(fields.len());
        self.partition_columns += 1;
        fields.push(Arc::new(field));
        self.schema = Arc::new(Schema::new_with_metadata(
            fields,
            self.schema.metadata().clone(),
        ));
    }

    pub fn partition_fields(&self) -> &[FieldRef] {
        let fields = self.schema.fields();
        &fields[fields.len() - self.partition_columns..]
    }
}

#[derive(Debug)]
pub(crate) struct Columns {
    /// The columns that files store, in the table's order.
    pub stored: Fields,
    /// The same with their physical names. Those that are found by id have it in their metadata.
    pub physical: Fields,
    /// Each partition column, with its physical name.
    pub(crate) partitions: Vec<(FieldRef, String)>,
    /// For each column in the table's order, its position among the stored and then the partition columns.
    pub(crate) order: Vec<usize>,
    /// With column mapping: all columns by their physical names, with the ids that a new file has to give them.
    pub with_ids: Option<Fields>,
    /// Whether a new file has to store the partition columns too.
    pub stores_partitions: bool,
}

impl Columns {
    /// The name, the physical name and the type of each stored leaf.
    pub fn as_text(&self) -> String {
        let mut text = String::new();
        for (logical, physical) in leaves::of(&self.stored)
            .iter()
            .zip(leaves::of(&self.physical))
        {
            text += &format!(
                "\n{} {} {}",
                logical.path,
                physical.path,
                logical.value_type()
            );
        }
        text
    }

    pub fn schema(&self, wall_clock: bool) -> FixedSchema {
        let partitions = self.partitions.iter().map(|(field, _)| field);
        let fields: Fields = self.stored.iter().chain(partitions).cloned().collect();
        FixedSchema {
            schema: schema_of(&fields, wall_clock),
            partition_columns: self.partitions.len(),
            order: self.order.clone(),
            conflicts: BTreeMap::new(),
        }
    }

    /// Fails if the successor of a file with these `fields` would lack a column that the table asks of new files.
    pub fn check_has_partition_columns(&self, fields: &Fields) -> Result<()> {
        for (column, physical) in self.partitions.iter().filter(|_| self.stores_partitions) {
            if !fields
                .iter()
                .any(|field| field.name().to_lowercase() == physical.to_lowercase())
            {
                let message = "the file lacks this partition column, which the feature materializePartitionColumns asks of a new one";
                return Err(Error::new(ErrorKind::Unsupported, message)
                    .with_advice("convert the table into a new directory, or rewrite it with the engine that wrote it")
                    .in_column(column.name()));
            }
        }
        Ok(())
    }

    /// The table without its partition columns.
    pub fn stored_schema(&self) -> SchemaRef {
        schema_of(&self.stored, false)
    }

    /// How a file with these `fields` appears in the table.
    pub fn view_of(&self, fields: &Fields) -> FileView {
        let shown = shown_fields(fields, &self.stored, &self.physical);
        FileView {
            stored: fields.clone(),
            shown: Arc::new(Schema::new(shown)),
        }
    }
}

fn schema_of(fields: &Fields, wall_clock: bool) -> SchemaRef {
    let mut types = leaves::of(fields).into_iter().map(|leaf| {
        let unit = unit_of_instants(leaf.value_type()).filter(|_| wall_clock)?;
        Some(DataType::Timestamp(unit, None))
    });
    Arc::new(Schema::new(leaves::retyped(fields, &mut types)))
}

/// The columns of one file under the table's names. Both sides have the same shape.
#[derive(Clone)]
pub(crate) struct FileView {
    stored: Fields,
    pub shown: SchemaRef,
}

impl FileView {
    /// Whether a leaf of these `columns` is shown in another type than it is stored in.
    pub fn retypes(&self, columns: &[usize]) -> bool {
        let types = |fields: &Fields| {
            let fields = columns
                .iter()
                .map(|column| fields[*column].clone())
                .collect();
            Vec::from_iter(
                leaves::of(&fields)
                    .iter()
                    .map(|leaf| leaf.value_type().clone()),
            )
        };
        types(&self.stored) != types(self.shown.fields())
    }

    /// Whether the file has instants, and the table declares each of them to have no zone.
    pub fn drops_all_zones(&self) -> bool {
        has_instants(&Schema::new(self.stored.clone())) && !has_instants(&self.shown)
    }

    /// The step for batches of just these `columns` of the file.
    pub fn step(
        &self,
        columns: &[usize],
    ) -> Result<impl Fn(Result<RecordBatch>) -> Result<RecordBatch> + Clone + use<>> {
        let mut conformer =
            Conformer::new(Arc::new(self.shown.project(columns)?), Matching::Position);
        conformer.relabels_times = true;
        // Such a table has microseconds, and its readers drop any further digits.
        conformer.allows_truncation = true;
        let view = self.clone();
        Ok(move |batch: Result<RecordBatch>| match batch {
            Ok(batch) if batch.schema_ref().fields() == conformer.wanted.fields() => Ok(batch),
            Ok(batch) => conformer.apply(&batch),
            Err(error) => Err(view.with_shown_column(error)),
        })
    }

    /// The table's path for the leaf that the file calls `stored_path`.
    fn shown_path(&self, stored_path: &str) -> Option<String> {
        let position = leaves::of(&self.stored)
            .iter()
            .position(|leaf| leaf.path == stored_path)?;
        Some(leaves::of(self.shown.fields()).swap_remove(position).path)
    }

    fn with_shown_column(&self, error: Error) -> Error {
        match error.field_path().and_then(|path| self.shown_path(path)) {
            Some(path) => error.in_other_column(path),
            None => error,
        }
    }
}

fn shown_fields(in_file: &Fields, logical: &Fields, physical: &Fields) -> Fields {
    let id_of = |field: &Field| field.metadata().get(PARQUET_FIELD_ID_META_KEY).cloned();
    let by_name = twins(in_file, physical, LetterCase::IsIgnored);
    let ids: Vec<Option<String>> = physical.iter().map(|field| id_of(field)).collect();
    let is_by_id = ids.iter().any(Option::is_some);

    let mut shown = Vec::with_capacity(in_file.len());
    for (field, by_name) in in_file.iter().zip(by_name) {
        let twin = match id_of(field) {
            own_id @ Some(_) if is_by_id => ids.iter().position(|id| *id == own_id),
            _ => by_name,
        };
        let field = field.as_ref().clone();
        shown.push(match twin {
            Some(twin) => {
                let data_type = shown_type(
                    field.data_type(),
                    logical[twin].data_type(),
                    physical[twin].data_type(),
                );
                field
                    .with_name(logical[twin].name())
                    .with_data_type(data_type)
            }
            // Another column may have its name by now.
            None => {
                let name = format!("{} (not in the table)", field.name());
                field.with_name(name)
            }
        });
    }
    shown.into()
}

fn shown_type(in_file: &DataType, logical: &DataType, physical: &DataType) -> DataType {
    use DataType::{Date32, Map, Struct, Timestamp};
    match (in_file, logical, physical) {
        (Struct(fields), Struct(logical), Struct(physical)) => {
            Struct(shown_fields(fields, logical, physical))
        }
        // delta-rs declares INT96 to have no zone, and its old releases did not mark instants as such.
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(..), _) => logical.clone(),
        (Timestamp(unit, _), Timestamp(_, zone), _) => Timestamp(*unit, zone.clone()),
        // The column was widened after the file was written.
        (Date32, Timestamp(_, None), _) => Timestamp(TimeUnit::Microsecond, None),
        // The item of a list, and the key and the value of a map, go by position.
        _ => {
            let mut twins = parts(logical).into_iter().zip(parts(physical));
            let mut shown_part = |part: &FieldRef| match twins.next() {
                Some((logical, physical)) => {
                    let data_type =
                        shown_type(part.data_type(), logical.data_type(), physical.data_type());
                    Arc::new(part.as_ref().clone().with_data_type(data_type))
                }
                None => part.clone(),
            };
            match in_file {
                Map(entries, is_sorted) => {
                    let data_type = map_fields(entries.data_type(), &mut shown_part);
                    Map(
                        Arc::new(entries.as_ref().clone().with_data_type(data_type)),
                        *is_sorted,
                    )
                }
                _ => map_fields(in_file, &mut shown_part),
            }
        }
    }
}
