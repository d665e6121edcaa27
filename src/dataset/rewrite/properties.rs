//! What a converted Parquet file takes over from its input: codecs, dictionaries, sort order and the meaning of INT96.

use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData, SortingColumn};
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnDescriptor;

use crate::dataset::file::ParquetFile;
use crate::dataset::rewrite::outdated::has_outdated_footer;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::footer_keys::{self, FooterKeys};
use crate::policy::{CreatedBy, created_by};
use crate::writer::compatibility::Compatibility;
use crate::writer::layout::Layout;
use crate::writer::spark_2_4;

/// Which codec the data of a chunk gets.
#[derive(Clone, Copy)]
pub(crate) struct CodecChoice {
    pub chosen: Option<Compression>,
    pub for_spark_2_4: bool,
}

impl CodecChoice {
    pub fn of(self, chunk: &ColumnChunkMetaData) -> Compression {
        match self.chosen {
            Some(chosen) => chosen,
            None if self.for_spark_2_4 && !spark_2_4::always_reads_codec(chunk.compression()) => {
                Compression::SNAPPY
            }
            None => chunk.compression(),
        }
    }
}

/// What the output of `file` may use.
pub(crate) fn compatibility_of(file: &ParquetFile) -> Compatibility {
    let footer = file.metadata.normalized();
    if has_outdated_footer(footer) {
        return Compatibility::default();
    }
    Compatibility::like(footer)
}

/// Hive and Impala go by the writer's name to tell instants from wall clocks in INT96, and Hive 3 by its zone key too.
pub(crate) fn keep_meaning_of_int96(file: &ParquetFile, layout: &mut Layout) -> Result<()> {
    let input = file.metadata.normalized().file_metadata();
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
    for (key, value) in footer_keys::hives_zone_keys(&FooterKeys::Parquet(input)) {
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
pub(crate) fn properties_like(file: &ParquetFile, codecs: CodecChoice) -> WriterProperties {
    let footer = file.metadata.normalized();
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

    for (leaf, chunk) in first_group.columns().iter().enumerate() {
        let path = footer.file_metadata().schema_descr().columns()[leaf].path();
        builder = builder.set_column_compression(path.clone(), codecs.of(chunk));
        let is_dictionary = |encoding| {
            matches!(
                encoding,
                Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY
            )
        };
        let mut chunks = footer.row_groups().iter().map(|group| group.column(leaf));
        if !chunks.any(|chunk| chunk.encodings().any(is_dictionary)) {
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

pub(crate) fn is_int96(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Physical::INT96
}
