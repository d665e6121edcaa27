//! What Spark 2.4 cannot read, and what it gets instead.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Fields};
use parquet::basic::{Compression, ConvertedType, Encoding, LogicalType, Type as Physical};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use crate::arrays::leaves::{self, value_type};
use crate::calendar::Label;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::retype::LeafType;

fn refusal(what: impl std::fmt::Display, way_out: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("Spark 2.4 cannot read {what}; {way_out}"),
    )
}

pub(super) fn zoneless() -> Error {
    let message = "Spark 2.4 would read this timestamp without a zone as an instant, and show another wall clock";
    Error::new(ErrorKind::Unsupported, message)
        .with_advice("set `zoneless_as_wall_clock` to store it as a wall clock in the output zone")
}

pub(crate) fn refuse_period(field: &Field) -> Result<()> {
    if field.extension_type_name() != Some("pandas.period") {
        return Ok(());
    }
    let message = "Spark would read this pandas Period as a bare number";
    Err(Error::new(ErrorKind::Unsupported, message)
        .with_advice("convert it with .dt.to_timestamp()"))
}

/// The type that holds every value of one that Spark 2.4 lacks.
pub(super) fn substitute(data_type: &DataType) -> Option<(DataType, LeafType)> {
    Some(match data_type {
        DataType::UInt8 => (
            DataType::Int16,
            LeafType::new(Physical::INT32, Some(LogicalType::integer(16, true))),
        ),
        DataType::UInt16 => (DataType::Int32, LeafType::new(Physical::INT32, None)),
        DataType::UInt32 => (DataType::Int64, LeafType::new(Physical::INT64, None)),
        DataType::UInt64 => {
            let parquet = LeafType {
                physical: Physical::FIXED_LEN_BYTE_ARRAY,
                logical: Some(LogicalType::decimal(0, 20)),
                length: 9,
            };
            (DataType::Decimal128(20, 0), parquet)
        }
        DataType::Float16 => (DataType::Float32, LeafType::new(Physical::FLOAT, None)),
        DataType::FixedSizeBinary(_) => {
            (DataType::Binary, LeafType::new(Physical::BYTE_ARRAY, None))
        }
        _ => return None,
    })
}

/// Refuses the names that Spark 2.4 rejects, and the types that have no lossless form in it.
pub(super) fn check_fields(fields: &Fields) -> Result<()> {
    for field in fields {
        if field
            .name()
            .contains([' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '='])
        {
            let error = refusal(
                "a column name with a space, a tab, a line break or one of ,;{}()=",
                "rename it",
            );
            return Err(error.in_column(field.name()));
        }
    }
    check_distinct(fields, "")?;
    for leaf in leaves::of(fields) {
        let way_out = match leaf.value_type() {
            DataType::Time32(_)
            | DataType::Time64(_)
            | DataType::Duration(_)
            | DataType::Interval(_) => "cast it to an integer or to text",
            DataType::Decimal256(39.., _) => "cast it to at most 38 digits, or to text",
            _ => continue,
        };
        return Err(
            refusal(format_args!("the type {}", leaf.value_type()), way_out).in_column(&leaf.path),
        );
    }
    Ok(())
}

fn check_distinct(fields: &Fields, prefix: &str) -> Result<()> {
    let mut seen = HashMap::new();
    for field in fields {
        let path = format!("{prefix}{}", field.name());
        if let Some(twin) = seen.insert(field.name().to_lowercase(), field.name()) {
            return Err(refusal(
                format_args!("this column beside {twin:?}, as it ignores letter case"),
                "rename one",
            )
            .in_column(&path));
        }
        check_nested(field.data_type(), &format!("{path}."))?;
    }
    Ok(())
}

fn check_nested(data_type: &DataType, prefix: &str) -> Result<()> {
    if let DataType::Struct(fields) = value_type(data_type) {
        return check_distinct(fields, prefix);
    }
    for item in leaves::children(data_type).unwrap_or_default() {
        check_nested(item.data_type(), prefix)?;
    }
    Ok(())
}

/// Whether Spark 2.4 reads the codec on any cluster. ZSTD, BROTLI and LZ4 depend on its Hadoop build.
#[cfg(feature = "dataset")]
pub(crate) fn always_reads_codec(codec: Compression) -> bool {
    matches!(
        codec,
        Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::GZIP(_)
    )
}

fn reads_codec(codec: Compression) -> bool {
    !matches!(codec, Compression::LZ4_RAW | Compression::LZO)
}

/// Spark 2.4's pushed filters lose the rows of such a column if it has a dictionary.
fn is_wide_decimal(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY
        && column.converted_type() == ConvertedType::DECIMAL
}

/// Whether Spark 2.4 reads an existing page of `column` right.
#[cfg(feature = "dataset")]
pub(crate) fn reads_page(
    page: &crate::footer::page_header::PageHeader,
    column: &ColumnDescriptor,
) -> bool {
    use crate::footer::page_header::PageKind;

    match page.kind {
        PageKind::Data => {
            page.has_encoding(Encoding::PLAIN) || (page.is_indexed() && !is_wide_decimal(column))
        }
        PageKind::DataV2 => false,
        PageKind::Dictionary | PageKind::Other => true,
    }
}

/// Refuses the settings that break Spark 2.4, and changes the default that does.
pub(super) fn checked_properties(
    properties: WriterProperties,
    schema: &SchemaDescriptor,
) -> Result<WriterProperties> {
    if properties.writer_version() != WriterVersion::PARQUET_1_0 {
        return Err(refusal(
            "the encodings of Parquet 2.0",
            "use WriterVersion::PARQUET_1_0",
        ));
    }
    if !properties.write_path_in_schema() {
        return Err(refusal(
            "a footer without column paths",
            "leave set_write_path_in_schema on",
        ));
    }
    let asked_by_column = properties
        .clone()
        .into_builder()
        .set_dictionary_enabled(false)
        .build();
    let mut builder = properties.clone().into_builder();
    for column in schema.columns() {
        let path = column.path();
        let fail = |what: String, way_out| Err(refusal(what, way_out).in_column(&path.string()));
        if !reads_codec(properties.compression(path)) {
            return fail(
                format!("the codec {}", properties.compression(path)),
                "use SNAPPY or GZIP",
            );
        }
        if let Some(encoding) = properties
            .encoding(path)
            .filter(|encoding| *encoding != Encoding::PLAIN)
        {
            return fail(
                format!("the encoding {encoding}"),
                "use PLAIN or a dictionary",
            );
        }
        if is_wide_decimal(column) {
            if asked_by_column.dictionary_enabled(path) {
                return fail(
                    "a wide decimal with a dictionary, without its filters losing rows".to_owned(),
                    "turn this dictionary off",
                );
            }
            builder = builder.set_column_dictionary_enabled(path.clone(), false);
        }
    }
    Ok(builder.build())
}

/// Spark 2.4 would take the number for a hybrid instant, and show another day.
pub(super) fn ancient_zoneless(label: Label) -> Error {
    let message =
        format!("{label} is ancient and has no zone, so no legacy reader would show it right");
    Error::new(ErrorKind::Unsupported, message)
        .with_advice("set `zoneless_as_wall_clock` to store it as an instant in the output zone")
}
