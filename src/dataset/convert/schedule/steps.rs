//! A run that is made of several conversions, one after the other.

use super::pass::Pass;
use super::tracker::Tracker;
use crate::dataset::convert::reporter::Reporter;
use crate::error::Result;

pub(crate) trait Steps: Send + Sync {
    /// The first pass of the next step, or `None` at the end. `ended` has followed the last pass of the step before.
    fn next(
        &mut self,
        ended: &mut Tracker,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>>;
}
