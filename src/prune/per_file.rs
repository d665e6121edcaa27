//! Restates a predicate on a table for one of its files, which may lack columns or spell them otherwise.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Float64Array, RecordBatch,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Fields};

use super::bind::{check_depth, resolve_column};
use super::condition::ResolvedColumn;
use super::key::invalid;
use super::literal::{Literal, Value};
use super::predicate::{Column, Node, Predicate, Test};
use crate::arrays::leaves::value_type;
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;
use crate::error::Result;
use crate::schema_evolution::names::{LetterCase, twins};

pub(crate) struct FileInTable<'a> {
    /// The table's columns, with the partition columns last.
    table: &'a Fields,
    file: &'a Fields,
    /// The same fields under the names that a restated predicate uses.
    spelling: &'a Fields,
    /// For each column of the table that files store, its position in this file.
    pub positions: Vec<Option<usize>>,
    /// One row, with this file's partition values.
    partitions: &'a RecordBatch,
}

impl<'a> FileInTable<'a> {
    pub fn new(table: &'a Fields, file: &'a Fields, partitions: &'a RecordBatch) -> Self {
        let stored: Fields = table[..table.len() - partitions.num_columns()].into();
        Self {
            table,
            file,
            spelling: file,
            positions: twins(&stored, file, LetterCase::IsIgnored),
            partitions,
        }
    }

    /// For a file that stores its columns under other names than it shows. `stored` has the same shape.
    pub fn spelled_as(self, stored: &'a Fields) -> Self {
        Self {
            spelling: stored,
            ..self
        }
    }

    /// `predicate` with its tests of partition columns and of missing columns answered, and the others renamed.
    pub fn restate(&self, predicate: &Predicate) -> Result<Predicate> {
        Ok(Predicate(self.restate_node(&predicate.0, None, 1)?))
    }

    fn restate_node(&self, node: &Node, zone: Option<&TimeZone>, depth: usize) -> Result<Node> {
        check_depth(depth)?;
        let each = |terms: &[Node]| {
            terms
                .iter()
                .map(|term| self.restate_node(term, zone, depth + 1))
                .collect::<Result<_>>()
        };
        Ok(match node {
            Node::And(terms) => Node::And(each(terms)?),
            Node::Or(terms) => Node::Or(each(terms)?),
            Node::Not(term) => Node::Not(Box::new(self.restate_node(term, zone, depth + 1)?)),
            Node::InZone(inner) => {
                let (zone, term) = inner.as_ref();
                Node::InZone(Box::new((
                    zone.clone(),
                    self.restate_node(term, Some(zone), depth + 1)?,
                )))
            }
            Node::Constant(_) => node.clone(),
            Node::Test(column, test) => {
                self.restate_test(&resolve_column(column, self.table)?, test, zone)?
            }
        })
    }

    fn restate_test(
        &self,
        in_table: &ResolvedColumn,
        test: &Test,
        zone: Option<&TimeZone>,
    ) -> Result<Node> {
        let name = &in_table.names[0];
        if let Some(value) = self.partitions.column_by_name(name) {
            return answer_for_partition(name, value, test, zone)
                .map_err(|error| error.in_column(name));
        }
        let Some((column, stored_type)) = self.in_file(&in_table.names) else {
            // The column is null in every row of this file.
            return Ok(Node::Constant(matches!(test, Test::IsNull).then_some(true)));
        };
        let is_widened_float = value_type(in_table.field.data_type()) == &DataType::Float64
            && matches!(
                value_type(stored_type),
                DataType::Float16 | DataType::Float32
            );
        Ok(Node::Test(
            column,
            if is_widened_float {
                with_doubles(test)
            } else {
                test.clone()
            },
        ))
    }

    /// The file's own spelling and type of the column that the table calls `names`.
    fn in_file(&self, names: &[String]) -> Option<(Column, &'a DataType)> {
        let (position, mut in_table) = self.table.find(names.first()?)?;
        let position = self.positions[position]?;
        let mut in_file = &self.file[position];
        let mut spelled = &self.spelling[position];
        let mut column = Column::new(spelled.name());
        for name in &names[1..] {
            let (
                DataType::Struct(table_fields),
                DataType::Struct(file_fields),
                DataType::Struct(spelling),
            ) = (
                in_table.data_type(),
                in_file.data_type(),
                spelled.data_type(),
            )
            else {
                return None;
            };
            let (position, field) = table_fields.find(name)?;
            let position = twins(table_fields, file_fields, LetterCase::IsIgnored)[position]?;
            in_table = field;
            in_file = &file_fields[position];
            spelled = &spelling[position];
            column = column.field(spelled.name());
        }
        Some((column, in_file.data_type()))
    }
}

/// Keeps the numbers of `test` from being rounded to a file's single precision, which the table does not have.
fn with_doubles(test: &Test) -> Test {
    let as_double = |literal: &Literal| {
        let digits = match &literal.0 {
            Value::Number { digits, exponent } => format!("{digits}e{exponent}"),
            Value::Text(text) => text.trim().to_owned(),
            _ => return literal.clone(),
        };
        digits
            .parse()
            .map_or_else(|_| literal.clone(), |value| Literal(Value::Double(value)))
    };
    match test {
        Test::Less(literal) => Test::Less(as_double(literal)),
        Test::LessOrEqual(literal) => Test::LessOrEqual(as_double(literal)),
        Test::In(list) => Test::In(Arc::new(list.literals.iter().map(as_double).collect())),
        Test::IsNull => Test::IsNull,
    }
}

/// Whether any row can pass `predicate` in a file with these `partitions`, which are one row. Its columns are unknown.
pub(crate) fn may_pass(predicate: &Predicate, partitions: &RecordBatch) -> bool {
    can_be(true, &predicate.0, partitions, None, 1)
}

/// Whether `node` can come out as `wanted`. A test that cannot be answered here can come out either way.
fn can_be(
    wanted: bool,
    node: &Node,
    partitions: &RecordBatch,
    zone: Option<&TimeZone>,
    depth: usize,
) -> bool {
    if check_depth(depth).is_err() {
        return true;
    }
    let term_can_be = |term| can_be(wanted, term, partitions, zone, depth + 1);
    match (node, wanted) {
        (Node::And(terms), true) | (Node::Or(terms), false) => terms.iter().all(term_can_be),
        (Node::And(terms), false) | (Node::Or(terms), true) => terms.iter().any(term_can_be),
        (Node::Not(term), _) => can_be(!wanted, term, partitions, zone, depth + 1),
        (Node::InZone(inner), _) => can_be(wanted, &inner.1, partitions, Some(&inner.0), depth + 1),
        (Node::Constant(answer), _) => *answer == Some(wanted),
        (Node::Test(column, test), _) => {
            let answer = || {
                let name = &resolve_column(column, partitions.schema_ref().fields())
                    .ok()?
                    .names[0];
                answer_for_partition(name, partitions.column_by_name(name)?, test, zone).ok()
            };
            match answer() {
                Some(Node::Constant(answer)) => answer == Some(wanted),
                _ => true,
            }
        }
    }
}

fn answer_for_partition(
    name: &str,
    value: &ArrayRef,
    test: &Test,
    zone: Option<&TimeZone>,
) -> Result<Node> {
    if value.is_null(0) {
        return Ok(Node::Constant(matches!(test, Test::IsNull).then_some(true)));
    }
    let value = match (value.as_string_opt::<i32>(), test.first_typed_literal()) {
        (Some(text), Some(literal)) => by_value(text.value(0), literal, zone)?,
        _ => value.clone(),
    };
    let row = RecordBatch::try_from_iter([(name, value)])?;

    let mut predicate = Predicate(Node::Test(Column::new(name), test.clone()));
    if let Some(zone) = zone {
        predicate = predicate.with_time_zone(zone.clone());
    }
    // A test against NULL neither holds nor fails.
    let holds = predicate.evaluate(&row)?.value(0);
    let is_unknown = !holds && test.has_null();
    Ok(Node::Constant((!is_unknown).then_some(holds)))
}

/// The text of a partition, such as `09`, as a value of the literal's kind.
fn by_value(text: &str, literal: &Literal, zone: Option<&TimeZone>) -> Result<ArrayRef> {
    let value = match literal.0 {
        Value::Temporal(other) => timestamp_of(text, other, zone)?,
        Value::Boolean(_) => text
            .to_lowercase()
            .parse()
            .ok()
            .map(|value| Arc::new(BooleanArray::from(vec![Some(value)])) as _),
        Value::Double(_) => text
            .parse::<f64>()
            .ok()
            .map(|value| Arc::new(Float64Array::from(vec![value])) as _),
        _ => decimal_of(text),
    };
    value.ok_or_else(|| {
        invalid(format!(
            "the partition value {text:?} cannot be compared with {literal}; compare it with text"
        ))
    })
}

fn decimal_of(text: &str) -> Option<ArrayRef> {
    let (unscaled, scale) = Literal::number(text).ok()?.as_decimal()?;
    let decimal = Decimal128Array::from(vec![unscaled])
        .with_precision_and_scale(DECIMAL128_MAX_PRECISION, scale.try_into().ok()?);
    Some(Arc::new(decimal.ok()?))
}

fn timestamp_of(text: &str, other: Label, zone: Option<&TimeZone>) -> Result<Option<ArrayRef>> {
    let Ok(mut label) = text.parse::<Label>() else {
        return Ok(None);
    };
    if other.is_instant()
        && let Some(zone) = zone
    {
        label = label.to_instant(zone)?;
    }
    let Ok(micros) = i64::try_from(label.nanos().div_euclid(1000)) else {
        return Ok(None);
    };
    let timestamps = TimestampMicrosecondArray::from(vec![micros]);
    Ok(Some(Arc::new(
        timestamps.with_timezone_opt(label.is_instant().then_some("UTC")),
    )))
}
