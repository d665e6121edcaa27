//! All live rows of one file, in either format. A rewrite and a comparison read them so.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use super::file_scan::FileScan;
use crate::dataset::file::{BATCH_ROWS, Batches, InputFile, ReadSettings};
use crate::dataset::table::{Columns, DataFile};
use crate::error::Result;
use crate::reader::decoding::ReadRequest;

pub(crate) struct FileRows {
    pub input: InputFile,
    pub schema: SchemaRef,
    /// Set if the rows come in the columns that the file's table declares.
    declared: Option<(DataFile, ReadRequest)>,
}

impl FileRows {
    /// The rows in the file's own columns.
    pub fn as_stored(input: InputFile) -> Result<Self> {
        Ok(Self {
            schema: input.schema()?,
            input,
            declared: None,
        })
    }

    /// The rows as the table of `file` shows them. `input` is that file, opened with `request`.
    pub fn as_in_table(file: &DataFile, input: InputFile, request: &ReadRequest) -> Result<Self> {
        let Some(columns) = file.table.columns() else {
            return Self::as_stored(input);
        };
        Ok(Self {
            input,
            schema: columns.stored_schema(),
            declared: Some((file.clone(), request.clone())),
        })
    }

    pub fn has_declared_columns(&self) -> bool {
        self.declared.is_some()
    }

    /// The live rows of each row group, if the file can be read group by group.
    pub fn group_lengths(&self) -> Option<Vec<u64>> {
        let (InputFile::Parquet(file), None) = (&self.input, &self.declared) else {
            return None;
        };
        let groups = 0..file.metadata.normalized().num_row_groups();
        Some(groups.map(|group| file.rows_of(group)).collect())
    }

    /// The batches of one row group, or of the whole file.
    pub fn batches(&self, group: Option<usize>) -> Result<Batches> {
        if let Some((file, request)) = &self.declared {
            return declared_columns(
                file,
                request,
                &Vec::from_iter(0..self.schema.fields().len()),
            );
        }
        match (&self.input, group) {
            (InputFile::Parquet(file), Some(group)) => file.read(file.builder_of_group(group)),
            (InputFile::Parquet(file), None) => file.read_all(),
            (InputFile::Avro(file), _) => file.read_all(),
        }
    }
}

/// The live rows of `file`, in some of the `columns` that its table declares and stores.
pub(crate) fn declared_columns(
    file: &DataFile,
    request: &ReadRequest,
    columns: &[usize],
) -> Result<Batches> {
    let no_columns = Arc::new(Schema::empty());
    let schema = file
        .table
        .columns()
        .map_or(no_columns.clone(), Columns::stored_schema);
    let scan = FileScan {
        table: &schema,
        settings: &ReadSettings::default(),
        request: request.clone(),
        partitions: RecordBatch::new_empty(no_columns),
        columns,
        output: &Arc::new(schema.project(columns)?),
        predicate: None,
        batch_size: BATCH_ROWS,
        limit: None,
    };
    let (splits, _) = scan.open(file)?;
    Ok(Box::new(
        splits.into_iter().flat_map(|split| (split.start)()),
    ))
}
