//! Sets up and runs the conversion of one file, from either format to either.

use std::io::{BufWriter, Write};

use arrow::array::RecordBatchReader;
use arrow::datatypes::SchemaRef;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::copier::ChunkCopier;
use super::properties::compatibility_of;
use super::setup::{Rewrite, has_wall_clocks, request};
use super::treatment::{refuse_interval, suits_spark_2_4};
use crate::arrays::{BatchPlan, leaves};
use crate::avro::container::Header;
use crate::avro::{AvroSchema, AvroWriter, AvroWriterBuilder, CompressionCodec};
use crate::dataset::file::{Batches, Format, InputFile, ParquetFile, boxed};
use crate::dataset::scan::rows_in_table;
use crate::dataset::store::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{self, FooterKeys, SOURCE, is_calendar_key};
use crate::policy::leap_days::LeapDayFlag;
use crate::policy::{ReadOptions, TimestampType, WriteOptions};
use crate::reader::decoding::TextHandling;
use crate::writer::compatibility::Compatibility;
use crate::writer::leaf::LeafPlanner;
use crate::writer::{ArrowWriter, ArrowWriterOptions};

const WRITE_BUFFER_BYTES: usize = 1 << 20;
/// Avro has no row groups to follow. This is parquet-mr's default size, and bounds the writer's memory.
const ROW_GROUP_BYTES: usize = 128 << 20;

/// What a conversion has written, or in a rehearsal would write.
#[derive(Default)]
pub(crate) struct Written {
    pub rows: u64,
    pub moved_labels: u64,
    /// Whether INT96 became another type in a Parquet file.
    pub drops_int96: bool,
    /// Whether an Avro file has instants in microseconds.
    pub has_avro_micros: bool,
}

/// A conversion that is ready to run.
pub(crate) enum Pipeline<W: Write> {
    Chunks(Box<ChunkCopier>, W),
    ToParquet(Batches, Box<ArrowWriter<W>>),
    ToAvro(Batches, Box<AvroWriter<W>>),
}

/// The rows of an input, in the proleptic calendar.
struct Rows {
    batches: Batches,
    schema: SchemaRef,
    /// Set if the batches carry text as bytes, so that none has to be UTF-8.
    schema_with_text: Option<SchemaRef>,
    avro_header: Option<Header>,
}

impl Rewrite<'_> {
    pub fn prepare<W: Write + Send>(&self, sink: W) -> Result<Pipeline<W>> {
        self.refuse_wall_clocks_as_instants()?;
        let rows = match self.input.clone() {
            _ if let Some(columns) = self
                .file
                .table
                .columns()
                .filter(|_| !self.options.is_in_place) =>
            {
                self.rows_as_declared(columns.stored.len())?
            }
            InputFile::Parquet(mut file) => {
                if self.passes_hybrid_values() {
                    file.metadata = file.metadata.with_request(&request(
                        &self.effective_read_options(),
                        TextHandling::AsBytes,
                    ))?;
                }
                let schema_with_text = file
                    .metadata
                    .with_request(&request(&self.read_options, TextHandling::ByParquet))?
                    .schema()
                    .clone();
                if self.format == Format::Parquet {
                    let copier = ChunkCopier::new(
                        file,
                        schema_with_text,
                        &self.options,
                        self.name_mapping.as_ref(),
                        self.passes_hybrid_values(),
                    )?;
                    return Ok(Pipeline::Chunks(Box::new(copier), sink));
                }
                self.rows_of_parquet(&file, schema_with_text)?
            }
            InputFile::Avro(input) => self.rows_of_avro(input)?,
        };
        Ok(match self.format {
            Format::Parquet => {
                let writer = self.parquet_writer(&rows, sink)?;
                Pipeline::ToParquet(rows.batches, Box::new(writer))
            }
            Format::Avro => {
                let writer = self.avro_writer(&rows)?.build(sink)?;
                Pipeline::ToAvro(rows.batches, Box::new(writer))
            }
        })
    }

    fn refuse_wall_clocks_as_instants(&self) -> Result<()> {
        let write = &self.options.write;
        let stays_int96 = self.format == Format::Parquet
            && matches!(write.timestamp_type, None | Some(TimestampType::Int96));
        if !write.is_legacy() || stays_int96 || !has_wall_clocks(&self.input, &self.read_options)? {
            return Ok(());
        }
        let message = "its INT96 holds Impala's wall clocks, which Spark 2.4 would shift by its zone in any other type";
        Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("set `int96_timestamp_conversion` to make them instants in `time_zone`"))
    }

    /// Whether hybrid values go from the reader to the writer as they are. Only one format stores all leaves alike.
    fn passes_hybrid_values(&self) -> bool {
        let has_same_format = matches!(
            (&self.input, self.format),
            (InputFile::Parquet(_), Format::Parquet) | (InputFile::Avro(_), Format::Avro)
        );
        self.keeps_hybrid_values
            && has_same_format
            && self.file.table.columns().is_none()
            && self.dataset.reading.avro_schema.is_none()
    }

    fn effective_read_options(&self) -> ReadOptions {
        if self.passes_hybrid_values() {
            return ReadOptions::as_stored()
                .with_replace_invalid_utf8(self.read_options.replace_invalid_utf8);
        }
        self.read_options.clone()
    }

    /// How many Julian leap days the reading has moved to 1 March.
    fn moved_leap_days(&self) -> Result<u64> {
        if !self
            .read_options
            .leap_day_flag
            .as_ref()
            .is_some_and(LeapDayFlag::is_set)
        {
            return Ok(0);
        }
        let report = self.file.inspect(&self.read_options, 1)?;
        Ok(report.columns.iter().map(|column| column.leap_days).sum())
    }

    /// The rows of `file`, with INT96 as microseconds.
    fn rows_of_parquet(&self, file: &ParquetFile, schema_with_text: SchemaRef) -> Result<Rows> {
        let only_to_micros =
            WriteOptions::new().with_allow_truncation(self.options.write.allow_truncation);
        let planner = LeafPlanner::new(&only_to_micros, TimestampType::Micros);
        let schema = file.metadata.schema();
        let mut ops = Vec::new();
        for (leaf, column) in leaves::of(schema.fields())
            .iter()
            .zip(file.metadata.parquet_schema().columns())
        {
            refuse_interval(column)?;
            ops.push(planner.plan(leaf, Stored::of(column))?.into_op());
        }
        let plan = BatchPlan::new(schema, ops.clone());
        let schema_with_text = BatchPlan::new(&schema_with_text, ops)
            .output_schema()
            .clone();
        Ok(Rows {
            schema: plan.output_schema().clone(),
            schema_with_text: (!self.read_options.replace_invalid_utf8).then_some(schema_with_text),
            batches: Box::new(file.read_all()?.map(move |batch| plan.apply(batch?))),
            avro_header: None,
        })
    }

    /// Without its log, a copy has to hold the columns as the table shows them.
    fn rows_as_declared(&self, stored_columns: usize) -> Result<Rows> {
        let columns = Vec::from_iter(0..stored_columns);
        let scan = rows_in_table(self.file, self.read_options.clone(), &columns)?;
        Ok(Rows {
            schema: scan.schema(),
            schema_with_text: None,
            batches: boxed(scan),
            avro_header: None,
        })
    }

    fn rows_of_avro(&self, input: Input) -> Result<Rows> {
        // A schema of the user's asks for text, and may have defaults for it.
        let keeps_bytes =
            self.dataset.reading.avro_schema.is_none() && !self.read_options.replace_invalid_utf8;
        let mut builder = self
            .dataset
            .reading
            .avro_reader()
            .with_rebase_options(self.effective_read_options());
        builder.keeps_text_as_bytes = keeps_bytes;
        builder.takes_wide_decimals_as_bytes =
            self.format == Format::Avro && self.dataset.reading.avro_schema.is_none();
        let reader = builder.build(input.read_through())?;

        let header = reader.header.clone();
        let mut schema_with_text = None;
        if keeps_bytes {
            schema_with_text = Some(
                AvroSchema::of_writer(&header.schema)?
                    .arrow_schema()
                    .clone(),
            );
        }
        Ok(Rows {
            schema: reader.schema(),
            schema_with_text,
            batches: boxed(reader),
            avro_header: Some(header),
        })
    }

    fn parquet_writer<W: Write + Send>(&self, rows: &Rows, sink: W) -> Result<ArrowWriter<W>> {
        let codec = match self.options.compression {
            Some(chosen) => chosen.for_parquet()?,
            None => Compression::SNAPPY,
        };
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
        let mut options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_rebase_options(self.options.write.clone());
        options.origin.stamp = Some(self.stamp.to_string());
        options.origin.compatibility = Some(match &self.input {
            InputFile::Parquet(file) => compatibility_of(file),
            InputFile::Avro(_) => Compatibility::default(),
        });
        options.origin.schema_with_text = rows.schema_with_text.clone();
        Ok(ArrowWriter::try_new_with_options(
            sink,
            rows.schema.clone(),
            options,
        )?)
    }

    /// Keeps an Avro input's codec, header and schema, unless the options have to change them.
    fn avro_writer(&self, rows: &Rows) -> Result<AvroWriterBuilder> {
        let mut builder = AvroWriterBuilder::new(rows.schema.clone())
            .with_rebase_options(self.options.write.clone())
            .with_compression(self.avro_codec(rows.avro_header.as_ref())?);
        builder.schema_with_text = rows.schema_with_text.clone();
        builder.has_hybrid_values = self.passes_hybrid_values();
        builder
            .entries
            .push((SOURCE.to_owned(), self.stamp.to_string().into()));
        let Some(header) = &rows.avro_header else {
            return Ok(builder);
        };

        builder.entries.extend(
            header
                .entries
                .iter()
                .filter(|(key, _)| !is_calendar_key(key))
                .cloned(),
        );
        for (key, value) in footer_keys::hives_zone_keys(&FooterKeys::Avro(&header.entries)) {
            builder.entries.push((key.to_owned(), value.into_bytes()));
        }
        let kept_schema = match &self.dataset.reading.avro_schema {
            Some(given) => given.clone(),
            None => AvroSchema::of_writer(&header.schema)?,
        };
        let keeping = builder.clone().with_avro_schema(kept_schema.clone());
        if keeping.clone().build(std::io::sink()).is_ok() {
            return Ok(keeping);
        }
        // A schema that is made anew would declare such a decimal to be mere bytes.
        kept_schema.check_arrow_holds(|_| true)?;
        Ok(builder)
    }

    /// The codec of an Avro output, given the header of the input if that is Avro too.
    pub fn avro_codec(&self, input: Option<&Header>) -> Result<Option<CompressionCodec>> {
        if let Some(chosen) = self.options.compression {
            return chosen.for_avro();
        }
        let Some(input) = input else {
            return Ok(Some(CompressionCodec::Snappy));
        };
        // Spark 2.4 comes with Avro 1.8, which has all the other codecs.
        if self.options.write.for_spark_2_4 && input.codec == Some(CompressionCodec::ZStandard) {
            return Ok(Some(CompressionCodec::Snappy));
        }
        Ok(input.codec)
    }

    /// Does everything that can fail before a value is read.
    pub fn write_nothing(&self) -> Result<Written> {
        let mut written = Written::default();
        if let InputFile::Parquet(file) = &self.input {
            written.rows = file.rows();
        }
        match self.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => {
                copier.rehearse()?;
                written.drops_int96 = copier.drops_int96();
            }
            Pipeline::ToAvro(_, writer) => written.has_avro_micros = writer.stores_micros(),
            Pipeline::ToParquet(..) => {}
        }
        Ok(written)
    }

    /// Whether the output would differ from the input in a type or a codec that the options ask for.
    pub fn changes_storage(&self) -> Result<bool> {
        match self.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => copier.changes_storage(),
            _ => Ok(true),
        }
    }

    /// What Spark 2.4 cannot read in the input, each with its column. The options must be those for Spark 2.4.
    pub fn obstacles_for_spark_2_4(&self) -> Result<Vec<(Option<String>, String)>> {
        let mut obstacles = Vec::new();
        if let InputFile::Avro(input) = &self.input {
            let header = Header::read(&mut input.reader_at(0))?;
            if self.avro_codec(Some(&header))? != header.codec {
                obstacles.push((None, "Spark 2.4 lacks its codec".to_owned()));
            }
        }
        if let Pipeline::Chunks(copier, _) = self.prepare(std::io::sink())? {
            let columns = copier
                .file
                .metadata
                .normalized()
                .file_metadata()
                .schema_descr()
                .columns();
            for (column, leaf) in columns.iter().zip(&copier.layout.leaves) {
                if leaf.parquet.is_some() && Stored::of(column).is_none() {
                    let reason = "Spark 2.4 refuses or misreads the type in which it is stored";
                    obstacles.push((Some(column.path().string()), reason.to_owned()));
                }
            }
            if !suits_spark_2_4(&copier.file)? {
                obstacles.push((None, "it has a codec or an encoding that a stock Spark 2.4 cannot read, or filters wrongly".to_owned()));
            }
        }
        Ok(obstacles)
    }

    pub fn write(&self, file: impl Write + Send) -> Result<Written> {
        let mut sink = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        let mut written = Written::default();
        let moved_labels = match self.prepare(&mut sink)? {
            Pipeline::Chunks(copier, sink) => {
                written.rows = copier.file.rows();
                written.drops_int96 = copier.drops_int96();
                copier.write(
                    sink,
                    &self.stamp.to_string(),
                    self.dataset.encoding_threads_per_file(),
                )?
            }
            Pipeline::ToParquet(batches, mut writer) => {
                for batch in batches {
                    let batch = batch?;
                    writer.write(&batch)?;
                    written.rows += batch.num_rows() as u64;
                }
                writer.finish()?;
                writer.moved_labels()
            }
            Pipeline::ToAvro(batches, mut writer) => {
                written.has_avro_micros = writer.stores_micros();
                for batch in batches {
                    let batch = batch?;
                    writer.write(&batch)?;
                    written.rows += batch.num_rows() as u64;
                }
                writer.moved_labels()
            }
        };
        sink.flush()?;
        written.moved_labels = moved_labels as u64 + self.moved_leap_days()?;
        Ok(written)
    }
}
