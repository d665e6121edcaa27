//! Everything about a file that is settled before its first row: types, footer keys and properties.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow::datatypes::{DataType, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{InMemoryPageStoreFactory, PageStoreFactory};
use parquet::basic::{Encoding, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::compatibility::{CheckedPageStores, Compatibility, FooterSink};
use super::fit::Fit;
use super::leaf::{LeafPlanner, WriteLeaf};
use super::options::WriterSpec;
use super::stale_keys::StaleKeys;
use super::{ArrowWriterOptions, maps, spark_2_4};
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind};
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
    /// What the file may use. `None` leaves that to `parquet`.
    pub compatibility: Option<Compatibility>,
    /// The leaves add to it.
    pub moved_labels: Arc<AtomicUsize>,
}

impl Layout {
    pub fn new(schema: &Schema, options: &ArrowWriterOptions, spec: &WriterSpec) -> Result<Self> {
        options.rebase.validate_for_a_file()?;
        if options.rebase.for_spark_2_4 {
            spark_2_4::check_fields(schema.fields())?;
        }
        let given = base_schema(spec.declared_schema(schema), options)?;
        let base = maps::standardized(&given, options.rebase.for_spark_2_4)?;
        // Spark 2.4 reads a decimal right only in the narrowest type. A key with new levels is always encoded anew.
        let narrows_decimal = |leaf: usize| {
            let has_new_levels =
                given.column(leaf).max_def_level() != base.column(leaf).max_def_level();
            options.rebase.for_spark_2_4 || spec.narrows_decimals || has_new_levels
        };
        let mut planner = LeafPlanner::new(
            &options.rebase,
            spec.int96_becomes.unwrap_or(TimestampType::Int96),
            spec,
        );
        // A conversion passes its input's keys on, and has rebased by them.
        if spec.compatibility.is_none() {
            planner.stale_keys = stale_keys(schema, options);
        }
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
        let mut layout = Self {
            compatibility: None,
            leaves,
            plan,
            fit,
            parquet,
            properties,
            moved_labels: planner.moved_labels,
        };
        layout.check_properties(options, spec)?;
        layout.set_footer(schema, options, spec);
        Ok(layout)
    }

    /// The sink through which this file has to be written.
    pub fn sink<W: Write>(&self, inner: W) -> FooterSink<W> {
        FooterSink::new(inner, self.compatibility.clone())
    }

    /// Where `parquet`'s encoders have to keep their pages, given the caller's choice.
    pub fn page_store(
        &self,
        chosen: Option<Arc<dyn PageStoreFactory>>,
    ) -> Arc<dyn PageStoreFactory> {
        let stores = chosen.unwrap_or_else(|| Arc::new(InMemoryPageStoreFactory));
        match self.compatibility.clone() {
            Some(allowed) => Arc::new(CheckedPageStores { stores, allowed }),
            None => stores,
        }
    }

    /// Whether dates and timestamps get our own encoder. Only `parquet`'s own file writer can chunk by content.
    pub fn needs_our_file_writer(&self) -> bool {
        self.compatibility.is_some() && self.properties.content_defined_chunking().is_none()
    }

    pub fn has_int96(&self) -> bool {
        self.parquet
            .columns()
            .iter()
            .any(|column| column.physical_type() == Physical::INT96)
    }

    fn check_properties(&mut self, options: &ArrowWriterOptions, spec: &WriterSpec) -> Result<()> {
        let for_spark_2_4 = options.rebase.for_spark_2_4;
        let needs_plain_file = for_spark_2_4 || self.has_int96();
        let is_for_old_readers = needs_plain_file || options.rebase.is_legacy();
        let is_encrypted =
            is_for_old_readers && encrypts(self.parquet.root_schema_ptr(), &self.properties)?;
        if needs_plain_file && is_encrypted {
            let error = Error::new(
                ErrorKind::Unsupported,
                "neither INT96 nor a file for Spark 2.4 can be encrypted",
            );
            return Err(error.with_advice("turn encryption off").into());
        }
        if self.has_int96() {
            self.check_int96_properties()?;
        }
        if for_spark_2_4 {
            self.properties =
                spark_2_4::checked_properties(self.properties.clone(), &self.parquet)?;
        }

        let compatibility = match spec.compatibility.clone() {
            Some(of_input) if !for_spark_2_4 => of_input,
            _ if is_for_old_readers && !is_encrypted => Compatibility::default(),
            _ => return Ok(()),
        };
        self.compatibility = Some(compatibility.with_choices(&self.properties, &self.parquet));
        if !self.needs_our_file_writer() {
            self.turn_off_dictionaries_of_dates();
        }
        Ok(())
    }

    /// `parquet`'s encoder could leave such a dictionary half way.
    fn turn_off_dictionaries_of_dates(&mut self) {
        let mut builder = self.properties.clone().into_builder();
        for column in self.parquet.columns() {
            if Stored::of(column) == Some(Stored::Date) {
                builder = builder.set_column_dictionary_enabled(column.path().clone(), false);
            }
        }
        self.properties = builder.build();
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

fn stale_keys(schema: &Schema, options: &ArrowWriterOptions) -> StaleKeys {
    let pairs = options
        .properties
        .key_value_metadata()
        .into_iter()
        .flatten();
    StaleKeys::in_schema(schema).or(StaleKeys::of(
        pairs.map(|pair| (pair.key.as_str(), pair.value.as_deref())),
    ))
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
    let is_in_variant = leaves_in_variants(base);
    let mut planned = Vec::with_capacity(arrow_leaves.len());
    for (number, (leaf, column)) in arrow_leaves.iter().zip(base.columns()).enumerate() {
        match planner.narrowed_decimal(leaf, column) {
            Some(narrowed) if narrows_decimal(number) => planned.push(narrowed),
            _ if is_in_variant[number] => {
                planned.push(planner.plan_in_variant(leaf, Stored::of(column))?)
            }
            _ => planned.push(planner.plan(leaf, Stored::of(column))?),
        }
    }
    Ok(planned)
}

/// For each leaf, whether it is a part of a VARIANT.
fn leaves_in_variants(schema: &SchemaDescriptor) -> Vec<bool> {
    fn visit(node: &Type, is_below_variant: bool, leaves: &mut Vec<bool>) {
        if node.is_primitive() {
            return leaves.push(is_below_variant);
        }
        let is_variant = matches!(
            node.get_basic_info().logical_type_ref(),
            Some(LogicalType::Variant(_))
        );
        for child in node.get_fields() {
            visit(child, is_below_variant || is_variant, leaves);
        }
    }
    let mut leaves = Vec::with_capacity(schema.num_columns());
    visit(schema.root_schema(), false, &mut leaves);
    leaves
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
