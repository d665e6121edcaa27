//! Gives a literal in a comparison the type in which it means what it means in a predicate.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Operator, cast, lit};

use super::literals::{label_of, text_of};
use super::rewrite::{AnyCast, type_of};
use crate::arrays::leaves::{is_text, value_type};
use crate::prune::Literal;

/// Every integer up to this one is a 64-bit float too.
const MAX_EXACT_IN_A_FLOAT: u64 = 1 << 53;

pub(super) fn align_literals(expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
    if !is_comparison(expr) {
        return Ok(None);
    }
    let mut aligned = expr.clone();
    let operands = operands_of(&mut aligned);
    let Some(subject) = operands.iter().find(|operand| !is_literal(operand)) else {
        return Ok(None);
    };
    let subject_type = value_type(&type_of(subject, schema)).clone();

    let mut has_changed = false;
    for operand in operands {
        if let Some(literal) = literal_for(&subject_type, operand) {
            *operand = literal;
            has_changed = true;
        }
    }
    Ok(has_changed.then_some(aligned))
}

fn is_comparison(expr: &Expr) -> bool {
    use Operator::{Eq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom, Lt, LtEq, NotEq};
    match expr {
        Expr::BinaryExpr(pair) => {
            matches!(
                pair.op,
                Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom
            )
        }
        Expr::Between(_) | Expr::InList(_) => true,
        _ => false,
    }
}

fn operands_of(comparison: &mut Expr) -> Vec<&mut Expr> {
    match comparison {
        Expr::BinaryExpr(pair) => vec![&mut pair.left, &mut pair.right],
        Expr::Between(range) => vec![&mut range.expr, &mut range.low, &mut range.high],
        Expr::InList(list) => std::iter::once(list.expr.as_mut())
            .chain(&mut list.list)
            .collect(),
        _ => Vec::new(),
    }
}

/// A typed literal, such as `DATE '0001-01-01'`, is planned as a cast.
fn is_literal(expr: &Expr) -> bool {
    AnyCast::of(expr)
        .map_or(expr, |cast| cast.source)
        .as_literal()
        .is_some()
}

/// What replaces `operand` beside a value of the type `subject`, if anything does.
fn literal_for(subject: &DataType, operand: &Expr) -> Option<Expr> {
    let as_timestamp = |text: &Expr| {
        cast(
            text.clone(),
            DataType::Timestamp(TimeUnit::Nanosecond, None),
        )
    };
    match subject {
        // DataFusion would compare as floats, which have only 15 digits.
        exact if exact.is_integer() || exact.is_decimal() => {
            exact_number(&inexact_digits(operand)?)
        }
        // Rounded as the column's own values were, so that 0.1 finds a single-precision 0.1.
        DataType::Float32 => digits(operand)?
            .parse::<f32>()
            .ok()
            .filter(|value| value.is_finite())
            .map(lit),
        DataType::Float64 => digits(operand)?.parse::<f64>().ok().map(lit),
        // DataFusion would drop the time of day.
        DataType::Date32 | DataType::Date64 => {
            (!label_of(operand)?.is_date()).then(|| as_timestamp(operand))
        }
        // Text, such as a partition's `09` or `1.5`, is compared by its value.
        text if is_text(text) => match (operand.as_literal(), AnyCast::of(operand)) {
            (Some(ScalarValue::Int64(Some(value))), _)
                if value.unsigned_abs() <= MAX_EXACT_IN_A_FLOAT =>
            {
                Some(lit(*value as f64))
            }
            (_, Some(typed))
                if typed.target == &DataType::Date32 && label_of(typed.source)?.is_date() =>
            {
                Some(as_timestamp(typed.source))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The digits of a number that DataFusion holds as a float or as text.
fn inexact_digits(operand: &Expr) -> Option<String> {
    match operand.as_literal()? {
        // Rust prints the shortest digits that give this float, which are the ones that were typed.
        ScalarValue::Float64(Some(value)) => Some(value.to_string()),
        _ => Some(text_of(operand)?.trim().to_owned()),
    }
}

/// The digits of a number of any type.
fn digits(operand: &Expr) -> Option<String> {
    match (operand.as_literal(), AnyCast::of(operand)) {
        (Some(number), _) if number.data_type().is_integer() && !number.is_null() => {
            Some(number.to_string())
        }
        (_, Some(typed)) if typed.target.is_decimal() => {
            let number = typed.source.as_literal()?.cast_to(typed.target).ok()?;
            Some(
                number
                    .cast_to(&DataType::Utf8)
                    .ok()?
                    .try_as_str()??
                    .to_owned(),
            )
        }
        _ => inexact_digits(operand),
    }
}

/// An integer or a decimal with just the digits that it needs. `None` if it needs more than 38.
fn exact_number(text: &str) -> Option<Expr> {
    let (unscaled, scale) = Literal::number(text).ok()?.as_decimal()?;
    if scale == 0
        && let Ok(integer) = i64::try_from(unscaled)
    {
        return Some(lit(integer));
    }
    let length = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
    let precision = u8::try_from(length.max(scale))
        .ok()
        .filter(|precision| *precision <= 38)?;
    Some(lit(ScalarValue::Decimal128(
        Some(unscaled),
        precision,
        i8::try_from(scale).ok()?,
    )))
}
