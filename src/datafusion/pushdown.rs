//! Turns the filters of a query into a predicate for our own scan, which then skips what they rule out.
//!
//! DataFusion tests the rows again, so the predicate only has to keep at least its rows.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Operator};
use datafusion::prelude::Expr;

use crate::calendar::Label;
use crate::prune::{Column, Literal, Predicate};

/// Deeper terms are left to DataFusion, so that the predicate stays within its own limit.
const MOST_LEVELS: usize = 50;

/// `None` if no filter is understood.
pub(super) fn predicate_of(filters: &[Expr]) -> Option<Predicate> {
    filters
        .iter()
        .filter_map(|filter| translate(filter, MOST_LEVELS))
        .reduce(Predicate::and)
}

fn translate(filter: &Expr, levels_left: usize) -> Option<Predicate> {
    let levels_left = levels_left.checked_sub(1)?;
    match filter {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::And,
            right,
        }) => [left, right]
            .into_iter()
            .filter_map(|term| translate(term, levels_left))
            .reduce(Predicate::and),
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Or,
            right,
        }) => Some(translate(left, levels_left)?.or(translate(right, levels_left)?)),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let column = column_of(left)?;
            let value = literal_of(right)?;
            match op {
                Operator::Eq => Some(column.eq(value)),
                Operator::Lt => Some(column.lt(value)),
                Operator::LtEq => Some(column.lt_eq(value)),
                Operator::Gt => Some(column.gt(value)),
                Operator::GtEq => Some(column.gt_eq(value)),
                _ => None,
            }
        }
        Expr::InList(list) if !list.negated => {
            let values: Vec<Literal> = list.list.iter().map(literal_of).collect::<Option<_>>()?;
            Some(column_of(&list.expr)?.is_in(values))
        }
        _ => None,
    }
}

fn column_of(operand: &Expr) -> Option<Column> {
    Some(Column::new(&operand.try_as_col()?.name))
}

/// A constant beside a bare column has that column's type. Floats are left out, as DataFusion tells their zeros apart.
fn literal_of(operand: &Expr) -> Option<Literal> {
    match operand.as_literal()? {
        ScalarValue::Int8(number) => number.map(Literal::from),
        ScalarValue::Int16(number) => number.map(Literal::from),
        ScalarValue::Int32(number) => number.map(Literal::from),
        ScalarValue::Int64(number) => number.map(Literal::from),
        ScalarValue::Date32(days) => Some(Label::date((*days)?.into()).into()),
        ScalarValue::TimestampMicrosecond(micros, zone) => {
            let nanos = i128::from((*micros)?) * 1000;
            Some(Label::of_timestamp(nanos, zone.is_some()).into())
        }
        ScalarValue::Utf8(text) | ScalarValue::LargeUtf8(text) | ScalarValue::Utf8View(text) => {
            text.as_deref().map(Literal::from)
        }
        _ => None,
    }
}
