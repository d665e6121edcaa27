//! The one way by which a file is converted, whatever becomes of its output.

use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::rewrite::Rewrite;
use crate::dataset::source::Dataset;
use crate::dataset::store::{Conflict, Location, Lock, Precondition};
use crate::dataset::table::DataFile;
use crate::error::{ErrorKind, Result};

pub(crate) trait Publisher {
    /// Where the output goes, or `None` if it is there already. It writes nothing, but may choose the output's format.
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>>;

    /// Writes the output, and puts it there.
    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        lock: &dyn Lock,
        progress: &mut FileProgress,
    ) -> Result<Attempt>;
}

pub(crate) struct Target {
    pub location: Location,
    pub condition: Precondition,
}

pub(crate) enum Attempt {
    Ended(FileResult),
    /// Another writer was at this place first.
    Lost(Location, Conflict),
}

pub(crate) fn convert_file(
    publisher: &dyn Publisher,
    dataset: &Dataset,
    file: &DataFile,
    options: &ConvertOptions,
    lock: &dyn Lock,
    progress: &mut FileProgress,
) -> Result<FileResult> {
    let mut attempt = || {
        let mut rewrite = Rewrite::new(dataset, file, options)?;
        let Some(target) = publisher.target(&mut rewrite)? else {
            return Ok(Attempt::Ended(FileResult::Done(Outcome::AlreadyDone)));
        };
        publisher.publish(&rewrite, &target, lock, progress)
    };
    let error = match attempt() {
        Ok(Attempt::Ended(result)) => return Ok(result),
        Ok(Attempt::Lost(location, conflict)) => location.error_of(conflict),
        // An object is read in the version that was listed, so its reader may be the first to notice.
        Err(error) if error.kind() == ErrorKind::Changed => error,
        Err(error) => return Err(error),
    };

    // The other writer's file stays. If that was a twin of this task, the work is done.
    let is_done = || -> Result<bool> {
        let as_it_is_now = DataFile {
            entry: file.entry.location.entry()?,
            ..file.clone()
        };
        Ok(publisher
            .target(&mut Rewrite::new(dataset, &as_it_is_now, options)?)?
            .is_none())
    };
    if is_done().unwrap_or(false) {
        return Ok(FileResult::Done(Outcome::AlreadyDone));
    }
    Err(error)
}
