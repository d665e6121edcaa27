//! What a catalog says about one table, and what follows from that for a repair.

use std::collections::BTreeMap;
use std::path::Path;

use super::plan_fields::PlanFields;
use crate::dataset::table::names::PartitionValues;
use crate::error::{Error, ErrorKind};

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub location: String,
    pub serde: Option<String>,
    /// Spark's data source, or the kind of log that the table has. It is in lower case.
    pub provider: Option<String>,
    pub bucket_columns: Vec<String>,
    pub partitions: Option<Vec<Partition>>,
    pub plan: PlanFields,
    /// What else its line has, such as an owner. A plan keeps it.
    pub other_fields: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub values: PartitionValues,
    /// `None` stands for the directory that its values name.
    pub location: Option<String>,
    pub serde: Option<String>,
}

const GO_ON: &str = "then make the list anew, or set `ignore_table_definitions`";

impl Definition {
    /// Spark's own reader, if the table has one. It then ignores the SerDe.
    fn data_source(&self) -> Option<&str> {
        self.provider
            .as_deref()
            .filter(|provider| *provider != "hive")
    }

    /// An audit of a directory makes up the names of its tables, and does not know how engines read them.
    pub fn is_from_a_catalog(&self) -> bool {
        self.plan.verdict.is_none()
            || self.serde.is_some()
            || self.provider.is_some()
            || self.partitions.is_some()
    }

    /// Set if the table must not be converted yet.
    pub fn open_question(&self) -> Option<Error> {
        let (verdict, advice) = (self.plan.verdict?, self.plan.open_question?);
        let message = format!(
            "{} is {}, and is left as it is, since its plan has an open question",
            self.name,
            verdict.name()
        );
        Some(
            Error::new(ErrorKind::InvalidOption, message)
                .with_advice(advice)
                .in_file(Path::new(&self.location)),
        )
    }

    /// Set if this library cannot tell which files belong to the table.
    pub fn refusal(&self) -> Option<Error> {
        const LIST_THEM: &str = "give the directories that hold its files a line each";
        let (kind, advice) = match self.data_source()? {
            "iceberg" => (
                "an Iceberg table, whose log decides which files are live",
                "load it with pyiceberg, and give it to the Python package",
            ),
            "hudi" => (
                "a Hudi table, whose log decides which files are live",
                "use an engine that reads its log",
            ),
            "symlink" => (
                "a table of symlink manifests, which name files in other places",
                LIST_THEM,
            ),
            "projection" => (
                "a table with partition projection that has partitions outside its location",
                LIST_THEM,
            ),
            _ => return None,
        };
        Some(
            Error::new(ErrorKind::Unsupported, format!("{} is {kind}", self.name))
                .with_advice(advice),
        )
    }

    /// The name of the format of the table or of this `partition`, unless that may be Parquet or Avro.
    pub fn foreign_format<'a>(&'a self, partition: Option<&'a Partition>) -> Option<&'a str> {
        let own_serde = partition.and_then(|partition| partition.serde.as_deref());
        let format = self.data_source().or(own_serde).or(self.serde.as_deref())?;
        let in_lower_case = format.to_lowercase();
        let is_ours = ["parquet", "avro", "delta"]
            .iter()
            .any(|name| in_lower_case.contains(name));
        (!is_ours).then_some(format)
    }

    /// Whether the catalog has it as a table of Hive's, and not as one of Spark's own.
    pub fn is_read_by_hive(&self) -> bool {
        self.data_source().is_none() && self.serde.is_some()
    }

    fn is_read_by_hives_avro_serde(&self) -> bool {
        let of_partitions = self
            .partitions
            .iter()
            .flatten()
            .map(|partition| &partition.serde);
        let mut serdes = of_partitions.chain([&self.serde]).flatten();
        self.data_source().is_none() && serdes.any(|serde| serde.to_lowercase().contains("avro"))
    }

    /// Why engines would read the table wrongly once the stored numbers of these `columns` have changed.
    pub fn objection_to_changing(&self, columns: &[&str], is_to_legacy: bool) -> Option<Error> {
        let name = &self.name;
        let quoted = quoted_name(name);
        let is_changed = |key: &&String| {
            let key = key.to_lowercase();
            columns.iter().any(|column| {
                let column = column.to_lowercase();
                column == key || column.starts_with(&format!("{key}."))
            })
        };
        let mut reasons = Vec::new();
        if let Some(key) = self.bucket_columns.iter().find(is_changed) {
            reasons.push(format!(
                "it is bucketed by {key:?}, so filters and joins would lose its ancient rows; in Hive, run ALTER TABLE {quoted} NOT CLUSTERED, \
                 or for a table that Spark made, SET spark.sql.sources.bucketing.enabled = false until it is bucketed anew"
            ));
        }
        if !columns.is_empty() && !is_to_legacy && self.is_read_by_hives_avro_serde() {
            let successor = quoted_name(&format!("{name}_corrected"));
            let partitions = if self.partitions.is_some() {
                ", and add its partitions"
            } else {
                ""
            };
            reasons.push(format!(
                "Spark reads it through Hive's Avro SerDe, which ignores the calendar; give Spark its own reader with \
                 CREATE TABLE {successor} USING avro LOCATION {}{partitions}",
                quoted_text(&self.location)
            ));
        }
        if reasons.is_empty() {
            return None;
        }
        let message = format!(
            "{name} is left as it is, because {}",
            reasons.join("; and because ")
        );
        Some(
            Error::new(ErrorKind::Unsupported, message)
                .with_advice(GO_ON)
                .in_file(Path::new(&self.location)),
        )
    }

    /// Makes Spark forget the sizes of the files that it has listed.
    pub fn refresh_statement(&self) -> String {
        format!("REFRESH TABLE {}", quoted_name(&self.name))
    }
}

/// A table's name for Spark or Hive.
fn quoted_name(name: &str) -> String {
    let parts: Vec<String> = name
        .split('.')
        .map(|part| format!("`{}`", part.replace('`', "``")))
        .collect();
    parts.join(".")
}

fn quoted_text(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
