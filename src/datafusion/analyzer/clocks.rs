//! Finds each place where a coerced plan goes between wall clocks and instants, and has a [`ClockFunction`] do it.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr, cast};

use super::clock_function::ClockFunction;
use super::literals::{self, label_of_constant, text_of};
use super::rewrite::{AnyCast, type_of};
use crate::arrays::leaves::is_text;
use crate::calendar::zone::TimeZone;

pub(super) fn use_our_zones(
    expr: &Expr,
    schema: &DFSchema,
    session_zone: &Arc<str>,
) -> Result<Option<Expr>> {
    if let Some(constant) = literals::type_text(expr, session_zone)? {
        // The plan is coerced, so a constant may stand in only if it has the cast's own type.
        if type_of(&constant, schema) == type_of(expr, schema) {
            return Ok(Some(constant));
        }
    }
    match (expr, AnyCast::of(expr)) {
        (_, Some(cast)) => of_cast(&cast, schema, session_zone),
        (Expr::ScalarFunction(call), _) => Ok(of_call(call, schema)),
        (Expr::BinaryExpr(pair), _) => Ok(of_interval(pair, schema)),
        _ => Ok(None),
    }
}

/// The zone of an instant's type, if its offset ever changes. Arrow is right about the others.
fn changing_zone(data_type: &DataType) -> Option<&Arc<str>> {
    let DataType::Timestamp(_, Some(id)) = data_type else {
        return None;
    };
    TimeZone::resolve(id)
        .is_some_and(|zone| !zone.is_fixed())
        .then_some(id)
}

fn wall_clock(instant: &Expr) -> Expr {
    ClockFunction::ToWallClock.call(instant.clone())
}

fn of_cast(written: &AnyCast, schema: &DFSchema, session_zone: &Arc<str>) -> Result<Option<Expr>> {
    let source = written.source;
    let source_type = type_of(source, schema);
    let is_wall_clock = |data_type: &DataType| {
        matches!(
            data_type,
            DataType::Timestamp(_, None) | DataType::Date32 | DataType::Date64
        )
    };

    if changing_zone(&source_type).is_some() {
        return Ok(match written.target {
            text if is_text(text) => Some(cast(
                ClockFunction::ToText.call(source.clone()),
                text.clone(),
            )),
            DataType::Time32(_) | DataType::Time64(_) => {
                Some(written.like_this(wall_clock(source), written.target.clone()))
            }
            target if is_wall_clock(target) => {
                Some(written.like_this(wall_clock(source), target.clone()))
            }
            _ => None,
        });
    }

    let DataType::Timestamp(unit, zone) = written.target else {
        return Ok(None);
    };
    if is_text(&source_type) {
        let function = ClockFunction::FromText {
            unit: *unit,
            zone: zone.clone(),
            session_zone: session_zone.clone(),
            is_try: written.is_try,
        };
        return Ok(Some(function.call(source.clone())));
    }
    let Some(id) = changing_zone(written.target).filter(|_| is_wall_clock(&source_type)) else {
        return Ok(None);
    };
    // A literal that the clocks skip is an error, as it is in a predicate. A computed value moves on, as in Spark.
    if let Some(label) = label_of_constant(source) {
        return literals::constant(label, *unit, zone, session_zone);
    }
    let in_unit = written.like_this(source.clone(), DataType::Timestamp(*unit, None));
    Ok(Some(ClockFunction::ToInstant(id.clone()).call(in_unit)))
}

/// A function that looks at the calendar gets the wall clock in place of the instant.
fn of_call(call: &ScalarFunction, schema: &DFSchema) -> Option<Expr> {
    let has_changing_zone = |instant: &Expr| changing_zone(&type_of(instant, schema)).is_some();
    let arguments = match (call.name(), call.args.as_slice()) {
        ("date_trunc", [granularity, timestamp]) => {
            let DataType::Timestamp(unit, _) = type_of(timestamp, schema) else {
                return None;
            };
            let function = ClockFunction::Truncate {
                stock: call.func.clone(),
                granularity: text_of(granularity)?.to_owned(),
            };
            return (unit != TimeUnit::Nanosecond || has_changing_zone(timestamp))
                .then(|| function.call(timestamp.clone()));
        }
        ("to_local_time", [instant]) if has_changing_zone(instant) => {
            return Some(wall_clock(instant));
        }
        ("to_date", [instant]) if has_changing_zone(instant) => vec![wall_clock(instant)],
        ("date_part", [part, instant])
            if has_changing_zone(instant) && !is_part_of_the_instant(text_of(part)?) =>
        {
            vec![part.clone(), wall_clock(instant)]
        }
        ("to_char", [instant, format])
            if has_changing_zone(instant) && !prints_the_instant(text_of(format)?) =>
        {
            vec![wall_clock(instant), format.clone()]
        }
        _ => return None,
    };
    Some(call.func.call(arguments))
}

fn is_part_of_the_instant(part: &str) -> bool {
    let part = part.to_lowercase();
    part.contains("epoch") || part.contains("timezone")
}

/// Whether a `strftime` format shows the zone, the offset, or the seconds since 1970.
fn prints_the_instant(format: &str) -> bool {
    let mut specifiers = format.split('%').skip(1);
    specifiers.any(|specifier| {
        specifier
            .trim_start_matches([':', '#', '-', '_', '0'])
            .starts_with(['z', 'Z', 's', '+'])
    })
}

/// Whole days and months are added to the wall clock.
fn of_interval(pair: &BinaryExpr, schema: &DFSchema) -> Option<Expr> {
    let Some(ScalarValue::IntervalMonthDayNano(Some(interval))) = pair.right.as_literal() else {
        return None;
    };
    if !matches!(pair.op, Operator::Plus | Operator::Minus) || interval.nanoseconds != 0 {
        return None;
    }
    let zone = changing_zone(&type_of(&pair.left, schema))?.clone();
    let moved = binary_expr(wall_clock(&pair.left), pair.op, pair.right.as_ref().clone());
    Some(ClockFunction::ToInstant(zone).call(moved))
}
