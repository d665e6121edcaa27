//! Rewrites one file and publishes the result, whatever its destination.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::survey::facts_for_record;
use super::task::{FileTask, TaskKind};
use crate::dataset::backup::{Backup, summaries};
use crate::dataset::publish::{Route, delta, mirror, refuse_link};
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{IcebergColumns, Purpose, RewritePlan, warnings};
use crate::dataset::run::{Context, Outcome, checksums_for_record};
use crate::dataset::store::{Conflict, Location, Precondition, PutResult, Role};
use crate::dataset::table::{DataFile, NewFile};
use crate::error::{ErrorKind, Result};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Convert {
    /// Set if the new files are for an Iceberg table.
    pub iceberg: Option<IcebergColumns>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Destination {
    /// The same path below `output`. The `_SUCCESS` files in `marked_directories` go first.
    Mirror {
        output: PathBuf,
        marked_directories: Vec<PathBuf>,
    },
    /// The input's own name. The input goes to the `backup` of its root first, and so do the `summaries` that describe it.
    InPlace {
        backup: Option<PathBuf>,
        summaries: Vec<PathBuf>,
    },
    /// A new name in the input's Delta table, which a commit will add.
    Delta,
    /// A new file, which the caller will commit to an Iceberg table.
    Iceberg(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Converted {
    /// For a Delta table, it holds only once `new_file` is committed.
    pub outcome: Outcome,
    pub new_file: Option<NewFile>,
    /// For the record of the run.
    pub facts: Vec<Value>,
}

impl From<Outcome> for Converted {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            new_file: None,
            facts: Vec::new(),
        }
    }
}

impl FileTask for Convert {
    const KIND: TaskKind = TaskKind::Convert;
    type Input = Destination;
    type Output = Converted;

    fn run(
        &self,
        file: &DataFile,
        _: Option<&DataFile>,
        destination: &Destination,
        context: &Context,
    ) -> Result<Converted> {
        context.with_options_of(file, |context| {
            self.convert_once(file, destination, context)
        })
    }
}

impl Convert {
    fn convert_once(
        &self,
        file: &DataFile,
        destination: &Destination,
        context: &Context,
    ) -> Result<Converted> {
        let mut converted = match self.convert(file, destination, context) {
            // The other writer's file stays. If that writer was a twin of this task, the work is done.
            Err(error)
                if error.kind() == ErrorKind::Changed
                    && self.is_done(file, destination, context).unwrap_or(false) =>
            {
                Outcome::AlreadyDone.into()
            }
            converted => converted?,
        };
        // Every other destination has had a survey, which has told the facts.
        if let Destination::Mirror { .. } = destination {
            converted
                .facts
                .extend(facts_for_record(file, &context.reading.rebase, context));
        }
        Ok(converted)
    }

    fn convert(
        &self,
        file: &DataFile,
        destination: &Destination,
        context: &Context,
    ) -> Result<Converted> {
        let plan = self.plan(file, destination, context)?;
        let Some((target, precondition)) = target_of(&plan, destination, context)? else {
            return Ok(Outcome::AlreadyDone.into());
        };
        if context.options.dry_run {
            return Ok(plan.rehearse()?.into());
        }

        let mut role = Role::Successor;
        if let Destination::Mirror {
            output,
            marked_directories,
        } = destination
        {
            let route = Route::of_file(file, context.locate(output)?);
            context.check_lock()?;
            mirror::remove_markers(&route.output, marked_directories)?;
            route.create_directories_above(&file.relative)?;
            role = Role::Mirror;
        } else if let Destination::Iceberg(_) = destination {
            target
                .directory()?
                .create_directory(&file.entry.location.directory()?)?;
        }
        let (staged_file, output, outcome) = plan.stage(&target, role)?;
        let mut converted = Converted::from(outcome);
        converted.facts.extend(checksums_for_record(
            &plan.held_file.entry,
            &output,
            context.options,
        )?);
        if let Destination::Delta = destination {
            converted.new_file = Some(delta::describe_new_file(file, &output)?);
        }
        if !plan.is_input_unchanged()? {
            return Err(file.entry.location.error_of(Conflict::HasChanged));
        }

        let mut lost_attributes = Vec::new();
        if let Destination::InPlace { backup, summaries } = destination {
            context.check_lock()?;
            let backup = Backup::of_file(file, backup.as_deref(), context)?;
            if let Some(backup) = &backup {
                lost_attributes = backup.save_original(&plan, &output)?;
            }
            summaries::remove_all(summaries, backup.as_ref(), context)?;
        }
        context.check_lock()?;
        match staged_file.publish(&precondition)? {
            PutResult::Done {
                lost_attributes: lost,
            } => lost_attributes.extend(lost),
            PutResult::Refused(conflict) => return Err(target.error_of(conflict)),
        }
        converted
            .outcome
            .add_warning(warnings::about_lost_attributes(
                file.path(),
                lost_attributes,
            ));
        Ok(converted)
    }

    fn plan<'a>(
        &self,
        file: &'a DataFile,
        destination: &Destination,
        context: &'a Context,
    ) -> Result<RewritePlan<'a>> {
        let purpose = match (destination, &self.iceberg) {
            (Destination::Mirror { output, .. }, _) => {
                Purpose::Copy(mirror::format_by_name(file, output))
            }
            (_, Some(columns)) => Purpose::IcebergAdd(columns),
            _ => Purpose::Replace,
        };
        RewritePlan::new(file, purpose, context)
    }

    fn is_done(
        &self,
        file: &DataFile,
        destination: &Destination,
        context: &Context,
    ) -> Result<bool> {
        let as_it_is_now = DataFile {
            entry: file.entry.location.entry()?,
            ..file.clone()
        };
        Ok(target_of(
            &self.plan(&as_it_is_now, destination, context)?,
            destination,
            context,
        )?
        .is_none())
    }
}

/// Where the output goes, and on what precondition. `None` if it is there already. This writes nothing.
fn target_of(
    plan: &RewritePlan,
    destination: &Destination,
    context: &Context,
) -> Result<Option<(Location, Precondition)>> {
    let file = plan.file;
    match destination {
        Destination::Mirror { output, .. } => {
            let target = context.locate(output)?.join(&file.relative);
            Ok(mirror::precondition_for(&target, plan, context)?
                .map(|precondition| (target, precondition)))
        }
        Destination::InPlace { backup, .. } => {
            refuse_link(file)?;
            if plan
                .input_stamp
                .as_ref()
                .is_some_and(|found| found.settings == plan.stamp.settings && !found.is_outdated)
            {
                return Ok(None);
            }
            if let Some(backup) = Backup::of_file(file, backup.as_deref(), context)? {
                backup.check_room_for(plan)?;
            }
            Ok(Some((
                file.entry.location.clone(),
                Precondition::Replace(plan.version.clone()),
            )))
        }
        Destination::Delta => Ok(Some((delta::new_location(file)?, Precondition::Create))),
        Destination::Iceberg(path) => {
            let target = context.locate(path)?;
            let Some(existing) = target.head()? else {
                return Ok(Some((target, Precondition::Create)));
            };
            match Stamp::found_in(&existing)? {
                Some(stamp) if stamp.is_of_same_work(&plan.stamp) => Ok(None),
                _ => Err(target.error_of(Conflict::ExistsAlready)),
            }
        }
    }
}
