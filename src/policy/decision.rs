//! Which mode and zone a file is read in, and why.

use std::fmt;
use std::sync::Arc;

use parquet_rebase_core::internal::FooterKeys;
use parquet_rebase_core::{Options, Reason, TimeZoneSource};

use super::created_by::CreatedBy;
use super::leap_days::LeapDayFlag;
use super::read_options::Fallback;
use super::sentinels::{Assumptions, SentinelCheck};
use super::{ReadOptions, RebaseMode};
use crate::calendar::zone::TimeZone;

/// The modes and the zone that one file is read in. Neither mode is `Auto`. It displays as a line for a log.
///
/// ```
/// use parquet_rebase::{ParquetRecordBatchReaderBuilder, Reason, RebaseMode};
///
/// let builder = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open("testdata/spark-2.4.5-micros.parquet")?)?;
/// assert_eq!(builder.decision().datetime_rebase_mode(), RebaseMode::Legacy);
/// assert_eq!(builder.decision().datetime_reason(), Reason::OldSpark);
/// assert_eq!(builder.decision().time_zone(), None);
/// assert_eq!(builder.decision().to_string(), "legacy, because the file is from Spark 2.4.5 or older; no time zone");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub(crate) core: parquet_rebase_core::Decision,
    zone: Option<TimeZone>,
    /// Set if the zone is a guess.
    pub(crate) fallback: Option<Fallback>,
    /// Set if the decision rests on an assumption that the file's values could disprove.
    pub(crate) check: Option<Arc<SentinelCheck>>,
    /// Set if INT96 holds wall clocks that are to become instants.
    pub(crate) int96_wall_clocks: Option<WallClockZone>,
    pub(crate) replaces_invalid_utf8: bool,
    pub(crate) leap_day_flag: Option<LeapDayFlag>,
}

/// The zone in which a file's INT96 wall clocks were meant. It never comes from the footer.
#[derive(Clone, Debug, PartialEq, Eq)]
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

impl Decision {
    pub(crate) fn new(footer: &impl FooterKeys, options: &ReadOptions) -> Self {
        Self::trusting(footer, options, false)
    }

    /// With `trusts_calendar`, no sentinel can disprove the calendar.
    pub(crate) fn trusting(
        footer: &impl FooterKeys,
        options: &ReadOptions,
        trusts_calendar: bool,
    ) -> Self {
        let core = parquet_rebase_core::Decision::of_footer_keys(footer, &for_core(options));
        let source = core.time_zone_source();
        let has_wall_clocks = options.int96_timestamp_conversion
            && !CreatedBy::new(footer.created_by()).is_like_parquet_mr();
        Self {
            zone: core.time_zone().cloned().map(TimeZone),
            fallback: options
                .fallback
                .clone()
                .filter(|_| source == Some(TimeZoneSource::Fallback)),
            check: Assumptions::of(&core, options, trusts_calendar)
                .map(|assumed| Arc::new(SentinelCheck::new(assumed))),
            int96_wall_clocks: has_wall_clocks.then(|| WallClockZone::of(options)),
            replaces_invalid_utf8: options.replace_invalid_utf8,
            leap_day_flag: None,
            core,
        }
    }

    #[cfg(feature = "dataset")]
    pub(crate) fn of(&self, is_int96: bool) -> (RebaseMode, Reason) {
        self.core.of(is_int96)
    }

    /// Whether the data disproves the calendar, so that every ancient value is an error.
    pub(crate) fn is_contradicted(&self) -> bool {
        matches!(
            self.datetime_reason(),
            Reason::HybridSentinel | Reason::ProlepticSentinel
        )
    }

    /// The mode for DATE, TIMESTAMP_MILLIS and TIMESTAMP_MICROS.
    pub fn datetime_rebase_mode(&self) -> RebaseMode {
        self.core.datetime_rebase_mode()
    }

    /// Why the datetime mode is what it is.
    pub fn datetime_reason(&self) -> Reason {
        self.core.datetime_reason()
    }

    /// The mode for INT96.
    pub fn int96_rebase_mode(&self) -> RebaseMode {
        self.core.int96_rebase_mode()
    }

    /// Why the INT96 mode is what it is.
    pub fn int96_reason(&self) -> Reason {
        self.core.int96_reason()
    }

    /// The zone in which legacy timestamps are rebased, if one is known.
    pub fn time_zone(&self) -> Option<&TimeZone> {
        self.zone.as_ref()
    }

    /// Where that zone comes from.
    pub fn time_zone_source(&self) -> Option<TimeZoneSource> {
        self.core.time_zone_source()
    }
}

fn for_core(options: &ReadOptions) -> Options {
    let mut for_core = Options::default();
    for_core.datetime_rebase_mode = options.datetime_rebase_mode;
    for_core.int96_rebase_mode = options.int96_rebase_mode;
    for_core.unknown_calendar = options.unknown_calendar.unwrap_or_default();
    for_core.time_zone = options.time_zone.as_ref().map(|zone| zone.0.clone());
    for_core.fallback_time_zone = options.fallback_time_zone().map(|zone| zone.0.clone());
    for_core.ignore_footer = options.ignore_footer;
    for_core.copied_from_legacy = options.copied_from_legacy;
    for_core
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.core.fmt(f)
    }
}
