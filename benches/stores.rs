//! Prints what jobs cost on a store that takes 30 ms for each request.

mod support;
#[path = "support/watched_store.rs"]
mod watched_store;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parquet_rebase::arrow::array::{ArrayRef, Int64Array};
use parquet_rebase::dataset::{ConvertOptions, Dataset, OpenOptions, ScanOptions, StorageOptions};
use parquet_rebase::object_store::local::LocalFileSystem;
use parquet_rebase::{Column, WriteOptions};
use peak_alloc::PeakAlloc;
use support::report::{Goal, heading, is_chosen, row, timed};
use support::workload::{Storage::*, *};
use watched_store::WatchedStore;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const LATENCY: Duration = Duration::from_millis(30);
const MIB: f64 = (1 << 20) as f64;

/// A folder on the disk as the bucket `s3://lake`, so that its objects do not count as heap.
struct Lake<'a> {
    folder: &'a Path,
    store: WatchedStore,
}

impl Lake<'_> {
    fn open(&self, table: &str, options: StorageOptions) -> Dataset {
        let storage = options
            .with_object_store("s3://lake", Arc::new(self.store.clone()))
            .unwrap();
        self.store.take_requests();
        let options = OpenOptions::new().with_storage_options(storage);
        Dataset::open_with_options([format!("s3://lake/{table}")], &options).unwrap()
    }

    /// Makes `table` a folder with this many `copies` of the file `file`.
    fn fill(&self, table: &str, copies: usize) {
        std::fs::create_dir(self.folder.join(table)).unwrap();
        for number in 0..copies {
            let copy = self.folder.join(table).join(number.to_string());
            std::fs::hard_link(self.folder.join("file"), copy).unwrap();
        }
        std::fs::remove_file(self.folder.join("file")).unwrap();
    }
}

fn main() {
    if !is_chosen("stores") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut store = WatchedStore::new(Arc::new(LocalFileSystem::new_with_prefix(&folder).unwrap()));
    store.latency = LATENCY;
    let lake = Lake {
        folder: folder.path(),
        store,
    };
    inspect(&lake);
    point_filter(&lake);
    convert(&lake);
}

fn inspect(lake: &Lake) {
    const FILES: usize = 2000;
    let rows = mixed_table(&[Date, Micros], Values::Modern, 10_000, 12);
    write_legacy(&lake.folder.join("file"), &rows, Micros);
    lake.fill("modern", FILES);

    let seconds_with = |options| {
        let inspect_all = || {
            lake.open("modern", options)
                .inspect_all(|_, report| report.map(|report| assert!(!report.is_affected())))
        };
        timed(|| inspect_all().unwrap()).as_secs_f64()
    };
    let one_at_a_time = seconds_with(
        StorageOptions::new()
            .with_option("max_concurrent_requests", "1")
            .unwrap(),
    );
    let ours = seconds_with(StorageOptions::new());
    let requests = lake.store.take_requests().len() as f64;

    heading("Inspect 2,000 files that statistics clear", "Beside");
    let case = "Time, beside one request at a time";
    row(
        case,
        Goal::FasterBy(20.0),
        [ours, one_at_a_time],
        "s",
        ours / one_at_a_time,
    );
    let files = FILES as f64;
    row(
        "Requests, beside files",
        Goal::AtMost(1.1),
        [requests, files],
        "",
        requests / files,
    );
}

fn point_filter(lake: &Lake) {
    const FILES: i64 = 8;
    const ROWS_PER_FILE: i64 = 2_500_000;
    let folder = lake.folder.join("sorted");
    std::fs::create_dir(&folder).unwrap();
    let mut table_bytes = 0;
    for number in 0..FILES {
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(
            number * ROWS_PER_FILE..(number + 1) * ROWS_PER_FILE,
        ));
        let ancient = |storage| temporal(storage, Values::ShuffledAncient, ids.len());
        let file = folder.join(number.to_string());
        write_legacy(
            &file,
            &table(vec![ids.clone(), ancient(Date), ancient(Int96)], 10),
            Int96,
        );
        table_bytes += file.metadata().unwrap().len();
    }

    let point = ScanOptions::new().with_predicate(Column::new("c0").eq(12_345_678));
    let scan = lake
        .open("sorted", StorageOptions::new())
        .scan(point)
        .unwrap();
    assert_eq!(count_rows(scan.map(Result::unwrap)), 1);
    let requests = lake.store.take_requests();
    let read: u64 = requests.iter().map(|request| request.bytes).sum();
    println!(
        "\n| Point filter on a sorted key | Read | Of the table's | Share | Goal |\n|---|--:|--:|--:|---|"
    );
    println!(
        "| {} requests | {:.1} MiB | {:.0} MiB | {:.2}% | < 1% |",
        requests.len(),
        read as f64 / MIB,
        table_bytes as f64 / MIB,
        100.0 * read as f64 / table_bytes as f64
    );
}

fn convert(lake: &Lake) {
    println!("\n| Peak heap of convert, 30 columns | Data | Heap |\n|---|--:|--:|");
    for (files, rows_per_file) in [(1, 500_000), (1, 5_000_000), (8, 500_000), (80, 500_000)] {
        let rows = mixed_table(&[Date, Int96], Values::ShuffledAncient, rows_per_file, 30);
        let file = lake.folder.join("file");
        write_legacy(&file, &rows, Int96);
        let data_bytes = file.metadata().unwrap().len() * files as u64;
        let name = format!("{files}x{rows_per_file}");
        lake.fill(&name, files);

        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        let options = ConvertOptions::new(WriteOptions::new());
        lake.open(&name, StorageOptions::new())
            .convert("s3://lake/out", &options, |_, _| {})
            .unwrap();
        let peak = HEAP.peak_usage() - before;

        assert_holds(
            read_plain(&lake.folder.join(format!("out/{}", files - 1)), None),
            &rows,
        );
        std::fs::remove_dir_all(lake.folder.join("out")).unwrap();
        println!(
            "| {files} × {rows_per_file} rows | {:.0} MiB | {:.0} MiB |",
            data_bytes as f64 / MIB,
            peak as f64 / MIB
        );
    }
}
