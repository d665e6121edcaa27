//! Writes repaired files under names that the caller has chosen, for a table whose commit the caller makes.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::publisher::{Attempt, Publisher, Target};
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::file::Format;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{NameMapping, Rewrite, Staged, warnings};
use crate::dataset::store::{Conflict, Lock, Precondition, PutResult, Role};
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{TimestampType, WriterZone};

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
                .get_key_value(&file.entry.location.portable_path()?)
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
        let target = self
            .targets
            .get(&rewrite.file.entry.location.portable_path()?);
        let (Some(target), Format::Parquet) = (target, rewrite.format) else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only a Parquet file can get a successor",
            ));
        };
        let location = rewrite.dataset.found.request.storage.locate(target)?;
        if let Some(existing) = location.head()? {
            // A twin of this task may have been quicker.
            return match Stamp::found_in(&existing)? {
                Some(stamp)
                    if stamp.settings == rewrite.stamp.settings
                        && stamp.is_made_from(&rewrite.file.entry)? =>
                {
                    Ok(None)
                }
                _ => Err(location.error_of(Conflict::ExistsAlready)),
            };
        }
        rewrite.name_mapping = Some(self.name_mapping.clone());
        rewrite.options.write.timestamp_type = Some(TimestampType::Micros);
        if self.drops_zones {
            rewrite.options.write.as_wall_clocks = Some(WriterZone::utc());
        }
        Ok(Some(Target {
            location,
            condition: Precondition::Create,
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        _: &dyn Lock,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let original = &rewrite.file.entry.location;
        target
            .location
            .directory()?
            .create_directory(&original.directory()?)?;
        let Staged {
            staged_file,
            mut outcome,
            ..
        } = rewrite.stage(&target.location, Role::Successor, progress)?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(original.clone(), Conflict::HasChanged));
        }
        match staged_file.publish(&target.condition)? {
            PutResult::Done { lost_attributes } => {
                outcome.add_warning(warnings::about_attachments(
                    original.path(),
                    lost_attributes,
                ));
                Ok(Attempt::Ended(FileResult::Done(outcome)))
            }
            PutResult::Refused(conflict) => Ok(Attempt::Lost(target.location.clone(), conflict)),
        }
    }
}
