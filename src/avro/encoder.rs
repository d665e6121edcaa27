//! Encodes batches as the blocks of a container file, with `arrow-avro`.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::{Metadata, Schema};
use arrow_avro::compression::CompressionCodec;
use arrow_avro::errors::AvroError;
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::format::AvroFormat;
use arrow_avro::writer::{Writer, WriterBuilder};

use super::AvroSchema;
use super::container::Header;
use super::decoder::for_arrow_avro;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;

/// One call of `arrow-avro` is one block, and readers hold a whole block in memory.
const ROWS_PER_BLOCK: usize = 1024;
const SYNC_KEY: &str = "sync";

#[derive(Debug)]
pub(super) struct BlockEncoder {
    /// Its metadata hands the Avro schema to `arrow-avro`, and the sync marker to [`BlocksOnly`].
    schema: Schema,
    codec: Option<CompressionCodec>,
}

impl BlockEncoder {
    pub fn new(schema: &AvroSchema, header: &Header) -> Self {
        let metadata = Metadata::default()
            .with(
                SCHEMA_METADATA_KEY,
                for_arrow_avro(&schema.tree, schema.strings),
            )
            .with(SYNC_KEY, u128::from_le_bytes(header.sync).to_string());
        Self {
            schema: schema
                .arrow_schema()
                .as_ref()
                .clone()
                .with_metadata(metadata),
            codec: header.codec,
        }
    }

    /// All blocks of a batch are encoded before any is written, so that a failure leaves the file whole.
    pub fn encode(&self, batch: &RecordBatch) -> Result<Vec<u8>> {
        catch_decoder_panic(|| {
            let builder = WriterBuilder::new(self.schema.clone()).with_compression(self.codec);
            let mut writer: Writer<_, BlocksOnly> = builder.build(Vec::new()).map_err(refusal)?;
            for start in (0..batch.num_rows()).step_by(ROWS_PER_BLOCK) {
                let rows = ROWS_PER_BLOCK.min(batch.num_rows() - start);
                writer.write(&batch.slice(start, rows)).map_err(refusal)?;
            }
            Ok(writer.into_inner())
        })
    }
}

fn refusal(error: AvroError) -> Error {
    Error::new(
        ErrorKind::SchemaMismatch,
        format!("the batch cannot be written as Avro: {error}"),
    )
    .with_source(error)
}

/// Blocks without a header: `arrow-avro`'s own has no room for Spark's keys, and may reorder a union.
#[derive(Debug, Default)]
struct BlocksOnly([u8; 16]);

impl AvroFormat for BlocksOnly {
    const NEEDS_PREFIX: bool = false;

    fn start_stream<W: Write>(
        &mut self,
        _: &mut W,
        schema: &Schema,
        _: Option<CompressionCodec>,
    ) -> Result<(), AvroError> {
        let sync = schema
            .metadata()
            .get(SYNC_KEY)
            .and_then(|sync| sync.parse::<u128>().ok());
        self.0 = sync
            .ok_or_else(|| AvroError::General("no sync marker".to_owned()))?
            .to_le_bytes();
        Ok(())
    }

    fn sync_marker(&self) -> Option<&[u8; 16]> {
        Some(&self.0)
    }
}
