//! Predicates as callers build them.

use std::fmt;
use std::sync::Arc;

use super::list::List;
use super::literal::{Literal, Value};
use crate::calendar::zone::TimeZone;

/// A column to test: a top-level one, or a field inside structs.
///
/// A name matches exactly, or else without regard to letter case if only one column does.
///
/// ```
/// use parquet_rebase::Column;
///
/// assert_eq!(Column::new("order").field("placed").to_string(), "order.placed");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column(pub(super) Vec<String>);

/// A condition on rows, with SQL's logic for nulls: a row is kept only if the condition is true.
///
/// As in Spark, NaN equals NaN and is greater than every other number.
///
/// It compares integers, floats, decimals, text, bytes, booleans, dates and timestamps. Any other type can be tested with
/// [`Column::is_null`]. Dates and timestamps are proleptic labels, as text or as a [`Label`](crate::calendar::Label). A predicate
/// nests at most 200 levels deep, and displays as SQL.
///
/// A reader skips row groups by their statistics and bloom filters, and pages by the page index. It tests the remaining rows
/// before it decodes the other columns. The async reader never fetches a skipped page, unless you turn the predicate cache on.
///
/// ```
/// use parquet_rebase::{Column, ParquetRecordBatchReaderBuilder};
///
/// let predicate = Column::new("day").eq("0001-01-01").and(!Column::new("id").is_null());
/// let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
/// let builder = ParquetRecordBatchReaderBuilder::try_new(file)?.with_predicate(predicate)?;
/// let only_days = parquet_rebase::parquet::arrow::ProjectionMask::columns(builder.parquet_schema(), ["day"]);
/// assert_eq!(builder.with_projection(only_days).build()?.next().unwrap()?.num_rows(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predicate(pub(super) Node);

#[derive(Clone, Debug)]
pub(super) enum Node {
    Test(Column, Test),
    And(Vec<Node>),
    Or(Vec<Node>),
    Not(Box<Node>),
    InZone(Box<(TimeZone, Node)>),
    /// `None` is SQL's unknown.
    Constant(Option<bool>),
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Less(Literal),
    LessOrEqual(Literal),
    In(Arc<List>),
    IsNull,
}

impl Test {
    pub fn literals(&self) -> &[Literal] {
        match self {
            Self::Less(literal) | Self::LessOrEqual(literal) => std::slice::from_ref(literal),
            Self::In(list) => &list.literals,
            Self::IsNull => &[],
        }
    }

    pub fn has_null(&self) -> bool {
        match self {
            Self::In(list) => list.has_null,
            _ => self
                .literals()
                .iter()
                .any(|literal| literal.0 == Value::Null),
        }
    }

    #[cfg_attr(
        not(feature = "dataset"),
        allow(dead_code, reason = "only partitions ask")
    )]
    pub fn first_typed_literal(&self) -> Option<&Literal> {
        match self {
            Self::In(list) => list.literals.get(list.first_typed?),
            _ => self.literals().first().filter(|literal| literal.is_typed()),
        }
    }
}

impl Column {
    /// The top-level column of that name. A dot is part of the name.
    pub fn new(name: impl Into<String>) -> Self {
        Self(vec![name.into()])
    }

    /// The field of that name inside this struct column.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.0.push(name.into());
        self
    }

    fn test(self, test: Test) -> Predicate {
        Predicate(Node::Test(self, test))
    }

    /// `column = value`
    pub fn eq(self, value: impl Into<Literal>) -> Predicate {
        self.is_in([value])
    }

    /// `column <> value`
    pub fn not_eq(self, value: impl Into<Literal>) -> Predicate {
        !self.is_in([value])
    }

    /// `column < value`
    pub fn lt(self, value: impl Into<Literal>) -> Predicate {
        self.test(Test::Less(value.into()))
    }

    /// `column <= value`
    pub fn lt_eq(self, value: impl Into<Literal>) -> Predicate {
        self.test(Test::LessOrEqual(value.into()))
    }

    /// `column > value`
    pub fn gt(self, value: impl Into<Literal>) -> Predicate {
        !self.lt_eq(value)
    }

    /// `column >= value`
    pub fn gt_eq(self, value: impl Into<Literal>) -> Predicate {
        !self.lt(value)
    }

    /// `column BETWEEN low AND high`, both ends included.
    pub fn between(self, low: impl Into<Literal>, high: impl Into<Literal>) -> Predicate {
        self.clone().gt_eq(low).and(self.lt_eq(high))
    }

    /// `column IN (values)`. The list may be of any length and in any order.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Literal>>) -> Predicate {
        self.test(Test::In(Arc::new(
            values.into_iter().map(Into::into).collect(),
        )))
    }

    /// `column IS NULL`
    pub fn is_null(self) -> Predicate {
        self.test(Test::IsNull)
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

impl Predicate {
    /// `self AND other`
    pub fn and(self, other: Self) -> Self {
        let mut terms = if let Node::And(terms) = self.0 {
            terms
        } else {
            vec![self.0]
        };
        terms.push(other.0);
        Self(Node::And(terms))
    }

    /// `self OR other`
    pub fn or(self, other: Self) -> Self {
        let mut terms = if let Node::Or(terms) = self.0 {
            terms
        } else {
            vec![self.0]
        };
        terms.push(other.0);
        Self(Node::Or(terms))
    }

    /// The zone of literals without an offset that are compared with instants. Without it, they are an error.
    ///
    /// A reader's options do not set it. Their zone is that of the file's writer.
    pub fn with_time_zone(self, zone: TimeZone) -> Self {
        Self(Node::InZone(Box::new((zone, self.0))))
    }
}

impl std::ops::Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self(if let Node::Not(inner) = self.0 {
            *inner
        } else {
            Node::Not(Box::new(self.0))
        })
    }
}

/// `TRUE` or `FALSE`, for every row.
impl From<bool> for Predicate {
    fn from(value: bool) -> Self {
        Self(Node::Constant(Some(value)))
    }
}
