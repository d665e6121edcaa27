//! Everything about a file that is settled before its first row: types, footer keys and properties.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow::datatypes::{DataType, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Encoding, Type as Physical};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use super::fit::Fit;
use super::float_order::{self, OrderSink};
use super::leaf::{LeafPlanner, WriteLeaf};
use super::{ArrowWriterOptions, maps, spark_2_4};
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind};
use crate::footer::bounds::is_float;
use crate::footer::retype;
use crate::footer::stored::Stored;
use crate::policy::TimestampType;

#[derive(Debug)]
pub(crate) struct Layout {
    pub leaves: Vec<WriteLeaf>,
    /// From the caller's batches to those that are encoded.
    pub plan: BatchPlan<WriteLeaf>,
    /// How those batches fit `parquet`.
    pub fit: Fit,
    pub parquet: SchemaDescriptor,
    /// With all footer keys, the Arrow schema included.
    pub properties: WriterProperties,
    /// Whether there are floats, and they get TYPE_ORDER in place of `parquet`'s own order.
    pub floats_have_type_order: bool,
    /// The leaves add to it.
    pub moved_labels: Arc<AtomicUsize>,
}

impl Layout {
    pub fn new(schema: &Schema, options: &ArrowWriterOptions) -> Result<Self> {
        options.rebase.validate()?;
        if options.rebase.for_spark_2_4 {
            spark_2_4::check_fields(schema.fields())?;
        }
        let given = base_schema(options.origin.declared_schema(schema), options)?;
        let base = maps::standardized(&given, options.rebase.for_spark_2_4)?;
        // Spark 2.4 reads a decimal right only in the narrowest type. A key with new levels is always encoded anew.
        let narrows_decimal = |leaf: usize| {
            let has_new_levels =
                given.column(leaf).max_def_level() != base.column(leaf).max_def_level();
            options.rebase.for_spark_2_4 || options.origin.narrows_decimals || has_new_levels
        };
        let planner = LeafPlanner::new(
            &options.rebase,
            options.origin.int96_becomes.unwrap_or(TimestampType::Int96),
        );
        let mut leaves = plan_leaves(schema, &base, &planner, narrows_decimal)?;
        let parquet = retype::retyped(&base, leaves.iter().map(|leaf| leaf.parquet.clone()))?;

        let encoded = leaves::retyped(
            schema.fields(),
            &mut leaves.iter().map(|leaf| leaf.encoded.clone()),
        );
        let fit = Fit::new(&encoded, &parquet);
        for (number, leaf) in leaves.iter_mut().enumerate() {
            leaf.refuses_nulls = fit.has_become_required(number);
        }
        let plan = BatchPlan::new(
            schema,
            leaves.iter().cloned().map(WriteLeaf::into_op).collect(),
        );

        let properties = options.properties.clone();
        let is_for_old_readers = options.rebase.for_spark_2_4 || options.origin.keeps_type_order;
        let mut layout = Self {
            floats_have_type_order: is_for_old_readers
                && parquet.columns().iter().any(|column| is_float(column)),
            leaves,
            plan,
            fit,
            parquet,
            properties,
            moved_labels: planner.moved_labels,
        };
        layout.check_properties(options.rebase.for_spark_2_4)?;
        layout.set_footer(schema, options);
        Ok(layout)
    }

    /// The sink through which this file has to be written.
    pub fn sink<W: Write>(&self, inner: W) -> OrderSink<W> {
        OrderSink::new(inner, &self.parquet, self.floats_have_type_order)
    }

    /// `parquet`'s own file writer has no INT96, and lets nobody correct the bounds of a chunk.
    pub fn needs_our_file_writer(&self) -> bool {
        let is_chunked_by_content = self.properties.content_defined_chunking().is_some();
        self.has_int96() || (self.floats_have_type_order && !is_chunked_by_content)
    }

    pub fn has_int96(&self) -> bool {
        self.parquet
            .columns()
            .iter()
            .any(|column| column.physical_type() == Physical::INT96)
    }

    fn check_properties(&mut self, for_spark_2_4: bool) -> Result<()> {
        let needs_plain_file = for_spark_2_4 || self.has_int96();
        if needs_plain_file && encrypts(self.parquet.root_schema_ptr(), &self.properties)? {
            let error = Error::new(
                ErrorKind::Unsupported,
                "neither INT96 nor a file for Spark 2.4 can be encrypted",
            );
            return Err(error.with_advice("turn encryption off").into());
        }
        if self.has_int96() {
            self.check_int96_properties()?;
        }
        if self.floats_have_type_order && !self.needs_our_file_writer() {
            self.properties =
                float_order::without_bounds_of_floats(self.properties.clone(), &self.parquet);
        }
        if for_spark_2_4 {
            self.properties =
                spark_2_4::checked_properties(self.properties.clone(), &self.parquet)?;
        }
        Ok(())
    }

    fn check_int96_properties(&self) -> Result<(), Error> {
        if self.properties.content_defined_chunking().is_some() {
            let error = Error::new(
                ErrorKind::Unsupported,
                "INT96 cannot be written with content-defined chunking",
            );
            return Err(error.with_advice("set `timestamp_type` to micros"));
        }
        for column in self.parquet.columns() {
            if column.physical_type() == Physical::INT96
                && let Some(encoding) = self.properties.encoding(column.path())
                && encoding != Encoding::PLAIN
            {
                let error = Error::new(
                    ErrorKind::Unsupported,
                    format!("INT96 cannot have the encoding {encoding}"),
                );
                return Err(error
                    .with_advice("use PLAIN or a dictionary")
                    .in_column(&column.path().string()));
            }
        }
        Ok(())
    }
}

fn plan_leaves(
    schema: &Schema,
    base: &SchemaDescriptor,
    planner: &LeafPlanner,
    narrows_decimal: impl Fn(usize) -> bool,
) -> Result<Vec<WriteLeaf>, Error> {
    let arrow_leaves = leaves::of(schema.fields());
    if arrow_leaves.len() != base.num_columns() {
        let message = format!(
            "the Arrow schema has {} leaves, but the Parquet schema has {}",
            arrow_leaves.len(),
            base.num_columns()
        );
        return Err(Error::new(ErrorKind::SchemaMismatch, message));
    }
    let mut planned = Vec::with_capacity(arrow_leaves.len());
    for (number, (leaf, column)) in arrow_leaves.iter().zip(base.columns()).enumerate() {
        match planner.narrowed_decimal(leaf, column) {
            Some(narrowed) if narrows_decimal(number) => planned.push(narrowed),
            _ => planned.push(planner.plan(leaf, Stored::of(column))?),
        }
    }
    Ok(planned)
}

/// The Parquet schema that the file would have without the rebase options.
fn base_schema(schema: &Schema, options: &ArrowWriterOptions) -> Result<SchemaDescriptor> {
    if let Some(field) = schema
        .fields()
        .iter()
        .find(|field| has_union(field.data_type()))
    {
        let error = Error::new(ErrorKind::Unsupported, "Parquet has no unions");
        return Err(error
            .with_advice("make it a struct, or give it one type")
            .in_column(field.name())
            .into());
    }
    let converter =
        ArrowSchemaConverter::new().with_coerce_types(options.properties.coerce_types());
    match (&options.parquet_schema, &options.schema_root) {
        (Some(supplied), _) => Ok(supplied.clone()),
        (None, Some(root)) => converter.schema_root(root).convert(schema),
        (None, None) => converter.convert(schema),
    }
}

fn has_union(data_type: &DataType) -> bool {
    let children = leaves::children(data_type).unwrap_or_default();
    matches!(data_type, DataType::Union(..))
        || children.iter().any(|child| has_union(child.data_type()))
}

/// The getter exists only with `parquet`'s `encryption` feature, which any crate in a build can turn on.
/// But encryption draws random numbers, so it shows in two empty files that differ.
fn encrypts(schema: TypePtr, properties: &WriterProperties) -> Result<bool> {
    let empty_file = || {
        SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::new(properties.clone()))?
            .into_inner()
    };
    Ok(empty_file()? != empty_file()?)
}
