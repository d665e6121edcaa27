//! Which mode and zone a file is read in, and why.

use std::fmt;

use crate::footer::{Footer, FooterKeys};
use crate::internal::created_by::{CreatedBy, parse_version};
use crate::internal::keys;
use crate::options::{Options, RebaseMode};
use crate::reason::{Reason, TimeZoneSource};
use crate::zone::TimeZone;

/// The modes and the zone that one file is read in. Neither mode is `Auto`. It displays as a line for a log.
///
/// ```
/// use parquet_rebase_core::{Decision, Footer, Options, RebaseMode};
///
/// let footer = Footer::new(Some("parquet-mr version 1.10.1"), [("org.apache.spark.version", Some("3.0.3"))]);
/// let decision = Decision::new(&footer, &Options::default());
/// // Spark 3.0 had corrected its dates, but not yet its INT96.
/// assert_eq!(decision.datetime_rebase_mode(), RebaseMode::Corrected);
/// assert_eq!(decision.int96_rebase_mode(), RebaseMode::Legacy);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    datetime: (RebaseMode, Reason),
    int96: (RebaseMode, Reason),
    zone: Option<(TimeZone, TimeZoneSource)>,
    /// A zone id in the footer that we cannot resolve.
    pub(crate) unknown_zone: Option<String>,
    has_proleptic_writer: bool,
}

/// The two kinds of values that have a mode each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Datetime,
    Int96,
}

impl Decision {
    /// Decides for one file.
    pub fn new(footer: &Footer, options: &Options) -> Self {
        Self::of_footer_keys(footer, options)
    }

    #[doc(hidden)]
    pub fn of_footer_keys(footer: &impl FooterKeys, options: &Options) -> Self {
        let recorded_id = recorded_zone_id(footer);
        let recorded = recorded_id.and_then(TimeZone::from_footer);
        Self {
            datetime: decide(Subject::Datetime, footer, options),
            int96: decide(Subject::Int96, footer, options),
            unknown_zone: recorded_id
                .filter(|_| recorded.is_none())
                .map(str::to_owned),
            zone: choose_zone(recorded, options),
            has_proleptic_writer: has_proleptic_writer(footer),
        }
    }

    /// Whether the writer knows only the proleptic calendar, so that any calendar keys in the file are borrowed.
    #[doc(hidden)]
    pub fn has_proleptic_writer(&self) -> bool {
        self.has_proleptic_writer
    }

    /// Makes every ancient value an error, because the data disproves the calendar.
    #[doc(hidden)]
    pub fn contradict(&mut self, reason: Reason) {
        self.datetime = (RebaseMode::Exception, reason);
        self.int96 = self.datetime;
    }

    #[doc(hidden)]
    pub fn of(&self, is_int96: bool) -> (RebaseMode, Reason) {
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

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mode, reason) = self.datetime;
        write!(f, "{mode}, because {reason}")?;
        if self.int96 != self.datetime {
            let (mode, reason) = self.int96;
            write!(f, "; INT96 is {mode}, because {reason}")?;
        }
        match &self.zone {
            Some((zone, TimeZoneSource::Footer)) => write!(f, "; {zone}, as the file records"),
            Some((zone, TimeZoneSource::Options)) => write!(f, "; {zone}, as the options say"),
            Some((zone, TimeZoneSource::Fallback)) => write!(f, "; {zone}, as a guess"),
            None => write!(f, "; no time zone"),
        }
    }
}

/// The footer's zone wins over the options', unless they override it. The fallback comes last.
fn choose_zone(
    recorded: Option<TimeZone>,
    options: &Options,
) -> Option<(TimeZone, TimeZoneSource)> {
    if let Some(zone) = &options.time_zone
        && (options.ignore_footer || recorded.is_none())
    {
        return Some((zone.clone(), TimeZoneSource::Options));
    }
    if let Some(zone) = recorded {
        return Some((zone, TimeZoneSource::Footer));
    }
    Some((
        options.fallback_time_zone.clone()?,
        TimeZoneSource::Fallback,
    ))
}

impl Subject {
    fn mode_in(self, options: &Options) -> RebaseMode {
        match self {
            Self::Datetime => options.datetime_rebase_mode,
            Self::Int96 => options.int96_rebase_mode,
        }
    }

    fn legacy_key(self) -> &'static str {
        match self {
            Self::Datetime => keys::LEGACY_DATETIME,
            Self::Int96 => keys::LEGACY_INT96,
        }
    }
}

/// Whether the file is neither from Java's library, which Spark and Hive write with, nor from us.
fn has_proleptic_writer(footer: &impl FooterKeys) -> bool {
    let writer = CreatedBy::new(footer.created_by());
    let is_ours = footer.get(keys::WRITER).is_some() && writer.may_be_us();
    footer.created_by().is_some() && !writer.is_like_parquet_mr() && !is_ours
}

fn decide(subject: Subject, footer: &impl FooterKeys, options: &Options) -> (RebaseMode, Reason) {
    let decided = decide_by_keys(subject, footer, options);
    // A copy that has kept the keys of a corrected file is no copy of a legacy one.
    let is_stated_corrected = decided.0 == RebaseMode::Corrected
        && !matches!(decided.1, Reason::ProlepticWriter | Reason::UnknownCalendar);
    if options.copied_from_legacy && has_proleptic_writer(footer) && !is_stated_corrected {
        return (RebaseMode::Legacy, Reason::CopiedFromLegacy);
    }
    decided
}

/// Weighs the options against Spark's keys. A file without those keys goes by its writer.
fn decide_by_keys(
    subject: Subject,
    footer: &impl FooterKeys,
    options: &Options,
) -> (RebaseMode, Reason) {
    use RebaseMode::{Auto, Corrected, Exception, Legacy};
    let chosen = subject.mode_in(options);
    if overrides_footers_modes(options) {
        let mode = if chosen == Auto { Exception } else { chosen };
        return (mode, Reason::FooterIgnored);
    }

    // As in Spark, a chosen mode applies only to a file that records no Spark version.
    let spark_version = footer.get(keys::SPARK_VERSION).and_then(parse_version);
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
        ((_, Reason::Unmarked), calendar @ (Legacy | Corrected)) => {
            (calendar, Reason::UnknownCalendar)
        }
        (by_writer, _) => by_writer,
    }
}

/// Options that ignore the footer but state only a zone override only its zone.
fn overrides_footers_modes(options: &Options) -> bool {
    let states_only_a_zone = options.time_zone.is_some()
        && options.datetime_rebase_mode == RebaseMode::Auto
        && options.int96_rebase_mode == RebaseMode::Auto;
    options.ignore_footer && !states_only_a_zone
}

/// The mode of a file that records no Spark version, from the traces of the program that wrote it.
fn decide_by_writer(subject: Subject, footer: &impl FooterKeys) -> (RebaseMode, Reason) {
    use RebaseMode::{Corrected, Exception, Legacy};
    let writer = CreatedBy::new(footer.created_by());
    if footer.get(keys::SPARK_SCHEMA).is_some() && writer.is_parquet_mr_before([1, 11, 0]) {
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
        && footer.schema_name() == Some("hive_schema")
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

fn mode_by_hives_keys(subject: Subject, footer: &impl FooterKeys) -> RebaseMode {
    let calendar = hive_calendar_key(footer);
    let is_hybrid = match subject {
        Subject::Datetime => calendar.is_some_and(|value| value.eq_ignore_ascii_case("false")),
        // Hive 3.1.2, 3.1.3 and Athena record a zone alone, and their INT96 is proleptic.
        Subject::Int96 => calendar.is_some() || footer.get(keys::HIVE_LEGACY_ZONES).is_some(),
    };
    if is_hybrid {
        RebaseMode::Legacy
    } else {
        RebaseMode::Corrected
    }
}

fn hive_calendar_key(footer: &impl FooterKeys) -> Option<&str> {
    footer
        .get(keys::HIVE_PROLEPTIC)
        .or_else(|| footer.get(keys::HIVE_AVRO_PROLEPTIC))
}

fn is_from_hive(footer: &impl FooterKeys) -> bool {
    footer.get(keys::HIVE_TIME_ZONE).is_some() || hive_calendar_key(footer).is_some()
}

/// The id of the zone that the file's timestamps are to be rebased in, if it records one.
fn recorded_zone_id(footer: &impl FooterKeys) -> Option<&str> {
    if let Some(id) = footer.get(keys::SPARK_TIME_ZONE) {
        return Some(id);
    }
    if footer.get(keys::SPARK_VERSION).is_some() || !is_from_hive(footer) {
        return None;
    }
    let legacy_zones = footer.get(keys::HIVE_LEGACY_ZONES);
    if legacy_zones.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return footer.get(keys::HIVE_TIME_ZONE);
    }
    // Without its legacy zone conversion, Hive counts hybrid days but uses the true offsets. So
    // only the days need rebasing, which is what rebasing in UTC does.
    Some("UTC")
}
