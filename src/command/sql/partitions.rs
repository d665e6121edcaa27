//! Leaves out the partitions of a store that a simple query rules out, before any footer is fetched for the schema.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::dataset::Dataset;
use anyhow::Result;
use arrow::array::{AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, UInt64Type};
use datafusion::common::TableReference;
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, Expr, visit_expressions, visit_relations,
};

/// A name that no partition has, since a directory's name cannot hold a slash.
const ROW: &str = "/row";

/// A `SELECT` from one table, which the statement names nowhere else.
pub struct SimpleSelect {
    /// As SQL resolves it.
    pub table: String,
    /// The name by which its conditions may refer to the table.
    alias: String,
    /// The parts of its `WHERE` that every row must pass.
    conditions: Vec<Expr>,
}

impl SimpleSelect {
    pub fn of(statement: &Statement) -> Option<Self> {
        let Statement::Statement(statement) = statement else {
            return None;
        };
        let ast::Statement::Query(query) = statement.as_ref() else {
            return None;
        };
        let select = query.body.as_select().filter(|_| query.with.is_none())?;
        let [from] = select.from.as_slice() else {
            return None;
        };
        let ast::TableFactor::Table { name, alias, .. } = &from.relation else {
            return None;
        };
        let [name] = name.0.as_slice() else {
            return None;
        };
        let mut relations = 0;
        _ = visit_relations(query, |_| {
            relations += 1;
            ControlFlow::<()>::Continue(())
        });
        let renames_columns = alias
            .as_ref()
            .is_some_and(|alias| !alias.columns.is_empty());
        if relations != 1 || !from.joins.is_empty() || renames_columns || depends_on_widths(query) {
            return None;
        }

        let name = name.as_ident()?;
        Some(Self {
            table: resolved(name),
            alias: resolved(alias.as_ref().map_or(name, |alias| &alias.name)),
            conditions: conditions_in(select.selection.as_ref()?),
        })
    }

    /// `dataset` without the remote files whose partition fails a condition. `context` has no tables, before or after.
    pub async fn narrow(&self, context: &SessionContext, dataset: Dataset) -> Result<Dataset> {
        let name = TableReference::bare(self.alias.as_str());
        let partitions = with_row_numbers(dataset.partitions()?)?;
        let mut kept: HashSet<u64> = (0..partitions.num_rows() as u64).collect();
        let table = MemTable::try_new(partitions.schema(), vec![vec![partitions]])?;
        context.register_table(name.clone(), Arc::new(table))?;
        for condition in &self.conditions {
            // This fails for a condition on a column of the files, which then rules nothing out.
            if let Ok(passing) = passing_rows(context, &name, condition).await {
                kept.retain(|row| passing.contains(row));
            }
        }
        context.deregister_table(name)?;

        // Even a result without rows needs a schema.
        if kept.is_empty() {
            kept.insert(0);
        }
        Ok(dataset.retain_files(|row, file| !file.is_remote() || kept.contains(&(row as u64))))
    }
}

/// Whether a result could be another if a column had a wider type. A partition that is left out may be the one that widens it.
fn depends_on_widths(query: &ast::Query) -> bool {
    use BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or, StringConcat};
    const SAFE_FUNCTIONS: [&str; 5] = ["count", "min", "max", "sum", "avg"];

    let is_constant = |operand: &Expr| {
        matches!(
            operand,
            Expr::Value(_) | Expr::TypedString(_) | Expr::Interval(_)
        )
    };
    let find = |expression: &Expr| {
        let is_safe = match expression {
            Expr::BinaryOp { left, op, right } => {
                matches!(
                    op,
                    And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq | StringConcat
                ) || (is_constant(left) && is_constant(right))
            }
            Expr::UnaryOp { op, expr } => *op == ast::UnaryOperator::Not || is_constant(expr),
            Expr::Function(call) => {
                SAFE_FUNCTIONS.contains(&call.name.to_string().to_lowercase().as_str())
            }
            _ => true,
        };
        if is_safe {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    visit_expressions(query, find).is_break()
}

fn resolved(name: &ast::Ident) -> String {
    match name.quote_style {
        Some(_) => name.value.clone(),
        None => name.value.to_lowercase(),
    }
}

/// The terms of `filter` that AND joins. One that calls a function is left out, as it might answer otherwise next time.
fn conditions_in(filter: &Expr) -> Vec<Expr> {
    let find_call = |term: &Expr| match term {
        Expr::Function(_) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let mut conditions = Vec::new();
    let mut unsplit = vec![filter];
    while let Some(term) = unsplit.pop() {
        match term {
            Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => unsplit.extend([&**left, &**right]),
            Expr::Nested(inner) => unsplit.push(inner),
            _ if visit_expressions(term, find_call).is_continue() => conditions.push(term.clone()),
            _ => {}
        }
    }
    conditions
}

fn with_row_numbers(partitions: RecordBatch) -> Result<RecordBatch> {
    let (schema, mut columns, rows) = partitions.into_parts();
    let mut fields = schema.fields().to_vec();
    fields.push(Arc::new(Field::new(ROW, DataType::UInt64, false)));
    columns.push(Arc::new(UInt64Array::from_iter_values(0..rows as u64)));
    Ok(RecordBatch::try_new(
        Arc::new(Schema::new(fields)),
        columns,
    )?)
}

/// The session evaluates `condition` itself, so it means just what it means in the query.
async fn passing_rows(
    context: &SessionContext,
    table: &TableReference,
    condition: &Expr,
) -> Result<HashSet<u64>> {
    let rows = context.table(table.clone()).await?;
    let condition = ast::ExprWithAlias {
        expr: condition.clone(),
        alias: None,
    };
    let condition = context
        .state()
        .create_logical_expr_from_sql_expr(condition, rows.schema())?;
    let mut passing = HashSet::new();
    for batch in rows.filter(condition)?.collect().await? {
        passing.extend(batch[ROW].as_primitive::<UInt64Type>().values());
    }
    Ok(passing)
}
