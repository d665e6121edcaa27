//! Finds the files that a conversion in place has to rewrite, before it changes any.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatchReader;

use super::conversion::Conversion;
use super::pipeline::Pipeline;
use super::run::Run;
use super::{ConvertOptions, Outcome, cautions, stamp};
use crate::avro::container::Header;
use crate::dataset::source::InputFile;
use crate::dataset::wall_clock::has_instants;
use crate::dataset::{DataFile, Dataset, FileReport, Hint, Storage};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{ReadOptions, RebaseMode, TimestampType};
use crate::store::{Claim, Place};

enum Verdict {
    Leave(Outcome),
    Rewrite(Box<FileReport>),
}

/// The files to rewrite.
pub(super) struct Survey {
    pub affected: Dataset,
    /// Those with a value whose calendar or zone is unknown.
    pub doomed: HashSet<PathBuf>,
}

impl Survey {
    /// Reports every file that is not to be rewritten.
    pub fn of(
        dataset: &Dataset,
        root: &Place,
        options: &ConvertOptions,
        claim: Option<&dyn Claim>,
        run: &mut Run,
    ) -> Result<Self> {
        let mut affected = Vec::new();
        let mut doomed = HashSet::new();
        let mut contradictions = BTreeMap::new();
        run.work_through(
            dataset,
            root,
            claim,
            |file, _| judge(dataset, file, options),
            |run, file, verdict| {
                match verdict {
                    Ok(Verdict::Leave(outcome)) => run.tell(file.path(), outcome),
                    Err(error) => run.tell(file.path(), Outcome::Failed(error)),
                    Ok(Verdict::Rewrite(report)) => {
                        if report.hints.contains(&Hint::OtherZone) && !options.trusts_time_zone {
                            contradictions
                                .entry(file.table().to_owned())
                                .or_insert_with(|| contradiction(file.path(), &report.hints));
                        }
                        if lacks_calendar_or_zone(&report) {
                            doomed.insert(file.path().to_owned());
                        }
                        affected.push(file.clone());
                    }
                }
                Ok(())
            },
        )?;

        // The other files of such a table were most likely written in the same zone, though no sentinel shows it.
        affected.retain(|file| !contradictions.contains_key(file.table()));
        for (table, error) in contradictions {
            run.tell(&table, Outcome::Failed(error));
        }
        affected.sort_by(|left, right| left.path().cmp(right.path()));
        let mut dataset = dataset.clone();
        dataset.files = affected;
        Ok(Self {
            affected: dataset,
            doomed,
        })
    }
}

impl Dataset {
    /// How a file with this `stamp` is read. One that we have converted has true marks, whatever the options say of others.
    pub(super) fn options_in_place(&self, stamp: Option<&str>) -> ReadOptions {
        if stamp.is_some() {
            return self.options_by_footer();
        }
        self.options.clone()
    }

    fn options_by_footer(&self) -> ReadOptions {
        ReadOptions {
            time_zone: self.options.time_zone.clone(),
            ..ReadOptions::new()
        }
    }
}

pub(super) fn contradiction(file: &Path, hints: &[Hint]) -> Error {
    let mut message = "a stored 0001-01-01 contradicts the time zone".to_owned();
    if let Some(offset) = hints
        .iter()
        .find(|hint| matches!(hint, Hint::WriterOffset { .. }))
    {
        message = format!("{offset}, which the time zone does not have");
    }
    Error::new(ErrorKind::InvalidOption, format!("{message}, so its table is left as it is"))
        .with_advice("set `time_zone` to the writer's, take each cluster's files apart with `include`, or insist with `trust_time_zone`")
        .in_file(file)
}

fn judge(dataset: &Dataset, file: &DataFile, options: &ConvertOptions) -> Result<Verdict> {
    options.check_not_cancelled()?;
    let input = InputFile::open(file.entry.open()?, Default::default(), Default::default())?;
    let stamp = stamp::of_file(&input)?;
    if stamp.as_ref().is_some_and(|stamp| {
        stamp::without_notes(stamp).ends_with(&stamp::of_options(dataset, options))
    }) {
        return Ok(Verdict::Leave(Outcome::AlreadyDone));
    }

    let read_options = dataset.options_in_place(stamp.as_deref());
    let report = file.inspect(&read_options, dataset.threads_per_file())?;
    // A file whose values are right still has to lose a mark that makes readers change them.
    let is_marked_wrongly = || -> Result<bool> {
        let has_ancient = report.columns.iter().any(|column| column.ancient > 0);
        Ok(read_options.ignore_footer
            && has_ancient
            && cautions::changes_values(
                &file.inspect(&dataset.options_by_footer(), 1)?,
                &options.write,
            ))
    };
    let has_int96 = report
        .columns
        .iter()
        .any(|column| column.storage == Storage::Int96);
    let must_change = cautions::changes_values(&report, &options.write)
        || (has_int96 && report.decision.int96_wall_clocks.is_some())
        || is_marked_wrongly()?
        || changes_storage(dataset, file, &report, options)?;
    Ok(match stamp {
        _ if must_change => Verdict::Rewrite(Box::new(report)),
        Some(stamp) if stamp::is_from_in_place(&stamp) => Verdict::Leave(Outcome::AlreadyDone),
        _ => Verdict::Leave(Outcome::Unaffected),
    })
}

/// Whether the options ask for other types than the file has.
fn changes_storage(
    dataset: &Dataset,
    file: &DataFile,
    report: &FileReport,
    options: &ConvertOptions,
) -> Result<bool> {
    let write = &options.write;
    if write.timestamp_type.is_none()
        && !write.for_spark_2_4
        && !write.zoneless_as_wall_clock
        && !dataset.wall_clock
    {
        return Ok(false);
    }
    let conversion = Conversion::new(dataset, file, options)?;
    let InputFile::Avro(input) = &conversion.input else {
        return match conversion.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => copier.changes_storage(),
            _ => Ok(true),
        };
    };

    let header = Header::read(&mut input.reader_at(0))?;
    let has_other_type = |storage| match write.timestamp_type {
        Some(TimestampType::Millis) => storage == Storage::Micros,
        Some(TimestampType::Micros) => storage == Storage::Millis,
        _ => false,
    };
    let schema = dataset.avro_reader().build(input.reader_at(0))?.schema();
    Ok(report
        .columns
        .iter()
        .any(|column| has_other_type(column.storage))
        || (dataset.wall_clock && has_instants(&schema))
        || (write.for_spark_2_4 && conversion.avro_codec(Some(&header))? != header.codec))
}

fn lacks_calendar_or_zone(report: &FileReport) -> bool {
    let mut misread = report.columns.iter().filter(|column| column.misread > 0);
    misread.any(|column| {
        column.mode == RebaseMode::Exception
            || (column.storage != Storage::Date && report.decision.time_zone().is_none())
    })
}
