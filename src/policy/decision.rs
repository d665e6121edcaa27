//! Which mode and zone a file is read in, and why.

use std::fmt;

use super::Watcher;
use super::created_by::{CreatedBy, parse_version};
use super::marks::{self, Marks};
use super::read_options::Fallback;
use super::{ReadOptions, RebaseMode};
use crate::calendar::zone::TimeZone;

/// Why a file is read in its mode. It displays as a phrase for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The options override the footer.
    FooterIgnored,
    /// The footer records the Spark version, and no legacy key.
    SparkVersion,
    /// The options name the mode, and the footer records no Spark version.
    Options,
    /// The footer has Spark's legacy key.
    LegacyKey,
    /// The footer is that of Spark 2.4.5 or older.
    OldSpark,
    /// The footer has Hive's keys.
    HiveKeys,
    /// The writer knows only the proleptic calendar.
    ProlepticWriter,
    /// Nothing shows the calendar.
    Unmarked,
    /// The footer is that of Hive 1 or older.
    OldHive,
    /// Nothing shows the calendar, and the options name one for such files.
    UnknownCalendar,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FooterIgnored => "the options override the footer",
            Self::SparkVersion => "the file records its Spark version",
            Self::Options => "the options say so",
            Self::LegacyKey => "the file has Spark's legacy key",
            Self::OldSpark => "the file is from Spark 2.4.5 or older",
            Self::OldHive => "the file is from Hive 1 or older",
            Self::HiveKeys => "the file has Hive's keys",
            Self::ProlepticWriter => "the file's writer knows only the proleptic calendar",
            Self::Unmarked => "the file names no calendar",
            Self::UnknownCalendar => {
                "the file names no calendar, and the options give one for such files"
            }
        })
    }
}

/// Where the zone of a [`Decision`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimeZoneSource {
    /// The file records it.
    Footer,
    /// [`ReadOptions::with_time_zone`].
    Options,
    /// [`ReadOptions::with_fallback_time_zone`].
    Fallback,
}

/// The modes and the zone that one file is read in. Neither mode is `Auto`.
///
/// ```
/// use parquet_rebase::{ParquetRecordBatchReaderBuilder, Reason, RebaseMode};
///
/// let builder = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open("testdata/spark-2.4.5-micros.parquet")?)?;
/// assert_eq!(builder.decision().datetime_rebase_mode(), RebaseMode::Legacy);
/// assert_eq!(builder.decision().datetime_reason(), Reason::OldSpark);
/// assert_eq!(builder.decision().time_zone(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decision {
    datetime: (RebaseMode, Reason),
    int96: (RebaseMode, Reason),
    zone: Option<(TimeZone, TimeZoneSource)>,
    /// Set if the zone is a guess.
    pub(crate) fallback: Option<Fallback>,
    /// Set if the zone is the caller's, and the caller wants to see what is rebased in it.
    pub(crate) watcher: Option<Watcher>,
    /// A zone id in the footer that we cannot resolve.
    pub(crate) unknown_zone: Option<String>,
    /// Set if INT96 holds wall clocks that are to become instants.
    pub(crate) int96_wall_clocks: Option<WallClockZone>,
    pub(crate) replaces_invalid_utf8: bool,
}

/// The zone in which a file's INT96 wall clocks were meant. It never comes from the footer.
#[derive(Clone, Debug)]
pub(crate) enum WallClockZone {
    Stated(TimeZone),
    Guessed(Fallback),
    Unknown,
}

impl WallClockZone {
    fn of(options: &ReadOptions) -> Self {
        match (&options.time_zone, &options.fallback) {
            (Some(zone), _) => Self::Stated(zone.clone()),
            (None, Some(fallback)) => Self::Guessed(fallback.clone()),
            (None, None) => Self::Unknown,
        }
    }
}

/// The two kinds of values that have a mode each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Datetime,
    Int96,
}

impl Decision {
    pub(crate) fn new(footer: &Marks, options: &ReadOptions) -> Self {
        let mut decision = Self {
            datetime: decide(Subject::Datetime, footer, options),
            int96: decide(Subject::Int96, footer, options),
            zone: None,
            fallback: None,
            watcher: None,
            unknown_zone: None,
            int96_wall_clocks: None,
            replaces_invalid_utf8: options.replace_invalid_utf8,
        };
        decision.choose_zone(footer, options);
        if options.int96_timestamp_conversion
            && !CreatedBy::new(footer.created_by()).is_like_parquet_mr()
        {
            decision.int96_wall_clocks = Some(WallClockZone::of(options));
        }
        decision
    }

    /// The footer's zone wins over the options', unless they override it. The fallback comes last.
    fn choose_zone(&mut self, footer: &Marks, options: &ReadOptions) {
        let mut recorded = None;
        if let Some(id) = recorded_zone_id(footer) {
            recorded = TimeZone::from_footer(id);
            if recorded.is_none() {
                self.unknown_zone = Some(id.to_owned());
            }
        }

        if let Some(zone) = &options.time_zone
            && (options.ignore_footer || recorded.is_none())
        {
            self.zone = Some((zone.clone(), TimeZoneSource::Options));
            self.watcher = options.watcher.clone();
        } else if let Some(zone) = recorded {
            self.zone = Some((zone, TimeZoneSource::Footer));
        } else if let Some(fallback) = &options.fallback {
            self.zone = Some((fallback.zone.clone(), TimeZoneSource::Fallback));
            self.fallback = Some(fallback.clone());
        }
    }

    pub(crate) fn of(&self, is_int96: bool) -> (RebaseMode, Reason) {
        if is_int96 { self.int96 } else { self.datetime }
    }

    /// The mode for DATE, TIMESTAMP_MILLIS and TIMESTAMP_MICROS.
    pub fn datetime_rebase_mode(&self) -> RebaseMode {
        self.datetime.0
    }

    /// Why the datetime mode is what it is.
    pub fn datetime_reason(&self) -> Reason {
        self.datetime.1
    }

    /// The mode for INT96.
    pub fn int96_rebase_mode(&self) -> RebaseMode {
        self.int96.0
    }

    /// Why the INT96 mode is what it is.
    pub fn int96_reason(&self) -> Reason {
        self.int96.1
    }

    /// The zone in which legacy timestamps are rebased, if one is known.
    pub fn time_zone(&self) -> Option<&TimeZone> {
        self.zone.as_ref().map(|(zone, _)| zone)
    }

    /// Where that zone comes from.
    pub fn time_zone_source(&self) -> Option<TimeZoneSource> {
        self.zone.as_ref().map(|(_, source)| *source)
    }
}

impl Subject {
    fn mode_in(self, options: &ReadOptions) -> RebaseMode {
        match self {
            Self::Datetime => options.datetime_rebase_mode,
            Self::Int96 => options.int96_rebase_mode,
        }
    }

    fn legacy_key(self) -> &'static str {
        match self {
            Self::Datetime => marks::LEGACY_DATETIME,
            Self::Int96 => marks::LEGACY_INT96,
        }
    }
}

/// Weighs the options against Spark's keys. A file without those keys goes by its writer.
fn decide(subject: Subject, footer: &Marks, options: &ReadOptions) -> (RebaseMode, Reason) {
    use RebaseMode::{Auto, Corrected, Exception, Legacy};
    let chosen = subject.mode_in(options);
    if overrides_footers_modes(options) {
        let mode = if chosen == Auto { Exception } else { chosen };
        return (mode, Reason::FooterIgnored);
    }

    // As in Spark, a chosen mode applies only to a file that records no Spark version.
    let spark_version = footer.get(marks::SPARK_VERSION).and_then(parse_version);
    if spark_version.is_none() && chosen != Auto {
        return (chosen, Reason::Options);
    }
    if footer.get(subject.legacy_key()).is_some() {
        return (Legacy, Reason::LegacyKey);
    }
    if let Some(version) = spark_version {
        let first_corrected = match subject {
            Subject::Datetime => [3, 0, 0],
            Subject::Int96 => [3, 1, 0],
        };
        let mode = if version < first_corrected {
            Legacy
        } else {
            Corrected
        };
        return (mode, Reason::SparkVersion);
    }
    match (decide_by_writer(subject, footer), options.unknown_calendar) {
        ((_, Reason::Unmarked), Some(calendar)) => (calendar, Reason::UnknownCalendar),
        (by_writer, _) => by_writer,
    }
}

/// Options that ignore the footer but state only a zone override only its zone.
fn overrides_footers_modes(options: &ReadOptions) -> bool {
    let states_only_a_zone = options.time_zone.is_some()
        && options.datetime_rebase_mode == RebaseMode::Auto
        && options.int96_rebase_mode == RebaseMode::Auto;
    options.ignore_footer && !states_only_a_zone
}

/// The mode of a file that records no Spark version, from the traces of the program that wrote it.
fn decide_by_writer(subject: Subject, footer: &Marks) -> (RebaseMode, Reason) {
    use RebaseMode::{Corrected, Exception, Legacy};
    let writer = CreatedBy::new(footer.created_by());
    if footer.get(marks::SPARK_SCHEMA).is_some() && writer.is_parquet_mr_before([1, 11, 0]) {
        return (Legacy, Reason::OldSpark);
    }
    // This comes before Hive, because Trino writes one of Hive's keys too.
    if writer.is_trino() {
        return (Corrected, Reason::ProlepticWriter);
    }
    if is_from_hive(footer) {
        return (mode_by_hives_keys(subject, footer), Reason::HiveKeys);
    }
    // Only Hive 1 came with a parquet-mr this old, and it knew no other calendar. INT96 is left
    // open, because how it wrote that differs by release.
    if subject == Subject::Datetime
        && footer.has_hives_schema_name()
        && writer.is_parquet_mr_before([1, 8, 0])
    {
        return (Legacy, Reason::OldHive);
    }
    if footer.created_by().is_some()
        && !writer.is_like_parquet_mr()
        && !footer.mentions_spark_or_hive()
    {
        return (Corrected, Reason::ProlepticWriter);
    }
    (Exception, Reason::Unmarked)
}

fn mode_by_hives_keys(subject: Subject, footer: &Marks) -> RebaseMode {
    let calendar = hive_calendar_key(footer);
    let is_hybrid = match subject {
        Subject::Datetime => calendar.is_some_and(|value| value.eq_ignore_ascii_case("false")),
        // Hive 3.1.2, 3.1.3 and Athena record a zone alone, and their INT96 is proleptic.
        Subject::Int96 => calendar.is_some() || footer.get(marks::HIVE_LEGACY_ZONES).is_some(),
    };
    if is_hybrid {
        RebaseMode::Legacy
    } else {
        RebaseMode::Corrected
    }
}

fn hive_calendar_key<'a>(footer: &'a Marks) -> Option<&'a str> {
    footer
        .get(marks::HIVE_PROLEPTIC)
        .or_else(|| footer.get(marks::HIVE_AVRO_PROLEPTIC))
}

fn is_from_hive(footer: &Marks) -> bool {
    footer.get(marks::HIVE_TIME_ZONE).is_some() || hive_calendar_key(footer).is_some()
}

/// The id of the zone that the file's timestamps are to be rebased in, if it records one.
fn recorded_zone_id<'a>(footer: &'a Marks) -> Option<&'a str> {
    if let Some(id) = footer.get(marks::SPARK_TIME_ZONE) {
        return Some(id);
    }
    if footer.get(marks::SPARK_VERSION).is_some() || !is_from_hive(footer) {
        return None;
    }
    let legacy_zones = footer.get(marks::HIVE_LEGACY_ZONES);
    if legacy_zones.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return footer.get(marks::HIVE_TIME_ZONE);
    }
    // Without its legacy zone conversion, Hive counts hybrid days but uses the true offsets. So
    // only the days need rebasing, which is what rebasing in UTC does.
    Some("UTC")
}
