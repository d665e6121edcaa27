//! A file's footer, with the decision and the schema that follow from it.

use std::sync::{Arc, OnceLock};

#[cfg(feature = "async")]
use super::async_input::AsyncFileReader;
use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::reader::ChunkReader;
use parquet::schema::types::SchemaDescriptor;

use super::decoding::{Decoding, ReadRequest};
use super::leaf::{Doubt, ReadLeaf};
use super::opened_file::OpenedFile;
use crate::error::{Error, ErrorKind};
use crate::footer::bounds::Trust;
use crate::footer::page_check::PageCheck;
use crate::footer::stored::is_copied_as_nanos;
use crate::footer::stored::kind_of;
use crate::footer::{undisclosed, view};
use crate::policy::footer_keys::{FooterKeys, REBASED_BOUNDS};
use crate::policy::sentinels::{ColumnKind, Disproof};
use crate::policy::{Decision, ReadOptions, Reason};

/// The metadata needed to read a file. It is cheap to clone, so load it once and share it between threads.
///
/// ```
/// use parquet_rebase::parquet::file::statistics::Statistics;
/// use parquet_rebase::ArrowReaderMetadata;
///
/// let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
/// let metadata = ArrowReaderMetadata::load(&file, Default::default())?;
/// let Some(Statistics::Int32(days)) = metadata.metadata().row_group(0).column(1).statistics() else { panic!() };
/// assert_eq!(days.min_opt(), Some(&-719_162)); // 0001-01-01, which the file stores as -719164
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrowReaderMetadata(Arc<Planned>);

/// A file, and how one read treats it.
#[derive(Debug)]
struct Planned {
    opened: Arc<OpenedFile>,
    /// `opened`, unless the options give its columns other Parquet types.
    file: Arc<OpenedFile>,
    options: ReadOptions,
    decision: Decision,
    decoding: Arc<Decoding>,
    has_limits: bool,
    /// The footer for the caller. Few reads need it, so it is made on first use.
    view: OnceLock<Result<Arc<ParquetMetaData>, Error>>,
}

impl ArrowReaderMetadata {
    /// Reads the footer of `reader`.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file, or does not fit the schema in `options`.
    pub fn load<T: ChunkReader>(reader: &T, options: ArrowReaderOptions) -> Result<Self> {
        OpenedFile::load(reader, options)?.plan_as_before()
    }

    /// Reads the footer of `input`.
    ///
    /// # Errors
    /// As for [`Self::load`].
    #[cfg(feature = "async")]
    pub async fn load_async<T: AsyncFileReader>(
        input: &mut T,
        options: ArrowReaderOptions,
    ) -> Result<Self> {
        let stored = input.get_any_metadata(Some(&options)).await?;
        OpenedFile::fetch_rest(stored, input, options)
            .await?
            .plan_as_before()
    }

    /// Uses a footer that is loaded already.
    ///
    /// It may be the [`Self::metadata`] of an earlier read, whose rebase options then go on.
    ///
    /// # Errors
    /// If the footer contradicts itself, or the file does not fit the schema in `options`.
    pub fn try_new(metadata: Arc<ParquetMetaData>, options: ArrowReaderOptions) -> Result<Self> {
        OpenedFile::new(metadata, None, options)?.plan_as_before()
    }

    /// Decides again, with `options`.
    ///
    /// # Errors
    /// If `parquet` cannot decode INT96 columns of this shape in the unit asked for.
    pub fn with_rebase_options(self, options: ReadOptions) -> Result<Self> {
        self.with_request(&options.into())
    }

    pub(crate) fn with_request(&self, request: &ReadRequest) -> Result<Self> {
        Self::plan(self.0.opened.clone(), request)
    }

    pub(super) fn plan(opened: Arc<OpenedFile>, request: &ReadRequest) -> Result<Self> {
        let mut decision = opened.decide(request);
        let mut file = opened.clone();
        if decision.datetime_reason() == Reason::CopiedFromLegacy
            && let Some(with_instants) = opened.with_instants()?
        {
            file = with_instants;
        }
        let decoding = file.decoding(request)?;
        test_against_bounds(&mut decision, &file, &decoding);
        Ok(Self(Arc::new(Planned {
            opened,
            file,
            options: request.options.clone(),
            decision,
            decoding,
            has_limits: request.has_limits,
            view: OnceLock::new(),
        })))
    }

    /// The footer, mended, and with statistics and page index in the proleptic calendar.
    ///
    /// Bounds that had to be widened are marked inexact. Bounds, bloom filters and sort orders that would mislead are
    /// left out. If a column is rebased, the keys name the corrected calendar, so they are safe to copy with the rows. Its
    /// chunks then have a note in `file_path`, and cannot be spliced into another file: take [`Self::stored_metadata`] for that.
    pub fn metadata(&self) -> &Arc<ParquetMetaData> {
        // There is no way to return an error from here. Building a reader reports it, so no row is read by these bounds.
        self.try_metadata().unwrap_or(self.normalized())
    }

    pub(crate) fn try_metadata(&self) -> Result<&Arc<ParquetMetaData>, Error> {
        let make_view = || {
            let by_default = self.0.opened.decide(&ReadRequest::default());
            Ok(view::for_caller(
                self.normalized(),
                self.decision(),
                &by_default,
                &self.0.options,
            )?)
        };
        self.0
            .view
            .get_or_init(make_view)
            .as_ref()
            .map_err(Error::clone)
    }

    /// Fails if the footer's keys are known to be false, or it hides the data of a leaf that `is_read`.
    pub(crate) fn check_readable(&self, is_read: impl Fn(usize) -> bool) -> Result<(), Error> {
        if FooterKeys::Parquet(self.normalized().file_metadata())
            .get(REBASED_BOUNDS)
            .is_some()
            && self.decision().datetime_reason() != Reason::FooterIgnored
        {
            let message = "a program copied the footer's keys from metadata() of parquet-rebase 0.1, so they may name the wrong calendar";
            let advice = "set `ignore_footer` with `datetime_rebase_mode` and `int96_rebase_mode`: corrected if that program wrote \
                the batches that it read, and legacy if it copied the chunks";
            return Err(Error::new(ErrorKind::InvalidFile, message).with_advice(advice));
        }
        if self.0.file.may_hide_chunks {
            undisclosed::refuse(self.normalized(), is_read)?;
        }
        Ok(())
    }

    /// Whether the footer carries the keys of an encrypted file.
    pub(super) fn has_keys(&self) -> bool {
        self.0.file.has_keys()
    }

    /// Fails if [`Self::metadata`] has had to hand out a footer that is not rebased.
    pub(super) fn check_view(&self) -> Result<(), Error> {
        match self.0.view.get() {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// The footer as the file stores it, with bounds in the file's own calendar.
    pub fn stored_metadata(&self) -> &Arc<ParquetMetaData> {
        &self.0.file.stored
    }

    /// The footer with true counts and offsets, but still with the stored bounds.
    pub(crate) fn normalized(&self) -> &Arc<ParquetMetaData> {
        self.0.file.normalized()
    }

    /// The Parquet schema of the file.
    pub fn parquet_schema(&self) -> &SchemaDescriptor {
        &self.0.file.parquet_schema
    }

    /// The Arrow schema of the file, without the keys that name its calendar.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.decoding.schema
    }

    /// The modes and the zone that the file is read in, and why.
    pub fn decision(&self) -> &Decision {
        &self.0.decision
    }

    pub(crate) fn page_check(&self) -> &Arc<PageCheck> {
        self.0.file.page_check(self.0.has_limits)
    }

    pub(super) fn options(&self) -> &ReadOptions {
        &self.0.options
    }

    pub(super) fn decoding(&self) -> &Decoding {
        &self.0.decoding
    }

    /// The number of the leaf that messages call `path`.
    pub(super) fn leaf_at(&self, path: &str) -> Option<usize> {
        let leaves = &self.0.decoding.leaves;
        leaves
            .iter()
            .take(self.parquet_schema().num_columns())
            .position(|leaf| leaf.path == path)
    }

    /// Spells the column of `error` as `ProjectionMask::columns` takes it.
    pub(super) fn with_parquet_path(&self, error: Error) -> Error {
        match error.field_path().and_then(|path| self.leaf_at(path)) {
            Some(leaf) => {
                error.with_parquet_path(self.parquet_schema().column(leaf).path().string())
            }
            None => error,
        }
    }

    /// The work for each leaf that `is_read`, less the rebasing that statistics prove needless in all of `groups`.
    pub(crate) fn work(
        &self,
        is_read: impl Fn(usize) -> bool,
        groups: &[usize],
    ) -> Vec<Option<ReadLeaf>> {
        let read = (0..self.parquet_schema().num_columns()).filter(|leaf| is_read(*leaf));
        read.map(|leaf| self.work_for(leaf, groups)).collect()
    }

    /// As [`Self::work`], for one leaf. A virtual one has none.
    pub(super) fn work_for(&self, leaf: usize, groups: &[usize]) -> Option<ReadLeaf> {
        let column = self
            .normalized()
            .file_metadata()
            .schema_descr()
            .columns()
            .get(leaf)?;
        let work = self
            .0
            .decoding
            .work(leaf, column, self.decision(), self.doubt_about(leaf))?;
        if self.is_modern(leaf, groups) {
            return work.without_rule();
        }
        Some(work)
    }

    /// Why the values of a leaf have to be looked at even if no rule applies to them.
    pub(crate) fn doubt_about(&self, leaf: usize) -> Option<Doubt> {
        let column = &self.normalized().file_metadata().schema_descr().columns()[leaf];
        if is_copied_as_nanos(column, self.decision()) {
            return Some(Doubt::CopiedAsNanos);
        }
        let check = self.decision().check.as_ref()?;
        let (kind, scale) = kind_of(column)?;
        // Bounds that are complete have had their say, but a column without any may yet disprove what they could not.
        let mut candidates = self.0.file.sentinel_candidates().iter();
        let is_open =
            self.decision().is_contradicted() || candidates.any(|candidate| !candidate.has_bounds);
        (is_open && check.assumptions.doubts_calendar_of(kind))
            .then(|| Doubt::Sentinels(check.clone(), kind, scale))
    }

    fn is_modern(&self, leaf: usize, groups: &[usize]) -> bool {
        let footer = self.normalized();
        let trust = Trust::new(footer.file_metadata(), leaf);
        groups
            .iter()
            .all(|group| trust.proves_modern(footer.row_group(*group).column(leaf)))
    }

    /// What `parquet` decodes with.
    pub(crate) fn decoder(&self) -> &upstream::ArrowReaderMetadata {
        &self.0.decoding.decoder
    }

    pub(super) fn decoder_with_page_index(
        &self,
        index: Option<Arc<dyn PageIndexProvider>>,
    ) -> Result<upstream::ArrowReaderMetadata> {
        let footer = self
            .decoder()
            .metadata()
            .as_ref()
            .clone()
            .into_builder()
            .set_page_index(index)
            .build();
        upstream::ArrowReaderMetadata::try_new(
            Arc::new(footer),
            self.0.decoding.decoder_options.clone(),
        )
    }
}

/// Shows the footer's bounds to the decision's check. If they rule out every sentinel, no value has to be looked at.
fn test_against_bounds(decision: &mut Decision, file: &OpenedFile, decoding: &Decoding) {
    let Some(check) = decision.check.clone() else {
        return;
    };
    let mut needs_values = false;
    for candidate in file.sentinel_candidates() {
        let kind = candidate.kind;
        check.note(&decoding.leaves[candidate.leaf].path, kind, candidate.seen);
        needs_values |= check.assumptions.doubts_zone_of(kind)
            || (!candidate.has_bounds && check.assumptions.doubts_calendar_of(kind));
    }
    match check.disproof(ColumnKind::Date) {
        Some((Disproof::HybridSentinel, _)) => decision.core.contradict(Reason::HybridSentinel),
        Some(_) => decision.core.contradict(Reason::ProlepticSentinel),
        None if !needs_values => decision.check = None,
        None => {}
    }
}

impl OpenedFile {
    #[cfg(any(feature = "dataset", feature = "datafusion"))]
    pub fn plan(self, request: &ReadRequest) -> Result<ArrowReaderMetadata> {
        ArrowReaderMetadata::plan(Arc::new(self), request)
    }

    /// With the options that a rebased footer came with, or else the defaults.
    pub(super) fn plan_as_before(self) -> Result<ArrowReaderMetadata> {
        let request = ReadRequest::from(self.earlier_options.clone());
        ArrowReaderMetadata::plan(Arc::new(self), &request)
    }
}
