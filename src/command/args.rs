//! The flags that several commands share.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use arrow::datatypes::{DataType, TimeUnit};
use clap::Args;

use crate::command::flags::{Described, Flags};
use crate::command::message;
use crate::command::status::wrong_usage;
use crate::dataset::file::{ReadSettings, parse_time_zones};
use crate::dataset::{DataFile, Dataset, Format};
use crate::policy::OptionInfo;
use crate::{ReadOptions, TimeZone};

impl Described for ReadOptions {
    fn options() -> Vec<OptionInfo> {
        Self::described().collect()
    }

    fn check(name: &str, value: &str) -> crate::Result<()> {
        match name {
            "time_zone" => parse_time_zones(value).map(drop),
            _ => Self::from_spark_options([(name, value)]).map(drop),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    #[command(flatten)]
    flags: Flags<ReadOptions>,
}

impl ReadArgs {
    pub fn settings(&self) -> ReadSettings {
        let parse = || -> crate::Result<ReadSettings> {
            let others = self
                .flags
                .pairs
                .iter()
                .filter(|(name, _)| *name != "time_zone")
                .cloned();
            let mut settings = ReadSettings {
                rebase: ReadOptions::from_spark_options(others)?,
                ..ReadSettings::default()
            };
            settings.set_time_zones(
                self.flags
                    .get("time_zone")
                    .map(parse_time_zones)
                    .transpose()?
                    .unwrap_or_default(),
            );
            Ok(settings)
        };
        parse().unwrap_or_else(|error| wrong_usage(&message::describe(&error)))
    }

    /// They have no zone if several were given.
    pub fn options(&self) -> ReadOptions {
        self.settings().rebase
    }

    pub fn time_zone(&self) -> Option<TimeZone> {
        self.options().time_zone().cloned()
    }

    /// The zone in which wall clocks are printed and understood.
    pub fn display_zone(&self) -> crate::Result<TimeZone> {
        self.time_zone().map_or_else(TimeZone::system, Ok)
    }

    /// The flags that were given, to repeat in a suggested command, but for those that are `left_out`.
    pub fn as_flags(&self, left_out: &[&str]) -> String {
        let mut flags = String::new();
        for (option, value) in self
            .flags
            .pairs
            .iter()
            .filter(|(option, _)| !left_out.contains(option))
        {
            flags += &format!(" {}", message::flag(option));
            if value != "true" {
                flags += &format!(" {}", message::shell_word(value));
            }
        }
        flags
    }
}

#[derive(Args)]
#[command(next_help_heading = "Avro")]
pub struct Avro {
    /// Reads Avro files into the schema at this path or URL
    #[arg(long, value_name = "FILE")]
    avro_schema: Option<PathBuf>,
    /// Matches that schema's fields by position, not by name
    #[arg(long, requires = "avro_schema")]
    positional_field_matching: bool,
}

impl Avro {
    pub fn apply_to(&self, dataset: Dataset) -> Result<Dataset> {
        let Some(path) = &self.avro_schema else {
            return Ok(dataset);
        };
        let dataset = dataset.with_avro_schema_file(path)?;
        // Asking a store for each file's format would take long.
        let is_parquet =
            |file: &DataFile| !file.is_remote() && matches!(file.format(), Ok(Format::Parquet));
        if dataset.files().iter().all(is_parquet) {
            message::note("warning: --avro-schema has no effect, as no input is an Avro file");
        }
        Ok(dataset.with_positional_field_matching(self.positional_field_matching))
    }
}

#[derive(Args)]
pub struct Partitions {
    /// The type of a partition column: string, int, bigint, double, boolean, date, timestamp, timestamp_ltz or decimal(P,S)
    #[arg(long = "partition-type", value_name = "NAME=TYPE", value_parser = name_and_type)]
    types: Vec<(String, DataType)>,
    /// Infers the types of the other partition columns as Spark does, so that 007 is a number
    #[arg(long)]
    spark_partition_types: bool,
    /// Takes partitions from all directories below this one, also for files that are named themselves
    #[arg(long, value_name = "PATH")]
    base_path: Option<PathBuf>,
    /// Adds a column of this name with each row's file
    #[arg(long, value_name = "NAME")]
    file_column: Option<String>,
    /// In a store, takes columns and types from the partitions that a filter rules out too
    #[arg(long)]
    pub merge_schema: bool,
}

impl Partitions {
    /// It comes before all else, since it decides which partitions there are.
    pub fn below_base_path(&self, dataset: Dataset) -> Result<Dataset> {
        Ok(match &self.base_path {
            Some(base) => dataset.with_base_path(base)?,
            None => dataset,
        })
    }

    /// Fails for a name that none of `datasets` is partitioned by.
    pub fn check_names<'a>(&self, datasets: impl IntoIterator<Item = &'a Dataset>) -> Result<()> {
        if self.types.is_empty() {
            return Ok(());
        }
        let mut known = Vec::new();
        for dataset in datasets {
            known.extend(partition_names(dataset)?);
        }
        for (name, _) in &self.types {
            ensure!(
                known.contains(&name.to_lowercase()),
                "--partition-type names {name:?}, but the partition columns are {known:?}"
            );
        }
        Ok(())
    }

    /// Sets the types of the columns that `dataset` is partitioned by. Other tables may have the others.
    pub fn apply_to(&self, dataset: Dataset) -> Result<Dataset> {
        let mut dataset = dataset.with_merge_schema(self.merge_schema);
        if !self.types.is_empty() {
            let own = partition_names(&dataset)?;
            for (name, data_type) in &self.types {
                if own.contains(&name.to_lowercase()) {
                    dataset = dataset.with_partition_type(name, data_type.clone());
                }
            }
        }
        if let Some(name) = &self.file_column {
            dataset = dataset.with_file_column(name);
        }
        Ok(dataset.with_spark_partition_types(self.spark_partition_types))
    }
}

/// In lower case.
fn partition_names(dataset: &Dataset) -> Result<Vec<String>> {
    Ok(dataset
        .partitions()?
        .schema()
        .fields()
        .iter()
        .map(|field| field.name().to_lowercase())
        .collect())
}

fn name_and_type(text: &str) -> Result<(String, DataType), &'static str> {
    let (name, type_name) = text.rsplit_once('=').ok_or("write it as NAME=TYPE")?;
    let data_type = sql_type(&type_name.replace(' ', "").to_lowercase());
    let data_type = data_type.ok_or(
        "the type must be string, int, bigint, double, boolean, date, timestamp, timestamp_ltz or decimal(P,S)",
    )?;
    Ok((name.trim().to_owned(), data_type))
}

/// The Arrow type for one of Spark's names. A plain timestamp is the wall clock in the directory's name.
fn sql_type(name: &str) -> Option<DataType> {
    Some(match name {
        "string" | "text" | "varchar" => DataType::Utf8,
        "tinyint" | "byte" => DataType::Int8,
        "smallint" | "short" => DataType::Int16,
        "int" | "integer" => DataType::Int32,
        "bigint" | "long" => DataType::Int64,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "boolean" | "bool" => DataType::Boolean,
        "date" => DataType::Date32,
        "timestamp" | "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "timestamp_ltz" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        _ => {
            let digits = name.strip_prefix("decimal(")?.strip_suffix(')')?;
            let (precision, scale) = digits.split_once(',').unwrap_or((digits, "0"));
            DataType::Decimal128(precision.parse().ok()?, scale.parse().ok()?)
        }
    })
}
