//! The list of what old readers know.

use parquet::basic::{Encoding, EncodingMask};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::schema::types::SchemaDescriptor;

/// A Thrift field that may be written, by its id in `parquet.thrift`.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// With whatever is in it.
    Whole(i64),
    /// A struct, or a list of structs, with only these fields.
    Struct(i64, &'static [Field]),
    /// Only in a file with this feature.
    With(Feature, i64),
}

use Field::{Struct, Whole, With};

pub(super) const FILE_METADATA: &[Field] = &[
    Whole(1), // version
    Struct(2, SCHEMA_ELEMENT),
    Whole(3), // num_rows
    Struct(4, ROW_GROUP),
    Struct(5, &[Whole(1), Whole(2)]), // key_value_metadata
    Whole(6),                         // created_by
    Whole(7),                         // column_orders, which `tail` sets
];

pub(super) const SCHEMA_ELEMENT: &[Field] = &[
    Whole(1), // type
    Whole(2), // type_length
    Whole(3), // repetition_type
    Whole(4), // name
    Whole(5), // num_children
    Whole(6), // converted_type
    Whole(7), // scale
    Whole(8), // precision
    Whole(9), // field_id
    // A logical type gives the values their meaning, so it comes from the input or from the caller.
    Whole(10),
];

pub(super) const ROW_GROUP: &[Field] = &[
    Struct(1, COLUMN_CHUNK),
    Whole(2),                                   // total_byte_size
    Whole(3),                                   // num_rows
    Struct(4, &[Whole(1), Whole(2), Whole(3)]), // sorting_columns
];

pub(super) const COLUMN_CHUNK: &[Field] = &[
    Whole(2), // file_offset
    Struct(3, COLUMN_METADATA),
    // The places of the page index. Some readers need an offset index on all chunks or on none, which `tail` sees to.
    Whole(4),
    Whole(5),
    Whole(6),
    Whole(7),
];

pub(super) const COLUMN_METADATA: &[Field] = &[
    Whole(1),  // type
    Whole(2),  // encodings
    Whole(3),  // path_in_schema
    Whole(4),  // codec
    Whole(5),  // num_values
    Whole(6),  // total_uncompressed_size
    Whole(7),  // total_compressed_size
    Whole(9),  // data_page_offset
    Whole(11), // dictionary_page_offset
    Struct(12, STATISTICS),
    Struct(13, &[Whole(1), Whole(2), Whole(3)]), // encoding_stats
    // The place of a bloom filter, which only the input or the caller can ask for.
    Whole(14),
    Whole(15),
    With(Feature::SizeStatistics, 16),
    With(Feature::GeospatialStatistics, 17),
];

pub(super) const STATISTICS: &[Field] = &[
    Whole(1), // max
    Whole(2), // min
    Whole(3), // null_count
    Whole(4), // distinct_count
    Whole(5), // max_value
    Whole(6), // min_value
    // Whether each bound is exact, and the count of NaN. These are newer than parquet-mr 1.10, but they are bare numbers
    // that it skips, and without them a newer reader would take a shortened bound for a value.
    Whole(7),
    Whole(8),
    Whole(9),
];

pub(super) const COLUMN_INDEX: &[Field] = &[
    Whole(1), // null_pages
    Whole(2), // min_values
    Whole(3), // max_values
    Whole(4), // boundary_order
    Whole(5), // null_counts
    With(Feature::SizeStatistics, 6),
    With(Feature::SizeStatistics, 7),
    Whole(8), // nan_counts, as in the statistics
];

pub(super) const OFFSET_INDEX: &[Field] = &[
    Struct(1, &[Whole(1), Whole(2), Whole(3)]), // page_locations
    With(Feature::SizeStatistics, 2),
];

#[expect(deprecated, reason = "parquet-mr names it for levels")]
pub(super) const ENCODINGS: [Encoding; 4] = [
    Encoding::PLAIN,
    Encoding::PLAIN_DICTIONARY,
    Encoding::RLE,
    Encoding::BIT_PACKED,
];

/// A part of the format that is newer than parquet-mr 1.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "dataset"),
    allow(dead_code, reason = "only an input brings most of them")
)]
pub(super) enum Feature {
    /// Data pages of version 2, and the encodings that come with them.
    PagesV2,
    /// Hive 2.3 refuses the whole footer for this column order.
    FloatTotalOrder,
    /// Polars 1.x and DataFusion up to 50 refuse the whole footer for this column order.
    Int96Order,
    /// pyarrow 19.0.0 refuses some.
    SizeStatistics,
    GeospatialStatistics,
}

/// What one file may use. The default is what parquet-mr 1.10 knows.
#[derive(Clone, Debug)]
pub(crate) struct Compatibility {
    features: Vec<Feature>,
    /// Without RLE_DICTIONARY, which Impala 3 refuses, the same bytes go by the name PLAIN_DICTIONARY.
    pub(super) encodings: EncodingMask,
}

impl Default for Compatibility {
    fn default() -> Self {
        Self {
            features: Vec::new(),
            encodings: EncodingMask::new_from_encodings(ENCODINGS.iter()),
        }
    }
}

impl Compatibility {
    /// Allows what the file with this footer uses, since its readers know that.
    #[cfg(feature = "dataset")]
    pub fn like(input: &parquet::file::metadata::ParquetMetaData) -> Self {
        use parquet::basic::ColumnOrder;

        let mut allowed = Self::default();
        for order in input.file_metadata().column_orders().into_iter().flatten() {
            match order {
                ColumnOrder::IEEE_754_TOTAL_ORDER => allowed.add(Feature::FloatTotalOrder),
                ColumnOrder::INT96_TIMESTAMP_ORDER => allowed.add(Feature::Int96Order),
                _ => {}
            }
        }
        for chunk in input.row_groups().iter().flat_map(|group| group.columns()) {
            for encoding in chunk.encodings() {
                allowed.encodings.insert(encoding);
            }
            if chunk.unencoded_byte_array_data_bytes().is_some()
                || chunk.definition_level_histogram().is_some()
            {
                allowed.add(Feature::SizeStatistics);
            }
            if chunk.geo_statistics().is_some() {
                allowed.add(Feature::GeospatialStatistics);
            }
        }
        allowed
    }

    /// Allows what the caller's `properties` name themselves.
    pub fn with_choices(
        mut self,
        properties: &WriterProperties,
        schema: &SchemaDescriptor,
    ) -> Self {
        if properties.writer_version() == WriterVersion::PARQUET_2_0 {
            self.add(Feature::PagesV2);
        }
        for column in schema.columns() {
            if let Some(encoding) = properties.encoding(column.path()) {
                self.encodings.insert(encoding);
            }
        }
        self
    }

    pub(super) fn add(&mut self, feature: Feature) {
        if !self.has(feature) {
            self.features.push(feature);
        }
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub(super) fn has_encoding(&self, encoding: Encoding) -> bool {
        self.has(Feature::PagesV2) || self.encodings.is_set(encoding)
    }

    /// The encodings that a dictionary page and a page of its indices declare.
    pub fn dictionary_encodings(&self) -> (Encoding, Encoding) {
        if self.has_encoding(Encoding::RLE_DICTIONARY) {
            (Encoding::PLAIN, Encoding::RLE_DICTIONARY)
        } else {
            (Encoding::PLAIN_DICTIONARY, Encoding::PLAIN_DICTIONARY)
        }
    }

    pub(super) fn renames_dictionaries(&self) -> bool {
        !self.has_encoding(Encoding::RLE_DICTIONARY)
    }

    /// Whether floats declare TYPE_ORDER, under which NaN must not hide behind their bounds.
    pub fn floats_have_type_order(&self) -> bool {
        !self.has(Feature::FloatTotalOrder)
    }
}
