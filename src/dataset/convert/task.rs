//! The share of a conversion that one worker does, and its report.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::backup::Backup;
use super::in_place::Repair;
use super::job::Destination;
use super::markers::Markers;
use super::permit::{Permit, PermitHolder};
use super::places::Places;
use super::round::{FileResult, Round, Work};
use super::sent::{SentOptions, SentResult};
use crate::dataset::shard::SentDataset;
use crate::dataset::{Dataset, StorageOptions, envelope};
use crate::error::Result;
use crate::store::Claim;

/// Tells the tasks of one round from those of any other.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct RoundId(u64);

impl RoundId {
    pub fn random() -> Self {
        Self(fastrand::u64(..))
    }
}

/// Some files of a [`ConvertPlan`](super::ConvertPlan), which has an example. It is safe to run a task twice, or late:
/// it writes only while its plan waits for it.
///
/// It displays as text that parses back in the same release. The text holds no credentials.
#[derive(Clone, Debug)]
pub struct ConvertTask {
    text: String,
    cancel_flag: Arc<AtomicBool>,
}

/// What became of the files of a [`ConvertTask`]. It displays as text that parses back in the same release.
#[derive(Clone, Debug)]
pub struct TaskReport(String);

#[derive(Serialize, Deserialize)]
struct SentTask {
    round: RoundId,
    /// The position of its first file in the round.
    first_file: usize,
    dataset: SentDataset,
    options: SentOptions,
    work: SentWork,
    /// `None` if the task writes nothing.
    permit: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
enum SentWork {
    Mirror {
        output: PathBuf,
        marked_folders: HashSet<PathBuf>,
    },
    Survey,
    /// `doomed` are positions among the task's files.
    Rewrite {
        backup: Option<PathBuf>,
        doomed: Vec<usize>,
    },
}

#[derive(Serialize, Deserialize)]
struct SentReport {
    round: RoundId,
    /// Each with the position of its file in the round.
    results: Vec<(usize, SentResult)>,
}

impl ConvertTask {
    pub(super) fn new(
        round: &Round,
        id: RoundId,
        permit: Option<&Permit>,
        files: Range<usize>,
    ) -> Result<Self> {
        let task = SentTask {
            round: id,
            first_file: files.start,
            dataset: SentDataset::new(&round.dataset, files.clone())?,
            options: SentOptions::new(&round.options),
            work: SentWork::new(round, files)?,
            permit: permit.map(|permit| permit.0.portable_path()).transpose()?,
        };
        Ok(Self {
            text: envelope::seal(&task)?,
            cancel_flag: Arc::default(),
        })
    }

    /// As [`ConvertOptions::with_cancel_flag`](super::ConvertOptions::with_cancel_flag), whose flag does not travel.
    pub fn with_cancel_flag(self, cancel_flag: Arc<AtomicBool>) -> Self {
        Self {
            cancel_flag,
            ..self
        }
    }

    /// Converts its files. One that fails is in the report, and does not stop the others.
    ///
    /// # Errors
    /// If this build lacks a store of the conversion, the task is cancelled, or its plan no longer waits for it.
    pub fn run(&self, storage: &StorageOptions) -> Result<TaskReport> {
        let task: SentTask = envelope::open(&self.text)?;
        let dataset = task.dataset.open(storage)?;
        let options = task
            .options
            .open()?
            .with_cancel_flag(self.cancel_flag.clone());
        let mut claim: Option<Arc<dyn Claim>> = None;
        if let Some(permit) = task.permit {
            claim = Some(Arc::new(PermitHolder(storage.place(&permit)?)));
        }
        let round = Round {
            work: task.work.open(&dataset, storage)?,
            claim,
            dataset,
            options,
            may_have_run: true,
        };

        round.check_goes_on()?;
        let mut results = Vec::new();
        round.work_through(|position, result| {
            results.push((
                task.first_file.saturating_add(position),
                SentResult::new(result),
            ));
            Ok(())
        })?;
        Ok(TaskReport(envelope::seal(&SentReport {
            round: task.round,
            results,
        })?))
    }
}

impl SentWork {
    fn new(round: &Round, files: Range<usize>) -> Result<Self> {
        let files = &round.dataset.files[files];
        Ok(match &round.work {
            Work::Mirror(destination) => Self::Mirror {
                output: destination.places.output.portable_path()?,
                marked_folders: destination.markers.marked_above(files),
            },
            Work::Survey => Self::Survey,
            Work::Rewrite(Repair { backup, doomed, .. }) => Self::Rewrite {
                backup: backup
                    .as_ref()
                    .map(|backup| backup.0.output.portable_path())
                    .transpose()?,
                doomed: (0..files.len())
                    .filter(|position| doomed.contains(files[*position].path()))
                    .collect(),
            },
        })
    }

    fn open(self, dataset: &Dataset, storage: &StorageOptions) -> Result<Work> {
        let places_for = |output: PathBuf| -> Result<Places> {
            Ok(Places::unchecked(dataset.root()?, storage.place(&output)?))
        };
        Ok(match self {
            Self::Mirror {
                output,
                marked_folders,
            } => {
                let places = places_for(output)?;
                let markers = Markers::new(&places.output, marked_folders);
                Work::Mirror(Arc::new(Destination { places, markers }))
            }
            Self::Survey => Work::Survey,
            Self::Rewrite { backup, doomed } => {
                let backup = backup.map(places_for).transpose()?.map(Backup);
                let doomed = doomed
                    .iter()
                    .filter_map(|position| dataset.files.get(*position));
                Work::Rewrite(Repair::new(
                    backup,
                    doomed.map(|file| file.path().to_owned()).collect(),
                ))
            }
        })
    }
}

impl TaskReport {
    /// Each result with the position of its file. There are none if the report is of another round.
    pub(super) fn results_of(&self, round: RoundId) -> Result<Vec<(usize, FileResult)>> {
        let report: SentReport = envelope::open(&self.0)?;
        if report.round != round {
            return Ok(Vec::new());
        }
        let results = report.results.into_iter();
        Ok(results
            .map(|(position, result)| (position, result.open()))
            .collect())
    }
}

impl fmt::Display for ConvertTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for ConvertTask {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open::<SentTask>(text)?;
        Ok(Self {
            text: text.to_owned(),
            cancel_flag: Arc::default(),
        })
    }
}

impl fmt::Display for TaskReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for TaskReport {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open::<SentReport>(text)?;
        Ok(Self(text.to_owned()))
    }
}
