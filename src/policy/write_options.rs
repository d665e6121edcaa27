//! What a caller says about one write.

use std::str::FromStr;

use super::mode::{RebaseMode, StringOptions};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};

/// How instants are stored in Parquet, as Spark's `outputTimestampType` chooses.
///
/// ```
/// use parquet_rebase::TimestampType;
///
/// assert_eq!("TIMESTAMP_MICROS".parse::<TimestampType>().unwrap(), TimestampType::Micros);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimestampType {
    /// The default of Spark, Hive and Impala. It holds nanoseconds.
    Int96,
    /// TIMESTAMP_MICROS.
    Micros,
    /// TIMESTAMP_MILLIS.
    Millis,
}

impl FromStr for TimestampType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "int96" => Ok(Self::Int96),
            "micros" | "timestamp_micros" => Ok(Self::Micros),
            "millis" | "timestamp_millis" => Ok(Self::Millis),
            _ => Err(Error::new(
                ErrorKind::InvalidOption,
                format!("unknown timestamp type {text:?}; use int96, micros or millis"),
            )),
        }
    }
}

/// How one write stores dates and timestamps. The default stores them as given, and marks the file as corrected.
///
/// ```
/// use parquet_rebase::{ErrorKind, TimestampType, WriteOptions};
///
/// let for_old_cluster = WriteOptions::for_spark_2_4("Europe/Paris".parse()?).with_timestamp_type(TimestampType::Int96);
/// let without_zone = WriteOptions::from_spark_options([("datetimeRebaseMode", "LEGACY")]);
/// assert_eq!(without_zone.unwrap_err().kind(), ErrorKind::MissingTimeZone);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub(crate) datetime_rebase_mode: RebaseMode,
    pub(crate) int96_rebase_mode: RebaseMode,
    pub(crate) output_time_zone: Option<TimeZone>,
    pub(crate) timestamp_type: Option<TimestampType>,
    pub(crate) for_spark_2_4: bool,
    pub(crate) allow_truncation: bool,
    pub(crate) zoneless_as_wall_clock: bool,
    pub(crate) refuse_moved_labels: bool,
}

impl WriteOptions {
    /// Options that store values as given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes a file that Spark 2.4, 3 and 4, running in `zone`, all read with the same labels.
    ///
    /// Both modes are `Legacy`, types that Spark 2.4 lacks are converted, and whatever it would misread is refused.
    pub fn for_spark_2_4(zone: TimeZone) -> Self {
        Self {
            datetime_rebase_mode: RebaseMode::Legacy,
            int96_rebase_mode: RebaseMode::Legacy,
            output_time_zone: Some(zone),
            for_spark_2_4: true,
            ..Self::default()
        }
    }

    /// Reads Spark's string options, and ignores keys that are about something else.
    ///
    /// Keys match without regard to letter case, `_` and `-`. They are the names of the setters here,
    /// `for_spark_2_4`, and Spark's `spark.sql.[legacy.]parquet.*RebaseModeInWrite`,
    /// `[spark.sql.parquet.]outputTimestampType`, `[spark.sql.session.]timeZone` and
    /// `spark.sql.legacy.parquet.rebaseDateTime.enabled`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidOption`] for a value that cannot be understood, and
    /// [`ErrorKind::MissingTimeZone`] for a legacy mode without a zone.
    pub fn from_spark_options(options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self> {
        let parsed = Self::from_strings(&StringOptions::new(options), "parquet")?;
        parsed.validate().map(|()| parsed)
    }

    pub(crate) fn from_strings(options: &StringOptions, format: &str) -> Result<Self> {
        let flag = |key| options.flag(key).map(|flag| flag.unwrap_or(false));
        let for_spark_2_4 = flag("for_spark_2_4")?;
        let (datetime, int96) = options.modes(format, "Write")?;
        let or_default = |mode| if for_spark_2_4 && mode == RebaseMode::Auto { RebaseMode::Legacy } else { mode };
        Ok(Self {
            datetime_rebase_mode: or_default(datetime),
            int96_rebase_mode: or_default(int96),
            output_time_zone: options.parsed(&["outputTimeZone", "timeZone", "spark.sql.session.timeZone"])?,
            timestamp_type: options.parsed(&[
                "timestampType",
                "outputTimestampType",
                "spark.sql.parquet.outputTimestampType",
            ])?,
            for_spark_2_4,
            allow_truncation: flag("allowTruncation")?,
            zoneless_as_wall_clock: flag("zonelessAsWallClock")?,
            refuse_moved_labels: flag("refuseMovedLabels")?,
        })
    }

    /// The mode for DATE, TIMESTAMP_MILLIS and TIMESTAMP_MICROS.
    pub fn with_datetime_rebase_mode(self, datetime_rebase_mode: RebaseMode) -> Self {
        Self { datetime_rebase_mode, ..self }
    }

    /// The mode for INT96.
    pub fn with_int96_rebase_mode(self, int96_rebase_mode: RebaseMode) -> Self {
        Self { int96_rebase_mode, ..self }
    }

    /// The zone in which the legacy reader runs. A `Legacy` mode needs it.
    pub fn with_output_time_zone(self, zone: TimeZone) -> Self {
        Self { output_time_zone: Some(zone), ..self }
    }

    /// Stores every instant in this type. Without it, each column keeps its unit.
    pub fn with_timestamp_type(self, timestamp_type: TimestampType) -> Self {
        Self { timestamp_type: Some(timestamp_type), ..self }
    }

    /// Drops digits that the stored type cannot hold, in place of an error.
    pub fn with_allow_truncation(self, allow_truncation: bool) -> Self {
        Self { allow_truncation, ..self }
    }

    /// Takes timestamps without a zone as wall clocks in the output zone, and stores them as instants.
    pub fn with_zoneless_as_wall_clock(self, zoneless_as_wall_clock: bool) -> Self {
        Self { zoneless_as_wall_clock, ..self }
    }

    /// Refuses 1582-10-05 to 1582-10-14 in a `Legacy` mode, in place of moving them to 1582-10-15.
    pub fn with_refuse_moved_labels(self, refuse_moved_labels: bool) -> Self {
        Self { refuse_moved_labels, ..self }
    }

    pub(crate) fn is_legacy(&self) -> bool {
        [self.datetime_rebase_mode, self.int96_rebase_mode].contains(&RebaseMode::Legacy)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.output_time_zone.is_none() && (self.is_legacy() || self.zoneless_as_wall_clock) {
            let message = "this write needs the zone in which the file will be read";
            return Err(Error::new(ErrorKind::MissingTimeZone, message).with_advice("set `output_time_zone`"));
        }
        let misleads = |mode| matches!(mode, RebaseMode::Auto | RebaseMode::Corrected);
        if self.for_spark_2_4 && (misleads(self.datetime_rebase_mode) || misleads(self.int96_rebase_mode)) {
            let message = "Spark 2.4 misreads corrected values; set the rebase modes to legacy or exception";
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        Ok(())
    }
}
