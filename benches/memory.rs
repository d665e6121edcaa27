//! Prints the peak heap use of reading, writing and converting, at one size and at ten times that.

mod support;

use std::io::sink;
use std::path::Path;

use peak_alloc::PeakAlloc;
use support::workload::{Storage::*, *};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Row groups of one size, so that only their number grows.
const GROUP_ROWS: usize = 1_000_000;

fn peak_kib<T>(work: impl FnOnce() -> T) -> usize {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    work();
    (HEAP.peak_usage() - before) / 1024
}

fn main() {
    if !support::report::is_chosen("memory") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    println!(
        "\n| Peak heap, ancient, shuffled | Rows | Ours | Plain `parquet` |\n|---|--:|--:|--:|"
    );
    for storage in [Date, Micros, Int96] {
        for count in [ROWS / 10, ROWS] {
            read_and_write(&file, storage, count);
        }
    }
    request_on_a_cached_footer(&file);
    #[cfg(feature = "dataset")]
    convert(folder.path());
}

/// What a service pays to read two columns of a wide file, with rebase options on each request.
fn request_on_a_cached_footer(path: &Path) {
    use parquet::arrow::{ProjectionMask, arrow_reader as plain};
    use parquet_rebase::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, ReadOptions};

    write_legacy(
        path,
        &mixed_table(&[Date, Int96], Values::ShuffledAncient, 100, 500),
        Int96,
    );
    let file = bytes::Bytes::from(std::fs::read(path).unwrap());
    let cached = ArrowReaderMetadata::load(&file, Default::default()).unwrap();
    let cached_plain = plain::ArrowReaderMetadata::load(&file, Default::default()).unwrap();
    let mask = ProjectionMask::leaves(cached.parquet_schema(), [0, 1]);
    let request = || {
        let options = ReadOptions::new().with_time_zone("Europe/Paris".parse().unwrap());
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), cached.clone());
        count_rows(
            builder
                .with_rebase_options(options)
                .unwrap()
                .with_projection(mask.clone())
                .build()
                .unwrap()
                .map(Result::unwrap),
        )
    };
    request();

    let ours = peak_kib(request);
    let plain = peak_kib(|| {
        let builder = plain::ParquetRecordBatchReaderBuilder::new_with_metadata(
            file.clone(),
            cached_plain.clone(),
        );
        count_rows(
            builder
                .with_projection(mask.clone())
                .build()
                .unwrap()
                .map(Result::unwrap),
        )
    });
    println!("| Read 2 of 500 columns by a cached footer | 100 | {ours} KiB | {plain} KiB |");
}

fn read_and_write(file: &Path, storage: Storage, count: usize) {
    let rows = one_column(storage, Values::ShuffledAncient, count);
    let properties = like_spark(&rows, storage).set_max_row_group_row_count(Some(GROUP_ROWS));
    write_file(file, &rows, legacy(storage), properties.clone());
    assert_holds(read_ours(file), &rows);

    let ours = peak_kib(|| count_rows(read_ours(file)));
    let plain = peak_kib(|| count_rows(read_plain(file, Some(rows.schema()))));
    println!("| Read {storage:?} | {count} | {ours} KiB | {plain} KiB |");

    let ours = peak_kib(|| write(sink(), &rows, legacy(storage), properties.clone()));
    let plain = peak_kib(|| write_plain(&rows, properties));
    println!("| Write {storage:?} | {count} | {ours} KiB | {plain} KiB |");
}

#[cfg(feature = "dataset")]
fn convert(folder: &Path) {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    println!("\n| Peak heap, 30 columns | Convert | Verify |\n|---|--:|--:|");
    let rows = mixed_table(&[Date, Int96], Values::ShuffledAncient, 200_000, 30);
    let file = folder.join("file");
    write_legacy(&file, &rows, Int96);

    for files in [4, 40] {
        let input = folder.join(format!("in{files}"));
        let output = folder.join(format!("out{files}"));
        std::fs::create_dir(&input).unwrap();
        for number in 0..files {
            std::fs::hard_link(&file, input.join(number.to_string())).unwrap();
        }

        let options = ConvertOptions::new(parquet_rebase::WriteOptions::new());
        let peak = peak_kib(|| {
            let dataset = Dataset::open([&input]).unwrap();
            dataset.convert(&output, &options, |_, _| {}).unwrap()
        });

        let last_file = output.join((files - 1).to_string());
        assert_holds(read_plain(&last_file, None), &rows);
        let verifying = peak_kib(|| {
            let [old, new] = [&input, &output].map(|path| Dataset::open([path]).unwrap());
            let summary = old.verify(&new, &ConvertOptions::default(), |_, _| {});
            assert_eq!(summary.unwrap().same, files);
        });
        println!("| {files} files | {peak} KiB | {verifying} KiB |");
    }
}
