//! Tests a condition against bounds that come from outside a file, as those in the log of a table do.

use super::Literal;
use super::condition::{ColumnCheck, Condition, Join, PassingValues};
use super::key::Domain;

/// The least and the greatest value of a column. Either may be unknown.
type Bounds = (Option<Literal>, Option<Literal>);

impl Condition {
    /// Whether a row may pass if each column lies within the bounds that `bounds_of` gives for its path.
    pub fn may_hold_within(&self, bounds_of: impl Fn(&[String]) -> Bounds) -> bool {
        let mut of_check =
            |check: &ColumnCheck| may_pass(&check.passing, bounds_of(&check.column.names));
        self.fold(&mut of_check, &|join, results: Vec<bool>| match join {
            Join::All => !results.contains(&false),
            Join::Any => results.contains(&true),
        })
    }
}

fn may_pass(passing: &PassingValues, (least, greatest): Bounds) -> bool {
    match passing {
        PassingValues::Null | PassingValues::NotNull => true,
        PassingValues::Integers(domain, keys) => {
            let floor = |bound: Option<Literal>| Some(domain.position(&bound?, None).ok()?.floor);
            let low = floor(least).unwrap_or(i128::MIN);
            let high = floor(greatest).unwrap_or(i128::MAX);
            low > high || keys.overlaps(&low, &high)
        }
        PassingValues::Bytes(keys) => {
            let bytes = |bound: Option<Literal>| Domain::Bytes.bytes(&bound?).ok();
            match (bytes(least), bytes(greatest)) {
                (Some(low), Some(high)) => low > high || keys.overlaps(&low, &high),
                _ => true,
            }
        }
    }
}
