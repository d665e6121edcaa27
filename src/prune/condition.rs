//! A predicate once it is resolved against a schema: a tree of tests on columns, without negations.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow::datatypes::FieldRef;

use super::key::Domain;
use super::key_set::KeySet;

/// The condition that a predicate is true. Without negation, SQL's unknown can count as false.
#[derive(Debug)]
pub(crate) enum Condition {
    /// Of no terms, `All` is always true and `Any` always false.
    Joined(Join, Vec<Condition>),
    Check(ColumnCheck),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Join {
    All,
    Any,
}

#[derive(Debug)]
pub(crate) struct ColumnCheck {
    pub(super) column: ResolvedColumn,
    pub(super) passing: PassingValues,
}

#[derive(Debug)]
pub(super) struct ResolvedColumn {
    /// The path to the column, spelled as the schema spells it.
    pub names: Vec<String>,
    pub field: FieldRef,
    pub leaves: Range<usize>,
}

/// The values of a column that pass a check. Only `Null` lets a null pass.
#[derive(Debug)]
pub(super) enum PassingValues {
    Null,
    NotNull,
    Integers(Domain, KeySet<i128>),
    Bytes(KeySet<Vec<u8>>),
}

impl Condition {
    pub(super) fn constant(value: bool) -> Self {
        let join = if value { Join::All } else { Join::Any };
        Self::Joined(join, Vec::new())
    }

    /// Works the tree out from its leaves: `of_check` gives the result of a check, and `join` combines results.
    pub(super) fn fold<'a, T>(
        &'a self,
        of_check: &mut impl FnMut(&'a ColumnCheck) -> T,
        join: &impl Fn(Join, Vec<T>) -> T,
    ) -> T {
        match self {
            Self::Check(check) => of_check(check),
            Self::Joined(kind, terms) => {
                let results = terms.iter().map(|term| term.fold(of_check, join)).collect();
                join(*kind, results)
            }
        }
    }

    fn checks(&self) -> Vec<&ColumnCheck> {
        match self {
            Self::Check(check) => vec![check],
            Self::Joined(_, terms) => terms.iter().flat_map(Self::checks).collect(),
        }
    }

    #[cfg(feature = "dataset")]
    pub fn reads_column(&self, name: &str) -> bool {
        self.checks()
            .iter()
            .any(|check| check.column.names[0] == name)
    }

    /// The leaves that evaluation reads, in order.
    pub fn leaves(&self) -> Vec<usize> {
        let mut leaves = BTreeSet::new();
        for check in self.checks() {
            leaves.extend(check.column.leaves.clone());
        }
        leaves.into_iter().collect()
    }
}
