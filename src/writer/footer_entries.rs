//! What the footer of a new file says beside its schema: its keys, its sort order and its writer's name.

use arrow::datatypes::{Fields, Schema};
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, add_encoded_arrow_schema_to_metadata, encode_arrow_schema,
    parquet_to_arrow_schema,
};
use parquet::file::metadata::{KeyValue, SortingColumn};
use parquet::file::properties::DEFAULT_CREATED_BY;

use super::ArrowWriterOptions;
use super::layout::Layout;
use super::options::WriterSpec;
use crate::arrays::leaves;
use crate::policy::created_by::{self, PARQUET_MR};
use crate::policy::footer_keys::{
    self, HIVE_PROLEPTIC, PANDAS_SCHEMA, SOURCE, SPARK_SCHEMA, is_calendar_key, is_schema_key,
};

impl Layout {
    pub(super) fn set_footer(
        &mut self,
        schema: &Schema,
        options: &ArrowWriterOptions,
        spec: &WriterSpec,
    ) {
        let schema = spec.declared_schema(schema);
        let fields = leaves::retyped(
            schema.fields(),
            &mut self.leaves.iter().map(|leaf| leaf.declared.clone()),
        );
        // A description of types that have changed is amended where that can be done, and else left out as stale.
        let for_pandas =
            |description: &str| self.amended_for_pandas(description, schema.fields(), &fields);

        let mut entries = Vec::new();
        for pair in self.properties.key_value_metadata().into_iter().flatten() {
            let description = pair.value.as_deref().filter(|_| pair.key == PANDAS_SCHEMA);
            match description.and_then(for_pandas) {
                Some(amended) => entries.push(KeyValue::new(pair.key.clone(), amended)),
                None => entries.extend(self.admit(pair.clone())),
            }
        }
        let embedded_for_pandas = schema
            .metadata()
            .get(PANDAS_SCHEMA)
            .and_then(|description| for_pandas(description));
        for (key, value) in footer_keys::for_output(&options.rebase, HIVE_PROLEPTIC) {
            entries.push(KeyValue::new(key.to_owned(), value));
        }
        if let Some(stamp) = &spec.stamp {
            entries.push(KeyValue::new(SOURCE.to_owned(), stamp.clone()));
        }

        let mut builder = self.properties.clone().into_builder();
        builder = builder
            .set_key_value_metadata(Some(entries))
            .set_sorting_columns(self.intact_order());
        if self.has_int96() && self.properties.created_by() == DEFAULT_CREATED_BY {
            builder = builder.set_created_by(created_by::for_int96_instants(PARQUET_MR));
        }
        self.properties = builder.build();

        if !options.skip_arrow_metadata {
            let mut declared = self
                .without_stale_keys(Schema::new_with_metadata(fields, schema.metadata().clone()));
            if let Some(amended) = embedded_for_pandas {
                declared.metadata.insert(PANDAS_SCHEMA.to_owned(), amended);
            }
            add_encoded_arrow_schema_to_metadata(&declared, &mut self.properties);
        }
    }

    /// The keys by which the file names its calendar.
    pub(super) fn calendar_keys(&self) -> Vec<KeyValue> {
        let pairs = self.properties.key_value_metadata().into_iter().flatten();
        pairs
            .filter(|pair| is_calendar_key(&pair.key))
            .cloned()
            .collect()
    }

    /// `None` if it is true as it is, or cannot be made so.
    #[cfg(feature = "dataset")]
    fn amended_for_pandas(
        &self,
        description: &str,
        given: &Fields,
        written: &Fields,
    ) -> Option<String> {
        if !self.is_stale(PANDAS_SCHEMA) {
            return None;
        }
        super::pandas_key::amended(description, given, written)
    }

    /// This build cannot parse JSON.
    #[cfg(not(feature = "dataset"))]
    fn amended_for_pandas(&self, _: &str, _: &Fields, _: &Fields) -> Option<String> {
        None
    }

    /// The caller's sort order, up to the first column whose values we may reorder.
    fn intact_order(&self) -> Option<Vec<SortingColumn>> {
        let mut order = Vec::new();
        for key in self.properties.sorting_columns()? {
            let leaf = usize::try_from(key.column_idx)
                .ok()
                .and_then(|leaf| self.leaves.get(leaf));
            if leaf.is_some_and(|leaf| leaf.may_reorder()) {
                break;
            }
            order.push(key.clone());
        }
        (!order.is_empty()).then_some(order)
    }

    /// Spark and parquet-avro trust their own schema keys over the Parquet schema, so those go when a type changes.
    fn is_stale(&self, key: &str) -> bool {
        if key == SPARK_SCHEMA {
            // Spark's schema does not say how a timestamp or a decimal is stored.
            return self.leaves.iter().any(|leaf| leaf.changes_spark_type);
        }
        if key == PANDAS_SCHEMA {
            return self.leaves.iter().any(|leaf| leaf.changes_pandas_type);
        }
        if is_schema_key(key) {
            return self.leaves.iter().any(|leaf| leaf.parquet.is_some());
        }
        is_calendar_key(key)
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
        Some(KeyValue::new(
            pair.key,
            encode_arrow_schema(&self.without_stale_keys(embedded)),
        ))
    }
}
