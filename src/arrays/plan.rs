//! What to do to each leaf of a batch.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Schema, SchemaRef};

use super::leaves;
use super::walk::{self, Visibility};
use crate::error::Result;

/// A rewrite of one leaf's values.
pub(crate) trait LeafOp {
    /// The type of the result, if it differs from the input's.
    fn output_type(&self) -> Option<&DataType> {
        None
    }

    /// A cheap test that `apply` would change nothing, so that the batch need not be taken apart.
    fn leaves_alone(&self, _array: &dyn Array) -> bool {
        false
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef>;
}

#[derive(Debug)]
pub(crate) struct BatchPlan<Op> {
    ops: Vec<Option<Op>>,
    /// The columns that have work, each with its part of `ops`.
    columns: Vec<(usize, Range<usize>)>,
    output: SchemaRef,
}

impl<Op: LeafOp> BatchPlan<Op> {
    /// `ops` follow the leaves of `input`, and may stop short of the last.
    pub fn new(input: &Schema, mut ops: Vec<Option<Op>>) -> Self {
        let (mut columns, mut start) = (Vec::new(), 0);
        for (column, field) in input.fields().iter().enumerate() {
            let end = start + leaves::count(field.data_type());
            ops.resize_with(ops.len().max(end), || None);
            if ops[start..end].iter().any(Option::is_some) {
                columns.push((column, start..end));
            }
            start = end;
        }
        let fields = leaves::retyped(
            input.fields(),
            &mut ops.iter().map(|op| op.as_ref()?.output_type().cloned()),
        );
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
        let is_settled = |(column, leaves): &(usize, Range<usize>)| match &self.ops[leaves.clone()]
        {
            [Some(op)] => op.leaves_alone(batch.column(*column)),
            _ => false,
        };
        if self.columns.iter().all(is_settled) {
            Ok(batch)
        } else {
            self.apply(batch)
        }
    }

    pub fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (_, arrays, rows) = batch.into_parts();
        let mut planned = self.columns.iter().peekable();
        let rewrite = |(index, array): (usize, ArrayRef)| match planned
            .next_if(|(column, _)| *column == index)
        {
            Some((_, leaves)) => walk::rewrite(
                array,
                self.output.field(index).data_type(),
                &self.ops[leaves.clone()],
                &Visibility::new(&|| vec![1; rows]),
            ),
            None => Ok(array),
        };
        let arrays = arrays
            .into_iter()
            .enumerate()
            .map(rewrite)
            .collect::<Result<_>>()?;
        let options = RecordBatchOptions::new()
            .with_row_count(Some(rows))
            .with_match_field_names(false);
        Ok(RecordBatch::try_new_with_options(
            self.output.clone(),
            arrays,
            &options,
        )?)
    }
}
