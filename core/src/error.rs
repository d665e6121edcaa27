//! The crate's one error type.

use crate::reason::Reason;

/// Why values could not be rebased. An `index` is a position in the slice that was given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is ancient, and the mode is `Exception`: by choice, or because the file names no calendar.
    #[error(
        "the value at index {index} is ancient, and the mode is exception because {reason}; choose legacy for a file from Spark 2 or Hive 2, else corrected"
    )]
    #[non_exhaustive]
    AncientValue {
        /// Where the value is.
        index: usize,
        /// Why the mode is `Exception`.
        reason: Reason,
    },
    /// A timestamp is ancient, and the zone of its writer is unknown.
    #[error(
        "the timestamp at index {index} needs the writer's time zone, which the file does not give; set the time zone in the options"
    )]
    #[non_exhaustive]
    MissingTimeZone {
        /// Where the value is.
        index: usize,
    },
    /// A value would not fit its integer in the hybrid calendar.
    #[error(
        "the value at index {index} is too early for the hybrid calendar; remove it, or write a corrected file"
    )]
    #[non_exhaustive]
    Overflow {
        /// Where the value is.
        index: usize,
    },
    /// The text names no time zone.
    #[error(
        "unknown time zone {id:?}; use a name such as Europe/Paris, or an offset such as +05:30"
    )]
    #[non_exhaustive]
    UnknownZone {
        /// The text.
        id: String,
    },
    /// The text names no rebase mode.
    #[error("unknown rebase mode {text:?}; use auto, exception, corrected or legacy")]
    #[non_exhaustive]
    UnknownMode {
        /// The text.
        text: String,
    },
    /// The call does not fit the rule's column, or the bitmap is shorter than the values.
    #[error("{0}")]
    Misuse(&'static str),
}
