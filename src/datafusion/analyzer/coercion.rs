//! DataFusion's type coercion, kept from converting dates and times by itself.
//!
//! Where a function's argument is a literal, coercion converts it on the spot, by Arrow's zone rules. Behind a cast to its
//! own type the literal is safe: it gets a second cast, which our rules can see.

use datafusion::common::DFSchema;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;

use super::literals::label_of;
use super::rewrite::{AnyCast, rewrite_expressions, type_of};

pub(super) fn coerce(plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
    let shielded = rewrite_expressions(plan, &shield_arguments)?;
    let coerced = TypeCoercion::new().analyze(shielded.data, config)?;
    if !shielded.transformed {
        return Ok(coerced);
    }
    Ok(rewrite_expressions(coerced, &remove_shield)?.data)
}

fn names_a_time(expr: &Expr) -> bool {
    let is_temporal = expr
        .as_literal()
        .is_some_and(|value| value.data_type().is_temporal());
    is_temporal || label_of(expr).is_some()
}

fn shield_arguments(expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
    let Expr::ScalarFunction(call) = expr else {
        return Ok(None);
    };
    if !call.args.iter().any(names_a_time) {
        return Ok(None);
    }
    let mut arguments = call.args.clone();
    for argument in &mut arguments {
        if names_a_time(argument) {
            *argument = cast(argument.clone(), type_of(argument, schema));
        }
    }
    Ok(Some(call.func.call(arguments)))
}

fn remove_shield(expr: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
    if let Some(cast) = AnyCast::of(expr)
        && names_a_time(cast.source)
        && *cast.target == type_of(cast.source, schema)
    {
        return Ok(Some(cast.source.clone()));
    }
    Ok(None)
}
