//! The values of an IN test. A list may be long and is asked about once for each file, so it remembers its answers.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::key::Domain;
use super::key_set::KeySet;
use super::literal::{Literal, Value};
use crate::calendar::zone::TimeZone;
use crate::error::Result;

pub(super) struct List {
    pub literals: Vec<Literal>,
    pub has_null: bool,
    /// The position of the first literal that [`Literal::is_typed`].
    pub first_typed: Option<usize>,
    /// The members, as keys of each kind of column that the list has met.
    known: Mutex<Vec<(Domain, Option<TimeZone>, Keys)>>,
}

/// The keys that pass a test, in the form that the column's [`Domain`] has.
#[derive(Clone)]
pub(super) enum Keys {
    Integers(KeySet<i128>),
    Bytes(KeySet<Vec<u8>>),
}

impl List {
    /// The keys in `domain` and `zone`, which `work_out` gives the first time.
    pub fn keys(
        &self,
        domain: Domain,
        zone: Option<&TimeZone>,
        work_out: impl FnOnce() -> Result<Keys>,
    ) -> Result<Keys> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        for (own_domain, own_zone, keys) in known.iter() {
            if *own_domain == domain && own_zone.as_ref() == zone {
                return Ok(keys.clone());
            }
        }
        let keys = work_out()?;
        known.push((domain, zone.cloned(), keys.clone()));
        Ok(keys)
    }
}

impl FromIterator<Literal> for List {
    fn from_iter<I: IntoIterator<Item = Literal>>(literals: I) -> Self {
        let literals = Vec::from_iter(literals);
        Self {
            has_null: literals.iter().any(|literal| literal.0 == Value::Null),
            first_typed: literals.iter().position(Literal::is_typed),
            known: Mutex::default(),
            literals,
        }
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.literals.fmt(f)
    }
}
