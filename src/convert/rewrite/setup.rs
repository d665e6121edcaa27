//! One input, opened, and what is to become of it.

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::PageIndexPolicy;

use super::field_ids::NameMapping;
use crate::convert::options::ConvertOptions;
use crate::convert::stamp::{Settings, Stamp};
use crate::error::Result;
use crate::file::{Format, InputFile};
use crate::policy::{LabelClock, ReadOptions, TimestampType, WriteOptions};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::source::Dataset;
use crate::store::{Entry, Version};
use crate::table::{Columns, DataFile};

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
        let clock = input.label_clock(&read_options)?;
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
        })
    }

    pub fn is_input_unchanged(&self) -> Result<bool> {
        self.stamp.is_made_from(&self.file.entry.place.entry()?)
    }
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
        write.as_wall_clocks = Some(LabelClock::utc());
    }
    Ok(())
}
