//! Datasets in a store in memory, whose requests are watched. `tests/stores` has the tests against real servers.

mod every_request;
mod failures;
mod in_place;
mod listing;
mod locks;
mod requests;
#[path = "../../../benches/support/watched_store.rs"]
mod watched_store;
mod workers;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use futures::executor::block_on;
use parquet_rebase::arrow::array::{Int64Array, RecordBatch};
use parquet_rebase::dataset::{
    ConvertOptions, ConvertSummary, Dataset, OpenOptions, Outcome, ScanOptions, StorageOptions,
};
use parquet_rebase::object_store::memory::InMemory;
use parquet_rebase::object_store::path::Path;
use parquet_rebase::object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parquet_rebase::{Column, Error, ErrorKind, WriteOptions};

use crate::support::*;
use watched_store::{Fault, Request, Verb, WatchedStore};

/// The bucket `s3://lake`.
#[derive(Clone)]
struct Lake {
    memory: Arc<InMemory>,
    store: WatchedStore,
}

impl Lake {
    fn new() -> Self {
        Self::of(InMemory::new())
    }

    fn of(memory: InMemory) -> Self {
        let memory = Arc::new(memory);
        Self {
            store: WatchedStore::new(memory.clone()),
            memory,
        }
    }

    /// The same objects, behind a connection with these `faults`.
    fn with_faults(
        &self,
        faults: impl Fn(usize, &Request) -> Option<Fault> + Send + Sync + 'static,
    ) -> Self {
        let mut store = WatchedStore::new(self.memory.clone());
        store.faults = Arc::new(faults);
        Self {
            store,
            ..self.clone()
        }
    }

    fn put(&self, key: &str, contents: impl Into<Bytes>) -> &Self {
        block_on(
            self.memory
                .put(&Path::parse(key).unwrap(), contents.into().into()),
        )
        .unwrap();
        self
    }

    /// Every object under `folder`, by its key from there.
    fn tree(&self, folder: &str) -> BTreeMap<String, Bytes> {
        let objects: Vec<ObjectMeta> =
            block_on(self.memory.list(Some(&folder.into())).try_collect()).unwrap();
        let mut tree = BTreeMap::new();
        for object in objects {
            let contents =
                block_on(async { self.memory.get(&object.location).await?.bytes().await });
            tree.insert(
                object.location.as_ref()[folder.len() + 1..].to_owned(),
                contents.unwrap(),
            );
        }
        tree
    }

    fn storage(&self) -> Result<StorageOptions, Error> {
        StorageOptions::new()
            .with_option("lock_seconds", "2")?
            .with_option("max_single_upload_mib", "8")?
            .with_object_store("s3://lake", Arc::new(self.store.clone()))
    }

    fn open(&self, url: &str) -> Result<Dataset, Error> {
        Dataset::open_with_options(
            [url],
            &OpenOptions::new().with_storage_options(self.storage()?),
        )
    }

    fn scan(&self, url: &str, options: ScanOptions) -> Result<RecordBatch, Error> {
        collect(self.open(url)?.scan(options)?)
    }

    /// Converts `in` into `out`. The failure of a file is an error too.
    fn convert(&self, options: &ConvertOptions) -> Result<ConvertSummary, Error> {
        let mut failure = None;
        let summary =
            self.open("s3://lake/in")?
                .convert("s3://lake/out", options, |_, outcome| {
                    if let Outcome::Failed(error) = outcome {
                        failure = Some(error.clone());
                    }
                })?;
        failure.map_or(Ok(summary), Err)
    }

    fn take_gets(&self) -> Vec<Request> {
        let mut requests = self.store.take_requests();
        requests.retain(|request| request.verb == Verb::Get);
        requests
    }
}

fn to_corrected() -> ConvertOptions {
    ConvertOptions::new(WriteOptions::new())
}

/// A legacy file whose ids count up from 0 and whose days are all 0001-01-01. It takes 12 bytes a row.
fn legacy_file(rows: i32) -> Bytes {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = Int64Array::from_iter_values((0..rows).map(|_| random.i64(..)));
    let columns = [
        ("id", ints(0..rows)),
        ("noise", Arc::new(noise) as _),
        ("day", days((0..rows).map(|_| HYBRID_DAY))),
    ];
    let properties = legacy_in("UTC")
        .set_dictionary_enabled(false)
        .set_column_dictionary_enabled("day".into(), true);
    store(
        &batch(columns),
        properties.set_max_row_group_row_count(Some(500_000)),
    )
}

/// Plain `parquet` finds the rows of [`legacy_file`] in `file`, with the right day.
#[track_caller]
fn assert_is_corrected(file: &Bytes, rows: usize) {
    let found = read_plain(file);
    assert!(values(&found["id"]).into_iter().eq(0..rows as i64));
    assert!(
        values(&found["day"])
            .iter()
            .all(|day| *day == i64::from(PROLEPTIC_DAY))
    );
}
