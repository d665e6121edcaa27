//! Reads a container file batch by batch.

use std::io::BufRead;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow_avro::reader::Decoder;

use super::AvroSchema;
use super::container::{Header, damaged};
use super::decoder::{Strings, decoder};
use super::empty_items::Shape;
use crate::arrays::rule::{Rule, scale_of};
use crate::arrays::text::ToText;
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::{CallersInput, catch_decoder_panic};
use crate::policy::footer_keys::FooterKeys;
use crate::policy::{Decision, ReadOptions, StringOptions};
use crate::schema_evolution::conform::{Conformer, Matching};

const DEFAULT_BATCH_SIZE: usize = 1024;
/// A batch ends early when its values have about this many bytes.
const BATCH_BYTES: usize = 32 << 20;

/// Builds an [`AvroReader`].
///
/// ```
/// use parquet_rebase::avro::AvroReaderBuilder;
///
/// let schema = r#"{"type": "record", "name": "r", "fields": [{"name": "key", "type": "long"}]}"#;
/// let builder = AvroReaderBuilder::from_spark_options([("avroSchema", schema), ("positionalFieldMatching", "true")])?;
/// let file = std::io::BufReader::new(std::fs::File::open("testdata/spark-4.3.0-legacy.avro")?);
/// assert_eq!(builder.build(file)?.next().unwrap()?["key"].len(), 12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct AvroReaderBuilder {
    pub(crate) options: ReadOptions,
    wanted: Option<Conformer>,
    positional_field_matching: bool,
    projection: Option<Vec<usize>>,
    batch_size: Option<usize>,
    /// Whether strings come back as bytes, which need not be UTF-8.
    pub(crate) keeps_text_as_bytes: bool,
    /// For callers that do not look at a decimal which Arrow cannot hold, or pass it on under its own schema.
    pub(crate) takes_wide_decimals_as_bytes: bool,
    pub(crate) leap_day_flag: Option<crate::policy::leap_days::LeapDayFlag>,
}

impl AvroReaderBuilder {
    /// A reader of the file's own schema, in the mode that its header shows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the keys of [`ReadOptions::from_spark_options`], `spark.sql.[legacy.]avro.datetimeRebaseModeInRead`,
    /// `avroSchema`, `avroSchemaUrl` and `positionalFieldMatching`.
    ///
    /// # Errors
    /// For a value that cannot be understood, or a schema file that cannot be read.
    pub fn from_spark_options(
        options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let options = StringOptions::new(options);
        let rebase_options = ReadOptions::new().with_strings(&options, "avro")?;
        let is_positional = options.flag("positionalFieldMatching")?.unwrap_or(false);
        let builder = Self::new()
            .with_rebase_options(rebase_options)
            .with_positional_field_matching(is_positional);
        match AvroSchema::from_strings(&options)? {
            Some(schema) => Ok(builder.with_avro_schema(schema)),
            None => Ok(builder),
        }
    }

    /// How ancient values are treated. The INT96 settings do not apply.
    pub fn with_rebase_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// Reads into this schema, by Avro's rules for defaults, aliases and promotions.
    ///
    /// A default is not rebased, and timestamps are scaled to the wanted unit.
    pub fn with_avro_schema(self, schema: AvroSchema) -> Self {
        Self {
            wanted: Some(schema.conformer(Matching::Name)),
            ..self
        }
    }

    /// Reads into this schema, as Spark's `.schema(...)` does. A nullable field that the file lacks is null.
    pub fn with_schema(self, wanted: SchemaRef) -> Self {
        Self {
            wanted: Some(Conformer::new(wanted, Matching::Name)),
            ..self
        }
    }

    /// Matches the wanted fields by position at every depth, not by name in any letter case.
    pub fn with_positional_field_matching(self, positional_field_matching: bool) -> Self {
        Self {
            positional_field_matching,
            ..self
        }
    }

    /// Returns only these columns, numbered in the wanted schema if there is one.
    pub fn with_projection(self, columns: Vec<usize>) -> Self {
        Self {
            projection: Some(columns),
            ..self
        }
    }

    /// The most rows in one batch. The default is 1024. Batches of long values have fewer rows.
    pub fn with_batch_size(self, batch_size: usize) -> Self {
        Self {
            batch_size: Some(batch_size),
            ..self
        }
    }

    /// Reads the header of `input`.
    ///
    /// # Errors
    /// If the input is not Avro, or its schema cannot become the wanted one.
    pub fn build<R: BufRead>(self, mut input: R) -> Result<AvroReader<R>> {
        let header = Header::read(&mut input)?;
        let stored = AvroSchema::of_writer(&header.schema)
            .map_err(|error| Error::new(ErrorKind::InvalidFile, error.to_string()))?;
        let mut decision = Decision::new(&FooterKeys::Avro(&header.entries), &self.options);
        decision.leap_day_flag = self.leap_day_flag.clone();
        let (sources, conformer) = self.resolve(stored.arrow_schema())?;
        if !self.takes_wide_decimals_as_bytes {
            stored.check_arrow_holds(|column| sources.contains(column))?;
        }

        // Strings are decoded as bytes and checked afterwards, so that an error can name its column.
        let batch_size = self.batch_size.unwrap_or(DEFAULT_BATCH_SIZE);
        let decoder = decoder(&stored.tree, None, Strings::AsBytes, batch_size)?;
        let decoded = Schema::new(decoder.schema().fields().clone());
        let to_text = self.text_plan(
            &decoded.project(&sources)?,
            &stored.arrow_schema().project(&sources)?,
        );
        let rebasing = rebasing_plan(to_text.output_schema(), &decision);

        let mut schema = rebasing.output_schema().clone();
        if let Some(conformer) = &conformer {
            // This also finds the types that cannot become the wanted ones.
            schema = conformer.apply(&RecordBatch::new_empty(schema))?.schema();
        }
        Ok(AvroReader {
            input: Some(input),
            header,
            decision,
            fixed_bytes_per_row: fixed_bytes_per_row(&decoded),
            shape: stored.shape,
            decoder,
            block: Block::default(),
            sources,
            to_text,
            rebasing,
            conformer,
            schema,
        })
    }

    /// Makes text of the leaves that are bytes in `decoded` and strings in `stored`.
    fn text_plan(&self, decoded: &Schema, stored: &Schema) -> BatchPlan<ToText> {
        let mut ops = Vec::new();
        let stored_leaves = leaves::of(stored.fields());
        for (decoded, stored) in leaves::of(decoded.fields()).into_iter().zip(stored_leaves) {
            let is_string = decoded.value_type() != stored.value_type();
            if is_string && !self.keeps_text_as_bytes {
                ops.push(Some(ToText {
                    path: stored.path,
                    output: DataType::Utf8,
                    replaces_invalid: self.options.replace_invalid_utf8,
                }));
            } else {
                ops.push(None);
            }
        }
        BatchPlan::new(decoded, ops)
    }

    /// The file's columns that the read needs, and what turns them into the wanted ones.
    fn resolve(&self, stored: &Schema) -> Result<(Vec<usize>, Option<Conformer>)> {
        let Some(mut conformer) = self.wanted.clone() else {
            return Ok((self.columns_of(stored), None));
        };
        conformer.matching = if self.positional_field_matching {
            Matching::Position
        } else {
            Matching::Name
        };
        let columns = self.columns_of(&conformer.wanted);
        let (sources, conformer) = conformer.project(stored.fields(), &columns)?;
        Ok((sources, Some(conformer)))
    }

    /// The projection, or else every column of `schema`.
    fn columns_of(&self, schema: &Schema) -> Vec<usize> {
        match &self.projection {
            Some(columns) => columns.clone(),
            None => (0..schema.fields().len()).collect(),
        }
    }
}

fn rebasing_plan(schema: &Schema, decision: &Decision) -> BatchPlan<Rule> {
    let rule_of = |leaf: &leaves::Leaf| {
        let scale = scale_of(leaf.value_type())?;
        let is_int96 = false;
        Rule::for_read(&leaf.path, scale, is_int96, decision)
    };
    let rules = leaves::of(schema.fields()).iter().map(rule_of).collect();
    BatchPlan::new(schema, rules)
}

/// The memory that a row takes even if all its values are null.
fn fixed_bytes_per_row(schema: &Schema) -> usize {
    let width = |leaf: &leaves::Leaf| match leaf.value_type() {
        DataType::FixedSizeBinary(size) => size.unsigned_abs() as usize,
        // A value of varying length takes at least its offset.
        other => other.primitive_width().unwrap_or(size_of::<i32>()),
    };
    leaves::of(schema.fields()).iter().map(width).sum()
}

/// An iterator of batches in the proleptic calendar. It ends after an error.
#[derive(Debug)]
pub struct AvroReader<R> {
    /// `None` after an error.
    input: Option<R>,
    pub(crate) header: Header,
    decision: Decision,
    decoder: Decoder,
    fixed_bytes_per_row: usize,
    shape: Option<Shape>,
    block: Block,
    /// The columns of the file that the read needs.
    sources: Vec<usize>,
    to_text: BatchPlan<ToText>,
    rebasing: BatchPlan<Rule>,
    conformer: Option<Conformer>,
    schema: SchemaRef,
}

/// The decompressed block that is being decoded.
#[derive(Debug, Default)]
struct Block {
    records_left: u64,
    bytes: Vec<u8>,
    position: usize,
}

impl Block {
    fn unread(&self) -> &[u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }
}

impl<R: BufRead> AvroReader<R> {
    /// The mode and the zone that the file is read in, and why.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The next batch as the file has it: every column, not rebased, and with strings as bytes.
    fn decode(&mut self) -> Result<Option<RecordBatch>> {
        let Some(input) = &mut self.input else {
            return Ok(None);
        };
        let mut batch_bytes = 0;
        while !self.decoder.batch_is_full() && batch_bytes < BATCH_BYTES {
            let rest = self.block.unread();
            if self.block.records_left > 0 {
                if let Some(shape) = &self.shape {
                    let schema = self.decoder.schema();
                    let names = schema.fields().iter().map(|field| field.name());
                    batch_bytes += shape.count_in_record(rest, names)?;
                }
                let record_bytes = self.decoder.decode(rest).map_err(|error| {
                    damaged(format_args!("a record cannot be decoded ({error})"))
                })?;
                self.block.position += record_bytes;
                self.block.records_left -= 1;
                batch_bytes += record_bytes + self.fixed_bytes_per_row;
            } else if !rest.is_empty() {
                return Err(damaged("a block holds more than its record count says"));
            } else if let Some((records_left, bytes)) =
                self.header.read_block(&mut CallersInput(&mut *input))?
            {
                self.block = Block {
                    records_left,
                    bytes,
                    position: 0,
                };
            } else {
                break;
            }
        }
        self.decoder.flush().map_err(damaged)
    }

    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let Some(decoded) = catch_decoder_panic(|| self.decode())? else {
            return Ok(None);
        };
        let taken = decoded.project(&self.sources)?;
        // Values are rebased in place if nothing else holds them.
        drop(decoded);
        // Rebasing comes before conforming, so that it never touches a default, and sees the file's own units.
        let batch = self.rebasing.apply(self.to_text.apply(taken)?)?;
        match &self.conformer {
            Some(conformer) => conformer.apply(&batch).map(Some),
            None => Ok(Some(batch)),
        }
    }
}

impl<R: BufRead> Iterator for AvroReader<R> {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.read() {
            Ok(batch) => batch.map(Ok),
            Err(error) => {
                self.input = None;
                Some(Err(error.into()))
            }
        }
    }
}

impl<R: BufRead> RecordBatchReader for AvroReader<R> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
