//! Finds the files that a conversion in place has to rewrite, before it changes any.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::options::ConvertOptions;
use super::outcome::Outcome;
use super::reporter::Reporter;
use super::result::{FileResult, Finding};
use super::rewrite::{Rewrite, cautions, options_in_place};
use super::stamp::{Settings, Stamp};
use super::wire::SentError;
use crate::avro::container::Header;
use crate::error::{Error, Result};
use crate::file::{Hint, InputFile, has_instants};
use crate::inspect::{FileReport, Storage};
use crate::policy::{RebaseMode, TimestampType};
use crate::source::Dataset;
use crate::table::{DataFile, Upkeep};

/// The files to rewrite, as far as they are known.
#[derive(Default)]
pub(crate) struct Survey {
    affected: Vec<(DataFile, Option<Error>)>,
    /// By table.
    refusals: BTreeMap<PathBuf, Error>,
    /// The tables from which Spark will read other values afterwards.
    pub changing_tables: HashSet<PathBuf>,
}

impl Survey {
    pub fn add(&mut self, file: &DataFile, finding: Finding) {
        let table = file.table().to_owned();
        if finding.changes_data {
            self.changing_tables.insert(table.clone());
        }
        if let Upkeep::Fixed(refusal) = &file.table.upkeep {
            self.refusals.insert(table, refusal.clone());
        } else if let Some(SentError(refusal)) = finding.zone_refusal {
            // The other files of this table were most likely written in the same zone, though no sentinel shows it.
            self.refusals.entry(table).or_insert(refusal);
        }
        self.affected
            .push((file.clone(), finding.failure.map(|SentError(error)| error)));
    }

    /// The files to rewrite. It reports the tables that are refused.
    pub fn conclude(&mut self, reporter: &mut Reporter) -> Vec<DataFile> {
        for (table, error) in &self.refusals {
            reporter.tell(table, Outcome::Failed(error.clone()));
        }
        self.affected
            .sort_by(|(left, _), (right, _)| left.path().cmp(right.path()));
        let mut files = Vec::new();
        for (file, failure) in self.affected.drain(..) {
            match failure {
                _ if self.refusals.contains_key(file.table()) => {}
                Some(error) => reporter.tell(file.path(), Outcome::Failed(error)),
                None => files.push(file),
            }
        }
        files
    }
}

pub(crate) fn judge(
    dataset: &Dataset,
    file: &DataFile,
    options: &ConvertOptions,
) -> Result<FileResult> {
    options.check_not_cancelled()?;
    let stamp = Stamp::found_in(&file.entry)?;
    if stamp
        .as_ref()
        .is_some_and(|stamp| stamp.settings == Settings::of(dataset, options))
    {
        return Ok(FileResult::Done(Outcome::AlreadyDone));
    }

    let read_options = options_in_place(dataset, stamp.as_ref());
    let report = file.inspect(&read_options, dataset.threads_per_file())?;
    // A file whose values are right still has to lose a mark that makes readers change them.
    let is_marked_wrongly = || -> Result<bool> {
        let has_ancient = report.columns.iter().any(|column| column.ancient > 0);
        Ok(read_options.ignore_footer
            && has_ancient
            && cautions::changes_values(
                &file.inspect(&read_options.by_footer_alone(), 1)?,
                &options.write,
            ))
    };
    let has_int96 = report
        .columns
        .iter()
        .any(|column| column.storage == Storage::Int96);
    let changes_values = cautions::changes_values(&report, &options.write);
    let must_change = changes_values
        || (has_int96 && report.decision.int96_wall_clocks.is_some())
        || is_marked_wrongly()?
        || changes_storage(dataset, file, &report, options)?;
    // At a fixed offset, timestamps from 1582 to 1899 seem to need no change. So the zone counts for such a file too.
    let matters = must_change || report.hints.contains(&Hint::OffsetAsZone);
    let refuses_zone =
        matters && report.hints.iter().any(Hint::doubts_zone) && !options.trusts_time_zone;
    if !must_change && !refuses_zone {
        let was_repaired = stamp.is_some_and(|stamp| stamp.settings.is_in_place);
        return Ok(FileResult::Done(if was_repaired {
            Outcome::AlreadyDone
        } else {
            Outcome::Unaffected
        }));
    }

    let mut finding = Finding {
        // Spark goes by a footer only if that has its version. It reads any other file as its session says.
        changes_data: (changes_values && !report.has_spark_version)
            || read_options.ignore_footer
            || read_options.replace_invalid_utf8
            || read_options.int96_timestamp_conversion
            || options.write.allow_truncation,
        ..Finding::default()
    };
    if refuses_zone {
        finding.zone_refusal = Some(SentError(cautions::refusal_of_zone(
            file.path(),
            &report.hints,
        )));
    } else if options.dry_run && lacks_calendar_or_zone(&report) {
        let written = Rewrite::new(dataset, file, options)?.write(std::io::sink());
        finding.failure = written
            .err()
            .map(|error| SentError(error.in_file(file.path())));
    }
    Ok(FileResult::Affected(finding))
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
        && !dataset.reading.wall_clock
    {
        return Ok(false);
    }
    let rewrite = Rewrite::new(dataset, file, options)?;
    let InputFile::Avro(input) = &rewrite.input else {
        return rewrite.changes_storage();
    };

    let header = Header::read(&mut input.reader_at(0))?;
    let has_other_type = |storage| match write.timestamp_type {
        Some(TimestampType::Millis) => storage == Storage::Micros,
        Some(TimestampType::Micros) => storage == Storage::Millis,
        _ => false,
    };
    let schema = dataset.reading.schema_of_avro(input)?;
    Ok(report
        .columns
        .iter()
        .any(|column| has_other_type(column.storage))
        || (dataset.reading.wall_clock && has_instants(&schema))
        || (write.for_spark_2_4 && rewrite.avro_codec(Some(&header))? != header.codec))
}

fn lacks_calendar_or_zone(report: &FileReport) -> bool {
    let mut misread = report.columns.iter().filter(|column| column.misread > 0);
    misread.any(|column| {
        column.mode == RebaseMode::Exception
            || (column.storage != Storage::Date && report.decision.time_zone().is_none())
    })
}
