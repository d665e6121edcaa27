//! The keys by which a Parquet footer or an Avro header names its calendar.

use std::sync::OnceLock;

use arrow::datatypes::Schema;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask, parquet_to_arrow_schema_by_columns};
use parquet::file::metadata::{FileMetaData, KeyValue};

use parquet_rebase_core::internal::created_by::parse_version;
pub(crate) use parquet_rebase_core::internal::keys::*;

use super::RebaseMode;
use super::write_options::WriteOptions;

/// Where parquet-avro keeps its schema, now and in its early releases.
pub(crate) const AVRO_SCHEMAS: [&str; 2] = ["parquet.avro.schema", "avro.schema"];
/// In the value of [`SOURCE`], this comes before each note, such as `labels=UTC`. Notes do not make it another stamp.
pub(crate) const NOTE_SEPARATOR: &str = " ;";
/// The note with the zone in which a converted file was rebased.
pub(crate) const LABELS_NOTE: &str = "labels=";

/// The value of the note in `stamp` that starts with `name`.
pub(crate) fn note<'a>(stamp: &'a str, name: &str) -> Option<&'a str> {
    stamp
        .split(NOTE_SEPARATOR)
        .skip(1)
        .find_map(|note| note.strip_prefix(name))
}

/// pandas trusts this over the type of a column, and would give a wall clock its old zone back.
pub(crate) const PANDAS_SCHEMA: &str = "pandas";

/// Whether `key` holds another program's own schema of the file, which that program trusts over the Parquet one.
pub(crate) fn is_schema_key(key: &str) -> bool {
    key == SPARK_SCHEMA || AVRO_SCHEMAS.contains(&key)
}

/// The keys that tell Spark, Hive and us that values are proleptic. They do not name us as the writer.
pub(crate) fn corrected_keys() -> Vec<KeyValue> {
    let mut keys = for_output(&WriteOptions::new(), HIVE_PROLEPTIC);
    keys.retain(|(key, _)| *key != WRITER);
    keys.into_iter()
        .map(|(key, value)| KeyValue::new(key.to_owned(), value))
        .collect()
}

pub(crate) fn without_calendar_keys(schema: &Schema) -> Schema {
    let mut schema = schema.clone();
    schema.metadata.retain(|key, _| !is_calendar_key(key));
    schema
}

/// The keys that a file written with `options` gets. Hive's calendar key has another name in each format.
pub(crate) fn for_output(
    options: &WriteOptions,
    hive_calendar_key: &'static str,
) -> Vec<(&'static str, String)> {
    let is_hybrid = |mode| mode == RebaseMode::Legacy;
    let calendars = OutputCalendars {
        has_hybrid_dates: is_hybrid(options.datetime_rebase_mode),
        has_hybrid_int96: is_hybrid(options.int96_mode()),
        zone: options.output_time_zone.as_ref().map(AsRef::as_ref),
    };
    calendars.keys(hive_calendar_key)
}

/// The keys by which Hive 3 and later turn a file's instants back into the wall clocks that they were written from.
///
/// A conversion that keeps those instants keeps these keys. Beside a Spark version, we never read them ourselves.
#[cfg(feature = "dataset")]
pub(crate) fn hives_zone_keys(file: &FooterKeys) -> Vec<(&'static str, String)> {
    let mut keys = Vec::new();
    for key in [HIVE_TIME_ZONE, HIVE_LEGACY_ZONES] {
        if let Some(value) = file.get(key) {
            keys.push((key, value.to_owned()));
        }
    }
    keys
}

/// What a file says about its writer.
pub(crate) enum FooterKeys<'a> {
    Parquet(&'a FileMetaData),
    #[cfg(feature = "avro")]
    Avro(&'a [(String, Vec<u8>)]),
}

impl FooterKeys<'_> {
    /// The value of `key`. If the key repeats, the last one wins.
    pub fn get(&self, key: &str) -> Option<&str> {
        match self {
            Self::Parquet(file) => {
                let pairs = file.key_value_metadata()?;
                let pair = pairs.iter().rfind(|pair| pair.key == key)?;
                Some(pair.value.as_deref().unwrap_or(""))
            }
            #[cfg(feature = "avro")]
            Self::Avro(pairs) => {
                let (_, value) = pairs.iter().rfind(|(name, _)| name == key)?;
                // Some keys count by their presence alone, so one that is not text is still there.
                Some(str::from_utf8(value).unwrap_or("?"))
            }
        }
    }

    /// `None` for Avro, whose files do not name their writer.
    pub fn created_by(&self) -> Option<&str> {
        match self {
            Self::Parquet(file) => Some(file.created_by().unwrap_or("")),
            #[cfg(feature = "avro")]
            Self::Avro(_) => None,
        }
    }

    /// Whether the file has INT96 that holds wall clocks as if they were UTC: Impala's, or our conversion of that.
    pub fn has_int96_wall_clocks(&self) -> bool {
        match self {
            Self::Parquet(file) => {
                let writer = super::CreatedBy::new(file.created_by()).application();
                let mut columns = file.schema_descr().columns().iter();
                matches!(writer, "impala" | "parquet-rebase")
                    && columns.any(|column| column.physical_type() == parquet::basic::Type::INT96)
            }
            #[cfg(feature = "avro")]
            Self::Avro(_) => false,
        }
    }

    /// Whether a release of ours before `version` wrote the file.
    pub fn is_by_us_before(&self, version: [u32; 3]) -> bool {
        self.get(WRITER)
            .and_then(parse_version)
            .is_some_and(|own| own < version)
            && super::CreatedBy::new(self.created_by()).may_be_us()
    }

    /// Whether another program wrote the file, and took our `key` along with the rows. An Avro file cannot show that.
    #[cfg(feature = "dataset")]
    pub fn has_carried(&self, key: &str) -> bool {
        let Self::Parquet(file) = self else {
            return false;
        };
        // Arrow's writers repeat the keys of the table that they are given in their own schema. We never put ours there.
        let mut embedded = file.key_value_metadata().cloned().unwrap_or_default();
        embedded.retain(|pair| pair.key == ARROW_SCHEMA_META_KEY);
        let no_columns = ProjectionMask::none(file.schema_descr().num_columns());
        let schema =
            parquet_to_arrow_schema_by_columns(file.schema_descr(), no_columns, Some(&embedded));
        let is_embedded = schema.is_ok_and(|schema| schema.metadata().contains_key(key));
        is_embedded || !super::created_by::CreatedBy::new(file.created_by()).may_be_us()
    }
}

impl parquet_rebase_core::internal::FooterKeys for FooterKeys<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        FooterKeys::get(self, key)
    }

    fn created_by(&self) -> Option<&str> {
        FooterKeys::created_by(self)
    }

    fn schema_name(&self) -> Option<&str> {
        match self {
            Self::Parquet(file) => Some(file.schema().name()),
            #[cfg(feature = "avro")]
            Self::Avro(_) => None,
        }
    }

    fn mentions_spark_or_hive(&self) -> bool {
        match self {
            Self::Parquet(file) if self.get(ARROW_SCHEMA_META_KEY).is_some() => {
                arrow_schema_mentions_spark_or_hive(file)
            }
            Self::Parquet(file) => match file.key_value_metadata() {
                Some(pairs) => pairs
                    .iter()
                    .any(|pair| is_trace_of_spark_or_hive(&pair.key)),
                None => false,
            },
            #[cfg(feature = "avro")]
            Self::Avro(pairs) => pairs.iter().any(|(key, _)| is_trace_of_spark_or_hive(key)),
        }
    }
}

/// The marks of a footer that is decided on many times. Its Arrow schema is parsed only once.
pub(crate) struct CachedFooterKeys<'a> {
    pub footer_keys: FooterKeys<'a>,
    pub mentions_spark_or_hive: &'a OnceLock<bool>,
}

impl parquet_rebase_core::internal::FooterKeys for CachedFooterKeys<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.footer_keys.get(key)
    }

    fn created_by(&self) -> Option<&str> {
        self.footer_keys.created_by()
    }

    fn schema_name(&self) -> Option<&str> {
        self.footer_keys.schema_name()
    }

    fn mentions_spark_or_hive(&self) -> bool {
        *self
            .mentions_spark_or_hive
            .get_or_init(|| self.footer_keys.mentions_spark_or_hive())
    }
}

/// Looks at the file's Arrow schema, in which `parquet` merges the embedded keys with the footer's.
fn arrow_schema_mentions_spark_or_hive(file: &FileMetaData) -> bool {
    let columns = file.schema_descr();
    let no_columns = ProjectionMask::none(columns.num_columns());
    match parquet_to_arrow_schema_by_columns(columns, no_columns, file.key_value_metadata()) {
        Ok(schema) => schema
            .metadata()
            .keys()
            .any(|key| is_trace_of_spark_or_hive(key)),
        // A schema that cannot be read does not rule it out.
        Err(_) => true,
    }
}
