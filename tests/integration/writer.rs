//! Modes, footer keys and INT96 in the writers.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::parquet::arrow::arrow_reader as plain;
use parquet_rebase::parquet::basic::{Compression, Encoding, Type};
use parquet_rebase::parquet::file::metadata::KeyValue;
use parquet_rebase::parquet::file::statistics::Statistics;
use parquet_rebase::*;

use crate::support::*;

fn writer(rows: &RecordBatch, options: WriteOptions) -> ArrowWriter<Vec<u8>> {
    let options = ArrowWriterOptions::new().with_rebase_options(options);
    ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap()
}

#[test]
fn the_footer_names_each_legacy_mode_and_the_zone() {
    let keys = |options: WriteOptions| {
        let options = options.with_output_time_zone(zone("+05:30"));
        let file = write(&batch([("id", ints([1]))]), options).unwrap();
        ["spark.version", "legacyDateTime", "legacyINT96", "timeZone"]
            .map(|key| footer_key(&file, key).unwrap_or("-".into()))
    };
    assert_eq!(
        keys(WriteOptions::new().with_datetime_rebase_mode(RebaseMode::Corrected)),
        ["3.5.0", "-", "-", "-"]
    );
    assert_eq!(
        keys(WriteOptions::new().with_int96_rebase_mode(RebaseMode::Legacy)),
        ["3.5.0", "-", "", "GMT+05:30"]
    );
    // An INT96 mode that is not set follows the other.
    assert_eq!(
        keys(WriteOptions::new().with_datetime_rebase_mode(RebaseMode::Legacy)),
        keys(for_spark())
    );
    assert_eq!(keys(for_spark()), ["3.5.0", "", "", "GMT+05:30"]);
}

#[test]
fn writes_that_spark_2_4_would_misread_are_refused() {
    let in_paris = WriteOptions::new().with_output_time_zone(zone("Europe/Paris"));
    let days = batch([("day", days([PROLEPTIC_DAY]))]);
    assert_mentions(
        write(&days, in_paris.clone()).unwrap_err(),
        &["`for_spark_2_4`"],
    );
    let of_a_session =
        WriteOptions::from_spark_options([("spark.sql.session.timeZone", "Europe/Paris")]);
    write(&days, of_a_session.unwrap()).unwrap();

    let legacy = in_paris.with_datetime_rebase_mode(RebaseMode::Legacy);
    let zoneless = |value| {
        batch([(
            "at",
            Arc::new(arrow::array::TimestampMicrosecondArray::from(vec![value])),
        )])
    };
    write(&zoneless(0), legacy.clone()).unwrap();
    assert_mentions(
        write(&zoneless(PROLEPTIC_MICROS), legacy).unwrap_err(),
        &["1001-01-01", "`zoneless_as_wall_clock`"],
    );
}

#[test]
fn stale_calendar_keys_never_reach_the_file() {
    let stale = "org.apache.spark.legacyDateTime";
    let rows = batch([("day", days([0]))]);
    let schema = rows.schema().as_ref().clone();
    let schema = Arc::new(schema.with_metadata([(stale, ""), ("owner", "me")]));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), schema, Some(legacy_in("UTC").build())).unwrap();
    writer.append_key_value_metadata(KeyValue::new(stale.to_owned(), String::new()));
    writer.write(&rows).unwrap();
    let file = Bytes::from(writer.into_inner().unwrap());

    let plain = plain::ParquetRecordBatchReaderBuilder::try_new(file.clone()).unwrap();
    assert!(!plain.schema().metadata().contains_key(stale));
    assert!(plain.schema().metadata().contains_key("owner"));
    assert_eq!(read(&file).columns(), rows.columns());
}

#[test]
fn a_rejected_batch_adds_no_rows_and_leaves_the_writer_usable() {
    let rows = |day: i32| batch([("at", micros([0])), ("day", days([day]))]);
    let refusing = WriteOptions::new().with_datetime_rebase_mode(RebaseMode::Exception);
    for options in [
        refusing.clone(),
        refusing.with_timestamp_type(TimestampType::Int96),
    ] {
        let mut writer = writer(&rows(0), options);
        writer.write(&rows(1)).unwrap();
        assert_mentions(
            writer.write(&rows(PROLEPTIC_DAY)).unwrap_err(),
            &["\"day\"", "0001-01-01", "`datetime_rebase_mode`"],
        );
        let text = Arc::new(StringArray::from(vec!["x"]));
        let of_another_type = batch([("at", micros([0])), ("day", text)]);
        assert!(writer.write(&of_another_type).is_err());
        writer.write(&rows(2)).unwrap();

        let file = writer.into_inner().unwrap().into();
        assert_eq!(values(&read(&file)["day"]), [1, 2]);
    }
}

#[test]
fn missing_labels_move_are_counted_and_can_be_refused() {
    // 1582-10-04, 05, 14 and 15.
    let given = [-141_438, -141_437, -141_428, -141_427];
    let rows = batch([
        ("day", days(given)),
        ("at", micros(given.map(|day| i64::from(day) * DAY + 5))),
    ]);
    let mut writer = writer(
        &rows,
        WriteOptions::for_spark_2_4(TimeZone::UTC).with_allow_moved_labels(true),
    );
    writer.write(&rows).unwrap();
    assert_eq!(writer.moved_labels(), 4);
    let stored = read_plain(&writer.into_inner().unwrap().into());
    // The hybrid 1582-10-04, and three times 1582-10-15.
    let expected = [-141_428, -141_427, -141_427, -141_427];
    assert_eq!(values(&stored["day"]), expected);
    assert_eq!(values(&stored["at"]), expected.map(|day| day * DAY + 5));
    assert_eq!(rows["day"].as_ref(), days(given).as_ref());
    assert_mentions(write(&rows, for_spark()).unwrap_err(), &["1582-10-05"]);
}

#[test]
fn int96_honours_the_properties_and_has_no_bounds() {
    let evening = 1_577_919_600_000_000;
    let night = 1_577_926_800_000_000;
    let rows = batch([("at", micros([night, evening, night, night, 0]))]);
    let properties = marked(&[("owner.name", "me")])
        .set_max_row_group_row_count(Some(2))
        .set_compression(Compression::SNAPPY);
    let options = for_spark().with_timestamp_type(TimestampType::Int96);
    let file = write_with(&rows, options, properties).unwrap();

    let footer = open(&file).stored_metadata().clone();
    assert_eq!(footer.num_row_groups(), 3);
    let chunk = footer.row_group(0).column(0);
    assert_eq!(chunk.column_type(), Type::INT96);
    assert_eq!(chunk.compression(), Compression::SNAPPY);
    let encodings = Vec::from_iter(chunk.encodings());
    assert!(encodings.contains(&Encoding::PLAIN_DICTIONARY));

    let Some(Statistics::Int96(bounds)) = chunk.statistics() else {
        panic!("no statistics")
    };
    assert_eq!((bounds.min_opt(), bounds.null_count_opt()), (None, Some(0)));
    assert_eq!(footer_key(&file, "owner.name").unwrap(), "me");
    assert_eq!(read(&file).columns(), rows.columns());
}

#[test]
fn digits_are_dropped_only_on_request() {
    let rows = batch([("at", nanos([-1_000_001]))]);
    assert_eq!(
        values(&read_plain(&as_int96(&rows, for_spark()))["at"]),
        [-1_000_001]
    );
    for (kind, floored) in [(TimestampType::Micros, -1001), (TimestampType::Millis, -2)] {
        let options = for_spark().with_timestamp_type(kind);
        assert_mentions(
            write(&rows, options.clone()).unwrap_err(),
            &["\"at\"", "`allow_truncation`"],
        );
        assert_eq!(
            values(&read_plain(&write(&rows, options.with_allow_truncation(true)).unwrap())["at"]),
            [floored]
        );
    }
}

#[cfg(feature = "__test-extras")]
#[test]
fn encryption_is_refused_with_int96_and_works_without() {
    use parquet::encryption::{
        decrypt::FileDecryptionProperties, encrypt::FileEncryptionProperties,
    };
    const KEY: [u8; 16] = [7; 16];

    let encrypted = || {
        let encryption = FileEncryptionProperties::builder(KEY.to_vec()).build();
        marked(&[]).with_file_encryption_properties(encryption.unwrap())
    };
    let rows = batch([("at", micros([PROLEPTIC_MICROS]))]);
    let legacy = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Legacy)
        .with_output_time_zone(TimeZone::UTC);

    let with_int96 = legacy.clone().with_timestamp_type(TimestampType::Int96);
    let refusal = write_with(&rows, with_int96, encrypted());
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Unsupported);

    let file = write_with(&rows, legacy, encrypted()).unwrap();
    let decryption = FileDecryptionProperties::builder(KEY.to_vec()).build();
    let options =
        plain::ArrowReaderOptions::new().with_file_decryption_properties(decryption.unwrap());
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options);
    let builder = builder
        .unwrap()
        .with_predicate(Column::new("at").lt("1002-01-01T00:00Z"))
        .unwrap();
    assert_eq!(
        collect(builder.build().unwrap()).unwrap().columns(),
        rows.columns()
    );
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_writer_writes_the_same_bytes() {
    let rows = batch([("at", micros([PROLEPTIC_MICROS, 0, 1]))]);
    let properties = || marked(&[]).set_max_row_group_row_count(Some(2));
    for kind in [TimestampType::Int96, TimestampType::Micros] {
        let rebase = for_spark().with_timestamp_type(kind);
        let mut file = Vec::new();
        let options = ArrowWriterOptions::new()
            .with_rebase_options(rebase.clone())
            .with_properties(properties().build());
        let mut writer =
            AsyncArrowWriter::try_new_with_options(&mut file, rows.schema(), options).unwrap();
        writer.write(&rows).await.unwrap();
        writer.close().await.unwrap();
        assert_eq!(file, write_with(&rows, rebase, properties()).unwrap());
    }
}

#[test]
fn runs_in_a_required_field_keep_their_values_when_converted() {
    let runs = RunArray::try_new(&Int32Array::from(vec![2]), &nanos([5000])).unwrap();
    let inner =
        RecordBatch::try_from_iter_with_nullable([("at", Arc::new(runs) as _, false)]).unwrap();
    let rows = batch([("s", Arc::new(StructArray::from(inner.clone())))]);
    for kind in [TimestampType::Int96, TimestampType::Micros] {
        let written = |rows| read(&write(rows, for_spark().with_timestamp_type(kind)).unwrap());
        assert_eq!(values(&written(&rows)["s"].as_struct()["at"]), [5, 5]);
        assert_eq!(values(&written(&inner)["at"]), [5, 5]);
    }
}

#[test]
fn a_converted_column_loses_its_extension_type() {
    let uuids = FixedSizeBinaryArray::try_from_iter([[7; 16]].into_iter()).unwrap();
    let field = arrow::datatypes::Field::new("id", uuids.data_type().clone(), true);
    let schema = arrow::datatypes::Schema::new(vec![
        field.with_metadata([("ARROW:extension:name", "arrow.uuid")]),
    ]);
    let rows = RecordBatch::try_new(schema.into(), vec![Arc::new(uuids)]).unwrap();
    let file = write(&rows, for_spark()).unwrap();
    assert_eq!(
        read_plain(&file).schema().field(0).extension_type_name(),
        None
    );
}

#[test]
fn a_supplied_schema_that_the_values_would_not_be_encoded_in_is_refused() {
    use parquet_rebase::arrow::array::Decimal128Array;
    use parquet_rebase::parquet::schema::parser::parse_message_type;
    use parquet_rebase::parquet::schema::types::SchemaDescriptor;

    let write_as = |field: &str, rows: &RecordBatch| {
        let root = parse_message_type(&format!("message m {{ {field} }}")).unwrap();
        let schema = SchemaDescriptor::new(root.into());
        let options = ArrowWriterOptions::new().with_parquet_schema(schema);
        let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options)?;
        writer.write(rows)?;
        writer.into_inner()
    };
    let decimals = Decimal128Array::from(vec![Some(1), None])
        .with_precision_and_scale(20, 0)
        .unwrap();
    let rows = batch([("c", Arc::new(decimals) as _)]);
    let required = "required fixed_len_byte_array(9) c (DECIMAL(20, 0));";
    let refused = [
        (
            "optional fixed_len_byte_array(16) c (DECIMAL(20, 0));",
            "FIXED_LEN_BYTE_ARRAY(16)",
        ),
        ("optional binary c (DECIMAL(20, 0));", "BYTE_ARRAY"),
        (
            "repeated fixed_len_byte_array(9) c (DECIMAL(20, 0));",
            "nesting",
        ),
        (required, "holds a null"),
    ];
    for (field, cause) in refused {
        assert_mentions(
            write_as(field, &rows).unwrap_err(),
            &["column \"c\"", cause],
        );
    }
    let without_nulls = rows.slice(0, 1);
    let file = write_as(required, &without_nulls).unwrap();
    assert_eq!(read_plain(&file.into()).columns(), without_nulls.columns());
}
