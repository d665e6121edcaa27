//! Builds odd but valid files at random, converts them, and compares their rows in `parquet`'s record reader.
//!
//! That reader shares no code with ours, nor with the Arrow reader that we wrap.

use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use parquet_rebase::WriteOptions;
use parquet_rebase::dataset::{Codec, ConvertOptions, Dataset, Outcome};
use parquet_rebase::parquet::basic::{Compression, ConvertedType, Repetition};
use parquet_rebase::parquet::column::writer::ColumnWriter;
use parquet_rebase::parquet::data_type::{ByteArray, Int96};
use parquet_rebase::parquet::file::properties::{WriterProperties, WriterVersion};
use parquet_rebase::parquet::file::reader::{FileReader, SerializedFileReader};
use parquet_rebase::parquet::file::writer::SerializedFileWriter;
use parquet_rebase::parquet::record::Field;
use parquet_rebase::parquet::schema::parser::parse_message_type;
use parquet_rebase::parquet::schema::types::{ColumnDescriptor, Type};

use crate::support::*;

const FILES: u64 = 150;
const JULIAN_DAY_OF_1970: i64 = 2_440_588;
/// The physical type and the annotation of each kind of leaf.
const LEAF_TYPES: [(&str, &str); 13] = [
    ("int32", "(DATE)"),
    ("int96", ""),
    ("int64", "(TIMESTAMP_MICROS)"),
    ("int64", "(TIMESTAMP_MILLIS)"),
    ("binary", "(UTF8)"),
    ("boolean", ""),
    ("int32", "(DECIMAL(5, 2))"),
    ("int64", "(DECIMAL(5, 2))"),
    ("binary", "(DECIMAL(5, 2))"),
    ("binary", "(DECIMAL(30, 2))"),
    ("fixed_len_byte_array(3)", "(DECIMAL(5, 2))"),
    ("fixed_len_byte_array(9)", "(DECIMAL(5, 2))"),
    ("fixed_len_byte_array(16)", "(DECIMAL(20, 2))"),
];

fn leaf_text(random: &mut Rng, repetition: &str, name: &str) -> String {
    let (physical, annotation) = random.choice(LEAF_TYPES).unwrap();
    format!("{repetition} {physical} {name} {annotation};")
}

/// One field of a schema, in any of the layouts that writers have used.
fn field_text(random: &mut Rng, name: &str, depth: u32) -> String {
    let repetition = random.choice(["optional", "required"]).unwrap();
    if depth == 0 {
        return leaf_text(random, repetition, name);
    }
    let key_repetition = random.choice(["optional", "required"]).unwrap();
    let (annotation, inner) = match random.u32(0..7) {
        0 => return leaf_text(random, repetition, name),
        // The specification allows a bare repeated field only outside lists and maps.
        1 if name != "value" && name != "element" => return leaf_text(random, "repeated", name),
        2 => (
            "",
            field_text(random, "a", depth - 1) + &field_text(random, "b", depth - 1),
        ),
        3 => (
            "(LIST)",
            format!(
                "repeated group list {{ {} }}",
                field_text(random, "element", depth - 1)
            ),
        ),
        4 => ("(LIST)", leaf_text(random, "repeated", "array")),
        5 => (
            "(MAP)",
            format!(
                "repeated group key_value {{ {} }}",
                leaf_text(random, "required", "key")
            ),
        ),
        _ => {
            let pair =
                leaf_text(random, key_repetition, "key") + &field_text(random, "value", depth - 1);
            (
                "(MAP)",
                format!("repeated group map (MAP_KEY_VALUE) {{ {pair} }}"),
            )
        }
    };
    format!("{repetition} group {name} {annotation} {{ {inner} }}")
}

/// The levels of one leaf in one row group.
#[derive(Clone, Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
}

/// Where in a row the next entry of a leaf stands.
#[derive(Clone, Copy, Default)]
struct Place {
    definition: i16,
    repetition: i16,
    lists_above: i16,
}

fn count_leaves(node: &Type) -> usize {
    if node.is_primitive() {
        1
    } else {
        node.get_fields()
            .iter()
            .map(|field| count_leaves(field))
            .sum()
    }
}

/// Adds one random value of `node` to the levels of its `leaves`.
fn add_value(random: &mut Rng, node: &Type, mut place: Place, leaves: &mut [Levels]) {
    let repetition = node.get_basic_info().repetition();
    let occurrences = match repetition {
        Repetition::REPEATED => random.usize(0..3),
        Repetition::OPTIONAL if node.name() != "key" => usize::from(random.u32(0..4) > 0),
        _ => 1,
    };
    if occurrences == 0 {
        add_entry(place, leaves);
        return;
    }
    place.definition += i16::from(repetition != Repetition::REQUIRED);
    place.lists_above += i16::from(repetition == Repetition::REPEATED);
    for _ in 0..occurrences {
        add_contents(random, node, place, leaves);
        place.repetition = place.lists_above;
    }
}

fn add_contents(random: &mut Rng, node: &Type, place: Place, leaves: &mut [Levels]) {
    if node.is_primitive() {
        add_entry(place, leaves);
        return;
    }
    let mut first = 0;
    for field in node.get_fields() {
        let end = first + count_leaves(field);
        add_value(random, field, place, &mut leaves[first..end]);
        first = end;
    }
}

fn add_entry(place: Place, leaves: &mut [Levels]) {
    for leaf in leaves {
        leaf.definition.push(place.definition);
        leaf.repetition.push(place.repetition);
    }
}

/// A stored value for `column`. Half the dates and timestamps are ancient.
fn random_number(random: &mut Rng, column: &ColumnDescriptor, is_int96: bool) -> i64 {
    let ancient = match column.converted_type() {
        ConvertedType::DATE => Some(HYBRID_DAY.into()),
        ConvertedType::TIMESTAMP_MILLIS => Some(HYBRID_MICROS.div_euclid(1000)),
        ConvertedType::TIMESTAMP_MICROS => Some(HYBRID_MICROS),
        _ => is_int96.then_some(HYBRID_MICROS),
    };
    match ancient {
        Some(ancient) if random.bool() => ancient,
        _ => random.i64(-30_000..30_000),
    }
}

fn int96(micros: i64) -> Int96 {
    let nanos = (micros.rem_euclid(DAY) * 1000) as u64;
    Int96::from(vec![
        nanos as u32,
        (nanos >> 32) as u32,
        (micros.div_euclid(DAY) + JULIAN_DAY_OF_1970) as u32,
    ])
}

fn bytes_of(number: i64, column: &ColumnDescriptor) -> ByteArray {
    if column.converted_type() == ConvertedType::UTF8 {
        return number.to_string().into_bytes().into();
    }
    let width = if column.type_length() > 0 {
        column.type_length() as usize
    } else {
        2 + number as usize % 3
    };
    i128::from(number).to_be_bytes()[16 - width..]
        .to_vec()
        .into()
}

fn write_leaf(
    random: &mut Rng,
    writer: &mut ColumnWriter,
    column: &ColumnDescriptor,
    levels: &Levels,
) {
    let is_int96 = matches!(writer, ColumnWriter::Int96ColumnWriter(_));
    let count = levels
        .definition
        .iter()
        .filter(|level| **level == column.max_def_level())
        .count();
    let numbers: Vec<i64> = (0..count)
        .map(|_| random_number(random, column, is_int96))
        .collect();
    macro_rules! write_as {
        ($writer:expr, $convert:expr) => {{
            let values: Vec<_> = numbers.iter().copied().map($convert).collect();
            $writer
                .write_batch(&values, Some(&levels.definition), Some(&levels.repetition))
                .unwrap()
        }};
    }
    match writer {
        ColumnWriter::BoolColumnWriter(typed) => write_as!(typed, |number| number % 2 == 0),
        ColumnWriter::Int32ColumnWriter(typed) => write_as!(typed, |number| number as i32),
        ColumnWriter::Int64ColumnWriter(typed) => write_as!(typed, |number| number),
        ColumnWriter::Int96ColumnWriter(typed) => write_as!(typed, int96),
        ColumnWriter::ByteArrayColumnWriter(typed) => {
            write_as!(typed, |number| bytes_of(number, column))
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(typed) => {
            write_as!(typed, |number| bytes_of(number, column).into())
        }
        _ => unreachable!("no leaf is a float"),
    };
}

fn random_properties(random: &mut Rng) -> WriterProperties {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    let keys = [
        ("org.apache.spark.version", "2.4.8"),
        ("org.apache.spark.timeZone", LOS_ANGELES),
    ];
    marked(&keys)
        .set_compression(random.choice(codecs).unwrap())
        .set_writer_version(
            random
                .choice([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0])
                .unwrap(),
        )
        .set_dictionary_enabled(random.bool())
        .set_offset_index_disabled(random.bool())
        .set_write_batch_size(3)
        .set_data_page_row_count_limit(random.usize(2..20))
        .build()
}

/// A legacy file from Los Angeles, and its schema as text.
fn random_file(random: &mut Rng) -> (Bytes, String) {
    let fields = ["x", "y", "z"].map(|name| field_text(random, name, 2));
    let text = format!("message odd {{ {} }}", fields.join(" "));
    let schema = Arc::new(parse_message_type(&text).unwrap());
    let mut file = SerializedFileWriter::new(
        Vec::new(),
        schema.clone(),
        Arc::new(random_properties(random)),
    )
    .unwrap();
    let columns = file.schema_descr().columns().to_vec();

    for _ in 0..random.u32(1..3) {
        let mut leaves = vec![Levels::default(); columns.len()];
        for _ in 0..random.u32(1..15) {
            add_contents(random, &schema, Place::default(), &mut leaves);
        }
        let mut group = file.next_row_group().unwrap();
        for (column, levels) in columns.iter().zip(&leaves) {
            let mut writer = group.next_column().unwrap().unwrap();
            write_leaf(random, writer.untyped(), column, levels);
            writer.close().unwrap();
        }
        group.close().unwrap();
    }
    (file.into_inner().unwrap().into(), text)
}

/// A value as text that does not show how it is stored. Instants are in milliseconds.
fn plain_text(value: &Field) -> String {
    let parts: Vec<String> = match value {
        Field::Group(row) => row
            .get_column_iter()
            .map(|(name, field)| format!("{name}: {}", plain_text(field)))
            .collect(),
        Field::ListInternal(list) => list.elements().iter().map(plain_text).collect(),
        Field::MapInternal(map) => map
            .entries()
            .iter()
            .map(|(key, value)| plain_text(key) + "=" + &plain_text(value))
            .collect(),
        Field::Date(days) => return days.to_string(),
        Field::TimestampMillis(millis) => return millis.to_string(),
        Field::TimestampMicros(micros) => return micros.div_euclid(1000).to_string(),
        other => return other.to_string(),
    };
    format!("[{}]", parts.join(", "))
}

fn stored_rows(file: Bytes) -> String {
    let reader = SerializedFileReader::new(file).unwrap();
    let rows = reader
        .get_row_iter(None)
        .unwrap()
        .map(|row| plain_text(&Field::Group(row.unwrap())));
    rows.collect::<Vec<_>>().join("\n")
}

fn converted(input: &Bytes, options: ConvertOptions, schema: &str) -> Bytes {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out");
    std::fs::write(folder.path().join("in"), input).unwrap();
    let on_file = |_: &_, outcome: &Outcome| {
        assert!(
            matches!(outcome, Outcome::Converted { .. }),
            "{outcome:?} {schema}"
        )
    };
    Dataset::open([folder.path().join("in")])
        .unwrap()
        .convert(&output, &options.with_verify(true), on_file)
        .unwrap();
    std::fs::read(output).unwrap().into()
}

#[test]
fn a_conversion_changes_the_ancient_values_and_nothing_else() {
    let mut files_with_changes = 0;
    for seed in 0..FILES {
        let (input, schema) = random_file(&mut Rng::with_seed(seed));
        let hybrid = stored_rows(input.clone());
        let proleptic = hybrid
            .replace(&HYBRID_DAY.to_string(), &PROLEPTIC_DAY.to_string())
            .replace(
                &HYBRID_MICROS.div_euclid(1000).to_string(),
                &PROLEPTIC_MICROS.div_euclid(1000).to_string(),
            );
        files_with_changes += u64::from(proleptic != hybrid);

        let to_corrected = ConvertOptions::new(WriteOptions::new());
        let conversions = [
            (to_corrected.clone(), &proleptic),
            (to_corrected.with_compression(Codec::Gzip), &proleptic),
            (ConvertOptions::new(for_spark()), &hybrid),
        ];
        for (options, expected) in conversions {
            assert_eq!(
                &stored_rows(converted(&input, options, &schema)),
                expected,
                "seed {seed}: {schema}"
            );
        }
    }
    assert!(files_with_changes > FILES / 2);
}
