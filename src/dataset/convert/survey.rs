//! Finds the files that a conversion in place has to rewrite, before it changes any.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatchReader;

use super::conversion::Conversion;
use super::pipeline::Pipeline;
use super::round::FileResult;
use super::run::Run;
use super::{ConvertOptions, Outcome, cautions, stamp};
use crate::avro::container::Header;
use crate::dataset::source::InputFile;
use crate::dataset::wall_clock::has_instants;
use crate::dataset::{DataFile, Dataset, FileReport, Hint, Storage};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{ReadOptions, RebaseMode, TimestampType};

/// What a survey knows about a file that has to be rewritten.
pub(super) struct Finding {
    /// Set if the zone in the options is in doubt, and is not to be trusted.
    pub zone_refusal: Option<Error>,
    /// Whether it has a value whose calendar or zone is unknown.
    pub is_doomed: bool,
}

/// The files to rewrite, as far as they are known.
#[derive(Default)]
pub(super) struct Survey {
    affected: Vec<DataFile>,
    pub doomed: HashSet<PathBuf>,
    /// By table.
    zone_refusals: BTreeMap<PathBuf, Error>,
}

impl Survey {
    pub fn add(&mut self, file: &DataFile, finding: Finding) {
        if let Some(error) = finding.zone_refusal {
            self.zone_refusals
                .entry(file.table().to_owned())
                .or_insert(error);
        }
        if finding.is_doomed {
            self.doomed.insert(file.path().to_owned());
        }
        self.affected.push(file.clone());
    }

    /// `dataset` with only the files to rewrite. It reports the tables that are refused.
    pub fn conclude(&mut self, dataset: &Dataset, run: &mut Run) -> Dataset {
        let mut affected = std::mem::take(&mut self.affected);
        // The other files of such a table were most likely written in the same zone, though no sentinel shows it.
        affected.retain(|file| !self.zone_refusals.contains_key(file.table()));
        for (table, error) in std::mem::take(&mut self.zone_refusals) {
            run.tell(&table, Outcome::Failed(error));
        }
        affected.sort_by(|left, right| left.path().cmp(right.path()));
        let mut dataset = dataset.clone();
        dataset.files = affected;
        dataset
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

/// `hints` are the file's, if they are known.
pub(super) fn refusal_of_zone(file: &Path, hints: &[Hint]) -> Error {
    let offset = hints
        .iter()
        .find(|hint| matches!(hint, Hint::WriterOffset { .. }));
    let doubt = match offset {
        Some(offset) if hints.contains(&Hint::OtherZone) => {
            format!("{offset}, which the time zone does not have")
        }
        _ if hints.contains(&Hint::OffsetAsZone) => Hint::OffsetAsZone.to_string(),
        _ => "the time zone is probably not the writer's".to_owned(),
    };
    Error::new(ErrorKind::InvalidOption, format!("{doubt}, so its table is left as it is"))
        .with_advice("set `time_zone` to the name of the writer's zone, repair each cluster's files separately with `include`, or insist with `trust_time_zone`")
        .in_file(file)
}

pub(super) fn judge(
    dataset: &Dataset,
    file: &DataFile,
    options: &ConvertOptions,
) -> Result<FileResult> {
    options.check_not_cancelled()?;
    let stamp = stamp::read(&file.entry)?;
    if stamp::has_options(stamp.as_deref(), dataset, options) {
        return Ok(FileResult::Done(Outcome::AlreadyDone));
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
    // At a fixed offset, timestamps from 1582 to 1899 seem to need no change. So the zone counts for such a file too.
    let matters = must_change || report.hints.contains(&Hint::OffsetAsZone);
    let refuses_zone =
        matters && report.hints.iter().any(Hint::doubts_zone) && !options.trusts_time_zone;
    Ok(match stamp {
        _ if must_change || refuses_zone => FileResult::Affected(Finding {
            zone_refusal: refuses_zone.then(|| refusal_of_zone(file.path(), &report.hints)),
            is_doomed: lacks_calendar_or_zone(&report),
        }),
        Some(stamp) if stamp::is_from_in_place(&stamp) => FileResult::Done(Outcome::AlreadyDone),
        _ => FileResult::Done(Outcome::Unaffected),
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
