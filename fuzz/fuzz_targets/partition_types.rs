//! Any partition value gets a type that it is given, or an error. The input is an Arrow type, and on the next line the value.
#![no_main]

mod support;

use parquet_rebase::arrow::datatypes::DataType;

/// Arrow's parser of types recurses, and is not ours to test.
const LONGEST_TYPE: usize = 60;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((type_name, value)) = text.split_once('\n') else {
        return;
    };
    if type_name.len() > LONGEST_TYPE || !support::is_plain_name(value) {
        return;
    }
    let Ok(data_type) = type_name.parse::<DataType>() else {
        return;
    };
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join(format!("p={value}"));
    if std::fs::create_dir(&directory).is_err() {
        return;
    }
    std::fs::write(directory.join("part"), "not empty").unwrap();

    if let Some(dataset) = support::open(root.path())
        && let Some(partitions) = support::check(
            dataset
                .with_partition_type("p", data_type.clone())
                .partitions(),
        )
    {
        assert_eq!(partitions["p"].data_type(), &data_type);
    }
});
