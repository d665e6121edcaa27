//! Repairs the files of an Iceberg table. The caller has chosen their new names, and makes the commit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::survey::{hold_back, survey};
use crate::dataset::executor::{Assignment, ConvertPlan, Executor};
use crate::dataset::rewrite::IcebergColumns;
use crate::dataset::run::{ConvertOptions, Outcome, Reporter};
use crate::dataset::source::Dataset;
use crate::dataset::table::DataFile;
use crate::dataset::tasks::{Convert, Destination, Survey};
use crate::error::{Error, ErrorKind, Result};

/// Where and how the new files are written.
#[derive(Clone, Debug)]
pub struct Successors {
    /// A free path or URL for each of [`Dataset::files`].
    pub locations: Vec<PathBuf>,
    /// The JSON in the table property `schema.name-mapping.default`, which gives field ids to the files that lack them.
    pub name_mapping: String,
    /// Whether the table declares its timestamps to have no zone. They keep their numbers.
    pub is_zoneless: bool,
}

impl Successors {
    /// Plans a corrected successor, with field ids and timestamps in microseconds, for each affected Parquet file of `dataset`.
    ///
    /// # Errors
    /// If the options ask for anything but the corrected calendar, the name mapping is malformed, or locations are missing.
    pub fn plan<F: FnMut(&Path, &Outcome)>(
        self,
        dataset: &Dataset,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        ConvertPlan::start(dataset, options, on_file, |executor, reporter| {
            self.write(executor, reporter)
        })
    }

    fn write(self, executor: &mut Executor, reporter: &mut Reporter) -> Result<()> {
        let (dataset, options) = (executor.dataset, executor.options);
        let invalid = |message: &str| Error::new(ErrorKind::InvalidOption, message);
        options.write.validate()?;
        if options.changes_calendar_or_zones(&dataset.reading)
            || options.write.timestamp_type.is_some()
        {
            return Err(invalid(
                "an Iceberg table is repaired only to the corrected calendar, and keeps the types of its columns",
            ));
        }
        if self.locations.len() != dataset.files.len() {
            return Err(invalid("each file needs one location for its successor"));
        }
        let name_mapping = serde_json::from_str(&self.name_mapping)
            .map_err(|error| invalid(&format!("the name mapping is malformed ({error})")))?;
        let task = Convert {
            iceberg: Some(IcebergColumns {
                name_mapping,
                drops_zones: self.is_zoneless,
            }),
        };
        let targets: HashMap<&Path, PathBuf> = dataset
            .files
            .iter()
            .map(DataFile::path)
            .zip(self.locations)
            .collect();

        let mut affected = survey(
            &Survey {
                is_for_iceberg: true,
            },
            executor,
            reporter,
        )?;
        hold_back(&mut affected, executor, reporter);
        // No lock is needed, since no other run has these names.
        let assign = |(file, _): &(DataFile, _)| {
            Assignment::new(
                file.clone(),
                Destination::Iceberg(targets[file.path()].clone()),
                None,
            )
        };
        let files: Vec<_> = affected.iter().map(assign).collect();
        executor.for_each(&task, &files, |position, result| {
            reporter.tell_file(
                &files[position].file,
                result.map_or_else(Outcome::Failed, |converted| converted.outcome),
            );
            Ok(())
        })
    }
}
