//! Prints the peak heap use of reading, writing and converting, at one size and at ten times that.

mod support;

use std::fs::File;
use std::io::sink;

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
    for (storage, count) in [Date, Micros, Int96]
        .into_iter()
        .flat_map(|storage| [(storage, ROWS / 10), (storage, ROWS)])
    {
        let rows = table(vec![temporal(storage, Values::ShuffledAncient, count)], 1);
        let properties = like_spark(&rows, storage).set_max_row_group_row_count(Some(GROUP_ROWS));
        write(
            File::create(&file).unwrap(),
            &rows,
            legacy(storage),
            properties.clone(),
        );
        assert_holds(read_ours(&file), &rows);
        let (ours, plain) = (
            peak_kib(|| count_rows(read_ours(&file))),
            peak_kib(|| count_rows(read_plain(&file, Some(rows.schema())))),
        );
        println!("| Read {storage:?} | {count} | {ours} KiB | {plain} KiB |");
        let ours = peak_kib(|| write(sink(), &rows, legacy(storage), properties.clone()));
        let plain = peak_kib(|| write_plain(&rows, properties));
        println!("| Write {storage:?} | {count} | {ours} KiB | {plain} KiB |");
    }
    #[cfg(feature = "dataset")]
    convert(folder.path());
}

#[cfg(feature = "dataset")]
fn convert(folder: &std::path::Path) {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    println!("\n| Peak heap of convert, 30 columns | Ours |\n|---|--:|");
    let rows = table(
        [Date, Int96]
            .map(|storage| temporal(storage, Values::ShuffledAncient, 200_000))
            .into(),
        30,
    );
    let file = folder.join("file");
    write_legacy(&file, &rows, Int96);
    for files in [4, 40] {
        let [input, output] = ["in", "out"].map(|name| folder.join(format!("{name}{files}")));
        std::fs::create_dir(&input).unwrap();
        (0..files)
            .for_each(|number| std::fs::hard_link(&file, input.join(number.to_string())).unwrap());
        let options = ConvertOptions::new(parquet_rebase::WriteOptions::new());
        let peak = peak_kib(|| {
            Dataset::open([&input])
                .unwrap()
                .convert(&output, &options, |_, _| {})
                .unwrap()
        });
        assert_holds(
            read_plain(&output.join((files - 1).to_string()), None),
            &rows,
        );
        println!("| {files} files | {peak} KiB |");
    }
}
