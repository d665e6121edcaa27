//! One input, opened, and what is to become of it. The survey, the dry run, the rewrite and its check all read this plan.

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::PageIndexPolicy;
use serde::{Deserialize, Serialize};

use super::field_ids::NameMapping;
use super::properties::compatibility_of;
use super::refusals;
use super::settings::Settings;
use super::stamp::Stamp;
use crate::calendar::zone::TimeZone;
use crate::dataset::file::{Format, InputFile, ReadSettings};
use crate::dataset::run::Context;
use crate::dataset::store::Version;
use crate::dataset::table::DataFile;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::footer_keys::HIVE_TIME_ZONE;
use crate::policy::leap_days::LeapDayFlag;
use crate::policy::{Decision, ReadOptions, RebaseMode, TimestampType, WriteOptions, WriterZone};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::writer::options::WriterSpec;

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// A copy elsewhere, in this format or else in the input's.
    Copy(Option<Format>),
    /// The input's successor in its own table, under its name or by a Delta commit.
    Replace,
    IcebergAdd(&'a IcebergColumns),
}

/// What an Iceberg table asks of its new files.
#[derive(Serialize, Deserialize)]
pub(crate) struct IcebergColumns {
    pub name_mapping: NameMapping,
    pub drops_zones: bool,
}

/// Nothing changes a plan after [`Self::new`].
pub(crate) struct RewritePlan<'a> {
    pub file: &'a DataFile,
    /// The very file that is read, even if another has taken its name since.
    pub held_file: DataFile,
    pub version: Version,
    /// The output's stamp.
    pub stamp: Stamp,
    /// In place, the stamp that an earlier conversion gave the input.
    pub input_stamp: Option<Stamp>,
    pub(super) context: &'a Context<'a>,
    pub(super) reading: ReadSettings,
    pub(super) input: InputFile,
    pub(super) leap_day_flag: LeapDayFlag,
    /// The output's format.
    pub(super) format: Format,
    pub(super) write: WriteOptions,
    pub(super) spec: WriterSpec,
    /// Set if the output needs Iceberg's field ids.
    pub(super) name_mapping: Option<NameMapping>,
}

impl<'a> RewritePlan<'a> {
    pub fn new(file: &'a DataFile, purpose: Purpose, context: &'a Context<'a>) -> Result<Self> {
        refusals::of_partition(file, &context.options.write).map_or(Ok(()), Err)?;
        let is_in_place = !matches!(purpose, Purpose::Copy(_));
        let version = file.entry.version()?;
        let mut stamp = Stamp::new(
            file,
            Settings::new(context.reading, context.options, is_in_place),
        )?;
        let held_file = DataFile {
            entry: file.entry.held_open()?,
            ..file.clone()
        };
        let input_stamp = if is_in_place {
            Stamp::found_in(&held_file.entry)?
        } else {
            None
        };
        let reading = ReadSettings {
            rebase: options_in_place(&context.reading.rebase, input_stamp.as_ref()),
            ..context.reading.clone()
        };

        let leap_day_flag = LeapDayFlag::default();
        let open = |options: &ReadOptions| {
            let request = ReadRequest {
                leap_day_flag: Some(leap_day_flag.clone()),
                ..request(options, TextHandling::AsBytes)
            };
            held_file.open(
                ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional),
                request,
                &reading,
            )
        };
        let mut input = open(&reading.rebase)?;
        input.refuse_encrypted()?;
        let format = match purpose {
            Purpose::Copy(Some(format)) => format,
            Purpose::IcebergAdd(_) if input.format() != Format::Parquet => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "only a Parquet file can get a successor",
                ));
            }
            _ => input.format(),
        };
        let mut write = write_options_for(&input, &reading.rebase, &context.options.write, format)?;

        let writer_zone = WriterZone::of(&input.footer_keys(), &reading.rebase);
        let moves_instants = stamp.settings.keeps_wall_clocks
            && writer_zone.zone().ok() != write.output_time_zone.as_ref();
        if !moves_instants {
            stamp.note_labels(&writer_zone);
        } else if input.footer_keys().get(HIVE_TIME_ZONE).is_some() {
            let error = Error::new(
                ErrorKind::Unsupported,
                "Hive shows this file in the zone that it records, wherever it runs",
            );
            return Err(error.with_advice("set `keep` to instants"));
        }
        let mut spec = WriterSpec {
            wall_clocks_from: moves_instants.then(|| writer_zone.clone()),
            as_wall_clocks: reading.wall_clock.then_some(writer_zone),
            compatibility: Some(match &input {
                InputFile::Parquet(file) => compatibility_of(file),
                InputFile::Avro(_) => Default::default(),
            }),
            stamp: Some(stamp.to_string()),
            ..WriterSpec::default()
        };
        if let Some(drops_zones) = declared_timestamps(purpose, file, &input, &write)? {
            write.timestamp_type = Some(TimestampType::Micros);
            spec.as_wall_clocks = drops_zones.then(WriterZone::utc).or(spec.as_wall_clocks);
        }
        // From legacy to legacy in one zone, the numbers pass as they are, so that a Julian leap day stays.
        if format == input.format()
            && !moves_instants
            && has_same_numbers_in_output(file, &input, &reading, &write)?
        {
            input = open(
                &ReadOptions::as_stored()
                    .with_replace_invalid_utf8(reading.rebase.replace_invalid_utf8),
            )?;
            spec.has_hybrid_values = true;
        }
        let name_mapping = match (purpose, file.table.columns()) {
            (Purpose::IcebergAdd(columns), _) => Some(columns.name_mapping.clone()),
            (Purpose::Replace, Some(columns)) => {
                columns.check_has_partition_columns(input.schema()?.fields())?;
                columns.with_ids.as_ref().map(NameMapping::of)
            }
            _ => None,
        };
        Ok(Self {
            file,
            held_file,
            version,
            stamp,
            input_stamp,
            context,
            reading,
            input,
            leap_day_flag,
            format,
            write,
            spec,
            name_mapping,
        })
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.stamp.settings.is_in_place
    }

    pub fn is_input_unchanged(&self) -> Result<bool> {
        self.stamp.is_made_from(&self.file.entry.location.entry()?)
    }
}

/// How a repair reads a file with this `stamp`. A file that we converted has a true footer, whatever `options` say of others.
pub(crate) fn options_in_place(options: &ReadOptions, stamp: Option<&Stamp>) -> ReadOptions {
    match stamp {
        Some(_) => options.by_footer_alone(),
        None => options.clone(),
    }
}

/// Only raw INT96 shows the digits below a microsecond.
pub(super) fn request(options: &ReadOptions, text: TextHandling) -> ReadRequest {
    ReadRequest {
        raw_int96: true,
        text,
        has_limits: true,
        ..options.clone().into()
    }
}

fn write_options_for(
    input: &InputFile,
    read: &ReadOptions,
    asked: &WriteOptions,
    format: Format,
) -> Result<WriteOptions> {
    let mut write = asked.clone();
    if write.has_idle_zone() {
        write.output_time_zone = None;
    }
    // Impala stores wall clocks in INT96, as if they were UTC.
    if input.footer_keys().has_int96_wall_clocks()
        && !read.int96_timestamp_conversion
        && write.is_legacy()
    {
        if format != Format::Parquet
            || !matches!(write.timestamp_type, None | Some(TimestampType::Int96))
        {
            let message = "its INT96 holds Impala's wall clocks, which Spark 2.4 would shift by its zone in any other type";
            return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
                "set `int96_timestamp_conversion` to make them instants in `time_zone`",
            ));
        }
        // Only the calendar may change, since no offset went into these numbers.
        if !write.zoneless_as_wall_clock {
            write.output_time_zone = Some(TimeZone::UTC);
        }
    }
    Ok(write)
}

/// Set if the output's table declares its timestamps as microseconds. It is `true` if they have no zone.
///
/// Many readers of Delta wrap ancient INT96, and some cannot filter an instant that is declared to have no zone.
fn declared_timestamps(
    purpose: Purpose,
    file: &DataFile,
    input: &InputFile,
    write: &WriteOptions,
) -> Result<Option<bool>> {
    match (purpose, file.table.columns(), input) {
        (Purpose::IcebergAdd(columns), ..) => Ok(Some(columns.drops_zones)),
        (Purpose::Replace, Some(columns), InputFile::Parquet(file))
            if write.timestamp_type.is_none() =>
        {
            // A rewrite reads INT96 as bare bytes, so its own schema does not show the instants.
            let as_read = file
                .metadata
                .with_request(&ReadOptions::as_stored().into())?;
            Ok(Some(
                columns.view_of(as_read.schema().fields()).drops_all_zones(),
            ))
        }
        _ => Ok(None),
    }
}

fn has_same_numbers_in_output(
    file: &DataFile,
    input: &InputFile,
    reading: &ReadSettings,
    write: &WriteOptions,
) -> Result<bool> {
    let input_mode = Decision::new(&input.footer_keys(), &reading.rebase).datetime_rebase_mode();
    let has_other_columns = file.table.columns().is_some() || reading.avro_schema.is_some();
    if [input_mode, write.datetime_rebase_mode, write.int96_mode()] != [RebaseMode::Legacy; 3]
        || has_other_columns
    {
        return Ok(false);
    }
    let report = file.inspect(&reading.rebase, 1)?;
    Ok(report.contradiction.is_none()
        && !report.regains_instants
        && report.decision.int96_wall_clocks.is_none()
        && !report.changes_values(write))
}
