//! What is known about a file whatever the rebase options. Reads that share a footer share this too.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::SchemaDescPtr;

#[cfg(feature = "async")]
use super::async_input::AsyncFileReader;
use super::decoding::{Decoding, ReadRequest, TypeChoices};
use crate::error::{Error, ErrorKind};
use crate::footer::extents::last_chunk_range;
use crate::footer::normalize::{has_keys, normalize};
use crate::footer::page_check::PageCheck;
use crate::footer::sentinels::{Candidate, candidates};
use crate::footer::{origin, retype, view};
use crate::panics::{CallersInput, catch_decoder_panic};
use crate::policy::footer_keys::{CachedFooterKeys, FooterKeys};
use crate::policy::{Decision, ReadOptions};

#[derive(Debug)]
pub(crate) struct OpenedFile {
    pub(super) stored: Arc<ParquetMetaData>,
    pub(super) parquet_schema: SchemaDescPtr,
    /// What `parquet` makes of the normalized footer and of `arrow_options`.
    pub(super) plain: upstream::ArrowReaderMetadata,
    pub(super) arrow_options: ArrowReaderOptions,
    pub(super) may_hide_chunks: bool,
    /// Those of the read that a rebased footer came from.
    pub(super) earlier_options: ReadOptions,
    derived: Derived,
}

/// What takes work in proportion to the footer, and so is worked out once, on first use.
#[derive(Debug, Default)]
struct Derived {
    has_keys: OnceLock<bool>,
    mentions_spark_or_hive: OnceLock<bool>,
    sentinel_candidates: OnceLock<Vec<Candidate>>,
    /// Without and with limits.
    page_checks: [OnceLock<Arc<PageCheck>>; 2],
    decodings: Mutex<Vec<(TypeChoices, Arc<Decoding>)>>,
    with_instants: OnceLock<Result<Option<Arc<OpenedFile>>, Error>>,
}

impl OpenedFile {
    /// `footer` may be a rebased one. `last_chunk` is as for [`normalize`].
    pub fn new(
        footer: Arc<ParquetMetaData>,
        last_chunk: Option<&[u8]>,
        arrow_options: ArrowReaderOptions,
    ) -> Result<Self> {
        let (stored, earlier_options) = match origin::recall(&footer)? {
            Some((stored, options)) => (Arc::new(stored), options),
            None => (footer, ReadOptions::new()),
        };
        let normalized = normalize(&view::without_copied_bounds(&stored)?, last_chunk)?;
        let plain = catch_decoder_panic(|| {
            upstream::ArrowReaderMetadata::try_new(normalized.footer, arrow_options.clone())
        })?;
        Ok(Self {
            parquet_schema: stored.file_metadata().schema_descr_ptr(),
            stored,
            plain,
            arrow_options,
            may_hide_chunks: normalized.may_hide_chunks,
            earlier_options,
            derived: Derived::default(),
        })
    }

    pub fn load(reader: &impl ChunkReader, options: ArrowReaderOptions) -> Result<Self> {
        let parser = ParquetMetaDataReader::new().with_arrow_reader_options(Some(&options));
        let stored = catch_decoder_panic(|| parser.parse_and_finish(&CallersInput(reader)))?;
        origin::refuse_in_a_file(&stored)?;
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
        footer: Arc<ParquetMetaData>,
        input: &mut impl AsyncFileReader,
        options: ArrowReaderOptions,
    ) -> Result<Self> {
        let mut last_chunk = None;
        if let Some(range) = last_chunk_range(&footer) {
            last_chunk = Some(input.get_bytes(range).await?);
        }
        Self::new(footer, last_chunk.as_deref(), options)
    }

    pub(super) fn normalized(&self) -> &Arc<ParquetMetaData> {
        self.plain.metadata()
    }

    /// By the keys and the writer alone.
    pub(super) fn decide(&self, request: &ReadRequest) -> Decision {
        let footer_keys = CachedFooterKeys {
            footer_keys: FooterKeys::Parquet(self.normalized().file_metadata()),
            mentions_spark_or_hive: &self.derived.mentions_spark_or_hive,
        };
        let mut decision =
            Decision::trusting(&footer_keys, &request.options, request.trusts_calendar);
        decision.leap_day_flag = request.leap_day_flag.clone();
        decision
    }

    pub(super) fn decoding(&self, request: &ReadRequest) -> Result<Arc<Decoding>> {
        let mut choices = TypeChoices::of(request);
        // Only under another Parquet schema does `parquet` let bytes pass that are no text, and that would lose the keys.
        choices.replaces_invalid_utf8 = choices.replaces_invalid_utf8 && !self.has_keys();
        let mut known = self
            .derived
            .decodings
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((_, decoding)) = known.iter().find(|(made_for, _)| *made_for == choices) {
            return Ok(decoding.clone());
        }
        let decoding = Arc::new(Decoding::new(&self.plain, &self.arrow_options, &choices)?);
        known.push((choices, decoding.clone()));
        Ok(decoding)
    }

    pub(super) fn page_check(&self, has_limits: bool) -> &Arc<PageCheck> {
        self.derived.page_checks[usize::from(has_limits)]
            .get_or_init(|| Arc::new(PageCheck::new(self.normalized().clone(), has_limits)))
    }

    pub(super) fn sentinel_candidates(&self) -> &[Candidate] {
        self.derived
            .sentinel_candidates
            .get_or_init(|| candidates(self.normalized()))
    }

    /// Whether the footer carries the keys of an encrypted file.
    pub(super) fn has_keys(&self) -> bool {
        *self
            .derived
            .has_keys
            .get_or_init(|| has_keys(self.normalized()))
    }

    /// This file with its timestamps without a zone as the instants that they were copied from. `None` if it has none.
    pub(super) fn with_instants(&self) -> Result<Option<Arc<Self>>, Error> {
        let make = || {
            let Some(footer) = retype::with_zoneless_as_instants(self.normalized())? else {
                return Ok(None);
            };
            if self.has_keys() {
                let error = Error::new(
                    ErrorKind::Unsupported,
                    "the timestamps of an encrypted copy cannot be given their zone back",
                );
                return Err(error.with_advice("decrypt the file first"));
            }
            Ok(Some(Arc::new(Self {
                stored: self.stored.clone(),
                parquet_schema: Arc::new(retype::zoneless_as_instants(&self.parquet_schema)?),
                plain: upstream::ArrowReaderMetadata::try_new(
                    Arc::new(footer),
                    self.arrow_options.clone(),
                )?,
                arrow_options: self.arrow_options.clone(),
                may_hide_chunks: self.may_hide_chunks,
                earlier_options: self.earlier_options.clone(),
                derived: Derived::default(),
            })))
        };
        self.derived.with_instants.get_or_init(make).clone()
    }
}
