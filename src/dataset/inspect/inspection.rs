//! Finds out what a file holds that depends on its calendar.

use std::collections::{BTreeSet, HashSet};
use std::sync::PoisonError;

use arrow::datatypes::{DataType, Fields, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::metadata::ParquetMetaData;

use super::report::{ColumnReport, FileReport, Storage};
use super::tally::Tally;
use crate::arrays::rule::scale_of;
use crate::arrays::{BatchPlan, leaves};
use crate::calendar::Label;
use crate::calendar::shift::Scale;
use crate::dataset::file::{
    AvroFile, BATCH_ROWS, Batches, Format, Hint, InputFile, ParquetFile, Split, about_file,
    is_named_as_bucket,
};
use crate::dataset::parallel;
use crate::dataset::source::Dataset;
use crate::dataset::table::DataFile;
use crate::error::{Error, Result};
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{FooterKeys, SOURCE, SPARK_VERSION, WRITER};
use crate::policy::sentinels::{ColumnKind, Disproof};
use crate::policy::{Decision, ReadOptions, Reason, RebaseMode, TimeZoneSource};
use crate::reader::decoding::{ReadRequest, TextHandling};

impl Dataset {
    /// Inspects one file. Of a Parquet file it decodes only the chunks that statistics cannot clear.
    ///
    /// ```
    /// use parquet_rebase::dataset::Dataset;
    ///
    /// let dataset = Dataset::open(["testdata/spark-4.3.0-legacy-int96.parquet", "testdata/spark-4.3.0-corrected-micros.parquet"])?;
    /// assert!(dataset.inspect(&dataset.files()[0])?.is_affected());
    /// assert!(!dataset.inspect(&dataset.files()[1])?.is_affected());
    /// # Ok::<(), parquet_rebase::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn inspect(&self, file: &DataFile) -> Result<FileReport> {
        self.inspect_file(file, self.workers(None), Depth::Repair)
    }

    /// Inspects all files, many at a time, and shows each result to `on_file` in the order of [`Self::files`].
    ///
    /// # Errors
    /// The first error that `on_file` returns, which ends the work. A file that cannot be read does not end it.
    pub fn inspect_all<E: From<Error>>(
        &self,
        on_file: impl FnMut(&DataFile, Result<FileReport>) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = self.threads_per_file();
        self.work_in_order(
            |file| self.inspect_file(file, threads, Depth::Repair),
            on_file,
        )
    }

    pub(crate) fn inspect_for_audit(&self, file: &DataFile) -> Result<FileReport> {
        self.inspect_file(file, self.threads_per_file(), Depth::Audit)
    }

    fn inspect_file(&self, file: &DataFile, threads: usize, depth: Depth) -> Result<FileReport> {
        let reading = file.with_any_zone_that_fits(file.listed_settings(&self.reading)?, threads);
        file.inspect_to(depth, &reading.rebase, threads)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// What it takes to read or convert the file.
    Repair,
    /// Also what tells its zone and its past: a sample of modern instants, and the timestamps that no calendar applies to.
    Audit,
}

impl DataFile {
    pub(crate) fn inspect(&self, options: &ReadOptions, threads: usize) -> Result<FileReport> {
        self.inspect_to(Depth::Repair, options, threads)
    }

    fn inspect_to(
        &self,
        depth: Depth,
        options: &ReadOptions,
        threads: usize,
    ) -> Result<FileReport> {
        about_file(self.path(), || {
            let arrow_options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
            // Strings in a list are read with the dates beside them, and need not be UTF-8 for that.
            let as_stored = ReadRequest {
                text: TextHandling::AsBytes,
                true_types: true,
                ..ReadOptions::as_stored().into()
            };
            let mut report = match self.open(arrow_options, as_stored, &Default::default())? {
                InputFile::Parquet(parquet) => {
                    let mut fields = parquet.metadata.schema().fields().clone();
                    if let Some(columns) = self.table.columns() {
                        fields = columns.view_of(&fields).shown.fields().clone();
                    }
                    inspect_parquet(&parquet, &fields, options, threads, depth)?
                }
                InputFile::Avro(file) => inspect_avro(&file, options, threads, depth)?,
            };
            if report.is_affected() && is_named_as_bucket(self.path()) {
                report.hints.push(Hint::Bucket);
            }
            report.table = self.table().to_owned();
            report.naming = self.naming.clone();
            report.bytes = self.size();
            Ok(report)
        })
    }
}

/// `fields` are those of `file`, as its table shows them.
fn inspect_parquet(
    file: &ParquetFile,
    fields: &Fields,
    options: &ReadOptions,
    threads: usize,
    depth: Depth,
) -> Result<FileReport> {
    let threads = file.useful_threads(threads);
    let footer = file.metadata.normalized();
    let as_read = file.metadata.with_request(&options.clone().into())?;
    let schema = as_read.parquet_schema();
    let footer_keys = FooterKeys::Parquet(footer.file_metadata());
    let decision = as_read.decision().clone();
    let takes_zoneless = depth == Depth::Audit || may_be_a_copy(&decision, &footer_keys);
    let mut tallies = Vec::with_capacity(schema.num_columns());
    for (column, leaf) in schema.columns().iter().zip(leaves::of(fields)) {
        tallies.push(match (Stored::of(column), leaf.value_type()) {
            (Some(stored), _) => Some(Tally::new(leaf.path, stored, &decision)),
            (None, DataType::Timestamp(TimeUnit::Microsecond, None)) if takes_zoneless => {
                Some(Tally::zoneless(leaf.path, Stored::Micros))
            }
            (None, DataType::Timestamp(TimeUnit::Millisecond, None)) if takes_zoneless => {
                Some(Tally::zoneless(leaf.path, Stored::Millis))
            }
            (None, DataType::Timestamp(TimeUnit::Nanosecond, _)) if depth == Depth::Audit => {
                Some(Tally::nanos(leaf.path))
            }
            _ => None,
        });
    }
    start_samples(&mut tallies, &decision, depth);

    let mut tasks = Vec::new();
    for group in 0..footer.num_row_groups() {
        for (leaf, tally) in tallies.iter().enumerate() {
            if let Some(tally) = tally {
                tally.note_latest(
                    footer.row_group(group).column(leaf),
                    footer.file_metadata(),
                    leaf,
                );
            }
        }
        let read = leaves_to_read(footer, group, &tallies);
        // A file may be one large row group, so its columns are counted apart.
        let same_column = |left: &usize, right: &usize| {
            threads == 1 || schema.get_column_root_idx(*left) == schema.get_column_root_idx(*right)
        };
        tasks.extend(
            read.chunk_by(same_column)
                .map(|leaves| (group, leaves.to_vec())),
        );
    }
    let count_leaves = |(group, leaves): (usize, Vec<usize>), most_batches: usize| {
        file.refuse_encrypted(|leaf| leaves.contains(&leaf))?;
        let own_tallies = leaves.iter().map(|leaf| tallies[*leaf].as_ref()).collect();
        let builder = file
            .builder_of_group(group)
            .with_projection(ProjectionMask::leaves(schema, leaves));
        count(
            own_tallies,
            Box::new(file.read(builder)?.take(most_batches)),
        )
    };
    parallel::try_each(tasks, threads, |task| count_leaves(task, usize::MAX), Ok)?;

    // The columns that statistics have cleared may still show the zone. One batch of them is enough.
    let is_sampled = |tally: &&Tally| tally.takes_sample && tally.stored != Stored::Date;
    if tallies
        .iter()
        .flatten()
        .filter(is_sampled)
        .any(|tally| tally.counts().ancient > 0)
    {
        let is_unseen = |leaf: &usize| {
            let tally = tallies[*leaf].as_ref().filter(is_sampled);
            schema.column(*leaf).max_rep_level() == 0
                && !file.encrypted_leaves.contains(leaf)
                && tally.is_some_and(|tally| !tally.counts().was_decoded)
        };
        let unseen: Vec<usize> = (0..tallies.len()).filter(is_unseen).collect();
        if !unseen.is_empty() {
            count_leaves((0, unseen), 1)?;
        }
    }
    Ok(FileReport {
        is_from_hive: schema.name() == "hive_schema" || footer_keys.has_int96_wall_clocks(),
        rows: Some(file.rows()),
        regains_instants: schema != file.metadata.parquet_schema(),
        ..report(Format::Parquet, &footer_keys, decision, tallies)
    })
}

fn may_be_a_copy(decision: &Decision, footer_keys: &FooterKeys) -> bool {
    decision.core.has_proleptic_writer() || footer_keys.get(SOURCE).is_some()
}

/// Only a file whose zone may have to be found is sampled.
fn start_samples(tallies: &mut [Option<Tally>], decision: &Decision, depth: Depth) {
    for tally in tallies.iter_mut().flatten() {
        let may_be_legacy = decision.of(tally.stored == Stored::Int96).0 != RebaseMode::Corrected
            || decision.check.is_some();
        tally.takes_sample = depth == Depth::Audit
            && may_be_legacy
            && decision.time_zone_source() != Some(TimeZoneSource::Footer);
    }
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

fn inspect_avro(
    file: &AvroFile,
    options: &ReadOptions,
    threads: usize,
    depth: Depth,
) -> Result<FileReport> {
    let footer_keys = FooterKeys::Avro(&file.header.entries);
    let decision = Decision::new(&footer_keys, options);
    let schema = file.schema()?;
    let mut tallies = Vec::new();
    for leaf in leaves::of(schema.fields()) {
        let stored = match scale_of(leaf.value_type()) {
            Some(Scale::Days) => Some(Stored::Date),
            Some(Scale::Millis) => Some(Stored::Millis),
            Some(Scale::Micros) => Some(Stored::Micros),
            _ => None,
        };
        tallies.push(stored.map(|stored| Tally::new(leaf.path, stored, &decision)));
    }
    start_samples(&mut tallies, &decision, depth);
    if tallies.iter().any(Option::is_some) {
        let count_part =
            |part: Split| count(tallies.iter().map(Option::as_ref).collect(), (part.start)());
        let splits = file.splits((0..schema.fields().len()).collect(), BATCH_ROWS)?;
        parallel::try_each(splits, threads, count_part, Ok)?;
    }
    Ok(FileReport {
        rows: (depth == Depth::Audit)
            .then(|| file.count_rows())
            .transpose()?,
        ..report(Format::Avro, &footer_keys, decision, tallies)
    })
}

/// Shows each leaf of the `batches` to its tally, if it has one.
fn count(tallies: Vec<Option<&Tally>>, batches: Batches) -> Result<()> {
    let mut plan = None;
    for batch in batches {
        let batch = batch?;
        let plan = plan.get_or_insert_with(|| BatchPlan::new(batch.schema_ref(), tallies.clone()));
        plan.apply(batch)?;
    }
    Ok(())
}

fn report(
    format: Format,
    footer_keys: &FooterKeys,
    mut decision: Decision,
    tallies: Vec<Option<Tally>>,
) -> FileReport {
    let mut hints = BTreeSet::new();
    let mut contradiction = None;
    let stored_values = tallies
        .iter()
        .flatten()
        .map(|tally| tally.stored_values(&decision))
        .collect();
    if let Some((disproof, error)) = disproof(&decision, &tallies) {
        contradiction = Some(error);
        match disproof {
            Disproof::OtherOffset { offset, .. } => {
                let minutes = (offset / 60_000_000) as i16;
                hints.extend([Hint::WriterOffset { minutes }, Hint::OtherZone]);
            }
            Disproof::HybridSentinel => decision.core.contradict(Reason::HybridSentinel),
            Disproof::ProlepticSentinel { .. } => {
                decision.core.contradict(Reason::ProlepticSentinel)
            }
        }
    }
    let mut columns = Vec::new();
    let mut needs_wall_clock = false;
    for tally in tallies.into_iter().flatten() {
        let found = tally
            .found
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        if tally.is_zoneless {
            if !found.hints.is_empty() && may_be_a_copy(&decision, footer_keys) {
                hints.insert(Hint::ZonelessCopy);
                hints.extend(found.hints);
            }
            continue;
        }
        needs_wall_clock |= found.leaves_years_1_to_9999;
        let is_int96 = tally.stored == Stored::Int96;
        hints.extend(
            found
                .hints
                .iter()
                .filter(|hint| is_news(**hint, footer_keys, &decision, is_int96)),
        );

        let scale = tally.stored.scale();
        columns.push(ColumnReport {
            path: tally.path,
            storage: Storage::of(tally.stored),
            mode: decision.of(is_int96).0,
            ancient: found.ancient,
            leap_days: found.leap_days,
            misread: if decision.is_contradicted() {
                found.ancient
            } else {
                found.misread
            },
            range: found
                .range
                .map(|(earliest, latest)| (Label::of(earliest, scale), Label::of(latest, scale))),
        });
    }
    if let Some(zone) = decision.time_zone() {
        let is_given = decision.time_zone_source() == Some(TimeZoneSource::Options);
        if is_given && zone.is_bare_offset() && columns.iter().any(ColumnReport::rests_on_zone) {
            hints.insert(Hint::OffsetAsZone);
        }
    }
    FileReport {
        table: Default::default(),
        naming: None,
        bytes: 0,
        rows: None,
        is_from_hive: false,
        stored_values,
        needs_wall_clock,
        contradiction,
        regains_instants: false,
        has_spark_version: footer_keys.get(SPARK_VERSION).is_some(),
        format,
        writer: writer_of(footer_keys),
        decision,
        columns,
        hints: hints.into_iter().collect(),
    }
}

/// What the counted values prove against `decision`, and the error that a read would get.
fn disproof(decision: &Decision, tallies: &[Option<Tally>]) -> Option<(Disproof, Error)> {
    let check = decision.check.as_ref()?;
    for tally in tallies.iter().flatten() {
        check.note(&tally.path, tally.kind(), tally.counts().seen);
    }
    let (disproof, witness) = check.disproof(ColumnKind::Instant)?;
    Some((
        disproof,
        check.assumptions.error(disproof, &witness, &witness),
    ))
}

/// Whether `hint` tells something about a column that the file does not settle itself.
fn is_news(hint: Hint, footer_keys: &FooterKeys, decision: &Decision, is_int96: bool) -> bool {
    let (mode, reason) = decision.of(is_int96);
    let lacks_calendar = matches!(
        reason,
        Reason::Unmarked
            | Reason::UnknownCalendar
            | Reason::ProlepticWriter
            | Reason::HybridSentinel
            | Reason::ProlepticSentinel
    );
    let lacks_zone =
        mode == RebaseMode::Legacy && decision.time_zone_source() != Some(TimeZoneSource::Footer);
    // A copy that was converted without its modes still holds the hybrid numbers.
    let was_converted = mode == RebaseMode::Corrected && footer_keys.get(SOURCE).is_some();
    match hint {
        Hint::WriterOffset { .. } => lacks_calendar || lacks_zone || was_converted,
        Hint::HybridCalendar => lacks_calendar || was_converted,
        _ => lacks_calendar,
    }
}

fn writer_of(footer_keys: &FooterKeys) -> Option<String> {
    if let Some(version) = footer_keys.get(WRITER) {
        return Some(format!("parquet-rebase {version}"));
    }
    if let Some(version) = footer_keys.get(SPARK_VERSION) {
        return Some(format!("Spark {version}"));
    }
    footer_keys
        .created_by()
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
}
