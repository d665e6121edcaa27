//! Converts one file of either format, and checks the result.

use std::io::{BufWriter, Write};
use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::basic::Compression;
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::WriterProperties;

use super::copy::ChunkCopier;
use super::source::{BATCH_ROWS, Batches, ParquetFile, Source, boxed};
use super::{Dataset, Format, Outcome};
use crate::avro::{AvroReaderBuilder, AvroSchema, AvroWriter, AvroWriterBuilder};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::marks::{Marks, SOURCE, is_calendar_key};
use crate::policy::{Decision, ReadOptions, RebaseMode, WriteOptions};
use crate::reader::ArrowReaderMetadata;
use crate::resolve::conform::{Conformer, Matching};
use crate::writer::{ArrowWriter, ArrowWriterOptions};

const WRITE_BUFFER: usize = 1 << 20;

pub(super) struct Rewrite<'a> {
    pub dataset: &'a Dataset,
    pub input: &'a Path,
    /// Of the output.
    pub format: Format,
    pub options: &'a WriteOptions,
    pub stamp: &'a str,
}

/// A conversion that is ready to run.
enum Pipeline<W: Write> {
    Chunks(Box<ChunkCopier>, W),
    ToParquet(Batches, Box<ArrowWriter<W>>),
    ToAvro(Batches, Box<AvroWriter<W>>),
}

fn read_all(file: std::fs::File, metadata: ArrowReaderMetadata) -> Result<Batches> {
    ParquetFile { input: file, metadata }.read_all()
}

impl Rewrite<'_> {
    fn prepare<W: Write + Send>(&self, sink: W) -> Result<Pipeline<W>> {
        let with_index = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let (batches, schema, header) = match (Source::open(self.input, with_index, Default::default())?, self.format) {
            (Source::Parquet(ParquetFile { input: file, metadata }), Format::Parquet) => {
                let copier = ChunkCopier::new(file, with_raw_int96(&metadata, &self.dataset.options)?, self.options)?;
                return Ok(Pipeline::Chunks(Box::new(copier), sink));
            }
            (Source::Parquet(ParquetFile { input: file, metadata }), Format::Avro) => {
                // The way through raw INT96 is the one that shows digits below a microsecond.
                let raw = with_raw_int96(&metadata, &self.dataset.options)?;
                let as_micros = WriteOptions::new().with_allow_truncation(self.options.allow_truncation);
                let plan = ChunkCopier::new(file.try_clone()?, raw.clone(), &as_micros)?.layout.plan;
                let schema = plan.output_schema().clone();
                (Box::new(read_all(file, raw)?.map(move |batch| plan.apply(batch?))) as Batches, schema, None)
            }
            (Source::Avro(input), _) => {
                let reader = self.dataset.avro_reader().build(input)?;
                let (schema, header) = (reader.schema(), reader.header.clone());
                (boxed(reader), schema, Some(header))
            }
        };
        if self.format == Format::Parquet {
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            let options =
                ArrowWriterOptions::new().with_properties(properties).with_rebase_options(self.options.clone());
            return Ok(Pipeline::ToParquet(
                batches,
                Box::new(ArrowWriter::try_new_with_options(sink, schema, options)?),
            ));
        }
        Ok(Pipeline::ToAvro(batches, Box::new(self.avro_writer(schema, header)?.build(sink)?)))
    }

    /// Keeps an Avro input's codec, header and schema, unless the options have to change a type.
    fn avro_writer(
        &self,
        schema: SchemaRef,
        header: Option<crate::avro::container::Header>,
    ) -> Result<AvroWriterBuilder> {
        let mut builder = AvroWriterBuilder::new(schema).with_rebase_options(self.options.clone());
        builder.entries.push((SOURCE.to_owned(), self.stamp.into()));
        let Some(header) = header else { return Ok(builder) };
        builder.entries.extend(header.entries.into_iter().filter(|(key, _)| !is_calendar_key(key)));
        let builder = builder.with_compression(header.codec);
        let kept = self.dataset.avro_schema.clone().map_or_else(|| AvroSchema::of_writer(&header.schema), Ok)?;
        let keeping = builder.clone().with_avro_schema(kept);
        Ok(if keeping.clone().build(std::io::sink()).is_ok() { keeping } else { builder })
    }

    /// Everything that can fail before a value is read.
    pub fn check(&self) -> Result<Outcome> {
        let rows = match self.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => copier.rows(),
            _ => 0,
        };
        Ok(Outcome::Converted { rows, moved_labels: 0 })
    }

    pub fn write(&self, file: impl Write + Send) -> Result<Outcome> {
        let mut sink = BufWriter::with_capacity(WRITE_BUFFER, file);
        let pump = |mut batches: Batches, write: &mut dyn FnMut(&RecordBatch) -> Result<()>| {
            batches.try_fold(0, |rows, batch| {
                batch.and_then(|batch| write(&batch).map(|()| rows + batch.num_rows() as u64))
            })
        };
        let (rows, moved_labels) = match self.prepare(&mut sink)? {
            Pipeline::Chunks(copier, sink) => (copier.rows(), copier.write(sink, self.stamp)?),
            Pipeline::ToParquet(batches, mut writer) => {
                let rows = pump(batches, &mut |batch| Ok(writer.write(batch)?))?;
                writer.finish()?;
                (rows, writer.moved_labels())
            }
            Pipeline::ToAvro(batches, mut writer) => {
                (pump(batches, &mut |batch| writer.write(batch))?, writer.moved_labels())
            }
        };
        sink.flush()?;
        Ok(Outcome::Converted { rows, moved_labels: moved_labels as u64 })
    }

    /// Checks that `output` stores what the input's rows become, and is marked so.
    pub fn verify(&self, output: &Path) -> Result<()> {
        let mut expected: Batches = match self.prepare(std::io::sink())? {
            Pipeline::Chunks(copier, _) => {
                let ChunkCopier { input, metadata, layout, .. } = *copier;
                Box::new(read_all(input, metadata)?.map(move |batch| layout.plan.apply(batch?)))
            }
            Pipeline::ToParquet(batches, writer) => Box::new(batches.map(move |batch| writer.encoded(batch?))),
            Pipeline::ToAvro(batches, writer) => Box::new(batches.map(move |batch| writer.preparation.apply(&batch?))),
        };
        let differs = |detail: String| {
            Error::new(
                ErrorKind::InvalidFile,
                format!("the output {} differs from this input: {detail}; convert it again", output.display()),
            )
        };
        let (decision, mut found) = read_as_stored(output).map_err(|error| differs(error.to_string()))?;
        if (decision.datetime_rebase_mode() == RebaseMode::Legacy)
            != (self.options.datetime_rebase_mode == RebaseMode::Legacy)
        {
            return Err(differs("it is marked with the wrong calendar".to_owned()));
        }
        let mut row = 0;
        loop {
            match (expected.next().transpose()?, found.next().transpose().map_err(|error| differs(error.to_string()))?)
            {
                (None, None) => return Ok(()),
                (Some(expected), Some(found)) if expected.num_rows() == found.num_rows() => {
                    if let Some(column) = first_difference(&expected, &found) {
                        return Err(
                            differs(format!("in the {} rows from row {row} on", found.num_rows())).in_column(&column)
                        );
                    }
                    row += found.num_rows();
                }
                _ => return Err(differs("it has another number of rows".to_owned())),
            }
        }
    }
}

/// How a file would be read, and its values without rebasing.
fn read_as_stored(path: &Path) -> Result<(Decision, Batches)> {
    Ok(match Source::open(path, Default::default(), Default::default())? {
        Source::Parquet(ParquetFile { input: file, metadata }) => {
            (metadata.decision().clone(), read_all(file, with_raw_int96(&metadata, &ReadOptions::as_stored())?)?)
        }
        Source::Avro(input) => {
            let reader = AvroReaderBuilder::new()
                .with_rebase_options(ReadOptions::as_stored())
                .with_batch_size(BATCH_ROWS)
                .build(input)?;
            (Decision::new(&Marks::Avro(&reader.header.entries), &ReadOptions::new()), boxed(reader))
        }
    })
}

/// The name of the first column whose values differ, whichever of its Arrow forms each side has.
fn first_difference(expected: &RecordBatch, found: &RecordBatch) -> Option<String> {
    let same_form = Conformer { keeps_everything: true, ..Conformer::new(found.schema(), Matching::Position) };
    let expected = match same_form.apply(expected) {
        Ok(expected) => expected,
        Err(error) => return Some(error.column().unwrap_or_default().to_owned()),
    };
    let column = expected.columns().iter().zip(found.columns()).position(|(expected, found)| expected != found)?;
    Some(found.schema_ref().field(column).name().clone())
}

fn with_raw_int96(metadata: &ArrowReaderMetadata, options: &ReadOptions) -> Result<ArrowReaderMetadata> {
    Ok(metadata.with_request(&crate::reader::decoding::ReadRequest {
        raw_int96: true,
        has_limits: true,
        ..options.clone().into()
    })?)
}
