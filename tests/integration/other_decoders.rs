//! Rebasing what another decoder has read, and writing through Arrow's own trait.

use parquet_rebase::{ErrorKind, ReadOptions, RebaseMode, rebase_batch_with_decision};

use crate::support::*;

#[test]
fn a_decision_treats_int96_columns_by_their_own_mode() {
    let stored = batch([
        ("day", days([HYBRID_DAY])),
        ("int64", micros([HYBRID_MICROS])),
        ("int96", micros([HYBRID_MICROS])),
    ]);
    let file = store(&stored, unmarked());
    let rebased_with = |options: ReadOptions, int96_columns: &[&str]| {
        let builder = open(&file).with_rebase_options(options).unwrap();
        rebase_batch_with_decision(stored.clone(), builder.decision(), int96_columns)
    };

    let like_spark_3_0 = in_los_angeles()
        .with_datetime_rebase_mode(RebaseMode::Corrected)
        .with_int96_rebase_mode(RebaseMode::Legacy);
    let rebased = rebased_with(like_spark_3_0.clone(), &["int96"]).unwrap();
    assert_eq!(values(&rebased["day"]), [i64::from(HYBRID_DAY)]);
    assert_eq!(values(&rebased["int64"]), [HYBRID_MICROS]);
    assert_eq!(values(&rebased["int96"]), [PROLEPTIC_MICROS]);

    assert_eq!(
        rebased_with(like_spark_3_0, &["day"]).unwrap_err().kind(),
        ErrorKind::SchemaMismatch
    );
    assert_eq!(
        rebased_with(ReadOptions::new(), &[]).unwrap_err().kind(),
        ErrorKind::AncientValue
    );
}

#[cfg(feature = "avro")]
#[test]
fn the_avro_writer_is_a_record_batch_writer() {
    use parquet_rebase::arrow::array::RecordBatchWriter;
    use parquet_rebase::avro::{AvroReaderBuilder, AvroWriterBuilder};

    let rows = batch([("day", days([PROLEPTIC_DAY]))]);
    let mut file = Vec::new();
    let mut writer = AvroWriterBuilder::new(rows.schema())
        .with_rebase_options(for_spark())
        .build(&mut file)
        .unwrap();
    RecordBatchWriter::write(&mut writer, &rows).unwrap();
    RecordBatchWriter::close(writer).unwrap();

    let as_stored = ReadOptions::new()
        .with_ignore_footer(true)
        .with_datetime_rebase_mode(RebaseMode::Corrected);
    let reader = AvroReaderBuilder::new()
        .with_rebase_options(as_stored)
        .build(file.as_slice())
        .unwrap();
    assert_eq!(
        values(&collect(reader).unwrap()["day"]),
        [i64::from(HYBRID_DAY)]
    );
}
