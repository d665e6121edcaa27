//! Changes the types of some leaves of a Parquet schema, and nothing else about it.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::schema::types::{BasicTypeInfo, ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

use super::normalize::with_schema;
use super::stored::zoneless_unit;

/// The type of a leaf, apart from its name, repetition and field id.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LeafType {
    pub physical: Physical,
    pub logical: Option<LogicalType>,
    pub length: i32,
}

impl LeafType {
    /// Plain and dictionary pages hold the same bytes for this type as for INT96.
    pub const TWELVE_BYTES: Self = Self {
        physical: Physical::FIXED_LEN_BYTE_ARRAY,
        logical: None,
        length: 12,
    };

    pub fn new(physical: Physical, logical: Option<LogicalType>) -> Self {
        Self {
            physical,
            logical,
            length: -1,
        }
    }
}

/// `schema` with each leaf's type replaced by the next of `types`, where that is `Some`.
pub(crate) fn retyped(
    schema: &SchemaDescriptor,
    mut types: impl Iterator<Item = Option<LeafType>>,
) -> Result<SchemaDescriptor> {
    Ok(SchemaDescriptor::new(retyped_node(
        &schema.root_schema_ptr(),
        &mut types,
    )?))
}

/// `schema` with every INT96 leaf as [`LeafType::TWELVE_BYTES`].
pub(crate) fn int96_as_bytes(schema: &SchemaDescriptor) -> Result<SchemaDescriptor> {
    retyped(
        schema,
        schema.columns().iter().map(|column| {
            (column.physical_type() == Physical::INT96).then_some(LeafType::TWELVE_BYTES)
        }),
    )
}

/// `schema` with each timestamp without a zone as an instant.
pub(crate) fn zoneless_as_instants(schema: &SchemaDescriptor) -> Result<SchemaDescriptor> {
    let instant = |unit| LeafType::new(Physical::INT64, Some(LogicalType::timestamp(true, unit)));
    retyped(
        schema,
        schema
            .columns()
            .iter()
            .map(|column| zoneless_unit(column).map(instant)),
    )
}

/// `footer` under [`zoneless_as_instants`], or `None` if that changes nothing.
pub(crate) fn with_zoneless_as_instants(
    footer: &ParquetMetaData,
) -> Result<Option<ParquetMetaData>> {
    let old = footer.file_metadata().schema_descr();
    let changed = Vec::from_iter(
        (0..old.num_columns()).filter(|leaf| zoneless_unit(&old.column(*leaf)).is_some()),
    );
    if changed.is_empty() {
        return Ok(None);
    }
    let schema = Arc::new(zoneless_as_instants(old)?);
    let mut groups = footer.row_groups().to_vec();
    for group in &mut groups {
        for &leaf in &changed {
            group.columns_mut()[leaf] = with_column(group.column(leaf), schema.column(leaf))?;
        }
    }
    Ok(Some(
        with_schema(footer, schema)
            .into_builder()
            .set_row_groups(groups)
            .build(),
    ))
}

/// `chunk` as one of `column`, in the footer's own file. It loses its encryption, which has no getter in every build.
pub(crate) fn with_column(
    chunk: &ColumnChunkMetaData,
    column: ColumnDescPtr,
) -> Result<ColumnChunkMetaData> {
    let mut builder = ColumnChunkMetaData::builder(column)
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_compression_codec(chunk.compression_codec())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset())
        .set_index_page_offset(chunk.index_page_offset())
        .set_bloom_filter_offset(chunk.bloom_filter_offset())
        .set_bloom_filter_length(chunk.bloom_filter_length())
        .set_offset_index_offset(chunk.offset_index_offset())
        .set_offset_index_length(chunk.offset_index_length())
        .set_column_index_offset(chunk.column_index_offset())
        .set_column_index_length(chunk.column_index_length())
        .set_unencoded_byte_array_data_bytes(chunk.unencoded_byte_array_data_bytes())
        .set_repetition_level_histogram(chunk.repetition_level_histogram().cloned())
        .set_definition_level_histogram(chunk.definition_level_histogram().cloned());
    if let Some(statistics) = chunk.statistics() {
        builder = builder.set_statistics(statistics.clone());
    }
    if let Some(pages) = chunk.page_encoding_stats() {
        builder = builder.set_page_encoding_stats(pages.clone());
    } else if let Some(mask) = chunk.page_encoding_stats_mask() {
        builder = builder.set_page_encoding_stats_mask(*mask);
    }
    builder.build()
}

/// `node` with this `repetition` and `id`, and if it is a group, with these `fields`. Only a schema's root has no repetition.
pub(crate) fn rebuilt(
    node: &Type,
    repetition: Option<Repetition>,
    id: Option<i32>,
    fields: Vec<TypePtr>,
) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let logical_type = info.logical_type_ref().cloned();
    let built = match node {
        Type::PrimitiveType {
            physical_type,
            type_length,
            scale,
            precision,
            ..
        } => Type::primitive_type_builder(info.name(), *physical_type)
            .with_repetition(repetition.unwrap_or(info.repetition()))
            .with_converted_type(info.converted_type())
            .with_logical_type(logical_type)
            .with_length(*type_length)
            .with_precision(*precision)
            .with_scale(*scale)
            .with_id(id)
            .build(),
        Type::GroupType { .. } => {
            let mut group = Type::group_type_builder(info.name())
                .with_converted_type(info.converted_type())
                .with_logical_type(logical_type);
            if let Some(repetition) = repetition {
                group = group.with_repetition(repetition);
            }
            group.with_fields(fields).with_id(id).build()
        }
    };
    Ok(Arc::new(built?))
}

fn retyped_node(
    node: &TypePtr,
    types: &mut dyn Iterator<Item = Option<LeafType>>,
) -> Result<TypePtr> {
    Ok(Arc::new(match node.as_ref() {
        Type::GroupType { basic_info, fields } => {
            let fields = fields
                .iter()
                .map(|field| retyped_node(field, types))
                .collect::<Result<_>>()?;
            Type::GroupType {
                basic_info: basic_info.clone(),
                fields,
            }
        }
        Type::PrimitiveType { basic_info, .. } => match types.next().flatten() {
            Some(leaf_type) => leaf(basic_info, leaf_type)?,
            None => return Ok(node.clone()),
        },
    }))
}

fn leaf(info: &BasicTypeInfo, leaf_type: LeafType) -> Result<Type> {
    let mut builder = Type::primitive_type_builder(info.name(), leaf_type.physical);
    if let Some(LogicalType::Decimal(decimal)) = &leaf_type.logical {
        builder = builder
            .with_precision(decimal.precision)
            .with_scale(decimal.scale);
    }
    let builder = builder
        .with_repetition(info.repetition())
        .with_id(info.has_id().then(|| info.id()));
    builder
        .with_logical_type(leaf_type.logical)
        .with_length(leaf_type.length)
        .build()
}
