//! What a caller says about one read.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;
use crate::zone::TimeZone;

/// What to do with ancient dates and timestamps. It displays as Spark's name for it, in lower case, and parses in any case.
///
/// ```
/// # use parquet_rebase_core::RebaseMode;
/// assert_eq!("LEGACY".parse(), Ok(RebaseMode::Legacy));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RebaseMode {
    /// Read as the footer shows, and fail where it shows nothing. Write as `Corrected`.
    #[default]
    Auto,
    /// Fail at the first ancient value.
    Exception,
    /// Leave values as they are: the file is in the proleptic calendar.
    Corrected,
    /// Rebase values: the file is in the hybrid calendar.
    Legacy,
}

impl FromStr for RebaseMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        for mode in [Self::Auto, Self::Exception, Self::Corrected, Self::Legacy] {
            if mode.to_string().eq_ignore_ascii_case(text.trim()) {
                return Ok(mode);
            }
        }
        let text = text.to_owned();
        Err(Error::UnknownMode { text })
    }
}

impl fmt::Display for RebaseMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Exception => "exception",
            Self::Corrected => "corrected",
            Self::Legacy => "legacy",
        })
    }
}

/// The settings of a read. Start from the default, which follows each file's footer, and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The mode for dates, millis and micros in a file that records no Spark version. It is Spark's `datetimeRebaseMode`.
    pub datetime_rebase_mode: RebaseMode,
    /// The same for INT96. It is Spark's `int96RebaseMode`.
    pub int96_rebase_mode: RebaseMode,
    /// `Legacy` or `Corrected` gives the calendar of the files that show none, and leaves those of known writers alone.
    pub unknown_calendar: RebaseMode,
    /// The writer's zone, for a legacy file that records none. Spark 2 never does.
    pub time_zone: Option<TimeZone>,
    /// A guess at that zone, such as a session's. It counts only if no other zone is known.
    pub fallback_time_zone: Option<TimeZone>,
    /// Lets these options win over the footer, for a file that is marked wrongly.
    ///
    /// A mode left at `Auto` then becomes `Exception`. But if a zone is all that the options state, the footer still gives the modes.
    pub ignore_footer: bool,
    /// Takes the files of DuckDB, Polars, pyarrow and their like for plain copies of legacy files, and so for legacy.
    pub copied_from_legacy: bool,
}
