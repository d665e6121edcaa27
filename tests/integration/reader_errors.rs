//! What a program learns from a failed read: whose fault it is, and where the value stands.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parquet_rebase::arrow::array::{AsArray, BooleanArray, ListArray, RecordBatch};
use parquet_rebase::arrow::datatypes::{Date32Type, Int32Type};
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicateFn, RowFilter, RowSelection, RowSelector,
};
use parquet_rebase::parquet::errors::Result;
use parquet_rebase::parquet::file::reader::{ChunkReader, Length};
use parquet_rebase::{ArrowReaderBuilder, Error, ParquetRecordBatchReaderBuilder};

use crate::support::*;

/// What the caller's code panics with.
struct CallersBug;

fn assert_is_the_callers_panic(read: impl FnOnce()) {
    assert!(
        catch_unwind(AssertUnwindSafe(read))
            .unwrap_err()
            .is::<CallersBug>()
    );
}

fn panicking_filter() -> RowFilter {
    let panics = |_: RecordBatch| resume_unwind(Box::new(CallersBug));
    RowFilter::new(vec![Box::new(ArrowPredicateFn::new(
        ProjectionMask::all(),
        panics,
    ))])
}

#[derive(Clone)]
struct BreakingInput {
    file: Bytes,
    is_broken: Arc<AtomicBool>,
}

impl BreakingInput {
    fn new() -> Self {
        Self {
            file: load("spark-3.5.10-legacy-micros.parquet"),
            is_broken: Arc::default(),
        }
    }

    fn file(&self) -> &Bytes {
        if self.is_broken.load(Ordering::Relaxed) {
            resume_unwind(Box::new(CallersBug));
        }
        &self.file
    }
}

impl Length for BreakingInput {
    fn len(&self) -> u64 {
        self.file.len() as u64
    }
}

impl ChunkReader for BreakingInput {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.file().get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file().get_bytes(start, length)
    }
}

#[test]
fn a_panic_in_the_callers_filter_or_input_stays_the_callers() {
    let input = BreakingInput::new();
    assert_is_the_callers_panic(|| {
        drop(
            open(&input.file)
                .with_row_filter(panicking_filter())
                .build(),
        )
    });
    assert_is_the_callers_panic(|| {
        drop(decode_pushed(
            &input.file,
            push_builder(&input.file).with_row_filter(panicking_filter()),
        ))
    });

    let mut reader = ParquetRecordBatchReaderBuilder::try_new(input.clone())
        .unwrap()
        .build()
        .unwrap();
    input.is_broken.store(true, Ordering::Relaxed);
    assert_is_the_callers_panic(|| drop(reader.next()));
    assert_is_the_callers_panic(|| drop(ParquetRecordBatchReaderBuilder::try_new(input)));
}

#[cfg(feature = "async")]
#[test]
fn a_panic_in_the_callers_async_input_stays_the_callers() {
    use futures::StreamExt;
    use futures::executor::block_on;
    use futures::future::BoxFuture;
    use parquet_rebase::ParquetRecordBatchStreamBuilder;
    use parquet_rebase::parquet::arrow::arrow_reader::ArrowReaderOptions;
    use parquet_rebase::parquet::arrow::async_reader::AsyncFileReader;
    use parquet_rebase::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

    struct Async(BreakingInput);

    impl AsyncFileReader for Async {
        fn get_bytes(&mut self, range: std::ops::Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
            Box::pin(async move {
                Ok(self
                    .0
                    .file()
                    .slice(range.start as usize..range.end as usize))
            })
        }

        fn get_metadata<'a>(
            &'a mut self,
            _: Option<&'a ArrowReaderOptions>,
        ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
            Box::pin(async move {
                Ok(Arc::new(
                    ParquetMetaDataReader::new().parse_and_finish(self.0.file())?,
                ))
            })
        }
    }

    let input = BreakingInput::new();
    let start = || block_on(ParquetRecordBatchStreamBuilder::new(Async(input.clone())));
    let mut filtered = start()
        .unwrap()
        .with_row_filter(panicking_filter())
        .build()
        .unwrap();
    assert_is_the_callers_panic(|| drop(block_on(filtered.next())));

    let [mut batches, mut groups] = [(); 2].map(|()| start().unwrap().build().unwrap());
    input.is_broken.store(true, Ordering::Relaxed);
    assert_is_the_callers_panic(|| drop(block_on(batches.next())));
    assert_is_the_callers_panic(|| drop(block_on(groups.next_row_group())));
    assert_is_the_callers_panic(|| drop(start()));
}

/// Four row groups of 25 ids. The list of the id 62, which is row 12 of row group 2, has the only ancient day.
fn one_ancient_day() -> Bytes {
    let list_of = |id| Some([Some(0), None, Some(if id == 62 { -353_914 } else { 1 })]);
    let lists = ListArray::from_iter_primitive::<Date32Type, _, _>((0..100).map(list_of));
    store(
        &batch([("id", ints(0..100)), ("days", Arc::new(lists))]),
        unmarked().set_max_row_group_row_count(Some(25)),
    )
}

/// Each `choice` keeps the id 62.
fn narrowed<T>(builder: ArrowReaderBuilder<T>, choice: usize) -> ArrowReaderBuilder<T> {
    let only = |name| ProjectionMask::columns(builder.parquet_schema(), [name]);
    let is_even = |ids: RecordBatch| {
        Ok(BooleanArray::from_unary(
            ids.column(0).as_primitive::<Int32Type>(),
            |id| id % 2 == 0 && id > 24,
        ))
    };
    let even_ids = Box::new(ArrowPredicateFn::new(only("id"), is_even));
    let any_days = Box::new(ArrowPredicateFn::new(only("days"), |days: RecordBatch| {
        Ok(vec![true; days.num_rows()].into())
    }));
    let selection = RowSelection::from(vec![RowSelector::skip(7), RowSelector::select(43)]);
    let builder = builder.with_batch_size(4);
    match choice {
        0 => builder,
        1 => builder
            .with_row_groups(vec![3, 2])
            .with_row_selection(selection)
            .with_offset(3),
        2 => builder
            .with_row_filter(RowFilter::new(vec![even_ids]))
            .with_offset(2)
            .with_limit(30),
        _ => builder.with_row_filter(RowFilter::new(vec![even_ids, any_days])),
    }
}

#[test]
fn an_error_about_a_value_tells_its_column_its_row_group_and_its_row() {
    let file = one_ancient_day();
    let check = |error: Error, way: &str| {
        assert_eq!(
            (error.value(), error.row_group(), error.row()),
            (Some(-353_914), Some(2), Some(12)),
            "{way}"
        );
        assert_eq!(error.column(), Some("days.list.item"), "{way}");
        assert!(
            ProjectionMask::columns(open(&file).parquet_schema(), error.column()).leaf_included(1)
        );
    };
    for choice in 0..4 {
        let blocking = narrowed(open(&file), choice)
            .build()
            .map_err(Error::from)
            .and_then(collect);
        check(blocking.unwrap_err(), &format!("blocking {choice}"));

        for by_row_group in [false, true] {
            let mut decoder = narrowed(push_builder(&file), choice).build().unwrap();
            decoder
                .push_range(0..file.len() as u64, file.clone())
                .unwrap();
            let mut step = || match by_row_group {
                true => match decoder.try_next_reader()? {
                    DecodeResult::Data(reader) => collect(reader).map(drop),
                    other => panic!("{other:?}"),
                },
                false => match decoder.try_decode()? {
                    DecodeResult::Data(_) => Ok(()),
                    other => panic!("{other:?}"),
                },
            };
            let error = std::iter::repeat_with(&mut step)
                .find_map(|outcome| outcome.err())
                .unwrap();
            check(error, &format!("push {choice} {by_row_group}"));
        }

        #[cfg(feature = "async")]
        futures::executor::block_on(async {
            use futures::TryStreamExt;
            let builder = parquet_rebase::ParquetRecordBatchStreamBuilder::new(
                std::io::Cursor::new(file.clone()),
            )
            .await;
            let batches = narrowed(builder.unwrap(), choice)
                .build()
                .unwrap()
                .try_collect::<Vec<_>>()
                .await;
            check(batches.unwrap_err().into(), &format!("async {choice}"));
        });
    }
}

#[cfg(feature = "__test-extras")]
#[test]
fn an_encrypted_file_is_read_with_replace_invalid_utf8_and_again_from_its_metadata() {
    use parquet_rebase::arrow::array::StringArray;
    use parquet_rebase::parquet::arrow::arrow_reader::ArrowReaderOptions;
    use parquet_rebase::parquet::encryption::{
        decrypt::FileDecryptionProperties, encrypt::FileEncryptionProperties,
    };
    use parquet_rebase::{ArrowReaderMetadata, ReadOptions};

    let key = b"0123456789012345".to_vec();
    let encryption = FileEncryptionProperties::builder(key.clone())
        .build()
        .unwrap();
    let rows = batch([
        ("name", Arc::new(StringArray::from(vec!["café"]))),
        ("day", days([HYBRID_DAY])),
    ]);
    let file = store(
        &rows,
        legacy_in("UTC").with_file_encryption_properties(encryption),
    );
    let with_key = ArrowReaderOptions::new()
        .with_file_decryption_properties(FileDecryptionProperties::builder(key).build().unwrap());

    let replacing = ReadOptions::new().with_replace_invalid_utf8(true);
    let first = ArrowReaderMetadata::load(&file, with_key)
        .unwrap()
        .with_rebase_options(replacing)
        .unwrap();
    let again = ArrowReaderMetadata::try_new(first.metadata().clone(), Default::default()).unwrap();
    for metadata in [first, again] {
        let read = collect(
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata)
                .build()
                .unwrap(),
        )
        .unwrap();
        assert_eq!(
            (&read["name"], values(&read["day"])),
            (&rows["name"], vec![i64::from(PROLEPTIC_DAY)])
        );
    }
}
