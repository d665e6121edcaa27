//! What to do to each leaf of a batch.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};

use super::leaves;
use super::walk::{self, LeafOp, Visibility};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct BatchPlan<Op> {
    /// One for each leaf.
    ops: Vec<Option<Op>>,
    /// The columns that have any op, in ascending order.
    columns: Vec<PlannedColumn>,
    output: SchemaRef,
}

#[derive(Debug)]
struct PlannedColumn {
    index: usize,
    /// The column's part of the plan's `ops`.
    leaves: Range<usize>,
}

impl<Op: LeafOp> BatchPlan<Op> {
    /// `ops` follow the leaves of `input`, and may stop short of the last.
    pub fn new(input: &Schema, mut ops: Vec<Option<Op>>) -> Self {
        let mut columns = Vec::new();
        for (index, leaves) in leaves::ranges(input.fields()).into_iter().enumerate() {
            if ops.len() < leaves.end {
                ops.resize_with(leaves.end, || None);
            }
            if ops[leaves.clone()].iter().any(Option::is_some) {
                columns.push(PlannedColumn { index, leaves });
            }
        }

        let mut output_types = ops.iter().map(|op| op.as_ref()?.output_type().cloned());
        let fields = leaves::retyped(input.fields(), &mut output_types);
        Self {
            ops,
            columns,
            output: Arc::new(Schema::new_with_metadata(fields, input.metadata().clone())),
        }
    }

    pub fn output_schema(&self) -> &SchemaRef {
        &self.output
    }

    /// Like [`Self::apply`], but a batch that needs no change is returned as it came, schema included.
    #[inline]
    pub fn apply_if_needed(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if self
            .columns
            .iter()
            .all(|column| self.leaves_alone(column, &batch))
        {
            return Ok(batch);
        }
        self.apply(batch)
    }

    /// The cheap test, which only a column with a single leaf can pass.
    #[inline]
    fn leaves_alone(&self, column: &PlannedColumn, batch: &RecordBatch) -> bool {
        match &self.ops[column.leaves.clone()] {
            [Some(op)] => op.leaves_alone(batch.column(column.index)),
            _ => false,
        }
    }

    pub fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (_, arrays, rows) = batch.into_parts();
        let each_row_once = || vec![1; rows];
        let mut planned = self.columns.iter().peekable();
        let rewrite = |(index, array): (usize, ArrayRef)| {
            let Some(column) = planned.next_if(|column| column.index == index) else {
                return Ok(array);
            };
            let output = self.output.field(index).data_type();
            let ops = &self.ops[column.leaves.clone()];
            walk::rewrite(array, output, ops, &Visibility::new(&each_row_once))
        };
        // Each array is moved, so that it can be rewritten in place, and `collect` reuses the vector.
        let arrays = arrays
            .into_iter()
            .enumerate()
            .map(rewrite)
            .collect::<Result<_>>()?;

        let options = RecordBatchOptions::new()
            .with_row_count(Some(rows))
            .with_match_field_names(false);
        let batch = RecordBatch::try_new_with_options(self.output.clone(), arrays, &options)?;
        Ok(batch)
    }
}
