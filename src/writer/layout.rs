//! Everything about a file that is settled before its first row: types, footer keys and properties.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow::datatypes::{DataType, Schema};
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata, encode_arrow_schema,
    parquet_to_arrow_schema,
};
use parquet::basic::{Encoding, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use super::leaf::WriteLeaf;
use super::{ArrowWriterOptions, spark_2_4};
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind};
use crate::footer::retype;
use crate::footer::stored::Stored;
use crate::policy::TimestampType;
use crate::policy::marks::{self, SPARK_SCHEMA, is_calendar_key};

#[derive(Debug)]
pub(crate) struct Layout {
    pub leaves: Vec<WriteLeaf>,
    /// From the caller's batches to those that are encoded.
    pub plan: BatchPlan<WriteLeaf>,
    pub parquet: SchemaDescriptor,
    /// With all footer keys, the Arrow schema included.
    pub properties: WriterProperties,
    /// The leaves add to it.
    pub moved_labels: Arc<AtomicUsize>,
}

impl Layout {
    /// A leaf that the supplied Parquet schema has as INT96 gets the type `int96_becomes`, unless the options name one.
    pub fn new(schema: &Schema, options: &ArrowWriterOptions, int96_becomes: TimestampType) -> Result<Self> {
        options.rebase.validate()?;
        if options.rebase.for_spark_2_4 {
            spark_2_4::check_fields(schema.fields())?;
        }
        let base = base_schema(schema, options)?;
        let arrow_leaves = leaves::of(schema.fields());
        if arrow_leaves.len() != base.num_columns() {
            let message = format!(
                "the Arrow schema has {} leaves, but the Parquet schema has {}",
                arrow_leaves.len(),
                base.num_columns()
            );
            return Err(Error::new(ErrorKind::SchemaMismatch, message).into());
        }
        let (rebase, moved_labels) = (Arc::new(options.rebase.clone()), Arc::default());
        let plan_leaf = |(leaf, column): (_, &Arc<_>)| {
            WriteLeaf::new(leaf, Stored::of(column), &rebase, int96_becomes, &moved_labels)
        };
        let leaves = arrow_leaves.iter().zip(base.columns()).map(plan_leaf).collect::<Result<Vec<_>, _>>()?;
        let parquet = retype::retyped(&base, leaves.iter().map(|leaf| leaf.parquet.clone()))?;
        let plan = BatchPlan::new(schema, leaves.iter().cloned().map(WriteLeaf::into_op).collect());

        let mut layout = Self { leaves, plan, parquet, properties: options.properties.clone(), moved_labels };
        layout.check_properties(options.rebase.for_spark_2_4)?;
        layout.set_footer(schema, options);
        Ok(layout)
    }

    pub fn has_int96(&self) -> bool {
        self.parquet.columns().iter().any(|column| column.physical_type() == Physical::INT96)
    }

    fn check_properties(&mut self, for_spark_2_4: bool) -> Result<()> {
        let unsupported = |message: String| Error::new(ErrorKind::Unsupported, message);
        if (for_spark_2_4 || self.has_int96()) && encrypts(self.parquet.root_schema_ptr(), &self.properties)? {
            return Err(unsupported(
                "neither INT96 nor a file for Spark 2.4 can be encrypted; turn encryption off".to_owned(),
            )
            .into());
        }
        if self.has_int96() && self.properties.content_defined_chunking().is_some() {
            return Err(unsupported("INT96 cannot be written with content-defined chunking".to_owned())
                .with_advice("set `timestamp_type` to micros")
                .into());
        }
        for column in self.parquet.columns().iter().filter(|column| column.physical_type() == Physical::INT96) {
            if let Some(encoding) =
                self.properties.encoding(column.path()).filter(|encoding| *encoding != Encoding::PLAIN)
            {
                let message = format!("INT96 cannot have the encoding {encoding}; use PLAIN or a dictionary");
                return Err(unsupported(message).in_column(&column.path().string()).into());
            }
        }
        if for_spark_2_4 {
            self.properties = spark_2_4::checked_properties(self.properties.clone(), &self.parquet)?;
        }
        Ok(())
    }

    fn set_footer(&mut self, schema: &Schema, options: &ArrowWriterOptions) {
        let given =
            self.properties.key_value_metadata().into_iter().flatten().filter_map(|pair| self.admit(pair.clone()));
        let marks =
            marks::for_output(&options.rebase).into_iter().map(|(key, value)| KeyValue::new(key.to_owned(), value));
        let keeps_order = |leaf: i32| {
            usize::try_from(leaf).ok().and_then(|leaf| self.leaves.get(leaf)).is_none_or(|leaf| !leaf.may_reorder())
        };
        let order = self
            .properties
            .sorting_columns()
            .map(|order| order.iter().take_while(|key| keeps_order(key.column_idx)).cloned().collect());
        let builder = self.properties.clone().into_builder().set_key_value_metadata(Some(given.chain(marks).collect()));
        self.properties = builder.set_sorting_columns(order.filter(|order: &Vec<_>| !order.is_empty())).build();
        if !options.skip_arrow_metadata {
            let fields = leaves::retyped(schema.fields(), &mut self.leaves.iter().map(|leaf| leaf.declared.clone()));
            let declared = self.without_stale_keys(Schema::new_with_metadata(fields, schema.metadata().clone()));
            add_encoded_arrow_schema_to_metadata(&declared, &mut self.properties);
        }
    }

    /// Spark trusts its own schema key over the Parquet schema, so that key goes when a type changes.
    fn is_stale(&self, key: &str) -> bool {
        is_calendar_key(key) || (key == SPARK_SCHEMA && self.leaves.iter().any(|leaf| leaf.changes_spark_type))
    }

    fn without_stale_keys(&self, mut schema: Schema) -> Schema {
        schema.metadata.retain(|key, _| !self.is_stale(key));
        schema
    }

    /// A caller's footer entry as it may be written, if at all.
    pub fn admit(&self, pair: KeyValue) -> Option<KeyValue> {
        if pair.key != ARROW_SCHEMA_META_KEY {
            return (!self.is_stale(&pair.key)).then_some(pair);
        }
        let embedded = parquet_to_arrow_schema(&self.parquet, Some(&vec![pair.clone()])).ok()?;
        Some(KeyValue::new(pair.key, encode_arrow_schema(&self.without_stale_keys(embedded))))
    }
}

fn base_schema(schema: &Schema, options: &ArrowWriterOptions) -> Result<SchemaDescriptor> {
    fn has_union(data_type: &DataType) -> bool {
        matches!(data_type, DataType::Union(..))
            || leaves::children(data_type).into_iter().flatten().any(|field| has_union(field.data_type()))
    }
    if let Some(field) = schema.fields().iter().find(|field| has_union(field.data_type())) {
        return Err(Error::new(ErrorKind::Unsupported, "Parquet has no unions; make it a struct, or give it one type")
            .in_column(field.name())
            .into());
    }
    let converter = ArrowSchemaConverter::new().with_coerce_types(options.properties.coerce_types());
    match (&options.parquet_schema, &options.schema_root) {
        (Some(supplied), _) => Ok(supplied.clone()),
        (None, Some(root)) => converter.schema_root(root).convert(schema),
        (None, None) => converter.convert(schema),
    }
}

/// The getter exists only with `parquet`'s `encryption` feature, which any crate in a build can turn on.
/// But encryption draws random numbers, so it shows in two empty files that differ.
fn encrypts(schema: TypePtr, properties: &WriterProperties) -> Result<bool> {
    let empty_file =
        || SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::new(properties.clone()))?.into_inner();
    Ok(empty_file()? != empty_file()?)
}
