//! Makes queries work on 0001-01-01 and 9999-12-31, and makes a literal mean what it means in a [`Predicate`].
//!
//! Two rules do that, whatever the function or operator:
//!
//! 1. Timestamps are computed in microseconds. DataFusion turns to nanoseconds wherever it has to choose a type, and
//!    those span only 1677 to 2262. See [`micros`].
//! 2. Wall clocks and instants are converted by our own zone rules. Arrow's know no daylight saving time after 2099,
//!    and fail on the hour that is repeated each autumn. See [`clocks`].
//!
//! [`Predicate`]: crate::Predicate

mod clock_function;
mod clocks;
mod coercion;
mod comparisons;
mod literals;
mod micros;
mod rewrite;

use std::sync::Arc;

use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;

use coercion::coerce;
use micros::Narrowing;
use rewrite::rewrite_expressions;

pub(super) const RULE: &str = "parquet_rebase_timestamps";

/// A changed type passes through one `UNION` in each round of coercion. Deeper ones keep their nanoseconds.
const MAX_ROUNDS: usize = 16;

/// It has to run before DataFusion's own type coercion.
#[derive(Debug)]
pub(super) struct Timestamps;

impl AnalyzerRule for Timestamps {
    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let session_zone: Arc<str> = config
            .execution
            .time_zone
            .as_ref()
            .map_or("UTC", |zone| zone.as_str())
            .into();
        let target_schema = micros::schema_of_insert(&plan);

        let mut plan = rewrite_expressions(plan, &comparisons::align_literals)?.data;
        if let Some(narrowing) = Narrowing::for_plan(&plan, session_zone.clone())? {
            plan = rewrite_expressions(plan, &|expr, schema| {
                narrowing.written_by_user(expr, schema)
            })?
            .data;
            plan = coerce_in_micros(plan, &narrowing, config)?;
        } else {
            plan = rewrite_expressions(plan, &|expr, _| literals::type_text(expr, &session_zone))?
                .data;
            plan = coerce(plan, config)?;
        }
        if let Some(schema) = target_schema {
            plan = micros::with_inserted_types(plan, &schema)?;
        }
        Ok(rewrite_expressions(plan, &|expr, schema| {
            clocks::use_our_zones(expr, schema, &session_zone)
        })?
        .data)
    }

    fn name(&self) -> &str {
        RULE
    }
}

/// Lets DataFusion coerce, takes its casts to nanoseconds back, and lets it coerce again, until nothing changes.
///
/// The casts that return each time are those beside a value that really has nanoseconds, and they stay.
fn coerce_in_micros(
    plan: LogicalPlan,
    narrowing: &Narrowing,
    config: &ConfigOptions,
) -> Result<LogicalPlan> {
    let mut coerced = coerce(plan, config)?;
    for _ in 0..MAX_ROUNDS {
        let narrowed = rewrite_expressions(coerced.clone(), &|expr, schema| {
            narrowing.added_by_coercion(expr, schema)
        })?;
        if !narrowed.transformed {
            break;
        }
        let next = coerce(narrowed.data, config)?;
        if next == coerced {
            break;
        }
        coerced = next;
    }
    Ok(coerced)
}
