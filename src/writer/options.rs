//! The twin of `parquet`'s writer options, which have no getters.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use parquet::arrow::arrow_writer::PageStoreFactory;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use super::compatibility::Compatibility;
use crate::policy::{TimestampType, WriteOptions, WriterZone};

/// The settings of [its namesake](parquet::arrow::arrow_writer::ArrowWriterOptions), and the rebase options.
///
/// See [`ArrowWriter`](crate::ArrowWriter) for an example.
#[derive(Clone, Debug, Default)]
pub struct ArrowWriterOptions {
    pub(crate) properties: WriterProperties,
    pub(crate) skip_arrow_metadata: bool,
    pub(crate) schema_root: Option<String>,
    pub(crate) parquet_schema: Option<SchemaDescriptor>,
    pub(crate) page_store_factory: Option<Arc<dyn PageStoreFactory>>,
    pub(crate) rebase: WriteOptions,
}

/// What a writer can be told beyond the public options, when its rows come from another file.
#[derive(Clone, Debug, Default)]
pub(crate) struct WriterSpec {
    /// The type for the leaves that the Parquet schema has as INT96, unless the rebase options name one.
    pub int96_becomes: Option<TimestampType>,
    /// Set if the batches carry text as bytes, which need not be UTF-8. This schema has it as text.
    pub schema_with_text: Option<SchemaRef>,
    /// Whether decimals get their narrowest type, which is the only one that they can always be encoded in.
    pub narrows_decimals: bool,
    /// Set if instants are to be stored as timestamps without a zone.
    pub as_wall_clocks: Option<WriterZone>,
    /// Set if instants are to move, so that they show in the output zone the wall clocks that they have in this one.
    pub wall_clocks_from: Option<WriterZone>,
    /// Whether the dates and instants are hybrid already, so that a legacy mode only marks the file.
    pub has_hybrid_values: bool,
    /// What the readers of the input know.
    pub compatibility: Option<Compatibility>,
    /// What ties the file to its input and its options.
    pub stamp: Option<String>,
}

impl WriterSpec {
    /// The schema that the file declares for batches of the schema `carried`.
    pub fn declared_schema<'a>(&'a self, carried: &'a Schema) -> &'a Schema {
        self.schema_with_text.as_deref().unwrap_or(carried)
    }
}

impl ArrowWriterOptions {
    /// The defaults, which write a corrected file.
    pub fn new() -> Self {
        Self::default()
    }

    /// How dates and timestamps are stored.
    pub fn with_rebase_options(self, rebase: WriteOptions) -> Self {
        Self { rebase, ..self }
    }

    /// The Parquet settings. Keys in them that name a calendar are dropped.
    pub fn with_properties(self, properties: WriterProperties) -> Self {
        Self { properties, ..self }
    }

    /// Where finished pages wait for the end of their row group. In a legacy file, and beside INT96, those of dates and
    /// timestamps always wait in memory.
    pub fn with_page_store_factory(self, page_store_factory: Arc<dyn PageStoreFactory>) -> Self {
        Self {
            page_store_factory: Some(page_store_factory),
            ..self
        }
    }

    /// Leaves the Arrow schema out of the footer.
    pub fn with_skip_arrow_metadata(self, skip_arrow_metadata: bool) -> Self {
        Self {
            skip_arrow_metadata,
            ..self
        }
    }

    /// The name of the Parquet schema's root.
    pub fn with_schema_root(self, schema_root: String) -> Self {
        Self {
            schema_root: Some(schema_root),
            ..self
        }
    }

    /// The Parquet schema, in place of one derived from the Arrow schema. It may name INT96.
    pub fn with_parquet_schema(self, schema_descr: SchemaDescriptor) -> Self {
        Self {
            parquet_schema: Some(schema_descr),
            ..self
        }
    }
}
