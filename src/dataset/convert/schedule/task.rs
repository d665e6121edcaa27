//! The share of a conversion that one worker does, and its report.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::pass::{Pass, Work};
use super::permit::{Permit, PermitHolder};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::proof::Partners;
use crate::dataset::convert::reporter::NothingClaimed;
use crate::dataset::convert::restore::Restoration;
use crate::dataset::convert::result::Worked;
use crate::dataset::publish::mirror::{Markers, Mirror};
use crate::dataset::publish::{Backup, Replacement, Route, Succession};
use crate::dataset::source::{Dataset, SentDataset, envelope};
use crate::dataset::store::{Lock, StorageOptions};
use crate::dataset::table::Journal;
use crate::error::Result;

/// Tells the tasks of one pass from those of any other.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct PassId(u64);

impl PassId {
    pub fn random() -> Self {
        Self(fastrand::u64(..))
    }
}

/// Some files of a [`ConvertPlan`](crate::dataset::ConvertPlan), which has an example. It is safe to run a task twice, or late:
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
    pass: PassId,
    /// The position of its first file in the pass.
    first_file: usize,
    dataset: SentDataset,
    write_options: String,
    options: Vec<(String, String)>,
    keeps_record: bool,
    work: SentWork,
    /// `None` if the task writes nothing.
    permit: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
enum SentWork {
    Mirror {
        output: PathBuf,
        marked_directories: HashSet<PathBuf>,
    },
    Survey,
    Repair {
        backup: Option<PathBuf>,
    },
    Succeed(Succession),
    Verify(Box<SentDataset>),
    Restore {
        target: PathBuf,
        backups: Vec<PathBuf>,
        unnoted: HashSet<PathBuf>,
    },
}

#[derive(Serialize, Deserialize)]
struct SentReport {
    pass: PassId,
    /// Each with the position of its file in the pass.
    results: Vec<(usize, Worked)>,
}

impl ConvertTask {
    pub(crate) fn new(
        pass: &Pass,
        id: PassId,
        permit: Option<&Permit>,
        files: Range<usize>,
    ) -> Result<Self> {
        let task = SentTask {
            pass: id,
            first_file: files.start,
            dataset: SentDataset::new(&pass.dataset, files.clone())?,
            write_options: pass.options.write.to_string(),
            options: pass
                .options
                .pairs()
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            keeps_record: pass.options.on_record.is_some(),
            work: SentWork::new(pass, files)?,
            permit: permit.map(|permit| permit.0.portable_path()).transpose()?,
        };
        Ok(Self {
            text: envelope::seal(&task)?,
            cancel_flag: Arc::default(),
        })
    }

    /// As [`ConvertOptions::with_cancel_flag`](crate::dataset::ConvertOptions::with_cancel_flag), whose flag does not travel.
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
        let mut options = ConvertOptions::new(task.write_options.parse()?)
            .with_options(task.options)?
            .with_cancel_flag(self.cancel_flag.clone());
        options.is_in_place = !matches!(task.work, SentWork::Mirror { .. });
        if task.keeps_record {
            // The facts go into the report, and the plan writes the lines.
            options = options.with_record(|_| {});
        }
        let mut lock: Arc<dyn Lock> = Arc::new(NothingClaimed);
        if let Some(permit) = task.permit {
            lock = Arc::new(PermitHolder(storage.locate(&permit)?));
        }
        let pass = Pass {
            work: task.work.open(&dataset, storage)?,
            lock,
            dataset,
            options,
        };

        pass.check_goes_on()?;
        let mut results = Vec::new();
        pass.work_through(|position, result| {
            results.push((task.first_file.saturating_add(position), result));
            Ok(())
        })?;
        Ok(TaskReport(envelope::seal(&SentReport {
            pass: task.pass,
            results,
        })?))
    }
}

impl SentWork {
    fn new(pass: &Pass, files: Range<usize>) -> Result<Self> {
        Ok(match &pass.work {
            Work::Mirror(mirror) => Self::Mirror {
                output: mirror.route.output.portable_path()?,
                marked_directories: mirror.markers.marked_above(&pass.dataset.files[files]),
            },
            Work::Survey => Self::Survey,
            Work::Succeed(succession) => {
                Self::Succeed(succession.of_files(&pass.dataset.files[files])?)
            }
            Work::Verify(partners) => {
                Self::Verify(Box::new(SentDataset::new(&partners.new, files)?))
            }
            Work::Restore(restoration) => {
                let own = pass.dataset.files[files].iter().map(|file| &file.relative);
                Self::Restore {
                    target: restoration.target.portable_path()?,
                    backups: restoration
                        .journals
                        .iter()
                        .map(|journal| journal.backup.path().to_owned())
                        .collect(),
                    unnoted: own
                        .filter(|path| restoration.unnoted.contains(*path))
                        .cloned()
                        .collect(),
                }
            }
            Work::Repair(Replacement { backup, .. }) => Self::Repair {
                backup: backup
                    .as_ref()
                    .map(|backup| backup.route.output.portable_path())
                    .transpose()?,
            },
        })
    }

    fn open(self, dataset: &Dataset, storage: &StorageOptions) -> Result<Work> {
        let route_to = |output: PathBuf| -> Result<Route> {
            Ok(Route::unchecked(dataset.root()?, storage.locate(&output)?))
        };
        Ok(match self {
            Self::Mirror {
                output,
                marked_directories,
            } => {
                let route = route_to(output)?;
                Work::Mirror(Arc::new(Mirror {
                    markers: Markers::new(&route.output, marked_directories),
                    route,
                    may_have_run: true,
                }))
            }
            Self::Survey => Work::Survey,
            Self::Succeed(succession) => Work::Succeed(succession),
            Self::Verify(new) => Work::Verify(Box::new(Partners::new(dataset, new.open(storage)?))),
            Self::Restore {
                target,
                backups,
                unnoted,
            } => {
                let journal_of = |backup: &PathBuf| Journal::of(&storage.locate(backup)?);
                Work::Restore(Restoration {
                    target: storage.locate(&target)?,
                    journals: backups.iter().map(journal_of).collect::<Result<_>>()?,
                    unnoted,
                    summaries: Default::default(),
                })
            }
            Self::Repair { backup } => {
                let route = backup.map(route_to).transpose()?;
                Work::Repair(Replacement::new(route.map(Backup::along)))
            }
        })
    }
}

impl TaskReport {
    /// Each result with the position of its file. There are none if the report is of another pass.
    pub(crate) fn results_of(&self, pass: PassId) -> Result<Vec<(usize, Worked)>> {
        let report: SentReport = envelope::open(&self.0)?;
        if report.pass != pass {
            return Ok(Vec::new());
        }
        Ok(report.results)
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
