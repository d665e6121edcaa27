//! Writes a container file, with the header keys that name its calendar.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef, Metadata, Schema, SchemaRef, TimeUnit};
use arrow_avro::errors::AvroError;
use arrow_avro::schema::{AVRO_NAME_METADATA_KEY, AVRO_NAMESPACE_METADATA_KEY, SCHEMA_METADATA_KEY};
use arrow_avro::writer::format::AvroFormat;
use arrow_avro::writer::{Writer, WriterBuilder};
use serde_json::Value;

use super::container::Header;
use super::decoder::{Strings, for_arrow_avro, invalid_schema};
use super::{AvroSchema, CompressionCodec};
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::panics::catch_decoder_panic;
use crate::policy::marks::{self, LEGACY_INT96};
use crate::policy::{StringOptions, TimestampType, WriteOptions};
use crate::resolve::conform::{Conformer, Matching};
use crate::writer::leaf::WriteLeaf;

/// One call of the encoder is one block, and readers hold a whole block in memory.
const ROWS_PER_BLOCK: usize = 1024;
const SYNC_KEY: &str = "sync";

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
}

impl AvroWriterBuilder {
    /// A writer of batches of `schema`, to a corrected file compressed with Snappy.
    pub fn new(schema: SchemaRef) -> Self {
        let (options, avro_schema, names, entries) = Default::default();
        Self {
            schema,
            options,
            avro_schema,
            positional_field_matching: false,
            names,
            compression: Some(CompressionCodec::Snappy),
            entries,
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
        let builder = Self { avro_schema: AvroSchema::from_strings(&options)?, ..Self::new(schema) };
        let builder = options.text(&["recordName"]).into_iter().fold(builder, Self::with_record_name);
        let builder = options.text(&["recordNamespace"]).into_iter().fold(builder, Self::with_record_namespace);
        let builder = builder.with_rebase_options(WriteOptions::from_strings(&options, "avro")?);
        Ok(builder.with_positional_field_matching(options.flag("positionalFieldMatching")?.unwrap_or(false)))
    }

    /// How dates and timestamps are stored. The INT96 mode does not apply.
    pub fn with_rebase_options(self, options: WriteOptions) -> Self {
        Self { options, ..self }
    }

    /// Writes with this schema, in place of one derived from the Arrow schema. Every column needs a place in it.
    pub fn with_avro_schema(self, schema: AvroSchema) -> Self {
        Self { avro_schema: Some(schema), ..self }
    }

    /// Matches the given schema's fields by position at every depth, not by name in any letter case.
    pub fn with_positional_field_matching(self, positional_field_matching: bool) -> Self {
        Self { positional_field_matching, ..self }
    }

    /// The name of a derived schema's record. The default is Spark's, `topLevelRecord`.
    pub fn with_record_name(self, name: impl Into<String>) -> Self {
        Self { names: self.names.with(AVRO_NAME_METADATA_KEY, name), ..self }
    }

    /// The namespace of a derived schema's record.
    pub fn with_record_namespace(self, namespace: impl Into<String>) -> Self {
        Self { names: self.names.with(AVRO_NAMESPACE_METADATA_KEY, namespace), ..self }
    }

    /// The codec, or `None` for no compression.
    pub fn with_compression(self, compression: Option<CompressionCodec>) -> Self {
        Self { compression, ..self }
    }

    /// Writes the header to `sink`.
    ///
    /// # Errors
    /// If the schemas and options do not go together, or writing fails.
    pub fn build<W: Write>(self, mut sink: W) -> Result<AvroWriter<W>> {
        self.options.validate()?;
        let moved_labels = Arc::default();
        // A given schema settles the units, so rebasing follows it. Otherwise the schema follows the conversions.
        let rebased: &SchemaRef = self.avro_schema.as_ref().map_or(&self.schema, AvroSchema::arrow_schema);
        let plan = self.plan(rebased, &moved_labels)?;
        let schema = self.avro_schema.clone().map_or_else(|| derive(plan.output_schema(), &self.names), Ok)?;
        let is_given = self.avro_schema.is_some();
        if is_given && plan.output_schema().fields() != schema.arrow_schema().fields() {
            let message =
                "the options would change a timestamp type of the given Avro schema; change the schema instead";
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        let matching = if is_given && self.positional_field_matching { Matching::Position } else { Matching::Name };
        let allows_truncation = self.options.allow_truncation;
        let conformer = Conformer { keeps_everything: true, allows_truncation, ..schema.conformer(matching) };
        let encoding = Encoding { input: self.schema.clone(), is_given, plan, conformer };
        let no_rows = encoding.apply(&RecordBatch::new_empty(self.schema)).map_err(|error| match error.column() {
            Some(column) if !is_given => {
                Error::new(ErrorKind::Unsupported, "Avro has no form for this type; cast it, or write Parquet")
                    .in_column(column)
            }
            _ => error,
        })?;

        let marks = marks::for_output(&self.options).into_iter().filter(|(key, _)| *key != LEGACY_INT96);
        let entries = marks.map(|(key, value)| (key.to_owned(), value.into_bytes())).chain(self.entries).collect();
        let sync = fastrand::u128(..);
        let header = Header { schema: schema.json.clone(), codec: self.compression, entries, sync: sync.to_le_bytes() };
        let metadata = Metadata::default()
            .with(SCHEMA_METADATA_KEY, for_arrow_avro(&schema.tree, Strings::AsText))
            .with(SYNC_KEY, sync.to_string());
        let schema = schema.arrow_schema().as_ref().clone().with_metadata(metadata);
        encode(&schema, self.compression, &no_rows)?;
        sink.write_all(&header.to_bytes())?;
        Ok(AvroWriter {
            sink,
            schema,
            compression: self.compression,
            encoding,
            pending_labels: moved_labels,
            moved_labels: 0,
        })
    }

    fn plan(&self, schema: &Schema, moved_labels: &Arc<AtomicUsize>) -> Result<BatchPlan<WriteLeaf>> {
        if self.options.timestamp_type == Some(TimestampType::Int96) {
            return Err(Error::new(ErrorKind::InvalidOption, "Avro has no INT96")
                .with_advice("set `timestamp_type` to micros or millis"));
        }
        let options = Arc::new(self.options.clone());
        let plan_leaf = |leaf: leaves::Leaf| {
            let stored = match leaf.value_type() {
                DataType::Date32 | DataType::Date64 => Some(Stored::Date),
                DataType::Timestamp(TimeUnit::Second | TimeUnit::Millisecond, Some(_)) => Some(Stored::Millis),
                DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => Some(Stored::Micros),
                DataType::Timestamp(..) => None,
                _ => return Ok(None),
            };
            Ok(WriteLeaf::new(&leaf, stored, &options, TimestampType::Micros, moved_labels)?.into_op())
        };
        Ok(BatchPlan::new(schema, leaves::of(schema.fields()).into_iter().map(plan_leaf).collect::<Result<_>>()?))
    }
}

/// The Avro schema for Arrow fields, whatever metadata they carry from earlier files.
fn derive(schema: &Schema, names: &Metadata) -> Result<AvroSchema> {
    fn plain(field: &FieldRef) -> FieldRef {
        let data_type = match leaves::value_type(field.data_type()) {
            DataType::UInt64 => DataType::Decimal128(20, 0),
            DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
            other => leaves::map_fields(other, &mut plain),
        };
        Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
    }
    let schema = Schema::new_with_metadata(schema.fields().iter().map(plain).collect::<Vec<_>>(), names.clone());
    let derived = arrow_avro::schema::AvroSchema::try_from(&schema).map_err(invalid_schema)?;
    let mut tree: Value = serde_json::from_str(&derived.json_string).map_err(invalid_schema)?;
    restore_names(&mut tree, &DataType::Struct(schema.fields().clone()));
    tree.to_string().parse()
}

/// `arrow-avro` replaces whatever is not ASCII in the name of a field. Java allows it, and parsing refuses the rest.
fn restore_names(schema: &mut Value, data_type: &DataType) {
    if let Value::Array(branches) = schema {
        let types = match data_type {
            DataType::Union(fields, _) => {
                fields.iter().map(|(_, field)| field.data_type()).filter(|own| !own.is_null()).collect()
            }
            nullable => vec![nullable],
        };
        for (branch, own_type) in branches.iter_mut().filter(|branch| *branch != "null").zip(types) {
            restore_names(branch, own_type);
        }
        return;
    }
    let children = leaves::children(data_type).unwrap_or_default();
    if let Some(Value::Array(fields)) = schema.get_mut("fields") {
        for (field, child) in fields.iter_mut().zip(children) {
            field["name"] = child.name().as_str().into();
            restore_names(&mut field["type"], child.data_type());
        }
    } else if let (Some(items), [item]) = (schema.get_mut("items"), children.as_slice()) {
        restore_names(items, item.data_type());
    } else if let (Some(values), [entries]) = (schema.get_mut("values"), children.as_slice())
        && let DataType::Struct(pair) = entries.data_type()
        && let Some(value) = pair.last()
    {
        restore_names(values, value.data_type());
    }
}

/// From the caller's batches to those that are encoded.
#[derive(Debug)]
pub(crate) struct Encoding {
    input: SchemaRef,
    is_given: bool,
    plan: BatchPlan<WriteLeaf>,
    conformer: Conformer,
}

impl Encoding {
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let types = |schema: &Schema| schema.fields().iter().map(|field| field.data_type().clone()).collect::<Vec<_>>();
        if types(batch.schema_ref()) != types(&self.input) {
            return Err(Error::new(ErrorKind::SchemaMismatch, "the batch has other types than the writer's schema"));
        }
        if self.is_given {
            self.plan.apply(self.conformer.apply(batch)?)
        } else {
            self.conformer.apply(&self.plan.apply(batch.clone())?)
        }
    }
}

/// Blocks without a header: `arrow-avro`'s own has no room for Spark's keys, and may reorder a union.
#[derive(Debug, Default)]
struct BlocksOnly([u8; 16]);

impl AvroFormat for BlocksOnly {
    const NEEDS_PREFIX: bool = false;

    fn start_stream<W: Write>(
        &mut self,
        _: &mut W,
        schema: &Schema,
        _: Option<CompressionCodec>,
    ) -> Result<(), AvroError> {
        let sync = schema.metadata().get(SYNC_KEY).and_then(|sync| sync.parse::<u128>().ok());
        self.0 = sync.ok_or_else(|| AvroError::General("no sync marker".to_owned()))?.to_le_bytes();
        Ok(())
    }

    fn sync_marker(&self) -> Option<&[u8; 16]> {
        Some(&self.0)
    }
}

/// Writes batches in the proleptic calendar to an Avro file that Spark reads with no option.
#[derive(Debug)]
pub struct AvroWriter<W: Write> {
    sink: W,
    schema: Schema,
    compression: Option<CompressionCodec>,
    pub(crate) encoding: Encoding,
    pending_labels: Arc<AtomicUsize>,
    moved_labels: usize,
}

impl<W: Write> AvroWriter<W> {
    /// Encodes and writes `batch`.
    ///
    /// # Errors
    /// If a value is refused. It adds no rows then, and the writer stays usable. Also if writing fails.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let blocks = self.encoding.apply(batch).and_then(|batch| encode(&self.schema, self.compression, &batch));
        let moved_labels = self.pending_labels.swap(0, Ordering::Relaxed);
        self.sink.write_all(&blocks?)?;
        self.moved_labels += moved_labels;
        Ok(())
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

/// All blocks of a batch are encoded before any is written, so that a failure leaves the file whole.
fn encode(schema: &Schema, compression: Option<CompressionCodec>, batch: &RecordBatch) -> Result<Vec<u8>> {
    let refused = |error: AvroError| {
        Error::new(ErrorKind::SchemaMismatch, format!("the batch cannot be written as Avro: {error}"))
    };
    catch_decoder_panic(|| {
        let builder = WriterBuilder::new(schema.clone()).with_compression(compression);
        let mut writer: Writer<_, BlocksOnly> = builder.build(Vec::new()).map_err(refused)?;
        for start in (0..batch.num_rows()).step_by(ROWS_PER_BLOCK) {
            writer.write(&batch.slice(start, ROWS_PER_BLOCK.min(batch.num_rows() - start))).map_err(refused)?;
        }
        Ok(writer.into_inner())
    })
}
