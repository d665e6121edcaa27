//! Repairs the files of a table whose log another program keeps, as for Iceberg.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::ConvertOptions;
use super::outcome::Outcome;
use super::reporter::{NothingClaimed, Reporter};
use super::schedule::{ConvertPlan, Pass, Steps, Tracker, Work};
use super::survey::Survey;
use crate::dataset::publish::Succession;
use crate::dataset::source::Dataset;
use crate::error::{Error, ErrorKind, Result};

/// Where and how [`Dataset::plan_successors`] writes new files.
#[derive(Clone, Debug)]
pub struct Successors {
    locations: Vec<PathBuf>,
    name_mapping: String,
    is_zoneless: bool,
}

impl Successors {
    /// `locations` has a free path or URL for each of [`Dataset::files`]. `name_mapping` is the JSON in Iceberg's table property
    /// `schema.name-mapping.default`, which gives field ids to the files that lack them.
    pub fn new(locations: Vec<PathBuf>, name_mapping: impl Into<String>) -> Self {
        Self {
            locations,
            name_mapping: name_mapping.into(),
            is_zoneless: false,
        }
    }

    /// Declares the timestamps to have no zone, for a table that does. They keep their numbers.
    pub fn with_zoneless_timestamps(self, is_zoneless: bool) -> Self {
        Self {
            is_zoneless,
            ..self
        }
    }
}

impl Dataset {
    /// Begins to write a corrected successor for each affected Parquet file, for the caller to commit to an Iceberg table.
    ///
    /// The files are chosen and checked as by [`Self::convert_in_place`], and stay as they are. Each successor has field ids, and
    /// timestamps in microseconds. With `dry_run`, `on_file` hears [`Outcome::Converted`] of each file that needs one.
    ///
    /// # Errors
    /// If the options ask for anything but the corrected calendar, the name mapping is malformed, or locations are missing.
    pub fn plan_successors<F: FnMut(&Path, &Outcome)>(
        &self,
        successors: &Successors,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidOption, message);
        let write = &options.write;
        write.validate()?;
        if write.is_legacy()
            || write.for_spark_2_4
            || write.zoneless_as_wall_clock
            || write.timestamp_type.is_some()
            || self.reading.wall_clock
        {
            return Err(invalid("an Iceberg table is repaired only to the corrected calendar, and keeps the types of its columns".to_owned()));
        }
        if successors.locations.len() != self.files.len() {
            return Err(invalid(
                "each file needs one location for its successor".to_owned(),
            ));
        }
        let name_mapping = serde_json::from_str(&successors.name_mapping)
            .map_err(|error| invalid(format!("the name mapping is malformed ({error})")))?;
        let mut succession = Succession {
            name_mapping,
            drops_zones: successors.is_zoneless,
            ..Succession::default()
        };
        for (file, location) in self.files.iter().zip(&successors.locations) {
            let target = self.found.request.storage.locate(location)?;
            succession.targets.insert(
                file.entry.location.portable_path()?,
                target.portable_path()?,
            );
        }

        let mut options = options.clone().with_verify(true);
        options.is_in_place = true;
        // No lock is needed, since no other run has these names.
        let pass_for = |work| Pass {
            dataset: self.clone(),
            options: options.clone(),
            lock: Arc::new(NothingClaimed),
            work,
        };
        let plan = ConvertPlan::new(on_file, &options, |_| {
            Ok((pass_for(Work::Survey), Tracker::Findings(Survey::default())))
        })?;
        Ok(plan.followed_by(AfterSurvey(Some(pass_for(Work::Succeed(succession))))))
    }
}

struct AfterSurvey(Option<Pass>);

impl Steps for AfterSurvey {
    fn next(
        &mut self,
        ended: &mut Tracker,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        let (Tracker::Findings(survey), Some(mut pass)) = (ended, self.0.take()) else {
            return Ok(None);
        };
        pass.dataset.files = survey.conclude(reporter);
        Ok(Some((pass, Tracker::Plain)))
    }
}
