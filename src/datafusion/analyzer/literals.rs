//! Reads the text of a timestamp literal as a [`Label`], as predicates do.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, lit};

use super::rewrite::{AnyCast, Zone};
use crate::arrays::ticks::nanos_per_tick;
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;

pub(super) fn text_of(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

pub(super) fn label_of(expr: &Expr) -> Option<Label> {
    text_of(expr)?.parse().ok()
}

/// The constant that a cast of text to a timestamp stands for, in the cast's own unit.
pub(super) fn type_text(expr: &Expr, session_zone: &Arc<str>) -> Result<Option<Expr>> {
    let Some(cast) = AnyCast::of(expr) else {
        return Ok(None);
    };
    match (label_of(cast.source), cast.target) {
        (Some(label), DataType::Timestamp(unit, zone)) => {
            constant(label, *unit, zone, session_zone)
        }
        _ => Ok(None),
    }
}

/// `label` as a timestamp in `zone`, or `None` if `unit` cannot hold it.
///
/// A label with an offset is an instant even where no zone is asked for. DataFusion would keep its UTC wall clock.
pub(super) fn constant(
    label: Label,
    unit: TimeUnit,
    zone: &Zone,
    session_zone: &Arc<str>,
) -> Result<Option<Expr>> {
    let (label, zone) = match zone {
        Some(id) => (label.to_instant(&id.parse::<TimeZone>()?)?, zone.clone()),
        None if label.is_instant() => (label, Some(session_zone.clone())),
        None => (label, None),
    };
    let Ok(ticks) = i64::try_from(label.nanos().div_euclid(nanos_per_tick(unit).into())) else {
        return Ok(None);
    };
    Ok(Some(lit(match unit {
        TimeUnit::Second => ScalarValue::TimestampSecond(Some(ticks), zone),
        TimeUnit::Millisecond => ScalarValue::TimestampMillisecond(Some(ticks), zone),
        TimeUnit::Microsecond => ScalarValue::TimestampMicrosecond(Some(ticks), zone),
        TimeUnit::Nanosecond => ScalarValue::TimestampNanosecond(Some(ticks), zone),
    })))
}

/// Microseconds, unless `label` has digits below them.
pub(super) fn widest_unit_for(label: Label) -> TimeUnit {
    if label.nanos() % 1000 == 0 {
        TimeUnit::Microsecond
    } else {
        TimeUnit::Nanosecond
    }
}

/// The label of a timestamp constant.
pub(super) fn label_of_constant(expr: &Expr) -> Option<Label> {
    let (ticks, unit, zone) = expr.as_literal()?.try_as_timestamp()?;
    let nanos = i128::from(ticks) * i128::from(nanos_per_tick(unit));
    Some(Label::of_timestamp(nanos, zone.is_some()))
}
