//! What a caller says about one read.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::TimeUnit;

use super::RebaseMode;
use super::option_info::OptionInfo;
use super::strings::{
    self, MODES, Setting, StringOptions, set_flag, set_mode, set_some, write_pairs,
};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};

/// How one read treats ancient dates and timestamps. The default follows each file's footer.
///
/// ```
/// use parquet_rebase::{ParquetRecordBatchReaderBuilder, ReadOptions, RebaseMode};
///
/// let options = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
/// let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
/// let builder = ParquetRecordBatchReaderBuilder::try_new(file)?.with_rebase_options(options)?;
/// assert_eq!(builder.decision().int96_rebase_mode(), RebaseMode::Legacy);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The options print as `key=value` pairs, which parse back. A fallback zone is left out, as it has a callback.
///
/// ```
/// use parquet_rebase::ReadOptions;
///
/// let options = ReadOptions::new().with_time_zone("PST".parse()?).with_ignore_footer(true);
/// assert_eq!(options.to_string(), "time_zone=America/Los_Angeles,ignore_footer=true");
/// assert!(options.to_string().parse::<ReadOptions>()?.ignore_footer());
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub(crate) datetime_rebase_mode: RebaseMode,
    pub(crate) int96_rebase_mode: RebaseMode,
    /// `Legacy` or `Corrected`, if it is set.
    pub(crate) unknown_calendar: Option<RebaseMode>,
    pub(crate) time_zone: Option<TimeZone>,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) ignore_footer: bool,
    pub(crate) int96_unit: Option<TimeUnit>,
    pub(crate) int96_timestamp_conversion: bool,
    pub(crate) replace_invalid_utf8: bool,
    pub(crate) trust_time_zone: bool,
    pub(crate) copied_from_legacy: bool,
}

const SETTINGS: &[Setting<ReadOptions>] = &[
    Setting {
        info: OptionInfo::with_value(
            "datetime_rebase_mode",
            "MODE",
            MODES,
            "The calendar of dates, millis and micros in a file that records no Spark version [default: auto]",
        ),
        spark_keys: &[
            "spark.sql.{format}.datetimeRebaseModeInRead",
            "spark.sql.legacy.{format}.datetimeRebaseModeInRead",
        ],
        get: |options| Some(options.datetime_rebase_mode.to_string()),
        set: |options, text| set_mode(&mut options.datetime_rebase_mode, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "int96_rebase_mode",
            "MODE",
            MODES,
            "The calendar of INT96 timestamps in a file that records no Spark version [default: auto]",
        ),
        spark_keys: &[
            "spark.sql.{format}.int96RebaseModeInRead",
            "spark.sql.legacy.{format}.int96RebaseModeInRead",
        ],
        get: |options| Some(options.int96_rebase_mode.to_string()),
        set: |options, text| set_mode(&mut options.int96_rebase_mode, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "unknown_calendar",
            "CALENDAR",
            &["legacy", "corrected"],
            "The calendar of the files that show none. Files from a known writer are left to their footer",
        ),
        spark_keys: &[],
        get: |options| options.unknown_calendar.map(|mode| mode.to_string()),
        set: |options, text| {
            options.unknown_calendar = Some(parse_calendar(text)?);
            Ok(())
        },
    },
    Setting {
        info: OptionInfo::with_value(
            "time_zone",
            "ZONE",
            &[],
            "The writer's zone for a legacy file that records none, and the zone of wall clocks: a name, an offset or `system`. Of several, with commas, each file takes the one that its sentinels fit",
        ),
        spark_keys: &["spark.sql.session.timeZone"],
        get: |options| options.time_zone.as_ref().map(ToString::to_string),
        set: |options, text| set_some(&mut options.time_zone, text),
    },
    Setting {
        info: OptionInfo::switch(
            "trust_time_zone",
            "Reads in the given time zone even if a stored 0001-01-01 or 1753-01-01 contradicts it",
        ),
        spark_keys: &[],
        get: |options| Some(options.trust_time_zone.to_string()),
        set: |options, text| set_flag(&mut options.trust_time_zone, text),
    },
    Setting {
        info: OptionInfo::switch(
            "copied_from_legacy",
            "Takes the files of DuckDB, Polars, pyarrow and their like for plain copies of legacy files",
        ),
        spark_keys: &[],
        get: |options| Some(options.copied_from_legacy.to_string()),
        set: |options, text| set_flag(&mut options.copied_from_legacy, text),
    },
    Setting {
        info: OptionInfo::switch(
            "ignore_footer",
            "Lets these options win over the footer, for a file that is marked wrongly",
        ),
        spark_keys: &[],
        get: |options| Some(options.ignore_footer.to_string()),
        set: |options, text| set_flag(&mut options.ignore_footer, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "int96_unit",
            "UNIT",
            &[],
            "The unit in which INT96 is read: s, ms, us or ns [default: us, or ns beside files that store those]",
        ),
        spark_keys: &[],
        get: |options| options.int96_unit.map(|unit| name_of_unit(unit).to_owned()),
        set: |options, text| {
            options.int96_unit = Some(parse_unit(text)?);
            Ok(())
        },
    },
    Setting {
        info: OptionInfo::switch(
            "int96_timestamp_conversion",
            "Takes INT96 for wall clocks in the time zone, as Impala stores it, unless the file is from Spark or Hive",
        ),
        spark_keys: &["spark.sql.parquet.int96TimestampConversion"],
        get: |options| Some(options.int96_timestamp_conversion.to_string()),
        set: |options, text| set_flag(&mut options.int96_timestamp_conversion, text),
    },
    Setting {
        info: OptionInfo::switch(
            "replace_invalid_utf8",
            "Reads bytes in strings that are not UTF-8 as U+FFFD",
        ),
        spark_keys: &[],
        get: |options| Some(options.replace_invalid_utf8.to_string()),
        set: |options, text| set_flag(&mut options.replace_invalid_utf8, text),
    },
];

/// A guess at the writer's zone, and whom to tell when a result rests on it.
#[derive(Clone)]
pub(crate) struct Fallback {
    pub zone: TimeZone,
    pub on_use: Arc<dyn Fn() + Send + Sync>,
}

impl fmt::Debug for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.zone.fmt(f)
    }
}

impl PartialEq for Fallback {
    fn eq(&self, other: &Self) -> bool {
        self.zone == other.zone && Arc::ptr_eq(&self.on_use, &other.on_use)
    }
}

impl Eq for Fallback {}

impl ReadOptions {
    /// Options that follow each file's footer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads Spark's string options, and ignores keys that are about something else.
    ///
    /// Keys match without regard to letter case, `_` and `-`. They are the names of the setters here, Spark's
    /// `spark.sql.[legacy.]parquet.*RebaseModeInRead`, `spark.sql.parquet.int96TimestampConversion`, `spark.sql.session.timeZone` and
    /// `spark.sql.legacy.parquet.rebaseDateTime.enabled`.
    ///
    /// That last key sets the datetime mode to legacy or corrected, and the INT96 mode always to legacy.
    ///
    /// ```
    /// # use parquet_rebase::ReadOptions;
    /// assert!(ReadOptions::from_spark_options([("datetimeRebaseMode", "LEGACY"), ("timeZone", "PST")]).is_ok());
    /// assert!(ReadOptions::from_spark_options([("int96RebaseMode", "JULIAN")]).is_err());
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::InvalidOption`] for a value that cannot be understood.
    pub fn from_spark_options(
        options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        Self::new().with_strings(&StringOptions::new(options), "parquet")
    }

    /// The options that have a text form.
    #[doc(hidden)]
    pub fn described() -> impl Iterator<Item = OptionInfo> {
        SETTINGS.iter().map(|setting| setting.info)
    }

    /// Options under which a file is read as its footer says, with only the zone of these.
    #[cfg(feature = "dataset")]
    pub(crate) fn by_footer_alone(&self) -> Self {
        Self {
            time_zone: self.time_zone.clone(),
            trust_time_zone: self.trust_time_zone,
            ..Self::new()
        }
    }

    /// These options without those that overrule a footer, to read a copy of the files that they are for.
    ///
    /// A copy that names no calendar is taken to be in that of its original.
    #[doc(hidden)]
    pub fn for_copies(&self) -> Self {
        let modes = [self.datetime_rebase_mode, self.int96_rebase_mode];
        Self {
            time_zone: self.time_zone.clone(),
            trust_time_zone: self.trust_time_zone,
            unknown_calendar: self
                .unknown_calendar
                .or(modes.into_iter().find(is_a_calendar)),
            replace_invalid_utf8: self.replace_invalid_utf8,
            ..Self::new()
        }
    }

    /// Those that differ from their defaults.
    pub(crate) fn pairs(&self) -> Vec<(&'static str, String)> {
        strings::pairs(SETTINGS, self, &Self::default())
    }

    /// These options, with whatever `strings` set for `format`, which is `parquet` or `avro`.
    pub(crate) fn with_strings(mut self, strings: &StringOptions, format: &str) -> Result<Self> {
        if let Some((datetime, int96)) = strings.modes_of_old_switch(format)? {
            self.datetime_rebase_mode = datetime;
            self.int96_rebase_mode = int96;
        }
        strings.apply(SETTINGS, format, &mut self)?;
        Ok(self)
    }

    /// Options under which no value changes and none is refused.
    #[cfg(any(feature = "dataset", feature = "datafusion"))]
    pub(crate) fn as_stored() -> Self {
        Self {
            datetime_rebase_mode: RebaseMode::Corrected,
            int96_rebase_mode: RebaseMode::Corrected,
            ignore_footer: true,
            ..Self::default()
        }
    }

    /// The mode for DATE, TIMESTAMP_MILLIS and TIMESTAMP_MICROS in a file that records no Spark version.
    pub fn with_datetime_rebase_mode(self, datetime_rebase_mode: RebaseMode) -> Self {
        Self {
            datetime_rebase_mode,
            ..self
        }
    }

    /// The mode for INT96 in a file that records no Spark version.
    pub fn with_int96_rebase_mode(self, int96_rebase_mode: RebaseMode) -> Self {
        Self {
            int96_rebase_mode,
            ..self
        }
    }

    /// The calendar of the files that show none, such as those of Hive 2: `Legacy` or `Corrected`. Any other mode unsets it.
    ///
    /// Unlike the two modes above, it leaves a file alone whose writer is known, such as one from DuckDB.
    ///
    /// Without it, an ancient value in such a file still passes if both calendars read it alike, as they do 1899-12-31 23:00 in UTC.
    pub fn with_unknown_calendar(self, calendar: RebaseMode) -> Self {
        Self {
            unknown_calendar: Some(calendar).filter(is_a_calendar),
            ..self
        }
    }

    /// The writer's zone, for a legacy file that records none.
    ///
    /// Results equal Spark 4.3's to the microsecond, from year 1 on, in the 602 zones of its table. Newer zones are worked out from
    /// chrono-tz. These limits remain:
    ///
    /// - Spark 2 on a recent JDK wrote with the zone's *current* standard offset. Where that changed after Spark froze its table,
    ///   as in Asia/Almaty in 2024, ancient timestamps read an hour off, here as in Spark 4.
    /// - Before year 1, Spark's own answer depends on its JDK in some zones.
    /// - The `SystemV` zones with daylight saving time can be rebased in, but have no wall clocks to print or parse.
    ///
    /// A zone in the footer wins. If that is spelled as `+05:30` or `UTC+2`, we take it for UTC: Java did not know those spellings,
    /// so Spark rebased in UTC when it wrote the file. Hive's timestamps are rebased in `writer.time.zone` if
    /// `writer.zone.conversion.legacy` is `true`, and else in UTC.
    pub fn with_time_zone(self, zone: TimeZone) -> Self {
        Self {
            time_zone: Some(zone),
            ..self
        }
    }

    /// Reads in [`Self::with_time_zone`] even if the file stores 0001-01-01 or 1753-01-01 at the midnight of another zone.
    ///
    /// Such a day proves nothing if the column has several times of day on it. Neither do 1899-12-30 and 1900-01-01.
    pub fn with_trust_time_zone(self, trust_time_zone: bool) -> Self {
        Self {
            trust_time_zone,
            ..self
        }
    }

    /// Takes the files of DuckDB, Polars, pyarrow and their like for plain copies of legacy files.
    ///
    /// Their dates and instants are then rebased. So are their timestamps without a zone, which were INT96 and become
    /// instants again. The files of Spark, Hive and this crate are left to their footers.
    pub fn with_copied_from_legacy(self, copied_from_legacy: bool) -> Self {
        Self {
            copied_from_legacy,
            ..self
        }
    }

    /// A guess at the writer's zone, in place of an error. `on_use` runs whenever a result rests on the guess.
    pub fn with_fallback_time_zone(
        self,
        zone: TimeZone,
        on_use: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self {
            fallback: Some(Fallback {
                zone,
                on_use: Arc::new(on_use),
            }),
            ..self
        }
    }

    /// Lets these options win over the footer, for a file that is marked wrongly.
    ///
    /// A mode left at `Auto` then becomes `Exception`. But if a zone is all that the options state, the
    /// footer still gives the modes.
    pub fn with_ignore_footer(self, ignore_footer: bool) -> Self {
        Self {
            ignore_footer,
            ..self
        }
    }

    /// The unit in which INT96 comes back, in place of microseconds. A value that does not fit is an error.
    pub fn with_int96_unit(self, unit: TimeUnit) -> Self {
        Self {
            int96_unit: Some(unit),
            ..self
        }
    }

    /// Takes INT96 for wall clocks in [`Self::with_time_zone`], unless the file is from Java's `parquet-mr`.
    ///
    /// Impala stores wall clocks. This is Spark's `int96TimestampConversion`.
    pub fn with_int96_timestamp_conversion(self, int96_timestamp_conversion: bool) -> Self {
        Self {
            int96_timestamp_conversion,
            ..self
        }
    }

    /// Reads bytes that are not UTF-8 as U+FFFD, in place of an error. Spark lets any bytes into a string.
    pub fn with_replace_invalid_utf8(self, replace_invalid_utf8: bool) -> Self {
        Self {
            replace_invalid_utf8,
            ..self
        }
    }

    /// The value of [`Self::with_datetime_rebase_mode`].
    pub fn datetime_rebase_mode(&self) -> RebaseMode {
        self.datetime_rebase_mode
    }

    /// The value of [`Self::with_int96_rebase_mode`].
    pub fn int96_rebase_mode(&self) -> RebaseMode {
        self.int96_rebase_mode
    }

    /// The value of [`Self::with_unknown_calendar`].
    pub fn unknown_calendar(&self) -> Option<RebaseMode> {
        self.unknown_calendar
    }

    /// The value of [`Self::with_time_zone`].
    pub fn time_zone(&self) -> Option<&TimeZone> {
        self.time_zone.as_ref()
    }

    /// The value of [`Self::with_fallback_time_zone`].
    pub fn fallback_time_zone(&self) -> Option<&TimeZone> {
        self.fallback.as_ref().map(|fallback| &fallback.zone)
    }

    /// The value of [`Self::with_trust_time_zone`].
    pub fn trust_time_zone(&self) -> bool {
        self.trust_time_zone
    }

    /// The value of [`Self::with_copied_from_legacy`].
    pub fn copied_from_legacy(&self) -> bool {
        self.copied_from_legacy
    }

    /// The value of [`Self::with_ignore_footer`].
    pub fn ignore_footer(&self) -> bool {
        self.ignore_footer
    }

    /// The value of [`Self::with_int96_timestamp_conversion`].
    pub fn int96_timestamp_conversion(&self) -> bool {
        self.int96_timestamp_conversion
    }

    /// The value of [`Self::with_replace_invalid_utf8`].
    pub fn replace_invalid_utf8(&self) -> bool {
        self.replace_invalid_utf8
    }

    /// The value of [`Self::with_int96_unit`].
    pub fn int96_unit(&self) -> Option<TimeUnit> {
        self.int96_unit
    }
}

impl fmt::Display for ReadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_pairs(&self.pairs(), f)
    }
}

impl FromStr for ReadOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let strings = StringOptions::parse(text)?;
        let options = Self::new().with_strings(&strings, "parquet")?;
        strings.refuse_unknown_keys()?;
        Ok(options)
    }
}

fn is_a_calendar(mode: &RebaseMode) -> bool {
    matches!(mode, RebaseMode::Legacy | RebaseMode::Corrected)
}

fn parse_calendar(text: &str) -> Result<RebaseMode> {
    text.parse().ok().filter(is_a_calendar).ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidOption,
            format!("unknown calendar {text:?}; use legacy or corrected"),
        )
    })
}

fn name_of_unit(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Second => "seconds",
        TimeUnit::Millisecond => "millis",
        TimeUnit::Microsecond => "micros",
        TimeUnit::Nanosecond => "nanos",
    }
}

fn parse_unit(text: &str) -> Result<TimeUnit> {
    match text.to_ascii_lowercase().as_str() {
        "s" | "seconds" => Ok(TimeUnit::Second),
        "ms" | "millis" => Ok(TimeUnit::Millisecond),
        "us" | "micros" => Ok(TimeUnit::Microsecond),
        "ns" | "nanos" => Ok(TimeUnit::Nanosecond),
        _ => Err(Error::new(
            ErrorKind::InvalidOption,
            format!("unknown unit {text:?}; use seconds, millis, micros or nanos"),
        )),
    }
}
