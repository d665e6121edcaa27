//! Resolves a predicate against a schema, and pushes its negations down to the tests.

use arrow::datatypes::{DataType, Fields, Schema};

use super::condition::{ColumnCheck, Condition, Join, PassingValues, ResolvedColumn};
use super::key::{Domain, invalid};
use super::key_set::KeySet;
use super::list::Keys;
use super::literal::{Literal, Value};
use super::predicate::{Column, Node, Predicate, Test};
use crate::arrays::leaves;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, Result};

const MAX_DEPTH: usize = 200;
/// How many names an error offers in place of an unknown one.
const MOST_NAMES_LISTED: usize = 30;

impl Condition {
    pub fn new(predicate: &Predicate, schema: &Schema) -> Result<Self> {
        let binder = Binder {
            fields: schema.fields(),
            zone: None,
            is_negated: false,
            depth: 0,
        };
        binder.bind(&predicate.0)
    }
}

/// What the nodes above the current one have settled.
#[derive(Clone, Copy)]
struct Binder<'a> {
    fields: &'a Fields,
    zone: Option<&'a TimeZone>,
    is_negated: bool,
    depth: usize,
}

impl<'a> Binder<'a> {
    fn bind(mut self, node: &'a Node) -> Result<Condition> {
        self.depth += 1;
        check_depth(self.depth)?;
        match node {
            // De Morgan's laws: under a negation, AND and OR change places.
            Node::And(terms) if self.is_negated => self.bind_terms(Join::Any, terms),
            Node::And(terms) => self.bind_terms(Join::All, terms),
            Node::Or(terms) if self.is_negated => self.bind_terms(Join::All, terms),
            Node::Or(terms) => self.bind_terms(Join::Any, terms),
            Node::Not(term) => {
                self.is_negated = !self.is_negated;
                self.bind(term)
            }
            Node::InZone(zone_and_term) => {
                let (zone, term) = zone_and_term.as_ref();
                self.zone = Some(zone);
                self.bind(term)
            }
            Node::Constant(Some(value)) => Ok(Condition::constant(*value != self.is_negated)),
            Node::Constant(None) => Ok(Condition::constant(false)),
            Node::Test(column, test) => self.bind_test(column, test),
        }
    }

    fn bind_terms(self, join: Join, terms: &'a [Node]) -> Result<Condition> {
        let terms = terms
            .iter()
            .map(|term| self.bind(term))
            .collect::<Result<_>>()?;
        Ok(Condition::Joined(join, terms))
    }

    fn bind_test(self, column: &Column, test: &Test) -> Result<Condition> {
        let resolved = resolve_column(column, self.fields)?;
        match self.passing_values(resolved.field.data_type(), test) {
            Ok(Some(passing)) => Ok(Condition::Check(ColumnCheck {
                column: resolved,
                passing,
            })),
            Ok(None) => Ok(Condition::constant(false)),
            Err(error) => Err(error.in_column(&column.to_string())),
        }
    }

    /// `None` if no row can pass.
    fn passing_values(self, data_type: &DataType, test: &Test) -> Result<Option<PassingValues>> {
        if matches!(test, Test::IsNull) {
            return Ok(Some(if self.is_negated {
                PassingValues::NotNull
            } else {
                PassingValues::Null
            }));
        }
        if data_type.is_null() {
            return Ok(None);
        }

        let domain = Domain::of(data_type)?;
        let keys = match test {
            Test::In(list) => list.keys(domain, self.zone, || self.keys(domain, test))?,
            _ => self.keys(domain, test)?,
        };
        // Against a NULL a test is never false, so its negation is never true.
        if test.has_null() && self.is_negated {
            return Ok(None);
        }
        Ok(Some(match keys {
            Keys::Integers(keys) => {
                PassingValues::Integers(domain, keys.complement_if(self.is_negated))
            }
            Keys::Bytes(keys) => PassingValues::Bytes(keys.complement_if(self.is_negated)),
        }))
    }

    fn keys(self, domain: Domain, test: &Test) -> Result<Keys> {
        let values: Vec<&Literal> = test
            .literals()
            .iter()
            .filter(|literal| literal.0 != Value::Null)
            .collect();
        if domain == Domain::Bytes {
            return Ok(Keys::Bytes(byte_keys(test, &values)?));
        }
        Ok(Keys::Integers(self.integer_keys(domain, test, &values)?))
    }

    /// The keys that pass `test`, whose literals other than NULL are `values`.
    fn integer_keys(
        self,
        domain: Domain,
        test: &Test,
        values: &[&Literal],
    ) -> Result<KeySet<i128>> {
        let mut positions = Vec::with_capacity(values.len());
        for literal in values {
            positions.push(domain.position(literal, self.zone)?);
        }
        Ok(match (test, positions.first()) {
            (Test::Less(_), Some(limit)) if limit.is_exact => KeySet::below(limit.floor),
            (Test::Less(_) | Test::LessOrEqual(_), Some(limit)) => KeySet::below(limit.floor + 1),
            _ => {
                // No value of the column equals a literal that falls between two keys.
                positions.retain(|position| position.is_exact);
                KeySet::list(
                    positions.iter().map(|position| position.floor).collect(),
                    |key| key + 1,
                )
            }
        })
    }
}

/// As [`Binder::integer_keys`], for text and bytes.
fn byte_keys(test: &Test, values: &[&Literal]) -> Result<KeySet<Vec<u8>>> {
    let least_above = |key: &Vec<u8>| [key.as_slice(), &[0]].concat();
    let mut keys = Vec::with_capacity(values.len());
    for literal in values {
        keys.push(Domain::Bytes.bytes(literal)?);
    }
    Ok(match (test, keys.first()) {
        (Test::Less(_), Some(limit)) => KeySet::below(limit.clone()),
        (Test::LessOrEqual(_), Some(limit)) => KeySet::below(least_above(limit)),
        _ => KeySet::list(keys, least_above),
    })
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        let error = invalid(format!(
            "the predicate nests more than {MAX_DEPTH} levels deep"
        ));
        return Err(error.with_advice("use IN for long lists"));
    }
    Ok(())
}

/// The position of the field called `name`: exactly so, or else as the only one in another letter case.
pub(crate) fn find_field(fields: &Fields, name: &str) -> Option<usize> {
    if let Some((position, _)) = fields.find(name) {
        return Some(position);
    }
    let name = name.to_lowercase();
    let alike: Vec<usize> = (0..fields.len())
        .filter(|position| fields[*position].name().to_lowercase() == name)
        .collect();
    match alike[..] {
        [only] => Some(only),
        _ => None,
    }
}

pub(crate) fn unknown_column(name: &str, fields: &Fields) -> Error {
    if fields.is_empty() {
        return invalid("there is no such column; only structs have fields".to_owned())
            .in_column(name);
    }
    let mut names: Vec<String> = fields
        .iter()
        .take(MOST_NAMES_LISTED)
        .map(|field| format!("{:?}", field.name()))
        .collect();
    if fields.len() > MOST_NAMES_LISTED {
        names.push("...".to_owned());
    }
    invalid(format!(
        "there is no such column; choose from {}",
        names.join(", ")
    ))
    .in_column(name)
}

pub(super) fn resolve_column(column: &Column, top_level: &Fields) -> Result<ResolvedColumn> {
    let mut candidates = top_level.clone();
    let mut names = Vec::new();
    let mut own_leaves = 0..0;
    let mut found = None;
    for name in &column.0 {
        let Some(position) = find_field(&candidates, name) else {
            return Err(unknown_column(&column.to_string(), &candidates));
        };
        let within_parent = leaves::ranges(&candidates).swap_remove(position);
        own_leaves = own_leaves.start + within_parent.start..own_leaves.start + within_parent.end;

        let field = candidates[position].clone();
        names.push(field.name().clone());
        candidates = match field.data_type() {
            DataType::Struct(inner) => inner.clone(),
            _ => Fields::empty(),
        };
        found = Some(field);
    }
    let field = found.ok_or_else(|| unknown_column("", top_level))?;
    Ok(ResolvedColumn {
        names,
        field,
        leaves: own_leaves,
    })
}
