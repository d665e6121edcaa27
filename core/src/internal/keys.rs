//! The keys by which a Parquet footer or an Avro header names its calendar.

use crate::zone::TimeZone;

pub const SPARK_VERSION: &str = "org.apache.spark.version";
pub const LEGACY_DATETIME: &str = "org.apache.spark.legacyDateTime";
pub const LEGACY_INT96: &str = "org.apache.spark.legacyINT96";
pub const SPARK_TIME_ZONE: &str = "org.apache.spark.timeZone";
pub const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
pub const HIVE_TIME_ZONE: &str = "writer.time.zone";
pub const HIVE_PROLEPTIC: &str = "writer.date.proleptic";
pub const HIVE_AVRO_PROLEPTIC: &str = "writer.proleptic";
pub const HIVE_LEGACY_ZONES: &str = "writer.zone.conversion.legacy";
/// Names this project as the writer, since the Spark version in our files is only `CONVENTIONS`.
pub const WRITER: &str = "parquet-rebase.version";
/// Identifies the input and the options from which a file was converted.
pub const SOURCE: &str = "parquet-rebase.source";
/// Release 0.1 put this into rebased footers in memory, and programs copied it into files with the other keys.
pub const REBASED_BOUNDS: &str = "parquet-rebase.rebased-bounds";

/// The Spark release whose conventions our files follow. Spark ignores the other keys without it.
const CONVENTIONS: &str = "3.5.0";

pub const CALENDAR_KEYS: [&str; 11] = [
    SPARK_VERSION,
    LEGACY_DATETIME,
    LEGACY_INT96,
    SPARK_TIME_ZONE,
    HIVE_TIME_ZONE,
    HIVE_PROLEPTIC,
    HIVE_AVRO_PROLEPTIC,
    HIVE_LEGACY_ZONES,
    WRITER,
    SOURCE,
    REBASED_BOUNDS,
];

/// Whether `key` describes one file's stored values, and so must not travel with the data.
pub fn is_calendar_key(key: &str) -> bool {
    CALENDAR_KEYS.contains(&key)
}

/// Every key of Spark's starts so.
pub const SPARK_PREFIX: &str = "org.apache.spark.";

pub fn is_trace_of_spark_or_hive(key: &str) -> bool {
    key.starts_with(SPARK_PREFIX) || is_calendar_key(key)
}

/// How a new file stores its values.
#[derive(Debug)]
pub struct OutputCalendars<'a> {
    /// It covers timestamps in millis and micros too.
    pub has_hybrid_dates: bool,
    pub has_hybrid_int96: bool,
    pub zone: Option<&'a TimeZone>,
}

impl OutputCalendars<'_> {
    /// The keys that say so. Hive's calendar key has another name in each format.
    pub fn keys(&self, hive_calendar_key: &'static str) -> Vec<(&'static str, String)> {
        let mut keys = vec![
            (SPARK_VERSION, CONVENTIONS.to_owned()),
            (WRITER, env!("CARGO_PKG_VERSION").to_owned()),
        ];
        if self.has_hybrid_dates {
            keys.push((LEGACY_DATETIME, String::new()));
        }
        if self.has_hybrid_int96 {
            keys.push((LEGACY_INT96, String::new()));
        }
        if let Some(zone) = self.zone
            && (self.has_hybrid_dates || self.has_hybrid_int96)
        {
            keys.push((SPARK_TIME_ZONE, zone.to_string()));
        }
        keys.push((hive_calendar_key, (!self.has_hybrid_dates).to_string()));
        keys
    }
}
