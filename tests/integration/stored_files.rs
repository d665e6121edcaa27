//! The files in `testdata`: those of real Sparks, and those of our releases.

use std::collections::BTreeMap;

use parquet_rebase::arrow::array::{Array, AsArray, RecordBatch};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use serde_json::Value;

use crate::support::*;

fn catalogue() -> BTreeMap<String, Value> {
    serde_json::from_slice(&load("catalogue.json")).unwrap()
}

fn in_micros(timestamps: &dyn Array) -> Vec<Option<i64>> {
    let data_type = DataType::Timestamp(TimeUnit::Microsecond, None);
    numbers(&cast(timestamps, &data_type).unwrap())
}

fn assert_is_sparks_answer(name: &str, rows: &RecordBatch, answer: &Value) {
    let days: Vec<Option<i64>> = serde_json::from_value(answer["days"].clone()).unwrap();
    let micros: Vec<Option<i64>> = serde_json::from_value(answer["micros"].clone()).unwrap();
    assert_eq!(numbers(&rows["day"]), days, "{name}");
    assert_eq!(in_micros(&rows["at"]), micros, "{name}");

    // Each row has them again: the day in a list before a null, and the instant in a map.
    let nested = rows["nested"].as_struct();
    let listed = numbers(nested["days"].as_list::<i32>().values());
    let each_before_a_null = Vec::from_iter(days.into_iter().flat_map(|day| [day, None]));
    assert_eq!(listed, each_before_a_null, "{name}");
    assert_eq!(in_micros(nested["at"].as_map().values()), micros, "{name}");
}

#[test]
fn every_file_reads_as_spark_4_reads_it() {
    for (name, answer) in catalogue() {
        // Only files from Spark 2 lack their zone.
        let options = if name.starts_with("spark-2") {
            in_los_angeles()
        } else {
            Default::default()
        };
        if name.ends_with(".parquet") {
            assert_is_sparks_answer(&name, &read_with(&load(&name), options).unwrap(), &answer);
        } else {
            #[cfg(feature = "avro")]
            assert_is_sparks_answer(
                &name,
                &crate::avro::read(&load(&name), Default::default()).unwrap(),
                &answer,
            );
        }
    }
}

#[test]
fn the_catalogue_lists_every_file() {
    let mut names = Vec::new();
    for entry in testdata("").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".parquet") || name.ends_with(".avro") {
            names.push(name);
        }
    }
    names.sort();
    assert_eq!(names, Vec::from_iter(catalogue().into_keys()));
}
