//! Writes a predicate as SQL.

use std::fmt::{self, Display, Formatter};

use super::literal::{Literal, Value};
use super::predicate::{Column, Node, Predicate, Test};

/// The SQL of the predicate, which parses back with the feature `predicate-sql`.
///
/// SQL has no place for the zone from [`Predicate::with_time_zone`], so that has to be set again.
impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_node(f, &self.0)
    }
}

fn write_node(f: &mut Formatter<'_>, node: &Node) -> fmt::Result {
    match node {
        Node::Test(column, test) => write_test(f, column, test, false),
        Node::Not(inner) => {
            if let Node::Test(column, test) = inner.as_ref() {
                return write_test(f, column, test, true);
            }
            f.write_str("NOT ")?;
            write_operand(f, inner)
        }
        Node::And(terms) => write_joined(f, terms, " AND "),
        Node::Or(terms) => write_joined(f, terms, " OR "),
        Node::InZone(zone_and_term) => write_node(f, &zone_and_term.1),
        Node::Constant(Some(true)) => f.write_str("TRUE"),
        Node::Constant(Some(false)) => f.write_str("FALSE"),
        Node::Constant(None) => f.write_str("NULL"),
    }
}

fn write_joined(f: &mut Formatter<'_>, terms: &[Node], operator: &str) -> fmt::Result {
    for (position, term) in terms.iter().enumerate() {
        if position > 0 {
            f.write_str(operator)?;
        }
        write_operand(f, term)?;
    }
    Ok(())
}

/// As [`write_node`], in parentheses where the operator around it could take the node apart.
fn write_operand(f: &mut Formatter<'_>, node: &Node) -> fmt::Result {
    match node {
        Node::InZone(zone_and_term) => write_operand(f, &zone_and_term.1),
        Node::And(_) | Node::Or(_) => {
            f.write_str("(")?;
            write_node(f, node)?;
            f.write_str(")")
        }
        _ => write_node(f, node),
    }
}

fn write_test(
    f: &mut Formatter<'_>,
    column: &Column,
    test: &Test,
    is_negated: bool,
) -> fmt::Result {
    // Quotes keep a name that is a keyword, or holds a dot, a name.
    let names: Vec<String> = column.0.iter().map(|name| quoted(name, '"')).collect();
    let column = names.join(".");
    let values: Vec<String> = test.literals().iter().map(literal_as_sql).collect();
    let values = values.join(", ");
    match (test, is_negated) {
        (Test::Less(_), false) => write!(f, "{column} < {values}"),
        (Test::Less(_), true) => write!(f, "{column} >= {values}"),
        (Test::LessOrEqual(_), false) => write!(f, "{column} <= {values}"),
        (Test::LessOrEqual(_), true) => write!(f, "{column} > {values}"),
        (Test::In(list), false) if list.literals.len() == 1 => write!(f, "{column} = {values}"),
        (Test::In(list), true) if list.literals.len() == 1 => write!(f, "{column} <> {values}"),
        (Test::In(_), false) => write!(f, "{column} IN ({values})"),
        (Test::In(_), true) => write!(f, "{column} NOT IN ({values})"),
        (Test::IsNull, false) => write!(f, "{column} IS NULL"),
        (Test::IsNull, true) => write!(f, "{column} IS NOT NULL"),
    }
}

fn literal_as_sql(literal: &Literal) -> String {
    match &literal.0 {
        Value::Null | Value::Boolean(_) => literal.to_string().to_uppercase(),
        Value::Number { digits, exponent } if (-38..0).contains(exponent) => {
            with_point(*digits, exponent.unsigned_abs() as usize)
        }
        Value::Number { .. } => literal.to_string(),
        Value::Double(value) if value.is_finite() => format!("{value:e}"),
        Value::Double(value) => format!("'{value}'"),
        Value::Text(text) => quoted(text, '\''),
        Value::Bytes(bytes) => {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            format!("X'{digits}'")
        }
        Value::Temporal(label) if label.is_date() => format!("DATE '{label}'"),
        Value::Temporal(label) => format!("TIMESTAMP '{label}'"),
    }
}

fn with_point(digits: i128, places: usize) -> String {
    let sign = if digits < 0 { "-" } else { "" };
    let padded = format!("{:0>width$}", digits.unsigned_abs(), width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    format!("{sign}{whole}.{fraction}")
}

/// SQL doubles a quote that is part of the text.
fn quoted(text: &str, quote: char) -> String {
    let escaped = text.replace(quote, &format!("{quote}{quote}"));
    format!("{quote}{escaped}{quote}")
}
