//! One input, opened, and what is to become of it.

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::PageIndexPolicy;
use parquet_rebase_core::internal::days::{FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY};

use super::field_ids::NameMapping;
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::file::{Format, InputFile};
use crate::dataset::rewrite::stamp::{Settings, Stamp};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Entry, Version};
use crate::dataset::table::names::partitions_of;
use crate::dataset::table::{Columns, DataFile};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::footer_keys::FooterKeys;
use crate::policy::leap_days::LeapDayFlag;
use crate::policy::{Decision, ReadOptions, RebaseMode, TimestampType, WriteOptions, WriterZone};
use crate::reader::decoding::{ReadRequest, TextHandling};

pub(crate) struct Rewrite<'a> {
    pub dataset: &'a Dataset,
    pub file: &'a DataFile,
    /// The very file that is read, even if another has taken its name since.
    pub original: Entry,
    pub version: Version,
    pub read_options: ReadOptions,
    pub input: InputFile,
    /// Of the output. It starts as that of the input.
    pub format: Format,
    pub options: ConvertOptions,
    /// The one that the output gets.
    pub stamp: Stamp,
    /// Set if the output is for an Iceberg table, and so needs field ids.
    pub name_mapping: Option<NameMapping>,
    /// Whether the input is legacy and the output stores the same numbers. A Julian leap day then stays as it is.
    pub keeps_hybrid_values: bool,
}

impl<'a> Rewrite<'a> {
    pub fn new(dataset: &'a Dataset, file: &'a DataFile, options: &ConvertOptions) -> Result<Self> {
        options.check_not_cancelled()?;
        let version = file.entry.version()?;
        let mut stamp = Stamp::new(file, Settings::of(dataset, options))?;
        let original = file.entry.held_open()?;
        let mut read_options = dataset.reading.rebase.clone();
        if options.is_in_place {
            read_options = options_in_place(dataset, Stamp::found_in(&original)?.as_ref());
        }

        read_options.leap_day_flag = Some(LeapDayFlag::default());
        refuse_missing_days_in_partition(file, &options.write)?;
        let with_index =
            ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let input = file.open(
            original.open()?,
            with_index,
            request(&read_options, TextHandling::AsBytes),
        )?;
        let mut options = options.clone();
        if options.write.has_idle_zone() {
            options.write.output_time_zone = None;
        }
        if has_wall_clocks(&input, &read_options)?
            && options.write.is_legacy()
            && !options.write.zoneless_as_wall_clock
        {
            // Only the calendar may change, since no offset went into these numbers.
            options.write.output_time_zone = Some(TimeZone::UTC);
        }
        let keeps_hybrid_values =
            has_same_numbers_in_output(file, &input, &read_options, &options.write)?;
        let clock = input.writer_zone(&read_options)?;
        stamp.note_labels(&clock);
        if dataset.reading.wall_clock {
            options.write.as_wall_clocks = Some(clock);
        }
        if let Some(columns) = file.table.columns().filter(|_| options.is_in_place) {
            store_timestamps_as_declared(columns, &input, &mut options.write)?;
        }
        Ok(Self {
            dataset,
            file,
            original,
            version,
            read_options,
            format: match input {
                InputFile::Parquet(_) => Format::Parquet,
                InputFile::Avro(_) => Format::Avro,
            },
            input,
            options,
            stamp,
            name_mapping: None,
            keeps_hybrid_values,
        })
    }

    pub fn is_input_unchanged(&self) -> Result<bool> {
        self.stamp.is_made_from(&self.file.entry.location.entry()?)
    }
}

/// Whether the input's INT96 is read as Impala stored it: wall clocks, as if they were UTC.
pub(super) fn has_wall_clocks(input: &InputFile, options: &ReadOptions) -> Result<bool> {
    input.with_footer_keys(|footer_keys| {
        footer_keys.has_int96_wall_clocks() && !options.int96_timestamp_conversion
    })
}

fn has_same_numbers_in_output(
    file: &DataFile,
    input: &InputFile,
    read: &ReadOptions,
    write: &WriteOptions,
) -> Result<bool> {
    let is_legacy = |footer_keys: &FooterKeys| {
        Decision::new(footer_keys, read).datetime_rebase_mode() == RebaseMode::Legacy
    };
    if [write.datetime_rebase_mode, write.int96_mode()] != [RebaseMode::Legacy; 2]
        || !input.with_footer_keys(is_legacy)?
    {
        return Ok(false);
    }
    let report = file.inspect(read, 1)?;
    Ok(report.contradiction.is_none()
        && !report.regains_instants
        && report.decision.int96_wall_clocks.is_none()
        && !super::warnings::changes_values(&report, write))
}

/// A partition's value is in its path, which a conversion never changes.
pub(crate) fn refuse_missing_days_in_partition(
    file: &DataFile,
    write: &WriteOptions,
) -> Result<()> {
    if write.datetime_rebase_mode != RebaseMode::Legacy || write.allow_moved_labels {
        return Ok(());
    }
    let values = match &file.naming {
        Some(naming) => naming.partition.clone(),
        None => partitions_of(&file.relative),
    };
    for (column, value) in values {
        if let Some(label) = value.and_then(|text| text.parse::<Label>().ok())
            && (FIRST_MISSING_DAY..FIRST_GREGORIAN_DAY).contains(&label.days())
        {
            let message = format!(
                "the hybrid calendar lacks the partition value {label}, so Spark 2.4 would show another day"
            );
            return Err(Error::new(ErrorKind::Lossy, message)
                .with_advice("rename the partition, or accept that with `allow_moved_labels`")
                .in_column(&column));
        }
    }
    Ok(())
}

/// How a file with this `stamp` is read for a repair. One that we have converted has true marks, whatever the options
/// say of others.
pub(crate) fn options_in_place(dataset: &Dataset, stamp: Option<&Stamp>) -> ReadOptions {
    let options = &dataset.reading.rebase;
    match stamp {
        Some(_) => options.by_footer_alone(),
        None => options.clone(),
    }
}

/// The way through raw INT96 is the one that shows digits below a microsecond.
pub(crate) fn request(options: &ReadOptions, text: TextHandling) -> ReadRequest {
    ReadRequest {
        raw_int96: true,
        text,
        has_limits: true,
        ..options.clone().into()
    }
}

/// Has the file that replaces `input` store timestamps as its table declares them, unless the user has chosen a type.
///
/// Many readers of Delta wrap ancient INT96, and some cannot filter an instant that is declared to have no zone.
fn store_timestamps_as_declared(
    columns: &Columns,
    input: &InputFile,
    write: &mut WriteOptions,
) -> Result<()> {
    let (InputFile::Parquet(file), None) = (input, write.timestamp_type) else {
        return Ok(());
    };
    write.timestamp_type = Some(TimestampType::Micros);
    // A conversion reads INT96 as bare bytes, so its own schema does not show the instants.
    let as_read = file
        .metadata
        .with_request(&ReadOptions::as_stored().into())?;
    if columns.view_of(as_read.schema().fields()).drops_all_zones() {
        write.as_wall_clocks = Some(WriterZone::utc());
    }
    Ok(())
}
