//! Writes a container file, with the header keys that name its calendar.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{RecordBatch, RecordBatchWriter};
use arrow::datatypes::{DataType, Metadata, Schema, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use arrow_avro::compression::CompressionCodec;
use arrow_avro::schema::{AVRO_NAME_METADATA_KEY, AVRO_NAMESPACE_METADATA_KEY};

use super::AvroSchema;
use super::container::Header;
use super::derive::derive;
use super::encoder::BlockEncoder;
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::policy::footer_keys::{self, HIVE_AVRO_PROLEPTIC, LEGACY_INT96};
use crate::policy::{StringOptions, TimestampType, WriteOptions};
use crate::schema_evolution::conform::{Conformer, Matching};
use crate::writer::leaf::{LeafPlanner, WriteLeaf};
use crate::writer::options::WriterSpec;

/// Builds an [`AvroWriter`]. See [the module](super) for an example.
#[derive(Clone, Debug)]
pub struct AvroWriterBuilder {
    schema: SchemaRef,
    options: WriteOptions,
    avro_schema: Option<AvroSchema>,
    positional_field_matching: bool,
    /// The record's name and namespace, under `arrow-avro`'s keys.
    names: Metadata,
    compression: Option<CompressionCodec>,
    pub(crate) entries: Vec<(String, Vec<u8>)>,
    pub(crate) spec: WriterSpec,
}

impl AvroWriterBuilder {
    /// A writer of batches of `schema`, to a corrected file compressed with Snappy.
    pub fn new(schema: SchemaRef) -> Self {
        Self {
            schema,
            options: WriteOptions::new(),
            avro_schema: None,
            positional_field_matching: false,
            names: Metadata::default(),
            compression: Some(CompressionCodec::Snappy),
            entries: Vec::new(),
            spec: WriterSpec::default(),
        }
    }

    /// Reads the keys of [`WriteOptions::from_spark_options`], `spark.sql.[legacy.]avro.datetimeRebaseModeInWrite`,
    /// `avroSchema`, `avroSchemaUrl`, `positionalFieldMatching`, `recordName` and `recordNamespace`.
    ///
    /// # Errors
    /// For a value that cannot be understood, or a schema file that cannot be read.
    pub fn from_spark_options(
        schema: SchemaRef,
        options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let options = StringOptions::new(options);
        let mut builder = Self::new(schema);
        builder.avro_schema = AvroSchema::from_strings(&options)?;
        builder.options = WriteOptions::from_strings(&options, "avro")?;
        builder.positional_field_matching =
            options.flag("positionalFieldMatching")?.unwrap_or(false);
        if let Some(name) = options.text(&["recordName"]) {
            builder = builder.with_record_name(name);
        }
        if let Some(namespace) = options.text(&["recordNamespace"]) {
            builder = builder.with_record_namespace(namespace);
        }
        Ok(builder)
    }

    /// How dates and timestamps are stored. The INT96 mode does not apply.
    pub fn with_rebase_options(self, options: WriteOptions) -> Self {
        Self { options, ..self }
    }

    /// Writes with this schema, in place of one derived from the Arrow schema. Every column needs a place in it.
    pub fn with_avro_schema(self, schema: AvroSchema) -> Self {
        Self {
            avro_schema: Some(schema),
            ..self
        }
    }

    /// Matches the given schema's fields by position at every depth, not by name in any letter case.
    pub fn with_positional_field_matching(self, positional_field_matching: bool) -> Self {
        Self {
            positional_field_matching,
            ..self
        }
    }

    /// The name of a derived schema's record. The default is Spark's, `topLevelRecord`.
    pub fn with_record_name(self, name: impl Into<String>) -> Self {
        Self {
            names: self.names.with(AVRO_NAME_METADATA_KEY, name),
            ..self
        }
    }

    /// The namespace of a derived schema's record.
    pub fn with_record_namespace(self, namespace: impl Into<String>) -> Self {
        Self {
            names: self.names.with(AVRO_NAMESPACE_METADATA_KEY, namespace),
            ..self
        }
    }

    /// The codec, or `None` for no compression.
    pub fn with_compression(self, compression: Option<CompressionCodec>) -> Self {
        Self {
            compression,
            ..self
        }
    }

    /// Writes the header to `sink`.
    ///
    /// # Errors
    /// If the schemas and options do not go together, or writing fails.
    pub fn build<W: Write>(self, mut sink: W) -> Result<AvroWriter<W>> {
        self.options.validate_for_a_file()?;
        if self.options.timestamp_type == Some(TimestampType::Int96) {
            let error = Error::new(ErrorKind::InvalidOption, "Avro has no INT96");
            return Err(error.with_advice("set `timestamp_type` to micros or millis"));
        }
        let mut planner = LeafPlanner::new(&self.options, TimestampType::Micros, &self.spec);
        planner.stale_keys = crate::writer::stale_keys::StaleKeys::in_schema(&self.schema);
        let schema = self.file_schema(&planner)?;
        let preparation = self.preparation(&schema, &planner)?;
        let header = self.header(&schema);
        let encoder = BlockEncoder::new(&schema, &header);

        // An empty batch shows what cannot be written, before anything is.
        let no_rows = preparation.apply(&RecordBatch::new_empty(self.schema.clone()));
        encoder.encode(&no_rows.map_err(|error| self.explain(error))?)?;
        sink.write_all(&header.to_bytes())?;
        Ok(AvroWriter {
            sink,
            preparation,
            encoder,
            pending_labels: planner.moved_labels,
            moved_labels: 0,
        })
    }

    /// The given schema, or else one that follows the conversions.
    fn file_schema(&self, planner: &LeafPlanner) -> Result<AvroSchema> {
        let schema = match &self.avro_schema {
            Some(given) => {
                let own = given.arrow_schema();
                if rebasing_plan(own, planner)?.output_schema().fields() != own.fields() {
                    let message =
                        "the options would change a timestamp type of the given Avro schema";
                    return Err(Error::new(ErrorKind::InvalidOption, message)
                        .with_advice("change the schema instead"));
                }
                given.clone()
            }
            None => {
                let declared = self.spec.schema_with_text.as_ref().unwrap_or(&self.schema);
                derive(
                    rebasing_plan(declared, planner)?.output_schema().fields(),
                    &self.names,
                )?
            }
        };
        if self.spec.schema_with_text.is_some() {
            schema.with_strings_as_bytes()
        } else {
            Ok(schema)
        }
    }

    fn preparation(&self, schema: &AvroSchema, planner: &LeafPlanner) -> Result<Preparation> {
        let is_given = self.avro_schema.is_some();
        let matching = if is_given && self.positional_field_matching {
            Matching::Position
        } else {
            Matching::Name
        };
        let mut conformer = schema.conformer(matching);
        conformer.keeps_everything = true;
        conformer.allows_truncation = self.options.allow_truncation;
        let rebased = if is_given {
            schema.arrow_schema()
        } else {
            &self.schema
        };
        Ok(Preparation {
            input: self.schema.clone(),
            conforms_first: is_given,
            plan: rebasing_plan(rebased, planner)?,
            conformer,
        })
    }

    fn header(&self, schema: &AvroSchema) -> Header {
        let mut entries = Vec::new();
        for (key, value) in footer_keys::for_output(&self.options, HIVE_AVRO_PROLEPTIC) {
            if key != LEGACY_INT96 {
                entries.push((key.to_owned(), value.into_bytes()));
            }
        }
        entries.extend(self.entries.iter().cloned());
        let sync = fastrand::u128(..).to_le_bytes();
        Header {
            schema: schema.json.clone(),
            codec: self.compression,
            entries,
            sync,
        }
    }

    /// A column that does not fit the schema that was derived from it has a type that Avro lacks.
    fn explain(&self, error: Error) -> Error {
        match error.column() {
            Some(column) if self.avro_schema.is_none() => {
                let error = Error::new(ErrorKind::Unsupported, "Avro has no form for this type");
                error
                    .with_advice("cast it, or write Parquet")
                    .in_column(column)
            }
            _ => error,
        }
    }
}

fn rebasing_plan(schema: &Schema, planner: &LeafPlanner) -> Result<BatchPlan<WriteLeaf>> {
    let mut ops = Vec::new();
    for leaf in leaves::of(schema.fields()) {
        let stored = match leaf.value_type() {
            DataType::Date32 | DataType::Date64 => Some(Stored::Date),
            DataType::Timestamp(TimeUnit::Second | TimeUnit::Millisecond, Some(_)) => {
                Some(Stored::Millis)
            }
            DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => Some(Stored::Micros),
            DataType::Timestamp(..) => None,
            _ => {
                ops.push(None);
                continue;
            }
        };
        ops.push(planner.plan(&leaf, stored)?.into_op());
    }
    Ok(BatchPlan::new(schema, ops))
}

/// From the caller's batches to those that are encoded.
#[derive(Debug)]
struct Preparation {
    input: SchemaRef,
    /// A given schema settles the units, so rebasing comes after it. A derived one follows the conversions.
    conforms_first: bool,
    plan: BatchPlan<WriteLeaf>,
    conformer: Conformer,
}

impl Preparation {
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let found = batch.columns().iter().map(|array| array.data_type());
        let expected = self.input.fields().iter().map(|field| field.data_type());
        if !found.eq(expected) {
            return Err(Error::new(
                ErrorKind::SchemaMismatch,
                "the batch has other types than the writer's schema",
            ));
        }
        if self.conforms_first {
            self.plan.apply(self.conformer.apply(batch)?)
        } else {
            self.conformer.apply(&self.plan.apply(batch.clone())?)
        }
    }
}

/// Writes batches in the proleptic calendar to an Avro file that Spark reads with no option.
#[derive(Debug)]
pub struct AvroWriter<W: Write> {
    sink: W,
    preparation: Preparation,
    encoder: BlockEncoder,
    /// The labels that moved in the current batch. They count only once it is written.
    pending_labels: Arc<AtomicUsize>,
    moved_labels: usize,
}

impl<W: Write> AvroWriter<W> {
    /// Encodes and writes `batch`.
    ///
    /// # Errors
    /// If a value is refused. It adds no rows then, and the writer stays usable. Also if writing fails.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let prepared = self.preparation.apply(batch);
        let moved_labels = self.pending_labels.swap(0, Ordering::Relaxed);
        self.sink.write_all(&self.encoder.encode(&prepared?)?)?;
        self.moved_labels += moved_labels;
        Ok(())
    }

    /// Whether it stores any instant in microseconds.
    #[cfg(feature = "dataset")]
    pub(crate) fn stores_micros(&self) -> bool {
        use arrow::datatypes::{DataType, TimeUnit};

        let stored = crate::arrays::leaves::of(self.preparation.conformer.wanted.fields());
        stored.iter().any(|leaf| {
            matches!(
                leaf.value_type(),
                DataType::Timestamp(TimeUnit::Microsecond, Some(_))
            )
        })
    }

    /// How many values so far fell on 1582-10-05 to 1582-10-14, and were moved to 1582-10-15.
    pub fn moved_labels(&self) -> usize {
        self.moved_labels
    }

    /// Flushes the sink, and returns it.
    ///
    /// # Errors
    /// If writing fails.
    pub fn finish(mut self) -> Result<W> {
        self.sink.flush()?;
        Ok(self.sink)
    }
}

impl<W: Write> RecordBatchWriter for AvroWriter<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        Ok(self.write(batch)?)
    }

    fn close(self) -> Result<(), ArrowError> {
        self.finish()?;
        Ok(())
    }
}
