//! Resolves a predicate against a schema, and pushes its negations down to the tests.

use std::ops::Range;

use arrow::datatypes::{DataType, FieldRef, Fields, Schema};

use super::key::{Domain, KeySet, invalid};
use super::literal::{Literal, Value};
use super::predicate::{Column, Node, Predicate, Test};
use crate::arrays::leaves;
use crate::calendar::zone::TimeZone;
use crate::error::Result;

const MAX_DEPTH: usize = 200;

/// The condition that a predicate is true. Without negation, SQL's unknown can count as false.
#[derive(Debug)]
pub(crate) enum Bound {
    All(Vec<Bound>),
    Any(Vec<Bound>),
    Check(Check),
}

#[derive(Debug)]
pub(crate) struct Check {
    pub(super) column: Located,
    pub(super) wanted: Wanted,
}

#[derive(Debug)]
pub(super) struct Located {
    pub names: Vec<String>,
    pub field: FieldRef,
    pub leaves: Range<usize>,
}

#[derive(Debug)]
pub(super) enum Wanted {
    Null,
    NotNull,
    Integers(Domain, KeySet<i128>),
    Bytes(KeySet<Vec<u8>>),
}

impl Bound {
    pub fn new(predicate: &Predicate, schema: &Schema) -> Result<Self> {
        Binder {
            fields: schema.fields(),
            zone: None,
            is_negated: false,
            depth: 0,
        }
        .bind(&predicate.0)
    }

    fn constant(value: bool) -> Self {
        if value {
            Self::All(Vec::new())
        } else {
            Self::Any(Vec::new())
        }
    }

    /// Folds the tree, with `check` for its tests.
    pub(super) fn fold<'a, T>(
        &'a self,
        check: &mut impl FnMut(&'a Check) -> T,
        join: &impl Fn(bool, Vec<T>) -> T,
    ) -> T {
        match self {
            Self::Check(test) => check(test),
            Self::All(terms) | Self::Any(terms) => join(
                matches!(self, Self::All(_)),
                terms.iter().map(|term| term.fold(check, join)).collect(),
            ),
        }
    }

    pub(super) fn checks(&self) -> Vec<&Check> {
        self.fold(&mut |check| vec![check], &|_, parts| parts.concat())
    }

    #[cfg(feature = "dataset")]
    pub fn reads_column(&self, name: &str) -> bool {
        self.checks()
            .iter()
            .any(|check| check.column.names.first().is_some_and(|top| top == name))
    }

    /// The leaves that evaluation reads, in order.
    pub fn leaves(&self) -> Vec<usize> {
        let leaves: std::collections::BTreeSet<usize> = self
            .checks()
            .iter()
            .flat_map(|check| check.column.leaves.clone())
            .collect();
        leaves.into_iter().collect()
    }
}

#[derive(Clone, Copy)]
struct Binder<'a> {
    fields: &'a Fields,
    zone: Option<&'a TimeZone>,
    is_negated: bool,
    depth: usize,
}

impl<'a> Binder<'a> {
    fn bind(mut self, node: &'a Node) -> Result<Bound> {
        self.depth += 1;
        check_depth(self.depth)?;
        match node {
            Node::And(terms) | Node::Or(terms) => {
                let terms = terms
                    .iter()
                    .map(|term| self.bind(term))
                    .collect::<Result<_>>()?;
                Ok(if matches!(node, Node::And(_)) != self.is_negated {
                    Bound::All(terms)
                } else {
                    Bound::Any(terms)
                })
            }
            Node::Not(term) => Self {
                is_negated: !self.is_negated,
                ..self
            }
            .bind(term),
            Node::InZone(inner) => Self {
                zone: Some(&inner.0),
                ..self
            }
            .bind(&inner.1),
            Node::Constant(value) => Ok(Bound::constant(*value == Some(!self.is_negated))),
            Node::Test(column, test) => {
                let located = locate(column, self.fields)?;
                let wanted = self
                    .wanted(located.field.data_type(), test)
                    .map_err(|error| error.in_column(&column.to_string()))?;
                Ok(wanted.map_or(Bound::constant(false), |wanted| {
                    Bound::Check(Check {
                        column: located,
                        wanted,
                    })
                }))
            }
        }
    }

    /// `None` if no row can pass.
    fn wanted(self, data_type: &DataType, test: &Test) -> Result<Option<Wanted>> {
        if matches!(test, Test::IsNull) {
            return Ok(Some(if self.is_negated {
                Wanted::NotNull
            } else {
                Wanted::Null
            }));
        }
        if data_type.is_null() {
            return Ok(None);
        }
        let literals = test.literals();
        let domain = Domain::of(data_type)?;
        let values: Vec<&Literal> = literals
            .iter()
            .filter(|literal| literal.0 != Value::Null)
            .collect();
        let wanted = if domain == Domain::Bytes {
            let next = |key: &Vec<u8>| [key.as_slice(), &[0]].concat();
            let keys: Vec<_> = values
                .iter()
                .map(|literal| domain.bytes(literal))
                .collect::<Result<_>>()?;
            let set = match (test, keys.first()) {
                (Test::Less(_), Some(key)) => KeySet::below(key.clone()),
                (Test::LessOrEqual(_), Some(key)) => KeySet::below(next(key)),
                _ => KeySet::list(keys, next),
            };
            Wanted::Bytes(set.complement_if(self.is_negated))
        } else {
            let keys: Vec<_> = values
                .iter()
                .map(|literal| domain.position(literal, self.zone))
                .collect::<Result<_>>()?;
            let set = match (test, keys.first()) {
                (Test::Less(_), Some(key)) => KeySet::below(key.floor + i128::from(!key.is_exact)),
                (Test::LessOrEqual(_), Some(key)) => KeySet::below(key.floor + 1),
                _ => KeySet::list(
                    keys.iter()
                        .filter(|key| key.is_exact)
                        .map(|key| key.floor)
                        .collect(),
                    |key| key + 1,
                ),
            };
            Wanted::Integers(domain, set.complement_if(self.is_negated))
        };
        // Against a NULL a test is never false, so its negation is never true.
        Ok((!self.is_negated || values.len() == literals.len()).then_some(wanted))
    }
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(invalid(format!(
            "the predicate nests more than {MAX_DEPTH} levels deep; use IN for long lists"
        )));
    }
    Ok(())
}

/// The position of the field called `name`: exactly so, or else as the only one in another letter case.
pub(crate) fn find_field(fields: &Fields, name: &str) -> Option<usize> {
    fields
        .iter()
        .position(|field| field.name() == name)
        .or_else(|| {
            let mut alike = (0..fields.len())
                .filter(|index| fields[*index].name().to_lowercase() == name.to_lowercase());
            alike.next().filter(|_| alike.next().is_none())
        })
}

pub(crate) fn unknown_column(name: &str, fields: &Fields) -> crate::Error {
    const LISTED: usize = 30;
    let names: Vec<_> = fields
        .iter()
        .take(LISTED)
        .map(|field| format!("{:?}", field.name()))
        .collect();
    let more = if fields.len() > LISTED { ", ..." } else { "" };
    let choices = if names.is_empty() {
        "only structs have fields".to_owned()
    } else {
        format!("choose from {}{more}", names.join(", "))
    };
    invalid(format!("there is no such column; {choices}")).in_column(name)
}

pub(super) fn locate(column: &Column, fields: &Fields) -> Result<Located> {
    let (mut fields, mut names, mut first_leaf, mut found) = (fields.clone(), Vec::new(), 0, None);
    for name in &column.0 {
        let index = find_field(&fields, name)
            .ok_or_else(|| unknown_column(&column.to_string(), &fields))?;
        first_leaf += fields[..index]
            .iter()
            .map(|field| leaves::count(field.data_type()))
            .sum::<usize>();
        let field = fields[index].clone();
        names.push(field.name().clone());
        fields = if let DataType::Struct(inner) = field.data_type() {
            inner.clone()
        } else {
            Fields::empty()
        };
        found = Some(field);
    }
    let field = found.ok_or_else(|| unknown_column("", &fields))?;
    Ok(Located {
        names,
        leaves: first_leaf..first_leaf + leaves::count(field.data_type()),
        field,
    })
}
