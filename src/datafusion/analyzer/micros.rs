//! Takes casts to nanoseconds back to microseconds, which hold every date that a file can.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, DFSchemaRef, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::coerce_plan_expr_for_schema;
use datafusion::logical_expr::{Expr, LogicalPlan, WriteOp, cast, lit};

use super::literals::{constant, label_of, label_of_constant, widest_unit_for};
use super::rewrite::{AnyCast, Zone, type_of};
use crate::arrays::leaves::{self, is_text};

/// How one query is moved to microseconds.
pub(super) struct Narrowing {
    session_zone: Arc<str>,
    /// Whether a table has nanoseconds. Text that is compared with them must keep all its digits.
    has_nanosecond_column: bool,
}

impl Narrowing {
    /// `None` for a query that meets no value which nanoseconds cannot hold. It keeps DataFusion's own types.
    pub fn for_plan(plan: &LogicalPlan, session_zone: Arc<str>) -> Result<Option<Self>> {
        let mut may_meet_far_values = false;
        let mut has_nanosecond_column = false;
        let mut is_recursive = false;
        plan.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                for leaf in leaves::of(scan.source.schema().fields()) {
                    may_meet_far_values |= reaches_far(leaf.value_type());
                    has_nanosecond_column |= matches!(
                        leaf.value_type(),
                        DataType::Timestamp(TimeUnit::Nanosecond, _)
                    );
                }
            }
            is_recursive |= matches!(node, LogicalPlan::RecursiveQuery(_));
            node.apply_expressions(|expr| {
                may_meet_far_values |= expr.exists(|part| Ok(is_far_literal(part)))?;
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        // The working table of a recursive query has its types already, and they cannot be changed from here.
        Ok((may_meet_far_values && !is_recursive).then_some(Self {
            session_zone,
            has_nanosecond_column,
        }))
    }

    /// Before coercion: narrows `CAST(.. AS TIMESTAMP)`, typed literals, and the functions that make timestamps.
    pub fn written_by_user(&self, expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
        if let Some(label) = label_of_constant(expr)
            && let DataType::Timestamp(TimeUnit::Nanosecond, zone) = type_of(expr, schema)
        {
            return constant(label, widest_unit_for(label), &zone, &self.session_zone);
        }
        if let Some(ScalarValue::TimestampNanosecond(None, zone)) = expr.as_literal() {
            return Ok(Some(lit(ScalarValue::TimestampMicrosecond(
                None,
                zone.clone(),
            ))));
        }
        if let Expr::ScalarFunction(call) = expr
            && let DataType::Timestamp(TimeUnit::Nanosecond, zone) = type_of(expr, schema)
        {
            return match (call.name(), call.args.as_slice()) {
                ("now", []) => Ok(Some(cast(expr.clone(), micros(&zone)))),
                ("to_timestamp", [source]) if !type_of(source, schema).is_numeric() => self
                    .narrow_cast(
                        &cast(
                            source.clone(),
                            DataType::Timestamp(TimeUnit::Nanosecond, zone),
                        ),
                        schema,
                    ),
                _ => Ok(None),
            };
        }
        self.narrow_cast(expr, schema)
    }

    /// After coercion: narrows the casts that it has added.
    pub fn added_by_coercion(&self, expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
        // Such a cast may have dropped the zone too. The next round of coercion chooses a type without it.
        if let Some(cast) = AnyCast::of(expr)
            && matches!(cast.target, DataType::Timestamp(TimeUnit::Nanosecond, _))
            && matches!(type_of(cast.source, schema), DataType::Timestamp(unit, _) if unit != TimeUnit::Nanosecond)
        {
            return Ok(Some(cast.source.clone()));
        }
        self.narrow_cast(expr, schema)
    }

    fn narrow_cast(&self, expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
        let Some(cast) = AnyCast::of(expr) else {
            return Ok(None);
        };
        let DataType::Timestamp(unit, zone) = cast.target else {
            return Ok(None);
        };
        let is_nanos = *unit == TimeUnit::Nanosecond;
        if let Some(label) = label_of(cast.source) {
            let unit = if is_nanos {
                widest_unit_for(label)
            } else {
                *unit
            };
            return constant(label, unit, zone, &self.session_zone);
        }
        let source_type = type_of(cast.source, schema);
        let is_lossless = reaches_far(&source_type) || source_type.is_null();
        let may_narrow = is_lossless || (is_text(&source_type) && !self.has_nanosecond_column);
        Ok((is_nanos && may_narrow).then(|| cast.like_this(cast.source.clone(), micros(zone))))
    }
}

fn micros(zone: &Zone) -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
}

/// Whether the type holds values outside 1677 to 2262.
fn reaches_far(data_type: &DataType) -> bool {
    match leaves::value_type(data_type) {
        DataType::Date32 | DataType::Date64 => true,
        DataType::Timestamp(unit, _) => *unit != TimeUnit::Nanosecond,
        _ => false,
    }
}

fn is_far_literal(expr: &Expr) -> bool {
    label_of(expr).is_some_and(|label| i64::try_from(label.nanos()).is_err())
}

/// The types that an `INSERT` was planned to hand to its table.
pub(super) fn schema_of_insert(plan: &LogicalPlan) -> Option<DFSchemaRef> {
    match plan {
        LogicalPlan::Dml(statement) if matches!(statement.op, WriteOp::Insert(_)) => {
            Some(statement.input.schema().clone())
        }
        _ => None,
    }
}

/// Casts the rows of an `INSERT` back to `schema`, which may have nanoseconds.
pub(super) fn with_inserted_types(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let LogicalPlan::Dml(mut statement) = plan else {
        return Ok(plan);
    };
    statement.input = Arc::new(coerce_plan_expr_for_schema(
        Arc::unwrap_or_clone(statement.input),
        schema,
    )?);
    Ok(LogicalPlan::Dml(statement))
}
