//! How each file of a dataset is read.

use arrow::array::RecordBatchReader;
use arrow::datatypes::SchemaRef;

use super::parts::BATCH_ROWS;
use crate::avro::{AvroReaderBuilder, AvroSchema};
use crate::dataset::store::Input;
use crate::error::Result;
use crate::policy::ReadOptions;

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    pub rebase: ReadOptions,
    pub avro_schema: Option<AvroSchema>,
    pub positional_field_matching: bool,
    pub wall_clock: bool,
}

impl ReadSettings {
    /// The columns of an Avro file. One that Arrow cannot hold is bytes here, and fails only when it is read.
    pub fn schema_of_avro(&self, input: &Input) -> Result<SchemaRef> {
        let mut builder = self.avro_reader();
        builder.takes_wide_decimals_as_bytes = self.avro_schema.is_none();
        Ok(builder.build(input.reader_at(0))?.schema())
    }

    pub fn avro_reader(&self) -> AvroReaderBuilder {
        let mut builder = AvroReaderBuilder::new()
            .with_rebase_options(self.rebase.clone())
            .with_batch_size(BATCH_ROWS)
            .with_positional_field_matching(self.positional_field_matching);
        if let Some(schema) = &self.avro_schema {
            builder = builder.with_avro_schema(schema.clone());
        }
        builder
    }
}
