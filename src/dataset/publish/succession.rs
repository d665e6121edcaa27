//! Writes repaired files under names that the caller has chosen, for a table whose commit the caller makes.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::publisher::{Attempt, Publisher, Target};
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::file::Format;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{NameMapping, Rewrite, Staged, cautions};
use crate::dataset::store::{Claim, Condition, Conflict, Publication, Role};
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{LabelClock, TimestampType};

/// The new files for an Iceberg table. See [`Dataset::plan_successors`](crate::dataset::Dataset::plan_successors).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Succession {
    /// By the portable path of each old file.
    pub targets: HashMap<PathBuf, PathBuf>,
    pub name_mapping: NameMapping,
    pub drops_zones: bool,
}

impl Succession {
    /// What a worker needs for these `files`.
    pub fn of_files(&self, files: &[DataFile]) -> Result<Self> {
        let mut targets = HashMap::new();
        for file in files {
            if let Some((old, new)) = self
                .targets
                .get_key_value(&file.entry.place.portable_path()?)
            {
                targets.insert(old.clone(), new.clone());
            }
        }
        Ok(Self {
            targets,
            name_mapping: self.name_mapping.clone(),
            drops_zones: self.drops_zones,
        })
    }
}

impl Publisher for Succession {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        let target = self.targets.get(&rewrite.file.entry.place.portable_path()?);
        let (Some(target), Format::Parquet) = (target, rewrite.format) else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only a Parquet file can get a successor",
            ));
        };
        let place = rewrite.dataset.found.request.storage.place(target)?;
        if let Some(existing) = place.occupant()? {
            // A twin of this task may have been quicker.
            return match Stamp::found_in(&existing)? {
                Some(stamp)
                    if stamp.settings == rewrite.stamp.settings
                        && stamp.is_made_from(&rewrite.file.entry)? =>
                {
                    Ok(None)
                }
                _ => Err(place.error_of(Conflict::ExistsAlready)),
            };
        }
        rewrite.name_mapping = Some(self.name_mapping.clone());
        rewrite.options.write.timestamp_type = Some(TimestampType::Micros);
        if self.drops_zones {
            rewrite.options.write.as_wall_clocks = Some(LabelClock::utc());
        }
        Ok(Some(Target {
            place,
            condition: Condition::Create,
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        _: &dyn Claim,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let original = &rewrite.file.entry.place;
        target.place.folder()?.create_folder(&original.folder()?)?;
        let Staged {
            draft, mut outcome, ..
        } = rewrite.stage(&target.place, Role::Successor, progress)?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(original.clone(), Conflict::HasChanged));
        }
        match draft.publish(&target.condition)? {
            Publication::Done { left_behind } => {
                outcome.add_warning(cautions::about_attachments(original.path(), left_behind));
                Ok(Attempt::Ended(FileResult::Done(outcome)))
            }
            Publication::Refused(conflict) => Ok(Attempt::Lost(target.place.clone(), conflict)),
        }
    }
}
