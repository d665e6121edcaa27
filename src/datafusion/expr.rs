//! The expression that rebases a decoded column.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;

use crate::arrays::BatchPlan;
use crate::panics::catch_own_panic;
use crate::reader::leaf::ReadLeaf;

/// It lives only inside the scan of one file, where equal inputs have equal work.
#[derive(Clone, Debug)]
pub(super) struct Rebase {
    input: Arc<dyn PhysicalExpr>,
    /// Of the one column that `input` gives.
    decoded: SchemaRef,
    plan: Arc<BatchPlan<ReadLeaf>>,
}

impl Rebase {
    pub fn new(
        input: Arc<dyn PhysicalExpr>,
        file: &Schema,
        work: &[Option<ReadLeaf>],
    ) -> Result<Self> {
        let decoded = Arc::new(Schema::new([input.return_field(file)?]));
        Ok(Self {
            plan: Arc::new(BatchPlan::new(&decoded, work.to_vec())),
            input,
            decoded,
        })
    }
}

impl PhysicalExpr for Rebase {
    fn return_field(&self, _: &Schema) -> Result<FieldRef> {
        Ok(self.plan.output_schema().fields()[0].clone())
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let decoded = self.input.evaluate(batch)?.into_array(batch.num_rows())?;
        let decoded = RecordBatch::try_new(self.decoded.clone(), vec![decoded])?;
        let rebased = catch_own_panic(|| self.plan.apply_if_needed(decoded))?;
        Ok(rebased.column(0).clone().into())
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.input]
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        let Ok([input]) = <[_; 1]>::try_from(children) else {
            return internal_err!("rebase takes one input");
        };
        Ok(Arc::new(Self {
            input,
            ..Arc::unwrap_or_clone(self)
        }))
    }

    /// Pruning works on a snapshot of the filter. The bounds that it sees are rebased, so it needs the bare column.
    fn snapshot(&self) -> Result<Option<Arc<dyn PhysicalExpr>>> {
        Ok((self.plan.output_schema() == &self.decoded).then(|| self.input.clone()))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Rebase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rebase({})", self.input)
    }
}

impl PartialEq for Rebase {
    fn eq(&self, other: &Self) -> bool {
        self.input.eq(&other.input)
    }
}

impl Eq for Rebase {}

impl Hash for Rebase {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.input.hash(state);
    }
}
