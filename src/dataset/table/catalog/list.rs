//! Reads a list of tables. People and queries write it, so its fields are a promise.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::definition::{Definition, Partition};
use super::plan_fields::PlanFields;
use crate::dataset::file::about_file;
use crate::dataset::table::names::{NULL_PARTITION, PartitionValues};
use crate::error::{Error, ErrorKind, Result};

/// Tables by their names, as a catalog has them. [`Dataset::open_tables`](crate::dataset::Dataset::open_tables) has an example.
///
/// It parses from JSON Lines, with one table a line. Only `name` and `location` are required.
///
/// | Field | Holds |
/// |---|---|
/// | `name` | Such as `crm.customers` |
/// | `location` | A directory, as a path or a URL |
/// | `partitions` | A list of objects with `values`, and perhaps a `location` and a `serde` of their own |
/// | `serde` | The class of Hive's SerDe |
/// | `provider` | Spark's data source, such as `parquet`, `delta` or `iceberg` |
/// | `bucket_columns` | A list of names |
/// | `time_zone`, `unknown_calendar`, `copied_from_legacy`, `timestamp_type` | The options of those names, for this table |
/// | `include` | A pattern or a list of them. Only the files that match belong to the table |
///
/// `inspect --plan` adds `verdict`, `rows`, `misread`, `to_do` and `zone_candidates`. A table with a verdict is not
/// converted while one of its options is an open question.
#[derive(Clone, Debug)]
pub struct TableList {
    pub(crate) tables: Vec<Definition>,
}

#[derive(Deserialize)]
struct Line {
    name: String,
    location: String,
    serde: Option<String>,
    provider: Option<String>,
    bucket_columns: Option<Vec<String>>,
    partitions: Option<Vec<PartitionInLine>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PartitionInLine {
    #[serde(deserialize_with = "values_in_order")]
    values: PartitionValues,
    location: Option<String>,
    serde: Option<String>,
}

impl TableList {
    /// Reads the list in a local file.
    ///
    /// # Errors
    /// If the file cannot be read, or a line is wrong. The error then has the line's number.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        about_file(path.as_ref(), || {
            match String::from_utf8(std::fs::read(&path)?) {
            Ok(text) => text.parse(),
            Err(_) => Err(Error::new(ErrorKind::InvalidOption, "the list of tables is not in UTF-8")
                .with_advice("save it as UTF-8; in Windows PowerShell, > writes UTF-16, so use Set-Content -Encoding utf8")),
        }
        })
    }
}

impl FromStr for TableList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tables = Vec::new();
        let mut names = HashSet::new();
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('[') {
            return Err(invalid(
                "the list of tables is a JSON array, and not JSON Lines".to_owned(),
            ));
        }
        for (position, line) in text.lines().enumerate() {
            if line.trim().is_empty() {
                continue;
            }
            let wrong = |reason: String| {
                invalid(format!(
                    "line {} of the list of tables: {reason}",
                    position + 1
                ))
            };
            let table = definition_in(line).map_err(wrong)?;
            // Catalogs ignore the case of names, and so do some of the disks that backups lie on.
            if !names.insert(table.name.to_lowercase()) {
                return Err(wrong(format!("{:?} is listed twice", table.name)));
            }
            tables.push(table);
        }
        if tables.is_empty() {
            return Err(invalid("the list names no table".to_owned()));
        }
        Ok(Self { tables })
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOption, message)
        .with_advice(r#"write one table a line, as in {"name": "crm.customers", "location": "s3://lake/customers"}"#)
}

fn definition_in(text: &str) -> Result<Definition, String> {
    let mut line: Line = serde_json::from_str(text)
        .map_err(|error| error.to_string().replace(" at line 1 ", " at "))?;
    // A query may well give more, such as an owner. But a slip in one of our fields would change what is repaired.
    let is_a_slip = |field: &&String| {
        let field = field.to_lowercase();
        ["partit", "bucket", "serde", "provid"]
            .iter()
            .any(|start| field.starts_with(start))
    };
    if let Some(field) = line.others.keys().find(is_a_slip) {
        return Err(format!(
            "{field:?} is none of partitions, bucket_columns, serde and provider"
        ));
    }
    if line.name.trim().is_empty() || line.name.contains(char::is_control) {
        return Err("a name must not be empty, or have a control character".to_owned());
    }
    let mut locations = line
        .partitions
        .iter()
        .flatten()
        .filter_map(|partition| partition.location.as_ref());
    if line.location.trim().is_empty() || locations.any(|location| location.trim().is_empty()) {
        return Err("a location is empty".to_owned());
    }
    let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
    let to_partition = |partition: PartitionInLine| Partition {
        values: partition.values,
        location: partition.location,
        serde: filled(partition.serde),
    };
    let partitions: Option<Vec<Partition>> = line
        .partitions
        .map(|partitions| partitions.into_iter().map(to_partition).collect());
    check_partitions(partitions.as_deref().unwrap_or_default())?;
    Ok(Definition {
        name: line.name,
        location: line.location,
        serde: filled(line.serde),
        provider: filled(line.provider).map(|provider| provider.to_lowercase()),
        bucket_columns: line.bucket_columns.unwrap_or_default(),
        partitions,
        plan: PlanFields::take_from(&mut line.others)?,
        other_fields: line.others,
    })
}

/// Their values name the directories of a backup, of which none may hold another.
fn check_partitions(partitions: &[Partition]) -> Result<(), String> {
    let columns_of = |partition: &Partition| -> BTreeSet<String> {
        partition
            .values
            .iter()
            .map(|(column, _)| column.to_lowercase())
            .collect()
    };
    let expected = partitions.first().map(columns_of).unwrap_or_default();
    let mut seen = HashSet::new();
    for partition in partitions {
        let columns = columns_of(partition);
        if columns.is_empty()
            || columns.contains("")
            || columns.len() < partition.values.len()
            || columns != expected
        {
            return Err("each partition needs one value for each of the same columns".to_owned());
        }
        let by_column: BTreeMap<String, Option<&str>> = partition
            .values
            .iter()
            .map(|(column, value)| (column.to_lowercase(), value.as_deref()))
            .collect();
        if seen.contains(&by_column) {
            let shown = serde_json::to_string(&by_column).unwrap_or_default();
            return Err(format!("the partition {shown} is listed twice"));
        }
        seen.insert(by_column);
    }
    Ok(())
}

/// The order of the columns is that of the directories.
fn values_in_order<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<PartitionValues, D::Error> {
    struct InOrder;

    impl<'de> Visitor<'de> for InOrder {
        type Value = PartitionValues;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object with a value for each partition column")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<PartitionValues, A::Error> {
            let mut values = Vec::new();
            while let Some((column, value)) = map.next_entry()? {
                let text = match value {
                    Value::Null => None,
                    Value::String(text) => Some(text).filter(|text| text != NULL_PARTITION),
                    Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
                    _ => {
                        return Err(serde::de::Error::custom(
                            "a partition's value is a list or an object",
                        ));
                    }
                };
                values.push((column, text));
            }
            Ok(values)
        }
    }

    deserializer.deserialize_map(InOrder)
}
