//! Makes the checks of another publisher, and writes nothing.

use super::publisher::{Attempt, Publisher, Target};
use crate::convert::progress::FileProgress;
use crate::convert::result::FileResult;
use crate::convert::rewrite::Rewrite;
use crate::error::Result;
use crate::store::Claim;

pub(crate) struct DryRun<'a>(pub &'a dyn Publisher);

impl Publisher for DryRun<'_> {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        self.0.target(rewrite)
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        _: &Target,
        _: &dyn Claim,
        _: &mut FileProgress,
    ) -> Result<Attempt> {
        Ok(Attempt::Ended(FileResult::Done(rewrite.rehearse()?)))
    }
}
