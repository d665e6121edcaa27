//! Carries out a plan, from either format to either.

use std::io::{BufWriter, Write};

use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::copier::ChunkCopier;
use super::plan::{RewritePlan, request};
use super::treatment::{refuse_interval, suits_spark_2_4};
use crate::arrays::{BatchPlan, leaves};
use crate::avro::{AvroSchema, AvroWriter, AvroWriterBuilder, CompressionCodec};
use crate::dataset::file::{Batches, Format, InputFile, has_instants};
use crate::dataset::inspect::{FileReport, Storage};
use crate::dataset::scan::FileRows;
use crate::error::Result;
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{self, SOURCE, is_calendar_key};
use crate::policy::{TimestampType, WriteOptions};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::writer::leaf::LeafPlanner;
use crate::writer::options::WriterSpec;
use crate::writer::{ArrowWriter, ArrowWriterOptions};

const WRITE_BUFFER_BYTES: usize = 1 << 20;
/// Avro has no row groups to follow. This is parquet-mr's default size, and bounds the writer's memory.
const ROW_GROUP_BYTES: usize = 128 << 20;

/// What a rewrite has written, or in a dry run would write.
#[derive(Default)]
pub(crate) struct Written {
    pub rows: u64,
    pub moved_labels: u64,
    /// Whether INT96 became another type in a Parquet file.
    pub drops_int96: bool,
    /// Whether an Avro file has instants in microseconds.
    pub has_avro_micros: bool,
}

/// A rewrite that is ready to run.
enum Pipeline<W: Write> {
    Chunks(Box<ChunkCopier>, W),
    ToParquet(Batches, Box<ArrowWriter<W>>),
    ToAvro(Batches, Box<AvroWriter<W>>),
}

impl RewritePlan<'_> {
    /// Without its log, a copy has to hold the columns as its table declares them.
    fn takes_declared_columns(&self) -> bool {
        self.file.table.columns().is_some() && !self.is_in_place()
    }

    /// Set if the output can be made chunk by chunk.
    pub(super) fn copier(&self) -> Result<Option<ChunkCopier>> {
        match &self.input {
            InputFile::Parquet(file)
                if self.format == Format::Parquet && !self.takes_declared_columns() =>
            {
                ChunkCopier::new(file.clone(), self).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn prepare<W: Write + Send>(&self, sink: W) -> Result<Pipeline<W>> {
        if let Some(copier) = self.copier()? {
            return Ok(Pipeline::Chunks(Box::new(copier), sink));
        }
        let mut spec = self.spec.clone();
        let rows = if self.takes_declared_columns() {
            let request = ReadRequest {
                leap_day_flag: Some(self.leap_day_flag.clone()),
                ..self.reading.rebase.clone().into()
            };
            FileRows::as_in_table(&self.held_file, self.input.clone(), &request)?
        } else {
            FileRows::as_stored(self.input.clone())?
        };
        let (mut schema, mut batches) = (rows.schema.clone(), rows.batches(None)?);
        match &self.input {
            _ if rows.has_declared_columns() => {}
            // The output is Avro, so INT96 becomes microseconds.
            InputFile::Parquet(file) => {
                let to_micros =
                    WriteOptions::new().with_allow_truncation(self.write.allow_truncation);
                let planner =
                    LeafPlanner::new(&to_micros, TimestampType::Micros, &WriterSpec::default());
                let mut ops = Vec::new();
                for (leaf, column) in leaves::of(schema.fields())
                    .iter()
                    .zip(file.metadata.parquet_schema().columns())
                {
                    refuse_interval(column)?;
                    ops.push(planner.plan(leaf, Stored::of(column))?.into_op());
                }
                if !self.reading.rebase.replace_invalid_utf8 {
                    let with_text = file.metadata.with_request(&ReadRequest {
                        true_types: true,
                        ..request(&self.reading.rebase, TextHandling::ByParquet)
                    })?;
                    spec.schema_with_text = Some(
                        BatchPlan::new(with_text.schema(), ops.clone())
                            .output_schema()
                            .clone(),
                    );
                }
                let plan = BatchPlan::new(&schema, ops);
                schema = plan.output_schema().clone();
                batches = Box::new(batches.map(move |batch| plan.apply(batch?)));
            }
            InputFile::Avro(file) => {
                let stored = AvroSchema::of_writer(&file.header.schema)?;
                if self.format == Format::Parquet && file.reader_schema.is_none() {
                    stored.check_arrow_holds(|_| true)?;
                }
                spec.schema_with_text = file
                    .builder
                    .keeps_text_as_bytes
                    .then(|| stored.arrow_schema().clone());
            }
        }

        if self.format == Format::Avro {
            let mut builder = AvroWriterBuilder::new(schema)
                .with_rebase_options(self.write.clone())
                .with_compression(self.avro_codec()?);
            builder.spec = spec;
            return Ok(Pipeline::ToAvro(
                batches,
                Box::new(self.with_avro_header(builder)?.build(sink)?),
            ));
        }
        let codec = self
            .context
            .options
            .compression
            .map_or(Ok(Compression::SNAPPY), |chosen| chosen.for_parquet())?;
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_rebase_options(self.write.clone());
        Ok(Pipeline::ToParquet(
            batches,
            Box::new(ArrowWriter::with_spec(sink, schema, options, &spec)?),
        ))
    }

    /// Keeps an Avro input's header and schema, unless the options have to change them.
    fn with_avro_header(&self, mut builder: AvroWriterBuilder) -> Result<AvroWriterBuilder> {
        builder
            .entries
            .push((SOURCE.to_owned(), self.stamp.to_string().into()));
        let InputFile::Avro(file) = &self.input else {
            return Ok(builder);
        };
        builder.entries.extend(
            file.header
                .entries
                .iter()
                .filter(|(key, _)| !is_calendar_key(key))
                .cloned(),
        );
        for (key, value) in footer_keys::hives_zone_keys(&self.input.footer_keys()) {
            builder.entries.push((key.to_owned(), value.into_bytes()));
        }
        let kept_schema = match &file.reader_schema {
            Some(given) => given.clone(),
            None => AvroSchema::of_writer(&file.header.schema)?,
        };
        let keeping = builder.clone().with_avro_schema(kept_schema.clone());
        if keeping.clone().build(std::io::sink()).is_ok() {
            return Ok(keeping);
        }
        // A schema that is made anew would declare a decimal that Arrow cannot hold to be mere bytes.
        kept_schema.check_arrow_holds(|_| true)?;
        Ok(builder)
    }

    /// The codec of an Avro output.
    pub(super) fn avro_codec(&self) -> Result<Option<CompressionCodec>> {
        match (self.context.options.compression, &self.input) {
            (Some(chosen), _) => chosen.for_avro(),
            // Spark 2.4 comes with Avro 1.8, which has every codec but Zstandard.
            (None, InputFile::Avro(file))
                if !self.write.for_spark_2_4
                    || file.header.codec != Some(CompressionCodec::ZStandard) =>
            {
                Ok(file.header.codec)
            }
            _ => Ok(Some(CompressionCodec::Snappy)),
        }
    }

    fn has_codec_that_spark_2_4_lacks(&self) -> Result<bool> {
        Ok(
            matches!(&self.input, InputFile::Avro(file) if self.write.for_spark_2_4 && self.avro_codec()? != file.header.codec),
        )
    }

    /// Whether the output would differ from the input, which has this `report`, in a type or a codec that the options ask for.
    pub fn changes_storage(&self, report: &FileReport) -> Result<bool> {
        if let Some(copier) = self.copier()? {
            return copier.changes_storage();
        }
        let has_other_type = |storage| match self.write.timestamp_type {
            Some(TimestampType::Millis) => storage == Storage::Micros,
            Some(TimestampType::Micros) => storage == Storage::Millis,
            _ => false,
        };
        Ok(report
            .columns
            .iter()
            .any(|column| has_other_type(column.storage))
            || ((self.reading.wall_clock || self.spec.wall_clocks_from.is_some())
                && has_instants(self.input.schema()?.as_ref()))
            || self.has_codec_that_spark_2_4_lacks()?)
    }

    /// What Spark 2.4 cannot read in the input, each with its column. The options must be those for Spark 2.4.
    pub fn obstacles_for_spark_2_4(&self) -> Result<Vec<(Option<String>, &'static str)>> {
        let mut obstacles = Vec::new();
        if self.has_codec_that_spark_2_4_lacks()? {
            obstacles.push((None, "Spark 2.4 lacks its codec"));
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
                    obstacles.push((
                        Some(column.path().string()),
                        "Spark 2.4 refuses or misreads the type in which it is stored",
                    ));
                }
            }
            if !suits_spark_2_4(&copier.file)? {
                obstacles.push((None, "it has a codec or an encoding that a stock Spark 2.4 cannot read, or filters wrongly"));
            }
        }
        Ok(obstacles)
    }

    /// Does everything that can fail before a value is read.
    pub(super) fn write_nothing(&self) -> Result<Written> {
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

    pub fn write(&self, file: impl Write + Send) -> Result<Written> {
        let mut sink = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        let mut written = Written::default();
        let moved_labels = match self.prepare(&mut sink)? {
            Pipeline::Chunks(copier, sink) => {
                written.rows = copier.file.rows();
                written.drops_int96 = copier.drops_int96();
                copier.write(sink, &self.stamp.to_string(), self.context.threads)?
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
        written.moved_labels = moved_labels as u64;
        // The reader only notes that it has moved a Julian leap day to 1 March. Counting those takes an inspection.
        if self.leap_day_flag.is_set() {
            let report = self.file.inspect(&self.reading.rebase, 1)?;
            written.moved_labels += report
                .columns
                .iter()
                .map(|column| column.leap_days)
                .sum::<u64>();
        }
        Ok(written)
    }
}
