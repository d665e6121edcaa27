//! Changes the types of some leaves of a Parquet schema, and nothing else about it.

use std::sync::Arc;

use parquet::basic::{LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{BasicTypeInfo, SchemaDescriptor, Type, TypePtr};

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
