//! Finds the files that a conversion in place has to rewrite, before it changes any.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::options::ConvertOptions;
use super::outcome::Outcome;
use super::record::Facts;
use super::reporter::Reporter;
use super::result::{FileResult, Finding};
use super::wire::SentError;
use crate::avro::container::Header;
use crate::dataset::file::{Hint, InputFile, has_instants};
use crate::dataset::inspect::{ColumnReport, FileReport, Storage};
use crate::dataset::rewrite::outdated::is_outdated_output;
use crate::dataset::rewrite::stamp::{Settings, Stamp};
use crate::dataset::rewrite::{Rewrite, options_in_place, warnings};
use crate::dataset::source::Dataset;
use crate::dataset::table::{DataFile, ReplaceMode};
use crate::dataset::warning::WarningKind;
use crate::error::{Error, Result};
use crate::policy::{ReadOptions, RebaseMode, TimestampType, WriteOptions};

/// The files to rewrite, as far as they are known.
#[derive(Default)]
pub(crate) struct Survey {
    affected: Vec<(DataFile, Finding)>,
    /// The first file by its path that casts doubt on the zone.
    witness: Option<PathBuf>,
    /// The tables and the zones for which an earlier repair has been reported.
    other_zones: HashSet<(PathBuf, String)>,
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
        if finding.zone_refusal.is_some()
            && self
                .witness
                .as_deref()
                .is_none_or(|known| file.path() < known)
        {
            self.witness = Some(file.path().to_owned());
        }
        if let ReplaceMode::Unsupported(refusal) = &file.table.replace_mode {
            self.refusals.insert(table, refusal.clone());
        } else if let Some(SentError(refusal)) =
            finding.zone_refusal.as_ref().or(finding.refusal.as_ref())
        {
            self.refusals
                .entry(table)
                .or_insert_with(|| refusal.clone());
        }
        self.affected.push((file.clone(), finding));
    }

    /// Two clusters may have written one warehouse, so this is no failure.
    pub fn add_repaired(&mut self, file: &DataFile, zone: String, reporter: &mut Reporter) {
        reporter.tell(file.path(), Outcome::AlreadyDone);
        let message = format!(
            "this was repaired in {}, not in the `time_zone` of this run, and stays as it is; \
             if that zone was wrong, restore the original and repair it again",
            zone.replace('`', "'")
        );
        if self.other_zones.insert((file.table().to_owned(), zone)) {
            reporter.warn(WarningKind::RepairedInOtherZone, file.path(), message);
        }
    }

    /// Each affected file, with the columns in it that will store other numbers.
    pub fn changing_columns(&self) -> impl Iterator<Item = (&DataFile, &[String])> {
        self.affected
            .iter()
            .map(|(file, finding)| (file, finding.changing_columns.as_slice()))
    }

    pub fn leave_out(&mut self, is_left_out: impl Fn(&DataFile) -> bool) {
        self.affected.retain(|(file, _)| !is_left_out(file));
    }

    /// The files to rewrite. It reports the tables and the files that are held back.
    pub fn conclude(&mut self, reporter: &mut Reporter) -> Vec<DataFile> {
        for (table, error) in &self.refusals {
            reporter.tell(table, Outcome::Failed(error.clone()));
        }
        self.affected
            .sort_by(|(left, _), (right, _)| left.path().cmp(right.path()));
        let mut files = Vec::new();
        for (file, finding) in self.affected.drain(..) {
            if self.refusals.contains_key(file.table()) {
                continue;
            }
            // Few files have a sentinel, but one cluster most likely wrote them all.
            if let Some(witness) = self.witness.as_deref().filter(|_| finding.rests_on_zone) {
                reporter.tell(
                    file.path(),
                    Outcome::Failed(warnings::held_back(file.path(), witness)),
                );
            } else if let Some(SentError(error)) = finding.failure {
                reporter.tell(file.path(), Outcome::Failed(error));
            } else {
                files.push(file);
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
    if let Err(error) =
        crate::dataset::rewrite::refuse_missing_days_in_partition(file, &options.write)
    {
        return Ok(FileResult::Affected(Finding {
            refusal: Some(SentError(error.in_file(file.path()))),
            ..Finding::default()
        }));
    }
    let input = InputFile::open(file.entry.open()?, Default::default(), Default::default())?;
    let stamp = Stamp::in_file(&input)?;
    let is_outdated = is_outdated_output(&input);
    if !is_outdated
        && stamp
            .as_ref()
            .is_some_and(|stamp| stamp.settings == Settings::of(dataset, options))
    {
        return Ok(FileResult::Done(Outcome::AlreadyDone));
    }

    let read_options = options_in_place(dataset, stamp.as_ref());
    let report = file.inspect(&read_options, dataset.threads_per_file())?;
    let changes_values = warnings::changes_values(&report, &options.write);
    let needs_marks =
        !changes_values && needs_new_marks(file, &report, &read_options, &options.write)?;
    let has_int96 = report
        .columns
        .iter()
        .any(|column| column.storage == Storage::Int96);
    let must_change = changes_values
        || report.decision.is_contradicted()
        || report.regains_instants
        || (has_int96 && report.decision.int96_wall_clocks.is_some())
        || needs_marks
        || is_outdated
        || changes_storage(dataset, file, &report, options)?;
    // At a fixed offset, timestamps from 1582 to 1899 seem to need no change. So the zone counts for such a file too.
    let matters = must_change || report.hints.contains(&Hint::OffsetAsZone);
    let in_file = |error: Error| SentError(error.in_file(file.path()));
    let zone_refusal = warnings::refusal_of_zone(&report, &read_options)
        .filter(|_| matters)
        .map(in_file);
    if !must_change && zone_refusal.is_none() {
        return Ok(result_of_unchanged(stamp.as_ref(), &report, &read_options));
    }

    let mut finding = Finding {
        // Spark goes by a footer only if that has its version. It reads any other file as its session says.
        changes_data: ((changes_values || needs_marks) && !report.has_spark_version)
            || read_options.ignore_footer
            || read_options.replace_invalid_utf8
            || read_options.int96_timestamp_conversion
            || options.write.allow_truncation,
        changing_columns: changing_columns(dataset, &report, options),
        rests_on_zone: report.rests_on_given_zone(dataset.reading.wall_clock),
        ..Finding::default()
    };
    if zone_refusal.is_some() {
        finding.zone_refusal = zone_refusal;
    } else if let Some(error) = report.contradiction.clone().or_else(|| {
        warnings::refusal_for_definition(dataset, file, &input, options, changes_values)
    }) {
        finding.refusal = Some(in_file(error));
    } else if options.dry_run && lacks_calendar_or_zone(&report) {
        let written = Rewrite::new(dataset, file, options)?.write(std::io::sink());
        finding.failure = written
            .err()
            .map(|error| SentError(error.in_file(file.path())));
    }
    Ok(FileResult::Affected(finding))
}

/// What the record of a conversion says about one of its inputs.
pub(crate) fn facts_of(
    dataset: &Dataset,
    file: &DataFile,
    options: &ConvertOptions,
) -> Result<Facts> {
    let mut read_options = dataset.reading.rebase.clone();
    if options.is_in_place {
        read_options = options_in_place(dataset, Stamp::found_in(&file.entry)?.as_ref());
    }
    let report = file.inspect(&read_options, dataset.threads_per_file())?;
    Ok(Facts {
        rows: report.rows,
        changing_columns: changing_columns(dataset, &report, options),
        decision: report.decision_as_json(),
    })
}

/// The columns in which a conversion stores other numbers.
fn changing_columns(
    dataset: &Dataset,
    report: &FileReport,
    options: &ConvertOptions,
) -> Vec<String> {
    let rebased = warnings::changing_columns(report, &options.write);
    let changes = |column: &&ColumnReport| {
        let changes_clock = match column.storage {
            Storage::Date => false,
            Storage::Int96 if report.decision.int96_wall_clocks.is_some() => true,
            _ => dataset.reading.wall_clock,
        };
        changes_clock || rebased.iter().any(|other| other.path == column.path)
    };
    report
        .columns
        .iter()
        .filter(changes)
        .map(|column| column.path.clone())
        .collect()
}

/// Whether readers would change or doubt the right values of a file, since they lack the options that it is read with.
fn needs_new_marks(
    file: &DataFile,
    report: &FileReport,
    read: &ReadOptions,
    write: &WriteOptions,
) -> Result<bool> {
    if report.columns.iter().all(|column| column.ancient == 0) {
        return Ok(false);
    }
    if !write.is_legacy() {
        return Ok(file.inspect(&ReadOptions::new(), 1)?.is_affected());
    }
    // The old readers go by their own zone, and by no mark.
    Ok(read.ignore_footer
        && warnings::changes_values(&file.inspect(&read.by_footer_alone(), 1)?, write))
}

fn result_of_unchanged(
    stamp: Option<&Stamp>,
    report: &FileReport,
    options: &ReadOptions,
) -> FileResult {
    let Some(stamp) = stamp.filter(|stamp| stamp.settings.is_in_place) else {
        return FileResult::Done(Outcome::Unaffected);
    };
    let has_ancient_instants = report
        .columns
        .iter()
        .any(|column| column.ancient > 0 && column.storage != Storage::Date);
    match (stamp.given_zone(), options.time_zone()) {
        (Some(then), Some(now)) if has_ancient_instants && then != now.to_string() => {
            FileResult::RepairedIn(then.to_owned())
        }
        _ => FileResult::Done(Outcome::AlreadyDone),
    }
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
