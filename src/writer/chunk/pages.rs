//! Frames the pages of one chunk, and gathers its statistics and its page index.

use parquet::basic::{BoundaryOrder, Encoding, EncodingMask, PageType, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{CompressedPage, Page};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::properties::{EnabledStatistics, WriterPropertiesPtr, WriterVersion};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescPtr;

use super::compressor::compress;
use super::number::Number;
use super::pieces::Pieces;
use super::rle;
use crate::footer::stored::int96_value;
use crate::writer::compatibility::Compatibility;

/// The least and the greatest value, each with its PLAIN encoding.
type Bounds<T> = [(T, Vec<u8>); 2];

pub(super) struct PageContents<'a, T> {
    pub rows: usize,
    /// The values and the nulls.
    pub levels: usize,
    pub nulls: usize,
    /// Empty if every value is there.
    pub definition: &'a [u16],
    pub repetition: &'a [u16],
    /// `None` for a page of nulls.
    pub bounds: Option<Bounds<T>>,
    /// Encoded, as indices if `is_indexed` and else PLAIN.
    pub values: Vec<u8>,
    pub is_indexed: bool,
}

/// What the metadata needs to know about a data page.
struct WrittenPage<T> {
    rows: usize,
    levels: usize,
    nulls: usize,
    bounds: Option<Bounds<T>>,
    encoding: Encoding,
    stored_bytes: usize,
}

pub(super) struct ChunkPages<T> {
    pub column: ColumnDescPtr,
    pub properties: WriterPropertiesPtr,
    dictionary_encoding: Encoding,
    index_encoding: Encoding,
    bytes: Pieces,
    uncompressed_bytes: usize,
    written: Vec<WrittenPage<T>>,
}

impl<T: Number> ChunkPages<T> {
    pub fn new(
        column: &ColumnDescPtr,
        properties: &WriterPropertiesPtr,
        allowed: &Compatibility,
    ) -> Self {
        let (dictionary_encoding, index_encoding) = allowed.dictionary_encodings();
        Self {
            column: column.clone(),
            properties: properties.clone(),
            dictionary_encoding,
            index_encoding,
            bytes: Pieces::default(),
            uncompressed_bytes: 0,
            written: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub fn stored_bytes(&self) -> usize {
        self.bytes.length()
    }

    pub fn value_bytes(&self) -> usize {
        match self.column.physical_type() {
            Physical::INT32 => 4,
            Physical::INT64 => 8,
            _ => 12,
        }
    }

    /// The most rows and the most values in a page.
    pub fn page_limits(&self) -> (usize, usize) {
        let path = self.column.path();
        let rows = self.properties.column_data_page_row_count_limit(path);
        let values = self.properties.column_data_page_size_limit(path) / self.value_bytes();
        (rows.max(1), values.max(1))
    }

    fn data_page_type(&self) -> PageType {
        match self.properties.writer_version() {
            WriterVersion::PARQUET_1_0 => PageType::DATA_PAGE,
            WriterVersion::PARQUET_2_0 => PageType::DATA_PAGE_V2,
        }
    }

    pub fn add(&mut self, contents: PageContents<T>) -> Result<()> {
        let encoding = if contents.is_indexed {
            self.index_encoding
        } else {
            Encoding::PLAIN
        };
        let page = self.data_page(&contents, encoding)?;
        let spec = self.bytes.write_page(page)?;
        self.uncompressed_bytes += spec.uncompressed_size;
        self.written.push(WrittenPage {
            rows: contents.rows,
            levels: contents.levels,
            nulls: contents.nulls,
            bounds: contents.bounds,
            encoding,
            stored_bytes: spec.compressed_size,
        });
        Ok(())
    }

    fn data_page(&self, contents: &PageContents<T>, encoding: Encoding) -> Result<CompressedPage> {
        let path = self.column.path();
        let codec = self.properties.compression(path);
        let has_statistics = self.properties.write_page_header_statistics(path)
            && self.properties.statistics_enabled(path) == EnabledStatistics::Page;
        let statistics =
            has_statistics.then(|| self.statistics(&contents.bounds, contents.nulls, None));
        let repetition = encode_levels(
            contents.repetition,
            contents.levels,
            self.column.max_rep_level(),
        );
        let definition = encode_levels(
            contents.definition,
            contents.levels,
            self.column.max_def_level(),
        );
        let num_values = u32::try_from(contents.levels)?;
        let mut length = repetition.len() + definition.len() + contents.values.len();
        let page = if self.data_page_type() == PageType::DATA_PAGE {
            let mut bytes = Vec::with_capacity(length + 2 * size_of::<u32>());
            for levels in [&repetition, &definition]
                .into_iter()
                .filter(|levels| !levels.is_empty())
            {
                bytes.extend(u32::try_from(levels.len())?.to_le_bytes());
                bytes.extend_from_slice(levels);
            }
            bytes.extend_from_slice(&contents.values);
            length = bytes.len();
            Page::DataPage {
                buf: compress(bytes, codec)?,
                num_values,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics,
            }
        } else {
            let values = compress(contents.values.clone(), codec)?;
            Page::DataPageV2 {
                buf: [&repetition, &definition, values.as_ref()].concat().into(),
                num_values,
                encoding,
                num_nulls: u32::try_from(contents.nulls)?,
                num_rows: u32::try_from(contents.rows)?,
                def_levels_byte_len: u32::try_from(definition.len())?,
                rep_levels_byte_len: u32::try_from(repetition.len())?,
                is_compressed: true,
                statistics,
            }
        };
        Ok(CompressedPage::new(page, length))
    }

    /// `dictionary` has the PLAIN encoding of its entries.
    pub fn close(
        mut self,
        dictionary: Option<Vec<u8>>,
        bloom_filter: Option<Sbbf>,
    ) -> Result<(Pieces, ColumnCloseResult)> {
        let path = self.column.path();
        let codec = self.properties.compression(path);
        let has_plain_pages = self
            .written
            .iter()
            .any(|page| page.encoding == Encoding::PLAIN);
        let mut bytes = Pieces::default();
        let mut distinct = None;
        if let Some(entries) = dictionary {
            let length = entries.len();
            let count = u32::try_from(length / self.value_bytes())?;
            let page = Page::DictionaryPage {
                buf: compress(entries, codec)?,
                num_values: count,
                encoding: self.dictionary_encoding,
                is_sorted: false,
            };
            self.uncompressed_bytes += bytes
                .write_page(CompressedPage::new(page, length))?
                .uncompressed_size;
            let is_counted =
                self.properties.write_row_group_number_distinct_values() && !has_plain_pages;
            distinct = is_counted.then_some(u64::from(count));
        }
        let dictionary_bytes = bytes.length();
        bytes.append(std::mem::take(&mut self.bytes));

        let encoding_stats = self.encoding_stats(dictionary_bytes > 0);
        let encodings = encoding_stats.iter().map(|pages| &pages.encoding);
        let mut metadata = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(codec)
            .set_encodings_mask(EncodingMask::new_from_encodings(
                encodings.chain([&Encoding::RLE]),
            ))
            .set_page_encoding_stats(encoding_stats)
            .set_total_compressed_size(bytes.length() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(self.total(|page| page.levels) as i64)
            .set_dictionary_page_offset((dictionary_bytes > 0).then_some(0))
            .set_data_page_offset(dictionary_bytes as i64);
        let statistics = self.properties.statistics_enabled(path);
        if statistics != EnabledStatistics::None {
            let nulls = self.total(|page| page.nulls);
            metadata =
                metadata.set_statistics(self.statistics(&self.chunk_bounds(), nulls, distinct));
        }

        let mut offset_index = OffsetIndexBuilder::new();
        let mut offset = dictionary_bytes;
        for page in &self.written {
            offset_index.append_row_count(page.rows as i64);
            offset_index.append_offset_and_size(offset as i64, i32::try_from(page.stored_bytes)?);
            offset += page.stored_bytes;
        }
        let mut bloom_filter = bloom_filter.filter(|_| {
            has_plain_pages || self.properties.bloom_filter_for_dictionary_encoded_chunks()
        });
        if let (Some(filter), Some(wanted)) = (
            &mut bloom_filter,
            self.properties.bloom_filter_properties(path),
        ) {
            filter.fold_to_target_fpp(wanted.fpp());
        }
        let closed = ColumnCloseResult {
            bytes_written: bytes.length() as u64,
            rows_written: self.total(|page| page.rows) as u64,
            metadata: metadata.build()?,
            bloom_filter,
            column_index: (statistics == EnabledStatistics::Page)
                .then(|| self.column_index())
                .transpose()?,
            offset_index: (!self.properties.offset_index_disabled()).then(|| offset_index.build()),
        };
        Ok((bytes, closed))
    }

    fn total(&self, count: impl Fn(&WrittenPage<T>) -> usize) -> usize {
        self.written.iter().map(count).sum()
    }

    fn page_bounds(&self) -> impl Iterator<Item = &Bounds<T>> {
        self.written.iter().filter_map(|page| page.bounds.as_ref())
    }

    fn chunk_bounds(&self) -> Option<Bounds<T>> {
        let least = self.page_bounds().map(|[least, _]| least).min()?;
        let greatest = self.page_bounds().map(|[_, greatest]| greatest).max()?;
        Some([least.clone(), greatest.clone()])
    }

    fn encoding_stats(&self, has_dictionary: bool) -> Vec<PageEncodingStats> {
        let mut stats = Vec::new();
        if has_dictionary {
            stats.push(PageEncodingStats {
                page_type: PageType::DICTIONARY_PAGE,
                encoding: self.dictionary_encoding,
                count: 1,
            });
        }
        for pages in self
            .written
            .chunk_by(|left, right| left.encoding == right.encoding)
        {
            stats.push(PageEncodingStats {
                page_type: self.data_page_type(),
                encoding: pages[0].encoding,
                count: pages.len() as i32,
            });
        }
        stats
    }

    fn column_index(&self) -> Result<ColumnIndexMetaData> {
        let mut index = ColumnIndexBuilder::new(self.column.physical_type());
        for page in &self.written {
            let [(_, least), (_, greatest)] = page.bounds.clone().unwrap_or_default();
            index.append(
                page.bounds.is_none(),
                least,
                greatest,
                page.nulls as i64,
                None,
            );
        }
        let ascends = |left: &Bounds<T>, right: &Bounds<T>| {
            left[0].0 <= right[0].0 && left[1].0 <= right[1].0
        };
        if self
            .page_bounds()
            .is_sorted_by(|left, right| ascends(left, right))
        {
            index.set_boundary_order(BoundaryOrder::ASCENDING);
        } else if self
            .page_bounds()
            .is_sorted_by(|left, right| ascends(right, left))
        {
            index.set_boundary_order(BoundaryOrder::DESCENDING);
        }
        index.build()
    }

    fn statistics(
        &self,
        bounds: &Option<Bounds<T>>,
        nulls: usize,
        distinct: Option<u64>,
    ) -> Statistics {
        let counts = (nulls as u64, distinct);
        // Readers that are older than column orders know only the older pair of fields, which is not for INT96.
        match self.column.physical_type() {
            Physical::INT32 => typed(bounds, counts, i32::from_le_bytes)
                .with_backwards_compatible_min_max(true)
                .into(),
            Physical::INT64 => typed(bounds, counts, i64::from_le_bytes)
                .with_backwards_compatible_min_max(true)
                .into(),
            _ => typed(bounds, counts, int96_value).into(),
        }
    }
}

fn typed<T, V, const WIDTH: usize>(
    bounds: &Option<Bounds<T>>,
    (nulls, distinct): (u64, Option<u64>),
    decode: impl Fn([u8; WIDTH]) -> V,
) -> ValueStatistics<V> {
    let bound = |side: usize| Some(decode(*bounds.as_ref()?[side].1.first_chunk()?));
    ValueStatistics::new(bound(0), bound(1), distinct, Some(nulls), false)
}

/// Empty if the column has no such levels. If `levels` is empty, all `count` of them are the greatest.
fn encode_levels(levels: &[u16], count: usize, greatest: i16) -> Vec<u8> {
    let greatest = u32::from(greatest.unsigned_abs());
    let mut bytes = Vec::new();
    if greatest > 0 && levels.is_empty() {
        rle::repeat(greatest, count, rle::width_of(greatest), &mut bytes);
    } else if greatest > 0 {
        rle::encode(levels, rle::width_of(greatest), &mut bytes);
    }
    bytes
}
