//! Why a file is read as it is.

use std::fmt;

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
    /// The options say that the file is a plain copy of a legacy one.
    CopiedFromLegacy,
    /// A column starts at the hybrid 0001-01-01, which disproves that the file is proleptic.
    HybridSentinel,
    /// A column starts at the proleptic 0001-01-01, which disproves that the file is legacy.
    ProlepticSentinel,
}

impl Reason {
    /// Its name in JSON. It is spelled out, so that renaming a variant cannot change it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::FooterIgnored => "footer_ignored",
            Self::SparkVersion => "spark_version",
            Self::Options => "options",
            Self::LegacyKey => "legacy_key",
            Self::OldSpark => "old_spark",
            Self::OldHive => "old_hive",
            Self::HiveKeys => "hive_keys",
            Self::ProlepticWriter => "proleptic_writer",
            Self::Unmarked => "unmarked",
            Self::UnknownCalendar => "unknown_calendar",
            Self::CopiedFromLegacy => "copied_from_legacy",
            Self::HybridSentinel => "hybrid_sentinel",
            Self::ProlepticSentinel => "proleptic_sentinel",
        }
    }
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
            Self::CopiedFromLegacy => "the options say that the file is a copy of a legacy one",
            Self::HybridSentinel => {
                "a column starts at the hybrid calendar's 0001-01-01, so the file looks like a copy of a legacy one"
            }
            Self::ProlepticSentinel => {
                "a column starts at the proleptic calendar's 0001-01-01, so the file does not look legacy"
            }
            Self::UnknownCalendar => {
                "the file names no calendar, and the options give one for such files"
            }
        })
    }
}

/// Where the zone of a decision comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimeZoneSource {
    /// The file records it.
    Footer,
    /// The option `time_zone` gives it.
    Options,
    /// It is the guess in the option `fallback_time_zone`.
    Fallback,
}
