//! Why a rule refuses ancient values, and the errors that say so.

use crate::calendar::shift::{Direction, Scale, Shift};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind};
use crate::policy::Reason;

#[derive(Clone, Debug)]
pub(super) enum Refusal {
    /// Refuses to read, because the mode is `Exception`.
    Ambiguous {
        reason: Reason,
        is_int96: bool,
        zone: Option<TimeZone>,
        /// If set, a value that it does not move may pass, since both calendars agree on it.
        harmless: Option<Shift>,
    },
    /// Refuses to read, because the file is legacy and its zone is unknown.
    NeedsZone { unknown_id: Option<String> },
    /// Refuses to write, because the mode is `Exception`.
    Write { is_int96: bool },
}

impl Refusal {
    /// Whether the ancient `value` is let through after all.
    #[inline]
    pub fn lets_pass(&self, value: i64) -> bool {
        match self {
            Self::Ambiguous {
                harmless: Some(shift),
                ..
            } => shift.amount(value) == 0,
            _ => false,
        }
    }

    #[cold]
    pub fn error(&self, value: i64, scale: Scale) -> Error {
        match self {
            Self::Ambiguous {
                reason,
                is_int96,
                zone,
                ..
            } => {
                let zone = zone.as_ref().unwrap_or(&TimeZone::UTC);
                ambiguous(value, scale, zone, *reason, *is_int96)
            }
            Self::NeedsZone { unknown_id } => needs_zone(value, scale, unknown_id.as_deref()),
            Self::Write { is_int96 } => not_written(value, scale, *is_int96),
        }
    }
}

fn ambiguous(value: i64, scale: Scale, zone: &TimeZone, reason: Reason, is_int96: bool) -> Error {
    let shift = Shift::new(Direction::ToProleptic, scale, zone);
    let label = scale.label(value);
    let rebased = scale.label(value + shift.amount(value));
    let written_in = if scale.is_date() {
        String::new()
    } else {
        format!(", written in {zone}")
    };
    let message = format!(
        "an ancient value is {label} in the proleptic calendar but {rebased} in the hybrid \
         one{written_in}, and the mode is exception because {reason}"
    );
    let mode = if is_int96 {
        "int96_rebase_mode"
    } else {
        "datetime_rebase_mode"
    };
    let choice = "to legacy for a file from Spark 2 or Hive 2, else to corrected";
    let advice = if reason == Reason::Unmarked {
        format!(
            "set `unknown_calendar` {choice}; unlike `{mode}`, it leaves the files of known writers alone"
        )
    } else {
        format!("set `{mode}` {choice}")
    };
    Error::new(ErrorKind::AncientValue, message).with_advice(advice)
}

fn needs_zone(value: i64, scale: Scale, unknown_id: Option<&str>) -> Error {
    let label = scale.label(value);
    let recorded = match unknown_id {
        Some(id) => format!("the unknown zone {id:?}"),
        None => "none".to_owned(),
    };
    let message = format!(
        "the timestamp stored as {label} needs the writer's time zone, and the file records {recorded}"
    );
    let advice = "set `time_zone` to the zone that the writer ran in, such as Europe/Paris; the zone \"system\" is this process's, which Spark would assume";
    Error::new(ErrorKind::MissingTimeZone, message).with_advice(advice)
}

fn not_written(value: i64, scale: Scale, is_int96: bool) -> Error {
    let label = scale.label(value);
    let message = format!("{label} is ancient and the mode is exception");
    let advice = if is_int96 {
        "set `int96_rebase_mode` to legacy for Spark 2, else to corrected"
    } else {
        "set `datetime_rebase_mode` to legacy for Spark 2, else to corrected"
    };
    Error::new(ErrorKind::AncientValue, message).with_advice(advice)
}

pub(super) fn moved_label(value: i64, scale: Scale) -> Error {
    let label = scale.label(value);
    let message =
        format!("{label} falls between 1582-10-05 and 1582-10-14, which the hybrid calendar lacks");
    let advice = "turn `refuse_moved_labels` off to move it to 1582-10-15";
    Error::new(ErrorKind::Lossy, message).with_advice(advice)
}
