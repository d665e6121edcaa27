//! Checks that the values of a leaf would be encoded as the file's schema declares them.
//!
//! `parquet` takes the levels and the width of a value from the Arrow type, and the declaration from the Parquet schema.
//! It does not compare the two, so where they differ it writes a file that is corrupt, or that reads as other rows.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields, TimeUnit};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use crate::arrays::leaves;
use crate::arrays::ticks::RAW_INT96;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::retype::LeafType;

/// A node on the way to a leaf that adds a definition level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Optional,
    Repeated,
}

/// The Arrow fields that the encoders work with, beside the Parquet schema that the file declares.
#[derive(Debug)]
pub(crate) struct Fit {
    /// A leaf may be null here exactly if the Parquet schema has it as optional.
    fields: Fields,
    leaves: Vec<FittedLeaf>,
    parquet: SchemaDescriptor,
}

#[derive(Debug)]
struct FittedLeaf {
    value_type: DataType,
    has_declared_levels: bool,
    has_become_required: bool,
}

impl Fit {
    /// The two schemas must have the same number of leaves.
    pub fn new(fields: &Fields, parquet: &SchemaDescriptor) -> Self {
        let mut fitter = Fitter {
            declared: Vec::new(),
            steps: Vec::new(),
            leaves: Vec::new(),
        };
        for node in parquet.root_schema().get_fields() {
            push_declared_steps(node, Vec::new(), &mut fitter.declared);
        }
        let fields = fields.iter().map(|field| fitter.fit(field)).collect();
        Self {
            fields,
            leaves: fitter.leaves,
            parquet: parquet.clone(),
        }
    }

    /// Whether the caller may pass nulls for a leaf that the file cannot store any in.
    pub fn has_become_required(&self, leaf: usize) -> bool {
        self.leaves[leaf].has_become_required
    }

    /// The fields to encode with. There is no other way to them, so no leaf is encoded unchecked.
    pub fn checked_fields(&self, is_encoded: impl Fn(usize) -> bool) -> Result<&Fields> {
        for (leaf, column) in self.parquet.columns().iter().enumerate() {
            if is_encoded(leaf) {
                self.leaves[leaf]
                    .check(column)
                    .map_err(|error| error.in_column(&column.path().string()))?;
            }
        }
        Ok(&self.fields)
    }
}

impl FittedLeaf {
    fn check(&self, column: &ColumnDescriptor) -> Result<()> {
        let problem = if !self.has_declared_levels {
            "its nesting, or what may be null in it, differs from the Parquet schema's".to_owned()
        } else if !is_stored_right(&self.value_type, column) {
            format!(
                "{} cannot be encoded as the {} that the Parquet schema has",
                self.value_type,
                describe(column)
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::SchemaMismatch, problem)
            .with_advice("write it with a Parquet schema that is derived from its Arrow type"))
    }
}

fn describe(column: &ColumnDescriptor) -> String {
    match column.physical_type() {
        Physical::FIXED_LEN_BYTE_ARRAY => format!("FIXED_LEN_BYTE_ARRAY({})", column.type_length()),
        other => other.to_string(),
    }
}

fn push_declared_steps(node: &Type, mut steps: Vec<Step>, leaves: &mut Vec<Vec<Step>>) {
    match node.get_basic_info().repetition() {
        Repetition::OPTIONAL => steps.push(Step::Optional),
        Repetition::REPEATED => steps.push(Step::Repeated),
        Repetition::REQUIRED => {}
    }
    if node.is_primitive() {
        leaves.push(steps);
        return;
    }
    for child in node.get_fields() {
        push_declared_steps(child, steps.clone(), leaves);
    }
}

/// Walks the Arrow fields depth first, beside the declared steps of each leaf.
struct Fitter {
    declared: Vec<Vec<Step>>,
    /// The steps down to the current field.
    steps: Vec<Step>,
    leaves: Vec<FittedLeaf>,
}

impl Fitter {
    fn fit(&mut self, field: &FieldRef) -> FieldRef {
        if leaves::children(field.data_type()).is_none() {
            return self.fit_leaf(field);
        }
        let depth = self.steps.len();
        if leaves::is_nullable(field) {
            self.steps.push(Step::Optional);
        }
        let data_type = self.fit_nested(field.data_type());
        self.steps.truncate(depth);
        Arc::new(field.as_ref().clone().with_data_type(data_type))
    }

    fn fit_nested(&mut self, data_type: &DataType) -> DataType {
        match data_type {
            DataType::Dictionary(keys, values) => {
                DataType::Dictionary(keys.clone(), Box::new(self.fit_nested(values)))
            }
            DataType::RunEndEncoded(ends, values) => {
                let fitted = values
                    .as_ref()
                    .clone()
                    .with_data_type(self.fit_nested(values.data_type()));
                DataType::RunEndEncoded(ends.clone(), Arc::new(fitted))
            }
            DataType::Struct(_) => leaves::map_fields(data_type, &mut |child| self.fit(child)),
            _list_or_map => {
                self.steps.push(Step::Repeated);
                leaves::map_fields(data_type, &mut |child| self.fit(child))
            }
        }
    }

    /// Whether the leaf may be null follows the declaration.
    fn fit_leaf(&mut self, field: &FieldRef) -> FieldRef {
        let own_steps = self.declared[self.leaves.len()].strip_prefix(self.steps.as_slice());
        let is_optional = own_steps == Some(&[Step::Optional]);
        let fitted = field.as_ref().clone().with_nullable(is_optional);
        let is_required = own_steps == Some(&[]) && !leaves::is_nullable(&fitted);
        self.leaves.push(FittedLeaf {
            value_type: leaves::value_type(field.data_type()).clone(),
            has_declared_levels: is_optional || is_required,
            has_become_required: is_required && field.is_nullable(),
        });
        Arc::new(fitted)
    }
}

/// Whether `parquet` encodes values of `data_type` in the physical type and the width of `column`.
fn is_stored_right(data_type: &DataType, column: &ColumnDescriptor) -> bool {
    use DataType::*;
    let physical = column.physical_type();
    let has_width =
        |bytes: i32| physical == Physical::FIXED_LEN_BYTE_ARRAY && column.type_length() == bytes;
    if let Some(decimal) = Decimal::of(data_type) {
        return decimal.can_be_encoded_in(column);
    }
    match data_type {
        Boolean => physical == Physical::BOOLEAN,
        Null | Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 | Date32 | Time32(_) => {
            physical == Physical::INT32
        }
        Timestamp(TimeUnit::Microsecond, Some(_)) if physical == Physical::INT96 => true,
        Int64 | UInt64 | Time64(_) | Timestamp(..) | Duration(_) => physical == Physical::INT64,
        Date64 => matches!(physical, Physical::INT32 | Physical::INT64),
        Float16 => has_width(2),
        Float32 => physical == Physical::FLOAT,
        Float64 => physical == Physical::DOUBLE,
        Interval(_) => has_width(12),
        FixedSizeBinary(bytes) => {
            has_width(*bytes) || (*data_type == RAW_INT96 && physical == Physical::INT96)
        }
        other => {
            physical == Physical::BYTE_ARRAY && (leaves::is_text(other) || leaves::is_binary(other))
        }
    }
}

/// A decimal type, whichever width it has in Arrow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decimal {
    pub precision: u8,
    pub scale: i8,
}

impl Decimal {
    pub fn of(data_type: &DataType) -> Option<Self> {
        match *data_type {
            DataType::Decimal32(precision, scale)
            | DataType::Decimal64(precision, scale)
            | DataType::Decimal128(precision, scale)
            | DataType::Decimal256(precision, scale) => Some(Self { precision, scale }),
            _ => None,
        }
    }

    /// The fewest bytes that hold every value with its sign.
    fn bytes(self) -> i32 {
        let bits = f64::from(self.precision) * std::f64::consts::LOG2_10 + 1.0;
        (bits / 8.0).ceil() as i32
    }

    pub fn can_be_encoded_in(self, column: &ColumnDescriptor) -> bool {
        let has_other_scale = column.converted_type() == ConvertedType::DECIMAL
            && column.type_scale() != i32::from(self.scale);
        let is_wide_enough = match column.physical_type() {
            Physical::INT32 => self.precision <= 9,
            Physical::INT64 => self.precision <= 18,
            Physical::FIXED_LEN_BYTE_ARRAY => column.type_length() == self.bytes(),
            _ => false,
        };
        is_wide_enough && !has_other_scale
    }

    /// The narrowest type of the kind that `column` has: an integer stays one, and bytes stay bytes, which Hive 1 needs.
    pub fn narrowest_like(self, column: &ColumnDescriptor) -> LeafType {
        let logical = Some(LogicalType::decimal(
            self.scale.into(),
            self.precision.into(),
        ));
        let is_integer = matches!(column.physical_type(), Physical::INT32 | Physical::INT64);
        match self.precision {
            ..=9 if is_integer => LeafType::new(Physical::INT32, logical),
            ..=18 if is_integer => LeafType::new(Physical::INT64, logical),
            _ => LeafType {
                physical: Physical::FIXED_LEN_BYTE_ARRAY,
                logical,
                length: self.bytes(),
            },
        }
    }
}
