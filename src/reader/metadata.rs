//! A file's footer, with the decision and the schema that follow from it.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Fields, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::errors::Result;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataBuilder, ParquetMetaDataReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::leaf::{ReadLeaf, int96_decoded_as};
use super::statistics::{self, is_modern};
use crate::arrays::leaves::{self, value_type};
use crate::arrays::ticks::{RAW_INT96, utc};
use crate::footer::retype::int96_as_bytes;
use crate::footer::stored::Stored;
use crate::panics::catch_decoder_panic;
use crate::policy::marks::{Marks, without_calendar_keys};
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

#[derive(Debug)]
struct Planned {
    /// What `parquet` makes of the file and the caller's `arrow_options`.
    plain: upstream::ArrowReaderMetadata,
    arrow_options: ArrowReaderOptions,
    /// What `parquet` decodes with, and the options that give it.
    decoder: upstream::ArrowReaderMetadata,
    decoder_options: ArrowReaderOptions,
    decision: Decision,
    leaves: Vec<Option<ReadLeaf>>,
    schema: SchemaRef,
    rebased: OnceLock<Arc<ParquetMetaData>>,
}

impl ArrowReaderMetadata {
    /// Reads the footer of `reader`.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file, or does not fit the schema in `options`.
    pub fn load<T: ChunkReader>(reader: &T, options: ArrowReaderOptions) -> Result<Self> {
        let metadata = catch_decoder_panic(|| {
            ParquetMetaDataReader::new().with_arrow_reader_options(Some(&options)).parse_and_finish(reader)
        })?;
        Self::try_new(Arc::new(metadata), options)
    }

    /// Reads the footer of `input`.
    ///
    /// # Errors
    /// As for [`Self::load`].
    #[cfg(feature = "async")]
    pub async fn load_async<T: parquet::arrow::async_reader::AsyncFileReader>(
        input: &mut T,
        options: ArrowReaderOptions,
    ) -> Result<Self> {
        let metadata = crate::panics::catch_async_decoder_panic(input.get_metadata(Some(&options))).await?;
        Self::try_new(metadata, options)
    }

    /// Uses a footer that is loaded already.
    ///
    /// Give it [`Self::stored_metadata`] rather than [`Self::metadata`]. Both read the same rows, but bounds
    /// that are rebased already cannot be used again, and are dropped.
    ///
    /// # Errors
    /// If the file does not fit the schema in `options`.
    pub fn try_new(metadata: Arc<ParquetMetaData>, options: ArrowReaderOptions) -> Result<Self> {
        Self::try_new_with_rebase_options(metadata, options, &ReadOptions::default())
    }

    pub(crate) fn try_new_with_rebase_options(
        metadata: Arc<ParquetMetaData>,
        options: ArrowReaderOptions,
        rebase: &ReadOptions,
    ) -> Result<Self> {
        let metadata = statistics::without_rebased_bounds(metadata)?;
        let plain = catch_decoder_panic(|| upstream::ArrowReaderMetadata::try_new(metadata, options.clone()))?;
        Self::plan(plain, options, rebase, false)
    }

    /// Decides again, with `options`.
    ///
    /// # Errors
    /// If `parquet` cannot decode INT96 columns of this shape in the unit asked for.
    pub fn with_rebase_options(self, options: ReadOptions) -> Result<Self> {
        Self::plan(self.0.plain.clone(), self.0.arrow_options.clone(), &options, false)
    }

    /// As [`Self::with_rebase_options`], but INT96 comes back as its twelve bytes, rebased.
    #[cfg(feature = "dataset")]
    pub(crate) fn with_raw_int96(self, options: &ReadOptions) -> Result<Self> {
        Self::plan(self.0.plain.clone(), self.0.arrow_options.clone(), options, true)
    }

    fn plan(
        plain: upstream::ArrowReaderMetadata,
        arrow_options: ArrowReaderOptions,
        options: &ReadOptions,
        raw_int96: bool,
    ) -> Result<Self> {
        let decision = Decision::new(&Marks::Parquet(plain.metadata().file_metadata()), options);
        let columns = plain.parquet_schema().columns();
        let is_int96 = |column: &Arc<_>| Stored::of(column) == Some(Stored::Int96);
        let (mut decoder, mut decoder_options, mut outputs) =
            (plain.clone(), arrow_options.clone(), vec![None; columns.len()]);
        if columns.iter().any(is_int96) {
            let is_supplied = supplies_schema(&arrow_options)?;
            let by_option =
                if raw_int96 { RAW_INT96 } else { utc(options.int96_unit.unwrap_or(TimeUnit::Microsecond)) };
            for ((output, column), leaf) in outputs.iter_mut().zip(columns).zip(leaves::of(plain.schema().fields())) {
                *output = is_int96(column)
                    .then(|| if is_supplied { leaf.field.data_type().clone() } else { by_option.clone() });
            }
            (decoder, decoder_options) = int96_decoder(&plain, decoder_options, &outputs)?;
        }
        let decoded = leaves::of(decoder.schema().fields());
        let plan_leaf = |((column, leaf), output): ((&Arc<_>, _), &Option<DataType>)| {
            ReadLeaf::new(column, leaf, output.as_ref(), &decision)
        };
        let leaves = columns.iter().zip(&decoded).zip(&outputs).map(plan_leaf).collect::<Result<_, _>>()?;
        let mut schema = without_calendar_keys(plain.schema());
        if outputs.iter().any(Option::is_some) {
            schema.fields = leaves::retyped(plain.schema().fields(), &mut outputs.into_iter());
        }
        let schema = Arc::new(schema);
        Ok(Self(Arc::new(Planned {
            plain,
            arrow_options,
            decoder,
            decoder_options,
            decision,
            leaves,
            schema,
            rebased: OnceLock::new(),
        })))
    }

    /// The footer, with statistics and page index in the proleptic calendar.
    ///
    /// They are worked out on first use. Bounds that had to be widened are marked inexact, and bloom filters and
    /// sort orders that would mislead are left out.
    pub fn metadata(&self) -> &Arc<ParquetMetaData> {
        self.0.rebased.get_or_init(|| statistics::rebased(self.stored_metadata(), &self.0.decision))
    }

    /// The footer as the file stores it, with bounds in the file's own calendar.
    pub fn stored_metadata(&self) -> &Arc<ParquetMetaData> {
        self.0.plain.metadata()
    }

    /// The Parquet schema of the file.
    pub fn parquet_schema(&self) -> &SchemaDescriptor {
        self.0.plain.parquet_schema()
    }

    /// The Arrow schema of the file, without the keys that name its calendar.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.schema
    }

    /// The modes and the zone that the file is read in, and why.
    pub fn decision(&self) -> &Decision {
        &self.0.decision
    }

    /// The work for each of the `leaves`, less what statistics prove needless in all of `groups`.
    pub(crate) fn work(&self, leaves: impl Fn(usize) -> bool, groups: &[usize]) -> Vec<Option<ReadLeaf>> {
        let stored = self.stored_metadata();
        let is_settled = |leaf| {
            groups.iter().all(|group| is_modern(stored.row_group(*group).column(leaf), stored.file_metadata(), leaf))
        };
        let included = self.0.leaves.iter().enumerate().filter(|(leaf, _)| leaves(*leaf));
        included
            .map(|(leaf, op)| op.clone().and_then(|op| if is_settled(leaf) { op.without_rule() } else { Some(op) }))
            .collect()
    }

    pub(crate) fn decoder(&self) -> upstream::ArrowReaderMetadata {
        self.0.decoder.clone()
    }

    pub(super) fn decoder_with_page_index(
        &self,
        index: Option<Arc<dyn PageIndexProvider>>,
    ) -> Result<upstream::ArrowReaderMetadata> {
        let metadata = self.0.decoder.metadata().as_ref().clone().into_builder().set_page_index(index).build();
        upstream::ArrowReaderMetadata::try_new(Arc::new(metadata), self.0.decoder_options.clone())
    }
}

/// The row groups and the page index of `footer` under another `file`, for which the builder has no setter.
pub(crate) fn with_file_metadata(footer: &ParquetMetaData, file: FileMetaData) -> ParquetMetaDataBuilder {
    ParquetMetaDataBuilder::new(file)
        .set_row_groups(footer.row_groups().to_vec())
        .set_page_index(footer.page_index().cloned())
}

/// The options have no getter for their schema, but only a supplied one fails to fit a file without columns.
fn supplies_schema(options: &ArrowReaderOptions) -> Result<bool> {
    let no_columns = SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").build()?));
    let empty = ParquetMetaData::new(FileMetaData::new(1, 0, None, None, Arc::new(no_columns), None), Vec::new());
    Ok(upstream::ArrowReaderMetadata::try_new(Arc::new(empty), options.clone()).is_err())
}

/// Makes `parquet` decode INT96 in a form from which each leaf can become its entry of `outputs`.
fn int96_decoder(
    plain: &upstream::ArrowReaderMetadata,
    options: ArrowReaderOptions,
    outputs: &[Option<DataType>],
) -> Result<(upstream::ArrowReaderMetadata, ArrowReaderOptions)> {
    let fits_micros =
        |output: &DataType| matches!(value_type(output), DataType::Timestamp(unit, _) if *unit != TimeUnit::Nanosecond);
    let needs_raw = !outputs.iter().flatten().all(fits_micros);
    let mut metadata = plain.metadata().clone();
    if needs_raw {
        let file = metadata.file_metadata();
        let schema = Arc::new(int96_as_bytes(file.schema_descr())?);
        let file = FileMetaData::new(file.version(), file.num_rows(), None, None, schema, None);
        metadata = Arc::new(with_file_metadata(&metadata, file).build());
    }
    let mut types = outputs.iter().map(|output| Some(int96_decoded_as(output.as_ref()?, needs_raw)));
    let fields = leaves::retyped(&without_virtual_columns(plain.schema().fields(), outputs.len()), &mut types);
    let options = options.with_schema(Arc::new(Schema::new(fields)));
    Ok((upstream::ArrowReaderMetadata::try_new(metadata, options.clone())?, options))
}

/// Virtual columns follow the file's own, and a supplied schema must leave them out.
fn without_virtual_columns(fields: &Fields, stored_leaves: usize) -> Fields {
    let mut seen = 0;
    let is_stored = |field: &&Arc<arrow::datatypes::Field>| {
        seen += leaves::count(field.data_type());
        seen <= stored_leaves
    };
    fields.iter().take_while(is_stored).cloned().collect()
}
