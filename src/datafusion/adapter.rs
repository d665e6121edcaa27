//! Puts a [`Rebase`] around each use of a column, in one file's filter and projection.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::functions::core::getfield::GetFieldFunc;
use datafusion::physical_expr::expressions::{CastExpr, Column, Literal};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_expr_adapter::{PhysicalExprAdapter, PhysicalExprAdapterFactory};

use super::expr::Rebase;
use super::reader::{FileScan, FileWork, lost_calendar};
use crate::arrays::{BatchPlan, leaves};
use crate::reader::leaf::ReadLeaf;

type Expr = Arc<dyn PhysicalExpr>;

#[derive(Debug)]
pub(super) struct AdapterFactory {
    pub stock: Arc<dyn PhysicalExprAdapterFactory>,
    pub scan: Arc<FileScan>,
}

impl PhysicalExprAdapterFactory for AdapterFactory {
    fn create(&self, table: SchemaRef, decoded: SchemaRef) -> Result<Arc<dyn PhysicalExprAdapter>> {
        let work = self.scan.take_on_work()?;
        if !work.needs_adapter() {
            return self.stock.create(table, decoded);
        }
        if !is_decoded_as_planned(&work, &decoded) {
            return Err(lost_calendar().into());
        }
        let rebased = BatchPlan::new(&decoded, work.leaves.clone())
            .output_schema()
            .clone();
        let stock = self.stock.create(table, rebased)?;
        let column_leaves = leaves::ranges(decoded.fields());
        Ok(Arc::new(Adapter {
            stock,
            decoded,
            column_leaves,
            work,
        }))
    }
}

/// A schema provider can have DataFusion decode a leaf in another type than our footer asks for.
fn is_decoded_as_planned(work: &FileWork, decoded: &SchemaRef) -> bool {
    let planned = leaves::of(work.file.decoder().schema().fields());
    let actual = leaves::of(decoded.fields());
    (0..planned.len())
        .filter(|leaf| work.is_delicate(*leaf))
        .all(|leaf| {
            actual
                .get(leaf)
                .is_some_and(|actual| actual.value_type() == planned[leaf].value_type())
        })
}

#[derive(Debug)]
struct Adapter {
    stock: Arc<dyn PhysicalExprAdapter>,
    decoded: SchemaRef,
    /// The leaves of each column of `decoded`.
    column_leaves: Vec<Range<usize>>,
    work: Arc<FileWork>,
}

impl PhysicalExprAdapter for Adapter {
    fn rewrite(&self, expr: Expr) -> Result<Expr> {
        self.stock
            .rewrite(expr)?
            .transform_down(|expr| self.wrap_if_needed(expr))
            .data()
    }
}

impl Adapter {
    fn wrap_if_needed(&self, expr: Expr) -> Result<Transformed<Expr>> {
        let Some(leaves) = self.leaves_of(&expr) else {
            return Ok(Transformed::no(expr));
        };
        // Virtual columns follow the file's own, and have no work.
        let work = self.work.leaves.get(leaves).unwrap_or_default();
        if work.iter().all(Option::is_none) {
            return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
        }
        Ok(Transformed::new(
            self.rebased(expr, work)?,
            true,
            TreeNodeRecursion::Jump,
        ))
    }

    /// The leaves that `expr` gives, if it is a column or a part of one.
    ///
    /// DataFusion applies a pushed filter only while it finds the column directly inside `get_field`. So the part is
    /// taken first, and rebased afterwards.
    fn leaves_of(&self, expr: &Expr) -> Option<Range<usize>> {
        let (source, path) = split_field_access(expr)?;
        let column = self.position_of(source.downcast_ref::<Column>()?)?;
        let mut leaves = self.column_leaves[column].clone();
        let mut data_type = self.decoded.field(column).data_type();
        for step in path {
            let (fields, position) = self.part(data_type, step, leaves.start)?;
            let inner = &leaves::ranges(fields)[position];
            leaves = leaves.start + inner.start..leaves.start + inner.end;
            data_type = fields[position].data_type();
        }
        Some(leaves)
    }

    fn position_of(&self, column: &Column) -> Option<usize> {
        match self.decoded.fields().get(column.index()) {
            Some(field) if field.name() == column.name() => Some(column.index()),
            _ => self.decoded.index_of(column.name()).ok(),
        }
    }

    /// The fields inside a struct or a map, and the position of the one that `step` takes.
    fn part<'a>(
        &self,
        parent: &'a DataType,
        step: &Expr,
        first_leaf: usize,
    ) -> Option<(&'a Fields, usize)> {
        const MAP_VALUES: usize = 1;
        match parent {
            DataType::Struct(fields) => {
                let name = step.downcast_ref::<Literal>()?.value().try_as_str()??;
                Some((fields, fields.find(name)?.0))
            }
            DataType::Map(entries, _) => {
                let DataType::Struct(pair) = entries.data_type() else {
                    return None;
                };
                // Keys that need rebasing must get it before one is looked up.
                let key_leaves = first_leaf..first_leaf + leaves::count(pair.first()?.data_type());
                let are_keys_final = self
                    .work
                    .leaves
                    .get(key_leaves)?
                    .iter()
                    .all(Option::is_none);
                (are_keys_final && step.downcast_ref::<Literal>().is_some())
                    .then_some((pair, MAP_VALUES))
            }
            _ => None,
        }
    }

    /// `expr`, a column or a part of one, with `work` done to its values.
    fn rebased(&self, expr: Expr, work: &[Option<ReadLeaf>]) -> Result<Expr> {
        let Some(access) = expr.downcast_ref::<ScalarFunctionExpr>() else {
            return Ok(Arc::new(Rebase::new(expr, &self.decoded, work)?));
        };
        // A `get_field` remembers its result type, which was worked out for rebased values.
        let function = Arc::new(access.fun().clone());
        let config = Arc::new(access.config_options().clone());
        let arguments = access
            .args()
            .iter()
            .map(|argument| without_cast(argument).clone())
            .collect();
        let decoded_part = Arc::new(ScalarFunctionExpr::try_new(
            function,
            arguments,
            &self.decoded,
            config,
        )?);
        let part = Arc::new(Rebase::new(decoded_part, &self.decoded, work)?);

        match access
            .args()
            .first()
            .and_then(|source| source.downcast_ref::<CastExpr>())
        {
            Some(cast) => Ok(Arc::new(
                cast.with_new_expr_and_target_field(part, expr.return_field(&self.decoded)?),
            )),
            None => Ok(part),
        }
    }
}

/// What `expr` takes fields from, and their names. Any other expression takes none from itself.
fn split_field_access(expr: &Expr) -> Option<(&Expr, &[Expr])> {
    let Some(access) = ScalarFunctionExpr::try_downcast_func::<GetFieldFunc>(expr.as_ref()) else {
        return Some((expr, &[]));
    };
    let (source, path) = access.args().split_first()?;
    Some((without_cast(source), path))
}

/// DataFusion casts a struct before it takes a field, if that holds decimals and its type differs between files.
fn without_cast(source: &Expr) -> &Expr {
    source
        .downcast_ref::<CastExpr>()
        .map_or(source, CastExpr::expr)
}
