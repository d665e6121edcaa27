//! Scanning a Delta table, beside scanning its files as a plain folder.

use std::fs;
use std::path::Path;

use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::datatypes::DataType;
use parquet_rebase::dataset::{Dataset, ScanOptions};
use serde_json::{Value, json};

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::*;

const COLUMNS: usize = 12;

pub fn run(folder: &Path) {
    heading("Scan a modern Delta table of 12 columns", "Plain directory");
    for (files, rows_per_file) in [(8, 1_000_000), (400, 20_000)] {
        let plain = folder.join(format!("plain-{files}"));
        let table = folder.join(format!("delta-{files}"));
        write_both(&plain, &table, files, rows_per_file);

        let scan = |path: &Path| {
            let batches = Dataset::open([path])
                .unwrap()
                .scan(ScanOptions::new())
                .unwrap();
            assert_eq!(
                count_rows(batches.map(Result::unwrap)),
                files * rows_per_file
            );
        };
        compare(
            &format!("{files} files of {rows_per_file} rows, in 8 commits"),
            Goal::AtMost(1.1),
            || timed(|| scan(&table)),
            || timed(|| scan(&plain)),
        );
    }
}

fn write_both(plain: &Path, table: &Path, files: usize, rows_per_file: usize) {
    let rows = mixed_table(
        &[Storage::Date, Storage::Micros],
        Values::Modern,
        rows_per_file,
        COLUMNS,
    );
    fs::create_dir(plain).unwrap();
    fs::create_dir_all(table.join("_delta_log")).unwrap();

    let fields: Vec<Value> = rows.schema_ref().fields().iter()
        .map(|field| json!({"name": field.name(), "type": type_name(field.data_type()), "nullable": true, "metadata": {}}))
        .collect();
    let metadata = json!({"metaData": {
        "id": "benchmark",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json!({"type": "struct", "fields": fields}).to_string(),
        "partitionColumns": [],
        "configuration": {},
    }});
    let protocol = json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}});
    let mut commits = vec![String::new(); 8];
    commits[0] = format!("{protocol}\n{metadata}\n");

    for number in 0..files {
        let name = format!("{number}.parquet");
        write_file(
            &plain.join(&name),
            &rows,
            WriteOptions::new(),
            like_spark(&rows, Storage::Micros),
        );
        fs::hard_link(plain.join(&name), table.join(&name)).unwrap();
        let size = plain.join(&name).metadata().unwrap().len();
        let add = json!({"add": {"path": name, "partitionValues": {}, "size": size, "modificationTime": 0, "dataChange": true}});
        commits[number % 8] += &format!("{add}\n");
    }
    for (version, lines) in commits.iter().enumerate() {
        fs::write(table.join(format!("_delta_log/{version:020}.json")), lines).unwrap();
    }
}

fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Date32 => "date",
        DataType::Timestamp(..) => "timestamp",
        DataType::Int32 => "integer",
        DataType::Int64 => "long",
        DataType::Float64 => "double",
        DataType::Utf8 => "string",
        other => panic!("the workload has no {other}"),
    }
}
