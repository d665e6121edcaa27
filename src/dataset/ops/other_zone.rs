//! An export to a cluster in another zone can keep instants or wall clocks. With sentinels, only the user knows which.

use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::tasks::FindMovingSentinel;
use crate::error::Result;

/// Fails before anything is written, if the user has not chosen and a sentinel would show another time on that cluster.
pub(super) fn require_choice_if_sentinels_move(executor: &mut Executor) -> Result<()> {
    let options = executor.options;
    if !options.write.is_legacy() || options.keep.is_some() {
        return Ok(());
    }
    let files = executor.dataset.files.iter();
    let files: Vec<_> = files
        .map(|file| Assignment::new(file.clone(), (), None))
        .collect();
    // A file that cannot be read is reported when its turn comes.
    executor.for_each(&FindMovingSentinel, &files, |_, found| match found {
        Ok(Some(refusal)) => Err(refusal),
        _ => Ok(()),
    })
}
