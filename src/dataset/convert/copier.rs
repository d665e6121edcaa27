//! Converts a Parquet file by encoding the chunks that must change anew, and copying the rest byte for byte.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::datatypes::SchemaRef;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask};
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData, SortingColumn};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescriptor;

use super::ConvertOptions;
use super::chunk::{Chunk, suits_spark_2_4};
use super::pipeline::refuse_interval;
use crate::arrays::{BatchPlan, leaves};
use crate::dataset::source::{BATCH_ROWS, ParquetFile};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::bounds::Trust;
use crate::footer::damaged;
use crate::footer::page_check::PageCheck;
use crate::footer::stored::{Stored, is_altered_by_options};
use crate::policy::marks::{self, Marks, SOURCE};
use crate::policy::{CreatedBy, RebaseMode, TimestampType, created_by};
use crate::writer::encoder::{Encoders, GroupEncoder};
use crate::writer::layout::Layout;
use crate::writer::{ArrowWriterOptions, spark_2_4};

pub(super) struct ChunkCopier {
    /// It gives INT96 raw, so that its nanoseconds are kept or noticed.
    pub file: ParquetFile,
    pub layout: Layout,
    codecs: CodecChoice,
    /// For each row group and leaf, whether the chunk is encoded anew.
    is_encoded: Vec<Vec<bool>>,
    encoders: Encoders,
}

/// Which codec the data of a chunk gets.
#[derive(Clone, Copy)]
struct CodecChoice {
    chosen: Option<Compression>,
    for_spark_2_4: bool,
}

impl CodecChoice {
    fn of(self, chunk: &ColumnChunkMetaData) -> Compression {
        match self.chosen {
            Some(chosen) => chosen,
            None if self.for_spark_2_4 && !spark_2_4::always_reads_codec(chunk.compression()) => {
                Compression::SNAPPY
            }
            None => chunk.compression(),
        }
    }

    /// Whether `chunk` of `file` may stand in the output as it is encoded and compressed.
    fn admits(self, file: &ParquetFile, chunk: &ColumnChunkMetaData) -> Result<bool> {
        if self.of(chunk) != chunk.compression() {
            return Ok(false);
        }
        Ok(!self.for_spark_2_4 || suits_spark_2_4(file, chunk)?)
    }
}

impl ChunkCopier {
    /// `schema_with_text` is the schema of `file` with text where that gives bytes.
    pub fn new(
        file: ParquetFile,
        schema_with_text: SchemaRef,
        options: &ConvertOptions,
    ) -> Result<Self> {
        let codecs = CodecChoice {
            chosen: options
                .compression
                .map(|codec| codec.for_parquet())
                .transpose()?,
            for_spark_2_4: options.write.for_spark_2_4,
        };
        let footer = file.metadata.mended();
        let has_arrow_schema = Marks::Parquet(footer.file_metadata())
            .get(ARROW_SCHEMA_META_KEY)
            .is_some();
        let mut writer_options = ArrowWriterOptions::new()
            .with_properties(properties_like(&file, codecs))
            .with_parquet_schema(footer.file_metadata().schema_descr().clone())
            .with_skip_arrow_metadata(!has_arrow_schema)
            .with_rebase_options(options.write.clone());
        let keeps_int96 = options.write.int96_rebase_mode == RebaseMode::Legacy;
        writer_options.origin.int96_becomes = Some(if keeps_int96 {
            TimestampType::Int96
        } else {
            TimestampType::Micros
        });
        writer_options.origin.schema_with_text = Some(schema_with_text);
        writer_options.origin.narrows_decimals = codecs.chosen.is_some();

        let mut layout = Layout::new(file.metadata.schema(), &writer_options)?;
        keep_meaning_of_int96(&file, &mut layout)?;

        let is_encoded = chunks_to_encode(&file, &layout, codecs)?;
        let encoders = Encoders::new(
            &layout,
            |leaf| is_encoded.iter().any(|group| group[leaf]),
            None,
        )?;
        Ok(Self {
            file,
            layout,
            codecs,
            is_encoded,
            encoders,
        })
    }

    fn footer(&self) -> &Arc<ParquetMetaData> {
        self.file.metadata.mended()
    }

    /// Whether INT96 becomes a type that Hive 2 cannot read.
    pub fn drops_int96(&self) -> bool {
        let columns = self.footer().file_metadata().schema_descr().columns();
        let is_dropped = |(column, output): (&Arc<ColumnDescriptor>, &Arc<ColumnDescriptor>)| {
            is_int96(column) && !is_int96(output)
        };
        columns
            .iter()
            .zip(self.layout.parquet.columns())
            .any(is_dropped)
    }

    /// Why a file with the footer `output` is not what [`Self::write`] would give, as far as a footer shows.
    pub fn objection_to(&self, output: &ParquetMetaData) -> Option<&'static str> {
        let found = output.file_metadata().schema_descr().columns();
        let expected = self.layout.parquet.columns();
        let storage =
            |column: &Arc<ColumnDescriptor>| (column.physical_type(), column.type_length().max(0));
        if !found.iter().map(storage).eq(expected.iter().map(storage)) {
            return Some("a column is stored in another type");
        }
        let has_instants = |name| CreatedBy::new(name).is_like_parquet_mr();
        let expected_name = Some(self.layout.properties.created_by());
        if self.layout.has_int96()
            && has_instants(output.file_metadata().created_by()) != has_instants(expected_name)
        {
            return Some("Hive would read its INT96 as other wall clocks");
        }
        let mut chunks = output.row_groups().iter().flat_map(|group| group.columns());
        chunks
            .any(|chunk| self.codecs.of(chunk) != chunk.compression())
            .then_some("it has another codec")
    }

    /// Writes the whole file, and returns how many labels moved.
    pub fn write(&self, sink: impl Write + Send, stamp: &str) -> Result<usize> {
        let properties = Arc::new(self.layout.properties.clone());
        let mut output =
            SerializedFileWriter::new(sink, self.layout.parquet.root_schema_ptr(), properties)?;
        let page_check = PageCheck::new(self.footer().clone(), false);
        for group in 0..self.footer().num_row_groups() {
            if self.footer().row_group(group).num_rows() != 0 {
                self.write_group(group, &page_check, &mut output)?;
            }
        }
        output.append_key_value_metadata(KeyValue::new(SOURCE.to_owned(), stamp.to_owned()));
        output.close()?;
        Ok(self.layout.moved_labels.load(Ordering::Relaxed))
    }

    fn write_group<W: Write + Send>(
        &self,
        group: usize,
        page_check: &PageCheck,
        output: &mut SerializedFileWriter<W>,
    ) -> Result<()> {
        let mut encoder = self.encoders.start(|leaf| self.is_encoded[group][leaf])?;
        self.encode(group, &mut encoder)?;

        let mut writer = output.next_row_group()?;
        for (leaf, encoded) in encoder.into_leaves().enumerate() {
            if let Some(encoded) = encoded {
                encoded.append_to(&mut writer)?;
                continue;
            }
            let column = self.layout.parquet.column(leaf);
            let chunk = Chunk {
                file: &self.file,
                page_check,
                group,
                leaf,
            };
            chunk
                .copy_to(&mut writer, column.clone())
                .map_err(|error| error.in_column(&column.path().string()))?;
        }
        if writer.close()?.num_rows() != self.footer().row_group(group).num_rows() {
            return Err(damaged(
                "a row group holds another number of rows than the footer says".to_owned(),
            ));
        }
        Ok(())
    }

    /// Reads the columns that have a leaf to change, and feeds them to `encoder`.
    fn encode(&self, group: usize, encoder: &mut GroupEncoder) -> Result<()> {
        let schema = self.file.metadata.schema();
        let mut columns = Vec::new();
        let mut ops = Vec::new();
        for (column, own_leaves) in leaves::ranges(schema.fields()).into_iter().enumerate() {
            if self.is_encoded[group][own_leaves.clone()].contains(&true) {
                columns.push(column);
                ops.extend(
                    self.layout.leaves[own_leaves]
                        .iter()
                        .map(|leaf| leaf.clone().into_op()),
                );
            }
        }
        if columns.is_empty() {
            return Ok(());
        }

        let plan = BatchPlan::new(&schema.project(&columns)?, ops);
        let projection =
            ProjectionMask::roots(self.file.metadata.parquet_schema(), columns.iter().copied());
        let builder = self
            .file
            .builder()?
            .with_projection(projection)
            .with_row_groups(vec![group]);
        for batch in self.file.build(builder, BATCH_ROWS)? {
            let batch = plan.apply_if_needed(batch?)?;
            for (column, array) in columns.iter().zip(batch.columns()) {
                encoder.write(*column, array)?;
            }
        }
        Ok(())
    }
}

fn is_int96(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Physical::INT96
}

/// For each row group and leaf, whether the chunk's bytes cannot stand in the output.
fn chunks_to_encode(
    file: &ParquetFile,
    layout: &Layout,
    codecs: CodecChoice,
) -> Result<Vec<Vec<bool>>> {
    let footer = file.metadata.mended();
    let decision = file.metadata.decision();

    let mut is_encoded = vec![Vec::with_capacity(layout.leaves.len()); footer.num_row_groups()];

    for (leaf, column) in footer
        .file_metadata()
        .schema_descr()
        .columns()
        .iter()
        .enumerate()
    {
        let plan = &layout.leaves[leaf];
        let changes_any_value = plan.parquet.is_some()
            || layout.parquet.column(leaf).max_def_level() != column.max_def_level()
            || is_altered_by_options(column, decision);
        let has_read_rule =
            Stored::of(column).is_some_and(|stored| stored.rule(column, decision).is_some());
        let changes_ancient_values = has_read_rule || plan.has_rule();
        let trust = Trust::new(footer.file_metadata(), leaf);

        for (group, encoded) in footer.row_groups().iter().zip(&mut is_encoded) {
            let chunk = group.column(leaf);
            let must_change = changes_any_value
                || (changes_ancient_values && !trust.proves_modern(chunk))
                || !codecs.admits(file, chunk)?;
            if must_change {
                refuse_interval(column)?;
            }
            encoded.push(must_change);
        }
    }
    Ok(is_encoded)
}

/// Hive and Impala go by the writer's name to tell instants from wall clocks in INT96, and Hive 3 by its zone key too.
fn keep_meaning_of_int96(file: &ParquetFile, layout: &mut Layout) -> Result<()> {
    let input = file.metadata.mended().file_metadata();
    let mut is_any_kept = false;
    let mut new_column = None;
    for (column, output) in input
        .schema_descr()
        .columns()
        .iter()
        .zip(layout.parquet.columns())
    {
        is_any_kept |= is_int96(column) && is_int96(output);
        if !is_int96(column) && is_int96(output) {
            new_column = Some(column.path().string());
        }
    }
    if !is_any_kept || file.metadata.decision().int96_wall_clocks.is_some() {
        return Ok(());
    }

    let writer = CreatedBy::new(input.created_by());
    let name = if writer.is_like_parquet_mr() {
        created_by::for_int96_instants(writer.application())
    } else if let Some(column) = new_column {
        let message = "as INT96 it would hold instants, but Hive takes this file's other INT96 for wall clocks";
        let advice = "leave `timestamp_type` out, or set `int96_timestamp_conversion` to make those instants too";
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice(advice)
            .in_column(&column));
    } else {
        created_by::for_int96_wall_clocks()
    };
    let mut entries = layout
        .properties
        .key_value_metadata()
        .cloned()
        .unwrap_or_default();
    for (key, value) in marks::hives_zone_keys(&Marks::Parquet(input)) {
        entries.push(KeyValue::new(key.to_owned(), value));
    }
    let builder = layout.properties.clone().into_builder();
    layout.properties = builder
        .set_created_by(name)
        .set_key_value_metadata(Some(entries))
        .build();
    Ok(())
}

/// Properties under which chunks that are encoded anew get the dictionary and the bloom filter that they had.
fn properties_like(file: &ParquetFile, codecs: CodecChoice) -> WriterProperties {
    let footer = file.metadata.mended();
    let mut entries = footer
        .file_metadata()
        .key_value_metadata()
        .cloned()
        .unwrap_or_default();
    entries.retain(|pair| pair.key != ARROW_SCHEMA_META_KEY);
    let mut builder = WriterProperties::builder().set_key_value_metadata(Some(entries));
    let Some(first_group) = footer.row_groups().first() else {
        return builder.build();
    };
    if first_group.sorting_columns().is_some() {
        // The rebased footer has only the part of the order that rebasing leaves intact.
        builder = builder.set_sorting_columns(shared_order(file.metadata.metadata()));
    }

    for (column, chunk) in footer
        .file_metadata()
        .schema_descr()
        .columns()
        .iter()
        .zip(first_group.columns())
    {
        let path = column.path();
        builder = builder.set_column_compression(path.clone(), codecs.of(chunk));
        let is_dictionary = |encoding| {
            matches!(
                encoding,
                Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY
            )
        };
        if !chunk.encodings().any(is_dictionary) {
            builder = builder.set_column_dictionary_enabled(path.clone(), false);
        }
        if chunk.bloom_filter_offset().is_some() {
            builder = builder.set_column_bloom_filter_enabled(path.clone(), true);
        }
    }
    builder.build()
}

/// The sort order, if all row groups have the same.
fn shared_order(footer: &ParquetMetaData) -> Option<Vec<SortingColumn>> {
    let order = footer.row_groups().first()?.sorting_columns()?;
    let is_shared = footer
        .row_groups()
        .iter()
        .all(|group| group.sorting_columns() == Some(order));
    is_shared.then(|| order.clone())
}
