//! Decides for each chunk of a Parquet file whether it is copied or encoded anew.

use std::ops::Range;

use parquet::basic::ConvertedType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::schema::types::ColumnDescriptor;

use super::properties::CodecChoice;
use crate::dataset::file::ParquetFile;
use crate::dataset::rewrite::outdated::has_outdated_footer;
use crate::dataset::store::{Input, Order};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::bounds::Trust;
use crate::footer::extents::bytes_of;
use crate::footer::page_header::PageHeader;
use crate::footer::stored::{Stored, is_altered_by_options};
use crate::footer::writer_bugs::may_share_prefix_across_pages;
use crate::policy::CreatedBy;
use crate::writer::layout::Layout;
use crate::writer::spark_2_4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Encode,
    Copy {
        /// How many values its pages hold.
        values: u64,
    },
}

/// The treatment of each chunk, by row group and leaf.
pub(crate) struct Treatments(pub Vec<Vec<Treatment>>);

impl Treatments {
    pub fn new(file: &ParquetFile, layout: &Layout, codecs: CodecChoice) -> Result<Self> {
        let footer = file.metadata.normalized();
        let mut treatments = Self::by_footer(file, layout, codecs);

        // Some writers list other encodings in the footer than they use, or count the values of a list otherwise.
        let counts_lists_right =
            CreatedBy::new(footer.file_metadata().created_by()).is_like_parquet_mr();
        let is_outdated = has_outdated_footer(footer);
        let has_to_suit_spark_2_4 = |chunk: &ColumnChunkMetaData| {
            codecs.for_spark_2_4
                || (is_outdated && Stored::of(chunk.column_descr()) == Some(Stored::Date))
        };
        let needs_its_headers = |chunk: &ColumnChunkMetaData| {
            has_to_suit_spark_2_4(chunk)
                || (chunk.column_descr().max_rep_level() > 0 && !counts_lists_right)
        };
        let doubtful = treatments.copied_ranges(footer, needs_its_headers);
        let input = file.input.expecting(doubtful, Order::InTurn);
        for (group, of_group) in footer.row_groups().iter().zip(&mut treatments.0) {
            for (chunk, treatment) in group.columns().iter().zip(of_group) {
                if *treatment != Treatment::Encode && needs_its_headers(chunk) {
                    *treatment = by_page_headers(&input, chunk, has_to_suit_spark_2_4(chunk))?;
                }
                if *treatment == Treatment::Encode {
                    refuse_interval(chunk.column_descr())?;
                }
            }
        }
        Ok(treatments)
    }

    fn by_footer(file: &ParquetFile, layout: &Layout, codecs: CodecChoice) -> Self {
        let footer = file.metadata.normalized();
        let decision = file.metadata.decision();
        let columns = footer.file_metadata().schema_descr().columns();
        let mut by_group = vec![Vec::with_capacity(columns.len()); footer.num_row_groups()];

        let has_deleted_rows =
            |group| file.rows_of(group) != footer.row_group(group).num_rows().unsigned_abs();
        let loses_rows: Vec<bool> = (0..footer.num_row_groups()).map(has_deleted_rows).collect();

        for (leaf, column) in columns.iter().enumerate() {
            let plan = &layout.leaves[leaf];
            let changes_any_value = plan.parquet.is_some()
                || layout.parquet.column(leaf).max_def_level() != column.max_def_level()
                || is_altered_by_options(column, decision);
            let has_read_rule =
                Stored::of(column).is_some_and(|stored| stored.rule(column, decision).is_some());
            let changes_ancient_values =
                has_read_rule || file.metadata.doubt_about(leaf).is_some() || plan.has_rule();
            let trust = Trust::new(footer.file_metadata(), leaf);

            for (number, (group, treatments)) in
                footer.row_groups().iter().zip(&mut by_group).enumerate()
            {
                let chunk = group.column(leaf);
                let must_change = changes_any_value
                    || loses_rows[number]
                    || may_share_prefix_across_pages(footer.file_metadata(), chunk)
                    || (changes_ancient_values && !trust.proves_modern(chunk))
                    || codecs.of(chunk) != chunk.compression();
                let values = chunk.num_values().unsigned_abs();
                treatments.push(if must_change {
                    Treatment::Encode
                } else {
                    Treatment::Copy { values }
                });
            }
        }
        Self(by_group)
    }

    pub fn is_encoded(&self, group: usize, leaf: usize) -> bool {
        self.0[group][leaf] == Treatment::Encode
    }

    /// The bytes of the chunks that are copied and `wanted`.
    pub fn copied_ranges(
        &self,
        footer: &ParquetMetaData,
        wanted: impl Fn(&ColumnChunkMetaData) -> bool,
    ) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        for (group, treatments) in footer.row_groups().iter().zip(&self.0) {
            for (chunk, treatment) in group.columns().iter().zip(treatments) {
                if *treatment != Treatment::Encode && wanted(chunk) {
                    ranges.push(bytes_of(chunk));
                }
            }
        }
        ranges
    }
}

/// Whether Spark 2.4 reads the codec and the encoding of every page.
pub(crate) fn suits_spark_2_4(file: &ParquetFile) -> Result<bool> {
    let chunks = || {
        file.metadata
            .normalized()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns())
    };
    if !chunks().all(|chunk| spark_2_4::always_reads_codec(chunk.compression())) {
        return Ok(false);
    }
    let input = file
        .input
        .expecting(chunks().map(bytes_of).collect(), Order::InTurn);
    for chunk in chunks() {
        if by_page_headers(&input, chunk, true)? == Treatment::Encode {
            return Ok(false);
        }
    }
    Ok(true)
}

fn by_page_headers(
    input: &Input,
    chunk: &ColumnChunkMetaData,
    for_spark_2_4: bool,
) -> Result<Treatment> {
    let mut values = 0;
    let mut suits_spark_2_4 = true;
    let mut indexed_values = 0;
    // Copying or decoding will report a damaged header.
    let is_whole = PageHeader::read_each(input, bytes_of(chunk), |header| {
        values += header.data_values();
        suits_spark_2_4 &= spark_2_4::reads_page(header, chunk.column_descr());
        if header.is_indexed() {
            indexed_values += header.data_values();
        }
    })?;
    // Spark 2.4's vectorized reader throws on a batch of dates that starts in a dictionary and ends outside it.
    if Stored::of(chunk.column_descr()) == Some(Stored::Date) {
        suits_spark_2_4 &= indexed_values == 0 || indexed_values == values;
    }
    if for_spark_2_4 && !(is_whole && suits_spark_2_4) {
        return Ok(Treatment::Encode);
    }
    Ok(Treatment::Copy { values })
}

/// `parquet` drops the months of an INTERVAL as it decodes it, so such a column can only be copied.
pub(crate) fn refuse_interval(column: &ColumnDescriptor) -> Result<()> {
    if column.converted_type() != ConvertedType::INTERVAL {
        return Ok(());
    }
    let error = Error::new(
        ErrorKind::Unsupported,
        "an INTERVAL would lose its months if it were encoded anew",
    );
    Err(error
        .with_advice("convert to Parquet, and leave `compression` out")
        .in_column(&column.path().string()))
}
