//! The columns that a scan is asked for by name, which may be fields inside structs.

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch, RecordBatchOptions, make_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};

use crate::error::Result;
use crate::prune::{find_field, unknown_column};

/// Takes the wanted columns out of batches of the top-level columns that hold them.
#[derive(Debug)]
pub(super) struct Picks {
    /// For each wanted column, the position of its top-level column in a batch, and then of each field on the way down.
    paths: Vec<Vec<usize>>,
    pub schema: SchemaRef,
}

/// The positions in `table` of the columns to read, and what is picked from them unless that is just those.
pub(super) fn resolve(table: &Schema, names: &[String]) -> Result<(Vec<usize>, Option<Picks>)> {
    let mut columns = Vec::new();
    let mut batch_positions = vec![None; table.fields().len()];
    let mut paths = Vec::with_capacity(names.len());
    let mut fields = Vec::with_capacity(names.len());
    for name in names {
        let mut path = find_column(table.fields(), name)?;
        let column = path[0];
        let mut field = table.field(column).clone();
        for position in &path[1..] {
            if let DataType::Struct(children) = field.data_type() {
                let child = children[*position].as_ref().clone();
                let is_nullable = field.is_nullable() || child.is_nullable();
                field = child.with_nullable(is_nullable);
            }
        }
        path[0] = *batch_positions[column].get_or_insert(columns.len());
        if path[0] == columns.len() {
            columns.push(column);
        }
        paths.push(path);
        fields.push(field);
    }
    if columns.len() == names.len() && paths.iter().all(|path| path.len() == 1) {
        return Ok((columns, None));
    }
    let schema = Arc::new(Schema::new_with_metadata(fields, table.metadata().clone()));
    Ok((columns, Some(Picks { paths, schema })))
}

/// People put spaces after commas, and quotes around odd names. A column that really has those in its name comes first.
fn find_column(fields: &Fields, name: &str) -> Result<Vec<usize>> {
    let spellings = [name, name.trim(), name.trim().trim_matches(['"', '`'])];
    spellings
        .iter()
        .find_map(|spelling| find_path(fields, spelling))
        .ok_or_else(|| unknown_column(name, fields))
}

/// A dot leads into a struct, unless a field has it in its name.
fn find_path(fields: &Fields, name: &str) -> Option<Vec<usize>> {
    if let Some(position) = find_field(fields, name) {
        return Some(vec![position]);
    }
    for (dot, _) in name.match_indices('.') {
        if let Some(position) = find_field(fields, &name[..dot])
            && let DataType::Struct(children) = fields[position].data_type()
            && let Some(mut path) = find_path(children, &name[dot + 1..])
        {
            path.insert(0, position);
            return Some(path);
        }
    }
    None
}

impl Picks {
    /// A field is null wherever a struct above it is.
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut arrays = Vec::with_capacity(self.paths.len());
        for path in &self.paths {
            let mut array = batch.column(path[0]).clone();
            let mut nulls = None;
            for position in &path[1..] {
                nulls = NullBuffer::union(nulls.as_ref(), array.nulls());
                array = array.as_struct().column(*position).clone();
            }
            // These two types have no bitmap of nulls.
            if nulls.is_some() && !matches!(array.data_type(), DataType::Null | DataType::Union(..))
            {
                let nulls = NullBuffer::union(nulls.as_ref(), array.nulls());
                array = make_array(array.to_data().into_builder().nulls(nulls).build()?);
            }
            arrays.push(array);
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            arrays,
            &rows,
        )?)
    }
}
