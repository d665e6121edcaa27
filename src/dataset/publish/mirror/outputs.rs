//! Puts one output into a mirror, unless that holds its finished work.

use super::markers::Markers;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::file::Format;
use crate::dataset::publish::publisher::{Attempt, Publisher, Target};
use crate::dataset::publish::route::{Route, refusal};
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{Rewrite, Staged};
use crate::dataset::store::{Conflict, Entry, Kind, Lock, Precondition, PutResult, Role};
use crate::error::Result;

pub(crate) struct Mirror {
    pub route: Route,
    pub markers: Markers,
    /// Whether these very files may have had their work already, as when a scheduler repeats a task.
    pub may_have_run: bool,
}

impl Publisher for Mirror {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        let location = self.route.output.join(&rewrite.file.relative);
        match location
            .path()
            .extension()
            .filter(|_| !self.route.is_directory)
        {
            Some(extension) if extension == "parquet" => rewrite.format = Format::Parquet,
            Some(extension) if extension == "avro" => rewrite.format = Format::Avro,
            _ => {}
        }
        let condition = match location.head()? {
            Some(existing) => self.condition_over(existing, rewrite)?,
            None => Some(Precondition::Create),
        };
        Ok(condition.map(|condition| Target {
            location,
            condition,
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        lock: &dyn Lock,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let file = rewrite.file;
        lock.check()?;
        self.markers.take_back_above(&file.relative)?;
        self.route.create_directories_above(&file.relative)?;
        let Staged {
            staged_file,
            outcome,
            ..
        } = rewrite.stage(&target.location, Role::Mirror, progress)?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(
                file.entry.location.clone(),
                Conflict::HasChanged,
            ));
        }
        lock.check()?;
        Ok(match staged_file.publish(&target.condition)? {
            PutResult::Done { .. } => Attempt::Ended(FileResult::Done(outcome)),
            PutResult::Refused(conflict) => Attempt::Lost(target.location.clone(), conflict),
        })
    }
}

impl Mirror {
    /// `None` if `existing` is the finished work. It is an error if it is not, and may not be replaced either.
    fn condition_over(
        &self,
        mut existing: Entry,
        rewrite: &Rewrite,
    ) -> Result<Option<Precondition>> {
        let options = &rewrite.options;
        let path = existing.path().to_owned();
        if matches!(existing.kind(), Kind::Directory | Kind::Special) {
            return Err(refusal(
                "this is not a regular file, so it is never replaced",
                "choose another place",
                &path,
            ));
        }
        let version = existing.version()?;
        let mut stamp = None;
        if self.route.is_directory || options.sync || self.may_have_run {
            existing.start_opening();
            stamp = Stamp::found_in(&existing)?;
        }
        let is_ours = match &stamp {
            Some(stamp) => {
                stamp.proves_mirror_of(&self.route.input)?
                    && stamp.was_written_to(&rewrite.file.relative) != Some(false)
            }
            None => false,
        };

        let advice = if is_ours {
            "set `sync` or `overwrite` to replace it"
        } else {
            "set `overwrite` to replace it"
        };
        let same_work = stamp.filter(|stamp| stamp.is_of_same_work(&rewrite.stamp));
        if same_work.as_ref().is_some_and(|stamp| stamp.is_outdated) {
            return Ok(Some(Precondition::Replace(version)));
        }
        let objection = if same_work.is_some() {
            match rewrite.check(&existing) {
                Ok(()) => return Ok(None),
                Err(error) if error.is_about_access() => return Err(error),
                Err(error) => error,
            }
        } else if self.route.is_directory {
            refusal(
                "the file exists, and was not made from this input with these options",
                advice,
                &path,
            )
        } else {
            refusal("the file exists", advice, &path)
        };
        if options.overwrite || (options.sync && is_ours) {
            return Ok(Some(Precondition::Replace(version)));
        }
        Err(objection)
    }
}
