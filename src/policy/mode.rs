//! The rebase mode.

use std::fmt;
use std::str::FromStr;

use parquet_rebase_core::RebaseMode as CoreMode;

use crate::error::{Error, ErrorKind, Result};

/// What to do with ancient dates and timestamps.
///
/// ```
/// use parquet_rebase::RebaseMode;
///
/// assert_eq!("LEGACY".parse::<RebaseMode>().unwrap(), RebaseMode::Legacy);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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

// The core has the same modes. This type is ours because it parses with our error.
impl RebaseMode {
    pub(crate) fn of_core(mode: CoreMode) -> Self {
        match mode {
            CoreMode::Auto => Self::Auto,
            CoreMode::Exception => Self::Exception,
            CoreMode::Corrected => Self::Corrected,
            CoreMode::Legacy => Self::Legacy,
        }
    }

    pub(crate) fn for_core(self) -> CoreMode {
        match self {
            Self::Auto => CoreMode::Auto,
            Self::Exception => CoreMode::Exception,
            Self::Corrected => CoreMode::Corrected,
            Self::Legacy => CoreMode::Legacy,
        }
    }
}

impl FromStr for RebaseMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        for mode in [Self::Auto, Self::Exception, Self::Corrected, Self::Legacy] {
            if mode.to_string().eq_ignore_ascii_case(text.trim()) {
                return Ok(mode);
            }
        }
        let message =
            format!("unknown rebase mode {text:?}; use auto, exception, corrected or legacy");
        Err(Error::new(ErrorKind::InvalidOption, message))
    }
}

impl fmt::Display for RebaseMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.for_core().fmt(f)
    }
}

/// The names that [`RebaseMode`] parses from.
pub(super) const MODES: &[&str] = &["auto", "exception", "corrected", "legacy"];
