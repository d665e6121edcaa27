//! A file's footer, with the decision and the schema that follow from it.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
#[cfg(feature = "async")]
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::Result;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataBuilder, ParquetMetaDataReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::SchemaDescriptor;

use super::decoding::{Decoding, ReadRequest};
use super::leaf::ReadLeaf;
use crate::error::Error;
use crate::footer::bounds::Trust;
use crate::footer::extents::last_chunk_range;
use crate::footer::mend::mend;
use crate::footer::page_check::PageCheck;
use crate::footer::undisclosed;
use crate::footer::view::{Audience, view, without_rebased_bounds};
use crate::panics::catch_decoder_panic;
use crate::policy::marks::Marks;
use crate::policy::{Decision, ReadOptions};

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
    file: Arc<OpenedFile>,
    decision: Decision,
    decoding: Decoding,
    page_check: Arc<PageCheck>,
    /// The footer for the caller. Few reads need it, so it is made on first use.
    view: OnceLock<Result<Arc<ParquetMetaData>, Error>>,
}

/// What is known about a file whatever the rebase options.
#[derive(Debug)]
pub(crate) struct OpenedFile {
    stored: Arc<ParquetMetaData>,
    /// What `parquet` makes of the mended footer and of `arrow_options`.
    plain: upstream::ArrowReaderMetadata,
    arrow_options: ArrowReaderOptions,
    may_hide_chunks: bool,
    has_keys: OnceLock<bool>,
}

impl OpenedFile {
    /// `last_chunk` is as for [`mend`].
    pub fn new(
        stored: Arc<ParquetMetaData>,
        last_chunk: Option<&[u8]>,
        arrow_options: ArrowReaderOptions,
    ) -> Result<Self> {
        let stored = without_rebased_bounds(stored)?;
        let mended = mend(&stored, last_chunk)?;
        let plain = catch_decoder_panic(|| {
            upstream::ArrowReaderMetadata::try_new(mended.footer, arrow_options.clone())
        })?;
        Ok(Self {
            stored,
            plain,
            arrow_options,
            may_hide_chunks: mended.may_hide_chunks,
            has_keys: OnceLock::new(),
        })
    }

    pub fn load(reader: &impl ChunkReader, options: ArrowReaderOptions) -> Result<Self> {
        let parser = ParquetMetaDataReader::new().with_arrow_reader_options(Some(&options));
        let stored = catch_decoder_panic(|| parser.parse_and_finish(reader))?;
        let mut last_chunk = None;
        if let Some(range) = last_chunk_range(&stored)
            && range.end <= reader.len()
        {
            last_chunk =
                Some(reader.get_bytes(range.start, usize::try_from(range.end - range.start)?)?);
        }
        Self::new(Arc::new(stored), last_chunk.as_deref(), options)
    }

    /// Completes a footer that has been fetched from `input`.
    #[cfg(feature = "async")]
    pub async fn fetch_rest(
        stored: Arc<ParquetMetaData>,
        input: &mut impl AsyncFileReader,
        options: ArrowReaderOptions,
    ) -> Result<Self> {
        let mut last_chunk = None;
        if let Some(range) = last_chunk_range(&stored) {
            last_chunk = Some(input.get_bytes(range).await?);
        }
        Self::new(stored, last_chunk.as_deref(), options)
    }

    pub fn plan(self, request: &ReadRequest) -> Result<ArrowReaderMetadata> {
        ArrowReaderMetadata::plan(Arc::new(self), request)
    }
}

impl ArrowReaderMetadata {
    /// Reads the footer of `reader`.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file, or does not fit the schema in `options`.
    pub fn load<T: ChunkReader>(reader: &T, options: ArrowReaderOptions) -> Result<Self> {
        OpenedFile::load(reader, options)?.plan(&ReadRequest::default())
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
        let stored =
            crate::panics::catch_async_decoder_panic(input.get_metadata(Some(&options))).await?;
        OpenedFile::fetch_rest(stored, input, options)
            .await?
            .plan(&ReadRequest::default())
    }

    /// Uses a footer that is loaded already.
    ///
    /// Give it [`Self::stored_metadata`] rather than [`Self::metadata`]. Both read the same rows, but bounds
    /// that are rebased already cannot be used again, and are dropped.
    ///
    /// # Errors
    /// If the footer contradicts itself, or the file does not fit the schema in `options`.
    pub fn try_new(metadata: Arc<ParquetMetaData>, options: ArrowReaderOptions) -> Result<Self> {
        OpenedFile::new(metadata, None, options)?.plan(&ReadRequest::default())
    }

    /// Decides again, with `options`.
    ///
    /// # Errors
    /// If `parquet` cannot decode INT96 columns of this shape in the unit asked for.
    pub fn with_rebase_options(self, options: ReadOptions) -> Result<Self> {
        self.with_request(&options.into())
    }

    pub(crate) fn with_request(&self, request: &ReadRequest) -> Result<Self> {
        Self::plan(self.0.file.clone(), request)
    }

    fn plan(file: Arc<OpenedFile>, request: &ReadRequest) -> Result<Self> {
        let mended = file.plain.metadata();
        let decision = Decision::new(&Marks::Parquet(mended.file_metadata()), &request.options);
        let decoding = Decoding::new(&file.plain, &file.arrow_options, request, &decision)?;
        let page_check = Arc::new(PageCheck::new(mended.clone(), request.has_limits));
        Ok(Self(Arc::new(Planned {
            file,
            decision,
            decoding,
            page_check,
            view: OnceLock::new(),
        })))
    }

    /// The footer, mended, and with statistics and page index in the proleptic calendar.
    ///
    /// Bounds that had to be widened are marked inexact. Bounds, bloom filters and sort orders that would mislead are
    /// left out. This is worked out on first use.
    pub fn metadata(&self) -> &Arc<ParquetMetaData> {
        // There is no way to return an error from here. Building a reader reports it, so no row is read by these bounds.
        self.try_metadata().unwrap_or(self.mended())
    }

    pub(crate) fn try_metadata(&self) -> Result<&Arc<ParquetMetaData>, Error> {
        let make_view = || Ok(view(self.mended(), self.decision(), Audience::Caller)?);
        self.0
            .view
            .get_or_init(make_view)
            .as_ref()
            .map_err(Error::clone)
    }

    /// Fails if the footer hides the data of a leaf that `is_read`.
    pub(crate) fn check_disclosed(&self, is_read: impl Fn(usize) -> bool) -> Result<(), Error> {
        if self.0.file.may_hide_chunks {
            undisclosed::refuse(self.mended(), is_read)?;
        }
        Ok(())
    }

    /// Whether the footer carries the keys of an encrypted file. They have no getter, but they take part in comparing.
    pub(super) fn has_keys(&self) -> bool {
        *self.0.file.has_keys.get_or_init(|| {
            let footer = self.mended().as_ref();
            let with_keys = footer
                .clone()
                .into_builder()
                .set_row_groups(Vec::new())
                .set_page_index(None);
            with_keys.build() != ParquetMetaDataBuilder::new(footer.file_metadata().clone()).build()
        })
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
    pub(crate) fn mended(&self) -> &Arc<ParquetMetaData> {
        self.0.file.plain.metadata()
    }

    /// The Parquet schema of the file.
    pub fn parquet_schema(&self) -> &SchemaDescriptor {
        self.0.file.stored.file_metadata().schema_descr()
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
        &self.0.page_check
    }

    /// The work for each leaf that `is_read`, less the rebasing that statistics prove needless in all of `groups`.
    pub(crate) fn work(
        &self,
        is_read: impl Fn(usize) -> bool,
        groups: &[usize],
    ) -> Vec<Option<ReadLeaf>> {
        let mut work = Vec::new();
        for (leaf, op) in self.0.decoding.work.iter().enumerate() {
            if !is_read(leaf) {
                continue;
            }
            work.push(match op {
                Some(op) if self.is_modern(leaf, groups) => op.clone().without_rule(),
                other => other.clone(),
            });
        }
        work
    }

    fn is_modern(&self, leaf: usize, groups: &[usize]) -> bool {
        let footer = self.mended();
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
