//! What a caller says about one write.

use std::fmt;
use std::str::FromStr;

use super::RebaseMode;
use super::option_info::OptionInfo;
use super::strings::{
    self, MODES, Setting, StringOptions, set_flag, set_mode, set_some, write_pairs,
};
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
    ///
    /// It has no bounds, since old readers refuse their column order. It cannot be combined with encryption or
    /// content-defined chunking.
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

impl fmt::Display for TimestampType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int96 => "int96",
            Self::Micros => "micros",
            Self::Millis => "millis",
        })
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
///
/// The options print as `key=value` pairs, which parse back.
///
/// ```
/// use parquet_rebase::{TimestampType, WriteOptions};
///
/// let options = WriteOptions::new().with_timestamp_type(TimestampType::Millis).with_allow_truncation(true);
/// assert_eq!(options.to_string(), "timestamp_type=millis,allow_truncation=true");
/// assert!(options.to_string().parse::<WriteOptions>()?.allow_truncation());
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WriteOptions {
    pub(crate) datetime_rebase_mode: RebaseMode,
    pub(crate) int96_rebase_mode: RebaseMode,
    pub(crate) output_time_zone: Option<TimeZone>,
    pub(crate) timestamp_type: Option<TimestampType>,
    pub(crate) for_spark_2_4: bool,
    pub(crate) allow_truncation: bool,
    pub(crate) zoneless_as_wall_clock: bool,
    pub(crate) allow_moved_labels: bool,
}

const SETTINGS: &[Setting<WriteOptions>] = &[
    Setting {
        info: OptionInfo::switch(
            "for_spark_2_4",
            "Writes only the types and encodings that Spark 2.4 reads",
        ),
        spark_keys: &[],
        get: |options| Some(options.for_spark_2_4.to_string()),
        set: |options, text| set_flag(&mut options.for_spark_2_4, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "datetime_rebase_mode",
            "MODE",
            MODES,
            "The calendar in which dates, millis and micros are stored",
        ),
        spark_keys: &[
            "spark.sql.{format}.datetimeRebaseModeInWrite",
            "spark.sql.legacy.{format}.datetimeRebaseModeInWrite",
        ],
        get: |options| Some(options.datetime_rebase_mode.to_string()),
        set: |options, text| set_mode(&mut options.datetime_rebase_mode, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "int96_rebase_mode",
            "MODE",
            MODES,
            "The calendar in which INT96 timestamps are stored [default: that of dates]",
        ),
        spark_keys: &[
            "spark.sql.{format}.int96RebaseModeInWrite",
            "spark.sql.legacy.{format}.int96RebaseModeInWrite",
        ],
        get: |options| Some(options.int96_rebase_mode.to_string()),
        set: |options, text| set_mode(&mut options.int96_rebase_mode, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "output_time_zone",
            "ZONE",
            &[],
            "The zone in which the legacy reader runs",
        ),
        spark_keys: &["timeZone", "spark.sql.session.timeZone"],
        get: |options| options.output_time_zone.as_ref().map(ToString::to_string),
        set: |options, text| set_some(&mut options.output_time_zone, text),
    },
    Setting {
        info: OptionInfo::with_value(
            "timestamp_type",
            "TYPE",
            &["int96", "micros", "millis"],
            "Stores every instant in this type",
        ),
        spark_keys: &[
            "outputTimestampType",
            "spark.sql.parquet.outputTimestampType",
        ],
        get: |options| options.timestamp_type.as_ref().map(ToString::to_string),
        set: |options, text| set_some(&mut options.timestamp_type, text),
    },
    Setting {
        info: OptionInfo::switch(
            "allow_truncation",
            "Drops digits that the stored type cannot hold",
        ),
        spark_keys: &[],
        get: |options| Some(options.allow_truncation.to_string()),
        set: |options, text| set_flag(&mut options.allow_truncation, text),
    },
    Setting {
        info: OptionInfo::switch(
            "zoneless_as_wall_clock",
            "Stores timestamps without a zone as wall clocks in the output zone",
        ),
        spark_keys: &[],
        get: |options| Some(options.zoneless_as_wall_clock.to_string()),
        set: |options, text| set_flag(&mut options.zoneless_as_wall_clock, text),
    },
    Setting {
        info: OptionInfo::switch(
            "allow_moved_labels",
            "Stores 1582-10-05 to 1582-10-14, which the hybrid calendar lacks, as 1582-10-15",
        ),
        spark_keys: &[],
        get: |options| Some(options.allow_moved_labels.to_string()),
        set: |options, text| set_flag(&mut options.allow_moved_labels, text),
    },
];

impl WriteOptions {
    /// Options that store values as given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes a file that Spark 2.4, 3 and 4, running in `zone`, all read with the same labels.
    ///
    /// Both modes are `Legacy`, types that Spark 2.4 lacks are converted, and whatever it would misread is refused.
    ///
    /// | Arrow type | Spark 2.4 |
    /// |---|---|
    /// | Boolean, Int8 to Int64, Float32, Float64 | `boolean`, `tinyint` to `bigint`, `float`, `double` |
    /// | UInt8, UInt16, UInt32, UInt64 | `smallint`, `int`, `bigint`, `decimal(20,0)` |
    /// | Float16 | `float` |
    /// | Decimals of up to 38 digits | `decimal`, stored in the narrowest type. Above 18 digits it gets no dictionary, since Spark's filters would then lose rows. |
    /// | Utf8, LargeUtf8, Utf8View | `string` |
    /// | Binary, LargeBinary, BinaryView, FixedSizeBinary | `binary` |
    /// | Date32, Date64 | `date`. A time of day needs [`Self::with_allow_truncation`]. |
    /// | Timestamp with a zone | `timestamp`. Digits below a microsecond need [`Self::with_allow_truncation`], or INT96, which keeps them. |
    /// | Timestamp without a zone | Refused, since Spark 2.4 would shift it. With [`Self::with_zoneless_as_wall_clock`], `timestamp`. |
    /// | Lists, Struct, Map | `array`, `struct`, `map`. A Parquet map without values is an `array`. |
    /// | Dictionary, RunEndEncoded | The type of the values |
    /// | Time32, Time64, Duration, Interval, Union, pandas' Period, decimals of over 38 digits | Refused |
    ///
    /// These are refused too, when the writer is built:
    ///
    /// - a top-level name with a space, a tab, a line break or one of `,;{}()=`, and two names that differ only in letter case;
    /// - the codecs LZ4_RAW and LZO, Parquet 2.0, any encoding but PLAIN and dictionaries, and a footer without column paths;
    /// - encryption.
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
    pub fn from_spark_options(
        options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let parsed = Self::from_strings(&StringOptions::new(options), "parquet")?;
        parsed.validate()?;
        Ok(parsed)
    }

    /// The options that have a text form.
    #[doc(hidden)]
    pub fn described() -> impl Iterator<Item = OptionInfo> {
        SETTINGS.iter().map(|setting| setting.info)
    }

    /// Those that differ from their defaults.
    pub(crate) fn pairs(&self) -> Vec<(&'static str, String)> {
        strings::pairs(SETTINGS, self, &Self::default())
    }

    /// What `strings` set for `format`, which is `parquet` or `avro`.
    pub(crate) fn from_strings(strings: &StringOptions, format: &str) -> Result<Self> {
        let mut options = Self::new();
        if let Some((datetime, int96)) = strings.modes_of_old_switch(format)? {
            options.datetime_rebase_mode = datetime;
            options.int96_rebase_mode = int96;
        }
        strings.apply(SETTINGS, format, &mut options)?;

        for mode in [
            &mut options.datetime_rebase_mode,
            &mut options.int96_rebase_mode,
        ] {
            if options.for_spark_2_4 && *mode == RebaseMode::Auto {
                *mode = RebaseMode::Legacy;
            }
        }
        // Every Spark session has a zone, whatever it writes.
        if options.has_idle_zone() && strings.text(&["output_time_zone"]).is_none() {
            options.output_time_zone = None;
        }
        Ok(options)
    }

    /// The mode for DATE, TIMESTAMP_MILLIS and TIMESTAMP_MICROS.
    ///
    /// `Legacy` rebases the values, and refuses an ancient timestamp without a zone. Unlike [`Self::for_spark_2_4`], it does not
    /// check that Spark 2.4 knows all types.
    pub fn with_datetime_rebase_mode(self, datetime_rebase_mode: RebaseMode) -> Self {
        Self {
            datetime_rebase_mode,
            ..self
        }
    }

    /// The mode for INT96. Left at `Auto`, it follows the datetime mode.
    pub fn with_int96_rebase_mode(self, int96_rebase_mode: RebaseMode) -> Self {
        Self {
            int96_rebase_mode,
            ..self
        }
    }

    /// The zone in which the legacy reader runs. A `Legacy` mode needs it.
    pub fn with_output_time_zone(self, zone: TimeZone) -> Self {
        Self {
            output_time_zone: Some(zone),
            ..self
        }
    }

    /// Stores every instant in this type. Without it, each column keeps its unit.
    pub fn with_timestamp_type(self, timestamp_type: TimestampType) -> Self {
        Self {
            timestamp_type: Some(timestamp_type),
            ..self
        }
    }

    /// Drops digits that the stored type cannot hold, in place of an error.
    pub fn with_allow_truncation(self, allow_truncation: bool) -> Self {
        Self {
            allow_truncation,
            ..self
        }
    }

    /// Takes timestamps without a zone as wall clocks in the output zone, and stores them as instants.
    ///
    /// A time that the clocks skip in spring is an error.
    pub fn with_zoneless_as_wall_clock(self, zoneless_as_wall_clock: bool) -> Self {
        Self {
            zoneless_as_wall_clock,
            ..self
        }
    }

    /// Stores 1582-10-05 to 1582-10-14 as 1582-10-15 in a `Legacy` mode, as Spark does, in place of an error.
    pub fn with_allow_moved_labels(self, allow_moved_labels: bool) -> Self {
        Self {
            allow_moved_labels,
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

    /// The value of [`Self::with_output_time_zone`].
    pub fn output_time_zone(&self) -> Option<&TimeZone> {
        self.output_time_zone.as_ref()
    }

    /// The value of [`Self::with_timestamp_type`].
    pub fn timestamp_type(&self) -> Option<TimestampType> {
        self.timestamp_type
    }

    /// The value of [`Self::with_allow_truncation`].
    pub fn allow_truncation(&self) -> bool {
        self.allow_truncation
    }

    /// The value of [`Self::with_zoneless_as_wall_clock`].
    pub fn zoneless_as_wall_clock(&self) -> bool {
        self.zoneless_as_wall_clock
    }

    /// The value of [`Self::with_allow_moved_labels`].
    pub fn allow_moved_labels(&self) -> bool {
        self.allow_moved_labels
    }

    /// Whether the options come from [`Self::for_spark_2_4`].
    pub fn is_for_spark_2_4(&self) -> bool {
        self.for_spark_2_4
    }

    /// The mode in which INT96 is written.
    pub(crate) fn int96_mode(&self) -> RebaseMode {
        match self.int96_rebase_mode {
            RebaseMode::Auto => self.datetime_rebase_mode,
            chosen => chosen,
        }
    }

    /// Whether an output zone is given and nothing uses it. Its caller then expects a file for a legacy reader.
    pub(crate) fn has_idle_zone(&self) -> bool {
        self.output_time_zone.is_some()
            && [self.datetime_rebase_mode, self.int96_rebase_mode] == [RebaseMode::Auto; 2]
            && !self.zoneless_as_wall_clock
    }

    pub(crate) fn is_legacy(&self) -> bool {
        [self.datetime_rebase_mode, self.int96_rebase_mode].contains(&RebaseMode::Legacy)
    }

    /// As [`Self::validate`], when a file is started. A conversion may be given a zone that only some of its files need.
    pub(crate) fn validate_for_a_file(&self) -> Result<()> {
        if self.has_idle_zone() {
            let message =
                "an output zone alone changes nothing, and Spark 2.4 would misread the file";
            return Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("set `for_spark_2_4`, or leave `output_time_zone` out"));
        }
        self.validate()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.output_time_zone.is_none() && (self.is_legacy() || self.zoneless_as_wall_clock) {
            let message = "this write needs the zone in which the file will be read";
            return Err(Error::new(ErrorKind::MissingTimeZone, message)
                .with_advice("set `output_time_zone`"));
        }
        let misleads = |mode| matches!(mode, RebaseMode::Auto | RebaseMode::Corrected);
        if self.for_spark_2_4
            && (misleads(self.datetime_rebase_mode) || misleads(self.int96_rebase_mode))
        {
            let message =
                "Spark 2.4 misreads corrected values; set the rebase modes to legacy or exception";
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        Ok(())
    }
}

impl fmt::Display for WriteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_pairs(&self.pairs(), f)
    }
}

impl FromStr for WriteOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let strings = StringOptions::parse(text)?;
        let options = Self::from_strings(&strings, "parquet")?;
        strings.refuse_unknown_keys()?;
        Ok(options)
    }
}
