//! Finds out what a file holds that depends on its calendar.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::sync::PoisonError;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::ParquetMetaData;

use super::hint::is_named_as_bucket;
use super::source::{BATCH_ROWS, Batches, ParquetFile, Source, about_file, boxed};
use super::tally::Tally;
use super::{DataFile, Dataset, Format, Hint};
use crate::arrays::rule::scale_of;
use crate::arrays::{BatchPlan, leaves};
use crate::avro::AvroReaderBuilder;
use crate::calendar::Label;
use crate::error::Result;
use crate::footer::stored::Stored;
use crate::policy::marks::{Marks, SOURCE, SPARK_VERSION, WRITER};
use crate::policy::{Decision, ReadOptions, Reason, RebaseMode, TimeZoneSource};
use crate::reader::decoding::{ReadRequest, TextHandling};

/// What [`Dataset::inspect`] finds in one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// Parquet or Avro.
    pub format: Format,
    /// The program that wrote the file, as far as the file tells.
    pub writer: Option<String>,
    /// The modes and the zone that the file is read in, and why.
    pub decision: Decision,
    /// The date and timestamp columns that a calendar applies to.
    pub columns: Vec<ColumnReport>,
    /// Guesses, from its sentinels and its name.
    pub hints: Vec<Hint>,
}

/// The ancient values of one date or timestamp column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnReport {
    /// The dotted path of the column.
    pub path: String,
    /// How the file stores it.
    pub storage: Storage,
    /// The mode that the column is read in.
    pub mode: RebaseMode,
    /// How many values are ancient.
    pub ancient: u64,
    /// How many values a reader that does not rebase gets wrong, or may get wrong if calendar or zone is unknown.
    pub misread: u64,
    /// The earliest and the latest ancient value: as read, or as stored if calendar or zone is unknown.
    pub range: Option<(Label, Label)>,
}

/// How a file stores a date or timestamp. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Storage {
    /// Days.
    Date,
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Parquet's INT96.
    Int96,
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Date => "date",
            Self::Millis => "millis",
            Self::Micros => "micros",
            Self::Int96 => "int96",
        })
    }
}

impl FileReport {
    /// Whether a reader that does not rebase gets a value wrong, or may.
    pub fn is_affected(&self) -> bool {
        self.columns.iter().any(|column| column.misread > 0)
    }
}

impl Dataset {
    /// Inspects one file. Of a Parquet file it decodes only the chunks that statistics cannot clear.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn inspect(&self, file: &DataFile) -> Result<FileReport> {
        about_file(&file.path, || {
            let arrow_options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
            // Strings in a list are read with the dates beside them, and need not be UTF-8 for that.
            let as_stored = ReadRequest {
                text: TextHandling::AsBytes,
                ..ReadOptions::as_stored().into()
            };
            let mut report = match Source::open(&file.path, arrow_options, as_stored)? {
                Source::Parquet(parquet) => inspect_parquet(&parquet, &self.options)?,
                Source::Avro(input) => inspect_avro(input, &self.options)?,
            };
            if report.is_affected() && is_named_as_bucket(&file.path) {
                report.hints.push(Hint::Bucket);
            }
            Ok(report)
        })
    }
}

fn inspect_parquet(file: &ParquetFile, options: &ReadOptions) -> Result<FileReport> {
    let footer = file.metadata.mended();
    let schema = file.metadata.parquet_schema();
    let marks = Marks::Parquet(footer.file_metadata());
    let decision = Decision::new(&marks, options);

    let may_be_a_copy = marks.get(SPARK_VERSION).is_none() || marks.get(SOURCE).is_some();
    let mut tallies = Vec::with_capacity(schema.num_columns());
    for (column, leaf) in schema
        .columns()
        .iter()
        .zip(leaves::of(file.metadata.schema().fields()))
    {
        tallies.push(match (Stored::of(column), leaf.value_type()) {
            (Some(stored), _) => Some(Tally::new(leaf.path, stored, &decision)),
            (None, DataType::Timestamp(TimeUnit::Microsecond, None)) if may_be_a_copy => {
                Some(Tally::zoneless(leaf.path))
            }
            _ => None,
        });
    }

    for group in 0..footer.num_row_groups() {
        let read = leaves_to_read(footer, group, &tallies);
        if read.is_empty() {
            continue;
        }
        let builder = file
            .builder()?
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::leaves(schema, read.clone()));
        let reader = file.build(builder, BATCH_ROWS)?;
        count(
            &reader.schema(),
            read.iter().map(|leaf| tallies[*leaf].as_ref()).collect(),
            boxed(reader),
        )?;
    }
    Ok(report(Format::Parquet, &marks, decision, tallies))
}

/// The leaves of a row group that statistics do not clear, and those that must be decoded with them.
fn leaves_to_read(footer: &ParquetMetaData, group: usize, tallies: &[Option<Tally>]) -> Vec<usize> {
    let schema = footer.file_metadata().schema_descr();
    let mut is_unclear = vec![false; tallies.len()];
    // Half a map cannot be read, so a leaf inside a list or map brings its whole column.
    let mut whole_columns = HashSet::new();
    for (leaf, tally) in tallies.iter().enumerate() {
        let chunk = footer.row_group(group).column(leaf);
        is_unclear[leaf] = tally
            .as_ref()
            .is_some_and(|tally| !tally.is_cleared(chunk, footer.file_metadata(), leaf));
        if is_unclear[leaf] && chunk.column_descr().max_rep_level() > 0 {
            whole_columns.insert(schema.get_column_root_idx(leaf));
        }
    }
    (0..tallies.len())
        .filter(|leaf| {
            is_unclear[*leaf] || whole_columns.contains(&schema.get_column_root_idx(*leaf))
        })
        .collect()
}

fn inspect_avro(input: BufReader<File>, options: &ReadOptions) -> Result<FileReport> {
    let reader = AvroReaderBuilder::new()
        .with_rebase_options(ReadOptions::as_stored().with_replace_invalid_utf8(true))
        .with_batch_size(BATCH_ROWS)
        .build(input)?;
    let (entries, schema) = (reader.header.entries.clone(), reader.schema());
    let decision = Decision::new(&Marks::Avro(&entries), options);
    let tally = |leaf: leaves::Leaf| {
        let stored = [Stored::Date, Stored::Millis, Stored::Micros]
            .into_iter()
            .find(|stored| Some(stored.scale()) == scale_of(leaf.value_type()));
        Some(Tally::new(leaf.path, stored?, &decision))
    };
    let tallies: Vec<_> = leaves::of(schema.fields()).into_iter().map(tally).collect();
    if tallies.iter().any(Option::is_some) {
        count(
            &schema,
            tallies.iter().map(Option::as_ref).collect(),
            boxed(reader),
        )?;
    }
    Ok(report(
        Format::Avro,
        &Marks::Avro(&entries),
        decision,
        tallies,
    ))
}

fn count(schema: &Schema, tallies: Vec<Option<&Tally>>, mut batches: Batches) -> Result<()> {
    let plan = BatchPlan::new(schema, tallies);
    batches.try_for_each(|batch| plan.apply(batch?).map(drop))
}

fn report(
    format: Format,
    footer: &Marks,
    decision: Decision,
    tallies: Vec<Option<Tally>>,
) -> FileReport {
    let named = |key, program| {
        footer
            .get(key)
            .map(|version| format!("{program} {version}"))
    };
    let writer = named(WRITER, "parquet-rebase").or_else(|| named(SPARK_VERSION, "Spark"));
    let writer = writer.or_else(|| {
        footer
            .created_by()
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
    });
    let (mut hints, mut columns) = (BTreeSet::new(), Vec::new());
    for Tally {
        path,
        stored,
        is_zoneless,
        found,
        ..
    } in tallies.into_iter().flatten()
    {
        let found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        if is_zoneless {
            hints.extend(
                found
                    .hints
                    .first()
                    .map(|_| Hint::ZonelessCopy)
                    .into_iter()
                    .chain(found.hints),
            );
            continue;
        }
        let (mode, reason) = decision.of(stored == Stored::Int96);
        let lacks_calendar = matches!(reason, Reason::Unmarked | Reason::ProlepticWriter);
        let lacks_zone = mode == RebaseMode::Legacy
            && decision.time_zone_source() != Some(TimeZoneSource::Footer);
        // A copy that was converted without its modes still holds the hybrid numbers.
        let was_converted = mode == RebaseMode::Corrected && footer.get(SOURCE).is_some();
        hints.extend(found.hints.into_iter().filter(|hint| match hint {
            Hint::WriterOffset { .. } => lacks_calendar || lacks_zone || was_converted,
            Hint::HybridCalendar => lacks_calendar || was_converted,
            _ => lacks_calendar,
        }));
        let storage = match stored {
            Stored::Date => Storage::Date,
            Stored::Millis => Storage::Millis,
            Stored::Micros => Storage::Micros,
            Stored::Int96 => Storage::Int96,
        };
        let range = found
            .range
            .map(|(low, high)| (stored.scale().label(low), stored.scale().label(high)));
        columns.push(ColumnReport {
            path,
            storage,
            mode,
            ancient: found.ancient,
            misread: found.misread,
            range,
        });
    }
    hints.extend(
        decision
            .time_zone()
            .and_then(|zone| Hint::against(zone, &hints)),
    );
    FileReport {
        format,
        writer,
        decision,
        columns,
        hints: hints.into_iter().collect(),
    }
}
