//! Rewrites every expression of a plan, and keeps the plan's names and schemas true.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Union, cast, try_cast,
};

/// Gives the replacement for one expression, or `None` to keep it. Its operands have been rewritten already.
pub(super) type Rewriter<'a> = dyn Fn(&Expr, &DFSchema) -> Result<Option<Expr>> + 'a;

pub(super) fn rewrite_expressions(
    plan: LogicalPlan,
    rewriter: &Rewriter,
) -> Result<Transformed<LogicalPlan>> {
    let mut has_any_changed = false;
    plan.transform_up_with_subqueries(|node| {
        let rewritten = rewrite_node(node, rewriter)?;
        has_any_changed |= rewritten.transformed;
        if rewritten.transformed && matches!(rewritten.data, LogicalPlan::Values(_)) {
            return rewritten.map_data(with_new_value_types);
        }
        if has_any_changed {
            return rewritten.map_data(with_new_schema);
        }
        Ok(rewritten)
    })
}

fn rewrite_node(node: LogicalPlan, rewriter: &Rewriter) -> Result<Transformed<LogicalPlan>> {
    let mut schema = merge_schema(&node.inputs());
    schema.merge(node.schema());
    let names = NamePreserver::new(&node);
    let rewrite_one = |expr: Expr| {
        let name = names.save(&expr);
        let rewritten = expr.transform_up(|part| match rewriter(&part, &schema)? {
            Some(replacement) => Ok(Transformed::yes(replacement)),
            None => Ok(Transformed::no(part)),
        })?;
        Ok(rewritten.update_data(|expr| name.restore(expr)))
    };
    node.map_expressions(|expr| match expr {
        // Under an alias it would no longer be known as a grouping set, so its members keep their names instead.
        Expr::GroupingSet(_) => expr.map_children(rewrite_one),
        other => rewrite_one(other),
    })
}

fn with_new_value_types(node: LogicalPlan) -> Result<LogicalPlan> {
    match node {
        LogicalPlan::Values(values) => LogicalPlanBuilder::values(values.values)?.build(),
        other => Ok(other),
    }
}

fn with_new_schema(node: LogicalPlan) -> Result<LogicalPlan> {
    match node {
        // `recompute_schema` would keep the old types of a union.
        LogicalPlan::Union(union) if !has_types_of_first_input(&union) => Ok(LogicalPlan::Union(
            Union::try_new_with_loose_types(union.inputs)?,
        )),
        other => other.recompute_schema(),
    }
}

fn has_types_of_first_input(union: &Union) -> bool {
    let types = |schema: &DFSchema| {
        schema
            .fields()
            .iter()
            .map(|field| field.data_type().clone())
            .collect::<Vec<_>>()
    };
    union
        .inputs
        .first()
        .is_some_and(|first| types(first.schema()) == types(&union.schema))
}

/// The type of `expr`, or `Null` where it cannot be known before coercion.
pub(super) fn type_of(expr: &Expr, schema: &DFSchema) -> DataType {
    expr.get_type(schema).unwrap_or(DataType::Null)
}

/// The parts of a `CAST` or a `TRY_CAST`.
pub(super) struct AnyCast<'a> {
    pub source: &'a Expr,
    pub target: &'a DataType,
    /// Whether a value that cannot be cast becomes null.
    pub is_try: bool,
}

impl<'a> AnyCast<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        match expr {
            Expr::Cast(cast) => Some(Self {
                source: &cast.expr,
                target: cast.field.data_type(),
                is_try: false,
            }),
            Expr::TryCast(cast) => Some(Self {
                source: &cast.expr,
                target: cast.field.data_type(),
                is_try: true,
            }),
            _ => None,
        }
    }

    /// A cast of the same kind, of `source` to `target`.
    pub fn like_this(&self, source: Expr, target: DataType) -> Expr {
        if self.is_try {
            try_cast(source, target)
        } else {
            cast(source, target)
        }
    }
}

/// A timestamp's zone as Arrow spells it, or `None` for a wall clock.
pub(super) type Zone = Option<Arc<str>>;
