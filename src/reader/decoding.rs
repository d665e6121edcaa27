//! Chooses the type in which `parquet` decodes each leaf, and the work that then gives the caller's type.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Fields, IntervalUnit, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::basic::{self, ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::{ColumnDescriptor, SchemaDescPtr, SchemaDescriptor, Type};

use super::leaf::{Doubt, ReadLeaf, TemporalLeaf};
use crate::arrays::interval::ToInterval;
use crate::arrays::leaves::{self, Leaf, is_binary, is_text, value_type};
use crate::arrays::rule::Rule;
use crate::arrays::text::ToText;
use crate::arrays::ticks::{RAW_INT96, utc};
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind};
use crate::footer::normalize;
use crate::footer::retype::{LeafType, retyped};
use crate::footer::stored::Stored;
use crate::policy::footer_keys::without_calendar_keys;
use crate::policy::leap_days::LeapDayFlag;
use crate::policy::{Decision, ReadOptions};
use crate::schema_evolution::names::leaf_types_in_table;

/// The caller's options, and what directories, conversions and DataFusion ask of a read beyond them.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadRequest {
    pub options: ReadOptions,
    /// The table that the file is a part of. INT96 keeps its nanoseconds where the table has that unit.
    pub table: Option<Fields>,
    /// INT96 comes back as its twelve bytes, rebased, so that no digit is lost.
    pub raw_int96: bool,
    /// Types are those that the format means, and not `parquet`'s: an INTERVAL keeps its months, and an ENUM is text.
    pub true_types: bool,
    pub text: TextHandling,
    /// Whether a page that asks for absurd memory is refused.
    pub has_limits: bool,
    /// Takes the calendar as other engines do, whatever the sentinels say.
    pub trusts_calendar: bool,
    pub leap_day_flag: Option<LeapDayFlag>,
}

impl ReadRequest {
    /// A read that fails only on text that is not UTF-8, and then names its column.
    #[cfg(any(feature = "dataset", feature = "datafusion"))]
    pub fn to_find_invalid_text() -> Self {
        Self {
            text: TextHandling::ByUs,
            has_limits: true,
            ..ReadOptions::as_stored().into()
        }
    }
}

impl From<ReadOptions> for ReadRequest {
    fn from(options: ReadOptions) -> Self {
        Self {
            options,
            ..Self::default()
        }
    }
}

/// The parts of a [`ReadRequest`] that decide types.
#[derive(Debug, PartialEq)]
pub(super) struct TypeChoices {
    table: Option<Fields>,
    raw_int96: bool,
    true_types: bool,
    int96_unit: Option<TimeUnit>,
    text: TextHandling,
    pub replaces_invalid_utf8: bool,
}

impl TypeChoices {
    pub fn of(request: &ReadRequest) -> Self {
        Self {
            table: request.table.clone(),
            raw_int96: request.raw_int96,
            true_types: request.true_types,
            int96_unit: request.options.int96_unit,
            text: request.text,
            replaces_invalid_utf8: request.options.replace_invalid_utf8,
        }
    }
}

/// Who checks that strings are UTF-8. Under `replace_invalid_utf8` it is always we.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "dataset"),
    allow(dead_code, reason = "only directories use every variant")
)]
pub(crate) enum TextHandling {
    /// `parquet` does, which is fastest.
    #[default]
    ByParquet,
    /// `parquet` does, and we check the bare bytes that are text in the table. Impala does not mark its strings.
    AsInTable,
    /// We do, so that the error names the column.
    ByUs,
    /// Nobody: strings come back as bytes.
    AsBytes,
}

/// How one file is decoded.
#[derive(Debug)]
pub(super) struct Decoding {
    /// What `parquet` decodes with, and the options that give it.
    pub decoder: upstream::ArrowReaderMetadata,
    pub decoder_options: ArrowReaderOptions,
    /// Each leaf as plain `parquet` would give it. Virtual columns come last.
    pub leaves: Vec<Leaf>,
    /// One for each Parquet leaf.
    types: Vec<LeafTypes>,
    int96_as_int64: OnceLock<Option<SchemaDescPtr>>,
    /// The schema that the caller gets.
    pub schema: SchemaRef,
}

/// The types of one leaf, each `None` if it is the one that `parquet` would choose by itself.
#[derive(Clone, Debug, Default)]
struct LeafTypes {
    /// The Parquet type that the decoder is told.
    stored: Option<LeafType>,
    decoded: Option<DataType>,
    output: Option<DataType>,
}

impl Decoding {
    /// `plain` is what `parquet` makes of the normalized footer and the caller's `arrow_options`.
    pub fn new(
        plain: &upstream::ArrowReaderMetadata,
        arrow_options: &ArrowReaderOptions,
        request: &TypeChoices,
    ) -> Result<Self> {
        let columns = plain.parquet_schema().columns();
        let fields = plain.schema().fields();
        let plain_leaves = leaves::of(fields);
        let in_table = match &request.table {
            Some(table) => leaf_types_in_table(fields, table),
            None => vec![None; plain_leaves.len()],
        };
        let has_int96 = columns
            .iter()
            .any(|column| Stored::of(column) == Some(Stored::Int96));
        let is_supplied = has_int96 && supplies_schema(arrow_options)?;

        let mut types = Vec::with_capacity(columns.len());
        for ((column, leaf), in_table) in columns.iter().zip(&plain_leaves).zip(in_table) {
            check_unit(column, leaf)?;
            let leaf_types = match Stored::of(column) {
                Some(Stored::Int96) => int96_types(
                    is_supplied.then(|| leaf.field.data_type()),
                    in_table,
                    request,
                ),
                _ if matches!(leaf.field.data_type(), DataType::Interval(_)) => {
                    interval_types(leaf, request)
                }
                _ => text_types(column, leaf, in_table, request),
            };
            types.push(leaf_types);
        }

        let mut schema = without_calendar_keys(plain.schema());
        if types.iter().all(|leaf| leaf.decoded.is_none()) {
            return Ok(Self {
                decoder: plain.clone(),
                decoder_options: arrow_options.clone(),
                leaves: plain_leaves,
                types,
                int96_as_int64: OnceLock::new(),
                schema: Arc::new(schema),
            });
        }
        schema.fields = leaves::retyped(fields, &mut types.iter().map(|leaf| leaf.output.clone()));
        let (decoder, decoder_options) = decoder_of(plain, arrow_options, &types)?;
        Ok(Self {
            decoder,
            decoder_options,
            leaves: plain_leaves,
            types,
            int96_as_int64: OnceLock::new(),
            schema: Arc::new(schema),
        })
    }
    /// The type in which `parquet` gives a Parquet leaf.
    pub fn decoded_type(&self, leaf: usize) -> &DataType {
        self.types[leaf]
            .decoded
            .as_ref()
            .map_or(self.leaves[leaf].value_type(), value_type)
    }

    /// The decoder's Parquet schema, for pages in which all INT96 has become microseconds.
    pub fn int96_as_int64(&self) -> Option<&SchemaDescPtr> {
        let make = || {
            let schema = self.decoder.parquet_schema();
            let types = schema.columns().iter().map(|column| {
                (column.physical_type() == Physical::INT96)
                    .then(|| LeafType::new(Physical::INT64, None))
            });
            retyped(schema, types).ok().map(Arc::new)
        };
        self.int96_as_int64.get_or_init(make).as_ref()
    }

    /// What is to be done to a Parquet leaf after it is decoded.
    pub fn work(
        &self,
        leaf: usize,
        column: &ColumnDescriptor,
        decision: &Decision,
        doubt: Option<Doubt>,
    ) -> Option<ReadLeaf> {
        work_for(
            column,
            &self.leaves[leaf],
            &self.types[leaf],
            decision,
            doubt,
        )
    }
}

/// `supplied` is the leaf's type in the caller's own schema, if there is one.
fn int96_types(
    supplied: Option<&DataType>,
    in_table: Option<&DataType>,
    request: &TypeChoices,
) -> LeafTypes {
    let output = match (supplied, in_table) {
        (Some(supplied), _) => supplied.clone(),
        _ if request.raw_int96 => RAW_INT96,
        (_, Some(DataType::Timestamp(TimeUnit::Nanosecond, _))) => utc(TimeUnit::Nanosecond),
        _ => utc(request.int96_unit.unwrap_or(TimeUnit::Microsecond)),
    };
    match value_type(&output) {
        DataType::Timestamp(unit, zone) if *unit != TimeUnit::Nanosecond => {
            let decoded = DataType::Timestamp(TimeUnit::Microsecond, zone.clone());
            LeafTypes {
                stored: None,
                decoded: Some(decoded),
                output: Some(output),
            }
        }
        // `parquet` would let nanoseconds wrap unseen. Only the raw bytes show that.
        _ => LeafTypes {
            stored: Some(LeafType::TWELVE_BYTES),
            decoded: Some(RAW_INT96),
            output: Some(output),
        },
    }
}

fn interval_types(leaf: &Leaf, request: &TypeChoices) -> LeafTypes {
    let output = if request.true_types {
        DataType::Interval(IntervalUnit::MonthDayNano)
    } else {
        leaf.field.data_type().clone()
    };
    LeafTypes {
        stored: Some(LeafType::TWELVE_BYTES),
        decoded: Some(DataType::FixedSizeBinary(12)),
        output: Some(output),
    }
}

pub(crate) fn is_enum(column: &ColumnDescriptor) -> bool {
    column.converted_type() == ConvertedType::ENUM
        || column.logical_type_ref() == Some(&LogicalType::Enum)
}

fn text_types(
    column: &ColumnDescriptor,
    leaf: &Leaf,
    in_table: Option<&DataType>,
    request: &TypeChoices,
) -> LeafTypes {
    let own = leaf.field.data_type();
    let follows_table = matches!(request.text, TextHandling::AsInTable | TextHandling::ByUs);
    let is_enum = is_enum(column) && request.true_types && request.text != TextHandling::AsBytes;
    let output =
        if is_text(own) && (request.replaces_invalid_utf8 || request.text == TextHandling::ByUs) {
            own.clone()
        } else if is_text(own) && request.text == TextHandling::AsBytes {
            DataType::Binary
        } else if is_binary(own) && (is_enum || (follows_table && in_table.is_some_and(is_text))) {
            DataType::Utf8
        } else {
            return LeafTypes::default();
        };
    LeafTypes {
        stored: Some(LeafType::new(Physical::BYTE_ARRAY, None)),
        decoded: Some(DataType::Binary),
        output: Some(output),
    }
}

fn work_for(
    column: &ColumnDescriptor,
    leaf: &Leaf,
    types: &LeafTypes,
    decision: &Decision,
    doubt: Option<Doubt>,
) -> Option<ReadLeaf> {
    let output = types
        .output
        .clone()
        .filter(|_| types.output != types.decoded);
    let Some(stored) = Stored::of(column) else {
        if doubt.is_some() {
            let path = leaf.path.clone();
            return TemporalLeaf {
                path,
                doubt,
                rule: None,
                wall_clocks: None,
                output: None,
            }
            .into_op();
        }
        if let Some(output @ DataType::Interval(_)) = output {
            let path = leaf.path.clone();
            return Some(ReadLeaf::Interval(Box::new(ToInterval { path, output })));
        }
        let to_text = ToText {
            output: output?,
            path: leaf.path.clone(),
            replaces_invalid: decision.replaces_invalid_utf8,
        };
        return Some(ReadLeaf::Text(Box::new(to_text)));
    };
    let is_int96 = stored == Stored::Int96;
    let scale = if leaf.value_type() == &DataType::Date64 {
        Scale::DayMillis
    } else {
        stored.scale()
    };
    let rule = Rule::for_read(&leaf.path, scale, is_int96, decision);
    let doubt = match doubt {
        Some(Doubt::Sentinels(check, kind, _)) if rule.is_none() => {
            Some(Doubt::Sentinels(check, kind, scale))
        }
        _ => None,
    };
    let steps = TemporalLeaf {
        path: leaf.path.clone(),
        doubt,
        rule,
        wall_clocks: decision.int96_wall_clocks.clone().filter(|_| is_int96),
        output,
    };
    steps.into_op()
}

/// `parquet` lets a schema give TIMESTAMP_NANOS another unit, and then does not scale the values.
fn check_unit(column: &ColumnDescriptor, leaf: &Leaf) -> Result<(), Error> {
    if let Some(LogicalType::Timestamp(stored)) = column.logical_type_ref()
        && stored.unit == basic::TimeUnit::NANOS
        && let DataType::Timestamp(unit, _) = leaf.value_type()
        && *unit != TimeUnit::Nanosecond
    {
        let message =
            format!("the file stores nanoseconds, which the schema would relabel as {unit:?}");
        let error = Error::new(ErrorKind::SchemaMismatch, message)
            .with_advice("read nanoseconds and cast them");
        return Err(error.in_column(&leaf.path));
    }
    Ok(())
}

/// The options have no getter for their schema, but only a supplied one fails to fit a file without columns.
fn supplies_schema(options: &ArrowReaderOptions) -> Result<bool> {
    let no_columns = SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").build()?));
    let empty = ParquetMetaData::new(
        FileMetaData::new(1, 0, None, None, Arc::new(no_columns), None),
        Vec::new(),
    );
    Ok(upstream::ArrowReaderMetadata::try_new(Arc::new(empty), options.clone()).is_err())
}

/// Makes `parquet` decode each leaf as `types` say.
fn decoder_of(
    plain: &upstream::ArrowReaderMetadata,
    arrow_options: &ArrowReaderOptions,
    types: &[LeafTypes],
) -> Result<(upstream::ArrowReaderMetadata, ArrowReaderOptions)> {
    let mut footer = plain.metadata().clone();
    if types.iter().any(|leaf| leaf.stored.is_some()) {
        let schema = retyped(
            plain.parquet_schema(),
            types.iter().map(|leaf| leaf.stored.clone()),
        )?;
        footer = Arc::new(normalize::with_schema(&footer, Arc::new(schema)));
    }
    let stored_fields = without_virtual_columns(plain.schema().fields(), types.len());
    let fields = leaves::retyped(
        &stored_fields,
        &mut types.iter().map(|leaf| leaf.decoded.clone()),
    );
    let options = arrow_options
        .clone()
        .with_schema(Arc::new(Schema::new(fields)));
    Ok((
        upstream::ArrowReaderMetadata::try_new(footer, options.clone())?,
        options,
    ))
}

/// Virtual columns follow the file's own, and a supplied schema must leave them out.
fn without_virtual_columns(fields: &Fields, stored_leaves: usize) -> Fields {
    let stored_columns = leaves::ranges(fields).partition_point(|range| range.end <= stored_leaves);
    fields[..stored_columns].into()
}
