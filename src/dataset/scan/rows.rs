//! Reads the files of a dataset as one table.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;

use super::file_scan::FileScan;
use super::picks::{self, Picks};
use super::read_ahead::ReadAhead;
use crate::dataset::file::{BATCH_ROWS, Batches, Split, about_file, failed};
use crate::dataset::source::{Dataset, FileQueue, ResolvedTable};
use crate::dataset::table::DataFile;
use crate::error::{ErrorKind, Result};
use crate::prune::{Condition, FileInTable, Predicate, PruneMetrics, may_pass};

/// No further part is started while those that wait to be read have this many bytes.
const BYTES_AHEAD: u64 = 64 << 20;

/// Which columns and rows a [`Scan`] returns. The default is all.
///
/// ```
/// use parquet_rebase::Column;
/// use parquet_rebase::dataset::{Dataset, ScanOptions};
///
/// let dataset = Dataset::open(["testdata/spark-2.4.8-millis.parquet", "testdata/spark-4.3.0-legacy.avro"])?;
/// let options = ScanOptions::new().with_columns(["id"]).with_predicate(Column::new("day").eq("0001-01-01"));
/// assert_eq!(dataset.scan(options)?.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    columns: Option<Vec<String>>,
    predicate: Option<Predicate>,
    limit: Option<usize>,
    batch_size: Option<usize>,
}

impl ScanOptions {
    /// Every column of every row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these columns, in this order. A name such as `order.placed` gives that field of a struct, as the column `placed`.
    pub fn with_columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            columns: Some(columns.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Only the rows that pass. It may test any column, partition columns included.
    pub fn with_predicate(self, predicate: Predicate) -> Self {
        Self {
            predicate: Some(predicate),
            ..self
        }
    }

    /// At most this many rows.
    pub fn with_limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// The most rows in one batch. The default is 8,192. Batches of long values have fewer rows.
    pub fn with_batch_size(self, batch_size: usize) -> Self {
        Self {
            batch_size: Some(batch_size),
            ..self
        }
    }
}

impl Dataset {
    /// Reads the files as one table, in their order. Without a limit, it decodes ahead on all cores.
    ///
    /// In a store, the files of partitions that the predicate rules out are not opened. So they add no columns and
    /// widen no types, unless [`Self::with_merge_schema`] is set.
    ///
    /// Page checksums are verified. A file that would need absurd memory or stack is refused before it is decoded: one whose schema
    /// nests over 100 levels, or with a page that is over 512 MiB and over 100 times its stored size. A batch has about 32 MiB at
    /// most, judged from the page headers, and at most 256 MiB are decoded ahead.
    ///
    /// ```
    /// use parquet_rebase::dataset::{Dataset, ScanOptions};
    ///
    /// let dataset = Dataset::open(["testdata/spark-4.3.0-legacy-int96.parquet", "testdata/spark-4.3.0-corrected-micros.parquet"])?;
    /// let batches: Vec<_> = dataset.scan(ScanOptions::new().with_columns(["day"]))?.collect::<Result<_, _>>()?;
    /// assert_eq!(batches[0], batches[1]); // two calendars, and the same days
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::schema`], as far as the scan reads a column. Also if a column or the predicate does not fit that schema.
    pub fn scan(&self, options: ScanOptions) -> Result<Scan> {
        if let Some(narrowed) = self.without_ruled_out_files(&options)? {
            match narrowed.scan_all(options.clone()) {
                // A column that the scan names may be in other partitions alone.
                Err(error) if error.kind() == ErrorKind::InvalidPredicate => {}
                outcome => return outcome,
            }
        }
        self.clone().scan_all(options)
    }

    /// `None` if no file is ruled out. Local footers cost little and may add columns, so they count unless a log gives those.
    fn without_ruled_out_files(&self, options: &ScanOptions) -> Result<Option<Self>> {
        let Some(predicate) = &options.predicate else {
            return Ok(None);
        };
        let known_schema = self.known_schema()?;
        let skips_remote_footers = self.concurrent_requests().is_some() && !self.merges_schema;
        if known_schema.is_none() && !skips_remote_footers {
            return Ok(None);
        }
        // If the predicate does not fit the columns, the scan says so.
        let condition = known_schema
            .as_ref()
            .and_then(|known| Condition::new(predicate, &known.schema).ok());
        let trusts_timestamps =
            !self.reading.wall_clock && !self.reading.rebase.int96_timestamp_conversion;
        let partitions = self.partitions()?;
        let mut is_kept = Vec::with_capacity(self.files.len());
        for (row, file) in self.files.iter().enumerate() {
            let needs_its_footer = known_schema.is_none() && !file.is_remote();
            let is_ruled_out_by_log = condition
                .as_ref()
                .is_some_and(|condition| !file.may_pass(condition, trusts_timestamps));
            is_kept.push(
                needs_its_footer
                    || (!is_ruled_out_by_log && may_pass(predicate, &partitions.slice(row, 1))),
            );
        }
        if !is_kept.contains(&false) {
            return Ok(None);
        }
        // Even a result without rows needs a schema.
        if known_schema.is_none() && !is_kept.contains(&true) {
            is_kept[0] = true;
        }
        Ok(Some(self.clone().retain_files(|row, _| is_kept[row])))
    }

    fn scan_all(self, options: ScanOptions) -> Result<Scan> {
        let table = Arc::new(ResolvedTable::new(self)?);
        let (columns, picks) = match &options.columns {
            Some(names) => picks::resolve(&table.schema, names)?,
            None => (table.order.clone(), None),
        };
        let mut scan = Scan::new(table, columns, options)?;
        scan.picks = picks;
        Ok(scan)
    }
}

/// The batches of a [`Dataset`]. It ends after an error, which names the file.
pub struct Scan {
    table: Arc<ResolvedTable>,
    /// The positions in the table of the columns of `output`.
    columns: Vec<usize>,
    output: SchemaRef,
    /// Set if the caller gets other columns than those of `output`.
    picks: Option<Picks>,
    predicate: Option<Predicate>,
    batch_size: usize,
    /// `None` without a limit.
    rows_left: Option<usize>,
    files: FileQueue,
    /// The parts of the file that was opened last, as far as they are not started.
    waiting: VecDeque<(usize, Split)>,
    /// The parts that `read_ahead` has. The first is being taken from.
    started: VecDeque<StartedSplit>,
    read_ahead: ReadAhead,
    /// How many parts are decoded at once.
    threads: usize,
    prune_metrics: PruneMetrics,
    /// The size of all files before each one, and last that of all.
    bytes_before: Vec<u64>,
    bytes_done: u64,
}

fn bytes_before_each(files: &[DataFile]) -> Vec<u64> {
    let mut sums = vec![0];
    let mut sum = 0_u64;
    for file in files {
        sum = sum.saturating_add(file.size());
        sums.push(sum);
    }
    sums
}

struct StartedSplit {
    /// The position of its file.
    file: usize,
    bytes: u64,
}

impl Scan {
    /// `columns` are positions in the table, and take the place of those in `options`.
    pub(crate) fn new(
        table: Arc<ResolvedTable>,
        columns: Vec<usize>,
        options: ScanOptions,
    ) -> Result<Self> {
        // A predicate that does not fit is reported before any row is, and also if there is no file to read.
        if let Some(predicate) = &options.predicate {
            let mut restated = predicate.clone();
            if table.partitions.num_rows() > 0 {
                let stored = table.stored_fields();
                let partitions = table.partitions.slice(0, 1);
                restated = FileInTable::new(table.schema.fields(), &stored, &partitions)
                    .restate(predicate)?;
            }
            let condition = Condition::new(&restated, &table.schema)?;
            table.check_can_read(|column| {
                condition.reads_column(table.schema.field(column).name())
            })?;
        }
        // An engine asks for the schema with a limit of 0, before it knows which columns it needs.
        table.check_can_read(|column| options.limit != Some(0) && columns.contains(&column))?;
        // With a limit, the next part may never be needed.
        let threads = if options.limit.is_some() {
            1
        } else {
            table.dataset.workers(None)
        };
        Ok(Self {
            read_ahead: ReadAhead::new(if threads > 1 { threads } else { 0 }),
            threads,
            output: Arc::new(table.schema.project(&columns)?),
            bytes_before: bytes_before_each(&table.dataset.files),
            bytes_done: 0,
            picks: None,
            table,
            columns,
            predicate: options.predicate,
            batch_size: options.batch_size.unwrap_or(BATCH_ROWS).max(1),
            rows_left: options.limit,
            files: FileQueue::default(),
            waiting: VecDeque::new(),
            started: VecDeque::new(),
            prune_metrics: PruneMetrics::default(),
        })
    }

    /// As [`Self::new`], without the files that partitions or a log rule out. The table keeps its columns.
    #[cfg(feature = "datafusion")]
    pub(crate) fn narrowed(
        table: Arc<ResolvedTable>,
        columns: Vec<usize>,
        options: ScanOptions,
    ) -> Result<Self> {
        let mut dataset = table.dataset.clone();
        dataset.fixed_schema = Some(table.fixed_schema());
        match dataset.without_ruled_out_files(&options)? {
            Some(narrowed) => Self::new(Arc::new(ResolvedTable::new(narrowed)?), columns, options),
            None => Self::new(table, columns, options),
        }
    }

    /// What the predicate has ruled out in the Parquet files so far. A file in a partition that it rules out is not counted.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.prune_metrics
    }

    /// The bytes of the files that are done, and those of all files. The two are equal once the scan has ended.
    pub fn progress(&self) -> (u64, u64) {
        (
            self.bytes_done,
            self.bytes_before[self.table.dataset.files.len()],
        )
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.rows_left != Some(0) {
            self.start_parts();
            let Some(part) = self.started.front() else {
                break;
            };
            let path = self.table.dataset.files[part.file].path();
            self.bytes_done = self.bytes_done.max(self.bytes_before[part.file]);
            match self
                .read_ahead
                .next_of_first_part()
                .transpose()
                .map_err(|error| error.in_file(path))?
            {
                None => {
                    let end_of_file = self.bytes_before[part.file + 1];
                    self.bytes_done = self.bytes_done.saturating_add(part.bytes).min(end_of_file);
                    self.started.pop_front();
                }
                Some(batch) if batch.num_rows() == 0 => {}
                Some(mut batch) => {
                    if let Some(picks) = &self.picks {
                        batch = picks.apply(&batch)?;
                    }
                    return Ok(Some(self.within_limit(batch)));
                }
            }
        }
        (_, self.bytes_done) = self.progress();
        Ok(None)
    }

    fn start_parts(&mut self) {
        while self.has_room_for_a_part() {
            if let Some((file, part)) = self.waiting.pop_front() {
                self.start(file, part.bytes, (part.start)());
            } else if let Some((position, file)) = self.files.next(&self.table.dataset.files) {
                self.open_file(position, &file);
            } else {
                break;
            }
        }
    }

    /// Each thread gets a part, and finds another when it is done. Beyond those, parts are started only to fetch their bytes.
    fn has_room_for_a_part(&self) -> bool {
        if self.rows_left.is_some() {
            return self.started.is_empty();
        }
        let fetched_ahead = self.started.iter().skip(self.threads);
        let bytes_ahead = fetched_ahead
            .map(|part| part.bytes)
            .fold(0, u64::saturating_add);
        let most_parts = self
            .table
            .dataset
            .concurrent_requests()
            .unwrap_or(0)
            .max(2 * self.threads);
        self.started.len() < most_parts && bytes_ahead < BYTES_AHEAD
    }

    fn start(&mut self, file: usize, bytes: u64, batches: Batches) {
        self.started.push_back(StartedSplit { file, bytes });
        self.read_ahead.push(batches);
    }

    fn open_file(&mut self, position: usize, file: &DataFile) {
        let partitions = self.table.partitions.slice(position, 1);
        if let Some(predicate) = &self.predicate
            && !may_pass(predicate, &partitions)
        {
            return;
        }
        let settings = &match file.read_settings(&self.table.dataset.reading, self.threads) {
            Ok(settings) => settings,
            Err(error) => return self.start(position, 0, failed(error)),
        };
        let file_scan = FileScan {
            table: &self.table.schema,
            settings,
            request: settings.rebase.clone().into(),
            partitions,
            columns: &self.columns,
            output: &self.output,
            predicate: self.predicate.as_ref(),
            batch_size: self.batch_size,
            limit: self.rows_left,
        };
        match about_file(file.path(), || file_scan.open(file)) {
            Ok((parts, metrics)) => {
                self.waiting
                    .extend(parts.into_iter().map(|part| (position, part)));
                self.prune_metrics += metrics;
            }
            // The rows before it come first.
            Err(error) => self.start(position, 0, failed(error)),
        }
    }

    fn within_limit(&mut self, batch: RecordBatch) -> RecordBatch {
        let Some(rows_left) = &mut self.rows_left else {
            return batch;
        };
        let rows = batch.num_rows().min(*rows_left);
        *rows_left -= rows;
        batch.slice(0, rows)
    }
}

impl Iterator for Scan {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next_batch() {
            Ok(batch) => batch.map(Ok),
            Err(error) => {
                self.rows_left = Some(0);
                Some(Err(error.into()))
            }
        }
    }
}

impl RecordBatchReader for Scan {
    fn schema(&self) -> SchemaRef {
        self.picks
            .as_ref()
            .map_or(&self.output, |picks| &picks.schema)
            .clone()
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("schema", &self.output)
            .finish_non_exhaustive()
    }
}
