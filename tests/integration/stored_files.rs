//! The files in `testdata`: those of real Sparks, and those of our releases.

use std::collections::BTreeMap;

use parquet_rebase::arrow::array::{AsArray, RecordBatch};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use serde_json::Value;

use crate::support::*;

fn catalogue() -> BTreeMap<String, Value> {
    serde_json::from_slice(&load("catalogue.json")).unwrap()
}

fn assert_is_sparks_answer(name: &str, rows: &RecordBatch, answer: &Value) {
    let [days, micros]: [Vec<Option<i64>>; 2] =
        ["days", "micros"].map(|key| serde_json::from_value(answer[key].clone()).unwrap());
    let in_micros =
        |array| numbers(&cast(array, &DataType::Timestamp(TimeUnit::Microsecond, None)).unwrap());
    assert_eq!(
        (numbers(&rows["day"]), in_micros(&rows["at"])),
        (days.clone(), micros.clone()),
        "{name}"
    );
    let nested = rows["nested"].as_struct();
    assert_eq!(
        numbers(nested["days"].as_list::<i32>().values()),
        Vec::from_iter(days.into_iter().flat_map(|day| [day, None])),
        "{name}"
    );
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
    let names = testdata("")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names
        .filter(|name| name.ends_with(".parquet") || name.ends_with(".avro"))
        .collect();
    names.sort();
    assert_eq!(names, Vec::from_iter(catalogue().into_keys()));
}
