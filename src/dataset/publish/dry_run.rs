//! Makes the checks of another publisher, and writes nothing.

use super::publisher::{Attempt, Publisher, Target};
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::rewrite::Rewrite;
use crate::dataset::store::Lock;
use crate::error::Result;

pub(crate) struct DryRun<'a>(pub &'a dyn Publisher);

impl Publisher for DryRun<'_> {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        self.0.target(rewrite)
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        _: &Target,
        _: &dyn Lock,
        _: &mut FileProgress,
    ) -> Result<Attempt> {
        Ok(Attempt::Ended(FileResult::Done(rewrite.rehearse()?)))
    }
}
