//! An open Avro file of a dataset.

use arrow::array::RecordBatchReader;
use arrow::datatypes::SchemaRef;

use super::avro_splits;
use super::reading::ReadSettings;
use super::splits::{BATCH_ROWS, Batches, Split, boxed};
use crate::avro::container::Header;
use crate::avro::{AvroReaderBuilder, AvroSchema};
use crate::dataset::store::Input;
use crate::error::Result;
use crate::reader::decoding::{ReadRequest, TextHandling};

#[derive(Clone)]
pub(crate) struct AvroFile {
    pub input: Input,
    pub header: Header,
    /// The reader's schema, if the user has given one.
    pub reader_schema: Option<AvroSchema>,
    pub builder: AvroReaderBuilder,
}

impl AvroFile {
    pub fn open(input: Input, request: ReadRequest, settings: &ReadSettings) -> Result<Self> {
        // A reader's schema asks for text and decimals, and may have defaults for them.
        let is_raw = request.text == TextHandling::AsBytes && settings.avro_schema.is_none();
        let mut builder = AvroReaderBuilder::new()
            .with_batch_size(BATCH_ROWS)
            .with_positional_field_matching(settings.positional_field_matching);
        builder.keeps_text_as_bytes = is_raw && !request.options.replace_invalid_utf8;
        builder.takes_wide_decimals_as_bytes = is_raw;
        builder.leap_day_flag = request.leap_day_flag;
        if let Some(schema) = &settings.avro_schema {
            builder = builder.with_avro_schema(schema.clone());
        }
        Ok(Self {
            header: Header::read(&mut input.reader_at(0))?,
            input,
            reader_schema: settings.avro_schema.clone(),
            builder: builder.with_rebase_options(request.options),
        })
    }

    /// A decimal that Arrow cannot hold is bytes here, and fails only when it is read.
    pub fn schema(&self) -> Result<SchemaRef> {
        let mut builder = self.builder.clone();
        builder.takes_wide_decimals_as_bytes = self.reader_schema.is_none();
        Ok(builder.build(self.input.reader_at(0))?.schema())
    }

    /// Reads the framing of the whole file.
    pub fn count_rows(&self) -> Result<u64> {
        let mut reader = self.input.read_through();
        Header::read(&mut reader)?.count_records(&mut reader)
    }

    pub fn read_all(&self) -> Result<Batches> {
        Ok(boxed(
            self.builder.clone().build(self.input.read_through())?,
        ))
    }

    pub fn splits(&self, columns: Vec<usize>, batch_size: usize) -> Result<Vec<Split>> {
        let builder = self.builder.clone().with_projection(columns);
        avro_splits::of(&self.input, &builder.with_batch_size(batch_size))
    }
}
