//! Converts a Parquet file by re-encoding the chunks that must change, and copying the rest byte for byte.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask};
use parquet::basic::{Compression, Encoding};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};

use super::source::BATCH_ROWS;
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::bounds::{Kept, Trust};
use crate::footer::stored::Stored;
use crate::policy::marks::{Marks, SOURCE};
use crate::policy::{RebaseMode, TimestampType, WriteOptions};
use crate::prune::Fetched;
use crate::reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use crate::writer::encoder::{Encoders, GroupEncoder};
use crate::writer::layout::Layout;
use crate::writer::{ArrowWriterOptions, spark_2_4};

pub(super) struct ChunkCopier {
    pub input: File,
    /// With INT96 raw, so that its nanoseconds are kept or noticed.
    pub metadata: ArrowReaderMetadata,
    pub layout: Layout,
    for_spark_2_4: bool,
}

impl ChunkCopier {
    pub fn new(input: File, metadata: ArrowReaderMetadata, options: &WriteOptions) -> Result<Self> {
        let stored = metadata.mended();
        let mut writer_options = ArrowWriterOptions::new()
            .with_properties(properties_like(&metadata, options.for_spark_2_4))
            .with_parquet_schema(metadata.parquet_schema().clone())
            .with_skip_arrow_metadata(Marks::Parquet(stored.file_metadata()).get(ARROW_SCHEMA_META_KEY).is_none())
            .with_rebase_options(options.clone());
        let int96_becomes =
            if options.int96_rebase_mode == RebaseMode::Legacy { TimestampType::Int96 } else { TimestampType::Micros };
        writer_options.origin.int96_becomes = Some(int96_becomes);
        Ok(Self {
            layout: Layout::new(metadata.schema(), &writer_options)?,
            input,
            metadata,
            for_spark_2_4: options.for_spark_2_4,
        })
    }

    fn stored(&self) -> &ParquetMetaData {
        self.metadata.mended()
    }

    pub fn rows(&self) -> u64 {
        self.stored().row_groups().iter().map(|group| group.num_rows().unsigned_abs()).fold(0, u64::saturating_add)
    }

    /// Writes the whole file, and returns how many labels moved.
    pub fn write(&self, sink: impl Write + Send, stamp: &str) -> Result<usize> {
        let encoders = Encoders::new(
            &self.layout,
            |leaf| self.stored().row_groups().iter().any(|group| self.must_change(leaf, group.column(leaf))),
            None,
        )?;
        let mut file = SerializedFileWriter::new(
            sink,
            self.layout.parquet.root_schema_ptr(),
            Arc::new(self.layout.properties.clone()),
        )?;
        for (number, group) in self.stored().row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0)
        {
            let changes: Vec<bool> =
                group.columns().iter().enumerate().map(|(leaf, chunk)| self.must_change(leaf, chunk)).collect();
            let mut encoder = encoders.start(|leaf| changes[leaf])?;
            self.encode(number, &changes, &mut encoder)?;
            let mut writer = file.next_row_group()?;
            for (leaf, encoded) in encoder.into_leaves().enumerate() {
                match encoded {
                    Some(encoded) => encoded.append_to(&mut writer)?,
                    None => self.copy(number, leaf, &mut writer)?,
                }
            }
            if writer.close()?.num_rows() != group.num_rows() {
                return Err(Error::new(
                    ErrorKind::InvalidFile,
                    "a row group holds another number of rows than the footer says",
                ));
            }
        }
        file.append_key_value_metadata(KeyValue::new(SOURCE.to_owned(), stamp.to_owned()));
        file.close()?;
        Ok(self.layout.moved_labels.load(Ordering::Relaxed))
    }

    fn must_change(&self, leaf: usize, chunk: &ColumnChunkMetaData) -> bool {
        let (column, plan) = (chunk.column_descr(), &self.layout.leaves[leaf]);
        let has_read_rule =
            Stored::of(column).is_some_and(|stored| stored.rule(column, self.metadata.decision()).is_some());
        let has_rule_to_apply =
            (has_read_rule || plan.has_rule()) && !Trust::new(self.stored().file_metadata(), leaf).proves_modern(chunk);
        plan.parquet.is_some()
            || has_rule_to_apply
            || (self.for_spark_2_4
                && !(spark_2_4::reads_encodings(chunk) && spark_2_4::always_reads_codec(chunk.compression())))
    }

    /// Reads the columns that have a leaf to change, and feeds them to `encoder`.
    fn encode(&self, group: usize, changes: &[bool], encoder: &mut GroupEncoder) -> Result<()> {
        let (mut columns, mut read, mut first) = (Vec::new(), Vec::new(), 0);
        for (column, field) in self.metadata.schema().fields().iter().enumerate() {
            let own = first..first + leaves::count(field.data_type());
            first = own.end;
            if changes[own.clone()].contains(&true) {
                columns.push(column);
                read.extend(own);
            }
        }
        if columns.is_empty() {
            return Ok(());
        }
        let ops = read.iter().map(|leaf| self.layout.leaves[*leaf].clone().into_op()).collect();
        let plan = BatchPlan::new(&self.metadata.schema().project(&columns)?, ops);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.input.try_clone()?, self.metadata.clone());
        let builder = builder.with_projection(ProjectionMask::leaves(self.metadata.parquet_schema(), read));
        for batch in builder.with_row_groups(vec![group]).with_batch_size(BATCH_ROWS).build()? {
            let batch = plan.apply_if_needed(batch?)?;
            columns.iter().zip(batch.columns()).try_for_each(|(column, array)| encoder.write(*column, array))?;
        }
        Ok(())
    }

    fn copy<W: Write + Send>(&self, group: usize, leaf: usize, writer: &mut SerializedRowGroupWriter<W>) -> Result<()> {
        let (chunk, index) =
            (self.stored().row_group(group).column(leaf), self.stored().page_index_for_row_group(group));
        let (start, length) = chunk.byte_range();
        if chunk.file_path().is_some_and(|path| !path.is_empty()) || start.saturating_add(length) > self.input.len() {
            return Err(Error::new(ErrorKind::InvalidFile, "its data lies outside the file")
                .in_column(&chunk.column_path().string()));
        }
        let mut bytes = Fetched::default();
        bytes.insert(start, self.input.get_bytes(start, length as usize)?);
        let trust = Trust::new(self.stored().file_metadata(), leaf);
        let keeps_bounds =
            trust.survives_a_new_footer() && chunk.statistics().is_none_or(|statistics| trust.chunk_bounds(statistics));
        let mut metadata = chunk.clone().into_builder();
        if let Some(statistics) = chunk.statistics().filter(|_| !keeps_bounds) {
            metadata = metadata.set_statistics(Kept::only_null_count(trust.null_count(statistics)).of(statistics));
        }
        let close = ColumnCloseResult {
            bytes_written: length,
            rows_written: self.stored().row_group(group).num_rows().unsigned_abs(),
            metadata: metadata.build()?,
            bloom_filter: Sbbf::read_from_column_chunk(chunk, &self.input)?,
            column_index: index.column_index(leaf).filter(|_| keeps_bounds).cloned(),
            offset_index: index.offset_index(leaf).cloned(),
        };
        Ok(writer.append_column(&bytes, close)?)
    }
}

/// Properties under which re-encoded chunks get the codec, dictionary and bloom filter that they had.
fn properties_like(metadata: &ArrowReaderMetadata, for_spark_2_4: bool) -> WriterProperties {
    let stored = metadata.mended();
    let keys = stored
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten()
        .filter(|pair| pair.key != ARROW_SCHEMA_META_KEY);
    let mut builder = WriterProperties::builder().set_key_value_metadata(Some(keys.cloned().collect()));
    let Some(first) = stored.row_groups().first() else { return builder.build() };
    if first.sorting_columns().is_some() {
        // The rebased footer has only the part of the order that rebasing leaves intact.
        let mut orders = metadata.metadata().row_groups().iter().map(|group| group.sorting_columns());
        let shared = orders.next().flatten().filter(|first| orders.all(|order| order == Some(first)));
        builder = builder.set_sorting_columns(shared.cloned());
    }
    for chunk in first.columns() {
        let path = chunk.column_path();
        let codec = Some(chunk.compression()).filter(|codec| !for_spark_2_4 || spark_2_4::always_reads_codec(*codec));
        builder = builder.set_column_compression(path.clone(), codec.unwrap_or(Compression::SNAPPY));
        if !chunk.encodings().any(|encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY))
        {
            builder = builder.set_column_dictionary_enabled(path.clone(), false);
        }
        if chunk.bloom_filter_offset().is_some() {
            builder = builder.set_column_bloom_filter_enabled(path.clone(), true);
        }
    }
    builder.build()
}
