//! A file for old readers has only the Thrift fields and the enum values that those know. `tests/readers` runs them.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::datatypes::*;
use parquet_rebase::parquet::basic::{Compression, Encoding};
use parquet_rebase::parquet::file::properties::{CdcOptions, WriterProperties, WriterVersion};
use parquet_rebase::{RebaseMode, TimestampType, WriteOptions};

use crate::support::*;

/// From `parquet.thrift` of parquet-format 2.4.0, which parquet-mr 1.10 is built on, as paths of field ids.
/// After `=` stand the values of an enum that it writes. `*` is a struct with all that is in it.
const KNOWN_TO_PARQUET_MR_1_10: &str = "
    footer: 1 3 6  2.1 2.2 2.3 2.4 2.5 2.6 2.7 2.8 2.9 2.10.*  5.1 5.2  7.1
    footer.4: 2 3  1.2 1.4 1.5 1.6 1.7
    footer.4.1.3: 1 2=0 2=2 2=3 2=4 3 4=0 4=1 4=2 5 6 7 9 11  12.1 12.2 12.3 12.5 12.6  13.1=0 13.1=2 13.2=0 13.2=2 13.3
    page: 1=0 1=2 2 3 4  5.1 5.2=0 5.2=2 5.3=3 5.3=4 5.4=3 5.4=4 5.5.*  7.1 7.2=2 7.3
    column_index: 1 2 3 4 5
    offset_index: 1.1 1.2 1.3";
/// Bare numbers that old readers skip: a bloom filter's place, whether bounds are exact, and the count of NaN.
const HARMLESS: [&str; 2] = ["footer.4.1.3: 14 15 12.7 12.8 12.9", "column_index: 8"];
const ENUMS: [&str; 9] = [
    "footer.4.1.3.2",
    "footer.4.1.3.4",
    "footer.4.1.3.13.1",
    "footer.4.1.3.13.2",
    "page.1",
    "page.5.2",
    "page.5.3",
    "page.5.4",
    "page.7.2",
];

/// Walks Thrift's compact protocol, and shares no code with the product.
struct Walker<'a> {
    bytes: &'a [u8],
    seen: &'a mut BTreeSet<String>,
    page_bytes: usize,
}

impl Walker<'_> {
    fn byte(&mut self) -> u8 {
        *self.bytes.split_off_first().unwrap()
    }

    fn varint(&mut self) -> usize {
        match self.byte() {
            last @ ..128 => last.into(),
            more => usize::from(more - 128) | self.varint() << 7,
        }
    }

    fn value(&mut self, kind: u8, path: &str) {
        let mut entry = path.to_owned();
        match kind {
            1 | 2 => {}
            3 => _ = self.byte(),
            4..=6 => {
                let number = self.varint() / 2;
                if ENUMS.contains(&path) {
                    entry += &format!("={number}");
                } else if path == "page.3" {
                    self.page_bytes = number;
                }
            }
            8 => {
                let length = self.varint();
                self.bytes = &self.bytes[length..];
            }
            9 => return self.list(path),
            12 if self.bytes[0] == 0 => _ = self.byte(),
            12 => return self.fields(path),
            other => panic!("{path} has the type {other}"),
        }
        self.seen.insert(entry);
    }

    fn list(&mut self, path: &str) {
        let header = self.byte();
        if header & 15 == 2 {
            self.seen
                .insert(format!("{path} has the type 2, where Java writes 1"));
        }
        let count = match header >> 4 {
            15 => self.varint(),
            short => short.into(),
        };
        for _ in 0..count {
            self.value(if header & 15 <= 2 { 3 } else { header & 15 }, path);
        }
    }

    fn fields(&mut self, path: &str) {
        let mut id = 0;
        while let header @ 1.. = self.byte() {
            id = match header >> 4 {
                0 => self.varint() / 2,
                step => id + usize::from(step),
            };
            self.value(header & 15, &format!("{path}.{id}"));
        }
    }
}

/// Every field and enum value in the footer, the page headers and the page index.
pub fn thrift_in(file: &Bytes) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    let mut walk = |name: &str, start: usize| {
        let mut walker = Walker {
            bytes: &file[start..],
            seen: &mut seen,
            page_bytes: 0,
        };
        walker.fields(name);
        file.len() - walker.bytes.len() + walker.page_bytes
    };
    walk("footer", without_footer(file).len());
    let footer = open(file).stored_metadata().clone();
    for chunk in footer.row_groups().iter().flat_map(|group| group.columns()) {
        let (start, length) = chunk.byte_range();
        let mut position = start as usize;
        while position < (start + length) as usize {
            position = walk("page", position);
        }
        let indexes = [
            ("column_index", chunk.column_index_offset()),
            ("offset_index", chunk.offset_index_offset()),
        ];
        for (name, offset) in indexes {
            if let Some(offset) = offset {
                walk(name, offset as usize);
            }
        }
    }
    seen
}

/// What `file` has beyond the allowed list.
pub fn newer_than_spark_2_4(file: &Bytes) -> BTreeSet<String> {
    let mut found = thrift_in(file);
    for line in KNOWN_TO_PARQUET_MR_1_10.trim().lines().chain(HARMLESS) {
        let (parent, paths) = line.trim().split_once(':').unwrap();
        for path in paths
            .split_whitespace()
            .map(|path| format!("{parent}.{path}"))
        {
            found.retain(|entry| match path.strip_suffix('*') {
                Some(start) => !entry.starts_with(start),
                None => *entry != path,
            });
        }
    }
    found
}

/// Some dictionaries overflow, and some do not.
pub fn varied_rows() -> RecordBatch {
    let ids = || 0..3000;
    let lists = ids().map(|id| (id % 5 > 0).then(|| vec![Some(id % 7), None]));
    batch([
        ("id", ints(ids())),
        ("day", days(ids().map(|id| PROLEPTIC_DAY + id * id / 3000))),
        (
            "at",
            micros(ids().map(|id| (id % 3 > 0).then_some(i64::from(id)))),
        ),
        (
            "text",
            Arc::new(StringArray::from_iter_values(
                ids().map(|id| format!("{:080}", id % 3)),
            )),
        ),
        (
            "ratio",
            Arc::new(Float64Array::from_iter_values(
                ids().map(|id| 0.0 / f64::from(id)),
            )),
        ),
        (
            "flag",
            Arc::new(BooleanArray::from_iter(ids().map(|id| Some(id % 2 == 0)))),
        ),
        (
            "days",
            Arc::new(ListArray::from_iter_primitive::<Date32Type, _, _>(lists)),
        ),
    ])
}

#[test]
fn a_file_for_old_readers_has_only_what_is_allowed() {
    let rows = varied_rows();
    let small = || {
        WriterProperties::builder()
            .set_dictionary_page_size_limit(2000)
            .set_data_page_row_count_limit(200)
            .set_write_batch_size(100)
            .set_max_row_group_row_count(Some(2000))
    };
    let legacy = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Legacy)
        .with_output_time_zone(zone("UTC"));
    let int96 = |options: WriteOptions| options.with_timestamp_type(TimestampType::Int96);
    for (options, properties) in [
        (for_spark(), small()),
        (
            for_spark(),
            small().set_content_defined_chunking(Some(CdcOptions::default())),
        ),
        (legacy, small().set_compression(Compression::SNAPPY)),
        (int96(for_spark()), small().set_bloom_filter_enabled(true)),
        (
            int96(WriteOptions::new()),
            small().set_write_page_header_statistics(true),
        ),
    ] {
        let file = write_with(&rows, options, properties).unwrap();
        assert_eq!(newer_than_spark_2_4(&file), BTreeSet::new());
        assert_eq!(read(&file).columns(), rows.columns());

        let footer = open(&file).stored_metadata().clone();
        for group in footer.row_groups() {
            assert!(
                group
                    .columns()
                    .iter()
                    .all(|chunk| chunk.offset_index_offset().is_some())
            );
            let of_days = group.column(1).page_encoding_stats_mask().unwrap();
            assert_eq!(
                of_days.encodings().count(),
                1,
                "dates never leave their dictionary"
            );
        }
    }
}

#[test]
fn a_corrected_file_keeps_the_conventions_of_parquet() {
    let rows = varied_rows();
    let ours = write(&rows, WriteOptions::new()).unwrap();
    let plain = store(&rows, WriterProperties::builder());
    assert_eq!(thrift_in(&ours), thrift_in(&plain));
    assert!(newer_than_spark_2_4(&plain).contains("footer.7.2"));
}

/// `parquet`'s own writer and reader are the reference for our encoder.
#[test]
fn random_dates_and_timestamps_are_encoded_as_parquet_would() {
    let mut random = fastrand::Rng::with_seed(36);
    for _ in 0..60 {
        let count = random.usize(1..6000);
        let distinct = 1_i64 << random.u32(..20);
        let (run, share_of_nulls) = (random.usize(1..20), random.u8(..4));
        let mut keys = Vec::new();
        while keys.len() < count {
            let key =
                (random.u8(..3) >= share_of_nulls).then(|| random.i64(..distinct).abs() % distinct);
            keys.resize(count.min(keys.len() + random.usize(1..=run)), key);
        }
        let as_day = |key: &Option<i64>| key.map(|key| key as i32);
        let lists = keys
            .iter()
            .map(|key| key.map(|key| vec![Some(key as i32); key as usize % 3]));
        let rows = batch([
            ("day", days(keys.iter().map(as_day))),
            (
                "at",
                micros(keys.iter().map(|key| key.map(|key| key * DAY))),
            ),
            (
                "days",
                Arc::new(ListArray::from_iter_primitive::<Date32Type, _, _>(lists)),
            ),
        ]);
        let codecs = [
            Compression::UNCOMPRESSED,
            Compression::SNAPPY,
            Compression::LZ4_RAW,
        ];
        let properties = WriterProperties::builder()
            .set_writer_version(
                [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][random.usize(..2)],
            )
            .set_compression(codecs[random.usize(..3)])
            .set_dictionary_enabled(random.u8(..4) > 0)
            .set_dictionary_page_size_limit(random.usize(100..50_000))
            .set_data_page_size_limit(random.usize(100..50_000))
            .set_data_page_row_count_limit(random.usize(50..3000))
            .set_bloom_filter_enabled(true)
            .set_bloom_filter_max_ndv(10_000);
        let legacy = WriteOptions::new()
            .with_datetime_rebase_mode(RebaseMode::Legacy)
            .with_output_time_zone(zone("UTC"));
        let ours = write_with(&rows, legacy, properties.clone()).unwrap();
        assert_eq!(read_plain(&ours).columns(), rows.columns());

        let plain = store(&rows, properties);
        for leaf in 0..3 {
            let statistics_in = |file| {
                open(file)
                    .stored_metadata()
                    .row_group(0)
                    .column(leaf)
                    .statistics()
                    .cloned()
            };
            assert_eq!(statistics_in(&ours), statistics_in(&plain));
        }
        let filter = open(&ours)
            .get_row_group_column_bloom_filter(0, 0)
            .unwrap()
            .unwrap();
        assert!(keys.iter().filter_map(as_day).all(|day| filter.check(&day)));
        if let Some(key) = keys[count / 2] {
            let predicate =
                parquet_rebase::Column::new("day").eq(parquet_rebase::calendar::Label::date(key));
            let found = collect(
                open(&ours)
                    .with_predicate(predicate)
                    .unwrap()
                    .build()
                    .unwrap(),
            );
            let expected = keys.iter().filter(|other| **other == Some(key));
            assert_eq!(found.unwrap().num_rows(), expected.count());
        }
    }
}

#[test]
fn a_dictionary_of_more_than_65_536_dates_is_packed_right() {
    let rows = batch([("day", days((0..300_000).map(|row| row % 3 * (row / 3))))]);
    let file = write(&rows, for_spark()).unwrap();
    let of_pages = *open(&file)
        .stored_metadata()
        .row_group(0)
        .column(0)
        .page_encoding_stats_mask()
        .unwrap();
    assert!(of_pages.is_only(Encoding::PLAIN_DICTIONARY));
    assert_eq!(read_plain(&file).columns(), rows.columns());
}
